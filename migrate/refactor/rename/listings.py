"""Definitions that no code names, and that something finds by listing their owner."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.index.facts import Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Class, External
from migrate.models.liveness import FRAME_READERS
from migrate.refactor.rename.computed.refusal import computed_finding
from migrate.refactor.rename.computed.usage import Usage
from migrate.references.model import Model

_LISTERS = ("dir", "getmembers")
_LISTED = ("method", "class attribute", "function", "variable")


def listing_hazards(model: Model, symbol: Symbol, usage: Usage) -> Iterator[Finding]:
    if model.kind(symbol) not in _LISTED or not usage.is_unused(symbol):
        return
    home = model.files[symbol.path]
    if home.scopes[symbol.scope].kind == "class":
        uses = model.flow.instances(Class(home, symbol.scope))
        given = ((use.file, use.by) for use in uses if use.how == "argument")
        calls = [(file, by) for file, by in given if _lists(model, file, by)]
    else:
        calls = [(home, call) for call in _calls_of_frame_readers(model, home)]
    for file, call in calls[:1]:
        place = Place(file.path, file.line(call))
        yield computed_finding(model, "error", place, symbol, "only a listing like this finds")


def _lists(model: Model, file: File, call: int) -> bool:
    return file.last_name(call) in _LISTERS or _reads_frames(model, file, call)


def _calls_of_frame_readers(model: Model, file: File) -> Iterator[int]:
    """Such a library lists the globals of the module that calls it."""
    if any(entry.module in FRAME_READERS for entry in file.facts.imports):
        calls = (index for index, expr in enumerate(file.exprs) if type(expr) is Call)
        yield from (call for call in calls if _reads_frames(model, file, call))


def _reads_frames(model: Model, file: File, call: int) -> bool:
    callees = model.types.value(file, getattr(file.exprs[call], "func", call))
    return any(isinstance(one, External) and one.dotted in FRAME_READERS for one in callees)
