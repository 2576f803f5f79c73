"""The places where a module is used as more than a prefix, under whatever name it got there."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrate.flow.graph import Step
from migrate.index.facts import Attribute
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Module
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.uses.names import WHOLE_NAME, NameUses
from migrate.resolve.namespaces import module_symbol


def module_values(code: Code, uses: NameUses, module: str) -> list[Step]:
    stem = module_symbol(module).name
    names, files = {stem}, dict.fromkeys(_naming(code, stem))
    for file, entry, _ in uses.module_importers(module, as_names=True):
        files[file] = None
        if entry.alias and not entry.scope and "__init__." in file.path:
            # A package passes it on under a new name, which need not be rare.
            names.add(entry.alias)
            package = module_symbol(file.path).name
            files.update(dict.fromkeys(_naming(code, entry.alias, package)))
            files.update(dict.fromkeys(code.starring(Symbol(file.path, 0, entry.alias))))
    return [
        Step(file, index)
        for file in files
        for index in _whole_reads(file, names)
        if Module(module) in code.model.types.value(file, index)
    ]


def _naming(code: Code, name: str, package: str = "") -> list[File]:
    search, paths = code.model.search, code.likely(name, re.escape(name) + WHOLE_NAME)
    return code.model.files.load(p for p in paths if not package or search.contains(p, package))


def _whole_reads(file: File, names: set[str]) -> Iterator[int]:
    """The `name` and `package.name` that an import may lead to, and that no dot follows."""
    facts = file.facts
    taken = ((e.name or e.module.rpartition(".")[2], e.alias) for e in file.renaming_imports)
    aliases = {alias for name, alias in taken if alias and name in names}
    for name in sorted(names | aliases):
        for index in (*facts.names.get(name, ()), *facts.attributes.get(name, ())):
            following = file.exprs[index + 1] if index + 1 < len(file.exprs) else None
            if type(following) is not Attribute or following.value != index:
                head = file.path_of(index).partition(".")[0]
                if head in file.imported_names or (file.stars and head == name):
                    yield index
