"""What leaves a module: the statements that were named, and those that belong with them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from migrate.effects.completion import (
    binding_statements,
    completed_by,
    names_bound,
    outermost,
    statements_of,
)
from migrate.findings import Place
from migrate.index.facts import Name, line_of
from migrate.index.file import File
from migrate.index.outline import IMPORTS, Outline, is_special
from migrate.index.symbols import Symbol
from migrate.refactor.move.checks.copies import is_guarded_import, is_logger
from migrate.refactor.move.editing.drafts import Drafts
from migrate.refactor.move.uses import Uses


@dataclass(frozen=True)
class Contents:
    outline: Outline
    names: tuple[str, ...]  # the module's, helpers included
    methods: tuple[Symbol, ...] = ()

    @property
    def file(self) -> File:
        return self.outline.file

    @cached_property
    def top_level(self) -> list[int]:
        return statements_of(self.outline, self.names)

    @cached_property
    def in_class(self) -> list[int]:
        return sorted({number for one in self.methods for number in self.outline.made[one]})

    @cached_property
    def spans(self) -> list[range]:
        return spans_of(self.outline, (*self.top_level, *self.in_class))

    @cached_property
    def scratch(self) -> set[str]:
        """What its statements bind besides, for their own use, as a loop does."""
        return {*_bound_with(self.outline, self.top_level, self.names)}

    def holds(self, index: int) -> bool:
        return any(index in span for span in self.spans)

    def staying_reads(self, name: str) -> list[int]:
        return [index for index in self.file.reads(name, 0) if not self.holds(index)]


def spans_of(outline: Outline, numbers: Iterable[int]) -> list[range]:
    return [range(outline.statements[n].first, outline.statements[n].last) for n in numbers]


def global_reads(file: File, spans: Iterable[range]) -> dict[str, list[int]]:
    """By name, the reads of the module's variables and of builtins in some statements."""
    found: dict[str, list[int]] = {}
    for index in (index for span in spans for index in span):
        expr = file.exprs[index]
        if type(expr) is Name and 0 in file.declaring_scopes(expr.id, expr.scope, index):
            found.setdefault(expr.id, []).append(index)
    return found


def find_contents(
    drafts: Drafts, uses: Uses, symbols: Sequence[Symbol], *, alone: bool
) -> Contents:
    """`symbols` are of one module."""
    outline = drafts.version.effects.outline(symbols[0].path)
    asked = tuple(one.name for one in symbols if not one.scope)
    methods = tuple(one for one in symbols if one.scope)
    named = Contents(outline, asked, methods)
    helpers = [] if alone else _helpers(drafts, uses, named)
    contents = Contents(outline, (*asked, *helpers), methods)
    for name in asked:
        _check_separable(drafts, contents, name)
    return contents


def needed_by(contents: Contents) -> list[str]:
    """The module's other definitions that the code needs, directly or through one another."""
    outline, found = contents.outline, list[str]()
    pending = [contents.spans]
    for spans in pending:
        for name in global_reads(outline.file, spans):
            if name not in (*found, *contents.names) and _is_definition(outline, name):
                numbers = statements_of(outline, [name])
                found += dict.fromkeys([name, *_bound_with(outline, numbers, found)])
                pending.append(spans_of(outline, numbers))
    return [name for name in found if not outline.is_import(Symbol(outline.file.path, 0, name))]


def _is_definition(outline: Outline, name: str) -> bool:
    numbers = binding_statements(outline, name)
    is_imported = outline.is_import(Symbol(outline.file.path, 0, name))
    return bool(numbers) and not (
        is_imported
        or is_special(name)
        or all(map(outline.is_script_code, outline.made[Symbol(outline.file.path, 0, name)]))
        or is_logger(outline, numbers[0])
        or all(is_guarded_import(outline, number) for number in numbers)
    )


def _bound_with(outline: Outline, numbers: Iterable[int], known: Collection[str]) -> list[str]:
    return [
        name for number in numbers for name in names_bound(outline, number) if name not in known
    ]


def _helpers(drafts: Drafts, uses: Uses, named: Contents) -> list[str]:
    """The largest set of private names that only the moved code reads. A patch is no read."""
    outline, file = named.outline, named.file
    owners = {file.owner(method.scope)[0] for method in named.methods}
    found = [name for name in needed_by(named) if name.startswith("_") and name not in owners]
    checked: set[str] = set()
    while True:
        contents = Contents(outline, (*named.names, *found), named.methods)
        reached = _reached(named, found)
        staying = {
            name
            for name in found
            if name not in reached
            or contents.staying_reads(name)
            or name in (file.exports or ())
            or _sharers(contents, name)
        }
        for name in () if staying else set(found) - checked:
            checked.add(name)
            symbol = Symbol(file.path, 0, name)
            others = {drafts.model.place(one.path, one.at) for one in uses.of_definition(symbol)}
            if others and others.difference(drafts.version.writers(symbol)):
                staying.add(name)
        if not staying:
            return found
        found = [name for name in found if name not in staying]


def _reached(named: Contents, helpers: Collection[str]) -> set[str]:
    outline, found, pending = named.outline, set[str](), [named.spans]
    for spans in pending:
        for name in global_reads(outline.file, spans).keys() & set(helpers) - found:
            numbers = statements_of(outline, [name])
            found.update([name], _bound_with(outline, numbers, ()))
            pending.append(spans_of(outline, numbers))
    return found


def _sharers(contents: Contents, name: str) -> list[str]:
    """The names that are to stay, and that one of a name's statements binds too."""
    outline, file = contents.outline, contents.file
    return [
        other
        for other in _bound_with(outline, statements_of(outline, [name]), contents.names)
        # A loop's variable, or an import beside a fallback, is the statement's own business.
        if contents.staying_reads(other)
        or not (_is_scratch(outline, other) and other not in (file.exports or ()))
    ]


def _is_scratch(outline: Outline, name: str) -> bool:
    made = outline.made[Symbol(outline.file.path, 0, name)]
    kinds = {outline.statements[number].kind for number in made}
    outer = {outline.statements[outermost(outline, number)].kind for number in made}
    is_case = all(kind == "FunctionDef" for kind in kinds) and bool(completed_by(outline, made[0]))
    return kinds <= {*IMPORTS, "Try"} or outer <= {"For", "While", "With"} or name == "_" or is_case


def _check_separable(drafts: Drafts, contents: Contents, name: str) -> None:
    outline, file, model = contents.outline, contents.file, drafts.model
    symbol = Symbol(file.path, 0, name)
    place, module = model.place_of(symbol), model.modules.name(file.path)
    if others := _sharers(contents, name):
        message = f"the statement that makes `{name}` also makes `{others[0]}`"
        way_out = f"Move these too: {' '.join(f'{module}:{one}' for one in dict.fromkeys(others))}"
        if any({b.kind for b in file.bindings_of(one, 0)} == {"import"} for one in others):
            way_out = "Take the imports out of that statement first."
        drafts.refuse("inseparable", place, message, way_out)
    if not outline.made.get(symbol):
        message = f"`{name}` is set only inside a function"
        drafts.refuse("inseparable", place, message, "Give it a value at the top level first.")
    elif any(map(outline.is_script_code, outline.made[symbol])):
        message = f"`{name}` is made only when its module runs as a script"
        drafts.refuse("inseparable", place, message, "Take it out of that block first.")
    for binding in file.bindings_of(name, 0):
        if binding.kind == "delete" and not binding.from_inner:
            deletion = Place(file.path, line_of(binding.at))
            drafts.refuse("inseparable", deletion, f"`{name}` is deleted here", "Keep it here.")
