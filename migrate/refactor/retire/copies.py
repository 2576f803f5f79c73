"""Follow known values into each variable, attribute, parameter and result that has no other."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from codemods.fold.flow import own_nodes
from codemods.fold.values import Known, is_constant, is_same
from codemods.remove_lines import is_string
from migrate.index.symbols import Symbol
from migrate.infer.values import Class, Function
from migrate.refactor.prune.members.deletions import start_of
from migrate.refactor.prune.reach.edges import ReachEdge
from migrate.refactor.retire.flags.reflection import may_be_set
from migrate.refactor.retire.units import Spot, Unit
from migrate.refactor.retire.uses import Read, Store, UseFinder, Uses, last_name

_MAX_USES = 300  # of a copy's name; past that it is not followed, and keeps the literal
_CACHING = ("functools.cache", "functools.lru_cache", "functools.cached_property")

_Candidate = frozenset[Symbol]


def fix(spot: Spot, value: object) -> None:
    """Take a read or a call to have a value. Whatever leads to it is still worked out."""
    unit, node = spot
    call = node.value if isinstance(node, ast.Await) else node
    ways: list[Any] = (
        [call.func, *call.args, *call.keywords] if isinstance(call, ast.Call) else [call]
    )
    ways[:1] = [ways[0].value] if isinstance(ways[0], ast.Attribute) else []
    parts = [way.value if isinstance(way, ast.keyword | ast.Starred) else way for way in ways]
    unit.folding.needed[node] = [part for part in parts if not unit.context.only_looks_up(part)]
    unit.folding.known[node] = value


class Copies:
    def __init__(self, finder: UseFinder) -> None:
        self._finder, self._units, self._model = finder, finder.units, finder.model
        self._uses = cache(lambda symbols: finder.of(sorted(symbols)))
        self._other_writer = cache(self._find_other_writer)
        self.open: dict[Symbol, str] = {}  # those that have the value as far as can be seen
        self.settled: dict[Symbol, object] = {}  # the flag's symbols too
        self.followed: dict[Symbol, object] = {}
        self.obstacles: list[Spot] = []  # the stores that kept a value from being followed
        self._waiting: list[tuple[Read, object]] = []  # each may read something else

    def assume(self, symbols: Iterable[Symbol], reads: Iterable[Read], value: object) -> None:
        self.settled.update(dict.fromkeys(symbols, value))
        self._waiting += ((r, value) for r in reads if not (r.outside or r.obstacle_to(value)))

    def follow(self, also: Iterable[Symbol] = ()) -> None:
        """`also` are followed if they have one value, though it comes from no known one."""
        named = [frozenset([symbol]) for symbol in also]
        progress = None
        while progress != (progress := (len(self.settled), self._fix_reads())):
            self.obstacles = []
            found = [one for unit in self._units.edited() for one in self._candidates(unit)]
            found += (read.rivals.difference(self.settled) for read, _ in self._waiting)
            for symbols in dict.fromkeys([*found, *named]):
                if symbols and symbols.isdisjoint(self.settled):
                    self._try(symbols, is_wanted=symbols in named)

    def _is_ready(self, read: Read, value: object) -> bool:
        return all(s in self.settled and is_same(self.settled[s], value) for s in read.rivals)

    def _fix_reads(self) -> int:
        """Returns how many expressions are known in all."""
        waiting, self._waiting = self._waiting, []
        for read, value in waiting:
            if self._is_ready(read, value):
                fix(read.spot, value)
            else:
                self._waiting.append((read, value))
        return sum(len(unit.folding.known) for unit in self._units.edited())

    def _candidates(self, unit: Unit) -> Iterator[_Candidate]:
        for known in (*unit.folding.known, *unit.folding.truths):
            for node in (known, *unit.above(known)):
                if isinstance(node, ast.FunctionDef):
                    if not unit.is_dropped(node) and result_of(Spot(unit, node)):
                        yield frozenset([unit.file.symbol(unit.scope(node))])
                    break
                value = unit.values.value(node) if isinstance(node, ast.expr) else None
                if value and value.is_derived:
                    yield from self._takers(Spot(unit, node))

    def _takers(self, spot: Spot) -> Iterator[_Candidate]:
        """What is given the value of an expression."""
        unit, node, parent = *spot, spot.parent
        if isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr) and node is parent.value:
            yield from map(unit.symbols, getattr(parent, "targets", None) or [parent.target])  # type: ignore[union-attr]
        elif isinstance(parent, ast.arguments) and isinstance(
            owner := unit.parent(parent), ast.FunctionDef | ast.AsyncFunctionDef
        ):
            scope = unit.scope(owner)
            for parameter in unit.file.scopes[scope].parameters:
                symbol = Symbol(unit.path, scope, parameter.name)
                if self._finder.default_of(symbol) == spot:
                    yield frozenset([symbol])
        call = unit.parent(parent) if isinstance(parent, ast.keyword) else parent
        if not isinstance(call, ast.Call) or node is call.func or unit.index(call.func) < 0:
            return
        callees = self._model.types.value(unit.file, unit.index(call.func))
        for function in self._model.calls.functions(callees):
            if function.body.kind == "class":
                names = self._model.calls.fields(Class(function.file, function.scope))
            else:
                names = [
                    p.name for p in function.body.parameters[function.bound :] if p.kind[0] != "*"
                ]
            given = (
                [getattr(parent, "arg", "")]
                if parent is not call
                else names[call.args.index(node) :]
            )
            if given and given[0] in function.body.bindings and given[0] in names:
                yield frozenset([Symbol(function.file.path, function.scope, given[0])])

    def _try(self, symbols: _Candidate, is_wanted: bool) -> None:
        kinds = set(map(self._kind, symbols))
        if kinds == {"local"}:
            self._try_local(min(symbols), is_wanted)
        elif kinds.isdisjoint(("", "local", "class", "module")) and not self._is_common(
            min(symbols)
        ):
            uses = self._uses(symbols)
            if uses.definitions:
                self._try_function(uses, is_wanted)
            elif known := self._one_value(uses.stores, uses, is_wanted):
                if uses.reads and self._is_closed(symbols):
                    self._settle(uses.symbols, uses.reads, known.value)

    def _kind(self, symbol: Symbol) -> str:
        return self._model.kind(symbol) if symbol.scope >= 0 and self._model.exists(symbol) else ""

    def _is_common(self, symbol: Symbol) -> bool:
        name, paths = symbol.name, self._model.search.files_containing(symbol.name)
        if self._kind(symbol) == "parameter":
            return False
        return self._model.is_common(
            paths,
            _MAX_USES,
            lambda file: [*file.facts.attributes.get(name, ()), *file.facts.names.get(name, ())],
            name,
        )

    def _settle(self, symbols: list[Symbol], reads: list[Read], value: object) -> None:
        # An object that is not known may be none of the project's, and one may lack the attribute.
        sure = (read for read in reads if not (read.is_guess or read.fallback))
        self.assume(symbols, sure, value)
        self.followed.update((s, value) for s in symbols if self._kind(s) != "import")

    def _one_value(self, stores: Iterable[Store], uses: Uses, is_wanted: bool) -> Known | None:
        """The value that all the live stores give, if at least one has it from a known one."""
        found = []
        own = {read.spot: read for read in uses.reads if not read.outside}
        for store in stores:
            if store.spot.is_dropped:
                continue
            known = store.value and store.value.value
            if not known and store.value in own:  # it is given itself, or else what its rivals are
                rivals = own[store.value].rivals
                if all(rival in self.settled for rival in rivals):
                    found += [Known(self.settled[rival], True) for rival in rivals]
                    continue
            if not known or not is_constant(known.value):
                self.obstacles.append(store.spot)
                return None
            found.append(known)
        if not all(is_same(found[0].value, other.value) for other in found):
            self.obstacles += [store.spot for store in stores]
            return None
        return found[0] if found and (is_wanted or any(one.is_derived for one in found)) else None

    def _try_local(self, symbol: Symbol, is_wanted: bool) -> None:
        """Read by read, since a function's own code runs in a known order."""
        uses, file = self._uses(frozenset([symbol])), self._model.files[symbol.path]
        bindings = file.scopes[symbol.scope].bindings[symbol.name]
        if len(bindings) == 1:  # a read that may come without it must still fail
            inside = range(bindings[0].since, bindings[0].until)
            if any(read.spot.unit.index(read.spot.node) not in inside for read in uses.reads):
                return
        if known := self._one_value(uses.stores, uses, is_wanted):
            self._settle(uses.symbols, uses.reads, known.value)
            return
        for read in uses.reads:
            unit, node = read.spot
            index = unit.index(node)
            if read.is_sure and node not in unit.folding.known and index >= 0:
                if file.scope_of(index) == symbol.scope:
                    places = {b.at for b in file.reaching(bindings, symbol.scope, index)}
                    stores = [s for s in uses.stores if start_of(s.spot.node) in places]
                    if len(stores) == len(places) and (
                        known := self._one_value(stores, uses, False)
                    ):
                        fix(read.spot, known.value)

    def _try_function(self, uses: Uses, is_wanted: bool) -> None:
        live = [spot for spot in uses.definitions if not spot.is_dropped]
        results = [result_of(spot) for spot in live]
        if not results or not all(
            r and results[0] and is_same(r.value, results[0].value) for r in results
        ):
            return
        assert results[0] is not None
        self.obstacles += (stores := [s.spot for s in uses.stores if not s.spot.is_dropped])
        decorators = {
            d for unit, node in live for d in self._model.decorators(unit.file, unit.scope(node))
        }
        is_property = [
            any("property" in last_name(d) for d in node.decorator_list) for _, node in live
        ]
        is_plain = all(
            self._model.keeps_function(Function(unit.file, unit.scope(node))) for unit, node in live
        ) or decorators.issubset((*_CACHING, "builtins.property"))
        is_derived = is_wanted or any(result and result.is_derived for result in results)
        if stores or not (is_plain and is_derived) or len(set(is_property)) > 1:
            return
        if self._is_closed(frozenset(uses.symbols)):
            reads = uses.reads if is_property[0] else [*filter(None, map(as_call, uses.reads))]
            self._settle(uses.symbols, reads, results[0].value)

    def _is_closed(self, symbols: _Candidate) -> bool:
        if reason := self._other_writer(symbols):
            self.open[min(symbols)] = reason
        return not reason

    def _find_other_writer(self, symbols: _Candidate) -> str:
        """Why code out of sight may give them a value."""
        family, graph = self._uses(symbols).symbols, self._finder.liveness.graph
        for symbol in family:
            kind = self._kind(symbol)
            if kind == "parameter":
                standing = graph.members.callers.standing(graph.members.parameters.function(symbol))
            else:
                standing = graph.api_reach.standing(symbol, 0) if symbol.scope else iter(())
            if any(map(self._counts, standing)):
                return "it is API, unless you say --api none"
            for spot, reason in self._finder.unknown_callers(
                [symbol] * (kind in ("parameter", "field"))
            ):
                return f"it {reason} ({spot.place})"
            if kind != "parameter" and may_be_set(self._units.code, symbol):
                return "it may be set by its name, or by its class"
        return ""

    def _counts(self, edge: ReachEdge) -> bool:
        return edge.source is None or not self._finder.liveness.is_dead(edge.source)


