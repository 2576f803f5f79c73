"""What is known of a change so far. Each check reads it, and adds what it finds."""

from __future__ import annotations

import ast
import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from migrate.findings import Finding, Level, Place
from migrate.index.facts import column_of, line_of
from migrate.refactor.aliases.find import Alias
from migrate.syntax.lexer import Span
from migrate.verify.align.alignment import Alignment, Pair
from migrate.verify.align.skeletons import StringLiteral
from migrate.verify.align.statements import ImportNode, ParsedFile, StatementNode
from migrate.verify.relocations import Relocations
from migrate.verify.rename_map import RenameMap
from migrate.verify.scopes import Binding, Scope
from migrate.verify.side import Meaning, Origin, Side

FINISH = "Use the new name here too, or keep the old one."
SPLIT = "Read it, and move it to a pull request of its own."

# A variable is already proven to mean the same. A hint is in an annotation that is never read.
SwapRole = Literal["definition", "variable", "member", "text", "hint"]


@dataclass(frozen=True)
class Swap:
    """One place of the base where a name became another."""

    file: ParsedFile
    offset: int
    old: str
    new: str
    role: SwapRole
    pair: Pair


@dataclass(frozen=True, eq=False)
class TextChange:
    old: StringLiteral
    new: StringLiteral
    pair: Pair
    is_hint: bool = False  # in an annotation that is never read


