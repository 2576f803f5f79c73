"""Infer what a change does, check each step, and report what remains."""

from __future__ import annotations

import gc
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from migrate.findings import Finding, Place
from migrate.references.model import Model
from migrate.syntax.parse import ParseFailure
from migrate.verify.align.matching import match_files
from migrate.verify.align.statements import ParsedFile
from migrate.verify.change import SPLIT, Change
from migrate.verify.checks.docstrings import check_docstrings
from migrate.verify.checks.imports.changes import check_imports
from migrate.verify.checks.moves import check_moves
from migrate.verify.checks.names import strings as texts
from migrate.verify.checks.names.aliases import (
    Deprecations,
    check_aliases,
    mark_aliased,
)
from migrate.verify.checks.names.bindings import check_bindings
from migrate.verify.checks.names.examples import check_examples
from migrate.verify.checks.names.exports import check_exports
from migrate.verify.checks.names.interface import check_interface
from migrate.verify.checks.names.leftover_strings import check_leftover_strings
from migrate.verify.checks.names.links import LinkedRenames
from migrate.verify.checks.names.preconditions import check_safety
from migrate.verify.checks.names.renames import Replay
from migrate.verify.checks.names.without_aliases import set_aliases_aside
from migrate.verify.checks.other_files import check_notebook, check_other_files
from migrate.verify.checks.removals import check_removals
from migrate.verify.comparison import Comparison, Options
from migrate.verify.judgement import Judgement, Refactorings
from migrate.verify.prefetch import Forecast, forecast
from migrate.verify.side import ParsedFiles, Side
from migrate.verify.steps import DECLARED, INFERRED
from migrate.verify.steps.step import Step
from migrate.verify.verdict import Verdict, verdict_of
from migrate.workspace.changes import FileChange
from migrate.workspace.globs import path_matcher
from migrate.workspace.memory import without_collection
from migrate.workspace.project import Project, root_warning
from migrate.workspace.stores import SUBMODULE, SYMLINK
from migrate.workspace.tree import Tree
from migrate.workspace.unseen import Unseen

FilePair = tuple[ParsedFile | None, ParsedFile | None]


def verify(comparison: Comparison, options: Options | None = None) -> Verdict:
    """The change is mechanical if no finding is an error."""
    options = options or Options()
    if options.api:
        settings = replace(comparison.base.settings, api=options.api)
        comparison = replace(comparison, base=replace(comparison.base, settings=settings))
    stepped = comparison
    steps: list[Step] = []
    for declared in DECLARED:
        for step in declared(stepped, options):
            stepped, steps = step.taken(stepped), [*steps, step]
    judgement = _judge(stepped, options, steps)
    for inferred in INFERRED:
        if judgement.errors and (guess := inferred(stepped, judgement.change, options)):
            gc.collect()  # the models of earlier tries, should the caller have turned that off
            further = guess.taken(stepped)
            other = _judge(further, options, [*judgement.steps, guess])
            if other.errors < judgement.errors + bool(guess.findings):  # which then say more
                stepped, judgement = further, other
    with without_collection():
        return verdict_of(comparison, judgement, options.accept)


def _judge(comparison: Comparison, options: Options, steps: Sequence[Step]) -> Judgement:
    project, written, paths = comparison.base, comparison.head, comparison.origin.paths
    with without_collection():
        head = _seen_as_the_base_is(project, written, paths)
        links = {path for path, mode in written.modes.items() if mode in (SYMLINK, SUBMODULE)}
        python = _python_paths(project.tree, head, [p for p in paths if p not in links])
        deprecations = set_aliases_aside(project, head, python)
        model = Model(replace(project, tree=deprecations.base))
        base = Side(model, ParsedFiles(model.files))
        with model.search.looking_ahead(), forecast(model, deprecations.head, python) as ahead:
            pairs, failures = _parse(base, deprecations, python)
            change = _line_up(base, deprecations, pairs, options)
            others = sorted(set(paths).difference(python))
            ignored = [path for path in others if change.is_ignored(path)]
            read = [path for path in others if path not in ignored]
            linked = LinkedRenames(change, read)
            linked.note()
            found = _check_python(change, deprecations, ahead, options)
            linked.check(found.replay.renames)
        _check_python_files(change, project.tree, written)
        check_other_files(change, deprecations.base, written, read)
        _flag_the_rest(change)
        failures += deprecations.findings
        failures += check_aliases(change, deprecations, found.replay.renames)
        failures += _out_of_view(replace(project, tree=written), found, python)
        return Judgement(comparison, change, replace(found, ignored=ignored), failures, steps)


def _flag_the_rest(change: Change) -> None:
    for pair in change.alignment.altered:
        change.flag("changed", pair, "the code changes")
    for statement in change.alignment.added:
        change.add(Finding("error", "added", statement.place, "new code", SPLIT), None, statement)


def _out_of_view(head: Project, found: Refactorings, paths: Sequence[str]) -> Iterator[Finding]:
    yield from root_warning(head)
    names = {rename.old for rename in found.replay.renames}
    names |= {re.split("[.:]", removal.symbol)[-1] for removal in found.removals}
    if names := names - {alias.old for alias in found.deprecations.added}:
        unseen = Unseen(head)
        yield from unseen.unsearched()
        for uses in unseen.uses(names, paths).values():
            yield from uses


def _check_python(
    change: Change, deprecations: Deprecations, ahead: Forecast, options: Options
) -> Refactorings:
    """Each check builds on what those before it have worked out."""
    mark_aliased(change, deprecations)
    texts.note_relocations(change)
    check_bindings(change)
    words = texts.swap_words(change)
    replay = Replay(change)
    replay.run()
    data = texts.check_texts(change, words, replay.following)
    texts.check_stale_paths(change)
    check_safety(change, replay, deprecations, data, ahead)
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
