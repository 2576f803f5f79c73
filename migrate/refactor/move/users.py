"""Every use of a moved definition follows it, and so does each use of an import that left."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from codemods.move.import_style import ImportSpec
from migrate.findings import Finding
from migrate.index.facts import Call, Import, line_of
from migrate.index.file import File
from migrate.index.symbols import Occurrence, Symbol
from migrate.infer.values import Module
from migrate.refactor.move.annotations import is_only_in_hints
from migrate.refactor.move.deferral import defer
from migrate.refactor.move.editing.draft import UNUSED
from migrate.refactor.move.editing.drafts import Drafts
from migrate.refactor.move.editing.imports import carried
from migrate.refactor.move.editing.receivers import Receivers
from migrate.refactor.move.editing.spelling import as_member
from migrate.refactor.move.needs import is_bound, is_same
from migrate.refactor.move.paths import follow_paths
from migrate.refactor.move.transfer import Transfer
from migrate.refactor.move.uses import Uses, entry_at
from migrate.resolve.modules import stem_of


class Users:
    def __init__(self, drafts: Drafts, uses: Uses, transfer: Transfer) -> None:
        self._drafts, self._uses, self._transfer = drafts, uses, transfer
        self._model, self._referents = drafts.model, drafts.version.referents
        self._source, self._target = transfer.contents.file, transfer.target
        self._receivers = Receivers(drafts, uses)
        self._paths: dict[str, str] = {}

    def follow_definitions(self) -> None:
        for name in self._transfer.contents.names:
            symbol = Symbol(self._source.path, 0, name)
            free_name(self._drafts, self._uses, symbol, self._target)
            if self._is_pinned(symbol):
                message = f"`{name}` is patched here, where it is still used, so its uses stay"
                place = self._drafts.version.writers(symbol)[0]
                self._drafts.findings.append(Finding("note", "kept-import", place, message))
            else:
                self._follow(symbol, self._uses.of_definition(symbol), None)

    def is_wanted(self, symbol: Symbol) -> bool:
        """Whether others get at one of the source's names in a way that cannot follow it."""
        found = self._uses.of_import(symbol)
        if not self._transfer.contents.outline.is_import(symbol):
            return bool(found)
        indirect = [one for one in found if one.role not in ("import", "name")]
        is_shared = is_bound(self._referents.in_scope(self._target, 0, [symbol.name]))
        return bool(indirect) and (
            symbol.name not in self._transfer.needs.reads
            or (is_shared and bool(self._drafts.version.writers(symbol)))
            or any(one.role == "keyword" for one in indirect)
        )

    def follow_imports(self, dropped: Sequence[Import]) -> None:
        for entry in dropped:
            symbol = Symbol(self._source.path, 0, entry.bound)
            staying = (e for e in self._source.facts.imports if e not in dropped and not e.scope)
            if all(other.bound != entry.bound for other in staying):
                found = self._uses.of_import(symbol)
                self._follow(symbol, [one for one in found if one.path != symbol.path], entry)

    def finish(self) -> None:
        self._receivers.drop_unused()
        follow_paths(self._drafts, self._paths)

    def _is_pinned(self, symbol: Symbol) -> bool:
        is_read = bool(self._transfer.contents.staying_reads(symbol.name))
        return (is_read or self._is_hidden(symbol.name)) and bool(
            self._drafts.version.writers(symbol)
        )

    def _follow(self, symbol: Symbol, found: Sequence[Occurrence], origin: Import | None) -> None:
        """`origin` is the import that gave the source the name, if it was not defined there."""
        modules, name = self._model.modules, symbol.name
        old, new = (f"{modules.name(file.path)}.{name}" for file in (self._source, self._target))
        if any(one.role == "text" for one in found) if origin else not self._is_hidden(name):
            self._paths[old] = new
        through_stars = []
        for one in found:
            file = self._model.files[one.path]
            is_followed = self._stays(file, name) or self._follow_one(file, one, old, origin)
            if is_followed is None and self._uses.all_starring(symbol.path):
                through_stars.append(one)
            elif not is_followed and not (origin is None and self._transfer.keeps(name)):
                self._drafts.refuse(
                    "ambiguous",
                    self._model.place(one.path, one.at),
                    f"this may get `{name}` from {symbol.path}, in a way that cannot be rewritten",
                    "Import it by its name here first.",
                )
        for file, star in self._uses.starring(symbol.path):
            self._follow_star(file, star, symbol, through_stars, origin)

    def _is_hidden(self, name: str) -> bool:
        """Whether a package offers a name, and its new module is private."""
        package = posixpath.dirname(self._source.path)
        is_private = "/_" in stem_of(self._target.path).removeprefix(package)
        return is_private and "__init__." in self._source.path and self._transfer.is_offered(name)

    def _stays(self, file: File, name: str) -> bool:
        package = self._source.path.removesuffix("__init__.py")
        return self._is_hidden(name) and not file.path.startswith(package)

    def _follow_one(
        self, file: File, one: Occurrence, dotted: str, origin: Import | None
    ) -> bool | None:
        """None if it does not name the source, and so goes through a star import."""
        if one.role == "import":
            entry = entry_at(file, one.at)
            if entry is None or not self._names_source(file, entry):
                return True if entry is None or file in (self._source, self._target) else None
            return self._follow_import(file, entry, origin)
        if one.role == "name":
            return True if file is self._target else None
        if self._drafts[file.path].travels(one.at) and one.role == "attribute":
            return True
        if one.role == "attribute":
            return self._follow_owner(file, getattr(file.exprs[one.expr], "value", -1), one)
        if one.role == "keyword":
            return False
        text = (file.text(one.expr) or "").replace(":", ".")
        if dotted in text or one.expr in (file.exports or {}).get(one.name, ()):
            return True if file is self._source or dotted in text else None
        for call in map(file.expr, file.parents(one.expr) if text == one.name else ()):
            if type(call) is Call and call.args[1:2] == [one.expr]:
                return self._follow_owner(file, call.args[0], None)
        starring = (
            self._model.modules.name(f.path) for f, _ in self._uses.all_starring(self._source.path)
        )
        return None if any(f"{module}.{one.name}" in text for module in starring) else False

    def _names_source(self, file: File, entry: Import) -> bool:
        return self._source.path in self._model.modules.resolve(
            file.path, entry.module, entry.level
        )

    def _follow_import(self, file: File, entry: Import, origin: Import | None) -> bool:
        drafts, draft, target = self._drafts, self._drafts[file.path], self._target.path
        if origin is None and stem_of(file.path) == stem_of(target):
            if not entry.scope:
                return True  # `free_name` has seen to it
            if not entry.alias and not draft.travels(entry.at):
                draft.redirect(entry)
                return True
        importer = target if draft.travels(entry.at) else file.path
        specs = [self._spec(importer, entry, entry.name or "", entry.alias, origin)]
        draft.redirect(entry, *(() if self._is_deferred(file, entry, specs[0]) else specs))
        is_last = not any(
            self._names_source(file, other) and other.at not in draft.redirected
            for other in file.facts.imports
            if other.start == entry.start
        )
        if is_last and not entry.typing_only and drafts.is_needed(file.path, entry):
            module = ImportSpec(entry.module, entry.level)
            spec = as_member(module) if entry.level else module
            if not self._receivers.is_free(file, spec):
                spec = spec._replace(alias=f"_{(spec.name or spec.module).rpartition('.')[2]}")
            draft.add(spec, entry, comment=UNUSED)
            draft.kept.append(entry)
        return True

    def _is_deferred(self, file: File, entry: Import, spec: ImportSpec) -> bool:
        """Whether a user inside a cycle now imports the name in its functions."""
        drafts, variable = self._drafts, Symbol(file.path, 0, entry.bound)
        if file.path not in drafts.adjustments.deferring or entry.scope or entry.typing_only:
            return False
        is_passed_on = "__init__." in file.path or entry.bound in (file.exports or ())
        if is_passed_on or file.bindings_of(entry.bound, 0)[1:] or self._uses.of_import(variable):
            return False
        reads = file.reads(entry.bound, 0)
        is_hint = bool(reads) and is_only_in_hints(drafts, file, reads, entry.bound)
        hints = reads if is_hint else defer(drafts, file, reads, spec, file.path)
        if hints:
            drafts[file.path].add(spec, guard=drafts[file.path].guard())
        return hints is not None

    def _spec(
        self, importer: str, like: Import, name: str, alias: str | None, origin: Import | None
    ) -> ImportSpec:
        if origin is not None and not self._source.is_conditional(line_of(origin.at)):
            if origin.name or origin.alias or "." not in origin.module:
                spec = carried(self._drafts, self._source, origin, importer)
                return spec._replace(alias=alias or spec.alias)
        module = self._drafts.spelling.like(importer, self._target.path, like, self._source.path)
        return module._replace(name=name, alias=alias)

    def _follow_owner(self, file: File, owner: int, use: Occurrence | None) -> bool | None:
        values = self._model.types.value(file, owner)
        if values != {Module(self._source.path)}:
            is_other = all(isinstance(v, Module) and v.path != self._source.path for v in values)
            return None if values and is_other else False
        if file is self._target and use and file.path_of(owner) and not use.is_store:
            if file.declaring_scopes(use.name, file.scope_of(owner), owner) == (0,):
                self._receivers.respell(file, use.expr, use.name)
                return True
        return self._receivers.replace(file, owner, self._target.path)

    def _follow_star(
        self,
        file: File,
        star: Import,
        symbol: Symbol,
        uses: Sequence[Occurrence],
        origin: Import | None,
    ) -> None:
        """A file that got the name by a star imports it, if it uses it or passes it on."""
        name, target = symbol.name, self._target
        if file is target or symbol not in self._model.names.member(file.path, name).symbols:
            return
        is_kept = origin is None and self._transfer.keeps(name)
        if is_kept and (self._source.exports is None or self._transfer.is_offered(name)):
            return
        also = any(user is file for user, _ in self._uses.starring(target.path))
        if (
            also
            and origin is None
            and (target.exports is None or name in (self._source.exports or ()))
        ):
            return
        passing = {file.path, *(user.path for user, _ in self._uses.all_starring(file.path))}
        is_read = bool(file.reads(name, 0)) or name in (file.exports or ())
        is_taken = any(one.role != "name" or one.path in passing for one in uses)
        if is_read or is_taken or (origin is None and any("__init__." in p for p in passing)):
            spec = self._spec(file.path, star, name, None, origin)
            self._drafts[file.path].add(spec, star, comment="" if is_read else UNUSED)


