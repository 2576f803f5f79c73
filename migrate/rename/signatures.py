"""Parameters that are filled by name, by code that reads them off a function's signature."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator

from migrate.analysis.facts import Display, Mapping
from migrate.analysis.library import READS_SIGNATURES
from migrate.analysis.model import Model
from migrate.analysis.symbols import Symbol
from migrate.analysis.values import Function
from migrate.findings import Finding, Place
from migrate.rename.keys import key_finding
from migrate.rename.spelled import Spelled, Spellings

_MAKES_FLAGS = re.compile(rb"""["']--["'{%]""")


def injection_hazards(model: Model, symbol: Symbol, spellings: Spellings) -> Iterator[Finding]:
    """A callback that nothing calls by name, and a table of its arguments beside such a reader."""
    function = Function(model.files[symbol.path], symbol.scope)
    if function.body.kind != "function" or function.body.name.startswith("__"):
        return
    for one in filter(_is_listed, spellings.of(symbol.name)):
        if _reads_signatures_beside(model, one.place.path) and _is_callback(model, function):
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


def _is_listed(spelled: Spelled) -> bool:
    """Whether a string is a dict's key, or an item of a list."""
    file, index = spelled.file, spelled.expr
    holders = map(file.expr, file.parents(index)) if file and index >= 0 else ()
    return any(type(h) is Display or (type(h) is Mapping and index in h.keys) for h in holders)


def _reads_signatures_beside(model: Model, path: str) -> bool:
    readers = (reader for sign in READS_SIGNATURES for reader in model.search.containing(sign))
    return posixpath.dirname(path) in map(posixpath.dirname, readers)


def _is_callback(model: Model, function: Function) -> bool:
    """Whether the project hands the function over, and never calls it."""
    found = model.references(function.body.name)
    symbol = function.file.symbol(function.scope)
    is_read = any(
        one.role in ("name", "attribute") and symbol in one.target.symbols for one in found
    )
    return is_read and not _is_called(model, function)


def _is_called(model: Model, function: Function) -> bool:
    symbol = function.file.symbol(function.scope)
    return bool(model.calls.sites(symbol, len(model.search.holding(symbol.name)))[0])
