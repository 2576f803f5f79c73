"""The place at which a library is given a value, in the form in which its model lists it."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from migrate.index.facts import (
    Attribute,
    Call,
    ContainerLiteral,
    Mapping,
    Operation,
    Subscript,
    children,
)
from migrate.infer.values import Class, ClassObject, TypeExpression

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program
    from migrate.infer.values import Values


class Slot(NamedTuple):
    """See `models.library.slots` for the forms of `name`."""

    name: str
    expr: int  # the call, store or comparison; for a class attribute, its value


def uses(model: Program, packages: Iterable[str]) -> bool:
    return not model.search.imported_packages.isdisjoint(packages)


def callee(file: File, index: int) -> str:
    """The last name of what an expression calls, as it is before `import ... as`."""
    name = file.last_name(index)
    return next((e.name for e in file.renaming_imports if e.alias == name and e.name), name)


def is_own(model: Program, file: File, call: int) -> bool:
    """Whether a call is surely of the project's code, whatever its name suggests."""
    values = model.types.value(file, getattr(file.expr(call), "func", call))
    return bool(values) and len(model.calls.functions(values)) >= len(values)


def slots_of(model: Program, file: File, index: int) -> Iterator[Slot]:
    """Where an expression goes, by itself or in displays."""
    for scope, name, _ in file.bound_to(index):
        if file.scopes[scope].kind in ("class", "module"):
            yield Slot(f"={name}", index)
    for parent in file.parents(index):
        match expr := file.exprs[parent]:
            case ContainerLiteral() | Operation(op="+" | "or"):
                yield from slots_of(model, file, parent)
            case Mapping() if index in expr.values:
                key = file.text(expr.keys[expr.values.index(index)])
                for slot in slots_of(model, file, parent):
                    # SQLModel hands these to `relationship`.
                    is_relayed = slot.name.endswith("(sa_relationship_kwargs)")
                    yield Slot(f"relationship({key})", slot.expr) if is_relayed else slot
            case Call() if expr.func != index and not is_own(model, file, parent):
                places: list[object] = [n for n, one in enumerate(expr.args) if one == index]
                places += [k.name for k in expr.keywords if k.value == index]
                yield from (Slot(f"{callee(file, parent)}({at})", parent) for at in places)
            case Operation(op="==" | "in"):
                others = (file.expr(one) for one in expr.operands if one != index)
                yield from (Slot(f"=={o.name}", parent) for o in others if type(o) is Attribute)
            case Attribute() if expr.stored == index:
                yield Slot(f".{expr.name}", parent)
            case Subscript() if expr.index == index:
                yield Slot(f"[{file.last_name(parent)}]", parent)


def given(file: File, index: int, wanted: Container[str]) -> list[int]:
    """The arguments of a call that stand at some slots."""
    call, name = file.expr(index), callee(file, index)
    if type(call) is not Call:
        return []
    places = (*enumerate(call.args), *((k.name, k.value) for k in call.keywords))
    return [value for at, value in places if f"{name}({at})" in wanted]


def keyword(file: File, index: int, *names: str) -> int | None:
    """The value of a call's keyword."""
    keywords = getattr(file.expr(index), "keywords", ())
    return next((k.value for k in keywords if k.name in names), None)


def calls(model: Program, names: Iterable[str], word: str = "") -> Iterator[tuple[File, int]]:
    """The calls of whatever has one of these last names, in the files that hold a word."""
    for name in names:
        paths = (p for p in model.search.files_containing(name) if model.search.contains(p, word))
        for file in model.files.load(paths):
            aliases = [e.alias for e in file.renaming_imports if e.name == name and e.alias]
            reads = [read for one in (name, *aliases) for read in file.facts.names.get(one, ())]
            for read in (*reads, *file.facts.attributes.get(name, ())):
                for parent in file.parents(read):
                    if getattr(file.exprs[parent], "func", None) == read:
                        yield file, parent


def calls_at(model: Program, wanted: Iterable[str], word: str = "") -> Iterator[tuple[File, int]]:
    """The calls that have one of some slots."""
    return calls(model, sorted({slot.partition("(")[0] for slot in wanted}), word)


def parts(model: Program, file: File, index: int) -> list[tuple[File, int]]:
    """An annotation and all that stands in it, through aliases. A call's arguments are left out."""
    found = [(file, index)] if index >= 0 else []
    for home, at in found:
        expr = home.exprs[at]
        inner = [] if type(expr) in (Call, Attribute) else [(home, c) for c in children(expr)]
        inner += [
            (v.file, v.expr) for v in model.types.value(home, at) if type(v) is TypeExpression
        ]
        found += [one for one in inner if one[1] >= 0 and one not in found]
    return found


def classes_in(model: Program, file: File, index: int) -> list[Class]:
    """The project's classes that an annotation names."""
    return [c for where in parts(model, file, index) for c in classes(model.types.value(*where))]


def classes(values: Values) -> list[Class]:
    found = (value.cls for value in values if isinstance(value, ClassObject))
    return sorted(found, key=lambda cls: (cls.file.path, cls.scope))


def class_around(file: File, index: int) -> Class | None:
    scope = file.around(file.scope_of(index), "class")
    return None if scope is None else Class(file, scope)


def has_base_in(model: Program, cls: Class, packages: Container[str]) -> bool:
    bases = model.hierarchy.ancestry(cls).external
    return any(base.partition(".")[0] in packages for base in bases)


def heirs(model: Program, cls: Class) -> list[Class]:
    """A class, and the subclasses through which a mixin gets a library's base."""
    return [cls, *model.hierarchy.multi_base_subclasses(cls)]
