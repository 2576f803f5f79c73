"""How the target comes by each name that the moved code reads."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from codemods.move.import_style import ImportSpec
from codemods.remove import Removals, remove
from migrate.effects.completion import binding_statements, names_bound
from migrate.effects.definition_order import dotted_reads
from migrate.index.facts import Binding, Import, line_of
from migrate.index.file import File
from migrate.index.outline import IMPORTS
from migrate.index.symbols import Symbol
from migrate.refactor.move.annotations import is_only_in_hints
from migrate.refactor.move.checks.copies import (
    inner_statements,
    is_guarded_import,
    is_logger,
    may_be_copied,
    may_stand_for_another,
)
from migrate.refactor.move.contents import Contents, global_reads, spans_of
from migrate.refactor.move.deferral import defer
from migrate.refactor.move.editing.draft import UNUSED, spec_of
from migrate.refactor.move.editing.drafts import Drafts
from migrate.refactor.move.editing.imports import carried, guard_of, is_in_example, node_of
from migrate.refactor.move.editing.text import Parsed
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol
from migrate.resolve.referents import Referent


class Needs:
    def __init__(self, drafts: Drafts, contents: Contents, target: File) -> None:
        self._drafts, self._contents, self._target = drafts, contents, target
        self._file, self._outline = contents.file, contents.outline
        self._referents, self._model = drafts.version.referents, drafts.model
        self._there = drafts[target.path]
        self.reads: dict[str, list[int]] = {}  # of the names that the target has to have
        self.copies: dict[int, set[str]] = {}  # statements to stand in both, each with its names
        self.doubled: set[str] = set()  # names of which the target has, or gets, its own

    def provide(self) -> None:
        pending, own = [self._contents.spans], {*self._contents.names, *self._contents.scratch}
        for spans in pending:
            for name, reads in global_reads(self._file, spans).items():
                reads = [read for read in reads if not self._leads_to_target(read)]
                is_new = name not in self.reads and name not in own
                if reads and is_new:
                    known = set(self.copies)
                    self.reads[name] = reads
                    self._provide(name, reads)
                    pending.append(spans_of(self._outline, self.copies.keys() - known))

    def copied_text(self, number: int, text: str) -> str:
        """Of an `if` that only imports, just the names that are needed."""
        outline = self._outline
        kinds = {outline.statements[n].kind for n in (number, *inner_statements(outline, number))}
        if not kinds <= {"If", *IMPORTS}:
            return text
        parsed, wanted = Parsed(text), self.copies[number]
        aliases = (node for node in ast.walk(parsed.tree) if isinstance(node, ast.alias))
        unwanted = {a for a in aliases if (a.asname or a.name.partition(".")[0]) not in wanted}
        return remove(text, parsed.tree, Removals(imported=unwanted)).rstrip()

    def _leads_to_target(self, read: int) -> bool:
        """`target.name`, or another name for it, becomes just `name` there."""
        file, target = self._file, self._target.path
        ((_, _, names),) = dotted_reads(file, [read])
        referent = self._referents.of_read(file, read, names)
        route = referent.route if referent.length == 1 else referent.route[:1]
        homes = [
            one
            for one in route
            if stem_of(one.path) == stem_of(target)
            or (one.path == file.path and one.name in self._contents.names)
        ]
        if not homes or (referent.length == 1 and homes[0].name == names[0]):
            return False
        name, scope = homes[0].name, file.scope_of(read)
        if file.declaring_scopes(name, scope, read) != (0,):
            return False
        draft = self._drafts[file.path]
        first, last = (getattr(file.exprs[read + n], "at", 0) for n in (0, referent.length - 1))
        end = draft.offset(last) + len(names[referent.length - 1])
        draft.splices.append((draft.offset(first), end, name))
        return True

    def _provide(self, name: str, reads: list[int]) -> None:
        file, outline = self._file, self._outline
        here = self._referents.in_scope(file, 0, [name])
        there = self._referents.in_scope(self._target, 0, [name])
        numbers = binding_statements(outline, name)
        entries = outline.imports(Symbol(file.path, 0, name))
        if is_bound(there) and not is_same(here, there):
            if self._has_twin(name, numbers):
                self.doubled.add(name)
            else:
                self._refuse_clash(name, reads[0], here)
        elif is_bound(there) and there.typing_only <= here.typing_only:
            self._carry([one for one in entries if "." in one.module and not one.name], reads)
        elif entries and all(map(self._is_plain, file.bindings_of(name, 0))):
            self._carry(entries, reads)
        elif len(numbers) == 1 and self._is_to_copy(numbers[0]):
            self.copies.setdefault(numbers[0], set()).add(name)
            self.doubled.update(names_bound(outline, numbers[0]))
        elif numbers or any(
            not self._contents.holds(one.since) for one in file.bindings_of(name, 0)
        ):
            guard = self._guard("TYPE_CHECKING") if here.typing_only else ""
            self._import_from(ImportSpec("", 0, name), file.path, reads, guard)
        elif is_bound(here) or here.may_lack:
            self._from_stars(name, here)
        if is_bound(there) and there.typing_only > here.typing_only:
            for entry in self._drafts.version.effects.outline(self._target.path).imports(
                Symbol(self._target.path, 0, name)
            ):
                self._there.redirect(entry)

    def _is_plain(self, binding: Binding) -> bool:
        """Whether it is an import that always runs, or is only for type checkers."""
        if binding.kind != "import" or binding.from_inner:
            return False
        entry = self._file.facts.imports[binding.value]
        return entry.typing_only or not self._file.is_conditional(line_of(entry.start))

    def _is_to_copy(self, number: int) -> bool:
        outline, drafts = self._outline, self._drafts
        is_usual = is_guarded_import(outline, number) or is_logger(outline, number)
        is_wanted = is_usual or drafts.adjustments.breaks_cycles
        return is_wanted and may_be_copied(drafts.version, self._file, number)

    def _has_twin(self, name: str, numbers: Sequence[int]) -> bool:
        """Whether the target makes the name just as the source does."""
        version, target = self._drafts.version, self._target
        others = binding_statements(version.effects.outline(target.path), name)
        if len(numbers) != 1 or len(others) != 1:
            return False
        sides = (self._file, numbers[0]), (target, others[0])
        own, other = (ast.dump(node_of(self._drafts[file.path], n)) for file, n in sides)
        needs = global_reads(self._file, spans_of(self._outline, numbers)).keys() - {name}
        return (
            own == other
            and all(may_stand_for_another(version, file, n) for file, n in sides)
            and all(
                is_same(*(self._referents.in_scope(file, 0, [need]) for file, _ in sides))
                for need in needs
            )
        )

    def _carry(self, entries: Sequence[Import], reads: list[int]) -> None:
        """Of several `import a.b`, just those that the code goes through."""
        file, draft = self._file, self._drafts[self._file.path]
        chains = [".".join(names) + "." for _, _, names in dotted_reads(file, reads)]
        used = [one for one in entries if any(c.startswith(f"{one.module}.") for c in chains)]
        has = {
            spec_of(one) for one in self._target.facts.imports if not one.scope + one.typing_only
        }
        for entry in entries if any(one.name or one.alias for one in entries) else used or entries:
            spec = carried(self._drafts, file, entry, self._target.path)
            if spec not in has:
                guard = self._guard(guard_of(file, entry)) if entry.typing_only else ""
                self._add(spec, reads, guard, draft.tool_comment(entry))

    def _import_from(
        self, spec: ImportSpec, module: str, reads: list[int], guard: str = ""
    ) -> None:
        source = self._drafts.module_for(self._target, module, [self._file])
        stem = module_symbol(module).name
        if not stem.isidentifier() or stem in ("__main__", "conftest", "setup"):
            self._drafts.refuse(
                "inseparable",
                self._model.place_of(Symbol(module, 0, spec.bound)),
                f"the moved code needs `{spec.bound}`, and {module} is not there to be imported",
                f"Move these too: {module}:{spec.bound}",
            )
        self._add(spec._replace(module=source.module, level=source.level), reads, guard)

    def _add(self, spec: ImportSpec, reads: list[int], guard: str = "", comment: str = "") -> None:
        drafts, file = self._drafts, self._file
        is_own = bool(self._model.modules.resolve(self._target.path, spec.module, spec.level))
        if not guard and is_own and self._leads_back(spec):
            hints = defer(drafts, file, reads, spec, self._target.path)
            if hints == []:
                return
            reads = hints or reads
        if not guard and is_own and is_only_in_hints(drafts, file, reads, spec.bound):
            guard = self._guard("TYPE_CHECKING")
        is_unused = all(is_in_example(file, file.scope_of(read)) for read in reads)
        self._there.add(spec, guard=guard, comment=UNUSED if is_unused else comment)

    def _leads_back(self, spec: ImportSpec) -> bool:
        """Whether an import names a module of the cycle."""
        modules, circle = self._model.modules, self._drafts.adjustments.circle
        named = modules.resolve(self._target.path, spec.module, spec.level)
        below = (modules.submodule(module, spec.name or "") for module in named)
        return not circle.isdisjoint((*named, *below)) and (
            bool(spec.name) or "." not in spec.module
        )

    def _guard(self, spelled: str) -> str:
        self.reads.setdefault(spelled.partition(".")[0], [])
        return self._there.guard(spelled)

    def _from_stars(self, name: str, here: Referent) -> None:
        """The one module that has it is named. Where that cannot be told, the stars come along."""
        file, names = self._file, self._model.names
        stars = [star for star in file.stars if not names.starred(file, star, name).is_empty]
        is_builtin = any(getattr(one, "kind", "") == "unbound" for one in here.sources)
        for star in stars if here.may_lack else stars[-1:]:
            spec = carried(self._drafts, file, star, self._target.path)
            is_sure = not here.may_lack or (len(stars) == 1 and not is_builtin)
            guard = self._guard(guard_of(file, star)) if star.typing_only else ""
            self._there.add(spec._replace(name=name) if is_sure else spec, guard=guard)
        if not stars and here.origin and here.origin.kind == "module":  # of the source's package
            self._import_from(ImportSpec("", 0, name), file.path, self.reads[name])

    def _refuse_clash(self, name: str, read: int, here: Referent) -> None:
        model, target = self._model, self._target.path
        other = Symbol(target, 0, name)
        reader = model.place(self._file.path, getattr(self._file.exprs[read], "at", 0))
        self._drafts.refuse(
            "collision",
            model.place_of(other) if model.exists(other) else reader,
            f"the moved code needs `{name}`, which means something else in {target}",
            f"Rename one of the two first: `migrate rename {model.describe(other)} NAME`.",
            (reader, "reads it" if is_bound(here) else "reads the builtin"),
        )


def is_bound(referent: Referent) -> bool:
    """Whether a module has a name. What an unreadable library's star may bring does not count."""
    is_free = referent.origin is not None and referent.origin.kind == "unbound"
    return bool(referent.sources) and not is_free and not referent.may_lack


def is_same(first: Referent, second: Referent) -> bool:
    return first.sources == second.sources
