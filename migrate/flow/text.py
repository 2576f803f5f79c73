"""What operations on strings make of a string that is followed."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Final

from migrate.flow.nodes import ITEM, AccessPath, Derivation, Level, Spelling
from migrate.index.facts import NONE, Call, Name, Subscript, integer_of
from migrate.index.file import File
from migrate.infer.inference import Inference
from migrate.infer.values import StringPattern, Values

HOLE: Final = "\0"  # in a string, a part that is not known
MARK: Final = "\1"  # ends a name that stands in for any new one

CUTTING: Final = "an operation that may cut it anywhere"  # the reason of an escape

_MAX_CHOICES = 8  # for one part of a string; past that, the part is a hole
_PROSE, _CONTEXT = f"{HOLE} {HOLE}", 12
_HOLES = re.compile(f"{HOLE}+")
PERCENT_FIELD: Final = re.compile(r"%(?:\(\w+\))?[-#0 +]*\d*(?:\.\d+)?[a-z]")
BRACE_FIELD: Final = re.compile(r"\{[^{}]*\}")
_FIELD = re.compile(f"{PERCENT_FIELD.pattern}|{BRACE_FIELD.pattern}")


def marked(text: str, name: str, offset: int = 0) -> Spelling:
    """A string whose word at an offset is to be followed."""
    end = offset + len(name)
    return Spelling(text, text[:end] + MARK + text[end:])


def fits(pattern: str, name: str) -> bool:
    """Whether a string with holes can be a name."""
    return holes_filled(pattern, name) is not None


def holes_filled(pattern: str, name: str) -> tuple[str, ...] | None:
    """What the holes of a string would be, if it can be a name."""
    if HOLE not in pattern:
        return () if pattern == name else None
    found = _compiled(pattern).fullmatch(name)
    return found.groups() if found else None


def patterns(values: Values) -> list[str]:
    """The strings that these values may be."""
    found = {
        "".join(HOLE if part is None else part for part in value.parts)
        if isinstance(value, StringPattern)
        else HOLE
        for value in values
    }
    return sorted(found) or [HOLE]


def literal(types: Inference, file: File, index: int) -> str | int | None:
    """The one string or number that an expression surely is."""
    expr = file.expr(index)
    if expr is None:
        return integer_of(index)
    if type(expr) is Call and file.path_of(expr.func) == "len" and len(expr.args) == 1:
        measured = literal(types, file, expr.args[0])
        return len(measured) if isinstance(measured, str) else None
    (only, *others) = patterns(types.value(file, index))
    return None if others or HOLE in only else only


def joined(types: Inference, file: File, parts: Sequence[int], held: int) -> Derivation:
    """For an f-string or a sum."""
    at = parts.index(held)
    sides = (parts[:at], parts[at + 1 :])
    lefts, rights = (_choices([patterns(types.value(file, p)) for p in side]) for side in sides)
    return between(list(product(lefts, rights)))


def filled(types: Inference, file: File, template: int, field: re.Pattern[str]) -> Derivation:
    """For an argument of `%` or `format`, which may go to any field."""
    sides = []
    for pattern in patterns(types.value(file, template)):
        fixed = field.split(pattern)
        sides += [(HOLE.join(fixed[:n]), HOLE.join(fixed[n:])) for n in range(1, len(fixed))]
    return between(sides or [(HOLE, HOLE)])


def between(sides: Sequence[tuple[str, str]]) -> Derivation:
    def derive(text: Spelling) -> Iterator[tuple[AccessPath, Spelling]]:
        for left, right in sides:
            # Only the first words around it are kept, or a loop that adds text would never end.
            if text.before.startswith(_PROSE):
                left, right = "", ""
            elif any(" " in part or "\n" in part for part in (left, right, text.before)):
                left, right = _PROSE + left[-_CONTEXT:], right[:_CONTEXT] + HOLE
            yield (), Spelling(*(_HOLES.sub(HOLE, left + one + right) for one in text))

    return derive


IN_PROSE: Final = between([(" ", " ")])


def with_fields_filled(text: Spelling) -> Iterator[tuple[AccessPath, Spelling]]:
    """For the template of `%` or `format`."""
    yield (), Spelling(*(_FIELD.sub(HOLE, one) for one in text))


def by_method(types: Inference, file: File, name: str, call: Call) -> Derivation | None:
    """For one of `STRING_METHODS`. None if its arguments are not known."""
    if name in ("encode", "decode", "ljust", "rjust", "center"):
        return _applying(str)
    given = [None if arg == NONE else literal(types, file, arg) for arg in call.args]
    if call.keywords or given.count(None) > call.args.count(NONE):
        return None
    try:
        getattr("", name)(*given)
    except (TypeError, ValueError):
        return None
    return _applying(lambda text: getattr(text, name)(*given))


def by_slice(types: Inference, file: File, cut: Subscript) -> Derivation | None:
    bounds = cut.bounds
    if bounds[1:] == (NONE,) and (prefix := _measured(types, file, bounds[0])):
        rest = _applying(lambda text: text[len(prefix) :])
        if _is_tested(file, cut.value):
            return lambda text: rest(text) if _may_start(text, prefix) else ()
        return rest
    ends = [None if end == NONE else literal(types, file, end) for end in bounds]
    if not ends or sum(isinstance(end, int) for end in ends) + bounds.count(NONE) < len(ends):
        return None
    start, stop = (end if isinstance(end, int) else None for end in ends)
    return _applying(lambda text: text[start:stop])


def pieces(text: Spelling) -> Iterator[Spelling]:
    """The likely results of a cut at an unknown place: a name loses its first or last words."""
    before, after = text
    for joint in re.finditer(r"(?<=[^\W_])_(?=[^\W_])", before if before.isidentifier() else ""):
        start, end = before[: joint.end()], before[joint.start() :]
        if after.startswith(start):
            yield Spelling(before.removeprefix(start), after.removeprefix(start))
        if after.endswith(end):
            yield Spelling(before.removesuffix(end), after.removesuffix(end))


def _measured(types: Inference, file: File, index: int) -> str | None:
    """The string whose length an expression is, also by way of a variable that is set once."""
    if type(expr := file.expr(index)) is Name:
        homes = file.declaring_scopes(expr.id, expr.scope, index)
        bindings = [one for home in homes for one in file.scopes[home].bindings.get(expr.id, ())]
        is_set_once = [one.kind for one in bindings] == ["assign"]
        expr = file.expr(bindings[0].value) if is_set_once else None
    if type(expr) is Call and file.path_of(expr.func) == "len" and len(expr.args) == 1:
        return found if isinstance(found := literal(types, file, expr.args[0]), str) else None
    return None


def _is_tested(file: File, index: int) -> bool:
    """Whether a variable's start is compared, as by `startswith` or `name[:size] == prefix`."""
    if type(name := file.expr(index)) is not Name:
        return False
    reads = file.reads(name.id, file.declaring_scopes(name.id, name.scope, index)[0])
    return any(
        file.last_name(user) == "startswith"
        or getattr(file.exprs[user], "bounds", ())[:1] == (NONE,)
        for read in reads
        for user in file.parents(read)
    )


def _may_start(text: Spelling, prefix: str) -> bool:
    return any(one.startswith(prefix) or HOLE in one[: len(prefix)] for one in text)


def _applying(operation: Callable[[str], str | Sequence[str]]) -> Derivation:
    def derive(text: Spelling) -> Iterator[tuple[AccessPath, Spelling]]:
        before, after = map(operation, text)
        if isinstance(before, str):
            yield (), Spelling(before, str(after))
            return
        is_placed = HOLE not in text.before
        for number, piece in enumerate(before):
            level = Level("item", number, len(before), isinstance(before, tuple))
            changed = after[number] if number < len(after) else ""
            yield (level if is_placed else ITEM,), Spelling(piece, changed)

    return derive


def _choices(parts: list[list[str]]) -> list[str]:
    found = [""]
    for choices in parts:
        is_few = len(found) * len(choices) <= _MAX_CHOICES
        found = [start + more for start in found for more in (choices if is_few else [HOLE])]
    return found


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile("(.*)".join(map(re.escape, pattern.split(HOLE))), re.DOTALL)
