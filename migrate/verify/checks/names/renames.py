"""Replays the inferred renames on the base: each must be complete, and touch nothing else."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

from migrate.findings import Place
from migrate.index.facts import Attribute, column_of, line_of
from migrate.index.symbols import MODULE_ITSELF, NO_CLASS, Data, Kind, Occurrence, Symbol
from migrate.infer.members import is_private, mangled
from migrate.refactor.rename.select.assigned_globals import set_from_outside
from migrate.refactor.rename.select.duck_typing import settled
from migrate.refactor.rename.select.stale import is_own_object
from migrate.references.links import Foreign
from migrate.references.model import Model
from migrate.references.occurrences import occurrences
from migrate.references.stand_ins import stand_ins
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol
from migrate.verify.align.skeletons import FUNCTIONS
from migrate.verify.align.statements import ParsedFile
from migrate.verify.change import FINISH, Change, Swap

_MEMBERS = ("method", "property", "field", "class attribute", "attribute")
_MAY_DEFINE = ("definition", "keyword")
_UNDO = "Put the old name back here."

CodeOffset = tuple[str, int]  # a path of the base, and an offset in its code


@dataclass(frozen=True)
class Rename:
    symbol: Symbol  # in the base
    kind: Kind
    owner: tuple[str, ...]
    old: str
    new: str


class _Family(NamedTuple):
    """The definitions that an occurrence may reach."""

    renamed: list[Rename]
    new_names: set[str]
    kept: list[Symbol]


class Replay:
    def __init__(self, change: Change) -> None:
        self._change, self._model = change, change.base.model
        self.renames: list[Rename] = []
        self.following: set[Swap] = set()  # the swaps that belong to a rename
        self.stale: list[tuple[Occurrence, Place, list[Rename]]] = []
        # By path of the base: each position that a rename should reach, with both names.
        self.sites: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
        self._data: list[Swap] = []
        self._new_names: dict[Symbol, str] = {}
        self._aligned = {file.path for file in change.counterpart}
        self._aligned |= {old.path for old, _ in change.files if old}
        self._gone: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for statement in change.alignment.removed:
            self._gone[statement.file.path].append(statement.span)
        for pair in change.alignment.altered:
            change.excused_spans[pair.old.file.path].append(pair.old.header)

    def run(self) -> None:
        by_name: dict[str, list[Swap]] = defaultdict(list)
        for swap in self._change.swaps:
            by_name[swap.old].append(swap)
        modules: dict[str, dict[Symbol, str]] = defaultdict(dict)
        for old, new in self._change.moved_modules.items():
            symbol, name = module_symbol(old), module_symbol(new).name
            if symbol.name != name and self._model.modules.at(stem_of(old)) == old:
                modules[symbol.name][symbol] = name
        for name in sorted(by_name.keys() | modules.keys(), key=lambda n: (_is_mangled(n), n)):
            self._replay(name, by_name[name], modules[name])
        for name in sorted(self._mangled_spellings() - by_name.keys()):
            self._replay(name, [], {})
        for swap in self._data:
            if not self._change.rename_map.explains(swap.old, swap.new):
                self._reject(swap, "which no rename explains")
        for swap in (swap for swap in self._change.rejected if swap.role == "definition"):
            sites = self.sites[swap.file.path]
            sites[:] = [site for site in sites if site[1:] != (swap.old, swap.new)]

    def _mangled_spellings(self) -> set[str]:
        """How outside code spells private members, where those or their class are renamed."""
        found = {mangled(r.owner[-1], r.old) for r in self.renames if r.owner and is_private(r.old)}
        tree = self._model.tree
        for rename in (rename for rename in self.renames if rename.kind == "class"):
            prefix = f"_{rename.old.lstrip('_')}__".encode()
            for path in tree.files_containing(prefix, tree.python_paths()):
                spellings = re.findall(rb"\b%s\w+" % re.escape(prefix), tree.read(path))
                found.update(spelling.decode() for spelling in spellings)
        return found

    def _through_mangling(
        self, found: Sequence[tuple[Occurrence, CodeOffset]]
    ) -> dict[Symbol, Rename]:
        news, result = self._new_names, {}
        for one in {one.target.symbols: one for one, _ in found}.values():
            for symbol in one.target.symbols:
                if symbol.name != one.name and is_private(symbol.name):
                    owner = self._model.files[symbol.path].symbol(symbol.scope)
                    new = mangled(news.get(owner, owner.name), news.get(symbol, symbol.name))
                    if new != one.name:
                        result[symbol] = self._rename(symbol, new)
        return result

    def _with_duck_twins(self, name: str, found: list[Occurrence]) -> list[Occurrence]:
        twins: dict[Symbol, set[Symbol]] = defaultdict(set)
        for duck, use in stand_ins(self._model, name, found):
            declared = use.target.symbols
            twins[duck].update(declared)
            for symbol in declared:
                twins[symbol].add(duck)

        def widened(one: Occurrence) -> Occurrence:
            more = (twins[symbol] for symbol in one.target.symbols if one.role == "definition")
            return one._replace(target=one.target._replace(symbols=one.target.symbols.union(*more)))

        return [widened(one) for one in found]

    def _replay(self, name: str, swaps: list[Swap], modules: dict[Symbol, str]) -> None:
        swapped = {(swap.file.path, swap.offset): swap for swap in swaps}
        found = [(one, self._site(one)) for one in self._occurrences(name, swaps, bool(modules))]
        renamed = dict(modules)
        for one, site in found:
            if swap := swapped.get(site):
                renamed.update(dict.fromkeys(defined_by(self._model, one), swap.new))
        renames = {symbol: self._rename(symbol, new) for symbol, new in sorted(renamed.items())}
        self.renames += renames.values()
        self._new_names.update(renamed)
        for new in renamed.values():
            self._change.rename_map.add(name, new)
        for rename in (rename for rename in renames.values() if rename.kind != "local"):
            around = stem_of(rename.symbol.path).split("/")
            self._change.owners[name].update(filter(None, (*around, *rename.owner)))
        renames |= self._re_exports(found, renames) | self._through_mangling(found)
        kept = (one for one, site in found if one.role == "definition" and site not in swapped)
        if any(r.kind in _MEMBERS for r in renames.values()) and any(kept):
            widened = self._with_duck_twins(name, [one for one, _ in found])
            found = [(one, site) for one, (_, site) in zip(widened, found, strict=True)]
        # Thousands of occurrences may share one family, with thousands of members.
        family_of = cache(partial(self._family, renames))
        for one, site in found:
            family = family_of(one.target.symbols)
            if len(family.new_names) == 1:
                self.sites[one.path].append((one.at, name, min(family.new_names)))
            if swap := swapped.pop(site, None):
                self._check_swap(swap, one, family)
            elif reached := family.renamed:
                if not (self._is_excused(one, site) or self._still_leads_there(one, reached)):
                    self.stale.append((one, self._place(one), reached))
        for swap in swapped.values():
            if swap.role in ("variable", "definition"):
                self.following.add(swap)
                if swap.role == "definition":
                    self._change.rename_map.add(name, swap.new)
            elif swap.role == "member":
                self._reject(swap, "which no rename explains")

    def _occurrences(self, name: str, swaps: list[Swap], is_module: bool) -> list[Occurrence]:
        """A local is sought in its own file only, since its name may be a very common one."""
        model = self._model
        if (
            is_module
            or not swaps
            or not all(_is_local(swap) for swap in swaps if swap.role != "variable")
        ):
            return [settled(model, one) for one in model.references(name)]
        files = model.files.load({swap.file.path for swap in swaps if swap.role != "variable"})
        return [one for file in files for one in occurrences(model, file, name)]

    def _rename(self, symbol: Symbol, new: str) -> Rename:
        file = self._model.files.get(symbol.path) if symbol.scope >= 0 else None
        owner = file.owner(symbol.scope) if file else ()
        return Rename(symbol, self._model.kind(symbol), owner, symbol.name, new)

    def _re_exports(
        self, found: Sequence[tuple[Occurrence, CodeOffset]], renames: dict[Symbol, Rename]
    ) -> dict[Symbol, Rename]:
        """The imports of renamed definitions that no longer bind the old name."""
        change, result = self._change, {}
        for symbol in {s for one, _ in found if one.role == "import" for s in one.target.symbols}:
            if symbol.scope == 0 and symbol not in renames:
                origins = sorted(self._model.origins([symbol]) & renames.keys())
                if origins and not change.head.member(change.new_path(symbol.path), symbol.name):
                    result[symbol] = renames[origins[0]]
        return result

    def _family(self, renames: dict[Symbol, Rename], symbols: frozenset[Symbol]) -> _Family:
        renamed = [renames[symbol] for symbol in sorted(symbols) if symbol in renames]
        kept = sorted(symbol for symbol in symbols if symbol not in renames)
        return _Family(renamed, {rename.new for rename in renamed}, kept)

    def _check_swap(self, swap: Swap, one: Occurrence, family: _Family) -> None:
        target, reached = one.target, family.new_names
        if swap.role == "variable" or (swap.role == "hint" and reached == {swap.new}):
            self.following.add(swap)
            return
        change = self._change
        outside = target.outside or one.doubt
        if target.unknown and not reached and change.accepts_data:
            model = self._model
            outside = outside or model.flag_named(one.name) or model.links.named(one.name)
        is_data = isinstance(outside, Data)
        if isinstance(outside, Foreign):  # its other side must change too
            is_data = change.linked_names.get(swap.old) == swap.new
        if swap.role == "hint" or (swap.role == "text" and not reached and is_data):
            return
        if outside and not (is_data and change.accepts_data):
            claim = "may mean" if one.doubt else "belongs to"
            self._reject(swap, f"but the name {claim} {outside}")
        elif is_data and not reached and not change.rename_map.explains(swap.old, swap.new):
            self._data.append(swap)  # the rename that explains it may be yet to come
        elif reached != {swap.new} and not (is_data and not reached):
            if not _within(change.excused_spans[swap.file.path], swap.offset):
                self._reject(swap, "but what it refers to is not renamed so")
        else:
            self.following.add(swap)
            self._check_family(swap, one, family)
        if change.accepts_data and (is_data or one.also):
            change.renamed_data[swap.old] = swap.new, swap.pair.new.place
            change.flag("data", swap.pair.new.place, f"{swap.old} → {swap.new}", "", level="note")

    def _check_family(self, swap: Swap, one: Occurrence, family: _Family) -> None:
        model, change = self._model, self._change
        if not family.kept or self._is_parameter_only(one):
            return
        for symbol in family.kept:
            if symbol.scope < 0 or not model.exists(symbol) or model.kind(symbol) == "import":
                continue
            if not self._is_removed(symbol):
                change.flag(
                    "stale-use",
                    change.new_place(model.place_of(symbol)),
                    f"`{swap.old}` keeps its name here, but is `{swap.new}` where it is used",
                    FINISH,
                    related=[(swap.pair.new.place, f"`{swap.new}`")],
                )

    def _is_removed(self, symbol: Symbol) -> bool:
        bindings = self._model.files[symbol.path].scopes[symbol.scope].bindings.get(symbol.name)
        source = self._model.files.source(symbol.path)
        offsets = (source.offset(line_of(b.at), column_of(b.at)) for b in bindings or ())
        return bool(bindings) and all(_within(self._gone[symbol.path], at) for at in offsets)

    def _is_parameter_only(self, one: Occurrence) -> bool:
        """Overrides may name a parameter differently, until some call passes it by keyword."""
        kinds = map(self._model.kind, one.target.symbols)
        return one.role == "definition" and all(kind == "parameter" for kind in kinds)

    def _is_excused(self, one: Occurrence, site: CodeOffset) -> bool:
        """Whether another check speaks for an occurrence that has no swap."""
        path, offset = site
        if _within(self._gone[path], offset) or _within(self._change.excused_spans[path], offset):
            return True
        if self._is_parameter_only(one):
            return True
        file = self._change.base.file(path) if path in self._aligned else None
        if file is None:
            return False
        if not all(self._model.exists(s) for s in one.target.symbols if s in self._new_names):
            new = self._change.counterpart.get(file)  # the bindings check sees no such variable
            imported = (entry.alias.name for entry in (new.imports if new else ()))
            return one.role == "import" and one.name not in imported
        if file.layout.kind_at(offset) == "code":
            return one.role in ("name", "import") or self._is_variable(one)
        return self._is_reworded(file, offset)

    def _still_leads_there(self, one: Occurrence, reached: list[Rename]) -> bool:
        """`from home import new as old` keeps a name good for reading, though not for patching."""
        if one.is_store or one.role not in ("name", "import", "attribute"):
            return False
        symbols = (rename.symbol for rename in reached)
        return all(s.scope == 0 and self._change.keeps_name(s.path, s.name) for s in symbols)

    def _is_variable(self, one: Occurrence) -> bool:
        """Whether the bindings check has followed it already."""
        kinds = set(map(self._model.kind, one.target.symbols))
        is_lexical = kinds <= {"local", "parameter", "import", "module"} or all(
            symbol.scope in (0, MODULE_ITSELF) for symbol in one.target.symbols
        )
        return one.role == "definition" and is_lexical and len(one.target.symbols) == 1

    def _is_reworded(self, file: ParsedFile, offset: int) -> bool:
        """For doctests and `__all__`, which are not lined up name by name."""
        if any(start <= offset < end for start, end in map(file.span, file.exports)):
            return True
        line = file.code[file.code.rfind("\n", 0, offset) + 1 :].partition("\n")[0].strip()
        new = self._change.counterpart.get(file)
        stays = new is not None and line in map(str.strip, new.code.split("\n"))
        return bool(re.match(r"[\"']*(>>>|\.\.\.)", line)) and not stays

    def _reject(self, swap: Swap, reason: str) -> None:
        self._change.rejected.add(swap)
        self._change.flag(
            "changed", swap.pair, f"`{swap.old}` became `{swap.new}`, {reason}", _UNDO
        )

    def _site(self, one: Occurrence) -> CodeOffset:
        if one.path not in self._aligned:
            return one.path, -1
        return one.path, self._model.files.source(one.path).offset(one.line, column_of(one.at))

    def _place(self, one: Occurrence) -> Place:
        return self._change.new_place(self._model.place(one.path, one.at))


def defined_by(model: Model, one: Occurrence) -> Iterator[Symbol]:
    file = model.files[one.path]
    for symbol in one.target.symbols if one.is_store or one.role in _MAY_DEFINE else ():
        if (symbol.scope == NO_CLASS and _makes_attribute(model, one)) or (
            symbol.scope == 0 and symbol in set_from_outside(model, [one])
        ):
            yield symbol
        elif symbol.path == one.path and symbol.scope >= 0 and one.role == "definition":
            scope = file.scopes[symbol.scope]
            stores = map(file.expr, (scope.attributes or {}).get(one.name, ()))
            places = [store.at for store in stores if type(store) is Attribute]
            if one.at in (*places, *(b.at for b in scope.bindings.get(one.name, ()))):
                yield symbol


def _makes_attribute(model: Model, one: Occurrence) -> bool:
    """Setting an attribute that no class defines makes one, if the object is ours."""
    return one.role == "keyword" or (one.is_store and is_own_object(model, one))


def _is_mangled(name: str) -> bool:
    return name.startswith("_") and "__" in name[2:]


def _is_local(swap: Swap) -> bool:
    statement = swap.pair.old
    is_parameter = isinstance(statement.node, FUNCTIONS) and statement.name != swap.old
    owner = statement.block.owner
    return (
        swap.role == "definition"
        and owner is not None
        and isinstance(owner.node, FUNCTIONS)
        and not is_parameter
        and not re.search(r"\b(?:lambda|global)\b", owner.text)
    )


def _within(spans: Sequence[tuple[int, int]], offset: int) -> bool:
    return any(start <= offset < end for start, end in spans)
