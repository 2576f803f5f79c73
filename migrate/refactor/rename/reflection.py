"""Names that become keys of dicts, by `vars`, `asdict`, `locals` and the like."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain

from migrate.findings import Finding, Place
from migrate.flow.graph import Step, Use
from migrate.index.facts import OPAQUE, Attribute, Call, Subscript, children
from migrate.index.file import File
from migrate.index.symbols import Data, Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import (
    UNKNOWN,
    AttributeDict,
    Class,
    Collection,
    FieldOf,
    StringPattern,
    Values,
    just,
)
from migrate.models.stdlib import KEYED_METHODS
from migrate.refactor.rename.hints import CHECK_READERS
from migrate.refactor.rename.keys import in_namespace, key_finding
from migrate.refactor.rename.spelled import TEMPLATES, Spelled, Spellings
from migrate.refactor.rename.typed_dicts import TypedDicts
from migrate.refactor.rename.unpacking import Unpacking
from migrate.references.model import Model

_REFLECTORS = ("vars", "locals", "asdict", "_asdict", "__dict__", "model_dump", "fields")
_REFLECTING = ("vars(", "asdict(", "model_dump(", "fields(", "__dict__")
_FILLS = re.compile(r"(?:safe_)?substitute|v?format|format_map|render\w*|ChainMap")


class Reflection:
    def __init__(self, model: Model, renames: Mapping[Symbol, str], spellings: Spellings) -> None:
        self._model, self._renames, self._spellings = model, renames, spellings
        self._unpacking = Unpacking(model, renames, spellings)
        self._typed_dicts = TypedDicts(model, spellings)
        self._placeholder = cache(self._find_placeholder)
        self._uses_of_keys = cache(lambda file, at: model.flow.uses([Step(file, at, ("key",))]))

    def of_attribute(self, symbol: Symbol) -> Iterator[Finding]:
        """A field, attribute or local whose name `asdict`, `vars` or `locals` turns into a key."""
        model = self._model
        home = model.files[symbol.path]
        paths = [symbol.path]
        is_traced = bool(self._spellings.of(symbol.name)) or model.kind(symbol) == "field"
        is_traced = is_traced or self._placeholder(symbol.name) is not None
        if home.scopes[symbol.scope].kind == "class":
            cls = Class(home, symbol.scope)
            paths += [above.file.path for above in model.hierarchy.ancestry(cls).classes]
            if is_traced:
                paths += model.search.files_containing(cls.body.name)
            if any(one.is_external for one in self._spellings.of(symbol.name)):
                yield from self._parsed_into(cls, symbol)
            yield from self._typed_dicts.of_field(cls, symbol)
        words = ("locals(", "vars()") if len(paths) == 1 else _REFLECTING
        for file in model.files.load(
            p for p in sorted(set(paths)) if model.search.contains(p, *words)
        ):
            for index in _reflections(file):
                if not is_traced and not _is_own(file, index, symbol):
                    continue
                values = model.types.value(file, index)
                if self._spellings.of(symbol.name) and _is_of_unknown(values):
                    values = model.interprocedural.value(file, index)
                for value in values:
                    held = value.items if isinstance(value, Collection) else [value]
                    owners = [one.of for one in held if isinstance(one, AttributeDict | FieldOf)]
                    if any(
                        symbol in in_namespace(self._model, of, symbol.name).symbols
                        for of in owners
                    ):
                        yield from self._exposed(
                            file, index, symbol, isinstance(value, AttributeDict)
                        )

    def _exposed(self, file: File, index: int, symbol: Symbol, is_dict: bool) -> Iterator[Finding]:
        model, name = self._model, symbol.name
        place = model.place(file.path, file.line(index) << 32)
        uses = self._uses_of_keys(file, index) if is_dict else []
        for use in uses:
            if use.how == "unpacked" and use.wrap == ("key",):
                target = model.keywords.target(use.file, use.by, name)
                staying = [
                    model.place_of(s) for s in sorted(target.symbols) if s not in self._renames
                ]
                if staying or (target.outside and not isinstance(target.outside, Data)):
                    call = Place(use.file.path, use.file.line(use.by))
                    yield key_finding(
                        self._model,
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
                        yield from self._unpacking.filled(use.file, update, given, symbol)
            if use.how == "argument" and self._sets_attributes(use, name):
                yield key_finding(
                    self._model, "error", place, symbol, "an attribute gets its name from"
                )
        scope = file.scopes[file.around(file.scope_of(index), "function") or 0]
        near = {e.name for e in file.exprs[scope.first : scope.last] if type(e) is Attribute}
        if not is_dict and "upper" in near and near & {"environ", "getenv"}:
            cause = "an environment variable's name may be made of"
            yield key_finding(self._model, "error", place, symbol, cause)
        leaves = not is_dict or any(
            use.how in ("lost", "argument", "compared") and use.file.last_name(use.by) != "print"
            for use in uses
        )
        readers = [
            s for s in self._spellings.of(name) if (s.is_external and not is_dict) or _is_lookup(s)
        ]
        if is_dict and (reader := self._reader(uses, name) or self._template(uses, name)):
            cause = "this makes a key, which is looked up elsewhere, of"
            yield key_finding(self._model, "error", place, symbol, cause, reader)
        elif leaves and readers:
            yield key_finding(
                self._model,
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
                CHECK_READERS,
            )

    def _reader(self, uses: list[Use], name: str) -> Place | None:
        """Where the dict is asked for the key by a string that stays."""
        spelled = self._spellings.of(name)
        staying = {(one.file, one.expr): one.place for one in spelled}
        for one in spelled:
            if one.file and "itemgetter" in map(one.file.last_name, one.file.parents(one.expr)):
                return one.place
        for use in (use for use in uses if use.wrap[-1:] == ("key",)):
            file, called = use.file, use.file.last_name(use.by)
            askers = [use.by] if use.how == "indexed" else []
            askers += calls_of(file, use.by) if called in KEYED_METHODS else ()
            for key in (key for asker in askers for key in children(file.exprs[asker])[1:2]):
                if (file, key) in staying and len(use.wrap) == 1:
                    return staying[file, key]
            if use.how == "argument" and called.startswith("writerow") and spelled:
                return spelled[0].place
            if (
                use.how == "argument"
                and called.startswith("execute")
                and not self._spellings.respell
            ):
                queries = self._model.types.value(file, children(file.exprs[use.by])[1])
                texts = (query.fixed for query in queries if isinstance(query, StringPattern))
                if any(re.search(rf"[:@$]{name}\b|%\({name}\)", text) for text in texts):
                    return Place(file.path, file.line(use.by))
        return None

    def _template(self, uses: list[Use], name: str) -> Place | None:
        """A placeholder that keeps the name, if the dict may fill one."""
        calls = (use.file.last_name(use.by) for use in uses if use.how in ("argument", "unpacked"))
        return self._placeholder(name) if any(map(_FILLS.fullmatch, calls)) else None

    def _find_placeholder(self, name: str) -> Place | None:
        field = rf"(?:\$\{{?|(?<!\{{)\{{|\{{\{{-? *|%\(){name}\b"
        in_files = self._spellings.in_other_files(name, TEMPLATES, field)
        places = chain((one.place for one in in_files), self._spellings.in_strings(name, field))
        return next(places, None)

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
            r"_args\([^()]*(?:namespace|,)", model.search.files_containing(cls.body.name)
        ):
            for use in model.flow.instances(cls):
                called = use.file.last_name(use.by) if use.how == "argument" else ""
                if called in ("parse_args", "parse_known_args") and model.flag_named(symbol.name):
                    place = Place(use.file.path, use.file.line(use.by))
                    yield key_finding(self._model, "error", place, symbol, "a flag is parsed into")


def _reflections(file: File) -> Iterator[int]:
    for word in _REFLECTORS:
        for index in (*file.facts.names.get(word, ()), *file.facts.attributes.get(word, ())):
            yield from [index] if word == "__dict__" else calls_of(file, index)


def _is_of_unknown(values: Values) -> bool:
    owners = (one.of if isinstance(one, AttributeDict) else just(one) for one in values)
    return any(some & UNKNOWN for some in owners)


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
