"""Renames that would change what a name binds to: collisions and captures."""

from __future__ import annotations

import keyword
from collections import defaultdict
from collections.abc import Iterator, Mapping

from migrate.findings import Finding, Place
from migrate.flow.nodes import Node
from migrate.index.facts import Attribute, Call, Name
from migrate.index.file import File
from migrate.index.symbols import MODULE_ITSELF, NO_CLASS, Occurrence, Symbol
from migrate.infer.frameworks.pytest import fixture_rival
from migrate.infer.members import is_private
from migrate.infer.values import Class, Function
from migrate.refactor.rename.checks.undeclared import Undeclared
from migrate.refactor.rename.hints import OTHER_NAME
from migrate.refactor.rename.select.stale import reached_as
from migrate.references.model import Model
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol


class Collisions:
    def __init__(self, model: Model, renames: Mapping[Symbol, str]) -> None:
        self._model, self._renames = model, renames
        self._undeclared = Undeclared(model, renames)
        self._star_importers: dict[tuple[str, str], list[str]] = {}
        self._taken: dict[Symbol, list[Symbol]] = defaultdict(list)  # by what each becomes
        self._olds: dict[str, set[str]] = defaultdict(set)  # the names that become each new one
        for symbol, new in renames.items():
            self._taken[symbol._replace(name=new)].append(symbol)
            self._olds[new].add(symbol.name)

    def of_definition(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        if keyword.iskeyword(new) or not new.isidentifier():
            yield self._clash(symbol, new, None, "is not a name that Python allows")
        elif new.startswith("__") and new.endswith("__") and symbol.scope != MODULE_ITSELF:
            yield self._clash(symbol, new, None, "would have a special meaning to Python")
        elif symbol.scope == MODULE_ITSELF:
            yield from self._of_module(symbol, new)
            yield from self._where_starred(symbol, new, is_exposed=False)
        elif symbol.scope == NO_CLASS:
            yield from self._of_loose_attribute(symbol, new)
        elif file := self._model.files.get(symbol.path):
            yield from self._in_scope(file, symbol, new)

    def of_use(self, one: Occurrence, new: str) -> Iterator[Finding]:
        file = self._model.files[one.path]
        expr, place = file.expr(one.expr), self._model.place(one.path, one.at)
        if type(expr) is Name:
            yield from self._of_read(file, one, expr, new)
        elif one.role == "keyword" and type(expr) is Call:
            given = any(k.name == new for k in expr.keywords)
            called = self._model.calls.functions(self._model.types.value(file, expr.func))
            # Where the callee has the parameter itself, its scope is checked already.
            if not given and all(one.name in function.body.bindings for function in called):
                return
            target = self._model.keywords.target(file, one.expr, new)
            rivals = [s for s in target.symbols if s not in self._renames and s.scope >= 0]
            if rivals and not target.is_doubtful:
                related = (self._model.place_of(rivals[0]), "the other parameter")
                yield _finding(
                    "capture", place, f"the keyword `{new}` would go to another parameter", related
                )
            elif given and not (target.symbols & self._renames.keys()):
                yield _finding("collision", place, f"this call would pass `{new}` twice")
        elif one.role == "text" and one.target.unknown:
            # `hasattr(x, "old")`, where `x` lacks the old name and has the new one.
            for rival in sorted(reached_as(self._model, one, new) - self._renames.keys())[:1]:
                related = (self._model.place_of(rival), f"the other `{new}`")
                yield _finding("capture", place, f"as `{new}`, this would find another", related)
        elif one.role == "attribute" and is_private(new) and not is_private(one.name):
            owner = file.around(file.scope_of(one.expr), "class")
            if any(
                (s.path, s.scope) != (file.path, owner)
                for s in one.target.symbols
                if s.scope or owner
            ):
                yield _finding("capture", place, f"Python would mangle `{new}` differently here")

    def _holder(
        self, file: File, scope: int, name: str, other_than: Symbol | None = None
    ) -> Symbol | None:
        """What a scope calls `name` after the rename."""
        there = Symbol(file.path, scope, name)
        if file.has_member(scope, name) and there not in self._renames:
            return there
        return next((s for s in self._taken.get(there, ()) if s != other_than), None)

    def _in_scope(self, file: File, symbol: Symbol, new: str) -> Iterator[Finding]:
        scope = file.scopes[symbol.scope]
        if rival := self._holder(file, symbol.scope, new, symbol):
            yield self._clash(symbol, new, rival, "is already defined in the same scope")
            return
        if new in (scope.outer or ()):
            yield self._clash(symbol, new, None, "is declared `global` or `nonlocal` in this scope")
        if symbol.name in scope.bindings or scope.kind == "module":
            yield from self._hidden_reads(file, symbol, new)
            yield from self._where_declared(file, symbol, new)
        if rival := fixture_rival(self._model, file, symbol, new):
            if rival not in self._renames:
                yield self._clash(symbol, new, rival, "tests already ask for as another fixture")
        if scope.kind == "class":
            yield from self._of_member(Class(file, symbol.scope), symbol, new)
        elif scope.kind == "module":
            yield from self._of_global(file, symbol, new)
        elif scope.parameters and scope.parameters[-1].kind == "**":
            yield from self._of_parameter(Function(file, symbol.scope), symbol, new)

    def _hidden_reads(self, file: File, symbol: Symbol, new: str) -> Iterator[Finding]:
        """Reads of the new name that mean something further out, and would mean this instead."""
        home = file.scopes[symbol.scope]
        since = min((binding.since for binding in home.bindings.get(symbol.name, ())), default=0)
        for index in file.facts.names.get(new, ()):
            read = file.exprs[index]
            assert type(read) is Name
            if self._model.names.of_name(file, index).symbols & self._renames.keys():
                continue
            for scope in file.visible_scopes(new, read.scope):
                if scope == symbol.scope and (home.kind != "class" or index >= since):
                    yield self._captured(file, read, symbol, new)
                    return
                if new in file.scopes[scope].bindings and file.scopes[scope].kind != "class":
                    break

    def _where_declared(self, file: File, symbol: Symbol, new: str) -> Iterator[Finding]:
        """`global`, `nonlocal` and a comprehension's `:=` bring the name into an inner scope."""
        for number, inner in enumerate(file.scopes):
            if not inner.outer or inner.outer.get(symbol.name) != symbol.scope:
                continue
            for scope in file.visible_scopes(new, number):
                if scope == symbol.scope:
                    break
                if (
                    new in file.scopes[scope].bindings
                    or Symbol(file.path, scope, new) in self._taken
                ):
                    if rival := self._holder(file, scope, new):
                        yield self._clash(symbol, new, rival, "is a variable where this one is set")

    def _of_read(self, file: File, one: Occurrence, read: Name, new: str) -> Iterator[Finding]:
        """A use that would find something nearer than its own definition."""
        model, place = self._model, self._model.place(one.path, one.at)
        homes = file.declaring_scopes(one.name, read.scope, one.expr)
        for scope in file.visible_scopes(one.name, read.scope):
            if scope == homes[-1]:
                break
            is_bound = (
                new in file.scopes[scope].bindings or Symbol(file.path, scope, new) in self._taken
            )
            rival = (
                self._holder(file, scope, new, Symbol(file.path, scope, one.name))
                if is_bound
                else None
            )
            if rival or new in (file.scopes[scope].outer or ()):
                related = (
                    [(model.place_of(rival), f"the `{new}` that would hide it")] if rival else []
                )
                yield _finding(
                    "capture",
                    place,
                    f"as `{new}`, this use of `{one.name}` would mean another variable",
                    *related,
                )
                return
        if is_private(new) and not is_private(one.name):
            if file.around(read.scope, "class") != file.around(homes[0], "class"):
                yield _finding("capture", place, f"Python would mangle `{new}` inside this class")
        for symbol in one.target.symbols:
            is_module = symbol.scope == MODULE_ITSELF and bool(file.stars)
            if symbol.path != file.path and (is_module or not symbol.scope):  # from a star import
                others = model.names.lookup(file, new, 0, len(file.exprs)).symbols
                if rival := next(
                    (s for s in others if model.exists(s) and s not in self._renames), None
                ):
                    related = [(model.place_of(rival), f"the other `{new}`")]
                    yield _finding(
                        "capture", place, f"this module gets another `{new}` too", *related
                    )
                elif (
                    not is_module
                    and new.startswith("_")
                    and one.name not in (model.files[symbol.path].exports or ())
                ):
                    yield _finding(
                        "capture", place, f"`import *` would no longer bring `{new}` here"
                    )

    def _of_global(self, file: File, symbol: Symbol, new: str) -> Iterator[Finding]:
        model = self._model
        if submodule := model.modules.submodule(file.path, new):
            if module_symbol(submodule) not in model.origins([symbol]):
                yield self._clash(
                    symbol, new, module_symbol(submodule), "is a module of this package"
                )
        yield from self._undeclared.of_definition(symbol, new)
        is_exposed = symbol.name[0] == "_" != new[0] and file.exports is None
        yield from self._where_starred(symbol, new, is_exposed=is_exposed)

    def _where_starred(self, symbol: Symbol, new: str, *, is_exposed: bool) -> Iterator[Finding]:
        """A module that gets it by `import *` may be reading another thing of the new name."""
        model = self._model
        names = symbol.name, new
        if names not in self._star_importers:
            holding = {path for name in names for path in model.search.files_containing(name)}
            self._star_importers[names] = model.search.matching(r"import +\*", sorted(holding))
        importers = self._star_importers[names]
        for other in model.files.load(path for path in importers if path != symbol.path):
            stars = [
                s
                for s in other.stars
                if symbol in model.names.starred(other, s, symbol.name).symbols
                or (
                    is_exposed
                    and symbol.path in model.modules.resolve(other.path, s.module, s.level)
                )
            ]
            rival = self._holder(other, 0, new)
            own = other.scopes[0].bindings[rival.name] if rival else ()
            if not stars or any(binding.at > stars[-1].at for binding in own):
                continue
            if rival and (is_exposed or rival.name != symbol.name):
                if symbol not in model.origins([rival]):
                    yield self._clash(symbol, new, rival, "would replace another by `import *`")
            else:
                for index in other.reads(new, 0)[:1]:
                    if type(read := other.exprs[index]) is Name:
                        yield self._captured(other, read, symbol, new)

    def _of_member(self, cls: Class, symbol: Symbol, new: str) -> Iterator[Finding]:
        hierarchy = self._model.hierarchy
        if is_private(new):
            return
        olds = self._olds[new]
        kin = [*hierarchy.ancestry(cls).classes[1:], *hierarchy.relatives(cls, new)]
        kin += [other for old in olds - {symbol.name} for other in hierarchy.relatives(cls, old)]
        for other in kin:
            rival = self._holder(other.file, other.scope, new)
            if rival and rival.name != symbol.name:
                yield self._clash(
                    symbol, new, rival, f"is a member of the related class `{other.body.name}`"
                )
                return
        if owner := hierarchy.library_owner(cls, new):
            yield self._clash(symbol, new, None, f"would override {owner}")
        yield from self._undeclared.of_definition(symbol, new)

    def _of_loose_attribute(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        model = self._model
        for one in model.references(symbol.name):
            file = model.files[one.path]
            if one.is_store and type(expr := file.expr(one.expr)) is Attribute:
                rivals = model.types.members.target(
                    model.types.value(file, expr.value), new
                ).symbols
                if not model.references(new):  # a module answers to any name
                    continue
                twins = (file.path_of(other) for other in file.facts.attributes.get(new, ()))
                if rivals - self._renames.keys() or f"{file.path_of(expr.value)}.{new}" in twins:
                    yield _finding(
                        "collision",
                        model.place(one.path, one.at),
                        f"this object has a `{new}` already",
                    )

    def _of_parameter(self, function: Function, symbol: Symbol, new: str) -> Iterator[Finding]:
        """A keyword that `**kwargs` takes today would go to the renamed parameter."""
        model = self._model
        paths = model.search.matching(rf"\b{new}(?: *=|[\"'])", model.search.files_containing(new))
        owner = function.file.owner(function.scope)
        called = owner[-2] if function.body.name == "__init__" and owner[1:] else function.body.name
        for file in model.files.load(path for path in paths if model.search.contains(path, called)):
            reached = {
                index: model.keywords.target(file, index, symbol.name)
                for index in file.facts.keywords.get(new, ())
            }
            for index in (index for index in file.facts.texts if file.text(index) == new):
                reached[index] = model.strings.as_key([Node(file, index)], symbol.name)
            for index, target in reached.items():
                if symbol in target.symbols:
                    related = (model.place_of(symbol), "the parameter to be renamed")
                    message = f"the keyword `{new}` would go to the renamed parameter"
                    yield _finding("capture", Place(file.path, file.line(index)), message, related)

    def _of_module(self, symbol: Symbol, new: str) -> Iterator[Finding]:
        model = self._model
        stem = stem_of(symbol.path).removesuffix(symbol.name) + new
        parent = model.modules.parent(symbol.path)
        package = model.files.get(parent) if parent else None
        is_top = "." not in model.modules.name(symbol.path)
        if there := model.modules.at(stem):
            yield self._clash(symbol, new, module_symbol(there), "is a module already")
        elif is_top and (model.library.is_installed(new) or new in model.search.imported):
            yield self._clash(symbol, new, None, "would hide the library of that name")
        elif package and not is_top and (rival := self._in_package(package, new)):
            # `from .pool import pool` hides the module, which harms only those who hold it.
            is_own = any(s.path == symbol.path for s in model.origins([rival]))
            if rival.name != symbol.name and (not is_own or self._is_held(symbol)):
                yield self._clash(symbol, new, rival, "is a name in the package already")
        elif parent and not is_top:
            yield from self._undeclared.of_definition(symbol, new)

    def _is_held(self, module: Symbol) -> bool:
        """Whether code gets the module itself from its package."""
        model, name = self._model, module.name
        uses = [one for one in model.references(name) if module in one.target.symbols]
        return any(one.role != "import" for one in uses) or any(
            name == (entry.name or (entry.alias and entry.module.rpartition(".")[2]))
            for path in {one.path for one in uses}
            for entry in model.files[path].facts.imports
        )

    def _in_package(self, package: File, name: str) -> Symbol | None:
        starred = self._model.names.member(package.path, name).symbols - self._renames.keys()
        return self._holder(package, 0, name) or min(
            filter(self._model.exists, starred), default=None
        )

    def _clash(self, symbol: Symbol, new: str, rival: Symbol | None, cause: str) -> Finding:
        related = [(self._model.place_of(rival), f"the other `{rival.name}`")] if rival else []
        message = f"`{symbol.name}` cannot become `{new}`, which {cause}"
        return _finding("collision", self._model.place_of(symbol), message, *related)

    def _captured(self, file: File, read: Name, symbol: Symbol, new: str) -> Finding:
        related = (self._model.place_of(symbol), f"`{symbol.name}`, which would become `{new}`")
        message = (
            f"this `{new}` would mean the renamed `{symbol.name}`, and no longer what it means now"
        )
        return _finding("capture", self._model.place(file.path, read.at), message, related)


def _finding(rule: str, place: Place, message: str, *related: tuple[Place, str]) -> Finding:
    return Finding("error", rule, place, message, OTHER_NAME, related)
