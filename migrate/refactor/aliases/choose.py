"""Which aliases a rename needs, and in which files."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from codemods.aliases import shapes
from codemods.aliases.names import exported_names
from codemods.aliases.source import (
    Definition,
    Function,
    Source,
    bindings,
    decorator_names,
    statements,
)
from codemods.aliases.spec import CALLED_WITH_KEYWORDS, AliasSpec, Form
from migrate.findings import Finding, Place
from migrate.index.facts import Attribute, line_of
from migrate.index.symbols import Occurrence, Symbol
from migrate.infer import values
from migrate.infer.values import Class, ClassObject, Instance
from migrate.refactor.aliases.limits import limits, obstacle
from migrate.refactor.aliases.renamed_files import RenamedFiles
from migrate.refactor.rename.renamed import Renamed
from migrate.references.model import Model

# Nothing outside imports tests, build scripts or notebooks.
_NOT_IMPORTED = re.compile(
    r"(^|/)(tests?/|(test_[^/]*|[^/]*_test|conftest|__main__)\.py$)|^setup\.py$|(?<!\.py)(?<!\.pyi)$"
)
_NOT_RUN = re.compile(r"(^|/)(tests?/|(test_[^/]*|[^/]*_test|conftest)\.py$)|(?<!\.py)$")
_FORMS: dict[str, Form] = {
    "module": "module",
    "class": "name",
    "function": "name",
    "variable": "name",
    "parameter": "keyword",
}
_MEMBER_KINDS = {"method", "property", "field", "class attribute", "attribute"}


class Choice:
    """The aliases for some renamed definitions, by the path that each file had before."""

    def __init__(self, model: Model, files: RenamedFiles, remove_in: str) -> None:
        self._model, self._files, self._remove_in = model, files, remove_in
        self.specs: defaultdict[str, set[AliasSpec]] = defaultdict(set)
        self.modules: list[Renamed] = []
        self.findings: list[Finding] = []
        self._said: set[tuple[str, str]] = set()

    def cover(self, renamed: Sequence[Renamed]) -> None:
        renamed = [*(one for one in renamed if one.symbol.path), *self._undeclared(renamed)]
        for one in renamed:
            if one.kind == "module":
                self._module(one)
            elif one.kind not in ("local", "import") and is_imported(one.symbol.path):
                self._definition(one)
        names = {one.old: one.new for one in renamed if not one.owner}
        self._read_off_outsiders(renamed)
        self._re_exports(names)
        self._star_imports()
        self._leave_to_base_classes(renamed)

    def _undeclared(self, renamed: Sequence[Renamed]) -> list[Renamed]:
        """Members that a class lacks: it expects them of a subclass, or other code sets them."""
        model, found = self._model, {}
        members = {one.symbol: one for one in renamed if one.kind in _MEMBER_KINDS}
        for old in sorted({one.old for one in members.values()}):
            for use in model.references(old):
                one = next((members[s] for s in sorted(use.target.symbols) if s in members), None)
                file = model.files[use.path]
                expr = file.expr(use.expr)
                if one is None or type(expr) is not Attribute or not is_imported(use.path):
                    continue
                if not use.is_store and file.path_of(expr.value) not in ("self", "cls"):
                    continue
                receivers = model.types.value(file, expr.value)
                classes = [v.cls for v in receivers if isinstance(v, Instance | ClassObject)]
                if not classes and not one.symbol.path and not self._on_function(one, use, expr):
                    cause = "it is set on an object of no known class"
                    self._decline(
                        replace(one, symbol=Symbol(use.path, 0, old), line=use.line), cause
                    )
                for cls in classes:
                    is_declared = any(c.defines(old) for c in model.hierarchy.ancestry(cls).classes)
                    is_expected = not use.is_store and not cls.body.name.startswith("_")
                    if not is_declared and (is_expected or not one.symbol.path):
                        found[cls.member(old)] = replace(
                            one,
                            symbol=cls.member(old),
                            kind="attribute",
                            owner=cls.file.owner(cls.scope),
                            line=line_of(cls.body.at),
                        )
        return [found[symbol] for symbol in sorted(found)]

    def _read_off_outsiders(self, renamed: Sequence[Renamed]) -> None:
        """Outside classes that inherit no alias may have the old name, for the project to read."""
        model = self._model
        members = {one.symbol: one for one in renamed if one.kind in _MEMBER_KINDS}
        for old in sorted({one.old for one in members.values()}):
            for use in model.references(old):
                reached = [members[s] for s in sorted(use.target.symbols) if s in members]
                if use.is_store or not reached or not is_imported(use.path):
                    continue
                is_option = use.role in ("attribute", "text") and any(map(self._is_option, reached))
                if is_option or (use.target.unknown and self._is_optional(use)):
                    message = f"this may read `{old}` off an outside class, which inherits no alias"
                    way_out = "Rename it without --alias, and read both names here by hand."
                    place = model.place(use.path, use.at)
                    self.findings.append(Finding("error", "no-alias", place, message, way_out))

    def _is_option(self, one: Renamed) -> bool:
        """Of a class such as `Meta`, which a subclass replaces and does not extend."""
        file = self._model.files[one.symbol.path]
        body, outer = file.scopes[one.symbol.scope], file.scopes[file.enclosing(one.symbol.scope)]
        is_plain = one.kind == "class attribute" and not body.bases and not body.decorators
        return is_plain and outer.kind == "class" and not outer.name.startswith("_")

    def _is_optional(self, use: Occurrence) -> bool:
        """Whether a missing attribute goes unnoticed: `hasattr`, or `getattr` with a default."""
        file = self._model.files[use.path]
        calls = file.parents(use.expr) if use.role == "text" else ()
        forms = {(file.last_name(c), len(getattr(file.expr(c), "args", ()))) for c in calls}
        return not forms.isdisjoint({("hasattr", 2), ("getattr", 3)})

    def _on_function(self, one: Renamed, use: Occurrence, store: Attribute) -> bool:
        """A function has no class to hold an alias, so it gets both names."""
        model, file = self._model, self._model.files[use.path]
        receivers, owner = model.interprocedural.value(file, store.value), file.path_of(store.value)
        if not owner or not any(isinstance(value, values.Function) for value in receivers):
            return False
        # The line is as it was but for the renames, which may include the function's own.
        line = self._files.after(use.path).line(use.line)
        if not (written := re.search(rf"[\w.]+(?=\.{one.new}\b)", line)):
            return False
        owner = written[0]
        self.specs[use.path].add(AliasSpec("attribute", owner, one.old, one.new, self._remove_in))
        limit = "the old name of a function's attribute does not warn, and setting it has no effect"
        place = Place(use.path, use.line)
        self.findings.append(Finding("note", "alias-limit", place, f"{one.old}: {limit}"))
        return True

    def _module(self, one: Renamed) -> None:
        path = one.symbol.path
        is_folder = path not in self._model.project.tree
        if not is_folder and (path.endswith(".pyi") or not is_imported(path)):
            return
        self.modules.append(one)
        # `import package` may bring `package.old` with it.
        parent = self._model.modules.parent(path)
        if parent and parent.endswith(".py") and self._files.is_changed(parent):
            self.specs[parent].add(AliasSpec("name", "", one.old, one.new, self._remove_in))

    def _definition(self, one: Renamed) -> None:
        path = one.symbol.path
        source = self._files.after(path)
        around = [
            self._files.definition(path, ".".join(one.owner[:depth]))
            for depth in range(1, len(one.owner) + 1)
        ]
        name, owner = around[-1] if around else ("", None)
        form = _FORMS.get(one.kind, "member")
        form = "member" if form == "name" and around else form
        in_function = [node for _, node in around if isinstance(node, Function)]
        if in_function != [owner] * (form == "keyword") or _is_bound(one.old, source, owner):
            return  # out of any caller's reach, or there by hand
        if isinstance(owner, Function) and not _takes_keywords(owner, one.new, path):
            return
        spec = AliasSpec(form, name, one.old, one.new, self._remove_in)
        if cause := obstacle(spec, owner):
            self._decline(one, cause)
            return
        self.specs[path].add(spec)
        if one.kind == "field" and not path.endswith(".pyi"):
            self._constructors(one, spec)

    def _constructors(self, one: Renamed, member: AliasSpec) -> None:
        """Each dataclass that inherits a field has a constructor of its own."""
        cls = Class(self._model.files[one.symbol.path], one.symbol.scope)
        for each in (cls, *self._model.hierarchy.subclasses(cls)):
            path = each.file.path
            if is_imported(path) and cls in self._model.hierarchy.ancestry(each).classes:
                name, node = self._files.definition(path, ".".join(each.file.owner(each.scope)))
                if isinstance(node, ast.ClassDef) and shapes.has_fields(node):
                    self.specs[path].add(replace(member, form="field", owner=name))

    def _re_exports(self, names: dict[str, str]) -> None:
        holding = {path for old in names for path in self._model.search.files_containing(old)}
        for path in filter(self._files.is_changed, filter(is_imported, sorted(holding))):
            if self._model.files.get(path) is None:
                continue
            before, after = self._files.before(path), self._files.after(path)
            for old in names.keys() & _re_exported(path, before):
                if old not in after.bindings and names[old] in after.bindings:
                    self.specs[path].add(AliasSpec("name", "", old, names[old], self._remove_in))

    def _star_imports(self) -> None:
        """Old names travel with star imports, and a package hands them on."""
        if not any(spec.form == "name" for specs in self.specs.values() for spec in specs):
            return
        stars = star_imports(self._model)
        self._files.star_imported |= {target for _, target in stars}
        is_settled = False
        while not is_settled:
            is_settled = True
            for path, target in stars:
                if missing := set(self._handed_on(path, target)) - self.specs.get(path, set()):
                    self.specs[path] |= missing
                    is_settled = False

    def _handed_on(self, path: str, target: str) -> Iterator[AliasSpec]:
        if path.endswith("__init__.py") and is_imported(path) and target in self.specs:
            exports = self._model.files[target].exports
            for spec in self.specs[target]:
                is_starred = exports is None or spec.old in exports
                is_free = spec.old not in self._files.after(path).bindings
                if spec.form == "name" and is_starred and is_free:
                    yield spec

    def _leave_to_base_classes(self, renamed: Sequence[Renamed]) -> None:
        """Subclasses inherit an alias. Then say where those that remain fall short."""
        kept = {one.symbol: (one, specs) for one in renamed if (specs := self._specs_of(one))}
        for one, specs in kept.values():
            path = one.symbol.path
            if self._inherits_alias(one, kept.keys()):
                self.specs[path] -= {spec for spec in specs if spec.form == "member"}
            if not path.endswith(".pyi"):
                self._state_limits(one, [spec for spec in specs if spec in self.specs[path]])

    def _specs_of(self, one: Renamed) -> list[AliasSpec]:
        specs = sorted(s for s in self.specs.get(one.symbol.path, ()) if s.old == one.old)
        owner = specs and self._files.definition(one.symbol.path, ".".join(one.owner))[0]
        return [spec for spec in specs if spec.owner == owner and one.kind != "local"]

    def _inherits_alias(self, one: Renamed, aliased: Collection[Symbol]) -> bool:
        file = self._model.files[one.symbol.path]
        if one.symbol.scope not in file.classes:
            return False
        above = self._model.hierarchy.ancestry(Class(file, one.symbol.scope)).classes[1:]
        # A stub declares an alias for checkers only.
        return any(
            base.member(one.old) in aliased and base.file.path[-1] == file.path[-1]
            for base in above
        )

    def _state_limits(self, one: Renamed, specs: Sequence[AliasSpec]) -> None:
        path = one.symbol.path
        _, owner = self._files.definition(path, ".".join(one.owner))
        for spec in specs:
            if spec.form == "keyword":
                self._warn_of_overrides(one)
            for limit in limits(spec, owner, self._files.after(path)):
                if (path, limit) not in self._said:  # once a file is enough
                    self._said.add((path, limit))
                    place = Place(path, one.line)
                    self.findings.append(
                        Finding("note", "alias-limit", place, f"{one.old}: {limit}")
                    )

    def _warn_of_overrides(self, one: Renamed) -> None:
        """A method's keyword reaches an outside override under its new name."""
        if len(one.owner) < 2 or one.owner[-1] in ("__init__", "__new__"):
            return
        for use in self._model.references(one.old):
            if use.role == "keyword" and one.symbol in use.target.symbols and is_imported(use.path):
                message = (
                    f"this call will pass {one.new}=, which an outside override of "
                    f"{one.owner[-1]} that still has {one.old} does not take"
                )
                place, way_out = Place(use.path, use.line), "Pass the argument by position."
                self.findings.append(Finding("warning", "alias-limit", place, message, way_out))

    def _decline(self, one: Renamed, cause: str) -> None:
        place = Place(one.symbol.path, one.line)
        message = f"{one.old} gets no alias, so outside uses of it break: {cause}"
        way_out = "Spare it with --keep, or tell its users."
        self.findings.append(Finding("warning", "no-alias", place, message, way_out))


