"""Which bindings a dotted name leads to, once imports are followed.

`Namespaces` says which variables a name may be. Whether a name still refers to the same thing
after code has moved takes more: each binding, their order, and the imports on the way.
"""

from __future__ import annotations

import builtins
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from migrate.index.facts import Binding, Import, Name, line_of
from migrate.index.file import BindingId, File
from migrate.index.symbols import Symbol
from migrate.resolve.namespaces import module_symbol
from migrate.resolve.resolver import Resolver


class Origin(NamedTuple):
    """Where a value comes from, if not from a statement of the project."""

    kind: Literal["module", "external", "missing", "unbound"]  # unbound: a builtin, or undefined
    name: str  # a module's path, else a dotted name


@dataclass(frozen=True)
class Referent:
    sources: tuple[BindingId | Origin, ...]  # in the order in which they bind
    length: int = 1  # how many parts of the dotted name it took to get here
    variable: Symbol | None = None  # the module's variable that each use reads afresh
    copied_from: tuple[Symbol, ...] = ()  # the variables that imports took it from, nearest first
    typing_only: bool = False
    may_lack: bool = False  # it comes by a star, from a module whose `__all__` does not spell it
    too_early: bool = False  # read before it is bound
    unloaded: str = ""  # a submodule on the way that the file does not import

    @property
    def origin(self) -> Origin | None:
        only = self.sources[0] if len(self.sources) == 1 else None
        return only if isinstance(only, Origin) else None

    @property
    def bindings(self) -> list[BindingId]:
        return [source for source in self.sources if isinstance(source, BindingId)]

    @property
    def route(self) -> tuple[Symbol, ...]:
        """The modules' variables that the value passes through, from the use on."""
        return (self.variable, *self.copied_from) if self.variable else self.copied_from

    @property
    def exists(self) -> bool:
        if self.origin and self.origin.kind == "unbound":
            return hasattr(builtins, self.origin.name)
        return bool(self.sources) and not (self.origin and self.origin.kind == "missing")

    def library_name(self, names: Sequence[str]) -> str:
        """The whole dotted name as the library spells it, if it leads into one."""
        if self.origin and self.origin.kind == "external":
            return ".".join((self.origin.name, *names[self.length :]))
        return ""


_Given = tuple[Binding, Referent]  # a binding, and what it gives the variable


