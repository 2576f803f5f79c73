"""Whether code gets at annotations through `inspect.signature`, by printing or comparing one."""

from __future__ import annotations

from migrate.flow.graph import Step, Use
from migrate.index.facts import Attribute, Operation
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.references.model import Model

ASKING = r"ignature(?:\(|\.from_callable)"  # with the literal first, it is fast
_COUNTING = frozenset({"len", "list", "tuple", "set", "frozenset", "sorted", "bool", "join"})
_SHOWING = frozenset({"format", "replace", "__str__", "__repr__", "__eq__", "__hash__"})


def showing_lines(model: Model, file: File) -> list[int]:
    """Where a signature is taken for more than its parameters' names, kinds and defaults."""
    facts = file.facts
    mentions = [
        mention
        for word in ("signature", "from_callable")
        for mention in (*facts.names.get(word, ()), *facts.attributes.get(word, ()))
    ]
    calls = (call for mention in mentions for call in calls_of(file, mention))
    return [file.line(call) for call in calls if _is_shown(model, Step(file, call))]


def _is_shown(model: Model, signature: Step) -> bool:
    uses = model.flow.uses([signature])
    tables = [
        Step(use.file, use.by, ("value",))
        for use in uses
        if use.how == "receiver" and use.file.last_name(use.by) == "parameters"
    ]
    return not all(map(_keeps_to_itself, (*uses, *model.flow.uses(tables))))


def _keeps_to_itself(use: Use) -> bool:
    by = use.file.expr(use.by)
    match use.how:
        case "receiver":
            return type(by) is Attribute and by.name not in _SHOWING
        case "compared":
            return type(by) is Operation and by.op == "in" and use.wrap == ("value",)
        case "argument":
            called = use.file.last_name(use.by)
            return called == "len" or (use.wrap == ("value",) and called in _COUNTING)
    return use.how in ("indexed", "declared", "stored")
