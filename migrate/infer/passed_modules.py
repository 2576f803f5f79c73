"""Libraries' modules that the project uses as values, so that an unknown receiver may be one."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from migrate.infer.values import External

if TYPE_CHECKING:
    from migrate.infer.program import Program

# Not as the first argument of `getattr` or `patch.object`, which hand the module to nobody.
_VALUE = (
    r"(?m)(?:[=,:\[]|(?<!attr)(?<!object)\(|\b(?:return|else|or))\s*(?:\w+\.)*(?:%s)"
    r"[ \t]*(?:[,)\]}#\r]|$|if |or )"
)


class PassedModules:
    def __init__(self, model: Program) -> None:
        self._model = model
        self._having: dict[str, list[str]] = {}
        self._passed: dict[str, bool] = {}

    def owner_of(self, name: str, others: Iterable[str] = ()) -> str:
        """`json.dumps` for `dumps`, if `json` is passed around and may have the others too."""
        library = self._model.library
        if name not in self._having:
            passed = filter(self._is_passed, library.modules_having(name))
            self._having[name] = [m for m in passed if library.module_has(m, name) is not False]
        for module in self._having[name]:
            if all(library.module_has(module, other) is not False for other in others):
                return f"{module}.{name}"
        return ""

    def _is_passed(self, module: str) -> bool:
        if module not in self._passed:
            self._passed[module] = self._is_a_value(module)
        return self._passed[module]

    def _is_a_value(self, module: str) -> bool:
        model, word = self._model, module.rpartition(".")[2]
        paths = model.search.files_containing(word)
        renaming = re.compile(rf"{word} as (\w+)".encode())
        aliasing = model.search.matching(f"{word} as ", paths)
        readable = (path for path in aliasing if not model.tree.is_oversized(path))
        aliases = {one for path in readable for one in renaming.findall(model.tree.read(path))}
        words = sorted({word, *map(bytes.decode, aliases)})
        # A pattern that starts with a literal is many times faster, so it narrows the files first.
        near = {
            p for w in words for p in model.search.matching(rf"{w}(?![\w.])(?<!import {w})", paths)
        }
        for file in model.files.load(model.search.matching(_VALUE % "|".join(words), sorted(near))):
            reads = [index for one in words for index in file.facts.names.get(one, ())]
            for read in (*reads, *file.facts.attributes.get(word, ())):
                users = map(file.expr, file.parents(read))
                is_held = (
                    bool(file.bound_to(read)) or read in file.returners or not file.parents(read)
                )
                if is_held or any(getattr(user, "value", None) != read for user in users):
                    if External(module) in model.types.value(file, read):
                        return True
        return False
