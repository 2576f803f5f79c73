"""The flags, environment variables and keys of users' files that strings spell."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from typing import Literal, NamedTuple

from migrate.findings import Place
from migrate.flow.nodes import Node, Sink, Spelling
from migrate.flow.text import HOLE
from migrate.index.facts import Text
from migrate.index.file import File
from migrate.infer.values import Allocation, ExternalValue
from migrate.models import links
from migrate.models.stdlib import DATA_LOADERS
from migrate.refactor.rename.checks.strings.operations import is_outside, reads_environment
from migrate.refactor.rename.renamed import RenamedInput
from migrate.references import keys
from migrate.references.model import Model
from migrate.references.sinks import as_key

FLAG = re.compile(r"--\w[\w-]*")
_PREFIX = re.compile(r"""auto_envvar_prefix["']? *[=:] *["'](\w+)""")


class ChangedString(NamedTuple):
    """A literal of the program, and what it becomes."""

    file: File
    expr: int
    text: Spelling

    @property
    def place(self) -> Place:
        return Place(self.file.path, self.file.line(self.expr))


def inputs_of(model: Model, one: ChangedString) -> Iterator[RenamedInput]:
    """Where a string declares a flag, or is read from the environment or from loaded data."""
    text = one.file.exprs[one.expr]
    if type(text) is not Text or text.role != "data" or not re.fullmatch(r"[\w./ -]+", text.value):
        return
    for sink in model.graph.forward([Node(one.file, one.expr)], one.text).sinks:
        if sink.path or sink.text is None or HOLE in sink.text.before:
            continue
        is_direct = (sink.file, sink.held) == (one.file, one.expr)
        place, calls = sink.place if is_direct else one.place, (sink.place,)
        how: Literal["literal", "indirect"] = "literal" if is_direct else "indirect"
        if declares_flag(sink):
            for old, new in zip(*(FLAG.findall(side) for side in sink.text), strict=False):
                if old != new:
                    yield RenamedInput("flag", old, new, place, how, calls)
        elif reads_environment(model, sink):
            yield RenamedInput("variable", *sink.text, place, how, calls)
        elif reads_loaded_key(model, sink):
            yield RenamedInput("key", *sink.text, place, "data")


def variables_of_options(model: Model, flags: Iterable[RenamedInput]) -> list[RenamedInput]:
    """Given a prefix, click reads a variable for each option."""
    paths = model.search.files_containing("auto_envvar_prefix")
    codes = (model.files.source(file.path).code for file in model.files.load(paths))
    prefixes = sorted({prefix for code in codes for prefix in _PREFIX.findall(code)})
    found = []
    for prefix, flag in product(prefixes, flags if prefixes else ()):
        old, new = (f"{prefix}_{one[2:]}".upper().replace("-", "_") for one in (flag.old, flag.new))
        found.append(RenamedInput("variable", old, new, flag.place, "data"))
    return found


def reads_loaded_key(model: Model, sink: Sink, *, or_stores: bool = False) -> bool:
    use = as_key(sink)
    is_meant = use and (or_stores or not use.is_store)
    tables = keys.tables(model, sink.file, use.container) if use and is_meant else ()
    return any(isinstance(one, ExternalValue) and DATA_LOADERS.search(one.dotted) for one in tables)


def is_own_key(model: Model, one: ChangedString) -> bool:
    """Whether a string is only printed, or is a key of dicts that the program itself makes."""
    found = model.graph.forward([Node(one.file, one.expr)], one.text)
    for sink in found.sinks:
        if is_outside(model, sink) or (sink.how == "index" and not as_key(sink)):
            return False
        if (use := as_key(sink)) and not use.is_store:
            tables = keys.tables(model, sink.file, use.container)
            if not tables or not all(isinstance(table, Allocation) for table in tables):
                return False
    return not any(not escape.path and not escape.library for escape in found.escapes)


def merged(inputs: list[RenamedInput]) -> list[RenamedInput]:
    """One for each place, with all its calls."""
    calls: dict[RenamedInput, set[Place]] = {}
    for one in inputs:
        calls.setdefault(replace(one, calls=()), set()).update(one.calls)
    return [replace(one, calls=tuple(sorted(places))) for one, places in calls.items()]


def declares_flag(sink: Sink) -> bool:
    is_given = sink.how == "argument" and sink.held in getattr(sink.file.exprs[sink.by], "args", ())
    return is_given and sink.file.last_name(sink.by) in links.FLAG_CALLS
