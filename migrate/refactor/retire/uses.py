"""Where a variable, attribute or parameter is read, and where it is given a value."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from codemods.fold.values import is_same
from migrate.findings import Place
from migrate.index.facts import position
from migrate.index.symbols import Data, Occurrence, Symbol
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.reach.edges import ReachEdge
from migrate.refactor.retire.units import Spot, Units
from migrate.references.stand_ins import with_stand_ins
from migrate.references.uses import references

_FAKING = re.compile(r"Mock|Namespace|replace|evolve")
_PATCHING = ("patch", "object", "setattr")


class Read(NamedTuple):
    spot: Spot
    rivals: frozenset[Symbol] = frozenset()  # what else of the project's it may read
    outside: str = ""  # and what else
    obstacle: str = ""  # why it must stay as it is
    is_guess: bool = False  # the object that it is read from is not known
    fallback: Spot | None = None  # the default of a `getattr`

    def obstacle_to(self, value: object) -> str:
        """Why it cannot become this literal."""
        user, default = self.spot.parent, self.fallback and self.fallback.value
        if self.fallback and self.is_guess and not (default and is_same(default.value, value)):
            return "has a default, for an object that may lack it"
        if isinstance(user, ast.Compare) and not (value is None or isinstance(value, bool)):
            is_none = any(
                getattr(one, "value", ...) is None for one in (user.left, *user.comparators)
            )
            if not is_none and any(isinstance(op, ast.Is | ast.IsNot) for op in user.ops):
                return "is compared by identity"
        return self.obstacle

    @property
    def is_sure(self) -> bool:
        return not (self.rivals or self.outside or self.obstacle)


class Store(NamedTuple):
    spot: Spot
    value: Spot | None = None  # None if it could be anything
    removal: ast.AST | None = None  # the node to take out, to be rid of it
    is_sure: bool = True  # else it may set another variable
    is_default: bool = False  # a call that leaves a parameter or field to its default


@dataclass
class Uses:
    symbols: list[Symbol]
    reads: list[Read] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    definitions: list[Spot] = field(default_factory=list)  # `def` and `class` statements


class UseFinder:
    def __init__(self, units: Units, liveness: Liveness) -> None:
        self.units, self.liveness, self.model = units, liveness, units.model

    def of(self, symbols: Iterable[Symbol], paths: Collection[str] | None = None) -> Uses:
        """Those of some symbols and their family; with `paths`, only in these files."""
        symbols = list(symbols)
        if self.model.kind(symbols[0]) in ("local", "parameter"):
            return self._of_locals(symbols)
        family, names = dict.fromkeys(symbols), [symbols[0].name]
        found: list[Occurrence] = []
        for name in names:
            some = (
                self.model.references(name)
                if paths is None
                else references(self.model, name, paths)
            )
            if self.model.kind(symbols[0]) != "variable":
                some = with_stand_ins(self.model, name, some)
            found += some
            links = [one.target.symbols for one in some if _links(one)]
            while fresh := [
                s
                for one in links
                if not one.isdisjoint(family)
                for s in sorted(one)
                if s not in family
            ]:
                family.update(dict.fromkeys(fresh))
            for alias in self._aliases(some, family):
                family[alias] = None
                names += [alias.name] * (alias.name not in names)
        uses = Uses(list(family))
        for symbol in family:
            if self.model.kind(symbol) == "field":
                uses.stores += self._arguments(symbol)
        for one in found:
            if not one.target.symbols.isdisjoint(family) and not one.path.endswith(".pyi"):
                self._note(one, uses)
        return uses

    def unknown_callers(self, symbols: Iterable[Symbol]) -> Iterator[tuple[Spot, str]]:
        """What may call a parameter's function out of sight, API aside."""
        parameters = self.liveness.graph.members.parameters
        for symbol in symbols:
            yield from self.spots(parameters.unknown_callers(symbol), symbol)

    def spots(self, edges: Iterable[ReachEdge], symbol: Symbol) -> Iterator[tuple[Spot, str]]:
        """Where some edges to a symbol are, each with its reason."""
        for edge in edges:
            place = Place(edge.path, edge.line)
            if (
                not edge.line
                or not edge.path.endswith(".py")
                or not self.model.files.get(edge.path)
            ):
                place = self.model.place_of(symbol)
            indent = len(self.units[place.path].text.indent(place.line))
            yield self.units.spot(place.path, position(place.line, indent)), edge.reason

    def _aliases(self, found: list[Occurrence], family: Collection[Symbol]) -> list[Symbol]:
        """What `import ... as` calls the family."""
        return [
            Symbol(one.path, entry.scope, entry.alias)
            for one in found
            if one.role == "import" and not one.target.symbols.isdisjoint(family)
            for entry in self.model.files[one.path].renaming_imports
            if entry.at == one.at and entry.alias
        ]

    def _of_locals(self, symbols: list[Symbol]) -> Uses:
        members = self.liveness.graph.members
        is_parameter = self.model.kind(symbols[0]) == "parameter"
        family = [one for s in symbols for one in (members.family(s) if is_parameter else [s])]
        uses = Uses(list(dict.fromkeys(family)))
        for symbol in uses.symbols:
            path, scope, name = symbol
            file = self.model.files[path]
            if file.scopes[scope].kind != "class":
                for index in file.reads(name, scope):
                    self._note_node(
                        self.units.spot(path, getattr(file.exprs[index], "at", 0)), uses
                    )
            for binding in file.scopes[scope].bindings[name]:
                if binding.kind == "parameter":
                    uses.stores += self._arguments(symbol)
                elif binding.kind != "declare":
                    uses.stores.append(_assignment(self.units.spot(path, binding.at)))
        return uses

    def default_of(self, symbol: Symbol) -> Spot | None:
        """Of a parameter or a field."""
        binding = self.model.files[symbol.path].scopes[symbol.scope].bindings[symbol.name][0]
        spot = self.units.spot(symbol.path, binding.at)
        if not isinstance(spot.node, ast.arg):
            return field_default(value) if (value := _assignment(spot).value) else None
        defaults = spot.unit.defaults(spot.parent)
        return spot.to(default) if (default := defaults.get(spot.node)) else None

    def _arguments(self, symbol: Symbol) -> Iterator[Store]:
        for file, index, slot, _ in self.liveness.graph.members.parameters.arguments(symbol):
            unit = self.units[file.path]
            if (call := unit.call(index)) is None:
                yield Store(self.units.spot(file.path, getattr(file.exprs[index], "at", 0)))
            elif slot is None:
                if default := self.default_of(symbol):
                    yield Store(Spot(unit, call), default, is_default=True)
            else:
                named = (keyword.value for keyword in call.keywords if keyword.arg == slot)
                given = Spot(unit, call.args[slot] if isinstance(slot, int) else next(named))
                yield Store(Spot(unit, call), given)

    def _note(self, one: Occurrence, uses: Uses) -> None:
        target = one.target
        rivals = target.symbols.difference(uses.symbols)
        outside = target.outside or one.doubt
        if one.role == "import":
            return
        if one.role == "text":
            at = getattr(self.model.files[one.path].exprs[one.expr], "at", one.at)
            _note_string(self.units.spot(one.path, at), uses, rivals, outside, one)
            return
        spot = self.units.spot(one.path, one.at)
        if one.role == "keyword":
            is_keyword = isinstance(spot.node, ast.keyword)
            value = spot.to(spot.node.value) if is_keyword else None
            is_fake = is_keyword and _FAKING.search(
                last_name(getattr(spot.parent, "func", spot.node))
            )
            if all(value != store.value for store in uses.stores) and (
                is_fake or not target.is_doubtful
            ):
                uses.stores.append(Store(spot, value))
        elif one.role == "definition" and not hasattr(spot.node, "ctx"):
            is_definition = isinstance(
                spot.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
            )
            if is_definition:
                uses.definitions.append(spot)
            elif not isinstance(spot.node, ast.Import | ast.ImportFrom | ast.Constant | ast.Assign):
                uses.stores.append(Store(spot))
        else:
            self._note_node(spot, uses, rivals, outside, is_guess=target.unknown)

    def _note_node(
        self,
        spot: Spot,
        uses: Uses,
        rivals: frozenset[Symbol] = frozenset(),
        outside: str = "",
        *,
        is_guess: bool = False,
    ) -> None:
        context = getattr(spot.node, "ctx", None)
        if isinstance(context, ast.Load):
            uses.reads.append(Read(spot, rivals, outside, _obstacle(spot), is_guess))
        elif context is None and not isinstance(spot.node, ast.Global | ast.Nonlocal):
            uses.reads.append(Read(spot, rivals, outside, "stands in a doctest or a pattern"))
        elif context and not (isinstance(spot.parent, ast.AnnAssign) and not spot.parent.value):
            is_sure = not rivals and (not outside or isinstance(outside, Data))
            uses.stores.append(_assignment(spot)._replace(is_sure=is_sure))


