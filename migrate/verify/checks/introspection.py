"""Whether running code may read a definition's annotations or its docstring."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass
from functools import cache, cached_property

from migrate.flow.graph import Step, Use
from migrate.index.facts import Call
from migrate.infer.values import Class, External, ExternalInstance, ExternalValue
from migrate.models.liveness import INCURIOUS
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol
from migrate.resolve.referents import Referent
from migrate.verify.align.skeletons import FUNCTIONS, dotted
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.checks import signatures
from migrate.verify.side import Side

_PLAIN_DECORATORS = re.compile(
    r"staticmethod|classmethod|property|.*\.(setter|getter|deleter)|(abc|contextlib|unittest|mock)\..*"
    r"|functools\.(wraps|cache|lru_cache|cached_property|total_ordering)|pytest\.(fixture|mark\..*)"
    r"|typing(_extensions)?\.(?!runtime_checkable).*|warnings\.deprecated|torch\.(no_grad|inference_mode)"
)
_PLAIN_BASES = re.compile(
    r"\w+|(abc|collections|unittest|threading|logging|io|contextlib)\..*"
    r"|typing(_extensions)?\.(Generic|Protocol)|torch\.nn\.Module"
)
_LISTING = re.compile(r"getmembers|getattr|vars|globals|__dict__")
_OWN_NAMES = re.compile(r"globals\(|modules\[__name__")


@dataclass(frozen=True)
class Trait:
    """How code gets at one trait of a definition."""

    reading: str  # a pattern for code that reads it
    needles: tuple[str, ...]  # patterns that find such code fast, since each starts with a literal
    libraries: str  # those that read it of what they are handed
    # In a file that imports one of these, an unknown decorator or base class is taken to read it.
    suspects: str = ""  # empty for any file
    is_in_signature: bool = False
    idle: str = ""  # a pattern for more decorators and library calls that do not read it


ANNOTATIONS = Trait(
    r"__annotations__|get_type_hints|get_annotations|[._]annotation\b|getfullargspec",
    (
        r"annotation(?:(?<=[._]annotation)\b|(?<=__annotation)s__|(?<=get_annotation)s)",
        "get_type_hints",
        "getfullargspec",
        signatures.ASKING,
    ),
    r"typer|fastapi|pydantic|triton|numba|jit|singledispatch\w*|tyro|jsonargparse|beartype|"
    r"typeguard|msgspec|cattrs|dacite|dataclass|langchain\w*|mcp|injector|strawberry",
    is_in_signature=True,
)
DOCSTRING = Trait(
    r"__doc__(?! *=[^=])|getdoc\(",
    (r"__doc__(?! *=[^=])", r"getdoc\("),
    r"docopt|langchain\w*|mcp|fire|typer",
    r"click|typer|fastapi|langchain|mcp",
)


class Introspection:
    def __init__(self, side: Side, trait: Trait) -> None:
        self._side, self._trait = side, trait
        self._reading = re.compile(trait.reading)
        self._showing = cache(self._find_showing)

    def of_module(self, file: ParsedFile) -> bool:
        stem = re.escape(stem_of(file.path).rpartition("/")[2])
        own = rf"(?<![.\w])(?:{self._trait.reading})"
        return bool(re.search(own, file.code)) or self._is_read_by_name(stem)

    def of_definition(self, definition: StatementNode) -> bool:
        node, owner = definition.node, definition.block.owner
        if any(self._may_read(definition, d, _PLAIN_DECORATORS) for d in node.decorator_list):
            return True
        if self._is_read_by_name(re.escape(node.name)) or self._is_handed_over(definition):
            return True
        if isinstance(node, FUNCTIONS):
            is_member = owner is not None and isinstance(owner.node, ast.ClassDef)
            if self._is_listed(definition):
                return True
            if owner and is_member and node.name in ("__init__", "__new__", "__call__"):
                return self._is_handed_over(owner)
            if self._trait is DOCSTRING and node.name.startswith("do_") and is_member:
                return any(
                    entry.module in ("cmd", "cmd2") for entry in definition.file.body.imports
                )
            return bool(owner and is_member and self._class_looks_at_itself(owner))
        return self._class_is_read(definition, set()) or self._objects_are_read(definition)

    def _class_is_read(self, definition: StatementNode, seen: set[StatementNode]) -> bool:
        seen.add(definition)
        node = definition.node
        if self._class_looks_at_itself(definition):
            return True
        for base in (*node.bases, *(keyword.value for keyword in node.keywords)):
            parents = self._side.statements(self._referent(definition, base))
            if parents and all(isinstance(parent.node, ast.ClassDef) for parent in parents):
                if any(self._class_is_read(p, seen) for p in parents if p not in seen):
                    return True
            elif self._may_read(definition, base, _PLAIN_BASES):
                return True
        return False

    def _class_looks_at_itself(self, definition: StatementNode) -> bool:
        first, last = definition.node.lineno, definition.node.end_lineno
        return self._reads_between(definition.file.path, first, last)

    def _is_listed(self, function: StatementNode) -> bool:
        """Whether code that reads the trait may find it among its class's or module's names."""
        model, path, owner = self._side.model, function.file.path, function.block.owner
        listers = model.search.matching(_LISTING.pattern, self._readers)
        if not listers or function.block.is_local:
            return False
        if owner:
            cls = Class(model.files[path], self._side.body_of(owner))
            uses = [*model.flow.class_object(cls), *model.flow.instances(cls)]
        elif path in listers and _OWN_NAMES.search(function.file.code) and self._is_reader(path):
            return True
        elif self._side.is_passed_around(path):
            module = module_symbol(path)
            reads = model.reads(module.name, {module}, model.search.files_containing(module.name))
            uses = model.flow.uses(Step(*read) for read in reads)
        else:
            return False
        return any(
            not use.wrap
            and use.file.path in listers
            and _LISTING.fullmatch(use.file.last_name(use.by))
            and self._is_reader(use.file.path)
            for use in uses
        )

    def _may_read(self, definition: StatementNode, node: ast.expr, plain: re.Pattern[str]) -> bool:
        referent = self._referent(definition, node)
        if any(self._reading.search(source.text) for source in self._side.statements(referent)):
            return True
        rest = dotted(node).split(".")[referent.length :]
        name = ".".join([referent.origin.name if referent.origin else "?", *rest])
        readers = self._trait.suspects
        imports = " ".join(_IMPORT.findall(definition.file.code))
        return not (plain.fullmatch(name) or self._is_idle(name)) and bool(
            re.search(rf"\b(?:{readers})", imports) or not readers
        )

    def _is_idle(self, name: str) -> bool:
        return bool(self._trait.idle and re.fullmatch(self._trait.idle, name))

    def _referent(self, definition: StatementNode, node: ast.expr) -> Referent:
        return self._side.referent_in(definition.block, dotted(node))

    def _is_read_by_name(self, name: str) -> bool:
        reading = self._trait.reading
        pattern = rf"\b{name}\.(?:{reading})|(?:{reading}|signature)\(?\s*(?:\w+\.)*{name}\b"
        return bool(self._side.model.search.matching(pattern, self._readers))

    def _is_handed_over(self, definition: StatementNode) -> bool:
        """Whether it is a value in a file that reads the trait, or goes where that may be read."""
        model, name = self._side.model, definition.node.name
        as_value = rf"[(\[{{,=:]\s*(?:\w+\.)*{re.escape(name)}\s*[,)\]}}\n]"
        paths = []
        for path in model.search.matching(as_value, model.search.files_containing(name)):
            code = self._side.tree.read(path).decode(errors="replace")
            if re.search(as_value, _IMPORT.sub("", code)):
                imports = " ".join(_IMPORT.findall(code))
                words = set(re.findall(r"\w+", imports))
                near = (p for p in self._readers if p == path or module_symbol(p).name in words)
                if re.search(rf"\b(?:{self._trait.libraries})\b", imports):
                    return True
                if any(map(self._is_reader, near)):
                    return True
                paths.append(path)
        if not paths:
            return False
        reads = model.reads(name, {self._side.symbol(definition)}, paths)
        return any(map(self.looks_at, model.flow.uses(Step(*read) for read in reads)))

    def _objects_are_read(self, definition: StatementNode) -> bool:
        if not self._readers:
            return False
        model = self._side.model
        cls = Class(model.files[definition.file.path], self._side.body_of(definition))
        return any(map(self._is_in_reader, model.flow.instances(cls)))

    def looks_at(self, use: Use) -> bool:
        call = use.file.expr(use.by)
        if use.how != "argument" or type(call) is not Call:
            return self._is_in_reader(use)
        callees = self._side.model.types.value(use.file, call.func)
        outside = (
            c.dotted for c in callees if isinstance(c, External | ExternalInstance | ExternalValue)
        )
        return self._is_in_reader(use) or any(map(self._library_looks, outside))

    def _is_in_reader(self, use: Use) -> bool:
        """Whether the function that has got the value reads the trait of anything."""
        if use.wrap or use.file.path not in self._readers:
            return False
        scope = use.file.scopes[use.file.scope_of(use.held if use.held >= 0 else use.by)]
        lines = scope.first_line, scope.last_line
        return scope.kind != "module" and self._reads_between(use.file.path, *lines)

    def _reads_between(self, path: str, first: int, last: int) -> bool:
        rows = self._side.model.files.source(path).code.split("\n")
        text = "\n".join(rows[first - 1 : last])
        is_asking = self._trait.is_in_signature and re.search(signatures.ASKING, text)
        return bool(self._reading.search(text)) or any(
            first <= line <= last for line in (self._showing(path) if is_asking else ())
        )

    def _is_reader(self, path: str) -> bool:
        return bool(self._side.model.search.matching(self._trait.reading, [path])) or bool(
            self._trait.is_in_signature and self._showing(path)
        )

    def _find_showing(self, path: str) -> list[int]:
        file = self._side.model.files.get(path)
        return signatures.showing_lines(self._side.model, file) if file else []

    def _library_looks(self, callee: str) -> bool:
        if self._is_idle(callee.partition("(")[0]):
            return False
        if re.search(rf"\b(?:{self._trait.libraries})\b", callee):
            return True
        if self._trait.suspects or callee.partition("(")[0] in INCURIOUS or "builtins." in callee:
            return False
        library = self._side.model.library
        reading = re.compile(self._trait.reading.encode())
        return not library.is_installed(callee) or library.matches(callee, reading)

    @cached_property
    def _readers(self) -> list[str]:
        """The files that may read the trait. Whether a signature shows it is settled later."""
        search = self._side.model.search
        found = (search.matching(part) for part in self._trait.needles)
        return sorted({path for paths in found for path in paths})


_IMPORT = re.compile(r"(?m)^[ \t]*(?:from \S+ )?import (?:\([^)]*\)|.*)")
