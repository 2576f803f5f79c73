"""One side of a change: its model, and the way between its syntax and the index."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from migrate.findings import Place
from migrate.index.extract.builder import end_of, start_of
from migrate.index.facts import Import, Name, column_of, line_of
from migrate.index.file import BindingId, File
from migrate.index.symbols import Occurrence, Symbol
from migrate.references.model import Model
from migrate.references.occurrences import occurrences
from migrate.references.uses import is_passed_around
from migrate.resolve.modules import stem_of
from migrate.resolve.referents import Origin, Referent, Referents
from migrate.syntax.parse import ParseFailure
from migrate.verify.align.skeletons import DottedName, bound_by
from migrate.verify.align.statements import Block, ImportNode, ParsedFile, StatementNode
from migrate.verify.loading import Loading
from migrate.workspace.tree import Tree

_AUGMENTED = re.compile(r" *(?:[-+*/%@&|^]{1,2}|<<|>>)=")


class Binder(NamedTuple):
    """The syntax that makes a binding."""

    statement: StatementNode
    node: ast.AST


class ParsedFiles:
    """An untouched file is one object for both sides."""

    def __init__(self) -> None:
        self._files: dict[tuple[str, bytes], ParsedFile | ParseFailure] = {}

    def get(self, path: str, data: bytes) -> ParsedFile | ParseFailure:
        if (path, data) not in self._files:
            try:
                self._files[path, data] = ParsedFile(path, data)
            except ParseFailure as failure:
                self._files[path, data] = failure
        return self._files[path, data]


class Side:
    def __init__(self, model: Model, parsed: ParsedFiles) -> None:
        self.project, self.tree, self.model = model.project, model.tree, model
        self.modules = model.modules
        self.referents = Referents(model)
        self.member = self.referents.member
        self.loading = Loading(model)
        self.parsed = parsed
        self.is_passed_around = cache(partial(is_passed_around, model))
        self.binder = cache(self._binder)
        self._writers: dict[tuple[str, str], list[Place]] = {}

    def with_tree(self, tree: Tree) -> Side:
        return Side(Model(replace(self.project, tree=tree), like=self.model), self.parsed)

    @cached_property
    def star_importers(self) -> list[str]:
        return self.model.search.matching(r"import *\*")

    def file(self, path: str) -> ParsedFile | None:
        """None if it is absent or does not parse."""
        if path not in self.tree or self.tree.is_oversized(path):
            return None
        found = self.parsed.get(path, self.tree.read(path))
        return found if isinstance(found, ParsedFile) else None

    def indexed(self, file: ParsedFile) -> File:
        return self.model.files[file.path]

    def describe(self, statement: StatementNode) -> str:
        return f"{self.modules.name(statement.file.path)}:{statement.qualified_name}"

    def symbol(self, statement: StatementNode) -> Symbol:
        return Symbol(statement.file.path, self.scope_of(statement.block), statement.name or "")

    def scope_of(self, block: Block) -> int:
        return self.body_of(block.owner) if block.owner else 0

    def body_of(self, definition: StatementNode) -> int:
        """The scope that a function or a class opens."""
        file, node = self.indexed(definition.file), definition.node
        found = file.bound_between(node.name, start_of(node), end_of(node))
        bindings = file.scopes[found.symbol.scope].bindings[node.name] if found else []
        # The index keeps nothing of what is inside the helpers that `rename --alias` writes.
        return next((b.value for b in bindings if found and b.at == found.at), 0)

    def variables(self, file: ParsedFile, node: ast.AST, name: str) -> list[Symbol]:
        """Those that a node binds or may read."""
        indexed = self.indexed(file)
        if (read := self.read_at(file, node)) is not None:
            expr = indexed.exprs[read]
            assert type(expr) is Name
            homes = indexed.declaring_scopes(name, expr.scope, read)
            return [Symbol(file.path, home, name) for home in homes]
        found = indexed.bound_between(name, start_of(node), end_of(node))
        return [found.symbol] if found else []

    def read_at(self, file: ParsedFile, node: ast.AST) -> int | None:
        """The index's expression for a name that is read or deleted."""
        if type(node) is not ast.Name or type(node.ctx) is ast.Store:
            return None
        return self.indexed(file).name_at(node.id, start_of(node))

    def referent(self, file: ParsedFile, name: DottedName) -> Referent:
        root = name.nodes[0]
        if (read := self.read_at(file, root)) is not None:
            return self.referents.of_read(self.indexed(file), read, name.names)
        return self.referent_of_variable(file, root, root.id)

    def referent_of_variable(self, file: ParsedFile, node: ast.AST, name: str) -> Referent:
        """All that the variable which a node binds may hold."""
        for variable in self.variables(file, node, name):
            return self.referents.in_scope(self.indexed(file), variable.scope, [name])
        return Referent((Origin("unbound", name),))

    def referent_in(self, block: Block, dotted: str) -> Referent:
        """What a dotted name is in a block, at whatever moment."""
        file = self.indexed(block.file)
        return self.referents.in_scope(file, self.scope_of(block), dotted.split("."))

    def statements(self, referent: Referent) -> list[StatementNode]:
        """Those of the project that bind it."""
        return [found.statement for one in referent.bindings if (found := self.binder(one))]

    def fact(self, entry: ImportNode) -> Import:
        at = start_of(entry.alias)
        return min(self.indexed(entry.block.file).facts.imports, key=lambda one: abs(one.at - at))

    def imported(self, entry: ImportNode) -> Referent:
        return self.referents.imported(self.indexed(entry.block.file), self.fact(entry))

    def loads(self, entry: ImportNode) -> list[Origin]:
        return self.referents.loads(self.indexed(entry.block.file), self.fact(entry))

    def targets(self, entry: ImportNode) -> list[str]:
        """The project's modules that the statement names; none if it is external."""
        return self.modules.resolve(entry.block.file.path, entry.module, entry.level)

    def _binder(self, binding: BindingId) -> Binder | None:
        """None for what alignment sets aside: `__all__`, and the examples in docstrings."""
        file, name = self.file(binding.symbol.path), binding.symbol.name
        offset = file.source.offset(line_of(binding.at), column_of(binding.at)) if file else 0
        if file is None or (statement := file.statement_at(offset)) is None:
            return None
        for token in statement.skeleton.tokens:
            if token.value == name and (node := bound_by(token)):
                found = self.indexed(file).bound_between(name, start_of(node), end_of(node))
                if (found.at if found else start_of(node)) == binding.at:
                    return Binder(statement, node)
        return None

    def library_text(self, file: File) -> str:
        return Path(file.path).read_text("utf-8", "replace")

    def writers(self, module: str, name: str) -> list[Place]:
        """Where other code assigns or patches a module's variable."""
        if (module, name) not in self._writers:
            word, search = re.escape(name), self.model.search
            spelled = rf"""{word}(?:(?<=[."']{word})["']|(?<=\.{word})\b[^\n(]*(?<![=!])=[^=])"""
            near = set(search.files_containing(stem_of(module).rpartition("/")[2]))
            holders = sorted(near.intersection(search.files_containing(name)))
            symbol = Symbol(module, 0, name)
            self._writers[module, name] = [
                self.model.place(one.path, one.at)
                for file in self.model.files.load(search.matching(spelled, holders))
                for one in occurrences(self.model, file, name)
                if symbol in one.target.symbols
                and (_is_store if one.role == "attribute" else _is_patch)(self.model, one)
            ]
            wholesale = search.matching(rf"patch\.multiple\([^)]*\b{word} *=", holders)
            if module in self.tree:
                wholesale += search.matching(r"[ \t]globals\(\)\.update\(", [module])
            self._writers[module, name] += map(Place, wholesale)
        return self._writers[module, name]


def _is_store(model: Model, one: Occurrence) -> bool:
    """The model takes `module.count += 1` for a read."""
    source = model.files.source(one.path)
    end = source.offset(one.line, column_of(one.at)) + len(one.name)
    return one.is_store or bool(_AUGMENTED.match(source.code, end))


def _is_patch(model: Model, one: Occurrence) -> bool:
    if one.role != "text":
        return False
    file = model.files[one.path]
    callers = {file.last_name(parent) for parent in file.parents(one.expr)}
    return one.is_store or bool(callers & {"patch", "object", "setattr", "delattr"})
