"""`migrate prune-dead`."""

from typing import Annotated

from typer import Argument, Option

from migrate.cli import options
from migrate.cli.session import Session


def prune_dead(
    symbols: Annotated[
        list[str] | None,
        Argument(metavar="[SYMBOL]...", help="Just these, and what only they kept alive."),
    ] = None,
    api_level: options.Api = None,
    since: Annotated[
        str | None, Option("--since", metavar="REV", help="Only what became dead since REV.")
    ] = None,
    include: Annotated[
        list[str] | None,
        Option(
            "--include",
            metavar="KINDS",
            help="Sweep for these too: fields, parameters, modules. Divided by commas.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option("--keep", metavar="NAME", help="Take this symbol for live. Globs; repeatable."),
    ] = None,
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
    """Remove what is proven unreachable, and all that only it kept alive.

    \b
    Examples:
      migrate prune-dead --diff                       see all that would go
      migrate prune-dead Pool.copy_slots              one method, its helpers and their imports
      migrate prune-dead Pool.grow.verbose            a parameter, with its arguments
      migrate prune-dead --include fields,parameters  also what is set or passed, and never read
      migrate prune-dead --api none                   nothing outside imports this project
      migrate prune-dead --since origin/main --check  in CI: does this branch leave dead code?
    """
    from migrate import api

    with Session("prune-dead", root, output, verbose) as session:
        project = session.open(python, no_cache, writes=not (check or diff))
        plan = api.plan_prune(
            project,
            symbols or (),
            api=api_level,
            since=since,
            include=[kind.strip() for kinds in include or () for kind in kinds.split(",")],
            keep=keep or (),
            edits=diff or not check,
        )
        rule = "dead" if check else None
        session.finish(
            project, plan, check=check, diff=diff, formatter=formatter, test=test, edit_rule=rule
        )
