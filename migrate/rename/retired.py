"""The deprecated aliases that a rename must leave alone, and new uses of them that it mends."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import TYPE_CHECKING

from migrate.analysis.model import Model
from migrate.analysis.symbols import Occurrence
from migrate.findings import Finding
from migrate.rename.request import Request
from migrate.workspace.changes import FileChange
from migrate.workspace.text import decode

if TYPE_CHECKING:
    from migrate.rename.aliases.find import Alias
    from migrate.rename.aliases.uses import Use

_WARNS = re.compile(r"deprecationwarning|futurewarning|@[\w.]*deprecat|warn\w*\([^()]*deprecat")
_OURS = re.compile(r"_warn_renamed|Deprecated alias(?: of |,|[ \t]*[\r\n]|\Z)")
_SIGN = re.compile(rb"eprecat|DEPRECAT|FutureWarning")


class Retired:
    def __init__(self, model: Model, request: Request) -> None:
        self._model, self._request = model, request
        paths, needles = request.python_paths, request.respell.needles
        self._by_path: dict[str, list[Alias]] = {}
        for path in model.tree.holding(_SIGN, (p for p in paths if not model.tree.is_oversized(p))):
            text = decode(model.tree.read(path), python=True).text
            if _may_hold_alias(text, needles):
                from migrate.rename.aliases.find import find_aliases

                self._by_path[path] = find_aliases(path, text)

    @property
    def aliases(self) -> list[Alias]:
        return [alias for aliases in self._by_path.values() for alias in aliases]

    def spells(self, path: str, line: int, name: str) -> bool:
        """Whether a word is part of an alias. Ours are written anew when their target changes."""
        return any(
            alias.covers(line) and (alias.own or alias.old == name)
            for alias in self._by_path.get(path, ())
        )

    def covers(self, one: Occurrence) -> bool:
        return self.spells(one.path, one.line, one.name)

    def is_inside(self, one: Occurrence) -> bool:
        return any(alias.covers(one.line) for alias in self._by_path.get(one.path, ()))

    def moved_uses(self) -> tuple[list[FileChange], list[Finding]]:
        """The edits that move the project's uses of this rename's aliases to the new names."""
        meant = list(filter(self._is_meant, self.aliases))
        if not meant:
            return [], []
        from migrate.rename.aliases.rewrite import rewritten
        from migrate.rename.aliases.uses import Uses, tail

        model, uses = self._model, Uses(self._model, self.aliases)
        moves: defaultdict[str, dict[Use, str]] = defaultdict(dict)
        findings = []
        for alias in meant:
            for use in uses.of(alias):
                one, new = use.occurrence, tail(alias.new)
                place = model.place(one.path, one.at)
                if use.obstacle:
                    message = (
                        f"`{one.name}` is deprecated, and cannot simply become `{new}`: "
                        f"{use.obstacle}"
                    )
                    findings.append(
                        Finding(
                            "error", "retired", place, message, "Move it to the new name by hand."
                        )
                    )
                else:
                    moves[one.path][use] = new
                    findings.append(
                        Finding(
                            "note",
                            "rename",
                            place,
                            f"`{one.name}` is a deprecated alias of `{new}`",
                        )
                    )
        changes = []
        for path, moved in moves.items():
            source = model.files.source(path)
            after = source.text.encode(rewritten(source, list(moved.items())))
            changes.append(FileChange(path, model.tree.read(path), after))
        return changes, list(dict.fromkeys(findings))

    def _is_meant(self, alias: Alias) -> bool:
        old, new = (name.rpartition(".")[2] for name in (alias.old, alias.new))
        return self._request.respell(old) == new and not self._request.is_kept(old)


def _may_hold_alias(text: str, needles: list[str]) -> bool:
    """Looking costs a parse. A hand-written alias warns near its name; ours need not."""
    if _OURS.search(text):
        return True
    lower = text.lower()
    signs = _WARNS.finditer(lower)
    near = (lower[max(sign.start() - 1500, 0) : sign.end() + 1500] for sign in signs)
    return any(needle in window for window in near for needle in needles)
