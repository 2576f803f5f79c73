"""One side of a change, and what a name means on it once imports are followed."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from migrate.findings import Place
from migrate.index.facts import column_of
from migrate.index.file import File as FactsFile
from migrate.index.symbols import Occurrence, Symbol
from migrate.references.model import Model
from migrate.references.occurrences import occurrences
from migrate.references.uses import is_passed_around
from migrate.resolve.modules import stem_of
from migrate.syntax.parse import ParseFailure
from migrate.verify.align.statements import ImportNode, ParsedFile, StatementNode
from migrate.verify.loading import Loading
from migrate.verify.scopes import Binding, Moment, Scope, Scopes
from migrate.workspace.tree import Tree

_AUGMENTED = re.compile(r" *(?:[-+*/%@&|^]{1,2}|<<|>>)=")
Slot = tuple[str, str]  # a module's path, and a variable of it
# Builtins that a star from a library that cannot be read is likely to hide.
_OFTEN_HIDDEN = frozenset({"abs", "all", "any", "max", "min", "open", "pow", "round", "sum"})


class Origin(NamedTuple):
    """Where a value comes from, if not from a statement of the project."""

    kind: str  # "module", "external", "missing", or "unbound" for builtins and undefined names
    name: str  # a module's path, else a dotted name


@dataclass(frozen=True)
class Meaning:
    sources: tuple[Binding | Origin, ...]  # in the order in which they bind
    length: int = 1  # how many names of the chain it took to get here
    slot: Slot | None = None  # what each use reads afresh
    copied_from: tuple[Slot, ...] = ()  # the variables that imports took it from, nearest first
    typing_only: bool = False
    too_early: bool = False  # read before it is bound
    unloaded: str = ""  # a submodule on the way that the file does not import

    @property
    def origin(self) -> Origin | None:
        only = self.sources[0] if len(self.sources) == 1 else None
        return only if isinstance(only, Origin) else None

    @property
    def statements(self) -> list[StatementNode]:
        """Those of the project that bind it."""
        return [s.statement for s in self.sources if isinstance(s, Binding) and s.statement]

    @property
    def exists(self) -> bool:
        if self.origin and self.origin.kind == "unbound":
            return hasattr(builtins, self.origin.name)
        return bool(self.sources) and not (self.origin and self.origin.kind == "missing")


class Parsed:
    """Files and their scopes. An untouched file is one object for both sides."""

    def __init__(self) -> None:
        self.scopes = Scopes()
        self._files: dict[tuple[str, bytes], ParsedFile | ParseFailure] = {}

    def file(self, path: str, data: bytes) -> ParsedFile | ParseFailure:
        if (path, data) not in self._files:
            try:
                self._files[path, data] = ParsedFile(path, data)
            except ParseFailure as failure:
                self._files[path, data] = failure
        return self._files[path, data]


class Side:
    def __init__(self, model: Model, parsed: Parsed) -> None:
        self.project, self.tree, self.model = model.project, model.tree, model
        self.modules = model.modules
        self.scopes = parsed.scopes
        self.loading = Loading(model)
        self.parsed = parsed
        self.is_passed_around = cache(partial(is_passed_around, model))
        self._members: dict[Slot, Meaning | None] = {}
        self._writers: dict[Slot, list[Place]] = {}

    def with_tree(self, tree: Tree) -> Side:
        return Side(Model(replace(self.project, tree=tree), like=self.model), self.parsed)

    @cached_property
    def star_importers(self) -> list[str]:
        return self.model.search.matching(r"import *\*")

    def file(self, path: str) -> ParsedFile | None:
        """None if it is absent or does not parse."""
        if path not in self.tree or self.tree.is_oversized(path):
            return None
        found = self.parsed.file(path, self.tree.read(path))
        return found if isinstance(found, ParsedFile) else None

    def starred_names(self, file: ParsedFile) -> set[str]:
        """All that the file's stars may bring from the project's modules."""
        files = [file]
        for here in files:
            stars = self.scopes.of_module(here).stars
            sources = (self.file(module) for star in stars for module in self.targets(star))
            files += {source for source in sources if source and source not in files}
        return {name for source in files[1:] for name in self.names_of(source)}

    def names_of(self, file: ParsedFile | None) -> set[str]:
        """What a module binds or lists."""
        return {*self.scopes.of_module(file).bindings, *file.listed} if file else set()

    def library_has(self, module: str, name: str) -> bool | None:
        """None if the module cannot be read."""
        return name in dir(_loaded(module)) or self.model.library.module_has(module, name)

    def library_text(self, file: FactsFile) -> str:
        return Path(file.path).read_text("utf-8", "replace")

    def describe(self, statement: StatementNode) -> str:
        return f"{self.modules.name(statement.file.path)}:{statement.qualified_name}"

    def resolve(self, scope: Scope, names: tuple[str, ...], at: Moment | None = None) -> Meaning:
        """Follow a chain as far as it leads through modules. `at` is the moment of a read."""
        meaning = self._variable(scope, names[0], at)
        while (origin := meaning.origin) and origin.kind == "module" and names[meaning.length :]:
            member = self.member(origin.name, names[meaning.length])
            if member is None:
                break
            inner = member.origin
            is_bare_submodule = inner and inner.kind == "module" and member.slot is None
            if inner and is_bare_submodule and not self._imports(scope.file, inner.name):
                meaning = replace(meaning, unloaded=inner.name)
            meaning = replace(
                member,
                length=meaning.length + 1,
                typing_only=meaning.typing_only or member.typing_only,
                too_early=meaning.too_early,
                unloaded=meaning.unloaded,
            )
        return meaning

    def member(self, module: str, name: str) -> Meaning | None:
        """What `module.name` is, if the module has it."""
        if (module, name) not in self._members:
            submodule = self.modules.submodule(module, name)
            fallback = Meaning((Origin("module", submodule),)) if submodule else None
            self._members[module, name] = fallback  # what a cycle of imports gets
            file = self.file(module) if self.model.search.contains(module, name, "*") else None
            found = self._bound(self.scopes.of_module(file), name, None) if file else None
            self._members[module, name] = found or fallback or self._lazy(file, name)
        return self._members[module, name]

    def _lazy(self, file: ParsedFile | None, name: str) -> Meaning | None:
        """What a module's `__getattr__` loads, if its strings name the thing and its module."""
        if file is None or "__getattr__" not in self.scopes.of_module(file).bindings:
            return None
        if not re.search(rf"[\"']{name}[\"']", file.code):
            return None
        homes = [symbol.path for symbol in self.model.globals_named(name, imports=False)]
        if len(homes) != 1:
            return None
        last = re.escape(stem_of(homes[0]).rpartition("/")[2])
        is_named = re.search(rf"[\"'.]{last}[\"':]", file.code)
        return self.member(homes[0], name) if is_named else None

    def imported(self, entry: ImportNode) -> Meaning:
        """What an import binds its name to."""
        node, alias = entry.node, entry.alias
        modules = self.targets(entry)
        if isinstance(node, ast.Import):
            if not modules:
                return Meaning((Origin("external", alias.name if alias.asname else entry.name),))
            for _ in range(0 if alias.asname else alias.name.count(".")):
                modules = [self.modules.parent(module) or module for module in modules]
            return Meaning(tuple(Origin("module", module) for module in modules))
        if not modules:
            dotted = "." * node.level + ".".join(filter(None, (node.module, alias.name)))
            return Meaning((Origin("external", dotted),))
        missing = Meaning((Origin("missing", f"{node.module or ''}.{alias.name}"),))
        found = [self.member(module, alias.name) or missing for module in modules]
        sources = tuple(source for meaning in found for source in meaning.sources)
        typing_only = any(meaning.typing_only for meaning in found)
        return Meaning(sources, copied_from=_route(found), typing_only=typing_only)

    def targets(self, entry: ImportNode) -> list[str]:
        """The project's modules that the statement names; none if it is external."""
        path, node = entry.block.file.path, entry.node
        if isinstance(node, ast.Import):
            return self.modules.resolve(path, entry.alias.name)
        return self.modules.resolve(path, node.module or "", node.level)

    def loads(self, entry: ImportNode) -> list[Origin]:
        """The modules that the import runs, packages first."""
        node = entry.node
        modules = self.targets(entry)
        if not modules:
            name = entry.alias.name if isinstance(node, ast.Import) else node.module or ""
            return [Origin("external", "." * getattr(node, "level", 0) + name)]
        found: list[str] = []
        for module in modules:
            above: str | None = module
            start = len(found)
            while above and above not in found:
                found.insert(start, above)
                above = self.modules.parent(above)
            inner = isinstance(node, ast.ImportFrom) and self.member(module, entry.alias.name)
            if inner and inner.origin == (
                "module",
                self.modules.submodule(module, entry.alias.name),
            ):
                found.append(inner.origin.name if inner.origin else module)
        return [Origin("module", module) for module in found]

    def writers(self, module: str, name: str) -> list[Place]:
        """Where other code assigns or patches a module's variable."""
        if (module, name) not in self._writers:
            word, search = re.escape(name), self.model.search
            spelled = rf"""{word}(?:(?<=[."']{word})["']|(?<=\.{word})\b[^\n(]*(?<![=!])=[^=])"""
            near = set(search.files_containing(stem_of(module).rpartition("/")[2]))
            holders = sorted(near.intersection(search.files_containing(name)))
            symbol = Symbol(module, 0, name)
            self._writers[module, name] = [
                self.model.place(one.path, one.at)
                for file in self.model.files.load(search.matching(spelled, holders))
                for one in occurrences(self.model, file, name)
                if symbol in one.target.symbols
                and (_is_store if one.role == "attribute" else _is_patch)(self.model, one)
            ]
            wholesale = search.matching(rf"patch\.multiple\([^)]*\b{word} *=", holders)
            if module in self.tree:
                wholesale += search.matching(r"[ \t]globals\(\)\.update\(", [module])
            self._writers[module, name] += map(Place, wholesale)
        return self._writers[module, name]

    def _variable(self, scope: Scope, name: str, at: Moment | None) -> Meaning:
        home = scope.home(name, at)
        # A generator may read long after it is made, so only the body's own reads are in line.
        found = self._bound(home, name, at if scope.runs_with(home) else None, scope is home)
        if found and not (found.too_early and not home.parent and hasattr(builtins, name)):
            return found
        if home.parent and not found:
            return Meaning(())
        path = scope.file.path
        if path.endswith("__init__.py") and (submodule := self.modules.submodule(path, name)):
            if self._imports(scope.file, submodule):  # which makes it a variable of its package
                return Meaning((Origin("module", submodule),))
        slot = None if hasattr(builtins, name) else (path, name)
        return Meaning((Origin("unbound", name),), slot=slot)

    def _bound(
        self, home: Scope, name: str, at: Moment | None, in_line: bool = False
    ) -> Meaning | None:
        own = home.bindings.get(name, [])
        found = sorted(
            [*((binding, self._binding(binding)) for binding in own), *self._starred(home, name)],
            key=lambda pair: (pair[0].from_inner, pair[0].since),
        )
        if not found:
            return None
        kept = [pair for index, pair in enumerate(found) if not _is_overwritten(found, index)]
        if in_line and at and len(kept) > 1 and all(_always_runs(b) for b, _ in found):
            kept = [pair for pair in found if pair[0].since <= at][-1:] or kept
        every = [source for _, meaning in kept for source in meaning.sources]
        sources = dict.fromkeys(reversed(every))
        return Meaning(
            tuple(reversed(sources)),
            slot=None if home.parent else (home.file.path, name),
            copied_from=tuple(dict.fromkeys(s for _, meaning in kept for s in meaning.copied_from)),
            typing_only=all(meaning.typing_only for _, meaning in found),
            too_early=at is not None
            and all(
                (binding.since > at and not binding.from_inner) or meaning.typing_only
                for binding, meaning in found
            ),
        )

    def _binding(self, binding: Binding) -> Meaning:
        if not isinstance(entry := binding.site, ImportNode):
            return Meaning((binding,))
        meaning = self.imported(entry)
        return replace(meaning, typing_only=True) if entry.typing_only else meaning

    def _starred(self, home: Scope, name: str) -> Iterator[tuple[Binding, Meaning]]:
        for star in home.stars:
            binding = Binding(star, None, (star.alias.lineno, star.alias.col_offset))
            modules = self.targets(star)
            for module in modules:
                if self._hands_out(module, name) and (meaning := self.member(module, name)):
                    route = _route([meaning])
                    yield binding, replace(meaning, copied_from=route, typing_only=star.typing_only)
            if not modules:
                (source,) = self.loads(star)
                has = self._library_hands_out(source.name, name)
                is_guess = has is None and not name.startswith("_") and name not in home.bindings
                if has or (is_guess and (name in _OFTEN_HIDDEN or not hasattr(builtins, name))):
                    yield binding, Meaning((Origin("external", f"{source.name}.{name}"),))

    def _library_hands_out(self, module: str, name: str) -> bool | None:
        if loaded := _loaded(module):
            public = (word for word in vars(loaded) if not word.startswith("_"))
            return name in getattr(loaded, "__all__", public)
        return self.model.library.module_has(module, name)

    def _hands_out(self, module: str, name: str) -> bool:
        file = self.file(module) if self.model.search.contains(module, name, "*") else None
        if file is None:
            return False
        if any(entry.value == name for entry in file.exports):
            return True
        is_listed = file.export_statements and "__all__" not in self.scopes.of_module(file).bindings
        return not is_listed and not name.startswith("_")

    def _imports(self, file: ParsedFile, module: str) -> bool:
        wanted = Origin("module", module)
        return any(wanted in self.loads(entry) for entry in file.imports if not entry.typing_only)


