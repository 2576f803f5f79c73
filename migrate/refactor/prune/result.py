"""What a prune found, as plain data that can be cached, and the report that is made of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from migrate.findings import Finding, Place, Report, counted

COMMAND = "prune-dead"
_MAX_CAUSES = 8
_EXPORTS = "what `__all__` and `__init__.py` files export"
_API_ASSUMPTIONS = {
    ("public",): "outside code uses only public names (--api public)",
    ("exported",): f"outside code uses only {_EXPORTS} (--api exported)",
    ("exported", "public"): "outside code uses only the public names of built packages "
    f"(--api public), and of other code only {_EXPORTS} (--api exported)",
    ("none",): "no outside code imports the project (--api none)",
}

Remarks = tuple[tuple[Place, str], ...]
Qualified = tuple[str, ...]  # a file's path, then the names down to a definition
Mover = Callable[[Place], Place]


class Judged(Struct, frozen=True):
    """One definition, with the reason for its verdict."""

    symbol: str
    kind: str
    place: Place
    reason: str
    doubt: Place | None = None  # what "here" means in the reason
    referrers: Remarks = ()
    namesakes: Remarks = ()

    @property
    def name(self) -> str:
        return self.symbol.rpartition(":")[2]

    @property
    def full_reason(self) -> str:
        return self.reason.replace(" here", f" at {self.doubt}", 1) if self.doubt else self.reason

    @property
    def cause(self) -> str:
        """The doubt, without what is particular to this definition."""
        if self.reason.startswith("it hangs on"):
            return "is used by other unproven code"
        clause = re.sub(r",? as `.*", "", self.reason.removeprefix("it "))
        return re.sub(r"`[^`]*`", "…", clause).replace(" here", "")

    def data(self) -> dict[str, object]:
        where = _located(self.place, self.symbol)
        return {"symbol": self.symbol, "kind": self.kind} | where | {"reason": self.full_reason}

    def proof_data(self) -> dict[str, object]:
        return self.data() | {
            "referrers": [_located(*one) for one in self.referrers],
            "namesakes": [_located(*one) for one in self.namesakes],
        }

    def proof(self) -> Finding:
        related = [(at, f"referred to by {name}, which is dead") for at, name in self.referrers]
        related += [(at, f"ruled out: this is {name}") for at, name in self.namesakes]
        message = f"{self.kind} `{self.name}`: {self.reason.partition(': ')[0]}."
        return Finding("note", "dead", self.place, message, related=tuple(dict.fromkeys(related)))

    def moved(self, move: Mover) -> Judged:
        return replace(
            self,
            place=move(self.place),
            doubt=self.doubt and move(self.doubt),
            referrers=_moved(self.referrers, move),
            namesakes=_moved(self.namesakes, move),
        )


class PruneResult(Struct, frozen=True):
    removed: tuple[Judged, ...] = ()
    unproven: tuple[Judged, ...] = ()
    only_tested: tuple[Judged, ...] = ()
    unreached_modules: tuple[Judged, ...] = ()
    kept_imports: Remarks = ()  # each with its module
    unparsed: Remarks = ()  # each with its fault
    changed_files: tuple[str, ...] = ()
    api_levels: frozenset[str] = frozenset()  # of the files with dead code
    blind_sites: tuple[Place, ...] | None = None  # only a sweep counts them
    dead: frozenset[Qualified] = frozenset()  # of a sweep; a class stands for its members
    removable: tuple[Qualified, ...] = ()  # of a sweep

    def moved(self, move: Mover) -> PruneResult:
        """The same result, after lines have shifted."""
        return replace(
            self,
            removed=tuple(one.moved(move) for one in self.removed),
            unproven=tuple(one.moved(move) for one in self.unproven),
            only_tested=tuple(one.moved(move) for one in self.only_tested),
            kept_imports=_moved(self.kept_imports, move),
            blind_sites=self.blind_sites and tuple(map(move, self.blind_sites)),
        )

    def report(self, notes: Sequence[Finding] = ()) -> Report:
        assumed = self.assumptions()
        data = {
            "removed": [one.proof_data() for one in self.removed],
            "unproven": [one.data() for one in self.unproven],
            "only_tested": [one.data() for one in self.only_tested],
            "unreached_modules": [one.data() for one in self.unreached_modules],
            "assumptions": assumed,
            "changed_files": list(self.changed_files),
        }
        findings = (*(one.proof() for one in self.removed), *notes, *self._kept())
        summary = tuple(f"Assumed: {assumption}." for assumption in assumed)
        summary += tuple(self._unproven_by_cause())
        return Report(COMMAND, self._headline(), summary, findings, data)

    def assumptions(self) -> list[str]:
        """What the proofs take for granted."""
        if not self.api_levels:
            return []
        found = [
            _API_ASSUMPTIONS[tuple(sorted(self.api_levels))],
            "annotations are true, except where an object is seen to go against them",
            "on an object that cannot be followed, libraries use only the members "
            "that their source names",
        ]
        if (blind := self.blind_sites) != ():
            places = f" ({counted(len(blind), 'place')}, such as {min(blind)})" if blind else ""
            found.append(
                f"where neither an object nor the name looked up on it is known{places}, "
                "the name is spelled in a string or a configuration file"
            )
        return found

    def _headline(self) -> str:
        if not self.removed:
            return "No dead code to remove."
        plurals = {"class": "classes", "property": "properties"}
        parts = [
            f"{n:,} {plurals.get(kind, f'{kind}s') if n > 1 else kind}"
            for kind, n in Counter(one.kind for one in self.removed).most_common()
        ]
        files = counted(len({one.place.path for one in self.removed}), "file")
        return f"Proven dead: {', '.join(parts)}, in {files}."

    def _unproven_by_cause(self) -> Iterator[str]:
        if not self.unproven:
            return
        yield f"Unproven, and so kept: {len(self.unproven):,}. --format json lists them all."
        causes = Counter(one.cause for one in self.unproven)
        for cause, count in causes.most_common(_MAX_CAUSES):
            yield f"  {count:>5,}  {cause}"
        if rest := sum(count for _, count in causes.most_common()[_MAX_CAUSES:]):
            yield f"  {rest:>5,}  other causes"

    def _kept(self) -> Iterator[Finding]:
        for place, module in self.kept_imports:
            message = f"`{module}` stays imported, as other code may count on that."
            yield Finding("note", "kept-import", place, message, "Delete the line if none does.")
        for place, fault in self.unparsed:
            message = f"does not parse ({fault}), so each word in it counts as a possible use."
            way_out = "Mend it, or leave it out with `exclude` in the settings."
            yield Finding("warning", "unparsed", place, message, way_out)
        for one in self.unproven:
            message = f"`{one.name}` stays: {one.full_reason}."
            way_out = "`migrate why SYMBOL` shows the chain."
            yield Finding("note", "unproven", one.place, message, way_out)
        for one in self.only_tested:
            message = f"`{one.name}` stays, though only tests reach it."
            yield Finding("note", "only-tested", one.place, message, "Remove its tests to free it.")
        for one in self.unreached_modules:
            message = "nothing imports or runs this module."
            way_out = "`migrate prune-dead PATH` removes a module."
            yield Finding("note", "unreached-module", Place(one.place.path), message, way_out)


def _moved(remarks: Remarks, move: Mover) -> Remarks:
    return tuple((move(place), text) for place, text in remarks)


def _located(place: Place, name: str) -> dict[str, object]:
    return {"symbol": name, "path": place.path, "line": place.line}