class Referents:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._modules = resolver, resolver.modules
        self._members: dict[tuple[str, str], Referent | None] = {}
        # Inside a cycle of imports an answer is partial, so it serves only the question in hand.
        self._partial: dict[tuple[str, str], Referent | None] = {}

    def of_read(self, file: File, read: int, names: Sequence[str]) -> Referent:
        """For a dotted name that starts with the Name expression `read`."""
        expr = file.exprs[read]
        assert type(expr) is Name
        found = [
            self._variable(file, expr.id, home, expr.scope, read)
            for home in file.declaring_scopes(expr.id, expr.scope, read)
        ]
        sources = tuple(source for one in found for source in one.sources)
        return self._follow(file, replace(found[0], sources=sources), names)

    def in_scope(self, file: File, scope: int, names: Sequence[str]) -> Referent:
        """For a dotted name in a scope, at whatever moment."""
        visible = file.visible_scopes(names[0], scope)
        home = next((n for n in visible if _is_declared(file, n, names[0])), 0)
        return self._follow(file, self._variable(file, names[0], home, scope, None), names)

    def member(self, module: str, name: str) -> Referent | None:
        """What `module.name` is, if the module has it."""
        key, is_outermost = (module, name), not self._partial
        known = self._members if is_outermost else self._partial
        if key not in known:
            submodule = self._modules.submodule(module, name)
            self._partial[key] = Referent((Origin("module", submodule),)) if submodule else None
            may_have = self._resolver.search.contains(module, name, "*")
            file = self._resolver.files.get(module) if may_have else None
            found = (self._bound(file, name, 0) if file else None) or self._partial[key]
            known[key] = found or (self._served(file, name) if file else None)
            if is_outermost:
                self._partial.clear()
        return known[key]

    def imported(self, file: File, entry: Import) -> Referent:
        """What an import binds its name to."""
        modules = self._modules.resolve(file.path, entry.module, entry.level)
        if not modules or entry.name is None:
            found = self._resolver.names.imported(file, entry)
            loaded = tuple(Origin("module", symbol.path) for symbol in sorted(found.symbols))
            return Referent(loaded or (Origin("external", found.outside),))
        missing = Referent((Origin("missing", f"{entry.module}.{entry.name}"),))
        members = [self.member(module, entry.name) or missing for module in modules]
        return Referent(
            tuple(source for member in members for source in member.sources),
            copied_from=tuple(variable for member in members for variable in member.route),
            typing_only=any(member.typing_only for member in members),
            may_lack=any(member.may_lack for member in members),
        )

    def loads(self, file: File, entry: Import) -> list[Origin]:
        """The modules that an import runs, packages first."""
        modules = self._modules.resolve(file.path, entry.module, entry.level)
        if not modules:
            return [Origin("external", "." * entry.level + entry.module)]
        found: list[str] = []
        for module in modules:
            above: str | None = module
            start = len(found)
            while above and above not in found:
                found.insert(start, above)
                above = self._modules.parent(above)
            if entry.name and (submodule := self._modules.submodule(module, entry.name)):
                member = self.member(module, entry.name)
                found += [submodule] if member and member.origin == ("module", submodule) else []
        return [Origin("module", module) for module in found]

    def starred_names(self, file: File) -> set[str]:
        """All that the file's stars may bring from the project's modules."""
        files = [file]
        for here in files:
            for star in here.stars:
                modules = self._modules.resolve(here.path, star.module, star.level)
                files += (one for one in self._resolver.files.load(modules) if one not in files)
        return {name for source in files[1:] for name in module_names(source)}

    def library_has(self, module: str, name: str) -> bool | None:
        """None if the module cannot be read."""
        if name in (_compiled_names(module) or ()):
            return True
        return self._resolver.library.module_has(module, name)

    def _follow(self, file: File, found: Referent, names: Sequence[str]) -> Referent:
        """Go on for as long as the name leads through modules."""
        while (origin := found.origin) and origin.kind == "module" and names[found.length :]:
            if (member := self.member(origin.name, names[found.length])) is None:
                break
            inner = None if member.variable else member.origin
            if inner and inner.kind == "module" and not self._imports(file, inner):
                found = replace(found, unloaded=inner.name)
            found = replace(
                member,
                length=found.length + 1,
                typing_only=found.typing_only or member.typing_only,
                may_lack=found.may_lack or member.may_lack,
                too_early=found.too_early,
                unloaded=found.unloaded,
            )
        return found

    def _variable(self, file: File, name: str, home: int, scope: int, time: int | None) -> Referent:
        # A generator may read long after it is made, so only the body's own reads are in line.
        time = time if file.runs_with(scope, home) else None
        found = self._bound(file, name, home, time, is_in_line=scope == home == 0)
        if home:
            return found or Referent(())
        is_builtin = hasattr(builtins, name)
        if found and is_builtin and found.may_lack and not found.too_early:
            return replace(found, sources=(Origin("unbound", name), *found.sources))
        if found and not (is_builtin and found.too_early):
            return found
        if submodule := self._modules.submodule(file.path, name):
            if self._imports(file, origin := Origin("module", submodule)):
                return Referent((origin,))  # importing it made it a variable of its package
        variable = None if is_builtin else Symbol(file.path, 0, name)
        return Referent((Origin("unbound", name),), variable=variable)

    def _bound(
        self, file: File, name: str, home: int, time: int | None = None, *, is_in_line: bool = False
    ) -> Referent | None:
        symbol = Symbol(file.path, home, name)
        every = [(one, self._given_by(file, symbol, one)) for one in file.bindings_of(name, home)]
        if not home and (starred := list(self._starred(file, name, is_bound=bool(every)))):
            every = sorted(every + starred, key=lambda g: (g[0].from_inner, g[0].since, g[0].at))
        if not every:
            return None
        kept = every if home else _without_overwritten(file, every)
        if is_in_line and time is not None:
            reaching = file.reaching([binding for binding, _ in kept], home, time)
            kept = [given for given in kept if given[0] in reaching]
        latest_first = dict.fromkeys(s for _, one in reversed(kept) for s in reversed(one.sources))
        return Referent(
            tuple(reversed(latest_first)),
            variable=None if home else symbol,
            copied_from=tuple(dict.fromkeys(v for _, one in kept for v in one.copied_from)),
            typing_only=all(one.typing_only for _, one in every),
            may_lack=all(one.may_lack for _, one in every),
            too_early=time is not None
            and all((b.since > time and not b.from_inner) or one.typing_only for b, one in every),
        )

    def _given_by(self, file: File, symbol: Symbol, binding: Binding) -> Referent:
        if binding.kind != "import":
            source = BindingId(symbol, binding.at, binding.from_inner)
            is_idle = not symbol.scope and file.is_typing_only(line_of(binding.at))
            return Referent((source,), typing_only=is_idle)
        found = self.imported(file, entry := file.facts.imports[binding.value])
        return replace(found, typing_only=True) if entry.typing_only else found

    def _starred(self, file: File, name: str, *, is_bound: bool) -> Iterator[_Given]:
        for star in file.stars:
            number = file.facts.imports.index(star)
            binding = Binding("import", star.at, number, star.time, star.time)
            for found in self._brought_by(file, star, name):
                # As in `Namespaces`, a guess about a library yields to the module's own binding.
                if not (is_bound and found.may_lack and not found.route):
                    yield binding, replace(found, typing_only=star.typing_only)

    def _brought_by(self, file: File, star: Import, name: str) -> Iterator[Referent]:
        modules = self._modules.resolve(file.path, star.module, star.level)
        listed = None if modules else _compiled_names(star.module, only_starred=True)
        if listed is None and self._resolver.names.starred(file, star, name).is_empty:
            return
        for source in self._resolver.files.load(modules):
            if member := self.member(source.path, name):
                is_sure = (source.exports is None or name in source.exports) and not member.may_lack
                yield replace(member, copied_from=member.route, may_lack=not is_sure)
        if not modules and (listed is None or name in listed):
            origin = Origin("external", f"{'.' * star.level}{star.module}.{name}")
            yield Referent((origin,), may_lack=not self.library_has(star.module, name))

    def _served(self, file: File, name: str) -> Referent | None:
        """What a module's `__getattr__` loads, if its strings name the thing and its module."""
        if "__getattr__" not in file.scopes[0].bindings:
            return None
        texts = {file.text(index) or "" for index in file.facts.texts}
        homes = self._resolver.globals_named(name, imports=False) if name in texts else []
        modules = {text.partition(":")[0].rpartition(".")[2] for text in texts}
        if len(homes) == 1 and module_symbol(homes[0].path).name in modules:
            return self.member(homes[0].path, name)
        return None

    def _imports(self, file: File, module: Origin) -> bool:
        return any(
            module in self.loads(file, entry)
            for entry in file.facts.imports
            if not entry.typing_only and file.scopes[entry.scope].kind != "doctest"
        )