class Change:
    def __init__(
        self,
        base: Side,
        head: Side,
        files: Sequence[tuple[ParsedFile | None, ParsedFile | None]],
        is_ignored: Callable[[str], bool],
        *,
        accepts_data: bool,
    ) -> None:
        self.base, self.head = base, head
        self.files = list(files)
        self.alignment = Alignment(files)
        self.gone = {inner for outer in self.alignment.removed for inner in outer.walk()}
        self.counterpart = {old: new for old, new in files if old and new}
        self.moved_modules = dict(self._moved_modules())  # old path to new, folders too
        self.nodes: dict[ast.AST, ast.AST] = {}  # each old node that binds a name, to its new one
        # Words whose meaning in some module may have changed. No other is followed into imports.
        self.disturbed: set[str] = set()
        self._alike: dict[tuple[Scope, Scope, str], bool] = {}
        # Mentions of locals that are split or merged, and are proven already: the new name of each.
        self.regrouped: dict[ast.Name, tuple[Pair, str]] = {}
        self.swaps: list[Swap] = []
        self.texts: list[TextChange] = []
        self.rejected: set[Swap] = set()
        self.rename_map = RenameMap()
        # For each old name that other files can refer to: the classes and modules around it.
        self.owners: dict[str, set[str]] = defaultdict(set)
        self.relocations = Relocations(self.rename_map)
        self.accepts_data = accepts_data  # whether a rename may reach dict keys and messages
        self.renamed_data: dict[str, tuple[str, Place]] = {}  # each old text: the new, and where
        self.is_ignored = is_ignored  # for the files that the reviewer chose to pass over
        # By old path: code that has been judged as a whole, so that no use in it is stale.
        self.excused_spans: dict[str, list[Span]] = defaultdict(list)
        self.aliased_paths: set[str] = set()  # old dotted paths that still work
        self.aliased: dict[
            StatementNode, Alias
        ] = {}  # renamed definitions whose old name still works
        self.unsettled: set[StatementNode] = set()  # left over, so nothing follows from them
        self.findings: list[tuple[Finding, StatementNode | None, StatementNode | None]] = []

    def flag(
        self,
        rule: str,
        where: Place | Pair,
        message: str,
        way_out: str = SPLIT,
        *,
        related: Sequence[tuple[Place, str]] = (),
        level: Level = "error",
    ) -> None:
        old, new = (where.old, where.new) if isinstance(where, Pair) else (None, None)
        place = where.new.place if isinstance(where, Pair) else where
        self.add(Finding(level, rule, place, message, way_out, tuple(related)), old, new)

    def add(
        self, finding: Finding, old: StatementNode | None = None, new: StatementNode | None = None
    ) -> None:
        """Record a finding, with the statements whose difference explains it."""
        self.findings.append((finding, old, new))

    def is_same(self, old: Meaning, new: Meaning) -> bool:
        """Whether two meanings are one and the same thing, before and after."""
        # A function that went never assigned the variable, or the removal is refused.
        old = Meaning(tuple(s for s in old.sources if not self._is_gone_writer(s)))
        before, after = self.carried(old), self.sites(new)
        if len(before) != len(after):
            return False
        ordered = sum(not (isinstance(s, Binding) and s.from_inner) for s in old.sources)
        return before[:ordered] == after[:ordered] and set(before) == set(after)

    def _is_gone_writer(self, source: Binding | Origin) -> bool:
        return isinstance(source, Binding) and source.from_inner and source.statement in self.gone

    def keeps_name(self, module: str, name: str) -> bool:
        """Whether a module of the base has the same thing under a name after the change."""
        before, after = self.base.member(module, name), self.head.member(module, name)
        return bool(before and after and not after.typing_only and self.is_same(before, after))

    def is_bound_alike(self, old: Scope, new: Scope, name: str) -> bool:
        """A quick test that a variable has the same bindings, none of them a disturbed import."""
        if (old, new, name) not in self._alike:
            before, after = (
                [*(b.site for b in s.bindings.get(name, ())), *s.stars] for s in (old, new)
            )
            self._alike[old, new, name] = (
                len(before) == len(after)
                and (old.kind, old.file.path) == (new.kind, new.file.path)
                and not (old.stars and name in old.bindings)
                and all(map(self._is_same_site, before, after))
            )
        return self._alike[old, new, name]

    def forget_comparisons(self) -> None:
        self._alike.clear()

    def _is_same_site(self, old: ast.AST | ImportNode, new: ast.AST | ImportNode) -> bool:
        if isinstance(old, ImportNode) and isinstance(new, ImportNode):
            is_equal = (str(old), old.typing_only) == (str(new), new.typing_only)
            return (
                is_equal and old.position == new.position and self.disturbed.isdisjoint(old.words)
            )
        return not isinstance(old, ImportNode) and self.nodes.get(old, old) is new

    def carried(self, old: Meaning) -> list[object]:
        """What an old meaning's sources have become."""
        return [self._carried(source) for source in old.sources]

    def sites(self, new: Meaning) -> list[object]:
        return [source.site if isinstance(source, Binding) else source for source in new.sources]

    def is_unsettled(self, *meanings: Meaning) -> bool:
        return any(not self.unsettled.isdisjoint(meaning.statements) for meaning in meanings)

    def has_rewritten(self, path: str, at: int) -> bool:
        """Whether a position of the base lies in a string that changed, or in code that went."""
        file = self.base.file(path)
        if file is None:
            return False
        offset = file.source.offset(line_of(at), column_of(at))
        spans = [file.span(text.old.node) for text in self.texts if text.pair.old.file is file]
        spans += [statement.span for statement in self.alignment.removed if statement.file is file]
        return any(start <= offset < end for start, end in (*spans, *self.excused_spans[path]))

    def new_path(self, path: str) -> str:
        return self.moved_modules.get(path, path)

    def destinations(self, path: str) -> set[str]:
        """The files that definitions of an old one have moved to."""
        return {p.new.file.path for p in self.alignment.displaced if p.old.file.path == path}

    def new_place(self, place: Place) -> Place:
        """Where a line of the base stands now, as nearly as can be told."""
        file = next((old for old, _ in self.files if old and old.path == place.path), None)
        if file is None or not place.line or place.path.endswith(".ipynb"):
            return Place(self.new_path(place.path), place.line)
        successor = self.alignment.successor
        around = [
            old
            for old in successor
            if old.file is file and old.place.line <= place.line <= _last_line(old)
        ]
        if not around:
            return Place(self.new_path(place.path), place.line)
        old = max(around, key=lambda statement: statement.span[0])
        new = successor[old]
        line = min(new.place.line + place.line - old.place.line, _last_line(new))
        return Place(new.file.path, line)

    def _carried(self, source: Binding | Origin) -> object:
        if isinstance(source, Binding):
            return self.nodes.get(source.site, source.site)  # type: ignore[arg-type]
        return Origin("module", self.new_path(source.name)) if source.kind == "module" else source

    def _moved_modules(self) -> Iterator[tuple[str, str]]:
        for old, new in self.counterpart.items():
            before, after = old.path, new.path
            while before != after and before and after:
                if before == old.path or self.head.modules.at(before) is None:
                    yield before, after
                before, after = posixpath.dirname(before), posixpath.dirname(after)


def _last_line(statement: StatementNode) -> int:
    return statement.file.place_at(statement.span[1]).line
