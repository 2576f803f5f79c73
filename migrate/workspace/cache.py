"""Results kept between runs. A missing, damaged or half-written entry is only a miss."""

from __future__ import annotations

import os
import zlib
from contextlib import suppress
from pathlib import Path

from migrate import __version__

_MAGIC = b"migrate-cache-1\n"


class Cache:
    """Bytes by namespace and key. With no folder, it neither reads nor writes."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder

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


def user_cache() -> Cache:
    """The cache in the user's cache folder."""
    home = os.environ.get("XDG_CACHE_HOME", "")
    if not os.path.isabs(home):
        home = os.path.expanduser("~/.cache")
    return Cache(Path(home, "migrate", __version__) if os.path.isabs(home) else None)


def _file(folder: Path, namespace: str, key: str) -> Path:
    import hashlib

    return folder / namespace / hashlib.blake2b(os.fsencode(key), digest_size=20).hexdigest()


def _header(key: str, data: bytes) -> bytes:
    return _MAGIC + zlib.crc32(data, zlib.crc32(os.fsencode(key))).to_bytes(4)
