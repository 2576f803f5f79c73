"""Who replaces a module's variable from outside, so that a copy of it would go stale."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Place
from migrate.index.facts import Attribute, Call, Operation
from migrate.index.file import File
from migrate.index.symbols import Occurrence, Symbol
from migrate.infer.values import Module
from migrate.references.model import Model
from migrate.references.occurrences import occurrences
from migrate.resolve.namespaces import module_symbol

_PATCHING = frozenset({"patch", "object", "setattr", "delattr"})


def writers(model: Model, variable: Symbol) -> list[Place]:
    """Where code assigns or patches it as an attribute of its module."""
    found = []
    # Nearly each file spells `os`, and one that patches a module's import names that module.
    stem = module_symbol(variable.path).name if model.kind(variable) == "import" else ""
    for file in _may_write(model, variable.name, stem):
        found += [
            model.place(file.path, one.at)
            for one in occurrences(model, file, variable.name)
            if variable in one.target.symbols and _writes(file, one)
        ]
        found += _wholesale_patches(model, file, variable)
    return found + list(_updates_of_globals(model, variable.path))


def library_writer(model: Model, dotted: str) -> str:
    """The first file that assigns or patches a library's variable, going by its last two parts."""
    module, name = dotted.split(".")[-2:]
    for file in _may_write(model, name):
        stores = (file.exprs[i] for i in file.facts.attributes.get(name, ()) if _is_stored(file, i))
        owners = [store.value for store in stores if type(store) is Attribute]
        for index in file.facts.texts:
            text = file.text(index) or ""
            if f".{text}".endswith(f".{module}.{name}"):
                return file.path
            calls = map(file.expr, file.parents(index) if text == name else ())
            owners += [call.args[0] for call in calls if type(call) is Call and call.args]
        if module in map(file.last_name, owners):
            return file.path
    return ""


def _may_write(model: Model, name: str, word: str = "") -> list[File]:
    """The name ends a string, is an attribute in a line that assigns, or is `patch.multiple`'s."""
    search, holders = model.search, model.search.files_containing(name)
    if word:
        holders = sorted({*holders} & {*search.files_containing(word)})
        holders = search.matching(rf"""\.{name}\b|,\s*(?:\w+=)?["']?{name}["'=]""", holders)
    shaped = rf"""{name}(?:(?<=[."']{name})["']|(?<=\.{name})\b[^\n(]*(?<![=!])=[^=])"""
    paths = {*search.matching(shaped, holders), *search.matching(r"patch\.multiple", holders)}
    return model.files.load(sorted(paths))


def _writes(file: File, one: Occurrence) -> bool:
    if one.role == "attribute":
        return _is_stored(file, one.expr)
    callers = map(file.last_name, file.parents(one.expr))
    return one.role == "text" and (one.is_store or not _PATCHING.isdisjoint(callers))


def _is_stored(file: File, attribute: int) -> bool:
    users = map(file.expr, file.parents(attribute))
    return getattr(file.expr(attribute), "stored", None) is not None or any(
        type(user) is Operation and user.in_place and user.operands[0] == attribute
        for user in users
    )


def _wholesale_patches(model: Model, file: File, variable: Symbol) -> Iterator[Place]:
    """As `patch.multiple("pkg.mod", name=...)`."""
    stem = module_symbol(variable.path).name
    for index in file.facts.keywords.get(variable.name, ()):
        if type(call := file.exprs[index]) is Call and file.last_name(index) == "multiple":
            for target in (*call.args[:1], *(k.value for k in call.keywords if k.name == "target")):
                is_named = (file.text(target) or file.path_of(target)).rpartition(".")[2] == stem
                if is_named or Module(variable.path) in model.interprocedural.value(file, target):
                    yield Place(file.path, file.line(index))


def _updates_of_globals(model: Model, path: str) -> Iterator[Place]:
    """A function that calls `globals().update` may replace any of them."""
    for site in model.sites.of(["table"], [path] if path in model.tree else []):
        file = site.file
        if file.last_name(site.expr) == "globals" and file.scope_of(site.expr):
            if "update" in map(file.last_name, file.parents(site.expr)):
                yield site.place
