"""The places that import a module by a computed name, and which modules each may get."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from migrate.flow.nodes import Node
from migrate.flow.sites import Site
from migrate.index.facts import Subscript
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.infer.values import External, Module, SomeModule, StringPattern
from migrate.references.model import Model
from migrate.resolve.modules import stem_of


class ModuleLoader(NamedTuple):
    file: File
    expr: int
    may_load: Callable[[str], bool] | None  # None: any module, for all that is known
    results: tuple[Node, ...]  # where the module comes out; none if that is not known


def find_loaders(model: Model, is_in_named_folder: Callable[[str], bool]) -> list[ModuleLoader]:
    found: list[ModuleLoader] = []
    for site in model.sites.of(["import", "load"]):
        found += _at(model, site.file, site.expr, _results(site))
    for file, index in _lookups(model):
        found += _at(model, file, index, (Node(file, index),))
    by_file: dict[File, list[ModuleLoader]] = {}
    for loader in found:
        by_file.setdefault(loader.file, []).append(loader)
    for site in model.sites.of(["evaluate"]):
        by_file.setdefault(site.file, []).append(ModuleLoader(site.file, site.expr, None, ()))
    listings = model.sites.of(["modules"]) + model.sites.of(["files"], [f.path for f in by_file])
    for site in listings:
        fed = by_file.get(site.file, [])
        if site.kind == "files":
            fed = [loader for loader in fed if _may_feed(site, loader)]
        if fed or site.kind == "modules":
            results = tuple(node for loader in fed for node in loader.results)
            is_known = all(loader.results for loader in fed)
            may_load = _listed(model, site.file, is_in_named_folder)
            found.append(ModuleLoader(site.file, site.expr, may_load, results if is_known else ()))
    return found


def _results(site: Site) -> tuple[Node, ...]:
    file = site.file
    if site.kind == "import":
        return (Node(file, site.expr),)
    word, facts = "module_from_spec", file.facts
    mentions = (*facts.names.get(word, ()), *facts.attributes.get(word, ()))
    return tuple(Node(file, call) for mention in mentions for call in calls_of(file, mention))


def _lookups(model: Model) -> Iterator[tuple[File, int]]:
    """Where code takes a module that is imported already."""
    for word in ("modules", "getmodule"):
        paths = model.search.files_containing(word)
        if word == "modules":
            paths = model.narrowed(paths, r"sys\s*\.\s*modules", r"from\s+sys\b", r"sys\s+as\b")
        for file in model.files.load(paths):
            for read in (*file.facts.names.get(word, ()), *file.facts.attributes.get(word, ())):
                if word == "getmodule":
                    yield from ((file, call) for call in calls_of(file, read))
                elif "sys" in {entry.module for entry in file.facts.imports}:
                    if External("sys.modules") in model.types.value(file, read):
                        yield from ((file, index) for index in _taken_from(file, read))


def _taken_from(file: File, table: int) -> Iterator[int]:
    for parent in file.parents(table):
        if type(expr := file.exprs[parent]) is Subscript and expr.stored is None:
            yield parent
        elif file.last_name(parent) == "get":
            yield from calls_of(file, parent)


def _at(model: Model, file: File, index: int, results: tuple[Node, ...]) -> Iterator[ModuleLoader]:
    values = model.interprocedural.value(file, index)
    for value in sorted(values, key=repr):
        if isinstance(value, Module):
            yield ModuleLoader(file, index, value.path.__eq__, results)
        elif isinstance(value, SomeModule):
            yield ModuleLoader(file, index, _fitting(model, file, index, value.name), results)
    if file.last_name(index) != "find_spec" and not any(
        isinstance(value, Module | SomeModule | External) for value in values
    ):
        yield ModuleLoader(file, index, None, results)


def _fitting(
    model: Model, file: File, index: int, name: StringPattern
) -> Callable[[str], bool] | None:
    if any(map(str.isalnum, name.fixed)):
        tail = StringPattern((None, *name.parts))  # the project may be a part of a larger path
        return lambda module: bool(tail.match(model.modules.name(module)))
    call = file.exprs[index]
    given = [*getattr(call, "args", ()), *(k.value for k in getattr(call, "keywords", ()))]
    if name.fixed and len(given) > 1 and file.path_of(given[1]) in ("__name__", "__package__"):
        folder = posixpath.dirname(file.path)
        return lambda module: module.startswith(f"{folder}/")
    return None


def _may_feed(listing: Site, loader: ModuleLoader) -> bool:
    """Whether a folder's listing is beside a loader, looks for `.py`, or may be passed to it."""
    file = listing.file
    own, other = (file.around(file.scope_of(i), "function") for i in (listing.expr, loader.expr))
    if own is None or other is None or own == other:
        return True
    texts = [file.text(index) or "" for index in file.inside(own, file.facts.texts)]
    if endings := [text for text in texts if text.startswith("*.") or ".py" in text]:
        return any(re.search(r"\.py(?!c)", text) for text in endings)
    body, above = file.scopes[own], _callers(file, other)
    gives = any(index >= 0 for index in (*body.returned, *body.yielded))
    is_method = file.scopes[file.enclosing(own)].kind == "class"
    return own in above or ((gives or is_method) and not above.isdisjoint(_callers(file, own)))


def _callers(file: File, function: int) -> set[int]:
    """A function, and the scopes of its file that lead to it by name."""
    found, facts = [function], file.facts
    for scope in found:
        name = file.scopes[scope].name
        mentions = (*facts.names.get(name, ()), *facts.attributes.get(name, ()))
        callers = (file.around(file.scope_of(index), "function") or 0 for index in mentions)
        found += [caller for caller in dict.fromkeys(callers) if caller not in found]
    return set(found)


def _listed(
    model: Model, file: File, is_in_named_folder: Callable[[str], bool]
) -> Callable[[str], bool]:
    """Whether a module is in a folder that a file lists in order to load what it finds."""
    here = posixpath.dirname(file.path)
    folders = {
        stem_of(value.path) if "__init__." in value.path or value.path not in model.tree else here
        for name in ("__path__", "__file__")
        for index in file.facts.attributes.get(name, ())
        for value in model.interprocedural.value(file, getattr(file.exprs[index], "value", -1))
        if isinstance(value, Module)
    }
    is_given = "__path__" in file.facts.attributes and not folders
    texts = {(file.text(index) or "").partition("*")[0].strip("./") for index in file.facts.texts}
    folders.update(
        folder
        for text in texts
        if re.fullmatch(r"[\w./-]+", text)
        for top in (here, posixpath.dirname(here), "")
        if (found := model.modules.at(folder := posixpath.join(top, text.replace(".", "/"))))
        and stem_of(found) == folder
        and not found.endswith(f"{folder}.py")
    )
    if not folders and file.facts.names.keys() & {"__path__", "__file__", "__package__"}:
        folders.add(here)
    prefixes, is_given = tuple(f"{f}/".lstrip("/") for f in folders), is_given or not folders
    return lambda module: module.startswith(prefixes) or (is_given and is_in_named_folder(module))
