"""The API: what code outside the project may name, and the classes that it is handed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from copy import copy
from itertools import tee

from migrate.analysis import frameworks
from migrate.analysis.facts import Attribute, Call, Derived, Display, Name, Subscript, Template
from migrate.analysis.file import File
from migrate.analysis.namespaces import module_symbol
from migrate.analysis.symbols import Symbol
from migrate.analysis.values import Class, ClassObject, Function, Instance
from migrate.prune.code import Code
from migrate.prune.evidence import Exposed, Hold, Level
from migrate.prune.inheritance import Inheritance
from migrate.prune.outline import DEFINITIONS, Outline, is_special
from migrate.prune.references import References
from migrate.prune.roots import Roots
from migrate.workspace.settings import ApiLevel

_MAX_FILES = 12  # what a method of a commoner name returns is followed only within its class
_INHERITED_MAKERS = frameworks.SELF_METHODS | {"objects", "from_pretrained"}
# An exported class hands out another, which hands out a third, and so on. In a large project
# that leads everywhere, so there the API ends after this many.
MAX_HOPS = 3
_HOOK = re.compile(r"self\.[a-z]\w*")  # a public method, which outside code may override
_HANDED_OUT = "is handed out here"
_KEEPING = frozenset(
    {"list", "tuple", "set", "frozenset", "dict", "sorted", "reversed", "iter", "next", "cast"}
    | {"copy", "deepcopy", "replace", "partial", "field", "property", "defaultdict", "getattr"}
)
_ADDING = frozenset({"append", "add", "extend", "insert", "update", "setdefault"})


class Exposure:
    def __init__(
        self,
        code: Code,
        references: References,
        roots: Roots,
        inheritance: Inheritance,
        api: ApiLevel | None,
    ) -> None:
        self._code, self._model = code, code.model
        self._references, self._roots, self._inheritance = references, roots, inheritance
        self._api = api or code.model.project.settings.api
        self._known: dict[tuple[Symbol, int | None], Iterator[Hold]] = {}  # each copy starts anew
        self._classes: dict[Symbol, bool] = {}
        self._levels: dict[str, ApiLevel] = {}

    def api_of(self, path: str) -> ApiLevel:
        if path not in self._levels:
            is_shipped = self._api is None and self._code.paths.is_shipped(path)
            self._levels[path] = self._api or ("public" if is_shipped else "exported")
        return self._levels[path]

    def standing(self, symbol: Symbol, line: int) -> Iterator[Hold]:
        """The holds on a definition, or on its being exposed, that its own name gives it."""
        if symbol.scope == 0:
            if reason := self.export(symbol):
                yield Hold(None, Level.LIVE, symbol.path, line, reason, "api")
        elif not symbol.name.startswith("_") or is_special(symbol.name):
            cls = Class(self._model.files[symbol.path], symbol.scope)
            for other in self._code.family(cls):
                owner = self._code.outline(other.file.path).containers.get(other.scope)
                if owner and (other == cls or other.defines(symbol.name)):
                    reason = f"is API, as a public member of `{other.body.name}`"
                    yield Hold(Exposed(owner), Level.LIVE, symbol.path, line, reason, "api")

    def holds(self, node: Exposed) -> Iterator[Hold]:
        key = node.symbol, node.part
        if key not in self._known:
            self._known[key] = tee(self._holds(*key), 1)[0]
        counts = self._model.search.is_large and self._is_class(node.symbol)
        for hold in copy(self._known[key]):
            if isinstance(hold.source, Exposed):
                hops = node.hops + (counts and hold.reason == _HANDED_OUT)
                if hops > MAX_HOPS:
                    continue
                if hops:
                    hold = Hold(Exposed(hold.source.symbol, hold.source.part, hops), *hold[1:])
            yield hold

    def _is_class(self, symbol: Symbol) -> bool:
        if symbol not in self._classes:
            self._classes[symbol] = "class" in map(self._model.kind, self._model.origins([symbol]))
        return self._classes[symbol]

    def _holds(self, symbol: Symbol, part: int | None) -> Iterator[Hold]:
        outline = self._code.outline(symbol.path)
        line = outline.line(symbol)
        yield from self._roots.kept(symbol, line)
        if self._api == "none":
            return
        yield from self.standing(symbol, line)
        makers = self._makers(symbol)
        for file, entry, _ in self._references.importers(symbol) if not symbol.scope else ():
            at, reason = entry.at >> 32, "is handed on here"
            if entry.scope == 0:
                yield Hold(
                    Exposed(Symbol(file.path, 0, entry.bound), part),
                    Level.LIVE,
                    file.path,
                    at,
                    reason,
                    "api",
                )
            else:
                for index in file.reads(entry.bound, entry.scope):
                    yield from self._handed(file, index, part, makers)
        is_common = symbol.scope and len(self._model.search.holding(symbol.name)) > _MAX_FILES
        reads = self._references.near_reads if is_common else self._references.reads
        for file, index, is_sure in reads(symbol):
            if is_sure:
                yield from self._handed(file, index, part, makers)
        for body in outline.bodies(symbol, "class"):
            for file, index in self._inheritance.unnamed_reads(Class(outline.file, body)):
                yield from self._handed(file, index, None, makers)
            external = self._model.hierarchy.lineage(Class(outline.file, body)).external
            if any(base.endswith(("Error", "Exception")) for base in external):
                reason = "is an exception, which outside code may catch"
                yield Hold(symbol, Level.LIVE, symbol.path, line, reason, "api")

    def export(self, symbol: Symbol) -> str:
        """Why a name of a module is API, if it is."""
        outline = self._code.outline(symbol.path)
        if reason := self._export_from(outline.file, symbol.name, outline):
            return reason
        others = (
            self._export_from(file, symbol.name, None) for file in self._code.starring(symbol)
        )
        return next(filter(None, others), "") or self._lazy_export(outline, symbol)

    def _lazy_export(self, outline: Outline, symbol: Symbol) -> str:
        """A package's `__getattr__` may load the names that it lists from the modules below it."""
        name, search = symbol.name, self._model.search
        if name.startswith("_") or outline.is_import(symbol):
            return ""
        for package in self._packages_above(symbol.path):
            if search.holds(package, "__getattr__") and search.holds(package, name):
                file = self._model.files.get(package)
                if file and "__getattr__" in file.scopes[0].bindings and _lists(file, name):
                    return f"is API, which the `__getattr__` of {package} may hand out"
        return ""

    def _packages_above(self, path: str) -> list[str]:
        """Those whose names are API."""
        above = self._code.import_effects.with_packages(path)[1:]
        return [package for package in above if self.api_of(package) != "none"]

    def is_api_module(self, path: str) -> bool:
        api, dotted = self.api_of(path), self._model.modules.name(path)
        if api == "none" or (self._code.paths.is_test(path) and not self._is_for_testers(path)):
            return False
        if api == "public" and not any(part.startswith("_") for part in dotted.split(".")):
            return True
        return any(self._exports_module(package, path) for package in self._packages_above(path))

    def _is_for_testers(self, path: str) -> bool:
        """A package's `test_utils.py` that holds no test is there for the tests of its users."""
        folder, name = posixpath.split(path)
        if self._code.paths.is_test(f"{folder}/") or name == "conftest.py":
            return False
        is_packaged = f"{folder}/__init__.py" in self._model.tree
        return is_packaged and not self._model.search.holds(path, "def test", "__main__")

    def _exports_module(self, package: str, path: str) -> bool:
        module = module_symbol(path)
        is_named = self._model.search.holds(package, module.name)
        if (file := self._model.files.get(package) if is_named else None) is None:
            return False
        names = {module.name}.intersection(file.exports or ())
        names.update(
            entry.bound
            for entry in file.facts.imports
            if not entry.scope and (entry.name or entry.module.rpartition(".")[2]) == module.name
        )
        found = (self._model.names.member(package, n) for n in names if not n.startswith("_"))
        return any(module in self._model.origins(target.symbols) for target in found)

    def _export_from(self, file: File, name: str, outline: Outline | None) -> str:
        """`outline` is that of the file, if it binds the name itself and not through a star."""
        path = file.path
        if self.api_of(path) == "none":
            return ""
        if name in (file.exports or ()):
            return f"is API, listed in the `__all__` of {path}"
        if name == "__getattr__" and (self.is_api_module(path) or "__init__." in path):
            return f"is API, as it makes the names of {path}"
        if name.startswith("_"):
            return ""
        symbol = Symbol(path, 0, name)
        if file.exports is not None and file.facts.names.keys() & {
            "dir",
            "globals",
            "vars",
            "locals",
        }:
            return f"is API, as the `__all__` of {path} may be computed"
        if posixpath.basename(path).startswith("__init__."):
            is_tool = outline is not None and self._roots.is_tool(outline, symbol)
            return "" if is_tool else f"is API, as a name in {path}"
        if outline is None:
            # A module that only stars another is there to pass its names on.
            is_facade = all(
                b.kind == "import" for bs in file.scopes[0].bindings.values() for b in bs
            )
            return f"is API, passed on by {path}" if is_facade and self.is_api_module(path) else ""
        if outline.is_import(symbol):
            entries = outline.imports(symbol)
            if not any(entry.alias == (entry.name or entry.module) for entry in entries):
                return ""
        return "is API, as a public name of a public module" if self.is_api_module(path) else ""

    def _makers(self, symbol: Symbol) -> set[str]:
        """The members through which a class may give an object of its own: `C.create`, `C.RED`."""
        found: set[str] = set()
        for origin in self._model.origins([symbol]):
            file = self._model.files.get(origin.path) if origin.scope >= 0 else None
            for body in self._code.outline(origin.path).bodies(origin, "class") if file else ():
                for above in self._model.hierarchy.lineage(
                    Class(self._model.files[origin.path], body)
                ).classes:
                    found.update(above.body.bindings)
        return found | _INHERITED_MAKERS

    def _handed(self, file: File, index: int, part: int | None, makers: set[str]) -> Iterator[Hold]:
        outline = self._code.outline(file.path)
        if outline.is_doctest(index):
            return
        for owner in dict.fromkeys(_handing(self._code, outline, index, part, makers)):
            is_base = outline.statements[outline.statement_at(index)].kind == "ClassDef"
            reason = "is a base class here" if is_base else _HANDED_OUT
            yield Hold(owner, Level.LIVE, file.path, file.line(index), reason, "api")


