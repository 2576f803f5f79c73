"""Every place in a file that spells a name, each with what it refers to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrate import models
from migrate.index.facts import Attribute, Binding, Call, Import, Name, Text, position
from migrate.index.facts import column_of as column
from migrate.index.facts import line_of as line
from migrate.index.file import File
from migrate.index.search import word_pattern
from migrate.index.symbols import NOWHERE, Occurrence, Resolution, Symbol
from migrate.infer import frameworks
from migrate.infer.values import Class, Function
from migrate.resolve.namespaces import module_symbol

if TYPE_CHECKING:
    from migrate.references.model import Model

# Special methods that array libraries call with keywords.
_PROTOCOL_KEYWORDS = {
    "__array__": ("dtype", "copy"),
    "__array_ufunc__": ("out", "where", "axis", "dtype", "keepdims"),
    "__array_namespace__": ("api_version",),
    "__dlpack__": ("stream", "max_version", "dl_device", "copy"),
}


def occurrences(model: Model, file: File, name: str) -> Iterator[Occurrence]:
    path, facts = file.path, file.facts
    defined = set()
    for number, scope in enumerate(file.scopes):
        for binding in scope.bindings.get(name, ()):
            if binding.kind != "import":
                defined.add(binding.at)
                target = family_by_definition(model, file, Symbol(path, number, name), binding)
                yield Occurrence(path, binding.at, name, "definition", target, is_store=True)
    for number, entry in enumerate(facts.imports):
        if name in (entry.name, entry.alias, *entry.module.split(".")):
            yield from _in_import(model, file, number, entry, name)
    for index in facts.names.get(name, ()):
        expr = file.exprs[index]
        assert type(expr) is Name
        yield Occurrence(path, expr.at, name, "name", model.names.of_name(file, index), index)
    for index in facts.attributes.get(name, ()):
        yield _attribute(model, file, index)
    for index in facts.keywords.get(name, ()):
        call = file.exprs[index]
        assert type(call) is Call
        target = model.keywords.target(file, index, name)
        if target.is_doubtful:
            target = model.interprocedural_keywords.target(file, index, name)
        at = next(keyword.at for keyword in call.keywords if keyword.name == name)
        yield Occurrence(path, at, name, "keyword", target, index)
    yield from (found for found in _in_strings(model, file, name) if found.at not in defined)


def family_by_definition(
    model: Model, file: File, symbol: Symbol, binding: Binding | None
) -> Resolution:
    """A definition, and those that must keep its name whether or not anything uses them."""
    scope, name = file.scopes[symbol.scope], symbol.name
    found = [Resolution.of(symbol, *_in_twin(model, file, symbol))]
    if name.startswith("__") and name.endswith("__"):
        found.append(Resolution(outside="Python's special names"))
    elif scope.kind == "class" and not name.startswith("__"):
        found.append(_same_slot(model, Class(file, symbol.scope), name))
    elif binding is not None and binding.kind == "parameter":
        found.append(_same_parameter(model, file, symbol))
    found.append(frameworks.definition_target(model, file, symbol))
    return Resolution.union(found)


def _attribute(model: Model, file: File, index: int) -> Occurrence:
    expr = file.exprs[index]
    assert type(expr) is Attribute
    target = model.types.members.of_attribute(file, index)
    if target.unknown:
        target = model.interprocedural.members.of_attribute(file, index)
    for scope in file.classes if expr.stored is not None else ():
        if index in (file.scopes[scope].attributes or {}).get(expr.name, ()):
            own = family_by_definition(model, file, Symbol(file.path, scope, expr.name), None)
            target = Resolution.union([target, own])
            return Occurrence(file.path, expr.at, expr.name, "definition", target, index, True)
    return Occurrence(
        file.path, expr.at, expr.name, "attribute", target, index, expr.stored is not None
    )


def _in_twin(model: Model, file: File, symbol: Symbol) -> list[Symbol]:
    path = model.modules.twin(file.path)
    twin = model.files.get(path) if path else None
    if twin is None:
        return []
    owner = file.owner(symbol.scope)
    return [
        Symbol(twin.path, number, symbol.name)
        for number in range(len(twin.scopes))
        if twin.has_member(number, symbol.name) and twin.owner(number) == owner
    ]


def _same_slot(model: Model, cls: Class, name: str) -> Resolution:
    hierarchy = model.hierarchy
    symbols, outside = hierarchy.overridden(cls, name), hierarchy.library_owner(cls, name)
    if hierarchy.is_protocol(cls):
        needed = [member for member in cls.body.bindings if not member.startswith("__")]
        symbols += [
            other.member(name)
            for other in model.classes_defining(name)
            if all(not hierarchy.member(other, member).is_empty for member in needed)
        ]
        outside = outside or model.passed_modules.owner_of(name, needed)
    return Resolution(frozenset(symbols), outside, hierarchy.ancestry(cls).is_open)


def _same_parameter(model: Model, file: File, symbol: Symbol) -> Resolution:
    """The parameter in overloads and in overridden methods, since one call may reach them all."""
    body, name = file.scopes[symbol.scope], symbol.name
    parameter = next(p for p in body.parameters if p.name == name)
    if body.kind != "function":
        return NOWHERE
    function, outside = file.symbol(symbol.scope), ""
    if name in _PROTOCOL_KEYWORDS.get(body.name, ()):
        return Resolution(outside=f"the protocol of `{body.name}`")
    functions = {function}
    for index in (getattr(file.expr(d), "func", d) for d in body.decorators):
        if type(entry := file.expr(index)) is Attribute and entry.name == "register":
            generics = model.types.value(file, entry.value)  # of `singledispatch`
            functions.update(g.file.symbol(g.scope) for g in generics if isinstance(g, Function))
    is_method = file.scopes[function.scope].kind == "class"
    if (
        is_method
        and parameter.kind in ("either", "keyword")
        and body.name not in ("__init__", "__new__")
    ):
        cls = Class(file, function.scope)
        if parameter != body.parameters[0]:
            # Searching for mixins costs too much for a name as common as `forward`.
            above = model.hierarchy.ancestry(cls).classes[1:]
            functions.update(c.member(body.name) for c in above if c.defines(body.name))
            if model.hierarchy.is_protocol(cls):
                functions.update(_same_slot(model, cls, body.name).symbols)
            bases = model.hierarchy.ancestry(cls).external
            is_private = re.match("_[^_]", body.name)  # only the library's own calls then count
            takers = (
                b
                for b in bases
                if b not in models.KNOWN_MEMBERS
                and (
                    (model.library.takes(b, name, body.name) and not is_private)
                    or model.library.calls_with(b, body.name, name)
                )
            )
            outside = next((f"{base}.{body.name}" for base in takers), "")
    symbols = []
    for one in functions:
        home = model.files[one.path]
        for binding in home.scopes[one.scope].bindings.get(one.name, ()):
            if binding.kind == "function":
                if any(p.name == name for p in home.scopes[binding.value].parameters):
                    symbols.append(Symbol(one.path, binding.value, name))
    return Resolution(frozenset(symbols), outside)


def _in_import(
    model: Model, file: File, number: int, entry: Import, name: str
) -> Iterator[Occurrence]:
    path = file.path
    home = (file.scopes[entry.scope].outer or {}).get(entry.bound, entry.scope)
    bound = Symbol(path, home, entry.bound)
    local = Resolution.of(bound, *_in_twin(model, file, bound))
    if entry.name == name:
        source = model.names.imported(file, entry)
        if source.unknown:
            source = Resolution(source.symbols.union(model.globals_named(name, imports=False)))
        target = Resolution.union([source, local]) if entry.bound == name else source
        yield Occurrence(path, entry.at, name, "import", target)
    if entry.alias == name:
        bindings = file.scopes[home].bindings[name]
        at = next(b.at for b in bindings if b.kind == "import" and b.value == number)
        is_own = name != (entry.name or entry.module)
        yield Occurrence(
            path, at, name, "definition" if is_own else "import", local, is_store=is_own
        )
    parts = entry.module.split(".")
    if name in parts:
        modules = model.modules.resolve(path, entry.module, entry.level)
        start = entry.start + len("from") if entry.name else entry.at
        places = _positions(model, path, name, start, None)
        for step in (step for step, part in enumerate(parts) if part == name):
            above = model.modules.above(modules, entry.module, len(parts) - 1 - step)
            outside = "" if modules else ".".join(parts[: step + 1])
            target = Resolution(frozenset(map(module_symbol, above)), outside)
            if step == 0 and not entry.name and not entry.alias:
                target = Resolution.union([target, local])
            yield Occurrence(path, next(places, start), name, "import", target)


def _in_strings(model: Model, file: File, name: str) -> Iterator[Occurrence]:
    word = word_pattern(name)
    for index in file.facts.texts:
        text = file.exprs[index]
        assert type(text) is Text
        if name not in text.value or text.role == "docstring":
            continue
        for number, found in enumerate(word.finditer(text.value)):
            target, is_store, also = model.strings.meaning(file, index, name, found.start())
            if not target.is_empty:
                places = list(_positions(model, file.path, name, text.at, text.end))
                # The pieces of an f-string share its extent, and escapes may hide a word.
                is_plain = len(places) == len(word.findall(text.value))
                at = places[number] if is_plain else text.at
                yield Occurrence(file.path, at, name, "text", target, index, is_store, also)


def _positions(model: Model, path: str, name: str, start: int, end: int | None) -> Iterator[int]:
    source = model.files.source(path)
    first = source.offset(line(start), column(start))
    last = len(source.code) if end is None else source.offset(line(end), column(end))
    for found in word_pattern(name).finditer(source.code, first, last):
        yield position(*source.position(found.start()))
