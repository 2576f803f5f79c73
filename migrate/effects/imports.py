"""What importing a module does besides binding names, and when dropping an import loses it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from migrate.effects.footprints import Footprints
from migrate.effects.purity import Effects
from migrate.index.facts import Attribute, Call, Import, Subscript, line_of
from migrate.index.file import File
from migrate.index.outline import DEFINITIONS, IMPORTS, Outline
from migrate.infer.program import Program
from migrate.infer.values import Class, External
from migrate.models import liveness
from migrate.resolve.namespaces import module_symbol

LIBRARY = "<library>"  # put before a dotted name, to tell it from a path
_SILENCED = re.compile(r"#.*(?:noqa(?!:)|F401|unused-import|W0611|UnusedImport)")
_INERT = (*IMPORTS, "Pass", "Try", "TryStar")


class ImportEffects:
    def __init__(self, model: Program, effects: Effects) -> None:
        self._model, self._effects = model, effects
        self._loaded: dict[object, list[str]] = {}
        self._packages: dict[str, list[str]] = {}
        self._own: dict[str, bool] = {}
        self._loads: dict[tuple[str, bool], list[str]] = {}
        self._entries: dict[tuple[str, bool], list[tuple[int, list[str]]]] = {}
        self._reaches: dict[str, bool] = {}
        self._silenced: dict[str, set[int]] = {}

    def loaded_by(self, path: str, entry: Import) -> list[str]:
        """The modules that an import runs: the one that it names first, then its packages."""
        key = entry.module, entry.level, entry.name, path
        if key not in self._loaded:
            self._loaded[key] = self._loaded_by(path, entry)
        return self._loaded[key]

    def _loaded_by(self, path: str, entry: Import) -> list[str]:
        modules = self._model.modules
        named = modules.resolve(path, entry.module, entry.level)
        if not named:
            dotted = "." * entry.level + entry.module
            is_below = (entry.name or "").islower() and self._model.library.is_module(
                f"{dotted}.{entry.name}"
            )
            return [LIBRARY + dotted, *[f"{LIBRARY}{dotted}.{entry.name}"] * is_below]
        below = [sub for m in named if entry.name and (sub := modules.submodule(m, entry.name))]
        return [*below, *(one for m in named for one in self.with_packages(m))] or named

    def covers(self, path: str, one: Import, other: Import) -> bool:
        """Whether one import of a file loads all that another does."""
        return set(self.loaded_by(path, one)).issuperset(self.loaded_by(path, other))

    def has_effect(self, path: str, entry: Import) -> bool:
        """Whether an import, were it the only one in its file, does more than bind a name."""
        running = self.with_packages(path)
        return any(self._reaches_effect(m) for m in self.loaded_by(path, entry) if m not in running)

    def lost(
        self,
        path: str,
        entry: Import,
        staying: Iterable[Import],
        gone: set[tuple[str, int]],
        footprints: Footprints | None = None,
    ) -> bool:
        """Whether an effect goes with an import. `gone` has the path and place of dropped ones.

        With `footprints`, only one counts that shows outside the module which has it.
        """
        sure = [m for other in staying for m in self.loaded_by(path, other)]
        sure += self.with_packages(path)
        pending = [m for m in self.loaded_by(path, entry) if m not in sure]
        if not any(map(self._reaches_effect, pending)):
            return False
        waves, covered, seen = self._waves(sure, path, gone), set[str](), set(pending)
        for module in pending:
            while module not in covered and (wave := next(waves, None)):
                covered.update(wave)
            if module not in covered:
                if self._shows(module, footprints) if footprints else self._acts(module):
                    return True
                fresh = [m for m in self._imports(module, surely=False) if m not in seen]
                seen.update(fresh)
                pending += fresh
        return False

    def in_order(self, path: str) -> list[str]:
        """The other modules with an effect that importing one runs, in the order that they end."""
        found: list[str] = []
        seen = {path}

        def run(modules: Iterable[str]) -> None:
            for module in modules:
                if module not in seen:
                    seen.add(module)
                    run(self._imports(module, surely=False))
                    found.extend([module] * self._acts(module))

        list(self._waves(self.with_packages(path), "", set()))  # parses in parallel
        run((*reversed(self.with_packages(path)), *self._imports(path, surely=False)))
        return found

    def is_deliberate(self, outline: Outline, entry: Import) -> bool:
        """Whether an import that nothing uses seems to be meant: silenced, or for its library."""
        path = outline.file.path
        if self.is_silenced(path, entry):
            return True
        is_library = self._is_of_library(path, entry)
        is_plain = entry.module in liveness.QUIET_MODULES or entry.name
        return is_library and (entry.module in liveness.PLATFORM_MODULES or not is_plain)

    def is_silenced(self, path: str, entry: Import) -> bool:
        """Whether a comment tells linters not to report it as unused."""
        if path not in self._silenced:
            rows = self._model.files.source(path).rows
            self._silenced[path] = {
                n for n, row in enumerate(rows, 1) if "#" in row and _SILENCED.search(row)
            }
        return not self._silenced[path].isdisjoint((line_of(entry.at), line_of(entry.start)))

    def may_stay(self, outline: Outline, number: int) -> bool:
        """Whether something of an import statement could stay though none of its names is used."""
        statement = outline.statements[number]
        return any(
            self.is_deliberate(outline, entry)
            or (not entry.typing_only and self.has_effect(outline.file.path, entry))
            for entry in outline.file.facts.imports
            if line_of(entry.start) == statement.first_line
        )

    def with_packages(self, module: str) -> list[str]:
        if module not in self._packages:
            found = [module]
            while (above := self._model.modules.parent(found[-1])) and above not in found:
                found.append(above)
            self._packages[module] = [path for path in found if path in self._model.tree]
        return self._packages[module]

    def _waves(
        self, starts: list[str], without: str, gone: set[tuple[str, int]]
    ) -> Iterator[list[str]]:
        """All that surely runs when these are imported, nearest first, but not through one file."""
        edited = {path for path, _ in gone}
        found, wave = {without, *starts}, [module for module in starts if module != without]
        yield [*found]
        while wave:
            unread = [module for module in wave if (module, True) not in self._loads]
            self._model.files.load(m for m in unread if not m.startswith(LIBRARY))
            loaded: set[str] = set()
            for path in wave:
                if path in edited:
                    for at, modules in self._running(path, surely=True):
                        loaded.update(() if (path, at) in gone else modules)
                else:
                    loaded.update(self._imports(path, surely=True))
            wave = sorted(loaded - found)
            found.update(wave)
            yield wave

    def _reaches_effect(self, start: str) -> bool:
        if start not in self._reaches:
            pending, seen = [start], {start}
            for module in pending:
                if self._reaches.get(module) or self._acts(module):
                    self._reaches[start] = True
                    return True
                fresh = [m for m in self._imports(module, surely=False) if m not in seen]
                seen.update(fresh)
                pending += fresh
            self._reaches.update(dict.fromkeys(seen, False))
        return self._reaches[start]

    def _imports(self, module: str, *, surely: bool) -> list[str]:
        if (module, surely) not in self._loads:
            self._loads[module, surely] = [
                *dict.fromkeys(m for _, ms in self._running(module, surely=surely) for m in ms)
            ]
        return self._loads[module, surely]

    def _running(self, module: str, *, surely: bool) -> list[tuple[int, list[str]]]:
        """The place of each import that runs with a module, and what it loads."""
        if (module, surely) not in self._entries:
            self._entries[module, surely] = list(self._read_imports(module, surely))
        return self._entries[module, surely]

    def _read_imports(self, module: str, surely: bool) -> Iterator[tuple[int, list[str]]]:
        if module.startswith(LIBRARY) or self._model.files.get(module) is None:
            return
        outline = self._effects.outline(module)
        for entry in outline.file.facts.imports:
            if entry.scope in outline.containers:
                number = outline.statement_on(line_of(entry.start))
                is_nested = outline.statements[number].parent >= 0
                may_wait = entry.is_lazy or "__lazy_modules__" in outline.file.scopes[0].bindings
                if not (entry.typing_only or (surely and (is_nested or may_wait))):
                    yield entry.at, self.loaded_by(module, entry)

    def _acts(self, module: str) -> bool:
        """Whether a module's own statements have an effect."""
        if module not in self._own:
            if module.startswith(LIBRARY):
                self._own[module] = self._library_acts(module.removeprefix(LIBRARY))
            elif module not in self._model.tree:  # a folder without an `__init__.py`
                self._own[module] = False
            else:
                file = self._model.files.get(module)
                self._own[module] = file is None or self._file_acts(self._effects.outline(module))
        return self._own[module]

    def _shows(self, module: str, footprints: Footprints) -> bool:
        """A library that a module imports for its names is missed only with that module."""
        if module.startswith(LIBRARY):
            dotted = module.removeprefix(LIBRARY)
            return dotted in liveness.LOUD_MODULES or self._is_library_taken_for_granted(dotted)
        if (file := self._model.files.get(module)) is None:
            return self._acts(module)
        outline = self._effects.outline(module)
        idle = (entry for entry in file.facts.imports if entry.bound not in file.facts.names)
        return (
            bool(footprints.of_module(module))
            or any(self.is_deliberate(outline, e) and self._is_of_library(module, e) for e in idle)
            or self._has_foreign_base(outline)
            or self._is_taken_for_granted(file)
        )

    def _is_of_library(self, path: str, entry: Import) -> bool:
        return self.loaded_by(path, entry)[0].startswith(LIBRARY)

    def _file_acts(self, outline: Outline) -> bool:
        file, effects = outline.file, self._effects
        for number, statement in enumerate(outline.statements):
            if statement.scope or statement.kind in _INERT or outline.is_script_code(number):
                continue
            if statement.kind in DEFINITIONS and number in outline.makes:
                acts = bool(effects.of_statement(outline, number))
            elif statement.kind in ("Raise", "Assert"):
                acts = True
            elif statement.kind in ("AugAssign", "Delete"):
                acts = file.path_of(statement.first) != "__all__"
            elif file.exprs[statement.first : statement.last] and statement.kind != "If":
                is_export = file.path_of(statement.first) == "__all__"
                span = range(statement.first, statement.last)
                acts = not is_export and effects.in_span(file, span, 0)
            else:
                acts = statement.kind == "If" and effects.in_span(file, outline.test_of(number), 0)
            if acts:
                return True
        return self._has_foreign_base(outline) or self._is_taken_for_granted(file)

    def _has_foreign_base(self, outline: Outline) -> bool:
        """A subclass of another module's class shows in `__subclasses__()` once it is imported."""
        if not any(self._model.attributes_named("__subclasses__")):
            return False
        file, ancestry = outline.file, self._model.hierarchy.ancestry
        classes = (Class(file, scope) for scope in outline.containers if scope)
        return any(above.file is not file for cls in classes for above in ancestry(cls).classes)

    def _is_taken_for_granted(self, file: File) -> bool:
        """Whether code reads `package.module` and counts on someone else to have imported it."""
        symbol, members = module_symbol(file.path), self._model.types.members
        return len(self.with_packages(file.path)) > 1 and any(
            symbol in members.of_attribute(user, index).symbols
            for user, index in self._unimported_reads(symbol.name)
        )

    def _unimported_reads(self, stem: str) -> Iterator[tuple[File, int]]:
        """Each `a.b.stem` on an import, in a file that has no `import a.b.stem` to go with it."""
        for user, index in self._model.attributes_named(stem):
            path = user.path_of(index)
            if path.partition(".")[0] in user.imported_names:
                whole = (f"{e.module}." for e in user.facts.imports if not e.name and not e.alias)
                if not any(module.startswith(f"{path}.") for module in whole):
                    yield user, index

    def _is_library_taken_for_granted(self, dotted: str) -> bool:
        """The same for a library's module, or a package above it, that its parent leaves out."""
        package, _, stem = dotted.rpartition(".")
        if not package:
            return False
        loads = re.compile(rb"(?m)^\s*(?:from|import) (?:.*|.*\([^)]*)\b%s\b" % stem.encode())
        if not self._model.library.holds(package, loads):
            wanted = External(dotted)
            reads = self._unimported_reads(stem)
            if any(wanted in self._model.types.value(user, index) for user, index in reads):
                return True
        return self._is_library_taken_for_granted(package)

    def _library_acts(self, dotted: str) -> bool:
        if dotted in liveness.QUIET_MODULES:
            return dotted in liveness.LOUD_MODULES or self._is_library_taken_for_granted(dotted)
        files = self._model.library.source_of(dotted)
        acts = not files or any(map(_plainly_acts, files))
        return acts or self._is_library_taken_for_granted(dotted)


def _plainly_acts(file: File) -> bool:
    """Whether a library's module calls, stores or decorates at its top level."""
    if any(scope.decorators for scope in file.scopes if scope.parent == 0):
        return True
    for statement in file.facts.statements:
        if statement.scope == 0 and statement.kind in ("Expr", "Assign", "AugAssign"):
            for expr in file.exprs[statement.first : statement.last]:
                if isinstance(expr, Attribute | Subscript) and expr.stored is not None:
                    return True
                if type(expr) is Call and statement.kind == "Expr":
                    return True
    return False