def field_default(value: Spot) -> Spot | None:
    """`x` for `x`, `field(default=x)` and `Field(x)`."""
    call = value.node
    if not isinstance(call, ast.Call) or last_name(call.func).lower() not in ("field", "ib"):
        return value
    given = [*call.args[:1], *(k.value for k in call.keywords if k.arg == "default")]
    return value.to(given[0]) if given else value


def last_name(node: ast.AST) -> str:
    return getattr(node, "attr", "") or getattr(node, "id", "")


def removal_of(call: Spot) -> ast.AST | None:
    """What to take out to be rid of a call whose result is not used."""
    node, parent = call.node, call.parent
    if isinstance(parent, ast.Call) and last_name(parent.func) in ("enter_context", "enterContext"):
        return removal_of(call.to(parent))
    if isinstance(parent, ast.Expr) or (
        isinstance(parent, ast.withitem) and not parent.optional_vars
    ):
        return parent
    return node if node in getattr(parent, "decorator_list", ()) else None


def _links(one: Occurrence) -> bool:
    """Whether all that an occurrence reaches is one variable."""
    return one.role in ("definition", "import") and not one.target.is_doubtful


def _assignment(target: Spot) -> Store:
    parent = target.parent
    is_plain = isinstance(parent, ast.Assign | ast.AnnAssign | ast.NamedExpr) and parent.value
    if not is_plain or not isinstance(getattr(target.node, "ctx", None), ast.Store):
        return Store(target)
    return Store(target, target.to(parent.value), target.node)


