"""Where a function is called under another name: out of a table, or picked by `getattr`."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from migrate.flow.graph import Step
from migrate.index.facts import Attribute, Call
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.infer.dynamic import accesses
from migrate.infer.values import UNKNOWN, Class, Function, StringPattern
from migrate.references.model import Model

_MAX_FILES = 30  # a function named in more has too common a name to follow
_MAX_STEPS = 500

Unpacked = tuple[File, int, int]  # a call, and a dict that it is given with `**`


class Dispatch:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.unpacking = cache(self._unpacking)

    def is_passed_on(self, function: Function) -> bool:
        """Whether it is used as a value, so that any unknown callee may be it."""
        is_decorated = function.body.decorators and not self._model.keeps_function(function)
        return bool(is_decorated) or any(self._as_value(function))

    def holders(self, function: Function) -> Iterator[Step]:
        """The expressions that may hold it."""
        steps = [*self._as_value(function), *self._decorated(function), *self._picked(function)]
        seen = set(steps)
        for step in steps:
            yield step
            for onward in self._onward(step) if len(seen) < _MAX_STEPS else ():
                if onward not in seen:
                    seen.add(onward)
                    steps.append(onward)

    def _unpacking(self, function: Function) -> list[Unpacked]:
        found: list[Unpacked] = []
        for step in self.holders(function):
            for index in calls_of(step.file, step.expr):
                if type(call := step.file.exprs[index]) is Call:
                    found += [(step.file, index, k.value) for k in call.keywords if k.name is None]
        return list(dict.fromkeys(found))

    def _onward(self, step: Step) -> Iterator[Step]:
        flow = self._model.flow
        for one in flow.onward(step):
            if isinstance(one, Step):
                yield one
            elif one.how == "argument" and type(call := one.file.expr(one.by)) is Call:
                method = one.file.expr(call.func)
                if type(method) is Attribute and method.name == "setdefault":
                    yield from flow.from_holder(Step(one.file, method.value, ("value", *one.wrap)))

    def _as_value(self, function: Function) -> Iterator[Step]:
        model, file, body = self._model, function.file, function.body
        if body.kind == "lambda":
            yield Step(file, body.last)
        elif len(paths := model.search.files_containing(body.name)) < _MAX_FILES:
            reads = model.reads(body.name, {file.symbol(function.scope)}, paths)
            yield from (Step(*read) for read in reads if not any(calls_of(*read)))

    def _decorated(self, function: Function) -> Iterator[Step]:
        model = self._model
        for index in () if model.keeps_function(function) else function.body.decorators:
            for taker in model.types.value(function.file, index):
                if isinstance(taker, Function):
                    for parameter in taker.body.parameters[taker.bound :][:1]:
                        yield from model.flow.from_parameter(taker, parameter.name, ())

    def _picked(self, method: Function) -> Iterator[Step]:
        """Where the method's class, or one above it, picks its own members by a computed name."""
        model, name = self._model, method.body.name
        owner = Class(method.file, method.file.enclosing(method.scope))
        if owner.body.kind != "class" or name.startswith("__"):
            return
        for cls in model.hierarchy.ancestry(owner).classes:
            is_picking = cls.file.path in model.search.accessing
            for access in accesses(model.types, cls.file) if is_picking else ():
                names = access.names or UNKNOWN
                fits = any(not isinstance(one, StringPattern) or one.match(name) for one in names)
                if fits and cls.body.first <= access.expr < cls.body.last:
                    if model.types.members.target(access.receivers, name).symbols:
                        yield Step(cls.file, access.expr)
