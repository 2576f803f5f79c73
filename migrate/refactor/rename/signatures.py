"""Parameters that are filled by name, by code that reads them off a function's signature."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator

from migrate.findings import Finding, Place
from migrate.flow.graph import Step
from migrate.index.facts import ContainerLiteral, Mapping
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import Function
from migrate.refactor.rename.keys import key_finding
from migrate.refactor.rename.spelled import Spellings
from migrate.references.model import Model
from migrate.resolve.library import READS_SIGNATURES

_MAKES_FLAGS = re.compile(rb"""["']--["'{%]""")


def signature_hazards(model: Model, symbol: Symbol, spellings: Spellings) -> Iterator[Finding]:
    """Strings that keep a parameter's name, and may meet its function's signature."""
    function = Function(model.files[symbol.path], symbol.scope)
    for one in spellings.of(symbol.name):
        if one.file and one.expr >= 0 and one.file.text(one.expr) == symbol.name:
            string = Step(one.file, one.expr)
            if _is_supplied(model, string, function):
                cause = "by way of a signature, this string may stand for"
                yield key_finding(model, "error", one.place, symbol, cause)
                return


def library_wanting(
    model: Model, function: Function, name: str, takers: Iterable[tuple[str, Place]]
) -> tuple[str, Place] | None:
    """A library that gets the function, and that demands, supplies or makes a flag of the name."""
    library = model.library
    is_flag = f"--{name.replace('_', '-')}" in model.search.flags.quoted
    if not (is_flag or library.may_be_passed(name)):
        return None
    quoted = rf"""["']{name}["']"""
    demand = rf"(?m)^[A-Z_]+ = {quoted}|{quoted} (?:not )?in [\w.()]*(?:param|arg|sig)"
    for dotted, place in takers:
        sources = library.inspecting_sources(dotted)
        is_supplied = any(map(re.compile(f"{quoted}:".encode()).search, sources))
        if (
            any(map(re.compile(demand.encode()).search, sources))
            or (is_flag and any(map(_MAKES_FLAGS.search, sources)))
            or (is_supplied and not _is_called(model, function))
        ):
            return dotted, place
    return None


def _is_supplied(model: Model, string: Step, function: Function) -> bool:
    """A callback that nothing calls by name, and a table of its arguments beside such a reader."""
    file, index = string.file, string.expr
    holders = map(file.expr, file.parents(index))
    if not any(
        type(h) is ContainerLiteral or (type(h) is Mapping and index in h.keys) for h in holders
    ):
        return False
    readers = {reader for sign in READS_SIGNATURES for reader in model.search.files_with_text(sign)}
    if posixpath.dirname(file.path) not in map(posixpath.dirname, readers):
        return False
    if file.path in readers and _is_handed_over(model, function, file.path):
        return True
    return _is_handed_over(model, function) and not _is_called(model, function)


def _is_handed_over(model: Model, function: Function, path: str = "") -> bool:
    """Whether the function is used as a value, in one file or in any."""
    name = function.body.name
    if function.body.kind != "function" or name.startswith("__"):
        return function.body.kind == "lambda"
    paths = [path] if path else model.search.files_containing(name)
    reads = model.reads(name, {function.file.symbol(function.scope)}, paths)
    return any(not any(calls_of(file, read)) for file, read in reads)


def _is_called(model: Model, function: Function) -> bool:
    symbol = function.file.symbol(function.scope)
    return bool(model.calls.sites(symbol, every=True)[0])
