"""Which names a library reads off what it is given, by the sources and sinks in its own code."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, get_args

from migrate import models
from migrate.index.facts import Attribute, Call, Operation, Subscript, Template, children
from migrate.index.file import File
from migrate.models.library import Aspect
from migrate.models.reflection import ATTRIBUTES, CALLS, METHODS, RECEIVER, Entry

if TYPE_CHECKING:
    from migrate.resolve.library import Library
    from migrate.resolve.library_reader import Found

_CALLS = {dotted.rpartition(".")[2]: entry for dotted, entry in CALLS.items()}
_CALLS |= {name: entry for name, entry in METHODS.items() if entry.kind == "table"}
_MEMBERS: tuple[Aspect, ...] = ("fields", "attributes", "methods")
_HINTS: tuple[Aspect, ...] = ("fields", "annotations")
# What each source or sink of the catalogue shows of its owner: by its word, else by its kind.
_SHOWS: dict[str, tuple[Aspect, ...]] = {
    **dict.fromkeys(("vars", "__dict__", "list", "pairs"), _MEMBERS),
    **dict.fromkeys(("table", "fields"), _HINTS),
    **dict.fromkeys(("_fields", "_asdict", "asdict", "model_dump"), ("fields",)),
    **dict.fromkeys(
        ("__annotations__", "get_type_hints", "get_annotations"), (*_HINTS, "parameters")
    ),
    **dict.fromkeys(("__globals__", "f_globals", "f_locals", "globals", "locals"), ()),
    **dict.fromkeys(("__slots__", "__match_args__", "object", "__kwdefaults__"), ()),
    "__members__": ("enums",),
    "signature": ("parameters", "annotations"),
    "title": ("class", "function"),
    "get": ("lookups",),
}
# Copying, comparing and showing an object depend on no name in particular.
_PLUMBING = re.compile(
    r"__(?:[gs]etstate|reduce(?:_ex)?|(?:deep)?copy|eq|ne|hash|repr|str|dir|\w*attr\w*|rich\w*)__"
    r"|_?(?:copy|clone)"
)
_MESSAGES = re.compile(r"\w*(?:Error|Exception|Warning)|warn\w*|debug|info|error|print|getLogger")
_SELECTS_METHODS = ("callable", "ismethod", "isfunction", "isroutine", "FunctionType", "MethodType")
_CLASS = re.compile(r"type|__class__|self|\w*(?:cls|class|klass)_?")
_SELF = ("self", "cls")


class Reading(NamedTuple):
    """Why a library counts as reading names."""

    evidence: str  # empty if a model says so


class Site(NamedTuple):
    file: File
    expr: int
    owner: int
    word: str

    @property
    def reading(self) -> Reading:
        return Reading(f"`{self.word}` at {self.file.path}:{self.file.line(self.expr)}")


class LibraryReflection:
    """A model answers first. Without one, code that cannot be read counts as reading all."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.of_argument, self.of_subclass = cache(self._of_argument), cache(self._of_subclass)
        self._anywhere = cache(self._find_anywhere)

    def _of_argument(self, dotted: str, aspect: Aspect) -> Reading | None:
        """A library may keep what it is given, so all its code counts, and that which it wraps."""
        if (known := models.names_read(dotted)) is not None:
            return Reading("") if aspect in known else None
        found = self._library.nearest_definitions(dotted)
        if unread := self._unread(dotted, found):
            return unread
        wrapped = (e.module for one in found for e in one.file.facts.imports if not e.level)
        return self._in_any([dotted, *filter(self._library.is_installed, wrapped)], aspect)

    def _of_subclass(self, base: str, aspect: Aspect) -> Reading | None:
        """What a base class does with `self`; and all its library, if it notes its subclasses."""
        library = self._library
        if (known := models.names_read(base)) is not None:
            return Reading("") if aspect in known else None
        classes = library.classes_above(base)
        if not classes or not library.has_code(base):  # a call made it, or it has no source
            is_declared = aspect in ("class", "fields", "annotations")
            return self.of_argument(base, aspect) if is_declared else None
        for one in classes:
            dotted = f"{one.module}.{one.file.scopes[one.scope].name}"
            if (known := models.names_read(dotted)) is not None:
                if aspect in known:
                    return Reading("")
            elif site := next(self._on_variables(one, _SELF, aspect, set()), None):
                return site.reading
        hooks = library.class_hooks(base)
        for hook in hooks:
            if reading := self._of_hook(hook, aspect):
                return reading
        if aspect in ("class", "fields", "annotations") and library.watches_subclasses(base):
            return self._in_any([base, *(one.module for one in (*classes, *hooks))], aspect)
        return None

    def _of_hook(self, hook: Found, aspect: Aspect) -> Reading | None:
        """A metaclass's constructor is given the class's name and members, with no source."""
        file, body = hook.file, hook.file.scopes[hook.scope]
        if models.names_read(hook.module) is not None:
            return None
        names = [parameter.name for parameter in body.parameters]
        given = {"class": names[1:2], "fields": names[3:4], "methods": names[3:4]}
        for name in given.get(aspect, ()) if len(names) > 3 else ():
            for read in file.reads(name, hook.scope):
                is_passed_up = any(file.last_name(p) == body.name for p in file.parents(read))
                if not is_passed_up and _counts(file, read, aspect):
                    return Site(file, read, read, name).reading
        sites = self._on_variables(hook, tuple(body.bindings), aspect, set())
        return next((site.reading for site in sites if aspect in ("fields", "methods")), None)

    def _on_variables(
        self, code: Found, names: tuple[str, ...], aspect: Aspect, seen: set[tuple[Found, str]]
    ) -> Iterator[Site]:
        """The sites that look into some variables, also in the functions that are given them."""
        file, body = code.file, code.file.scopes[code.scope]
        for site in _sites(file, aspect):
            if body.first <= site.expr < body.last and _root(file, site.owner) in names:
                yield site
        for call in file.exprs[body.first : body.last]:
            if type(call) is not Call:
                continue
            for position in (n for n, arg in enumerate(call.args) if _root(file, arg) in names):
                for callee in self._library.called(code, call):
                    taking = callee.file.scopes[callee.scope].parameters[position : position + 1]
                    for name in (parameter.name for parameter in taking):
                        if (callee, name) not in seen and models.names_read(callee.module) is None:
                            seen.add((callee, name))
                            yield from self._on_variables(callee, (name,), aspect, seen)

    def _unread(self, dotted: str, found: list[Found]) -> Reading | None:
        if not self._library.has_code(dotted) and not found:
            return Reading("it is not installed")
        has_source = any(one.file.path.endswith(".py") for one in found)
        return None if has_source else Reading("it has no source to read")

    def _in_any(self, names: Iterable[str], aspect: Aspect) -> Reading | None:
        first, *others = dict.fromkeys(name.partition(".")[0] for name in names)
        others = [top for top in others if top not in sys.stdlib_module_names]
        tops = (first, *(top for top in others if models.names_read(top) != ()))
        return next(filter(None, (self._anywhere(top, aspect) for top in tops)), None)

    def _find_anywhere(self, top: str, aspect: Aspect) -> Reading | None:
        for file in self._library.files_with(top, _WORDS[aspect]):
            for site in _sites(file, aspect):
                if _root(file, site.owner) != "self":  # that is one of the library's own objects
                    return site.reading
        return None


