"""What a type annotation promises. A declared class stands for its subclasses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.facts import NONE, ContainerLiteral, Operation, Subscript
from migrate.index.file import File
from migrate.infer.containers import union
from migrate.infer.values import (
    NOTHING,
    SOME_STRING,
    UNKNOWN,
    Class,
    ClassObject,
    Collection,
    External,
    ExternalInstance,
    Instance,
    StringPattern,
    TupleType,
    TypeExpression,
    Value,
    Values,
    just,
)

if TYPE_CHECKING:
    from migrate.infer.inference import Inference

_TYPING = ("typing", "typing_extensions", "builtins", "collections", "collections.abc")
_FIRST_ARGUMENT = frozenset(
    {"Annotated", "ClassVar", "Final", "Required", "NotRequired", "ReadOnly", "Awaitable", "Unpack"}
)
_KINDS = {
    **dict.fromkeys(("dict", "Dict", "Mapping", "MutableMapping", "OrderedDict"), "dict"),
    **dict.fromkeys(("defaultdict", "DefaultDict"), "dict"),
    **dict.fromkeys(("list", "List", "Sequence", "MutableSequence", "Collection"), "list"),
    **dict.fromkeys(("set", "Set", "frozenset", "FrozenSet", "AbstractSet"), "set"),
    **dict.fromkeys(("deque", "Deque"), "deque"),
    **dict.fromkeys(("tuple", "Tuple"), "tuple"),
    **dict.fromkeys(("Iterable", "Iterator", "Generator"), "generator"),
    **dict.fromkeys(("AsyncIterable", "AsyncIterator", "AsyncGenerator"), "generator"),
}
_MAX_DEPTH = 8


def declared(types: Inference, file: File, index: int, depth: int = 0) -> Values:
    expr = file.expr(index)
    if index == NONE:
        return NOTHING
    if expr is None or getattr(expr, "op", "") == "*" or depth > _MAX_DEPTH:
        return UNKNOWN
    if isinstance(expr, Operation | ContainerLiteral):
        members = expr.operands if isinstance(expr, Operation) else expr.items
        return union(declared(types, file, member, depth + 1) for member in members)
    if isinstance(expr, Subscript):
        inner = file.expr(expr.index)
        is_tuple = isinstance(inner, ContainerLiteral) and inner.kind == "tuple"
        arguments = (
            inner.items if isinstance(inner, ContainerLiteral) and is_tuple else [expr.index]
        )
        found = types.value(file, expr.value) or UNKNOWN
        return union(_applied(types, file, index, origin, arguments, depth) for origin in found)
    found = types.value(file, index) or UNKNOWN
    return union(_applied(types, file, index, origin, [], depth) for origin in found)


def _applied(
    types: Inference, file: File, index: int, origin: Value, arguments: list[int], depth: int
) -> Values:
    def argument(number: int) -> Values:
        has = number < len(arguments)
        return declared(types, file, arguments[number], depth + 1) if has else UNKNOWN

    if isinstance(origin, ClassObject):
        is_structural = types.model.hierarchy.is_protocol(origin.cls)
        return just(Instance(origin.cls)) | (UNKNOWN if is_structural else NOTHING)
    if isinstance(origin, TypeExpression):
        return declared(types, origin.file, origin.expr, depth + 1)
    if not isinstance(origin, External):
        return UNKNOWN
    module, _, name = origin.dotted.rpartition(".")
    if module not in _TYPING:
        return just(ExternalInstance(origin.dotted))
    if name in ("Optional", "Union"):
        return union(map(argument, range(len(arguments)))) if arguments else UNKNOWN
    if name in _FIRST_ARGUMENT:
        return argument(0)
    if name in ("type", "Type"):
        classes = (
            ClassObject(v.cls, False) if isinstance(v, Instance) else None for v in argument(0)
        )
        return union(UNKNOWN if cls is None else just(cls) for cls in classes)
    if name == "Literal":
        texts = [file.text(one) for one in arguments]
        return union(UNKNOWN if text is None else just(StringPattern((text,))) for text in texts)
    if name == "Self":
        return _own_class(file, index)
    if name == "str":
        return just(SOME_STRING)
    kind = _KINDS.get(name)
    if kind == "tuple" and arguments and arguments[-1] >= NONE:  # no `...`
        return just(TupleType(tuple(map(argument, range(len(arguments))))))
    if kind:
        return just(Collection(kind, argument(0), argument(1) if kind == "dict" else NOTHING))
    is_concrete = module in ("builtins", "collections") and name not in ("object", "callable")
    return just(ExternalInstance(origin.dotted)) if is_concrete else UNKNOWN


def _own_class(file: File, index: int) -> Values:
    scope = file.around(file.scope_of(index), "class")
    return UNKNOWN if scope is None else just(Instance(Class(file, scope)))
