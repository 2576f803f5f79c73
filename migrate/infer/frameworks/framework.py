"""The form in which knowledge of one library is written down."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from migrate.flow.graph import Use
    from migrate.index.file import File
    from migrate.index.symbols import Resolution, Symbol
    from migrate.infer.values import Function, Values
    from migrate.references.model import Model


@dataclass(frozen=True)
class Framework:
    """Dotted names are as users import them. Each text is names divided by white space."""

    transparent_decorators: str = ""  # keep a function's arguments and result
    field_decorators: str = ""  # make a class's annotated names its constructor's keywords
    field_bases: str = ""  # the same, for base classes
    copying_calls: str = ""  # return the like of their first argument
    replacing_calls: str = ""  # the same, with keywords that name its attributes
    dumping_calls: str = ""  # return their first argument's attributes as a dict
    field_listers: str = ""
    self_methods: str = ""  # return an instance, and take its fields as keywords
    setting_methods: str = ""  # of a class; their keywords override its attributes
    dumping_methods: str = ""
    record_classes: str = ""  # their keywords become attributes
    call_assertions: str = ""  # methods whose keywords are those of the function that was mocked
    duck_methods: str = ""  # called, from compiled code, on objects of any class
    declaring: str = ""  # how the names start of which `stored_key` knows whether they are fields
    known_members: Mapping[str, str] = field(default_factory=dict)  # spares reading the class
    call_methods: Mapping[str, str] = field(default_factory=dict)  # what calling an instance runs
    # These pass their keywords to the callable at a position. Each is known by its last name.
    relaying_calls: Mapping[str, int] = field(default_factory=dict)
    method_results: Mapping[str, Values] = field(default_factory=dict)
    # What an attribute of a library's object refers to.
    attribute_target: Callable[[Model, str, str], Resolution | None] | None = None
    # What a string refers to that is given to a call.
    argument_target: Callable[[Model, Use, str], Resolution | None] | None = None
    # What a key refers to that is looked up in an expression.
    key_target: Callable[[Model, File, int, str], Resolution | None] | None = None
    # What else a definition must keep its name for.
    definition_target: Callable[[Model, File, Symbol], Resolution | None] | None = None
    # What the library passes for a parameter that has no annotation.
    parameter_values: Callable[[Model, Function, str], Values | None] | None = None
    # Where a definition's name is a key of data that outlives the program, in words.
    stored_key: Callable[[Model, File, Symbol], str | None] | None = None
