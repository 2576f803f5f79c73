"""The `>>>` examples in documents may run as tests, so they must follow renames and moves."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from migrate.findings import Level, Place
from migrate.index.symbols import MODULE_ITSELF, Resolution, Symbol
from migrate.refactor.rename.examples import EXAMPLE, Examples, may_hold_examples
from migrate.verify.change import FINISH, Change
from migrate.verify.checks.names.aliases import Deprecations, keeps
from migrate.verify.checks.names.renames import Rename
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree

_WAY_OUT = f"{FINISH} If it means something else, pass over the file with --ignore GLOB."
_WORD = re.compile(r"\w+")


def check_examples(change: Change, renames: Sequence[Rename], deprecations: Deprecations) -> None:
    checker, tree = _Checker(change, renames, deprecations), deprecations.written
    paths = filter(may_hold_examples, tree.paths) if checker.names else ()
    for path in tree.files_containing(
        b">>> ", [path for path in paths if not tree.is_oversized(path)]
    ):
        if not change.is_ignored(path):
            checker.of_document(path, _lines(tree, path))


class _Checker:
    def __init__(
        self, change: Change, renames: Sequence[Rename], deprecations: Deprecations
    ) -> None:
        self._change, self._aliases = change, deprecations.added
        self._renames = {rename.symbol: rename for rename in renames if rename.kind != "local"}
        self.names = {rename.old for rename in self._renames.values()}
        self.names |= {dotted.rpartition(".")[2] for dotted in change.relocations.dotted}
        self.names |= change.disturbed  # a module may no longer pass a name on

    def of_document(self, path: str, lines: list[str]) -> None:
        change = self._change
        words = {word for line in lines if EXAMPLE.match(line) for word in _WORD.findall(line)}
        if not (names := sorted(words & self.names)):
            return
        # With the renames undone, the examples are read in the base, where every name resolves.
        earlier = list(filter(EXAMPLE.match, _lines(change.base.tree, path)))
        undone = [self._undone(line, earlier) if EXAMPLE.match(line) else "" for line in lines]
        examples = Examples(change.base.model, undone)
        later = cache(lambda: Examples(change.head.model, lines))
        for name in names:
            for (line, column), target in examples.targets(name).items():
                rank = len(_WORD.findall(undone[line - 1][:column]))
                if _WORD.findall(lines[line - 1])[rank : rank + 1] == [name]:
                    if self._follows_move(target, later, name, (line, column)):
                        continue
                    for level, message in sorted(self._faults(name, target))[:1]:
                        rule = "stale-use" if level == "error" else "deprecated-use"
                        change.flag(rule, Place(path, line), message, _WAY_OUT, level=level)

    def _follows_move(
        self, target: Resolution, later: Callable[[], Examples], name: str, at: tuple[int, int]
    ) -> bool:
        """Whether it gets a definition from a module that passes it on from its new place."""
        base, head = self._change.base.model, self._change.head.model
        olds = (base.describe(symbol).replace(":", ".") for symbol in target.symbols)
        news = {*filter(None, map(self._change.relocations.dotted.get, olds))}
        now = later().targets(name).get(at) if news else None
        if now is None or now.outside or not all(map(head.exists, now.symbols)):
            return False
        return news <= {
            head.describe(symbol).replace(":", ".") for symbol in head.origins(now.symbols)
        }

    def _undone(self, line: str, earlier: list[str]) -> str:
        explains = self._change.rename_map.explains
        return line if line in earlier else next((e for e in earlier if explains(e, line)), line)

    def _faults(self, name: str, target: Resolution) -> Iterator[tuple[Level, str]]:
        change = self._change
        for rename in (rename for rename in self._renames.values() if rename.old == name):
            is_parameter = rename.kind in ("parameter", "field")
            is_member = rename.symbol.scope not in (0, MODULE_ITSELF) and rename.kind != "parameter"
            may_be = (target.unknown and is_member) or (target.any_parameter and is_parameter)
            if may_be or (rename.symbol in target.symbols and not _is_global(rename.symbol)):
                if any(keeps(change, alias, rename) for alias in self._aliases):
                    yield "warning", f"`{name}` now warns"
                else:
                    yield "error", f"`{name}` is now `{rename.new}`, and this example may use it"
        for symbol in filter(_is_global, target.symbols):
            if self._is_lost(symbol, target):
                dotted = change.base.model.describe(symbol).replace(":", ".")
                if dotted in change.aliased_paths:
                    yield "warning", f"`{name}` now warns"
                else:
                    yield "error", f"this example uses `{dotted}`, which is renamed or moved"

    def _is_lost(self, symbol: Symbol, target: Resolution) -> bool:
        change = self._change
        if symbol.scope == MODULE_ITSELF:
            dotted = change.base.modules.name(symbol.path)
            return dotted in change.relocations.dotted and not change.head.modules.resolve(
                "", dotted
            )
        if target.outside or not change.base.member(symbol.path, symbol.name):
            return symbol in self._renames  # the example does not say where it gets the name
        return not change.head.member(change.new_path(symbol.path), symbol.name)


def _is_global(symbol: Symbol) -> bool:
    return symbol.scope in (0, MODULE_ITSELF)


def _lines(tree: Tree, path: str) -> list[str]:
    text = decode(tree.read(path), python=False).text if path in tree else ""
    return re.split(r"\r\n?|\n", text)
