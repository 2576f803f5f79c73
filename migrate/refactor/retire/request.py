"""FLAG and VALUE, as users type them."""

from __future__ import annotations

import ast
import math
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from migrate.errors import MigrateError

_MAX_LENGTH = 1000  # of a literal, in characters


class Request(NamedTuple):
    flag: str  # as it was typed
    symbol: str  # without the call
    arguments: tuple[object, ...] | None  # None if the flag is no call
    value: object

    @property
    def statement(self) -> str:
        return f"{self.flag} = {self.value!r}"


def read_request(flag: str, value: str) -> Request:
    symbol, bracket, rest = flag.strip().partition("(")
    if not symbol:
        raise MigrateError(f"`{flag}` names no flag. Write it as pkg.mod:NAME or 'is_on(\"key\")'.")
    arguments = _arguments(flag, rest) if bracket else None
    try:
        return Request(flag.strip(), symbol.strip(), arguments, _literal(value))
    except ValueError:
        quoted = f'"{value!r}"' if value.replace("-", "").isalnum() else shlex.quote(repr(value))
        truth = value.title() in ("True", "False", "None")
        hint = f"Write {value.title()}. " if truth else ""
        raise MigrateError(
            f"VALUE must be a Python literal of at most {_MAX_LENGTH:,} characters, and "
            f"`{value[:80]}` is not. {hint}A string needs quotes inside the shell's: "
            f"migrate retire {shlex.quote(flag)} {quoted[:120]}"
        ) from None


def read_declaration(text: str) -> Request:
    """`FLAG=VALUE`. Both sides may have `=` inside a string."""
    signs = [at for at, char in enumerate(text) if char == "="]
    if not signs:
        raise MigrateError(f"--retired takes FLAG=VALUE, as in cfg:USE_V2=True, and not `{text}`.")
    at = next((at for at in signs if _is_whole(text[:at])), signs[0])
    return read_request(text[:at], text[at + 1 :])


def _is_whole(flag: str) -> bool:
    try:
        return "(" not in flag or _arguments(flag, flag.partition("(")[2]) is not None
    except MigrateError:
        return False


def _arguments(flag: str, rest: str) -> tuple[object, ...]:
    inside, closing = rest.rstrip()[:-1], rest.rstrip()[-1:]
    try:
        given = _literal(f"[{inside}]") if closing == ")" else None
    except ValueError:
        given = None
    if not isinstance(given, list):
        raise MigrateError(
            f"`{flag}`: a call's arguments must be literals, given by position. A string needs "
            "quotes inside the shell's: 'is_on(\"new-ui\")'."
        )
    return tuple(given)


def _literal(text: str) -> object:
    if len(text) > _MAX_LENGTH:
        raise ValueError(text)
    try:
        value = ast.literal_eval(text.strip())
    except (SyntaxError, TypeError, MemoryError, RecursionError) as error:
        raise ValueError(text) from error
    # These have no `repr` that is a literal again.
    if any(one is ... or (isinstance(one, float) and math.isinf(one)) for one in _leaves(value)):
        raise ValueError(text)
    return value


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, tuple | list | set | dict):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value
