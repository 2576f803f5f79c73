"""Infer what a change does, check each step, and report what remains."""

from __future__ import annotations

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from migrate.errors import MigrateError
from migrate.findings import Finding, Place, Report
from migrate.references.model import Model
from migrate.syntax.parse import ParseFailure
from migrate.verify.align.matching import match_files
from migrate.verify.align.statements import ParsedFile
from migrate.verify.change import Change
from migrate.verify.checks.docstrings import check_docstrings
from migrate.verify.checks.imports.changes import check_imports
from migrate.verify.checks.moves import check_moves
from migrate.verify.checks.names import strings as texts
from migrate.verify.checks.names.aliases import (
    Deprecations,
    check_aliases,
    mark_aliased,
    set_aliases_aside,
)
from migrate.verify.checks.names.bindings import check_bindings
from migrate.verify.checks.names.examples import check_examples
from migrate.verify.checks.names.exports import check_exports
from migrate.verify.checks.names.interface import check_interface
from migrate.verify.checks.names.leftover_strings import check_leftover_strings
from migrate.verify.checks.names.preconditions import check_safety
from migrate.verify.checks.names.renames import Replay
from migrate.verify.checks.other_files import check_notebook, check_other_files
from migrate.verify.checks.removals import check_removals
from migrate.verify.history import Origin, as_committed, merge_base, paths_between, require_change
from migrate.verify.normalised_base import normalised_bases
from migrate.verify.prefetch import prefetch_for_renames
from migrate.verify.side import ParsedFiles, Side
from migrate.verify.verdict import Refactorings, as_report, is_mechanical
from migrate.workspace.changes import FileChange
from migrate.workspace.git import resolve_commit
from migrate.workspace.globs import path_matcher
from migrate.workspace.memory import without_collection
from migrate.workspace.project import Progress, Project, no_progress, project_of, root_warning
from migrate.workspace.settings import ApiLevel, load_settings
from migrate.workspace.stores import SUBMODULE, SYMLINK
from migrate.workspace.tree import Tree, revision_tree, work_tree
from migrate.workspace.unseen import Unseen

FilePair = tuple[ParsedFile | None, ParsedFile | None]
_BEYOND_NORMALISING = ("added", "removed", "syntax")  # rules that no other spelling would satisfy


@dataclass(frozen=True)
class Options:
    strings: bool = False
    allow_api_break: bool = False
    api: ApiLevel | None = None
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparison:
    """A change: the project at its base, the tree that it became, and where both come from."""

    base: Project
    head: Tree
    origin: Origin


def open_comparison(
    root: Path,
    base: str | None = None,
    head: str | None = None,
    *,
    python: str | None = None,
    cache: bool = True,
    progress: Progress = no_progress,
    untracked: bool = True,
) -> Comparison:
    """Compare the work tree, or `head`, with its merge base. All settings are the base's."""
    commit = merge_base(root, base, head)
    tip = head and resolve_commit(root, head)
    after = revision_tree(root, tip) if tip else work_tree(root, untracked=untracked)
    unneeded: tuple[str, ...] = ()
    with suppress(MigrateError):  # only a hint of what a partial clone need not fetch
        unneeded = load_settings(after).exclude
    before = revision_tree(root, commit, like=after, unneeded=unneeded)
    project = project_of(before, python=python, cache=cache, progress=progress)
    after.require_listed(project.settings.exclude)
    if tip:
        written, paths = after, paths_between(root, commit, tip)
    else:
        written, paths = as_committed(after, before, commit)
    origin = Origin(commit, tip or after, tuple(paths))
    require_change(root, origin)
    return Comparison(project, written, origin)


def verify(comparison: Comparison, options: Options | None = None) -> Report:
    """The report. The change is mechanical if no finding is an error."""
    options = options or Options()
    report = _judge(comparison, options)
    if is_mechanical(report) or any(f.rule in _BEYOND_NORMALISING for f in report.findings):
        return report
    for base, step in normalised_bases(comparison.base, comparison.head, comparison.origin.paths):
        gc.collect()  # the models of the last try, should the caller have turned that off
        if is_mechanical(other := _judge(replace(comparison, base=base), options)):
            return replace(other, summary=(step, *other.summary))
    return report


def _judge(comparison: Comparison, options: Options) -> Report:
    project, written = comparison.base, comparison.head
    if options.api:
        project = replace(project, settings=replace(project.settings, api=options.api))
    with without_collection():
        head = _seen_as_the_base_is(project, written, comparison.origin.paths)
        links = {path for path, mode in written.modes.items() if mode in (SYMLINK, SUBMODULE)}
        python = _python_paths(
            project.tree, head, [p for p in comparison.origin.paths if p not in links]
        )
        deprecations = set_aliases_aside(project, head, python)
        model = Model(replace(project, tree=deprecations.base))
        base = Side(model, ParsedFiles(model.files))
        with model.search.looking_ahead():
            pairs, failures = _parse(base, deprecations, python)
            change = _line_up(base, deprecations, pairs, options)
            model.search.finish_summaries()
        with model.prefetching(partial(prefetch_for_renames, model, deprecations.head, python)):
            steps = _check_python(change, deprecations, options)
        _check_python_files(change, project.tree, written)
        others = [path for path in comparison.origin.paths if path not in python]
        ignored = [path for path in others if change.is_ignored(path)]
        check_other_files(change, project.tree, written, [p for p in others if p not in ignored])
        failures += deprecations.findings
        failures += check_aliases(change, deprecations, steps.replay.renames)
        failures += _out_of_view(replace(project, tree=written), steps, python)
        steps = replace(steps, ignored=ignored)
        return as_report(change, steps, failures, comparison.origin.paths, comparison.origin.base)


