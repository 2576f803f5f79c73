"""Code that may get at a variable by a name that it builds, or that does more when one is set.

A listing such as `vars` or `fields` adapts to a flag's going, and does not count.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrate.flow.backward import backward
from migrate.flow.text import HOLE
from migrate.index.facts import Text, line_of
from migrate.index.file import File
from migrate.index.search import word_pattern
from migrate.index.symbols import Symbol
from migrate.infer.values import UNKNOWN, Class, ClassObject, Instance, Module
from migrate.models import liveness
from migrate.refactor.prune.dynamic.frames import Frames
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.retire.flags.flag import Need
from migrate.refactor.retire.uses import UseFinder
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol

_HOOKS = ("__setattr__", "__getattribute__", "__init_subclass__")


def readers(finder: UseFinder, symbol: Symbol) -> Iterator[Need]:
    model, units = finder.model, finder.units
    if model.kind(symbol) in ("local", "parameter"):
        edges = Frames(units.code).reads_of_local(symbol)
        yield from (Need(spot, "may read it") for spot, _ in finder.spots(edges, symbol))
        return
    owners, paths = _owners(model, symbol)
    for site in model.sites.of(["get"], paths):
        values = model.sites.owners(site, interprocedural=False)
        is_owner = any(getattr(value, "cls", value) in owners for value in values)
        if site.names and (is_owner or values & UNKNOWN):
            names = backward(model.types, model.sites, site.file, site.names[0])
            built = (
                re.escape(one).replace(re.escape(HOLE), ".*")
                for one in names.patterns
                if HOLE in one
            )
            is_open = is_owner and names.is_open and not symbol.scope
            if is_open or any(re.fullmatch(pattern, symbol.name) for pattern in built):
                at = getattr(site.file.exprs[site.expr], "at", 0)
                yield Need(units.spot(site.file.path, at), "may look it up")
    for file in model.files.load(model.search.files_containing(symbol.name)):
        evaluates = file.has_name("eval") or file.has_name("exec")
        for text in _data(file):
            if (evaluates or "import " in text.value) and word_pattern(symbol.name).search(
                text.value
            ):
                yield Need(units.spot(file.path, text.at), "may be code that names it")


def may_be_set(code: Code, symbol: Symbol) -> bool:
    """By a string that spells it, a file that does not parse, its class, or a loop over names."""
    model, name = code.model, symbol.name
    holders = model.search.files_containing(name)
    understood = {(one.path, one.line) for one in model.references(name) if one.role == "text"}
    for file in model.files.load(holders):
        if any(
            t.value == name and (file.path, line_of(t.at)) not in understood for t in _data(file)
        ):
            return True
    owners, paths = _owners(model, symbol)
    classes = (owner for owner in owners if isinstance(owner, Class))
    if not model.files.failures.keys().isdisjoint(holders) or any(
        _intervenes(code, cls, name) for cls in classes
    ):
        return True
    return any(
        (value.cls if isinstance(value, Instance | ClassObject) else value) in owners
        for site in model.sites.of(["set", "table"], paths)
        if site.kind == "set" or _may_fill(site.file, site.expr)
        for value in model.sites.owners(site)
    )


def _owners(model: Model, symbol: Symbol) -> tuple[set[Module | Class], list[str]]:
    """Its module or its family of classes, and the files that name or define them."""
    if not symbol.scope:
        stem = module_symbol(symbol.path).name
        return {Module(symbol.path)}, [symbol.path, *model.search.files_containing(stem)]
    cls = Class(model.files[symbol.path], symbol.scope)
    related = [*model.hierarchy.ancestry(cls).classes, *model.hierarchy.subclasses(cls)]
    paths = [one.file.path for one in related]
    return set(related), [*paths, *model.search.files_containing(cls.body.name)]


def _intervenes(code: Code, cls: Class, name: str) -> bool:
    """Whether what is read from a class's member may not be what was stored, as in an `Enum`."""
    hierarchy = code.model.hierarchy
    bases = hierarchy.ancestry(cls).external
    return bool(
        any(base in liveness.STATEFUL_BASES or not liveness.is_plain_base(base) for base in bases)
        or any(hook in cls.body.bindings for hook in _HOOKS)
        or hierarchy.library_owner(cls, name)
        or code.effects.metaclass(cls)
        or code.effects.unknown_decorator(cls.file, cls.scope)
    )


def _data(file: File) -> Iterator[Text]:
    texts = map(file.expr, file.facts.texts)
    return (text for text in texts if type(text) is Text and text.role == "data")


def _may_fill(file: File, table: int) -> bool:
    """Whether `vars(x)` or its like is written to, and not just read."""
    users = [file.exprs[parent] for parent in file.parents(table)]
    return bool(file.bound_to(table)) or any(
        getattr(user, "stored", None) is not None
        or getattr(user, "name", "") in ("update", "setdefault")
        for user in users
    )
