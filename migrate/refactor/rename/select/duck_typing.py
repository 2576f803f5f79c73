"""Telling the project's object from a library's by what else the code does with it."""

from __future__ import annotations

from migrate.index.facts import Attribute, Call, Subscript
from migrate.index.file import File
from migrate.index.symbols import Data, Occurrence, Resolution, Symbol
from migrate.infer.values import Class, ExternalInstance
from migrate.refactor.rename.select.mocks import unmocked
from migrate.refactor.rename.select.stale import receivers
from migrate.references.model import Model

# An object of any class, or one with any members, may stand for these.
_ANY_OBJECT = ("abc.", "builtins.", "collections.abc.", "torch.", "types.", "typing", "unittest.")
_TYPE_TESTS = frozenset({"isinstance", "hasattr", "getattr", "type", "callable"})


def settled(model: Model, one: Occurrence) -> Occurrence:
    """`x.get` is no dict's if `x.evict` stands beside it, nor the project's if `x.items` does."""
    if one.target.unknown and (owner := _library_class(model, one)):
        return one._replace(target=Resolution(outside=f"{owner}.{one.name}"), doubt="")
    if one.target.is_doubtful and (mocked := unmocked(model, one)) != one:
        return mocked
    if not one.doubt or isinstance(one.doubt, Data) or one.role != "attribute":
        return one
    used = _also_used(model.files[one.path], one.expr)
    if not used:
        return one
    theirs = model.library.owner_with(one.name, used)
    theirs = theirs or model.passed_modules.owner_of(one.name, used).rpartition(".")[0]
    ours = [symbol for symbol in one.target.symbols if _has_all(model, symbol, used)]
    # A class that may have any member fits every use, which is no sign that it is meant.
    if not theirs and any(_has_all(model, s, {name}, surely=True) for s in ours for name in used):
        return one if _may_be_heir(model, one.name, used) else one._replace(doubt="")
    if theirs and not ours:
        return one._replace(target=Resolution(outside=f"{theirs}.{one.name}"), doubt="")
    return one


def _library_class(model: Model, one: Occurrence) -> str:
    """The library's class that an object has, if nothing of the project's can give it the member.

    It then comes from data, as `getattr(record, "user", None)` does from logging's `extra`.
    """
    if one.role not in ("attribute", "text"):
        return ""
    values = receivers(model, one)
    owners = sorted(value.dotted for value in values if isinstance(value, ExternalInstance))
    if not (one.target.symbols and owners) or len(owners) < len(values):
        return ""
    if any(symbol.scope < 1 for symbol in one.target.symbols):  # there may be thousands
        return ""
    for members in map(model.library.members, owners):
        if not members.is_complete or "__getattr__" in members.names:
            return ""
    hierarchy, file = model.hierarchy, model.files[one.path]
    users = {one.expr, *file.parents(one.expr)}
    for cls in model.classes_defining(one.name):
        is_open = hierarchy.ancestry(cls).is_open or hierarchy.unreadable_base(cls)
        if is_open or hierarchy.derives_from(cls, owners):
            return ""
        if any(s.file is file and s.by in users for s in model.slices.objects(cls).sinks):
            return ""
    return "" if any(owner.startswith(_ANY_OBJECT) for owner in owners) else owners[0]


def _also_used(file: File, index: int) -> set[str]:
    """The other members read from the same variable, if it holds one kind of thing throughout."""
    attribute = file.exprs[index]
    assert type(attribute) is Attribute
    path, scope = file.path_of(attribute.value), file.scopes[file.scope_of(index)]
    root = path.partition(".")[0]
    if not path or len(scope.bindings.get(root, ())) > 1 or path in (scope.narrowings or ()):
        return set()
    used = set()
    for expr in file.exprs[scope.first : scope.last] if scope.kind == "function" else ():
        if type(expr) is Attribute and expr.stored is None and file.path_of(expr.value) == path:
            used.add(expr.name)
        elif type(expr) is Subscript and file.path_of(expr.value) == path:
            used.add("__getitem__" if expr.stored is None else "__setitem__")
        elif type(expr) is Call and file.last_name(expr.func) in _TYPE_TESTS:
            if any(file.path_of(arg) == path for arg in expr.args):
                return set()
    return used - {attribute.name}


def _may_be_heir(model: Model, name: str, used: set[str]) -> bool:
    """Whether a class of the project's has one of the other members, and a library's `name`."""
    hierarchy = model.hierarchy
    return any(
        hierarchy.library_owner(heir, name)
        for cls in model.classes_defining(min(used, key=lambda one: (-len(one), one)))
        for heir in (cls, *hierarchy.multi_base_subclasses(cls))
    )


def _has_all(model: Model, symbol: Symbol, used: set[str], *, surely: bool = False) -> bool:
    if symbol.scope <= 0:
        return True
    cls, hierarchy = Class(model.files[symbol.path], symbol.scope), model.hierarchy
    if hierarchy.unreadable_base(cls) or hierarchy.member(cls, "__getattr__").symbols:
        if not surely:
            return True
    return all(
        not hierarchy.member(cls, name).is_empty
        or name in dir(object)
        or (not surely and any(model.stores(name)))
        for name in used
    )
