"""Edges that leave a function other than by a call: variables, attributes, results and aliases."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from migrate.flow.containers import value_under
from migrate.flow.nodes import (
    ITEM,
    RETURN,
    VALUE,
    AccessPath,
    CallSite,
    Edge,
    Escape,
    Level,
    Mutation,
    Node,
    Outcome,
    Return,
    Variable,
    escape_at,
    parameter_nodes,
    to_library,
)
from migrate.flow.sites import Site, Sites
from migrate.flow.text import fits, patterns
from migrate.index.facts import (
    Attribute,
    Call,
    Derived,
    Mapping,
    Name,
    Operation,
    Subscript,
    Template,
)
from migrate.index.file import File
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.infer.program import Program
from migrate.infer.values import (
    Class,
    ClassObject,
    External,
    FieldOf,
    Function,
    Instance,
    Module,
    Values,
)
from migrate.models import liveness
from migrate.models.reflection import Kind
from migrate.models.stdlib import KEYED_METHODS
from migrate.models.summaries import FUNCTIONS
from migrate.resolve.namespaces import module_symbol

_HANDED_OUT: dict[Kind, AccessPath] = {  # how the result of a site holds a member's value
    "get": (),
    "values": (ITEM,),
    "pairs": (ITEM, Level("item", 1, 2, True)),
}
_OUTPUT = ("__repr__", "__eq__", "__hash__")
_MAKING = ("__new__", "__copy__", "__deepcopy__")  # what these give is followed from the class

Read = tuple[File, int, bool]  # an expression, and whether it definitely reads the variable


class Variables:
    def __init__(self, program: Program, sites: Sites, max_reads: int) -> None:
        self._program, self._sites, self._max_reads = program, sites, max_reads
        self._reads, self._dumps = cache(self._find_reads), cache(self._find_dumps)
        self._taking, self.has_many_reads = cache(self._find_taking), cache(self._has_many_reads)
        self._spelling, self._looking_into = cache(self._find_spelling), cache(self._find_sites)

    def of_variable(self, variable: Variable, *, is_text: bool) -> Iterator[Outcome]:
        name, symbols, path = variable.name, variable.symbols, variable.path
        reads, aliases, is_all = self._reads(name, symbols)
        for file, read, is_definite in reads:
            yield Edge(Node(file, read, path), is_definite)
        yield from (Edge(Variable(alias.name, frozenset([alias]), path)) for alias in aliases)
        # A value that escapes to too many reads may be in any dump already.
        for symbol in sorted(symbols) if is_all or not self._max_reads else ():
            for site in self._dumps(symbol):
                inner = (Level("value", name),) if site.kind == "table" else _HANDED_OUT[site.kind]
                yield Edge(Node(site.file, site.expr, (*inner, *path)), site.kind == "table")
        for file, index in (
            self._spelling(name)[:1] if is_text and any(s.scope > 0 for s in symbols) else ()
        ):
            yield Escape(f"`{name}`, which this string may name", file, index, path)
        if not is_all:
            reason = f"`{name}`, which too much code reads"
            yield Escape(reason, *self.somewhere(name, symbols), path, is_past_bound=True)

    def of_return(self, result: Return, *, is_text: bool) -> Iterator[Outcome]:
        """To all callers, since the one that is waiting is not known."""
        function = result.function
        file, body = function.file, function.body
        decorators = {file.last_name(decorator).lower() for decorator in body.decorators}
        is_property = any("property" in name for name in decorators)
        is_special = body.name.startswith("__") and body.name.endswith("__")
        node = Node(file, body.first, result.path)
        if is_special:
            first = body.parameters[0].name if body.parameters else None
            is_itself = not body.yielded and all(
                file.path_of(one) == first for one in body.returned
            )
            is_modelled = body.name in _OUTPUT or (body.name in _MAKING and not is_text)
            if not (is_itself or is_modelled):
                yield escape_at(node, f"whatever runs `{body.name}`")
            return
        yield from self.of_definition(
            function, result.path if is_property else (RETURN, *result.path)
        )
        if body.kind == "function":
            reads, _, is_all = self._reads(body.name, frozenset([file.symbol(function.scope)]))
            if is_all and not reads and not body.name.startswith("test"):
                yield escape_at(node, f"whatever calls `{body.name}`")

    def of_definition(self, defined: Function | Class, path: AccessPath) -> Iterator[Outcome]:
        """From a `def`, `lambda` or `class` to its decorators and to the reads of its name."""
        program, file, body = self._program, defined.file, defined.body
        if body.kind == "lambda":
            yield Edge(Node(file, body.last, path))
            return
        symbol = file.symbol(defined.scope)
        if file.scopes[symbol.scope].kind in ("module", "class"):
            yield Edge(Variable(symbol.name, frozenset([symbol]), path))
        else:
            yield from (
                Edge(Node(file, read, path)) for read in file.reads(body.name, symbol.scope)
            )
        for index, dotted in zip(
            body.decorators, program.decorators(file, defined.scope), strict=False
        ):
            if dotted not in liveness.HARMLESS_DECORATORS and not dotted.endswith(
                ("setter", "deleter")
            ):
                yield from self._to_decorator(Node(file, index, path), dotted)
        if file.scopes[symbol.scope].kind == "class" and body.kind == "function":
            owner = Class(file, symbol.scope)
            if caller := program.hierarchy.library_owner(owner, body.name):
                yield to_library(Node(file, body.first, path), caller)

    def of_mutation(self, mutation: Mutation) -> Iterator[Outcome]:
        """Back to where a container comes from, and on from there to all that share it."""
        program, file, path = self._program, mutation.file, mutation.path
        match expr := file.expr(mutation.expr):
            case Name():
                found = program.names.of_name(file, mutation.expr)
                yield from self._shared(mutation, expr.id, program.origins(found.symbols))
                if found.outside:
                    yield to_library(mutation, found.outside)
            case Attribute() if not self._sites.at(file, mutation.expr):
                found = program.types.members.of_attribute(file, mutation.expr)
                symbols = set(program.members_named(expr.name) if found.unknown else found.symbols)
                yield from self._shared(mutation, expr.name, symbols)
                if found.outside or not symbols:
                    yield escape_at(mutation, f"`{found.outside or expr.name}`", found.outside)
            case Subscript(value=outer, index=key):
                yield Edge(Mutation(file, outer, (value_under(program, file, key), *path)))
                yield Edge(Mutation(file, outer, (ITEM, *path)), False)
            case Derived(value=outer):
                yield Edge(Mutation(file, outer, (ITEM, *path)))
            case Operation(op="or", operands=operands):
                yield from (Edge(Mutation(file, one, path)) for one in operands if one >= 0)
            case Call() if not self._sites.at(file, mutation.expr):
                yield from self._of_result(mutation, expr)
            case Call() | Attribute():
                yield escape_at(mutation, "a table of attributes")
            case _ if expr is not None:
                yield Edge(Node(file, mutation.expr, path))

    def _of_result(self, mutation: Mutation, call: Call) -> Iterator[Outcome]:
        file, path, method = mutation.file, mutation.path, mutation.file.expr(call.func)
        yield Edge(Node(file, mutation.expr, path))
        if type(method) is Attribute and method.name in (*KEYED_METHODS, "values"):
            yield Edge(Mutation(file, method.value, (VALUE, *path)))
            return
        for callee in self._program.types.value(file, call.func):
            if isinstance(callee, Function):
                results = (one for one in callee.body.returned if one >= 0)
                yield from (Edge(Mutation(callee.file, one, path)) for one in results)
            elif isinstance(callee, External) and callee.dotted in FUNCTIONS:
                continue
            elif not isinstance(callee, ClassObject) and file.last_name(call.func) != "copy":
                dotted = getattr(callee, "dotted", "")
                if not dotted.startswith(("queue.", "asyncio.", "weakref.")):
                    yield escape_at(mutation, "a container of unknown origin", dotted)

    def _shared(self, mutation: Mutation, name: str, symbols: set[Symbol]) -> Iterator[Outcome]:
        program, path = self._program, mutation.path
        for symbol in sorted(symbol for symbol in symbols if symbol.scope >= 0):
            if (file := program.files.get(symbol.path)) is None:
                continue
            scope = file.scopes[symbol.scope]
            if scope.kind in ("module", "class"):
                yield Edge(Variable(symbol.name, frozenset([symbol]), path))
            else:
                yield from (Edge(Node(file, r, path)) for r in file.reads(name, symbol.scope))
            stores = map(file.expr, (scope.attributes or {}).get(symbol.name, ()))
            values = [store.stored or -1 for store in stores if type(store) is Attribute]
            for binding in scope.bindings.get(symbol.name, ()):
                if binding.kind == "assign":
                    values.append(binding.value)
                elif binding.kind == "parameter":
                    yield from self._to_callers(mutation, Function(file, symbol.scope), name)
            yield from (Edge(Mutation(file, value, path)) for value in values if value >= 0)

    def _to_callers(self, mutation: Mutation, function: Function, name: str) -> Iterator[Outcome]:
        if any(p.name == name and p.kind in ("*", "**") for p in function.body.parameters):
            return
        given, is_all = self._program.calls.passed(function, name)
        if not is_all:
            yield escape_at(mutation, f"a caller's `{name}`")
        yield from (Edge(Mutation(f, one, mutation.path)) for f, one in given if one >= 0)

    def _to_decorator(self, node: Node, dotted: str) -> Iterator[Outcome]:
        program = self._program
        values = program.types.value(node.file, node.expr)
        for taker in program.calls.functions(values):
            for parameter in taker.body.parameters[taker.bound :][:1]:
                path = (ITEM, *node.path) if parameter.kind == "*" else node.path
                for read in parameter_nodes(taker, parameter.name, path):
                    yield Edge(read, enters=CallSite(node.file, -1, taker))
        if not values or not all(isinstance(one, Function | ClassObject) for one in values):
            is_library = any(hasattr(one, "dotted") for one in values)
            yield escape_at(node, f"`{dotted}`", dotted if is_library else "")

    def _find_reads(
        self, name: str, symbols: frozenset[Symbol]
    ) -> tuple[list[Read], list[Symbol], bool]:
        """The reads, the imports that offer it under another name, and whether that is all."""
        program = self._program
        declaring = sorted({symbol.path for symbol in symbols if symbol.path})
        paths = program.search.files_containing(name)
        if all(symbol.scope in (0, MODULE_ITSELF) for symbol in symbols) and symbols:
            paths = program.may_read(name, set(symbols), paths)
            is_all = self._are_few(name, paths)
        elif any(symbol.scope == MODULE_ITSELF for symbol in symbols):
            is_all = self._are_few(name, paths)
        else:
            paths, is_all = self._taking(name)
            paths = sorted({*declaring, *paths})
        if not is_all:  # namesakes elsewhere must not hide the reads near the definition
            near = program.near(symbols, paths) if self._max_reads else []
            paths = sorted({*declaring, *(near if self._are_few(name, near) else ())})
        files = program.files.load(paths)
        resolved = list(program.resolved_reads(name, paths))
        open_reads = {(file, read) for file, read, _, is_open in resolved if is_open}
        found = list(program.reading(set(symbols), resolved))
        # A read of an unknown object is definite if no other class has such a member.
        is_alone = open_reads.isdisjoint(found) or not program.has_member_named(
            name, lambda other: other not in symbols
        )
        reads = [(*one, is_alone or one not in open_reads) for one in found]
        reads += (read for file in files for read in self._by_getattr(file, name, symbols))
        if symbols and all(
            symbol.scope == 0 for symbol in symbols
        ):  # on a module that is passed on
            reads += (
                (file, read, False)
                for file in files
                for read in file.facts.attributes.get(name, ())
                if program.types.members.of_attribute(file, read).unknown
                and not program.has_member_named(name)
            )
        aliases = [
            Symbol(file.path, 0, entry.bound)
            for file in files
            for entry in file.renaming_imports
            if entry.name == name != entry.bound and not entry.scope
            if not symbols.isdisjoint(program.origins(program.names.imported(file, entry).symbols))
        ]
        return reads, aliases, is_all

    def _find_taking(self, name: str) -> tuple[list[str], bool]:
        """The files that may take a member, and whether they do so few enough times to follow."""
        program = self._program
        paths = program.narrowed(program.search.files_containing(name), rf"""[."']\s*{name}\b""")
        return paths, self._are_few(name, paths)

    def _are_few(self, name: str, paths: list[str]) -> bool:
        return self._max_reads > 0 and not self._are_many(name, paths, self._max_reads)

    def _are_many(self, name: str, paths: list[str], limit: int) -> bool:
        return self._program.is_common(
            paths, limit, lambda file: file.facts.attributes.get(name, ()), f".{name}"
        )

    def _has_many_reads(self, name: str, limit: int) -> bool:
        return self._are_many(name, self._program.with_attribute(name), limit)

    def _find_spelling(self, name: str) -> list[tuple[File, int]]:
        """The strings that spell an attribute's name, other than as a key or for `getattr`."""
        program = self._program
        paths = program.narrowed(program.search.files_containing(name), rf"""["']{name}["']""")
        for file in program.smallest_first(paths):
            for index in file.facts.texts:
                if file.text(index) == name and not any(
                    _is_direct(file, p) for p in file.parents(index)
                ):
                    return [(file, index)]
        return []

    def _by_getattr(self, file: File, name: str, symbols: frozenset[Symbol]) -> Iterator[Read]:
        is_spelled = "getattr" in file.facts.names and self._program.search.contains(
            file.path, f'{name}"', f"{name}'"
        )
        for mention in file.facts.names["getattr"] if is_spelled else ():
            for index in file.parents(mention):
                call = file.exprs[index]
                if type(call) is Call and call.args[1:] and file.text(call.args[1]) == name:
                    types = self._program.types
                    found = types.members.target(types.value(file, call.args[0]), name)
                    if found.unknown or not symbols.isdisjoint(found.symbols):
                        yield file, index, not found.unknown

    def _find_dumps(self, symbol: Symbol) -> list[Site]:
        """Where `vars`, a computed name or the like is known to get at a member or a global."""
        program, found = self._program, []
        for site, owners in (
            self._looking_into(symbol.path, symbol.scope) if symbol.scope >= 0 else ()
        ):
            names = (patterns(program.types.value(site.file, index)) for index in site.names)
            if not all(any(fits(one, symbol.name) for one in some) for some in names):
                continue
            if program.kind(symbol) == "method" and self._is_by_field(site):
                continue
            is_own_table = site.kind in ("table", "values") and all(
                isinstance(o, Instance) for o in owners
            )
            if not is_own_table or program.kind(symbol) in ("field", "attribute"):
                if symbol in program.types.members.target(owners, symbol.name).symbols:
                    found.append(site)
        return found

    def _is_by_field(self, site: Site) -> bool:
        """As in `getattr(x, field.name)`, for one of a dataclass's fields."""
        name = site.file.expr(site.names[0]) if site.names else None
        values = self._program.types.value(site.file, name.value) if type(name) is Attribute else ()
        return bool(values) and all(isinstance(one, FieldOf) for one in values)

    def _find_sites(self, path: str, scope: int) -> list[tuple[Site, Values]]:
        """Those near a class or module, each with the objects that it looks into."""
        program, paths = self._program, {path}
        if scope:
            above = program.hierarchy.ancestry(cls := Class(program.files[path], scope)).classes
            paths.update(one.file.path for one in above)
            paths.update(program.search.files_containing(cls.body.name))
        else:
            module = module_symbol(path).name
            looking = rf"{module}(?:(?<=\({module})[,)]|\.__dict__)"
            paths.update(program.search.matching(looking, program.search.files_containing(module)))
        found: list[tuple[Site, Values]] = []
        for site in self._sites.of(["table", *_HANDED_OUT], paths):
            owners = self._sites.owners(site, interprocedural=False)
            if known := frozenset(
                one for one in owners if isinstance(one, Instance | ClassObject | Module)
            ):
                found.append((site, known))
        return found

    def somewhere(self, name: str, symbols: frozenset[Symbol]) -> tuple[File, int]:
        """A place to show for a variable."""
        paths = [symbol.path for symbol in sorted(symbols) if symbol.path]
        for path in (*paths, *self._program.search.files_containing(name)):
            if (file := self._program.files.get(path)) and (
                path in paths or name in file.facts.attributes
            ):
                return file, next(iter(file.facts.attributes.get(name, ())), 0)
        raise AssertionError(name)


def _is_direct(file: File, user: int) -> bool:
    """Whether an expression uses a string on the spot."""
    expr = file.exprs[user]
    called = file.last_name(user) if type(expr) is Call else ""
    is_lookup = called in KEYED_METHODS or called.endswith("attr")
    return is_lookup or isinstance(expr, Subscript | Mapping | Operation | Template)
