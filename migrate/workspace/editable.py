"""Modules that an editable install serves through an import hook, and not through a folder."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

_HOOK = re.compile(r"_.*editable.*\.py")
# setuptools and scikit-build-core write a dict of names to paths; hatchling and pdm, calls.
_PAIR = re.compile(r"""["']([^\W\d][\w.]*)["']\s*[:,]\s*["'](/[^"'\n]+)["']""")


def hooked_modules(folders: Iterable[Path], root: Path) -> dict[str, Path]:
    """Each dotted name, with its folder or its file less the suffix. None is the project's own."""
    found: dict[str, Path] = {}
    for site in (one for one in folders if one.name in ("site-packages", "dist-packages")):
        for name, path in (*_mapped(site), *_in_sources(site)):
            if not path.resolve().is_relative_to(root.resolve()):
                found.setdefault(name, path)
    return found


def _mapped(site: Path) -> Iterator[tuple[str, Path]]:
    for file in sorted(site.glob("_*.py")):
        with suppress(OSError):
            if _HOOK.fullmatch(file.name) or file.with_suffix(".pth").exists():
                for name, path in _PAIR.findall(file.read_text("utf-8", "replace")):
                    stem = Path(re.sub(r"(?:/__init__)?\.pyi?$", "", path))
                    yield from [(name, stem)] if _is_module(stem) else ()


def _in_sources(site: Path) -> Iterator[tuple[str, Path]]:
    """For any other hook, such as meson-python's: the package in the folder that was installed."""
    for file in sorted(site.glob("*.dist-info/direct_url.json")):
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads(file.read_bytes())
            if record["dir_info"]["editable"]:
                project = Path(unquote(urlsplit(record["url"]).path))
                for holder in (project / "src", project / "python", project):
                    for package in sorted(holder.glob("*/__init__.py")):
                        if _is_shipped(package.parent.name, file.parent):
                            yield package.parent.name, package.parent


def _is_shipped(name: str, info: Path) -> bool:
    """The distribution's name or its hook spells the package, which rules out `tests`."""
    project = info.name.partition("-")[0]
    hooks = info.parent.glob(f"_{project}_editable*.py")
    return name.lower() == project.lower() or any(
        f"'{name}'".encode() in hook.read_bytes() for hook in hooks
    )


def _is_module(stem: Path) -> bool:
    return os.path.isdir(stem) or os.path.isfile(f"{stem}.py")
