"""What one operation makes of the difference between a string's old and new text."""

from __future__ import annotations

import re
from contextlib import suppress
from fnmatch import fnmatchcase

from migrate.flow.nodes import KEY, Sink, Spelling
from migrate.flow.text import HOLE, patterns
from migrate.index.facts import Attribute, Call, Operation, Template
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.infer.values import Allocation
from migrate.models.summaries import COMPARING_METHODS
from migrate.references.model import Model
from migrate.references.sinks import as_key

_PATTERN_TESTS = ("match", "fullmatch", "search")
_ENVIRONMENT = re.compile(r"getenv|putenv|environ")
OperationSite = tuple[File, int]


def comparison_at(sink: Sink) -> OperationSite | None:
    """The expression at which a string may be held against another."""
    file = sink.file
    if sink.how == "receiver":
        calls = calls_of(file, sink.by) if file.last_name(sink.by) in COMPARING_METHODS else ()
        return next(((file, call) for call in calls), None)
    if sink.how in ("argument", "unpacked"):
        return (file, sink.by) if file.last_name(sink.by) in COMPARING_METHODS else None
    if sink.how == "operand" and (
        type(by := file.exprs[sink.by]) is Template or getattr(by, "op", "") == "+"
    ):
        return None
    return (file, sink.by) if sink.how in ("operand", "index", "indexed") else None


def can_meet(changing: Sink, staying: Sink, name: str) -> bool:
    """A key meets a key or a placeholder. What lies under a key meets only its like."""
    text = staying.text.before if staying.text else ""
    if text != name:
        return changing.path == (KEY,) and bool(re.search(rf"(?:\{{|%\(){name}\b", text))
    kinds = [[level.kind for level in sink.path] for sink in (changing, staying)]
    if kinds[0] == kinds[1] and "index" not in (changing.how, staying.how):
        return True
    if "indexed" in (changing.how, staying.how):
        return sorted(kinds) == [[], ["key"]]
    return all(one in ([], ["key"], ["item"]) for one in kinds)


def changes_answer(model: Model, sink: Sink, text: Spelling) -> bool:
    """Whether a test of a string's letters, such as `startswith`, tells the two names apart."""
    file, by = (
        sink.file,
        sink.file.expr(sink.by) if sink.how in ("receiver", "operand", "argument") else None,
    )
    if sink.path or HOLE in text.before or " " in text.before:
        return False

    def literals(index: int) -> list[str]:
        values = model.types.value(file, index)
        if any(isinstance(value, Allocation) for value in values):
            values = model.types.containers.elements(values)
        return [one for one in patterns(values) if HOLE not in one]

    answers: list[list[object]] = []
    if type(by) is Attribute and (
        by.name.startswith("is") or by.name in ("startswith", "endswith")
    ):
        for call in map(file.expr, calls_of(file, sink.by)):
            given = [tuple(literals(arg)) for arg in getattr(call, "args", ())[:1]]
            with suppress(TypeError, AttributeError):
                answers.append([getattr(one, by.name)(*given) for one in text])
    elif type(by) is Operation and by.op == "in" and by.operands[1] == sink.held:
        answers += [[part in one for one in text] for part in literals(by.operands[0])]
    elif type(by) is Operation and by.op == "==" and not text.before.isidentifier():
        answers += [
            [one == other for one in text] for index in by.operands for other in literals(index)
        ]
    elif (
        type(by) is Call
        and (called := file.last_name(by.func)) in _PATTERN_TESTS
        and by.args[1:] == [sink.held]
    ):
        with suppress(re.error):
            answers += [
                [bool(getattr(re, called)(p, one)) for one in text] for p in literals(by.args[0])
            ]
    elif type(by) is Call and file.last_name(by.func).startswith("fnmatch") and by.args[1:]:
        answers += [[fnmatchcase(one, p) for one in text] for p in literals(by.args[1])]
    return any(before != after for before, after in answers)


def is_outside(model: Model, sink: Sink) -> bool:
    """Whether it names a variable of the environment, a file or an option in one."""
    if sink.path:
        return False
    site = model.sites.at(sink.file, sink.by) if sink.how == "argument" else None
    if site and site.kind == "outside":
        return sink.held in site.names
    use, call = as_key(sink), sink.file.expr(sink.by) if sink.how == "argument" else None
    if (
        type(call) is Call
        and call.args[1:2] == [sink.held]
        and sink.file.last_name(sink.by) == "get"
    ):
        if any(entry.module == "configparser" for entry in sink.file.facts.imports):
            return True
    return use is not None and sink.file.last_name(use.container) == "environ"


def reads_environment(model: Model, sink: Sink) -> bool:
    use, file = as_key(sink), sink.file
    if not is_outside(model, sink) or (use and use.is_store and sink.how == "index"):
        return False
    callee = getattr(file.expr(sink.by), "func", sink.by)
    return bool(_ENVIRONMENT.search(file.path_of(use.container if use else callee)))
