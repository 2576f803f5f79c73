"""Which files' computed names may concern a definition: those that its owner or its name gets to.

A sweep and a question about one symbol go by the same ties, and the latter reads no other file.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

from migrate.flow.nodes import Node, Spelling
from migrate.flow.text import HOLE, MARK, fits, patterns
from migrate.index.facts import Attribute, Call, Operation, Template, Text, children
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Class
from migrate.models.reflection import ATTRIBUTE_SINKS
from migrate.refactor.prune.reach.code import Code

# A word that stands beside a field, a `+` or a separator, as in `f"on{x}"` or `"_done"`.
_PIECE = re.compile(
    rb"""["'}%](?=\w)(?:(?<=\})|(?<=%)[sd]|(?<=\+.)|(?<=\+ .)|(?=_)"""
    rb"""|(?=\w++(?:[{%]|["'][\s)]*\+|(?<=_)["'])))(\w++)(?=[{%"'])"""
)
_FIELD = re.compile(r"\{[^{}]*\}|%(?:\(\w*\))?[sdr]")
# A lookup of a name that is joined of variables alone, as in `getattr(x, f"{verb}_{noun}")`.
_JOINING = (
    r"""attr\((?:[^(),]|\([^()]*\))*+,\s*"""
    r"""(?:f?["'](?:_|%s|\{[^{}]*\})*+["']|[\w.]+\s*\+\s*(?!["']_*[^\W_]))"""
)
_SHORTEST_INFIX = 3


