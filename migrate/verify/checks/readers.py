"""The places where a project's code reads annotations or docstrings at run time."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from migrate.flow.nodes import VALUE, Node, Sink, attribute_taken
from migrate.index.facts import OPAQUE, Attribute, Call, Operation
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.infer.values import Function
from migrate.references.model import Model

_COUNTING = frozenset({"list", "tuple", "set", "frozenset", "sorted", "bool", "join", "iter"})
_SHOWING = frozenset(
    {"annotation", "annotations", "return_annotation", "signature", "format", "replace"}
    | {"__str__", "__repr__", "__eq__", "__hash__"}
)


@dataclass(frozen=True)
class Metadata:
    """Something that Python keeps on a definition, and how code gets at it."""

    attribute: str
    functions: tuple[str, ...]  # of the standard library, that read it of their first argument
    libraries: str  # a pattern for those that read it of what they are handed
    in_libraries: re.Pattern[bytes] | None = None  # shows that any other library reads it too
    # Without that, a library's decorator or base class reads it only in a file that imports these.
    suspects: tuple[str, ...] = ()
    idle: str = ""  # a pattern for more decorators and library calls that do not read it


ANNOTATIONS = Metadata(
    "__annotations__",
    ("get_type_hints", "get_annotations", "getfullargspec"),
    r"typer|fastapi|pydantic|triton|numba|jit|singledispatch\w*|tyro|jsonargparse|beartype|"
    r"typeguard|msgspec|cattrs|dacite|dataclass|langchain\w*|mcp|injector|strawberry",
    re.compile(rb"__annotations__|get_type_hints|get_annotations|[._]annotation\b|getfullargspec"),
)
DOCSTRING = Metadata(
    "__doc__",
    ("getdoc",),
    r"docopt|langchain\w*|mcp|fire|typer|click\.(?:command|group)",
    suspects=("click", "typer", "fastapi", "langchain", "mcp"),
    idle=r"click\.(?:\w+\.)?(?:\w*(?:Exception|Error|Type|Parameter)|Abort|Choice|Path|File)",
)


class Reader(NamedTuple):
    file: File
    expr: int
    owner: int  # the expression of which it is read; OPAQUE for a bare name or a dict's key


def direct_readers(model: Model, metadata: Metadata) -> Iterator[Reader]:
    for file in model.files.load(model.search.files_containing(metadata.attribute)):
        found = _by_name(file, metadata.attribute)
        yield from (one for one in found if not _only_copies(one, metadata.attribute))
    for name in metadata.functions:
        for file in model.files.load(model.search.files_containing(name)):
            spellings = [name, *(e.bound for e in file.renaming_imports if e.name == name)]
            reads = [read for word in spellings for read in file.facts.names.get(word, ())]
            for read in (*reads, *file.facts.attributes.get(name, ())):
                yield from (_of_call(file, call) for call in calls_of(file, read))
                if not any(calls_of(file, read)):  # it is handed on, and may get anything
                    yield Reader(file, read, OPAQUE)


def signature_readers(model: Model) -> Iterator[Reader]:
    """Where a signature is taken for more than its parameters' names, kinds and defaults."""
    for site in model.sites.of(["signature"]):
        is_names_only = site.file.last_name(site.expr) in ("__code__", "__kwdefaults__")
        if not is_names_only and _is_shown(model, Node(site.file, site.expr)):
            yield Reader(site.file, site.expr, site.owner)


def _by_name(file: File, name: str) -> Iterator[Reader]:
    yield from (Reader(file, read, OPAQUE) for read in file.facts.names.get(name, ()))
    for index in file.facts.attributes.get(name, ()):
        if type(expr := file.exprs[index]) is Attribute and expr.stored is None:
            yield Reader(file, index, expr.value)
    for text in (text for text in file.facts.texts if file.text(text) == name):
        for parent in file.parents(text):
            call = file.exprs[parent]
            is_getter = type(call) is Call and call.args[1:2] == [text]
            yield _of_call(file, parent) if is_getter else Reader(file, parent, OPAQUE)


def _of_call(file: File, index: int) -> Reader:
    call = file.exprs[index]
    assert type(call) is Call
    return Reader(file, index, [*call.args, *(k.value for k in call.keywords), OPAQUE][0])


def _only_copies(reader: Reader, name: str) -> bool:
    """As `wrapper.__doc__ = function.__doc__` does. Whoever reads the copy is a reader too."""
    file = reader.file
    users = [file.exprs[parent] for parent in file.parents(reader.expr)]
    if len(users) == 1 and type(users[0]) is Operation and users[0].op == "or":
        users = [file.exprs[outer] for outer in file.parents(file.parents(reader.expr)[0])]
    is_wrapper = file.scopes[file.scope_of(reader.expr)].kind == "function"
    return is_wrapper and [getattr(user, "name", None) for user in users] == [name]


def _is_shown(model: Model, signature: Node) -> bool:
    whole = model.graph.forward([signature])
    tables = (s for s in whole.sinks if attribute_taken(s) == "parameters")
    parts = model.graph.forward(Node(sink.file, sink.by, (VALUE,)) for sink in tables)
    return bool(whole.escapes or parts.escapes) or not all(
        _keeps_to_itself(model, sink) for sink in (*whole.sinks, *parts.sinks)
    )


def _keeps_to_itself(model: Model, sink: Sink) -> bool:
    by = sink.file.expr(sink.by) if sink.how in ("operand", "argument") else None
    if name := attribute_taken(sink):
        return name not in _SHOWING
    if type(by) is Call:
        called, callees = sink.file.last_name(sink.by), model.types.value(sink.file, by.func)
        is_followed = bool(callees) and all(isinstance(one, Function) for one in callees)
        return is_followed or called == "len" or (bool(sink.path) and called in _COUNTING)
    return sink.how != "operand" or (type(by) is Operation and by.op == "in" and bool(sink.path))
