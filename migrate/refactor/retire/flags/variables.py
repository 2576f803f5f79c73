"""A flag that is a constant, a class attribute, a field, a local or a parameter."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from codemods.fold.flow import own_nodes
from migrate.errors import MigrateError
from migrate.index.symbols import Symbol
from migrate.refactor.prune.members.deletions import start_of
from migrate.refactor.retire.copies import result_of
from migrate.refactor.retire.flags.environment import keys_in, value_unset
from migrate.refactor.retire.flags.flag import Flag, Setting, unknown
from migrate.refactor.retire.flags.layout import note_layout
from migrate.refactor.retire.flags.options import Options
from migrate.refactor.retire.request import Request
from migrate.refactor.retire.units import Spot
from migrate.refactor.retire.uses import Store, UseFinder, Uses, field_default, last_name
from migrate.references.lookup import find_symbols


def variable_flag(finder: UseFinder, request: Request) -> Flag:
    model = finder.model
    named = find_symbols(model, request.symbol)
    named = [s for s in sorted(model.origins(named)) if model.kind(s) != "import"] or named
    named.sort(key=lambda symbol: symbol.path.endswith(".pyi"))
    kind = model.kind(named[0])
    if kind in ("module", "class", "function", "method", "import"):
        call = f" For what it returns, write '{request.symbol}()'." * (
            kind in ("function", "method")
        )
        raise MigrateError(
            f"{model.place_of(named[0])}: the {kind} `{request.symbol}` is no flag. "
            f"Name a variable, an attribute, a parameter or a call.{call}"
        )
    return _VariableFlag(finder, request, named).flag


def defined_by(definition: Spot) -> Symbol:
    return definition.unit.file.symbol(definition.unit.scope(definition.node))


def note_default(flag: Flag, function: Spot) -> None:
    """What a function or property gives, if it has one `return`."""
    results = [one.value for one in own_nodes(function.node.body) if isinstance(one, ast.Return)]
    if len(results) == 1 and results[0]:
        flag.keys += keys_in(result := function.to(results[0]))
        flag.default = result, value_unset(result)


def overrides(uses: Uses, named: list[Symbol]) -> Iterator[Setting]:
    """The other methods and properties of a flag's family. An abstract one gives no value."""
    for spot in uses.definitions:
        last = spot.node.body[-1]
        is_abstract = isinstance(last, ast.Raise | ast.Pass) or (
            isinstance(getattr(last, "value", None), ast.Constant) and isinstance(last, ast.Expr)
        )
        if defined_by(spot) not in named and not (is_abstract and len(spot.node.body) <= 2):
            yield Setting(spot, partial(result_of, spot), how="defines it too")


