"""Where a value goes, through variables, containers and calls, and what is done with it.

Inference looks back from a use; this looks ahead from a string, a dict or a new object.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from migrate.index.facts import (
    OPAQUE,
    SLICE,
    Attribute,
    Call,
    ContainerLiteral,
    Derived,
    Mapping,
    Operation,
    Subscript,
    Template,
    integer_of,
)
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Class, Function
from migrate.models.stdlib import KEYED_METHODS

if TYPE_CHECKING:
    from migrate.infer.program import Program

_MAX_STEPS = 1500
_MAX_FILES = 25  # that hold the name of a variable, attribute or function on the way
_PASSING = frozenset({"copy", "deepcopy", "cast", "dict", "OrderedDict", "MappingProxyType"})
_LISTING = frozenset({"list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", "chain"})

# How the value is held, outermost first: as an item, a dict's key or value, a tuple's nth part,
# or as what a class or function makes.
Wrap = tuple[Literal["item", "key", "value", "maker"] | int, ...]
How = Literal[
    "argument",  # of the call `by`
    "unpacked",  # with `**` into the call `by`
    "receiver",  # of the attribute `by`
    "index",  # of the subscript `by`
    "indexed",  # by the subscript `by`
    "compared",  # in the operation `by`
    "formatted",  # in the f-string or operation `by`
    "declared",  # to be of the annotation `by`
    "stored",  # in the attribute or item `by`, or in the class attribute that `by` is the value of
    "lost",  # it goes where it cannot be followed
    # Only prune's flow of objects reports these. `by` is the scope of the function or class.
    "returned",
    "inherited",
    "described",  # it stands in a function's header, or in a class's own statements
]


class Use(NamedTuple):
    how: How
    file: File
    by: int
    held: int  # the expression that holds the value there
    wrap: Wrap


class Step(NamedTuple):
    file: File
    expr: int
    wrap: Wrap = ()
    calls: tuple[tuple[File, int], ...] = ()  # entered on the way, so a result goes back there


class Flow:
    def __init__(
        self, model: Program, max_steps: int = _MAX_STEPS, max_files: int = _MAX_FILES
    ) -> None:
        self._model, self._max_steps, self._max_files = model, max_steps, max_files
        self._instances: dict[Class, list[Use]] = {}

    def uses(self, starts: Iterable[Step]) -> list[Use]:
        pending, found = list(starts), []
        seen = set(pending)
        lost: set[Wrap] = set()  # past the limit there may be thousands, and one of a kind tells it
        for done, step in enumerate(pending):  # the nearest first, should the steps run out
            if done > self._max_steps and step.wrap in lost:
                continue
            if done > self._max_steps or len(step.wrap) > 4 or len(step.calls) > 6:
                if step.expr not in step.file.returners:  # a result may have a known taker
                    lost.add(step.wrap)
                found.append(_use("lost", step, step.expr))
                continue
            for result in self.onward(step):
                if isinstance(result, Use):
                    found.append(result)
                elif result not in seen:
                    seen.add(result)
                    pending.append(result)
        return found

    def from_parameter(self, function: Function, name: str, wrap: Wrap) -> list[Step]:
        file = function.file
        return [Step(file, read, wrap) for read in file.reads(name, function.scope)]

    def from_holder(self, step: Step) -> Iterator[Step]:
        """The other reads of the variable or attribute that an expression reads."""
        file, path = step.file, step.file.path_of(step.expr)
        name = path.rpartition(".")[2]
        table = file.facts.attributes if "." in path else file.facts.names
        scope = file.scope_of(step.expr)
        if "." in path:
            others = [other for other in table.get(name, ()) if file.path_of(other) == path]
        else:
            others = [
                r
                for home in file.declaring_scopes(name, scope, step.expr)
                for r in file.reads(name, home)
            ]
        return (step._replace(expr=other) for other in others if other != step.expr)

    def instances(self, cls: Class) -> list[Use]:
        """What is done with the objects that the project makes of a class."""
        if cls not in self._instances:
            self._instances[cls] = self.uses(self._made(cls))
        return self._instances[cls]

    def _made(self, cls: Class) -> list[Step]:
        starts = [
            Step(file, call)
            for file, call in self._model.calls.sites(cls.file.symbol(cls.scope))[0]
        ]
        for number, scope in enumerate(cls.file.scopes):
            if scope.parameters and cls.file.enclosing(number) == cls.scope:
                starts += self.from_parameter(
                    Function(cls.file, number), scope.parameters[0].name, ()
                )
        return starts

    def class_object(self, cls: Class) -> list[Use]:
        """What is done with a class itself."""
        symbol = cls.file.symbol(cls.scope)
        paths = self._model.search.files_containing(symbol.name)
        near = paths if len(paths) <= self._max_files else [symbol.path]
        return self.uses(Step(*read) for read in self._model.reads(symbol.name, {symbol}, near))

    def onward(self, step: Step) -> Iterator[Step | Use]:
        file, index = step.file, step.expr
        for scope, name, binding in file.bound_to(index):
            if binding.annotation != OPAQUE:
                yield _use("declared", step, binding.annotation)
            if file.scopes[scope].kind == "class":
                yield _use("stored", step, index)
            yield from self._variable(step, Symbol(file.path, scope, name), binding.since)
        if index in file.returners:
            yield from self._returned(step, Function(file, file.returners[index]))
        for parent in file.parents(index):
            yield from self._into(step, parent)

    def _variable(self, step: Step, symbol: Symbol, since: int) -> Iterator[Step | Use]:
        file, scope = step.file, step.file.scopes[symbol.scope]
        if scope.kind in ("module", "class"):
            yield from self._shared(step, symbol.name, {symbol})
            return
        bindings = scope.bindings[symbol.name]
        for read in file.reads(symbol.name, symbol.scope):
            is_direct = file.runs_with(file.exprs[read].scope, symbol.scope)  # type: ignore[union-attr]
            reaching = file.reaching(bindings, symbol.scope, read) if is_direct else bindings
            if any(binding.since == since for binding in reaching):
                yield step._replace(expr=read)

    def _shared(self, step: Step, name: str, symbols: set[Symbol]) -> Iterator[Step | Use]:
        paths = self._model.search.files_containing(name)
        if len(paths) > self._max_files:
            paths = self._model.may_read(name, symbols, paths)
        if len(paths) > self._max_files:
            paths = [step.file.path]
            yield _use("lost", step, step.expr)
        for file, read in self._model.reads(name, symbols, paths):
            yield Step(file, read, step.wrap)

    def _returned(self, step: Step, function: Function) -> Iterator[Step | Use]:
        file, body = function.file, function.body
        wrap: Wrap = ("item", *step.wrap) if step.expr in body.yielded else step.wrap
        if body.returns != OPAQUE:
            yield Use("declared", file, body.returns, step.expr, wrap)
        if step.calls:
            yield Step(*step.calls[-1], wrap, step.calls[:-1])
        elif (
            body.kind != "function"
            or len(self._model.search.files_containing(body.name)) > self._max_files
        ):
            yield _use("lost", step, step.expr)
        elif any("property" in file.last_name(d).lower() for d in body.decorators):
            yield from self._shared(
                step._replace(wrap=wrap), body.name, {file.symbol(function.scope)}
            )
        else:
            sites, is_all = self._model.calls.sites(file.symbol(function.scope))
            yield from (Step(caller, call, wrap) for caller, call in sites)
            if not sites or not is_all:
                yield _use("lost", step, step.expr)

    def _into(self, step: Step, parent: int) -> Iterator[Step | Use]:
        file, index, wrap, _ = step
        expr = file.exprs[parent]
        top, rest = wrap[:1], wrap[1:]

        def to(*outer: Literal["item", "key", "value"] | int, inner: Wrap = wrap) -> Step:
            return step._replace(expr=parent, wrap=(*outer, *inner))

        match expr:
            case ContainerLiteral(kind=kind, items=items):
                yield to(items.index(index) if kind == "tuple" and len(items) > 1 else "item")
            case Mapping(keys=keys, values=values):
                is_spread = index in values and keys[values.index(index)] is None
                yield to() if is_spread else to("key" if index in keys else "value")
            case Derived(how="enter" | "instance"):
                yield to()
            case Derived(how=how, index=part) if top and top != ("value",):
                if how != "part" or not isinstance(top[0], int) or top[0] == part or part < 0:
                    yield to(inner=rest)
            case Operation(op="==" | "in"):
                yield _use("compared", step, parent)
            case Operation(op="%", operands=[_, right]) if right == index:
                yield _use("formatted", step, parent)
            case Operation(op=op) if op == "or" or wrap:
                yield to()
            case Operation() | Template():
                yield _use("formatted", step, parent)
            case Subscript():
                yield from self._subscript(step, parent, expr)
            case Attribute(stored=stored) if stored == index:
                if expr.annotation != OPAQUE:
                    yield _use("declared", step, expr.annotation)
                yield _use("stored", step, parent)
                target = self._model.types.members.of_attribute(file, parent)
                yield from self._shared(step, expr.name, set(target.symbols))
            case Attribute():
                yield _use("receiver", step, parent)
                yield from _from_method(step, parent, expr.name)
            case Call(func=func) if func != index:
                yield from self._argument(step, parent, expr)

    def _subscript(self, step: Step, parent: int, expr: Subscript) -> Iterator[Step | Use]:
        top = step.wrap[:1]
        if step.expr == expr.value:
            yield _use("indexed", step, parent)
            is_other_part = (
                top
                and isinstance(top[0], int)
                and (integer_of(expr.index) or 0) >= 0 > expr.index + 9
            )
            is_other_part = is_other_part and top != (integer_of(expr.index),)
            if expr.index == SLICE:
                yield step._replace(expr=parent)
            elif top and top != ("key",) and not is_other_part and expr.stored is None:
                yield step._replace(expr=parent, wrap=step.wrap[1:])
            return
        is_key = step.expr == expr.index
        if is_key:
            yield _use("index", step, parent)
        if expr.stored == step.expr:
            yield _use("stored", step, parent)
        if expr.stored is not None:
            wrap: Wrap = ("key" if is_key else "value", *step.wrap)
            yield from self.from_holder(step._replace(expr=expr.value, wrap=wrap))

    def _parametrized(self, step: Step, mark: int, naming: int) -> Iterator[Step | Use]:
        """pytest hands each row's values to the test's parameters."""
        file, row = step.file, step.wrap[1:]
        listed = [naming, *getattr(file.expr(naming), "items", ())]
        names = " ".join(filter(None, map(file.text, listed))).replace(",", " ").split()
        tests = [Function(file, n) for n, s in enumerate(file.scopes) if mark in s.decorators]
        if len(names) > 1 and row:
            names, row = names[row[0] : row[0] + 1] if isinstance(row[0], int) else names, row[1:]
        if not (tests and names and tests[0].body.kind == "function"):
            yield _use("lost", step, step.expr)
        for test in tests:
            for name in names:
                yield from self.from_parameter(test, name, row)

    def _argument(self, step: Step, parent: int, call: Call) -> Iterator[Step | Use]:
        file, index, wrap, calls = step
        keyword = next((k for k in call.keywords if k.value == index), None)
        called, func = file.last_name(call.func), file.expr(call.func)
        is_unpacked = keyword is not None and keyword.name is None
        is_positional = keyword is None or is_unpacked
        if type(func) is Attribute and called in ("append", "add", "extend", "update"):
            added: Wrap = ("item", *wrap) if called in ("append", "add") else wrap
            yield from self.from_holder(step._replace(expr=func.value, wrap=added))
        if called == "parametrize" and call.args[1:2] == [index] and wrap:
            yield from self._parametrized(step, parent, call.args[0])
        elif called in _PASSING:
            yield step._replace(expr=parent, wrap=wrap if is_positional else ("value", *wrap))
        elif called in _LISTING and wrap[:1] not in ((), ("value",)):
            yield step._replace(expr=parent, wrap=("item", *wrap[1:]))
        elif called in ("enumerate", "zip") and wrap and index in call.args:
            part = 1 if called == "enumerate" else call.args.index(index)
            yield step._replace(expr=parent, wrap=("item", part, *wrap[1:]))
        elif is_unpacked:
            yield _use("unpacked", step, parent)
        else:
            yield _use("argument", step, parent)
            for function, name in self._model.calls.receiving(file, parent, index):
                body = function.body
                if name not in body.bindings:  # a field, set by a generated constructor
                    continue
                if body.kind == "class":
                    yield from self._shared(
                        step, name, {Symbol(function.file.path, function.scope, name)}
                    )
                    continue
                if (annotation := body.bindings[name][0].annotation) != OPAQUE:
                    yield Use("declared", function.file, annotation, OPAQUE, wrap)
                is_star = any(p.name == name and p.kind == "*" for p in body.parameters)
                for start in self.from_parameter(
                    function, name, ("item", *wrap) if is_star else wrap
                ):
                    yield start._replace(calls=(*calls, (file, parent)))


def _use(how: How, step: Step, by: int) -> Use:
    return Use(how, step.file, by, step.expr, step.wrap)


def _from_method(step: Step, method: int, name: str) -> Iterator[Step]:
    top, rest = step.wrap[:1], step.wrap[1:]
    wraps: dict[tuple[str, Wrap], Wrap] = {
        ("items", ("key",)): ("item", 0, *rest),
        ("items", ("value",)): ("item", 1, *rest),
        ("keys", ("key",)): ("item", *rest),
        ("values", ("value",)): ("item", *rest),
        ("pop", ("item",)): rest,
        ("split", ()): ("item",),
        ("copy", top): step.wrap,
        **{(keyed, ("value",)): rest for keyed in KEYED_METHODS},
    }
    if (name, top) in wraps:
        for call in step.file.parents(method):
            if type(expr := step.file.exprs[call]) is Call and expr.func == method:
                yield step._replace(expr=call, wrap=wraps[name, top])
