"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from migrate.workspace.settings import ApiLevel


class ReportFormat(StrEnum):
    text = "text"
    json = "json"
    github = "github"
    sarif = "sarif"
    markdown = "markdown"


Root = Annotated[
    Path | None,
    Option(
        "--root",
        metavar="DIR",
        help="The project's folder. Default: the git work tree's top, else the current folder.",
    ),
]
Python = Annotated[
    str | None,
    Option(
        "--python",
        metavar="PATH",
        help="The interpreter or environment whose libraries to read. It is never run.",
    ),
]
Api = Annotated[
    ApiLevel | None,
    Option(
        "--api",
        help="What outside code may use. Default: public in a built package, else exported.",
    ),
]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write the cache.")]
Format = Annotated[ReportFormat, Option("--format", help="How to print the report.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="List every finding of a large group.")]
Check = Annotated[bool, Option("--check", help="Write nothing; exit 1 if there is work to do.")]
Diff = Annotated[bool, Option("--diff", help="Write nothing; print a patch for `git apply`.")]
Formatter = Annotated[
    str | None,
    Option(
        "--formatter",
        metavar="CMD",
        help="Run CMD on the changed Python files, as part of the same write.",
    ),
]
Test = Annotated[
    str | None,
    Option(
        "--test",
        metavar="CMD",
        help="Run CMD before and after the write. If it then fails, take the write back.",
    ),
]