class _VariableFlag:
    def __init__(self, finder: UseFinder, request: Request, named: list[Symbol]) -> None:
        self._finder, self._model = finder, finder.model
        self._kind = self._model.kind(named[0])
        uses = finder.of(named)
        self.flag = flag = Flag(named[0].name, request.value, list(uses.symbols), list(uses.reads))
        self._options, self._seen = Options(finder, flag), set(uses.symbols)
        stores = list(uses.stores)
        if self._kind == "parameter":
            stores = self._given(uses, ())
            if default := finder.default_of(named[0]):
                flag.default = default, default.value
        elif declaration := self._declaration(named[0], stores):
            stores.remove(declaration)
            self._declare(declaration, stores)
        flag.settings += overrides(uses, named if self._kind == "property" else [])
        for definition in uses.definitions[:1] if self._kind == "property" else ():
            note_default(flag, definition)
        for store in stores:
            if not store.is_default or self._kind == "parameter":
                flag.settings += self._settings(store, ())
        if self._kind in ("field", "class attribute", "attribute"):
            note_layout(finder, flag, named[0])
            self._options.adopt_namesake(named[0])
        self._options.finish()

    def _declaration(self, symbol: Symbol, stores: list[Store]) -> Store | None:
        """The first binding in its own scope; for an attribute, the first in a constructor."""
        scope = self._model.files[symbol.path].scopes[symbol.scope]
        places = [
            b.at
            for b in scope.bindings.get(symbol.name, ())
            if b.kind == "assign" and not b.from_inner
        ]
        own = [s for s in stores if s.spot.unit.path == symbol.path and s.value and s.removal]
        if places:
            return next((s for s in own if start_of(s.spot.node) == min(places)), None)
        owner = (symbol.path, *self._model.files[symbol.path].owner(symbol.scope))
        makers = {(*owner, "__init__"), (*owner, "__post_init__")}
        found = [s for s in own if not makers.isdisjoint(s.spot.unit.owners(s.spot.node))]
        return (
            None
            if self._kind == "field"
            else min(found, key=lambda s: start_of(s.spot.node), default=None)
        )

    def _declare(self, store: Store, stores: list[Store]) -> None:
        flag, value = self.flag, store.value
        assert value is not None
        flag.declarations.append(store.spot)
        flag.is_variable = not self._is_field_call(value)
        default = field_default(value) or value
        if parameter := self._parameter(value) if self._kind != "local" else None:
            # The constructor's parameter is the flag under another name.
            uses = self._finder.of([parameter])
            self._seen.update(uses.symbols)
            flag.symbols += uses.symbols
            flag.reads += uses.reads
            stores += self._given(uses, ())
            default = self._finder.default_of(parameter) or default
        self._options.feeds(value)
        flag.keys += keys_in(default)
        flag.default = default, value_unset(default)

    def _is_field_call(self, value: Spot) -> bool:
        is_call = isinstance(value.node, ast.Call)
        return (
            is_call
            and self._kind == "field"
            and last_name(value.node.func).lower() in ("field", "ib")
        )

    def _given(self, parameter: Uses, via: tuple[Spot, ...]) -> list[Store]:
        """A parameter's stores. Its unknown callers, or else its option, are noted on the way."""
        first = parameter.symbols[0]
        if self._options.adopt_command(first):
            self.flag.reads += [read for read in parameter.reads if read not in self.flag.reads]
            # To call a command is to run its parser.
            return [
                store for store in parameter.stores if not isinstance(store.spot.node, ast.Call)
            ]
        for spot, reason in self._finder.unknown_callers(parameter.symbols):
            how = f"may give it any value, as `{first.name}` {reason}"
            self.flag.settings.append(Setting(spot, unknown, how=how, via=via))
        return list(parameter.stores)

    def _settings(self, store: Store, via: tuple[Spot, ...]) -> Iterator[Setting]:
        """One for a store, or else one for each place that its value comes from."""
        spot, value = store.spot, store.value
        removal = (store.removal,) if store.removal and store.is_sure and not via else ()
        how = "leaves it to its default" if store.is_default else ""
        if value is None:
            yield Setting(spot, unknown, via=via)
            return
        is_own = any(read.spot == value for read in self.flag.reads)
        if not is_own and self._options.feeds(value):
            yield Setting(spot, lambda: value.value, removal, via=via)
        elif is_own or not (source := self._source(value)):
            yield Setting(spot, lambda: value.value, removal, how, via)
        elif source not in self._seen:
            uses = self._finder.of([source])
            self._seen.update(uses.symbols)
            is_parameter = self._model.kind(source) == "parameter"
            for one in self._given(uses, (*via, spot)) if is_parameter else uses.stores:
                yield from self._settings(one, (*via, spot))

    def _source(self, value: Spot) -> Symbol | None:
        """The parameter or the constant that a value is."""
        if parameter := self._parameter(value):
            return parameter
        symbols = self._model.origins(value.unit.symbols(value.node))
        found = [symbol for symbol in symbols if self._model.kind(symbol) != "import"]
        if len(found) != 1 or self._model.kind(found[0]) not in ("variable", "local"):
            return None
        path, scope, name = found[0]
        bindings = self._model.files[path].scopes[scope].bindings.get(name, ())
        is_single = len(bindings) == 1 and bindings[0].kind == "assign"
        return found[0] if is_single else None

    def _parameter(self, value: Spot) -> Symbol | None:
        symbols = value.unit.symbols(value.node) if isinstance(value.node, ast.Name) else ()
        return next((s for s in symbols if self._model.kind(s) == "parameter"), None)
