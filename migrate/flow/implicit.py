"""Ways for an object to get to a library without a call: operators, descriptors and headers."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.flow.nodes import Escape, Node, to_library
from migrate.index.symbols import Symbol
from migrate.infer.program import Program
from migrate.infer.values import Class, ExternalInstance, ExternalValue, Values
from migrate.models import liveness


def to_external_objects(node: Node, by: int, values: Values) -> Iterator[Escape]:
    """A special method of a library's object may be given the value."""
    found = {one.dotted for one in values if isinstance(one, ExternalInstance | ExternalValue)}
    return (to_library(node, one, by) for one in sorted(found) if not one.startswith("builtins."))


def to_descriptor(program: Program, node: Node, store: int, member: Symbol) -> Iterator[Escape]:
    file = program.files.get(member.path) if member.scope > 0 else None
    for binding in file.scopes[member.scope].bindings.get(member.name, ()) if file else ():
        if file and binding.kind == "assign":
            values = program.types.value(file, binding.value)
            for escape in to_external_objects(node, store, values):
                if escape.library.partition("(")[0] not in liveness.PURE_CALLS:
                    yield escape


def to_header_reader(program: Program, node: Node) -> Iterator[Escape]:
    """A decorator may read annotations and defaults, and a base class those of a class's body."""
    file, readers = node.file, list[str]()
    around, following = file.scope_of(node.expr), file.next_function(node.expr)
    header = file.scopes[following] if following else None
    if following and header and header.parent == around and header.decorators:
        if max(header.decorators) < node.expr:
            readers += program.decorators(file, following)
    if file.scopes[around].kind == "class" and not _is_in_header(node, following):
        readers += program.decorators(file, around)
        bases = program.hierarchy.ancestry(Class(file, around)).external
        readers += (base for base in bases if not liveness.is_plain_base(base))
    for dotted in readers:
        is_known = dotted in liveness.HARMLESS_DECORATORS or dotted in liveness.MEMBER_DECORATORS
        if not is_known and not program.modules.resolve("", dotted.partition(".")[0]):
            if not dotted.endswith((".setter", ".deleter")):
                yield to_library(node, dotted)


def _is_in_header(node: Node, function: int | None) -> bool:
    file = node.file
    return bool(function) and file.scopes[function or 0].first_line <= file.line(node.expr)
