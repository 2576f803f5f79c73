"""Objects that get out: handed to a library, probed by name, or passed off as another class."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.analysis.calls import calls_of
from migrate.analysis.dynamic import named_access
from migrate.analysis.facts import Attribute, Call
from migrate.analysis.flow import Step, Use
from migrate.analysis.frameworks import liveness
from migrate.analysis.symbols import Symbol
from migrate.analysis.values import Class, Function, Instance
from migrate.prune.code import Code
from migrate.prune.evidence import Hold, Level
from migrate.prune.handing import Handover, handover
from migrate.prune.reflection import may_spell

_MAX_FILES = 12  # that name a class; one that is used more widely is followed in its own file
_MAX_SUBCLASSES = 8


class Escapes:
    def __init__(self, code: Code) -> None:
        self._code, self._model = code, code.model
        self._origins: dict[Class, list[Step]] = {}
        self._uses: dict[Class, list[tuple[Use, Handover | None]]] = {}

    def holds(self, symbol: Symbol) -> Iterator[Hold]:
        model, name = self._model, symbol.name
        cls = Class(model.files[symbol.path], symbol.scope)
        is_public, is_protocol = not name.startswith("_"), name in liveness.PROTOCOL_MEMBERS
        is_wide = len(model.search.descendants(cls.body.name)) > _MAX_SUBCLASSES
        if is_protocol and (is_wide or len(model.search.holding(cls.body.name)) > _MAX_FILES):
            reason = "has a name that libraries call, and its objects go too far to follow"
            yield Hold(None, Level.UNPROVEN, symbol.path, cls.body.first_line, reason)
        for one in [cls] if is_wide else [cls, *model.hierarchy.subclasses(cls)]:
            for use, given in self._uses_of(one):
                reason = self._reason(use, cls, name)
                if given and (is_protocol or (given.is_curious and is_public)):
                    reason = f"may be called by {given.to}, which gets a `{one.body.name}` here"
                if reason:
                    at = use.held if use.held >= 0 and use.how != "declared" else use.by
                    yield from self._code.holds_at(use.file, at, reason, Level.UNPROVEN)
                elif use.how == "declared" and not use.wrap:
                    yield from self._as_other_class(use, cls, name)

    def stand_ins(self, cls: Class) -> Iterator[Symbol]:
        """The names of modules that give a class's members: it, its subclasses, their objects."""
        is_wide = len(self._model.search.descendants(cls.body.name)) > _MAX_SUBCLASSES
        for one in [cls] if is_wide else [cls, *self._model.hierarchy.subclasses(cls)]:
            yield one.file.symbol(one.scope)
            for file, index, _, _ in self._starts(one):
                if type(file.exprs[index]) is Call:
                    bound = (name for scope, name, _ in file.bound_to(index) if scope == 0)
                    yield from (Symbol(file.path, 0, name) for name in bound)
                    if index in file.returners:
                        yield file.symbol(file.returners[index])

    def _reason(self, use: Use, cls: Class, name: str) -> str:
        file, by = use.file, use.file.expr(use.by)
        if use.wrap:
            return ""
        if use.how == "receiver" and type(by) is Attribute and by.name == name:
            return f"may be used here, where a `{cls.body.name}` stands in for another class"
        shape = named_access(file, by) if use.how == "argument" and type(by) is Call else None
        if shape and shape.receiver == use.held and not shape.is_store:
            if any(may_spell(self._model, file, index, name) for index in shape.names):
                return f"may be picked by name here, from a `{cls.body.name}`"
        return ""

    def _as_other_class(self, use: Use, cls: Class, name: str) -> Iterator[Hold]:
        """Whatever calls the declared class's member calls this one too."""
        hierarchy = self._model.hierarchy
        declared = [
            v.cls for v in self._model.types.declared(use.file, use.by) if isinstance(v, Instance)
        ]
        if any(
            one in self._code.family(cls) or cls in hierarchy.lineage(one).classes
            for one in declared
        ):
            return
        for other in declared:
            for member in hierarchy.member(other, name).symbols:
                reason = f"may be called, as its class stands in for `{other.body.name}` here"
                yield Hold(member, Level.UNPROVEN, use.file.path, use.file.line(use.by), reason)

    def _uses_of(self, cls: Class) -> list[tuple[Use, Handover | None]]:
        if cls not in self._uses:
            uses = self._code.flow.uses(self._starts(cls))
            uses.sort(key=lambda use: (use.file.path, use.by, use.held))
            self._uses[cls] = [(use, handover(self._model, use)) for use in uses]
        return self._uses[cls]

    def _starts(self, cls: Class) -> list[Step]:
        if cls not in self._origins:
            self._origins[cls] = self._find_starts(cls)
        return self._origins[cls]

    def _find_starts(self, cls: Class) -> list[Step]:
        """The class itself, the objects made of it, and `self` and `cls` in its methods."""
        model, symbol = self._model, cls.file.symbol(cls.scope)
        paths = model.search.holding(symbol.name)
        reads = model.reads(
            symbol.name, {symbol}, paths if len(paths) <= _MAX_FILES else [symbol.path]
        )
        starts = [Step(file, read) for file, read in reads]
        for bindings in cls.body.bindings.values():
            for binding in bindings:
                method = Function(cls.file, binding.value) if binding.kind == "function" else None
                if (
                    method
                    and method.body.parameters
                    and method.body.parameters[0].name in ("self", "cls")
                ):
                    starts += self._code.flow.from_parameter(
                        method, method.body.parameters[0].name, ()
                    )
        made = [
            Step(start.file, call)
            for start in starts
            if start.file.path_of(start.expr) != "self"
            for call in calls_of(start.file, start.expr)
        ]
        # `Class.create()` most often makes one too.
        made += [
            Step(start.file, call)
            for start in starts
            for member in start.file.parents(start.expr)
            if self._is_factory(cls, start.file.last_name(member))
            for call in calls_of(start.file, member)
        ]
        return [*starts, *made]

    def _is_factory(self, cls: Class, name: str) -> bool:
        return any(
            above.file.last_name(decorator) == "classmethod"
            for above in self._model.hierarchy.lineage(cls).classes
            for binding in above.body.bindings.get(name, ())
            if binding.kind == "function"
            for decorator in above.file.scopes[binding.value].decorators
        )
