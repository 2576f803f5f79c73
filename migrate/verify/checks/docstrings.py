"""The docstrings and comments that do something: doctests, help texts, shebangs."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from migrate.findings import Place
from migrate.index.search import word_pattern
from migrate.verify.align.skeletons import DEFINITIONS
from migrate.verify.align.statements import ParsedFile
from migrate.verify.change import Change
from migrate.verify.checks.introspection import Introspection
from migrate.verify.checks.readers import DOCSTRING
from migrate.verify.rename_map import differing

_EXAMPLE = re.compile(r"(?m)^[ \t]*>>>.*(?:\n[ \t]*\S.*)*")
_FLAG = re.compile(r"--[\w-]+|<[\w-]+>")
_SHEBANG = re.compile(r"#!.*")
_SCRIPT_METADATA = re.compile(r"(?m)^# /// [\w-]+\r?$(?:\n#.*)*?\n# ///")
_PARSER_GENERATOR = re.compile(r"(?:import|from) +ply\b")


def check_docstrings(change: Change) -> None:
    introspection = Introspection(change.head, DOCSTRING)

    def fault(
        old: Any, new: Any, files: tuple[ParsedFile, ParsedFile], is_read: Callable[[], bool]
    ) -> str:
        file = files[1]
        before, after = ast.get_docstring(old) or "", ast.get_docstring(new) or ""
        is_usage = "docopt" in file.code and _FLAG.findall(before) != _FLAG.findall(after)
        if is_usage and not change.accepts_data:
            return "the flags in this docstring change, and docopt reads them"
        if before == after or change.rename_map.explains(before, after):
            return ""
        if change.relocations.are_followed(before, after):
            return ""
        examples = _examples(before), _examples(after)
        if not (change.rename_map.explains(*examples) or _renames_its_own(*examples)):
            if not change.relocations.explains_code(*examples, *map(_imported, files)):
                return "a doctest changes"
        if _PARSER_GENERATOR.search(file.code) or is_read():
            return "the docstring changes, and code reads it"
        return ""

    for pair in (*change.alignment.pairs, *change.alignment.altered):
        new = pair.new
        if isinstance(new.node, DEFINITIONS) and isinstance(pair.old.node, DEFINITIONS):
            is_read = partial(introspection.of_definition, new)
            if reason := fault(pair.old.node, new.node, (pair.old.file, new.file), is_read):
                change.flag("docstring", new.place, reason)
    for old, now in change.files:
        if old and now:
            if reason := fault(
                old.tree, now.tree, (old, now), partial(introspection.of_module, now)
            ):
                change.flag("docstring", Place(now.path, 1), reason)
            if not change.rename_map.explains(_type_comments(old), _type_comments(now)):
                message = "a type comment changes, and TorchScript may read it"
                change.flag("annotation", Place(now.path), message)
            if _directives(old) != _directives(now):
                message = "the shebang or the script's metadata changes"
                change.flag("changed", Place(now.path, 1), message)


def _imported(file: ParsedFile) -> dict[str, str]:
    """The last name of what each import binds."""
    return {entry.name: entry.alias.name.rpartition(".")[2] for entry in file.global_imports}


def _examples(docstring: str) -> str:
    lines = (line for example in _EXAMPLE.findall(docstring) for line in example.splitlines())
    return "\n".join(line.strip() for line in lines)


def _renames_its_own(old: str, new: str) -> bool:
    """Whether all that differs is the names of variables and functions that the examples make."""
    differences = differing(old, new) or []
    renames = {before: after for _, before, after in differences}
    return (
        len(set(renames.values())) == len(renames) > 0
        and not any(old[at - 1] in ".\"'" for at, _, _ in differences)
        and all(renames[before] == after for _, before, after in differences)
        and all(
            re.search(rf">>> (?:def {before}\(|class {before}\b|{before} = )", old)
            and not word_pattern(before).search(new)
            and not word_pattern(after).search(old)
            for before, after in renames.items()
        )
    )


def _type_comments(file: ParsedFile) -> str:
    is_scripted = "jit.script" in file.code or "jit import" in file.code
    return "\n".join(re.findall(r"# type: (?!ignore)(.*\S)", file.code)) if is_scripted else ""


def _directives(file: ParsedFile) -> list[str]:
    shebang = _SHEBANG.match(file.code)
    found = [shebang[0] if shebang else "", *_SCRIPT_METADATA.findall(file.code)]
    return [text.replace("\r", "") for text in found]
