"""`migrate aliases`: list the aliases with their uses, or remove those that are due."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from codemods.aliases.spec import AliasError
from migrate.findings import Finding, Level, Place, Report
from migrate.refactor.aliases.due import EVERY, is_due, parse_version
from migrate.refactor.aliases.expiry.input_uses import InputUse, input_uses, respelled
from migrate.refactor.aliases.expiry.rewrite import offset_of, rewritten
from migrate.refactor.aliases.expiry.uses import AliasUse, AliasUses, tail
from migrate.refactor.aliases.files import as_finding, source_in
from migrate.refactor.aliases.find import Alias, find_aliases, without_aliases
from migrate.refactor.aliases.helpers import setting_for, with_helper_modules
from migrate.refactor.aliases.renamed_files import overwritten_edits
from migrate.refactor.aliases.signs import ALIAS_SIGN
from migrate.references.model import Model
from migrate.workspace.changes import FileChange, Plan
from migrate.workspace.globs import path_matcher
from migrate.workspace.project import Project
from migrate.workspace.text import decode

Use = AliasUse | InputUse
UsesByAlias = Mapping[Alias, Sequence[Use]]


def plan_aliases(project: Project, *, expire: str | None = None, force: bool = False) -> Plan:
    """List the aliases. With `expire`, a version or "all", remove those that are due by then."""
    if expire not in (None, EVERY):
        parse_version(str(expire), "--expire")
    model, aliases = Model(project), project_aliases(project)
    if expire is None:
        return _listing(model, _uses(model, aliases, aliases))
    due = [alias for alias in aliases if is_due(alias.remove_in, expire)]
    return _expiry(model, _uses(model, due, aliases), aliases, "warning" if force else "error")


def plan_removal(model: Model, going: Sequence[Alias]) -> Plan:
    """Remove just these aliases, whatever their dates."""
    aliases = project_aliases(model.project)
    return _expiry(model, _uses(model, going, aliases), aliases, "error")


def _uses(model: Model, some: Sequence[Alias], aliases: Sequence[Alias]) -> UsesByAlias:
    uses = AliasUses(model, aliases)

    def of(alias: Alias) -> Sequence[Use]:
        if alias.spec.is_input:
            return list(input_uses(model, alias, aliases))
        return uses.of(alias)

    return {alias: of(alias) for alias in some}


def project_aliases(project: Project) -> list[Alias]:
    tree, is_vendored = project.tree, path_matcher(project.settings.vendored)
    return [
        alias
        for path in tree.files_containing(ALIAS_SIGN, tree.python_paths())
        if not is_vendored(path)
        for alias in find_aliases(path, decode(tree.read(path), python=True).text)
    ]


def _listing(model: Model, found: UsesByAlias) -> Plan:
    findings = []
    for alias, uses in found.items():
        for place in _places(model, uses):
            findings.append(Finding("note", "alias-use", place, f"{alias.old} → {alias.new}"))
        for place in _places(model, uses, sure=False):
            message = f"{alias.old}, on an object or callable of unknown type"
            findings.append(Finding("note", "possible-alias-use", place, message))
    left = len({finding.place for finding in findings if finding.rule == "alias-use"})
    headline = f"{_aliases(len(found))}, used on {left} line{'s' * (left != 1)}."
    summary = tuple(_line(model, alias, uses) for alias, uses in found.items())
    data = {"aliases": [_record(model, alias, uses) for alias, uses in found.items()]}
    headline = headline if found else "No deprecated aliases."
    return Plan(Report("aliases", headline, summary, tuple(findings), data))


def _expiry(model: Model, due: UsesByAlias, aliases: Sequence[Alias], level: Level) -> Plan:
    findings = [
        Finding(
            "note", "alias-due", Place(alias.path, alias.line), f"{alias.old} is due for removal"
        )
        for alias in due
    ]
    findings += _obstacles(model, due, level)
    changes: list[FileChange] = []
    users = (_place(model, use).path for uses in due.values() for use in uses if not use.obstacle)
    for path in sorted({*users, *(alias.path for alias in due)}):
        ours = [alias in due for alias in aliases if alias.path == path and alias.own]
        try:
            if any(ours) and not all(ours):
                findings += overwritten_edits(path, source_in(model.tree, path))
            changes.append(FileChange(path, model.tree.read(path), _expired(model, path, due)))
        except AliasError as error:
            findings.append(as_finding(error, path))
    changes, of_helpers = with_helper_modules(model.tree, changes)
    findings += of_helpers
    later = [alias for alias in aliases if alias not in due]
    headline = f"{_aliases(len(due))} due" if due else "No alias is due"
    headline += f"; {len(later)} not yet or undated." if later else "."
    summary = tuple(_line(model, alias, uses) for alias, uses in due.items())
    data = {
        "expired": [_record(model, alias, uses) for alias, uses in due.items()],
        "remaining": len(later),
    }
    return Plan(Report("aliases", headline, summary, tuple(findings), data), tuple(changes))


def _expired(model: Model, path: str, due: UsesByAlias) -> bytes | None:
    """A file without its due aliases, and with its uses of any moved to the new names."""
    going = [alias for alias in due if alias.path == path]
    if any(alias.kind == "module" for alias in going):
        return None
    moving = [
        (use, alias)
        for alias, uses in due.items()
        for use in uses
        if not use.obstacle and _place(model, use).path == path
    ]
    names = [(use, tail(alias.new)) for use, alias in moving if isinstance(use, AliasUse)]
    saved = decode(model.tree.read(path), python=path.endswith(".py"))
    text = saved.text
    if names or going:
        source = model.files.source(path)
        saved, text = source.text, rewritten(source, names)
    if going:
        text = without_aliases(path, text, going, setting_for(model.tree, path))
    for alias in dict.fromkeys(alias for use, alias in moving if isinstance(use, InputUse)):
        text = respelled(model, path, text, alias)
    return saved.encode(text)


def _obstacle(model: Model, use: Use) -> str:
    if use.obstacle or isinstance(use, InputUse):
        return use.obstacle
    is_written = offset_of(model.files.source(use.occurrence.path), use) is not None
    return "" if is_written else "it is not written out as one word"


def _obstacles(model: Model, due: UsesByAlias, level: Level) -> Iterator[Finding]:
    for alias, uses in due.items():
        related = ((Place(alias.path, alias.line), "the alias"),)
        for use in uses:
            if cause := _obstacle(model, use):
                message = f"{alias.old} cannot be moved to {alias.new} here: {cause}"
                way_out = "Change it by hand, or pass --force to leave it as it is."
                yield Finding(level, "alias-in-use", _place(model, use), message, way_out, related)
        for path in model.search.files_containing(tail(alias.old)):
            if failure := model.files.failures.get(path):
                message = f"it does not parse ({failure.reason}), and may use {alias.old}"
                way_out = "Fix the file, or pass --force."
                yield Finding(level, "alias-in-use", Place(path, failure.line), message, way_out)


def _aliases(count: int) -> str:
    return f"{count} deprecated alias{'es' * (count != 1)}"


def _place(model: Model, use: Use) -> Place:
    if isinstance(use, InputUse):
        return use.place
    return model.place(use.occurrence.path, use.occurrence.at)


def _places(model: Model, uses: Sequence[Use], *, sure: bool = True) -> list[Place]:
    return sorted({_place(model, use) for use in uses if use.is_sure == sure})


def _line(model: Model, alias: Alias, uses: Sequence[Use]) -> str:
    old = f"{alias.owner}.{alias.old}" if alias.owner else alias.old
    old = f"{alias.owner}({alias.old}=)" if alias.kind == "keyword" else old
    sure, possible = len(_places(model, uses)), len(_places(model, uses, sure=False))
    facts = [
        alias.kind if alias.own else f"hand-written {alias.kind}",
        f"remove in {alias.remove_in}" if alias.remove_in else "undated",
        f"{sure} use{'s' * (sure != 1)}" + f" and {possible} possible" * bool(possible),
    ]
    return f"{alias.path}:{alias.line}  {old} → {alias.new}  ({', '.join(facts)})"


def _record(model: Model, alias: Alias, uses: Sequence[Use]) -> dict[str, object]:
    def lines(*, sure: bool) -> list[dict[str, object]]:
        return [{"path": p.path, "line": p.line} for p in _places(model, uses, sure=sure)]

    return {
        "path": alias.path,
        "line": alias.line,
        "kind": alias.kind,
        "owner": alias.owner,
        "old": alias.old,
        "new": alias.new,
        "remove_in": alias.remove_in or None,
        "hand_written": not alias.own,
        "uses": lines(sure=True),
        "possible_uses": lines(sure=False),
    }
