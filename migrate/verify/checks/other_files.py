"""Changed files that are not Python: prose is free, and the rest must follow a rename."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Sequence
from typing import Any

from migrate.findings import Finding, Place
from migrate.index.search import word_pattern
from migrate.refactor.rename.examples import EXAMPLE
from migrate.verify.align.statements import ParsedFile
from migrate.verify.change import SPLIT, Change
from migrate.verify.diffs import text_diff
from migrate.verify.rename_map import differing, words
from migrate.workspace.provenance import PROSE_ENDINGS
from migrate.workspace.settings import OWN_FILE, PYPROJECT
from migrate.workspace.stores import REGULAR, SUBMODULE, SYMLINK
from migrate.workspace.text import decode, is_binary
from migrate.workspace.tree import Tree

_WELL_KNOWN = re.compile(
    r"(README|CHANGES|CHANGELOG|NEWS|HISTORY|AUTHORS|CONTRIBUTING|CONTRIBUTORS|TODO|NOTICE)"
    r"(\.(txt|md|rst))?",
    re.IGNORECASE,
)
_MANUALS = frozenset({"doc", "docs", "documentation"})
_DATA_FOLDERS = re.compile(r"tests?|testing|testdata|fixtures|templates?|prompts?|data")
_MAKES_DOCUMENTS = re.compile(r"(?:^|/)(?:docs?|scripts|tools)/|(?:setup|noxfile)\.py$")
_IGNORE = "Read it, or pass over it with --ignore GLOB."


def is_prose(path: str) -> bool:
    *folders, name = path.split("/")
    is_manual = name.endswith(".txt") and not _MANUALS.isdisjoint(folders)
    is_listing = bool(re.search("requirements|constraints|CMakeLists", path))
    return (
        bool(_WELL_KNOWN.fullmatch(name))
        or name.endswith(PROSE_ENDINGS)
        or (is_manual and not is_listing)
    )


def check_other_files(change: Change, base: Tree, head: Tree, paths: Sequence[str]) -> None:
    """`base` and `head` are the trees as they were written."""
    carried = _carried_along(change, base, head, paths)
    for path in paths:
        if path not in carried and (reason := _fault(change, base, head, path)):
            line, diff = _difference(change, base, head, path)
            way_out = _IGNORE if path not in (PYPROJECT, OWN_FILE) else SPLIT
            change.add(
                Finding("error", "other-file", Place(path, line), reason, way_out, diff=diff)
            )


def check_notebook(change: Change, old: ParsedFile, new: ParsedFile) -> None:
    """Shell commands, magics and cells in other languages are no part of the compared code."""
    if not change.rename_map.explains(_foreign_lines(old), _foreign_lines(new)):
        change.flag("changed", Place(new.path), "a magic, a shell command or the kernel changes")


def _foreign_lines(file: ParsedFile) -> str:
    notebook = json.loads(file.source.text.text)
    python = set(file.code.splitlines())
    sheets = [notebook, *notebook.get("worksheets", ())]
    cells = [cell for sheet in sheets for cell in sheet.get("cells", ()) if isinstance(cell, dict)]
    sources = (c.get("source", c.get("input")) or "" for c in cells if c.get("cell_type") == "code")
    lines = [line for source in sources for line in "".join(source).splitlines()]
    kernel = (notebook.get("metadata") or {}).get("kernelspec") or {}
    return "\n".join(
        [str(kernel.get("name")), *(s for s in lines if s.strip() and s not in python)]
    )


def _carried_along(change: Change, base: Tree, head: Tree, paths: Sequence[str]) -> set[str]:
    """The files that moved, unchanged, with their package."""
    folders = {
        posixpath.dirname(old) + "/": posixpath.dirname(new) + "/"
        for old, new in change.moved_modules.items()
        if old.endswith("/__init__.py") and new.endswith("/__init__.py")
    }
    carried = set()
    for path in paths:
        for old, new in folders.items():
            target = new + path.removeprefix(old)
            is_move = path.startswith(old) and path not in head.modes and target not in base.modes
            is_plain = base.modes.get(path) == head.modes.get(target)
            if is_plain and base.modes.get(path) == SYMLINK:  # it must lead where it did
                was = base.route(path)[-1]
                is_plain = head.route(target)[-1] == (
                    new + was.removeprefix(old) if was.startswith(old) else was
                )
            if is_move and is_plain and base.read(path) == head.read(target):
                carried |= {path, target}
    return carried


def _fault(change: Change, base: Tree, head: Tree, path: str) -> str:
    modes = [tree.modes[path] for tree in (base, head) if path in tree.modes]
    if SUBMODULE in modes:
        return "a submodule changes"
    if SYMLINK in modes:
        return "a symbolic link changes"
    if modes[0] != modes[-1]:
        return f"its mode changes from {modes[0]} to {modes[-1]}"
    if is_prose(path) and modes[0] == REGULAR and not _is_data(change, path):
        return ""
    old, new = _text(base, path), _text(head, path)
    if path in (PYPROJECT, OWN_FILE) and new is not None:
        return _settings_fault(change, path, old or "", new)
    if len(modes) == 1:
        return "the file is " + ("added" if path in head.modes else "deleted")
    if old is None or new is None:
        return "a binary file changes"
    if is_prose(path) and change.rename_map.explains(old, new):
        return ""
    return _text_fault(change, path, old, new)


def _is_data(change: Change, path: str) -> bool:
    """Whether code may read a document: a prompt, a template, a test's input."""
    *folders, name = path.split("/")
    if _WELL_KNOWN.fullmatch(name):
        return False
    head, ending = change.head, posixpath.splitext(name)[1]
    if not _MANUALS.isdisjoint(folders):
        naming = (file.path for file, _, text in head.strings_with(path) if text.endswith(path))
        return not all(map(_MAKES_DOCUMENTS.search, naming))
    if any(map(_DATA_FOLDERS.fullmatch, folders)):
        return True
    if any(text.endswith(name) for _, _, text in head.strings_with(name)):
        return True
    # A pattern or a computed name, in the code of a package that holds the document.
    patterns = (f"*{ending}", f"}}{ending}", f"%s{ending}")
    readers = [
        file.path
        for file, _, text in head.strings_with(ending, within=path.partition("/")[0])
        if text == ending or text.endswith(patterns)
    ]
    packages = {posixpath.dirname(reader) + "/" for reader in readers}
    return any(path.startswith(one) and f"{one}__init__.py" in change.head.tree for one in packages)


