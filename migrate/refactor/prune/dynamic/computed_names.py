"""Computed names: `getattr`, `globals()`, `dir`, `eval`. Each is bounded by what is known of it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import combinations

from migrate.index.facts import Call
from migrate.index.file import File
from migrate.index.scanning import name_pieces
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.containers import union
from migrate.infer.dynamic import TABLES, Access, accesses, named_access
from migrate.infer.values import (
    NOTHING,
    UNKNOWN,
    AttributeDict,
    Class,
    ClassObject,
    ExternalValue,
    FieldName,
    Instance,
    Locals,
    Module,
    SomeModule,
    StringPattern,
    Super,
    Unknown,
    Values,
    just,
)
from migrate.refactor.prune.dynamic.listings import is_gone_through, listed_names, sought_affixes
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import Level, ReachEdge
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol

_LISTERS = ("getmembers", "getmembers_static", "classify_class_attrs")
_EVALUATORS = ("eval", "exec")
_OWN_ANNOTATIONS = r"__annotations__(?<![.\"']__annotations__)"
# These are given `getattr` itself, and this argument of theirs is the object that it looks into.
_APPLYING = {"partial": 1, "reduce": 2}
_FEW_FILES = 60  # with computed names; so few are all read, whatever the question


def is_bounded(names: Values) -> bool:
    """Whether every name that these may be has a fixed part that tells something."""
    return bool(names) and all(
        isinstance(name, FieldName) or (isinstance(name, StringPattern) and _tells(name))
        for name in names
    )


def may_spell(model: Model, file: File, index: int, name: str) -> bool:
    """Whether an expression may be a name, going by what the callers pass if need be."""
    for types in (model.types, model.interprocedural):
        if is_bounded(values := types.value(file, index)):
            return _fits(model, values, name)
    return True


def _tells(spelling: StringPattern) -> bool:
    return spelling.text is not None or any(map(str.isalnum, spelling.fixed))


def _fits(model: Model, names: Values, name: str) -> bool:
    return any(
        name in _field_names(model, one)
        if isinstance(one, FieldName)
        else isinstance(one, StringPattern) and _tells(one) and _matcher(one)(name)
        for one in names
    )


def _field_names(model: Model, fields: FieldName) -> set[str]:
    """One class's fields may be read from another object, where they are properties."""
    owners = (owner.cls for owner in fields.of if isinstance(owner, Instance | ClassObject))
    found: set[str] = set()
    for above in (above for cls in owners for above in model.hierarchy.ancestry(cls).classes):
        found.update(above.body.attributes or ())
        found.update(
            name
            for name, bindings in above.body.bindings.items()
            if any(binding.kind in ("assign", "declare") for binding in bindings)
        )
    return found


@cache
def _matcher(spelling: StringPattern) -> Callable[[str], object]:
    if spelling.text is not None:
        return spelling.text.__eq__
    parts = (".*" if part is None else re.escape(part) for part in spelling.parts)
    return re.compile("".join(parts)).fullmatch


