"""Modules that get their names from another at run time, by an import hook or a copied dict."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping

from migrate.findings import Finding, Place
from migrate.index.symbols import Data, Occurrence, Symbol
from migrate.refactor.rename.hints import KEEP
from migrate.references.model import Model

_FILLING = r"sys\.(?:meta_path|path_hooks|modules\[)|(?:__dict__|vars\([^()]*\))\.update\("


def proxy_violations(model: Model, name: str, renames: Mapping[Symbol, str]) -> Iterator[Finding]:
    """A name that is taken from a module which never defines it."""
    found = model.references(name)
    defined = (s for one in found if one.role == "definition" for s in sorted(one.target.symbols))
    symbol = next((s for s in defined if s.scope == 0 and s in renames), None)
    if symbol is None:
        return
    stored = {s for one in found if one.is_store for s in one.target.symbols}
    for one in found:
        if isinstance(one.target.outside, Data):  # its other side is known
            continue
        if one.role in ("import", "attribute") and stored.isdisjoint(one.target.symbols):
            is_staying = renames.keys().isdisjoint(one.target.symbols)
            for filler in (_fillers if is_staying else _loaders)(model, one)[:1]:
                message = f"this `{name}` comes from a module that is filled at run time"
                related = (
                    (model.place_of(symbol), "the definition to be renamed"),
                    (Place(filler), "it may be copied here"),
                )
                place = model.place(one.path, one.at)
                yield Finding("error", "computed-name", place, message, KEEP, related)


def _loaders(model: Model, one: Occurrence) -> list[str]:
    """The modules that lack what the occurrence asks for, and let other code fill them."""
    lacking = [s.path for s in one.target.symbols if s.scope == 0 and not model.exists(s)]
    eager = [p for p in lacking if p in model.tree and not model.search.contains(p, "__getattr__")]
    return model.search.matching(
        r"[(,=]\s*globals\(\)\s*[,)]|globals\(\)(?:\.update|\[)", sorted(eager)
    )


def _fillers(model: Model, one: Occurrence) -> list[str]:
    """The files that fill modules, in the package that lacks what the occurrence asks for."""
    lacking = [s.path for s in one.target.symbols if s.scope == 0 and not model.exists(s)]
    if top := one.target.outside.partition(".")[0]:
        lacking += model.modules.resolve(one.path, top)
    folders = tuple(posixpath.join(posixpath.dirname(path), "") for path in lacking)
    paths = (
        [path for path in model.tree.python_paths() if path.startswith(folders)] if folders else []
    )
    return model.search.matching(_FILLING, paths)
