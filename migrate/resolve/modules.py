"""Which file an import means, and what each file is called."""

from __future__ import annotations

import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property

from migrate.workspace.project import Project

_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")
_EXTENDS_PATH = re.compile(rb"extend_path|declare_namespace")
_SUFFIXES = ("/__init__.py", ".py", ".pyw", "/__init__.pyi", ".pyi")


def _join(folder: str, rest: str) -> str:
    return f"{folder}/{rest}" if folder and rest else folder or rest


def _folders_up(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


def stem_of(module: str) -> str:
    """A module's path without its ending; for a package, its folder."""
    for suffix in _SUFFIXES:
        if module.endswith(suffix):
            return module.removesuffix(suffix)
    return module


class Modules:
    """A module is known by the path of its file, or of its folder if it has no `__init__.py`."""

    def __init__(self, project: Project, is_installed: Callable[[str], bool]) -> None:
        self._tree, self._settings, self._is_installed = (
            project.tree,
            project.settings,
            is_installed,
        )
        self._sources = [p for p in self._tree.paths if p.endswith((".py", ".pyi", ".pyw"))]
        self._link_targets = {link: self._followed(link) for link in self._tree.links}
        linked = (path for source in self._sources for path in self.links_to(source))
        self._folders = {f for path in (*self._sources, *linked) for f in _folders_up(path)}
        self._resolved: dict[tuple[str, str], list[str]] = {}
        # Each is asked again and again of the same few thousand files.
        self.name, self.parent = cache(self._name), cache(self._parent)
        self.resolve, self.at = cache(self._resolve), cache(self._at)
        self._top_parent, self._sharing = cache(self._find_top_parent), cache(self._find_sharing)

    def _name(self, path: str) -> str:
        """The dotted name under which a module is imported."""
        root = self._top_parent(path)
        if root is None:
            root = next(folder for folder in _folders_up(path) if folder in self._declared_roots)
        else:  # a namespace package may stand between a source folder and the first `__init__.py`
            above = (f for f in _folders_up(root) if f and f in self._declared_roots)
            root = root if root in self._declared_roots else next(above, root)
        return stem_of(path).removeprefix(f"{root}/" if root else "").replace("/", ".")

    def _at(self, stem: str) -> str | None:
        """The module at a path without its ending. A link stands for what it leads to."""
        for suffix in _SUFFIXES:
            if (path := self._followed((stem + suffix).lstrip("/"))) in self._tree:
                return path
        return folder if (folder := self._followed(stem)) in self._folders else None

    def _followed(self, path: str) -> str:
        return self._tree.route(path)[-1] if path and self._tree.links else path

    def links_to(self, module: str) -> list[str]:
        """The other paths of a module, through a link to it or to a folder above it."""
        return [
            link + module.removeprefix(target)
            for link, target in self._link_targets.items()
            if f"{module}/".startswith(f"{target}/")
        ]

    def submodule(self, module: str, name: str) -> str | None:
        if module in self._folders:
            return self._within(module, name)
        folder, _, base = module.rpartition("/")
        return self._within(folder, name) if base.startswith("__init__.") else None

    def portions(self, module: str) -> list[str]:
        """The module, and if it is a namespace package, its portions under the other roots."""
        others = map(self.at, self._sharing(stem_of(module)))
        return [module, *(one for one in others if one and self.name(one) == self.name(module))]

    def _within(self, folder: str, rest: str) -> str | None:
        """A module below a package's folder, or else below another portion of that package."""
        if (found := self.at(_join(folder, rest))) is not None:
            return found
        return next(iter(self._under(self._sharing(folder), rest)), None)

    def _find_sharing(self, folder: str) -> list[str]:
        """The other folders that may be portions of one namespace package with this one."""
        others = [f for f in self._namesakes.get(posixpath.basename(folder), ()) if f != folder]
        if not others or folder not in self._folders or not self._is_namespace(folder):
            return []
        return [other for other in others if self._is_namespace(other)]

    def _is_namespace(self, folder: str) -> bool:
        """Whether a folder, and each above it, leaves room for other portions."""
        paths = (f"{above}/__init__.py" for above in _folders_up(f"{folder}/"))
        inits = [path for path in paths if path in self._tree]
        return self._tree.files_containing(_EXTENDS_PATH, inits) == inits

    def _parent(self, module: str) -> str | None:
        return self.at(posixpath.dirname(stem_of(module)))

    def above(self, modules: list[str], dotted: str, steps: int) -> list[str]:
        """What a dotted name means without its last parts, given the modules that it means."""
        found, tail = [], "/" + dotted.replace(".", "/")
        for module in modules:
            stems = map(stem_of, (module, *self.links_to(module)))
            stem = next((one for one in stems if f"/{one}".endswith(tail)), stem_of(module))
            found.append((steps and self.at("/".join(stem.split("/")[:-steps]))) or module)
        return [portion for module in found for portion in self.portions(module)]

    def twin(self, path: str) -> str | None:
        """A module's stub, or a stub's module."""
        other = path[:-1] if path.endswith(".pyi") else f"{path}i"
        return other if other in self._tree else None

    def _resolve(self, importer: str, dotted: str, level: int = 0) -> list[str]:
        """The project's modules that an import may mean; none if it is external."""
        rest = dotted.replace(".", "/")
        if level:
            places = (importer, *self.links_to(importer))
            folders = (f for place in places for f in list(_folders_up(place))[level - 1 : level])
            within = dict.fromkeys(self._within(folder, rest) for folder in folders)
            return [module for module in within if module is not None]
        outside = self._top_parent(importer)
        key = importer.rpartition("/")[0] if outside is None else outside, rest
        if key not in self._resolved:
            self._resolved[key] = self._absolute(*key)
        return self._resolved[key] or self._beside_script(importer, rest)

    def _absolute(self, folder: str, rest: str) -> list[str]:
        """`folder` holds the importer, or the outermost package around it."""
        top = rest.partition("/")[0]
        if top in sys.stdlib_module_names:
            shadows = self._under(self._declared_roots, rest)
            return [module for module in shadows if module not in self._folders]
        nearest = self._under(list(_folders_up(_join(folder, "_"))), rest)
        for found in (
            [module for module in nearest if module not in self._folders][:1],
            self._under(self._declared_roots, rest),
            nearest,
            self._under(self._package_parents, rest),
        ):
            # As in Python, a real package anywhere beats a bare folder.
            if files := [module for module in found if module not in self._folders]:
                return files
            if found and (self._has_package(found[0], rest) or not self._is_installed(top)):
                return found
        # What is left is reached through an edited `sys.path`, if at all.
        return [] if self._is_installed(top) else self._under(self._loose_folders[top], rest)

    def _beside_script(self, importer: str, rest: str) -> list[str]:
        """A script inside a package imports its neighbours without the package's name."""
        if importer not in self._tree:  # asked for the project as a whole
            return []
        found, top = self.at(_join(importer.rpartition("/")[0], rest)), rest.partition("/")[0]
        if not found or found == importer or top in sys.stdlib_module_names:
            return []
        is_seen = self._sees_neighbour(importer, top) and not self._is_installed(top)
        return [found] if is_seen else []

    def _sees_neighbour(self, path: str, name: str) -> bool:
        def holds(pattern: str) -> bool:
            return bool(
                self._tree.files_containing(
                    re.compile(pattern.encode(errors="surrogateescape")), [path]
                )
            )

        if holds(r"sys\.path"):
            return True
        if not holds("__main__"):
            return False
        # A file that imports through its package runs with `-m`: only an import shows otherwise.
        package = re.escape(self.name(path).partition(".")[0])
        is_module = holds(rf"(?m)^from +\.|^(?:from|import) +{package}\b")
        return not is_module or holds(rf"(?:from|import|,) +{re.escape(name)}\b")

    def _has_package(self, folder: str, rest: str) -> bool:
        top = folder.removesuffix(rest) + rest.partition("/")[0]
        return f"{top}/__init__.py" in self._tree

    def _under(self, roots: list[str], rest: str) -> list[str]:
        return [found for root in roots if (found := self.at(_join(root, rest)))]

    def _find_top_parent(self, path: str) -> str | None:
        """The folder that holds the outermost package around a file."""
        top = None
        for folder in _folders_up(path):
            if folder and f"{folder}/__init__.py" in self._tree:
                top = posixpath.dirname(folder)
            elif folder in self._declared_roots:
                break
        return top

    @cached_property
    def _declared_roots(self) -> list[str]:
        built = [
            folder
            for folder in sorted(self._folders)
            if any(_join(folder, name) in self._tree for name in _PACKAGING)
            and _join(folder, "__init__.py") not in self._tree
        ]
        sources = [_join(folder, "src") for folder in ("", *built)]
        sources = [
            f for f in sources if f in self._folders and f"{f}/__init__.py" not in self._tree
        ]
        given = [posixpath.normpath(root).strip("./") for root in self._settings.source_roots]
        return list(dict.fromkeys([*given, *sources, *built, ""]))

    @cached_property
    def _namesakes(self) -> defaultdict[str, list[str]]:
        """The folders, by their own name."""
        found = defaultdict(list)
        for folder in sorted(self._folders - {""}):
            found[posixpath.basename(folder)].append(folder)
        return found

    @cached_property
    def _package_parents(self) -> list[str]:
        inits = (path for path in self._sources if path.endswith("/__init__.py"))
        return sorted({parent for path in inits if (parent := self._top_parent(path)) is not None})

    @cached_property
    def _loose_folders(self) -> defaultdict[str, list[str]]:
        """By top-level name, the folders outside any package that hold a module of that name."""
        found: defaultdict[str, list[str]] = defaultdict(list)
        for stem in sorted(
            {*map(stem_of, (*self._sources, *self._tree.links)), *self._folders} - {""}
        ):
            folder, _, name = stem.rpartition("/")
            if self._top_parent(stem) is None:
                found[name].append(folder)
        return found
