"""What the code says of a flag, whichever form it has."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from codemods.fold.values import Known
from migrate.findings import Place
from migrate.index.symbols import Symbol
from migrate.refactor.retire.units import Spot
from migrate.refactor.retire.uses import Read


class Setting(NamedTuple):
    """A place that may give the flag a value."""

    spot: Spot
    gives: Callable[[], Known | None]  # asked after folding; None if it could be any
    removal: tuple[ast.AST, ...] = ()  # what to take out, if that is the retired value
    how: str = ""  # a clause, for a place that is no plain assignment
    via: tuple[Spot, ...] = ()  # the code that passes the value on

    @property
    def is_dropped(self) -> bool:
        return any(spot.is_dropped for spot in (self.spot, *self.via))


class Need(NamedTuple):
    """Code that needs the flag to be declared, though it does not read its value."""

    spot: Spot
    how: str = "still names it"


class Option(NamedTuple):
    """A command-line option: an `add_argument` call, a decorator, or a command's parameter."""

    call: Spot
    spellings: dict[str, bool | None]  # such as "--fast"; a switch's with the value that it gives
    dest: str
    value: object  # what it is taken to give, now that the flag is fixed
    parameter: Spot | None = None  # of the command, which goes with it

    @property
    def typed(self) -> str:
        return max(
            self.spellings,
            key=lambda one: (one.startswith("--"), self.spellings[one] is not False),
            default=self.dest,
        )


class Key(NamedTuple):
    """A string by which the flag is known, such as the name of an environment variable."""

    text: str
    meaning: Callable[[object], Known | None]  # the flag's value, given the key's


@dataclass
class Flag:
    name: str  # for messages
    value: object
    symbols: list[Symbol] = field(default_factory=list)  # these go
    reads: list[Read] = field(default_factory=list)
    # Reads whose value follows from the flag's, but is another.
    other_reads: list[tuple[Read, object]] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    declarations: list[Spot] = field(default_factory=list)  # the targets
    default: tuple[Spot, Known | None] | None = None
    # Whether giving the declaration the value makes the reads that stay right.
    is_variable: bool = False
    needs: list[Need] = field(default_factory=list)
    unpackings: list[Place] = field(default_factory=list)  # calls that may give it through `**`
    options: list[Option] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)


def unknown() -> None:
    """What a setting gives when nothing is known of it."""
