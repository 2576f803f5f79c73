"""What comes out of lists, tuples and dicts, and what strings can be built."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from migrate.index.facts import (
    Attribute,
    Call,
    ContainerLiteral,
    Derived,
    Mapping,
    Operation,
    Subscript,
)
from migrate.index.file import File
from migrate.infer.values import (
    NOTHING,
    SOME_STRING,
    UNKNOWN,
    Allocation,
    AttributeDict,
    Collection,
    FieldName,
    Instance,
    Keywords,
    StringPattern,
    TupleType,
    Value,
    Values,
    just,
)
from migrate.resolve.namespaces import module_symbol

if TYPE_CHECKING:
    from migrate.infer.inference import Inference

_MAX_SPELLINGS = 200
_READING_METHODS = frozenset({"get", "items", "keys", "values", "copy", "index", "count", "join"})
_READING_CALLS = frozenset(
    {"len", "list", "tuple", "set", "frozenset", "sorted", "enumerate", "zip", "dict", "join"}
    | {"reversed", "any", "all", "isinstance", "print"}
)
_PERCENT_FIELD = re.compile(r"%(?:\(\w+\))?[-#0 +]*\d*(?:\.\d+)?[a-z]")
_BRACE_FIELD = re.compile(r"\{[^{}]*\}")


def union(many: Iterable[Values]) -> Values:
    return NOTHING.union(*many)


class Containers:
    def __init__(self, types: Inference) -> None:
        self._types = types
        # What `*source` or `**source` adds. In `xs = [*xs, x]`, a container adds to itself.
        self._spread = types.model.memo.cached(_contents, lambda *_: UNKNOWN)

    def elements(self, values: Values) -> Values:
        """What iterating gives."""
        return union(map(self._elements, values)) if values else UNKNOWN

    def looked_up(self, values: Values, key: Values = UNKNOWN) -> Values:
        """What indexing gives."""
        return union(self._looked_up(value, _text(key)) for value in values) if values else UNKNOWN

    def field(self, values: Values, key: str | None) -> Values:
        """What TypedDicts hold under a key. Nothing for any other value."""
        is_typed = self._types.model.hierarchy.is_typed_dict
        if key and values and all(isinstance(v, Instance) and is_typed(v.cls) for v in values):
            return self._types.members.value(values, key)
        return NOTHING

    def part(self, values: Values, index: int) -> Values:
        """What unpacking gives at one position."""
        return union(self._part(value, index) for value in values) if values else UNKNOWN

    def is_dict(self, value: Value) -> bool:
        if isinstance(value, Allocation):
            return not isinstance(value.file.exprs[value.expr], ContainerLiteral)
        if isinstance(value, Collection):
            return value.kind == "dict"
        return isinstance(value, AttributeDict | Keywords)

    def method(self, value: Value, name: str, arguments: list[Values]) -> Values:
        """The result of a container's method."""
        whole = just(value)
        if name == "copy":
            return whole
        if name in ("get", "pop", "setdefault", "popleft", "get_nowait"):
            defaults = arguments[1:] if self.is_dict(value) else []
            return union([self.looked_up(whole, arguments[0] if arguments else UNKNOWN), *defaults])
        if name == "keys":
            return just(Collection("list", self.elements(whole)))
        if name == "values":
            return just(Collection("list", self.looked_up(whole)))
        if name == "items":
            return just(
                Collection("list", just(TupleType((self.elements(whole), self.looked_up(whole)))))
            )
        return UNKNOWN

    def _elements(self, value: Value) -> Values:
        match value:
            case Allocation(file=file, expr=index):
                expr = file.exprs[index]
                if isinstance(expr, ContainerLiteral):
                    found = [self._item(file, item) for item in expr.items]
                elif isinstance(expr, Mapping):
                    found = [
                        self._spread(self.elements, self._types.value(file, spread))
                        if key is None
                        else self._types.value(file, key)
                        for key, spread in zip(expr.keys, expr.values, strict=True)
                    ]
                else:
                    return UNKNOWN
                return union(found) | self.added_later(value)
            case Collection(items=items):
                return items
            case TupleType(parts=parts):
                return union(parts)
            case AttributeDict(of=of):
                return just(FieldName(of))
            case Instance() if iterators := self._types.special(value, "__iter__"):
                inner = [one for one in iterators if isinstance(one, Collection)]
                return (
                    union(one.items for one in inner) if len(inner) == len(iterators) else UNKNOWN
                )
        return UNKNOWN

    def _looked_up(self, value: Value, asked: str | None) -> Values:
        if isinstance(value, Allocation) and type(expr := value.file.exprs[value.expr]) is Mapping:
            infer, found = partial(self._types.value, value.file), []
            for key, held in zip(expr.keys, expr.values, strict=True):
                if key is None:
                    found.append(self._spread(self.looked_up, infer(held)))
                elif asked is None or _text(infer(key)) in (None, asked):
                    found.append(infer(held))
            return union(found) | self.added_later(value)
        if isinstance(value, Collection) and value.kind == "dict":
            return value.values
        if isinstance(value, Instance):
            return self._types.special(value, "__getitem__") or UNKNOWN
        return UNKNOWN if self.is_dict(value) else self._elements(value)

    def _part(self, value: Value, index: int) -> Values:
        if isinstance(value, TupleType) and -len(value.parts) <= index < len(value.parts):
            return value.parts[index]
        if isinstance(value, Allocation):
            expr = value.file.exprs[value.expr]
            if (
                isinstance(expr, ContainerLiteral)
                and expr.kind == "tuple"
                and -len(expr.items) <= index < len(expr.items)
            ):
                before = map(
                    value.file.expr, expr.items[: index + 1] if index >= 0 else expr.items[index:]
                )
                if not any(isinstance(item, Derived) and item.how == "star" for item in before):
                    return self._types.value(value.file, expr.items[index])
        return self._elements(value)

    def _item(self, file: File, index: int) -> Values:
        expr = file.expr(index)
        if isinstance(expr, Derived) and expr.how == "star":
            return self._spread(self.elements, self._types.value(file, expr.value))
        return self._types.value(file, index)

    def added_later(self, written: Allocation) -> Values:
        """Unknown, unless nothing that is done with the container could add to it."""
        file, index = written.file, written.expr
        expr = file.exprs[index]
        if isinstance(expr, ContainerLiteral) and expr.kind in ("tuple", "generator"):
            return NOTHING
        uses = [index]
        for scope, name, _ in file.bound_to(index):
            uses += file.reads(name, scope)
            if file.scopes[scope].kind in ("module", "class"):
                change = r"(\[.*\] *=[^=]|\.(append|extend|insert|add|update|setd)| *[+|]=)"
                changes = rf"{name}(?<!\w{name}){change}"  # with the literal first, it is fast
                search = self._types.model.search
                if search.matching(changes, search.files_containing(name)):
                    return UNKNOWN
                if not scope and self._is_passed_on(file, name):
                    return UNKNOWN
        return NOTHING if all(self._only_reads(file, use) for use in uses) else UNKNOWN

    def _is_passed_on(self, file: File, name: str) -> bool:
        """Whether another file may take a module's variable by a new name, or give it to a call."""
        search, stem = self._types.model.search, module_symbol(file.path).name
        others = [
            p for p in search.files_containing(name) if p != file.path and search.contains(p, stem)
        ]
        others = search.matching(rf"{name}(?: as |[,)])", others)  # the literal first, to be fast
        call = rf"\b(?!(?:{'|'.join(sorted(_READING_CALLS))})\()\w++\(\s*+(?:[\w.]++,\s*+)*?"
        return bool(search.matching(rf"\b{name} as |{call}(?:\w++\.)*{name}[,)]", others))

    def _only_reads(self, file: File, index: int) -> bool:
        for parent in file.parents(index):
            match file.exprs[parent]:
                case Derived() | Operation(op="in" | "==" | "+" | "*"):
                    pass
                case Subscript(stored=None):
                    pass
                case Attribute(name=name, stored=None) if name in _READING_METHODS:
                    pass
                case Call(func=func) if file.last_name(func) in _READING_CALLS:
                    pass
                case _:
                    return False
        return index not in file.returners


