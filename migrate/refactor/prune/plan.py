"""`prune-dead`: which definitions go, the edits, and the report."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from msgspec import structs

from migrate.errors import MigrateError
from migrate.findings import Report
from migrate.index.outline import Outline
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.prune import proof
from migrate.refactor.prune.included import KINDS, judged_in, with_included
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.removal.cascade import Cascade, with_contents
from migrate.refactor.prune.removal.changes import api_notes, editing, planned, removing, result_of
from migrate.refactor.prune.removal.cuts import Cut, worth_removing
from migrate.refactor.prune.result import COMMAND, PruneResult, Qualified
from migrate.refactor.prune.sweep import sweep
from migrate.refactor.prune.sweep_cache import Slot, SweepCache
from migrate.references.lookup import find_symbols
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.changes import Plan
from migrate.workspace.git import GitError, git, parents_to_be, resolve_commit
from migrate.workspace.memory import without_collection
from migrate.workspace.parallel import Background
from migrate.workspace.project import Project
from migrate.workspace.settings import ApiLevel
from migrate.workspace.tree import revision_tree


def plan_prune(
    project: Project,
    symbols: Sequence[str] = (),
    *,
    api: ApiLevel | None = None,
    since: str | None = None,
    include: Collection[str] = (),
    edits: bool = True,
) -> Plan:
    """Without `edits` the plan has only its report, which is much faster to make."""
    if symbols and since is not None:
        raise MigrateError("Give either symbols or --since, not both.")
    if wrong := sorted(set(include) - set(KINDS)):
        raise MigrateError(f"--include takes {', '.join(KINDS)}, and not `{wrong[0]}`.")
    with without_collection():
        if symbols:
            model = Model(project)
            with model.search.looking_ahead():
                return _targeted(model, symbols, api, include, edits)
        liveness = Liveness(Model(project), api)
        cache = SweepCache(liveness, api, include)
        if since is not None:
            return _since(liveness, cache, since, api, edits)
        if not edits and (result := cache.recall()):
            return Plan(result.report())
        result, losses = _swept(liveness, cache, "work")
        return planned(liveness, result, losses, editing(edits))


def named_definitions(model: Model, spelled: str) -> list[Symbol]:
    """What a SYMBOL names, if that is something with a verdict of its own."""
    found = find_symbols(model, spelled)
    for symbol in found:
        if symbol.scope == MODULE_ITSELF and model.files.get(symbol.path) is None:
            problem = "does not parse" if symbol.path in model.tree else "is a folder"
            raise MigrateError(f"`{spelled}` {problem}. Name a module or a definition.")
        is_parameter = model.kind(symbol) == "parameter"
        if is_parameter and model.files[symbol.path].scopes[symbol.scope].kind == "function":
            continue
        if symbol.scope >= 0 and symbol.scope not in Outline(model.files[symbol.path]).containers:
            raise MigrateError(
                f"{model.place_of(symbol)}: `{spelled}` is inside a function, and lives and dies "
                "with it. Name the function."
            )
    return found


def _targeted(
    model: Model,
    spelled: Sequence[str],
    api: ApiLevel | None,
    include: Collection[str],
    edits: bool,
) -> Plan:
    named = [symbol for one in spelled for symbol in named_definitions(model, one)]
    named = with_contents(Liveness(model, api), [*named, *_modules_inside(model, named)])
    liveness = Liveness(model, api, named=named)
    with model.prefetching(liveness.graph.of_any_proof):
        return _plan_named(liveness, named, include, edits)


def _plan_named(
    liveness: Liveness, named: list[Symbol], include: Collection[str], edits: bool
) -> Plan:
    model, is_member = liveness.model, liveness.code.is_member
    dead = [s for s in named if liveness.is_unreferenced(s) or liveness.is_dead(s)]
    # One that is named may be used only by code that goes with a member that is named too.
    has_members = any(map(is_member, named))
    if dead != named and not has_members:
        return _refused(liveness, [symbol for symbol in named if symbol not in dead])
    with ExitStack() as stack:
        edit = None
        if edits:
            from migrate.refactor.prune.removal.edits import edited, standing_by

            editor = stack.enter_context(closing(standing_by(worthwhile=model.search.is_large)))
            edit = partial(edited, editor=editor)
        with_members = has_members or bool(set(include) - {"modules"})
        cascade = Cascade(liveness, dead, orphans=named, with_members=with_members)
        if reached := [symbol for symbol in named if not cascade.goes(symbol)]:
            return _refused(liveness, reached)
        return planned(liveness, *removing(cascade), edit, api_notes(cascade))


def _refused(liveness: Liveness, reached: list[Symbol]) -> Plan:
    modules = {symbol.path for symbol in reached if symbol.scope == MODULE_ITSELF}
    reached = [s for s in reached if s.scope == MODULE_ITSELF or s.path not in modules]
    findings = tuple(proof.refusal(liveness, symbol) for symbol in reached)
    data: dict[str, list[object]] = {"removed": [], "live": [], "unproven": []}
    for symbol, finding in zip(reached, findings, strict=True):
        reason = f"{finding.place}: {finding.message}"
        data[finding.rule].append(proof.judged(liveness, symbol, reason).data())
    return Plan(Report(COMMAND, "Not proven dead.", findings=findings, data=data))


def _modules_inside(model: Model, named: list[Symbol]) -> Iterator[Symbol]:
    """Naming a package names all its modules."""
    for symbol in named:
        if symbol.scope == MODULE_ITSELF and symbol.path.endswith("__init__.py"):
            folder = symbol.path.removesuffix("__init__.py")
            inside = [path for path in model.tree.python_paths() if path.startswith(folder)]
            for path in inside:
                yield from named_definitions(model, f"{path}:") if path != symbol.path else ()


def _swept(liveness: Liveness, cache: SweepCache, slot: Slot) -> tuple[PruneResult, dict[str, Cut]]:
    found = sweep(liveness, cache.include)
    going = worth_removing(liveness, found.dead)
    if cache.include:
        cascade = with_included(liveness, going, found.unreached_modules, cache.include)
        going, (result, losses) = list(cascade.going), removing(cascade)
    else:
        result, losses = result_of(liveness, going)
    gone = {path for path, cut in losses.items() if cut.is_whole}
    unreached = (module_symbol(path) for path in found.unreached_modules if path not in gone)
    result = structs.replace(
        result,
        unproven=tuple(proof.of_unproven(liveness, symbol) for symbol in found.unproven),
        only_tested=tuple(
            proof.judged(liveness, s, "only tests reach it") for s in found.only_tested
        ),
        unreached_modules=tuple(
            proof.judged(liveness, module, "nothing imports or runs it") for module in unreached
        ),
        blind_sites=tuple(site.place for site in liveness.graph.computed_names.blind_sites()),
        dead=frozenset(map(liveness.qualified, (*found.dead, *going))),
        removable=tuple(map(liveness.qualified, going)),
    )
    cache.keep(slot, result, found.consulted | liveness.model.library.consulted())
    return result, losses


def _since(
    liveness: Liveness, cache: SweepCache, revision: str, api: ApiLevel | None, edits: bool
) -> Plan:
    commits = _base_commits(liveness.model.tree.root, revision)
    fresh = set(_sweep_apart(liveness, cache, "work").removable)
    for commit in commits:
        if fresh:
            fresh -= _dead_at(commit, liveness.model, fresh, api, cache.include)
    files = liveness.model.files.load(sorted({name[0] for name in fresh}))
    found = (s for file in files for s in judged_in(liveness.code, file, cache.include))
    dead = [symbol for symbol in found if liveness.qualified(symbol) in fresh]
    if cache.include:
        modules = [file.path for file in files if (file.path,) in fresh]
        cascade = with_included(liveness, [*filter(liveness.is_dead, dead)], modules, cache.include)
    else:
        cascade = Cascade(liveness, dead)
    return planned(liveness, *removing(cascade), editing(edits))


def _sweep_apart(liveness: Liveness, cache: SweepCache, slot: Slot) -> PruneResult:
    """In a process of its own, so that the proofs about two versions do not add up in memory."""
    if result := cache.recall():
        return result
    model = liveness.model
    model.files.load(model.tree.python_paths())
    sweeping = Background(
        lambda: _swept(liveness, cache, slot)[0], worthwhile=model.search.is_large
    )
    return sweeping.result()


def _base_commits(root: Path, revision: str) -> list[str]:
    """Where the work tree's history leaves the revision's. The next commit may be the first."""
    parents = parents_to_be(root)
    if revision == "HEAD":
        return parents
    commit = resolve_commit(root, revision)
    with suppress(GitError):  # a shallow clone may hold both commits and not their ancestor
        commit = git(root, "merge-base", commit, *parents).decode().strip()
    return [commit]


def _dead_at(
    commit: str, model: Model, names: set[Qualified], api: ApiLevel | None, include: Collection[str]
) -> set[Qualified]:
    project, exclude = model.project, model.project.settings.exclude
    tree = revision_tree(model.tree.root, commit, like=model.tree, unneeded=exclude).without(
        exclude
    )
    before = Liveness(Model(replace(project, tree=tree), like=model), api)
    was = _sweep_apart(before, SweepCache(before, api, include), "base").dead
    # Code in a moved file is the same code.
    vanished = [path for path in tree.python_paths() if path not in model.tree]

    def was_dead(path: str, *names: str) -> bool:
        paths = [path] if path in tree else vanished
        return any((old, *names[:n]) in was for old in paths for n in range(len(names) + 1))

    return {name for name in names if was_dead(*name)}
