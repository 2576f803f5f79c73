"""What the code that runs on import changes. Two statements that change nothing in common commute.

`Effects` says whether code may do anything. This says to what, and takes a library's function
that is called for its result to change nothing that another library or the project can see.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from migrate.effects.preparation import prepares
from migrate.effects.purity import Effects
from migrate.index.facts import Attribute, Call, Name, Subscript, column_of, line_of
from migrate.index.file import File
from migrate.index.outline import DEFINITIONS
from migrate.infer.program import Program
from migrate.infer.values import (
    Class,
    ClassObject,
    External,
    ExternalInstance,
    ExternalValue,
    Function,
    Value,
)

_MUTATING = re.compile(
    r"append\w*|extend|add\w*|update|setdefault|insert|sort|pop\w*|remove|discard|clear"
    r"|register\w*|connect|subscribe"
)
_PRINTING = re.compile(r"builtins\.print|sys\.std(?:out|err)\..*|pprint\.p.*")
_WRITING = re.compile(r"builtins\.(?:open|exec|eval|input)|subprocess\..*|os\.(?:system|makedirs)")
_LOGGING = re.compile(r"(?:debug|info|warn|warning|error|exception)(?:_once)?")
_REGISTERING = re.compile(r"register|define|impl|custom_op")
_CACHE = re.compile(r"(?i)^_.*(?:cache|memo|warned|logged)")  # a function's notes for its next call
_LATER = ("function", "lambda", "doctest")
_MAX_DEPTH = 5

Kind = Literal["variable", "output", "process", "registry", "failure", "result", "argument"]


class Change(NamedTuple):
    """One thing that code changes.

    variable: an object of the project's, by the module's variable that holds it.
    process: a library's settings, the environment or files. Without a name, it may be anything.
    registry: a library's table of what it has been handed.
    failure: the import may raise.
    result: only what later calls into the same library give.
    argument: what a function is given; `name` is "self" for its first parameter.
    """

    kind: Kind
    name: str = ""
    path: str = ""

    def __str__(self) -> str:
        return {
            "variable": f"changes `{self.name}` of {self.path}",
            "output": "prints",
            "process": f"changes the state of `{self.name}`"
            if self.name
            else "may have any effect",
            "registry": f"may register something with `{self.name}`",
            "failure": "may raise",
        }.get(self.kind, f"draws on `{self.name}`")


Footprint = frozenset[Change]
_ANYTHING = Change("process")


def can_be_lost(footprint: Iterable[Change]) -> list[Change]:
    """What a program misses if the code no longer runs."""
    return sorted(one for one in footprint if one.kind not in ("result", "failure"))


def can_intrude(footprint: Iterable[Change]) -> list[Change]:
    """What a program notices if the code newly runs."""
    return sorted(one for one in footprint if one.kind not in ("result", "registry"))


def in_common(first: Footprint, second: Footprint) -> list[Change]:
    """What may turn out otherwise if two pieces of code trade places."""
    found = {one for one in first & second if one.kind != "failure"}
    for one, other in ((first, second), (second, first)):
        found.update(can_be_lost(other) if _ANYTHING in one else ())
        # What a library gives may depend on its settings.
        results = (change for change in other if change.kind == "result")
        found.update(result for result in results if Change("process", result.name) in one)
    return sorted(found)


class Footprints:
    def __init__(self, program: Program, effects: Effects) -> None:
        self._program, self._effects = program, effects
        cached = program.memo.cached
        self.of_module, self.of_statement = cached(self._of_module), cached(self._of_statement)
        self._of_body = cached(self._find_of_body, lambda *_: frozenset())

    def _of_module(self, path: str) -> Footprint:
        """What its own statements change outside it."""
        file = self._program.files.get(path)
        if file is None:
            return frozenset([_ANYTHING] if path in self._program.tree else [])
        numbers = (n for n, one in enumerate(file.facts.statements) if one.parent < 0)
        changes = (one for number in numbers for one in self.of_statement(file, number))
        return frozenset(one for one in changes if one.path != path and one.kind != "result")

    def _of_statement(self, file: File, number: int) -> Footprint:
        """With all the statements that it holds."""
        outline, found = self._effects.outline(file.path), set[Change]()
        statement = outline.statements[number]
        for inner in range(number, len(outline.statements)):
            if outline.statements[inner].first_line > statement.last_line:
                break
            if not outline.is_script_code(inner):
                kind = outline.statements[inner].kind
                found.update([Change("failure")] if kind in ("Raise", "Assert") else ())
                if kind in DEFINITIONS and inner in outline.makes:
                    found.update(self._of_definition(file, outline.body_of(inner)))
        running = file.outside_of(_LATER, range(statement.first, statement.last), statement.scope)
        exprs = (i for i in running if not outline.is_script_code(outline.statement_at(i)))
        found.update(self._of_exprs(file, exprs, 0, for_result=False))
        return frozenset(one for one in found if one.kind != "argument")

    def _of_definition(self, file: File, body: int) -> Iterator[Change]:
        """What its decorators and its bases do with it."""
        for index in file.scopes[body].decorators:
            if not self._effects.is_harmless_decorator(file, body, index):
                yield from self._of_decorator(file, index)
        if file.scopes[body].kind == "class" and self._effects.subclass_hook(Class(file, body)):
            yield from self._of_hooks(Class(file, body))

    def _of_decorator(self, file: File, index: int) -> Iterator[Change]:
        held = list(self._held_by(file, index))
        for value in self._program.types.value(file, index) or [Value()]:
            if isinstance(value, Function | ClassObject):
                changes = self._of_callee(value, 0, for_result=False)
                yield from (one for one in changes if one.kind != "argument")
                yield from held if any(one.name == "self" for one in changes) else ()
            elif variables := [one for one in held if one.kind == "variable"]:
                yield from variables
            else:
                yield Change("registry", held[0].name if held else file.last_name(index))

    def _of_hooks(self, cls: Class) -> Iterator[Change]:
        hierarchy = self._program.hierarchy
        ancestry, metaclasses = hierarchy.ancestry(cls), hierarchy.metaclasses(cls)
        hooks = [(above, "__init_subclass__") for above in ancestry.classes[1:]]
        for above in (one for meta in metaclasses for one in hierarchy.ancestry(meta).classes):
            hooks += [(above, name) for name in ("__new__", "__init__")]
        for owner, name in hooks:
            for function in _methods(owner, name):
                for one in self._of_body(function, 1, False):
                    if one.kind != "argument":
                        yield one
                    elif one.path:  # it fills a table that the class inherits
                        yield Change("variable", owner.body.name, owner.file.path)
        if not any(name in owner.body.bindings for owner, name in hooks):
            for base in ancestry.external or [self._effects.metaclass(cls) or "its base"]:
                yield Change("registry", base.partition(".")[0])

    def _find_of_body(self, function: Function, depth: int, for_result: bool) -> Footprint:
        file, body = function.file, function.body
        if depth > _MAX_DEPTH:
            return frozenset([Change("result", file.path) if for_result else _ANYTHING])
        running = file.outside_of(_LATER, range(body.first, body.last), function.scope)
        found = set(self._of_exprs(file, running, depth, for_result=for_result))
        for name, home in (body.outer or {}).items():
            lines = (line_of(one.at) for one in file.bindings_of(name, home) if one.from_inner)
            if not home and any(body.first_line <= line <= body.last_line for line in lines):
                # A function that is called for its result mostly keeps that for the next call.
                found.add(Change("result" if for_result else "variable", name, file.path))
        own = {one for one in found if one.path == file.path and _CACHE.search(one.name)}
        return frozenset(found - own if for_result else found)

    def _of_exprs(
        self, file: File, exprs: Iterable[int], depth: int, *, for_result: bool
    ) -> Iterator[Change]:
        for index in exprs:
            expr = file.exprs[index]
            if isinstance(expr, Attribute | Subscript) and expr.stored is not None:
                yield from self._held_by(file, expr.value, is_item=type(expr) is Subscript)
            elif file.last_name(index) == "__init_subclass__" and not depth:
                continue  # the keywords of a class, whose hooks are judged with it
            elif type(expr) is Call and self._effects.call_acts(file, index, depth):
                is_used = for_result or not self._is_statement(file, index)
                yield from self._of_call(file, index, expr, depth, for_result=is_used)

    def _of_call(
        self, file: File, index: int, call: Call, depth: int, *, for_result: bool
    ) -> Iterator[Change]:
        func, name = file.expr(call.func), file.last_name(call.func)
        receiver = func.value if type(func) is Attribute else -1
        if prepares(file, [index]) and not for_result:
            yield Change("process", file.path_of(call.func).partition(".")[0] or name)
        for callee in self._program.types.value(file, call.func) or [Value()]:
            dotted = callee.dotted if isinstance(callee, External) else ""
            if isinstance(callee, Function | ClassObject):
                for one in self._of_callee(callee, depth, for_result=for_result):
                    if one.kind != "argument":
                        yield one
                    elif one.name == "self" and receiver >= 0:
                        yield from self._held_by(file, receiver, is_item=bool(one.path))
                    else:
                        yield from (held for i in call.args for held in self._held_by(file, i))
            elif dotted in ("builtins.setattr", "builtins.delattr"):
                yield from (held for i in call.args[:1] for held in self._held_by(file, i))
            elif dotted == "builtins.next":
                drawn = (one for i in call.args[:1] for one in self._held_by(file, i))
                yield from (one._replace(kind="result") for one in drawn)
            elif _PRINTING.fullmatch(dotted):
                yield Change("output")
            elif _LOGGING.fullmatch(name):
                continue
            elif dotted:
                yield _of_library(dotted, for_result=for_result and not (_writes(dotted, call)))
            elif receiver >= 0 and (_MUTATING.fullmatch(name) or not for_result):
                yield from self._held_by(file, receiver, is_item=True)
            elif isinstance(callee, ExternalInstance | ExternalValue) or for_result:
                held = self._held_by(file, call.func)
                yield from (one._replace(kind="result") for one in held if one.kind != "argument")
            else:
                yield _ANYTHING

    def _of_callee(
        self, callee: Function | ClassObject, depth: int, *, for_result: bool
    ) -> list[Change]:
        if isinstance(callee, Function):
            return [*self._of_body(Function(callee.file, callee.scope), depth + 1, for_result)]
        return [
            change
            for above in self._program.hierarchy.ancestry(callee.cls).classes
            for name in ("__new__", "__init__", "__post_init__")
            for function in _methods(above, name)
            for change in self._of_body(function, depth + 1, for_result)
            if change[:2] != ("argument", "self")
        ]

    def _held_by(self, file: File, index: int, *, is_item: bool = False) -> Iterator[Change]:
        """What changes when an expression's object does: the variable that the object hangs on."""
        steps = 0
        while isinstance(expr := file.expr(index), Attribute | Subscript | Call):
            if type(expr) is Attribute and (known := self._variables(file, index)):
                yield from known
                return
            index, steps = expr.func if isinstance(expr, Call) else expr.value, steps + 1
        if type(expr) is not Name:
            return
        home = file.declaring_scopes(expr.id, expr.scope, index)[0]
        scope = file.scopes[home]
        if not home:
            is_table = expr.id in ("globals", "vars", "locals")
            own = [Change("variable", expr.id, file.path)] if is_table else []
            yield from own or self._variables(file, index) or self._libraries(file, index)
        elif any(one.name == expr.id for one in scope.parameters):
            name = "self" if scope.parameters[0].name == expr.id else ""
            yield Change("argument", name, file.path if is_item and steps else "")
        else:
            for binding in scope.bindings.get(expr.id, ()):
                value = file.expr(binding.value) if binding.kind == "assign" else None
                if isinstance(value, Name | Attribute | Subscript) and binding.value < index:
                    yield from self._held_by(file, binding.value, is_item=is_item)

    def _variables(self, file: File, index: int) -> list[Change]:
        program = self._program
        if type(file.expr(index)) is Name:
            symbols = program.names.of_name(file, index).symbols
        else:
            symbols = program.types.members.of_attribute(file, index).symbols
        return [
            Change("variable", one.name, one.path)
            for one in sorted(program.origins([one for one in symbols if one.scope <= 0]))
            if one.scope < 0 or (program.exists(one) and program.kind(one) != "import")
        ]

    def _libraries(self, file: File, index: int) -> list[Change]:
        values = self._program.types.value(file, index)
        names = {one.dotted.partition(".")[0] for one in values if isinstance(one, External)}
        return [Change("process", name) for name in sorted(names)]

    def _is_statement(self, file: File, index: int) -> bool:
        """Whether a call's result is dropped. Facts keep no statements of functions."""
        if file.parents(index) or file.bound_to(index) or index in file.returners:
            return False
        at = getattr(file.exprs[index], "at", 0)
        row = self._program.files.source(file.path).rows[line_of(at) - 1]
        before = row.encode(errors="replace")[: column_of(at)].strip()
        return not before or before.endswith((b":", b";", b"await"))


def _methods(cls: Class, name: str) -> Iterator[Function]:
    bindings = cls.body.bindings.get(name, ())
    return (Function(cls.file, one.value) for one in bindings if one.kind == "function")


def _writes(dotted: str, call: Call) -> bool:
    is_reading = dotted == "builtins.open" and len(call.args) < 2
    return bool(_WRITING.fullmatch(dotted)) and not is_reading


def _of_library(dotted: str, *, for_result: bool) -> Change:
    library = dotted.partition(".")[0]
    if _REGISTERING.search(dotted):
        return Change("registry", library)
    return Change("result" if for_result else "process", library)
