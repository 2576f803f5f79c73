"""The real interpreter behind a shim or a wrapper script, found without running it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

_MAX_WRAPPERS = 8
_SCRIPT_BYTES = 1 << 14
_EXEC = re.compile(r"""(?m)^\s*(?:exec\s+)?["']?([^\s"']*/(?:python|pypy)[\w.]*)["']?\s+"?\$""")


def real_interpreter(path: Path, root: Path) -> Path | None:
    """None where a script picks its interpreter in a way that cannot be read."""
    for _ in range(_MAX_WRAPPERS):
        is_shim = path.parent.name == "shims"
        if is_shim and (selected := _selected(path.parent.parent, path.name, root)):
            return selected
        script = _start_of(path)
        if not script.startswith("#!"):
            return None if is_shim else path
        targets = {os.path.expanduser(os.path.expandvars(one)) for one in _EXEC.findall(script)}
        if len(targets) != 1 or not os.path.isabs(target := targets.pop()):
            return None
        path = Path(target)
    return None


def _selected(home: Path, name: str, root: Path) -> Path | None:
    """What pyenv, asdf or mise, installed in `home`, would run for the project."""
    installs = home / ("versions" if (home / "versions").is_dir() else "installs/python")
    for version in next(filter(None, _requests(home, root)), ()):
        fitting = [*installs.glob(f"{version}.*"), *installs.glob(version)]
        for folder in sorted(fitting, key=lambda one: _age(one.name, version), reverse=True):
            if (folder / "bin" / name).exists():
                return folder / "bin" / name
    return None


def _requests(home: Path, root: Path) -> Iterator[list[str]]:
    """The versions that each place asks for, from the place that counts most."""
    is_pyenv = (home / "versions").is_dir()
    variable = os.environ.get("PYENV_VERSION" if is_pyenv else "ASDF_PYTHON_VERSION", "")
    yield re.findall(r"[\w.-]+", variable)
    for folder in (root, *root.parents, *([] if is_pyenv else [Path.home()])):
        if not is_pyenv:
            listed = re.search(r"(?m)^python\s([^#\n]*)", _start_of(folder / ".tool-versions"))
            yield re.findall(r"[\w.-]+", listed[1] if listed else "")
        yield re.findall(r"(?m)^[\w.-]+", _start_of(folder / ".python-version"))
    yield re.findall(r"(?m)^[\w.-]+", _start_of(home / "version"))


def _age(name: str, wanted: str) -> tuple[bool, list[int]]:
    return name == wanted, [int(number) for number in re.findall(r"\d+", name)]


def _start_of(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            return stream.read(_SCRIPT_BYTES).decode("utf-8-sig", "replace")
    except OSError:
        return ""
