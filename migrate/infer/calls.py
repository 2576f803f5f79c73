"""Calls tied to functions: who calls what, and which parameter gets which argument."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from migrate.index.facts import Attribute, Call, Derived, Subscript
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import (
    NOTHING,
    UNKNOWN,
    Class,
    ClassObject,
    Function,
    Instance,
    Value,
    Values,
    just,
)

if TYPE_CHECKING:
    from migrate.infer.program import Program

# Past these, callers and callees count as unknown.
_MAX_MENTIONS = 100  # of a function's name in code
_MAX_NAMESAKES = 100  # methods of one name

Site = tuple[File, int]


class Calls:
    def __init__(self, model: Program) -> None:
        self._model = model
        self._sites = model.memo.cached(self._find_sites, lambda _: ([], False))
        self.methods_named = cache(self._methods_named)
        self._is_common = cache(lambda symbol: self._count(symbol, self._may_read(symbol)))

    def _find_sites(self, symbol: Symbol) -> tuple[list[Site], bool]:
        """The calls of a function or class by its name, and whether there can be no others.

        Of a very common name, those near the definition: namesakes elsewhere must not hide them.
        """
        paths, is_all = self._may_read(symbol), not self._is_common(symbol)
        if not is_all:
            near = self._model.near([symbol], paths)
            paths = [symbol.path] if self._count(symbol, near) else near
        sites: list[Site] = []
        for file, read in self._model.reads(symbol.name, {symbol}, paths):
            calls = list(calls_of(file, read))
            sites += [(file, call) for call in calls]
            is_value = file.parents(read) or file.bound_to(read) or read in file.returners
            is_all = is_all and (bool(calls) or not is_value)
        return sites, is_all

    def decorated(self, function: Function) -> Values | None:
        """What a decorator is put on, unknown if it has other uses too. None for no decorator."""
        model, file = self._model, function.file
        symbol, maker = file.symbol(function.scope), file.enclosing(function.scope)
        is_made = file.scopes[maker].kind == "function"
        if is_made:  # `@retry(3)` applies the function that `retry` returns
            own = file.reads(symbol.name, maker)
            if not own or set(own) != set(file.scopes[maker].returned):
                return None
            symbol = file.symbol(maker)
        paths = model.search.files_containing(symbol.name)
        if not model.search.matching(rf"@[\w.]*{symbol.name}\b", paths) or self._is_common(symbol):
            return None
        found: set[Value] = set()
        for user, read in model.reads(symbol.name, {symbol}, paths):
            applied = set(calls_of(user, read)) if is_made else {read}
            under = [n for n, s in enumerate(user.scopes) if applied.intersection(s.decorators)]
            for number in under:
                is_class = user.scopes[number].kind == "class"
                found.add(ClassObject(Class(user, number)) if is_class else Function(user, number))
            if not under or user.scopes[under[0]].decorators[-1] not in applied:
                found |= UNKNOWN
        return frozenset(found)

    def passed(self, function: Function, name: str) -> tuple[list[Site], bool]:
        """What callers give for a parameter, and whether that is all that it can get."""
        file, body = function.file, function.body
        owner = file.enclosing(function.scope)
        if body.kind != "function" or not self._model.keeps_function(function):
            return [], False
        symbol = file.symbol(function.scope)
        if body.name == "__init__" and file.scopes[owner].kind == "class":
            if self._model.hierarchy.has_subclass(Class(file, owner)):
                return [], False
            symbol = file.symbol(owner)
        elif body.name.startswith("__") and body.name.endswith("__"):
            return [], False
        (sites, is_all), given = self._sites(symbol), list[Site]()
        has_default = any(p.name == name and p.default is not None for p in body.parameters)
        for caller, index in sites:
            call = caller.exprs[index]
            assert type(call) is Call
            found = [
                (caller, argument)
                for argument in (*call.args, *(keyword.value for keyword in call.keywords))
                for callee, parameter in self.receiving(caller, index, argument)
                if (callee.file, callee.scope, parameter) == (file, function.scope, name)
            ]
            is_all = is_all and (bool(found) or (has_default and not _unpacks(caller, call)))
            given += found
        return given, is_all

    def receiving(self, file: File, index: int, argument: int) -> Iterator[tuple[Function, str]]:
        """The parameters that get one argument of a call. A class's scope stands for its fields."""
        call = file.exprs[index]
        assert type(call) is Call
        keywords = [k.name for k in call.keywords if k.value == argument and k.name]
        positions = [number for number, one in enumerate(call.args) if one == argument]
        callees = self._model.types.value(file, call.func)
        func = file.expr(call.func)
        if callees & UNKNOWN and type(func) is Attribute:
            callees |= self.methods_named(func.name) or NOTHING
        for function in self.functions(callees):
            if function.body.kind == "class":
                fields = self.fields(Class(function.file, function.scope))
                names = [*keywords, *(fields[n] for n in positions if n < len(fields))]
            else:
                parameters = function.body.parameters[function.bound :]
                ordered = [p.name for p in parameters if p.kind in ("positional", "either")]
                star = [p.name for p in parameters if p.kind == "*"]
                names = [p.name for p in parameters if p.name in keywords]
                for number in positions:
                    names += ordered[number : number + 1] or star
            yield from ((function, name) for name in names)

    def functions(self, callees: Values) -> list[Function]:
        """The project's code that calling these runs first.

        In a fixed order, so that a flow which runs out of steps stops at the same place each time.
        """
        return sorted(self._functions(callees), key=lambda f: (f.file.path, f.scope, f.bound))

    def _functions(self, callees: Values) -> Iterator[Function]:
        for callee in callees:
            if isinstance(callee, Function):
                yield callee
            elif isinstance(callee, ClassObject):
                yield from self.constructors(callee.cls)
            elif isinstance(callee, Instance):
                methods = self._model.types.members.value(just(callee), "__call__")
                yield from (method for method in methods if isinstance(method, Function))

    def constructors(self, cls: Class) -> Iterator[Function]:
        hierarchy = self._model.hierarchy
        for special in ("__new__", "__init__"):
            classes = hierarchy.ancestry(cls).classes
            for above in classes:
                bindings = [b for b in above.body.bindings.get(special, ()) if b.kind == "function"]
                if bindings and above != cls:  # a base that is defined twice may be either
                    same = above.file.symbol(above.scope)
                    twins = (c for c in classes if c != above and c.file.symbol(c.scope) == same)
                    found = (b for twin in twins for b in twin.body.bindings.get(special, ()))
                    bindings += [binding for binding in found if binding.kind == "function"]
                if bindings:
                    yield from (Function(above.file, binding.value, True) for binding in bindings)
                    break
                if special == "__init__" and hierarchy.has_fields(above) and _has_init(above):
                    yield Function(above.file, above.scope)
                    if above.body.decorators:  # a model, unlike a dataclass, inherits `__init__`
                        break

    def fields(self, cls: Class) -> list[str]:
        hierarchy = self._model.hierarchy
        names = (
            name
            for above in reversed(hierarchy.ancestry(cls).classes)
            for name in above.body.bindings
            if self._model.is_field(above, name)
        )
        return list(dict.fromkeys(names))

    def _methods_named(self, name: str) -> Values | None:
        """The functions and methods of a name. None if there are too many."""

        def defined(file: File) -> list[Function]:
            return [
                Function(file, number, file.scopes[file.enclosing(number)].kind == "class")
                for number, scope in enumerate(file.scopes)
                if scope.kind == "function" and scope.name == name
            ]

        model = self._model
        paths = model.search.matching(rf"def[\s\\]+{name}\b", model.search.files_containing(name))
        if model.is_common(paths, _MAX_NAMESAKES, defined, f"def {name}"):
            return None
        return frozenset(method for file in model.files.load(paths) for method in defined(file))

    def _count(self, symbol: Symbol, paths: list[str]) -> bool:
        name = symbol.name

        def mentions(file: File) -> list[int]:
            is_seen = file.path == symbol.path or (not symbol.scope and name in file.imported_names)
            bare = file.facts.names.get(name, ()) if is_seen else ()
            return [*bare, *file.facts.attributes.get(name, ())]

        return self._model.is_common(paths, _MAX_MENTIONS, mentions, name)

    def _may_read(self, symbol: Symbol) -> list[str]:
        model, name = self._model, symbol.name
        if symbol.scope > 0:  # other files get at it only as an attribute
            return sorted({symbol.path, *model.with_attribute(name)})
        return model.may_read(name, {symbol}, model.search.files_containing(name))


def calls_of(file: File, index: int) -> Iterator[int]:
    """The calls whose callee is this expression, also as `kernel[grid](...)`."""
    for parent in file.parents(index):
        expr = file.exprs[parent]
        if type(expr) is Call and expr.func == index:
            yield parent
        elif type(expr) is Subscript and expr.value == index:
            yield from calls_of(file, parent)


def _has_init(cls: Class) -> bool:
    """Whether a class with fields surely gets a constructor made for it."""
    calls = map(cls.file.expr, cls.body.decorators)
    return not any(k.name == "init" for c in calls if type(c) is Call for k in c.keywords)


def _unpacks(file: File, call: Call) -> bool:
    starred = any(isinstance(file.expr(argument), Derived) for argument in call.args)
    return starred or any(keyword.name is None for keyword in call.keywords)
