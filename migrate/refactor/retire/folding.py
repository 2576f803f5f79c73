"""Fix a flag's value and fold: the part of retiring that the gate makes too."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from codemods.fold.values import is_same
from migrate.findings import Finding, Place
from migrate.index.symbols import Symbol
from migrate.refactor.prune.uses.documents import BY_PATH
from migrate.refactor.retire.copies import Copies
from migrate.refactor.retire.flags import environment, options
from migrate.refactor.retire.flags.flag import Flag, Need, Setting
from migrate.refactor.retire.idle import idle_nodes
from migrate.refactor.retire.truths import Truths
from migrate.refactor.retire.units import Spot, Units
from migrate.refactor.retire.uses import Read, UseFinder

_FORCE = "--force folds the tests all the same."


@dataclass
class Folded:
    flag: Flag
    units: Units
    copies: dict[Symbol, object]
    reads: list[Spot]  # of the flag, that are folded
    findings: list[Finding]  # each error is one that --force passes over
    obstacles: list[Spot]  # if pruning takes one away, another try gets further
    is_free: bool  # whether the declaration can go


class Folder:
    def __init__(self, finder: UseFinder, flag: Flag) -> None:
        self._units, self._flag, self._copies = finder.units, flag, Copies(finder)
        self._finder = finder
        self._key_settings, self._spellings = environment.key_uses(finder.units, flag)

    def run(self, also: Iterable[Symbol] = ()) -> Folded:
        """`also` are followed too, if they have only one value."""
        flag = self._flag
        reads = self._follow(also)
        folded = [read.spot for read in reads if read.spot.node in read.spot.unit.folding.known]
        left = [read for read in reads if not read.spot.is_dropped]
        others, agreeing, needs = self._settings(reads)
        templated = [*self._in_templates(bool(others))]
        findings = [*map(self._other_value, others), *self._left(left, needs, bool(others))]
        findings += [*templated, *self._unparsed(), *self._not_followed()]
        is_blocked = any(finding.level == "error" for finding in findings)
        stays = bool(left or needs or templated)
        if not stays:
            self._remove(agreeing)
        if not is_blocked:
            self._fix_declarations(is_free=not stays)
            for unit, node in options.removals(flag.options):
                unit.folding.removed.add(node)
        obstacles = [spot for setting in others for spot in (setting.spot, *setting.via)]
        obstacles += [*(one.spot for one in needs), *(one.spot for one in left)]
        obstacles += self._copies.obstacles
        copies, is_free = self._copies.followed, not (is_blocked or stays)
        return Folded(flag, self._units, copies, folded, findings, obstacles, is_free)

    def _follow(self, also: Iterable[Symbol]) -> list[Read]:
        flag, copies = self._flag, self._copies
        copies.assume(flag.symbols, flag.reads, flag.value)
        for read, value in flag.other_reads:
            copies.assume((), [read], value)
        truths, also = Truths(self._finder), list(also)
        copies.follow(also)
        while truths.follow():
            copies.follow(also)
        truths.drop_unread()
        for unit in self._units.edited():
            unit.folding.removed.update([*idle_nodes(unit)])
        return [*flag.reads, *(read for read, _ in flag.other_reads)]

    def _settings(self, reads: list[Read]) -> tuple[list[Setting], list[Setting], list[Need]]:
        """Of the code that stays: what gives another value, what can go, what needs the flag."""
        flag = self._flag
        seen = {setting.spot for setting in flag.settings}
        seen |= {read.spot.to(one) for read in reads for one in ast.walk(read.spot.node)}
        keyed = [one for one in self._key_settings if one.spot not in seen]
        settings = [one for one in (*flag.settings, *keyed) if not one.is_dropped]
        others = [one for one in settings if not self._agrees(one)]
        agreeing = [one for one in settings if one not in others]
        spelled = [spot for spot in self._spellings if not spot.is_dropped]
        names = {symbol.name for symbol in flag.symbols if not flag.is_variable}
        needs = [one for one in flag.needs if not one.spot.is_dropped]
        needs += [Need(one) for one in spelled if environment.may_name(one, names)]
        if spelled or environment.is_read_elsewhere(self._units, flag):
            # Other code may still look a key up, and count on its being set.
            agreeing = [one for one in agreeing if one not in keyed]
            if flag.declarations and not flag.is_variable:
                needs += [Need(one.spot, "sets it for others") for one in agreeing]
        return others, agreeing, needs

    def _agrees(self, setting: Setting) -> bool:
        known = setting.gives()
        return known is not None and is_same(known.value, self._flag.value)

    def _other_value(self, setting: Setting) -> Finding:
        flag, known = self._flag, setting.gives()
        value = f"is then {known.value!r}" if known else "may then have any value"
        message = f"this {setting.how or 'sets it'}, and `{flag.name}` {value}."
        if setting.how and not known:
            message = f"`{flag.name}`: this {setting.how}."
        related = tuple((spot.place, "the value goes on here") for spot in reversed(setting.via))
        way_out = f"Remove it, or make it give {flag.value!r}. {_FORCE}"
        return Finding("error", "other-value", setting.spot.place, message, way_out, related)

    def _left(self, left: list[Read], needs: list[Need], may_differ: bool) -> Iterator[Finding]:
        flag = self._flag
        for read in left:
            described = [self._units.model.describe(one) for one in sorted(read.rivals)[:1]]
            obstacle = read.obstacle_to(flag.value)
            reason = (
                obstacle or "has an effect in the midst of an expression, or no literal fits there"
            )
            if not obstacle and not read.is_sure:
                reason = f"may as well be of {read.outside or f'`{described[0]}`'}"
            yield self._not_folded(read.spot.place, reason, may_differ)
        for spot, how in needs:
            message = f"the declaration of `{flag.name}` stays, as this {how}."
            way_out = "Change this by hand, and run `retire` again."
            yield Finding("warning", "still-needed", spot.place, message, way_out)

    def _in_templates(self, may_differ: bool) -> Iterator[Finding]:
        model, liveness = self._units.model, self._finder.liveness
        for symbol in self._flag.symbols:
            if symbol.scope >= 0 and model.kind(symbol) not in ("local", "parameter", "import"):
                for edge in liveness.graph.documents.edges(symbol, only_definite=True):
                    if edge.reason != BY_PATH:  # which is only a mention
                        yield self._not_folded(
                            liveness.place(edge), "stands outside Python", may_differ
                        )

    def _not_folded(self, place: Place, reason: str, may_differ: bool) -> Finding:
        """No harm is done if the declaration can be given the value."""
        flag = self._flag
        message = f"this read of `{flag.name}` cannot be folded: it {reason}."
        if flag.is_variable and (may_differ or not flag.options):
            way_out = "The flag stays for it. Fold it by hand, and run `retire` again."
            return Finding("warning", "not-folded", place, message, way_out)
        way_out = f"Fold it by hand, or annotate what it is read from. {_FORCE}"
        return Finding("error", "not-folded", place, message, way_out)

    def _not_followed(self) -> Iterator[Finding]:
        model = self._units.model
        for symbol, reason in sorted(self._copies.open.items()):
            message = f"`{symbol.name}` keeps its tests, as other code may set it: {reason}."
            way_out = "If none does, retire it too."
            yield Finding("warning", "not-followed", model.place_of(symbol), message, way_out)

    def _unparsed(self) -> Iterator[Finding]:
        model, flag = self._units.model, self._flag
        words = [s.name for s in flag.symbols if model.kind(s) not in ("local", "parameter")]
        words += [key.text for key in flag.keys]
        for path, failure in sorted(model.files.failures.items()):
            if model.search.contains(path, *words):
                message = f"does not parse ({failure.reason}), and may read or set `{flag.name}`."
                way_out = f"Mend it, or leave it out with `exclude` in the settings. {_FORCE}"
                yield Finding("error", "unparsed", Place(path, failure.line), message, way_out)

    def _remove(self, settings: list[Setting]) -> None:
        for setting in settings:
            unit = setting.spot.unit
            for node in () if unit.frozen else setting.removal:
                is_target = isinstance(getattr(node, "ctx", None), ast.Store)
                is_hooked = isinstance(node, ast.Attribute) and not unit.context.only_looks_up(
                    node.value
                )
                if not is_hooked:
                    (unit.folding.unbound if is_target else unit.folding.removed).add(node)

    def _fix_declarations(self, is_free: bool) -> None:
        """Give it the value, so that whatever still reads it agrees with what is folded."""
        flag = self._flag
        for target in flag.declarations:
            unit, statement = target.unit, target.parent
            if is_free and isinstance(statement, ast.stmt) and self._has_own_comment(target):
                unit.folding.uncommented.add(statement)
            value = target.to(statement.value)
            is_shared = len(getattr(statement, "targets", ())) > 1
            if not flag.is_variable or unit.frozen or value.node in unit.folding.known:
                continue
            if is_shared or isinstance(statement, ast.NamedExpr):
                if is_free:
                    unit.folding.unbound.add(target.node)
            elif not ((known := value.value) and is_same(known.value, flag.value)):
                acts = bool(unit.values.effects(value.node)) and not environment.only_reads(value)
                unit.folding.known[value.node] = flag.value
                unit.folding.needed[value.node] = [value.node] * acts

    def _has_own_comment(self, target: Spot) -> bool:
        """Whether the comment above speaks of it, and not of the lines after it as well."""
        text, statement = target.unit.text, target.parent
        above = "".join(text.rows[text.comments_above(statement, 0) : statement.lineno]).lower()
        below = text.rows[min(statement.end_lineno + 1, text.last)].partition("=")[0].lower()
        name = ast.unparse(target.node).rpartition(".")[2].lower()
        words = set(filter(None, name.split("_"))).difference(re.findall("[a-z0-9]+", below))
        spoken = words.intersection(re.findall("[a-z0-9]+", above))
        may_be_heading = text.is_blank(text.comments_above(statement, 0) - 1)
        return bool(spoken) and (spoken == words or not may_be_heading)
