"""Uses of names that Python does not define: native ops, and keys served by `__getattr__`."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property
from typing import TYPE_CHECKING

from migrate.findings import Place
from migrate.index.facts import OPAQUE, Attribute, Call, Mapping, Name, Text
from migrate.index.file import File
from migrate.index.search import word_pattern
from migrate.index.symbols import Data, Occurrence, Resolution, Symbol
from migrate.infer.values import NOTHING, Instance, Values
from migrate.models import links
from migrate.models.reflection import ATTRIBUTE_SINKS
from migrate.references.native import NativeSources
from migrate.references.occurrences import occurrences
from migrate.syntax.configuration import format_of, is_key
from migrate.workspace.text import decode

if TYPE_CHECKING:
    from migrate.references.model import Model

_TORCH_OP = re.compile(r"torch\.(?:ops|classes)\.(\w+)")
_OP_CALL = re.compile(r"(torch\.ops\.\w+)\.(\w+)(?:\.\w+)?")


class Foreign(Data):
    """Data that is defined in a file which is not Python."""


EXTENSION = Foreign("the name that a build gives to an extension module")
IN_SCHEMA = Data("an op that a string of the project's registers")
SERVED_KEY = Data("a key that `__getattr__` serves from a table")
SERVED_VARIABLE = Foreign("a variable of the environment that `__getattr__` serves")


class Links:
    def __init__(self, model: Model) -> None:
        self._model, self.native = model, NativeSources(model.project)

    def marked(self, one: Occurrence) -> Occurrence:
        """The occurrence, with what it reaches on the other side of a link."""
        target = one.target
        if isinstance(target.outside, Data):
            return one
        if one.role == "keyword":
            linked = self._keyword(one)
        elif target.unknown or target.outside or self._lacking(one) or one.path.endswith(".pyi"):
            linked = self._of_library(one) or self._served(one) or self._compiled(one)
        else:
            return one
        return one._replace(target=linked) if linked else one

    def doubt(self, name: str) -> str:
        """What an object of unknown class has under a name, if it is a compiled one."""
        place = self.native.exported(name)
        return _native(place) if place else ""

    def named(self, name: str) -> str:
        """What a name that Python never defines may be, going by the other files."""
        if place := self.native.exported(name) or self.native.function(name):
            return _native(place)
        if place := self.key(name):
            return Foreign(f"the key at {place}")
        # A test sets such a name on the object that stands in for the module.
        found = (one.target.outside for one in self._model.references(name) if name.isupper())
        return next((one for one in found if one in (SERVED_KEY, SERVED_VARIABLE)), "")

    def may_be_linked(self, one: Occurrence) -> bool:
        """Whether what a library that is not installed seems to have may be the project's."""
        outside = one.target.outside
        if one.role not in ("attribute", "import", "text") or isinstance(outside, Data):
            return False
        if not outside.partition(".")[0].isidentifier() or self._model.library.is_installed(
            outside
        ):
            return False
        if self._is_module_name(one):
            return False
        return bool(self.native.exported(one.name) or (one.target.unknown and self.key(one.name)))

    def key(self, name: str) -> Place | None:
        """Where one of the project's configuration files or schemas has a key."""
        tree, word = self._model.tree, word_pattern(name)
        for path in tree.files_containing(name.encode(), self._with_keys):
            is_read = not (self.native.frozen(path) or tree.is_oversized(path))
            text = decode(tree.read(path), python=False).text if is_read else ""
            for found in word.finditer(text):
                before = text[max(found.start() - 300, 0) : found.start()].rpartition("\n")[2]
                if path.endswith(links.SCHEMAS) or is_key(
                    before, text[found.end() : found.end() + 300]
                ):
                    return Place(path, text.count("\n", 0, found.start()) + 1)
        return None

    def _lacking(self, one: Occurrence) -> list[Symbol]:
        """The modules that are asked for the name and do not bind it."""
        if one.role in ("definition", "keyword") or one.target.is_empty:
            return []
        symbols = one.target.symbols
        return [
            s for s in symbols if not s.scope and s.name == one.name and not self._model.exists(s)
        ]

    def _of_library(self, one: Occurrence) -> Resolution | None:
        """Some libraries' objects have the project's flags or keys as their attributes."""
        target = one.target
        if one.role == "attribute" and target.outside.startswith(links.PARSED_FLAGS):
            return Resolution(outside=Data("a parsed command-line flag"))
        is_record = target.unknown and target.outside.startswith(links.RECORD_MAKERS)
        if is_record and one.role != "definition" and (place := self.key(one.name)):
            return target._replace(outside=Foreign(f"the key at {place}"))
        return None

    def _served(self, one: Occurrence) -> Resolution | None:
        """A module's `__getattr__`, or its class's, answers from a table or the environment."""
        model, name = self._model, one.name
        homes = [*filter(None, (model.files.get(s.path) for s in self._lacking(one)))]
        homes = [home for home in homes if any(s.name == "__getattr__" for s in home.scopes)]
        if one.target.unknown and one.role == "attribute":
            objects = (v for v in self._receivers(one) if isinstance(v, Instance))
            homes += [f.file for v in objects for f in model.types.members.fallbacks(v.cls)]
        # A hook may export another module's variable, unless its table is one of the environment.
        is_variable = name.isupper() and any(_reads_variable(home, name) for home in homes)
        if not homes or (not is_variable and model.globals_named(name, imports=False)):
            return None
        if one.target.unknown and not one.target.symbols and model.members_named(name):
            return None
        holders = model.files.load(model.search.files_containing(name))
        if any(_has_key(file, name) for file in holders):
            outside = SERVED_KEY
        elif any(map(_serves_variables, homes)):
            outside = SERVED_VARIABLE
        else:
            return None
        return Resolution(one.target.symbols, outside)

    def _compiled(self, one: Occurrence) -> Resolution | None:
        native, name, target = self.native, one.name, one.target
        is_held = bool(native.holding(name))
        if one.role == "definition":
            is_stub = (
                is_held and one.path.endswith(".pyi") and not self._model.modules.twin(one.path)
            )
            kinds = set(map(self._model.kind, target.symbols)) if is_stub else set()
            place = kinds and (
                native.keyword(name) if "parameter" in kinds else native.spelled(name)
            )
            return target._replace(outside=_native(place)) if place else None
        if native.paths and self._is_module_name(one):
            is_built = name not in native.cython_modules and native.is_own_module(name)
            return target._replace(outside=EXTENSION) if is_built else None
        sources = self._sources(one)
        if any(map(_is_registry, sources)) and (defined := self._registered(name, sources)):
            return Resolution(outside=defined)
        if not is_held:
            return None
        place = native.spelled(name)
        if self._is_missing_module(one):
            return Resolution(outside=_native(place) if place else "a compiled module")
        if place and self._is_ours(one, sources):
            return target._replace(outside=_native(native.exported(name) or place))
        return None

    def _keyword(self, one: Occurrence) -> Resolution | None:
        place, target = self.native.keyword(one.name), one.target
        file = self._model.files[one.path]
        call = file.expr(one.expr)
        if type(call) is not Call or not (title := file.last_name(call.func)):
            return None
        if op := _OP_CALL.fullmatch(file.path_of(call.func)):
            if self._registered(op[2], [op[1]]) == IN_SCHEMA:
                return Resolution(outside=IN_SCHEMA)
        if place is None:
            return None
        uses = (use for use in occurrences(self._model, file, title) if use.role != "keyword")
        is_bare = type(file.expr(call.func)) is Name
        callees = (
            use for use in uses if use.expr == call.func or (is_bare and use.role == "import")
        )
        for found in (self.marked(callee).target for callee in callees):
            if isinstance(found.outside, Foreign) and not (found.symbols or is_bare):
                return Resolution(outside=_native(place))
            if isinstance(found.outside, Foreign) or (found.unknown and self.doubt(title)):
                return Resolution(target.symbols, _native(place))
        return None

    def _sources(self, one: Occurrence) -> list[str]:
        """The dotted names of what is not the project's Python, and may supply the name."""
        found = [value.dotted for value in self._receivers(one) if hasattr(value, "dotted")]
        return [*found, one.target.outside] if one.target.outside else found

    def _registered(self, name: str, sources: list[str]) -> str:
        """An op or a loaded function. Python may hold its schema or its source in a string."""
        native, model = self.native, self._model
        spaces = {found[1] for found in map(_TORCH_OP.match, sources) if found}
        if spaces & links.OUTSIDE_NAMESPACES:
            return ""
        if place := native.spelled(name):
            if not spaces or any(map(self._has_library, spaces)):
                return _native(native.torch_op(name) or place)
        spelled = re.compile(rf"(?:^|::|[\w*&] ){re.escape(name)}(?:\(|$)")
        files = model.files.load(model.search.files_containing(name))
        texts = (e for file in files for e in map(file.expr, file.facts.texts))
        if any(type(e) is Text and e.role == "data" and spelled.search(e.value) for e in texts):
            if not spaces or any(map(self._has_library, spaces)):
                return IN_SCHEMA
        return ""

    def _has_library(self, space: str) -> bool:
        """Whether the project may register ops in a namespace of `torch.ops`."""
        native, model = self.native, self._model
        declared = rb"TORCH_LIBRARY\w*\(\s*(?:%s\b|[A-Z_]+\s*,)" % re.escape(space).encode()
        if model.tree.files_containing(re.compile(declared), native.paths):
            return True
        return bool(model.search.matching(rf"""["']{re.escape(space)}(?:["']|::)"""))

    def _is_module_name(self, one: Occurrence) -> bool:
        """Whether it stands for a module that has no Python source, and not for a member of one."""
        native, imports = self.native, self._model.files[one.path].facts.imports
        if one.role == "import" and not any((e.at, e.name) == (one.at, one.name) for e in imports):
            return bool(one.target.outside)
        folders = {
            symbol.path.removesuffix("__init__.py").rstrip("/") for symbol in self._lacking(one)
        }
        return any(posixpath.dirname(p) in folders for p in native.cython_modules.get(one.name, ()))

    def _is_missing_module(self, one: Occurrence) -> bool:
        """`_C.pad` after `from pkg import _C`, where the package has no such thing."""
        model, file = self._model, self._model.files[one.path]
        holder = self._holder(one)
        if not one.target.unknown or type(expr := file.expr(holder)) not in (Name, Attribute):
            return False
        found = (
            model.names.of_name(file, holder)
            if type(expr) is Name
            else model.types.members.of_attribute(file, holder)
        )
        origins = model.origins(found.symbols)
        missing = {symbol for symbol in origins if not symbol.scope and not model.exists(symbol)}
        return bool(missing) and all(map(self._is_import, origins - missing))

    def _is_import(self, symbol: Symbol) -> bool:
        file = self._model.files.get(symbol.path) if symbol.scope >= 0 else None
        bindings = file.scopes[symbol.scope].bindings.get(symbol.name, ()) if file else ()
        return {binding.kind for binding in bindings} == {"import"}

    def _is_ours(self, one: Occurrence, sources: list[str]) -> bool:
        """Whether the name is taken from a module of the project's that has no Python source."""
        model, native = self._model, self.native
        if lacking := self._lacking(one):
            is_lazy = all(model.search.contains(s.path, "__getattr__") for s in lacking)
            is_bare = one.role == "name" and not model.search.contains(one.path, "globals()")
            return not is_bare and (not is_lazy or bool(native.exported(one.name)))
        for dotted in sources if one.target.outside else ():
            top = dotted.partition(".")[0]
            if not top or (top.isidentifier() and native.is_own_module(top)):
                return True
            if "." in dotted and top.isidentifier() and model.modules.resolve(one.path, top):
                return True
        return False

    def _holder(self, one: Occurrence) -> int:
        """The expression in which the name is looked up."""
        file = self._model.files[one.path]
        if type(expr := file.expr(one.expr)) is Attribute:
            return expr.value
        parents = file.parents(one.expr) if one.role == "text" else ()
        sites = filter(None, (self._model.sites.at(file, parent) for parent in parents))
        return next((site.owner for site in sites if site.kind in ATTRIBUTE_SINKS), OPAQUE)

    def _receivers(self, one: Occurrence) -> Values:
        holder = self._holder(one)
        return (
            NOTHING if holder < 0 else self._model.types.value(self._model.files[one.path], holder)
        )

    @cached_property
    def _with_keys(self) -> list[str]:
        paths = (p for p in self._model.tree.paths if format_of(p) or p.endswith(links.SCHEMAS))
        return [path for path in paths if not links.TOOL_SETTINGS.search(path)]


def _native(place: Place) -> Foreign:
    return Foreign(f"the native name at {place}")


def _is_registry(dotted: str) -> bool:
    return bool(_TORCH_OP.match(dotted)) or (dotted.startswith(links.LOADERS) and "()" in dotted)


def _has_key(file: File, name: str) -> bool:
    texts = (index for index in file.facts.texts if file.text(index) == name)
    return any(
        type(table := file.exprs[parent]) is Mapping and index in table.keys
        for index in texts
        for parent in file.parents(index)
    )


def _reads_variable(file: File, name: str) -> bool:
    texts = (index for index in file.facts.texts if file.text(index) == name)
    users = (file.exprs[parent] for index in texts for parent in file.parents(index))
    asked = (file.path_of(getattr(one, "func", getattr(one, "value", OPAQUE))) for one in users)
    return any("environ" in path or "getenv" in path for path in asked)


def _serves_variables(file: File) -> bool:
    facts = file.facts
    reads = [
        i
        for w in ("environ", "getenv")
        for t in (facts.names, facts.attributes)
        for i in t.get(w, ())
    ]
    hooks = (number for number, scope in enumerate(file.scopes) if scope.name == "__getattr__")
    return any(file.inside(hook, sorted(reads)) for hook in hooks)
