"""Where the project's libraries are. Nothing is run or imported to find out."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from migrate.errors import MigrateError

_OWN_STDLIB = Path(os.__file__).parent
_OWN_VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"


def library_paths(root: Path, python: str | None) -> tuple[Path, ...]:
    """The folders that imports of external code search, in Python's order.

    `python` is an interpreter or an environment's folder. Without one: the active environment,
    else `.venv` or `venv` in the root, else the one that runs this program.
    """
    prefix, version = _environment(root, python)
    config = dict(re.findall(r"(?m)^([\w-]+) *= *(.*?)\s*$", _text(prefix / "pyvenv.cfg")))
    if numbers := re.match(r"\d+\.\d+", config.get("version", config.get("version_info", ""))):
        version = f"python{numbers[0]}"
    base = _prefix_of(Path(config["home"])) if "home" in config else prefix
    stdlib = next((lib for lib in _libs(base, version) if os.path.isfile(lib / "os.py")), None)
    prefixes = [prefix]
    if config.get("include-system-site-packages", "true").lower() == "true":
        prefixes += [Path(os.path.expanduser("~/.local")), base / "local", base]
    sites = [
        site
        for folder in prefixes
        for lib in (*_libs(folder, stdlib.name if stdlib else version), folder / "lib/python3")
        for site in (lib / "site-packages", lib / "dist-packages")
        if os.path.isdir(site)
    ]
    installed = [_real(path) for path in (stdlib or _OWN_STDLIB, *sites)]
    search = [_real(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    linked = [_real(path) for site in sites for path in _linked_folders(site)]
    return tuple(
        path
        for path in dict.fromkeys((*search, *installed, *linked))
        if os.path.isdir(path)
        and path != _real(root)
        and (path in installed or not path.is_relative_to(_real(root)))
    )


def _environment(root: Path, python: str | None) -> tuple[Path, str]:
    """The environment's prefix, and its `python3.X` if that is known."""
    if python is not None:
        import shutil

        path = Path(os.path.abspath(root / os.path.expanduser(python)))
        if not os.path.exists(path):
            found = shutil.which(python)
            if found is None:
                raise MigrateError(
                    f"There is no Python at {python}. Give `--python`, or the `python` setting, "
                    "an interpreter or the folder of an environment."
                )
            path = Path(found)
        if path.is_dir():
            return path, ""
        prefix, real = _prefix_of(path.parent), _real(path)
        if os.path.isfile(prefix / "pyvenv.cfg"):
            return prefix, ""
        return _prefix_of(real.parent), real.name
    candidates = (os.environ.get("VIRTUAL_ENV"), root / ".venv", root / "venv")
    for candidate in candidates:
        if candidate and os.path.isfile(Path(candidate, "pyvenv.cfg")):
            return Path(candidate), ""
    for candidate in (*candidates[:2], os.environ.get("CONDA_PREFIX")):
        if candidate and _libs(Path(candidate), ""):
            return Path(candidate), ""
    return Path(sys.prefix), _OWN_VERSION


def _prefix_of(scripts: Path) -> Path:
    return scripts.parent if scripts.name in ("bin", "Scripts") else scripts


def _libs(prefix: Path, version: str) -> list[Path]:
    pattern = f"{version}*" if version.startswith("python3.") else "python3.*"
    found = [*prefix.glob(f"lib/{pattern}"), *prefix.glob(f"lib64/{pattern}"), *prefix.glob("Lib")]
    return sorted(found, key=lambda lib: (len(lib.name), lib.name), reverse=True)


def _linked_folders(site: Path) -> Iterator[Path]:
    """What `.pth` files and setuptools' editable installs add to the search path."""
    for name in sorted(os.listdir(site)) if os.access(site, os.R_OK) else ():
        if name.endswith(".pth"):
            for line in _text(site / name).splitlines():
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    yield site / line.strip()
        elif name.startswith("__editable__") and name.endswith("_finder.py"):
            for mapping in re.findall(r"(?m)^MAPPING\b.*", _text(site / name)):
                for _package, folder in re.findall(r"'(\w+)': '([^']+)'", mapping):
                    yield Path(folder).parent


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", "replace").replace("\0", "")
    except OSError:
        return ""
