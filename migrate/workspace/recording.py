"""Adding a rename to a settings file, with its comments and layout kept."""

from __future__ import annotations

import tomllib
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import tomlkit

if TYPE_CHECKING:
    from migrate.workspace.settings import RenameEntry


def with_entry(text: str, table: tuple[str, ...], entry: RenameEntry) -> str:
    """`text` with `entry` in the `rename` list of `table`, in place of one for the same names."""
    values = {
        field.name.replace("_", "-"): list(value) if isinstance(value, tuple) else value
        for field in fields(entry)
        if (value := getattr(entry, field.name)) != field.default
    }
    newline = "\r\n" if "\r\n" in text else "\n"
    document: Any = tomlkit.parse(text)
    settings = document
    for key in table:
        settings = settings.get(key, {})
    for recorded in settings.get("rename", ()):
        same = (recorded["old"], recorded["new"]) == (entry.old, entry.new)
        if same and recorded.get("only") == values.get("only"):
            for key in recorded.keys() - values.keys():
                del recorded[key]
            recorded.update({k: v for k, v in values.items() if recorded.get(k) != v})
            return _dumped(document, text)
    lines = f"[[{'.'.join((*table, 'rename'))}]]\n{tomlkit.dumps(values)}"
    gap = "" if not text.strip() else "\n" if text.endswith("\n") else "\n\n"
    appended = text + (gap + lines).replace("\n", newline)
    try:
        tomllib.loads(appended)
    except tomllib.TOMLDecodeError:  # the list, or a table above it, is written inline
        settings = document
        for key in table:
            settings = settings.setdefault(key, tomlkit.inline_table())
        inline = tomlkit.inline_table()
        inline.update(values)
        settings.setdefault("rename", tomlkit.array()).append(inline)
        return _dumped(document, text)
    return appended


def _dumped(document: tomlkit.TOMLDocument, original: str) -> str:
    text = tomlkit.dumps(document)
    if "\r\n" in original and original.count("\r\n") == original.count("\n"):
        return text.replace("\r\n", "\n").replace("\n", "\r\n")
    return text
