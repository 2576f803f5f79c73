"""`migrate rename`."""

from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, Option

from migrate.cli import options
from migrate.cli.session import Session
from migrate.errors import MigrateError

_ADDED = ("keep", "follow", "leave")  # to those of a recorded rename; the other options replace


def rename(
    old: Annotated[
        str | None,
        Argument(metavar="OLD", help="Words, or a symbol if it holds `:` or `.`."),
    ] = None,
    new: Annotated[str | None, Argument(metavar="NEW", help="The new words or name.")] = None,
    exact: Annotated[bool, Option("--exact", help="Only names that are exactly OLD.")] = False,
    keep: Annotated[
        list[str] | None,
        Option("--keep", metavar="NAME", help="Spare this name. Takes globs; repeatable."),
    ] = None,
    only: Annotated[
        list[str] | None,
        Option(
            "--only",
            metavar="PATH",
            help="Rename only what is defined here; its uses follow everywhere. Repeatable.",
        ),
    ] = None,
    follow: Annotated[
        list[str] | None,
        Option(
            "--follow",
            metavar="PATH:LINE",
            help="Rename the undecided use or string there. Takes a path or a glob; repeatable.",
        ),
    ] = None,
    leave: Annotated[
        list[str] | None,
        Option("--leave", metavar="PATH:LINE", help="Leave it as it is. The same forms."),
    ] = None,
    strings: Annotated[
        bool, Option("--strings", help="Also rename data: dict keys, messages, flags.")
    ] = False,
    everywhere: Annotated[
        bool,
        Option(
            "--everywhere",
            help="Also rename it in scripts, configuration and native code. Implies --strings.",
        ),
    ] = False,
    no_prose: Annotated[
        bool, Option("--no-prose", help="Leave comments, docstrings and documents alone.")
    ] = False,
    alias: Annotated[
        bool, Option("--alias", help="Keep each public old name working, with a warning.")
    ] = False,
    alias_only: Annotated[
        list[str] | None,
        Option("--alias-only", metavar="NAME", help="Alias just this old name. Repeatable."),
    ] = None,
    remove_in: Annotated[
        str | None,
        Option("--remove-in", metavar="VERSION", help="The release that drops the aliases."),
    ] = None,
    api_level: options.Api = None,
    force: Annotated[
        bool, Option("--force", help="Go ahead despite refusals, and list the risks.")
    ] = False,
    record: Annotated[
        bool, Option("--record", help="Add the rename to the settings, for `rename --check`.")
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
    """Rename completely, or refuse with the reason.

    Without OLD and NEW, applies the renames recorded in the settings.

    \b
    Examples:
      migrate rename bs req                    max_bs, MAX_BS and MaxBs, never jobs
      migrate rename bs req --exact --diff     only `bs` itself, as a patch
      migrate rename pkg.mod:Pool.size count   one symbol, with its overrides
      migrate rename bs req --everywhere       with its flags, keys, variables and ops
      migrate rename load read --alias --remove-in 2.0 --record
      migrate rename --check                   in CI: has a retired name come back?
    """
    from migrate import api

    with Session("rename", root, output, verbose) as session:
        if old is not None and new is None:
            raise MigrateError(f"The new name is missing: `migrate rename {old} NEW`.")
        if old is None and record:
            raise MigrateError("--record needs a rename: `migrate rename OLD NEW --record`.")
        if old is not None and remove_in and not (alias or alias_only):
            raise MigrateError("--remove-in dates aliases. Add --alias or --alias-only NAME.")
        flags: dict[str, Any] = {
            "exact": exact,
            "keep": tuple(keep or ()),
            "only": tuple(map(session.from_root, only or ())),
            "follow": tuple(map(session.from_root, follow or ())),
            "leave": tuple(map(session.from_root, leave or ())),
            "strings": strings,
            "everywhere": everywhere,
            "alias": alias,
            "alias_only": tuple(alias_only or ()),
            "remove_in": remove_in,
            "api": api_level,
            "force": force,
        }
        given = {name: value for name, value in flags.items() if value}
        if no_prose:
            given["prose"] = False
        project = session.open(python, no_cache, writes=not (check or diff))
        if old is not None and new is not None:
            entry = api.RenameEntry(session.from_root(old) if ":" in old else old, new, **given)
            plan = api.plan_rename(project, [entry], record=record)
        else:
            entries = tuple(
                replace(entry, **given | {key: getattr(entry, key) + flags[key] for key in _ADDED})
                for entry in project.settings.rename
            )
            settings = replace(project.settings, rename=entries)
            plan = api.plan_rename(replace(project, settings=settings))
        session.finish(
            project,
            plan,
            check=check,
            diff=diff,
            formatter=formatter,
            test=test,
            edit_rule="rename",
        )
