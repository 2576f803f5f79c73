"""Where a renamed name becomes a string: `__name__`, `dir`, `vars`, a literal or a keyword."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Literal, NamedTuple

from migrate.findings import Place
from migrate.flow.nodes import (
    ITEM,
    KEY,
    VALUE,
    AccessPath,
    KeywordName,
    Level,
    Node,
    Slice,
    Spelling,
    Vertex,
    parameter_nodes,
)
from migrate.flow.sites import Site
from migrate.index.facts import Attribute, Name, Text
from migrate.index.symbols import Occurrence, Symbol
from migrate.infer.frameworks import slots
from migrate.infer.values import UNKNOWN, Class, ClassObject, Function, Instance
from migrate.models.reflection import LISTERS, Kind
from migrate.refactor.rename.checks.owners import Owners, Reach
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.checks.strings.lookups import Lookups
from migrate.refactor.rename.checks.strings.mentions import StringMentions, forms
from migrate.refactor.rename.checks.strings.operations import changes_answer, is_outside
from migrate.references.model import Model

Origin = Literal["literal", "keyword", "hook", "listing", "table", "title"]

_PATHS: dict[Kind, AccessPath] = {
    "table": (KEY,),
    "list": (ITEM,),
    "pairs": (ITEM, Level("item", 0, 2, True)),
    "fields": (ITEM,),
}
_ENVIRONMENT = ("environ", "getenv")


class Source(NamedTuple):
    origin: Origin
    place: Place
    starts: tuple[Vertex, ...]
    reach: Reach
    text: str = ""  # of a literal that has more in it than the name


class Sources:
    def __init__(
        self, proposal: Proposal, mentions: StringMentions, owners: Owners, lookups: Lookups
    ) -> None:
        self._proposal, self._model = proposal, proposal.model
        self._mentions, self._owners, self._lookups = mentions, owners, lookups
        self._listeners = cache(self._find_listeners)

    def of_name(self, name: str) -> Iterator[Source]:
        proposal, model = self._proposal, self._model
        for one in model.references(name):
            if symbol := proposal.renamed_by(one):
                yield from self._of_occurrence(one, Reach(symbol, True))
        symbols = [symbol for symbol in proposal.by_name[name] if symbol.scope >= 0]
        symbols = [symbol for symbol in symbols if symbol.path not in model.files.failures]
        yield from self._listings(name, symbols) if symbols else ()
        for symbol in symbols:
            file, kind = model.files[symbol.path], model.kind(symbol)
            for binding in file.scopes[symbol.scope].bindings.get(name, ()):
                if binding.kind in ("function", "class"):
                    yield from self._titles(symbol, binding.value)
            if kind == "parameter":
                yield from self._signatures(symbol)
            elif file.scopes[symbol.scope].kind == "class" and kind != "attribute":
                yield from self._told_to_hooks(Class(file, symbol.scope), symbol)

    def _of_occurrence(self, one: Occurrence, reach: Reach) -> Iterator[Source]:
        model = self._model
        file, place = model.files[one.path], model.place(one.path, one.at)
        expr = file.expr(one.expr)
        if one.role == "text":
            yield Source(
                "literal", place, (Node(file, one.expr),), reach, file.text(one.expr) or ""
            )
        elif one.role == "keyword":
            listeners = self._listeners(one.name) if one.target.any_parameter else ()
            yield Source("keyword", place, (KeywordName(file, one.expr), *listeners), reach)
        elif (
            one.role == "definition"
            and file.scopes[reach.symbol.scope if reach.symbol.path == one.path else 0].kind
            == "class"
        ):
            for index in (
                file.facts.texts if "__slots__" in file.scopes[reach.symbol.scope].bindings else ()
            ):
                if type(text := file.exprs[index]) is Text and text.at <= one.at < text.end:
                    yield Source("literal", place, (Node(file, index),), reach, text.value)
        elif type(expr) is Attribute and one.target.unknown and not one.is_store:
            # An object that lacks the attribute is asked for it by name.
            for value in model.types.value(file, expr.value):
                if (
                    isinstance(value, Instance)
                    and model.hierarchy.member(value.cls, one.name).is_empty
                ):
                    for hook in model.types.members.fallbacks(value.cls):
                        yield Source("hook", place, _parameter(hook, 1), reach)

    def _find_listeners(self, name: str) -> list[Node]:
        """The `**kwargs` that an unknown callee may have, in the files where a string stays."""
        files = dict.fromkeys(one.file for one in self._mentions.of(name) if one.file)
        functions = (Function(file, number) for file in files for number in range(len(file.scopes)))
        found = []
        for function in functions:
            kinds = {parameter.name: parameter.kind for parameter in function.body.parameters}
            if "**" in kinds.values() and name not in kinds:
                uses = self._model.slices.function(function)
                if uses.escapes or any(sink.how != "called" for sink in uses.sinks):
                    found += parameter_nodes(function, [*kinds][-1], (KEY,))
        return found

    def _listings(self, name: str, symbols: list[Symbol]) -> Iterator[Source]:
        """An owner is followed to the listings of unknown objects only if something is at stake."""
        proposal, model = self._proposal, self._model
        near, at_stake, is_tied = {symbol.path for symbol in symbols}, set[str](), False
        if any(model.kind(symbol) not in ("local", "parameter") for symbol in symbols):
            is_kept = any(symbol not in proposal.renames for symbol in model.members_named(name))
            is_tied = is_kept or self._is_spelled(name)
            near |= self._lookups.files_near(name)
            at_stake = self._lookups.fragments.files(name) | self._naming_variables
        sites = model.sites.of(LISTERS, None if is_tied else near | at_stake)
        handed_on = model.sites.handed_on(LISTERS) if is_tied else ()
        return self.at_listings([*sites, *handed_on], symbols, is_tied=is_tied)

    def at_listings(
        self, sites: list[Site], symbols: list[Symbol], *, is_tied: bool
    ) -> Iterator[Source]:
        """Those of some listings that may hold the name of these symbols."""
        proposal, model, owners, name = self._proposal, self._model, self._owners, symbols[0].name
        for site in sites:
            listed = [symbol for symbol in symbols if self._lists(site, symbol)]
            is_needed = is_tied or (site.kind != "table" and any(map(proposal.is_unused, listed)))
            reach = owners.known(site, listed, interprocedural=is_needed) if listed else None
            if listed and not reach and (is_tied or self._is_telling(site, name)):
                reach = owners.possible(site, name)
            if listed and is_tied and not (reach and reach.is_sure):
                reach = owners.through_holders(site, name) or reach
            if site.is_recursive:
                yield from self._nested(site, listed)
            if reach and reach.symbol in listed:
                origin: Origin = "listing" if site.kind in ("list", "pairs") else "table"
                starts = (model.sites.result(site, _PATHS[site.kind]),)
                yield Source(origin, site.place, starts, reach)

    def _nested(self, site: Site, symbols: list[Symbol]) -> Iterator[Source]:
        """`asdict` makes a table of each record that its argument's fields are declared to hold."""
        model = self._model
        for symbol in (symbol for symbol in symbols if model.kind(symbol) == "field"):
            owners = (one.cls for one in model.sites.owners(site) if isinstance(one, Instance))
            cls = Class(model.files[symbol.path], symbol.scope)
            paths = {path for owner in owners for path in _field_paths(model, owner, cls)}
            starts = tuple(model.sites.result(site, (*p, KEY)) for p in sorted(paths, key=repr))
            if starts:
                yield Source("table", site.place, starts, Reach(symbol, True))

    def _is_telling(self, site: Site, name: str) -> bool:
        """Whether what it lists is tested for a part of this name, or names something outside."""
        file = site.file
        function = file.scopes[file.around(file.scope_of(site.expr), "function") or 0]
        found = [index for other, index in self._lookups.fragments.strings(name) if other is file]
        for word in _ENVIRONMENT:
            found += (*file.facts.attributes.get(word, ()), *file.facts.names.get(word, ()))
        if not any(function.first <= index < function.last for index in found):
            return False
        model, new = self._model, self._proposal.renames[self._proposal.by_name[name][0]]
        sinks = model.graph.forward(
            [Node(file, site.expr, _PATHS[site.kind])], Spelling(name, new)
        ).sinks
        return any(
            is_outside(model, s) or (s.text and changes_answer(model, s, s.text)) for s in sinks
        )

    @cached_property
    def _naming_variables(self) -> set[str]:
        """The files that may ask the environment for a name that is not written out."""
        search = self._model.search
        computed = r"""%s(?:\.\w+)?[(\[]\s*+(?!["']\w+["'][,)\]])"""
        return {p for word in _ENVIRONMENT for p in search.matching(computed % word)}

    def _lists(self, site: Site, symbol: Symbol) -> bool:
        """An instance's table has no methods, and a list of fields has nothing else."""
        kind, called = self._model.kind(symbol), site.file.last_name(site.expr)
        if kind in ("local", "parameter"):
            return site.owner < 0 and not site.is_handed_on
        if symbol.scope == 0 or called in ("dir", "__dir__") or site.kind == "pairs":
            return site.kind != "fields"
        if called not in ("vars", "__dict__"):
            return kind in ("field", "attribute", "class attribute")
        owners = self._model.sites.owners(site, interprocedural=False)
        is_of_class = any(not isinstance(owner, Instance) for owner in owners)
        cls = Class(self._model.files[symbol.path], symbol.scope)
        return (
            is_of_class
            or kind not in ("method", "class")
            or symbol.name in (cls.body.attributes or ())
        )

    def _titles(self, symbol: Symbol, scope: int) -> Iterator[Source]:
        """The reads of `__name__` that a function or class gets to, or may."""
        model, file = self._model, self._model.files[symbol.path]
        if file.scopes[scope].kind == "class":
            cls = Class(file, scope)
            found, own = model.slices.objects(cls), ClassObject(cls)
            for meta in model.hierarchy.metaclasses(cls):
                for hook in self._methods(meta, "__new__", "__init__"):
                    yield Source("title", _place(hook), _parameter(hook, 1), Reach(symbol, True))
        else:
            found, own = model.slices.function(Function(file, scope)), None
        reached = set()
        for sink in found.sinks:
            site = model.sites.at(sink.file, sink.by) if sink.how == "receiver" else None
            if (
                site
                and site.kind == "title"
                and len(sink.path) == 1
                and sink.path[0].kind in ("return", "callable")
            ):
                owners = model.types.value(site.file, site.owner)
                if (
                    own is None
                    or not owners
                    or any(getattr(o, "exact", False) is False or o == own for o in owners)
                ):
                    reached.add(site)
                    yield _at("title", site, Reach(symbol, sink.is_definite, sink))
        # An unknown `__name__` that meets this very name is evidence enough of whose it is.
        if self._is_spelled(symbol.name):
            for site in model.sites.of(["title"]):
                if site not in reached and self._owners.is_unknown(site):
                    yield _at("title", site, Reach(symbol, False, next(iter(found.escapes), None)))

    def _signatures(self, symbol: Symbol) -> Iterator[Source]:
        model, file = self._model, self._model.files[symbol.path]
        if not self._mentions.within(symbol.name) and not self._mentions.of(symbol.name):
            return
        function, found = Function(file, symbol.scope), Slice((), ())
        for site in model.sites.of(["signature"]):
            if not found.sinks:
                owner = (
                    file.around(symbol.scope, "class") if function.body.name == "__init__" else None
                )
                found = (
                    model.slices.class_object(Class(file, owner))
                    if owner
                    else model.slices.function(function)
                )
            owners = model.sites.owners(site)
            way = next(
                (s for s in found.sinks if (s.file, s.held) == (site.file, site.owner)), None
            )
            if way or any(
                getattr(o, "scope", None) == symbol.scope and getattr(o, "file", None) is file
                for o in owners
            ):
                yield _at("table", site, Reach(symbol, True, way))
            elif found.escapes and owners & UNKNOWN:
                yield _at("table", site, Reach(symbol, False, found.escapes[0]))

    def _told_to_hooks(self, cls: Class, symbol: Symbol) -> Iterator[Source]:
        """A metaclass gets the names of a class's body, and a descriptor gets its own."""
        model, reach = self._model, Reach(symbol, True)
        for meta in model.hierarchy.metaclasses(cls):
            for hook in self._methods(meta, "__new__", "__init__"):
                yield Source("table", _place(hook), _parameter(hook, 3, (KEY,)), reach)
        for value in model.types.of_symbol(symbol):
            for hook in (
                self._methods(value.cls, "__set_name__") if isinstance(value, Instance) else ()
            ):
                yield Source("title", _place(hook), _parameter(hook, 2), reach)
        if model.types.members.is_enum(cls):
            paths = model.search.files_containing(cls.body.name)
            for file in model.files.load(paths if self._is_spelled(symbol.name) else ()):
                for index in file.facts.attributes.get("name", ()):
                    owners = model.types.value(file, getattr(file.exprs[index], "value", index))
                    if any(isinstance(one, Instance) and one.cls == cls for one in owners):
                        yield Source(
                            "title", Place(file.path, file.line(index)), (Node(file, index),), reach
                        )

    def _methods(self, cls: Class, *names: str) -> list[Function]:
        model = self._model
        symbols = (s for name in names for s in model.hierarchy.inherited(cls, name).symbols)
        return model.calls.functions(frozenset().union(*map(model.types.of_symbol, symbols)))

    def _is_spelled(self, name: str) -> bool:
        """Whether something that stays holds the name, or what is commonly made of one."""
        search = self._model.search
        if any(map(self._mentions.of, forms(name))):
            return True
        visitors = (rf"def \w+_{form}\(" for form in (name, name.lower()) if name[0].isupper())
        return any(search.matching(one, search.files_with_text(one[7:-2])) for one in visitors)