class ComputedNames:
    def __init__(self, code: Code, may_be_value: Callable[[str], bool]) -> None:
        self._code, self._model, self._may_be_value = code, code.model, may_be_value
        self._unread: set[str] | None = None
        self._typed: defaultdict[object, list[Access]] = defaultdict(list)  # by class or module
        # These may look into anything: by a whole name, and by a pattern.
        self._exact: defaultdict[str, list[Access]] = defaultdict(list)
        self._open_ended: list[tuple[Access, Callable[[str], object]]] = []
        self._on_self: list[Access] = []
        self._blind_listings: defaultdict[File, list[Access]] = defaultdict(list)
        self.blind_sites: list[Access] = []  # so far: neither the receiver nor the name is known

    @property
    def has_sites(self) -> bool:
        return bool(self._paths)

    @cached_property
    def runs_strings(self) -> bool:
        """Whether the project calls `exec`, `eval` or `compile`."""
        return any(
            name in file.facts.names
            for name in (*_EVALUATORS, "compile")
            for file in self._model.in_batches(self._model.search.calling(name))
        )

    def read_all(self) -> None:
        self._read(self._paths)

    def edges(self, symbol: Symbol) -> Iterator[ReachEdge]:
        model, name = self._model, symbol.name
        typed, open_ended = self._typed, self._open_ended
        if self._unread is None or self._unread:
            self._read(self._paths if len(self._paths) <= _FEW_FILES else self._near(symbol))
        if symbol.scope:
            cls = Class(model.files[symbol.path], symbol.scope)
            keys: list[object] = [
                ("below", cls),
                *(("is", one) for one in self._model.hierarchy.related(cls)),
            ]
        else:
            keys = [symbol.path, *(file.path for file in self._code.starring(symbol))]
        # Setting an attribute runs nothing, unless it is a property.
        stores_count = bool(symbol.scope) and model.kind(symbol) == "property"
        for site in [site for key in keys for site in typed.get(key, ())]:
            if (stores_count or not site.is_store) and self._may_name(site, name):
                yield from self._edges_from(site)
        for site in [*self._exact.get(name, ()), *(s for s, fits in open_ended if fits(name))]:
            if stores_count or not site.is_store:
                if symbol.scope or self._may_pick_from(site, symbol.path):
                    yield from self._edges_from(site)
        # A file that lists a module's classes may go on to list their members.
        for site in typed.get(symbol.path, ()) if symbol.scope else ():
            if not (site.is_store or is_bounded(site.names)):
                for listing in self._blind_listings.get(site.file, ()):
                    yield from self._edges_from(listing)

    def on_any_self(self, name: str) -> Iterator[ReachEdge]:
        """The computed names by which any class may pick a member of one that it is mixed with."""
        self.read_all()
        for site in self._on_self:
            if self._may_name(site, name):
                yield from self._edges_from(site)

    def _edges_from(self, site: Access) -> Iterator[ReachEdge]:
        reason = "may be picked by the computed name here"
        return self._code.edges_at(site.file, site.expr, reason, Level.UNPROVEN)

    def _may_name(self, site: Access, name: str) -> bool:
        if is_bounded(site.names):
            return _fits(self._model, site.names, name)
        call = site.file.expr(site.expr)
        if type(call) is Call and site.file.last_name(call.func).endswith("attr") and call.args[1:]:
            return may_spell(self._model, site.file, call.args[1], name)
        return True

    def _may_pick_from(self, site: Access, module: str) -> bool:
        dotted = self._model.modules.name(module)
        computed = (one.name for one in site.receivers if isinstance(one, SomeModule))
        return any(name.match(dotted) for name in computed) or self._may_be_value(module)

    @cached_property
    def _paths(self) -> list[str]:
        """The files that may hold a computed name."""
        search = self._model.search
        found = set(self._code.holding(*_LISTERS))
        found.update(search.matching(r"\.__dir__\(", search.files_containing("__dir__")))
        found.update(search.matching(_OWN_ANNOTATIONS, search.files_containing("__annotations__")))
        for name in (*_EVALUATORS, "dir"):
            found.update(search.calling(name))
        return sorted(found.union(search.accessing))

    @cached_property
    def _fragments(self) -> dict[str, set[str]]:
        tree, accessing = self._model.tree, self._model.search.accessing
        found = defaultdict(set)
        for path in (path for path in self._paths if not tree.is_oversized(path)):
            known = accessing.get(path)
            for piece in known.pieces if known else name_pieces(tree.read(path)):
                found[piece].add(path)
        return found

    def _near(self, symbol: Symbol) -> set[str]:
        """The files that name a definition's class or module, or hold a part of its name."""
        model, name = self._model, symbol.name
        if symbol.scope:
            cls = Class(model.files[symbol.path], symbol.scope)
            owners = {one.body.name for one in self._model.hierarchy.related(cls)}
            owners.update(below for _, below in model.search.descendants(cls.body.name))
            found = set(self._code.holding(*owners))
        else:
            modules = [symbol.path, *(file.path for file in self._code.starring(symbol))]
            found = {*modules, *self._code.holding("__globals__")}
            for stem in (module_symbol(module).name for module in modules):
                # To take names from a module is not to get hold of it.
                as_value = rf"{re.escape(stem)}\b(?! import )|__module__|getmodule"
                found.update(model.search.matching(as_value, model.search.files_containing(stem)))
        for cut in range(2, len(name)):
            for part in (name[:cut], name[-cut:]):
                found.update(self._fragments.get(part, ()))
        joints = [at for at, letter in enumerate(name) if letter == "_"]
        for start, end in combinations(joints, 2):
            found.update(self._fragments.get(name[start : end + 1], ()))
        return found

    def _read(self, paths: Iterable[str]) -> None:
        if self._unread is None:
            self._unread = set(self._paths)
        fresh = sorted(self._unread.intersection(paths))
        self._unread.difference_update(fresh)
        for file in self._model.files.load(fresh):
            for site in (*accesses(self._model.types, file), *self._others(file)):
                self._file_away(site)

    def _file_away(self, site: Access) -> None:
        typed, call = self._typed, site.file.exprs[site.expr]
        if type(call) is Call and call.args and not site.is_store:
            if site.file.path_of(call.args[0]) in ("self", "cls"):
                self._on_self.append(site)
        for receiver in site.receivers:
            if isinstance(receiver, Instance | ClassObject | Super):
                if not getattr(receiver, "exact", False):
                    typed["is", receiver.cls].append(site)
                for above in self._model.hierarchy.ancestry(receiver.cls).classes:
                    typed["below", above].append(site)
            elif isinstance(receiver, Module):
                typed[receiver.path].append(site)
            elif isinstance(receiver, Locals):
                cls = Class(receiver.file, receiver.scope)
                if cls.body.kind in ("class", "module"):
                    typed[("below", cls) if receiver.scope else receiver.file.path].append(site)
        if _is_open(site.receivers):
            for name in site.names | self._further_names(site):
                if isinstance(name, StringPattern) and name.text is not None:
                    self._exact[name.text].append(site)
                elif isinstance(name, StringPattern) and _tells(name):
                    self._open_ended.append((site, _matcher(name)))
                elif isinstance(name, FieldName):
                    self._open_ended.append((site, _field_names(self._model, name).__contains__))
            if not site.is_store and not is_bounded(site.names):
                self.blind_sites.append(site)
                if site.file.last_name(site.expr) in ("dir", "vars", *_LISTERS):
                    self._blind_listings[site.file].append(site)

    def _further_names(self, site: Access) -> Values:
        """What a listing looks for, what callers pass, and a decorated function's `__name__`."""
        file, call, search = site.file, site.file.exprs[site.expr], self._model.search
        if is_bounded(site.names):
            return NOTHING
        shape = named_access(file, call) if type(call) is Call else None
        if shape is None:
            return sought_affixes(file, site.expr)
        scope = file.scope_of(site.expr)
        while outer := file.around(file.scopes[scope].parent, "function"):
            scope = outer
        is_costly = search.is_large and not search.parsed
        if is_costly and not file.inside(scope, file.facts.attributes.get("__name__", [])):
            return NOTHING
        return union(self._model.interprocedural.value(file, index) for index in shape.names)

    def _others(self, file: File) -> Iterator[Access]:
        """Places that go through all of a namespace, and those that evaluate a string in one."""
        types, facts = self._model.types, file.facts
        for mention in facts.names.get("dir", ()):
            for index in calls_of(file, mention):
                listed = [types.value(file, arg) for arg in getattr(file.exprs[index], "args", ())]
                for sources in listed or [just(Locals(file, file.scope_of(index)))]:
                    yield Access(
                        file, index, sources, listed_names(self._model, file, index), False
                    )
        for mention in facts.attributes.get("__dir__", ()):
            for index in calls_of(file, mention):
                owner = getattr(file.exprs[mention], "value", mention)
                sources = types.value(file, [*getattr(file.exprs[index], "args", ()), owner][0])
                if not any(isinstance(one, Super) for one in sources):
                    names = listed_names(self._model, file, index)
                    yield Access(file, index, sources, names, False)
        for mention in facts.names.get("getattr", ()):
            for index in file.parents(mention):
                given: list[int] = getattr(file.exprs[index], "args", [])
                if given[:1] == [mention] and (at := _APPLYING.get(file.last_name(index))):
                    sources = types.value(file, given[at]) if given[at:] else UNKNOWN
                    yield Access(file, index, sources or UNKNOWN, UNKNOWN, False)
        for index in facts.names.get("__annotations__", ()):
            yield Access(file, index, just(Module(file.path)), UNKNOWN, False)
        for word in (*_LISTERS, *TABLES, *_EVALUATORS):
            for mention in (*facts.names.get(word, ()), *facts.attributes.get(word, ())):
                for index in [mention] if word.startswith("__") else calls_of(file, mention):
                    args: list[int] = getattr(file.exprs[index], "args", [])
                    if word in _LISTERS and args:
                        yield Access(file, index, types.value(file, args[0]), UNKNOWN, False)
                    elif word in _EVALUATORS:
                        is_own = len(args) == 1 and mention in facts.names.get(word, ())
                        if is_own and (names := _words(file.text(args[0]))):
                            yield Access(file, index, just(Module(file.path)), names, False)
                    elif is_gone_through(file, index):
                        asked = self._model.interprocedural if word == "__globals__" else types
                        values = asked.value(file, index)
                        tables = (value.of for value in values if isinstance(value, AttributeDict))
                        # An instance's own table holds none of its class's members.
                        owners = (
                            o for table in tables for o in table if not isinstance(o, Instance)
                        )
                        yield Access(file, index, frozenset(owners), UNKNOWN, False)


def _words(source: str | None) -> Values:
    if source is None:
        return UNKNOWN
    return frozenset(StringPattern((word,)) for word in re.findall(r"\w+", source))


def _is_open(receivers: Values) -> bool:
    return any(isinstance(one, Unknown | ExternalValue | SomeModule) for one in receivers)
