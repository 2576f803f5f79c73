"""Libraries' modules that the project uses as values, so that an unknown receiver may be one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from migrate.index.facts import Call
from migrate.index.file import File
from migrate.infer.values import External

if TYPE_CHECKING:
    from migrate.infer.program import Program

# What may stand before and after a value. `getattr` and `patch.object` hand theirs to nobody.
_VALUE = (
    r"(?:[=,:\[{\\]|(?<!attr)(?<!object)\(|\b(?:return|yield|else|or|and))(?:\s|#.*+)*+(?:\w+\.)*(?:%s)"
    r"[ \t]*+(?:[,;:)\]}#\\\r\n]|\Z|(?:if|or|and|for|async)\b)"
)


def _looks_into(file: File, index: int, module: int) -> bool:
    call = file.exprs[index]
    is_lookup = file.last_name(index).endswith(("attr", "object"))
    return type(call) is Call and call.args[:1] == [module] and is_lookup


class PassedModules:
    def __init__(self, model: Program) -> None:
        self._model = model
        self._having = model.memo.cached(self._passed_with)
        self._is_passed = model.memo.cached(self._is_a_value)

    def owner_of(self, name: str, others: Iterable[str] = ()) -> str:
        """`json.dumps` for `dumps`, if `json` is passed around and may have the others too."""
        library = self._model.library
        for module in self._having(name):
            if all(library.module_has(module, other) is not False for other in others):
                return f"{module}.{name}"
        return ""

    def _passed_with(self, name: str) -> list[str]:
        library = self._model.library
        passed = filter(self._is_passed, library.modules_having(name))
        return [module for module in passed if library.module_has(module, name) is not False]

    def _is_a_value(self, module: str) -> bool:
        model, word = self._model, module.rpartition(".")[2]
        paths = model.search.files_containing(word)
        renaming = re.compile(rf"{word}[\s\\]+as[\s\\]+(\w+)".encode())
        aliasing = model.search.matching(renaming.pattern.decode(), paths)
        texts = (model.tree.searchable(p) for p in aliasing if not model.tree.is_oversized(p))
        words = sorted({word, *(one.decode() for text in texts for one in renaming.findall(text))})
        # A pattern that starts with a literal is many times faster, so it narrows the files first.
        near = {
            path
            for one in words
            for path in model.search.matching(
                rf"{one}(?![\w.])(?<!import {one})", model.search.files_containing(one)
            )
        }
        likely = model.search.matching(_VALUE % "|".join(words), sorted(near))
        for file in model.smallest_first(likely):
            reads = [index for one in words for index in file.facts.names.get(one, ())]
            for read in (*reads, *file.facts.attributes.get(word, ())):
                users = (
                    file.exprs[p] for p in file.parents(read) if not _looks_into(file, p, read)
                )
                is_held = (
                    bool(file.bound_to(read)) or read in file.returners or not file.parents(read)
                )
                if is_held or any(getattr(user, "value", None) != read for user in users):
                    if External(module) in model.types.value(file, read):
                        return True
        return False
