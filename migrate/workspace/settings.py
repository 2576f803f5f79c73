"""The project's settings: `[tool.migrate]` in pyproject.toml, or the top of migrate.toml."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, NoReturn, get_args

from migrate.errors import MigrateError
from migrate.findings import Place
from migrate.workspace.changes import FileChange
from migrate.workspace.stores import SYMLINK
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree

SETTINGS_VERSION = 1
PYPROJECT, OWN_FILE = "pyproject.toml", "migrate.toml"

ApiLevel = Literal["public", "exported", "none"]


@dataclass(frozen=True)
class RenameEntry:
    """One rename with its options, from the command line or from the settings."""

    old: str
    new: str
    exact: bool = False
    keep: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    strings: bool = False
    prose: bool = True
    alias: bool = False
    alias_only: tuple[str, ...] = ()
    remove_in: str | None = None
    force: bool = False
    follow: tuple[str, ...] = ()
    leave: tuple[str, ...] = ()
    everywhere: bool = False
    api: ApiLevel | None = None


@dataclass(frozen=True)
class Settings:
    """What docs/settings.md describes. None is needed."""

    formatter: str | None = None
    api: ApiLevel | None = None
    keep: tuple[str, ...] = ()
    decorators: tuple[str, ...] = ()
    vendored: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    source_roots: tuple[str, ...] = ()
    python: str | None = None
    ignore: tuple[str, ...] = ()
    rename: tuple[RenameEntry, ...] = ()
    test: str | None = None


def load_settings(tree: Tree) -> Settings:
    """The settings in `tree`. Where both files set a key, migrate.toml wins; renames add up."""
    values: dict[str, Any] = {}
    renames: list[RenameEntry] = []
    for path in (PYPROJECT, OWN_FILE):
        own = _SettingsFile(tree, path).values()
        renames += own.pop("rename", ())
        values |= own
    return Settings(**values, rename=tuple(renames))


def record_rename(tree: Tree, entry: RenameEntry) -> FileChange:
    """The edit that adds `entry` to the settings, or updates it. It may change nothing."""
    from migrate.workspace.recording import with_entry

    path = PYPROJECT if PYPROJECT in tree.modes and OWN_FILE not in tree.modes else OWN_FILE
    if tree.modes.get(path) == SYMLINK:
        raise MigrateError(f"{path}: is a symlink, so it is not edited. Add the entry by hand.")
    before = tree.read(path) if path in tree.modes else None
    if entry in load_settings(tree).rename:
        return FileChange(path, before, before)
    file = _SettingsFile(tree, path)
    file.parse()
    text = decode(before or b"", python=False)
    return FileChange(path, before, text.encode(with_entry(text.text, file.table, entry)))


class _SettingsFile:
    """One file's table of settings, checked so that each error names its line."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.path = path
        self.table = ("tool", "migrate") if path == PYPROJECT else ()
        self.text = decode(_read(tree, path), python=False).text

    def parse(self) -> dict[str, Any]:
        import tomllib

        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
            line = re.search(r"at line (\d+)", cause)
            place = Place(self.path, int(line[1]) if line else 0)
            raise MigrateError(f"{place}: not valid TOML: {cause}.") from None

    def values(self) -> dict[str, Any]:
        if not self.text or (self.table and "migrate" not in self.text):
            return {}
        table: Any = self.parse()
        for key in self.table:
            table = table.get(key, {})
            if not isinstance(table, dict):
                self._fail(key, f"`{key}` must be a table.")
        if "tool" in table and not self.table:
            self._fail("tool", f"in {OWN_FILE} the keys stand at the top, without [tool.migrate].")
        version = table.pop("version", SETTINGS_VERSION)
        if type(version) is not int or version != SETTINGS_VERSION:
            self._fail(
                "version",
                f"this migrate reads settings of `version = {SETTINGS_VERSION}`, not {version!r}. "
                "Correct the number, or upgrade migrate.",
            )
        return self._checked(
            table, Settings, self._offset(r"tool\.migrate", 0) if self.table else 0
        )

    def _checked(self, table: Mapping[str, Any], shape: type[Any], start: int) -> dict[str, Any]:
        defaults = {field.name: field.default for field in fields(shape)}
        values: dict[str, Any] = {}
        for key, value in table.items():
            name = key.replace("-", "_")
            if name not in defaults:
                self._fail(key, _unknown(key, [*defaults]), start)
            if name in values:
                self._fail(key, f"`{key}` is set twice, with `-` and with `_`. Keep one.", start)
            values[name] = self._value(key, value, defaults[name], start)
        return values

    def _value(self, key: str, value: Any, default: object, start: int) -> object:
        if key == "rename":
            return self._entries(value, start)
        if key == "api":
            fits, wanted = value in get_args(ApiLevel), '"public", "exported" or "none"'
        elif isinstance(default, bool):
            fits, wanted = isinstance(value, bool), "true or false"
        elif isinstance(default, tuple):
            items = value if isinstance(value, list) else [value]
            if all(map(_is_text, items)):
                return tuple(items)
            fits, wanted = False, "a list of strings, none of them empty"
        else:
            fits, wanted = _is_text(value), "a string in quotes, and not empty"
        if not fits:
            self._fail(key, f"`{key}` must be {wanted}; it is {value!r:.80}.", start)
        return value

    def _entries(self, tables: Any, start: int) -> tuple[RenameEntry, ...]:
        header = f"[[{'.'.join((*self.table, 'rename'))}]]"
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            self._fail("rename", f"write each rename as a {header} table.", start)
        starts = [found.start() for found in re.finditer(re.escape(header), self.text)]
        entries = []
        for index, table in enumerate(tables):
            at = starts[index] if len(starts) == len(tables) else start
            values = self._checked(table, RenameEntry, at)
            for key in ("old", "new"):
                if key not in values:
                    self._fail("rename", f"this {header} entry needs `{key}`.", at)
            entries.append(RenameEntry(**values))
        return tuple(entries)

    def _offset(self, pattern: str, start: int) -> int:
        found = re.compile(pattern).search(self.text, start)
        return found.start() if found else start

    def _fail(self, key: str, message: str, start: int = 0) -> NoReturn:
        at = self._offset(rf"(?<![\w-]){re.escape(key)}[\"']?[ \t]*[=.\]]", start)
        line = self.text.count("\n", 0, at) + 1
        raise MigrateError(f"{self.path}:{line}: {message}")


def _read(tree: Tree, path: str) -> bytes:
    if tree.modes.get(path) == SYMLINK:
        target = tree.read(path).decode(errors="replace").removeprefix("./")
        if target not in tree and path == OWN_FILE:
            raise MigrateError(f"{path}: links out of the project. Put the settings in the file.")
        return tree.read(target) if target in tree else b""
    return tree.read(path) if path in tree.modes else b""


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and "\0" not in value


def _unknown(key: str, names: list[str]) -> str:
    from difflib import get_close_matches

    known = [name.replace("_", "-") for name in names]
    nearest = get_close_matches(key.lower().replace("_", "-"), known, n=1, cutoff=0.5)
    hint = f"Did you mean `{nearest[0]}`?" if nearest else f"The keys are: {', '.join(known)}."
    return f"unknown setting `{key}`. {hint}"
