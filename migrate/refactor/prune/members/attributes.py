"""Attributes, fields and class constants: their stores, and what storing one may do."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from migrate.index.facts import Attribute, Binding, line_of
from migrate.index.file import File
from migrate.index.symbols import Resolution, Symbol
from migrate.infer.values import (
    Allocation,
    Class,
    Collection,
    ExternalInstance,
    Instance,
    StringPattern,
)
from migrate.models import liveness
from migrate.refactor.prune.members.deletions import Deletion, Step, Trees, obstacle
from migrate.refactor.prune.members.stores import Stores
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge, doubt_at

_HOOKS = ("__setattr__", "__getattribute__")
_DESCRIBING = ("__set__", "__set_name__", "__delete__")


class Attributes:
    def __init__(self, code: Code, stores: Stores, trees: Trees) -> None:
        self._code, self._model, self._stores, self._trees = code, code.model, stores, trees
        self._all_stores = cache(self._find_stores)

    def owner(self, symbol: Symbol) -> Class:
        return Class(self._model.files[symbol.path], symbol.scope)

    def namesakes(self, symbol: Symbol) -> Iterator[Symbol]:
        """The members that share its slot, or one of its stores."""
        cls, name, model = self.owner(symbol), symbol.name, self._model
        yield from model.hierarchy.overridden(cls, name)
        yield from (other.member(name) for other in model.hierarchy.relatives(cls, name))
        for _, _, target in self._own_stores(symbol):
            yield from sorted(target.symbols)
        path = model.modules.twin(symbol.path)
        if twin := model.files.get(path) if path else None:
            for scope in twin.classes:
                if twin.owner(scope) == cls.file.owner(cls.scope) and twin.has_member(scope, name):
                    yield Symbol(twin.path, scope, name)

    def is_stored(self, symbol: Symbol) -> bool:
        """Whether objects have it, and not just their class."""
        is_field = self._model.is_field(self.owner(symbol), symbol.name)
        return is_field or any(self._own_stores(symbol))

    def deletions(self, symbol: Symbol, *, is_forced: bool) -> Iterator[Step]:
        cls, name = self.owner(symbol), symbol.name
        file, nodes = cls.file, self._trees.of(cls.file)
        for binding in cls.body.bindings.get(name, ()):
            if slots := [
                index for index in slot_strings(cls, name) if _is_at(file, index, binding)
            ]:
                yield Deletion("string", file.path, getattr(file.exprs[slots[0]], "at", 0))
                yield from self._unknown_stores(name)
            else:
                yield from self._stores.at(
                    file, binding.at, name, binding.value, is_forced=is_forced
                )
        calls = map(file.expr, cls.body.decorators)
        if any(k.name == "slots" for call in calls for k in getattr(call, "keywords", ())):
            yield from self._unknown_stores(name)
        for user, index, target in self._own_stores(symbol):
            store = user.exprs[index]
            assert type(store) is Attribute and store.stored is not None
            if target.outside or target.unknown:
                reason = "is set here, on an object that may be of another class"
                yield from obstacle(self._code, user, index, reason)
            yield from self._stores.at(user, store.at, name, store.stored)
        yield from nodes.entry(cls.scope, "attribute", name)
        yield from nodes.entry(cls.scope, "parameter", name) if self.is_field(symbol) else ()

    def is_field(self, symbol: Symbol) -> bool:
        return self._model.is_field(self.owner(symbol), symbol.name)

    def watchers(self, symbol: Symbol) -> Iterator[ReachEdge]:
        """What may take note of the attribute's being declared or set."""
        cls, model = self.owner(symbol), self._model
        line = model.place_of(symbol).line
        for reason in self._watchers(cls, symbol):
            yield doubt_at(symbol.path, line, reason)
        for binding in cls.body.bindings.get(symbol.name, ()):
            values = model.types.value(cls.file, binding.value)
            classes = (value.cls for value in values if isinstance(value, Instance))
            hooks = (model.hierarchy.member(one, hook) for one in classes for hook in _DESCRIBING)
            statement = self._trees.of(cls.file).statement(binding.at)
            acts = self._trees.of(cls.file).has_effect(getattr(statement, "value", None))
            if any(hook.symbols for hook in hooks) or acts:
                reason = "has a value that may have an effect, or be a descriptor"
                yield doubt_at(symbol.path, line_of(binding.at), reason)
            if cls.file.last_name(binding.annotation) in ("InitVar", "KW_ONLY"):
                yield doubt_at(symbol.path, line_of(binding.at), "shapes its class's constructor")

    def _watchers(self, cls: Class, symbol: Symbol) -> Iterator[str]:
        model, is_stored = self._model, self.is_stored(symbol)
        for other in (*model.hierarchy.related(cls), *model.hierarchy.subclasses(cls)):
            for hook in _HOOKS if is_stored else ():
                if hook in other.body.bindings:
                    yield f"may be seen by `{other.body.name}.{hook}`"
            if "__init_subclass__" in other.body.bindings and other != cls:
                yield f"may be seen by `{other.body.name}.__init_subclass__`"
            for name in model.decorators(other.file, other.scope):
                if name.startswith("pydantic.") or (
                    name.startswith("attr") and symbol.name[0] == "_"
                ):
                    yield f"may be read by the decorator `{name}`"
            for base in model.hierarchy.ancestry(other).external:
                if base in liveness.STATEFUL_BASES or not liveness.is_plain_base(base):
                    yield f"may be read by the base class `{base}`"
                elif base.startswith("torch.") and not self._holds_plain_values(symbol):
                    yield f"may hold a module or a parameter, which `{base}` registers"

    def _holds_plain_values(self, symbol: Symbol) -> bool:
        for file, index, _ in self._own_stores(symbol):
            stored = getattr(file.exprs[index], "stored", -1)
            for value in self._model.interprocedural.value(file, stored):
                is_builtin = type(value) is ExternalInstance and value.dotted.startswith(
                    "builtins."
                )
                if not is_builtin and not isinstance(
                    value, StringPattern | Allocation | Collection
                ):
                    return False
        return True

    def _unknown_stores(self, name: str) -> Iterator[ReachEdge]:
        """Without its slot, an object can no longer be given the attribute."""
        for file, index, target in self._all_stores(name):
            if target.unknown:
                reason = "may be set here, on an object whose class is not known"
                yield from obstacle(self._code, file, index, reason)

    def _own_stores(self, symbol: Symbol) -> Iterator[tuple[File, int, Resolution]]:
        own = (self.owner(symbol).body.attributes or {}).get(symbol.name, ())
        for file, index, target in self._all_stores(symbol.name):
            if file.path == symbol.path and index in own:
                yield file, index, Resolution(target.symbols)
            elif symbol in target.symbols:
                yield file, index, target

    def _find_stores(self, name: str) -> list[tuple[File, int, Resolution]]:
        model, found = self._model, []
        for file, index in model.attributes_named(name):
            if getattr(file.exprs[index], "stored", None) is not None:
                target = model.types.members.of_attribute(file, index)
                if target.unknown:
                    target = model.interprocedural.members.of_attribute(file, index)
                found.append((file, index, target))
        return found


def slot_strings(cls: Class, name: str) -> list[int]:
    """The items of a class's `__slots__` that are this name."""
    values = (cls.file.expr(binding.value) for binding in cls.body.bindings.get("__slots__", ()))
    items = (item for value in values for item in getattr(value, "items", ()))
    return [item for item in items if cls.file.text(item) == name]


def _is_at(file: File, text: int, binding: Binding) -> bool:
    expr = file.exprs[text]
    return getattr(expr, "at", 0) <= binding.at < getattr(expr, "end", 0)
