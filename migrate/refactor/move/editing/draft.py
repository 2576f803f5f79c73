"""All that is to change in one Python file."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from codemods.move import Splice
from codemods.move.definitions import insert
from codemods.move.exports import add_export
from codemods.move.import_spacing import spacing_faults
from codemods.move.import_style import ImportSpec, ImportStatement, ImportStyle, specs_of
from codemods.move.imports import (
    Addition,
    add_import,
    has_own_lines,
    leading_position,
    leading_run,
    run_around,
    trailing,
)
from codemods.remove import Removals, remove
from codemods.remove_lines import is_string
from migrate.index.extract.statements import is_for_type_checkers
from migrate.index.facts import Import, column_of, line_of
from migrate.index.file import File
from migrate.refactor.move.editing.local_imports import first_statement, imports_above
from migrate.refactor.move.editing.text import Edited, Parsed, spliced
from migrate.syntax.source import Source

UNUSED = "# noqa: F401"
_STATEMENT = re.compile(
    r"(?:lazy\s+)?(?:from[\s\\]*([\w.]+)[\s\\]*)?import\b[ \t]*"
    r"(?:\([^)]*\)|(?:[\w.*,]|[ \t]+(?=[\w*,\\])|\\\r?\n)*)"
)


class Insertion(NamedTuple):
    text: str
    before: int | None  # the offset of the statement that is to follow; None at the end
    owner: int | None = None  # of the class whose body it joins


class _Wanted(NamedTuple):
    addition: Addition
    near: int | None = None  # the offset of an import that it is to stand with
    guard: str = ""  # `TYPE_CHECKING`, as it is spelled


def spec_of(entry: Import) -> ImportSpec:
    return ImportSpec(entry.module, entry.level, entry.name, entry.alias)


class Draft:
    """Offsets are those of the file's code before any edit."""

    def __init__(self, file: File, source: Source, style: ImportStyle, *, in_place: bool) -> None:
        """With `in_place`, a redirected import stays where it is, though that is not sorted."""
        self.file, self.source, self.original = file, source, Parsed(source.code)
        self._style, self._in_place = style, in_place
        self.spacing = 1 if file.path.endswith(".pyi") else 2
        self.splices: list[Splice] = []
        self.prose: list[Splice] = []  # in a notebook, by the offsets of the whole file
        self.travelling: list[range] = []  # the code that goes to another file
        self.removed: set[int] = set()  # statements
        self.guarded_imports: list[str] = []  # whole `try` and `if` statements to add
        self.insertions: list[Insertion] = []
        self.exported: list[str] = []
        self.unexported: set[int] = set()  # strings of `__all__`
        self.redirected: dict[int, list[ImportSpec]] = {}  # by `Import.at`; none drops the name
        self.kept: list[Import] = []  # nothing here uses them any more, and they stay
        self.deferred: defaultdict[int, list[ImportSpec]] = defaultdict(list)  # by function
        self._marked: list[Import] = []
        self._wanted: list[_Wanted] = []
        self._beside: defaultdict[int, list[ImportSpec]] = defaultdict(list)

    def offset(self, at: int) -> int:
        return self.source.offset(line_of(at), column_of(at))

    def travels(self, at: int) -> bool:
        return any(self.offset(at) in span for span in self.travelling)

    def redirect(self, entry: Import, *specs: ImportSpec) -> None:
        if specs != (spec_of(entry),):
            self.redirected[entry.at] = [*specs]

    def mark(self, entry: Import) -> None:
        """Tell linters that an import is meant, though nothing here uses it."""
        self._marked += [entry] * (not self._is_inline(entry))
        self.kept.append(entry)

    def add(
        self, spec: ImportSpec, near: Import | None = None, *, guard: str = "", comment: str = ""
    ) -> None:
        if near is not None and self._is_inline(near):
            self._beside[near.start].append(spec)
        else:
            start = self.offset(near.start) if near else None
            self._wanted.append(_Wanted(Addition(spec, comment), start, guard))

    def may_import_in(self, function: int) -> bool:
        is_notebook = self.file.path.endswith(".ipynb")
        return not is_notebook and bool(first_statement(self.original, self.file.scopes[function]))

    def import_in(self, function: int, spec: ImportSpec) -> None:
        self.deferred[function].append(spec)

    def guard(self, spelled: str = "TYPE_CHECKING") -> str:
        """The test for `add`. Its name is imported, unless the file has such a guard already."""
        own = (one for one in self.original.tree.body if is_for_type_checkers(one))
        if tests := [ast.unparse(one.test) for one in own if isinstance(one, ast.If)]:
            return tests[0]
        module, _, name = spelled.rpartition(".")
        if (module or name) not in self.file.scopes[0].bindings:
            alias = None if module == "typing" else module
            self.add(
                ImportSpec("typing", 0, None, alias) if module else ImportSpec("typing", 0, name)
            )
        return spelled

    @property
    def adds_to_guard(self) -> bool:
        return any(one.guard for one in self._wanted)

    def tool_comment(self, entry: Import) -> str:
        """What tells a type checker to pass over an import."""
        comment = self.source.rows[line_of(entry.at) - 1].partition("#")[2]
        return f"#{comment.rstrip()}" if re.match(r" *(?:type|pyright): *ignore", comment) else ""

    def text(self, start: int, end: int) -> str:
        """A part of the code, with its names and imports spelled anew."""
        return spliced(self.source.code, [*self.splices, *self._inline_imports()], start, end)

    def result(self) -> str:
        """The file's new text."""
        splices = [*self.splices, *self._inline_imports()]
        if self.file.path.endswith(".ipynb"):
            at = self.source.file_offset
            moved = [(at(a), at(b - 1) + 1 if b > a else at(a), new) for a, b, new in splices]
            return spliced(self.source.text.text, [*moved, *self.prose])
        edited, dropped = Edited(self.original), list[Import]()
        wanted = [*self._wanted]
        for entries in self._statements():
            if not self._is_rewritten_inline(entries):
                wanted[:0] = self._redirected(entries, splices, dropped)
        edited.apply(splices)
        for one in sorted(dict.fromkeys(wanted), key=lambda one: bool(one.guard)):
            edited.apply([self._added(edited, one)])
        for text in self.guarded_imports:
            now = edited.now
            position = leading_position(now.tree.body, with_guards=False)
            edited.apply([insert(now.code, now.tree.body, position, text, self.spacing)])
        for name in self.exported:
            edited.apply([add_export(edited.now.code, edited.now.tree, name)])
        for insertion in self.insertions:
            edited.apply([self._inserted(edited, insertion)])
        removals = self._removals(edited, dropped)
        is_any = removals.statements or removals.imported or removals.marked or removals.strings
        return self._spaced(
            remove(edited.now.code, edited.now.tree, removals) if is_any else edited.now.code
        )

    def _spaced(self, code: str) -> str:
        """A file that had the blank lines of the settings around its imports keeps them."""
        style, original = self._style, self.original
        if (style.lines_after, style.lines_between_types) == (None, None) or any(
            spacing_faults(original.code, original.tree, style)
        ):
            return code
        edited = Edited(Parsed(code))
        edited.apply([*spacing_faults(code, edited.now.tree, style)])
        return edited.now.code

    def _statements(self) -> Iterator[list[Import]]:
        """The names of each import statement that changes."""
        entries = self.file.facts.imports
        starts = {entry.start for entry in entries if entry.at in self.redirected}
        for start in sorted(starts.union(self._beside)):
            yield [entry for entry in entries if entry.start == start]

    def _is_inline(self, entry: Import) -> bool:
        """Whether it is edited where it stands: in an example, a notebook or on a shared line."""
        if self.file.path.endswith(".ipynb") or self.travels(entry.at) or entry.is_lazy:
            return True
        found = self.original.statement_at(self.offset(entry.start))
        return found is None or not has_own_lines(self.original.lines, found[0])

    def _is_rewritten_inline(self, entries: list[Import]) -> bool:
        """`remove` can take names out of a line that several statements share."""
        first = entries[0]
        adds = first.start in self._beside or any(self.redirected.get(e.at) for e in entries)
        is_plain = not (self.file.path.endswith(".ipynb") or self.travels(first.at))
        is_code = is_plain and self.original.statement_at(self.offset(first.start)) is not None
        return self._is_inline(first) and (adds or not is_code)

    def _respelled(self, entries: list[Import]) -> Splice | None:
        """If all the names of a `from` import go to one module, only that has to change."""
        specs = [self.redirected.get(entry.at, []) for entry in entries]
        found = _STATEMENT.match(self.source.code, self.offset(entries[0].start))
        if found and found[1] and all(len(one) == 1 and one[0].name for one in specs):
            is_same = [one[0].item for one in specs] == [spec_of(one).item for one in entries]
            if is_same and len({one[0].source for one in specs}) == 1:
                return *found.span(1), specs[0][0].source
        return None

    def _inline_imports(self) -> Iterator[Splice]:
        code = self.source.code
        for function, specs in self.deferred.items():
            if first := first_statement(self.original, self.file.scopes[function]):
                yield imports_above(self.original, first, specs, self._style)
        for entries in (one for one in self._statements() if self._is_rewritten_inline(one)):
            start, more = self.offset(entries[0].start), self._beside.get(entries[0].start, [])
            if not more and (splice := self._respelled(entries)):
                yield splice
            elif found := _STATEMENT.match(code, start):
                specs = [s for one in entries for s in self.redirected.get(one.at, [spec_of(one)])]
                lead = code[code.rfind("\n", 0, start) + 1 : start]
                is_alone = lead.strip() in ("", ">>>") and not self.file.path.endswith(".ipynb")
                separator = self.original.lines.newline + lead if is_alone else "; "
                lines = statements_for([*specs, *more], "lazy " * entries[0].is_lazy)
                yield start, found.end(), separator.join(lines) or "pass"

    def _redirected(
        self, entries: list[Import], splices: list[Splice], dropped: list[Import]
    ) -> Iterator[_Wanted]:
        """What one statement's names become. It adds to `splices` and `dropped`."""
        lines, start = self.original.lines, self.offset(entries[0].start)
        statement, body = Edited(self.original).find(start)
        assert isinstance(statement, ImportStatement)
        is_whole = all(entry.at in self.redirected for entry in entries)
        end = lines.end_of(statement.end_lineno or statement.lineno)
        run = run_around(lines, body, statement)
        if splice := self._respelled(entries):
            rows = spliced(self.source.code, [splice], start, end).splitlines()
            fits = len(lines.indent(statement.lineno) + rows[0]) <= self._style.line_length
            if fits and (self._in_place or not run[1:]):
                splices.append(splice)
                return
            if rows[1:] and not any(specs_of(one)[0].source == splice[2] for one in run):
                dropped += entries
                first = self.redirected[entries[0].at][0]
                heading = self._heading(statement, run)
                yield _Wanted(Addition(first, "", heading, tuple(rows)), start)
                return
        heading = self._heading(statement, run) if is_whole else ()
        for entry, alias in zip(entries, statement.names, strict=True):
            dropped += [entry] * (entry.at in self.redirected)
            for spec in self.redirected.get(entry.at, ()):
                comment = self._comment_on(statement, alias, is_whole=is_whole)
                yield _Wanted(Addition(spec, comment, heading), start)
                heading = ()

    def _comment_on(self, statement: ast.stmt, alias: ast.alias, *, is_whole: bool) -> str:
        """A comment that is a name's own, or that switches a tool off for its statement."""
        lines = self.original.lines
        if statement.lineno == statement.end_lineno:
            comment = trailing(lines, statement)
            return comment if is_whole or re.search(r"noqa|ignore|pylint", comment) else ""
        own, first = (lines.rows[one.lineno].partition("#")[2] for one in (alias, statement))
        comment = own or (first if re.search(r"noqa|ignore|pylint", first) else "")
        return f"#{comment.rstrip()}" if comment else ""

    def _heading(self, statement: ast.stmt, run: list[ImportStatement]) -> tuple[str, ...]:
        """The comments that `remove` takes with an import: no other follows it directly."""
        lines = self.original.lines
        if any(one.lineno == (statement.end_lineno or 0) + 1 for one in run):
            return ()
        above = range(lines.comments_above(statement, 0), statement.lineno)
        return tuple(lines.rows[line].strip() for line in above)

    def _added(self, edited: Edited, wanted: _Wanted) -> Splice | None:
        now, addition, style = edited.now, wanted.addition, self._style
        body = now.tree.body
        if wanted.near is not None:
            statement, block = edited.find(wanted.near)
            assert isinstance(statement, ImportStatement)
            run = run_around(now.lines, block, statement)
            in_place = self._in_place
            return add_import(now.code, run, addition, style, beside=statement, in_place=in_place)
        if wanted.guard:
            guards = (one for one in body if isinstance(one, ast.If) and is_for_type_checkers(one))
            runs = (run_around(now.lines, guard.body, guard.body[0]) for guard in guards)
            run = next(filter(None, runs), [])
        else:
            run = leading_run(now.lines, body, addition.spec, style)
        if run:
            last = run[-1] if self._in_place and style.section(addition.spec) > 2 else None
            return add_import(now.code, run, addition, style, beside=last, in_place=bool(last))
        if wanted.guard:
            rows = style.rendered([addition.spec], "    ", addition.comment)
            text = "\n".join([f"if {wanted.guard}:", f"    {rows[0]}", *rows[1:], ""])
            position = leading_position(body, with_guards=True)
        else:
            text = "\n".join([*style.rendered([addition.spec], "", addition.comment), ""])
            position = int(bool(body) and is_string(body[0]))
        return insert(now.code, body, position, text, self.spacing)

    def _inserted(self, edited: Edited, insertion: Insertion) -> Splice:
        now = edited.now
        if insertion.owner is None:
            body, spacing = now.tree.body, self.spacing
        else:
            owner, _ = edited.find(insertion.owner)
            assert isinstance(owner, ast.ClassDef)
            body, spacing = owner.body, self.spacing - 1
            if len(body) == 1 and _is_placeholder(body[0]):
                start = len(now.code[: now.start(body[0])].rstrip())
                text = "\n" + insertion.text.removesuffix("\n")
                return start, now.lines.span(body[0])[1], text.replace("\n", now.lines.newline)
        before = insertion.before
        position = len(body) if before is None else body.index(edited.find(before)[0])
        return insert(now.code, body, position, insertion.text, spacing)

    def _removals(self, edited: Edited, dropped: list[Import]) -> Removals:
        removals = Removals({edited.find(offset)[0] for offset in self.removed})
        for entries, aliases in ((dropped, removals.imported), (self._marked, removals.marked)):
            for entry in entries:
                statement, _ = edited.find(self.offset(entry.start))
                assert isinstance(statement, ImportStatement)
                pairs = zip(specs_of(statement), statement.names, strict=True)
                aliases.update(alias for spec, alias in pairs if spec == spec_of(entry))
        for offset in self.unexported:
            self._unexport(edited, offset, removals)
        return removals

    def _unexport(self, edited: Edited, offset: int, removals: Removals) -> None:
        original = self.original
        inside = (one for one in ast.walk(original.tree) if isinstance(one, ast.stmt))
        start = max(s for s, end in map(original.lines.span, inside) if s <= offset < end)
        statement, name = edited.find(start)[0], re.findall(r"\w+", original.code[offset:][:999])[0]
        for node in ast.walk(statement):
            items = getattr(node, "elts", None) or getattr(node, "args", ())
            if any(isinstance(item, ast.Constant) and item.value == name for item in items):
                if isinstance(node, ast.Call):
                    removals.statements.add(statement)
                elif isinstance(node, ast.expr):
                    removals.strings.setdefault(node, set()).add(name)


def statements_for(specs: list[ImportSpec], prefix: str = "") -> list[str]:
    """One line for each module that names are taken from, and one for each plain import."""
    groups: defaultdict[object, list[ImportSpec]] = defaultdict(list)
    for spec in dict.fromkeys(specs):
        groups[spec.source if spec.name not in (None, "*") else spec].append(spec)
    return [
        ", ".join([prefix + str(first), *(spec.item for spec in rest)])
        for first, *rest in groups.values()
    ]


def _is_placeholder(statement: ast.stmt) -> bool:
    return ast.unparse(statement) in ("pass", "...")
