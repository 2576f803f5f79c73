"""What a module offers to others: its API, and names that are found unspelled."""

from __future__ import annotations

import builtins
from collections.abc import Iterator, Sequence

from codemods.aliases.spec import CALLED_WITH_KEYWORDS
from migrate.findings import Place
from migrate.index.facts import Name, column_of, line_of
from migrate.index.symbols import Symbol
from migrate.infer.values import UNKNOWN, Module
from migrate.refactor.aliases.find import Alias
from migrate.refactor.move.checks.home import imported_name_fault
from migrate.refactor.move.uses import is_own_title
from migrate.references.occurrences import occurrences
from migrate.resolve.namespaces import module_symbol
from migrate.resolve.referents import module_names
from migrate.verify.align.statements import ImportNode, ParsedFile
from migrate.verify.change import FINISH, Change
from migrate.verify.checks.moves import relocation_of
from migrate.verify.checks.names.aliases import Deprecations, keeps
from migrate.verify.checks.names.renames import Rename
from migrate.verify.side import Side

_WAY_OUT = "Keep the old name as a deprecated alias, or pass --allow-api-break."


def check_interface(
    change: Change, renames: Sequence[Rename], deprecations: Deprecations, *, may_break: bool
) -> None:
    renamed = set(change.rename_map.names).union(*change.rename_map.names.values())
    for before, after in change.files:
        if (
            before
            and after
            and before not in change.same_globals
            and not after.path.endswith(".pyi")
        ):
            _check_imported_names(change, before, after, renamed)
    if not may_break:
        for place, name, decision in dict.fromkeys(_breaks(change, renames, deprecations)):
            change.flag("api-break", place, f"`{name}` is API, and {decision}", _WAY_OUT)


def _check_imported_names(
    change: Change, old: ParsedFile, new: ParsedFile, renamed: set[str]
) -> None:
    """A name that an import gave a module may be wanted there by code that never spells it."""
    base, head = change.base, change.head
    before, after = _imported(base, old, new), _imported(head, new, old)
    for name in sorted(change.disturbed & {*base.indexed(old).scopes[0].bindings, *before, *after}):
        was, now = base.member(old.path, name), head.member(new.path, name)
        if was and now and (change.is_same(was, now) or change.is_unsettled(was, now)):
            continue
        if was and not (now and name in renamed):
            for place in _unseen_uses(change, old, new, name):
                state = "has another" if now else "no longer has"
                change.flag("stale-use", place, f"{new.path} {state} `{name}`", FINISH)
        if name in renamed:
            continue
        if was and name in before:
            reason = _wanted(change, base, old, name)
            if now and base.import_time.liveness.graph.api_reach.export(Symbol(old.path, 0, name)):
                reason = "it is API"
            if reason:
                state = "now imported from elsewhere" if now else "no longer imported here"
                place = change.new_place(before[name].place)
                change.flag("import", place, f"`{name}` is {state}, and {reason}")
        elif now and not was and name in after:
            if reason := _wanted(change, head, new, name):
                message = f"`{name}` is now imported here, and {reason}"
                change.flag("import", after[name].place, message)


def _imported(side: Side, file: ParsedFile, other: ParsedFile) -> dict[str, ImportNode]:
    """The module's names that imports bind. Stars count if the other side has other ones."""
    indexed, found = side.indexed(file), {}
    if file.stars and list(map(str, file.stars)) != list(map(str, other.stars)):
        found = dict.fromkeys(side.referents.starred_names(indexed), file.stars[0])
    for entry in reversed(file.global_imports):
        if [binding.kind for binding in indexed.bindings_of(entry.name, 0)[:1]] == ["import"]:
            found[entry.name] = entry
    return found


def _wanted(change: Change, side: Side, file: ParsedFile, name: str) -> str:
    liveness, symbol = side.import_time.liveness, Symbol(file.path, 0, name)
    referent = side.member(file.path, name)
    if (
        side is change.base
        and referent
        and not referent.typing_only
        and side.model.sites.of(["evaluate"], [file.path])
    ):
        if hold := next(liveness.graph.computed_names.edges(symbol), None):
            return f"it {hold.reason} ({liveness.place(hold)})"
    return imported_name_fault(relocation_of(change), side.import_time, file.path, name)


def _unseen_uses(change: Change, old: ParsedFile, new: ParsedFile, name: str) -> Iterator[Place]:
    """What no chain of names shows: strings, and the module as the value of a variable."""
    head, base = change.head.model, change.base.model
    own = head.files[new.path]
    is_undefined = not hasattr(builtins, name) and not change.head.member(new.path, name)
    for expr in map(own.expr, own.reads(name, 0) if is_undefined else ()):
        if isinstance(expr, Name):
            offset = new.source.offset(line_of(expr.at), column_of(expr.at))
            if new.layout.kind_at(offset) == "string":
                yield new.place_at(offset)
    if name not in change.rename_map.names and any(
        p.old.name == name for p in change.alignment.displaced
    ):
        for one in base.references(name):
            is_unseen = one.role == "keyword"  # as `patch.multiple` has
            is_unseen = is_unseen or (one.target.unknown and _may_be_value(change.base, old.path))
            if is_unseen and Symbol(old.path, 0, name) in one.target.symbols:
                yield change.new_place(base.place(one.path, one.at))
    elif name not in change.rename_map.names:
        yield from map(change.new_place, _reads_from_value(change.base, old.path, name))
    near = {old.path, *base.search.files_containing(module_symbol(old.path).name)}
    paths = sorted(near.intersection(base.search.files_containing(name)))
    for file in base.files.load(base.search.matching(rf"{name}(?<=[.\"']{name})[\"'.]", paths)):
        for one in occurrences(base, file, name):
            text = file.text(one.expr) if one.role == "text" else None
            is_export = one.expr in (file.exports or {}).get(name, ())
            if text and not is_export and Symbol(old.path, 0, name) in one.target.symbols:
                if not (change.has_rewritten(one.path, one.at) or is_own_title(file, one)):
                    yield change.new_place(base.place(one.path, one.at))


