"""Results kept between runs. A missing, damaged or half-written entry is only a miss."""

from __future__ import annotations

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

from migrate import __version__

_MAGIC = b"migrate-cache-1\n"
_DAY_SECONDS = 24 * 60 * 60
_KEPT_DAYS = 30


class Cache:
    """Bytes by namespace and key. With no folder, it neither reads nor writes."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._is_tidy = False

    def get(self, namespace: str, key: str) -> bytes | None:
        if self.folder is None:
            return None
        try:
            stored = _file(self.folder, namespace, key).read_bytes()
        except OSError:
            return None
        data = stored[len(_MAGIC) + 4 :]
        return data if stored.startswith(_header(key, data)) else None

    def put(self, namespace: str, key: str, data: bytes) -> None:
        if self.folder is None:
            return
        file = _file(self.folder, namespace, key)
        draft = file.with_name(f"{file.name}.{os.getpid()}")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_header(key, data) + data)
            draft.replace(file)
        except OSError:
            with suppress(OSError):
                draft.unlink()
        if not self._is_tidy:
            self._is_tidy = True
            with suppress(OSError):
                _drop_old_entries(self.folder)


def user_cache() -> Cache:
    """The cache in the user's cache folder."""
    home = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(home):
        home = os.path.expanduser("~/.cache")
    return Cache(Path(home, "migrate", __version__) if os.path.isabs(home) else None)


def _drop_old_entries(folder: Path) -> None:
    """Each version of each file leaves an entry. At most once a day, the old ones go."""
    stamp, now = folder / "tidied", time.time()
    if stamp.exists() and stamp.stat().st_mtime > now - _DAY_SECONDS:
        return
    stamp.touch()
    for file in folder.glob("*/*"):
        status = file.lstat()
        if max(status.st_atime, status.st_mtime) < now - _KEPT_DAYS * _DAY_SECONDS:
            file.unlink()


def _file(folder: Path, namespace: str, key: str) -> Path:
    import hashlib

    return folder / namespace / hashlib.blake2b(os.fsencode(key), digest_size=20).hexdigest()


def _header(key: str, data: bytes) -> bytes:
    return _MAGIC + zlib.crc32(data, zlib.crc32(os.fsencode(key))).to_bytes(4)
