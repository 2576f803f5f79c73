"""From a SYMBOL as users type it to the definition that it names."""

from __future__ import annotations

import posixpath

from migrate.errors import MigrateError, RefusedError
from migrate.index.symbols import Symbol
from migrate.infer.values import Class
from migrate.references.model import Model
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.text import normal_name

_MAX_LISTED = 30


class UnknownSymbolError(MigrateError):
    pass


def find_symbols(model: Model, spelled: str) -> list[Symbol]:
    """The one definition meant: several symbols where it has overloads, branches or a stub."""
    where, colon, qualified = spelled.replace("\\", "/").rpartition(":")
    if not colon and spelled.endswith((".py", ".pyi")) and _modules(model, spelled):
        where, colon, qualified = spelled, ":", ""
    parts = tuple(normal_name(qualified).split(".")) if qualified else ()
    if not all(part.isidentifier() for part in parts):
        raise UnknownSymbolError(f"`{spelled}` is not a symbol. Write it as pkg.mod:Class.member.")
    modules = _modules(model, where) if colon else None
    if not parts:
        found = [module_symbol(module) for module in modules or ()]
    else:
        found = _definitions(model, modules, parts) or _inherited(model, modules, parts)
        # A comprehension in `pkg/__init__.py` may have a variable named like a submodule.
        named = (not one.scope or model.files[one.path].scopes[one.scope].name for one in found)
        if not colon and not any(named):
            found = [module_symbol(module) for module in _modules(model, qualified)] or found
    groups: dict[tuple[str, str], list[Symbol]] = {}
    for symbol in found:
        groups.setdefault((stem_of(symbol.path), model.describe(symbol)), []).append(symbol)
    if len(groups) > 1:
        names = [described for _, described in groups]
        lines = []
        for (_, name), (first, *_) in sorted(groups.items()):
            by_path = f"{first.path}:{name.partition(':')[2]}"
            lines.append(
                f"  {name if names.count(name) == 1 else by_path}  ({model.place_of(first)})"
            )
        more = [f"  and {len(lines) - _MAX_LISTED} more"] if len(lines) > _MAX_LISTED else []
        head = f"`{spelled}` fits {len(groups)} definitions. Name one of them:"
        raise MigrateError("\n".join([head, *lines[:_MAX_LISTED], *more]))
    if not groups:
        raise _not_found(model, spelled, modules, parts)
    return next(iter(groups.values()))


def _modules(model: Model, where: str) -> list[str]:
    if (path := posixpath.normpath(where)) in model.tree:
        return [path]
    tail = "/" + (stem_of(path) if "/" in where else where.replace(".", "/"))
    paths = [p for p in model.tree.python_paths() if f"{tail}/" in f"/{stem_of(p)}/"]
    stems = {stem_of(p)[: f"/{stem_of(p)}/".rindex(f"{tail}/") + len(tail) - 1] for p in paths}
    found = sorted(filter(None, map(model.modules.at, stems)))
    found = [m for m in found if m == min(set(found).intersection(model.modules.portions(m)))]
    return [module for module in found if model.modules.name(module) == where] or found


def _definitions(model: Model, modules: list[str] | None, parts: tuple[str, ...]) -> list[Symbol]:
    name = parts[-1]
    paths = [p for p in model.search.files_containing(name) if modules is None or p in modules]
    if modules is None and len(parts) > 1:
        paths = [p for p in paths if parts[-2] in p or model.search.contains(p, parts[-2])]
    found, exact = [], []
    for file in model.files.load(paths):
        module = tuple(stem_of(file.path).split("/"))
        for number, scope in enumerate(file.scopes):
            if file.has_member(number, name) and scope.kind != "doctest":
                own = (*file.owner(number), name)
                if (own if modules is not None else module + own)[-len(parts) :] == parts:
                    found.append(Symbol(file.path, number, name))
                    if own == parts and (scope.name or not number):
                        exact.append(found[-1])
    if modules is not None:
        return exact or found
    # A bare tail means the definition, not each import of it, nor a local of the same name.
    defined = [symbol for symbol in found if model.kind(symbol) != "import"] or found
    outer = [symbol for symbol in defined if model.kind(symbol) not in ("local", "parameter")]
    return outer or defined


def _inherited(model: Model, modules: list[str] | None, parts: tuple[str, ...]) -> list[Symbol]:
    """`Child.member`, where a base class defines it or the module only re-exports the class."""
    found: list[Symbol] = []
    for owner in model.origins(_definitions(model, modules, parts[:-1])) if parts[1:] else ():
        file = model.files.get(owner.path) if owner.scope >= 0 else None
        for binding in file.scopes[owner.scope].bindings.get(owner.name, ()) if file else ():
            if file and binding.kind == "class":
                above = model.hierarchy.ancestry(Class(file, binding.value)).classes
                found += [cls.member(parts[-1]) for cls in above if cls.defines(parts[-1])][:1]
    return found


def _not_found(
    model: Model, spelled: str, modules: list[str] | None, parts: tuple[str, ...]
) -> MigrateError:
    import difflib

    name = parts[-1] if parts else ""
    for path, failure in model.files.failures.items():
        if (modules is None or path in modules) and model.search.contains(path, name):
            return RefusedError(
                f"{path}:{failure.line}: does not parse ({failure.reason}), "
                f"and may define `{spelled}`. Mend the file."
            )
    if modules == []:
        return UnknownSymbolError(f"`{spelled}`: the project has no such module or file.")
    near = modules or (model.search.files_containing(parts[-2])[:20] if len(parts) > 1 else [])
    known = {
        ".".join((*file.owner(number), member))
        for file in model.files.load([*near, *model.search.files_containing(name)[:20]])
        for number, scope in enumerate(file.scopes)
        for member in (*scope.bindings, *(scope.attributes or ()))
    }
    close = difflib.get_close_matches(".".join(parts), sorted(known), 1)
    hint = f" Did you mean `{close[0]}`?" if close else ""
    return UnknownSymbolError(f"`{spelled}`: the project defines no such symbol.{hint}")