def _shown(word: str, entry: Entry) -> tuple[Aspect, ...]:
    return _SHOWS.get(word, _SHOWS.get(entry.kind, ()))


_WORDS = {
    aspect: [word for word, entry in (_CALLS | ATTRIBUTES).items() if aspect in _shown(word, entry)]
    for aspect in get_args(Aspect)
}


def _sites(file: File, aspect: Aspect) -> Iterator[Site]:
    for word in _WORDS[aspect]:
        found = _attribute_sites if word in ATTRIBUTES else _call_sites
        yield from (site for site in found(file, word) if _shows(site, aspect))


def _attribute_sites(file: File, word: str) -> Iterator[Site]:
    for index in file.facts.attributes.get(word, ()):
        if type(expr := file.exprs[index]) is Attribute and expr.stored is None:
            yield Site(file, index, expr.value, word)
    for index, call in _calls(file, "getattr"):
        if call.args[1:] and file.text(call.args[1]) == word:
            yield Site(file, index, call.args[0], word)


def _call_sites(file: File, word: str) -> Iterator[Site]:
    entry = _CALLS[word]
    for index, call in _calls(file, word):
        if entry.name is not None and any(map(file.text, call.args[entry.name :][:1])):
            continue  # a name that is spelled out is found by its spelling
        if entry.owner == RECEIVER:
            yield Site(file, index, getattr(file.expr(call.func), "value", call.func), word)
        elif call.args:
            yield Site(file, index, call.args[0], word)


