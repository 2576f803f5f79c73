"""From some dead definitions to all that must go with them, and all that only they kept."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from migrate.index.facts import Attribute, Import, Name, Text, line_of
from migrate.index.file import File
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.infer.values import External
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.members.deletions import Deletion
from migrate.refactor.prune.reach.edges import ApiNode, Level, ReachEdge, ReachNode
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol

# A cycle that is larger than this is left to a sweep.
_MAX_CYCLE, _MAX_CYCLE_FILES = 24, 3
_MAX_GUESSED_USES = 30  # of a name; past that, its members are left to a sweep


class Cascade:
    def __init__(
        self,
        liveness: Liveness,
        dead: Iterable[Symbol],
        *,
        orphans: Iterable[Symbol] = (),
        with_members: bool = False,
    ) -> None:
        """`orphans` have lost a use, and go if nothing else keeps them.

        Only `with_members` does it go on to the parameters, attributes and locals that it frees.
        """
        self.liveness, self._model, self._code = liveness, liveness.model, liveness.code
        self._with_members = with_members
        self._orphans = dict.fromkeys(filter(self._is_judged, orphans))
        self.going: dict[Symbol, None] = {}  # in the order found
        self.deletions: dict[Symbol, list[Deletion]] = {}  # of the members among them
        self.stopped_at_api: list[Symbol] = []
        self._owners: dict[tuple[str, int], Symbol] = {}  # by the site of an edge that goes
        self._stores: defaultdict[str, list[Deletion]] = defaultdict(list)  # that go, by file
        self._take(dead)
        self._follow()

    def goes(self, symbol: Symbol) -> bool:
        return self._within(symbol, self.going)

    def is_inside_another(self, symbol: Symbol) -> bool:
        """Whether it is a parameter or a local of a function that goes."""
        outer = self._around(symbol) if self._code.is_local(symbol) else None
        return outer is not None and self.goes(outer)

    def owned(self, edge: ReachEdge) -> ReachEdge:
        """Code that goes with a member hangs on that, and not on the function around it."""
        owner = self._owners.get((edge.path, edge.site)) if self._owners else None
        return edge._replace(source=owner) if owner else edge

    def _take(self, dead: Iterable[Symbol]) -> None:
        """Code that names a dead definition is dead too, and would be left dangling."""
        liveness, pending = self.liveness, list(dead)
        for symbol in pending:
            if self.goes(symbol):
                continue
            is_member, outer = self._code.is_member(symbol), liveness.graph.container(symbol)
            if is_member and outer and not liveness.is_unreferenced(symbol):
                pending.append(outer)  # it is dead only because its class is
                continue
            self._add(symbol)
            pending += [
                edge.source
                for edge in liveness.graph.edges(
                    symbol, Level.UNPROVEN if is_member else Level.TESTED
                )
                if edge.kind == "use"
                and isinstance(edge.source, Symbol)
                and liveness.is_dead(edge.source)
            ]

    def _add(self, symbol: Symbol) -> None:
        self.going[symbol] = None
        if not self._code.is_member(symbol):
            return
        members = self.liveness.graph.members
        own = self.deletions[symbol] = [*members.deletions(symbol)]
        stores = [one for one in own if one.kind in ("statement", "target")]
        for store in stores:
            self._stores[store.path].append(store)
        for store in stores:
            own += members.stores.emptied(store, self._stores[store.path])
        for one in own:
            sites = [one.at] if one.kind == "import" else [i for span in one.spans for i in span]
            self._owners.update(((one.path, site), symbol) for site in sites)

    def _follow(self) -> None:
        scanned, waiting = -1, list(self._orphans)
        while scanned < len(self.going):
            fresh = list(self.going)[max(scanned, 0) :]
            scanned = len(self.going)
            candidates = dict.fromkeys(
                [*(s for one in fresh for s in self._named_by(one)), *waiting]
            )
            waiting, self.stopped_at_api = [], []
            for symbol in candidates:
                if not self.goes(symbol) and not self._release(symbol):
                    waiting.append(symbol)

    def _release(self, start: Symbol) -> bool:
        """Let a definition go if all that reaches it goes, or is in a cycle with it."""
        liveness, group = self.liveness, {start: None}
        api_sources: list[ReachNode | None] = []
        sources: dict[Symbol, set[Symbol]] = {}
        pending = [start]
        for symbol, edges in self._cheapest_first(pending):
            sources.setdefault(symbol, set())
            for edge in map(self.owned, edges):
                source = edge.source
                if edge.kind == "api":
                    api_sources.append(source)
                elif source is None or isinstance(source, ApiNode):
                    return False
                elif self._within(source, self.going) or self._within(source, group):
                    sources[symbol].add(source)
                elif edge.kind != "use" or not self._is_judged(source):
                    return False
                else:
                    sources[symbol].add(source)
                    group[source] = None
                    pending.append(source)
                    real = [s for s in group if not (self._is_import(s) or self._code.is_member(s))]
                    if len(real) > _MAX_CYCLE or len({one.path for one in real}) > _MAX_CYCLE_FILES:
                        return False
        if not self._is_all_downstream(sources):
            return False
        if None in api_sources or not all(map(liveness.is_dead, filter(None, api_sources))):
            if not self._is_import(start):
                self.stopped_at_api.append(start)
            return False
        for symbol in group:
            self._add(symbol)
        return True

    def _cheapest_first(
        self, pending: list[Symbol]
    ) -> Iterator[tuple[Symbol, Iterable[ReachEdge]]]:
        """Ever more of the edges to each symbol, and at last all. `pending` may grow meanwhile.

        A near use mostly keeps a symbol, which spares a search for a name such as `torch`.
        """
        graph, imports, doubted = self.liveness.graph, list[Symbol](), list[Symbol]()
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
        fed = {symbol for symbol in sources if symbol in self._orphans}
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
            at = self._around(at)
        return at is not None

    def _around(self, symbol: Symbol) -> Symbol | None:
        if self._code.is_local(symbol):
            return self._model.files[symbol.path].symbol(symbol.scope)
        return self.liveness.graph.container(symbol)

    def _is_judged(self, symbol: Symbol) -> bool:
        if symbol.scope < 0 or self._model.files.get(symbol.path) is None:
            return False
        is_defined = symbol in self._code.outline(symbol.path).made
        return is_defined or (self._with_members and self._code.is_member(symbol))

    def _is_import(self, symbol: Symbol) -> bool:
        return self._code.outline(symbol.path).is_import(symbol)

    def _named_by(self, symbol: Symbol) -> Iterator[Symbol]:
        if symbol.scope == MODULE_ITSELF:
            file = self._model.files[symbol.path]
            named = [*named_in(self._model, file, range(len(file.exprs)))]
        elif symbol in self.deletions:
            named = [*self._in_deletions(symbol)]
        else:
            named = [*self._in_definition(symbol)]
        return filter(self._is_judged, named)

    def _in_deletions(self, symbol: Symbol) -> Iterator[Symbol]:
        for one in self.deletions[symbol]:
            file = self._model.files[one.path]
            yield from named_in(self._model, file, (i for span in one.spans for i in span))
            yield from self._imported(file, (e for e in file.facts.imports if e.at == one.at))

    def _in_definition(self, symbol: Symbol) -> Iterator[Symbol]:
        outline = self._code.outline(symbol.path)
        file = outline.file
        yield from self._imported(file, outline.imports(symbol))
        for number in outline.made.get(symbol, ()):
            statement = outline.statements[number]
            yield from named_in(self._model, file, range(statement.first, statement.last))
            lines = range(statement.first_line, statement.last_line + 1)
            inner = (e for e in file.facts.imports if e.scope and line_of(e.at) in lines)
            yield from self._imported(file, inner)
            for outer in outline.around(number):
                if outline.statements[outer].kind == "If":
                    yield from named_in(self._model, file, outline.test_of(outer))

    def _imported(self, file: File, entries: Iterable[Import]) -> Iterator[Symbol]:
        for entry in entries:
            if entry.name not in (None, "*"):
                yield from sorted(self._model.names.imported(file, entry).symbols)


def named_in(model: Model, file: File, indexes: Iterable[int]) -> Iterator[Symbol]:
    """What some expressions may name."""
    for index in indexes:
        expr, name = file.exprs[index], ""
        if type(expr) is Name:
            yield from sorted(model.names.of_name(file, index).symbols)
        elif type(expr) is Attribute and not _is_library(model, file, expr.value):
            target = model.types.members.of_attribute(file, index)
            yield from sorted(target.symbols)
            name = expr.name if target.unknown else ""
        elif type(expr) is Text and expr.role == "data" and expr.value.isidentifier():
            name = expr.value
        if name and not any(islice(model.attributes_named(name), _MAX_GUESSED_USES, None)):
            yield from model.members_named(name)


def _is_library(model: Model, file: File, index: int) -> bool:
    """What a library has is not the project's to remove, and is slow to read."""
    values = model.types.value(file, index)
    return bool(values) and all(isinstance(value, External) for value in values)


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
