"""What an expression may evaluate to, as far as names are concerned."""

from __future__ import annotations

import re
from collections.abc import Iterable

from msgspec import Struct

from migrate.index.facts import Scope
from migrate.index.file import File
from migrate.index.symbols import Symbol


class Value(Struct, frozen=True):
    pass


Values = frozenset[Value]


class Unknown(Value, frozen=True):
    pass


class Module(Value, frozen=True):
    path: str


class SomeModule(Value, frozen=True):
    """A module that is imported by a computed name."""

    name: StringPattern


class Class(Struct, frozen=True):
    file: File
    scope: int

    @property
    def body(self) -> Scope:
        return self.file.scopes[self.scope]

    def member(self, name: str) -> Symbol:
        return Symbol(self.file.path, self.scope, name)

    def defines(self, name: str) -> bool:
        return self.file.has_member(self.scope, name)


class ClassObject(Value, frozen=True):
    cls: Class
    exact: bool = True  # else it stands for the subclasses too


class Instance(Value, frozen=True):
    cls: Class
    exact: bool = False


class Super(Value, frozen=True):
    cls: Class


class Function(Value, frozen=True):
    file: File
    scope: int
    bound: bool = False  # its first parameter is already given

    @property
    def body(self) -> Scope:
        return self.file.scopes[self.scope]


class Partial(Value, frozen=True):
    """A callable that passes its keywords on, with the positions no longer known."""

    inner: Values


class External(Value, frozen=True):
    """A library's module, class, function or variable, by the dotted name that reached it."""

    dotted: str


class ExternalInstance(Value, frozen=True):
    dotted: str


class ExternalValue(Value, frozen=True):
    """Whatever a library hands out, such as `lib.load()`. It may be the project's own object."""

    dotted: str


class Inherited(Value, frozen=True):
    """A member that a project's class gets from a library."""

    cls: Class
    name: str


class Allocation(Value, frozen=True):
    """A list, tuple, set or dict, by the expression that makes it."""

    file: File
    expr: int


class Collection(Value, frozen=True):
    """A container known by what it holds. `items` of a dict are its keys."""

    kind: str
    items: Values
    values: Values = frozenset()


class TupleType(Value, frozen=True):
    """A tuple known part by part."""

    parts: tuple[Values, ...]


class Keywords(Value, frozen=True):
    """A function's `**kwargs`."""

    function: Function


class AttributeDict(Value, frozen=True):
    """An object's attributes as a dict: `vars(x)`, `x.__dict__`, `asdict(x)`, `globals()`."""

    of: Values


class Locals(Value, frozen=True):
    file: File
    scope: int


class TypeExpression(Value, frozen=True):
    """An alias such as `A | B` or `list[A]`."""

    file: File
    expr: int


class StringPattern(Value, frozen=True):
    """A string. None stands for a part that is not known."""

    parts: tuple[str | None, ...]

    @property
    def text(self) -> str | None:
        return None if None in self.parts else self.fixed

    @property
    def fixed(self) -> str:
        return "".join(part or "" for part in self.parts)

    def match(self, name: str) -> re.Match[str] | None:
        """Whether it can spell `name`; the groups are what the unknown parts would be."""
        pattern = "".join("(.*)" if part is None else re.escape(part) for part in self.parts)
        return re.fullmatch(pattern, name)


class FieldOf(Value, frozen=True):
    """One of `dataclasses.fields(x)`."""

    of: Values


class FieldName(Value, frozen=True):
    """The name of some field or instance attribute of these objects."""

    of: Values


NOTHING: Values = frozenset()
UNKNOWN: Values = frozenset([Unknown()])
SOME_STRING = StringPattern((None,))
LOADED_RECORD = "types.SimpleNamespace(**loaded)"  # as an ExternalInstance: its attributes are data


def just(value: Value) -> Values:
    return frozenset([value])


def in_order(values: Values) -> Iterable[Value]:
    """Inside a cycle, what is asked first may sway the answer, and a set has no fixed order."""
    return sorted(values, key=repr) if len(values) > 1 else values
