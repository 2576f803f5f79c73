"""What is known of a change so far. Each check reads it, and adds what it finds."""

from __future__ import annotations

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from migrate.findings import Finding, Level, Place
from migrate.index.facts import Import, column_of, line_of
from migrate.index.file import BindingId
from migrate.index.symbols import Symbol
from migrate.refactor.aliases.find import Alias
from migrate.resolve.referents import Origin, Referent
from migrate.syntax.lexer import Span
from migrate.verify.align.alignment import Alignment, Pair
from migrate.verify.align.skeletons import StringLiteral
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.relocations import Relocations
from migrate.verify.rename_map import RenameMap
from migrate.verify.side import Binder, Side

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
        # Old files that bind the same names to the same things, whatever else changes in them.
        self.same_globals: set[ParsedFile] = set()
        self.nodes: dict[ast.AST, ast.AST] = {}  # each old node that binds a name, to its new one
        # Words whose referent in some module may have changed. No other is followed into imports.
        self.disturbed: set[str] = set()
        self._alike: dict[tuple[Symbol, Symbol], bool] = {}
        self._paths = {file.path for pair in files for file in pair if file}
        # Mentions of locals that are split or merged, and are proven already: the new name of each.
        self.regrouped: dict[ast.Name, tuple[Pair, str]] = {}
        # Statements that moved code has found again in its new module: the old ones, and for each
        # name that they bind, the two modules.
        self.copied: set[StatementNode] = set()
        self.doubled: set[tuple[str, str, str]] = set()
        self.swaps: list[Swap] = []
        self.texts: list[TextChange] = []
        self.rejected: set[Swap] = set()
        self.rename_map = RenameMap()
        # For each old name that other files can refer to: the classes and modules around it.
        self.owners: dict[str, set[str]] = defaultdict(set)
        self.relocations = Relocations(self.rename_map)
        self.accepts_data = accepts_data  # whether a rename may reach dict keys and messages
        self.renamed_data: dict[str, tuple[str, Place]] = {}  # each old text: the new, and where
        # What Python does not define, such as an op, and the change renames: the new name of each.
        self.linked_names: dict[str, str] = {}
        self.linked: dict[Origin, str] = {}  # the same, for what imports of them are traced to
        self.is_ignored = is_ignored  # for the files that the reviewer chose to pass over
        # By old path: code that has been judged as a whole, so that no use in it is stale.
        self.excused_spans: dict[str, list[Span]] = defaultdict(list)
        self.aliased_paths: set[str] = set()  # old dotted paths that still work
        self.aliased: dict[StatementNode, Alias] = {}  # renamed, and the old name works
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

    def is_same(self, old: Referent, new: Referent) -> bool:
        """Whether two referents are one and the same thing, before and after."""
        if old.variable and new.variable and old.variable.name == new.variable.name:
            if (old.variable.path, new.variable.path, new.variable.name) in self.doubled:
                return True
        # A function that went never assigned the variable, or the removal is refused.
        kept = tuple(s for s in old.sources if not (_is_from_inner(s) and self.is_gone(s)))
        before, after = self.carried(Referent(kept)), self.identities(new)
        if len(before) != len(after) or new.may_lack > old.may_lack:
            return False
        ordered = sum(not _is_from_inner(source) for source in kept)
        return before[:ordered] == after[:ordered] and set(before) == set(after)

    def is_gone(self, old: BindingId | Origin) -> bool:
        binder = self._binder(self.base, old)
        return binder is not None and binder.statement in self.gone

    def keeps_name(self, module: str, name: str) -> bool:
        """Whether a module of the base has the same thing under a name after the change."""
        before, after = self.base.member(module, name), self.head.member(module, name)
        return bool(before and after and not after.typing_only and self.is_same(before, after))

    def is_bound_alike(self, old: Symbol, new: Symbol) -> bool:
        """A quick test that a variable has the same bindings, none of them a disturbed import."""
        if (old, new) not in self._alike:
            before, after = self._bindings(self.base, old), self._bindings(self.head, new)
            self._alike[old, new] = (
                (old.path, bool(old.scope)) == (new.path, bool(new.scope))
                and None not in before
                and [self.nodes.get(b, b) if isinstance(b, ast.AST) else b for b in before] == after
            )
        return self._alike[old, new]

    def forget_comparisons(self) -> None:
        self._alike.clear()

    def _bindings(self, side: Side, variable: Symbol) -> list[object]:
        """Each binding's identity, with imports as they are spelled. None needs a closer look."""
        file = side.model.files[variable.path]
        own = file.bindings_of(variable.name, variable.scope)
        stars = [] if variable.scope else file.stars

        def spelled(entry: Import) -> object:
            is_calm = self.disturbed.isdisjoint((*entry.module.split("."), entry.name))
            spelling = entry.level, entry.module, entry.name, entry.alias, entry.typing_only
            return spelling if is_calm and not (own and stars) else None

        found = [
            spelled(file.facts.imports[binding.value])
            if binding.kind == "import"
            else self._identity(side, BindingId(variable, binding.at, binding.from_inner))
            for binding in own
        ]
        return [file.scopes[variable.scope].kind, *found, *map(spelled, stars)]

    def carried(self, old: Referent) -> list[object]:
        """The identities that an old referent's sources have in the head."""
        return [self._carried(self._identity(self.base, source)) for source in old.sources]

    def identities(self, new: Referent) -> list[object]:
        return [self._identity(self.head, source) for source in new.sources]

    def _identity(self, side: Side, source: BindingId | Origin) -> object:
        """A position identifies a binding only in an untouched file. In another, its node does."""
        if isinstance(source, Origin) or source.symbol.path not in self._paths:
            return source
        binder = side.binder(source)
        return binder.node if binder else source.symbol

    def _binder(self, side: Side, source: BindingId | Origin) -> Binder | None:
        """The syntax of a binding in a changed file."""
        if isinstance(source, Origin) or source.symbol.path not in self._paths:
            return None
        return side.binder(source)

    def is_unsettled(self, old: Referent, new: Referent) -> bool:
        sides = (self.base, old), (self.head, new)
        binders = (self._binder(side, source) for side, one in sides for source in one.sources)
        return any(binder and binder.statement in self.unsettled for binder in binders)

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
        file = self.base.file(place.path) if place.path in self._paths else None
        if file is None or not place.line or place.path.endswith(".ipynb"):
            return Place(self.new_path(place.path), place.line)
        successor = self.alignment.successor
        around, blocks = [], [file.body]
        for block in blocks:
            for old in block.statements:
                if old in successor and old.place.line <= place.line <= _last_line(old):
                    around.append(old)
                    blocks += old.blocks
        if not around:
            return Place(self.new_path(place.path), place.line)
        old = max(around, key=lambda statement: statement.span[0])
        new = successor[old]
        line = min(new.place.line + place.line - old.place.line, _last_line(new))
        return Place(new.file.path, line)

    def _carried(self, old: object) -> object:
        match old:
            case ast.AST():
                return self.nodes.get(old, old)
            case Origin("module", path):
                return Origin("module", self.new_path(path))
            case Origin(_, name) if old in self.linked:
                return old._replace(name=re.sub(r"\w+$", self.linked[old], name))
            case Symbol(path):
                return old._replace(path=self.new_path(path))
        return old

    def _moved_modules(self) -> Iterator[tuple[str, str]]:
        for old, new in self.counterpart.items():
            before, after = old.path, new.path
            while before != after and before and after:
                if before == old.path or self.head.modules.at(before) is None:
                    yield before, after
                before, after = posixpath.dirname(before), posixpath.dirname(after)


def _is_from_inner(source: BindingId | Origin) -> bool:
    return isinstance(source, BindingId) and source.from_inner


def _last_line(statement: StatementNode) -> int:
    return statement.file.place_at(statement.span[1]).line
