"""The record of a write: all that is needed to take it back. docs/writing.md gives the format."""

from __future__ import annotations

import json
import stat
from pathlib import Path

import msgspec

from migrate.errors import MigrateError
from migrate.workspace import disk
from migrate.workspace.listing import STATE_FOLDER

JOURNAL_VERSION = 1


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    """One file. `None` means that it is absent."""

    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None  # for making the file where there is none
    link: bool = False  # a symbolic link, whose bytes are its target


class Journal(msgspec.Struct, frozen=True):
    version: int
    command: str
    files: tuple[Entry, ...]
    new_folders: tuple[str, ...]
    formatting: tuple[str, ...] = ()  # files that a formatter is changing in ways not yet known


class _Versioned(msgspec.Struct):
    version: int


def save(file: Path, journal: Journal) -> None:
    try:
        data = msgspec.json.encode(journal)
    except UnicodeEncodeError:  # a file name that is not UTF-8, which only the slower one escapes
        data = json.dumps(msgspec.to_builtins(journal)).encode()
    disk.replace(file, data, mode=0o600)


def load(file: Path) -> Journal:
    try:
        if not stat.S_ISREG(file.lstat().st_mode):
            raise ValueError("it is not a regular file")
        document = json.loads(file.read_bytes())
        version = msgspec.convert(document, _Versioned).version
        if version != JOURNAL_VERSION:
            raise ValueError(f"it has version {version}, and this migrate reads {JOURNAL_VERSION}")
        journal = msgspec.convert(document, Journal)
        for path in (*(entry.path for entry in journal.files), *journal.new_folders):
            if not disk.is_inside_project(path):
                raise ValueError(f"it names {path}, which is not inside the project")
        if any(entry.mode is not None and entry.mode & ~0o777 for entry in journal.files):
            raise ValueError("it holds a mode that no source file has")
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise MigrateError(
            f"{STATE_FOLDER}/{file.name}: cannot be used: {error}. Nothing was written. "
            "Restore the files from version control if need be, and delete this one."
        ) from None
    return journal
