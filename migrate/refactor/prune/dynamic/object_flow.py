"""Flow for objects. It also follows what makes them, and never drops one without saying "lost"."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.flow.graph import Flow, Step, Use, Wrap
from migrate.index.facts import Attribute, Call, Operation
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.infer.values import External, Function, Values
from migrate.models import liveness

MAKER: Wrap = ("maker",)  # the object's class, or a function that returns it

# These keep nothing that they are given, and hand none of it back.
_ONLY_LOOKING = frozenset(
    {"isinstance", "issubclass", "len", "id", "hash", "bool", "repr", "str", "int", "float"}
    | {"print", "format", "callable", "hasattr", "getattr", "delattr", "super", "any", "all"}
    | {"index", "count", "remove", "discard", "debug", "info", "warning", "error", "raises"}
    | {"fields", "is_dataclass", "assertEqual", "assertIs", "assertIsInstance", "assertIn"}
)
_ADDING = frozenset({"append", "add", "extend", "update"})  # plain flow follows these
_ALSO_ADDING = frozenset({"appendleft", "insert", "put", "put_nowait", "setdefault", "set_result"})
_HANDING_BACK = frozenset(
    map(External, ("builtins.next", "builtins.min", "builtins.max", "dataclasses.replace"))
)
_TAKING = frozenset({"popleft", "get", "get_nowait", "result", "__next__"})


class ObjectFlow(Flow):
    def onward(self, step: Step) -> Iterator[Step | Use]:
        for found in super().onward(step):
            yield found
            if isinstance(found, Use):
                yield from self._after(step, found)
        file = step.file
        if step.expr in file.returners and not step.calls:
            yield Use("returned", file, file.returners[step.expr], step.expr, step.wrap)
        if not step.calls and (scope := _described(file, step.expr)):
            yield Use("described", file, scope, step.expr, step.wrap)
        for parent in file.parents(step.expr) if step.wrap else ():
            if getattr(file.exprs[parent], "op", "") in ("+", "|", "*"):  # as in `pipe | [step]`
                yield Use("compared", file, parent, step.expr, step.wrap)
        if step.wrap[:1] == MAKER:
            for call in calls_of(file, step.expr):
                yield step._replace(expr=call, wrap=step.wrap[1:])
            for scope in file.classes:
                if step.expr in file.scopes[scope].bases:
                    yield Use("inherited", file, scope, step.expr, step.wrap)

    def _after(self, step: Step, use: Use) -> Iterator[Step | Use]:
        by = use.file.expr(use.by)
        if use.how == "receiver" and type(by) is Attribute:
            yield from _through_attribute(step, use.by, by.name)
        elif use.how == "argument" and type(by) is Call:
            yield from self._through_call(step, use, by)
        elif use.how == "lost" and step.expr in step.file.returners:
            yield from self._as_maker(step, Function(step.file, step.file.returners[step.expr]))
        elif use.how == "unpacked" or (use.how == "formatted" and type(by) is Operation):
            yield use._replace(how="lost")
        elif use.how == "index" and use.file.last_name(use.by) == "Annotated":
            yield from [] if use.wrap[:1] == (0,) else [use._replace(how="lost")]

    def _through_call(self, step: Step, use: Use, call: Call) -> Iterator[Step | Use]:
        model, file, wrap = self._model, step.file, step.wrap
        called, func = file.last_name(call.func), file.expr(call.func)
        if any(model.calls.receiving(file, use.by, step.expr)):
            return
        callees = model.types.value(file, call.func)
        if called == "type" and len(call.args) == 1:
            yield from [] if wrap else [step._replace(expr=use.by, wrap=MAKER)]
        elif type(func) is Attribute and called in _ALSO_ADDING:
            added: Wrap = ("value" if called == "setdefault" else "item", *wrap)
            yield from self.from_holder(step._replace(expr=func.value, wrap=added))
            yield step._replace(expr=use.by)
        elif called not in _ONLY_LOOKING and not (called in _ADDING and type(func) is Attribute):
            if not _only_hands_back(call, callees):
                yield use._replace(how="lost")
            for function in model.calls.functions(callees):
                for rest in (p for p in function.body.parameters if p.kind == "**"):
                    yield from self.from_parameter(function, rest.name, ("value", *wrap))
            if any(isinstance(c, External) and c.dotted in liveness.CARRIERS for c in callees):
                yield step._replace(expr=use.by)
                yield step._replace(expr=use.by, wrap=wrap[1:])

    def _as_maker(self, step: Step, function: Function) -> Iterator[Step]:
        """A function that returns the object, wherever it is passed around and not just called."""
        file, body = function.file, function.body
        wrap: Wrap = (*MAKER, *(("item", *step.wrap) if body.yielded else step.wrap))
        if body.kind == "lambda":
            yield Step(file, body.last, wrap)
        elif body.kind == "function":
            symbol = file.symbol(function.scope)
            for reader, read in self._model.reads(symbol.name, {symbol}, [file.path]):
                yield Step(reader, read, wrap)


def _described(file: File, index: int) -> int | None:
    """The decorated function in whose header an expression stands, or else the class around it."""
    around, following = file.scope_of(index), file.next_function(index)
    if following and file.scopes[following].parent == around:
        if max(file.scopes[following].decorators, default=index) < index:
            return following
    return around if file.scopes[around].kind == "class" else None


def _only_hands_back(call: Call, callees: Values) -> bool:
    is_plain = len(call.args) == 1 and all(keyword.name != "key" for keyword in call.keywords)
    return is_plain and bool(callees) and callees <= _HANDING_BACK


def _through_attribute(step: Step, attribute: int, name: str) -> Iterator[Step]:
    if name == "__class__" and not step.wrap:
        yield step._replace(expr=attribute, wrap=MAKER)
    elif name in ("__mro__", "__bases__") and step.wrap == MAKER:
        yield step._replace(expr=attribute, wrap=("item", *MAKER))
    elif name == "mro" and step.wrap == MAKER:
        yield step._replace(expr=attribute, wrap=(*MAKER, "item", *MAKER))
    elif name in _TAKING and step.wrap[:1] == ("item",):
        yield step._replace(expr=attribute, wrap=(*MAKER, *step.wrap[1:]))