def free_name(drafts: Drafts, uses: Uses, symbol: Symbol, target: File) -> None:
    """The target stops importing what it is going to define. It may have nothing else so named."""
    model, referents, name = drafts.model, drafts.version.referents, symbol.name
    here = referents.in_scope(model.files[symbol.path], 0, [name])
    there, own = referents.in_scope(target, 0, [name]), Symbol(target.path, 0, name)
    way_out = "Give it another name on the way, with --as NAME."
    related = model.place_of(symbol), "the definition that is to move"
    if (is_bound(there) and not is_same(here, there)) or model.modules.submodule(target.path, name):
        message = f"`{name}` means something else in {target.path}"
        drafts.refuse("collision", model.place_of(own), message, way_out, related)
        return
    draft, outline = drafts[target.path], drafts.version.effects.outline(target.path)
    for read in () if is_bound(there) or there.may_lack else target.reads(name, 0)[:1]:
        place = model.place(target.path, getattr(target.exprs[read], "at", 0))
        drafts.refuse(
            "collision", place, f"this `{name}` would become the moved one", way_out, related
        )
    for entry in (e for e in target.facts.imports if not e.scope and e.name == name):
        if not is_same(here, referents.imported(target, entry)):
            continue
        draft.redirect(entry)
        alias = Symbol(target.path, 0, entry.bound)
        if entry.bound != name and (uses.of_import(alias) or len(outline.bindings(alias)) > 1):
            message = f"{target.path} passes `{name}` on as `{entry.bound}`"
            way = f"Rename that first: `migrate rename {model.describe(alias)} {name}`."
            drafts.refuse("collision", model.place_of(alias), message, way)
        for read in target.reads(entry.bound, 0) if entry.bound != name else ():
            at = getattr(target.exprs[read], "at", 0)
            draft.splices.append((draft.offset(at), draft.offset(at) + len(entry.bound), name))
            if target.declaring_scopes(name, target.scope_of(read), read) != (0,):
                message = f"`{entry.bound}` would become `{name}`, which means something else here"
                drafts.refuse("collision", model.place(target.path, at), message, way_out, related)
