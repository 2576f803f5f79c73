"""Strings that refer to definitions, told from data by where they go."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from migrate.flow.nodes import KEY, VALUE, Mutation, Node, Sink, Slice, Vertex, parameter_nodes
from migrate.flow.text import MARK, marked
from migrate.index.facts import Attribute, Call, Definition, Mapping, Operation, Template, Text
from migrate.index.file import File
from migrate.index.symbols import ANYWHERE, Data, Resolution, Symbol
from migrate.infer import frameworks
from migrate.infer.calls import calls_of
from migrate.infer.frameworks.framework import Word
from migrate.infer.values import Class, Function, Instance, Module, just
from migrate.references import keys
from migrate.references.dotted import DOTTED, dotted_parts, path_target
from migrate.references.keywords import AS_KEY, FORWARDED
from migrate.references.sinks import Meaning, Sinks, as_key

if TYPE_CHECKING:
    from migrate.references.model import Model

_NAME_LIST = re.compile(r"[\w,\s]+")
_MOCKED = re.compile(r"\w+(?:\.\w+)*\.(?:return_value|side_effect)")
_TITLED = frozenset({"TypeVar", "NewType", "ParamSpec", "TypeVarTuple", "TypeAliasType"})
_TO_SLOTS = ("argument", "index", "operand", "stored")
_FILLING = ("format", "format_map", "substitute", "safe_substitute")


class Strings:
    def __init__(self, model: Model) -> None:
        self._model, self.sinks = model, Sinks(model)
        self._in_keys, self.key_of = cache(self._find_in_keys), cache(self._key_of)
        self.at_sink = cache(self._at_sink)

    def meaning(self, file: File, index: int, name: str, offset: int) -> Meaning:
        """What the word at an offset of a string refers to. An empty target means data."""
        text = file.exprs[index]
        assert type(text) is Text
        value = text.value
        if text.role == "docstring":
            return Meaning()
        if field := self._format_field(file, index, name, offset):
            return Meaning(field)
        if text.role == "message":
            return Meaning()
        if frameworks.is_title(self._model, file, index):
            return Meaning()
        word = Word(file, index, value[:offset], name, value[offset + len(name) :])
        if text.role == "data" and (known := frameworks.string_target(self._model, word)):
            return Meaning(known)
        is_listed = value == name or index in (file.exports or {}).get(name, ())
        if is_listed and (own := self._declared(file, index, name)):
            return Meaning(own)
        if (
            _MOCKED.fullmatch(value)
            and not offset
            and not path_target(self._model, file, index, name, offset)
        ):
            return Meaning(ANYWHERE)
        if value != name and (path := path_target(self._model, file, index, name, offset)):
            return Meaning(path)
        if not (_NAME_LIST.fullmatch(value) or DOTTED.fullmatch(value)):
            return Meaning()
        found = self.slice(file, index, name, offset)
        if value == name and (entries := _as_any_entry(file, index, found)):
            found = self._model.graph.forward(entries, marked(name, name))
        return self._followed(found, name)

    def slice(self, file: File, index: int, name: str, offset: int = 0) -> Slice:
        """All that may happen to the word at an offset of a string."""
        text = marked(file.text(index) or name, name, offset)
        return self._model.graph.forward([Node(file, index)], text)

    def as_key(self, starts: Iterable[Vertex], name: str) -> Resolution:
        """What a key of these dicts refers to: parameters, fields, attributes; else it is data."""
        return self.past_kwargs(self._in_keys(tuple(starts), name), name)

    def past_kwargs(self, found: Resolution, name: str) -> Resolution:
        """With each `**kwargs` among the symbols replaced by what its key comes to be."""
        pending = [symbol for symbol in found.symbols if symbol.name == FORWARDED]
        seen, parts = set(pending), [found]
        while pending:
            kwargs = pending.pop()
            function = Function(self._model.files[kwargs.path], kwargs.scope)
            starts = parameter_nodes(function, function.body.parameters[-1].name, (KEY,))
            parts.append(self._in_keys(tuple(starts), name))
            fresh = {symbol for symbol in parts[-1].symbols if symbol.name == FORWARDED} - seen
            seen |= fresh
            pending += fresh
        if not seen:
            return found
        whole = Resolution.union(part._replace(symbols=part.symbols - seen) for part in parts)
        return Resolution(outside=AS_KEY) if whole.is_empty else whole

    def dotted(self, importer: str, text: str) -> Iterator[tuple[int, Resolution]]:
        return dotted_parts(self._model, importer, text)

    def _find_in_keys(self, starts: tuple[Vertex, ...], name: str) -> Resolution:
        sinks = self._model.graph.forward(starts, marked(name, name)).sinks
        spelling = (sink for sink in sinks if sink.text and sink.text.before == name)
        found = Resolution.union(self.sinks.meaning(sink, name).target for sink in spelling)
        return Resolution(outside=AS_KEY) if found.is_empty else found

    def _key_of(self, file: File, container: int, name: str, is_store: bool = False) -> Resolution:
        """What `container["name"]` refers to, also by what else is done with the dict."""
        model = self._model
        found = [self.past_kwargs(keys.in_table(model, file, container, name), name)]
        starts: list[Vertex] = [*keys.origins(model, keys.tables(model, file, container))]
        if is_store:
            starts.append(Mutation(file, container, (KEY,)))
        if starts and (passed := self.as_key(starts, name)).outside != AS_KEY:
            found.append(passed)
        target = Resolution.union(found)
        return Resolution(outside=AS_KEY) if target.is_empty else target

    def _at_sink(self, sink: Sink, name: str) -> Meaning:
        """What a name is at a sink. A key is also what it is elsewhere in the dict's life."""
        meaning = self.sinks.meaning(sink, name)
        target = self.past_kwargs(meaning.target, name)
        if (use := as_key(sink)) and not use.is_store:
            keyed = self.key_of(sink.file, use.container, name)
            if keyed.symbols or keyed.is_doubtful:
                return Meaning(Resolution.union([target, keyed]))
        return meaning._replace(target=target)

    def named_at(self, sink: Sink, name: str) -> Meaning:
        """What a word of the string that is followed names at a sink, if it stands there alone."""
        before, after = sink.text or ("", "")
        if sink.how in _TO_SLOTS and sink.held >= 0 and KEY not in sink.path:
            head, is_marked, tail = after.partition(name + MARK)
            word = Word(sink.file, sink.held, head, name, tail)
            if is_marked and (known := frameworks.string_target(self._model, word)):
                return Meaning(known)
        if before == name:
            return self.at_sink(Sink(*sink[:5]), name)
        if sink.how != "argument" or sink.path or name + MARK not in after:
            return Meaning()
        site = self._model.sites.at(sink.file, sink.by)
        if site is None and _NAME_LIST.fullmatch(before):  # a library may split it
            return self.sinks.meaning(sink, name) if not as_key(sink) else Meaning()
        is_path = DOTTED.fullmatch(before) and sink.file.last_name(sink.by) == "attrgetter"
        return Meaning(ANYWHERE) if site and is_path else Meaning()

    def _followed(self, found: Slice, name: str) -> Meaning:
        """A string refers if it definitely comes to name something. Then guesses count too."""
        meanings = [(sink, self.named_at(sink, name)) for sink in found.sinks]
        naming = [(s, m) for s, m in meanings if m.target.outside != AS_KEY or m.target.symbols]
        definite = Resolution.union(m.target for sink, m in naming if sink.is_definite)
        if definite.is_empty or (isinstance(definite.outside, Data) and not definite.symbols):
            return Meaning()
        target = Resolution.union(meaning.target for _, meaning in naming)
        also = {meaning.also for sink, meaning in meanings if sink.is_definite}
        return Meaning(
            target._replace(outside="") if target.outside == AS_KEY else target,
            any(meaning.is_store for _, meaning in meanings),
            "lookup" if "lookup" in also else "output" if "output" in also else "",
        )

    def _declared(self, file: File, index: int, name: str) -> Resolution | None:
        """`__all__`, `__match_args__`, a lazy module's table, and the title of a made type."""
        model, scope = self._model, file.scope_of(index)
        if index in (file.exports or {}).get(name, ()):
            return model.types.members.target(just(Module(file.path)), name)
        for parent in file.parents(index):
            made = [
                n
                for n in (parent + 1,)
                if n < len(file.exprs) and type(file.exprs[n]) is Definition
            ]
            if file.last_name(parent) in _TITLED or made:
                for home, bound, _ in file.bound_to(made[0] if made else parent):
                    if bound == name:
                        return Resolution.of(Symbol(file.path, home, name))
            if any(bound == "__match_args__" for _, bound, _ in file.bound_to(parent)):
                return model.hierarchy.member(Class(file, scope), name)
        hooks = file.scopes[0].bindings.get("__getattr__", ())
        if hooks and (scope == 0 or any(hook.value == scope for hook in hooks)):
            if exported := model.globals_named(name, imports=False):
                return Resolution.of(Symbol(file.path, 0, name), *exported)
        return None

    def _format_field(self, file: File, index: int, name: str, offset: int) -> Resolution | None:
        """`"{0.name}"`, and `"{name}"` or `"%(name)s"` filled from a namespace."""
        value = file.text(index) or ""
        before, after = value[:offset], value[offset + len(name) :]
        if any(type(file.exprs[parent]) is Template for parent in file.parents(index)):
            return None
        is_braced = after[:1] in ("}", "!", ":", ".", "[")
        is_member = is_braced and re.search(r"(?<!\{)\{\w*(?:\.\w+|\[\w+\])*\.$", before)
        is_key = before.endswith(("%(", "$")) or (is_braced and re.search(r"(?<!\{)\{$", before))
        is_item = after[:1] == "]" and re.search(r"(?<!\{)\{\w*\[$", before)
        if not (is_member or is_key or is_item):
            return None
        found, sinks = [], self.slice(file, index, name, offset).sinks
        made = [Node(s.file, s.by) for s in sinks if s.file.last_name(s.by) == "Template"]
        for sink in (*sinks, *self._model.graph.forward(made).sinks):
            if is_member and sink.how == "receiver" and sink.file.last_name(sink.by) in _FILLING:
                return ANYWHERE
            for table in filling_tables(sink, name, with_keywords=bool(is_item)):
                served = self._through_getitem(sink.file, table, name)
                found.append(served if served.symbols else self.key_of(sink.file, table, name))
        target = Resolution.union(found)
        return target if target.symbols else None

    def _through_getitem(self, file: File, table: int, name: str) -> Resolution:
        """What a key is to the `__getitem__` of the project's own objects."""
        model = self._model
        objects = frozenset(v for v in keys.tables(model, file, table) if isinstance(v, Instance))
        hooks = model.calls.functions(model.types.members.value(objects, "__getitem__"))
        starts = [
            node
            for hook in hooks
            for parameter in hook.body.parameters[1:2]
            for node in parameter_nodes(hook, parameter.name)
        ]
        return self._followed(model.graph.forward(starts, marked(name, name)), name).target


def filling_tables(sink: Sink, name: str, *, with_keywords: bool = False) -> list[int]:
    """The expressions that are asked for a field, where a template is filled."""
    by, tables = sink.file.expr(sink.by), []
    if sink.how == "operand" and type(by) is Operation and by.op == "%":
        tables = by.operands[1:]
    elif sink.how == "receiver" and type(by) is Attribute and by.name in _FILLING:
        for call in map(sink.file.expr, calls_of(sink.file, sink.by)):
            if type(call) is Call and all(k.name != name for k in call.keywords):
                given = (k.value for k in call.keywords if with_keywords or not k.name)
                tables += [*call.args, *given]
    return tables


def _as_any_entry(file: File, key: int, found: Slice) -> list[Node]:
    """In `{"small": {"size": 1}, "large": {"size": 9}}`, an entry that is never picked is one
    more of the same kind, and so goes where the others do.
    """
    if found.escapes or any(len(sink.path) < 2 for sink in found.sinks):
        return []
    inner = (one for one in file.parents(key) if key in getattr(file.exprs[one], "keys", ()))
    tables = (p for one in inner for p in file.parents(one) if type(file.exprs[p]) is Mapping)
    return [Node(file, table, (VALUE, KEY)) for table in tables]
