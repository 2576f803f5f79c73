"""`migrate verify`."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from migrate.cli import options
from migrate.cli.session import Session, emit_patch, is_commit_hook


def verify(
    base: Annotated[
        str | None,
        Argument(
            metavar="BASE",
            help="Default: the pull request's base in CI, else the remote's default branch.",
        ),
    ] = None,
    head: Annotated[
        str | None, Option("--head", metavar="REV", help="Judge this commit, not the work tree.")
    ] = None,
    diff: Annotated[
        bool,
        Option("--diff", help="Print what is left over as a patch; the report goes to stderr."),
    ] = False,
    accept: Annotated[
        list[str] | None,
        Option("--accept", metavar="ID", help="Sign off a finding that you have read. Repeatable."),
    ] = None,
    retired: Annotated[
        list[str] | None,
        Option("--retired", metavar="FLAG=VALUE", help="Accept this flag's folding. Repeatable."),
    ] = None,
    strings: Annotated[
        bool, Option("--strings", help="Accept, and list, renames in dict keys and messages.")
    ] = False,
    ignore: Annotated[
        list[str] | None,
        Option("--ignore", metavar="GLOB", help="Pass over files that are not Python. Repeatable."),
    ] = None,
    api: options.Api = None,
    allow_api_break: Annotated[
        bool, Option("--allow-api-break", help="Let API be renamed or removed with no alias.")
    ] = False,
    run: Annotated[
        list[str] | None,
        Option("--run", metavar="CMD", help="Run CMD in both trees; compare output. Repeatable."),
    ] = None,
    trace: Annotated[
        list[str] | None,
        Option("--trace", metavar="CMD", help="Run CMD in both trees; compare every tensor."),
    ] = None,
    runtime: Annotated[
        bool, Option("--runtime", help="Compare the reference runtime's workloads.")
    ] = False,
    timeout: Annotated[
        float, Option("--timeout", metavar="SECONDS", help="The time limit for each run.")
    ] = 600,
    root: options.Root = None,
    python: options.Python = None,
    no_cache: options.NoCache = False,
    output: options.Format = options.ReportFormat.text,
    verbose: options.Verbose = False,
) -> None:
    """Prove that a change is a mechanical refactor, or show what is left to read.

    Compares the work tree with its merge base with BASE. Changes nothing, and runs nothing
    unless asked to.

    \b
    Examples:
      migrate verify                           against the default branch
      migrate verify main --head my-branch     a commit, without checking it out
      migrate verify --diff                    only the lines that need reading
      migrate verify --strings --ignore '*.lock'
      migrate verify --run 'python demo.py'    also the same output in both trees
    """
    from migrate.api import verify as judge

    with Session("verify", root, output, verbose) as session:
        report = judge(
            root,
            base,
            head=head,
            strings=strings,
            ignore=ignore or (),
            api=api,
            allow_api_break=allow_api_break,
            accept=[one for given in accept or () for one in given.replace(",", " ").split()],
            retired=retired or (),
            diff=diff,
            run=run or (),
            trace=trace or (),
            runtime=runtime,
            timeout=timeout,
            python=python,
            cache=not no_cache,
            progress=session.progress,
            untracked=not is_commit_hook(),
        )
        if diff:
            session.progress.close()
            emit_patch(str(report.data["diff"]).encode(errors="surrogateescape"))
        session.show(report, stream=sys.stderr if diff else sys.stdout)
        raise typer.Exit(0 if report.data["verdict"] == "mechanical" else 1)
