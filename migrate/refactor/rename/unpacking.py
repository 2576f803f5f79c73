"""Keys that become keywords: parameters and fields that `**` fills from a dict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from migrate.findings import Finding
from migrate.flow.graph import Step
from migrate.index.facts import Attribute, Call, Subscript
from migrate.index.file import File
from migrate.index.symbols import Data, Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import (
    UNKNOWN,
    Allocation,
    AttributeDict,
    ClassObject,
    ExternalValue,
    Function,
    Keywords,
    Partial,
)
from migrate.refactor.rename.dispatch import Dispatch
from migrate.refactor.rename.keys import LOADERS, in_namespace, key_finding
from migrate.refactor.rename.spelled import Spelled, Spellings
from migrate.references.model import Model

_MAX_FILES = 40  # a function named in more has too common a name to trace unknown callers by


class Unpacking:
    def __init__(self, model: Model, renames: Mapping[Symbol, str], spellings: Spellings) -> None:
        self._model, self._renames, self._spellings = model, renames, spellings
        self._dispatch = Dispatch(model)
        self._unpackers: dict[str, set[str]] = {}

    def of_keyword(self, symbol: Symbol) -> Iterator[Finding]:
        """A parameter or field that `**` fills from a dict whose keys will not follow."""
        model, name = self._model, symbol.name
        home = model.files[symbol.path]
        kinds = {p.kind for p in home.scopes[symbol.scope].parameters if p.name == name}
        if kinds - {"either", "keyword"}:
            return
        owner = [part for part in home.owner(symbol.scope) if not part.startswith("__")][-1:]
        search, spelled = model.search, self._spellings.of(name)
        if home.scopes[symbol.scope].kind != "class" and any(map(self._is_key, spelled)):
            yield from self._dispatched(Function(home, symbol.scope), symbol)
        if not owner:
            return
        is_class = (
            home.scopes[symbol.scope].kind == "class" or home.owner(symbol.scope)[-1] != owner[0]
        )
        callers = {owner[0], *(child for _, child in self._heirs(home, symbol))}
        paths = set(search.files_containing(name))
        if is_class or spelled:
            paths.update(path for caller in callers for path in search.files_containing(caller))
        callers.add("cls")
        # With data that spells the name, a wrapper may pass it on too, under any name.
        if spelled and len(paths) < _MAX_FILES:
            unpacking = set(search.matching(r"[(,]\s*\*\*", sorted(paths)))
        else:
            unpacking = {path for caller in callers for path in self._unpacking(caller, paths)}
        for file in model.files.load(sorted(unpacking)):
            for index, func, unpacked in _unpackings(file):
                is_direct = file.last_name(index) in callers
                if is_direct or (spelled and len(paths) < _MAX_FILES):
                    callees = model.types.value(file, func)
                    is_known = any(isinstance(v, Function | ClassObject | Partial) for v in callees)
                    if is_known or (is_direct and spelled and len(paths) < _MAX_FILES):
                        if symbol in model.keywords.target(file, index, name).symbols:
                            yield from self.filled(file, index, unpacked, symbol)

    def _is_key(self, spelled: Spelled) -> bool:
        """Whether it is input, or is put into a dict as a key."""
        file, index = spelled.file, spelled.expr
        if spelled.is_external or file is None or index < 0:
            return True
        if any(index in getattr(user, "keys", ()) for user in map(file.expr, file.parents(index))):
            return True
        uses = self._model.strings.flow.uses([Step(file, index)])
        return any(use.wrap[-1:] == ("key",) for use in uses)

    def _dispatched(self, function: Function, symbol: Symbol) -> Iterator[Finding]:
        """A function that is kept in a table, or picked by name, may get any dict's keys."""
        pending = [function]
        for callee in pending:
            for file, call, unpacked in self._dispatch.unpacking(callee):
                found = self.filled(file, call, unpacked, symbol)
                yield from (finding for finding in found if finding.level == "error")
                values = self._model.types.value(file, unpacked)
                wrappers = (one.function for one in values if isinstance(one, Keywords))
                pending += [one for one in wrappers if one not in pending]

    def _unpacking(self, callee: str, paths: set[str]) -> set[str]:
        """The files among `paths` that may call a name with `**`."""
        search = self._model.search
        pattern = rf"{callee}(?:\[[^\n]*\])?\((?:[^()]|\([^()]*\))*\*\*"
        if len(paths) < _MAX_FILES:
            return set(search.matching(pattern, sorted(paths)))
        # Searching them all for each definition would cost the square of their number.
        if callee not in self._unpackers:
            self._unpackers[callee] = set(search.matching(pattern, search.files_containing(callee)))
        return self._unpackers[callee] & paths

    def _heirs(self, home: File, symbol: Symbol) -> list[tuple[str, str]]:
        scope = home.scopes[symbol.scope]
        is_made = scope.kind == "class" or scope.name == "__init__"
        owner = home.around(symbol.scope, "class")
        return self._model.search.descendants(home.scopes[owner].name) if is_made and owner else []

    def filled(self, file: File, call: int, unpacked: int, symbol: Symbol) -> Iterator[Finding]:
        model, name = self._model, symbol.name
        place, spelled = model.place(file.path, file.line(call) << 32), self._spellings.of(name)
        for value in model.interprocedural.value(file, unpacked) or UNKNOWN:
            if isinstance(value, AttributeDict):
                source = in_namespace(self._model, value.of, name)
                reached = source.symbols.union(model.members_named(name) if source.unknown else ())
                staying = [model.place_of(s) for s in sorted(reached) if s not in self._renames]
                is_flags = isinstance(source.outside, Data)
                if model.flag_named(name) if is_flags else source.outside or source.unknown:
                    staying += [one.place for one in spelled]
                if staying:
                    yield key_finding(
                        self._model,
                        "error",
                        place,
                        symbol,
                        "`**` passes an attribute that keeps its name as",
                        staying[0],
                    )
            elif isinstance(value, ExternalValue) and LOADERS.search(value.dotted):
                yield key_finding(
                    self._model,
                    "error",
                    place,
                    symbol,
                    "`**` passes the keys of loaded data, which may hold",
                    *(s.place for s in spelled[:1]),
                )
            elif isinstance(value, Keywords) or self._is_all_written(value):
                continue
            elif evidence := self._spellings.at_large(name):
                yield key_finding(
                    self._model,
                    "error",
                    place,
                    symbol,
                    "`**` passes a dict that was not traced, and data spells",
                    evidence[0].place,
                )
            else:
                yield key_finding(
                    self._model,
                    "warning",
                    place,
                    symbol,
                    "`**` passes a dict that was not traced, and may hold",
                )

    def _is_all_written(self, value: object) -> bool:
        """Whether all keys of a dict stand in the code, where each has been traced."""
        if not isinstance(value, Allocation):
            return False
        made = value.file.exprs[value.expr]
        if type(made) is Call:
            return not made.args and all(keyword.name for keyword in made.keywords)
        if not all(value.file.text(key) is not None for key in getattr(made, "keys", ())):
            return False
        for use in self._model.flow.uses([Step(value.file, value.expr)]):
            by = use.file.exprs[use.by]
            if type(by) is Subscript and by.stored is not None and use.file.text(by.index) is None:
                return False
            if type(by) is Attribute and by.name == "update":
                calls = map(use.file.expr, calls_of(use.file, use.by))
                if any(
                    type(use.file.expr(a)) is not type(made)
                    for c in calls
                    for a in getattr(c, "args", ())
                ):
                    return False
        return True


def _unpackings(file: File) -> Iterator[tuple[int, int, int]]:
    for index in dict.fromkeys(file.facts.keywords.get("**", ())):
        call = file.exprs[index]
        assert type(call) is Call
        yield from ((index, call.func, k.value) for k in call.keywords if k.name is None)
