"""Deleting the statements that give a value to an attribute or a local that nothing reads."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator

from migrate.index.facts import Binding, Call, Import, line_of
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import (
    Allocation,
    ExternalInstance,
    ExternalValue,
    Function,
    Instance,
    Unknown,
    Value,
)
from migrate.models import liveness
from migrate.models.summaries import METHODS
from migrate.refactor.prune.members.deletions import Deletion, Nodes, Step, Trees, holding, start_of
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import doubt_at

_KEEPS_ALIVE = re.compile(
    r"(?i)alive|garbage|lifetime|(?<![a-z])(?:gc|refs?|references?|keep|hold|retain)(?![a-z])"
)
MAY_KEEP_ALIVE = "may be there to keep its value alive here"


class Stores:
    def __init__(self, code: Code, trees: Trees) -> None:
        self._code, self._model, self._trees = code, code.model, trees

    def of_local(self, symbol: Symbol) -> Iterator[Step]:
        file = self._model.files[symbol.path]
        for binding in file.scopes[symbol.scope].bindings[symbol.name]:
            if binding.kind == "import":
                yield from self._import(file, file.facts.imports[binding.value])
            elif binding.kind == "function":
                yield from self._definition(file, binding)
            elif binding.kind != "parameter":
                yield from self.at(file, binding.at, symbol.name, binding.value)

    def at(
        self, file: File, at: int, name: str, value: int, *, is_forced: bool = False
    ) -> Iterator[Step]:
        """One store, by the position of its name. `is_forced` drops even a value with an effect."""
        nodes, path, line = self._trees.of(file), file.path, line_of(at)
        statement = nodes.statement(at)
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
        inner = [node for node in holding(nodes.tree, at) if isinstance(node, ast.expr)][:1]
        target = next((node for node in inner if node in targets), None)
        if frozen := self._code.paths.frozen(path):
            yield doubt_at(path, line, f"is set here, in a file that {frozen}")
        elif not isinstance(statement, ast.Assign | ast.AnnAssign) or not isinstance(
            target, ast.Name | ast.Attribute
        ):
            yield doubt_at(path, line, "is set here by a statement that does more")
        elif nodes.has_effect(getattr(target, "value", None)):
            yield doubt_at(path, line, "is set here on an object whose working out has an effect")
        else:
            acts = not is_forced and nodes.has_effect(statement.value)
            if not is_forced and self._keeps_alive(file, statement, name, value, acts=acts):
                yield doubt_at(path, line, MAY_KEEP_ALIVE)
            if acts or len(targets) > 1:
                spans = map(nodes.span, (target, getattr(statement, "annotation", None)))
                yield Deletion("target", path, start_of(target), tuple(spans))
            else:
                yield Deletion("statement", path, start_of(statement), (nodes.span(statement),))

    def emptied(self, store: Deletion, going: Collection[Deletion]) -> Iterator[Deletion]:
        """The statements around a deletion that have nothing left to do."""
        nodes = self._trees.of(self._model.files[store.path])
        gone: set[tuple[str, int]] = {(one.kind, one.at) for one in going}
        for node in holding(nodes.tree, store.at):
            if isinstance(node, ast.If | ast.Assign) and _is_idle(nodes, node, gone):
                yield Deletion("statement", store.path, start_of(node), (nodes.span(node),))
                return

    def _import(self, file: File, entry: Import) -> Iterator[Step]:
        around = list(holding(self._trees.of(file).tree, entry.at))
        own = self._trees.of(file).statement(entry.at)
        assert own is not None
        block = next((body for one in around if own in (body := getattr(one, "body", []))), [own])
        # Only earlier neighbours count, or two imports would each go for the sake of the other.
        earlier = {one.lineno for one in block[: block.index(own)] if type(one) is type(own)}
        sure = (
            other
            for other in file.facts.imports
            if line_of(other.at) in earlier
            or not (other.scope or other.is_lazy or file.is_conditional(line_of(other.at)))
        )
        effects = self._code.import_effects
        stays = effects.has_effect(file.path, entry) and effects.lost(file.path, entry, sure, set())
        if any(isinstance(node, ast.Try) for node in around):
            yield doubt_at(file.path, line_of(entry.at), "may be imported here as a test")
        yield Deletion("marked" if stays else "import", file.path, entry.at)

    def _definition(self, file: File, binding: Binding) -> Iterator[Step]:
        nodes = self._trees.of(file)
        node = nodes.statement(binding.at)
        assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        defaults = (*node.args.defaults, *node.args.kw_defaults)
        if node.decorator_list or any(map(nodes.has_effect, defaults)):
            yield doubt_at(file.path, node.lineno, "has a header that may have an effect")
        yield Deletion("statement", file.path, start_of(node), (nodes.span(node),))

    def _keeps_alive(
        self, file: File, statement: ast.stmt, name: str, value: int, *, acts: bool
    ) -> bool:
        if value < 0:
            return False
        rows = self._code.rows(file.path)[max(statement.lineno - 2, 0) : statement.end_lineno]
        if _KEEPS_ALIVE.search(" ".join([name, *(row.partition("#")[2] for row in rows)])):
            return True
        return self.holds_resource(file, value, acts=acts)

    def holds_resource(self, file: File, value: int, *, acts: bool = False) -> bool:
        """Whether something may happen when the last reference to a value goes."""
        call = file.expr(value)
        if type(call) is Call and acts:
            callees = self._model.types.value(file, call.func)
            is_builtin = file.last_name(call.func) in METHODS
            if not is_builtin and any(isinstance(one, Unknown) for one in callees):
                return True
        elif type(call) is Call:
            return False  # what a pure call makes has no other holder, and nothing to close
        return any(self._is_resource(one) for one in self._model.interprocedural.value(file, value))

    def _is_resource(self, value: Value, *, is_item: bool = False) -> bool:
        model = self._model
        if isinstance(value, ExternalInstance | ExternalValue):
            maker = value.dotted.partition("()")[0]
            is_builtin = maker.startswith("builtins.") and maker != "builtins.open"
            is_shared_memory = maker.startswith(("torch.", "numpy.", "ctypes."))
            return is_shared_memory or not (
                is_builtin or maker in liveness.PURE_CALLS or maker in liveness.PLAIN_DATA
            )
        if isinstance(value, Instance):
            has_finaliser = bool(model.hierarchy.member(value.cls, "__del__").symbols)
            return has_finaliser or self._is_weakly_held(value)
        if isinstance(value, Allocation) and not is_item:
            items = model.types.containers.elements(frozenset([value]))
            return any(self._is_resource(item, is_item=True) for item in items)
        return isinstance(value, Function) and bool(model.search.files_containing("weakref"))

    def _is_weakly_held(self, value: Instance) -> bool:
        holders = set(self._model.search.files_containing("weakref"))
        sinks, escapes = self._code.objects(value.cls) if holders else ((), ())
        is_lost = any(escape.is_past_bound for escape in escapes)
        return is_lost or any(sink.file.path in holders for sink in sinks)


def _is_idle(nodes: Nodes, node: ast.stmt, gone: set[tuple[str, int]]) -> bool:
    if ("statement", start_of(node)) in gone or isinstance(node, ast.Pass):
        return True
    if isinstance(node, ast.Assign):
        is_bare = all(("target", start_of(target)) in gone for target in node.targets)
        return is_bare and not nodes.has_effect(node.value)
    return (
        isinstance(node, ast.If)
        and all(_is_idle(nodes, inner, gone) for inner in (*node.body, *node.orelse))
        and not nodes.has_effect(node.test)
    )
