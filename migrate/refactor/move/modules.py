"""The edits that take modules and packages to another package."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence

from codemods.move.import_style import ImportSpec
from migrate.effects.definition_order import dotted_reads
from migrate.effects.loading import common_start
from migrate.errors import MigrateError
from migrate.index.facts import Import
from migrate.index.file import File
from migrate.index.symbols import Occurrence, Symbol
from migrate.refactor.move.editing.draft import spec_of
from migrate.refactor.move.editing.drafts import Drafts
from migrate.refactor.move.editing.receivers import Receivers, imports_of, root_of
from migrate.refactor.move.editing.spelling import as_member
from migrate.refactor.move.paths import follow_paths
from migrate.refactor.move.uses import Uses
from migrate.references.model import Model
from migrate.references.occurrences import occurrences
from migrate.resolve.modules import Modules, stem_of
from migrate.resolve.namespaces import module_symbol
from migrate.resolve.referents import module_names


def new_paths(model: Model, modules: Sequence[Symbol], folder: str) -> dict[str, str]:
    """Where each file goes, and each folder."""
    found = {}
    for module in modules:
        old, new = stem_of(module.path), posixpath.join(folder, module.name)
        if f"{folder}/".startswith(f"{old}/"):
            raise MigrateError(f"{old} cannot move into itself.")
        is_package = module.path == old or "/__init__." in f"/{module.path}"
        for path in model.tree.paths if old != new else ():
            if path.startswith(f"{old}/") if is_package else path != stem_of(path) == old:
                while path.startswith(old):
                    found[path], path = new + path.removeprefix(old), posixpath.dirname(path)
    return found


class ModuleMove:
    def __init__(
        self, drafts: Drafts, modules: Sequence[Symbol], paths: Mapping[str, str], after: Modules
    ) -> None:
        self._drafts, self._model, self._moved = drafts, drafts.model, modules
        self._paths, self._after = paths, after
        self._receivers = Receivers(drafts, Uses(drafts.model))

    def edit(self) -> None:
        model = self._model
        spelling = (path for one in self._moved for path in model.search.files_containing(one.name))
        inside = set(self._paths).intersection(model.tree.python_paths())
        files = model.files.load(sorted({*spelling, *inside}))
        for file in files:
            for entry in file.facts.imports:
                self._follow_import(file, entry)
        self._follow_paths()
        for file in files:
            for module in self._moved:
                for one in occurrences(model, file, module.name):
                    if module in one.target.symbols:
                        self._follow_use(file, one, module)
            self._keep_packages(file)
        self._receivers.drop_unused()

    def _new(self, path: str) -> str:
        return self._paths.get(path, path)

    def _follow_import(self, file: File, entry: Import) -> None:
        modules, drafts, importer = self._model.modules, self._drafts, self._new(file.path)
        named = modules.resolve(file.path, entry.module, entry.level)
        spec = spec_of(entry)
        if not named:
            for package in modules.resolve(file.path, "", entry.level) if entry.level else ():
                above = drafts.spelling.like(importer, self._new(package), entry, package)
                module = ".".join(filter(None, (above.module, entry.module)))
                drafts[file.path].redirect(entry, spec._replace(module=module, level=above.level))
            return
        below = modules.submodule(named[0], entry.name) if entry.name else None
        if below and module_symbol(below) in self._moved and self._is_module(file, entry, below):
            new = drafts.spelling.like(importer, self._new(below), entry, named[0])
            drafts[file.path].redirect(entry, as_member(new, entry.alias))
        elif self._after.resolve(importer, entry.module, entry.level) != [*map(self._new, named)]:
            new = drafts.spelling.like(importer, self._new(named[0]), entry, named[0])
            if entry.name:
                spec = spec._replace(module=new.module, level=new.level)
            elif "." in entry.module or entry.alias:
                spec = spec._replace(module=new.module)
            else:
                spec = as_member(new)
            drafts[file.path].redirect(entry, spec)

    def _is_module(self, file: File, entry: Import, module: str) -> bool:
        """A package may have a function that is named like its module."""
        return module_symbol(module) in self._model.names.imported(file, entry).symbols

    def _follow_paths(self) -> None:
        model, dotted, members = self._model, dict[str, str](), dict[str, set[str]]()
        for module in self._moved:
            old, new = model.modules.name(module.path), self._after.name(self._new(module.path))
            file, stem = model.files.get(module.path), stem_of(module.path)
            below = (p.removeprefix(f"{stem}/") for p in self._paths if p.startswith(f"{stem}/"))
            members[old] = {stem_of(path).partition("/")[0] for path in below} - {"__init__"}
            members[old] |= module_names(file) if file else set()
            is_package = stem in self._paths
            if "/" in stem or not is_package:
                path = stem if is_package else module.path
                dotted[path] = self._paths[path]
            dotted |= {old: new} if old != new else {}
        follow_paths(self._drafts, dotted, members)

    def _follow_use(self, file: File, one: Occurrence, module: Symbol) -> None:
        draft, new = self._drafts[file.path], self._new(module.path)
        if one.role == "attribute":
            is_followed = self._follow_chain(file, one.expr, module)
        elif one.role == "name":
            is_followed = self._follow_chain(file, one.expr, module) or self._bind(file, module)
        elif one.role == "text":
            is_followed = self._follow_string(file, one, self._after.name(new))
        else:
            is_followed = True
        if not is_followed and not any(a <= draft.offset(one.at) < b for a, b, _ in draft.splices):
            self._drafts.refuse(
                "ambiguous",
                self._model.place(one.path, one.at),
                f"this may mean {module.path}, in a way that cannot be rewritten",
                "Spell the module's whole name here first.",
            )

    def _follow_chain(self, file: File, index: int, module: Symbol) -> bool:
        root, spelled = root_of(file, index), file.path_of(index)
        entries = [] if root is None else imports_of(file, root)
        new, draft = self._new(module.path), self._drafts[file.path]
        for entry in entries:
            is_through = f"{entry.module}.".startswith(f"{spelled}.") and "." in entry.module
            if is_through and not (entry.name or entry.alias) and entry.at in draft.redirected:
                dotted = draft.redirected[entry.at][0]
                if self._receivers.is_free(file, dotted):
                    rest = len(entry.module) - len(spelled)
                    self._receivers.respell(file, index, dotted.module[: len(dotted.module) - rest])
                    return True
                return False
        if root == index:
            return bool(entries)
        return self._receivers.replace(file, index, new, self._new(file.path))

    def _bind(self, file: File, module: Symbol) -> bool:
        """A package has had its module as a variable, or a file has got it by a star."""
        if file.scopes[0].bindings.get(module.name):
            return False
        importer, new = self._new(file.path), self._new(module.path)
        relative = any(entry.level for entry in file.facts.imports)
        spec = self._drafts.spelling.module(importer, new, relative=relative, root=None)
        self._drafts[file.path].add(as_member(spec))
        return True

    def _follow_string(self, file: File, one: Occurrence, dotted: str) -> bool:
        draft, text = self._drafts[file.path], file.text(one.expr) or ""
        start = draft.offset(one.at)
        if one.expr in (file.exports or {}).get(one.name, ()):
            if one.name not in file.scopes[0].bindings:
                draft.unexported.add(start)
            return True
        head = text[: text.find(one.name)]
        is_whole = not head or (head.startswith(".") and "import" in _callee(file, one.expr))
        is_member = _callee(file, one.expr).endswith(("attr", "object")) and text == one.name
        is_spliced = any(first <= start < end for first, end, _ in draft.splices)
        if is_whole and not (is_member or is_spliced):
            if draft.source.code[start - len(head) - 1] in "\"'":
                draft.splices.append((start - len(head), start + len(one.name), dotted))
                return True
        return False

    def _keep_packages(self, file: File) -> None:
        """`import a.b.c` also gave the file `a` and `a.b`."""
        entries = [e for e in file.facts.imports if not (e.name or e.alias) and "." in e.module]
        if not any(self._model.modules.resolve(file.path, entry.module) for entry in entries):
            return
        draft, replaced = self._drafts[file.path], self._receivers.replaced_in(file)
        for entry in (entry for entry in entries if entry.at in draft.redirected):
            beside = (e for e in file.facts.imports if e.scope in (0, entry.scope))
            specs = [s for e in beside for s in draft.redirected.get(e.at, [spec_of(e)])]
            loaded = [f"{spec.module}." for spec in specs if not (spec.name or spec.alias)]
            reads = [read for read in file.reads(entry.bound, entry.scope) if read not in replaced]
            for _, _, names in dotted_reads(file, reads):
                package = ".".join(common_start(names, entry.module.split(".")))
                if not any(module.startswith(f"{package}.") for module in loaded):
                    draft.add(ImportSpec(package), entry)


def _callee(file: File, argument: int) -> str:
    return next(map(file.last_name, file.parents(argument)), "")
