"""Strings that look a name up in a record which Python or a library keeps of the running code."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Finding
from migrate.index import facts
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.hints import MAP_KEY, OLD_NAME_STAYS

_OF_CALLS = ("call_args", "call_args_list", "await_args", "await_args_list", "mock_calls")
_OF_PARAMETERS = ("__kwdefaults__", "co_varnames", "getfullargspec", "getargspec", "getcallargs")
_OF_FUNCTIONS = ("co_name", "method_calls", "mock_calls")
_FACTORY_KEYS = ("()", "_target_")  # logging's and Hydra's: the other keys are its keywords
_LOGGING_SETTINGS = (".ini", ".cfg", ".conf", ".json", ".yaml", ".yml", ".toml")


class Records:
    def __init__(self, proposal: Proposal, mentions: StringMentions) -> None:
        self._proposal, self._model, self._mentions = proposal, proposal.model, mentions

    def of_name(self, name: str) -> Iterator[Finding]:
        model, symbols = self._model, self._proposal.by_name[name]
        shared = [
            symbol for symbol in symbols if symbol.scope >= 0 and model.kind(symbol) != "local"
        ]
        for spelled in self._mentions.of(name) if shared else ():
            if spelled.file and spelled.file.text(spelled.expr) == name:
                for symbol in shared:
                    if cause := self._cause(spelled.file, spelled.expr, symbol):
                        yield self._proposal.refusal(
                            "data-key", spelled.place, f"{cause} `{name}`", MAP_KEY, symbol
                        )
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
            if symbol := self._proposal.renamed_by(one):
                places = [
                    s.place for s in self._mentions.in_other_files(name, _LOGGING_SETTINGS, field)
                ]
                for format_at in [*self._mentions.in_strings(name, field), *places][:1]:
                    place, cause = model.place(one.path, one.at), "a log's format may read this"
                    yield self._proposal.refusal(
                        "data-key",
                        place,
                        f"{cause} `{name}`",
                        MAP_KEY,
                        symbol,
                        (format_at, OLD_NAME_STAYS),
                    )


def _mentions(file: File, scope: int, words: tuple[str, ...]) -> bool:
    """Whether a function, or a module outside its functions, has one of the words."""
    tables = file.facts.attributes, file.facts.names
    found = (index for word in words for table in tables for index in table.get(word, ()))
    return any((file.around(file.scope_of(index), "function") or 0) == scope for index in found)
