"""Every call of a function or of a class, or else what may call it out of sight."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from migrate.flow.nodes import Sink
from migrate.index.facts import Attribute, Call
from migrate.index.file import File
from migrate.index.outline import is_special
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.inference import Inference
from migrate.infer.values import UNKNOWN, Class, ClassObject, External, Function
from migrate.models import liveness
from migrate.refactor.prune.members.deletions import obstacle
from migrate.refactor.prune.reach.edges import Level, ReachEdge, doubt_at

if TYPE_CHECKING:
    from migrate.refactor.prune.reach.graph import ReachGraph

_COPYING = ("__reduce__", "__reduce_ex__", "__getnewargs__", "__getnewargs_ex__")
_MAX_INFERRED_USES = 20
_LABELS = ("__name__", "__qualname__", "__module__")
_INITIALISES = r"\.__init__\b(?<!super\(\)\.__init__)"
_CALLS_A_TYPE = r"(?m)(?:__class__|type\((?:[^()]|\([^()]*\))*\))[ \t]*(?:[(#]|\r?$)"


class Caller(NamedTuple):
    file: File
    call: int
    is_partial: bool = False  # the function is the first argument, of `functools.partial`


Found = Caller | ReachEdge


class Callers:
    def __init__(self, graph: ReachGraph) -> None:
        self._graph, self._code, self._model = graph, graph.code, graph.code.model
        self.inference = cache(self._inference)
        self._found = cache(lambda file, scope: [*dict.fromkeys(self._find(file, scope))])

    def known(self, function: Function) -> list[Caller]:
        """A class's scope stands for the constructor that is made of its fields."""
        found = self._found(function.file, function.scope)
        return [one for one in found if isinstance(one, Caller)]

    def unknown(self, function: Function) -> Iterator[ReachEdge]:
        """The reasons why a function keeps its signature."""
        yield from self._by_nature(function)
        found = self._found(function.file, function.scope)
        yield from (one for one in found if isinstance(one, ReachEdge))
        for symbol in self._names(function):
            for edge in self._graph.edges(symbol, Level.UNPROVEN):
                is_doubt = edge.kind in ("use", "guess") and edge.level == Level.UNPROVEN
                if edge.kind == "rule" or is_doubt:
                    yield _through(symbol, edge)._replace(kind="rule", level=Level.UNPROVEN)
        file, own = function.file, function.file.symbol(function.scope)
        if file.scopes[own.scope].kind == "class" and not self._owner(function):
            yield from self._through_substitutes(own)

    def frameworks(self, function: Function) -> Iterator[ReachEdge]:
        """The test runner or framework that is sure to call a function. This takes no search."""
        symbol, roots = function.file.symbol(function.scope), self._graph.roots
        if self._is_judged(symbol):
            outline, line = self._code.outline(symbol.path), function.body.first_line
            is_method = symbol.scope and symbol.name != "__init__"
            edges = [*roots.kept(symbol, line), *roots.tests(symbol, line)]
            edges += self._graph.inheritance.overrides(symbol, line) if is_method else ()
            if reason := roots.framework(outline, symbol):
                edges.append(ReachEdge(None, Level.LIVE, symbol.path, line, reason))
            yield from (_through(symbol, edge) for edge in edges)

    def standing(self, function: Function) -> Iterator[ReachEdge]:
        """That outside code may call a function."""
        symbols = self._names(function)
        if self._owner(function) and function.body.kind == "function":
            symbols.append(function.file.symbol(function.scope))
        for symbol in symbols:
            line = self._code.outline(symbol.path).line(symbol)
            for edge in self._graph.api_reach.standing(symbol, line):
                yield _through(symbol, edge)

    def _inference(self, name: str) -> Inference:
        """Callers tell what an unknown receiver is, which is too slow for a common name."""
        is_common = any(islice(self._model.attributes_named(name), _MAX_INFERRED_USES, None))
        return self._model.types if is_common else self._model.interprocedural

    def slot(self, function: Function) -> list[Function]:
        """The function with its overloads, stubs and overrides, and with what it overrides."""
        file, hierarchy = function.file, self._model.hierarchy
        symbols = [symbol := file.symbol(function.scope)]
        if self._is_judged(symbol):
            symbols += self._graph.twins(symbol)
        if file.scopes[symbol.scope].kind == "class" and not is_special(symbol.name):
            cls = Class(file, symbol.scope)
            symbols += hierarchy.overridden(cls, symbol.name)
            symbols += (
                other.member(symbol.name) for other in hierarchy.relatives(cls, symbol.name)
            )
        return [
            Function(home, binding.value)
            for one in dict.fromkeys(symbols)
            for home in [self._model.files[one.path]]
            for binding in home.scopes[one.scope].bindings.get(one.name, ())
            if binding.kind == "function"
        ]

    def _owner(self, function: Function) -> Class | None:
        """The class that is called to run a function."""
        file = function.file
        if function.body.kind == "class":
            return Class(file, function.scope)
        cls = Class(file, file.enclosing(function.scope))
        return cls if function.body.name == "__init__" and cls.body.kind == "class" else None

    def _constructed(self, cls: Class, function: Function) -> list[Class]:
        """The classes whose constructor takes a function's parameters."""
        constructors = self._model.calls.constructors
        return [
            one
            for one in (cls, *self._model.hierarchy.subclasses(cls))
            if one == cls
            or any(
                (made.file, made.scope) == (function.file, function.scope)
                or made.body.kind == function.body.kind == "class"
                for made in constructors(one)
            )
        ]

    def _is_judged(self, symbol: Symbol) -> bool:
        return symbol in self._code.outline(symbol.path).made

    def _names(self, function: Function) -> list[Symbol]:
        """The definitions and imports by which a function is called."""
        owner = self._owner(function)
        called = self._constructed(owner, function) if owner else [function]
        symbols = filter(self._is_judged, (one.file.symbol(one.scope) for one in called))
        return [a for s in symbols for a in ([s] if s.scope else self._graph.uses.aliases(s))]

    def _by_nature(self, function: Function) -> Iterator[ReachEdge]:
        file, body, model = function.file, function.body, self._model
        owner, around, reasons = self._owner(function), file.enclosing(function.scope), []
        if frozen := self._code.paths.frozen(file.path):
            reasons.append(frozen)
        if is_special(body.name) and not owner:
            reasons.append(f"belongs to `{body.name}`, which Python calls")
        if file.scopes[around].kind == "class" and not self._is_judged(file.symbol(function.scope)):
            reasons.append("belongs to a class that is made inside a function")
        for name in model.decorators(file, function.scope) if body.kind == "function" else ():
            if name not in liveness.SIGNATURE_BLIND_DECORATORS:
                reasons.append(f"may be needed by the decorator `{name}`")
        for cls in self._constructed(owner, function) if owner else ():
            ancestry = model.hierarchy.ancestry(cls)
            for base in ancestry.external:
                if base not in liveness.SIGNATURE_BLIND_BASES:
                    reasons.append(f"may be given or kept by the base class `{base}`")
            for hook in (name for name in _COPYING for c in ancestry.classes if c.defines(name)):
                reasons.append(f"may be given by `{hook}`")
        return (doubt_at(file.path, body.first_line, reason) for reason in reasons)

    def _find(self, file: File, scope: int) -> Iterator[Found]:
        function, symbol = Function(file, scope), file.symbol(scope)
        if owner := self._owner(function):
            yield from self._of_class(owner, function)
        elif file.scopes[symbol.scope].kind == "function":
            for read in file.reads(symbol.name, symbol.scope):
                yield from self._at(file, read)
        else:
            for user, read in self._reads(self._names(function) or [symbol]):
                yield from self._at(user, read)

    def _reads(self, symbols: list[Symbol]) -> Iterator[tuple[File, int]]:
        """Also the stores, which put another function in its place."""
        model, wanted = self._model, set(symbols)
        for name in dict.fromkeys(symbol.name for symbol in symbols):
            paths = model.search.files_containing(name)
            found = [*model.reads(name, wanted, model.may_read(name, wanted, paths))]
            for file, index in model.attributes_named(name):
                if getattr(file.exprs[index], "stored", None) is not None:
                    target = model.types.members.of_attribute(file, index)
                    if target.unknown or not wanted.isdisjoint(target.symbols):
                        found.append((file, index))
            yield from (read for read in found if not self._is_ruled_out(*read, wanted))

    def _is_ruled_out(self, file: File, index: int, wanted: set[Symbol]) -> bool:
        if type(file.exprs[index]) is not Attribute:
            return False
        if not self._model.types.members.of_attribute(file, index).unknown:
            return False
        target = self.inference(file.last_name(index)).members.of_attribute(file, index)
        return not target.unknown and wanted.isdisjoint(target.symbols)

    def _through_substitutes(self, method: Symbol) -> Iterator[ReachEdge]:
        """A fake that takes the place of an object gets the same arguments."""
        cls = Class(self._model.files[method.path], method.scope)
        hierarchy = self._model.hierarchy
        for other in self._model.classes_defining(method.name):
            if cls in hierarchy.related(other) or other in hierarchy.related(cls):
                continue
            if self._graph.escapes.may_stand_in(other, method):
                reason = f"is taken by `{other.body.name}` too, which may stand in for its class"
                yield doubt_at(other.file.path, other.body.first_line, reason)

    def _at(self, file: File, read: int) -> Iterator[Found]:
        calls = list(calls_of(file, read))
        yield from (Caller(file, call) for call in calls)
        for parent in () if calls else file.parents(read):
            if type(user := file.exprs[parent]) is Attribute and user.name in _LABELS:
                return
            if self._is_partial(file, parent, read):
                yield Caller(file, parent, is_partial=True)
                return
        if not calls:
            reason = f"belongs to `{file.last_name(read)}`, which is used as a value here"
            yield from obstacle(self._code, file, read, reason)

    def _is_partial(self, file: File, index: int, held: int) -> bool:
        call = file.exprs[index]
        if type(call) is not Call or call.args[:1] != [held]:
            return False
        return self._model.types.value(file, call.func) == {External("functools.partial")}

    def _of_class(self, cls: Class, function: Function) -> Iterator[Found]:
        model, title = self._model, cls.body.name
        made = self._constructed(cls, function)
        for file, read in self._reads(self._names(function)):
            yield from (Caller(file, call) for call in calls_of(file, read))
        sinks, escapes = model.slices.class_object(cls)
        for sink in sinks:
            if sink.how == "called" and len(sink.path) == 1:
                yield Caller(sink.file, sink.by)
            elif self._may_call(sink):
                reason = f"belongs to `{title}`, which is used as a value here"
                yield from obstacle(self._code, sink.file, sink.by, reason)
        for escape in escapes:
            if escape.library not in liveness.SIGNATURE_BLIND_BASES:
                reason = f"belongs to `{title}`, which goes to {escape.reason} here"
                yield doubt_at(escape.file.path, escape.place.line, reason)
        yield from self._by_objects(cls, made)
        near = dict.fromkeys(c.file for one in made for c in self._family(one))
        for file in dict.fromkeys((*near, *model.files.load(model.search.matching(_INITIALISES)))):
            for index in file.facts.attributes.get("__init__", ()):
                if file in near or not model.types.members.of_attribute(file, index).unknown:
                    yield from self._of_initialiser(file, index, function, made)

    def _family(self, cls: Class) -> list[Class]:
        return [*self._model.hierarchy.related(cls), *self._model.hierarchy.subclasses(cls)]

    def _of_initialiser(
        self, file: File, index: int, function: Function, made: list[Class]
    ) -> Iterator[Found]:
        """`super().__init__(...)`, `Base.__init__(self, ...)` and the like."""
        if function.body.kind == "function":
            target = self._model.types.members.of_attribute(file, index)
            if target.unknown or function.file.symbol(function.scope) in target.symbols:
                yield from self._at(file, index)
        elif scope := file.around(file.scope_of(index), "class"):
            if not set(made).isdisjoint(self._model.hierarchy.ancestry(Class(file, scope)).classes):
                yield from self._at(file, index)

    def _may_call(self, sink: Sink) -> bool:
        """Whether code that the graph does not enter may call a class, or read its signature."""
        file, by = sink.file, sink.file.expr(sink.by)
        if sink.how == "receiver" and type(by) is Attribute:
            return by.name == "__signature__"
        if sink.how != "argument":
            return False
        is_followed = not self._model.graph.arguments.callees(file, sink.by).summaries
        return not is_followed and file.last_name(sink.by) not in liveness.HOLDING_CALLS

    def _by_objects(self, cls: Class, made: list[Class]) -> Iterator[Found]:
        """`type(x)(...)` and `x.__class__(...)`, also by way of a variable."""
        model, related = self._model, {*made, *self._model.hierarchy.related(cls)}
        for file, call in self._calling_types:
            values = model.types.value(file, getattr(file.exprs[call], "func", -1)) or UNKNOWN
            if all(isinstance(value, ClassObject) for value in values):
                is_called = any(getattr(value, "cls", None) in related for value in values)
            else:
                sinks = self._code.objects(cls).sinks
                is_called = any((sink.file, sink.by) == (file, call) for sink in sinks)
            if is_called:
                yield Caller(file, call)

    @cached_property
    def _calling_types(self) -> list[tuple[File, int]]:
        found: list[tuple[File, int]] = []
        for file in self._model.files.load(self._model.search.matching(_CALLS_A_TYPE)):
            typed = (c for n in file.facts.names.get("type", ()) for c in calls_of(file, n))
            for index in (*typed, *file.facts.attributes.get("__class__", ())):
                copies = (r for s, name, _ in file.bound_to(index) for r in file.reads(name, s))
                found += ((file, call) for one in (index, *copies) for call in calls_of(file, one))
        return found


def _through(function: Symbol, edge: ReachEdge) -> ReachEdge:
    return edge._replace(reason=f"belongs to `{function.name}`, which {edge.reason}")
