"""Where a value leaves the project's sight, and what may then be done with it."""

from __future__ import annotations

from typing import NamedTuple

from migrate.flow.graph import Use
from migrate.index.facts import OPAQUE, Attribute, Call, Operation, Subscript
from migrate.index.file import File
from migrate.infer.containers import union
from migrate.infer.dynamic import named_access
from migrate.infer.values import (
    UNKNOWN,
    Class,
    ClassObject,
    External,
    ExternalInstance,
    ExternalValue,
    Function,
    Inherited,
    Values,
)
from migrate.models import liveness
from migrate.refactor.prune.dynamic.object_flow import MAKER
from migrate.references.model import Model

# These look at no member but the special ones.
_BLIND = liveness.Names(
    "typing.* typing_extensions.* dataclasses.* copy.* functools.* itertools.* weakref.* abc.*",
    "collections.* unittest.mock.patch.* pytest.*",
)
_CALLS_PROTOCOLS = ("builtins.print", "builtins.dict", "builtins.dict.update")
_CONTAINER_METHODS = frozenset(
    {*dir(list), *dir(dict), *dir(set), *dir(str), "appendleft", "put", "put_nowait"}
    | {"debug", "info", "warning", "error", "exception", "set_result"}
)
_REPLACING = frozenset({"patch", "object", "multiple", "setattr", "__setattr__", "setitem"})
_MOCKED = frozenset({"return_value", "side_effect", "wraps", "__class__", "__bases__"})


class Handover(NamedTuple):
    to: str  # in words
    is_curious: bool = False  # it may use any public member; else those that libraries ask for
    library: str = ""  # the one that gets it, if that is known
    stands_in: bool = False  # it may take the place of an object of any other class
    is_base: bool = False  # the class may be mixed with any other


UNSEEN = Handover("code that the analysis cannot follow")


def handover(model: Model, use: Use) -> Handover | None:
    """None if the value stays in the project's code, or goes where no member is looked at."""
    if use.how == "inherited":
        return Handover("a class whose bases are computed", stands_in=True, is_base=True)
    if use.how == "returned":
        return _as_replacement(model, Function(use.file, use.by), use)
    if use.how == "described":
        return _to_reader(model, use.file, use.by)
    file, by = use.file, use.file.expr(use.by)
    if use.how in ("index", "compared"):
        others = by.operands if type(by) is Operation else [getattr(by, "value", OPAQUE)]
        return _to_operator(model, file, [other for other in others if other != use.held])
    if use.how == "lost":
        function = file.returners.get(use.held)
        if function is not None and (caller := _outside_caller(model, file, function)):
            return _to(caller)
        return UNSEEN
    if use.how == "stored":
        if isinstance(by, Attribute | Subscript) and by.stored == use.held:
            if type(by) is Attribute and by.name in _MOCKED:
                return Handover(f"`{by.name}`", stands_in=True)
            if file.path_of(by.value) == "sys.modules":
                return Handover("`sys.modules`", True, stands_in=True)
            owner = _among(model, model.types.value(file, by.value), is_store=True)
            return owner or (_to_descriptor(model, file, use.by) if type(by) is Attribute else None)
        scope = file.scope_of(use.held)
        is_class = file.scopes[scope].kind == "class"
        return _through_base(model, Class(file, scope)) if is_class else None
    if use.how in ("argument", "unpacked") and type(by) is Call:
        return _to_callee(model, use, by)
    return None


def _to_callee(model: Model, use: Use, call: Call) -> Handover | None:
    file, called = use.file, use.file.last_name(call.func)
    shape = named_access(file, call)
    if shape and use.held == shape.receiver:
        return None
    if file.path_of(call.func) in ("type", "types.new_class") and len(call.args) > 1:
        return Handover(f"`{called}`", stands_in=True, is_base=use.held == call.args[1])
    if _replaces(file, call, use.held):
        owner = shape and _among(model, model.types.value(file, shape.receiver), is_store=True)
        return (owner or Handover(f"`{called}`"))._replace(stands_in=True)
    callees = model.types.value(file, call.func)
    if found := _among(model, callees):
        # As in `Thread(target=lib.run, args=(x,))`, it may be meant for another argument.
        others = (*call.args, *(k.value for k in call.keywords)) if not found.is_curious else ()
        runners = (_among(model, _functions(model, file, index)) for index in others)
        return next((runner for runner in runners if runner and runner.is_curious), found)
    if callees & UNKNOWN and not any(model.calls.receiving(file, use.by, use.held)):
        is_method = type(file.expr(call.func)) is Attribute
        is_foreign = is_method and called not in _CONTAINER_METHODS
        is_foreign = is_foreign and not called.startswith("assert")
        is_foreign = is_foreign and not model.classes_defining(called)
        return Handover(f"the unknown `{called or 'function'}`", is_foreign)
    return None


