"""What a key of a dict refers to: an attribute in `vars(x)`, a field of a TypedDict, a keyword."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.flow.nodes import KEY, Node, parameter_nodes
from migrate.index.file import File
from migrate.index.symbols import ANYWHERE, NOWHERE, Resolution, Symbol
from migrate.infer import frameworks
from migrate.infer.values import (
    NOTHING,
    UNKNOWN,
    Allocation,
    AttributeDict,
    Class,
    ClassObject,
    External,
    ExternalValue,
    Function,
    Instance,
    Keywords,
    Locals,
    Value,
    Values,
    just,
)
from migrate.resolve.namespaces import module_symbol

if TYPE_CHECKING:
    from migrate.references.model import Model

TYPED_DICTS = ("typing.TypedDict", "typing_extensions.TypedDict")
_SIGNATURES = ("inspect.signature", "inspect.getfullargspec")


def tables(model: Model, file: File, container: int) -> Values:
    """What an expression may be that is asked for a key."""
    values = model.types.value(file, container)
    if values & UNKNOWN:
        values = model.interprocedural.value(file, container)
    return values | _pickled(model, file, container)


def in_table(model: Model, file: File, container: int, name: str) -> Resolution:
    """What `container["name"]` is, going by the kind of container alone."""
    values = tables(model, file, container)
    found = [of_table(model, value, name) for value in values]
    found.append(frameworks.key_target(model, file, container, name))
    if any(isinstance(v, ExternalValue) and v.dotted.startswith(_SIGNATURES) for v in values):
        found.append(model.keywords.of_signature(file, container, name))
    if _is_class_namespace(model, file, container):
        found.append(ANYWHERE)
    return Resolution.union(found)


def of_table(model: Model, value: Value, name: str) -> Resolution:
    if isinstance(value, AttributeDict):
        return in_namespace(model, value.of or UNKNOWN, name)
    if isinstance(value, Instance) and model.hierarchy.derives_from(value.cls, TYPED_DICTS):
        return Resolution(model.hierarchy.member(value.cls, name).symbols)
    if isinstance(value, Keywords):
        return model.direct_keywords.unpacked_field(value.function, name)
    if isinstance(value, External) and value.dotted == "sys.modules":
        return Resolution.of(*map(module_symbol, model.modules.resolve("", name)))
    if isinstance(value, ClassObject) and model.types.members.is_enum(value.cls):
        return Resolution(model.hierarchy.member(value.cls, name).symbols)
    return NOWHERE


def in_namespace(model: Model, owners: Values, name: str) -> Resolution:
    """What a name is among the attributes of these objects, or in `locals()`."""
    found = []
    for owner in owners:
        if not isinstance(owner, Locals):
            found.append(model.types.members.target(just(owner), name))
        elif name in owner.file.scopes[owner.scope].bindings:
            found.append(Resolution.of(Symbol(owner.file.path, owner.scope, name)))
    return Resolution.union(found)


def origins(model: Model, values: Values) -> list[Node]:
    """Where these dicts are made, as holders of a key."""
    found = []
    for value in values:
        if isinstance(value, Allocation) and model.types.containers.is_dict(value):
            found.append(Node(value.file, value.expr, (KEY,)))
        elif isinstance(value, Keywords):
            function = value.function
            found += parameter_nodes(function, function.body.parameters[-1].name, (KEY,))
    return sorted(found, key=lambda node: (node.file.path, node.expr))


def is_metaclass(model: Model, cls: Class) -> bool:
    bases = model.hierarchy.ancestry(cls).external if cls.body.kind == "class" else ()
    return any(base == "builtins.type" or base.endswith("Meta") for base in bases)


def _is_class_namespace(model: Model, file: File, index: int) -> bool:
    """Whether an expression is the body of a new class, as its metaclass gets it."""
    scope = file.scope_of(index)
    body = file.scopes[scope]
    if body.name not in ("__new__", "__init__") or len(body.parameters) < 4:
        return False
    is_named = file.path_of(index) == body.parameters[3].name
    return is_named and is_metaclass(model, Class(file, file.enclosing(scope)))


def _pickled(model: Model, file: File, index: int) -> Values:
    """What `__setstate__` gets: the result of `__getstate__`, or else the attributes."""
    scope, types = file.scope_of(index), model.types
    body = file.scopes[scope]
    states = [parameter.name for parameter in body.parameters[1:2]]
    if body.name != "__setstate__" or file.path_of(index) not in states:
        return NOTHING
    own = just(Instance(Class(file, file.enclosing(scope))))
    hooks = frozenset(
        v for v in types.members.value(own, "__getstate__") if isinstance(v, Function)
    )
    return types.results.of(hooks) if hooks else just(AttributeDict(own))