def _field_paths(model: Model, outer: Class, inner: Class) -> Iterator[AccessPath]:
    """The ways by which one record holds another, once both are made into dicts."""
    pending: list[tuple[Class, AccessPath]] = [(outer, ())]
    seen = {outer}
    for holder, path in pending:
        for cls in model.hierarchy.ancestry(holder).classes:
            for name, (binding, *_) in cls.body.bindings.items():
                is_generic = type(cls.file.expr(binding.annotation)) is not Name
                containers = [(), (ITEM,), (VALUE,)] if is_generic else [()]
                steps = [(*path, Level("value", name), *one) for one in containers]
                for held in slots.classes_in(model, cls.file, binding.annotation):
                    if inner in model.hierarchy.ancestry(held).classes:
                        yield from steps
                    elif held not in seen:
                        seen.add(held)
                        pending += ((held, step) for step in steps)


def _at(origin: Origin, site: Site, reach: Reach) -> Source:
    return Source(origin, site.place, (Node(site.file, site.expr),), reach)


def _parameter(function: Function, position: int, path: AccessPath = ()) -> tuple[Vertex, ...]:
    taking = function.body.parameters[position : position + 1]
    return tuple(node for one in taking for node in parameter_nodes(function, one.name, path))


def _place(function: Function) -> Place:
    return Place(function.file.path, function.body.first_line)
