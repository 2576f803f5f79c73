"""What counts on a class's having a field, without naming it: positions, and stored data."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator

from migrate.errors import MigrateError
from migrate.findings import Place
from migrate.index.facts import Derived, Parameter
from migrate.index.symbols import Symbol
from migrate.infer.values import UNKNOWN, Class, Function, Instance
from migrate.models import liveness
from migrate.refactor.prune.members.callers import Caller, Callers
from migrate.refactor.prune.members.parameters import BY_POSITION
from migrate.refactor.retire.flags.flag import Flag, Need, Setting, unknown
from migrate.refactor.retire.units import Spot
from migrate.refactor.retire.uses import UseFinder, last_name

_BY_NAME = ("pydantic", "torch.")  # bases to which the order of fields means nothing


def note_layout(finder: UseFinder, flag: Flag, member: Symbol) -> None:
    model, file = finder.model, finder.model.files[member.path]
    cls = Class(file, member.scope)
    if not (bindings := cls.body.bindings.get(member.name)):
        return
    declared, bases = (
        finder.units.spot(member.path, bindings[0].at),
        model.hierarchy.ancestry(cls).external,
    )
    if model.types.members.is_enum(cls):
        raise MigrateError(
            f"{declared.place}: `{member.name}` is a member of an enumeration. "
            "Retire the variable that holds one, or remove it with `migrate prune-dead`."
        )
    foreign = [base for base in bases if not base.startswith(_BY_NAME)]
    is_made = isinstance(getattr(declared.parent, "value", None), ast.Call)
    if is_made and (base := next((b for b in foreign if not liveness.is_plain_base(b)), "")):
        flag.is_variable = False
        flag.settings.append(Setting(declared, unknown, how=f"may get any value through `{base}`"))
    if not model.is_field(cls, member.name):
        return
    stateful = (base for base in foreign if base in liveness.STATEFUL_BASES)
    flag.needs += (Need(declared, f"has a place in a `{base}`") for base in stateful)
    flag.needs += (Need(spot, "takes the fields by position") for spot in _by_position(finder, cls))
    members = finder.liveness.graph.members
    parameters, position = members.parameters, model.calls.fields(cls).index(member.name)
    short = {
        (one.file.path, one.file.line(one.call))
        for one in members.callers.known(parameters.function(member))
        if _most_arguments(members.callers, one, frozenset()) <= position
    }
    unclear = (
        e
        for e in parameters.unclear_calls(member)
        if (e.path, e.line) not in short or e.reason == BY_POSITION
    )
    for spot, reason in finder.spots(unclear, member):
        flag.settings.append(Setting(spot, unknown, how=f"may give it any value: it {reason}"))
    calls = parameters.unpacking_calls(member)
    flag.unpackings += (Place(one.file.path, one.file.line(one.call)) for one in calls)


def _most_arguments(callers: Callers, caller: Caller, seen: frozenset[Function]) -> float:
    """How many a call may give by position, also through a wrapper's `*args`."""
    file, call, count = caller.file, caller.file.exprs[caller.call], 0.0
    for argument in map(file.expr, getattr(call, "args", ())):
        if not (type(argument) is Derived and argument.how == "star"):
            count += 1
            continue
        wrapper = Function(file, file.scope_of(caller.call))
        name = file.path_of(argument.value)
        if Parameter(name, "*") not in wrapper.body.parameters or wrapper.body.bindings[name][1:]:
            return math.inf
        outer = [] if wrapper in seen else callers.known(wrapper)
        count += max((_most_arguments(callers, one, seen | {wrapper}) for one in outer), default=0)
    return count


def _by_position(finder: UseFinder, cls: Class) -> Iterator[Spot]:
    """`astuple(x)`, and `case Class(a, b)`."""
    model, family = finder.model, [cls, *finder.model.hierarchy.subclasses(cls)]
    for name in {one.body.name for one in family}:
        paths = model.search.matching(
            rf"\bcase\b[^:]*\b{name}\(", model.search.files_containing(name)
        )
        for unit in (finder.units[file.path] for file in model.files.load(paths)):
            for node in ast.walk(unit.tree):
                if (
                    isinstance(node, ast.MatchClass)
                    and node.patterns
                    and last_name(node.cls) == name
                ):
                    yield Spot(unit, node)
    for site in model.sites.of(["values"]):
        owners = model.sites.owners(site)
        if owners & UNKNOWN or any(
            isinstance(one, Instance) and one.cls in family for one in owners
        ):
            yield finder.units.spot(site.file.path, getattr(site.file.exprs[site.expr], "at", 0))
