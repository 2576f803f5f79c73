"""torch: calling a module runs `forward`, and its attributes' names are a checkpoint's keys."""

from __future__ import annotations

from migrate.index.facts import OPAQUE, Attribute, Call, Derived, Subscript
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import (
    Allocation,
    Class,
    ExternalInstance,
    ExternalValue,
    Function,
    Instance,
    Value,
    just,
)
from migrate.models.torch import MODULES
from migrate.references.model import Model

# Layers with nothing to save.
_STATELESS = ("Dropout", "ReLU", "GELU", "SiLU", "Identity", "Softmax", "Sigmoid", "Tanh", "Loss")


def _is_module(model: Model, cls: Class) -> bool:
    external = model.hierarchy.ancestry(cls).external
    likely = (
        b.startswith("torch.nn.") or b.endswith(("PreTrainedModel", "LightningModule"))
        for b in external
    )
    return any(likely) or model.hierarchy.derives_from(cls, MODULES)


def _is_saved(model: Model, value: Value) -> bool:
    if isinstance(value, Instance):
        return _is_module(model, value.cls)
    if not isinstance(value, ExternalInstance | ExternalValue) or value.dotted.endswith(_STATELESS):
        return False
    if value.dotted.startswith("torch.nn."):
        return not value.dotted.startswith(("torch.nn.functional", "torch.nn.init"))
    if isinstance(value, ExternalValue):
        return (
            value.dotted.endswith(("from_pretrained()", "from_config()"))
            and "Model" in value.dotted
        )
    return model.library.derives_from(value.dotted, set(MODULES))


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
        _is_saved(model, owner) for owner in model.types.value(file, store.value)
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
