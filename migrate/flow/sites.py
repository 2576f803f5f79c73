"""Where a project uses the sources and sinks of the catalogue."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from migrate.findings import Place
from migrate.flow.nodes import RETURN, AccessPath, Node
from migrate.index.facts import OPAQUE, Attribute, Call
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.infer.program import Program
from migrate.infer.values import UNKNOWN, External, Function, Locals, Module, Values, just
from migrate.models.reflection import (
    ATTRIBUTE_SINKS,
    ATTRIBUTES,
    CALLS,
    METHODS,
    RECEIVER,
    Entry,
    Kind,
)

_ARGUMENT = r"""(?:[\w\s.]|\[[\w\s.-]*\]|\((?:[\w\s.,]|"\w*")*\))++"""
_LITERAL = r"""\s*(?:"[\w.]+"|'[\w.]+')\s*[,)]"""
# Most files have only calls such as `getattr(x, "size")`, or `type(x)`. These pass over them.
_COMPUTING = {
    **dict.fromkeys(
        ("getattr", "setattr", "hasattr", "delattr"),
        rf"%s\b(?!\({_ARGUMENT},{_LITERAL})",
    ),
    **dict.fromkeys(
        ("register_buffer", "register_parameter", "find_spec", "import_module"),
        rf"%s\b(?!\({_LITERAL})",
    ),
    "type": r"%s\((?<![\w.]type\()(?:[^(),]|\([^()]*\))*+(?:,|\([^()]*\()",
    "object": r"patch\.%s\(",
    "compile": r"%s(?<![\w.]compile)(?<!def compile)\(",
    **dict.fromkeys(
        ("run", "repeat", "Timer"), r"(?:timeit|Profile|profile|pdb)(?:\.| import .*)%s\b"
    ),
    "eval": r"%s(?<!\weval)(?:\((?!\))|[,)])",
}


class Site(NamedTuple):
    kind: Kind
    file: File
    expr: int
    owner: int = OPAQUE  # the expression whose names it concerns
    names: tuple[int, ...] = ()  # of a sink: the expressions that give it a name
    is_recursive: bool = False  # see `Entry`
    is_handed_on: bool = False  # the function is named, and other code calls it

    @property
    def place(self) -> Place:
        return Place(self.file.path, self.file.line(self.expr))

    @property
    def is_computed(self) -> bool:
        return not self.names or any(self.file.text(name) is None for name in self.names)


class Sites:
    def __init__(self, program: Program) -> None:
        self._program = program
        self.at, self._in_file, self._paths = (
            cache(self._at),
            cache(self._find),
            cache(self._search),
        )

    def of(
        self, kinds: Iterable[Kind], paths: Iterable[str] | None = None, *, literal: bool = False
    ) -> list[Site]:
        """The sites of some kinds in these files, or in all.

        A sink that is given a literal is left out, unless that is source and `literal` is set.
        """
        among = None if paths is None else frozenset(paths)
        found: list[Site] = []
        for kind in kinds:
            for file in self._program.files.load(self._paths(kind, among)):
                found += (s for s in self._in_file(file, kind) if literal or s.is_computed)
        return found

    def handed_on(self, kinds: Iterable[Kind]) -> Iterator[Site]:
        """The sources that are passed as functions, as in `map(vars, rows)`."""
        for kind in kinds:
            for file in self._program.files.load(self._paths(kind, None)):
                for read in _mentions(file, _words(kind)):
                    if self._is_handed_on(file, read, kind):
                        yield Site(kind, file, read, is_handed_on=True)

    @staticmethod
    def result(site: Site, path: AccessPath) -> Node:
        """What a source gives, or a part of that."""
        return Node(site.file, site.expr, (RETURN, *path) if site.is_handed_on else path)

    def owners(self, site: Site, *, interprocedural: bool = True) -> Values:
        """What a site may look into."""
        program, file = self._program, site.file
        call = file.expr(site.expr)
        if type(call) is Call and not call.args and site.owner == OPAQUE and not site.names:
            scope = file.scope_of(site.expr)
            is_global = not scope or file.last_name(site.expr) == "globals"
            return just(Module(file.path) if is_global else Locals(file, scope))
        found = program.types.value(file, site.owner)
        if found & UNKNOWN and interprocedural:
            found = program.interprocedural.value(file, site.owner)
        if file.last_name(site.expr) == "__globals__":
            return program.types.members.modules_of(found)
        return found or UNKNOWN

    def _at(self, file: File, index: int) -> Site | None:
        """The site that a call or an attribute is, if it is one."""
        expr = file.exprs[index]
        if type(expr) is Attribute and expr.stored is None and expr.name in ATTRIBUTES:
            return Site(ATTRIBUTES[expr.name].kind, file, index, expr.value)
        entry = self._entry(file, expr) if type(expr) is Call else None
        if entry is None or type(expr) is not Call:
            return None
        given = {
            RECEIVER: getattr(file.expr(expr.func), "value", OPAQUE),
            **dict(enumerate(expr.args)),
        }
        by_keyword = {keyword.name: keyword.value for keyword in expr.keywords}
        owner = OPAQUE
        if entry.owner is not None:
            owner = given.get(entry.owner, by_keyword.get("target", OPAQUE))
        if entry.name is None:
            return Site(entry.kind, file, index, owner, is_recursive=entry.is_recursive)
        name = given.get(entry.name, by_keyword.get(entry.keyword))
        if entry.kind in ("define", "declare") and name is None:
            return None
        if entry.kind in ATTRIBUTE_SINKS and file.text(owner) is not None:
            return None  # `monkeypatch.setattr("pkg.name", value)`
        is_many = file.last_name(expr.func) == "attrgetter"
        names = tuple(expr.args) if is_many else (OPAQUE if name is None else name,)
        return Site(entry.kind, file, index, owner, names)

    def _entry(self, file: File, call: Call) -> Entry | None:
        callees = self._program.types.value(file, call.func)
        for dotted in sorted(one.dotted for one in callees if isinstance(one, External)):
            if dotted in CALLS:
                return CALLS[dotted]
        method = file.expr(call.func)
        if type(method) is not Attribute or (entry := METHODS.get(method.name)) is None:
            return None
        if method.name == "object" and file.last_name(method.value) != "patch":
            return None
        if method.name.startswith("__") and len(call.args) == 2 + (entry.kind == "set"):
            return entry._replace(owner=0, name=1)  # `Base.__setattr__(self, name, value)`
        return None if callees and all(isinstance(one, Function) for one in callees) else entry

    def _find(self, file: File, kind: Kind) -> list[Site]:
        found: dict[int, Site] = {}
        for mention in _mentions(file, _words(kind)):
            reads = [mention]
            for scope, name, _ in file.bound_to(mention):  # `get = getattr`
                reads += file.reads(name, scope)
            for read in reads:
                for index in (read, *calls_of(file, read)):
                    site = self.at(file, index) if index != read or read == mention else None
                    if site and site.kind == kind:
                        found[index] = site
                if kind in (*ATTRIBUTE_SINKS, "import") and self._is_handed_on(file, read, kind):
                    found[read] = Site(kind, file, read, OPAQUE, (OPAQUE,), is_handed_on=True)
        return [found[index] for index in sorted(found)]

    def _is_handed_on(self, file: File, read: int, kind: Kind) -> bool:
        """As in `reduce(getattr, names, start)`, where it may get any arguments."""
        users = (file.exprs[parent] for parent in file.parents(read))
        if all(read in (getattr(user, "func", -1), getattr(user, "value", -1)) for user in users):
            return False
        values = self._program.types.value(file, read)
        entries = (CALLS.get(one.dotted) for one in values if isinstance(one, External))
        return any(entry and entry.kind == kind for entry in entries)

    def _search(self, kind: Kind, among: frozenset[str] | None) -> list[str]:
        search, found = self._program.search, set()
        for word in _words(kind):
            if among is None:
                paths = search.files_containing(word)
            else:
                paths = [path for path in sorted(among) if search.contains(path, word)]
            pattern = _COMPUTING.get(word, rf"%s\b(?<!\w{word})(?<!def {word})") % word
            found.update(search.matching(pattern, paths))
        return sorted(found)


@cache
def _words(kind: Kind) -> tuple[str, ...]:
    entries = (*CALLS.items(), *METHODS.items(), *ATTRIBUTES.items())
    return tuple(sorted({name.rpartition(".")[2] for name, entry in entries if entry.kind == kind}))


def _mentions(file: File, words: tuple[str, ...]) -> Iterator[int]:
    aliases = (entry.bound for entry in file.renaming_imports if entry.name in words)
    for word in (*words, *aliases):
        yield from file.facts.names.get(word, ())
        yield from file.facts.attributes.get(word, ())
