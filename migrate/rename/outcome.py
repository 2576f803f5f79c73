"""What a rename has to say: a summary by identifier, each edit, and who outside will notice."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from migrate.analysis.model import Model
from migrate.analysis.symbols import MODULE_ITSELF, NO_CLASS, Symbol
from migrate.findings import Finding, Place, Report
from migrate.rename.mentions import Document, Mention
from migrate.rename.renamed import Renamed
from migrate.workspace.changes import FileChange
from migrate.workspace.settings import RenameEntry

_MEMBERS = ("method", "property", "field", "class attribute", "attribute", "parameter")


@dataclass(frozen=True)
class Outcome:
    """What one entry comes to."""

    entry: RenameEntry
    changes: Sequence[FileChange]
    findings: Sequence[Finding]
    renamed: Sequence[Renamed] = ()
    edits: Mapping[Document, list[tuple[Mention, str]]] = field(default_factory=dict)
    model: Model | None = None


def describe(
    model: Model, renames: Mapping[Symbol, str], moves: Mapping[str, str]
) -> list[Renamed]:
    described = []
    for symbol, new in sorted(renames.items()):
        file = model.files.get(symbol.path) if symbol.scope >= 0 else None
        if symbol.scope == MODULE_ITSELF or (file and file.scopes[symbol.scope].kind != "doctest"):
            owner = file.owner(symbol.scope) if file else ()
            module, line = model.modules.name(symbol.path), model.place_of(symbol).line
            moved = moves.get(symbol.path, symbol.path)
            described.append(
                Renamed(symbol, model.kind(symbol), module, owner, symbol.name, new, line, moved)
            )
    return described


def as_report(entries: Sequence[RenameEntry], outcomes: Sequence[Outcome]) -> Report:
    findings: list[Finding] = []
    edits: list[tuple[Place, str, str]] = []
    for outcome in outcomes:
        said = [*outcome.findings, *_notices(outcome)]
        findings += [_forced(finding) if outcome.entry.force else finding for finding in said]
        for document, chosen in outcome.edits.items():
            edits += [(document.place(mention), mention.name, new) for mention, new in chosen]
        edits += [
            (Place(o.symbol.path), o.old, o.new) for o in outcome.renamed if o.kind == "module"
        ]
    files: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for place, old, new in edits:
        files[old, new].add(place.path)
    counts = Counter((old, new) for _, old, new in edits).most_common()
    width = max((len(old) + len(new) for (old, new), _ in counts[:20]), default=0) + 3
    summary = [
        f"{f'{old} → {new}':<{width}}  {_count(count, 'place')}, "
        f"{_count(len(files[old, new]), 'file')}"
        for (old, new), count in counts
    ]
    way_out = "`migrate rename`, without --check, makes these edits."
    findings += [
        Finding("note", "rename", at, f"`{old}` becomes `{new}`", way_out) for at, old, new in edits
    ]
    asked = (
        f"{entries[0].old} → {entries[0].new}"
        if len(entries) == 1
        else _count(len(entries), "rename")
    )
    touched = len({place.path for place, _, _ in edits})
    extent = (
        f"{_count(len(counts), 'name')}, {_count(len(edits), 'place')}, {_count(touched, 'file')}"
    )
    if not edits:
        is_moved = any(outcome.changes for outcome in outcomes)
        extent = "deprecated aliases are in use" if is_moved else "nothing to rename"
    data = {
        "renames": [
            {"old": old, "new": new, "places": count, "files": len(files[old, new])}
            for (old, new), count in counts
        ],
        "edits": [
            {"path": at.path, "line": at.line, "column": at.column, "old": old, "new": new}
            for at, old, new in edits
        ],
    }
    return Report(
        "rename", f"{asked}: {extent}", tuple(summary), tuple(dict.fromkeys(findings)), data
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _forced(finding: Finding) -> Finding:
    if finding.level != "error":
        return finding
    return replace(
        finding, level="warning", way_out="--force goes ahead despite this. Check each place."
    )


def _notices(outcome: Outcome) -> Iterator[Finding]:
    model, entry = outcome.model, outcome.entry
    if model is None:
        return
    check = "Check whatever reads that output."
    for document, chosen in outcome.edits.items():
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
    for one in outcome.renamed:
        place = Place(one.symbol.path, one.line)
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
    if is_built and "." in one.module and "._" not in f".{one.module}":
        return True
    inits = [p for p in model.search.holding(parts[0]) if p.endswith("__init__.py")]
    return bool(inits) or (file is not None and parts[0] in (file.exports or ()))
