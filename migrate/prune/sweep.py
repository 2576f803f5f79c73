"""A verdict on every definition of a project."""

from __future__ import annotations

from dataclasses import dataclass, field

from migrate.analysis.namespaces import module_symbol
from migrate.analysis.symbols import Symbol
from migrate.prune.evidence import Level
from migrate.prune.liveness import Liveness
from migrate.prune.outline import is_special


@dataclass
class Sweep:
    """A class stands for those of its members that are no better off than it is."""

    dead: list[Symbol] = field(default_factory=list)
    unproven: list[Symbol] = field(default_factory=list)
    only_tested: list[Symbol] = field(default_factory=list)
    unreached_modules: list[str] = field(default_factory=list)


def sweep(liveness: Liveness) -> Sweep:
    model, code, found = liveness.model, liveness.code, Sweep()
    files = model.files.load(model.tree.python_paths())
    model.search.parsed = frozenset(file.path for file in files)
    liveness.graph.reflection.read_all()
    if model.search.is_large:
        liveness.graph.references.note_unique_names(files)
    for done, file in enumerate(files, 1):
        model.project.progress("Proving", done, len(files))
        if code.paths.frozen(file.path):
            continue
        outline, is_test = code.outline(file.path), code.paths.is_test(file.path)
        for symbol in outline.made:
            if outline.is_import(symbol):
                if liveness.is_dead(symbol):
                    found.dead.append(symbol)
                continue
            if is_special(symbol.name):
                continue
            level, outer = liveness.level(symbol), outline.containers[symbol.scope]
            if level == Level.LIVE or (outer is not None and liveness.level(outer) == level):
                continue
            if level == Level.DEAD:
                found.dead.append(symbol)
            elif level == Level.UNPROVEN:
                found.unproven.append(symbol)
            elif not is_test:
                found.only_tested.append(symbol)
        is_module = file.path.endswith(".py") and not file.path.endswith("__init__.py")
        if is_module and liveness.is_dead(module_symbol(file.path)):
            found.unreached_modules.append(file.path)
    return found


def newly_dead(now: Liveness, before: Liveness, dead: list[Symbol]) -> list[Symbol]:
    """Those that were not dead yet in another version. Code in a moved file is the same code."""
    tree = before.model.tree
    vanished = {path for path in tree.python_paths() if path not in now.model.tree}

    def was_dead(symbol: Symbol) -> bool:
        owner = now.model.files[symbol.path].owner(symbol.scope)
        paths = [symbol.path] if symbol.path in tree else sorted(vanished)
        return any(
            before.is_dead(old)
            for file in before.model.files.load(paths)
            for scope in before.code.outline(file.path).containers
            if (old := Symbol(file.path, scope, symbol.name)) in before.code.outline(file.path).made
            and file.owner(scope) == owner
        )

    return [symbol for symbol in dead if not was_dead(symbol)]
