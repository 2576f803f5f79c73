"""After a method is pulled up, each call must reach the definitions that it did, in order."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from migrate.findings import Finding, Place
from migrate.index.facts import Attribute, Call, Name
from migrate.index.outline import is_special
from migrate.infer.ordering import method_order
from migrate.infer.values import Class
from migrate.models.liveness import is_plain_base
from migrate.refactor.move.checks.relocation import FORCE, Moved, Relocation, refusal
from migrate.refactor.move.checks.version import Version
from migrate.refactor.rename.checks.handovers import Handovers
from migrate.references.model import Model

_MANGLED = re.compile(r"__\w*(?<!__)")
_FOR_SUBCLASSES = ("__init_subclass__", "__class_getitem__")


def method_faults(relocation: Relocation, moved: Moved) -> Iterator[Finding]:
    """All is asked of the project before, so `base` is the class as it was then."""
    old, new, model = moved.old, moved.new, relocation.before.model
    origin, name = Class(old.file, old.statement.scope), old.names[0]
    wanted = relocation.old_path(new.path), new.file.owner(new.statement.scope)
    above = model.hierarchy.ancestry(origin).classes[1:]
    base = next(
        (one for one in above if (one.file.path, one.file.owner(one.scope)) == wanted), None
    )
    if base is None:
        title = new.file.scopes[new.statement.scope].name
        message = f"`{name}` moves to `{title}`, which is no base class of `{origin.body.name}`"
        yield refusal("override", old.place, message, "Make it one first.")
        return
    for place, message in (
        *_lookup_faults(model, origin, base, name, old.place),
        *_body_faults(model, relocation, moved, origin, base),
        *_making_faults(relocation, origin, base, name, old.place),
        *_reflection_faults(relocation, origin, base, name, old.place),
    ):
        related = [(old.place, "the method that moves")] * (place != old.place)
        yield refusal("override", place, message, FORCE, *related)


def _defines(model: Model, one: Class | str, name: str) -> bool:
    if isinstance(one, Class):
        return any(binding.kind != "declare" for binding in one.body.bindings.get(name, ()))
    members = model.library.members(one)
    return name in members.names or not members.is_complete


def _title(one: Class | str) -> str:
    return one.body.name if isinstance(one, Class) else one


def _place(model: Model, one: Class | str, name: str, otherwise: Place) -> Place:
    return model.place_of(one.member(name)) if isinstance(one, Class) else otherwise


def _lookup_faults(
    model: Model, origin: Class, base: Class, name: str, place: Place
) -> Iterator[tuple[Place, str]]:
    if _defines(model, base, name):
        yield _place(model, base, name, place), f"`{base.body.name}` has a `{name}` already"
        return
    is_property = model.kind(origin.member(name)) == "property"
    for cls in dict.fromkeys((base, origin, *model.hierarchy.subclasses(base))):
        if base not in model.hierarchy.ancestry(cls).classes:
            continue
        own = model.place(cls.file.path, cls.body.at)
        if (order := method_order(model, cls)) is None:
            yield own, f"the order of the bases of `{cls.body.name}` cannot be worked out"
            continue
        was = [one for one in order if _defines(model, one, name)]
        now = [origin if one == base else one for one in order if one == base or one in was]
        if origin in order:
            now.remove(origin)
        if differing := [(a, b) for a, b in zip(was, now, strict=False) if a != b]:
            first, second = (
                base if one == origin else one for one in (differing[0][0], differing[0][1])
            )
            other = second if first == base else first
            verb = "before the moved one" if first == base else "only after the moved one"
            message = f"`{cls.body.name}` would get `{_title(other)}.{name}` {verb}"
            yield _place(model, other, name, own), message
        elif origin not in order and not was:
            yield from _gain_faults(cls, base, name, own, order, is_property=is_property)


def _gain_faults(
    cls: Class, base: Class, name: str, place: Place, order: list[Class | str], *, is_property: bool
) -> Iterator[tuple[Place, str]]:
    """A class that had no such member gets one."""
    classes, title = [one for one in order if isinstance(one, Class)], cls.body.name
    is_found = is_special(name) or name.startswith(("test", "visit_", "do_", "setUp", "tearDown"))
    if is_found and (cls != base or name in _FOR_SUBCLASSES):
        yield place, f"`{title}` would get `{name}` too, which is called without being named"
    elif any("__getattr__" in one.body.bindings for one in classes):
        yield place, f"`{title}` would get `{name}`, for which its `__getattr__` answers now"
    elif is_property and any(name in (one.body.attributes or ()) for one in classes):
        yield place, f"`{title}` would get the property `{name}`, and sets an attribute so named"


def _body_faults(
    model: Model, relocation: Relocation, moved: Moved, origin: Class, base: Class
) -> Iterator[tuple[Place, str]]:
    """What a method takes from the class that it is written in."""
    old, file = moved.old, moved.old.file
    along = [one.old for one in relocation.statements if one.old.file is file]
    names = {name for one in along for name in one.names if one.statement.scope == origin.scope}
    for name in filter(_MANGLED.fullmatch, old.names):
        yield old.place, f"`{name}` has the name of its class mangled into it"
    for index in old.span:
        expr, name = file.exprs[index], file.last_name(index)
        place = Place(file.path, file.line(index))
        if not isinstance(expr, Name | Attribute):
            continue
        if name == "__class__" and type(expr) is Name:
            yield place, f"`__class__` would be `{base.body.name}`"
        elif _MANGLED.fullmatch(name) and (
            type(expr) is Attribute or name in file.scopes[0].bindings
        ):
            yield place, f"`{name}` has the name of its class mangled into it"
        elif type(expr) is Name and expr.scope == origin.scope and name not in names:
            if name in origin.body.bindings or name in base.body.bindings:
                yield place, f"`{name}` is read from the body of the class, and stays there"
        elif type(expr) is Attribute and _is_bare_super(
            file.expr(expr.value), file.last_name(expr.value)
        ):
            for passed in _passed(model, origin, base):
                if _defines(model, passed, name):
                    yield place, f"`super().{name}` would no longer reach `{_title(passed)}.{name}`"
    for name in old.names:
        for read in file.reads(name, origin.scope):
            if not any(read in one.span for one in along):
                yield Place(file.path, file.line(read)), f"the class's body reads `{name}` here"


def _is_bare_super(call: object, callee: str) -> bool:
    return type(call) is Call and callee == "super" and not call.args


def _passed(model: Model, origin: Class, base: Class) -> Iterator[Class | str]:
    """The classes that `super()` looks in from the old class, and no longer from the new."""
    for cls in (origin, *model.hierarchy.subclasses(origin)):
        order = method_order(model, cls) or []
        if origin in order and base in order:
            yield from order[order.index(origin) + 1 : order.index(base) + 1]


def _making_faults(
    relocation: Relocation, origin: Class, base: Class, name: str, place: Place
) -> Iterator[tuple[Place, str]]:
    """What makes a class looks only at its own body, as `dataclass` does for `__eq__`."""
    model = relocation.before.model
    for cls in dict.fromkeys((origin, base, *_passed(model, origin, base))):
        for maker in islice(_makers(relocation.before, cls, name), 1):
            yield place, f"`{maker}` may make `{_title(cls)}` otherwise, by whether it has `{name}`"
    pair = {"__eq__", "__hash__"}
    along = {one for moved in relocation.statements for one in moved.old.names}
    if name in pair and any(origin.defines(one) or base.defines(one) for one in pair - along):
        yield place, "a class that has `__eq__` without `__hash__` cannot be hashed"
    for file, call in model.calls_named(base.body.name, base.body.name) if is_special(name) else ():
        yield model.place(file.path, call.at), f"this `{base.body.name}` would get `{name}` too"


def _makers(version: Version, cls: Class | str, name: str) -> Iterator[str]:
    """The code that may give a class a member which its body does not show."""
    model, is_generated = version.model, is_special(name) and name != "__post_init__"
    if isinstance(cls, str):
        yield from [cls.partition(".")[0]] * (is_generated and not is_plain_base(cls))
        return
    for meta in model.hierarchy.metaclasses(cls):
        yield from [meta.body.name] * (meta.defines("__new__") or meta.defines("__init__"))
    if is_generated:
        yield from map(cls.file.last_name, cls.body.decorators)
        for above in model.hierarchy.ancestry(cls).classes[1:]:
            if above.defines("__init_subclass__"):
                yield f"{above.body.name}.__init_subclass__"
        handovers = model.once(Handovers).of_class(cls)
        yield from (one.library for one in handovers if one.how == "argument")
    yield from filter(None, [version.effects.unknown_decorator(cls.file, cls.scope)])


def _reflection_faults(
    relocation: Relocation, origin: Class, base: Class, name: str, place: Place
) -> Iterator[tuple[Place, str]]:
    """Code that asks whether an object has the member, or goes through one class's own."""
    before, model = relocation.before, relocation.before.model
    for cls in (origin, base):
        for hook in filter(None, [before.effects.subclass_hook(cls)]):
            is_marked = any(
                not before.effects.is_harmless_decorator(origin.file, binding.value, index)
                for binding in origin.body.bindings[name]
                if binding.kind == "function"
                for index in origin.file.scopes[binding.value].decorators
            )
            if is_marked:
                yield place, f"`{name}` has a decorator, and `{cls.body.name}` {hook}"
    decorators = (
        d for b in origin.body.bindings[name] for d in origin.file.scopes[b.value].decorators
    )
    others = [
        c
        for c in model.hierarchy.subclasses(base)
        if origin not in model.hierarchy.ancestry(c).classes
    ]
    if others and "abstractmethod" in map(origin.file.last_name, decorators):
        yield place, f"`{others[0].body.name}` would get the abstract method `{name}` too"
    if model.hierarchy.is_protocol(base):
        yield place, f"`{base.body.name}` is a protocol, and would ask for `{name}`"
    for file, call in (*model.calls_named("hasattr", name), *model.calls_named("getattr", name)):
        is_test = file.last_name(call.func) == "hasattr" or call.args[2:]
        if others and is_test and call.args[1:] and file.text(call.args[1]) == name:
            message = f"this asks for `{name}`, which `{others[0].body.name}` would have too"
            yield model.place(file.path, call.at), message
    for edge in before.liveness.graph.computed_names.edges(origin.member(name)):
        tables = model.sites.of(["table"], [edge.path])
        if others or any(site.place.line == edge.line for site in tables):
            yield before.liveness.place(edge), f"`{name}` {edge.reason}, and changes its class"
