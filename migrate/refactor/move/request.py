"""From the SYMBOLs and the DEST that users type to the places that they mean."""

from __future__ import annotations

import keyword
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from migrate.errors import MigrateError, RefusedError
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.references.lookup import find_symbols
from migrate.references.model import Model
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol

Kind = Literal["definition", "method", "module"]


@dataclass(frozen=True)
class Request:
    kind: Kind
    symbols: tuple[Symbol, ...]
    target: str  # a module's file, or for modules a package's folder
    owner: Symbol | None = None  # for methods, the class that they go to
    new_files: tuple[str, ...] = ()  # the target and its packages, where they are missing


def read_request(model: Model, spelled: Sequence[str], destination: str) -> Request:
    if not spelled:
        raise MigrateError("Name what is to move: `migrate move SYMBOL... DEST`.")
    symbols = tuple(dict.fromkeys(_symbol(model, one) for one in spelled))
    kind, *others = dict.fromkeys(_kind(model, symbol) for symbol in symbols)
    if others:
        raise MigrateError(f"A {kind} and a {others[0]} cannot move in one command. Use two.")
    if kind == "method":
        owner = _symbol(model, destination) if not destination.endswith(".py") else None
        if owner is None or model.kind(owner) != "class":
            raise MigrateError(
                f"`{destination}` is no class. A method moves to a base class: pkg.mod:Class."
            )
        return Request(kind, symbols, owner.path, owner)
    if ":" in destination or destination.endswith((".pyi", ".ipynb")):
        raise MigrateError(
            f"`{destination}` is no module. Give a dotted name or a path that ends in .py."
        )
    stem = _stem(model, destination, symbols[0].path, is_package=kind == "module")
    found = model.modules.at(stem)
    if kind == "module":
        if found and found != stem and "/__init__." not in found:
            raise MigrateError(f"{found} is a module. A module moves into a package.")
        new = () if found is not None else _missing_packages(model, f"{stem}/")
        return Request(kind, symbols, stem, None, new)
    if found and found.endswith(".py"):
        require_parsed(model, found)
        return Request(kind, symbols, found)
    is_package = found == stem or destination.endswith("__init__.py")
    path = f"{stem}/__init__.py" if is_package else f"{stem}.py"
    new = tuple(dict.fromkeys((*_missing_packages(model, path), path)))
    return Request(kind, symbols, path, None, new)


def require_name(name: str, what: str) -> None:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise MigrateError(f"`{name}` cannot be the name of {what}.")


def require_parsed(model: Model, path: str) -> None:
    if model.files.get(path) is None:
        failure = model.files.failures[path]
        raise RefusedError(
            f"{path}:{failure.line}: does not parse ({failure.reason}). Mend the file."
        )


def _symbol(model: Model, spelled: str) -> Symbol:
    """The definition itself, where a stub or an import of it was named."""
    if model.modules.at(folder := posixpath.normpath(spelled)) and (
        "/" in spelled or "." not in spelled
    ):
        if "/" in spelled or not model.globals_named(spelled, imports=False):
            return module_symbol(model.modules.at(folder) or folder)
    symbol = min(find_symbols(model, spelled), key=lambda one: one.path.endswith(".pyi"))
    if model.kind(symbol) == "import":
        origins = [one for one in model.origins([symbol]) if model.kind(one) != "import"]
        bindings = model.files[symbol.path].bindings_of(symbol.name, 0)
        if len(origins) == 1 and origins[0].scope == MODULE_ITSELF and ":" not in spelled:
            return origins[0]
        if all(binding.kind == "import" for binding in bindings):
            where = f" Name `{model.describe(origins[0])}`." if len(origins) == 1 else ""
            raise MigrateError(f"{model.place_of(symbol)}: `{spelled}` is only imported.{where}")
    return symbol


def _kind(model: Model, symbol: Symbol) -> Kind:
    kind, place = model.kind(symbol), model.place_of(symbol)
    if symbol.scope == MODULE_ITSELF:
        return "module"
    if not symbol.path.endswith((".py", ".pyw")):
        raise MigrateError(f"{place}: `{symbol.name}` is in no module, so it cannot move.")
    if not symbol.scope:
        return "definition"
    file = model.files[symbol.path]
    if kind in ("method", "property") and file.around(symbol.scope, "function") is None:
        return "method"
    raise MigrateError(
        f"{place}: `{symbol.name}` is a nested definition or a {kind}. Only modules, top-level "
        "definitions and methods can move."
    )


def _stem(model: Model, destination: str, source: str, *, is_package: bool) -> str:
    """The path of DEST without an ending. A new top-level name stands beside the source's."""
    modules = model.modules
    own = modules.name(source).replace(".", "/")
    root = stem_of(source).removesuffix(own)
    if destination == "." and is_package:
        return root.rstrip("/")
    if destination.endswith(".py") or "/" in destination:
        stem = stem_of(posixpath.normpath(destination.replace("\\", "/")))
        if stem.startswith(("../", "/")):
            raise MigrateError(f"{destination} is outside the project.")
        for depth, part in enumerate(parts := stem.split("/"), 1):
            if modules.at("/".join(parts[:depth])) is None and not (depth == 1 and parts[1:]):
                require_name(part, "a module")
        return stem
    for part in (parts := destination.split(".")):
        require_name(part, "a module")
    for count in range(len(parts), 0, -1):
        if found := modules.resolve(source, ".".join(parts[:count])):
            return "/".join([stem_of(found[0]), *parts[count:]])
    return root + "/".join(parts)


def _missing_packages(model: Model, path: str) -> tuple[str, ...]:
    """An `__init__.py` for each folder on the way that is new."""
    found, folder = list[str](), posixpath.dirname(path)
    while folder and not any(other.startswith(f"{folder}/") for other in model.tree.python_paths()):
        if f"{folder}.py" in model.tree:
            raise MigrateError(
                f"{folder}.py is a module, so it cannot hold another. Make it a package first: "
                f"move the file to {folder}/__init__.py."
            )
        found.insert(0, f"{folder}/__init__.py")
        folder = posixpath.dirname(folder)
    return tuple(found)
