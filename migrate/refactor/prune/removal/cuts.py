"""From dead definitions to what each file loses: statements, imported names, exports."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from migrate.index.facts import Import, line_of
from migrate.index.outline import IMPORTS, Outline
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.refactor.prune.liveness import Liveness
from migrate.refactor.prune.members.deletions import Deletion
from migrate.refactor.prune.reach.edges import Level
from migrate.refactor.prune.removal.submodules import orphaned_submodules
from migrate.resolve.namespaces import module_symbol


@dataclass
class Cut:
    """What one file loses. Numbers are those of its facts."""

    is_whole: bool = False
    symbols: list[Symbol] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)
    marked: list[Import] = field(default_factory=list)  # stay, for their effect
    replaced: list[Import] = field(default_factory=list)  # become an import of the module itself
    conditions: list[int] = field(default_factory=list)  # `if` statements that are left empty
    exports: list[int] = field(default_factory=list)  # strings of `__all__`
    members: list[Symbol] = field(default_factory=list)  # parameters, attributes and locals
    deletions: list[Deletion] = field(default_factory=list)  # of those, in whichever file they are


def worth_removing(liveness: Liveness, dead: Collection[Symbol]) -> list[Symbol]:
    """Of all that is dead, the definitions, and the imports that go with them or do nothing."""
    code, is_dead = liveness.code, set(dead)
    imports = [s for s in dead if code.outline(s.path).is_import(s)]
    going = is_dead.difference(imports)
    going.update(s for s in imports if _is_idle(liveness, code.outline(s.path), s))
    links = {
        symbol: {*_hops(liveness, symbol), *_sources(liveness, symbol)}
        for symbol in imports
        if symbol not in going
    }
    while fresh := [
        s for s, linked in links.items() if s not in going and not going.isdisjoint(linked)
    ]:
        going.update(fresh)
    return [symbol for symbol in dead if symbol in going]


def cuts(
    liveness: Liveness, going: Collection[Symbol], deletions: Iterable[Deletion] = ()
) -> dict[str, Cut]:
    found: defaultdict[str, Cut] = defaultdict(Cut)
    code, gone = liveness.code, set(going)
    for symbol in going:
        if symbol.scope == MODULE_ITSELF:
            found[symbol.path].is_whole = True
        elif gone.isdisjoint(_outer(liveness, symbol)):
            cut = found[symbol.path]
            (cut.members if code.is_member(symbol) else cut.symbols).append(symbol)
    for deletion in dict.fromkeys(deletions):
        found[deletion.path].deletions.append(deletion)
    dropped: set[tuple[str, int]] = set()
    for path, cut in sorted(found.items()):
        if not cut.is_whole:
            _cut_imports(liveness, code.outline(path), cut, gone, dropped)
            cut.marked += _left_exported(code.outline(path), cut, gone)
            _cut_local_imports(code.outline(path), cut)
            cut.conditions = _emptied(liveness, code.outline(path), cut)
    modules = [symbol for symbol in going if symbol.scope == MODULE_ITSELF]
    for symbol in [*modules, *(one for cut in found.values() for one in cut.symbols)]:
        for outline in _exporters(liveness, symbol, gone):
            if indexes := outline.listed.get(symbol.name):
                exports = found[outline.file.path].exports
                exports += [index for index in indexes if index not in exports]
    return dict(sorted(found.items()))


def _outer(liveness: Liveness, symbol: Symbol) -> Iterable[Symbol]:
    while (outer := liveness.graph.container(symbol)) is not None:
        yield (symbol := outer)


def _sources(liveness: Liveness, symbol: Symbol) -> Iterable[Symbol]:
    for edge in liveness.graph.edges(symbol, Level.TESTED):
        if isinstance(edge.source, Symbol):
            yield edge.source
            yield from _outer(liveness, edge.source)


def _hops(liveness: Liveness, symbol: Symbol) -> Iterable[Symbol]:
    """What an imported name is taken from."""
    outline = liveness.code.outline(symbol.path)
    for entry in outline.imports(symbol):
        yield from liveness.model.names.imported(outline.file, entry).symbols - {symbol}


def _runs(outline: Outline, entry: Import) -> bool:
    return not outline.file.path.endswith(".pyi") and not entry.typing_only


def _parent(outline: Outline, entry: Import) -> int:
    return outline.statements[outline.statement_on(line_of(entry.start))].parent


def _beside(outline: Outline, entry: Import, others: Iterable[Import]) -> list[Import]:
    """The imports that surely run whenever one does. Inside an `if`, just its neighbours."""
    parent, statements = _parent(outline, entry), outline.statements
    same = [other for other in others if other.scope == 0 and _parent(outline, other) == parent]
    if parent < 0:
        return same
    own = statements[outline.statement_on(line_of(entry.start))]
    return [
        other
        for other in same
        if (near := statements[outline.statement_on(line_of(other.start))]) is own
        or own.last_line + 1 == near.first_line
        or near.last_line + 1 == own.first_line
    ]


def _is_idle(liveness: Liveness, outline: Outline, symbol: Symbol) -> bool:
    """Whether an import that nothing used in the first place is sure to do nothing."""
    effects, path = liveness.code.import_effects, outline.file.path
    for entry in outline.imports(symbol):
        if effects.is_deliberate(outline, entry):
            return False
        twins = (other for other in outline.file.facts.imports if other.module == entry.module)
        is_loaded = any(
            effects.covers(path, other, entry)
            and (other.name == "*" or not liveness.is_dead(Symbol(path, 0, other.bound)))
            for other in _beside(outline, entry, twins)
        )
        if not is_loaded and _runs(outline, entry) and effects.has_effect(path, entry):
            return False
    return True


def _cut_imports(
    liveness: Liveness, outline: Outline, cut: Cut, gone: set[Symbol], dropped: set[tuple[str, int]]
) -> None:
    model, effects, path = liveness.model, liveness.code.import_effects, outline.file.path

    def can_stay(entry: Import) -> bool:
        hops = model.names.imported(outline.file, entry).symbols
        return all(hop not in gone or (hop.path, hop.name) == (path, entry.bound) for hop in hops)

    entries = [entry for symbol in cut.symbols for entry in outline.imports(symbol)]
    submodules = orphaned_submodules(liveness, outline, _spans(outline, cut), gone)
    entries += submodules
    places = {entry.at for entry in entries}
    staying = [entry for entry in outline.file.facts.imports if entry.at not in places]
    for entry in sorted(entries, key=lambda entry: (not can_stay(entry), entry.at)):
        beside, module = _beside(outline, entry, staying), effects.loaded_by(path, entry)[0]
        if not _runs(outline, entry) or module_symbol(module) in gone:
            is_lost = False
        elif _parent(outline, entry) >= 0:
            is_loaded = any(effects.covers(path, other, entry) for other in beside)
            is_lost = not is_loaded and effects.has_effect(path, entry)
        else:
            is_lost = effects.lost(path, entry, beside, dropped)
        if is_lost and entry in submodules:  # its name is in use, so no linter objects to it
            staying.append(entry)
            continue
        if is_lost:
            staying.append(entry)
            (cut.marked if can_stay(entry) else cut.replaced).append(entry)
        else:
            dropped.add((path, entry.at))
        if entry not in cut.marked:
            cut.imports.append(entry)
    kept = {entry.bound for entry in cut.marked} - {entry.bound for entry in cut.imports}
    cut.symbols = [s for s in cut.symbols if s.name not in kept or not outline.is_import(s)]


def _cut_local_imports(outline: Outline, cut: Cut) -> None:
    """Of the names of one `from` import, one is enough to keep its effect."""
    entries = outline.file.facts.imports
    going = {one.at: one.kind for one in cut.deletions if one.kind in ("import", "marked")}
    for entry in (entry for entry in entries if entry.at in going):
        others = (other for other in entries if entry.name and other.start == entry.start)
        is_loaded = any(other.at not in going or other in cut.marked for other in others)
        (cut.imports if going[entry.at] == "import" or is_loaded else cut.marked).append(entry)


def _spans(outline: Outline, cut: Cut) -> list[range]:
    """The expressions that a file loses."""
    numbers = (number for symbol in cut.symbols for number in outline.made[symbol])
    whole = (range(outline.statements[n].first, outline.statements[n].last) for n in numbers)
    return [*whole, *(span for deletion in cut.deletions for span in deletion.spans)]


def _left_exported(outline: Outline, cut: Cut, gone: set[Symbol]) -> Iterable[Import]:
    """Imports that lose their last use in a file, but that others may take from it."""
    file, spans = outline.file, _spans(outline, cut)
    for entry in file.facts.imports if "__init__." not in file.path else ():
        symbol, reads = Symbol(file.path, 0, entry.bound), file.facts.names.get(entry.bound)
        is_export = entry.alias == (entry.name or entry.module) or entry.bound in (
            file.exports or ()
        )
        if reads and entry.scope == 0 and symbol not in gone and not is_export:
            own = file.reads(entry.bound, 0)
            if own and all(any(index in span for span in spans) for index in own):
                yield entry


def _emptied(liveness: Liveness, outline: Outline, cut: Cut) -> list[int]:
    code, going = liveness.code, set(cut.symbols)

    def goes(leaf: int) -> bool:
        kind = outline.statements[leaf].kind
        if kind in IMPORTS and code.import_effects.may_stay(outline, leaf):
            return False
        return kind == "Pass" or going.issuperset(outline.makes[leaf])

    around = {
        n for symbol in going for number in outline.made[symbol] for n in outline.around(number)
    }
    return [
        number
        for number in sorted(around)
        if outline.statements[number].kind == "If"
        and code.hangs_on_its_body(outline, number)
        and all(map(goes, outline.leaves(number)))
    ]


def _exporters(liveness: Liveness, symbol: Symbol, gone: set[Symbol]) -> Iterable[Outline]:
    """The files in whose `__all__` a name stands for this definition, and for no other."""
    model, code = liveness.model, liveness.code
    if symbol.scope == MODULE_ITSELF:
        package = model.modules.parent(symbol.path)
        files = model.files.load([package] if package else [])
    else:
        files = [model.files[symbol.path], *code.starring(symbol)] if symbol.scope == 0 else []
    for file in files:
        if symbol.name in (file.exports or ()):
            target = model.names.member(file.path, symbol.name)
            if gone.issuperset(target.symbols) and not target.outside:
                yield code.outline(file.path)
