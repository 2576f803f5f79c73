"""Code that sets the new name on an object, or tests for it, though no class declares it there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Literal, NamedTuple

from migrate.findings import Finding, Place
from migrate.index.facts import Attribute
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import UNKNOWN, Class, Values
from migrate.models.reflection import ATTRIBUTE_SINKS
from migrate.refactor.rename.hints import OTHER_NAME
from migrate.references.model import Model


class _Access(NamedTuple):
    how: Literal["set", "tested", "read"]
    file: File
    expr: int
    receiver: int


class Undeclared:
    def __init__(self, model: Model, renames: Mapping[Symbol, str]) -> None:
        self._model, self._renames = model, renames
        self._sites, self._receivers = cache(self._find_sites), cache(self._infer_receivers)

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
                yield self._finding(site, symbol, "such an object already")
            elif cls is not None and receivers & UNKNOWN:
                found = model.slices.objects(cls)
                if any(
                    (s.file, s.held) == (site.file, site.receiver) and not s.path
                    for s in found.sinks
                ):
                    yield self._finding(site, symbol, "such an object already")
                elif found.escapes and site.how != "read" and not model.members_named(new):
                    yield self._finding(
                        site, symbol, "an object of unknown type, which may be such a one"
                    )

    def _is_open(self, cls: Class) -> bool:
        """Whether its objects may have members that the project does not declare."""
        hierarchy = self._model.hierarchy
        has_hook = hierarchy.member(cls, "__getattr__").symbols
        return bool(has_hook or hierarchy.ancestry(cls).is_open or hierarchy.unreadable_base(cls))

    def _find_sites(self, name: str, with_reads: bool) -> list[_Access]:
        search = self._model.search
        holding = search.files_containing(name)
        reading = search.matching(rf"\.{name}\b", holding)
        paths = {
            *search.storing(name),
            *search.matching(rf"{name}(?<=[\"']{name})[\"']", search.matching(r"attr\(", holding)),
            *(reading if with_reads else search.matching("AttributeError", reading)),
        }
        sites = (
            site
            for file in self._model.files.load(sorted(paths))
            for site in _in(self._model, file, name)
        )
        return [site for site in sites if with_reads or site.how != "read"]

    def _infer_receivers(self, site: _Access) -> Values:
        found = self._model.types.value(site.file, site.receiver)
        return (
            self._model.interprocedural.value(site.file, site.receiver)
            if found & UNKNOWN
            else found
        )

    def _finding(self, site: _Access, symbol: Symbol, where: str) -> Finding:
        done = "set" if site.how == "set" else "looked for"
        message = f"`{self._renames[symbol]}` is {done} on {where}"
        related = ((self._model.place_of(symbol), "the definition to be renamed"),)
        place = Place(site.file.path, site.file.line(site.expr))
        return Finding("error", "collision", place, message, OTHER_NAME, related)


def catches_absence(file: File, index: int) -> bool:
    """Whether the function around an expression speaks of `AttributeError`."""
    scope = file.scope_of(index)
    return any(file.scope_of(one) == scope for one in file.facts.names.get("AttributeError", ()))


def _in(model: Model, file: File, name: str) -> Iterator[_Access]:
    for index in file.facts.attributes.get(name, ()):
        expr = file.exprs[index]
        assert type(expr) is Attribute
        if expr.stored is not None:
            yield _Access("set", file, index, expr.value)
        else:
            is_guarded = catches_absence(file, index) and file.path_of(expr.value) != "self"
            yield _Access("tested" if is_guarded else "read", file, index, expr.value)
    for index in (index for index in file.facts.texts if file.text(index) == name):
        for parent in file.parents(index):
            if (site := model.sites.at(file, parent)) and site.kind in ATTRIBUTE_SINKS:
                yield _Access("set" if site.kind == "set" else "tested", file, parent, site.owner)
