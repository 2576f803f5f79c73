"""The questions that a framework's conventions answer, where data alone cannot."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.index.symbols import Resolution, Symbol
    from migrate.infer.program import Program
    from migrate.infer.values import Function, Values


class Argument(NamedTuple):
    """A string that is given to a call, by itself or in a container."""

    file: File
    call: int
    expr: int
    is_key: bool  # it is a key of the dict that is given


class Word(NamedTuple):
    """A word of the string that an expression holds."""

    file: File
    expr: int
    before: str
    name: str
    after: str


@dataclass(frozen=True)
class Framework:
    method_results: Mapping[str, Values] = field(default_factory=dict)
    # What an attribute of a library's object refers to.
    attribute_target: Callable[[Program, str, str], Resolution | None] | None = None
    # What a string refers to that is given to a call.
    argument_target: Callable[[Program, Argument, str], Resolution | None] | None = None
    # What a word of a string refers to, by the slot at which the string stands.
    string_target: Callable[[Program, Word], Resolution | None] | None = None
    # Whether a string is a name of the library's own, such as a table's, whatever it spells.
    is_title: Callable[[Program, File, int], bool] | None = None
    # What a word of a template refers to, by the file and the text before and after it.
    template_target: Callable[[Program, str, str, str, str], Resolution | None] | None = None
    # What a keyword refers to that a library's call takes as the name of something else.
    keyword_target: Callable[[Program, File, int, str], Resolution | None] | None = None
    # What a key refers to that is looked up in an expression.
    key_target: Callable[[Program, File, int, str], Resolution | None] | None = None
    # What else a definition must keep its name for.
    definition_target: Callable[[Program, File, Symbol], Resolution | None] | None = None
    # What the library passes for a parameter that has no annotation.
    parameter_values: Callable[[Program, Function, str], Values | None] | None = None
