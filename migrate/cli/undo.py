"""`migrate undo`."""

from typing import Annotated

from typer import Option

from migrate.cli import options
from migrate.cli.session import Session
from migrate.findings import Finding, Place, Report, counted


def undo(
    force: Annotated[
        bool,
        Option("--force", help="Also restore files edited since, and keep a copy of each."),
    ] = False,
    root: options.Root = None,
    no_cache: Annotated[bool, Option("--no-cache", hidden=True)] = False,
    python: Annotated[str | None, Option("--python", hidden=True)] = None,
    output: options.Format = options.ReportFormat.text,
    verbose: options.Verbose = False,
) -> None:
    """Take back the last write, or mend one that was interrupted.

    \b
    Examples:
      migrate undo
      migrate undo --force    though a file has been edited since
    """
    from migrate import api

    # --no-cache and --python are taken and unused, so that one set of flags fits every command.
    with Session("undo", root, output, verbose) as session:
        undone = api.undo(root, force=force)
        if undone is None:
            session.show(Report("undo", "There is no write to undo.", data={"restored": []}))
            return
        findings = tuple(
            Finding(
                "warning",
                "saved-copy",
                Place(path),
                f"had changed since the write; what it held is now in {copy}",
                "Take what you need from the copy, then delete it.",
            )
            for path, copy in undone.saved
        )
        headline = (
            f"Undid `migrate {undone.command}`: {counted(len(undone.paths), 'file')} restored."
        )
        summary = undone.paths if verbose else ()
        session.show(Report("undo", headline, summary, findings, {"restored": undone.paths}))
