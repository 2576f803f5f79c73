"""Attributes that are reached by a string: `getattr` and its kin, `vars(x)[...]`, `globals()`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from migrate.index.facts import OPAQUE, Attribute, Call, Subscript
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.infer.values import UNKNOWN, AttributeDict, Values
from migrate.models.stdlib import KEYED_METHODS

if TYPE_CHECKING:
    from migrate.infer.inference import Inference

_OBJECT_THEN_NAME = frozenset(
    {"getattr", "setattr", "hasattr", "delattr", "getattr_static", "spy"}
    | {"__getattribute__", "__getattr__", "__setattr__", "__delattr__"}
)
_NAME_ONLY = frozenset({"attrgetter", "methodcaller"})
# torch.nn.Module's ways to set and get an attribute by name.
REGISTERING = frozenset({"register_buffer", "register_parameter", "register_module", "add_module"})
_ON_RECEIVER = REGISTERING | {"get_submodule", "get_parameter", "get_buffer"}
TABLES = ("vars", "globals", "locals", "__dict__", "__globals__")


class NamedAccess(NamedTuple):
    """The shape of a call such as `getattr(receiver, name)`."""

    receiver: int  # OPAQUE when it is not given there
    names: list[int]
    is_store: bool


class Access(NamedTuple):
    """An attribute access whose name is not a literal."""

    file: File
    expr: int
    receivers: Values
    names: Values  # Spelling, FieldName, or unknown
    is_store: bool

    @property
    def line(self) -> int:
        return self.file.line(self.expr)


def named_access(file: File, call: Call) -> NamedAccess | None:
    called, func, args = file.last_name(call.func), file.expr(call.func), call.args
    is_store = "setattr" in called or called in REGISTERING
    if called in _NAME_ONLY:
        return NamedAccess(OPAQUE, args if called == "attrgetter" else args[:1], False)
    is_method = called in _ON_RECEIVER or (called.startswith("__") and len(args) == 1 + is_store)
    if type(func) is Attribute and is_method and called in _ON_RECEIVER | _OBJECT_THEN_NAME:
        return NamedAccess(func.value, args[:1], is_store)
    if called in _OBJECT_THEN_NAME or file.path_of(call.func).endswith("patch.object"):
        by_keyword = [k.value for k in call.keywords if k.name in ("attribute", "name")]
        args = args or [k.value for k in call.keywords if k.name == "target"]
        if args and file.text(args[0]) is None and (names := args[1:2] or by_keyword):
            return NamedAccess(args[0], names, is_store)
    return None


def accesses(
    types: Inference, file: File, is_wanted: Callable[[Values], bool] = lambda names: True
) -> Iterator[Access]:
    """Each place in a file where a computed name picks an attribute.

    Receivers are costly to work out, so `is_wanted` can turn a place down by its names.
    """

    def mentions(*words: str) -> Iterator[int]:
        for word in words:
            yield from file.facts.names.get(word, ())
            yield from file.facts.attributes.get(word, ())

    for mention in mentions(*sorted(_OBJECT_THEN_NAME | _NAME_ONLY), "object"):
        for index in calls_of(file, mention):
            call = file.exprs[index]
            shape = named_access(file, call) if type(call) is Call else None
            for name in shape.names if shape else ():
                if shape and file.text(name) is None and is_wanted(types.value(file, name)):
                    receivers = types.value(file, shape.receiver) or UNKNOWN
                    yield Access(file, index, receivers, types.value(file, name), shape.is_store)
    for mention in mentions(*TABLES):
        for table in (mention, *calls_of(file, mention)):
            for user, held in _holders(types, file, table):
                for index, key, is_store in _lookups(user, held):
                    if user.text(key) is None and is_wanted(names := types.value(user, key)):
                        values = types.value(file, table)
                        for value in (one for one in values if isinstance(one, AttributeDict)):
                            yield Access(user, index, value.of, names, is_store)


def _holders(types: Inference, file: File, table: int) -> Iterator[tuple[File, int]]:
    """A namespace's dict, and the reads of the variables and parameters that it is put in."""
    yield file, table
    for scope, name, _ in file.bound_to(table):
        yield from ((file, read) for read in file.reads(name, scope))
    for parent in file.parents(table) if file.last_name(table) == "globals" else ():
        if type(call := file.exprs[parent]) is Call and call.func != table:
            for function, name in types.model.calls.receiving(file, parent, table):
                reads = function.file.reads(name, function.scope)
                yield from ((function.file, read) for read in reads)


def _lookups(file: File, table: int) -> Iterator[tuple[int, int, bool]]:
    """Each expression that looks a key up in a dict, the key, and whether it stores."""
    for parent in file.parents(table):
        expr = file.exprs[parent]
        if type(expr) is Subscript and expr.value == table:
            yield parent, expr.index, expr.stored is not None
        elif type(expr) is Attribute and expr.name in KEYED_METHODS:
            for index in calls_of(file, parent):
                if type(call := file.exprs[index]) is Call and call.args:
                    yield index, call.args[0], False
