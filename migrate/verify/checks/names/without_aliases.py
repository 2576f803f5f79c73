"""Aliases are taken out of both trees first, so that what remains is a plain rename."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from codemods.aliases.spec import AliasError
from migrate.findings import Finding, Place
from migrate.refactor.aliases import helpers
from migrate.refactor.aliases.expiry.input_uses import respelled
from migrate.refactor.aliases.find import (
    Alias,
    find_aliases,
    inexactness,
    without_aliases,
)
from migrate.refactor.aliases.signs import OUR_SIGN, SHARED_FILE, SIGN_IN_TEXT
from migrate.references.model import Model
from migrate.verify.align.matching import Matcher
from migrate.verify.checks.names.aliases import Deprecations
from migrate.verify.checks.other_files import is_prose
from migrate.workspace.changes import FileChange
from migrate.workspace.project import Project
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree

_HELPER_IMPORT = re.compile(rf"from (\S*{SHARED_FILE[:-3]}) import")
_NEAR = 250  # characters: about the reach of a wrapper from its warning


def set_aliases_aside(base: Project, head: Tree, paths: Sequence[str]) -> Deprecations:
    result = Deprecations(base.tree, head, head)
    paths = [path for path in paths if _may_involve_aliases(base.tree, head, path)]
    before, after = ([a for path in paths for a in _counted(t, path)] for t in (base.tree, head))
    vacated = {p for p in paths if p not in head} | {a.path for a in after if a.kind == "module"}
    matcher = Matcher(before, after).by(lambda alias: (alias.path, _key(alias)))
    matcher.by(lambda a: _key(a) if a.path in vacated or a.path not in base.tree else None)
    staying = len(matcher.pairs)
    matcher.by(lambda a: (_key(a), a.new) if a.own and (a.owner or a.spec.is_input) else None)
    result.carried = matcher.pairs[staying:]
    result.added, result.expired = ([*dict.fromkeys(some)] for some in (matcher.new, matcher.old))
    result.retargeted = [(old, new) for old, new in matcher.pairs if old.own and old.new != new.new]
    if result.expired:
        from migrate.refactor.aliases.plan import plan_removal

        plan = plan_removal(Model(base), result.expired)
        result.findings += (replace(f, way_out="Keep the alias.") for f in plan.refusals)
        result.base = base.tree.with_changes(plan.changes)
        python = set(base.tree.python_paths())
        result.rewritten = [edit.path for edit in plan.changes if edit.path in python]
        scripts = {edit.path for edit in plan.changes} - python
        result.findings += _stale_inputs(result, Model(replace(base, tree=head)), scripts)
    modules = {path for path in paths if path.endswith(f"/{SHARED_FILE}")}
    modules.update(*(helpers.modules_of(tree, paths) for tree in (base.tree, head)))
    for path in paths:
        _strip(result, path)
    for module in sorted(modules):
        _strip_helpers(result, base.tree, module)
    return result


def _stale_inputs(result: Deprecations, head: Model, paths: Iterable[str]) -> Iterator[Finding]:
    """Scripts and settings that go on using a flag or variable whose alias is removed."""
    for path in sorted(path for path in paths if path in result.head and not is_prose(path)):
        text = decode(result.head.read(path), python=False).text
        for alias in result.expired:
            if alias.spec.is_input and respelled(head, path, text, alias) != text:
                message = f"this still has {alias.old}, whose alias is removed"
                yield Finding("error", "stale-use", Place(path), message, f"Use {alias.new}.")


def _strip_helpers(result: Deprecations, base: Tree, module: str) -> None:
    """If a module of helpers is what we write, it keeps only what unchanged files need."""
    old, new = (tree.read(module) if module in tree else None for tree in (base, result.written))
    if fault := helpers.module_fault(result.written, module):
        is_unaffected = old == new and not any(alias.own for alias in result.added)
        if not (is_unaffected and helpers.module_fault(base, module) == fault):
            way_out = "Let `migrate rename --alias` and `migrate aliases --expire` write it."
            message = f"these are not just the helpers that the aliases need: {fault}"
            result.findings.append(Finding("error", "alias", Place(module), message, way_out))
        return
    if None not in (old, new) and old != new and helpers.module_fault(base, module):
        message = "these helpers had been edited, and are written afresh"
        result.findings.append(Finding("error", "alias", Place(module), message))
    result.base = _with_fewer_helpers(result, result.base, module)
    result.head = _with_fewer_helpers(result, result.head, module)


def _with_fewer_helpers(result: Deprecations, tree: Tree, module: str) -> Tree:
    edits, findings = helpers.with_helper_modules(tree, [], [module])
    result.findings += (finding for finding in findings if finding.level == "error")
    return tree.with_changes(edits)


def _may_involve_aliases(base: Tree, head: Tree, path: str) -> bool:
    """Looking costs a parse. A hand-written alias that stays is compared like any other code."""
    if path not in base or path not in head:
        return True
    before, after = (_text(tree, path) for tree in (base, head))
    return bool(OUR_SIGN.search(f"{before}\n{after}")) or _warnings(before) != _warnings(after)


def _warnings(text: str) -> list[str]:
    """The text around each word of deprecation."""
    starts = (sign.start() for sign in SIGN_IN_TEXT.finditer(text))
    return [text[max(start - _NEAR, 0) : start + _NEAR] for start in starts]


def _strip(result: Deprecations, path: str) -> None:
    old = [alias for alias in _aliases(result.base, path) if alias.own]
    new = [a for a in _aliases(result.head, path) if a.own or a in result.added]
    faults = [(a, fault) for a in new if (fault := inexactness(a, _text(result.head, path)))]
    own = [alias for alias in new if alias.own][:1]
    if own and not _has_same_helpers(result, path):
        faults += [(own[0], fault)] if (fault := helpers.import_fault(result.written, path)) else []
    is_edited = any(inexactness(alias, _text(result.base, path)) for alias in old[:1])
    if is_edited and not any(alias in result.added for alias in new):
        return  # they were edited before this change, so they are compared like any other code
    for alias, fault in faults:
        message = f"`{alias.old}` is not just an alias of `{alias.new}`: {fault}"
        way_out = "Have it warn and forward everything, or let `migrate rename --alias` write it."
        result.findings.append(Finding("error", "alias", Place(path, alias.line), message, way_out))
    if is_edited:
        message = "this file's aliases had been edited, and are written afresh"
        result.findings.append(Finding("error", "alias", Place(path, new[0].line), message))
    result.base = _without(result.base, path, old)
    result.head = _without(result.head, path, new)


def _has_same_helpers(result: Deprecations, path: str) -> bool:
    """An import that worked in the base needs no proof."""
    if path not in result.base:
        return False
    before, after = (_HELPER_IMPORT.findall(_text(t, path)) for t in (result.base, result.written))
    return before == after


def _without(tree: Tree, path: str, aliases: Sequence[Alias]) -> Tree:
    if not aliases:
        return tree
    text = decode(tree.read(path), python=True)
    try:
        plain = text.encode(
            without_aliases(path, text.text, aliases, helpers.setting_for(tree, path))
        )
    except AliasError:
        return tree  # their code then shows as left over
    is_module = any(alias.kind == "module" for alias in aliases)
    return tree.with_changes([FileChange(path, tree.read(path), None if is_module else plain)])


def _aliases(tree: Tree, path: str) -> list[Alias]:
    is_readable = path in tree and not tree.is_oversized(path)
    return _found(path, _text(tree, path)) if is_readable else []


def _counted(tree: Tree, path: str) -> Iterator[Alias]:
    """That of a function's attribute counts once a store, since a rename may regroup those."""
    for alias in _aliases(tree, path):
        is_stored = alias.spec.form == "attribute"
        stores = _text(tree, path).count(f"{alias.owner}.{alias.old} = ") if is_stored else 1
        yield from (replace(alias) for _ in range(max(stores, 1)))


_found = lru_cache(maxsize=256)(find_aliases)


def _text(tree: Tree, path: str) -> str:
    return decode(tree.read(path), python=True).text


def _key(alias: Alias) -> tuple[object, ...]:
    """A later rename changes an alias's owner and target, and never its old name."""
    return alias.kind == "keyword", alias.own, bool(alias.owner), alias.old
