"""What an alias is, apart from the code that spells it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# name: of a module; `new` is dotted if it has moved to another. member: of a class. keyword: of a
# function. field: a keyword of a generated constructor. module: a whole file, whose `old` and `new`
# are dotted names. attribute: set on a function, whose `owner` is the expression for it.
Form = Literal["name", "member", "keyword", "field", "module", "attribute", "flag", "environment"]
INPUT_FORMS = ("flag", "environment")  # what a program's users type
# Python passes the arguments of other special methods by position.
CALLED_WITH_KEYWORDS = frozenset({"__init__", "__new__", "__call__", "__init_subclass__"})


@dataclass(frozen=True, order=True)
class AliasSpec:
    """One old name to keep working."""

    form: Form
    owner: str  # the qualified name of the class or function, as renamed; "" for the module
    old: str
    new: str
    remove_in: str = ""
    is_listed: bool = False  # of a moved name: `__all__` had it

    @property
    def is_moved(self) -> bool:
        return self.form == "name" and "." in self.new

    @property
    def is_input(self) -> bool:
        return self.form in INPUT_FORMS


@dataclass(frozen=True)
class Setting:
    """What the code depends on, beyond the text of its file."""

    path: str
    width: int = 88
    star_imported: bool = False  # the project itself has `from module import *`
    submodules: frozenset[str] = frozenset()  # importing one binds its name in `__init__.py`
    helpers: str = ""  # the module to import them from, as the file spells it; else it holds them
    has_moved_code: bool = False  # so alias code may stand apart from its helpers

    @property
    def is_package(self) -> bool:
        return self.path.rpartition("/")[2] == "__init__.py"

    @property
    def is_stub(self) -> bool:
        return self.path.endswith(".pyi")


class AliasError(Exception):
    """The source has a shape that aliases cannot be written into."""

    def __init__(self, line: int, cause: str, way_out: str) -> None:
        super().__init__(cause)
        self.line, self.cause, self.way_out = line, cause, way_out
