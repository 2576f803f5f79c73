"""What a string names at one sink of the flow graph. Everywhere else it is data."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from migrate import models
from migrate.flow.nodes import KEY, Level, Sink
from migrate.index.facts import Attribute, Call, Operation, Subscript
from migrate.index.file import File
from migrate.index.symbols import ANYWHERE, NOWHERE, Resolution
from migrate.infer import frameworks
from migrate.infer.containers import union
from migrate.infer.frameworks.framework import Argument
from migrate.infer.values import (
    NOTHING,
    UNKNOWN,
    Class,
    ClassObject,
    Collection,
    FieldName,
    Function,
    Instance,
    Module,
    Value,
    Values,
    just,
)
from migrate.models.reflection import ATTRIBUTE_SINKS, HOOKS
from migrate.models.stdlib import KEYED_METHODS, TAKING_KEYWORDS
from migrate.references import keys
from migrate.resolve.namespaces import module_symbol

if TYPE_CHECKING:
    from migrate.references.model import Model


class Meaning(NamedTuple):
    target: Resolution = NOWHERE
    is_store: bool = False
    also: Literal["", "output", "lookup"] = ""  # it is stored or looked up as a key of data


class KeyUse(NamedTuple):
    """`container[key]`, `container.get(key)` or `key in container`."""

    container: int
    key: int
    is_store: bool


def key_use(file: File, index: int) -> KeyUse | None:
    match expr := file.expr(index):
        case Subscript():
            return KeyUse(expr.value, expr.index, expr.stored is not None)
        case Operation(op="in", operands=[key, container, *_]):
            return KeyUse(container, key, False)
        case Call(args=[key, *_]) if type(method := file.expr(expr.func)) is Attribute:
            if method.name in KEYED_METHODS:
                return KeyUse(method.value, key, method.name == "setdefault")
    return None


def as_key(sink: Sink) -> KeyUse | None:
    """The lookup or store, if the string is its key."""
    is_operand = sink.how in ("index", "argument", "operand") and not sink.path
    found = key_use(sink.file, sink.by) if is_operand else None
    return found if found and found.key == sink.held else None


class Sinks:
    """Each answer looks at the one sink, and follows nothing further."""

    def __init__(self, model: Model) -> None:
        self._model, self._meanings = model, cache(self._meaning)

    def meaning(self, sink: Sink, name: str) -> Meaning:
        return self._meanings(Sink(*sink[:5]), name)

    def _meaning(self, sink: Sink, name: str) -> Meaning:
        model, file, path = self._model, sink.file, sink.path
        if sink.how == "declared" and path[-1:] == (KEY,):
            held = model.types.declared(file, sink.by)
            for level in path[:-1]:
                held = union(self._inside(value, level) for value in held)
            return Meaning(Resolution.union(keys.of_table(model, value, name) for value in held))
        if sink.how == "unpacked" and path == (KEY,):
            return Meaning(model.direct_keywords.target(file, sink.by, name))
        if sink.how == "stored" and path == (KEY,) and file.last_name(sink.by) == "__dict__":
            return Meaning(keys.in_table(model, file, sink.by, name), True)
        if sink.how == "stored" and path:
            for scope, bound, _ in file.bound_to(sink.by):
                if bound in ("__slots__", "__match_args__"):
                    return Meaning(
                        model.types.members.target(just(Instance(Class(file, scope))), name)
                    )
        by = file.expr(sink.by) if sink.how in ("argument", "operand") else None
        if type(by) is Call and (found := self._of_argument(sink, by, name)):
            return found
        if (
            type(by) is Operation
            and by.op in ("==", "in")
            and (found := self._compared(sink, by, name))
        ):
            return found
        if use := as_key(sink):
            target = keys.in_table(model, file, use.container, name)
            if target.symbols or target.is_doubtful:
                return Meaning(target, use.is_store)
            return Meaning(also="output" if use.is_store else "lookup")
        return Meaning()

    def _inside(self, value: Value, level: Level) -> Values:
        """What a declared container holds."""
        model = self._model
        if isinstance(value, Collection):
            return value.values if level.kind == "value" else value.items
        if isinstance(value, Instance) and model.hierarchy.is_typed_dict(value.cls):
            fields = [one for one in model.calls.fields(value.cls) if level.slot in (None, one)]
            return union(model.types.members.value(just(value), field) for field in fields)
        return NOTHING

    def _compared(self, sink: Sink, by: Operation, name: str) -> Meaning | None:
        model, file, path = self._model, sink.file, sink.path
        other = by.operands[by.operands[0] == sink.held]
        if len(path) > 1 or (path and path[0].kind == "value"):
            return None
        found = keys.in_namespace(model, self._named(file, other), name)
        if path == (KEY,) and not (found.symbols or found.unknown):  # as with `asdict(x)`
            values = model.types.value(file, other)
            found = Resolution.union(keys.of_table(model, value, name) for value in values)
            return Meaning(found) if found.symbols else None
        return Meaning(found) if found.symbols or found.unknown else None

    def _named(self, file: File, index: int) -> Values:
        """The objects whose members' names an expression holds."""
        types, expr = self._model.types, file.expr(index)
        scope = file.scopes[file.scope_of(index)]
        owners = union(v.of for v in types.value(file, index) if isinstance(v, FieldName))
        if type(expr) is Call and file.path_of(expr.func) == "dir":
            return types.value(file, expr.args[0]) if expr.args else just(Module(file.path))
        if type(expr) is Attribute and expr.name == "name":
            members = (v for v in types.value(file, expr.value) if isinstance(v, Instance))
            return owners | {member for member in members if types.members.is_enum(member.cls)}
        if scope.name in HOOKS and file.path_of(index) in [p.name for p in scope.parameters[1:2]]:
            return just(Instance(Class(file, file.enclosing(file.scope_of(index)))))
        return owners

    def _of_argument(self, sink: Sink, call: Call, name: str) -> Meaning | None:
        model, file, path = self._model, sink.file, sink.path
        given = Argument(file, sink.by, sink.held, path == (KEY,))
        if (known := frameworks.argument_target(model, given, name)) is not None:
            return Meaning(known)
        keyword = next((k.name for k in call.keywords if k.value == sink.held), None)
        site, method = model.sites.at(file, sink.by), file.expr(call.func)
        if path and keyword in ("spec", "spec_set"):  # a mock's attributes
            return Meaning(ANYWHERE)
        if path == (KEY,):
            if type(method) is Attribute and method.name == "update":
                return Meaning(keys.in_table(model, file, method.value, name), True)
            if (
                keyword in ("kwargs", "kwds", "update")
                or file.last_name(sink.by) in TAKING_KEYWORDS
            ):
                return Meaning(self._for_callable_beside(file, call, name))
            if site and site.kind == "define":
                bases = model.types.containers.elements(model.types.value(file, site.owner))
                return Meaning(model.types.members.target(bases, name), True)
        if not path and (rows := self._ordered_by(file, sink.by)):
            found = Resolution.union(keys.of_table(model, row, name) for row in rows)
            return Meaning(found) if found.symbols and not rows & UNKNOWN else None
        if path or site is None or sink.held not in site.names:
            return None
        if site.kind == "import":
            return Meaning(
                Resolution.of(*map(module_symbol, model.modules.resolve(file.path, name)))
            )
        if site.kind in ATTRIBUTE_SINKS:
            found = model.types.members.target(model.sites.owners(site), name)
            return Meaning(found, site.kind == "set")
        return Meaning(also="lookup") if site.kind == "outside" else None

    def _ordered_by(self, file: File, getter: int) -> Values:
        """The items of `rows`, in `sorted(rows, key=itemgetter(...))` and its kin."""
        types = self._model.types
        for index in file.parents(getter) if file.last_name(getter) == "itemgetter" else ():
            call = file.exprs[index]
            is_ordering = type(call) is Call and file.path_of(call.func) in ("sorted", "min", "max")
            if is_ordering and type(call) is Call and len(call.args) == 1:
                return types.containers.elements(types.value(file, call.args[0]))
        return NOTHING

    def _for_callable_beside(self, file: File, call: Call, name: str) -> Resolution:
        """`Thread(target=work, kwargs={...})` and `model.copy(update={...})`."""
        model, func = self._model, file.expr(call.func)
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        if type(func) is Attribute and func.name in models.SELF_METHODS:
            return model.types.members.target(model.types.value(file, func.value), name)
        values = union(model.types.value(file, one) for one in given)
        callables = frozenset(v for v in values if isinstance(v, Function | ClassObject))
        accepted = model.direct_keywords.accepted
        return Resolution.union(accepted(f, name) for f in model.calls.functions(callables))
