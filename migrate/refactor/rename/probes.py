"""Code that sets the new name on an object, or tests for it, though no class declares it there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Literal, NamedTuple

from migrate.findings import Finding, Level, Place
from migrate.index.facts import Attribute, Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.dynamic import named_access
from migrate.infer.values import UNKNOWN, Class, Values
from migrate.refactor.rename.hints import OTHER_NAME
from migrate.references.model import Model

_MAX_HEIRS = 30  # whose objects are followed; past that, a site that may get one is only warned of


class _Site(NamedTuple):
    how: Literal["set", "tested", "read"]
    file: File
    expr: int
    receiver: int


class Probes:
    def __init__(self, model: Model, renames: Mapping[Symbol, str]) -> None:
        self._model, self._renames = model, renames
        self._sites, self._receivers = cache(self._find_sites), cache(self._infer_receivers)
        self._holders = cache(self._find_holders)

    def of_definition(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        """For a member, a module's variable or a submodule."""
        model, members = self._model, self._model.types.members
        cls = Class(model.files[symbol.path], symbol.scope) if symbol.scope > 0 else None
        for site in self._sites(new, cls is not None and self._is_open(cls)):
            receivers = self._receivers(site)
            before, after = members.target(receivers, symbol.name), members.target(receivers, new)
            declared = set(filter(model.exists, after.symbols))
            if not declared.isdisjoint(self._renames) or (declared and site.how != "tested"):
                continue
            if symbol in before.symbols:
                yield self._finding("error", site, symbol, "such an object already")
            elif cls is not None and receivers & UNKNOWN:
                if (site.file, site.receiver) in self._holders(cls):
                    yield self._finding("error", site, symbol, "such an object already")
                elif site.how != "read" and not model.members_named(new):  # else likely theirs
                    cause = "an object of unknown type, which must not be such a one"
                    yield self._finding("warning", site, symbol, cause)

    def _is_open(self, cls: Class) -> bool:
        """Whether its objects may have members that the project does not declare."""
        hierarchy = self._model.hierarchy
        has_hook = hierarchy.member(cls, "__getattr__").symbols
        return bool(has_hook or hierarchy.ancestry(cls).is_open or hierarchy.unreadable_base(cls))

    def _find_sites(self, name: str, with_reads: bool) -> list[_Site]:
        search = self._model.search
        holding = search.files_containing(name)
        reading = search.matching(rf"\.{name}\b", holding)
        paths = {
            *search.storing(name),
            *search.matching(rf"{name}(?<=[\"']{name})[\"']", search.matching(r"attr\(", holding)),
            *(reading if with_reads else search.matching("AttributeError", reading)),
        }
        sites = (site for file in self._model.files.load(sorted(paths)) for site in _in(file, name))
        return [site for site in sites if with_reads or site.how != "read"]

    def _infer_receivers(self, site: _Site) -> Values:
        found = self._model.types.value(site.file, site.receiver)
        return (
            self._model.interprocedural.value(site.file, site.receiver)
            if found & UNKNOWN
            else found
        )

    def _find_holders(self, cls: Class) -> set[tuple[File, int]]:
        """The expressions that objects of a class, or of one below it, are seen to reach."""
        model = self._model
        is_small = len(model.search.descendants(cls.body.name)) <= _MAX_HEIRS
        classes = (cls, *(model.hierarchy.subclasses(cls) if is_small else ()))
        uses = (use for one in classes for use in model.flow.instances(one))
        return {(use.file, use.held) for use in uses if not use.wrap}

    def _finding(self, level: Level, site: _Site, symbol: Symbol, where: str) -> Finding:
        done = "set" if site.how == "set" else "looked for"
        message = f"`{self._renames[symbol]}` is {done} on {where}"
        related = ((self._model.place_of(symbol), "the definition to be renamed"),)
        place = Place(site.file.path, site.file.line(site.expr))
        return Finding(level, "collision", place, message, OTHER_NAME, related)


def catches_absence(file: File, index: int) -> bool:
    """Whether the function around an expression speaks of `AttributeError`."""
    scope = file.scope_of(index)
    return any(file.scope_of(one) == scope for one in file.facts.names.get("AttributeError", ()))


def _in(file: File, name: str) -> Iterator[_Site]:
    for index in file.facts.attributes.get(name, ()):
        expr = file.exprs[index]
        assert type(expr) is Attribute
        if expr.stored is not None:
            yield _Site("set", file, index, expr.value)
        else:
            is_guarded = catches_absence(file, index) and file.path_of(expr.value) != "self"
            yield _Site("tested" if is_guarded else "read", file, index, expr.value)
    for index in (index for index in file.facts.texts if file.text(index) == name):
        for parent in file.parents(index):
            call = file.exprs[parent]
            if type(call) is Call and (shape := named_access(file, call)):
                yield _Site("set" if shape.is_store else "tested", file, parent, shape.receiver)
