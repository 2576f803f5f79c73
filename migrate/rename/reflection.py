"""Names that become keys of dicts, and keys that become keywords."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache

from migrate.analysis.calls import calls_of
from migrate.analysis.facts import OPAQUE, Attribute, Call, Subscript
from migrate.analysis.file import File
from migrate.analysis.flow import KEYED_METHODS, Step, Use
from migrate.analysis.model import Model
from migrate.analysis.strings import TYPED_DICTS
from migrate.analysis.symbols import Data, Symbol, Target
from migrate.analysis.values import (
    UNKNOWN,
    Class,
    ClassObject,
    Collection,
    FieldOf,
    Foreign,
    Function,
    Instance,
    Keywords,
    Locals,
    Namespace,
    Partial,
    Values,
    Written,
)
from migrate.findings import Finding, Level, Place
from migrate.rename.spelled import Spelled, Spellings
from migrate.rename.ways_out import KEEP_OR_FORCE

_MAX_FILES = 40  # a function named in more has too common a name to trace unknown callers by
_REFLECTORS = ("vars", "locals", "asdict", "_asdict", "__dict__", "model_dump", "fields")
_REFLECTING = ("vars(", "asdict(", "model_dump(", "fields(", "__dict__")
_LOADERS = re.compile(
    r"(?:json|yaml|toml|tomllib|tomli|msgpack|pickle|csv)\b.*(?:load|Reader)|\.json\(\)"
)
_WAY_OUT = f"Map the old key to the new name there, or change the data with it. {KEEP_OR_FORCE}"


class Reflection:
    def __init__(self, model: Model, renames: Mapping[Symbol, str], spellings: Spellings) -> None:
        self._model, self._renames, self._spellings = model, renames, spellings
        self._unpackers: dict[str, set[str]] = {}
        self._uses_of_keys = cache(lambda file, at: model.flow.uses([Step(file, at, ("key",))]))

    def of_keyword(self, symbol: Symbol) -> Iterator[Finding]:
        """A parameter or field that `**` fills from a dict whose keys will not follow."""
        model, name = self._model, symbol.name
        home = model.files[symbol.path]
        owner = [part for part in home.owner(symbol.scope) if not part.startswith("__")][-1:]
        if not owner:
            return
        search, spelled = model.search, self._spellings.of(name)
        is_class = (
            home.scopes[symbol.scope].kind == "class" or home.owner(symbol.scope)[-1] != owner[0]
        )
        callers = {owner[0], *(child for _, child in self._heirs(home, symbol))}
        paths = set(search.holding(name))
        if is_class or spelled:
            paths.update(path for caller in callers for path in search.holding(caller))
        callers.add("cls")
        # With data that spells the name, a wrapper may pass it on too, under any name.
        if spelled and len(paths) < _MAX_FILES:
            unpacking = set(search.matching(r"[(,]\s*\*\*", sorted(paths)))
        else:
            unpacking = {path for caller in callers for path in self._unpacking(caller, paths)}
        for file in model.files.load(sorted(unpacking)):
            for index, func, unpacked in _unpackings(file):
                is_direct = file.last_name(index) in callers
                if is_direct or (spelled and len(paths) < _MAX_FILES):
                    callees = model.types.value(file, func)
                    is_known = any(isinstance(v, Function | ClassObject | Partial) for v in callees)
                    if is_known or (is_direct and spelled and len(paths) < _MAX_FILES):
                        if symbol in model.types.keywords.target(file, index, name).symbols:
                            yield from self._filled(file, index, unpacked, symbol)

    def of_attribute(self, symbol: Symbol) -> Iterator[Finding]:
        """A field, attribute or local whose name `asdict`, `vars` or `locals` turns into a key."""
        model = self._model
        home = model.files[symbol.path]
        paths = [symbol.path]
        is_traced = bool(self._spellings.of(symbol.name)) or model.kind(symbol) == "field"
        if home.scopes[symbol.scope].kind == "class":
            cls = Class(home, symbol.scope)
            paths += [above.file.path for above in model.hierarchy.lineage(cls).classes]
            if is_traced:
                paths += model.search.holding(cls.body.name)
            if any(one.is_external for one in self._spellings.of(symbol.name)):
                yield from self._parsed_into(cls, symbol)
            if model.hierarchy.derives_from(cls, TYPED_DICTS):
                yield from self._untraced_keys(symbol)
                yield from self._of_typed_dict(cls, symbol)
        words = ("locals(", "vars()") if len(paths) == 1 else _REFLECTING
        for file in model.files.load(
            p for p in sorted(set(paths)) if model.search.holds(p, *words)
        ):
            for index in _reflections(file):
                if not is_traced and not _is_own(file, index, symbol):
                    continue
                for value in model.types.value(file, index):
                    held = value.items if isinstance(value, Collection) else [value]
                    owners = [one.of for one in held if isinstance(one, Namespace | FieldOf)]
                    if any(symbol in self._in(of, symbol.name).symbols for of in owners):
                        yield from self._exposed(file, index, symbol, isinstance(value, Namespace))

    def _unpacking(self, callee: str, paths: set[str]) -> set[str]:
        """The files among `paths` that may call a name with `**`."""
        search = self._model.search
        pattern = rf"{callee}(?:\[[^\n]*\])?\((?:[^()]|\([^()]*\))*\*\*"
        if len(paths) < _MAX_FILES:
            return set(search.matching(pattern, sorted(paths)))
        # Searching them all for each definition would cost the square of their number.
        if callee not in self._unpackers:
            self._unpackers[callee] = set(search.matching(pattern, search.holding(callee)))
        return self._unpackers[callee] & paths

    def _heirs(self, home: File, symbol: Symbol) -> list[tuple[str, str]]:
        scope = home.scopes[symbol.scope]
        is_made = scope.kind == "class" or scope.name == "__init__"
        owner = home.around(symbol.scope, "class")
        return self._model.search.descendants(home.scopes[owner].name) if is_made and owner else []

    def _in(self, owners: Values, name: str) -> Target:
        frames = (Symbol(o.file.path, o.scope, name) for o in owners if isinstance(o, Locals))
        objects = frozenset(one for one in owners if not isinstance(one, Locals))
        found = self._model.types.members.target(objects, name) if objects else Target()
        return Target.union([found, Target.of(*filter(self._model.exists, frames))])

    def _filled(self, file: File, call: int, unpacked: int, symbol: Symbol) -> Iterator[Finding]:
        model, name = self._model, symbol.name
        place, spelled = model.place(file.path, file.line(call) << 32), self._spellings.of(name)
        for value in model.deep_types.value(file, unpacked) or UNKNOWN:
            if isinstance(value, Namespace):
                source = self._in(value.of, name)
                reached = source.symbols.union(model.members_named(name) if source.unknown else ())
                staying = [model.place_of(s) for s in sorted(reached) if s not in self._renames]
                is_flags = isinstance(source.outside, Data)
                if model.flag_named(name) if is_flags else source.outside or source.unknown:
                    staying += [one.place for one in spelled]
                if staying:
                    yield self._finding(
                        "error",
                        place,
                        symbol,
                        "`**` passes an attribute that keeps its name as",
                        staying[0],
                    )
            elif isinstance(value, Foreign) and _LOADERS.search(value.dotted):
                yield self._finding(
                    "error",
                    place,
                    symbol,
                    "`**` passes the keys of loaded data, which may hold",
                    *(s.place for s in spelled[:1]),
                )
            elif isinstance(value, Keywords) or self._is_all_written(value):
                continue
            elif evidence := [one for one in spelled if self._may_be_unpacked(one)]:
                yield self._finding(
                    "error",
                    place,
                    symbol,
                    "`**` passes a dict that was not traced, and data spells",
                    evidence[0].place,
                )
            else:
                yield self._finding(
                    "warning", place, symbol, "`**` passes a dict that was not traced, and may hold"
                )

    def _is_all_written(self, value: object) -> bool:
        """Whether all keys of a dict stand in the code, where each has been traced."""
        if not isinstance(value, Written):
            return False
        made = value.file.exprs[value.expr]
        if type(made) is Call:
            return not made.args and all(keyword.name for keyword in made.keywords)
        if not all(value.file.text(key) is not None for key in getattr(made, "keys", ())):
            return False
        for use in self._model.flow.uses([Step(value.file, value.expr)]):
            by = use.file.exprs[use.by]
            if type(by) is Subscript and by.stored is not None and use.file.text(by.index) is None:
                return False
            if type(by) is Attribute and by.name == "update":
                calls = map(use.file.expr, calls_of(use.file, use.by))
                if any(
                    type(use.file.expr(a)) is not type(made)
                    for c in calls
                    for a in getattr(c, "args", ())
                ):
                    return False
        return True

    def _may_be_unpacked(self, spelled: Spelled) -> bool:
        """Not if the string is only ever printed, or compared."""
        if spelled.is_external or spelled.file is None or spelled.expr < 0:
            return True
        uses = self._model.flow.uses([Step(spelled.file, spelled.expr)])
        return any(use.how != "formatted" and use.file.last_name(use.by) != "print" for use in uses)

    def _exposed(self, file: File, index: int, symbol: Symbol, is_dict: bool) -> Iterator[Finding]:
        model, name = self._model, symbol.name
        place = model.place(file.path, file.line(index) << 32)
        uses = self._uses_of_keys(file, index) if is_dict else []
        for use in uses:
            if use.how == "unpacked" and use.wrap == ("key",):
                target = model.types.keywords.target(use.file, use.by, name)
                staying = [
                    model.place_of(s) for s in sorted(target.symbols) if s not in self._renames
                ]
                if staying or (target.outside and not isinstance(target.outside, Data)):
                    call = Place(use.file.path, use.file.line(use.by))
                    yield self._finding(
                        "error",
                        call,
                        symbol,
                        "a parameter that keeps its name is filled from",
                        *staying[:1],
                    )
                    return
            if use.how == "receiver" and use.file.last_name(use.by) == "update":
                for update in calls_of(use.file, use.by):
                    for given in getattr(use.file.exprs[update], "args", ()):
                        yield from self._filled(use.file, update, given, symbol)
            if use.how == "argument" and self._sets_attributes(use, name):
                yield self._finding("error", place, symbol, "an attribute gets its name from")
        scope = file.scopes[file.around(file.scope_of(index), "function") or 0]
        near = {e.name for e in file.exprs[scope.first : scope.last] if type(e) is Attribute}
        if not is_dict and "upper" in near and near & {"environ", "getenv"}:
            cause = "an environment variable's name may be made of"
            yield self._finding("error", place, symbol, cause)
        leaves = not is_dict or any(
            use.how in ("lost", "argument", "compared") and use.file.last_name(use.by) != "print"
            for use in uses
        )
        readers = [
            s for s in self._spellings.of(name) if (s.is_external and not is_dict) or _is_lookup(s)
        ]
        if leaves and readers:
            yield self._finding(
                "error",
                place,
                symbol,
                "this makes a key, which is looked up elsewhere, of",
                readers[0].place,
            )
        else:
            message = f"`{name}` becomes a key here, so output will show the new name"
            yield Finding(
                "warning" if leaves else "note",
                "output",
                place,
                message,
                "Check whatever reads that output.",
            )

    def _sets_attributes(self, use: Use, name: str) -> bool:
        """Whether a dict goes into `x.__dict__.update`, and a read of the attribute would stay."""
        method = use.file.path_of(getattr(use.file.exprs[use.by], "func", OPAQUE))
        return method.endswith(".__dict__.update") and any(
            one.role == "attribute" and one.target.symbols.isdisjoint(self._renames)
            for one in self._model.references(name)
        )

    def _parsed_into(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        """`parse_args(namespace=settings)` sets each flag on the project's own object."""
        model = self._model
        if model.search.matching(
            r"_args\([^()]*(?:namespace|,)", model.search.holding(cls.body.name)
        ):
            for use in model.flow.instances(cls):
                called = use.file.last_name(use.by) if use.how == "argument" else ""
                if called in ("parse_args", "parse_known_args") and model.flag_named(symbol.name):
                    place = Place(use.file.path, use.file.line(use.by))
                    yield self._finding("error", place, symbol, "a flag is parsed into")

    def _untraced_keys(self, symbol: Symbol) -> Iterator[Finding]:
        """A TypedDict's key may be meant where a dict of no known kind is asked for it."""
        model = self._model
        for one in self._spellings.of(symbol.name):
            if one.file is None or one.expr < 0:
                continue
            for parent in one.file.parents(one.expr):
                user, called = one.file.exprs[parent], one.file.last_name(parent)
                keyed = (
                    one.file.expr(user.func)
                    if type(user) is Call and called in KEYED_METHODS
                    else user
                )
                is_unknown = isinstance(keyed, Subscript | Attribute) and (
                    model.deep_types.value(one.file, keyed.value) & UNKNOWN
                )
                if is_unknown or called == "itemgetter":
                    cause = "annotate this dict with its type: it may be the TypedDict that has"
                    yield self._finding("error", one.place, symbol, cause)

    def _of_typed_dict(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        """A TypedDict that describes loaded data cannot choose its keys."""
        model = self._model
        for file in model.files.load(model.search.holding(cls.body.name)):
            for index, expr in enumerate(file.exprs):
                if type(expr) is not Call or not any(
                    (isinstance(v, Foreign) and _LOADERS.search(v.dotted))
                    or file.last_name(index) == "json"
                    for v in model.types.value(file, index)
                ):
                    continue
                uses = model.flow.uses([Step(file, index)])
                hints = [(use.file, use.by) for use in uses if use.how == "declared"]
                hints += [
                    (file, c.args[0])
                    for c in map(file.expr, file.parents(index))
                    if type(c) is Call and file.last_name(c.func) == "cast"
                ]
                if any(self._describes(model.types.declared(*hint), cls, 0) for hint in hints):
                    place = Place(file.path, file.line(index))
                    yield self._finding(
                        "error", place, symbol, "data from outside the code has the key"
                    )

    def _describes(self, values: Values, cls: Class, depth: int) -> bool:
        model = self._model
        for value in values if depth < 4 else ():
            inner: list[Values] = []
            if isinstance(value, Collection):
                inner = [value.items, value.values]
            elif isinstance(value, Instance):
                classes = model.hierarchy.lineage(value.cls).classes
                if cls in classes:
                    return True
                inner = [
                    model.types.declared(c.file, b[0].annotation)
                    for c in classes
                    for b in c.body.bindings.values()
                ]
            if any(self._describes(one, cls, depth + 1) for one in inner):
                return True
        return False

    def _finding(
        self, level: Level, place: Place, symbol: Symbol, cause: str, *data: Place
    ) -> Finding:
        related = [(self._model.place_of(symbol), "the definition to be renamed")]
        related += [(one, "the old name stays here") for one in data]
        return Finding(
            level, "data-key", place, f"{cause} `{symbol.name}`", _WAY_OUT, tuple(related)
        )


def _unpackings(file: File) -> Iterator[tuple[int, int, int]]:
    for index in dict.fromkeys(file.facts.keywords.get("**", ())):
        call = file.exprs[index]
        assert type(call) is Call
        yield from ((index, call.func, k.value) for k in call.keywords if k.name is None)


def _reflections(file: File) -> Iterator[int]:
    for word in _REFLECTORS:
        for index in (*file.facts.names.get(word, ()), *file.facts.attributes.get(word, ())):
            yield from [index] if word == "__dict__" else calls_of(file, index)


def _is_own(file: File, index: int, symbol: Symbol) -> bool:
    """`locals()` of the symbol's function, the attributes of `self`, or those given to `**`."""
    expr = file.exprs[index]
    given = expr.args if type(expr) is Call else [getattr(expr, "value", OPAQUE)]
    if not given and file.last_name(index) in ("locals", "vars"):
        return (file.path, file.scope_of(index)) == (symbol.path, symbol.scope)
    calls = (file.exprs[parent] for parent in file.parents(index))
    is_unpacked = any(k.value == index for c in calls if type(c) is Call for k in c.keywords)
    return is_unpacked or all(file.path_of(one) in ("self", "cls") for one in given)


def _is_lookup(spelled: Spelled) -> bool:
    file = spelled.file
    return file is not None and any(
        (type(expr := file.exprs[parent]) is Subscript and expr.stored is None)
        or (type(expr) is Call and file.last_name(parent) in KEYED_METHODS)
        for parent in file.parents(spelled.expr)
        if spelled.expr >= 0
    )