def _loaded(module: str) -> ModuleType | None:
    """Much of the standard library has no source, so what this program has loaded is asked."""
    return sys.modules.get(module) if module.partition(".")[0] in sys.stdlib_module_names else None


def _route(meanings: list[Meaning]) -> tuple[Slot, ...]:
    return tuple(slot for one in meanings for slot in (one.slot, *one.copied_from) if slot)


def _always_runs(binding: Binding) -> bool:
    """Whether it runs once with its module, so that later reads there see no earlier binding."""
    if isinstance(entry := binding.site, ImportNode):
        return entry.block.parent is None and not entry.typing_only and entry.name != "*"
    statement = binding.statement
    return bool(
        statement
        and statement.block.parent is None
        and binding.site in (statement.node, statement.target)
        and statement.name
    )


def _is_overwritten(found: list[tuple[Binding, Meaning]], index: int) -> bool:
    """Whether the next binding is an import too, with no statement between the two."""
    first, second = found[index][0].site, found[min(index + 1, len(found) - 1)][0].site
    return (
        first is not second
        and isinstance(first, ImportNode)
        and isinstance(second, ImportNode)
        and (first.block, first.position) == (second.block, second.position)
        and not second.typing_only
    )


def _is_store(model: Model, one: Occurrence) -> bool:
    """The model takes `module.count += 1` for a read."""
    source = model.files.source(one.path)
    end = source.offset(one.line, column_of(one.at)) + len(one.name)
    return one.is_store or bool(_AUGMENTED.match(source.code, end))


def _is_patch(model: Model, one: Occurrence) -> bool:
    if one.role != "text":
        return False
    file = model.files[one.path]
    callers = {file.last_name(parent) for parent in file.parents(one.expr)}
    return one.is_store or bool(callers & {"patch", "object", "setattr", "delattr"})
