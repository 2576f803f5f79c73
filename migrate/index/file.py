"""The facts of one file, with Python's scoping rules and the indexes that questions need."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from migrate.index.facts import (
    OPAQUE,
    Attribute,
    Binding,
    Call,
    Definition,
    Expr,
    Facts,
    Import,
    Name,
    Subscript,
    Text,
    children,
    line_of,
)
from migrate.index.symbols import Symbol

_RUN_IN_PLACE = ("class", "comprehension", "generic")
_PLACED = (Name, Attribute, Call, Subscript, Text)


class BindingId(NamedTuple):
    """One of the places that bind or delete a variable. A `Symbol` stands for all of them."""

    symbol: Symbol
    at: int
    from_inner: bool = False


class File:
    def __init__(self, path: str, facts: Facts) -> None:
        self.path = path
        self.facts = facts
        self.exprs = facts.exprs
        self.scopes = facts.scopes
        # Nearly each expression has one parent, and a list for each would take much room.
        self._first_parents = array("i", [OPAQUE]) * len(facts.exprs)
        self._more_parents: dict[int, list[int]] = {}
        self._linked: set[int] = set()
        self._places: dict[str, dict[int, int]] = {}

    def __repr__(self) -> str:
        return f"File({self.path!r})"

    def expr(self, index: int | None) -> Expr | None:
        return None if index is None or index < 0 else self.exprs[index]

    def text(self, index: int | None) -> str | None:
        """The value of a string literal."""
        expr = self.expr(index)
        return expr.value if type(expr) is Text else None

    def symbol(self, scope: int) -> Symbol:
        """The symbol that a `def` or `class` binds."""
        name, home = self.scopes[scope].name, self.enclosing(scope)
        return Symbol(self.path, (self.scopes[home].outer or {}).get(name, home), name)

    def enclosing(self, scope: int) -> int:
        """The scope that a definition stands in."""
        parent = self.scopes[scope].parent
        return self.scopes[parent].parent if self.scopes[parent].kind == "generic" else parent

    def owner(self, scope: int) -> tuple[str, ...]:
        """The names of the classes and functions down to a scope, outermost first."""
        names = []
        while scope > 0:
            if self.scopes[scope].name:
                names.append(self.scopes[scope].name)
            scope = self.scopes[scope].parent
        return tuple(reversed(names))

    def around(self, scope: int, kind: str) -> int | None:
        """The nearest scope of a kind, from `scope` outwards."""
        while scope > 0 and self.scopes[scope].kind != kind:
            scope = self.scopes[scope].parent
        return scope if scope > 0 else None

    def scope_of(self, index: int) -> int:
        """The innermost scope whose body holds an expression."""
        number = bisect_right(self._scope_starts, index) - 1
        while number > 0 and index >= self.scopes[number].last:
            number -= 1
        return max(number, 0)

    def next_function(self, index: int) -> int | None:
        """The first function whose body starts after an expression."""
        later = range(bisect_right(self._scope_starts, index), len(self.scopes))
        return next((number for number in later if self.scopes[number].kind == "function"), None)

    def line(self, index: int) -> int:
        expr = self.expr(index)
        if isinstance(expr, _PLACED):
            return line_of(expr.at)
        if isinstance(expr, Definition):
            return self.scopes[expr.scope].first_line
        inner = [child for child in children(expr) if child >= 0] if expr else []
        return self.line(inner[0] if inner else index - 1) if index > 0 else 1

    def path_of(self, index: int) -> str:
        """`a.b.c` for a chain of attributes on a name, else nothing."""
        expr = self.expr(index)
        if type(expr) is Name:
            return expr.id
        if type(expr) is Attribute and (head := self.path_of(expr.value)):
            return f"{head}.{expr.name}"
        return ""

    def last_name(self, index: int) -> str:
        """`c` for `c`, `a.b.c`, `a.b.c(...)` and `a.b.c[...]`."""
        expr = self.expr(index)
        if type(expr) is Call:
            return self.last_name(expr.func)
        if type(expr) is Subscript:
            return self.last_name(expr.value)
        if type(expr) is Attribute:
            return expr.name
        return expr.id if type(expr) is Name else ""

    def visible_scopes(self, name: str, scope: int) -> Iterator[int]:
        """The scopes that a read of `name` in `scope` searches, in order."""
        sees_class = True
        while scope > 0:
            here = self.scopes[scope]
            if here.kind != "class" or sees_class:
                if here.outer and name in here.outer:
                    yield here.outer[name]
                    return
                yield scope
            sees_class = sees_class and here.kind == "generic"
            scope = here.parent
        yield 0

    def declaring_scopes(self, name: str, scope: int, time: int) -> tuple[int, ...]:
        """The scopes whose binding a read may get. 0 stands for stars and builtins too."""
        home, here = scope, self.scopes[scope]
        while home and name not in here.bindings and not here.outer:
            home, here = here.parent, self.scopes[here.parent]
        if not home or (home == scope and here.kind == "function" and not here.outer):
            return (home,)  # nearly all reads are of a global or of a plain local
        for home in self.visible_scopes(name, scope):
            bindings = self.scopes[home].bindings.get(name)
            if bindings is None:
                continue
            kind = self.scopes[home].kind
            if kind not in ("class", "doctest") or (kind == "doctest" and home != scope):
                return (home,)
            # Until a class body has bound the name, the module's is read.
            earlier = [b for b in bindings if b.since <= time and b.kind != "declare"]
            if not earlier:
                return (0,)
            return (home,) if any(time < b.until for b in earlier) else (home, 0)
        return (0,)

    def runs_with(self, scope: int, home: int) -> bool:
        """Whether code in `scope` runs in order with the body of `home`, not when called."""
        while scope != home and self.scopes[scope].kind in _RUN_IN_PLACE:
            scope = self.scopes[scope].parent
        return scope == home

    def reaching(self, bindings: list[Binding], home: int, time: int) -> list[Binding]:
        """The bindings whose value a read at `time`, in the body of `home`, may get."""
        if len(bindings) == 1:
            return bindings
        floor = -1
        for binding in bindings:
            surely_ran = binding.since <= time < binding.until and not binding.from_inner
            if surely_ran and binding.kind != "declare":
                floor = max(floor, binding.since)
        loops = self.scopes[home].loops
        ceiling = max((end for start, end in loops if floor <= start <= time < end), default=time)
        return [b for b in bindings if floor <= b.since <= ceiling or b.from_inner] or bindings

    def name_at(self, name: str, at: int) -> int | None:
        """The Name expression at a position."""
        if name not in self._places:
            found = ((self.exprs[index], index) for index in self.facts.names.get(name, ()))
            self._places[name] = {expr.at: index for expr, index in found if type(expr) is Name}
        return self._places[name].get(at)

    def bindings_of(self, name: str, home: int) -> list[Binding]:
        """What gives a variable a value or deletes it: its own scope's code first, in order."""
        found = [b for b in self.scopes[home].bindings.get(name, ()) if b.kind != "declare"]
        for index in self.facts.deletions:
            if type(expr := self.exprs[index]) is Name and expr.id == name:
                if self.declaring_scopes(name, expr.scope, index)[0] == home:
                    after, is_inner = index + 1, expr.scope != home
                    found.append(Binding("delete", expr.at, OPAQUE, after, after, OPAQUE, is_inner))
        return sorted(found, key=lambda b: (b.from_inner, b.since, b.at)) if found[1:] else found

    def bound_between(self, name: str, start: int, end: int) -> BindingId | None:
        """The first binding of a name between two positions, in whichever scope."""
        places = self._bindings_by_name.get(name, [])
        number = bisect_left(places, (start,))
        if number == len(places) or places[number][0] >= end:
            return None
        at, home, from_inner = places[number]
        return BindingId(Symbol(self.path, home, name), at, from_inner)

    def reads(self, name: str, home: int) -> list[int]:
        """The Name expressions that may read a scope's variable."""
        return [
            index
            for index in self.inside(home, self.facts.names.get(name, []))
            if type(expr := self.exprs[index]) is Name
            and home in self.declaring_scopes(name, expr.scope, index)
        ]

    def inside(self, scope: int, indexes: list[int]) -> list[int]:
        """Those of some ordered expressions that stand in a scope's body."""
        body = self.scopes[scope]
        return indexes[bisect_left(indexes, body.first) : bisect_left(indexes, body.last)]

    def outside_of(self, kinds: tuple[str, ...], span: range, scope: int) -> Iterator[int]:
        """The expressions in a span of a scope, less those in inner scopes of some kinds."""
        at, starts = span.start, self._scope_starts
        for number in range(
            max(scope + 1, bisect_left(starts, at)), bisect_left(starts, span.stop)
        ):
            inner = self.scopes[number]
            if inner.first >= at and inner.kind in kinds:
                yield from range(at, inner.first)
                at = inner.last
        yield from range(at, span.stop)

    def parents(self, index: int) -> list[int]:
        """The expressions made from this one."""
        if not 0 <= index < len(first := self._first_parents):
            return []
        if first[index] < 0:
            function = self.around(self.scope_of(index), "function") or 0
            if function not in self._linked:
                self._link(function)
        return [first[index], *self._more_parents.get(index, ())] if first[index] >= 0 else []

    def bound_to(self, index: int) -> list[tuple[int, str, Binding]]:
        """The scope, name and binding of each variable that is assigned this expression."""
        return self._bound.get(index, [])

    def _link(self, function: int) -> None:
        """Note the parents in one function, or outside all. Few functions are ever asked about."""
        self._linked.add(function)
        body, first = self.scopes[function], self._first_parents
        for index in self.outside_of(("function",), range(body.first, body.last), function):
            if type(expr := self.exprs[index]) is not Name:
                for child in children(expr):
                    if child >= 0 and first[child] < 0:
                        first[child] = index
                    elif child >= 0:
                        self._more_parents.setdefault(child, []).append(index)

    @cached_property
    def _scope_starts(self) -> list[int]:
        return [scope.first for scope in self.scopes]

    @cached_property
    def _bound(self) -> dict[int, list[tuple[int, str, Binding]]]:
        found = defaultdict(list)
        for number, scope in enumerate(self.scopes):
            for name, bindings in scope.bindings.items():
                for binding in bindings:
                    if binding.kind in ("assign", "parameter") and binding.value >= 0:
                        found[binding.value].append((number, name, binding))
        return found

    @cached_property
    def _bindings_by_name(self) -> dict[str, list[tuple[int, int, bool]]]:
        found: dict[str, list[tuple[int, int, bool]]] = defaultdict(list)
        for home, scope in enumerate(self.scopes):
            for name, bindings in scope.bindings.items():
                found[name] += [(binding.at, home, binding.from_inner) for binding in bindings]
        return {name: sorted(places) for name, places in found.items()}

    @cached_property
    def returners(self) -> dict[int, int]:
        """The function that returns or yields each such expression."""
        return {
            index: number
            for number, scope in enumerate(self.scopes)
            for index in (*scope.returned, *scope.yielded)
        }

    @cached_property
    def stars(self) -> list[Import]:
        return [entry for entry in self.facts.imports if entry.name == "*" and not entry.scope]

    @cached_property
    def renaming_imports(self) -> list[Import]:
        return [entry for entry in self.facts.imports if entry.alias]

    @cached_property
    def imported_names(self) -> set[str]:
        """What imports bind, in any scope."""
        return {entry.bound for entry in self.facts.imports}

    @cached_property
    def classes(self) -> list[int]:
        return [number for number, scope in enumerate(self.scopes) if scope.kind == "class"]

    @cached_property
    def decorated(self) -> dict[str, list[int]]:
        """The functions and classes, by the last name of each of their decorators."""
        found: dict[str, list[int]] = {}
        for number, scope in enumerate(self.scopes):
            for decorator in scope.decorators:
                found.setdefault(self.last_name(decorator), []).append(number)
        return found

    @cached_property
    def exports(self) -> dict[str, list[int]] | None:
        """The strings in `__all__`, however it is put together; None without one."""
        bindings = self.scopes[0].bindings.get("__all__")
        if bindings is None:
            return None
        pending = [binding.value for binding in bindings if binding.kind == "assign"]
        for read in self.reads("__all__", 0):
            for method in self.parents(read):
                if self.last_name(method) in ("append", "extend", "insert", "remove"):
                    pending += self.parents(method)
        found: dict[str, list[int]] = {}
        seen = set()
        while pending:
            index = pending.pop()
            expr = self.expr(index)
            if expr is None or index in seen:
                continue
            seen.add(index)
            if type(expr) is Text:
                for word in expr.value.replace(",", " ").split():
                    found.setdefault(word, []).append(index)
            elif type(expr) is Name:
                others = self.scopes[0].bindings.get(expr.id, ())
                pending += [other.value for other in others if other.kind == "assign"]
            else:  # what is subtracted is no export
                pending += children(expr)[: 1 if getattr(expr, "op", "") == "*" else None]
        return found

    def is_conditional(self, line: int) -> bool:
        """Whether the module's statement on a line stands inside `if`, `try` or the like."""
        return any(
            s.scope == 0 and s.parent >= 0 and s.first_line <= line <= s.last_line
            for s in self.facts.statements
        )

    def is_typing_only(self, line: int) -> bool:
        """Whether a line stands under `if TYPE_CHECKING:`, and so never runs."""
        return any(first <= line <= last for first, last in self._typing_blocks)

    @cached_property
    def _typing_blocks(self) -> list[tuple[int, int]]:
        return [(one.first_line, one.last_line) for one in self.facts.statements if one.typing_only]

    def has_name(self, name: str) -> bool:
        """Whether the code reads or imports a name, or has an attribute of that name."""
        facts = self.facts
        return name in facts.names or name in facts.attributes or name in self.imported_names

    def has_member(self, scope: int, name: str) -> bool:
        here = self.scopes[scope]
        return name in here.bindings or (here.attributes is not None and name in here.attributes)
