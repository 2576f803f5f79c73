"""Triton: autotune keys, configs, heuristics and a grid's lookups name a kernel's parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.facts import Name, Subscript
from migrate.index.symbols import Resolution, Symbol
from migrate.infer.frameworks.framework import Argument, Framework

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program

_TUNERS = ("autotune", "heuristics")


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


def _argument_target(model: Program, given: Argument, name: str) -> Resolution | None:
    file, called = given.file, given.file.last_name(given.call)
    if called in _TUNERS or (called == "jit" and _uses_triton(file)):
        own = _parameters([file], name, given.call)
        return own if own.symbols else _kernels_near(model, file, name)
    if called == "Config" and given.is_key and _uses_triton(file):
        return _kernels_near(model, file, name)
    return None


def _key_target(model: Program, file: File, container: int, name: str) -> Resolution | None:
    """`meta["BLOCK"]` in a function that Triton calls with a kernel's arguments."""
    expr = file.expr(container)
    if file.path_of(container).endswith(".kwargs") and _uses_triton(file):
        return _kernels_near(model, file, name)
    if type(expr) is not Name:
        return None
    for declaring in file.declaring_scopes(expr.id, expr.scope, container):
        scope = file.scopes[declaring]
        if any(parameter.name == expr.id for parameter in scope.parameters):
            is_callback = scope.kind == "lambda" or "grid" in scope.name.lower()
            # `kernel[size](...)` shows that `size` is a grid.
            users = (p for read in file.facts.names.get(scope.name, ()) for p in file.parents(read))
            is_callback = is_callback or any(
                type(user := file.exprs[p]) is Subscript and file.path_of(user.index) == scope.name
                for p in users
            )
            if is_callback or expr.id.lower() in ("meta", "nargs", "named_args"):
                return _kernels_near(model, file, name)
    return None


FRAMEWORK = Framework(
    argument_target=_argument_target,
    key_target=_key_target,
)
