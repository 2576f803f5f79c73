"""The files that may get a name from a module: by import, by attribute or by a star."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from functools import cache, cached_property

from migrate.index.search import among_imported
from migrate.infer.values import Module
from migrate.resolve.namespaces import module_symbol
from migrate.verify.side import Side


class Importers:
    def __init__(self, side: Side) -> None:
        self._model = side.model
        self._by_attribute = cache(self._find_by_attribute)
        self._near = cache(self._find_near)
        self._by_star = cache(self._find_by_star)

    def of(self, module: str, name: str) -> list[str]:
        model, holders = self._model, self._model.search.files_containing(name)
        near = sorted(self._near(module).intersection(holders))
        importers = [path for path in near if model.files.is_parsed(path)]
        if unread := [path for path in near if not model.files.is_parsed(path)]:
            start = rf"(?:{'|'.join(map(re.escape, self._names(module)))}|\.)[\s\\]*import[\s\\]*"
            importers += model.search.matching(start + among_imported(name), unread)
        named = (
            file.path
            for file in model.files.load(importers)
            if any(entry.name == name for entry in file.facts.imports)
        )
        return sorted({*named, *self._by_attribute(name)[module], *self._by_star(module)})

    def _names(self, module: str) -> list[str]:
        return [
            module_symbol(path).name for path in (module, *self._model.modules.links_to(module))
        ]

    def _find_near(self, module: str) -> set[str]:
        """The files that spell its name, or lie inside it and may import it by dots alone."""
        model = self._model
        names = self._names(module)
        found = {path for name in names for path in model.search.files_containing(name)}
        if posixpath.basename(module).startswith("__init__."):
            inside = posixpath.dirname(module)
            found.update(path for path in model.tree.python_paths() if path.startswith(inside))
        return found - {module}

    def _find_by_attribute(self, name: str) -> dict[str, set[str]]:
        """By module, under whatever name the file has that."""
        model, found = self._model, defaultdict(set)
        holders = model.search.files_containing(name)
        unread = [path for path in holders if not model.files.is_parsed(path)]
        reading = rf"\.\s*{name}\b(?<!self\.{name})(?! import)"
        spared = set(unread).difference(model.search.matching(reading, unread) if unread else ())
        for file in model.files.load(path for path in holders if path not in spared):
            for index in file.facts.attributes.get(name, ()):
                receiver = getattr(file.exprs[index], "value", index)
                if file.path_of(receiver) not in ("", "self"):
                    for value in model.types.value(file, receiver):
                        found[value.path if isinstance(value, Module) else ""].add(file.path)
        return found

    def _find_by_star(self, module: str) -> list[str]:
        files = self._model.files.load(sorted(self._near(module) & self._star_importers))
        resolve = self._model.modules.resolve
        return [
            file.path
            for file in files
            if any(module in resolve(file.path, star.module, star.level) for star in file.stars)
        ]

    @cached_property
    def _star_importers(self) -> set[str]:
        return set(self._model.search.matching(r"import[\s\\]*\*"))
