"""The form in which knowledge of one library is written down."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# The names that a library may read off a class, a function or an object that it is given.
Aspect = Literal[
    "class",  # its own name
    "function",  # its own name
    "parameters",  # also those of a class's constructor
    "fields",  # what a class's body declares or assigns
    "attributes",  # of an instance
    "methods",
    "enums",  # the members of an enumeration
    "annotations",  # it goes on into the classes that annotations name
    "lookups",  # it finds a member by a string that it is given
]


def slots(callees: str, places: str) -> frozenset[str]:
    """The arguments of some callables, each known by its last name: `f(0)`, `f(keyword)`.

    Other slots are written out: `=x` is the value of a class's or a module's variable, `.x` is
    stored in an attribute, `==x` is compared with one, and `[x]` is a key of one.
    """
    return frozenset(f"{name}({place})" for name in callees.split() for place in places.split())


@dataclass(frozen=True)
class LibraryModel:
    """Dotted names are as users import them. Each text is names divided by white space."""

    transparent_decorators: str = ""  # keep a function's arguments and result
    field_decorators: str = ""  # make a class's annotated names its constructor's keywords
    field_bases: str = ""  # the same, for base classes
    keyed_bases: str = ""  # of those, the ones for whose fields `stored_key` has the last word
    copying_calls: str = ""  # return the like of their first argument
    replacing_calls: str = ""  # the same, with keywords that name its attributes
    dumping_calls: str = ""  # return their first argument's attributes as a dict
    field_listers: str = ""
    self_methods: str = ""  # return an instance, and take its fields as keywords
    setting_bases: str = ""  # their constructor sets any member that a keyword names
    setting_methods: str = ""  # of a class; their keywords override its attributes
    dumping_methods: str = ""
    record_classes: str = ""  # their keywords become attributes
    call_assertions: str = ""  # methods whose keywords are those of the function that was mocked
    holders: str = ""  # how the names start that use only what their own base classes define
    importing: frozenset[str] = frozenset()  # the slots at which a string is a module's name
    duck_methods: str = ""  # called, from compiled code, on objects of any class
    # For a name and all below it, the aspects that it reads and that no rename can follow. The
    # longest name counts, and of patterns with `*` the last. What has no entry is judged by the
    # library's source.
    reads: Mapping[str, str] = field(default_factory=dict)
    # Their subclasses read the names of their own fields off other objects; if there are words,
    # only in a project that has one of them.
    mirroring_bases: Mapping[str, str] = field(default_factory=dict)
    known_members: Mapping[str, str] = field(default_factory=dict)  # spares reading the class
    call_methods: Mapping[str, str] = field(default_factory=dict)  # what calling an instance runs
    # These pass their keywords to the callable at a position. Each is known by its last name.
    relaying_calls: Mapping[str, int] = field(default_factory=dict)
    relaying_methods: str = ""  # these pass their keywords to the callable that they stand for
