"""The deprecated aliases that a rename must leave alone, and new uses of them that it mends."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from migrate.findings import Finding
from migrate.index.extract.own_aliases import HELPERS
from migrate.index.facts import line_of
from migrate.index.symbols import Occurrence
from migrate.refactor.aliases.signs import ALIAS_SIGN, OLD_SPELLING, SHARED_FILE, may_hold_alias
from migrate.refactor.rename.mentions import Document, Mention
from migrate.refactor.rename.request import Request
from migrate.references.model import Model
from migrate.workspace.changes import FileChange

if TYPE_CHECKING:
    from migrate.refactor.aliases.expiry.uses import AliasUse
    from migrate.refactor.aliases.find import Alias


class Retired:
    def __init__(self, model: Model, request: Request, documents: list[Document]) -> None:
        self._model, self._request = model, request
        self._by_path: dict[str, list[Alias]] = {}
        self._old_spellings: dict[str, list[range]] = {}
        python = {document.path: document for document in documents if document.source}
        for path in model.tree.files_containing(ALIAS_SIGN, python):
            lines = {line_of(m.at) for m in python[path].mentions if m.where != "comment"}
            if may_hold_alias(model.files[path], model.files.source(path), lines):
                from migrate.refactor.aliases.find import find_aliases

                self._by_path[path] = find_aliases(path, python[path].text.text)
                found = OLD_SPELLING.finditer(python[path].text.text)
                self._old_spellings[path] = [range(*one.span()) for one in found]

    @property
    def aliases(self) -> list[Alias]:
        return [alias for aliases in self._by_path.values() for alias in aliases]

    def spells(self, path: str, line: int, name: str) -> bool:
        """Whether a word is part of an alias. Ours are written anew when their target changes."""
        if path in self._by_path and _is_in_helpers(path, name):
            return True
        return any(
            alias.covers(line) and (alias.own or alias.old == name)
            for alias in self._by_path.get(path, ())
        )

    def holds(self, path: str, mention: Mention) -> bool:
        """The alias of a flag or variable shares its line with code that a rename may change."""
        if any(mention.offset in span for span in self._old_spellings.get(path, ())):
            return True
        return bool(mention.at) and self.spells(path, line_of(mention.at), mention.name)

    def covers(self, one: Occurrence) -> bool:
        return self.spells(one.path, one.line, one.name)

    def is_inside(self, one: Occurrence) -> bool:
        """A hand-written old keyword shares its lines with the function that takes it."""
        whole = (a for a in self._by_path.get(one.path, ()) if a.own or a.kind != "keyword")
        return any(alias.covers(one.line) for alias in whole)

    def moved_uses(self) -> tuple[list[FileChange], list[Finding]]:
        """The edits that move the project's uses of this rename's aliases to the new names."""
        meant = list(filter(self._is_meant, self.aliases))
        if not meant:
            return [], []
        from migrate.refactor.aliases.expiry.rewrite import rewritten
        from migrate.refactor.aliases.expiry.uses import AliasUses, tail

        model, uses = self._model, AliasUses(self._model, self.aliases)
        moves: defaultdict[str, dict[AliasUse, str]] = defaultdict(dict)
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
        if alias.spec.is_input:
            return False  # the old spelling is data, which the rename itself changes
        return self._request.respell(old) == new and not self._request.is_kept(old)


def _is_in_helpers(path: str, word: str) -> bool:
    """Whether a word of a file with aliases belongs to their helpers, or to the import of those."""
    from codemods.aliases.shared import helper_words

    is_module = path.endswith(f"/{SHARED_FILE}")
    return word in helper_words() if is_module else word in (*HELPERS, SHARED_FILE[:-3])
