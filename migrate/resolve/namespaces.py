"""What a module's names are: its own bindings, its star imports, its submodules, the builtins."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING

from migrate.index.facts import Call, Import, Name, line_of
from migrate.index.file import File
from migrate.index.symbols import MODULE_ITSELF, NOWHERE, Resolution, Symbol
from migrate.resolve.modules import stem_of

if TYPE_CHECKING:
    from migrate.resolve.resolver import Resolver

BUILTINS = frozenset(dir(builtins)) - {"_"}
_FOREVER = 1 << 60


def module_symbol(module: str) -> Symbol:
    return Symbol(module, MODULE_ITSELF, stem_of(module).rpartition("/")[2])


def _may_run_early(file: File, name: str, read: int) -> bool:
    """Whether the module calls anything between a function's read and its own binding."""
    bindings = file.scopes[0].bindings.get(name, ())
    between = range(read, min((binding.since for binding in bindings), default=0))
    return any(type(file.exprs[i]) is Call and file.runs_with(file.scope_of(i), 0) for i in between)


class Namespaces:
    def __init__(self, model: Resolver) -> None:
        self._model = model
        self.member = model.memo.cached(self._member, lambda *_: NOWHERE)  # stars may form a cycle

    def of_name(self, file: File, index: int) -> Resolution:
        """What a Name expression reads."""
        expr = file.exprs[index]
        assert type(expr) is Name
        return self.lookup(file, expr.id, expr.scope, index)

    def lookup(self, file: File, name: str, scope: int, time: int) -> Resolution:
        targets = []
        for declaring in file.declaring_scopes(name, scope, time):
            if declaring:
                targets.append(Resolution.of(Symbol(file.path, declaring, name)))
                continue
            target, is_sure = self._global(file, name, time if file.runs_with(scope, 0) else None)
            if file.stars and not file.runs_with(scope, 0) and _may_run_early(file, name, time):
                target = Resolution.union(
                    [target, Resolution(self._global(file, name, time)[0].symbols)]
                )
            if submodule := self._model.modules.submodule(file.path, name):
                # Importing a submodule sets it as a variable of its package.
                if (self._replaces if is_sure else self._is_loaded_by)(file, submodule):
                    target = Resolution.union([target, Resolution.of(module_symbol(submodule))])
            if not is_sure and name in BUILTINS:
                target = target._replace(outside=f"builtins.{name}")
            # With no binding at all it is undefined, or set on the module from outside.
            targets.append(Resolution.of(Symbol(file.path, 0, name)) if target.is_empty else target)
        return targets[0] if len(targets) == 1 else Resolution.union(targets)

    def imported(self, file: File, entry: Import) -> Resolution:
        """What an import binds its name to."""
        modules = self._model.modules.resolve(file.path, entry.module, entry.level)
        if not modules:
            dotted = entry.module if entry.name or entry.alias else entry.bound
            return Resolution(
                outside="." * entry.level + ".".join(filter(None, (dotted, entry.name)))
            )
        if entry.name is None:
            steps = 0 if entry.alias else entry.module.count(".")
            above = self._model.modules.above(modules, entry.module, steps)
            return Resolution.of(*map(module_symbol, above))
        targets = []
        for module in modules:
            found = self.member(module, entry.name)
            if found.is_empty and module not in self._model.tree:
                found = Resolution(outside=f"{entry.module}.{entry.name}")  # a shared namespace
            elif found.is_empty:
                found = Resolution.of(Symbol(module, 0, entry.name))
            targets.append(found)
        return Resolution.union(targets)

    def starred(self, file: File, star: Import, name: str) -> Resolution:
        """What a star import brings under a name."""
        modules = self._model.modules.resolve(file.path, star.module, star.level)
        if not modules:
            has = not star.level and self._model.library.module_has(star.module, name)
            may_have = has or (has is None and not name.startswith("_"))
            return Resolution(outside=f"{star.module}.{name}") if may_have else NOWHERE
        targets = []
        for module in modules:
            if not self._may_hold(module, name, "*", "__all__"):
                continue
            source = self._model.files.get(module)
            if source is None or self._is_exported(source, name):
                found = self.member(module, name)
                listed = source is not None and name in (source.exports or ())
                targets.append(found if listed else found._replace(unknown=False))
        return Resolution.union(targets)

    def _may_hold(self, module: str, *words: str) -> bool:
        """A look at the bytes spares a parse; with the facts at hand it spares nothing."""
        return self._model.files.is_parsed(module) or self._model.search.contains(module, *words)

    def _is_loaded_by(self, package: File, submodule: str) -> bool:
        """One that is named like a builtin hides it only if the package itself imports it."""
        name = module_symbol(submodule).name
        return name not in BUILTINS or any(
            submodule in self._model.modules.resolve(package.path, entry.module, entry.level)
            for entry in package.facts.imports
        )

    def _replaces(self, package: File, submodule: str) -> bool:
        """Whether a package imports a submodule after it has bound the name to something else."""
        name, resolve = module_symbol(submodule).name, self._model.modules.resolve
        bindings = package.scopes[0].bindings.get(name, ())
        first = min((binding.at for binding in bindings), default=_FOREVER)
        return not self._hides(package.path, submodule, name) and any(
            entry.at > first and submodule in resolve(package.path, entry.module, entry.level)
            for entry in package.facts.imports
        )

    def _is_exported(self, file: File, name: str) -> bool:
        if file.exports is not None and name in file.exports:
            return True
        # An `__all__` that is computed may hold more than its strings.
        is_plain = file.exports and not (
            "__all__" in file.facts.attributes
            or any(entry.name == "__all__" for entry in file.facts.imports)
            or file.facts.names.keys() & {"dir", "globals", "locals", "vars"}
        )
        return not is_plain and not name.startswith("_")

    def _member(self, module: str, name: str) -> Resolution:
        """What `module.name` is. Unknown if the module's `__getattr__` has to answer."""
        target = NOWHERE
        if self._may_hold(module, name, "*", "__getattr__"):
            file = self._model.files.get(module)
            if file is None:
                target = Resolution.of(Symbol(module, 0, name))
            else:
                target = self._global(file, name, None)[0]
                if target.is_empty and "__getattr__" in file.scopes[0].bindings:
                    target = Resolution(frozenset([Symbol(module, 0, name)]), unknown=True)
        submodule = self._model.modules.submodule(module, name)
        if submodule is None or self._hides(module, submodule, name):
            return target
        found = Resolution.of(module_symbol(submodule))
        return found if target.unknown else Resolution.union([target, found])

    def _hides(self, package: str, submodule: str, name: str) -> bool:
        """`from .x import x` leaves the function, not the module, as the package's `x`.

        So does a `def x` below any import from that module.
        """
        file = self._model.files.get(package) if self._may_hold(package, name) else None
        if file is None:
            return False
        bindings = (one for one in file.scopes[0].bindings.get(name, ()) if not one.from_inner)
        own = [one.at for one in bindings if one.kind in ("function", "class", "assign")]
        return any(
            (entry.bound == name or any(_is_sure_after(file, entry, at) for at in own))
            and not entry.scope
            and submodule in self._model.modules.resolve(package, entry.module, entry.level)
            and entry.name is not None
            for entry in file.facts.imports
        )

    def _global(self, file: File, name: str, time: int | None) -> tuple[Resolution, bool]:
        """A module's variable at a moment, or once imported; and whether it is surely bound."""
        bindings = file.scopes[0].bindings.get(name, [])
        now = _FOREVER if time is None else time
        end = len(file.exprs) if time is None else time + 1
        sure = [b for b in bindings if b.since <= now and end <= b.until and not b.from_inner]
        floor = max((b.at for b in sure if b.kind != "declare"), default=-1)
        targets = [Resolution.of(Symbol(file.path, 0, name))] if bindings else []
        for star in reversed(file.stars):
            if star.at > floor and star.time <= now:
                found = self.starred(file, star, name)
                if found.symbols or (
                    found.outside and not (bindings and self._is_guess(star, name))
                ):
                    targets.append(found)
                    if found.symbols and not file.is_conditional(line_of(star.at)):
                        return Resolution.union(targets), True
        return Resolution.union(targets), floor >= 0

    def _is_guess(self, star: Import, name: str) -> bool:
        return self._model.library.module_has(star.module, name) is None


def _is_sure_after(file: File, entry: Import, at: int) -> bool:
    return entry.at < at and not any(map(file.is_conditional, map(line_of, (entry.at, at))))
