"""`migrate aliases`."""

from typing import Annotated

from typer import Option

from migrate.cli import options
from migrate.cli.session import Session
from migrate.errors import MigrateError


def aliases(
    expire: Annotated[
        str | None,
        Option(
            "--expire",
            metavar="VERSION",
            help="Remove the aliases that are due by this version, or `all` of them.",
        ),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Expire despite uses that cannot be moved, and list them.")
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
    """List deprecated aliases with their remaining uses, or remove those that are due.

    \b
    Examples:
      migrate aliases                         ours and hand-written ones
      migrate aliases --expire 2.0            remove those due by 2.0
      migrate aliases --expire 2.0 --check    in CI: is one overdue?
      migrate aliases --expire all --diff     see the code without any
    """
    from migrate import api

    with Session("aliases", root, output, verbose) as session:
        if expire is None and (check or diff):
            option = "--check" if check else "--diff"
            raise MigrateError(
                f"{option} needs a version: `migrate aliases --expire 2.0 {option}`."
            )
        project = session.open(python, no_cache, writes=expire is not None and not (check or diff))
        plan = api.plan_aliases(project, expire=expire, force=force)
        session.finish(
            project,
            plan,
            check=check,
            diff=diff,
            formatter=formatter,
            test=test,
            edit_rule="alias-due",
        )