def _may_be_value(side: Side, module: str) -> bool:
    loads = side.import_time.liveness.graph.module_loads
    return side.is_passed_around(module) or loads.may_be_value(module)


def _reads_from_value(side: Side, module: str, name: str) -> Iterator[Place]:
    model = side.model
    reading = rf"\.{name}\b(?<!self\.{name})(?! import)"
    paths = model.search.matching(reading, model.search.files_containing(name))
    for file in model.files.load(paths if paths and side.is_passed_around(module) else ()):
        for index in file.facts.attributes.get(name, ()):
            receiver = getattr(file.exprs[index], "value", -1)
            if model.types.value(file, receiver) >= UNKNOWN:
                if Module(module) in model.interprocedural.value(file, receiver):
                    yield Place(file.path, file.line(index))


def _breaks(
    change: Change, renames: Sequence[Rename], deprecations: Deprecations
) -> Iterator[tuple[Place, str, str]]:
    base, head = change.base, change.head
    added = deprecations.added
    shims = {alias.path for alias in added if alias.kind == "module"}
    for old, new in change.files:
        if (
            old
            and old.path not in shims
            and (not new or base.modules.name(old.path) != head.modules.name(new.path))
        ):
            if base.import_time.liveness.is_api(module_symbol(old.path)):
                yield Place(new.path if new else old.path), base.modules.name(old.path), "is gone"
                continue
        if old and old.path not in shims and old not in change.same_globals:
            yield from _lost_names(change, old, new)
    for rename in renames:
        if rename.symbol.scope > 0 and not any(keeps(change, alias, rename) for alias in added):
            if _is_api(base, rename.symbol):
                place = change.new_place(base.model.place_of(rename.symbol))
                yield place, ".".join((*rename.owner, rename.old)), f"is now `{rename.new}`"
    for statement in change.alignment.removed:
        if statement.name and statement.block.owner and not statement.block.is_local:
            if _is_api(base, base.symbol(statement)):
                yield change.new_place(statement.place), statement.qualified_name, "is removed"
    for alias in deprecations.expired:
        if not alias.old.startswith("_") and _was_api(base, alias):
            yield Place(alias.path), alias.old, "its alias is removed"


def _lost_names(
    change: Change, old: ParsedFile, new: ParsedFile | None
) -> Iterator[tuple[Place, str, str]]:
    base, head = change.base, change.head
    module = base.modules.name(old.path)
    path = new.path if new and head.modules.name(new.path) == module else old.path
    listed = old.listed, new.listed if new else frozenset()
    for name in sorted(module_names(base.indexed(old))):
        before, after = base.member(old.path, name), head.member(path, name)
        if not before or f"{module}.{name}" in change.aliased_paths:
            continue
        is_kept = (
            after
            and not after.typing_only
            and (change.is_same(before, after) or change.is_unsettled(before, after))
        )
        is_unlisted = (
            name in listed[0] and name not in listed[1] and bool(listed[1] or name[0] == "_")
        )
        if (is_kept and not is_unlisted) or before.typing_only:
            continue
        if base.import_time.liveness.graph.api_reach.export(symbol := Symbol(old.path, 0, name)):
            place = change.new_place(base.model.place_of(symbol))
            yield place, name, "is no longer exported" if is_kept else "is gone"
    for star in old.stars:
        modules = [change.new_path(module) for module in base.targets(star)] or [str(star)]
        stars = new.stars if new else []
        if not any(modules == (head.targets(other) or [str(other)]) for other in stars):
            if (
                old.path.endswith("__init__.py")
                and base.import_time.liveness.graph.api_reach.api_of(old.path) != "none"
            ):
                yield change.new_place(star.place), str(star), "is gone"


def _is_api(side: Side, symbol: Symbol) -> bool:
    file = side.model.files[symbol.path]
    scope, liveness = file.scopes[symbol.scope], side.import_time.liveness
    if scope.kind == "function":
        named = [p.name for p in scope.parameters if p.kind in ("either", "keyword")]
        function = file.symbol(symbol.scope)
        is_receiver = (
            function.scope and scope.parameters and scope.parameters[0].name == symbol.name
        )
        is_by_position = scope.name.startswith("__") and scope.name not in CALLED_WITH_KEYWORDS
        is_static = "builtins.staticmethod" in side.model.decorators(file, symbol.scope)
        if (
            symbol.name not in named
            or symbol.name.startswith("_")
            or (is_receiver and not is_static)
            or (function.scope and is_by_position)
        ):
            return False
        return _is_api(side, function)
    return symbol.scope in liveness.code.outline(symbol.path).containers and liveness.is_api(symbol)


def _was_api(side: Side, alias: Alias) -> bool:
    """An alias is API if what it stands for is. Users type a flag or variable in any project."""
    if alias.spec.is_input:
        return True
    if alias.spec.is_moved:
        return side.import_time.liveness.graph.api_reach.is_api_module(alias.path)
    if alias.kind == "module":
        modules = side.modules.resolve(alias.path, alias.new)
        return any(side.import_time.liveness.is_api(module_symbol(path)) for path in modules)
    file = side.model.files.get(alias.path)
    return file is not None and any(
        _is_api(side, Symbol(alias.path, number, alias.new))
        for number, scope in enumerate(file.scopes)
        if (scope.name or not number) and ".".join(file.owner(number)) == alias.owner
    )
