"""`migrate why`."""

from typing import Annotated

from typer import Argument

from migrate.cli import options
from migrate.cli.session import Session


def why(
    symbol: Annotated[str, Argument(metavar="SYMBOL", help="Such as pkg.mod:Class.member.")],
    api_level: options.Api = None,
    root: options.Root = None,
    python: options.Python = None,
    no_cache: options.NoCache = False,
    output: options.Format = options.ReportFormat.text,
    verbose: options.Verbose = False,
) -> None:
    """Say whether a definition is live, unproven or dead, and show the evidence.

    \b
    Examples:
      migrate why Pool.copy_slots
      migrate why pkg/pool.py:_grow --api none --format json
    """
    from migrate import api

    with Session("why", root, output, verbose) as session:
        project = session.open(python, no_cache)
        report = api.why(project, symbol, api=api_level)
        session.show(report)
