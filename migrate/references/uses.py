"""All occurrences of one name in a project, with doubt spelled out, and the families they form."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import TYPE_CHECKING

from migrate.index.facts import Attribute
from migrate.index.symbols import (
    MODULE_ITSELF,
    Data,
    Occurrence,
    Resolution,
    Symbol,
    classless_attribute,
)
from migrate.references.occurrences import occurrences
from migrate.resolve.namespaces import module_symbol

if TYPE_CHECKING:
    from migrate.references.model import Model


def references(model: Model, name: str, paths: Iterable[str] | None = None) -> list[Occurrence]:
    """An unknown target comes back with every definition that it could reach among its symbols."""
    files = model.files.load(model.search.files_containing(name) if paths is None else paths)
    found = [model.links.marked(one) for file in files for one in occurrences(model, file, name)]
    members = _members(model, name, found) if any(o.target.unknown for o in found) else set()
    parameters = _parameters(model, name) if any(o.target.any_parameter for o in found) else set()
    # Equal targets share one set, or a common name would cost the square of its uses.
    widened = cache(partial(_widened, members, parameters))
    # An attribute that is data on a known object may be the same on an unknown one.
    outsides = (one.target.outside for one in found if one.role == "attribute")
    data = next((one for one in outsides if isinstance(one, Data)), "")
    doubt = cache(lambda: (_doubt(model, name) or data) if members else "")
    return [_spelled_out(one, widened, doubt) for one in found]


def _members(model: Model, name: str, found: list[Occurrence]) -> set[Symbol]:
    members, loose = set(model.members_named(name)), classless_attribute(name)
    stores = (o for o in found if o.is_store and o.target.unknown and o.role != "definition")
    if any(stores) or any(loose in one.target.symbols for one in found):
        members.add(loose)
    variables = model.globals_named(name, imports=False)
    # `module.name = ...` makes a variable that the module itself never binds.
    variables += {
        s
        for one in found
        if one.is_store or one.role == "keyword"
        for s in one.target.symbols
        if not s.scope and not model.exists(s)
    }
    # With no member of that name anywhere, the receiver can only be a module.
    alone = bool(variables) and not (members or _doubt(model, name))
    if alone:
        members.update(_submodules(model, name))
    return members | {
        symbol for symbol in variables if alone or is_passed_around(model, symbol.path)
    }


def _submodules(model: Model, name: str) -> Iterable[Symbol]:
    """The modules of a name that are attributes of a package that is passed around."""
    for path in model.tree.python_paths():
        if name in path and module_symbol(path).name == name:
            if (package := model.modules.parent(path)) and is_passed_around(model, package):
                yield module_symbol(path)


def _parameters(model: Model, name: str) -> set[Symbol]:
    return {
        Symbol(file.path, number, name)
        for file in model.files.load(model.search.files_containing(name))
        for number, scope in enumerate(file.scopes)
        if any(p.name == name and p.kind in ("either", "keyword") for p in scope.parameters)
    } | {member for member in model.members_named(name) if model.kind(member) == "field"}


def _spelled_out(
    one: Occurrence, widened: Callable[[Resolution, bool], Resolution], doubt: Callable[[], str]
) -> Occurrence:
    is_definition = one.role == "definition"
    said = doubt() if one.target.unknown and not is_definition else ""
    return one._replace(target=widened(one.target, is_definition), doubt=said)


def _doubt(model: Model, name: str) -> str:
    """What an unknown receiver may have under a name, if it is not the project's."""
    library_member = model.library.owner_of(name) or model.passed_modules.owner_of(name)
    return library_member or model.links.doubt(name) or model.flag_named(name)


def _widened(
    members: set[Symbol], parameters: set[Symbol], target: Resolution, is_definition: bool
) -> Resolution:
    symbols = target.symbols
    if target.any_parameter:
        symbols |= parameters
    if target.unknown:
        # What a computed base may hold is a class's member, never a module's variable.
        symbols |= {symbol for symbol in members if symbol.scope} if is_definition else members
    return target._replace(symbols=symbols)


def is_passed_around(model: Model, module: str) -> bool:
    """Whether a module may be the value of a variable, so that an unknown receiver could be it."""
    symbol, dotted = module_symbol(module), model.modules.name(module)
    package, name = dotted.rpartition(".")[0], re.escape(symbol.name)
    # Each starts with a literal, which is searched for many times faster than alternatives are.
    spellings = [rf"{re.escape(dotted)}(?<=[\"']{re.escape(dotted)})[\"']"]
    if package:
        walked = rf"\([\w.]*{package.rpartition('.')[2]}"
        spellings += [rf"{package}\.[{{%\"']", f"iter_modules{walked}", f"walk_packages{walked}"]
    paths = model.search.files_containing(symbol.name)
    loading = model.search.matching("import(?:_module|__)") + model.search.matching("sys.modules")
    if any(model.search.matching(spelling, loading) for spelling in spellings):
        return True
    bare = model.search.matching(
        rf"{name}(?:(?<!import {name})(?<!from {name})(?<!\w{name})\b(?! *[.(=]| import)| as )",
        paths,
    )
    return any(
        file.bound_to(read)
        or read in file.returners
        or any(not _is_plain_use(file.exprs[parent], read) for parent in file.parents(read))
        for file, read in model.reads(symbol.name, {symbol}, bare)
    )


def _is_plain_use(parent: object, read: int) -> bool:
    return type(parent) is Attribute and parent.value == read


class RenameGroups:
    """Definitions that one occurrence can reach belong together."""

    def __init__(self, found: Iterable[Occurrence] = ()) -> None:
        self._leaders: dict[Symbol, Symbol] = {}
        for symbols in dict.fromkeys(one.target.symbols for one in found):
            self.join(symbols)

    def join(self, symbols: Iterable[Symbol]) -> None:
        leaders = {self.leader(symbol) for symbol in symbols}
        if leaders:
            # A module leads its family, so that one look tells whether a file is involved.
            first = min(leaders, key=lambda symbol: (symbol.scope != MODULE_ITSELF, symbol))
            self._leaders.update(dict.fromkeys(leaders, first))

    def leader(self, symbol: Symbol) -> Symbol:
        leader = symbol
        while (above := self._leaders.get(leader, leader)) != leader:
            leader = above
        if leader != symbol:
            self._leaders[symbol] = leader
        return leader
