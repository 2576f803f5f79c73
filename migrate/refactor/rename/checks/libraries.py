"""What a library is given, it may use by name: a base class, an object, a function or a module."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain, islice

from migrate import models
from migrate.findings import Finding, Place
from migrate.flow.nodes import Escape, Slice
from migrate.index.facts import OPAQUE, Attribute, Call
from migrate.index.symbols import Symbol
from migrate.infer.values import Class, External, ExternalValue, Function
from migrate.models import liveness, top_package
from migrate.refactor.rename.checks.proposal import Proposal, route
from migrate.refactor.rename.checks.reflection import Reflection
from migrate.refactor.rename.checks.stored_keys import stored_key
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.hints import KEEP, KEEP_OR_FORCE, STRINGS

# These take a class as a type, or to make objects of it, and ask it for no member of their own.
_TAKE_TYPES = frozenset(
    {"abc", "attr", "attrs", "builtins", "collections", "contextlib", "copy", "dataclasses"}
    | {"enum", "functools", "inspect", "mock", "pytest", "typing", "typing_extensions"}
    | {"unittest", "warnings"}
)
# These only hold objects, or take strings.
_ASK_NOTHING = ("collections.", "heapq.", "itertools.", "queue.", "re.", "typing.", "weakref.")
_TOOLS = re.compile(r"(?:^|/)(?:setup|conf|noxfile|versioneer)\.py$")
_SET_FLAGS = ("argparse", "optparse")  # on an object that they are given


class Libraries:
    def __init__(self, proposal: Proposal, mentions: StringMentions) -> None:
        self._proposal, self._model, self._mentions = proposal, proposal.model, mentions
        self._library, self._senders = proposal.model.library, cache(self._find_senders)
        self._read, self._reflection = cache(self._find_read), Reflection(proposal, mentions)

    def of_definition(self, symbol: Symbol) -> Iterator[Finding]:
        file = self._model.files[symbol.path]
        scope = file.scopes[symbol.scope]
        if scope.kind == "class" and not symbol.name.startswith("__"):
            found = self._of_member(Class(file, symbol.scope), symbol)
        elif scope.kind == "module":
            found = self._of_global(symbol)
        elif any(
            p.name == symbol.name and p.kind in ("either", "keyword") for p in scope.parameters
        ):
            found = self._of_parameter(Function(file, symbol.scope), symbol)
        else:
            found = iter(())
        if not stored_key(self._model, file, symbol):  # which says more
            found = chain(found, self._reflection.of_definition(symbol))
        yield from islice(found, 1)

    def _of_member(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        model, library, name = self._model, self._library, symbol.name
        base, is_read = model.hierarchy.unreadable_base(cls), symbol in self._read(name)
        if base and not library.is_installed(base):
            is_slot = model.kind(symbol) in ("method", "property", "class attribute")
            if not is_read or (is_slot and not name.startswith("_")):
                message = f"`{name}` may override a member of {base}, which is not installed"
                hint = f"Install it, or name its environment with --python. {KEEP_OR_FORCE}"
                yield Finding("error", "external", model.place_of(symbol), message, hint)
        yield from self._borrowed(cls, symbol)
        is_asked = not name.startswith("_") and (not is_read or library.may_be_asked_for(name))
        escaping = [e for one in self._mentions.of(name) for e in self._mentions.slice(one).escapes]
        escapes = model.slices.objects(cls).escapes if is_asked or escaping else ()
        for escape in escapes if is_asked else ():
            if self._may_ask(escape, cls, symbol):
                yield self._refusal(escape, symbol, f"may use its `{name}`")
        yield from self._given_together(escapes, escaping, symbol)

    def _may_ask(self, escape: Escape, cls: Class, symbol: Symbol) -> bool:
        """Whether the code that gets an object or its class may use a member."""
        library, dotted, name = self._library, escape.library, symbol.name
        is_read = symbol in self._read(name)
        if not dotted:  # it may end in any library
            is_protocol = not is_read and name in liveness.PROTOCOL_MEMBERS
            return is_protocol or any(library.asking_for(name, top) for top in self._reflective)
        if dotted.rpartition(".")[2] in models.RELAYING_CALLS:
            return False
        if escape.expr == cls.body.first and dotted in self._model.hierarchy.ancestry(cls).external:
            return False  # what a base class has, and calls, is known from its source
        if escape.path and escape.path[-1].kind == "return":
            if dotted.partition(".")[0] in _TAKE_TYPES or self._model.kind(symbol) == "field":
                return False
        if dotted.startswith((*_ASK_NOTHING, *models.HOLDERS)) and name != "keys":
            return False
        return library.may_use(dotted, name) if library.has_code(dotted) else not is_read

    @cached_property
    def _reflective(self) -> list[str]:
        """The libraries that may use any member of an object, less those that only tools import."""
        model = self._model
        tops = {top_package(dotted) for dotted in model.search.imported}
        return [
            top
            for top in sorted(tops)
            if top not in liveness.NON_REFLECTIVE and not model.modules.resolve("", top)
            if not all(map(_TOOLS.search, model.search.files_containing(top)))
        ]

    def _given_together(
        self, owners: Iterable[Escape], strings: list[Escape], symbol: Symbol
    ) -> Iterator[Finding]:
        """Code that gets both an object and the name of its member may look one up in the other."""

        def taker(escape: Escape) -> object:
            return top_package(escape.library) or (escape.file, escape.expr)

        told = {taker(escape): escape for escape in strings if escape.library or not escape.path}
        for escape in owners if told else ():
            is_blind = escape.library in liveness.NON_REFLECTIVE
            is_blind = is_blind and top_package(escape.library) not in _SET_FLAGS
            if (string := told.get(taker(escape))) and not escape.path and not is_blind:
                message = f"{escape.reason} gets both the object and the name `{symbol.name}`"
                related = (*route(string.trail), (string.place, "it gets the string here"))
                yield self._proposal.refusal(
                    "computed-name", escape.place, message, STRINGS, symbol, *related
                )

    def _borrowed(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        """After `__or__ = Set.__or__`, that method calls what it would call on a `Set`."""
        model, file = self._model, cls.file
        for title, bindings in cls.body.bindings.items():
            method = file.expr(bindings[0].value) if bindings[0].kind == "assign" else None
            if type(method) is Attribute and method.name == title != symbol.name:
                for lender in _libraries(model.types.value(file, method.value)):
                    if symbol.name in self._library.members(lender).names:
                        place, message = (
                            model.place(file.path, method.at),
                            f"this method of {lender} may use `{symbol.name}`",
                        )
                        yield self._proposal.refusal("external", place, message, KEEP, symbol)

    def _of_global(self, symbol: Symbol) -> Iterator[Finding]:
        """A library may look a name up in a module that it is given, as it does in settings."""
        library, model = self._library, self._model
        if self._proposal.is_unused(symbol):
            yield from self._read_from_frame(symbol)
        if not library.may_be_passed(symbol.name):
            return
        for escape in model.slices.module(symbol.path).escapes:
            dotted = escape.library
            if top_package(dotted) not in ("", "pytest", "mock", *sys.stdlib_module_names):
                if library.has_code(dotted) and library.may_use(dotted, symbol.name):
                    yield self._refusal(escape, symbol, f"may use its `{symbol.name}`")

    def _read_from_frame(self, symbol: Symbol) -> Iterator[Finding]:
        """Some libraries list the globals of the module that calls them."""
        model, file = self._model, self._model.files[symbol.path]
        if any(entry.module in liveness.FRAME_READERS for entry in file.facts.imports):
            for index, expr in enumerate(file.exprs):
                callees = (
                    _libraries(model.types.value(file, expr.func)) if type(expr) is Call else []
                )
                if any(dotted in liveness.FRAME_READERS for dotted in callees):
                    place, message = (
                        Place(file.path, file.line(index)),
                        f"only a listing like this finds `{symbol.name}`",
                    )
                    yield self._proposal.refusal("computed-name", place, message, KEEP, symbol)

    def _of_parameter(self, function: Function, symbol: Symbol) -> Iterator[Finding]:
        """A library may call a function that it is given with keywords of its own choice."""
        model, library, name = self._model, self._library, symbol.name
        flag = f"--{name.replace('_', '-')}"
        is_flag, senders = flag in model.search.flags.quoted, self._senders(name)
        if not (is_flag or senders or library.may_be_passed(name)):
            return
        found = self._as_callback(function)
        for escape in found.escapes:
            dotted = escape.library
            if not dotted or dotted.rpartition(".")[2] in models.RELAYING_CALLS:
                continue
            if top_package(dotted) not in _TAKE_TYPES and library.passes(dotted, name):
                yield self._refusal(escape, symbol, f"may pass `{name}=` to it")
            if is_flag and top_package(dotted) in self._declarers(function, flag):
                yield self._refusal(escape, symbol, f"may fill it from {flag}")
        for escape in found.escapes if senders else ():
            # After `signal.connect(f)`, the keywords of `signal.send(size=1)` go to `f`.
            file, call = escape.file, escape.file.expr(escape.expr)
            method = file.expr(getattr(call, "func", escape.expr))
            for holder in (getattr(method, "value", OPAQUE), *getattr(call, "args", ())):
                if place := senders.get(file.last_name(holder)):
                    message = f"this call may pass `{name}=` on to `{function.body.name}`"
                    yield self._proposal.refusal("external", place, message, KEEP, symbol)
        owner, title = (
            Class(function.file, function.file.enclosing(function.scope)),
            function.body.name,
        )
        if owner.body.kind == "class" and library.may_be_passed(f".{title}("):
            passing = re.compile(rf"\.{title}\([^()]*\b{name}=".encode())
            for escape in model.slices.objects(owner).escapes:
                if escape.library and not escape.path and library.matches(escape.library, passing):
                    yield self._refusal(escape, symbol, f"may pass `{name}=` to its `{title}`")

    def _as_callback(self, function: Function) -> Slice:
        owner = Class(function.file, function.file.enclosing(function.scope))
        if function.body.name in ("__init__", "__new__") and owner.body.kind == "class":
            found = self._model.slices.class_object(owner)
            bases = self._model.hierarchy.ancestry(owner).external
            return found._replace(escapes=tuple(e for e in found.escapes if e.library not in bases))
        return self._model.slices.function(function)

    def _declarers(self, function: Function, flag: str) -> set[str]:
        """The libraries without a model that the function's file tells of a flag."""
        file = function.file
        calls = (
            file.expr(c) for i in file.facts.texts if file.text(i) == flag for c in file.parents(i)
        )
        callees = (self._model.types.value(file, call.func) for call in calls if type(call) is Call)
        tops = {top_package(dotted) for values in callees for dotted in _libraries(values)}
        return tops - {*sys.stdlib_module_names, "click", "typer", "rich_click"}

    def _find_senders(self, keyword: str) -> dict[str, Place]:
        """By their names, the libraries' objects of which a method is given a keyword."""
        model, found = self._model, {}
        for one in model.references(keyword):
            if one.role == "keyword" and one.target.outside and not one.target.symbols:
                file = model.files[one.path]
                func = getattr(file.expr(one.expr), "func", OPAQUE)
                is_external = ExternalValue in map(type, model.types.value(file, func))
                if is_external and type(method := file.expr(func)) is Attribute:
                    if method.name not in models.RELAYING_CALLS:
                        found[file.last_name(method.value)] = model.place(one.path, one.at)
        found.pop("", None)
        return found

    def _find_read(self, name: str) -> frozenset[Symbol]:
        found = {one.target.symbols for one in self._model.references(name) if not one.is_store}
        return frozenset().union(*found)

    def _refusal(self, escape: Escape, symbol: Symbol, danger: str) -> Finding:
        owner = self._model.files[symbol.path].owner(symbol.scope)
        title = f"`{'.'.join(owner)}`" if owner else "the module"
        message = f"{title} goes to {escape.reason}, which {danger}"
        return self._proposal.refusal(
            "external", escape.place, message, KEEP, symbol, *route(escape.trail)
        )


def _libraries(callees: Iterable[object]) -> list[str]:
    return sorted(one.dotted for one in callees if isinstance(one, External | ExternalValue))
