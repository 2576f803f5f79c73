"""Variables that a module never binds, since other code sets them: `module.name = 1`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from migrate.findings import Finding, Place
from migrate.index.file import File
from migrate.index.symbols import Occurrence, Symbol
from migrate.refactor.rename.hints import KEEP_OR_FORCE
from migrate.references.model import Model
from migrate.references.uses import is_passed_around
from migrate.resolve.namespaces import BUILTINS

_WAY_OUT = f"Give the variable a first value in its module. {KEEP_OR_FORCE}"


def set_from_outside(model: Model, found: Sequence[Occurrence]) -> set[Symbol]:
    """The unbound variables that some of these occurrences set."""
    return _unbound(model, [one for one in found if _sets(one)])


def in_use(model: Model, found: Sequence[Occurrence]) -> set[Symbol]:
    """Those that are read too. A name that is only set, or only read, may be a stale one."""
    stored = {
        symbol for symbol in set_from_outside(model, found) if not _has_another(model, symbol)
    }
    reads = (one for one in found if stored and not _sets(one))
    return {symbol for one in reads for symbol in stored & one.target.symbols}


def may_be_set(model: Model, family: Sequence[Occurrence]) -> bool:
    """Whether code may give a value to a variable of the family, though none is seen to."""
    symbols = _unbound(model, family)
    stores = [one for one in model.references(family[0].name) if one.is_store] if symbols else []
    if any(one.target.outside == f"builtins.{one.name}" for one in stores):
        return True
    is_blind = any(one.target.unknown and one.role != "definition" for one in stores)
    return is_blind and any(is_passed_around(model, symbol.path) for symbol in symbols)


def violations(model: Model, name: str, renames: Mapping[Symbol, str]) -> Iterator[Finding]:
    found = model.references(name)
    for symbol in sorted(_unbound(model, found)):
        if symbol in renames:
            yield from _unseen_reads(model, symbol, renames[symbol])
        elif symbol.path in model.tree and (blind := _blind_use(found, renames)):
            uses = [one for one in found if symbol in one.target.symbols]
            stays = all(renames.keys().isdisjoint(one.target.symbols) for one in uses)
            if stays and is_passed_around(model, symbol.path):
                message = f"this may be `{model.describe(symbol)}`, which its module never binds"
                related = ((model.place(uses[0].path, uses[0].at), "that variable"),)
                place = model.place(blind.path, blind.at)
                yield Finding("error", "ambiguous", place, message, _WAY_OUT, related)


def _sets(one: Occurrence) -> bool:
    return one.is_store or one.role == "keyword"  # as in `vars(module).update(name=1)`


def _unbound(model: Model, found: Sequence[Occurrence]) -> set[Symbol]:
    reached = dict.fromkeys(one.target.symbols for one in found)
    return {
        symbol
        for symbols in reached
        for symbol in symbols
        if symbol.scope == 0 and not model.exists(symbol) and model.files.get(symbol.path)
    }


def _has_another(model: Model, symbol: Symbol) -> bool:
    """Whether setting it only hides what Python, or the module's `__getattr__`, gives the name."""
    is_lazy = "__getattr__" in model.files[symbol.path].scopes[0].bindings
    return is_lazy or symbol.name in BUILTINS or symbol.name.startswith("__")


def _blind_use(found: Sequence[Occurrence], renames: Mapping[Symbol, str]) -> Occurrence | None:
    """A renamed attribute of an object of unknown type."""
    blind = (one for one in found if one.target.unknown and one.role != "definition")
    return next((one for one in blind if not renames.keys().isdisjoint(one.target.symbols)), None)


def _unseen_reads(model: Model, symbol: Symbol, new: str) -> Iterator[Finding]:
    """Reads that get the variable once it is set, and are taken for something else."""
    name, home = symbol.name, model.files[symbol.path]
    reads = [(home, read) for read in home.reads(name, 0)] if name in BUILTINS else []
    holding = sorted(
        {*model.search.files_containing(name), *model.search.files_containing(new)} - {symbol.path}
    )
    for file in model.files.load(model.search.matching(r"import *\*", holding)):
        if symbol.path in _starred(model, file):
            reads += [(file, read) for word in (name, new) for read in file.reads(word, 0)]
    for file, read in reads[:1]:
        message = f"this may get `{model.describe(symbol)}`, which only other code sets"
        yield Finding("error", "ambiguous", Place(file.path, file.line(read)), message, _WAY_OUT)


def _starred(model: Model, file: File) -> set[str]:
    """The modules whose names a file's star imports bring, at any remove."""
    files = [file]
    for here in files:
        paths = (p for s in here.stars for p in model.modules.resolve(here.path, s.module, s.level))
        files += {one for one in map(model.files.get, paths) if one and one not in files}
    return {one.path for one in files[1:]}
