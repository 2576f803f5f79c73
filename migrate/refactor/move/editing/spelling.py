"""How a file would spell an import: relative or absolute, and in the project's layout."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from codemods.move.import_style import ImportSpec, ImportStyle
from codemods.remove_lines import LINE_LENGTH
from migrate.effects.loading import common_start
from migrate.index.facts import Import
from migrate.index.file import File
from migrate.resolve.modules import Modules, stem_of
from migrate.resolve.resolver import Resolver

_SETTINGS = ("pyproject.toml", "ruff.toml", ".ruff.toml", ".isort.cfg", "setup.cfg", "tox.ini")
_ISORT_LINE_LENGTH = 79


class Spelling:
    def __init__(self, modules: Modules) -> None:
        """`modules` has every module at the place that it is going to have."""
        self._modules = modules

    def module(self, importer: str, target: str, *, relative: bool, root: str | None) -> ImportSpec:
        """`import target`, with a level if it is relative. `root` is a folder on the path."""
        name, own = self._modules.name(target), self._modules.name(importer)
        parts, package = name.split("."), own.split(".")
        if not posixpath.basename(importer).startswith("__init__."):
            package.pop()
        if (
            relative
            and package[:1] == parts[:1]
            and _root_of(importer, own) == _root_of(target, name)
        ):
            shared = len(common_start(package, parts))
            return ImportSpec(".".join(parts[shared:]), len(package) - shared + 1)
        fitting = (
            dotted
            for dotted in _dotted_names(target, name, root)
            if stem_of(target) in map(stem_of, self._modules.resolve(importer, dotted))
        )
        return ImportSpec(next(fitting, name))

    def like(self, importer: str, target: str, entry: Import, named: str) -> ImportSpec:
        """In the style of an import that names another module."""
        root = None if entry.level else _root_of(named, entry.module)
        return self.module(importer, target, relative=bool(entry.level), root=root)


def as_member(module: ImportSpec, alias: str | None = None) -> ImportSpec:
    """`from a import b` for the module `a.b`, where it has a package."""
    package, _, last = module.module.rpartition(".")
    alias = None if alias == last else alias
    if not last:
        return ImportSpec("", module.level, "__name__", alias)
    if package or module.level:
        return ImportSpec(package, module.level, last, alias)
    return ImportSpec(last, 0, None, alias)


def own_import(resolver: Resolver, files: Sequence[File], target: str) -> tuple[Import, str] | None:
    """The first import in some files from a module's top-level package, and what it names."""
    modules = resolver.modules
    top = modules.name(target).partition(".")[0]
    for file in files:
        for entry in sorted(file.facts.imports, key=lambda entry: entry.name is None):
            for module in modules.resolve(file.path, entry.module, entry.level):
                is_example = file.around(entry.scope, "doctest") is not None
                if modules.name(module).partition(".")[0] == top and not is_example:
                    return entry, module
    return None


def import_style(resolver: Resolver, path: str) -> ImportStyle:
    """What the nearest settings of ruff, isort or black say. A file's own imports overrule it."""
    tree, folder, text = resolver.tree, path, ""
    while folder and not re.search("ruff|isort|black", text):
        folder = posixpath.dirname(folder)
        paths = (posixpath.join(folder, name) for name in _SETTINGS)
        text = "\n".join(
            f"{p}\n{tree.read(p).decode(errors='replace')}" for p in paths if p in tree
        )

    def setting(key: str) -> str:
        found = re.search(rf"(?im)^\s*(?:[\w.]+\.)?{key.replace(' ', '[-_]')}\s*=\W*?(-?\w+)", text)
        return found[1].lower() if found else ""

    def number(key: str) -> int | None:
        return int(value) if (value := setting(key)).isdigit() else None

    is_isort_alone = bool(re.search(r"\[(tool[.:])?isort\]|\.isort\.cfg", text)) and not (
        setting("profile") or setting("multi line output") not in ("", "0")
    )
    usual = _ISORT_LINE_LENGTH if is_isort_alone else LINE_LENGTH
    return ImportStyle(
        lambda top: bool(resolver.modules.resolve(path, top)),
        line_length=number("line length") or usual,
        single_line=setting("force single line") == "true",
        combines_as=setting("combine as imports") == "true",
        grid=is_isort_alone,
        within_sections=setting("force sort within sections") == "true",
        by_type=setting("order by type") != "false",
        lines_after=number("lines after imports"),
        lines_between_types=number("lines between types"),
    )


def _root_of(module: str, dotted: str) -> str:
    """The folder from which a module has a dotted name."""
    return stem_of(module).removesuffix(dotted.replace(".", "/")).removesuffix("/")


def _dotted_names(target: str, name: str, root: str | None) -> Iterator[str]:
    stem = stem_of(target)
    if root is not None and stem.startswith(f"{root}/".lstrip("/")):
        yield stem.removeprefix(f"{root}/").replace("/", ".")
    yield name
    parts = stem.split("/")
    yield from (".".join(parts[start:]) for start in range(len(parts)))
