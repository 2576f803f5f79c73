"""Failures that end a command with a message, and never with a traceback."""


class MigrateError(Exception):
    """A wrong call, an unknown symbol, bad configuration or a failed write."""

    exit_status = 2


class RefusedError(MigrateError):
    """The change is unsafe, and nothing was written."""

    exit_status = 3
