"""What one file says about names: small plain data that replaces its syntax tree.

Expressions stand in one flat table, children before parents, in the order in which Python
evaluates them. So an index is also a moment in time, and a block of code is a range of indexes.
"""

from __future__ import annotations

from typing import Final, Literal

from msgspec import Struct

# Expressions that need no row in the table.
OPAQUE: Final = -1  # absent, or nothing is known of it
NONE: Final = -2
SCALAR: Final = -3  # a number, a truth value or bytes


def position(line: int, column: int) -> int:
    """A line (from 1) and a UTF-8 column (from 0) as one ordered number."""
    return line << 32 | column


def line_of(at: int) -> int:
    return at >> 32


def column_of(at: int) -> int:
    return at & 0xFFFFFFFF


class _Fact(Struct, array_like=True, gc=False, omit_defaults=True):
    pass


class Name(_Fact, tag=0):
    """A read or a `del` of a variable, or its mention in `global` or `nonlocal`."""

    id: str
    at: int
    scope: int


class Attribute(_Fact, tag=1):
    value: int
    name: str
    at: int  # of the name
    stored: int | None = None  # the value assigned, when this is a target
    annotation: int = OPAQUE


class Keyword(_Fact):
    name: str | None  # None for `**`
    value: int
    at: int


class Call(_Fact, tag=2):
    func: int
    args: list[int]
    at: int
    keywords: tuple[Keyword, ...] = ()


class Subscript(_Fact, tag=3):
    value: int
    index: int  # SLICE for `a:b`
    at: int
    stored: int | None = None
    bounds: tuple[int, ...] = ()  # of a slice without a step; NONE for one that is left out


SLICE: Final = -4
_ZERO: Final = -20  # the literals -9 to 9 stand around it, to index with


def integer(number: int) -> int:
    """The expression for a literal number."""
    return _ZERO - number if -9 <= number <= 9 else SCALAR


def integer_of(index: int) -> int | None:
    """The number that an expression is, if it is a small literal."""
    return _ZERO - index if index <= _ZERO + 9 else None


TextRole = Literal["data", "docstring", "message", "annotation"]


class Text(_Fact, tag=4):
    """A string literal. A piece of an f-string has the whole f-string's extent."""

    value: str
    at: int
    end: int
    role: TextRole = "data"


class Template(_Fact, tag=5):
    """An f-string."""

    parts: list[int]


class Operation(_Fact, tag=6):
    """`or` is also `and` and `if else`. `*` is every binary operator that has no sign here."""

    op: Literal["+", "%", "|", "*", "or", "==", "in"]
    operands: list[int]
    in_place: bool = False  # as in `a += b`


class ContainerLiteral(_Fact, tag=7):
    """A list, tuple or set, or a comprehension with its one element."""

    kind: Literal["list", "tuple", "set", "generator"]
    items: list[int]


class Mapping(_Fact, tag=8):
    """A dict display or comprehension. The key of a `**` entry is None."""

    keys: list[int | None]
    values: list[int]


class Derived(_Fact, tag=9):
    """What a statement draws from a value: an element, a part, a context or an exception.

    `pattern` stands for all that a `case` takes out of its subject.
    """

    how: Literal["element", "part", "star", "enter", "instance", "pattern"]
    value: int
    index: int = 0  # of the part, which may count from the end; or of the first element
    stop: int = 0  # in `a, *b, c = row`, -1 for the elements of `b`


class Definition(_Fact, tag=10):
    """A lambda, or a class that a call such as `namedtuple` makes."""

    scope: int
    call: int = OPAQUE


Expr = (
    Name
    | Attribute
    | Call
    | Subscript
    | Text
    | Template
    | Operation
    | ContainerLiteral
    | Mapping
    | Derived
    | Definition
)

BindingKind = Literal[
    "assign", "declare", "parameter", "function", "class", "import", "guard", "affix", "delete"
]


