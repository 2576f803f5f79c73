"""A second look for an old name that a computed lookup still asks for.

`rename` and the other checks follow each string forward. This goes backward from each lookup in
the head, by inference alone, so that one missing edge of the flow graph cannot fool both.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from migrate.flow.sites import Site
from migrate.flow.text import patterns
from migrate.models.reflection import ATTRIBUTE_SINKS
from migrate.references.model import Model
from migrate.verify.change import FINISH, Change
from migrate.verify.checks.names.aliases import Deprecations, keeps
from migrate.verify.checks.names.renames import Rename


def check_leftover_strings(
    change: Change, renames: Sequence[Rename], deprecations: Deprecations
) -> None:
    model, reported = change.head.model, {finding.place for finding, _, _ in change.findings}
    for rename in renames:
        is_aliased = any(keeps(change, alias, rename) for alias in deprecations.added)
        if rename.kind in ("local", "parameter", "module") or is_aliased:
            continue
        home = change.new_path(rename.symbol.path)
        for site in _asking_for(model, rename.old, home):
            if site.place not in reported and _misses(model, site, rename, home):
                message = f"this may be given {rename.old!r}, which is now `{rename.new}`"
                change.flag("stale-use", site.place, message, FINISH)


def _asking_for(model: Model, name: str, home: str) -> Iterator[Site]:
    """Lookups beside the string, in what its file imports, and in the name's own file."""
    quoting = model.search.matching(
        rf"{name}(?<=[\"']{name})[\"']", model.search.files_containing(name)
    )
    files = [f for f in model.files.load(quoting) if name in map(f.text, f.facts.texts)]
    paths = {path for file in files for path in (file.path, home)}
    for file in files:
        for entry in file.facts.imports:
            paths.update(model.modules.resolve(file.path, entry.module, entry.level))
    for site in model.sites.of(ATTRIBUTE_SINKS, paths):
        if any(name in patterns(model.interprocedural.value(site.file, n)) for n in site.names):
            yield site


def _misses(model: Model, site: Site, rename: Rename, home: str) -> bool:
    """Whether it looks into something that has the name under its new spelling only."""
    target = model.types.members.target
    for owner in (frozenset([value]) for value in model.sites.owners(site)):
        old, new = target(owner, rename.old), target(owner, rename.new)
        has_old = old.outside or any(map(model.exists, old.symbols))
        if not has_old and any(symbol.path == home for symbol in model.origins(new.symbols)):
            return True
    return False