def _lists(file: File, name: str) -> bool:
    texts = (file.text(index) or "" for index in file.facts.texts)
    return any(text == name or text.endswith((f".{name}", f":{name}")) for text in texts)


def _owners(code: Code, file: File, receiver: int) -> Iterator[Exposed]:
    """The classes on which an attribute is set from outside, or on an object that is just made."""
    for value in () if file.path_of(receiver) == "self" else code.model.types.value(file, receiver):
        if isinstance(value, Instance | ClassObject) and value.exact:
            if owner := code.outline(value.cls.file.path).containers.get(value.cls.scope):
                yield Exposed(owner)


def _handing(
    code: Code, outline: Outline, start: int, part: int | None, makers: set[str]
) -> Iterator[Exposed]:
    """The definitions of a file that return, hold or inherit from what an expression stands for."""
    file, pending, seen = outline.file, [(start, part)], {(start, part)}
    is_class = makers > _INHERITED_MAKERS
    for index, part in pending:
        number = outline.statement_at(index)
        statement, made = outline.statements[number], outline.makes.get(number, [])
        container = outline.containers[statement.scope]
        if statement.kind not in DEFINITIONS:
            yield from map(Exposed, made or ([container] if container else []))
        elif made:
            body = file.scopes[outline.body_of(number)]
            if index in file.returners or index == body.returns:
                yield Exposed(made[0], None if body.yielded else part)
            elif index in body.bases or index in body.decorators:
                yield Exposed(made[0])  # what a decorator returns takes the definition's place
        following = [
            (read, part)
            for scope, name, _ in file.bound_to(index)
            if scope not in outline.containers
            for read in file.reads(name, scope)
        ]
        for parent in file.parents(index):
            expr = file.exprs[parent]
            if type(expr) is Attribute and expr.stored == index:
                if not expr.name.startswith("_"):
                    yield from [Exposed(container)] if container else []
                    yield from _owners(code, file, expr.value)
                following += ((read, part) for read in file.facts.attributes[expr.name])
            elif (
                type(expr) is Call
                and file.last_name(parent) == "setattr"
                and expr.args[2:] == [index]
            ):
                yield from _owners(code, file, expr.args[0])
            elif type(expr) is Display and expr.kind == "tuple":
                is_plain = not any(type(file.expr(item)) is Derived for item in expr.items)
                following.append((parent, expr.items.index(index) if is_plain else None))
            elif type(expr) is Derived and expr.how == "part":
                following += [(parent, None)] if part in (None, expr.index) else []
            elif type(expr) is Call and expr.func == index:
                following.append((parent, part))
            elif type(expr) is Subscript and file.last_name(expr.value).lower() == "tuple":
                following.append(
                    (parent, part if len(getattr(file.expr(index), "items", ())) > 2 else None)
                )
            else:
                if type(expr) is Call:
                    following += ((read, part) for read in _inside_callee(file, expr, index))
                    if index == start and is_class and _is_own_function(code, file, expr):
                        following.append((parent, None))  # as a factory does: `build(Pool)`
                    if made and _calls_back(file, expr):
                        yield Exposed(made[0])
                    elif container and _HOOK.fullmatch(file.path_of(expr.func)):
                        yield Exposed(container)
                onward = _passing(file, index, parent, makers if index == start else set())
                following += ((other, None) for other in onward)
        fresh = [other for other in following if other not in seen]
        seen.update(fresh)
        pending += fresh


