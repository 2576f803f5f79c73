"""A library that reads names may make a key, a flag or a route of those that it is given."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache

from migrate import models
from migrate.findings import Finding, Place
from migrate.index.symbols import Data, Symbol
from migrate.infer import frameworks
from migrate.infer.values import Class, ExternalInstance, ExternalValue, Function
from migrate.models import top_package
from migrate.models.library import Aspect
from migrate.models.links import FLAG_MAKERS, KEY_MAKERS
from migrate.refactor.rename.checks.handovers import Handover, Handovers
from migrate.refactor.rename.checks.proposal import Proposal, route
from migrate.refactor.rename.checks.strings.mentions import StringMention, StringMentions
from migrate.refactor.rename.hints import KEEP_OR_FORCE, STRINGS

_HOW = {
    "base": "derives from",
    "decorator": "is decorated by",
    "annotation": "is in an annotation that is read by",
    "argument": "is given to",
}
_PATH = re.compile(r"[\w.:+-]+")  # such as "-size" or "owner.size"
_HINT = f"Tell the library the old name, if it takes one. {KEEP_OR_FORCE}"


class Reflection:
    def __init__(self, proposal: Proposal, mentions: StringMentions) -> None:
        self._proposal, self._model, self._mentions = proposal, proposal.model, mentions
        self._handovers = proposal.model.once(Handovers)
        self._keeping = cache(self._find_keeping)

    def of_definition(self, symbol: Symbol) -> Iterator[Finding]:
        model, handovers, name = self._model, self._handovers, symbol.name
        file = model.files[symbol.path]
        scope = file.scopes[symbol.scope]
        if isinstance(frameworks.definition_target(model, file, symbol).outside, Data):
            return  # a model has pinned it, so it changes only if data is to change too
        for binding in scope.bindings.get(name, ()):
            if binding.kind == "function":
                given = handovers.of_function(Function(file, binding.value))
                yield from self._read(symbol, given, "function")
            elif binding.kind == "class":
                own = model.place(file.path, file.scopes[binding.value].at)
                given = handovers.of_class(Class(file, binding.value))
                named = (h for h in given if h.how == "argument" or self._is_own(h, own.line))
                yield from self._read(symbol, named, "class")
            elif binding.kind == "parameter":
                yield from self._of_parameter(Function(file, symbol.scope), symbol)
        if scope.kind == "class" and not name.startswith("__"):
            yield from self._of_member(Class(file, symbol.scope), symbol)

    @staticmethod
    def _is_own(handover: Handover, line: int) -> bool:
        """A subclass's base or decorator is given the subclass's name."""
        return handover.how == "decorator" or (handover.how, handover.place.line) == ("base", line)

    def _of_parameter(self, function: Function, symbol: Symbol) -> Iterator[Finding]:
        body, owner = function.body, Class(function.file, function.file.enclosing(function.scope))
        parameter = next(p for p in body.parameters if p.name == symbol.name)
        is_method = owner.body.kind == "class"
        if parameter.kind in ("*", "**") or (is_method and parameter.name in ("self", "cls")):
            return
        if is_method and body.name in ("__init__", "__new__"):
            yield from self._read(symbol, self._handovers.of_class(owner), "parameters")
        elif body.kind == "function":
            yield from self._read(symbol, self._handovers.of_function(function), "parameters")

    def _of_member(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        model, handovers, kind = self._model, self._handovers, self._model.kind(symbol)
        is_declared = symbol.name in cls.body.bindings and kind not in ("method", "property")
        given = list((handovers.of_type if is_declared else handovers.of_class)(cls))
        if is_declared and model.hierarchy.derives_from(cls, models.KEYED_BASES):
            given = [one for one in given if models.names_read(one.library) is None]
            yield from self._read(symbol, given, "fields")
        elif kind in ("method", "property", "class"):
            if symbol.name.startswith("_"):
                return
            # Nearly every library lists some object's methods. It shows if only that can use one.
            is_unused = self._proposal.is_unused(symbol)
            near = [one for one in given if is_unused or one.how == "base"]
            yield from self._read(symbol, near, "methods")
            if is_unused:
                yield from self._read(symbol, handovers.of_objects(cls), "methods")
        elif model.types.members.is_enum(cls) and kind == "class attribute":
            yield from self._read(symbol, given, "enums")
        else:
            if symbol.name in cls.body.bindings:
                yield from self._declared(cls, symbol)
                yield from self._read(symbol, given, "fields")
            if kind != "class attribute" or symbol.name in (cls.body.attributes or ()):
                bases = (one for one in given if one.how in ("base", "decorator"))
                yield from self._read(symbol, bases, "attributes")
                aspect: Aspect = "fields" if kind == "field" else "attributes"
                yield from self._read(symbol, handovers.of_objects(cls), aspect)
        for place, takers in self._spellings(symbol.name):
            yield from self._looked_up(cls, symbol, place, takers, given)

    def _declared(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        """`size = lib.Field()` is told its name: by Python, or by a base from the same library."""
        model = self._model
        bases = {top_package(base) for base in model.hierarchy.ancestry(cls).external}
        assigned = (b.value for b in cls.body.bindings[symbol.name] if b.kind == "assign")
        for value in (one for index in assigned for one in model.types.value(cls.file, index)):
            dotted = value.dotted if isinstance(value, ExternalInstance | ExternalValue) else ""
            if dotted and models.names_read(dotted) is None:
                if top_package(dotted) in bases or model.library.members(dotted).covers(
                    "__set_name__"
                ):
                    message = f"`{dotted}` may make a key or a label of the name `{symbol.name}`"
                    yield Finding("error", "stored-key", model.place_of(symbol), message, _HINT)

    def _read(self, symbol: Symbol, given: Iterable[Handover], aspect: Aspect) -> Iterator[Finding]:
        for one in given:
            if self._proposal.everywhere and one.library.startswith((*FLAG_MAKERS, *KEY_MAKERS)):
                continue
            if reading := self._handovers.reading(one, aspect):
                owner = self._model.files[symbol.path].owner(symbol.scope)
                is_own = aspect in ("class", "function")
                title = symbol.name if is_own else ".".join(owner)
                verb = "may read" if reading.evidence else "reads"
                message = f"`{title}` {_HOW[one.how]} `{one.library}`, which {verb} "
                message += "its name" if is_own else f"the name `{symbol.name}`"
                message += f" ({reading.evidence})" if reading.evidence else ""
                rule = "stored-key" if aspect in ("fields", "attributes", "enums") else "external"
                yield self._proposal.refusal(
                    rule, one.place, message, _HINT, symbol, *route(one.trail)
                )

    def _looked_up(
        self, cls: Class, symbol: Symbol, place: Place, takers: Iterable[str], given: list[Handover]
    ) -> Iterator[Finding]:
        """A library that gets both an object and a name may look one up in the other."""
        tops = {top_package(one) for one in takers if models.names_read(one) != ()}
        for one in (*given, *self._handovers.of_objects(cls)) if tops else ():
            if top_package(one.library) in tops:
                if self._model.library.reflection.of_argument(one.library, "lookups"):
                    message = f"`{one.library}` may take this to name `{symbol.name}`"
                    related = one.place, f"it gets `{cls.body.name}` here"
                    yield self._proposal.refusal(
                        "computed-name", place, message, STRINGS, symbol, related
                    )

    def _spellings(self, name: str) -> Iterator[tuple[Place, Iterable[str]]]:
        """The strings, and the fields of other classes, that keep a name: each with who gets it."""
        model = self._model
        for mention in self._mentions.within(name):
            if mention.text and _PATH.fullmatch(mention.text.before):
                yield mention.place, self._takers(mention)
        for other in self._keeping(name):
            yield model.place_of(other.member(name)), model.hierarchy.ancestry(other).external

    def _find_keeping(self, name: str) -> list[Class]:
        return [
            cls
            for cls in self._model.classes_defining(name)
            if any(b.kind in ("assign", "declare") for b in cls.body.bindings.get(name, ()))
            and cls.member(name) not in self._proposal.renames
        ]

    def _takers(self, mention: StringMention) -> Iterator[str]:
        """The libraries that are given a string, or that find it in the body of their subclass."""
        yield from filter(None, (e.library for e in self._mentions.slice(mention).escapes))
        if file := mention.file:
            scope = file.scope_of(mention.expr)
            while file.scopes[scope].kind == "class":
                yield from self._model.hierarchy.ancestry(Class(file, scope)).external
                scope = file.enclosing(scope)
