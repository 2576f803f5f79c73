"""`migrate retire`."""

from typing import Annotated

from typer import Argument, Option

from migrate.cli import options
from migrate.cli.session import Session


def retire(
    flag: Annotated[
        str, Argument(metavar="FLAG", help="A SYMBOL, or a call such as 'is_on(\"new-ui\")'.")
    ],
    value: Annotated[
        str, Argument(metavar="VALUE", help="A Python literal: True, 3, \"'triton'\".")
    ],
    api_level: options.Api = None,
    force: Annotated[
        bool, Option("--force", help="Fold even if some code may give the flag another value.")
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
    """Fix a flag's value: fold every test of it, and remove what that leaves dead.

    \b
    Examples:
      migrate retire cfg:USE_V2 True --diff          a constant; see the patch first
      migrate retire ServerArgs.backend "'triton'"   a field, with its command-line option
      migrate retire Locker.load.with_dev True       a parameter, with its arguments
      migrate retire 'flags.is_on("new-ui")' False   one key of a flag service
      migrate retire 'os.getenv("SPEC_V2")' "'1'"    an environment variable
      migrate retire LIMIT -- -1                     a VALUE that starts with a dash
    """
    from migrate import api

    with Session("retire", root, output, verbose) as session:
        project = session.open(python, no_cache, writes=not (check or diff))
        symbol, bracket, rest = flag.partition("(")
        named = session.from_root(symbol) if ":" in symbol else symbol
        plan = api.plan_retire(project, named + bracket + rest, value, api=api_level, force=force)
        session.finish(
            project,
            plan,
            check=check,
            diff=diff,
            formatter=formatter,
            test=test,
            edit_rule="folded",
        )