def as_call(read: Read) -> Read | None:
    """The call of what is read."""
    call = read.spot.parent
    is_called = isinstance(call, ast.Call) and call.func is read.spot.node
    return read._replace(spot=read.spot.to(call)) if is_called else None


def result_of(function: Spot) -> Known | None:
    """What a function returns, if after folding it does nothing else."""
    unit, node = function
    if not isinstance(node, ast.FunctionDef):
        return None
    values, pending, is_chosen = unit.values, list(node.body), False
    while pending:
        match statement := pending.pop(0):
            case ast.Return(value=ast.expr() as result) if not values.effects(result):
                known = values.value(result)
                yields = (ast.Yield, ast.YieldFrom)
                if not known or any(isinstance(one, yields) for one in own_nodes(node.body)):
                    return None
                is_derived = known.is_derived or (is_chosen and isinstance(known.value, bool))
                return Known(known.value, is_derived) if is_constant(known.value) else None
            case ast.If() if (taken := values.decision(statement.test)) is not None:
                if values.effects(statement.test):
                    return None
                pending[:0], is_chosen = statement.body if taken else statement.orelse, True
            case ast.Assign(targets=[ast.Name()]) if not values.effects(statement.value):
                if any(
                    symbol.scope != unit.scope(node)
                    for symbol in unit.symbols(statement.targets[0])
                ):
                    return None
            case _ if not (
                is_string(statement) or isinstance(statement, ast.Pass | ast.ImportFrom)
            ):
                return None
    return None
