"""What `--include` adds to a sweep: attributes, parameters and whole modules."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from migrate.index.file import File
from migrate.index.outline import is_special
from migrate.index.symbols import Symbol
from migrate.infer.values import Function
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.members.parameters import is_bound
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import Level
from migrate.refactor.prune.removal.cascade import Cascade, with_contents
from migrate.resolve.namespaces import module_symbol

KINDS = ("fields", "parameters", "modules")


def judged_in(code: Code, file: File, include: Collection[str]) -> list[Symbol]:
    return [*code.outline(file.path).made, *unread_members(code, file, include)]


def unread_members(code: Code, file: File, include: Collection[str]) -> Iterator[Symbol]:
    """The attributes of a file, and the parameters that need a proof. The cascade finds others."""
    for number, scope in enumerate(file.scopes if include else ()):
        if scope.kind == "class" and "fields" in include:
            names = dict.fromkeys((*scope.bindings, *(scope.attributes or ())))
            symbols = (Symbol(file.path, number, name) for name in names if not is_special(name))
            yield from filter(code.is_attribute, symbols)
        elif scope.kind == "function" and "parameters" in include:
            if not is_special(scope.name) or scope.name == "__init__":
                for parameter in scope.parameters[is_bound(Function(file, number)) :]:
                    reads = file.reads(parameter.name, number)
                    is_unread = all(_is_passed_to(file, read, scope.name) for read in reads)
                    if is_unread and parameter.kind not in ("*", "**"):
                        yield Symbol(file.path, number, parameter.name)


def _is_passed_to(file: File, read: int, function: str) -> bool:
    """As in a recursion, or a call of the method that is overridden."""
    return any(
        file.last_name(parent) == function
        or (hasattr(file.exprs[parent], "operands") and _is_passed_to(file, parent, function))
        for parent in file.parents(read)
    )


def with_included(
    liveness: Liveness, dead: list[Symbol], unreached: list[str], include: Collection[str]
) -> Cascade:
    """From the dead of a sweep and the modules that nothing imports, to all that goes."""
    if "modules" in include and (found := _without_modules(liveness, unreached)):
        liveness, modules = found
        dead = [*modules, *dead]
    return Cascade(liveness, dead, with_members=bool(set(include) - {"modules"}))


def _without_modules(whole: Liveness, unreached: list[str]) -> tuple[Liveness, list[Symbol]] | None:
    """Supposes that all go, with those that they import, and takes back each that then lives."""
    paths = [*dict.fromkeys(filter(lambda path: _may_go(whole, path), unreached))]
    for path in paths:
        paths += (
            other
            for other in _imported_by(whole, path)
            if other not in paths and _is_imported_only_by(whole, other, paths)
        )
    paths += _emptied_packages(whole, paths)
    while paths:
        named = with_contents(whole, map(module_symbol, paths))
        liveness = Liveness(whole.model, whole.api, named=named)
        reached = {symbol.path for symbol in named if not liveness.is_dead(symbol)}
        if not reached:
            return liveness, named
        paths = [
            path
            for path in paths
            if reached.isdisjoint((path, whole.model.modules.twin(path)))
            and not any(other.startswith(_folder_of(path)) for other in reached)
        ]
    return None


def _may_go(whole: Liveness, path: str) -> bool:
    """Naming a module would waive the standing of its names, and a sweep must not."""
    names = (symbol for symbol in whole.code.outline(path).made if symbol.scope == 0)
    is_api = whole.graph.api_reach.is_api_module(path) or any(map(whole.is_api, names))
    return not is_api and not whole.code.paths.frozen(path)


def _imported_by(whole: Liveness, path: str) -> Iterator[str]:
    model = whole.model
    for entry in model.files[path].facts.imports:
        for module in whole.code.import_effects.loaded_by(path, entry):
            if module.endswith(".py") and "__init__." not in module and model.files.get(module):
                yield module


def _is_imported_only_by(whole: Liveness, path: str, importers: list[str]) -> bool:
    edges = whole.graph.edges(module_symbol(path), Level.UNPROVEN)
    return all(edge.path in importers for edge in edges) and _may_go(whole, path)


def _emptied_packages(whole: Liveness, going: list[str]) -> list[str]:
    """Those that would hold no other file."""
    tree, gone, found = whole.model.tree, set(going), []
    packages = {one for path in going for one in whole.code.import_effects.with_packages(path)[1:]}
    for package in sorted(packages, key=lambda path: (-path.count("/"), path)):
        inside = {path for path in tree.paths if path.startswith(_folder_of(package))}
        if inside - gone == {package} and whole.model.files.get(package):
            if _may_go(whole, package):
                gone.add(package)
                found.append(package)
    return found


def _folder_of(path: str) -> str:
    """Of a package; any other module stands for itself."""
    return path.removesuffix("__init__.py")
