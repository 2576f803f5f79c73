"""Attributes that are picked by a computed name, as in `getattr(self, f"on_{event}")`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache, cached_property

from migrate.findings import Finding, Place
from migrate.index.facts import Attribute, Call, Subscript, children
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.infer.dynamic import Access, accesses
from migrate.infer.values import (
    SOME_STRING,
    UNKNOWN,
    Class,
    FieldName,
    Instance,
    Locals,
    SomeModule,
    StringPattern,
    Values,
)
from migrate.refactor.rename.computed.candidates import Candidates
from migrate.refactor.rename.computed.refusal import computed_finding
from migrate.refactor.rename.computed.usage import Usage, is_rewritten
from migrate.refactor.rename.probes import catches_absence
from migrate.refactor.rename.spelled import Spellings
from migrate.references.model import Model

_CUTTING = ("removeprefix", "removesuffix", "replace", "split", "partition", "rpartition")


class ComputedAttributes:
    def __init__(self, model: Model, renames: Mapping[Symbol, str], spellings: Spellings) -> None:
        self._model, self._renames, self._spellings = model, renames, spellings
        self._open_picks = cache(self._find_open_picks)
        self._usage, self._candidates = Usage(model), Candidates(model, renames)

    def of_name(self, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
        """`symbols` are the renamed definitions of one name that code can reach by a string."""
        model = self._model
        shared = [s for s in symbols if model.kind(s) not in ("local", "parameter")]
        # A wholly unknown name matters only if data spells this one, or nothing else uses it.
        is_exposed = bool(self._spellings.of(name)) or any(map(self._usage.is_uncalled, shared))
        holds_data = any(model.kind(symbol).endswith(("field", "attribute")) for symbol in shared)

        spellings = {name, *(self._renames[symbol] for symbol in symbols)}

        def is_wanted(names: Values) -> bool:
            for value in names or UNKNOWN:
                if isinstance(value, StringPattern) and value.fixed.strip("_."):
                    if any(map(value.match, spellings)):
                        return True
                elif is_exposed or (holds_data and isinstance(value, FieldName)):
                    return True
            return False

        paths = {*self._candidates.paths(name, shared, is_exposed)}
        paths.update(one.place.path for one in self._spellings.of(name) if shared and one.file)
        if shared and self._spellings.at_large(name):
            paths.update(model.search.accessing)
        for file in model.files.load(sorted(paths.intersection(model.search.accessing))):
            for access in accesses(model.types, file, is_wanted):
                yield from self._of_access(access, name, symbols)

    @cached_property
    def unbounded(self) -> list[Place]:
        """Where a variable picks an attribute. Found by looks, since it is only counted."""
        accessing = self._model.search.accessing
        return [Place(path, line) for path in accessing for line in accessing[path].by_variable]

    def of_method(self, symbol: Symbol) -> Iterator[Finding]:
        """A class that picks its own methods by a wholly unknown name may pick any of them."""
        model = self._model
        for place in self._named_to_self(symbol):
            cause = "no code calls the method, so this string may pick"
            yield computed_finding(model, "error", place, symbol, cause)
        if symbol.name.startswith("_") or self._usage.is_uncalled(symbol):  # the latter is refused
            return
        for cls in model.hierarchy.ancestry(Class(model.files[symbol.path], symbol.scope)).classes:
            for place in self._open_picks(cls)[:1]:
                yield computed_finding(
                    self._model, "warning", place, symbol, "nothing bounds this name, which may be"
                )

    def _named_to_self(self, symbol: Symbol) -> Iterator[Place]:
        """`self.schedule("run")` in another method, if nothing else uses `run`."""
        home = self._model.files[symbol.path]
        for one in (one for one in self._spellings.of(symbol.name) if one.file is home):
            if one.expr < 0 or home.text(one.expr) != symbol.name:
                continue
            scope = home.scope_of(one.expr)
            if home.around(scope, "class") == symbol.scope and symbol.name not in home.owner(scope):
                calls = (c for c in map(home.expr, home.parents(one.expr)) if type(c) is Call)
                is_given = any(home.path_of(c.func).rpartition(".")[0] == "self" for c in calls)
                if is_given and self._usage.is_uncalled(symbol):
                    yield one.place

    def _find_open_picks(self, cls: Class) -> list[Place]:
        def is_open(names: Values) -> bool:
            return bool(names & (UNKNOWN | {SOME_STRING}))

        file, body = cls.file, cls.body
        is_picking = file.path in self._model.search.accessing
        return [
            Place(file.path, access.line)
            for access in (accesses(self._model.types, file, is_open) if is_picking else ())
            if body.first <= access.expr < body.last
            and Instance(cls) in access.receivers
            and not (access.is_store or _is_forwarding(access))
        ]

    def _reached(
        self, receivers: Values, name: str, symbols: list[Symbol]
    ) -> tuple[Symbol | None, bool]:
        """A renamed symbol that the receivers may have, and whether they are known to have it."""
        target = self._model.types.members.target(receivers, name)
        known = target.symbols.union(
            Symbol(one.file.path, one.scope, name) for one in receivers if isinstance(one, Locals)
        )
        if sure := next((symbol for symbol in symbols if symbol in known), None):
            return sure, not any(isinstance(r, SomeModule) and not r.name.fixed for r in receivers)
        is_open = target.unknown and not all(isinstance(one, Locals) for one in receivers)
        members = (
            s
            for s in symbols
            if s.scope != MODULE_ITSELF and self._model.kind(s) not in ("local", "parameter")
        )
        return (next(members, None) if is_open else None), False

    def _of_access(self, access: Access, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
        place = self._model.place(access.file.path, access.line << 32)
        symbol, is_sure = self._reached(access.receivers, name, symbols)
        for value in access.names or UNKNOWN:
            if isinstance(value, FieldName):
                yield from self._by_field_name(access, value, place, name, symbols)
            elif symbol is None:
                continue
            elif isinstance(value, StringPattern) and value.fixed.strip("_."):
                yield from self._by_pattern(access, value, place, symbol, is_sure)
            elif (is_sure or self._spellings.at_large(name)) and not _is_forwarding(access):
                yield from self._by_any_name(access, place, symbol)

    def _by_pattern(
        self, access: Access, pattern: StringPattern, place: Place, symbol: Symbol, is_sure: bool
    ) -> Iterator[Finding]:
        name, new, respell = symbol.name, self._renames[symbol], self._spellings.respell
        fits = pattern.match(name)
        if fits is None and is_sure and pattern.match(new) and _is_probe(access):
            cause = f"as `{new}`, this computed name may come to find"
            yield computed_finding(self._model, "error", place, symbol, cause)
        if fits is None or is_rewritten(self._model, access.file, access.expr, name):
            return
        if pattern.text is not None:
            pieces = (access.file.text(index) or "" for index in access.file.facts.texts)
            if not (
                respell
                and any(p and p in name and name.replace(p, respell(p)) == new for p in pieces)
            ):
                yield computed_finding(self._model, "error", place, symbol, "this computed name is")
            return
        after = (
            StringPattern(tuple(part and respell(part) for part in pattern.parts))
            if respell
            else pattern
        )
        if (fits_new := after.match(new)) is None:
            yield computed_finding(self._model, "error", place, symbol, "this computed name may be")
            return
        # Both names fit, so the part that varies changes: whatever supplies it must follow.
        for part, new_part in zip(fits.groups(), fits_new.groups(), strict=True):
            if part == new_part or not part.isidentifier():
                continue
            classes = [s for s in self._model.globals_named(part) if self._model.kind(s) == "class"]
            if classes and all(self._renames.get(cls) == new_part for cls in classes):
                continue
            is_supplied = classes or self._spellings.of(part)
            if is_supplied or _is_dispatch(access) or (is_sure and self._usage.is_unused(symbol)):
                yield computed_finding(
                    self._model, "error", place, symbol, f"given `{part}`, this computed name is"
                )
            elif is_sure:
                yield computed_finding(
                    self._model, "warning", place, symbol, f"given `{part}`, this computed name is"
                )

    def _by_any_name(self, access: Access, place: Place, symbol: Symbol) -> Iterator[Finding]:
        if spelled := self._spellings.at_large(symbol.name):
            yield computed_finding(
                self._model,
                "error",
                place,
                symbol,
                "this name comes from data, which may be",
                spelled[0].place,
            )
        elif self._usage.is_uncalled(symbol):
            if not access.is_store and access.file.last_name(access.expr) != "hasattr":
                yield computed_finding(
                    self._model, "error", place, symbol, "only a computed name like this reaches"
                )

    def _by_field_name(
        self, access: Access, source: FieldName, place: Place, name: str, symbols: list[Symbol]
    ) -> Iterator[Finding]:
        """One object's field names, looked up on another: both must have the same name after."""
        model = self._model
        call = access.file.exprs[access.expr]
        receivers = access.receivers
        if receivers & UNKNOWN and type(call) is Call and call.args:
            receivers = model.interprocedural.value(access.file, call.args[0])
        sides = [model.types.members.target(values, name) for values in (source.of, receivers)]
        for changed, other in (sides, sides[::-1]):
            symbol = next((s for s in symbols if s in changed.symbols), None)
            if symbol is None or model.kind(symbol) not in (
                "field",
                "attribute",
                "class attribute",
            ):
                continue
            reached = other.symbols.union(model.members_named(name) if other.unknown else ())
            staying = [
                model.place_of(s)
                for s in sorted(reached)
                if s not in self._renames and model.exists(s)
            ]
            if other.unknown or other.outside:
                staying += [
                    one.place
                    for one in self._spellings.of(name)
                    if one.is_external or other.outside
                ]
            if staying:
                yield computed_finding(
                    self._model,
                    "error",
                    place,
                    symbol,
                    "another object keeps the old name, and is matched here by name with",
                    staying[0],
                )


