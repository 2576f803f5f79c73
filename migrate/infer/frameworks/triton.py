"""Triton: autotune keys, configs, heuristics and a grid's lookups name a kernel's parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.facts import Mapping, Name, Subscript
from migrate.index.symbols import NOWHERE, Resolution, Symbol
from migrate.infer.frameworks.framework import Argument, Framework
from migrate.infer.values import Function
from migrate.models.triton import HOOKS

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program

_TUNERS = ("autotune", "heuristics")
_ARGUMENTS = ("meta", "nargs", "named_args")


def _parameters(files: list[File], name: str, decorator: int | None = None) -> Resolution:
    return Resolution.of(
        *(
            Symbol(file.path, number, name)
            for file in files
            for number, scope in enumerate(file.scopes)
            if any(parameter.name == name for parameter in scope.parameters)
            and any(file.last_name(d) == "jit" for d in scope.decorators)
            and (decorator is None or decorator in scope.decorators)
        )
    )


def _uses_triton(file: File) -> bool:
    return any("triton" in f"{entry.module} {entry.name}" for entry in file.facts.imports)


def _kernels_near(model: Program, file: File, name: str) -> Resolution:
    """Grids and configs are passed around, so they count for all kernels that a file sees."""
    files = model.files.load(model.search.matching("jit", model.search.files_containing(name)))
    files = [kernels for kernels in files if _uses_triton(kernels)]
    found = _parameters(files, name).symbols
    seen = [
        s
        for s in found
        if s.path == file.path or file.has_name(model.files[s.path].scopes[s.scope].name)
    ]
    return Resolution.of(*(seen or found))


def _kernels_of(model: Program, file: File, index: int, name: str) -> Resolution:
    """The kernels that a config, a grid or a hook is for; those nearby, if that is not plain."""
    return _served(model, file, index, name, set()) or _kernels_near(model, file, name)


def _served(model: Program, file: File, index: int, name: str, seen: set[int]) -> Resolution | None:
    """Up to a kernel's decorator or launch, by way of variables and results of the same file."""
    if index in seen:
        return NOWHERE
    seen.add(index)
    if any(index in scope.decorators for scope in file.scopes):
        own = _parameters([file], name, index)
        return own if own.symbols else None
    users = list(file.parents(index))
    for user in map(file.expr, users):
        if type(user) is Subscript and user.index == index:
            kernels = model.calls.functions(model.types.value(file, user.value))
            return (
                Resolution.of(*(_parameter(k, name) for k in kernels if name in k.body.bindings))
                if kernels
                else None
            )
    named = [Symbol(file.path, scope, bound) for scope, bound, _ in file.bound_to(index)]
    if (function := file.returners.get(index)) is not None:
        named.append(file.symbol(function))
    return _through(model, file, users, named, name, seen)


def _through(
    model: Program, file: File, users: list[int], named: list[Symbol], name: str, seen: set[int]
) -> Resolution | None:
    for symbol in named:
        is_shared = not symbol.scope and model.search.files_containing(symbol.name) != [file.path]
        if not symbol.name or is_shared or file.scopes[symbol.scope].kind == "class":
            return None
        users = [*users, *file.reads(symbol.name, symbol.scope)]
    found = [_served(model, file, user, name, seen) for user in users]
    return Resolution.union(filter(None, found)) if found and all(found) else None


def _parameter(kernel: Function, name: str) -> Symbol:
    return Symbol(kernel.file.path, kernel.scope, name)


def _argument_target(model: Program, given: Argument, name: str) -> Resolution | None:
    file, called = given.file, given.file.last_name(given.call)
    is_config = called == "Config" and given.is_key
    if called in _TUNERS or ((called == "jit" or is_config) and _uses_triton(file)):
        return _kernels_of(model, file, given.call, name)
    return None


def _is_hook(file: File, function: str) -> bool:
    """Whether a function of this name is given to Triton, which calls it with the arguments."""
    for read in file.facts.names.get(function, ()):
        for user in map(file.expr, file.parents(read)):
            if type(user) is Subscript and user.index == read:  # `kernel[grid](...)`
                return True
            keywords = [k.name for k in getattr(user, "keywords", ()) if k.value == read]
            if _uses_triton(file) and (type(user) is Mapping or set(keywords) & set(HOOKS)):
                return True
    return False


def _key_target(model: Program, file: File, container: int, name: str) -> Resolution | None:
    """`meta["BLOCK"]` in a function that Triton calls with a kernel's arguments."""
    expr = file.expr(container)
    if file.path_of(container).endswith(".kwargs") and _uses_triton(file):
        return _kernels_near(model, file, name)
    if type(expr) is not Name:
        return None
    for declaring in file.declaring_scopes(expr.id, expr.scope, container):
        scope = file.scopes[declaring]
        if not any(parameter.name == expr.id for parameter in scope.parameters):
            continue
        if scope.kind == "lambda":
            return _kernels_of(model, file, scope.last, name)
        is_named_so = "grid" in scope.name.lower() or expr.id.lower() in _ARGUMENTS
        if is_named_so or _is_hook(file, scope.name):
            served = _through(model, file, [], [file.symbol(declaring)], name, set())
            return served or _kernels_near(model, file, name)
    return None


def _definition_target(model: Program, file: File, symbol: Symbol) -> Resolution | None:
    """A `perf_model` is called with the kernel's arguments as keywords."""
    scope = file.scopes[symbol.scope]
    if not _uses_triton(file) or all(p.name != symbol.name for p in scope.parameters):
        return None
    tables = (file.expr(p) for r in file.facts.names.get(scope.name, ()) for p in file.parents(r))
    is_model = any(
        file.text(key) == "perf_model" and file.path_of(value) == scope.name
        for table in tables
        if type(table) is Mapping
        for key, value in zip(table.keys, table.values, strict=True)
    )
    return _kernels_near(model, file, symbol.name) if is_model else None


FRAMEWORK = Framework(
    argument_target=_argument_target,
    definition_target=_definition_target,
    key_target=_key_target,
)