def module_names(file: File) -> set[str]:
    """What a module binds or lists."""
    return {*file.scopes[0].bindings, *(file.exports or ())} - {"__all__"}


def _is_declared(file: File, scope: int, name: str) -> bool:
    """A bare annotation makes a local of a function, but no variable of a class."""
    here = file.scopes[scope]
    return bool(file.bindings_of(name, scope)) if here.kind == "class" else name in here.bindings


def _without_overwritten(file: File, every: list[_Given]) -> list[_Given]:
    """Drop each import that the next replaces before any code can read it."""

    def always_imports(binding: Binding) -> bool:
        is_import = binding.kind == "import" and not binding.from_inner
        return is_import and not file.is_conditional(line_of(binding.at))

    return [
        given
        for given, (later, found) in zip(every, [*every[1:], every[-1]], strict=True)
        if later is given[0]
        or later.since != given[0].since
        or found.may_lack
        or not (always_imports(given[0]) and always_imports(later))
    ]


def _compiled_names(module: str, *, only_starred: bool = False) -> Sequence[str] | None:
    """Much of the standard library has no source, so what this program has loaded is asked."""
    is_standard = module.partition(".")[0] in sys.stdlib_module_names
    if not is_standard or (loaded := sys.modules.get(module)) is None:
        return None
    if not only_starred:
        return dir(loaded)
    return getattr(loaded, "__all__", [name for name in dir(loaded) if not name.startswith("_")])