class Ties:
    def __init__(self, code: Code, reached_by_module: Callable[[str], Iterable[str]]) -> None:
        self._code, self._model = code, code.model
        self._of_module = cache(lambda module: {module, *reached_by_module(module)})
        self._of_objects, self._titles = cache(self._follow_objects), cache(self._find_titles)
        self._of_pieces, self._is_field = cache(self._follow_pieces), cache(self._has_field)

    def paths(self, symbol: Symbol) -> set[str] | None:
        """At least the files that are tied to a definition. None if all are."""
        if (found := self.paths_of_name(symbol)) is None:
            return None
        if cls := self._class_of(symbol):
            reached, holders = self._of_objects(cls)
            naming = map(self._model.search.files_containing, holders | self._titles(cls))
            found = found.union(reached, *naming)
        return found.union(self._by_frame, self._of_modules(symbol))

    def paths_of_name(self, symbol: Symbol) -> set[str] | None:
        """Of those, at least the ones that its name may get to."""
        search, name = self._model.search, symbol.name
        if self._is_field(name) or (followed := self._of_pieces(name)) is None:
            return None
        found = {symbol.path, *followed, *self._joining, *search.files_containing(name)}
        for affix in _affixes(name):
            found.update(self._quoting.get(affix, ()))
        if self._has_namesake(symbol):
            found.update(search.files_with_text(".__name__"))
        return found

    def holds(self, file: File, symbol: Symbol) -> bool:
        """Whether a file is tied to a definition. What is cheap to tell comes first."""
        cls = self._class_of(symbol)
        if file.has_name("__globals__") or (cls and _has_any(file, self._titles(cls))):
            return True
        if self._spells(file, symbol):
            return True
        if cls:
            reached, holders = self._of_objects(cls)
            if file.path in reached or _has_any(file, holders):
                return True
        return file.path in self._of_modules(symbol) or self.holds_name(file, symbol)

    def holds_name(self, file: File, symbol: Symbol) -> bool:
        """Whether its name may get to a file."""
        if self._spells(file, symbol) or self._is_field(symbol.name):
            return True
        return (followed := self._of_pieces(symbol.name)) is None or file.path in followed

    def _spells(self, file: File, symbol: Symbol) -> bool:
        if file.path == symbol.path or _has_any(file, {symbol.name}):
            return True
        if self._has_affix(file, symbol.name) or self._joins(file):
            return True
        return "__name__" in file.facts.attributes and self._has_namesake(symbol)

    def _class_of(self, symbol: Symbol) -> Class | None:
        return Class(self._model.files[symbol.path], symbol.scope) if symbol.scope else None

    def _of_modules(self, symbol: Symbol) -> set[str]:
        starring = () if symbol.scope else self._code.starring(symbol)
        return self._of_module(symbol.path).union(*(self._of_module(f.path) for f in starring))

    def _find_titles(self, cls: Class) -> set[str]:
        """The names of the classes whose objects may have a class's members."""
        hierarchy = self._model.hierarchy
        related = (cls, *hierarchy.related(cls), *hierarchy.subclasses(cls))
        return {one.body.name for one in related}

    def _follow_objects(self, cls: Class) -> tuple[set[str], set[str]]:
        """The files that a class's objects get to and, if they escape, the names that hold them."""
        sinks, escapes = self._code.objects(cls)
        holders = set()
        for sink in sinks if escapes else ():
            if sink.how == "returned":
                holders.add(sink.file.scopes[sink.by].name)
            elif sink.how == "stored" and type(by := sink.file.expr(sink.by)) is Attribute:
                holders.add(by.name)
        holders = {name for name in holders if name.isidentifier() and not name.endswith("__")}
        return {sink.file.path for sink in sinks}, holders

    def _has_namesake(self, symbol: Symbol) -> bool:
        """Whether the `__name__` of another definition may pick this one."""
        model, name = self._model, symbol.name
        if self._code.outline(symbol.path).is_import(symbol):
            return False
        return len([*model.classes_defining(name), *model.globals_named(name, imports=False)]) > 1

    def _has_field(self, name: str) -> bool:
        """The names of one class's fields may be looked up on any other object."""
        return any(
            name in (cls.body.attributes or ())
            or any(b.kind in ("assign", "declare") for b in cls.body.bindings.get(name, ()))
            for cls in self._model.classes_defining(name)
        )

    def _has_affix(self, file: File, name: str) -> bool:
        """Whether a string holds the name, or is its start or its end."""
        affixes = _affixes(name)
        texts = (file.text(index) or "" for index in file.facts.texts)
        return any(text.lstrip("^") in affixes for text in texts) or any(
            one.file is file for one in self._code.texts.holding(name)
        )

    def _joins(self, file: File) -> bool:
        return file.path in self._joining and any(
            type(file.expr(index)) in (Template, Operation, Call)
            for site in self._model.sites.of(ATTRIBUTE_SINKS, [file.path])
            for index in site.names
        )

    def _follow_pieces(self, name: str) -> set[str] | None:
        """The files where a string that is built on a part of a name may be that name."""
        found = set()
        for file, index, text in self._strings_with_piece(name):
            found.add(file.path)
            sinks, escapes = self._code.graph.forward(
                [Node(file, index)], Spelling(text, text + MARK)
            )
            if any(one.is_past_bound and _may_be(one.text, name) for one in escapes):
                return None
            found.update(sink.file.path for sink in sinks if _may_be(sink.text, name))
        return found

    def _strings_with_piece(self, name: str) -> Iterator[tuple[File, int, str]]:
        spans = ((a, b) for a in range(len(name)) for b in range(a + _SHORTEST_INFIX, len(name)))
        parts = {*_affixes(name), *(name[start:end] for start, end in spans)} - {name}
        parts = {part for part in parts if part.strip("_")}
        paths = {path for part in parts for path in self._pieces.get(part, ())}
        for file in self._model.files.load(sorted(paths)):
            for index in file.facts.texts:
                text = file.exprs[index]
                if type(text) is Text and text.role == "data":
                    pieces = [*filter(None, _FIELD.split(text.value))]
                    if pieces and parts.intersection(pieces) and all(p in name for p in pieces):
                        if self._builds(file, index, name):
                            yield file, index, text.value

    def _builds(self, file: File, index: int, name: str) -> bool:
        """Whether a string is joined to others, so that the result may start or end a name."""
        for parent in file.parents(index):
            if type(user := file.exprs[parent]) is Template or getattr(user, "op", "") == "+":
                # What an attribute holds is costly to infer, and is seldom one literal.
                parts = children(user)
                if any(type(file.expr(part)) is Attribute for part in parts):
                    built = ["".join(file.text(part) or HOLE for part in parts)]
                else:
                    built = patterns(self._model.types.value(file, parent))
                return any(
                    fits(one + HOLE, name) or (not one.endswith(HOLE) and fits(HOLE + one, name))
                    for one in built
                )
        text = file.text(index) or ""
        return text.strip("_") != text or bool(_FIELD.search(text))

    @cached_property
    def _pieces(self) -> dict[str, list[str]]:
        return self._by_word(_PIECE)

    @cached_property
    def _quoting(self) -> dict[str, list[str]]:
        return self._by_word(re.compile(rb"""["']\^?(\w++)\\?(?=["'])"""))

    def _by_word(self, pattern: re.Pattern[bytes]) -> dict[str, list[str]]:
        tree, found = self._model.tree, defaultdict(list)
        for path in tree.python_paths():
            if not tree.is_oversized(path):
                for word in set(pattern.findall(tree.searchable(path))):
                    found[word.decode()].append(path)
        return found

    @cached_property
    def _joining(self) -> frozenset[str]:
        return frozenset(self._model.search.matching(_JOINING))

    @cached_property
    def _by_frame(self) -> list[str]:
        """Any function leads to its module's names."""
        return self._model.search.files_containing("__globals__")


def _affixes(name: str) -> set[str]:
    return {part for at in range(len(name)) for part in (name[: at + 1], name[at:])}


def _has_any(file: File, words: set[str]) -> bool:
    """Whether the code has one of some names, or defines a class that is called so."""
    titles = (file.scopes[scope].name for scope in file.classes)
    return any(map(file.has_name, words)) or not words.isdisjoint(titles)


def _may_be(text: Spelling | None, name: str) -> bool:
    return text is not None and fits(text.before, name)