def _contents(taking: Callable[[Values], Values], source: Values) -> Values:
    return taking(source)


def _text(values: Values) -> str | None:
    """The one string that these are."""
    only = next(iter(values)) if len(values) == 1 else None
    return only.text if isinstance(only, StringPattern) else None


def concatenated(pieces: list[Values]) -> Values:
    """The strings that joining these gives."""
    choices = [
        {value if isinstance(value, StringPattern) else SOME_STRING for value in piece}
        or {SOME_STRING}
        for piece in pieces
    ]
    count = 1
    for number, choice in enumerate(choices):
        count *= len(choice)
        if count > _MAX_SPELLINGS:
            count //= len(choice)
            choices[number] = {SOME_STRING}
    joined = set()
    for picked in itertools.product(*choices):
        parts: list[str | None] = []
        for part in (part for spelling in picked for part in spelling.parts):
            if parts and (part is None) == (parts[-1] is None):
                parts[-1] = None if part is None else f"{parts[-1]}{part}"
            else:
                parts.append(part)
        joined.add(StringPattern(tuple(parts)))
    return frozenset(joined)


def formatted(pattern: StringPattern, style: str, only_argument: Values = UNKNOWN) -> Values:
    """The strings that `%` or `format` gives."""
    if pattern.text is None:
        return just(SOME_STRING)
    fixed = (_PERCENT_FIELD if style == "%" else _BRACE_FIELD).split(pattern.text)
    filling = only_argument if len(fixed) == 2 else UNKNOWN
    pieces = [piece for text in fixed for piece in (filling, just(StringPattern((text,))))]
    return concatenated(pieces[1:])