def _is_own_function(code: Code, file: File, call: Call) -> bool:
    return any(isinstance(callee, Function) for callee in code.model.types.value(file, call.func))


def _calls_back(file: File, call: Call) -> bool:
    """Whether the callee is one that a function's caller gives it."""
    func = file.expr(call.func)
    homes = file.homes(func.id, func.scope, call.func) if type(func) is Name else ()
    names = (p.name for home in homes for p in file.scopes[home].parameters)
    return file.path_of(call.func) in names and file.path_of(call.func) != "cls"


def _inside_callee(file: File, call: Call, given: int) -> Iterator[int]:
    """The reads of an argument in a method of the same class, called on `self`."""
    owner, _, name = file.path_of(call.func).partition(".")
    cls = file.around(file.scope_of(given), "class") if owner == "self" else None
    for binding in file.scopes[cls].bindings.get(name, ()) if cls else ():
        parameters = file.scopes[binding.value].parameters[1:] if binding.kind == "function" else ()
        named = {keyword.name for keyword in call.keywords if keyword.value == given}
        for position, parameter in enumerate(parameters):
            if parameter.name in named or call.args[position : position + 1] == [given]:
                yield from file.reads(parameter.name, binding.value)


def _passing(file: File, index: int, parent: int, makers: set[str]) -> list[int]:
    """The expressions that may hold a value, once it has gone into `parent`."""
    expr = file.exprs[parent]
    if type(expr) is Subscript and expr.stored == index:
        return _same_holder(file, expr.value)
    if type(expr) is Call:
        called, func = file.last_name(expr.func), file.expr(expr.func)
        if called in _ADDING and type(func) is Attribute:
            return _same_holder(file, func.value)
        keeps = called in _KEEPING or called[:1].isupper()
    elif type(expr) is Attribute:
        keeps = expr.name in ("get", "pop", "values", "items", "copy") or expr.name in makers
    else:
        keeps = type(expr) is not Template and getattr(expr, "op", "") not in ("==", "in")
    return [parent] if keeps else []


def _same_holder(file: File, index: int) -> list[int]:
    expr = file.expr(index)
    if type(expr) is Name:
        return [
            r for home in file.homes(expr.id, expr.scope, index) for r in file.reads(expr.id, home)
        ]
    return file.facts.attributes[expr.name] if type(expr) is Attribute else []
