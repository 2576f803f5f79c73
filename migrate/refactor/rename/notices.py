"""Who may notice a safe rename: readers of the program's output, and outside callers."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.index.symbols import NO_CLASS
from migrate.infer.values import Class
from migrate.refactor.rename.decisions import Decisions
from migrate.refactor.rename.renamed import Renamed, RenamedInput
from migrate.references.model import Model
from migrate.workspace.settings import RenameEntry

_MEMBERS = ("method", "property", "field", "class attribute", "attribute", "parameter")


def notices(
    model: Model, entry: RenameEntry, renamed: list[Renamed], decisions: Decisions
) -> Iterator[Finding]:
    check = "Check whatever reads that output."
    for document, chosen in decisions.edits.items():
        for mention, new in chosen:
            before, after = document.around(mention) if mention.where == "code" else ("", "")
            if after.lstrip().startswith(("=}", "=!", "=:", "= }")) and "{" in before:
                yield Finding(
                    "note",
                    "output",
                    document.place(mention),
                    f"this f-string will print `{new}=`",
                    check,
                )
    for one in renamed:
        place = Place(one.symbol.path, one.line)
        if one.kind == "class":
            message = f"`repr` and `__name__` will show `{one.new}`; old pickles need --alias"
            yield Finding("note", "output", place, message, check)
        if one.kind == "class attribute" and _is_in_enum(model, one):
            message = f"`repr` and `.name` will show `{one.new}` for this member"
            yield Finding("note", "output", place, message, check)
        if one.kind == "field":
            yield Finding(
                "note", "output", place, f"`repr` will show `{one.new}` for this field", check
            )
        is_aliased = any(
            one.old == name.replace(":", ".").rpartition(".")[2] for name in entry.alias_only
        ) or (entry.alias and not entry.alias_only)
        if not is_aliased and _is_exported(model, one):
            message = f"`{model.describe(one.symbol)}` is exported, so outside callers will break"
            yield Finding(
                "warning",
                "api-break",
                place,
                message,
                "--alias keeps the old name working, with a warning.",
            )


def breaks(inputs: list[RenamedInput]) -> Iterator[Finding]:
    """What users have in scripts and files of their own."""
    for one in {(one.kind, one.old): one for one in reversed(inputs)}.values():
        way_out = "" if one.kind == "key" else "--alias keeps the old name working, with a warning."
        message = f"the {one.kind} `{one.old}` becomes `{one.new}`, so users who give it will break"
        yield Finding("warning", "api-break", one.place, message, way_out)


def _is_in_enum(model: Model, one: Renamed) -> bool:
    return model.types.members.is_enum(Class(model.files[one.symbol.path], one.symbol.scope))


def _is_exported(model: Model, one: Renamed) -> bool:
    """Whether it is public in a package that is built, or offered by `__all__` or `__init__.py`."""
    path, parts = one.symbol.path, [*one.owner, one.old]
    if one.kind in ("local", "import") or one.symbol.scope == NO_CLASS:
        return False
    if any(part.startswith("_") and part != "__init__" for part in parts):
        return False
    if any(
        part.startswith("test") or part == "conftest"
        for part in path.removesuffix(".py").split("/")
    ):
        return False
    file = model.files.get(path) if one.kind != "module" else None
    if file is not None and one.kind in _MEMBERS:
        scope = one.symbol.scope
        while (scope := file.scopes[scope].parent) > 0:
            if file.scopes[scope].kind == "function":
                return False
    folders = [path[:at] for at, char in enumerate(f"/{path}") if char == "/"]
    is_built = any(
        f"{folder}{name}" in model.tree
        for folder in folders
        for name in ("pyproject.toml", "setup.py")
    )
    api = model.project.settings.api or ("public" if is_built else "exported")
    if api == "none" or (api == "public" and "._" not in f".{one.module}"):
        return api != "none"
    packages = (f"{folder}__init__.py" for folder in folders)
    inits = model.search.matching(rf"\b{parts[0]}\b", [p for p in packages if p in model.tree])
    return bool(inits) or (file is not None and parts[0] in (file.exports or ()))
