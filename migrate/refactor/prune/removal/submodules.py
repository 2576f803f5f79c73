"""`import pkg.sub`, when `pkg` stays in use and the last use of `pkg.sub` goes."""

from __future__ import annotations

from collections.abc import Collection

from migrate.index.facts import Attribute, Import, line_of
from migrate.index.file import File
from migrate.index.outline import Outline
from migrate.index.symbols import Symbol
from migrate.refactor.prune.liveness import Liveness


def orphaned_submodules(
    liveness: Liveness, outline: Outline, lost: list[range], gone: Collection[Symbol]
) -> list[Import]:
    """`lost` are the expressions that the file loses."""
    file, found = outline.file, list[Import]()
    plain = [e for e in file.facts.imports if not (e.scope or e.name or e.alias)]
    for entry in plain:
        symbol, parts = Symbol(file.path, 0, entry.bound), entry.module.split(".")
        others = [
            other.module.split(".")
            for other in plain
            if other.bound == entry.bound and other is not entry and other not in found
            if not file.is_conditional(line_of(other.at))
        ]
        if (
            symbol in gone
            or not others
            or liveness.code.import_effects.is_deliberate(outline, entry)
        ):
            continue
        loaded = max(_shared(parts, other) for other in others)
        reads = file.reads(entry.bound, 0)
        needing = [read for read in reads if _needs(_path(file, read), parts, loaded)]
        is_orphaned = needing and all(any(read in span for span in lost) for read in needing)
        if (
            is_orphaned
            and not liveness.graph.uses.importers(symbol)
            and not liveness.is_api(symbol)
        ):
            found.append(entry)
    return found


def _needs(path: list[str], module: list[str], loaded: int) -> bool:
    """Whether a read gets past the parts that other imports load, or hands a package on whole."""
    shared = _shared(path, module)
    return shared > loaded or shared == len(path)


def _shared(one: list[str], other: list[str]) -> int:
    """How many parts two dotted names start with alike."""
    return next(n for n in range(len(one), -1, -1) if one[:n] == other[:n])


def _path(file: File, read: int) -> list[str]:
    """`a.b.c`, from the read of `a`."""
    for parent in file.parents(read):
        if type(expr := file.exprs[parent]) is Attribute and expr.value == read:
            return _path(file, parent)
    return file.path_of(read).split(".")
