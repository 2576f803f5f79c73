"""Attributes that nothing defines: a `__getattr__` makes them, or a list of strings does."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache

from migrate.findings import Finding, Place
from migrate.flow.graph import Step
from migrate.index.facts import Attribute, Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Function, Instance, Values
from migrate.refactor.rename.hints import KEEP_OR_FORCE
from migrate.refactor.rename.spelled import Spellings
from migrate.references.model import Model

_TAKING_FIELDS = ("namedtuple", "NamedTuple", "make_dataclass")
_FORWARDING = ("getattr", "attrgetter", "vars", "__dict__", "__getattribute__", "globals")


def served_hazards(
    model: Model, name: str, renames: Mapping[Symbol, str], spellings: Spellings
) -> Iterator[Finding]:
    listed = cache(lambda: _listed_field(model, name, spellings))
    for one in model.references(name):
        if one.role != "attribute" or not one.target.unknown or one.is_store:
            continue
        file = model.files[one.path]
        read = file.expr(one.expr)
        if type(read) is not Attribute or not any(s in renames for s in one.target.symbols):
            continue
        made: Place | None
        if hooks := _makers(model, model.types.value(file, read.value), name):
            made = model.place_of(hooks[0].file.symbol(hooks[0].scope))
        elif (made := listed()) is None:
            continue
        symbol = min(one.target.symbols & renames.keys())
        cause = "by a `__getattr__`" if hooks else "as the field of a named tuple"
        message = f"this `{name}` may be made from its name, {cause}"
        related = ((model.place_of(symbol), "the definition to be renamed"), (made, "made here"))
        place = model.place(one.path, one.at)
        yield Finding("error", "computed-name", place, message, KEEP_OR_FORCE, related)


def _listed_field(model: Model, name: str, spellings: Spellings) -> Place | None:
    """A string that stays, and that comes to `namedtuple` by way of a variable."""
    for one in spellings.of(name):
        uses = model.strings.flow.uses(
            [Step(one.file, one.expr)] if one.file and one.expr >= 0 else []
        )
        if any(use.wrap and use.file.last_name(use.by) in _TAKING_FIELDS for use in uses):
            return one.place
    return None


def _makers(model: Model, receivers: Values, name: str) -> list[Function]:
    classes = (one.cls for one in receivers if isinstance(one, Instance))
    lacking = (cls for cls in classes if model.hierarchy.member(cls, name).is_empty)
    hooks = {hook for cls in lacking for hook in model.types.members.fallbacks(cls)}
    return sorted(filter(_makes_of_name, hooks), key=lambda hook: (hook.file.path, hook.scope))


def _makes_of_name(hook: Function) -> bool:
    """Whether it puts the name into what it gives, and looks it up on no other object."""
    file, body = hook.file, hook.body
    if not body.returned or any(_mentions(file, hook.scope, word) for word in _FORWARDING):
        return False
    reads = (read for one in body.parameters[1:2] for read in file.reads(one.name, hook.scope))
    users = (file.exprs[parent] for read in reads for parent in file.parents(read))
    # A method of its own may do the forwarding.
    return any(
        not file.path_of(user.func).startswith("self.") and _is_building(file.last_name(user.func))
        if type(user) is Call
        else type(user) is not Attribute and getattr(user, "op", "") not in ("==", "in")
        for user in users
    )


def _is_building(called: str) -> bool:
    return called.lstrip("_")[:1].isupper() and not called.endswith("Error")


def _mentions(file: File, scope: int, word: str) -> bool:
    indexes = [*file.facts.names.get(word, ()), *file.facts.attributes.get(word, ())]
    return bool(file.inside(scope, sorted(indexes)))
