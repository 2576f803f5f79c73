"""`migrate aliases`: list the aliases with their uses, or remove those that are due."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from codemods.aliases.spec import AliasError
from migrate.findings import Finding, Level, Place, Report
from migrate.refactor.aliases.due import EVERY, is_due, parse_version
from migrate.refactor.aliases.files import as_finding, setting_for, source_of
from migrate.refactor.aliases.find import Alias, find_aliases, without_aliases
from migrate.refactor.aliases.renamed_files import overwritten_edits
from migrate.refactor.aliases.rewrite import offset_of, rewritten
from migrate.refactor.aliases.signs import ALIAS_SIGN
from migrate.refactor.aliases.uses import AliasUse, AliasUses, tail
from migrate.references.model import Model
from migrate.workspace.changes import FileChange, Plan
from migrate.workspace.globs import path_matcher
from migrate.workspace.project import Project
from migrate.workspace.text import decode

UsesByAlias = Mapping[Alias, Sequence[AliasUse]]


def plan_aliases(project: Project, *, expire: str | None = None, force: bool = False) -> Plan:
    """List the aliases. With `expire`, a version or "all", remove those that are due by then."""
    if expire not in (None, EVERY):
        parse_version(str(expire), "--expire")
    model, aliases = Model(project), project_aliases(project)
    uses = AliasUses(model, aliases)
    if expire is None:
        return _listing(model, {alias: uses.of(alias) for alias in aliases})
    due = {alias: uses.of(alias) for alias in aliases if is_due(alias.remove_in, expire)}
    return _expiry(model, due, aliases, "warning" if force else "error")


def plan_removal(model: Model, going: Sequence[Alias]) -> Plan:
    """Remove just these aliases, whatever their dates."""
    aliases = project_aliases(model.project)
    uses = AliasUses(model, aliases)
    return _expiry(model, {alias: uses.of(alias) for alias in going}, aliases, "error")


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
    moves: defaultdict[str, list[tuple[AliasUse, str]]] = defaultdict(list)
    for alias, uses in due.items():
        for use in uses:
            if not use.obstacle:
                moves[use.occurrence.path].append((use, tail(alias.new)))
    changes = []
    for path in sorted(moves.keys() | {alias.path for alias in due}):
        source, going = model.files.source(path), [alias for alias in due if alias.path == path]
        ours = [alias in due for alias in aliases if alias.path == path and alias.own]
        try:
            if any(ours) and not all(ours):
                findings += overwritten_edits(path, source_of(source.text.text))
            text = rewritten(source, moves[path])
            text = without_aliases(path, text, going, setting_for(model.tree, path))
        except AliasError as error:
            findings.append(as_finding(error, path))
            continue
        is_gone = any(alias.kind == "module" for alias in going)
        after = None if is_gone else source.text.encode(text)
        changes.append(FileChange(path, model.tree.read(path), after))
    later = [alias for alias in aliases if alias not in due]
    headline = f"{_aliases(len(due))} due" if due else "No alias is due"
    headline += f"; {len(later)} not yet or undated." if later else "."
    summary = tuple(_line(model, alias, uses) for alias, uses in due.items())
    data = {
        "expired": [_record(model, alias, uses) for alias, uses in due.items()],
        "remaining": len(later),
    }
    return Plan(Report("aliases", headline, summary, tuple(findings), data), tuple(changes))


def _obstacles(model: Model, due: UsesByAlias, level: Level) -> Iterator[Finding]:
    for alias, uses in due.items():
        related = ((Place(alias.path, alias.line), "the alias"),)
        for use in uses:
            one = use.occurrence
            is_written = offset_of(model.files.source(one.path), use) is not None
            if cause := use.obstacle or ("" if is_written else "it is not written out as one word"):
                message = f"{alias.old} cannot be moved to {alias.new} here: {cause}"
                way_out = "Change it by hand, or pass --force to leave it as it is."
                place = model.place(one.path, one.at)
                yield Finding(level, "alias-in-use", place, message, way_out, related)
        for path in model.search.files_containing(tail(alias.old)):
            if failure := model.files.failures.get(path):
                message = f"it does not parse ({failure.reason}), and may use {alias.old}"
                way_out = "Fix the file, or pass --force."
                yield Finding(level, "alias-in-use", Place(path, failure.line), message, way_out)


def _aliases(count: int) -> str:
    return f"{count} deprecated alias{'es' * (count != 1)}"


def _places(model: Model, uses: Sequence[AliasUse], *, sure: bool = True) -> list[Place]:
    found = (use.occurrence for use in uses if use.is_sure == sure)
    return sorted({model.place(one.path, one.at) for one in found})


def _line(model: Model, alias: Alias, uses: Sequence[AliasUse]) -> str:
    old = f"{alias.owner}.{alias.old}" if alias.owner else alias.old
    old = f"{alias.owner}({alias.old}=)" if alias.kind == "keyword" else old
    sure, possible = len(_places(model, uses)), len(_places(model, uses, sure=False))
    facts = [
        alias.kind if alias.own else f"hand-written {alias.kind}",
        f"remove in {alias.remove_in}" if alias.remove_in else "undated",
        f"{sure} use{'s' * (sure != 1)}" + f" and {possible} possible" * bool(possible),
    ]
    return f"{alias.path}:{alias.line}  {old} → {alias.new}  ({', '.join(facts)})"


def _record(model: Model, alias: Alias, uses: Sequence[AliasUse]) -> dict[str, object]:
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
