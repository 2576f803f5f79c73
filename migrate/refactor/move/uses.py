"""The places outside a module's own code that get one of its names from it."""

from __future__ import annotations

import posixpath
import re
from functools import cache

from migrate.index.facts import Call, Import, line_of
from migrate.index.file import File
from migrate.index.search import among_imported
from migrate.index.symbols import Occurrence, Symbol
from migrate.references.model import Model
from migrate.references.occurrences import occurrences
from migrate.resolve.namespaces import module_symbol


class Uses:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.starring, self.of_import = cache(self._starring), cache(self._of_import)
        self._near = cache(self._find_near)

    def of_definition(self, symbol: Symbol) -> list[Occurrence]:
        return _others(self._model, symbol, self._model.references(symbol.name))

    def _of_import(self, symbol: Symbol) -> list[Occurrence]:
        """Nearly each file may spell such a name, so only those near its module are parsed."""
        model, name = self._model, symbol.name
        holders, found = set(model.search.files_containing(name)), set[str]()
        for module in (symbol.path, *(file.path for file, _ in self.all_starring(symbol.path))):
            stem = re.escape(module_symbol(module).name)
            near = sorted(holders & self._near(module))
            spellings = (
                rf"{stem}(?:[.:]{name}\b|[\"']?,\s*[\"']?{name}[\"'=]| as )",
                rf"{stem}[\s\\]*import[\s\\]*{among_imported(name)}",
                rf"from \.+ import[\s\\]*{among_imported(name)}",
            )
            found.update(path for one in spellings for path in model.search.matching(one, near))
            found.update(holders & {module})
        files = model.files.load(sorted(found))
        return _others(
            model, symbol, [one for file in files for one in occurrences(model, file, name)]
        )

    def _starring(self, module: str) -> list[tuple[File, Import]]:
        """The files that import all of a module's names, each with that import."""
        model, stem = self._model, re.escape(module_symbol(module).name)
        near = self._near(module).intersection(model.search.matching(r"import\s*\*"))
        paths = model.search.matching(rf"(?:{stem}|\.)\s+import\s*\*", sorted(near))
        return [
            (file, star)
            for file in model.files.load(paths)
            for star in file.stars
            if module in model.modules.resolve(file.path, star.module, star.level)
        ]

    def all_starring(self, module: str) -> list[tuple[File, Import]]:
        """Also those that get them by a star from one of these."""
        found = [*self.starring(module)]
        for file, _ in found:
            found += (one for one in self.starring(file.path) if one not in found)
        return found

    def _find_near(self, module: str) -> set[str]:
        """The files that spell its name, or lie inside it and may import it by dots alone."""
        model = self._model
        found = set(model.search.files_containing(module_symbol(module).name))
        if posixpath.basename(module).startswith("__init__."):
            inside = posixpath.dirname(module)
            found.update(path for path in model.tree.python_paths() if path.startswith(inside))
        return found - {module}


def entry_at(file: File, at: int) -> Import | None:
    return next((entry for entry in file.facts.imports if entry.at == at), None)


def _others(model: Model, symbol: Symbol, found: list[Occurrence]) -> list[Occurrence]:
    """Without what the module, or its stub, says of its own variable."""
    own = (symbol.path, f"{symbol.path}i")
    return [
        one
        for one in found
        if symbol in one.target.symbols
        and one.role != "definition"
        and not (one.path in own and _is_own(model.files[one.path], one))
    ]


def _is_own(file: File, one: Occurrence) -> bool:
    if one.role == "import":
        entry = entry_at(file, one.at)
        return entry is None or not entry.scope
    return one.role == "name" or is_own_title(file, one)


def is_own_title(file: File, one: Occurrence) -> bool:
    """As the string is in `T = TypeVar("T")` and `Pair = namedtuple("Pair", ...)`."""
    lines = {line_of(binding.at) for binding in file.bindings_of(one.name, 0)}
    calls = map(file.expr, file.parents(one.expr) if file.text(one.expr) == one.name else ())
    return any(
        type(call) is Call and call.args[:1] == [one.expr] and line_of(call.at) in lines
        for call in calls
    )
