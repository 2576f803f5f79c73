"""From some dead definitions to all that must go with them, and all that only they kept."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from migrate.index.facts import Attribute, Import, Name, Text, line_of
from migrate.index.file import File
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.infer.values import External
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.reach.edges import ApiNode, Level, ReachEdge, ReachNode
from migrate.resolve.namespaces import module_symbol

# A cycle that is larger than this is left to a sweep.
_MAX_CYCLE, _MAX_CYCLE_FILES = 24, 3
_MAX_GUESSED_USES = 30  # of a name; past that, its members are left to a sweep


class Cascade:
    def __init__(self, liveness: Liveness, dead: Iterable[Symbol]) -> None:
        self._liveness, self._model, self._code = liveness, liveness.model, liveness.code
        self.going: dict[Symbol, None] = {}  # in the order found
        self.stopped_at_api: list[Symbol] = []
        self._take(dead)
        self._follow()

    def _take(self, dead: Iterable[Symbol]) -> None:
        """Code that names a dead definition is dead too, and would be left dangling."""
        pending = list(dead)
        for symbol in pending:
            if not self._within(symbol, self.going):
                self.going[symbol] = None
                pending += [
                    edge.source
                    for edge in self._liveness.graph.edges(symbol, Level.TESTED)
                    if edge.kind == "use"
                    and isinstance(edge.source, Symbol)
                    and self._liveness.is_dead(edge.source)
                ]

    def _follow(self) -> None:
        scanned, waiting = 0, list[Symbol]()
        while scanned < len(self.going):
            fresh = list(self.going)[scanned:]
            scanned = len(self.going)
            candidates = dict.fromkeys(
                [*(s for one in fresh for s in self._named_by(one)), *waiting]
            )
            waiting, self.stopped_at_api = [], []
            for symbol in candidates:
                if not self._within(symbol, self.going) and not self._release(symbol):
                    waiting.append(symbol)

    def _release(self, start: Symbol) -> bool:
        """Let a definition go if all that reaches it goes, or is in a cycle with it."""
        liveness, group = self._liveness, {start: None}
        api_sources: list[ReachNode | None] = []
        sources: dict[Symbol, set[Symbol]] = {}
        pending = [start]
        for symbol, edges in self._cheapest_first(pending):
            sources.setdefault(symbol, set())
            for edge in edges:
                source = edge.source
                if edge.kind == "api":
                    api_sources.append(source)
                elif source is None or isinstance(source, ApiNode):
                    return False
                elif self._within(source, self.going) or self._within(source, group):
                    sources[symbol].add(source)
                elif edge.kind != "use" or source.scope < 0:
                    return False
                else:
                    sources[symbol].add(source)
                    group[source] = None
                    pending.append(source)
                    real = [one for one in group if not self._is_import(one)]
                    if len(real) > _MAX_CYCLE or len({one.path for one in real}) > _MAX_CYCLE_FILES:
                        return False
        if not self._is_all_downstream(sources):
            return False
        if None in api_sources or not all(map(liveness.is_dead, filter(None, api_sources))):
            if not self._is_import(start):
                self.stopped_at_api.append(start)
            return False
        self.going.update(group)
        return True

    def _cheapest_first(
        self, pending: list[Symbol]
    ) -> Iterator[tuple[Symbol, Iterable[ReachEdge]]]:
        """Ever more of the edges to each symbol, and at last all. `pending` may grow meanwhile.

        A near use mostly keeps a symbol, which spares a search for a name such as `torch`.
        """
        graph, imports, doubted = self._liveness.graph, list[Symbol](), list[Symbol]()
        begun: list[tuple[Symbol, Iterator[ReachEdge]]] = []
        while pending or begun or imports or doubted:
            if pending and self._is_import(pending[-1]):
                imports.append(symbol := pending.pop())
                yield symbol, graph.by_variable(symbol)
            elif begun and not pending:
                # A source is looked at before the search for more goes on.
                symbol, edges = begun[-1]
                if (edge := next(edges, None)) is None:
                    begun.pop()
                yield symbol, [edge] if edge else []
            elif pending or imports:
                doubted.append(symbol := (pending or imports).pop())
                begun.append((symbol, graph.edges(symbol, Level.TESTED)))
            else:
                yield (symbol := doubted.pop()), graph.edges(symbol, Level.UNPROVEN)

    def _is_all_downstream(self, sources: dict[Symbol, set[Symbol]]) -> bool:
        """Dead code that has nothing to do with what goes stays, and so does what it uses."""
        fed: set[Symbol] = set()
        while fresh := {
            symbol
            for symbol, sources in sources.items()
            if symbol not in fed
            and any(self._within(s, self.going) or self._within(s, fed) for s in sources)
        }:
            fed |= fresh
        return bool(fed) and all(symbol in fed or self._is_import(symbol) for symbol in sources)

    def _within(self, symbol: Symbol, group: Collection[Symbol]) -> bool:
        at: Symbol | None = symbol
        while at is not None and at not in group:
            at = self._liveness.graph.container(at)
        return at is not None

    def _is_import(self, symbol: Symbol) -> bool:
        return self._code.outline(symbol.path).is_import(symbol)

    def _named_by(self, symbol: Symbol) -> Iterator[Symbol]:
        if symbol.scope == MODULE_ITSELF:
            file = self._model.files[symbol.path]
            named = [*self._in_span(file, range(len(file.exprs)))]
        else:
            named = [*self._in_definition(symbol)]
        for one in named:
            is_parsed = one.scope >= 0 and self._model.files.get(one.path) is not None
            if is_parsed and one in self._code.outline(one.path).made:
                yield one

    def _in_definition(self, symbol: Symbol) -> Iterator[Symbol]:
        outline = self._code.outline(symbol.path)
        file = outline.file
        yield from self._imported(file, outline.imports(symbol))
        for number in outline.made.get(symbol, ()):
            statement = outline.statements[number]
            yield from self._in_span(file, range(statement.first, statement.last))
            lines = range(statement.first_line, statement.last_line + 1)
            inner = (e for e in file.facts.imports if e.scope and line_of(e.at) in lines)
            yield from self._imported(file, inner)
            for outer in outline.around(number):
                if outline.statements[outer].kind == "If":
                    yield from self._in_span(file, outline.test_of(outer))

    def _imported(self, file: File, entries: Iterable[Import]) -> Iterator[Symbol]:
        for entry in entries:
            if entry.name not in (None, "*"):
                yield from sorted(self._model.names.imported(file, entry).symbols)

    def _is_library(self, file: File, index: int) -> bool:
        """What a library has is not the project's to remove, and is slow to read."""
        values = self._model.types.value(file, index)
        return bool(values) and all(isinstance(value, External) for value in values)

    def _in_span(self, file: File, span: range) -> Iterator[Symbol]:
        model = self._model
        for index in span:
            expr, name = file.exprs[index], ""
            if type(expr) is Name:
                yield from sorted(model.names.of_name(file, index).symbols)
            elif type(expr) is Attribute and not self._is_library(file, expr.value):
                target = model.types.members.of_attribute(file, index)
                yield from sorted(target.symbols)
                name = expr.name if target.unknown else ""
            elif type(expr) is Text and expr.role == "data" and expr.value.isidentifier():
                name = expr.value
            if name and not any(islice(model.attributes_named(name), _MAX_GUESSED_USES, None)):
                yield from model.members_named(name)


def with_contents(liveness: Liveness, symbols: Iterable[Symbol]) -> list[Symbol]:
    """The symbols, and for a module its stub and the names of both."""
    found = []
    for symbol in symbols:
        if symbol.scope != MODULE_ITSELF:
            found.append(symbol)
            continue
        for path in filter(None, (symbol.path, liveness.model.modules.twin(symbol.path))):
            made = liveness.code.outline(path).made
            found += [module_symbol(path), *(one for one in made if one.scope == 0)]
    return found