def is_imported(path: str) -> bool:
    return not _NOT_IMPORTED.search(path)


def is_run_by_users(path: str) -> bool:
    return not _NOT_RUN.search(path)


def star_imports(model: Model) -> list[tuple[str, str]]:
    """Each file with `import *`, and the project's module that it takes names from."""
    return [
        (file.path, target)
        for file in model.files.load(model.search.matching(r"import\s*\*"))
        for star in file.stars
        for target in model.modules.resolve(file.path, star.module, star.level)
    ]


def _is_bound(name: str, source: Source, owner: Definition | None) -> bool:
    if isinstance(owner, Function):
        return shapes.takes_keyword(owner, name)
    return name in (bindings(owner.body) if owner else source.bindings)


def _takes_keywords(function: Function, name: str, path: str) -> bool:
    """Whether outside code calls the function, and can pass this parameter by name."""
    is_public = not function.name.startswith("_") or function.name in CALLED_WITH_KEYWORDS
    implicit = {"fixture", "property", "setter", "cached_property"} & set(decorator_names(function))
    return (
        is_public and not implicit and path.endswith(".py") and shapes.takes_keyword(function, name)
    )


def _re_exported(path: str, source: Source) -> set[str]:
    """The imported names that are part of a module's interface when it runs."""
    guards = (node for node in statements(source.tree.body) if isinstance(node, ast.If))
    for_checkers = {
        line
        for guard in guards
        if ast.unparse(guard.test).endswith("TYPE_CHECKING")
        and isinstance(guard.test, ast.Name | ast.Attribute)
        for line in statements(guard.body)
    }
    listed, is_package = exported_names(source), "__init__.py" in path
    return {
        alias.asname or alias.name
        for node in statements(source.tree.body)
        if isinstance(node, ast.Import | ast.ImportFrom) and node not in for_checkers
        for alias in node.names
        if is_package or alias.asname == alias.name or (alias.asname or alias.name) in listed
    }
