"""Which definitions a rename changes, and what becomes of each occurrence of their names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from migrate.findings import Finding, Place
from migrate.index.symbols import (
    MODULE_ITSELF,
    Data,
    Occurrence,
    Resolution,
    Symbol,
    classless_attribute,
)
from migrate.infer.members import is_private, mangled
from migrate.refactor.rename.checks.derived_names import derived_names
from migrate.refactor.rename.hints import EVERYWHERE, FORCE, KEEP_OR_FORCE
from migrate.refactor.rename.retired import Retired
from migrate.refactor.rename.select import assigned_globals, stale
from migrate.refactor.rename.select.duck_typing import settled
from migrate.refactor.rename.settlements import Settlements
from migrate.references.links import Foreign
from migrate.references.model import Model
from migrate.references.stand_ins import with_stand_ins
from migrate.references.uses import RenameGroups
from migrate.workspace.globs import path_matcher
from migrate.workspace.provenance import Provenance
from migrate.workspace.settings import RenameEntry

Spot = tuple[str, int]  # a path, and a position in it


@dataclass(frozen=True)
class Skip:
    rule: str
    reason: str


_FOLLOWED = Foreign("what --follow says is the project's")
_NAMESAKE = Skip("namesake", "another definition of this name")


@dataclass
class Selection:
    renames: dict[Symbol, str] = field(default_factory=dict)
    decisions: dict[Spot, str | Skip] = field(default_factory=dict)  # a new spelling, or why none
    changing: list[Occurrence] = field(default_factory=list)
    staying: list[Occurrence] = field(default_factory=list)
    keys: set[Place] = field(default_factory=set)  # lines of configuration that follow
    findings: list[Finding] = field(default_factory=list)

    def change(self, one: Occurrence, new: str) -> None:
        self.decisions[one.path, one.at] = new
        self.changing.append(one)

    def leave(self, one: Occurrence, stays: Skip) -> None:
        self.decisions[one.path, one.at] = stays
        self.staying.append(one)


class Selector:
    def __init__(
        self, model: Model, entry: RenameEntry, retired: Retired, settled: Settlements
    ) -> None:
        self._model, self._entry, self._retired = model, entry, retired
        self._settled = settled
        self._is_vendored = (
            Provenance(model.project).is_vendored
            if entry.everywhere
            else path_matcher(model.project.settings.vendored)
        )
        self._is_inside = path_matcher(f"/{path}" for path in entry.only if path not in (".", ""))
        self.selection = Selection()

    def by_name(self, name: str, new: str) -> None:
        """Rename each family of definitions called `name` that is the project's to rename."""
        for family in self._families(name):
            if pin := self._faked(family):
                self._settle(family, new, outside_reason(pin))
            elif definitions := self._definitions(family):
                self._settle(family, new, self._reason_to_stay(family, definitions))
            else:
                self._settle_undefined(family, new, None)

    def by_symbol(self, symbols: list[Symbol], new: str) -> None:
        name = symbols[0].name
        for family in self._families(name, symbols):
            if not any(symbol in one.target.symbols for one in family for symbol in symbols):
                self._settle_other(family, new)
                continue
            self.selection.findings += (
                self._pinned(symbols[0], o) for o in family if self._is_pin(o)
            )
            self._settle(family, new, None)
        self.selection.renames.update(dict.fromkeys(symbols, new))

    def by_data(self, name: str, new: str) -> None:
        """Rename the name only where it stands for data, such as a parsed flag."""
        for family in self._families(name):
            self._settle_other(family, new)

    def mend_stale_uses(self, name: str, renamed: list[Symbol]) -> None:
        """The symbol has its new name already; uses of the old one may have come back."""
        for family in self._families(name):
            if self._definitions(family) or not renamed:
                self._settle(family, name, _NAMESAKE)
            else:
                self._settle_undefined(family, renamed[0].name, set(renamed))

    def by_mangled_name(self, name: str) -> None:
        """`_Pool__size` follows both the member and its class."""
        model, renames = self._model, self.selection.renames
        for one in model.references(name):
            for symbol in one.target.symbols:
                if symbol.name != name and is_private(symbol.name):
                    owner = model.files[symbol.path].symbol(symbol.scope)
                    new = mangled(renames.get(owner, owner.name), renames.get(symbol, symbol.name))
                    if new != name:
                        self.selection.change(one, new)

    def by_derivation(self) -> None:
        """What a library derives from a renamed name follows it, in its own spelling."""
        selection = self.selection
        for symbol, new in sorted(selection.renames.items()):
            for derived in (d for d in derived_names(self._model, symbol, new) if d.new):
                if (one := derived.keyword) is None:
                    selection.keys.add(derived.place)
                elif derived.new != one.name:
                    selection.change(one, derived.new)
                else:
                    selection.changing = [other for other in selection.changing if other != one]
                    selection.leave(one, Skip("kept", "attrs drops the underscore from a keyword"))

    def _settle_other(self, family: list[Occurrence], new: str) -> None:
        """What is not the definition that was asked for goes with the data, or stays."""
        if self._entry.strings and not self._definitions(family):
            self._settle_undefined(family, new, set())
        else:
            self._settle(family, new, _NAMESAKE)

    def _families(self, name: str, wanted: Iterable[Symbol] = ()) -> list[list[Occurrence]]:
        model = self._model
        found = [settled(model, o) for o in model.references(name) if not self._retired.covers(o)]
        found = [one for one in map(self._as_settled, found) if one]
        if wanted or self._may_part(found):
            found = with_stand_ins(model, name, found)
        families = RenameGroups(found)
        families.join(wanted)
        groups: defaultdict[object, list[Occurrence]] = defaultdict(list)
        for one in found:
            symbols = one.target.symbols
            groups[families.leader(next(iter(symbols))) if symbols else one].append(one)
        return list(groups.values())

    def _as_settled(self, one: Occurrence) -> Occurrence | None:
        """A use that the user has left joins no group. One that is to follow is the project's."""
        place, target = self._model.place(one.path, one.at), one.target
        if place in self._settled and self._model.links.may_be_linked(one):
            is_ours = self._entry.everywhere and place in self._settled.followed
            return one._replace(target=target._replace(outside=_FOLLOWED)) if is_ours else one
        is_undecided = one.doubt or one.role == "text" or (target.outside and target.symbols)
        if place not in self._settled or one.role == "definition" or not is_undecided:
            return one
        if place in self._settled.left:
            self.selection.leave(one, Skip("kept", "--leave spares it"))
            return None
        return one._replace(target=target._replace(outside=""), doubt="") if target.symbols else one

    def _may_part(self, found: list[Occurrence]) -> bool:
        """Whether some uses of a name may stay while others change. If not, twins do not matter."""
        is_limited = (
            self._entry.only or self._entry.everywhere or self._model.project.settings.vendored
        )
        return bool(is_limited) or any(one.target.outside for one in found)

    def _definitions(self, family: list[Occurrence]) -> list[Occurrence]:
        """A variable that only other code sets counts as defined where its module starts."""
        variables = sorted(assigned_globals.in_use(self._model, family))
        return [
            *filter(self._is_definition, family),
            *(Occurrence(s.path, 0, s.name, "definition", Resolution.of(s)) for s in variables),
        ]

    def _is_definition(self, one: Occurrence) -> bool:
        """Setting an attribute that no class defines makes one, if the object is the project's."""
        if one.role == "definition":
            return True
        if classless_attribute(one.name) not in one.target.symbols:
            return False
        return one.role == "keyword" or (one.is_store and stale.is_own_object(self._model, one))

    def _faked(self, family: list[Occurrence]) -> Occurrence | None:
        """What `Mock(size=1)` stands in for, if no class of the project's has a `size`."""
        model, name = self._model, family[0].name
        loose = {classless_attribute(name)}
        if any(one.role != "keyword" or one.target.symbols != loose for one in family):
            return None
        reads = (one for one in model.references(name) if one.role in ("attribute", "text"))
        return None if model.members_named(name) else next(filter(self._is_pin, reads), None)

    def _is_pin(self, one: Occurrence) -> bool:
        outside = one.target.outside
        return bool(outside) and (not self._follows(outside) or self._keeps_data(one))

    def _keeps_data(self, one: Occurrence) -> bool:
        """The strings of vendored and generated Python stay, so what they define does."""
        is_own = self._entry.everywhere and not isinstance(one.target.outside, Foreign)
        return is_own and bool(self._model.links.native.frozen(one.path))

    def _follows(self, outside: str) -> bool:
        """Whether this is data that the rename changes too."""
        if isinstance(outside, Foreign):
            return self._entry.everywhere
        return self._entry.strings and isinstance(outside, Data)

    def _reason_to_stay(
        self, family: list[Occurrence], definitions: list[Occurrence]
    ) -> Skip | None:
        reached = {one.target.symbols for one in family}
        if any(symbol.scope == MODULE_ITSELF for symbols in reached for symbol in symbols):
            return Skip("file-name", "it may be a module, and file names stay")
        if pin := next((one for one in family if self._is_pin(one)), None):
            is_stub = all(one.path.endswith(".pyi") for one in definitions)
            if isinstance(pin.target.outside, Foreign) and not is_stub:
                symbol = min(definitions[0].target.symbols)
                self.selection.findings.append(self._pinned(symbol, pin))
                return None
            if all(one.target.outside for one in family if one.role == pin.role):
                return outside_reason(pin)
            place = self._model.place(pin.path, pin.at)
            return Skip("shared", f"at {place} the same name may be {pin.target.outside}")
        if all(self._retired.is_inside(one) for one in definitions):
            return Skip("alias", "part of a deprecated alias")
        if any(self._is_vendored(one.path) for one in definitions):
            return Skip("kept", "defined in vendored code")
        is_limited = self._entry.only and not {".", ""} & set(self._entry.only)
        if is_limited and not any(self._is_inside(one.path) for one in definitions):
            return Skip("kept", "defined outside --only")
        return None

    def _settle(self, family: list[Occurrence], new: str, stays: Skip | None) -> None:
        selection = self.selection
        seen: set[frozenset[Symbol]] = set()
        if stays is None:
            variables = assigned_globals.set_from_outside(self._model, family)
            selection.renames.update(dict.fromkeys(sorted(variables), new))
        for one in family:
            if stays is not None:
                selection.leave(one, stays)
                continue
            # Under --force, a builtin's member is the likelier.
            if one.doubt.startswith("builtins.") and one.role != "keyword":
                selection.leave(one, Skip("external", f"it may be {one.doubt}"))
            else:
                selection.change(one, new)
            if one.target.symbols not in seen:
                seen.add(symbols := one.target.symbols)
                own = (s for s in symbols if s.name == one.name and self._model.exists(s))
                selection.renames.update(dict.fromkeys(own, new))
            if one.doubt and not self._follows(one.doubt):
                selection.findings.append(self._doubtful(one, family))

    def _settle_undefined(
        self, family: list[Occurrence], new: str, renamed: set[Symbol] | None
    ) -> None:
        """Occurrences that reach no definition: a library's name, data, or a retired name."""
        pins = [one for one in family if one.target.outside]
        is_data = pins and not any(map(self._is_pin, pins))
        reached = (stale.reached_as(self._model, one, new) for one in family)
        is_module = any(s.scope == MODULE_ITSELF for one in family for s in one.target.symbols)
        is_stale = not (pins or is_module) and any(
            symbols and (renamed is None or renamed & self._model.origins(symbols))
            for symbols in reached
        )
        is_stale = is_stale and not assigned_globals.may_be_set(self._model, family)
        for one in family:
            if is_data or is_stale or self._follows(self._as_data(one)):
                self.selection.change(one, new)
            elif pins:
                self.selection.leave(one, outside_reason(pins[0]))
            elif any(symbol.scope == MODULE_ITSELF for symbol in one.target.symbols):
                self.selection.leave(one, Skip("file-name", "a module, and file names stay"))
            else:
                self.selection.leave(one, Skip("undefined", "the project does not define it"))

    def _as_data(self, one: Occurrence) -> str:
        """What an attribute of an unknown object may be, where no class has it."""
        model = self._model
        if not (one.target.unknown and self._entry.strings) or self._keeps_data(one):
            return ""
        linked = model.links.named(one.name) if self._entry.everywhere else ""
        is_sure = linked and not (one.target.outside or model.library.owner_of(one.name))
        return model.flag_named(one.name) or (linked if is_sure else "")

    def _pinned(self, symbol: Symbol, pin: Occurrence) -> Finding:
        rule, way_out = "external", FORCE
        if isinstance(pin.target.outside, Foreign):
            rule, way_out = "link", f"{EVERYWHERE} {KEEP_OR_FORCE}"
        elif isinstance(pin.target.outside, Data):
            way_out = (
                "Rename the data too with --strings or --everywhere, or go ahead with --force."
            )
        return Finding(
            "error",
            rule,
            self._model.place(pin.path, pin.at),
            f"`{pin.name}` here is also {pin.target.outside}, which keeps its name",
            way_out,
            ((self._model.place_of(symbol), "the definition to be renamed"),),
        )

    def _doubtful(self, one: Occurrence, family: list[Occurrence]) -> Finding:
        first = next(filter(self._is_definition, family), one)
        related = ((self._model.place(first.path, first.at), "the project's definition"),)
        if one.role == "keyword":
            message = f"`{one.name}=` may be the project's, or this mock may stand for {one.doubt}"
            way_out = f"Name the mock like the function that it stands for. {KEEP_OR_FORCE}"
            place = self._model.place(one.path, one.at)
            return Finding("error", "ambiguous", place, message, way_out, related)
        return Finding(
            "error",
            "ambiguous",
            self._model.place(one.path, one.at),
            f"`.{one.name}` may be the project's, or {one.doubt}: the object's type is not known",
            f"{EVERYWHERE} " * isinstance(one.doubt, Foreign)
            + f"Annotate the object with its class. {KEEP_OR_FORCE}",
            related,
        )


def outside_reason(pin: Occurrence) -> Skip:
    outside = pin.target.outside
    if isinstance(outside, Data):
        return Skip("other-file" if isinstance(outside, Foreign) else "data", outside)
    return Skip("external", f"it belongs to external code ({outside})")