def _calls(file: File, name: str) -> Iterator[tuple[int, Call]]:
    for func in (*file.facts.names.get(name, ()), *file.facts.attributes.get(name, ())):
        for index in file.parents(func):
            if type(call := file.exprs[index]) is Call and call.func == func:
                yield index, call


def _shows(site: Site, aspect: Aspect) -> bool:
    file = site.file
    if aspect == "function" and _CLASS.fullmatch(file.last_name(site.owner)):
        return False
    if site.word == "__code__":
        return any(file.last_name(user) == "co_varnames" for user in file.parents(site.expr)) or (
            bool(file.bound_to(site.expr)) and "co_varnames" in file.facts.attributes
        )
    if aspect == "attributes" and file.last_name(site.owner) in ("cls", "type", "__class__"):
        return False
    if aspect in ("fields", "methods") and site.word in ("vars", "__dict__"):
        if file.path_of(site.owner) == "self":
            return False
    return _counts(file, site.expr, aspect)


def _counts(file: File, index: int, aspect: Aspect) -> bool:
    """Whether what an expression gives may be used for the names in it."""
    function = file.around(file.scope_of(index), "function") or 0
    if _PLUMBING.fullmatch(file.scopes[function].name):
        return False
    if aspect in ("class", "function"):
        return not _all_uses(file, index, _is_shown)
    if aspect == "methods":
        used = {file.last_name(i) for i in range(*_span(file, function))}
        if "isinstance" in used and used.isdisjoint(_SELECTS_METHODS):
            return False  # it picks the members that are objects of some class
    return aspect not in _MEMBERS or not _all_uses(file, index, _is_one_key)


def _span(file: File, scope: int) -> tuple[int, int]:
    return file.scopes[scope].first, file.scopes[scope].last


def _all_uses(file: File, index: int, test: Callable[[File, int, int], bool]) -> bool:
    users = file.parents(index)
    return bool(users) and all(test(file, index, user) for user in users)


def _is_shown(file: File, index: int, user: int) -> bool:
    """Whether a name only goes into a message, or on to a wrapper."""
    expr = file.exprs[user]
    if type(expr) is Attribute and expr.stored == index:
        return expr.name in ("__name__", "__qualname__")
    if type(expr) is Call and _MESSAGES.fullmatch(file.last_name(user)):
        return True
    parts = children(expr) if type(expr) in (Template, Operation) else []
    if type(expr) is Call and file.last_name(user) == "format":
        parts = [getattr(file.expr(expr.func), "value", expr.func)]
    is_sentence = any(len((file.text(part) or "").split()) > 1 for part in parts)
    return is_sentence or _all_uses(file, user, _is_shown)


def _is_one_key(file: File, index: int, user: int) -> bool:
    """`table[key]`, `table.get(key)` and `key in table` list nothing."""
    expr = file.exprs[user]
    if type(expr) is Attribute:
        return expr.name in ("get", "pop", "setdefault", "update", "clear")
    return type(expr) is Subscript or (type(expr) is Operation and expr.op == "in")


def _root(file: File, index: int) -> str:
    """`x`, for `x`, `type(x)`, `x.__class__` and `x.__init__`."""
    expr = file.expr(index)
    if type(expr) is Call and file.path_of(expr.func) == "type" and expr.args:
        return _root(file, expr.args[0])
    if type(expr) is Attribute and expr.name.endswith("__"):
        return _root(file, expr.value)
    return file.path_of(index)
