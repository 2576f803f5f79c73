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
# pre-commit, prek, pipx and uv leave these in an environment that has none of the user's libraries.
_TOOL_MARKS = (
    ".install_state_v1", ".install_state_v2", ".prek-hook.json", "pipx_metadata.json",
    "uv-receipt.toml",
)  # fmt: skip


def library_paths(root: Path, python: str | None) -> tuple[Path, ...]:
    """The folders that imports of external code search, in Python's order.

    `python` is an interpreter or an environment's folder. Without one: the active environment,
    else `.venv` or `venv` in the root, else the one that runs this program. If that is this
    program's alone, the first on PATH.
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
        return _named(root, python)
    active = os.environ.get("VIRTUAL_ENV")
    candidates = (None if _is_for_one_tool(active) else active, root / ".venv", root / "venv")
    for candidate in candidates:
        if candidate and os.path.isfile(Path(candidate, "pyvenv.cfg")):
            return Path(candidate), ""
    # `pythonLocation` is where GitHub's setup-python put the job's Python.
    for candidate in (*candidates[:2], *map(os.environ.get, ("CONDA_PREFIX", "pythonLocation"))):
        if candidate and _libs(Path(candidate), "") and not _is_for_one_tool(candidate):
            return Path(candidate), ""
    if _is_for_one_tool(sys.prefix):
        for folder in filter(os.path.isabs, os.get_exec_path()):
            program = Path(folder, "python3")
            if os.path.isfile(program) and not _is_for_one_tool(program.parent.parent):
                if found := _of_interpreter(program, root):
                    return found
    return Path(sys.prefix), _OWN_VERSION


def _is_for_one_tool(prefix: str | Path | None) -> bool:
    return bool(prefix) and any(os.path.exists(f"{prefix}/{mark}") for mark in _TOOL_MARKS)


def _named(root: Path, python: str) -> tuple[Path, str]:
    import shutil

    path = Path(os.path.abspath(root / os.path.expanduser(python)))
    if not os.path.exists(path):
        if (found := shutil.which(python)) is None:
            raise MigrateError(
                f"There is no Python at {python}. Give `--python`, or the `python` setting, "
                "an interpreter or the folder of an environment."
            )
        path = Path(found)
    if environment := _of_prefix(path, "") if path.is_dir() else _of_interpreter(path, root):
        return environment
    raise MigrateError(
        f"The libraries of {python} cannot be found without running it. Give `--python`, or the "
        "`python` setting, the folder that `python -c 'import sys; print(sys.prefix)'` prints."
    )


def _of_interpreter(path: Path, root: Path) -> tuple[Path, str] | None:
    from migrate.workspace.interpreters import real_interpreter

    if not os.path.isfile(_prefix_of(path.parent) / "pyvenv.cfg"):
        if (real := real_interpreter(path, root)) is None:
            return None
        path = real
    if os.path.isfile(_prefix_of(path.parent) / "pyvenv.cfg"):
        return _prefix_of(path.parent), ""
    return _of_prefix(_prefix_of(_real(path).parent), _real(path).name)


def _of_prefix(prefix: Path, version: str) -> tuple[Path, str] | None:
    is_environment = os.path.isfile(prefix / "pyvenv.cfg") or _libs(prefix, version)
    return (prefix, version) if is_environment else None


def _prefix_of(scripts: Path) -> Path:
    return scripts.parent if scripts.name in ("bin", "Scripts") else scripts


def _libs(prefix: Path, version: str) -> list[Path]:
    pattern = f"{version}*" if version.startswith("python3.") else "python3.*"
    found = [*prefix.glob(f"lib/{pattern}"), *prefix.glob(f"lib64/{pattern}"), *prefix.glob("Lib")]
    return sorted(found, key=lambda lib: (len(lib.name), lib.name), reverse=True)


def _linked_folders(site: Path) -> Iterator[Path]:
    """What `.pth` files add to the search path."""
    for name in sorted(os.listdir(site)) if os.access(site, os.R_OK) else ():
        if name.endswith(".pth"):
            for line in _text(site / name).splitlines():
                if line.strip() and not line.startswith(("#", "import ", "import\t")):
                    yield site / line.strip()


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", "replace").replace("\0", "")
    except OSError:
        return ""
