"""The commands, and the one place where a failure becomes a message and an exit status."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from migrate import __version__
from migrate.cli import INTERRUPTED
from migrate.cli.aliases import aliases
from migrate.cli.console import emit, emit_error
from migrate.cli.move import move
from migrate.cli.prune import prune_dead
from migrate.cli.rename import rename
from migrate.cli.retire import retire
from migrate.cli.runtime import runtime
from migrate.cli.session import ARGUMENTS
from migrate.cli.undo import undo
from migrate.cli.verify import verify
from migrate.cli.why import why
from migrate.errors import MigrateError, RefusedError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(rename)
app.command()(move)
app.command()(aliases)
app.command()(retire)
app.command()(prune_dead)
app.command()(why)
app.command()(verify)
app.command()(undo)
app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)(runtime)


def _print_version(asked: bool) -> None:
    if asked:
        emit(sys.stdout, f"migrate {__version__}\n")
        raise typer.Exit


@app.callback()
def _migrate(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Rename, prune and verify Python code: completely, or refused with the reason.

    \b
    Examples:
      migrate rename bs req --diff    see a rename before making it
      migrate prune-dead --check      list what is proven unreachable
      migrate verify main             prove that a branch is a pure refactor
      migrate undo                    take back the last write

    \b
    Exit status:
      0  done, or nothing to do
      1  --check or the gate found something
      2  wrong call, unknown symbol, bad settings or a failed write
      3  refused as unsafe, with nothing written
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    ARGUMENTS.set(arguments)
    try:
        typer.main.get_command(app).main(list(arguments), prog_name="migrate")
    except SystemExit as stop:
        if isinstance(stop.code, str):
            emit_error(stop.code)
            return MigrateError.exit_status
        return stop.code or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("MIGRATE_DEBUG") and not isinstance(error, MigrateError):
            raise
        failure = _as_failure(error)
        emit_error(str(failure))
        return failure.exit_status
    return 0


def _as_failure(error: Exception) -> MigrateError:
    if isinstance(error, MigrateError):
        return error
    if isinstance(error, OSError):
        return MigrateError(f"{error.filename or 'System error'}: {error.strerror or error}.")
    if isinstance(error, RecursionError):
        return RefusedError("Some code is nested too deeply to analyse. Nothing was written.")
    if isinstance(error, MemoryError):
        return MigrateError("Out of memory. Narrow the project with --root or `exclude`.")
    return MigrateError(
        f"migrate has a bug: {type(error).__name__}: {error}\n"
        "Run again with MIGRATE_DEBUG=1 for the details, and please report them."
    )