def _text_fault(change: Change, path: str, old: str, new: str) -> str:
    if change.relocations.are_followed(old, new):
        return ""
    before, after = old.split("\n"), new.split("\n")
    if len(before) != len(after):
        return "the file changes, and is neither Python nor prose"
    data = []
    for number, (first, second) in enumerate(zip(before, after, strict=True), 1):
        if first == second or _refers(change, first, second, old):
            continue
        if not change.rename_map.explains(first, second):
            return "the file changes, and is neither Python nor prose"
        data.append((number, second.strip()))
    if data and not change.accepts_data:
        return "the rename reaches data in this file; --strings accepts that"
    for number, line in data:
        change.flag("data", Place(path, number), line[:100], "", level="note")
    return ""


def _refers(change: Change, old: str, new: str, text: str) -> bool:
    """Whether the names that differ in a line of `text` stand as code does, or in a comment."""
    if change.relocations.explains(old, new):
        return True

    def is_code(at: int, name: str) -> bool:
        if re.search(r"^\s*#(?![!\w])", old[:at]):
            return True
        owners = change.owners.get(name, ())
        if EXAMPLE.match(old) or re.search(r"\{[{%][^}]*\Z", old[:at]):
            return bool(owners)
        is_used = (
            re.search(r"\w[.:]\Z|import [\w, ]*\Z", old[:at]) or old[at + len(name) :][:1] == "("
        )
        return bool(is_used) and any(word_pattern(owner).search(text) for owner in owners)

    differences = differing(old, new)
    return differences is not None and all(
        change.rename_map.has(before, after) and is_code(at, before)
        for at, before, after in differences
    )


def _settings_fault(change: Change, path: str, old: str, new: str) -> str:
    try:
        before, after = tomllib.loads(old), tomllib.loads(new)
    except (ValueError, RecursionError):
        return "the file is not valid TOML"
    recorded, entries = (_take_entries(document, path) for document in (before, after))
    for entry in entries:
        if entry not in recorded and not _is_made(change, entry):
            return "it records a rename that the change does not make"
    if any(entry not in entries for entry in recorded):
        return "a recorded rename is changed or dropped"
    dumps = (json.dumps(d, indent=0, default=str, sort_keys=True) for d in (before, after))
    return _text_fault(change, path, *dumps) and "its settings change"


def _take_entries(document: dict[str, Any], path: str) -> list[Any]:
    """Remove the recorded renames from the settings, with the tables that only held them."""
    if path == OWN_FILE:
        entries = document.pop("rename", [])
    else:
        tools = document.get("tool")
        table = tools.get("migrate") if isinstance(tools, dict) else None
        entries = table.pop("rename", []) if isinstance(table, dict) else []
        if isinstance(tools, dict) and table == {}:
            del tools["migrate"]
        if tools == {}:
            del document["tool"]
    return entries if isinstance(entries, list) else [entries]


def _is_made(change: Change, entry: Any) -> bool:
    if not isinstance(entry, dict):
        return False
    old, new = (
        " {} ".format(
            " ".join(words(re.split(r"[.:/]", str(entry.get(key)).removesuffix(".py"))[-1]))
        )
        for key in ("old", "new")
    )
    return any(
        old in (name := f" {' '.join(words(before))} ")
        and name.replace(old, new).split() == list(words(after))
        for before, afters in change.rename_map.names.items()
        for after in afters
    )


def _text(tree: Tree, path: str) -> str | None:
    if not tree.modes.get(path, "").startswith("100") or tree.is_oversized(path):
        return None
    data = tree.read(path)
    return None if is_binary(data) else decode(data, python=False).text


def _difference(change: Change, base: Tree, head: Tree, path: str) -> tuple[int, str]:
    old, new = _text(base, path), _text(head, path)
    return text_diff(old, new, change.rename_map) if old and new else (0, "")