class Binding(_Fact):
    """One place that gives a name a value. It surely ran before each read in [since, until)."""

    kind: BindingKind
    at: int
    value: int  # an expression; the scope of a function or class; the index of an import
    since: int
    until: int
    annotation: int = OPAQUE
    from_inner: bool = False  # made through `global` or `nonlocal`, so at any time


ParameterKind = Literal["positional", "either", "keyword", "*", "**"]


class Parameter(_Fact):
    name: str
    kind: ParameterKind
    default: int | None = None


class Import(_Fact):
    """One name of an import statement."""

    module: str  # without leading dots
    level: int
    name: str | None  # None for `import a.b`, "*" for a star
    alias: str | None
    at: int  # of the name, or of the module in `import a.b`
    start: int  # of the statement
    scope: int
    time: int  # the index of the next expression
    typing_only: bool = False  # it stands right under `if TYPE_CHECKING:`
    is_lazy: bool = False  # `lazy import`: the module loads when the name is first used

    @property
    def bound(self) -> str:
        return self.alias or self.name or self.module.partition(".")[0]


ScopeKind = Literal["module", "class", "function", "lambda", "comprehension", "generic", "doctest"]


class Scope(_Fact):
    kind: ScopeKind
    name: str
    parent: int  # -1 for the module
    at: int  # of the name
    first_line: int  # decorators included
    last_line: int
    first: int  # the body's expressions are [first, last)
    last: int = 0
    bindings: dict[str, list[Binding]] = {}
    decorators: tuple[int, ...] = ()
    bases: tuple[int, ...] = ()
    keywords: tuple[Keyword, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    returns: int = OPAQUE  # the annotation
    returned: tuple[int, ...] = ()
    yielded: tuple[int, ...] = ()
    loops: tuple[tuple[int, int], ...] = ()
    outer: dict[str, int] | None = None  # `global` and `nonlocal` names, with the scope meant
    # Assignments to paths such as `a.b`, and `isinstance` guards on paths and names.
    narrowings: dict[str, list[Binding]] | None = None
    affixes: dict[str, list[Binding]] | None = None  # the `startswith` or `endswith` calls passed
    attributes: dict[str, list[int]] | None = None  # of a class: stores to `self.x` and `cls.x`
    # Its body does what no expression shows: it raises, asserts, deletes or updates in place.
    acts: bool = False


class Statement(_Fact):
    """A statement that runs with a module's or a class's body, also inside `if` or `try`."""

    kind: str  # the name of its ast class
    scope: int
    parent: int  # the statement that holds it, or -1
    first_line: int  # decorators included
    last_line: int
    column: int
    first: int  # its expressions, and those of all that it holds, are [first, last)
    last: int = 0
    typing_only: bool = False  # an `if TYPE_CHECKING:` with no `else`


class Facts(_Fact):
    exprs: list[Expr]
    scopes: list[Scope]  # the module is scope 0
    imports: list[Import]
    statements: list[Statement]
    names: dict[str, list[int]]  # each Name, by its id
    attributes: dict[str, list[int]]  # each Attribute, by its name
    keywords: dict[str, list[int]]  # each Call, by its keywords; "**" for unpacking
    texts: list[int]
    deletions: list[int]  # each Name that is deleted


def children(expr: Expr) -> list[int]:
    """The expressions that `expr` is made from."""
    if type(expr) is Call:
        return [expr.func, *expr.args, *[keyword.value for keyword in expr.keywords]]
    match expr:
        case Attribute(value=value, stored=stored):
            return [value] if stored is None else [value, stored]
        case Subscript(value=value, index=index, stored=stored):
            return [value, index] if stored is None else [value, index, stored]
        case Template(parts=items) | Operation(operands=items) | ContainerLiteral(items=items):
            return items
        case Mapping():
            return [*(key for key in expr.keys if key is not None), *expr.values]
        case Derived(value=value):
            return [value]
    return []
