"""The edits to the two modules: one loses the statements, and the other gets them."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Sequence
from itertools import takewhile

from codemods.move import Splice
from codemods.move.definitions import Extent, extents, joined, reindented
from codemods.remove_lines import Definition
from migrate.effects.completion import binding_statements, names_bound, outermost
from migrate.effects.needs import ImportNeeds
from migrate.index.facts import Import, Statement, line_of
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.refactor.move.annotations import is_only_in_hints, settle_evaluation
from migrate.refactor.move.checks.copies import is_guarded_import
from migrate.refactor.move.contents import Contents, global_reads, spans_of
from migrate.refactor.move.deferral import defer
from migrate.refactor.move.editing.draft import UNUSED, Insertion
from migrate.refactor.move.editing.drafts import Drafts
from migrate.refactor.move.editing.imports import carried, drop_unused, is_in_example, node_of
from migrate.refactor.move.editing.text import spliced
from migrate.refactor.move.needs import Needs
from migrate.refactor.move.placement import Placement
from migrate.syntax.lexer import scan


class Transfer:
    def __init__(self, drafts: Drafts, contents: Contents, target: File, owner: int = 0) -> None:
        """`owner` is the scope of the class that methods go to."""
        self._drafts, self.contents, self.target, self._owner = drafts, contents, target, owner
        self._file, self._outline = contents.file, contents.outline
        self._here, self._there = drafts[self._file.path], drafts[target.path]
        self.needs = Needs(drafts, contents, target)
        self._is_within_file = target is self._file
        self._deferred: dict[str, list[int]] = {}  # each with the annotations that read it
        self._in_copies: list[Splice] = []

    def prepare(self) -> None:
        """Work out what travels, before any use is followed."""
        contents, here = self.contents, self._here
        if not self._is_within_file:
            self.needs.provide()
            settle_evaluation(self._drafts, contents, self.target)
        for extent in (*self._extents(contents.top_level), *self._method_extents()):
            here.travelling.append(range(extent.start, extent.end))
            here.removed.add(here.original.start(extent.statement))
        for name in contents.names:
            self._defer(name)
        for entry in self._file.facts.imports:
            if here.travels(entry.at) and entry.level:
                here.redirect(entry, carried(self._drafts, self._file, entry, self.target.path))

    def _defer(self, name: str) -> None:
        file, reads = self._file, self.contents.staying_reads(name)
        if self._drafts.adjustments.deferring and not self.is_offered(name):
            spec = self._drafts.module_for(file, self.target.path, [self.target])._replace(
                name=name
            )
            if (hints := defer(self._drafts, file, reads, spec, file.path)) is not None:
                self._deferred[name] = hints

    def is_offered(self, name: str) -> bool:
        """Whether the source's users count on a name: it is a package, or `__all__` is computed."""
        file = self._file
        is_public = not name.startswith("_") or name in (file.exports or ())
        is_fixed = name in (file.exports or ()) and name not in self._outline.listed
        return is_fixed or ("/__init__." in f"/{file.path}" and is_public)

    def keeps(self, name: str) -> bool:
        """Whether the source imports a moved name back, so that it still has it at run time."""
        reads = self.contents.staying_reads(name)
        is_hint = bool(reads) and is_only_in_hints(self._drafts, self._file, reads, name)
        return self.is_offered(name) or (bool(reads) and not is_hint and name not in self._deferred)

    def leave(self, is_wanted: Callable[[Symbol], bool]) -> list[Import]:
        """Mend the source, and return the imports that it loses."""
        contents, file, outline = self.contents, self._file, self._outline
        for name in contents.names:
            self._import_back(name)
            for index in () if self.is_offered(name) else outline.listed.get(name, ()):
                self._here.unexported.add(self._here.offset(getattr(file.exprs[index], "at", 0)))
        if self._is_within_file:
            return []
        gone = [*contents.spans]
        twins = {n for name in self.needs.doubled for n in binding_statements(outline, name)}
        for number in sorted(twins, reverse=True):
            spans = [*gone, *spans_of(outline, [number])]
            if all(self._is_unused(n, spans, is_wanted) for n in names_bound(outline, number)):
                self._here.removed.add(self._here.original.start(node_of(self._here, number)))
                gone = spans
        removed = [outline.statements[n] for n in twins if spans_of(outline, [n])[0] in gone]

        def may_go(entry: Import) -> bool:
            is_gone = any(s.first_line <= line_of(entry.at) <= s.last_line for s in removed)
            if is_gone or self._here.travels(entry.at) or self._is_meant(entry):
                return False
            if is_wanted(Symbol(file.path, 0, entry.bound)):
                self._here.mark(entry)
                return False
            return True

        read = global_reads(file, gone)
        entries = (entry for entry in file.facts.imports if not entry.scope and entry.bound in read)
        return drop_unused(self._drafts, outline, gone, may_go, entries)

    def arrive(self) -> None:
        """Put the statements into the target. All names in them are spelled anew by now."""
        contents, outline, there = self.contents, self._outline, self._there
        target = self._drafts.version.effects.outline(self.target.path)
        numbers = sorted({*contents.top_level, *self.needs.copies})
        for entry in (entry for entry in self._file.facts.imports if entry.level):
            if outermost(outline, outline.statement_on(line_of(entry.at))) in self.needs.copies:
                self._respell_in_copy(entry)
        is_on_top = [n for n in numbers if n in self.needs.copies and self._needs_only_imports(n)]
        there.guarded_imports += (self._text([number]) for number in is_on_top)
        numbers = [number for number in numbers if number not in is_on_top]
        needs = ImportNeeds(self._drafts.model, self._file)
        arriving = [*contents.names, *self._copied_names(), *self._aliases()]
        placement = Placement(target, ImportNeeds(self._drafts.model, self.target), arriving)
        home = self._class_statement(target.statements) if self._owner else None
        late = placement.late(needs.of(numbers), home)
        constants = [*takewhile(self._is_constant, numbers)]
        early = placement.early(needs.of(constants), late)
        parts = [(constants, early), (numbers[len(constants) :], late)]
        for some, place in [(numbers, late)] if early == late else parts:
            if some:
                before = None if place is None else there.original.start(node_of(there, place))
                there.insertions.append(Insertion(self._text(some), before))
        if contents.methods:
            self._insert_methods()
        self._export()

    def _aliases(self) -> list[str]:
        """What the target has called the moved definitions so far."""
        names = self.contents.names
        return [one.alias for one in self.target.facts.imports if one.alias and one.name in names]

    def _copied_names(self) -> list[str]:
        return [name for number in self.needs.copies for name in names_bound(self._outline, number)]

    def _respell_in_copy(self, entry: Import) -> None:
        spec = carried(self._drafts, self._file, entry, self.target.path)
        start = self._here.offset(entry.start)
        if found := re.compile(r"from\s*([\w.]+)").match(self._here.source.code, start):
            self._in_copies.append((*found.span(1), spec.source))

    def _needs_only_imports(self, number: int) -> bool:
        reads = global_reads(self._file, spans_of(self._outline, [number]))
        own = names_bound(self._outline, number)
        defined = {*self.contents.names, *self.needs.doubled}.difference(own)
        return is_guarded_import(self._outline, number) and defined.isdisjoint(reads)

    def _is_constant(self, number: int) -> bool:
        return not isinstance(node_of(self._here, number), Definition) and not (
            self._outline.statements[number].kind in ("If", "Try")
            and number not in self.needs.copies
        )

    def _extents(self, numbers: Sequence[int]) -> list[Extent]:
        here = self._here
        nodes = [node_of(here, number) for number in numbers]
        return extents(here.source.code, here.original.tree.body, nodes)

    def _method_extents(self) -> list[Extent]:
        here, found = self._here, list[Extent]()
        nodes = [node_of(here, number) for number in self.contents.in_class]
        for parent in sorted({self._outline.statements[n].parent for n in self.contents.in_class}):
            owner = node_of(here, parent)
            found += extents(here.source.code, getattr(owner, "body", []), nodes, owner.lineno)
        return found

    def _text(self, numbers: Sequence[int]) -> str:
        here, pieces = self._here, []
        copies = {node_of(here, number): number for number in self.needs.copies}
        for extent in self._extents(numbers):
            if (number := copies.get(extent.statement)) is None:
                pieces.append((extent, here.text(extent.start, extent.end)))
            else:
                text = spliced(here.source.code, self._in_copies, extent.start, extent.end)
                pieces.append((extent, self.needs.copied_text(number, text)))
        return joined(pieces, here.spacing)

    def _class_statement(self, statements: Sequence[Statement], *, outer: bool = True) -> int:
        line = self.target.scopes[self._owner].first_line
        around = [n for n, s in enumerate(statements) if s.first_line <= line <= s.last_line]
        classes = [n for n in around if statements[n].first_line == line]
        return around[0] if outer else classes[0]

    def _insert_methods(self) -> None:
        here, there = self._here, self._there
        owner = node_of(there, self._class_statement(self.target.facts.statements, outer=False))
        assert isinstance(owner, ast.ClassDef)
        found = self._method_extents()
        text = joined([(one, here.text(one.start, one.end)) for one in found], here.spacing - 1)
        old = here.original.lines.indent(found[0].statement.lineno)
        new = there.original.lines.indent(there.original.lines.first_line(owner.body[0]))
        if owner.body[0].lineno == owner.lineno:
            new += old
        text = reindented(text, old, new, scan(text).literals)
        there.insertions.append(Insertion(text, None, there.original.start(owner)))

    def _export(self) -> None:
        file, there = self._file, self._there
        listed = [name for name in self.contents.names if name in (file.exports or ())]
        if self.target.exports is not None:
            there.exported += (name for name in listed if name not in self.target.exports)
        elif listed and not self.target.facts.statements:
            quoted = ", ".join(f'"{name}"' for name in listed)
            there.insertions.insert(0, Insertion(f"__all__ = [{quoted}]\n", None))

    def _import_back(self, name: str) -> None:
        file, here = self._file, self._here
        reads = self._deferred.get(name, self.contents.staying_reads(name))
        if not (reads or self.is_offered(name)):
            return
        module = self._drafts.module_for(file, self.target.path, [self.target])
        spec = module._replace(name=name)
        is_used = name in (file.exports or ()) and self.is_offered(name)
        is_used |= not all(is_in_example(file, file.scope_of(read)) for read in reads)
        if not is_used and self.is_offered(name) and not file.exports:
            reexports = any(one.alias == one.name for one in file.facts.imports if one.name)
            is_used = reexports or file.path.endswith(".pyi")
            spec = spec._replace(alias=name) if is_used else spec
        guard = "" if self.keeps(name) else here.guard()
        here.add(spec, guard=guard, comment="" if is_used else UNUSED)

    def _is_unused(
        self, name: str, gone: Sequence[range], is_wanted: Callable[[Symbol], bool]
    ) -> bool:
        file = self._file
        is_read = any(all(read not in span for span in gone) for read in file.reads(name, 0))
        is_listed = name in (file.exports or ())
        return not (is_read or is_listed or is_wanted(Symbol(file.path, 0, name)))

    def _is_meant(self, entry: Import) -> bool:
        """Whether an import is also there for others, or for its effect."""
        file, version = self._file, self._drafts.version
        is_tool = not entry.name or entry.module.partition(".")[0] in sys.stdlib_module_names
        is_offered = self.is_offered(entry.bound) and not (entry.typing_only or is_tool)
        if is_offered and entry.bound not in (file.exports or ()):
            self._here.mark(entry)
        return (
            is_offered
            or entry.bound in (file.exports or ())
            or (entry.alias is not None and entry.alias == (entry.name or entry.module))
            or version.imports.is_silenced(file.path, entry)
        )
