"""torch: the names of a module's attributes that hold state are a checkpoint's keys."""

from __future__ import annotations

from migrate.index.facts import OPAQUE, Attribute, Call, Derived, Name, Subscript
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import (
    Allocation,
    Class,
    ExternalInstance,
    ExternalValue,
    Function,
    Instance,
    StringPattern,
    Value,
    just,
)
from migrate.models.torch import MODULES, REGISTERING, STATE_MAKERS
from migrate.references.model import Model

_PLAIN = ("builtins.bool", "builtins.float", "builtins.int", "builtins.str")


def _is_module(model: Model, cls: Class) -> bool:
    external = model.hierarchy.ancestry(cls).external
    likely = (
        b.startswith("torch.nn.") or b.endswith(("PreTrainedModel", "LightningModule"))
        for b in external
    )
    return any(likely) or model.hierarchy.derives_from(cls, MODULES)


def _is_layer(model: Model, value: Value) -> bool:
    """Whether a value is a module, a parameter or a buffer."""
    if isinstance(value, Instance):
        return _is_module(model, value.cls)
    if not isinstance(value, ExternalInstance | ExternalValue):
        return False
    if value.dotted.startswith("torch.nn."):
        return not value.dotted.startswith(("torch.nn.functional", "torch.nn.init"))
    if isinstance(value, ExternalValue):
        return (
            value.dotted.endswith(("from_pretrained()", "from_config()"))
            and "Model" in value.dotted
        )
    return model.library.derives_from(value.dotted, set(MODULES))


def _is_saved(model: Model, value: Value) -> bool:
    if not _is_layer(model, value):
        return False
    if isinstance(value, Instance):
        return not (value.exact and _is_bare(model, value.cls))
    return not (isinstance(value, ExternalInstance) and _is_stateless(model, value.dotted))


def _is_stateless(model: Model, dotted: str) -> bool:
    """Whether the source of a library's module shows that it has nothing to save."""
    classes = model.library.classes_above(dotted)
    own = [(file, scope) for file, _, scope in classes if file.scopes[scope].name != "Module"]
    is_module = len(own) < len(classes) and bool(own)
    return is_module and not any(_registers(*one) or _holds_objects(*one) for one in own)


def _registers(file: File, scope: int) -> bool:
    body = file.scopes[scope]
    named = {file.last_name(index) for index in range(body.first, body.last)}
    is_custom = {"get_extra_state", "state_dict", "_save_to_state_dict"} & body.bindings.keys()
    return bool(is_custom or named & {*REGISTERING, *STATE_MAKERS, "setattr", "_modules"})


def _holds_objects(file: File, scope: int) -> bool:
    """Whether an attribute of a library's class gets more than a parameter of a plain type."""
    for index in (i for stores in (file.scopes[scope].attributes or {}).values() for i in stores):
        stored = getattr(file.exprs[index], "stored", OPAQUE)
        if type(value := file.expr(stored)) is Call and file.last_name(stored)[:1].isupper():
            return True
        for given in (
            file.scopes[value.scope].bindings.get(value.id, ()) if type(value) is Name else ()
        ):
            is_unknown = given.annotation == OPAQUE and given.value == OPAQUE
            if (
                is_unknown
                or "module"
                in f"{file.last_name(stored)} {file.last_name(given.annotation)}".lower()
            ):
                return True
    return False


def _is_bare(model: Model, cls: Class) -> bool:
    """Whether one of the project's modules holds only numbers, strings and stateless layers."""
    ancestry = model.hierarchy.ancestry(cls)
    if ancestry.is_open or not set(ancestry.external) <= set(MODULES):
        return False
    members = model.interprocedural.members
    names = {name for one in ancestry.classes for name in one.body.attributes or ()}
    held = (value for name in sorted(names) for value in members.value(just(Instance(cls)), name))
    return not any(_registers(one.file, one.scope) for one in ancestry.classes) and all(
        isinstance(value, StringPattern)
        or (
            isinstance(value, ExternalInstance)
            and (value.dotted in _PLAIN or _is_stateless(model, value.dotted))
        )
        for value in held
    )


def _is_called(file: File, index: int) -> bool:
    """Whether a value is called, or one of its items is, as in `for layer in self.layers`."""
    for parent in file.parents(index):
        expr = file.exprs[parent]
        if type(expr) is Call and expr.func == index:
            return True
        if type(expr) is Derived or (type(expr) is Subscript and expr.value == index):
            named = (r for scope, name, _ in file.bound_to(parent) for r in file.reads(name, scope))
            if any(_is_called(file, item) for item in (parent, *named) if item > index):
                return True
    return False


def is_saved_store(model: Model, file: File, store: Attribute) -> bool:
    """Whether `x.name = value` puts a parameter or a submodule on a module."""
    held = model.types.value(file, OPAQUE if store.stored is None else store.stored)
    return any(_is_saved(model, value) for value in held) and any(
        _is_layer(model, owner) for owner in model.types.value(file, store.value)
    )


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    cls = Class(file, symbol.scope)
    if symbol.name not in (cls.body.attributes or ()) or not _is_module(model, cls):
        return None
    held = model.interprocedural.members.value(just(Instance(cls, True)), symbol.name)
    # Whatever it holds, an attribute that is called like a layer is most likely one.
    is_called = (
        not all(isinstance(value, ExternalInstance | Instance | Allocation) for value in held)
        and any(
            cls.body.first <= index < cls.body.last and _is_called(file, index)
            for index in file.facts.attributes.get(symbol.name, ())
        )
        and not any(isinstance(value, Function) for value in held)
    )
    if is_called or any(_is_saved(model, value) for value in held):
        return "a key in every saved checkpoint (`state_dict`) of this module"
    return None
