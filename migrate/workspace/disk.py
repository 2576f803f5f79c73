"""The few operations that change the disk. None of them follows a symlink or leaves the root."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from migrate.errors import RefusedError
from migrate.workspace.listing import STATE_FOLDER

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def is_inside_project(path: str) -> bool:
    """Whether `path` is plain, relative, and outside git's and this tool's own folders."""
    parts = path.lower().split("/")
    return "\0" not in path and parts[0] != STATE_FOLDER and not {"", ".", "..", ".git"} & {*parts}


def locate(root: Path, path: str, link: bool = False) -> Path:
    """The file at `path`, if writing there changes a regular file of the project, or a `link`."""
    if not is_inside_project(path):
        raise RefusedError(f"{path}: is not a path inside the project, so nothing was written.")
    file = root
    for part in path.split("/"):
        file /= part
        if file.is_symlink():
            if link and file == root / path:
                return file
            raise RefusedError(
                f"{path}: {file.relative_to(root)} is a symlink, which may lead out of the "
                "project. Nothing was written. Put a real file or folder in its place."
            )
    if file.exists() and not file.is_file():
        raise RefusedError(f"{path}: is not a regular file. Nothing was written. Move it away.")
    return file


def contents(file: Path) -> bytes | None:
    try:
        return os.fsencode(os.readlink(file)) if file.is_symlink() else file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def draft_of(file: Path) -> Path:
    """Where a file's next contents wait. The name is fixed, so a recovery can clear it away."""
    digest = hashlib.sha256(os.fsencode(file.name)).hexdigest()[:16]
    return file.with_name(f".migrate-{digest}.tmp")


def write_draft(file: Path, data: bytes, mode: int | None, link: bool = False) -> None:
    """Put `data` safely on disk beside `file`. `mode` is for a file that does not exist yet."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(file)
    draft.unlink(missing_ok=True)
    if link:
        draft.symlink_to(os.fsdecode(data))
        return
    old = file.lstat() if file.is_file() and not file.is_symlink() else None
    if old:
        mode = stat.S_IMODE(old.st_mode)
    with open(os.open(draft, _NEW_FILE, 0o666 if mode is None else 0o600), "wb") as stream:
        stream.write(data)
        stream.flush()
        if old:
            _take_over(stream.fileno(), old)
        if mode is not None:
            os.fchmod(stream.fileno(), mode)
        os.fsync(stream.fileno())


def replace(file: Path, data: bytes, mode: int | None = None) -> None:
    """Write one file whole, or not at all."""
    try:
        with naming(file):
            write_draft(file, data, mode)
            os.replace(draft_of(file), file)
    finally:
        discard_draft(file)
    sync_folders([file])


@contextmanager
def naming(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.filename = file  # and not its draft, which means nothing to the user
        raise


def discard_draft(file: Path) -> None:
    with suppress(OSError):
        draft_of(file).unlink()


def sync_folders(files: Iterable[Path]) -> None:
    """Make the names of these files survive a loss of power, where the file system can."""
    for folder in {file.parent for file in files}:
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def remove_if_empty(folder: Path) -> None:
    """Bytecode does not count: left behind, it would keep a removed package importable."""
    with suppress(OSError):
        bytecode = folder / "__pycache__"
        if os.listdir(folder) == [bytecode.name] and not bytecode.is_symlink():
            for file in bytecode.glob("*.pyc"):
                file.unlink()
            bytecode.rmdir()
        folder.rmdir()


def _take_over(descriptor: int, old: os.stat_result) -> None:
    with suppress(OSError):  # only root may give a file away
        os.fchown(descriptor, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
    # Python trusts cached bytecode while the source keeps its size and its whole second.
    new = os.fstat(descriptor)
    if new.st_size == old.st_size and 0 <= int(old.st_mtime) - int(new.st_mtime) < 60:
        os.utime(descriptor, (new.st_atime, int(old.st_mtime) + 1))
