"""Computed names: `getattr`, `globals()`, `dir`, `eval`. Each is bounded by what is known of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

from migrate.analysis.calls import calls_of
from migrate.analysis.dynamic import MAY_HOLD_ACCESS, Access, accesses
from migrate.analysis.facts import Attribute, Call, Operation, Subscript
from migrate.analysis.file import File
from migrate.analysis.flow import KEYED_METHODS
from migrate.analysis.model import Model
from migrate.analysis.symbols import Symbol
from migrate.analysis.values import (
    UNKNOWN,
    Class,
    ClassObject,
    FieldName,
    Foreign,
    Instance,
    Locals,
    Module,
    Namespace,
    SomeModule,
    Spelling,
    Super,
    Unknown,
    Values,
    just,
)
from migrate.prune.code import Code
from migrate.prune.evidence import Hold, Level

_LISTERS = ("getmembers", "getmembers_static")
_TABLES = ("vars", "globals", "locals", "__dict__")
_EVALUATORS = ("eval", "exec")
_MAY_HOLD_SITE = rf"{MAY_HOLD_ACCESS}|getmembers|eval\(|exec\("


def is_bounded(names: Values) -> bool:
    """Whether every name that these may be has a fixed part that tells something."""
    return bool(names) and all(
        isinstance(name, FieldName) or (isinstance(name, Spelling) and _tells(name))
        for name in names
    )


def may_spell(model: Model, file: File, index: int, name: str) -> bool:
    """Whether an expression may be a name, going by what the callers pass if need be."""
    for types in (model.types, model.deep_types):
        if is_bounded(values := types.value(file, index)):
            return _fits(values, name)
    return True


def _tells(spelling: Spelling) -> bool:
    return spelling.text is not None or any(map(str.isalnum, spelling.fixed))


def _fits(names: Values, name: str) -> bool:
    return any(isinstance(one, Spelling) and _tells(one) and one.match(name) for one in names)


class Reflection:
    def __init__(self, code: Code, may_be_value: Callable[[str], bool]) -> None:
        self._code, self._model, self._may_be_value = code, code.model, may_be_value

    @cached_property
    def sites(self) -> list[Access]:
        model = self._model
        files = model.files.load(model.search.matching(_MAY_HOLD_SITE))
        return [
            site for file in files for site in (*accesses(model.types, file), *self._others(file))
        ]

    @property
    def blind_sites(self) -> list[Access]:
        """Those of which neither the receiver nor the name is known."""
        return [
            site
            for site in self.sites
            if not site.is_store and _is_open(site.receivers) and not is_bounded(site.names)
        ]

    @cached_property
    def runs_strings(self) -> bool:
        """Whether the project calls `exec`, `eval` or `compile`."""
        paths = self._model.search.matching(
            r"(?:exec|eval|compile)\((?<![.\w]exec\()(?<![.\w]eval\()(?<![.\w]compile\()"
        )
        names = (*_EVALUATORS, "compile")
        return any(name in file.facts.names for file in self._code.files(paths) for name in names)

    def holds(self, symbol: Symbol) -> Iterator[Hold]:
        model, name = self._model, symbol.name
        typed, open_ended = self._index
        if symbol.scope:
            cls = Class(model.files[symbol.path], symbol.scope)
            keys: list[object] = [("below", cls), *(("is", one) for one in self._code.family(cls))]
        else:
            keys = [symbol.path, *(file.path for file in self._code.starring(symbol))]
        # Setting an attribute runs nothing, unless it is a property.
        stores_count = bool(symbol.scope) and model.kind(symbol) == "property"
        for site in (site for key in keys for site in typed.get(key, ())):
            if (stores_count or not site.is_store) and self._may_name(site, name):
                yield from self._held(site)
        for site in open_ended:
            if (stores_count or not site.is_store) and _fits(site.names, name):
                if symbol.scope or self._may_pick_from(site, symbol.path):
                    yield from self._held(site)

    def _held(self, site: Access) -> Iterator[Hold]:
        reason = "may be picked by the computed name here"
        return self._code.holds_at(site.file, site.expr, reason, Level.UNPROVEN)

    def _may_name(self, site: Access, name: str) -> bool:
        if is_bounded(site.names):
            return _fits(site.names, name)
        call = site.file.expr(site.expr)
        if type(call) is Call and site.file.last_name(call.func).endswith("attr") and call.args[1:]:
            return may_spell(self._model, site.file, call.args[1], name)
        return True

    def _may_pick_from(self, site: Access, module: str) -> bool:
        dotted = self._model.modules.name(module)
        computed = (one.name for one in site.receivers if isinstance(one, SomeModule))
        return any(name.match(dotted) for name in computed) or self._may_be_value(module)

    @cached_property
    def _index(self) -> tuple[dict[object, list[Access]], list[Access]]:
        """The sites by the class or module that they look into, and those that may look anywhere."""
        typed: defaultdict[object, list[Access]] = defaultdict(list)
        open_ended = []
        for site in self.sites:
            for receiver in site.receivers:
                if isinstance(receiver, Instance | ClassObject | Super):
                    if not getattr(receiver, "exact", False):
                        typed["is", receiver.cls].append(site)
                    for above in self._model.hierarchy.lineage(receiver.cls).classes:
                        typed["below", above].append(site)
                elif isinstance(receiver, Module):
                    typed[receiver.path].append(site)
                elif isinstance(receiver, Locals):
                    is_class = receiver.file.scopes[receiver.scope].kind == "class"
                    if is_class or receiver.scope == 0:
                        cls = Class(receiver.file, receiver.scope)
                        typed[("below", cls) if is_class else receiver.file.path].append(site)
            if _is_open(site.receivers) and any(
                isinstance(name, Spelling) and _tells(name) for name in site.names
            ):
                open_ended.append(site)
        return typed, open_ended

    def _others(self, file: File) -> Iterator[Access]:
        """Places that go through all of a namespace, and those that evaluate a string in one."""
        types, facts = self._model.types, file.facts
        for word in (*_LISTERS, *_TABLES, *_EVALUATORS):
            for mention in (*facts.names.get(word, ()), *facts.attributes.get(word, ())):
                for index in [mention] if word == "__dict__" else calls_of(file, mention):
                    args = getattr(file.exprs[index], "args", ())
                    if word in _LISTERS and args:
                        yield Access(file, index, types.value(file, args[0]), UNKNOWN, False)
                    elif word in _EVALUATORS:
                        is_own = len(args) == 1 and mention in facts.names.get(word, ())
                        if is_own and file.text(args[0]) is None:
                            yield Access(file, index, just(Module(file.path)), UNKNOWN, False)
                    elif not all(
                        _is_keyed(file, index, parent) for parent in file.parents(index) or [-1]
                    ):
                        tables = (
                            v.of for v in types.value(file, index) if isinstance(v, Namespace)
                        )
                        # An instance's own table holds none of its class's members.
                        owners = (
                            o for table in tables for o in table if not isinstance(o, Instance)
                        )
                        yield Access(file, index, frozenset(owners), UNKNOWN, False)


def _is_open(receivers: Values) -> bool:
    return any(isinstance(one, Unknown | Foreign | SomeModule) for one in receivers)


def _is_keyed(file: File, table: int, parent: int) -> bool:
    expr = file.expr(parent)
    if type(expr) is Attribute:
        return expr.name in KEYED_METHODS or expr.name == "update"
    return (type(expr) is Subscript and expr.value == table) or type(expr) is Operation
