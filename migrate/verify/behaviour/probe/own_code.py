"""Makes a copy of a tree import its own code, however the project is installed."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from types import ModuleType

_STANDARD_LIBRARY = os.path.dirname(os.__file__)


def path_within(folder: str, path: str) -> str | None:
    """`path` from `folder`, with `/`, or None if it lies elsewhere."""
    inside = (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)
    return os.path.relpath(path, folder).replace(os.sep, "/") if inside else None


def find_with_later_finders(
    finder: object, name: str, path: Sequence[str] | None, target: ModuleType | None
) -> ModuleSpec | None:
    """What the import system would find if `finder` declined."""
    finders: list[object] = list(sys.meta_path)
    for later in finders[finders.index(finder) + 1 :] if finder in finders else ():
        find_spec = getattr(later, "find_spec", None)
        spec: ModuleSpec | None = find_spec(name, path, target) if find_spec else None
        if spec is not None:
            return spec
    return None


class OwnCode:
    """An import finder that turns each import of the work tree into one of the copy.

    It judges what the other finders answer, so it needs to know no kind of editable install.
    A module that neither tree has (an extension built in place, a generated `_version.py`, a
    virtual environment below the root) still comes from the work tree.
    """

    def __init__(
        self, root: str, copy: str, absent: Iterable[str], packages: Mapping[str, str]
    ) -> None:
        self._root = root
        self._copy = copy
        self._absent = frozenset(absent)
        self._packages = packages

    def install(self) -> None:
        # The original entries stay behind their twins: they may hold the package's metadata.
        sys.path[:] = [
            folder for entry in sys.path for folder in (self._twin(entry), entry) if folder
        ]
        sys.meta_path.insert(0, self)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.startswith(f"{__package__}."):
            return None
        spec = find_with_later_finders(self, name, path, target)
        if name in self._packages and self._is_stand_in(spec):
            return PathFinder.find_spec(name, [os.path.join(self._copy, self._packages[name])])
        if spec is None and path:
            spec = PathFinder.find_spec(name, self._originals(path))
        return spec and self._redirect(spec)

    def _is_stand_in(self, spec: ModuleSpec | None) -> bool:
        """Whether a package of the tree is missing, or found as another installed version."""
        if spec is None or spec.origin is None:
            return True
        if not spec.has_location or path_within(self._copy, spec.origin):
            return False
        in_library = path_within(_STANDARD_LIBRARY, spec.origin)
        if in_library and not in_library.startswith(("site-packages/", "dist-packages/")):
            return False
        return self._twin(spec.origin) is None

    def _redirect(self, spec: ModuleSpec) -> ModuleSpec:
        folders = spec.submodule_search_locations
        if not (spec.has_location and spec.origin):
            if folders and any(map(self._twin, folders)):  # a namespace package
                twins = (self._twin(folder) or folder for folder in folders)
                spec.submodule_search_locations = list(dict.fromkeys(twins))
            return spec
        if twin := self._twin(spec.origin):
            return spec_from_file_location(spec.name, twin) or spec
        if self._from_root(spec.origin) not in self._absent:
            return spec
        # The module may be a package in this tree, or the reverse.
        place = os.path.realpath(spec.origin)
        holder = self._twin(os.path.dirname(os.path.dirname(place) if folders else place))
        if holder and (other_form := PathFinder.find_spec(spec.name, [holder])):
            return other_form
        raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)

    def _from_root(self, path: str) -> str | None:
        real = os.path.realpath(path)
        return None if path_within(self._copy, real) else path_within(self._root, real)

    def _twin(self, path: str) -> str | None:
        """The copy's counterpart of a file or folder of the work tree, if it has one."""
        relative = self._from_root(path)
        twin = relative and os.path.normpath(os.path.join(self._copy, relative))
        return twin if twin and os.path.exists(twin) else None

    def _originals(self, folders: Iterable[str]) -> list[str]:
        relatives = (path_within(self._copy, folder) for folder in folders)
        return [os.path.join(self._root, relative) for relative in relatives if relative]
