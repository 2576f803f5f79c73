"""What would make `migrate rename` refuse these renames, and the uses that they left behind."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from posixpath import dirname

from migrate.findings import Finding, Place
from migrate.index.search import word_pattern
from migrate.index.symbols import Occurrence, Symbol
from migrate.infer.calls import calls_of
from migrate.infer.frameworks import endpoints
from migrate.infer.frameworks.slots import uses
from migrate.infer.values import Super
from migrate.refactor.aliases.find import Alias
from migrate.refactor.rename.checks.endpoints import template_uses
from migrate.refactor.rename.checks.preconditions import violations
from migrate.references.model import Model
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol
from migrate.verify.align.statements import StatementNode
from migrate.verify.change import FINISH, Change, TextChange
from migrate.verify.checks.names.aliases import Deprecations, keeps
from migrate.verify.checks.names.renames import Replay
from migrate.verify.prefetch import Forecast
from migrate.verify.side import Side
from migrate.workspace.text import decode

_ABOUT_STRINGS = ("generated-source", "template")
_ABOUT_BINDING = ("collision", "capture")
_WAY_OUT = "Keep the old name, or have a person review the rename."


@dataclass(frozen=True)
class _Reworded:
    """The lines of the base whose strings follow the renames, in Python or in other files."""

    change: Change
    python: set[Place]

    def __contains__(self, place: object) -> bool:
        return isinstance(place, Place) and (
            place in self.python or _has_followed(self.change, place)
        )


def check_safety(
    change: Change,
    replay: Replay,
    deprecations: Deprecations,
    data: Sequence[TextChange],
    forecast: Forecast,
) -> None:
    _report_stale_uses(change, replay, deprecations)
    renames = {rename.symbol: rename.new for rename in replay.renames}
    if not renames:
        return
    model, alignment = change.base.model, change.alignment
    _report_stale_templates(change, renames)
    reworded = _Reworded(change, _lines(text.pair.old for text in data))
    violating = partial(violations, model, renames, everywhere=change.accepts_data)
    removed = _lines(alignment.removed)
    moved = {p.old.place for p in alignment.displaced if p.old.file.path != p.new.file.path}
    moved |= {
        Place(a)
        for a, b in change.moved_modules.items()
        if dirname(stem_of(a)) != dirname(stem_of(b))
    }

    def still_holds(finding: Finding) -> bool:
        places = [finding.place, *(place for place, _ in finding.related)]
        if finding.rule in _ABOUT_BINDING:  # the bindings check has compared the real outcome
            return not any(place in removed or place in moved for place in places)
        if finding.rule in _ABOUT_STRINGS and finding.place in reworded:
            return False
        if finding.rule == "generated-source" and _is_out_of_reach(change, replay, finding):
            return False
        alike = [finding.place, *(place for place, part in finding.related if part == "here too")]
        return any(place not in removed and not _has_followed(change, place) for place in alike)

    def fails(findings: Iterable[Finding]) -> bool:
        return any(finding.level == "error" for finding in findings)

    # Each later try knows more of the strings that follow the renames.
    found = [*filter(still_holds, forecast.violations(renames))]
    if fails(found) and (change.accepts_data or any(map(reworded.__contains__, _cited(found)))):
        found = [*filter(still_holds, violating(reworded=reworded))]
    if fails(found) and change.renamed_data:
        respelled = violating(change.rename_map.applied, reworded)
        found = [finding for finding in found if finding.rule in _ABOUT_STRINGS]
        found += filter(still_holds, respelled)
    for finding in found:
        related = tuple((change.new_place(place), part) for place, part in finding.related)
        way_out = _WAY_OUT if finding.level == "error" else ""
        place = change.new_place(finding.place)
        change.add(replace(finding, place=place, related=related, way_out=way_out))


def _cited(findings: Iterable[Finding]) -> set[Place]:
    return {place for one in findings for place in (one.place, *(at for at, _ in one.related))}


def _report_stale_uses(change: Change, replay: Replay, deprecations: Deprecations) -> None:
    for one, place, reached in replay.stale:
        rename = reached[0]
        related = [(change.new_place(change.base.model.place_of(rename.symbol)), "renamed here")]
        related = related if rename.symbol.path else []
        serving = [a for a in deprecations.added if _is_served(change.base.model, a, one)]
        if all(any(keeps(change, alias, other) for alias in serving) for other in reached):
            change.flag("deprecated-use", place, f"`{one.name}` now warns", FINISH, level="warning")
        elif one.role == "definition":
            message = f"`{one.name}` keeps its name here, but is `{rename.new}` in its family"
            change.flag("stale-use", place, message, FINISH, related=related)
        else:
            message = f"`{one.name}` is now `{rename.new}`"
            message += ", and this may refer to it" if one.target.is_doubtful else ""
            change.flag("stale-use", place, message, FINISH, related=related)


def _report_stale_templates(change: Change, renames: Mapping[Symbol, str]) -> None:
    """The uses of routes that `migrate rename` would have rewritten."""
    model = change.base.model
    names = {symbol.name for symbol in renames} if uses(model, endpoints.PACKAGES) else ()
    for name in sorted(names):
        for place, known in template_uses(model, change.head.tree, name):
            for symbol in known.symbols & renames.keys():
                change.flag("stale-use", place, f"`{name}` is now `{renames[symbol]}`", FINISH)


def _is_served(model: Model, alias: Alias, one: Occurrence) -> bool:
    """Whether a use of the old name gets from the alias what it got from the definition."""
    if one.is_store or one.role == "text":
        return False
    if one.role != "attribute" or alias.kind not in ("method", "function", "property"):
        return True
    file = model.files[one.path]
    receivers = model.types.value(file, getattr(file.expr(one.expr), "value", -1))
    if any(isinstance(receiver, Super) for receiver in receivers):
        return False  # the alias would hand over to the override that is asking
    return alias.own or alias.kind == "property" or any(True for _ in calls_of(file, one.expr))


def _is_out_of_reach(change: Change, replay: Replay, finding: Finding) -> bool:
    """Source in another file cannot get at the globals of a script that no other file names."""
    symbols = [rename.symbol for rename in replay.renames if f"`{rename.old}`" in finding.message]
    return bool(symbols) and all(
        symbol.scope == 0
        and symbol.path != finding.place.path
        and not _shares_its_globals(change.base, symbol.path)
        for symbol in symbols
    )


def _shares_its_globals(side: Side, path: str) -> bool:
    model, stem = side.model, module_symbol(path).name
    if model.sites.of(["table"], [path]) or "__name__" in model.files[path].facts.names:
        return True
    others = model.files.load(p for p in model.search.files_containing(stem) if p != path)
    imported = (f"{e.module}.{e.name}" for file in others for e in file.facts.imports)
    quoted = (text for file, _, text in side.strings_with(stem) if file.path != path)
    return any(map(word_pattern(stem).search, chain(imported, quoted)))


def _has_followed(change: Change, place: Place) -> bool:
    """Whether a template or a configuration file was changed along with the code."""
    base, head = change.base.tree, change.head.tree
    if place.path not in base or place.path not in head or place.path.endswith((".py", ".ipynb")):
        return False
    old, new = (decode(tree.read(place.path), python=False).text for tree in (base, head))
    line = "".join(old.split("\n")[max(place.line - 1, 0) : place.line])
    patterns = [p for name in change.rename_map.names if (p := word_pattern(name)).search(line)]
    if not patterns:  # it has another spelling, such as `max-bs`
        now = "".join(new.split("\n")[max(place.line - 1, 0) : place.line])
        return now != line and change.rename_map.explains(line, now)
    return not any(pattern.search(new) for pattern in patterns)


def _lines(statements: Iterable[StatementNode]) -> set[Place]:
    return {
        Place(s.file.path, line)
        for s in statements
        for line in range(s.file.place_at(s.span[0]).line, s.file.place_at(s.span[1]).line + 1)
    }