def _is_forwarding(access: Access) -> bool:
    """`__getattr__` and its kin pass on names that other code spells out, and unittest
    gives a test the name under which it found it.
    """
    file, hooks = access.file, ("__getattr__", "__getattribute__", "__setattr__", "__delattr__")
    given = map(file.last_name, children(file.exprs[access.expr]))
    return file.scopes[file.scope_of(access.expr)].name in hooks or "_testMethodName" in given


def _is_dispatch(access: Access) -> bool:
    """Whether the part that varies is a key, as in a visitor: a `__name__`, or cut off the name."""
    file, call = access.file, access.file.exprs[access.expr]
    function = file.around(file.scope_of(access.expr), "function") or 0
    titles = file.inside(function, file.facts.attributes.get("__name__", []))
    if function and titles and titles[0] < access.expr:
        return True
    variable = file.path_of(call.args[1]) if type(call) is Call and len(call.args) > 1 else ""
    return any(
        (type(use := file.exprs[parent]) is Subscript and use.value == read)
        or (type(use) is Attribute and use.name in _CUTTING)
        for read in file.inside(function, file.facts.names.get(variable, []))
        for parent in file.parents(read)
    )


def _is_probe(access: Access) -> bool:
    """Whether the code goes on if the attribute is missing."""
    file, call = access.file, access.file.exprs[access.expr]
    has_default = type(call) is Call and len(call.args) > 2
    is_test = file.last_name(access.expr) in ("hasattr", "get")
    return has_default or is_test or catches_absence(file, access.expr)
