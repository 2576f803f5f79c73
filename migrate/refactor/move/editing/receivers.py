"""Make `module` in `module.name` another module, and have the file import that one instead."""

from __future__ import annotations

from collections import defaultdict

from codemods.move.import_style import ImportSpec
from migrate.index.facts import Attribute, Import, Name, line_of
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.refactor.move.editing.drafts import Drafts
from migrate.refactor.move.editing.imports import drop_unused
from migrate.refactor.move.editing.spelling import as_member
from migrate.refactor.move.uses import Uses
from migrate.resolve.referents import Origin


class Receivers:
    def __init__(self, drafts: Drafts, uses: Uses) -> None:
        self._drafts, self._uses, self._model = drafts, uses, drafts.model
        self._replaced: defaultdict[File, dict[int, list[Import]]] = defaultdict(dict)  # by read
        self._taken: dict[tuple[str, str], ImportSpec] = {}

    def replace(self, file: File, index: int, target: str, importer: str | None = None) -> bool:
        """False if the expression is not a module that the file imports.

        `importer` is the path that the file is going to have.
        """
        root = root_of(file, index)
        if root is None or not (entries := imports_of(file, root)):
            return False
        text = self._imported_as(file, root, target, entries[0]) or self._import(
            file, entries, target, importer or file.path
        )
        self.respell(file, index, text)
        return True

    def respell(self, file: File, index: int, text: str) -> None:
        """Replace a dotted name. Its first part loses a use."""
        draft, root = self._drafts[file.path], root_of(file, index)
        assert root is not None
        start, last = (draft.offset(getattr(file.exprs[i], "at", 0)) for i in (root, index))
        draft.splices.append((start, last + len(file.last_name(index)), text))
        self._replaced[file][root] = imports_of(file, root)

    def replaced_in(self, file: File) -> set[int]:
        return set(self._replaced.get(file, ()))

    def drop_unused(self) -> None:
        drafts = self._drafts
        for file, reads in self._replaced.items():

            def may_go(entry: Import, file: File = file) -> bool:
                is_shared = "/__init__." in f"/{file.path}" or entry.bound in (file.exports or ())
                return not drafts.version.imports.is_silenced(file.path, entry) and (
                    entry.scope > 0
                    or not (is_shared or self._uses.of_import(Symbol(file.path, 0, entry.bound)))
                )

            entries = {entry.at: entry for some in reads.values() for entry in some}.values()
            gone = [range(read, read + 1) for read in reads]
            drop_unused(drafts, drafts.version.effects.outline(file.path), gone, may_go, entries)

    def _imported_as(self, file: File, read: int, target: str, old: Import) -> str:
        """How the file spells the module already, where that is in reach."""
        scope, referents = file.scope_of(read), self._drafts.version.referents
        for entry in file.facts.imports:
            is_sure = entry.scope in (0, old.scope) and entry.typing_only <= old.typing_only
            is_early = entry.time <= max(old.time, read * (not file.runs_with(scope, entry.scope)))
            if (
                is_sure
                and is_early
                and entry.name != "*"
                and not _may_not_have_run(file, entry, old)
            ):
                is_seen = file.declaring_scopes(entry.bound, scope, read) == (entry.scope,)
                modules = self._model.modules.resolve(file.path, entry.module, entry.level)
                if is_seen and len(modules) == 1:
                    if not entry.name and modules == [target]:
                        return entry.alias or entry.module
                    if (
                        entry.name
                        and self._model.modules.submodule(modules[0], entry.name) == target
                    ):
                        if referents.imported(file, entry).origin == Origin("module", target):
                            return entry.bound
        return ""

    def _import(self, file: File, entries: list[Import], target: str, importer: str) -> str:
        drafts, old = self._drafts, entries[0]
        named = self._model.modules.resolve(file.path, old.module, old.level)
        spec = drafts.spelling.like(importer, target, old, named[0] if named else target)
        is_whole = not (old.name or old.alias)
        if not (is_whole and self.is_free(file, spec)):
            spec = as_member(spec)
            parts = [*filter(None, spec.module.split(".")), *filter(None, [spec.name])]
            aliases = ("_".join(parts[-2:]), f"{parts[-1]}_module", f"_{parts[-1]}_module")
            choices = (spec, *(spec._replace(alias=alias) for alias in aliases))
            spec = next((one for one in choices if self.is_free(file, one)), choices[-1])
        self._taken[file.path, spec.bound] = spec
        for entry in entries[:1] if is_whole else entries:
            drafts[file.path].add(spec, entry)
        return spec.alias or spec.name or spec.module

    def is_free(self, file: File, spec: ImportSpec) -> bool:
        """Whether an import may bind its name: nothing else in the file goes by it."""
        name, is_plain = spec.bound, not (spec.name or spec.alias)
        taken = self._taken.get((file.path, name), spec)
        if taken != spec and not (is_plain and not (taken.name or taken.alias)):
            return False
        bindings = [binding for scope in file.scopes for binding in scope.bindings.get(name, ())]
        if not bindings:
            return name not in file.facts.names
        entries = [file.facts.imports[one.value] for one in bindings if one.kind == "import"]
        is_same = all(not (entry.name or entry.alias) for entry in entries)
        return is_plain and is_same and len(entries) == len(bindings)


def root_of(file: File, index: int) -> int | None:
    """The first name of `a.b.c`."""
    while type(expr := file.expr(index)) is Attribute:
        index = expr.value
    return index if type(expr) is Name else None


def imports_of(file: File, read: int) -> list[Import]:
    """The imports that bind a name that is read. None if anything else does too."""
    name = file.last_name(read)
    home = file.declaring_scopes(name, file.scope_of(read), read)[0]
    bindings = file.bindings_of(name, home)
    entries = [file.facts.imports[one.value] for one in bindings if one.kind == "import"]
    return entries if len(entries) == len(bindings) else []


def _may_not_have_run(file: File, entry: Import, beside: Import) -> bool:
    """Whether one import may not have run when another has."""
    is_local = entry.scope > 0
    is_conditional = not entry.typing_only and file.is_conditional(line_of(entry.start))
    return entry.start != beside.start and (is_local or is_conditional)