def _to_reader(model: Model, file: File, scope: int) -> Handover | None:
    """The library that may read a definition's annotations and defaults."""
    found = _to(name) if (name := _outside_decorator(model, file, scope)) else None
    if file.scopes[scope].kind == "class":
        found = found or _through_base(model, Class(file, scope))
    return _incurious(found)


def _to_operator(model: Model, file: File, others: list[int]) -> Handover | None:
    """`table[x]`, `x in table` and `other == x` may run a library's code."""
    values = union(model.types.value(file, other) for other in others)
    return _incurious(_among(model, values, is_store=True))


def _to_descriptor(model: Model, file: File, store: int) -> Handover | None:
    held = (
        model.types.value(model.files[symbol.path], binding.value)
        for symbol in model.types.members.of_attribute(file, store).symbols
        if symbol.scope > 0
        for binding in model.files[symbol.path].scopes[symbol.scope].bindings.get(symbol.name, ())
        if binding.kind == "assign"
    )
    return _incurious(_among(model, union(held), is_store=True))


def _incurious(given: Handover | None) -> Handover | None:
    return given and given._replace(is_curious=False)


def _as_replacement(model: Model, function: Function, use: Use) -> Handover | None:
    """A class decorator or a metaclass may give something else than the class that was asked."""
    file, name = function.file, function.body.name
    owner = Class(file, file.enclosing(function.scope))
    if name == "__call__" and owner.body.kind == "class":
        replaces = model.hierarchy.derives_from(owner, ("builtins.type", "abc.ABCMeta"))
    else:
        is_class = use.wrap == MAKER and function.body.kind == "function"
        replaces = is_class and bool(model.calls.decorated(function))
    return Handover(f"`{name}`", stands_in=True) if replaces else None


def _functions(model: Model, file: File, index: int) -> Values:
    """The libraries' functions that an argument plainly names."""
    bindings = file.scopes[0].bindings.get(file.path_of(index).partition(".")[0], ())
    is_import = any(binding.kind == "import" for binding in bindings)
    values = model.types.value(file, index) if is_import else ()
    return frozenset(v for v in values if isinstance(v, External) and v.dotted.islower())


def _replaces(file: File, call: Call, given: int) -> bool:
    """Whether a call puts an argument where code counts on something else."""
    path = file.path_of(call.func)
    called = path.rpartition(".")[2]
    if called in _REPLACING:
        return "patch" in path or "setattr" in called
    return path.endswith(".__dict__.update") or any(
        keyword.value == given and keyword.name in _MOCKED for keyword in call.keywords
    )


def _among(model: Model, values: Values, *, is_store: bool = False) -> Handover | None:
    found = []
    for value in values:
        if isinstance(value, External | ExternalInstance | ExternalValue):
            found.append(_to(value.dotted))
        elif isinstance(value, Inherited):
            found.append(_through_base(model, value.cls))
        elif isinstance(value, ClassObject) and not is_store:
            if not any(model.calls.constructors(value.cls)):
                found.append(_through_base(model, value.cls))
    return max(filter(None, found), key=lambda one: (one.is_curious, one.to), default=None)


def _through_base(model: Model, cls: Class) -> Handover | None:
    found = filter(None, map(_to, model.hierarchy.ancestry(cls).external))
    return max(found, key=lambda one: one.is_curious, default=None)


def _to(dotted: str) -> Handover | None:
    plain = dotted.replace("()", "")
    if plain in liveness.CURIOUS:
        return Handover(f"`{dotted}`", True, plain)
    if plain in _BLIND or (plain.startswith("builtins.") and plain not in _CALLS_PROTOCOLS):
        return None
    return Handover(f"`{dotted}`", plain not in liveness.INCURIOUS, plain)


def _outside_caller(model: Model, file: File, function: int) -> str:
    """The library that calls a function, and so gets what it returns."""
    owner = file.enclosing(function)
    if file.scopes[owner].kind == "class":
        name = file.scopes[function].name
        if caller := model.hierarchy.library_owner(Class(file, owner), name):
            return caller
    return _outside_decorator(model, file, function)


def _outside_decorator(model: Model, file: File, scope: int) -> str:
    decorators = model.decorators(file, scope)
    known = liveness.HARMLESS_DECORATORS, liveness.MEMBER_DECORATORS
    unknown = (name for name in decorators if not any(name in names for names in known))
    return next((n for n in unknown if not model.modules.resolve("", n.partition(".")[0])), "")
