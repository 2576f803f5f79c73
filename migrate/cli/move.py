"""`migrate move`."""

import os
import posixpath
from typing import Annotated

from typer import Argument, Option

from migrate.cli import options
from migrate.cli.session import Session
from migrate.errors import MigrateError


def move(
    places: Annotated[
        list[str],
        Argument(
            metavar="SYMBOL... DEST",
            help="What is to move, and last the module, package or base class that it goes to.",
        ),
    ],
    name: Annotated[
        str | None, Option("--as", metavar="NAME", help="Rename the one SYMBOL on the way.")
    ] = None,
    alone: Annotated[
        bool, Option("--alone", help="Leave the private helpers that only the moved code uses.")
    ] = False,
    local_imports: Annotated[
        bool,
        Option("--local-imports", help="Break an import cycle by importing inside functions."),
    ] = False,
    alias: Annotated[
        bool, Option("--alias", help="Keep the old place working, with a warning.")
    ] = False,
    remove_in: Annotated[
        str | None,
        Option("--remove-in", metavar="VERSION", help="The release that drops the aliases."),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Go ahead despite refusals, and list the risks.")
    ] = False,
    check: options.Check = False,
    diff: options.Diff = False,
    formatter: options.Formatter = None,
    test: options.Test = None,
    root: options.Root = None,
    python: options.Python = None,
    no_cache: options.NoCache = False,
    output: options.Format = options.ReportFormat.text,
    verbose: options.Verbose = False,
) -> None:
    """Move definitions, methods or modules with all their uses, or refuse with the reason.

    \b
    Examples:
      migrate move app.util:slug app.util:title app.text   to a module, which may be new
      migrate move app.util:size app.trees --as tree_size  under another name
      migrate move app.models:User.as_json app.base:Export a method, up to a base class
      migrate move app.slugs app.text --alias              a module, into a package
    """
    from migrate import api

    with Session("move", root, output, verbose) as session:
        *symbols, destination = (_from_root(session, one) for one in places)
        if not symbols:
            raise MigrateError(f"The destination is missing: `migrate move {places[0]} DEST`.")
        project = session.open(python, no_cache, writes=not (check or diff))
        plan = api.plan_move(
            project,
            symbols,
            destination,
            name=name,
            alone=alone,
            local_imports=local_imports,
            alias=alias,
            remove_in=remove_in,
            force=force,
        )
        session.finish(
            project, plan, check=check, diff=diff, formatter=formatter, test=test, edit_rule="move"
        )


def _from_root(session: Session, argument: str) -> str:
    """A file that is still to be made is meant from the current folder too, if its folder is."""
    is_path = (
        "/" in argument or argument in (".", "..") or argument.partition(":")[0].endswith(".py")
    )
    if not is_path or os.path.exists(argument.partition(":")[0]):
        found = session.from_root(argument) if is_path else argument
        return f"./{found}" if is_path and "/" not in found and "." not in found else found
    folder, name = posixpath.split(argument)
    return posixpath.normpath(posixpath.join(session.from_root(folder or "."), name))