def _out_of_view(head: Project, steps: Refactorings, paths: Sequence[str]) -> Iterator[Finding]:
    yield from root_warning(head)
    names = {rename.old for rename in steps.replay.renames}
    names |= {re.split("[.:]", removal.symbol)[-1] for removal in steps.removals}
    if names := names - {alias.old for alias in steps.deprecations.added}:
        unseen = Unseen(head)
        yield from unseen.unsearched()
        for found in unseen.uses(names, paths).values():
            yield from found


def _check_python(change: Change, deprecations: Deprecations, options: Options) -> Refactorings:
    """Each check builds on what those before it have worked out."""
    mark_aliased(change, deprecations)
    texts.note_relocations(change)
    check_bindings(change)
    words = texts.swap_words(change)
    replay = Replay(change)
    replay.run()
    data = texts.check_texts(change, words, replay.following)
    texts.check_stale_paths(change)
    check_safety(change, replay, deprecations, data)
    check_leftover_strings(change, replay.renames, deprecations)
    check_docstrings(change)
    check_examples(change, replay.renames, deprecations)
    check_imports(change)
    moves = check_moves(change)
    removals = check_removals(change)
    check_exports(change)
    check_interface(change, replay.renames, deprecations, may_break=options.allow_api_break)
    return Refactorings(replay, moves, removals, deprecations)


def _seen_as_the_base_is(base: Project, head: Tree, paths: Sequence[str]) -> Tree:
    """The head, with no file of the change able to take another out of view."""
    is_excluded = path_matcher(base.settings.exclude)

    def change(path: str) -> FileChange:
        if head.modes.get(path) == SYMLINK and path not in base.tree:
            return FileChange(path, None, head.read(path), mode=SYMLINK)
        is_file = head.modes.get(path, "").startswith("100") and not head.is_oversized(path)
        return FileChange(path, None, head.read(path) if is_file else None)

    return base.tree.with_changes(
        change(path)
        for path in paths
        if path in base.tree
        or (path in base.tree.links and path not in head.modes)
        or not (path in base.tree.modes or is_excluded(path))
    )


def _python_paths(base: Tree, head: Tree, paths: Sequence[str]) -> list[str]:
    """The paths that are Python wherever they exist."""
    known = [(tree, set(tree.python_paths())) for tree in (base, head)]
    return [
        path
        for path in paths
        if any(path in tree for tree, _ in known)
        and all(path in python or path not in tree.modes for tree, python in known)
        and not any(path in tree and tree.is_oversized(path) for tree, _ in known)
    ]


def _parse(
    base: Side, deprecations: Deprecations, paths: Sequence[str]
) -> tuple[list[FilePair], list[Finding]]:
    project, parsed = base.project, base.parsed
    pairs: list[FilePair] = []
    failures = []
    for done, path in enumerate(every := sorted({*paths, *deprecations.rewritten})):
        project.progress("Comparing", done, len(every))
        old, new = (
            parsed.get(path, tree.read(path)) if path in tree else None
            for tree in (base.tree, deprecations.head)
        )
        if isinstance(old, ParseFailure) or isinstance(new, ParseFailure):
            failure = new if isinstance(new, ParseFailure) else old
            assert isinstance(failure, ParseFailure)
            message = f"{'it does' if failure is new else 'the old version did'} not parse"
            place = Place(path, failure.line if failure is new else 0)
            failures.append(Finding("error", "syntax", place, f"{message}: {failure.reason}"))
        elif old or new:
            pairs.append((old, new))
    return pairs, failures


def _line_up(
    base: Side, deprecations: Deprecations, pairs: Sequence[FilePair], options: Options
) -> Change:
    moved = match_files(
        [old for old, new in pairs if old and not new],
        [new for old, new in pairs if new and not old],
    )
    files: list[FilePair] = [*(pair for pair in pairs if all(pair)), *moved.pairs]
    files += [*((old, None) for old in moved.old), *((None, new) for new in moved.new)]
    is_ignored = path_matcher((*base.project.settings.ignore, *options.ignore))
    head = base.with_tree(deprecations.head)
    return Change(base, head, files, is_ignored, accepts_data=options.strings)


def _check_python_files(change: Change, base: Tree, head: Tree) -> None:
    for old, new in change.files:
        if old and new and new.path in head.modes and base.modes[old.path] != head.modes[new.path]:
            modes = f"{base.modes[old.path]} to {head.modes[new.path]}"
            change.flag("other-file", Place(new.path), f"its mode changes from {modes}")
        if old and new and new.path.endswith(".ipynb"):
            check_notebook(change, old, new)
