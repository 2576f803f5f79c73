"""The places where a module is used as more than a prefix, under whatever name it got there."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from migrate.index.facts import Attribute
from migrate.index.file import File
from migrate.index.search import among_imported
from migrate.infer.program import Program
from migrate.infer.values import Module
from migrate.resolve.namespaces import module_symbol


def module_values(program: Program, module: str) -> Iterator[tuple[File, int]]:
    names = [module_symbol(path).name for path in (module, *program.modules.links_to(module))]
    for name in names:
        whole = rf"{re.escape(name)}\b(?!\.(?!__dict__)|\(|[ \t]+import\b)"
        paths = program.narrowed(program.search.files_containing(name), whole)
        for file in program.files.load(_with_a_way_to(program, name, whole, paths)):
            for index in _whole_reads(file, name):
                if Module(module) in program.types.value(file, index):
                    yield file, index
            for entry in file.renaming_imports:
                taken = entry.name or entry.module.rpartition(".")[2]
                if taken == name and entry.bound not in names:
                    found = program.names.imported(file, entry).symbols
                    if module_symbol(module) in program.origins(found):
                        names.append(entry.bound)


def _with_a_way_to(program: Program, name: str, whole: str, paths: list[str]) -> list[str]:
    """Without the files that have the word only in prose, or as in `os.environ`."""
    imported = rf"import[\s\\]*(?:\*|{among_imported(name)})"
    found, dotted = set(program.narrowed(paths, imported)), re.compile(rf"\.\s*{whole}".encode())
    for path in program.narrowed([path for path in paths if path not in found], rf"\.\s*{whole}"):
        data = b"" if program.tree.is_oversized(path) else program.tree.searchable(path)
        before = (data[max(one.start() - 40, 0) : one.start()] for one in dotted.finditer(data))
        owners = {re.split(rb"[^\w.]", text)[-1].decode() for text in before}
        if not owners <= {"self", *sys.stdlib_module_names}:
            found.add(path)
    return [path for path in paths if path in found]


def _whole_reads(file: File, name: str) -> Iterator[int]:
    """The `name` and `package.name` that an import may lead to, and that no plain name follows."""
    for index in (*file.facts.names.get(name, ()), *file.facts.attributes.get(name, ())):
        after = file.exprs[index + 1] if index + 1 < len(file.exprs) else None
        if type(after) is not Attribute or after.value != index or after.name == "__dict__":
            head = file.path_of(index).partition(".")[0]
            if head in file.imported_names or (file.stars and head == name):
                yield index
