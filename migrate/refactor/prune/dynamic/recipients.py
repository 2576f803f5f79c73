"""Who gets a value that leaves the project's sight, and what they may do with it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from migrate.flow.nodes import RETURN, Sink, Slice
from migrate.index.facts import Attribute, Call, Subscript
from migrate.index.file import File
from migrate.infer.values import Class, Function, Instance
from migrate.models import liveness
from migrate.models.summaries import METHODS
from migrate.references.model import Model


class Recipient(NamedTuple):
    name: str  # in words
    is_reflective: bool = False  # it may use any public member; else those that libraries name
    library: str = ""  # the dotted name of the external code, if that is known
    substitutes: bool = False  # it may put the value in the place of an object of any class
    is_base: bool = False  # it may mix the class with any other


UNKNOWN_CODE = Recipient("code that the analysis cannot follow")
_COMPUTED_BASE = Recipient("a class whose bases are computed", substitutes=True, is_base=True)

Recipients = dict[Recipient, list[tuple[File, int]]]  # each with the expressions that it gets


def recipients(model: Model, found: Slice, cls: Class | None = None) -> Recipients:
    """`cls` is the class whose objects were followed, if the value is such an object."""
    places: Recipients = {}
    for recipient, file, index in _recipients(model, found, cls):
        places.setdefault(recipient, []).append((file, index))
    return places


def _recipients(
    model: Model, found: Slice, cls: Class | None
) -> Iterator[tuple[Recipient, File, int]]:
    for sink in found.sinks:
        if recipient := _at_sink(model, sink, cls):
            yield recipient, sink.file, sink.held
    # What a library's base class does with its own objects is judged with the bases.
    bases = model.hierarchy.ancestry(cls).external if cls else ()
    for escape in found.escapes:
        if escape.library and (escape.trail or escape.library not in bases):
            dotted = escape.library.replace("()", "")
            is_reflective = dotted in liveness.REFLECTIVE or dotted not in liveness.NON_REFLECTIVE
            yield Recipient(f"`{escape.library}`", is_reflective, dotted), escape.file, escape.expr
        yield UNKNOWN_CODE, escape.file, escape.expr


def _at_sink(model: Model, sink: Sink, cls: Class | None) -> Recipient | None:
    file = sink.file
    if sink.how == "inherited":
        is_plain = cls in model.hierarchy.ancestry(Class(file, sink.by)).classes
        return None if is_plain else _COMPUTED_BASE
    if sink.how == "returned":
        return _as_replacement(model, Function(file, sink.by), sink)
    by = file.expr(sink.by)
    if sink.how == "stored" and isinstance(by, Attribute | Subscript) and by.stored == sink.held:
        if type(by) is Attribute and by.name in liveness.SUBSTITUTING:
            return Recipient(f"`{by.name}`", substitutes=True)
        if file.path_of(by.value) == "sys.modules":
            return Recipient("`sys.modules`", is_reflective=True, substitutes=True)
    if sink.how in ("argument", "unpacked") and type(by) is Call:
        return _callee(model, sink, by)
    return None


def _callee(model: Model, sink: Sink, call: Call) -> Recipient | None:
    file, site = sink.file, model.sites.at(sink.file, sink.by)
    called, path = file.last_name(call.func), file.path_of(call.func)
    if site and site.kind == "define":
        return Recipient(f"`{called}`", substitutes=True, is_base=sink.held == site.owner)
    if site and sink.held == site.owner:
        return None
    if site and site.kind == "set" and not sink.is_definite:
        owners = model.sites.owners(site)
        if all(isinstance(one, Instance) and model.calls.fields(one.cls) for one in owners):
            return None  # fields hold what they declare, and a guess does not go against that
    if (
        (site and site.kind == "set")
        or "patch" in path
        or path.endswith(".__dict__.update")
        or any(k.value == sink.held and k.name in liveness.SUBSTITUTING for k in call.keywords)
    ):
        return Recipient(f"`{called}`", substitutes=True)
    is_method = type(file.expr(call.func)) is Attribute and not called.startswith("assert")
    if is_method and called not in METHODS and called not in dir(str):
        if "" in model.graph.arguments.callees(file, sink.by).libraries:
            paths = sorted(model.search.files_containing(called), key=model.tree.size)
            if not any(model.defines_member(p, called) for p in paths):  # so it is a library's
                return Recipient(f"the unknown `{called}`", is_reflective=True)
    return None


def _as_replacement(model: Model, function: Function, sink: Sink) -> Recipient | None:
    """A class decorator or a metaclass may give something else than the class that was asked."""
    file, name = function.file, function.body.name
    owner = Class(file, file.enclosing(function.scope))
    if name == "__call__" and owner.body.kind == "class":
        replaces = model.hierarchy.derives_from(owner, ("builtins.type", "abc.ABCMeta"))
    else:
        is_class = sink.path == (RETURN,) and function.body.kind == "function"
        replaces = is_class and bool(model.calls.decorated(function))
    return Recipient(f"`{name}`", substitutes=True) if replaces else None
