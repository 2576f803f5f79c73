"""A verdict on every definition of a project."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from migrate.index.facts import Name
from migrate.index.file import File
from migrate.index.outline import Outline, is_special
from migrate.index.symbols import Symbol
from migrate.refactor.prune.included import unread_members
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.reach.edges import Level, ReachEdge
from migrate.refactor.prune.reach.solver import Conclusions
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.parallel import Background
from migrate.workspace.project import Progress, no_progress
from migrate.workspace.worker import cores

Complete = dict[tuple[Symbol, bool], list[ReachEdge]]

_MAX_PROCESSES = 6  # each comes to hold a copy of most of the facts
_RUNS_IN_A_SHARE = 32


@dataclass
class Sweep:
    """A class stands for those of its members that are no better off than it is."""

    dead: list[Symbol] = field(default_factory=list)
    unproven: list[Symbol] = field(default_factory=list)
    only_tested: list[Symbol] = field(default_factory=list)
    unreached_modules: list[str] = field(default_factory=list)
    consulted: set[Path] = field(default_factory=set)  # of libraries, by other processes


def read_everything(liveness: Liveness) -> list[File]:
    """Parse all files, and make the indexes that pay once nearly every name is asked about."""
    model, graph = liveness.model, liveness.graph
    paths = model.tree.python_paths()
    with model.files.loading_ahead(paths), model.search.looking_ahead():
        model.search.expect_every_word()
        if model.search.is_large:
            model.library.tabulate()
        files = model.files.load(paths)
        graph.code.texts.read_all(files)
        graph.prefetch()
    return files


def sweep(liveness: Liveness, include: Collection[str] = ()) -> Sweep:
    model, graph = liveness.model, liveness.graph
    files = read_everything(liveness)

    def judge_apart(share: list[File]) -> tuple[Sweep, Conclusions, Complete, set[Path]]:
        part = _judge(liveness, share, include, no_progress)
        # The edges to dead code are its proof. Only of that have all the doubts been tried.
        dead = {
            key: edges for key, edges in graph.complete.items() if (key[0], True) in graph.complete
        }
        return part, liveness.solver.conclusions(), dead, model.library.consulted()

    count = min(cores(), _MAX_PROCESSES) if model.search.is_large else 1
    own, *others = _shares(files, count)
    with ExitStack() as stack:
        workers = [
            stack.enter_context(closing(Background(partial(judge_apart, s)))) for s in others
        ]
        found = _judge(liveness, own, include, model.project.progress)
        for worker in workers:
            part, conclusions, complete, consulted = worker.result()
            liveness.solver.adopt(conclusions)
            graph.complete.update(complete)
            found.dead += part.dead
            found.unproven += part.unproven
            found.only_tested += part.only_tested
            found.unreached_modules += part.unreached_modules
            found.consulted |= consulted
    for symbols in (found.dead, found.unproven, found.only_tested):
        symbols.sort(key=lambda symbol: symbol.path)
    found.unreached_modules.sort()
    return found


def _shares(files: list[File], count: int) -> list[list[File]]:
    """Neighbours need the same proofs, so they go in runs. Folders differ in cost, so in many.

    Shares are fixed beforehand, since the order of the questions decides which reason is given.
    """
    shares: list[list[File]] = [[] for _ in range(count)]
    for number, file in enumerate(files):
        shares[number * count * _RUNS_IN_A_SHARE // len(files) % count].append(file)
    return shares


def _judge(
    liveness: Liveness, files: list[File], include: Collection[str], progress: Progress
) -> Sweep:
    code, found = liveness.code, Sweep()
    for done, file in enumerate(files, 1):
        progress("Proving", done, len(files))
        if code.paths.frozen(file.path):
            continue
        outline, is_test = code.outline(file.path), code.paths.is_test(file.path)
        imports, dead = [], []
        for symbol in outline.made:
            if outline.is_import(symbol):
                imports.append(symbol)
                continue
            if is_special(symbol.name):
                continue
            level, outer = liveness.level(symbol), outline.containers[symbol.scope]
            if level == Level.LIVE or (outer is not None and liveness.level(outer) == level):
                continue
            if level == Level.DEAD:
                dead.append(symbol)
            elif level == Level.UNPROVEN:
                found.unproven.append(symbol)
            elif not is_test and not liveness.doubt_beside_tests(symbol):
                found.only_tested.append(symbol)
        found.dead += [*filter(liveness.is_dead, _unread(outline, imports, dead)), *dead]
        for symbol in unread_members(code, file, include):
            outer = file.symbol(symbol.scope)
            if outer in outline.made and liveness.level(outer) < Level.TESTED:
                continue
            if (level := liveness.level(symbol)) == Level.DEAD:
                found.dead.append(symbol)
            elif level == Level.UNPROVEN:
                found.unproven.append(symbol)
        is_module = file.path.endswith(".py") and not file.path.endswith("__init__.py")
        if is_module and liveness.is_dead(module_symbol(file.path)):
            found.unreached_modules.append(file.path)
    return found


def _unread(outline: Outline, imports: list[Symbol], dead: list[Symbol]) -> Iterator[Symbol]:
    """The imports that no code which plainly stays reads. The rest need no proof."""
    file, statements = outline.file, outline.statements
    going = (statements[number] for symbol in dead for number in outline.made[symbol])
    spans = [range(statement.first, statement.last) for statement in going]
    spans += [
        outline.test_of(n) for n, statement in enumerate(statements) if statement.kind == "If"
    ]
    for symbol in imports:
        for index in file.facts.names.get(symbol.name, ()):
            read = file.exprs[index]
            if type(read) is Name and 0 in file.declaring_scopes(symbol.name, read.scope, index):
                if not any(index in span for span in spans):
                    break
        else:
            yield symbol
