"""Keys of a TypedDict that cannot follow its field."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.flow.nodes import Node
from migrate.index.facts import Call
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import UNKNOWN, Class, Collection, ExternalValue, Instance, Values
from migrate.models.stdlib import DATA_LOADERS
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.hints import MAP_KEY
from migrate.references import keys
from migrate.references.sinks import as_key


class TypedDicts:
    def __init__(self, proposal: Proposal, mentions: StringMentions) -> None:
        self._proposal, self._model, self._mentions = proposal, proposal.model, mentions

    def of_name(self, name: str) -> Iterator[Finding]:
        model = self._model
        for symbol in self._proposal.parameters(name):
            cls = Class(model.files[symbol.path], symbol.scope)
            if cls.body.kind == "class" and model.hierarchy.derives_from(cls, keys.TYPED_DICTS):
                yield from self._asked_of_unknown(symbol)
                yield from self._of_loaded_data(cls, symbol)

    def _asked_of_unknown(self, symbol: Symbol) -> Iterator[Finding]:
        for one in self._mentions.of(symbol.name):
            for sink in self._mentions.slice(one).sinks:
                use = as_key(sink)
                is_unknown = use and keys.tables(self._model, sink.file, use.container) & UNKNOWN
                if is_unknown or (
                    sink.how == "argument" and sink.file.last_name(sink.by) == "itemgetter"
                ):
                    message = (
                        f"this dict has no type, and may be the TypedDict with `{symbol.name}`"
                    )
                    yield self._proposal.refusal("data-key", sink.place, message, MAP_KEY, symbol)

    def _of_loaded_data(self, cls: Class, symbol: Symbol) -> Iterator[Finding]:
        """A TypedDict that describes loaded data cannot choose its keys."""
        model = self._model
        for file in model.files.load(model.search.matching(r"load|Reader|\.json\(")):
            for index, expr in enumerate(file.exprs):
                if type(expr) is Call and self._is_load(file, index):
                    if any(
                        self._describes(kinds, cls, set()) for kinds in self._declared(file, index)
                    ):
                        place = Place(file.path, file.line(index))
                        message = f"data from outside the code has the key `{symbol.name}`"
                        yield self._proposal.refusal("data-key", place, message, MAP_KEY, symbol)

    def _is_load(self, file: File, call: int) -> bool:
        called = file.last_name(call)
        values = (
            self._model.types.value(file, call) if "load" in called or "Reader" in called else ()
        )
        loaded = (one for one in values if isinstance(one, ExternalValue))
        return called == "json" or any(DATA_LOADERS.search(one.dotted) for one in loaded)

    def _declared(self, file: File, index: int) -> Iterator[Values]:
        """What annotations and casts say that a value is."""
        for sink in self._model.graph.forward([Node(file, index)]).sinks:
            call = sink.file.expr(sink.by) if sink.how == "argument" else None
            if sink.how == "declared":
                yield self._model.types.declared(sink.file, sink.by)
            elif type(call) is Call and sink.file.last_name(call.func) == "cast":
                yield self._model.types.declared(sink.file, call.args[0])

    def _describes(self, values: Values, cls: Class, seen: set[Class]) -> bool:
        model, inner = self._model, []
        for value in values:
            if isinstance(value, Collection):
                inner += [value.items, value.values]
            elif isinstance(value, Instance) and value.cls not in seen:
                seen.add(value.cls)
                classes = model.hierarchy.ancestry(value.cls).classes
                if cls in classes:
                    return True
                fields = (
                    (c.file, b[0].annotation) for c in classes for b in c.body.bindings.values()
                )
                inner += [model.types.declared(*field) for field in fields]
        return any(self._describes(one, cls, seen) for one in inner)
