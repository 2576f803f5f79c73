"""Failures that end a command with a message, and never with a traceback."""

from migrate.findings import Finding


class MigrateError(Exception):
    """A wrong call, an unknown symbol, bad configuration or a failed write."""

    exit_status = 2


class RefusedError(MigrateError):
    """The change is unsafe, and nothing was written."""

    exit_status = 3


class FailedTestError(RefusedError):
    """The test command failed after the write, which was then taken back."""

    def __init__(
        self,
        message: str,
        command: str,
        findings: tuple[Finding, ...],
        blamed: tuple[str, ...],
        options: tuple[str, ...],
    ) -> None:
        super().__init__(message)
        self.command, self.findings = command, findings
        self.blamed = blamed  # the parts of the plan without which the command passes
        self.options = options  # the words of a command line that leave them out
