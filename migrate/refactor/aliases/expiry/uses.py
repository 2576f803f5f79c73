"""The places where the project itself still uses an alias."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from migrate.findings import Place
from migrate.flow.nodes import KEY, Escape, Node, Spelling
from migrate.index.facts import Attribute, Call, line_of, position
from migrate.index.file import File
from migrate.index.symbols import Occurrence, Resolution, Symbol, classless_attribute
from migrate.infer.calls import calls_of
from migrate.infer.values import Class, Function, Module
from migrate.refactor.aliases.find import Alias
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol


@dataclass(frozen=True)
class AliasUse:
    occurrence: Occurrence
    obstacle: str = ""  # why the new name cannot simply take its place
    is_redundant: bool = False  # an import or export that the file has under the new name too

    @property
    def is_sure(self) -> bool:
        return not (self.obstacle and self.occurrence.target.is_doubtful)


def tail(dotted: str) -> str:
    return dotted.rpartition(".")[2]


def _parent(dotted: str) -> str:
    return dotted.rpartition(".")[0]


def _another_module(alias: Alias) -> str:
    return f"it has to be imported from {_parent(alias.new) or 'the top level'}"


def _blocked(file: File, index: int, alias: Alias, obstacle: str) -> AliasUse:
    at = position(file.line(index), 0)
    return AliasUse(Occurrence(file.path, at, alias.old, "keyword", Resolution(), index), obstacle)


class AliasUses:
    def __init__(self, model: Model, aliases: Sequence[Alias]) -> None:
        self._model, self._aliases = model, aliases

    def of(self, alias: Alias) -> list[AliasUse]:
        old = tail(alias.old)
        # One of ours has helpers with words of their own; a hand-written one only its name.
        silent = [other for other in self._aliases if other.own or tail(other.old) == old]
        candidates = [
            one
            for one in self._model.references(old)
            if not any(other.path == one.path and other.covers(one.line) for other in silent)
        ]
        if alias.spec.is_moved:
            return list(self._uses_of_old_place(alias, candidates))
        find = self._keyword_uses if alias.kind == "keyword" else self._name_uses
        return list(find(alias, candidates))

    def _uses_of_old_place(
        self, alias: Alias, candidates: Sequence[Occurrence]
    ) -> Iterator[AliasUse]:
        model, old = self._model, Symbol(alias.path, 0, alias.old)
        entries = (e for e in model.files[alias.path].facts.imports if e.bound == alias.old)
        if any(not entry.scope and not alias.covers(line_of(entry.at)) for entry in entries):
            return  # the module imports the name for its own use, and goes on having it
        for one in candidates:
            if one.role != "name" and (
                old in one.target.symbols or self._asks_module(alias, one, set())
            ):
                yield AliasUse(one, _another_module(alias))

    def _scopes(self, alias: Alias) -> list[int]:
        file = self._model.files[alias.path]
        named = (n for n, scope in enumerate(file.scopes) if scope.name or not n)
        return [n for n in named if ".".join(file.owner(n)) == alias.owner]

    def _symbols(self, alias: Alias) -> set[Symbol]:
        if alias.kind == "module":
            return {module_symbol(alias.path)}
        if alias.spec.form == "attribute":
            return {classless_attribute(alias.old)}
        return {Symbol(alias.path, scope, alias.old) for scope in self._scopes(alias)}

    def _overrides(self, alias: Alias) -> set[Symbol]:
        file = self._model.files[alias.path]
        classes = (Class(file, scope) for scope in self._scopes(alias) if scope)
        related = (
            other for cls in classes for other in self._model.hierarchy.relatives(cls, alias.old)
        )
        return {other.member(alias.old) for other in related}

    def _name_uses(self, alias: Alias, candidates: Sequence[Occurrence]) -> Iterator[AliasUse]:
        model, own = self._model, self._symbols(alias)
        alike = [
            other
            for other in self._aliases
            if other.kind != "keyword"
            and (tail(other.old), tail(other.new)) == (tail(alias.old), tail(alias.new))
        ]
        # Ours make an override of the old name count as one of the new, so it can be renamed.
        movable = {symbol for other in alike for symbol in self._symbols(other)}
        movable |= {symbol for other in alike if other.own for symbol in self._overrides(other)}
        own |= self._overrides(alias) & movable if alias.own else set()
        for one in candidates:
            reached = model.origins(one.target.symbols)
            if own & reached and one.role == "definition" and not alias.own:
                yield AliasUse(one, "it overrides the old name, which the new one never calls")
            elif own & reached:
                rival = self._rival(one, reached - movable)
                yield (
                    AliasUse(one, f"it may mean {rival} instead")
                    if rival
                    else self._use(alias, one)
                )
            elif alias.kind == "module":
                if one.role == "import" and self._imports_below(alias, one):
                    yield AliasUse(one, "it imports a submodule by the old path")
            elif not alias.owner and self._asks_module(alias, one, reached):
                yield self._use(alias, one)

    def _rival(self, one: Occurrence, symbols: set[Symbol]) -> str:
        """What else the occurrence may refer to, in words."""
        model = self._model
        others = [s for s in symbols if s.path and model.exists(s) and model.kind(s) != "import"]
        return model.describe(min(others)) if others else one.target.outside or one.doubt

    def _use(self, alias: Alias, one: Occurrence) -> AliasUse:
        if one.also:
            return AliasUse(one, "the string is used as data too")
        if alias.kind == "module" and alias.own and _parent(alias.old) != _parent(alias.new):
            return AliasUse(one, _another_module(alias))
        if alias.fault and one.role != "import":
            return AliasUse(one, f"the alias differs from {alias.new}: {alias.fault}")
        return self._placed(alias, one)

    def _asks_module(self, alias: Alias, one: Occurrence, reached: set[Symbol]) -> bool:
        """Whether it gets the name from the alias's module, where only `__getattr__` has it."""
        model, file = self._model, self._model.files[one.path]
        if type(expr := file.expr(one.expr)) is Attribute:
            return Module(alias.path) in model.types.value(file, expr.value)
        imports = [(file, entry) for entry in file.facts.imports if entry.at == one.at]
        for importer in model.files.load(sorted({s.path for s in reached if s.scope >= 0})):
            imports += [
                (importer, entry)
                for entry in importer.facts.imports
                if Symbol(importer.path, entry.scope, entry.bound) in reached
            ]
        return any(
            entry.name == alias.old
            and alias.path in model.modules.resolve(importer.path, entry.module, entry.level)
            for importer, entry in imports
        )

    def _imports_below(self, alias: Alias, one: Occurrence) -> bool:
        resolve = self._model.modules.resolve
        for entry in self._model.files[one.path].facts.imports:
            parts = entry.module.split(".")
            if one.name in parts and line_of(entry.start) == one.line:
                package = ".".join(parts[: parts.index(one.name) + 1])
                if alias.path in resolve(one.path, package, entry.level):
                    return True
        return False

    def _placed(self, alias: Alias, one: Occurrence) -> AliasUse:
        """The use, if the new name would mean the same there."""
        model, file, new = self._model, self._model.files[one.path], tail(alias.new)
        if one.role == "definition":
            owners = [s.scope for s in one.target.symbols if s.path == one.path and s.scope > 0]
            inside = [
                file.scopes[n]
                for n in owners
                if file.scopes[n].first_line <= one.line <= file.scopes[n].last_line
            ]
            has_both = any(
                new in scope.bindings and alias.old in scope.bindings for scope in inside
            )
            return AliasUse(one, f"its class defines {new} too" if has_both else "")
        if one.role == "text":
            exports = file.exports or {}
            return AliasUse(
                one, is_redundant=one.expr in exports.get(alias.old, ()) and new in exports
            )
        binders = [s for s in one.target.symbols if s.path == one.path and s.scope >= 0]
        if one.role not in ("name", "import") or (one.role == "import" and not binders):
            return AliasUse(one)
        meant = model.origins([Symbol(alias.path, 0, new)])
        rivals = [
            Symbol(file.path, number, new)
            for number, scope in enumerate(file.scopes)
            if new in scope.bindings
            and (not number or scope.first_line <= one.line <= scope.last_line)
        ]
        if rival := next((s for s in rivals if not meant & model.origins([s])), None):
            return AliasUse(one, f"{new} means something else here ({model.place_of(rival)})")
        is_bound = any(binder._replace(name=new) in rivals for binder in binders)
        return AliasUse(one, is_redundant=one.role == "import" and is_bound)

    def _calls(self, function: Function) -> tuple[list[tuple[File, int]], tuple[Escape, ...]]:
        """Its calls, and the places past which it may have others."""
        model, file = self._model, function.file
        if function.body.name != "__init__" and function.body.kind != "class":
            found, inherited = model.slices.function(function), []
        else:
            is_class = function.body.kind == "class"
            cls = Class(file, function.scope if is_class else file.enclosing(function.scope))
            found = model.slices.class_object(cls)
            inherited = [
                (below.file, call)
                for below in model.hierarchy.subclasses(cls)
                for read in below.file.facts.attributes.get("__init__", ())
                for call in calls_of(below.file, read)
            ]
        called = [(sink.file, sink.by) for sink in found.sinks if sink.how == "called"]
        return [*called, *inherited], found.escapes

    def _functions(self, alias: Alias) -> list[Function]:
        return [Function(self._model.files[alias.path], scope) for scope in self._scopes(alias)]

    def _positional_uses(self, alias: Alias) -> Iterator[AliasUse]:
        """The calls that may fill a hand-written alias's parameter by its position."""
        for function in self._functions(alias):
            if any(p.name == alias.old and p.kind == "either" for p in function.body.parameters):
                calls, escapes = self._calls(function)
                for file, index in calls:
                    if alias.old in self._by_position(file, index, alias):
                        yield _blocked(file, index, alias, "the call gives it by position")
                for escape in escapes:
                    cause = f"{alias.owner} goes to {escape.reason}, and may get it by position"
                    yield _blocked(escape.file, escape.expr, alias, cause)

    def _by_position(self, file: File, index: int, alias: Alias) -> set[str]:
        """The parameters of the alias's function that a call may fill by position."""
        call, found = file.exprs[index], set[str]()
        assert type(call) is Call
        callees = self._model.graph.arguments.callees(file, index)
        meant = {(one.file.path, one.scope) for one in self._functions(alias)}
        reached = [one for one, _ in callees.functions if (one.file.path, one.scope) in meant]
        is_spread = any(getattr(file.expr(one), "how", "") == "star" for one in call.args)
        # Where the callee is not known, it is known only to flow here, as a method or otherwise.
        for function in reached or self._functions(alias):
            names = [p.name for p in function.body.parameters if p.kind in ("positional", "either")]
            is_bound = function.bound if reached else "." in alias.owner
            found.update(names[is_bound:][: None if is_spread else len(call.args)])
        return found

    def _unpacked_uses(self, alias: Alias, taken: set[Symbol]) -> Iterator[AliasUse]:
        """The keys of dicts that `**` passes to the function. Other code may read them too."""
        model, key = self._model, Spelling(alias.old, alias.new)
        for file in model.files.load(model.search.files_containing(alias.old)):
            starts = [Node(file, i) for i in file.facts.texts if file.text(i) == alias.old]
            calls = file.facts.keywords.get(alias.old, ())
            starts += [Node(file, i, (KEY,)) for i in calls if file.last_name(i) == "dict"]
            for start in starts:
                line = file.line(start.expr)
                if any(other.path == file.path and other.covers(line) for other in self._aliases):
                    continue
                found = model.graph.forward([start], key)
                sinks = (s for s in found.sinks if s.how == "unpacked" and s.text == key)
                reached = (model.keywords.target(s.file, s.by, alias.new) for s in sinks)
                if any(taken & target.symbols for target in reached):
                    cause = "it is a key of a dict that is unpacked into the call"
                    yield _blocked(file, start.expr, alias, cause)
                elif found.escapes and (place := next(self._unpacking(alias), None)):
                    cause = f"it goes to {found.escapes[0].reason}, and may be a key at {place}"
                    yield _blocked(file, start.expr, alias, cause)

    def _unpacking(self, alias: Alias) -> Iterator[Place]:
        """The calls of the alias's function that have a `**`."""
        for function in self._functions(alias):
            for file, index in self._calls(function)[0]:
                if index in file.facts.keywords.get("**", ()):
                    yield Place(file.path, file.line(index))

    def _keyword_uses(self, alias: Alias, candidates: Sequence[Occurrence]) -> Iterator[AliasUse]:
        model = self._model
        taken = {Symbol(alias.path, scope, alias.new) for scope in self._scopes(alias)}
        if not alias.own:
            yield from self._positional_uses(alias)
        yield from self._unpacked_uses(alias, taken)
        for one in candidates:
            if one.role != "keyword":
                continue
            file = model.files[one.path]
            target = model.interprocedural_keywords.target(file, one.expr, alias.new)
            is_taken = bool(one.target.symbols or one.target.outside)
            if not taken.isdisjoint(target.symbols):
                is_twice = one.expr in file.facts.keywords.get(alias.new, ())
                is_twice = is_twice or alias.new in self._by_position(file, one.expr, alias)
                yield (
                    AliasUse(one, f"the call passes {alias.new} too")
                    if is_twice
                    else self._use(alias, one)
                )
            elif target.any_parameter and not target.symbols and not is_taken:
                yield AliasUse(one, f"it may or may not be a call of {alias.owner}")
