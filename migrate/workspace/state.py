"""The `.migrate` folder, and the lock that keeps two runs apart."""

from __future__ import annotations

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from migrate.errors import MigrateError
from migrate.workspace.git import NoRepositoryError, find_top, git
from migrate.workspace.listing import STATE_FOLDER

FINISHED, UNFINISHED = "journal.json", "unfinished.json"
LOCK_WAIT_SECONDS = 60.0
_held: dict[tuple[Path, int], int] = {}  # (root, thread): the locked descriptor


def state_folder(root: Path) -> Path:
    """The folder of the journal, which may not exist yet. One that was planted is refused."""
    folder = root / STATE_FOLDER
    if os.path.lexists(folder) and (fault := _planted(folder)):
        raise MigrateError(
            f"{STATE_FOLDER}: {fault}, so no journal in it can be trusted. Nothing was written. "
            f"Remove it (`git rm -r {STATE_FOLDER}` if it is committed) and run again."
        )
    return folder


def require_whole(root: Path) -> None:
    """Stop if a write or an undo was cut short, since the files may be half changed."""
    folder = root / STATE_FOLDER
    if os.path.lexists(folder / UNFINISHED) and not _planted(folder):
        with locked(root, shared=True):  # it may be another run's, and about to end
            if os.path.lexists(folder / UNFINISHED):
                raise MigrateError(
                    f"{STATE_FOLDER}/{UNFINISHED}: an earlier write was interrupted, and some "
                    "files may be changed while others are not. Run `migrate undo` to restore them."
                )


@contextmanager
def locked(
    root: Path, *, shared: bool = False, waiting: Callable[[], None] | None = None
) -> Iterator[None]:
    """Hold the project. The lock is on the root folder itself, so it ends with the process."""
    holder = root, threading.get_ident()
    if holder in _held:
        yield
        return
    _held[holder] = os.open(root, os.O_RDONLY)
    try:
        try:
            _acquire(_held[holder], shared, waiting)
        except OSError:  # NFS locks only files that are open for writing
            if not shared:
                os.close(_held.pop(holder))
                lock = created_state_folder(root) / "lock"
                _held[holder] = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
                _acquire(_held[holder], shared, waiting)
        yield
    finally:
        if holder in _held:
            os.close(_held.pop(holder))


def created_state_folder(root: Path) -> Path:
    from migrate.workspace.disk import replace

    folder = state_folder(root)
    folder.mkdir(exist_ok=True)
    if not (folder / ".gitignore").is_file():
        replace(folder / ".gitignore", b"*\n")
    return folder


def _acquire(descriptor: int, shared: bool, waiting: Callable[[], None] | None) -> None:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            return
        if waiting:
            waiting()
        time.sleep(0.05)
    raise MigrateError("Another run of migrate is at work on this project. Run again when it ends.")


def _planted(folder: Path) -> str:
    if folder.is_symlink() or not folder.is_dir():
        return "is not a real folder"
    if any(entry.is_symlink() for entry in folder.iterdir()):
        return "holds a symlink"
    with suppress(NoRepositoryError):
        journals = (f":(icase){STATE_FOLDER}/{name}" for name in (FINISHED, UNFINISHED))
        if find_top(folder.parent) and git(folder.parent, "ls-files", "--", *journals):
            return "came with the checkout"
    return ""


def _drop_inherited_locks() -> None:
    # A worker that outlived a killed run would hold the project for ever.
    while _held:
        os.close(_held.popitem()[1])


os.register_at_fork(after_in_child=_drop_inherited_locks)
