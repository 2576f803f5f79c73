"""Aliases for the flags and environment variables that a rename changes."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal

from codemods.aliases.inputs.sites import sites
from codemods.aliases.source import Function, span
from codemods.aliases.spec import CALLED_WITH_KEYWORDS, AliasSpec
from migrate.findings import Finding, Place
from migrate.refactor.aliases.choose import is_imported, is_run_by_users
from migrate.refactor.aliases.renamed_files import RenamedFiles
from migrate.refactor.rename.renamed import RenamedInput

_WORDS = (b"add_argument", b"click", b"typer", b"environ", b"getenv")
_TYPED = re.compile(r"(?P<flag>--\w[\w-]*)|[A-Z][A-Z\d]*(?:_[A-Z\d]+)+")
_BREAKS = {
    "flag": "commands that still pass it fail",
    "variable": "where it is still set, it is ignored",
    "key": "users' own files that still have it fail, or are ignored",
}


def alias_inputs(
    files: RenamedFiles,
    inputs: Sequence[RenamedInput],
    defined: Collection[str],
    is_wanted: Callable[[str], bool],
    remove_in: str,
) -> Iterator[Finding]:
    """Add an alias at each declaration and read, and list the old spellings that get none.

    `defined` are the old names of the renamed definitions.
    """
    served: set[tuple[str, str]] = set()
    for path in filter(is_run_by_users, files.changed_with(_WORDS)):
        pairs = zip(sites(files.before(path)), sites(files.after(path)), strict=True)
        for number, (before, after) in enumerate(pairs):
            for old, new in zip(before.names, after.names, strict=True):
                is_typed = after.form == "environment" or (_is_long(old) and _is_long(new))
                if old not in after.names and is_typed and is_wanted(old):
                    files.add_at_site(path, number, AliasSpec(after.form, "", old, new, remove_in))
                    served.add((path, old))
    known = {*defined, *(old for _, old in served), *(one.old for one in inputs)}
    listed = set()
    for one in (*inputs, *(one for one in _likely_inputs(files) if one.old not in known)):
        is_served = (one.place.path, one.old) in served and one.how != "data"
        if one.how in ("indirect", "derived") and is_wanted(one.old):
            is_served = _alias_at_calls(files, one, remove_in) or is_served
        is_seen = not one.place.path.endswith(".py") or is_run_by_users(one.place.path)
        if is_seen and not is_served and (one.kind, one.old) not in listed:
            listed.add((one.kind, one.old))
            message = f"the {one.kind} {one.old} gets no alias here: {_BREAKS[one.kind]}"
            way_out = f"Tell its users of {one.new}, or keep the old spelling working by hand."
            yield Finding("warning", "no-alias", one.place, message, way_out)


def _likely_inputs(files: RenamedFiles) -> Iterator[RenamedInput]:
    """Changed strings that look like a flag or a variable. Any library may take them for one."""
    for path in filter(is_run_by_users, files.changed_with((b"--", b"env"))):
        for old, new, line in _changed_strings(files, path):
            if found := _TYPED.fullmatch(old):
                kind: Literal["flag", "variable"] = "flag" if found["flag"] else "variable"
                yield RenamedInput(kind, old, new, Place(path, line), "data")


def served_names(files: RenamedFiles) -> Iterator[Finding]:
    """The keys of a table that `__getattr__` answers from are names with no definition to alias."""
    for path in filter(is_imported, files.changed_with((b"def __getattr__",))):
        tables = (node for node in ast.walk(files.before(path).tree) if isinstance(node, ast.Dict))
        keys = {
            (key.value, key.lineno) for t in tables for key in t.keys if type(key) is ast.Constant
        }
        for old, new, line in _changed_strings(files, path):
            if (old, line) in keys and old.isidentifier():
                keys.remove((old, line))
                message = f"the attribute {old} gets no alias: `__getattr__` may serve it from here"
                way_out = f"Tell its users of {new}, or have `__getattr__` answer to both names."
                yield Finding("warning", "no-alias", Place(path, line), message, way_out)


def taken_keywords(files: RenamedFiles) -> Iterator[Finding]:
    """A keyword that a function takes out of its `**kwargs` is no parameter, so it has no alias."""
    for path in filter(is_imported, files.changed_with((b"**",))):
        changed = {(old, line): new for old, new, line in _changed_strings(files, path)}
        aliased = {(spec.owner, spec.old) for spec in files.aliases(path)} if changed else set()
        for name, function in files.before(path).definitions if changed else ():
            last = name.rpartition(".")[2]
            is_public = not last.startswith("_") or last in CALLED_WITH_KEYWORDS
            if is_public and isinstance(function, Function) and function.args.kwarg:
                owner, rest = files.definition(path, name)[0], function.args.kwarg.arg
                for old, line in dict(_keys_asked(function, rest)).items():
                    if (new := changed.get((old, line))) and (owner, old) not in aliased:
                        message = f"the keyword {old} gets no alias: {name} reads it from **{rest}"
                        way_out = f"Tell its callers of {new}, or read both names there."
                        yield Finding("warning", "no-alias", Place(path, line), message, way_out)


def _keys_asked(function: ast.AST, table: str) -> Iterator[tuple[str, int]]:
    for node in ast.walk(function):
        match node:
            case (
                ast.Call(ast.Attribute(ast.Name(name)), [ast.Constant(str(key)) as at, *_])
                | ast.Subscript(ast.Name(name), ast.Constant(str(key)) as at)
                | ast.Compare(ast.Constant(str(key)) as at, _, [ast.Name(name)])
            ) if name == table:
                yield key, at.lineno


def _changed_strings(files: RenamedFiles, path: str) -> Iterator[tuple[str, str, int]]:
    before, after = (
        [node for node in ast.walk(source.tree) if isinstance(node, ast.Constant)]
        for source in (files.before(path), files.after(path))
    )
    for old, new in zip(before, after, strict=False):
        if isinstance(old.value, str) and old.value != new.value:
            yield old.value, str(new.value), old.lineno


def _is_long(flag: str) -> bool:
    return flag.startswith("-") and len(flag) > 2


def _alias_at_calls(files: RenamedFiles, one: RenamedInput, remove_in: str) -> bool:
    """Where a name is computed, the alias acts only if that gives the new one."""
    spec = AliasSpec(
        "flag" if one.kind == "flag" else "environment", "", one.old, one.new, remove_in
    )
    calls = [call for call in one.calls if is_run_by_users(call.path)]
    missed = set(calls)
    for call in calls:
        for number, site in enumerate(sites(files.before(call.path))):
            first, last = span(site.whole)
            if site.is_computed and site.form == spec.form and first <= call.line <= last:
                files.add_at_site(call.path, number, spec)
                missed.discard(call)
    return bool(calls) and not missed