def _obstacle(read: Spot) -> str:
    unit, node = read
    if unit.frozen:
        return f"stands in a file that {unit.frozen}"
    if not isinstance(node, ast.Call) and unit.context.is_guarded(node):
        return "may be there to see whether it exists"
    for outer in unit.above(node):
        if isinstance(outer, ast.pattern):
            return "stands in a pattern"
        if node in (getattr(outer, "annotation", None), getattr(outer, "returns", None)):
            return "stands in an annotation"
        node = outer
    return ""


def _note_string(
    spot: Spot, uses: Uses, rivals: frozenset[Symbol], outside: str, one: Occurrence
) -> None:
    """As in `getattr(x, "name")`, `setattr(x, "name", 1)` and `patch("pkg.name", 1)`."""
    call = spot.parent
    if not isinstance(call, ast.Call) or spot.node not in call.args:
        statement = next((s for s in spot.unit.above(spot.node) if isinstance(s, ast.stmt)), None)
        lists = ("__all__", "__slots__")
        if not any(last_name(one) in lists for one in ast.walk(statement or spot.node)):
            is_key = isinstance(call, ast.Dict) and spot.node in call.keys
            value = spot.to(call.values[call.keys.index(spot.node)]) if is_key else None
            if is_key or one.is_store:
                is_own = is_key and all(call.keys) and not (one.also or rivals or outside)
                uses.stores.append(Store(spot, value, spot.node if is_own else None))
            else:
                uses.reads.append(Read(spot, rivals, outside, "is looked up by a string"))
        return
    called, after = last_name(call.func), call.args[call.args.index(spot.node) + 1 :]
    if called == "getattr":
        read, fallback = spot.to(call), spot.to(after[0]) if after else None
        uses.reads.append(
            Read(read, rivals, outside, _obstacle(read), one.target.unknown, fallback)
        )
    elif called == "hasattr":
        uses.reads.append(Read(spot.to(call), rivals, outside, "asks whether it exists"))
    elif called in _PATCHING:
        given = [*after, *(k.value for k in call.keywords if k.arg in ("new", "value"))]
        removal = removal_of(spot.to(call)) if given else None  # else a mock is handed in
        value = spot.to(given[0]) if given else None
        uses.stores.append(Store(spot.to(call), value, removal, not (rivals or outside)))
    elif not (called == "append" and last_name(getattr(call.func, "value", call)) == "__all__"):
        uses.stores.append(Store(spot))
