"""A file's definitions, the statements that make them, and which of those could go."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from migrate.index.facts import (
    Binding,
    Call,
    ContainerLiteral,
    Derived,
    Import,
    Statement,
    line_of,
    position,
)
from migrate.index.file import File
from migrate.index.symbols import Symbol

DEFINITIONS = ("FunctionDef", "AsyncFunctionDef", "ClassDef")
ASSIGNMENTS = ("Assign", "AnnAssign", "TypeAlias")
IMPORTS = ("Import", "ImportFrom")
_KINDS = {"function": DEFINITIONS, "class": DEFINITIONS, "import": IMPORTS}


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


class Outline:
    """Only the module and its classes count here: a function's inside belongs to the function."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.statements = file.facts.statements
        self._firsts = [statement.first for statement in self.statements]
        self._lines = [statement.first_line for statement in self.statements]
        self.containers: dict[int, Symbol | None] = {0: None}  # by scope
        for number in file.classes:
            declaring, body = file.enclosing(number), file.scopes[number]
            bindings = file.scopes[declaring].bindings.get(body.name, ())
            if declaring in self.containers and any(b.kind == "class" for b in bindings):
                self.containers[number] = Symbol(file.path, declaring, body.name)
        self.made: dict[Symbol, list[int]] = {}  # the statements that make each definition
        self.makes: defaultdict[int, list[Symbol]] = defaultdict(list)
        self._bodies: dict[int, int] = {}
        self._imported: set[str] = set()
        for scope in self.containers:
            for name, bindings in file.scopes[scope].bindings.items():
                self._note(Symbol(file.path, scope, name), bindings)

    def _note(self, symbol: Symbol, bindings: list[Binding]) -> None:
        kinds = {binding.kind for binding in bindings}
        if symbol.scope and kinds.isdisjoint(("function", "class")):
            return
        if kinds == {"import"}:
            self._imported.add(symbol.name)
        numbers = self.made[symbol] = []
        for binding in bindings:
            for number in () if binding.from_inner else self._of(symbol.scope, binding):
                if number not in numbers:
                    self.makes[number].append(symbol)
                numbers.append(number)
                if binding.kind in ("function", "class"):
                    self._bodies[number] = binding.value

    def bindings(self, symbol: Symbol) -> list[Binding]:
        return self.file.scopes[symbol.scope].bindings.get(symbol.name, [])

    def bodies(self, symbol: Symbol, *kinds: str) -> list[int]:
        """The scopes of a symbol's `def` or `class` statements."""
        kinds = kinds or ("function", "class")
        return [binding.value for binding in self.bindings(symbol) if binding.kind in kinds]

    def body_of(self, number: int) -> int:
        """The scope of a `def` or `class` statement."""
        return self._bodies[number]

    def imports(self, symbol: Symbol) -> list[Import]:
        entries = self.file.facts.imports
        return [entries[b.value] for b in self.bindings(symbol) if b.kind == "import"]

    def is_import(self, symbol: Symbol) -> bool:
        return symbol.scope == 0 and (symbol.name in self._imported or symbol not in self.made)

    def line(self, symbol: Symbol) -> int:
        return min([line_of(binding.at) for binding in self.bindings(symbol)], default=1)

    def statement_at(self, index: int) -> int:
        """The innermost statement that holds an expression."""
        number = bisect_right(self._firsts, index) - 1
        while (here := self.statements[number]).parent >= 0 and (
            index >= here.last or here.scope not in self.containers
        ):
            number = here.parent
        return number

    def statement_on(self, line: int) -> int:
        """The innermost statement that holds a line."""
        number = bisect_right(self._lines, line) - 1
        while (here := self.statements[number]).parent >= 0 and (
            line > here.last_line or here.scope not in self.containers
        ):
            number = here.parent
        return number

    def side_by_side(self, number: int) -> list[int]:
        """A statement, and those before it that semicolons join to it."""
        first, statements = number, self.statements
        while first and statements[first - 1].parent == statements[first].parent:
            if statements[first - 1].last_line != statements[first].first_line:
                break
            first -= 1
        return list(range(first, number + 1))

    def around(self, number: int) -> Iterator[int]:
        """The `if`, `try` and like statements of the same scope that hold one, innermost first."""
        scope = self.statements[number].scope
        while (number := self.statements[number].parent) >= 0:
            if self.statements[number].scope != scope:
                return
            yield number

    def why_inseparable(self, symbol: Symbol) -> str:
        """Why a definition cannot be taken out by itself, whoever uses it. Empty if it can."""
        numbers = self.made.get(symbol)
        if numbers is None:
            return "is an attribute, and those go only with their class"
        if not numbers:
            return "is set only inside a function"
        for number in numbers:
            kind = self.statements[number].kind
            outer = {self.statements[n].kind for n in self.around(number)}
            if kind in DEFINITIONS:
                outer -= {"Try", "TryStar"}
            elif symbol.scope or kind not in (*ASSIGNMENTS, *IMPORTS):
                return "is bound by a statement that does more"
            elif kind in ASSIGNMENTS and len(self.makes[number]) > 1:
                return "shares its statement with another name"
            if outer - {"If"} or self.is_script_code(number):
                return "is bound by code that runs on import"
        values = (self.file.expr(b.value) for b in self.bindings(symbol) if b.kind == "assign")
        if any(type(value) is Derived for value in values):
            return "is bound by unpacking"
        return ""

    def test_of(self, number: int) -> range:
        """The expressions of an `if` statement's condition."""
        return range(self.statements[number].first, self.statements[number + 1].first)

    def is_script_code(self, number: int) -> bool:
        return "__name__" in self.file.facts.names and self._is_under(number, "__name__")

    def leaves(self, number: int) -> Iterator[int]:
        """The statements inside an `if`, and inside the `if` statements that it holds."""
        for child in self._children[number]:
            if self.statements[child].kind == "If":
                yield from self.leaves(child)
            else:
                yield child

    def is_doctest(self, index: int) -> bool:
        return bool(self._doctests) and any(index in span for span in self._doctests)

    @cached_property
    def listed(self) -> dict[str, list[int]]:
        """The strings of `__all__` that can be taken out of it, by name."""
        file, found = self.file, {}
        for name, indexes in (file.exports or {}).items():
            if plain := [index for index in indexes if self._is_plain_export(index)]:
                found[name] = plain
        return found

    def _is_plain_export(self, index: int) -> bool:
        number = self.statement_at(index)
        statement, file = self.statements[number], self.file
        if statement.kind in DEFINITIONS:
            return False
        is_assigned = any(symbol.name == "__all__" for symbol in self.makes.get(number, ()))
        if not is_assigned and file.path_of(statement.first) != "__all__":
            return False
        holder = next(
            (
                expr
                for expr in file.exprs[index + 1 : statement.last]
                if index in getattr(expr, "items", getattr(expr, "args", ()))
            ),
            None,
        )
        is_appended = type(holder) is Call and file.last_name(holder.func) == "append"
        return is_appended or type(holder) is ContainerLiteral

    def _is_under(self, number: int, name: str) -> bool:
        tests = (self.test_of(n) for n in self.around(number) if self.statements[n].kind == "If")
        return any(self.file.last_name(index) == name for test in tests for index in test)

    def _of(self, scope: int, binding: Binding) -> list[int]:
        """The statement that makes a binding; several where semicolons leave it open."""
        line, found = line_of(binding.at), []
        number = bisect_right(self._lines, line) - 1
        while number >= 0 and self._lines[number] == line:
            found.append(number)
            number -= 1
        kinds = _KINDS.get(binding.kind, ASSIGNMENTS)
        if len(found) == 1 and (only := self.statements[found[0]]).scope == scope:
            # A walrus in a function's header is no part of the definition.
            return found if only.kind in kinds or only.kind not in DEFINITIONS else []
        while number >= 0 and not _holds_line(self.statements[number], scope, line):
            number = self.statements[number].parent
        found = [n for n in (*found, number) if n >= 0 and self.statements[n].scope == scope]
        fitting = [n for n in found if self.statements[n].kind in kinds]
        if fitting and all(self.statements[n].kind in ASSIGNMENTS for n in fitting):
            starts = {position(self._lines[n], self.statements[n].column): n for n in fitting}
            return [starts[max((at for at in starts if at <= binding.at), default=min(starts))]]
        return fitting or found[:1]

    @cached_property
    def _children(self) -> defaultdict[int, list[int]]:
        found = defaultdict(list)
        for number, statement in enumerate(self.statements):
            found[statement.parent].append(number)
        return found

    @cached_property
    def _doctests(self) -> list[range]:
        return [range(s.first, s.last) for s in self.file.scopes if s.kind == "doctest"]


def _holds_line(statement: Statement, scope: int, line: int) -> bool:
    return statement.scope == scope and statement.first_line <= line <= statement.last_line
