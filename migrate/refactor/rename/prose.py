"""Whether a name in a comment, a docstring or a document means something that is renamed."""

from __future__ import annotations

import re
from collections import defaultdict

from migrate.index.facts import line_of
from migrate.index.symbols import MODULE_ITSELF, Occurrence, Symbol
from migrate.refactor.rename.mentions import Document, Mention
from migrate.refactor.rename.select.selector import Selection, Skip
from migrate.references.model import Model

_QUALIFIER = re.compile(r"(\w+)(?:\(\))?(?:\.|::?|/)\Z")
_IMPORT = re.compile(r"\bfrom +([\w.]+) +import\b")
_PARAMETER = re.compile(r":(?:param|arg|keyword)\b[^:]*\Z")
_SECTION = re.compile(r"""\b([A-Z]\w+)(?::[ \t]*\r?\n|\r?\n *---)|\"\"\"|'''""")
_OPEN_CALL = re.compile(r"\b(\w+)\([^()]*\Z")
_MARKED_BEFORE = re.compile(
    r"(?:[`.\"'(\[{=*]|:(?:param|type|ivar|cvar|var|arg|keyword)\b[^:]*|>>>.*)\Z"
)
_MARKED_AFTER = re.compile(r"[`(\[=]|\.\w| *(?:\(.*\))? *:| +=")


class Prose:
    def __init__(self, model: Model, selection: Selection, *, by_symbol: bool) -> None:
        self._model, self._selection, self._by_symbol = model, selection, by_symbol
        self._renamed: defaultdict[str, list[Symbol]] = defaultdict(list)
        for symbol in selection.renames:
            self._renamed[symbol.name].append(symbol)
        self._in_file: defaultdict[tuple[str, str], list[tuple[int, bool]]] = defaultdict(list)
        self._described: dict[Symbol, list[str]] = {}
        self._kept: set[str] = set()
        self._outside: set[str] = set()
        for one in selection.changing:
            self._in_file[one.path, one.name].append((one.line, True))
        for one in selection.staying:
            self._note_staying(one)

    def is_renamed(self, name: str) -> bool:
        return name in self._renamed

    def is_only_data(self, name: str) -> bool:
        """Whether no definition that stays has the name, so that it can only mean data."""
        return name not in self._kept and name not in self._outside

    def may_be_data(self, document: Document, mention: Mention) -> bool:
        """Whether a name that only a library defines stands here without that library's name."""
        qualifier = _QUALIFIER.search(document.around(mention)[0])
        is_qualified = qualifier is not None and qualifier[1] in self._model.search.imported
        is_near = any(
            not follows for _, follows in self._in_file.get((document.path, mention.name), ())
        )
        return mention.name not in self._kept and not is_qualified and not is_near

    def follows(self, document: Document, mention: Mention) -> bool:
        symbols = self._renamed.get(mention.name)
        if not symbols:
            return False
        before, after = document.around(mention)
        qualifier = _QUALIFIER.search(before)
        if self._by_symbol:
            if self._means_another(document, mention, symbols):
                return False
            return self._is_qualified(before, after, symbols) or (
                self._is_inside(document, mention, symbols)
                and (qualifier is None or qualifier[1] in ("self", "cls"))
                and self._reads_as_name(mention.name, before, after)
            )
        if (
            qualifier
            and mention.name in self._outside
            and qualifier[1] in self._model.search.imported
        ):
            return False
        line = line_of(mention.at)
        near = self._in_file.get((document.path, mention.name)) if mention.at else None
        if near:
            return min(near, key=lambda found: (abs(found[0] - line), not found[1]))[1]
        return mention.name not in self._kept or self._is_qualified(before, after, symbols)

    def _means_another(self, document: Document, mention: Mention, symbols: list[Symbol]) -> bool:
        """A parameter's entry where no parameter is renamed, or what a module does not have."""
        model, (before, after) = self._model, document.around(mention)
        kinds = set(map(model.kind, symbols))
        if kinds == {"module"} and (member := re.match(r"\.(?!py[iw]?\b)(\w+)", after)):
            return all(model.names.member(s.path, member[1]).is_empty for s in symbols)
        if not kinds.isdisjoint(("parameter", "field")):
            return False
        above = document.text.text[max(mention.offset - 4000, 0) : mention.offset]
        sections = [] if before.strip() else _SECTION.findall(above)
        return bool(_PARAMETER.search(before)) or sections[-1:] in (["Args"], ["Parameters"])

    def _note_staying(self, one: Occurrence) -> None:
        stays = self._selection.decisions[one.path, one.at]
        if isinstance(stays, Skip) and stays.rule != "data":
            self._in_file[one.path, one.name].append((one.line, False))
            is_ours = stays.rule in ("kept", "namesake", "file-name", "shared")
            (self._kept if is_ours else self._outside).add(one.name)

    def _reads_as_name(self, name: str, before: str, after: str) -> bool:
        """A plain word such as `size` is English, unless it is set off as code."""
        is_word = name.isalpha() and name.islower()
        return not is_word or bool(_MARKED_BEFORE.search(before) or _MARKED_AFTER.match(after))

    def _is_qualified(self, before: str, after: str, symbols: list[Symbol]) -> bool:
        qualifier, imported = _QUALIFIER.search(before), _IMPORT.search(before)
        calling = _OPEN_CALL.findall(before) if after.startswith("=") else None
        for symbol in symbols:
            owners = self._owners(symbol)
            is_module = symbol.scope == MODULE_ITSELF
            if qualifier and owners and qualifier[1] == owners[-1]:
                return True
            if imported and symbol.scope <= 0 and imported[1].split(".") == owners:
                return True
            if (
                is_module
                and not owners
                and (after.startswith(".py") or re.search(r"\b(?:import|from) \Z", before))
            ):
                return True
            # `pad(width=3)` and `Pool(size=3)` qualify a parameter.
            called = [name for name in owners[-2:] if name != "__init__"][-1:]
            if symbol.scope > 0 and called == calling:
                return True
        return False

    def _owners(self, symbol: Symbol) -> list[str]:
        if symbol not in self._described:
            self._described[symbol] = re.split("[.:]", self._model.describe(symbol))[:-1]
        return self._described[symbol]

    def _is_inside(self, document: Document, mention: Mention, symbols: list[Symbol]) -> bool:
        """Whether it stands in one of the family's own definitions."""
        line = line_of(mention.at)
        for symbol in symbols if mention.at else ():
            if symbol.path != document.path:
                continue
            if symbol.scope == MODULE_ITSELF:
                return True
            file = self._model.files[symbol.path]
            home = file.scopes[symbol.scope]
            bindings = home.bindings.get(symbol.name, ())
            scopes = [file.scopes[b.value] for b in bindings if b.kind in ("function", "class")]
            if symbol.scope:
                scopes.append(
                    file.scopes[file.enclosing(symbol.scope)] if home.name == "__init__" else home
                )
            if any(scope.first_line <= line <= scope.last_line for scope in scopes):
                return True
            if any(0 <= line_of(b.at) - line <= 1 for b in bindings if b.kind != "import"):
                return True
        return False
