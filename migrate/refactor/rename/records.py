"""Strings that look a name up in a record which Python or a library keeps of the running code."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from migrate.findings import Finding
from migrate.index import facts
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Function
from migrate.refactor.rename.keys import key_finding
from migrate.refactor.rename.spelled import Spellings
from migrate.references.model import Model

_OF_CALLS = ("call_args", "call_args_list", "await_args", "await_args_list", "mock_calls")
_OF_PARAMETERS = ("__kwdefaults__", "co_varnames", "getfullargspec", "getargspec", "getcallargs")
_OF_FUNCTIONS = ("co_name", "method_calls", "mock_calls")
_FACTORY_KEYS = ("()", "_target_")  # logging's and Hydra's: the other keys are its keywords
_LOGGING_SETTINGS = (".ini", ".cfg", ".conf", ".json", ".yaml", ".yml", ".toml")


class Records:
    def __init__(self, model: Model, renames: Mapping[Symbol, str], spellings: Spellings) -> None:
        self._model, self._renames, self._spellings = model, renames, spellings

    def of_name(self, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
        model = self._model
        shared = [
            symbol for symbol in symbols if symbol.scope >= 0 and model.kind(symbol) != "local"
        ]
        for spelled in self._spellings.of(name) if shared else ():
            if spelled.file and spelled.file.text(spelled.expr) == name:
                for symbol in shared:
                    if cause := self._cause(spelled.file, spelled.expr, symbol):
                        yield key_finding(model, "error", spelled.place, symbol, cause)
                        break
        yield from self._in_log_formats(name)

    def _cause(self, file: File, text: int, symbol: Symbol) -> str:
        kind, scope = self._model.kind(symbol), file.around(file.scope_of(text), "function") or 0
        if kind in ("parameter", "field"):
            return self._as_keyword(file, text, scope, symbol)
        if kind in ("function", "method") and _mentions(file, scope, _OF_FUNCTIONS):
            return "a record of calls may be searched for"
        if symbol.scope == 0 and symbol.path == file.path and text in file.returners:
            is_reduced = file.scopes[scope].name in ("__reduce__", "__reduce_ex__")
            return "pickle takes this string for the name of" if is_reduced else ""
        return ""

    def _as_keyword(self, file: File, text: int, scope: int, symbol: Symbol) -> str:
        model, home = self._model, self._model.files[symbol.path]
        callee = [part for part in home.owner(symbol.scope) if not part.startswith("__")][-1:]
        if model.search.contains(file.path, *callee):
            if _mentions(file, scope, _OF_CALLS) and self._is_passed(symbol):
                return "a mock's record of keywords may be searched for"
            if _mentions(file, scope, _OF_PARAMETERS):
                return "a function's parameters may be searched for"
            for table in map(file.expr, file.parents(text)):
                if type(table) is facts.Mapping and text in table.keys:
                    if any(file.text(key) in _FACTORY_KEYS for key in table.keys):
                        return "a factory is called with this key as"
        for function in _functions_with(file, text):
            if symbol in model.keywords.accepted(function, symbol.name).symbols:
                return "the keys of `**` may be held against this set, and one is"
        return ""

    def _is_passed(self, parameter: Symbol) -> bool:
        uses = self._model.references(parameter.name)
        return any(o.role in ("keyword", "text") and parameter in o.target.symbols for o in uses)

    def _in_log_formats(self, name: str) -> Iterator[Finding]:
        """After `record.user = ...` in a filter, a format's `%(user)s` reads the attribute."""
        model, field = self._model, rf"%\({name}\)"
        for one in model.references(name):
            if not (one.is_store and one.role == "attribute" and one.target.unknown):
                continue
            if not model.search.contains(one.path, "logging", "record"):
                continue
            if symbol := min(one.target.symbols & self._renames.keys(), default=None):
                places = [
                    s.place for s in self._spellings.in_other_files(name, _LOGGING_SETTINGS, field)
                ]
                for format_at in [*self._spellings.in_strings(name, field), *places][:1]:
                    place, cause = model.place(one.path, one.at), "a log's format may read this"
                    yield key_finding(model, "error", place, symbol, cause, format_at)


def _mentions(file: File, scope: int, words: tuple[str, ...]) -> bool:
    """Whether a function, or a module outside its functions, has one of the words."""
    tables = file.facts.attributes, file.facts.names
    found = (index for word in words for table in tables for index in table.get(word, ()))
    return any((file.around(file.scope_of(index), "function") or 0) == scope for index in found)


def _functions_with(file: File, text: int) -> Iterator[Function]:
    """The functions with `**kwargs` that use a set which holds the string."""
    for parent in file.parents(text):
        display = file.exprs[parent]
        makers = [p for p in file.parents(parent) if file.last_name(p) in ("set", "frozenset")]
        if type(display) is facts.ContainerLiteral and (makers or display.kind == "set"):
            variables = (bound for made in (parent, *makers) for bound in file.bound_to(made))
            uses = [parent]
            for home, name, _ in variables:
                uses += (*file.reads(name, home), *file.facts.attributes.get(name, ()))
            for scope in {file.around(file.scope_of(use), "function") or 0 for use in uses}:
                if any(parameter.kind == "**" for parameter in file.scopes[scope].parameters):
                    yield Function(file, scope)
