"""Uses that cannot be rewritten because the name is put together at run time."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

from migrate.analysis.dynamic import Access, accesses
from migrate.analysis.facts import Attribute, Call, Operation, Subscript, Text, children
from migrate.analysis.file import File
from migrate.analysis.flow import Step
from migrate.analysis.model import Model
from migrate.analysis.symbols import MODULE_ITSELF, Occurrence, Symbol
from migrate.analysis.values import (
    SOME_STRING,
    UNKNOWN,
    Class,
    FieldName,
    Function,
    Instance,
    Locals,
    SomeModule,
    Spelling,
    Values,
)
from migrate.findings import Finding, Level, Place
from migrate.rename.probes import catches_absence
from migrate.rename.spelled import Spelled, Spellings
from migrate.rename.ways_out import KEEP_OR_FORCE
from migrate.rename.words import split_words

_CUTTING = ("removeprefix", "removesuffix", "replace", "split", "partition", "rpartition")
_LISTS_FIELDS = r"fields\(|_fields\b|_fields__|__annotations__"
_WAY_OUT = f"Spell the names out there, so that they can follow. {KEEP_OR_FORCE}"


class Computed:
    def __init__(self, model: Model, renames: Mapping[Symbol, str], spellings: Spellings) -> None:
        self._model, self._renames, self._spellings = model, renames, spellings
        self._open_picks = cache(self._find_open_picks)
        self._supplied: dict[str, bool] = {}
        self._used: dict[str, frozenset[Symbol]] = {}

    def of_name(self, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
        """`symbols` are the renamed definitions of one name that code can reach by a string."""
        model = self._model
        shared = [s for s in symbols if model.kind(s) not in ("local", "parameter")]
        # A wholly unknown name matters only if data spells this one, or nothing else uses it.
        is_exposed = bool(self._spellings.of(name)) or any(map(self._is_uncalled, shared))
        holds_data = any(model.kind(symbol).endswith(("field", "attribute")) for symbol in shared)

        spellings = {name, *(self._renames[symbol] for symbol in symbols)}

        def is_wanted(names: Values) -> bool:
            for value in names or UNKNOWN:
                if isinstance(value, Spelling) and value.fixed.strip("_."):
                    if any(map(value.match, spellings)):
                        return True
                elif is_exposed or (holds_data and isinstance(value, FieldName)):
                    return True
            return False

        near = {one.path for one in model.references(name)}
        for symbol in shared:
            near |= self._near(symbol, is_exposed)
        paths = near.intersection(self._model.search.accessing)
        for path, fragments in self._fragments.items() if shared else ():
            if any(self._may_build(path, part, shared) for part in fragments if part in name):
                paths.add(path)
        for file in model.files.load(sorted(paths)):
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
        if symbol.name.startswith("_") or self._is_uncalled(symbol):  # the latter is refused
            return
        for cls in model.hierarchy.lineage(Class(model.files[symbol.path], symbol.scope)).classes:
            for place in self._open_picks(cls)[:1]:
                yield self._finding(
                    "warning", place, symbol, "nothing bounds this name, which may be"
                )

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
            and not (access.is_store or self._is_forwarding(access))
        ]

    def of_module(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        """A module that is imported by a computed name, as plugins are."""
        model = self._model
        for file in model.files.load(model.search.matching("import(?:_module|__)")):
            for word in ("import_module", "__import__"):
                for func in (*file.facts.names.get(word, ()), *file.facts.attributes.get(word, ())):
                    for call in file.parents(func):
                        yield from self._of_import(file, call, symbol, new)

    def _of_import(self, file: File, call: int, symbol: Symbol, new: str) -> Iterator[Finding]:
        dotted, place = self._model.modules.name(symbol.path), Place(file.path, file.line(call))
        for value in self._model.types.value(file, call):
            if not (
                isinstance(value, SomeModule) and value.name.fixed and value.name.match(dotted)
            ):
                continue
            # Where only the dots are fixed, a path in a list of files says too little.
            is_bare = not value.name.fixed.strip(".")
            spelled = [
                one.place
                for one in self._spellings.of(symbol.name)
                if not is_bare or not self._is_in_path(one, symbol.name)
            ]
            is_lost = spelled or not value.name.match(dotted.removesuffix(symbol.name) + new)
            if is_lost and not (
                value.name.parts[-1] and self._is_rewritten(file, call, symbol.name)
            ):
                cause = "this import's computed name may be"
                yield self._finding("error", place, symbol, cause, *spelled[:1])
        if self._imports_by_pieces(file, call, symbol):
            yield self._finding("error", place, symbol, "this import's computed name is")

    def _is_in_path(self, spelled: Spelled, name: str) -> bool:
        """Whether a file that is not Python has the name only within paths."""
        alone = rf"(?<![\w./]){name}(?![\w./])"
        return spelled.file is None and not self._model.search.matching(alone, [spelled.place.path])

    def of_class(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        """A class's `__name__` may pick a method, as in `"visit_" + type(node).__name__`."""
        model, name = self._model, symbol.name
        for spelled in self._spellings.of(name):
            for parent in (
                map(spelled.file.expr, spelled.file.parents(spelled.expr)) if spelled.file else ()
            ):
                if (
                    type(parent) is Operation
                    and spelled.file
                    and any(
                        spelled.file.last_name(operand) == "__name__" for operand in parent.operands
                    )
                ):
                    yield self._finding(
                        "error", spelled.place, symbol, "a class's `__name__` is compared with"
                    )
        method = re.compile(rf"def +(\w+_)({name}|{name.lower()})\(")
        holding = model.search.containing(f"_{name}(")
        for file in model.files.load([*holding, *model.search.containing(f"_{name.lower()}(")]):
            for prefix, tail in method.findall(model.files.source(file.path).code):
                wanted = prefix + (new if tail == name else new.lower())
                stale = [
                    m for m in model.members_named(prefix + tail) if self._renames.get(m) != wanted
                ]
                piece = rf"[\"']{prefix}[\"'{{%]"
                builds = rf"(?s){piece}.{{0,80}}__name__|__name__.{{0,200}}{piece}"
                if stale and model.search.matching(builds, model.search.containing(prefix)):
                    cause = f"`{prefix}{tail}` is picked by the `__name__` of"
                    yield self._finding("error", model.place_of(stale[0]), symbol, cause)

    def _imports_by_pieces(self, file: File, index: int, symbol: Symbol) -> bool:
        call = file.exprs[index]
        if type(call) is not Call or not call.args or file.text(call.args[0]) is not None:
            return False
        dotted = self._model.modules.name(symbol.path)
        names = self._model.types.value(file, call.args[0])
        spelled = (f"{name.text}." for name in names if isinstance(name, Spelling))
        is_named = any(text.startswith(f"{dotted}.") for text in spelled)
        return is_named and not self._is_rewritten(file, index, symbol.name)

    @cached_property
    def _fragments(self) -> dict[str, set[str]]:
        """By file, what may be the fixed part of a computed name that holds a renamed word."""
        words = tuple({word.text for symbol in self._renames for word in split_words(symbol.name)})
        return {
            path: {piece for piece in found.pieces if piece.lstrip("_").startswith(words)}
            for path, found in self._model.search.accessing.items()
        }

    def _may_build(self, path: str, fragment: str, symbols: list[Symbol]) -> bool:
        """Whether a file is worth parsing for a fragment. One that fits the new name seldom is."""
        name, search = symbols[0].name, self._model.search
        if any(fragment not in self._renames[symbol] for symbol in symbols):
            return True
        if any(search.holds(path, self._owner(symbol)) for symbol in symbols):
            return True
        return any(map(self._is_supplied, filter(str.isidentifier, name.split(fragment))))

    def _is_supplied(self, part: str) -> bool:
        """Whether the project spells the part of a name that varies."""
        if part not in self._supplied:
            search = self._model.search
            is_class = part[0].isupper() and search.matching(f"class {part}", search.holding(part))
            is_quoted = search.matching(rf"{part}(?<=[\"']{part})[\"']", search.holding(part))
            self._supplied[part] = bool(is_class or is_quoted)
        return self._supplied[part]

    def _owner(self, symbol: Symbol) -> str:
        if symbol.scope > 0:
            return self._model.files[symbol.path].scopes[symbol.scope].name
        return (
            self._model.modules.name(symbol.path).rpartition(".")[2] if symbol.path else symbol.name
        )

    def _near(self, symbol: Symbol, is_exposed: bool) -> set[str]:
        """The files in which a wholly computed name may be looked up on the symbol's owner."""
        model, search = self._model, self._model.search
        if symbol.scope < 0:
            return set()
        near = {symbol.path}
        if symbol.scope:
            lineage = model.hierarchy.lineage(Class(model.files[symbol.path], symbol.scope))
            near.update(above.file.path for above in lineage.classes)
        if is_exposed or model.kind(symbol) == "field":
            naming = [
                path
                for path in self._model.search.accessing
                if search.holds(path, self._owner(symbol))
            ]
            near.update(naming if is_exposed else search.matching(_LISTS_FIELDS, naming))
        return near

    def _is_uncalled(self, symbol: Symbol) -> bool:
        """A function or a method, also as in `BREAK = CONTINUE`, that no code names."""
        kind = self._model.kind(symbol)
        if kind not in ("method", "function", "class attribute") or not self._is_unused(symbol):
            return False
        return Function in map(type, self._model.types.of_symbol(symbol))

    def _is_use(self, one: Occurrence) -> bool:
        """`BREAK = CONTINUE` in a class only gives a method a second name."""
        file = self._model.files[one.path]
        homes = [file.scopes[scope].kind for scope, _, _ in file.bound_to(one.expr)]
        return one.role != "definition" and not (one.role == "name" and "class" in homes)

    def _is_unused(self, symbol: Symbol) -> bool:
        if (name := symbol.name) not in self._used:
            uses = filter(self._is_use, self._model.references(name))
            self._used[name] = frozenset().union(*{one.target.symbols for one in uses})
        return symbol not in self._used[name]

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
            elif isinstance(value, Spelling) and value.fixed.strip("_."):
                yield from self._by_pattern(access, value, place, symbol, is_sure)
            elif is_sure and not self._is_forwarding(access):
                yield from self._by_any_name(access, place, symbol)

    def _by_pattern(
        self, access: Access, pattern: Spelling, place: Place, symbol: Symbol, is_sure: bool
    ) -> Iterator[Finding]:
        name, new, respell = symbol.name, self._renames[symbol], self._spellings.respell
        fits = pattern.match(name)
        if fits is None and is_sure and pattern.match(new) and _is_probe(access):
            cause = f"as `{new}`, this computed name may come to find"
            yield self._finding("error", place, symbol, cause)
        if fits is None or self._is_rewritten(access.file, access.expr, name):
            return
        if pattern.text is not None:
            pieces = (access.file.text(index) or "" for index in access.file.facts.texts)
            if not (
                respell
                and any(p and p in name and name.replace(p, respell(p)) == new for p in pieces)
            ):
                yield self._finding("error", place, symbol, "this computed name is")
            return
        after = (
            Spelling(tuple(part and respell(part) for part in pattern.parts))
            if respell
            else pattern
        )
        if (fits_new := after.match(new)) is None:
            yield self._finding("error", place, symbol, "this computed name may be")
            return
        # Both names fit, so the part that varies changes: whatever supplies it must follow.
        for part, new_part in zip(fits.groups(), fits_new.groups(), strict=True):
            if part == new_part or not part.isidentifier():
                continue
            classes = [s for s in self._model.globals_named(part) if self._model.kind(s) == "class"]
            if classes and all(self._renames.get(cls) == new_part for cls in classes):
                continue
            is_supplied = classes or self._spellings.of(part)
            if is_supplied or _is_dispatch(access) or (is_sure and self._is_unused(symbol)):
                yield self._finding(
                    "error", place, symbol, f"given `{part}`, this computed name is"
                )
            elif is_sure:
                yield self._finding(
                    "warning", place, symbol, f"given `{part}`, this computed name is"
                )

    def _by_any_name(self, access: Access, place: Place, symbol: Symbol) -> Iterator[Finding]:
        if spelled := self._spellings.at_large(symbol.name):
            yield self._finding(
                "error", place, symbol, "this name comes from data, which may be", spelled[0].place
            )
        elif self._is_uncalled(symbol):
            if not access.is_store and access.file.last_name(access.expr) != "hasattr":
                yield self._finding(
                    "error", place, symbol, "only a computed name like this reaches"
                )

    def _by_field_name(
        self, access: Access, source: FieldName, place: Place, name: str, symbols: list[Symbol]
    ) -> Iterator[Finding]:
        """One object's field names, looked up on another: both must have the same name after."""
        model = self._model
        call = access.file.exprs[access.expr]
        receivers = access.receivers
        if receivers & UNKNOWN and type(call) is Call and call.args:
            receivers = model.deep_types.value(access.file, call.args[0])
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
                yield self._finding(
                    "error",
                    place,
                    symbol,
                    "another object keeps the old name, and is matched here by name with",
                    staying[0],
                )

    def _is_rewritten(self, file: File, call: int, name: str) -> bool:
        """Whether the name comes from a string that follows the rename."""
        found = self._model.references(name)
        texts = [
            Step(self._model.files[o.path], o.expr)
            for o in found
            if o.role == "text" and type(self._model.files[o.path].expr(o.expr)) is Text
        ]
        uses = self._model.flow.uses(texts)
        by = {use.by for use in uses if use.file is file}
        return call in by or any(call in file.parents(one) for one in by)

    @staticmethod
    def _is_forwarding(access: Access) -> bool:
        """`__getattr__` and its kin pass on names that other code spells out, and unittest
        gives a test the name under which it found it.
        """
        file, hooks = access.file, ("__getattr__", "__getattribute__", "__setattr__", "__delattr__")
        given = map(file.last_name, children(file.exprs[access.expr]))
        return file.scopes[file.scope_of(access.expr)].name in hooks or "_testMethodName" in given

    def _finding(
        self, level: Level, place: Place, symbol: Symbol, cause: str, data: Place | None = None
    ) -> Finding:
        related = [(self._model.place_of(symbol), "the definition to be renamed")]
        related += [(data, "the old name stays here")] if data else []
        return Finding(
            level, "computed-name", place, f"{cause} `{symbol.name}`", _WAY_OUT, tuple(related)
        )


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
