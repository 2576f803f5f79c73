"""The project's code as liveness sees it: whose each expression is, and so what it hangs on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, cached_property

from migrate.effects.imports import ImportEffects
from migrate.effects.purity import Effects
from migrate.flow.definitions import Definitions
from migrate.flow.graph import FlowGraph
from migrate.index.facts import Import, line_of
from migrate.index.file import File
from migrate.index.outline import ASSIGNMENTS, DEFINITIONS, IMPORTS, Outline
from migrate.index.symbols import Symbol
from migrate.refactor.prune.reach.edges import EdgeKind, Level, ReachEdge
from migrate.refactor.prune.roots.paths import Paths
from migrate.refactor.prune.uses.texts import Texts
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol

# A sweep follows hundreds of classes. Past so many steps, guesses take an object to unknown code.
_MAX_GUESSING = 600
_TYPE_COMMENT = re.compile(r"# type:(?! *ignore)([^#]*)")


def type_comments(rows: list[str]) -> dict[str, int]:
    """The words in a file's `# type:` comments, each with its first line."""
    found: dict[str, int] = {}
    for line, row in enumerate(rows, 1):
        for comment in _TYPE_COMMENT.findall(row) if "# type:" in row else ():
            for word in re.findall(r"\w+", comment):
                found.setdefault(word, line)
    return found


class Code:
    def __init__(self, model: Model, doomed_modules: frozenset[str] = frozenset()) -> None:
        """What runs on import is a root, except in the modules that are themselves in question."""
        self.model = model
        self.paths = Paths(model.project)
        self.effects = Effects(model)
        self.texts = Texts(model)
        self.graph = FlowGraph(model, model.sites, max_guessing=_MAX_GUESSING)
        self.slices = Definitions(model, self.graph)
        self.objects = cache(self.slices.annotated_objects)
        self.import_effects = ImportEffects(model, self.effects)
        self.outline, self.effect_of = self.effects.outline, self.effects.of_statement
        self._doomed = doomed_modules
        self.type_comments = cache(self._type_comments)

    def rows(self, path: str) -> list[str]:
        return self.model.files.source(path).rows

    def is_local(self, symbol: Symbol) -> bool:
        """Whether it is a function's parameter or variable."""
        scopes = self.model.files[symbol.path].scopes if symbol.scope > 0 else None
        return scopes is not None and scopes[symbol.scope].kind == "function"

    def is_attribute(self, symbol: Symbol) -> bool:
        """Whether it is a field, an attribute or a constant of a class outside any function."""
        if symbol.scope <= 0:
            return False
        outline = self.outline(symbol.path)
        is_judged = symbol.scope in outline.containers and symbol not in outline.made
        return is_judged and outline.file.has_member(symbol.scope, symbol.name)

    def is_member(self, symbol: Symbol) -> bool:
        """Whether it is either, and so goes piece by piece and not as whole statements."""
        return self.is_local(symbol) or self.is_attribute(symbol)

    def _type_comments(self, path: str) -> dict[str, int]:
        return type_comments(self.rows(path)) if self.model.search.contains(path, "# type:") else {}

    def doubts_at(self, file: File, index: int, reason: str) -> Iterator[ReachEdge]:
        return self.edges_at(file, index, reason, Level.UNPROVEN)

    def edges_at(
        self,
        file: File,
        index: int,
        reason: str,
        level: Level = Level.LIVE,
        kind: EdgeKind = "rule",
    ) -> Iterator[ReachEdge]:
        """An edge from each thing that makes an expression run."""
        outline, line = self.outline(file.path), file.line(index)
        if outline.is_doctest(index):
            yield ReachEdge(
                None, min(level, Level.TESTED), file.path, line, f"{reason}, in a doctest", kind
            )
            return
        for source in self._owners(outline, outline.statement_at(index), index):
            yield self._rooted(ReachEdge(source, level, file.path, line, reason, kind, index))

    def edges_of_import(self, file: File, entry: Import, level: Level) -> Iterator[ReachEdge]:
        outline, line, reason = self.outline(file.path), line_of(entry.at), "is imported here"
        if entry.scope == 0 and entry.name != "*":
            yield ReachEdge(
                Symbol(file.path, 0, entry.bound), level, file.path, line, reason, "use"
            )
        elif file.around(entry.scope, "doctest") is not None:
            yield ReachEdge(
                None, min(level, Level.TESTED), file.path, line, f"{reason}, in a doctest", "use"
            )
        else:
            for source in self._owners(outline, outline.statement_on(line), len(file.exprs)):
                yield self._rooted(
                    ReachEdge(source, level, file.path, line, reason, "use", entry.at)
                )

    def hangs_on_its_body(self, outline: Outline, number: int) -> bool:
        """Whether an `if` has only definitions, so that it goes when the last of them does."""
        statements = outline.statements
        leaves = [leaf for leaf in outline.leaves(number) if statements[leaf].kind != "Pass"]
        if not leaves or any(statements[n].kind != "If" for n in outline.around(number)):
            return False
        for leaf in leaves:
            symbols = outline.makes.get(leaf)
            if not symbols or any(outline.why_inseparable(symbol) for symbol in symbols):
                return False
        inner = {number, *(n for leaf in leaves for n in outline.around(leaf) if n > number)}
        scope = statements[number].scope
        return not any(
            n in outline.makes or self.effects.in_span(outline.file, outline.test_of(n), scope)
            for n in inner
        )

    def starring(self, symbol: Symbol) -> list[File]:
        """The files into which star imports may bring a module's name."""
        found: list[File] = []
        if symbol.path in self._starred_by:
            is_listed = symbol.name in (self.model.files[symbol.path].exports or ())
            pending = [symbol.path] if is_listed or not symbol.name.startswith("_") else []
            for path in pending:
                fresh = [file for file in self._starred_by.get(path, ()) if file not in found]
                found += fresh
                pending += [file.path for file in fresh]
        return found

    def _rooted(self, edge: ReachEdge) -> ReachEdge:
        if edge.source is None and edge.path in self._doomed:
            return edge._replace(source=module_symbol(edge.path))
        if edge.source is None and self.paths.is_test(edge.path):
            return edge._replace(level=min(edge.level, Level.TESTED))
        return edge

    def _owners(self, outline: Outline, number: int, index: int) -> Iterator[Symbol | None]:
        statement = outline.statements[number]
        container, made = outline.containers[statement.scope], outline.makes.get(number)
        if statement.kind in DEFINITIONS and made:
            yield made[0]
            is_header = index < outline.file.scopes[outline.body_of(number)].first
            if is_header and self.effect_of(outline, number):
                yield container
        elif statement.kind in ASSIGNMENTS and made and not outline.why_inseparable(made[0]):
            yield made[0]
            if self.effect_of(outline, number):
                yield container
        elif statement.kind == "If" and self.hangs_on_its_body(outline, number):
            leaves = list(outline.leaves(number))
            yield from (symbol for leaf in leaves for symbol in outline.makes.get(leaf, ()))
            imports = (leaf for leaf in leaves if outline.statements[leaf].kind in IMPORTS)
            if any(self.import_effects.may_stay(outline, leaf) for leaf in imports):
                yield container
        else:
            yield container

    @cached_property
    def _starred_by(self) -> dict[str, list[File]]:
        model, found = self.model, dict[str, list[File]]()
        for file in model.files.load(model.search.matching(r"import[\s\\]*\*")):
            for entry in (entry for entry in file.facts.imports if entry.name == "*"):
                for module in model.modules.resolve(file.path, entry.module, entry.level):
                    found.setdefault(module, []).append(file)
        return found
