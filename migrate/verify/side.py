"""One side of a change: its model, and the way between its syntax and the index."""

from __future__ import annotations

import ast
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from migrate.effects.preparation import module_prepares
from migrate.index.extract.builder import end_of, start_of
from migrate.index.facts import Import, Name, column_of, line_of
from migrate.index.file import BindingId, File
from migrate.index.loader import Loader
from migrate.index.symbols import Symbol
from migrate.references.model import Model
from migrate.references.uses import is_passed_around
from migrate.resolve.referents import Origin, Referent
from migrate.syntax.parse import ParseFailure
from migrate.verify.align.skeletons import DottedName, bound_by
from migrate.verify.align.statements import Block, ImportNode, ParsedFile, StatementNode
from migrate.verify.import_time import ImportTime
from migrate.workspace.tree import Tree


class Binder(NamedTuple):
    """The syntax that makes a binding."""

    statement: StatementNode
    node: ast.AST


class ParsedFiles:
    """An untouched file is one object for both sides."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._files: dict[tuple[str, bytes], ParsedFile | ParseFailure] = {}

    def get(self, path: str, data: bytes) -> ParsedFile | ParseFailure:
        if (path, data) not in self._files:
            try:
                self._files[path, data] = file = ParsedFile(path, data)
                self._loader.keep_tree(path, data, file.tree)
            except ParseFailure as failure:
                self._files[path, data] = failure
        return self._files[path, data]


class Side:
    def __init__(self, model: Model, parsed: ParsedFiles) -> None:
        self.project, self.tree, self.model = model.project, model.tree, model
        self.modules = model.modules
        self.import_time = ImportTime(model)
        self.referents, self.order = self.import_time.referents, self.import_time.order
        self.member = self.referents.member
        self.parsed = parsed
        self._files: dict[str, ParsedFile | None] = {}
        self.is_passed_around = cache(partial(is_passed_around, model))
        self.binder = cache(self._binder)
        self.writers = self.import_time.writers

    def with_tree(self, tree: Tree) -> Side:
        return Side(Model(replace(self.project, tree=tree), like=self.model), self.parsed)

    def file(self, path: str) -> ParsedFile | None:
        """None if it is absent or does not parse."""
        if path not in self._files:
            is_readable = path in self.tree and not self.tree.is_oversized(path)
            found = self.parsed.get(path, self.tree.read(path)) if is_readable else None
            self._files[path] = found if isinstance(found, ParsedFile) else None
        return self._files[path]

    def indexed(self, file: ParsedFile) -> File:
        return self.model.files[file.path]

    def strings_with(self, text: str, within: str = "") -> Iterator[tuple[File, int, str]]:
        """The string literals that hold a text: their files, expressions and values."""
        paths = self.model.search.files_with_text(text)
        for file in self.model.files.load(path for path in paths if path.startswith(within)):
            for index in file.facts.texts:
                if text in (value := file.text(index) or ""):
                    yield file, index, value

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
        imports = self.indexed(entry.block.file).facts.imports
        number = bisect_left(imports, start_of(entry.alias), key=lambda one: one.at)
        return imports[min(number, len(imports) - 1)]

    def imported(self, entry: ImportNode) -> Referent:
        return self.referents.imported(self.indexed(entry.block.file), self.fact(entry))

    def loads(self, entry: ImportNode) -> list[Origin]:
        return self.referents.loads(self.indexed(entry.block.file), self.fact(entry))

    def targets(self, entry: ImportNode) -> list[str]:
        """The project's modules that the statement names; none if it is external."""
        return self.modules.resolve(entry.block.file.path, entry.module, entry.level)

    def prepares(self, load: Origin, entry: ImportNode) -> bool:
        """Whether a module that an import loads may have to run before others do."""
        file, effects = self.indexed(entry.block.file), self.import_time.effects
        return module_prepares(self.model, effects, load, file, self.fact(entry))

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
