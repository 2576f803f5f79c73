"""The catalogue's sinks and listers, each with what is known of its owner and of its names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import NamedTuple

from migrate.flow.nodes import Sink
from migrate.flow.sites import Site
from migrate.index.facts import Call, Name
from migrate.index.symbols import Symbol
from migrate.infer.containers import union
from migrate.infer.values import (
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
from migrate.models.reflection import ATTRIBUTE_SINKS
from migrate.refactor.prune.dynamic.listings import keys_of, listed_names, sought_affixes
from migrate.refactor.prune.dynamic.ties import Ties
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge


class _Names(NamedTuple):
    """The names that a site may pick."""

    exact: frozenset[str]
    patterns: tuple[StringPattern, ...]  # each has a fixed part that tells something
    is_open: bool  # it may be any other too

    def fits(self, name: str) -> bool:
        return name in self.exact or any(_fits(one, name) for one in self.patterns)

    def allows(self, name: str) -> bool:
        return self.is_open or self.fits(name)


@dataclass
class _ByName:
    """Sites by the names that they may pick."""

    exact: defaultdict[str, list[Site]] = field(default_factory=lambda: defaultdict(list))
    patterned: defaultdict[StringPattern, list[Site]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def add(self, site: Site, names: _Names) -> None:
        for name in names.exact:
            self.exact[name].append(site)
        for pattern in names.patterns:
            self.patterned[pattern].append(site)

    def picking(self, name: str) -> list[Site]:
        fitting = (sites for pattern, sites in self.patterned.items() if _fits(pattern, name))
        return [*self.exact.get(name, ()), *(site for sites in fitting for site in sites)]


@dataclass
class _Tables:
    """Of the sites in the files that have been read."""

    unread: set[str]
    by_owner: defaultdict[object, list[Site]] = field(default_factory=lambda: defaultdict(list))
    near: _ByName = field(default_factory=_ByName)
    far: _ByName = field(default_factory=_ByName)  # as the callers of their functions tell
    # By file, those with an open name and owner, until their callers are looked at.
    waiting: dict[str, list[Site]] = field(default_factory=dict)
    blind: list[Site] = field(default_factory=list)


class ComputedNames:
    def __init__(self, code: Code, ties: Ties, may_be_value: Callable[[str], bool]) -> None:
        self._code, self._model, self._may_be_value = code, code.model, may_be_value
        self._ties = ties
        self._names, self._owners = cache(self._find_names), cache(self._find_owners)
        self._near_names, self._keys = cache(self._find_near_names), cache(self._find_keys)
        # By whether they are of the sites that set an attribute.
        self._tables = cache(lambda _: _Tables(unread={*code.model.tree.python_paths()}))

    @cached_property
    def has_sites(self) -> bool:
        paths = sorted(self._model.tree.python_paths(), key=self._model.tree.size)
        return any(self._sites(stores, [path]) for path in paths for stores in (False, True))

    @cached_property
    def runs_strings(self) -> bool:
        return bool(self._model.sites.of(["evaluate"]))

    def read_all(self) -> None:
        """Get ready for questions about nearly every definition."""
        for stores in (False, True):
            self._read(stores, None)
            self._ask_callers(stores, None)

    def blind_sites(self) -> list[Site]:
        """Those of which neither the owner nor the name is known. This reads all files."""
        self._read(False, None)
        return self._ask_callers(False, None).blind

    def edges(self, symbol: Symbol) -> Iterator[ReachEdge]:
        sites = dict.fromkeys(self._picking(symbol))
        for site in sorted(sites, key=lambda site: (site.file.path, site.expr)):
            if self._ties.holds(site.file, symbol):
                yield from self._edges_from(site)

    def _picking(self, symbol: Symbol) -> Iterator[Site]:
        """The sites whose owners and names allow a definition, at least in the files tied to it."""
        model, name = self._model, symbol.name
        if symbol.scope:
            cls = Class(model.files[symbol.path], symbol.scope)
            keys: list[object] = [
                ("below", cls),
                *(("is", c) for c in model.hierarchy.related(cls)),
            ]
        else:
            keys = [symbol.path, *(file.path for file in self._code.starring(symbol))]
        for stores in (False, True) if self._is_property(symbol) else (False,):
            if (tables := self._tables(stores)).unread:
                self._read(stores, self._ties.paths(symbol))
            if tables.waiting:
                self._ask_callers(stores, self._ties.paths_of_name(symbol))
            for site in [site for key in keys for site in tables.by_owner.get(key, ())]:
                if self._names(site).allows(name):
                    yield site
            far = (s for s in tables.far.picking(name) if self._ties.holds_name(s.file, symbol))
            for site in [*tables.near.picking(name), *far]:
                if not self._keys(site).isdisjoint(keys) or self._may_be_in(site, symbol):
                    yield site
        # A file that lists a module's classes may go on to list their members.
        tables = self._tables(False)
        for site in tables.by_owner.get(symbol.path, ()) if symbol.scope else ():
            if self.may_pick_any(site):
                for other in self._ask_callers(False, {site.file.path}).blind:
                    if other.file is site.file and other.kind not in ATTRIBUTE_SINKS:
                        yield other

    def on_any_self(self, name: str) -> Iterator[ReachEdge]:
        """The computed names by which any class may pick a member of one that it is mixed with."""
        for site in self._sites(False):
            if site.file.path_of(site.owner) in ("self", "cls"):
                if site.kind != "table" and self._names(site).allows(name):
                    yield from self._edges_from(site)

    def may_pick(self, sink: Sink, member: Symbol) -> bool:
        """Whether a sink of an object or its class may come upon a member."""
        site = self.looking_into(sink)
        # An instance's own table has none of its class's members.
        if site is None or (site.kind == "table" and not sink.path):
            return False
        runs = site.kind != "set" or self._is_property(member)
        return runs and self._names(site).allows(member.name)

    def looking_into(self, sink: Sink) -> Site | None:
        """The site that looks into the value at a sink, if there is one."""
        is_given = sink.how in ("argument", "receiver")
        site = self._model.sites.at(sink.file, sink.by) if is_given else None
        if site is None or site.owner != sink.held:
            return None
        return site if site.kind in ATTRIBUTE_SINKS or self._lists_members(site) else None

    def may_pick_any(self, site: Site) -> bool:
        return site.kind != "set" and self._names(site).is_open

    def picks_blindly(self, site: Site, name: str) -> bool:
        """Whether a lookup may take a name only because nothing is known of those that it takes."""
        is_lookup = site.kind == "evaluate" or _name_expressions(site) is not None
        return is_lookup and not self._names(site).fits(name)

    def _is_property(self, symbol: Symbol) -> bool:
        """Setting any other attribute runs nothing."""
        return bool(symbol.scope) and self._model.kind(symbol) == "property"

    def _edges_from(self, site: Site) -> Iterator[ReachEdge]:
        reason = "may be picked by the computed name here"
        return self._code.doubts_at(site.file, site.expr, reason)

    def _may_be_in(self, site: Site, symbol: Symbol) -> bool:
        """Whether an owner that is not known may have a definition."""
        if not self._has_open_owner(site):
            return False
        dotted = self._model.modules.name(symbol.path)
        computed = (one.name for one in self._owners(site) if isinstance(one, SomeModule))
        is_named = bool(symbol.scope) or any(name.match(dotted) for name in computed)
        return is_named or self._may_be_value(symbol.path)

    def _has_open_owner(self, site: Site) -> bool:
        return any(isinstance(o, Unknown | ExternalValue | SomeModule) for o in self._owners(site))

    def _sites(self, stores: bool, paths: Collection[str] | None = None) -> list[Site]:
        model = self._model
        if stores:
            return model.sites.of(["set"], paths)
        found = model.sites.of(["get", "test", "table", "list", "pairs", "evaluate"], paths)
        annotating = model.search.files_containing("__annotations__")
        for file in model.files.load(p for p in annotating if paths is None or p in paths):
            found += (Site("list", file, i) for i in file.facts.names.get("__annotations__", ()))
        return found

    def _read(self, stores: bool, paths: set[str] | None) -> None:
        """Add the sites of some files, or of all, to the tables.

        An owner is costly to infer, so a site whose names are plain is filed by those.
        """
        tables = self._tables(stores)
        fresh = tables.unread if paths is None else tables.unread & paths
        is_all = len(fresh) == len(self._model.tree.python_paths())
        tables.unread = tables.unread - fresh
        for site in self._sites(stores, None if is_all else fresh) if fresh else ():
            if (names := self._near_names(site)).is_open:
                for key in self._keys(site):
                    tables.by_owner[key].append(site)
                if self._has_open_owner(site):
                    tables.waiting.setdefault(site.file.path, []).append(site)
                    tables.near.add(site, names)
            else:
                tables.near.add(site, names)

    def _ask_callers(self, stores: bool, paths: set[str] | None) -> _Tables:
        """Only where a name may get to, since this reads the files of all the callers."""
        tables = self._tables(stores)
        for path in [one for one in tables.waiting if paths is None or one in paths]:
            for site in tables.waiting.pop(path):
                tables.far.add(site, names := self._names(site))
                tables.blind += [site] * names.is_open
        return tables

    def _find_keys(self, site: Site) -> set[object]:
        """For each known owner: a module's path, or the classes that it `is` or is `below`."""
        found: set[object] = set()
        for owner in self._owners(site):
            if isinstance(owner, Instance | ClassObject | Super):
                if not getattr(owner, "exact", False):
                    found.add(("is", owner.cls))
                found.update(
                    ("below", c) for c in self._model.hierarchy.ancestry(owner.cls).classes
                )
            elif isinstance(owner, Module):
                found.add(owner.path)
            elif isinstance(owner, Locals):
                key = ("below", Class(owner.file, owner.scope))
                found.add(key if owner.scope else owner.file.path)
        return found

    def _lists_members(self, site: Site) -> bool:
        """Other sources give only the names of fields or of parameters."""
        if site.kind in ("list", "pairs"):
            return type(site.file.expr(site.expr)) is Call
        return site.kind == "table" and site.file.last_name(site.expr) in ("vars", "__dict__")

    def _find_owners(self, site: Site) -> Values:
        model, file, expr = self._model, site.file, site.file.expr(site.expr)
        if site.kind == "evaluate":
            if type(expr) is not Call or len(expr.args) != 1:
                return frozenset()
            is_run = file.last_name(expr.func) != "compile"
            return just(Module(file.path)) if is_run else frozenset()
        if site.kind == "table":
            is_far = file.last_name(site.expr) == "__globals__"
            values = (model.interprocedural if is_far else model.types).value(file, site.expr)
            tables = (value.of for value in values if isinstance(value, AttributeDict))
            return frozenset(one for one in union(tables) if not isinstance(one, Instance))
        if type(expr) is not Call and site.kind in ATTRIBUTE_SINKS:
            # As in `partial(getattr, x)` and `reduce(getattr, names, x)`.
            calls = (call for call in map(file.expr, file.parents(site.expr)) if type(call) is Call)
            return UNKNOWN | union(model.types.value(file, i) for c in calls for i in c.args[-1:])
        if type(expr) is Name:  # the module's own `__annotations__`
            return just(Module(file.path))
        if site.kind == "list" and not self._lists_members(site):
            return frozenset()
        owners = model.sites.owners(site, interprocedural=False)
        return frozenset(o for o in owners if site.kind != "list" or not isinstance(o, Super))

    def _find_near_names(self, site: Site) -> _Names:
        """What a site may pick, without a look at the callers of its function."""
        model, file = self._model, site.file
        if (given := _name_expressions(site)) is not None:
            return self._known(union(model.types.value(file, i) or UNKNOWN for i in given))
        if site.kind == "evaluate":
            return self._known(UNKNOWN)
        names = self._known(
            listed_names(model, file, site.expr) if site.kind == "list" else UNKNOWN
        )
        return self._known(UNKNOWN | sought_affixes(file, site.expr)) if names.is_open else names

    def _find_names(self, site: Site) -> _Names:
        near, given = self._near_names(site), _name_expressions(site)
        if given is None or not near.is_open:
            return near
        value = self._model.interprocedural.value
        far = self._known(union(value(site.file, index) or UNKNOWN for index in given))
        both = _Names(near.exact | far.exact, (*near.patterns, *far.patterns), True)
        return both if far.is_open else far

    def _known(self, values: Values) -> _Names:
        exact: set[str] = set()
        patterns, is_open = [], False
        for value in values:
            if isinstance(value, FieldName):
                exact.update(self._fields(value.of))
            elif isinstance(value, StringPattern) and value.text is not None:
                exact.update(value.text.split("."))
            elif isinstance(value, StringPattern) and any(map(str.isalnum, value.fixed)):
                patterns.append(value)
            else:
                is_open = True
        return _Names(frozenset(exact), tuple(patterns), is_open)

    def _fields(self, owners: Values) -> Iterator[str]:
        """One class's fields may be read from another object, where they are properties."""
        classes = (owner.cls for owner in owners if isinstance(owner, Instance | ClassObject))
        for above in (
            one for cls in classes for one in self._model.hierarchy.ancestry(cls).classes
        ):
            yield from above.body.attributes or ()
            for name, bindings in above.body.bindings.items():
                if any(binding.kind in ("assign", "declare") for binding in bindings):
                    yield name


def _fits(pattern: StringPattern, name: str) -> bool:
    for part in pattern.parts:
        if part and part not in name:
            return False
    return bool(pattern.match(name))


def _name_expressions(site: Site) -> Sequence[int] | None:
    """None if the site goes through all names."""
    if site.kind == "table":
        return keys_of(site.file, site.expr)
    return site.names if site.kind in ATTRIBUTE_SINKS else None
