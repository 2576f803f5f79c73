"""The renames under check, and the questions that every check asks of them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from functools import cache

from migrate.findings import Finding, Place
from migrate.flow.nodes import Trail
from migrate.index.symbols import Occurrence, Resolution, Symbol
from migrate.infer.values import ClassObject, Function
from migrate.references.model import Model
from migrate.references.uses import is_passed_around

Respell = Callable[[str], str]
Related = tuple[Place, str]

_TEST = re.compile(r"(?:(?:^|/)test[^/]*|_test)\.py:(?:test|Test)")
_SHOWN_STEPS = 6  # of a path through the flow graph


class Proposal:
    """`respell` says how strings change, if they do. Those at `reworded` are accounted for.

    With `everywhere`, what users type changes too.
    """

    def __init__(
        self,
        model: Model,
        renames: Mapping[Symbol, str],
        respell: Respell | None = None,
        reworded: Container[Place] = (),
        *,
        everywhere: bool = False,
    ) -> None:
        self.everywhere = everywhere
        self.model, self.renames, self.respell, self.reworded = model, renames, respell, reworded
        self.by_name: defaultdict[str, list[Symbol]] = defaultdict(list)
        for symbol in sorted(renames):
            self.by_name[symbol.name].append(symbol)
        self._first, self._used = cache(self._first_renamed), cache(self._find_used)
        self.members, self.parameters = cache(self._members), cache(self._parameters)

    def new_names(self, name: str) -> set[str]:
        return {self.renames[symbol] for symbol in self.by_name[name]}

    def renamed_by(self, one: Occurrence) -> Symbol | None:
        """The definition that an occurrence follows."""
        return self._first(one.target.symbols)

    def reached(self, target: Resolution, name: str) -> Symbol | None:
        """A renamed definition that a resolution may stand for."""
        guesses = self.members(name) if target.unknown else []
        guesses = guesses or (self.parameters(name) if target.any_parameter else [])
        return self._first(target.symbols) or next(iter(guesses), None)

    def keeping(self, target: Resolution, old: str, new: str) -> Symbol | None:
        """A definition that a resolution may stand for, and that will not be called `new`."""
        model = self.model
        reached = target.symbols.union(model.members_named(old) if target.unknown else ())
        staying = (s for s in sorted(reached) if self.renames.get(s) != new and s.name == old)
        return next(filter(model.exists, staying), None)

    def has_followed(self, name: str) -> bool:
        """Whether the project's own configuration has the name as a key, and that changes too."""
        return self.everywhere and self.model.links.key(name) in self.reworded

    def is_unused(self, symbol: Symbol) -> bool:
        return symbol not in self._used(symbol.name)

    def is_uncalled(self, symbol: Symbol) -> bool:
        """A function, method or class that no code names, also as in `BREAK = CONTINUE`."""
        kind = self.model.kind(symbol)
        if _TEST.search(f"{symbol.path}:{symbol.name}"):  # a test runner calls it
            return False
        if kind not in ("method", "function", "class", "class attribute") or not self.is_unused(
            symbol
        ):
            return False
        return any(
            isinstance(v, Function | ClassObject) for v in self.model.types.of_symbol(symbol)
        )

    def refusal(
        self, rule: str, place: Place, message: str, hint: str, symbol: Symbol, *related: Related
    ) -> Finding:
        # An attribute of no known class is defined where it is first set.
        stores = (one for one in self.model.references(symbol.name) if symbol in one.target.symbols)
        first = None if symbol.path else next(stores, None)
        defined = self.model.place(first.path, first.at) if first else self.model.place_of(symbol)
        definition = defined, "the definition to be renamed"
        others = dict.fromkeys(one for one in related if one[0] != place)
        return Finding("error", rule, place, message, hint, (definition, *others))

    def _first_renamed(self, symbols: frozenset[Symbol]) -> Symbol | None:
        return min((symbol for symbol in symbols if symbol in self.renames), default=None)

    def _members(self, name: str) -> list[Symbol]:
        """The renamed definitions that an object of unknown class may have."""
        model = self.model
        return [
            symbol
            for symbol in self.by_name.get(name, ())
            if model.kind(symbol) not in ("local", "parameter", "module")
            and (symbol.scope != 0 or is_passed_around(model, symbol.path))
        ]

    def _parameters(self, name: str) -> list[Symbol]:
        return [
            s for s in self.by_name.get(name, ()) if self.model.kind(s) in ("parameter", "field")
        ]

    def _find_used(self, name: str) -> frozenset[Symbol]:
        uses = filter(self._is_use, self.model.references(name))
        return frozenset().union(*{one.target.symbols for one in uses})

    def _is_use(self, one: Occurrence) -> bool:
        file = self.model.files[one.path]
        scopes = [file.scopes[scope].kind for scope, _, _ in file.bound_to(one.expr)]
        return one.role != "definition" and not (one.role == "name" and "class" in scopes)


def route(trail: Trail | None) -> list[Related]:
    """The lines between the two ends of a path. A long one loses its middle."""
    places = trail.places()[1:] if trail else []
    if len(places) > _SHOWN_STEPS:
        del places[_SHOWN_STEPS // 2 : -_SHOWN_STEPS // 2]
    return [(place, "by way of this line") for place in places]
