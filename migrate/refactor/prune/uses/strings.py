"""The strings in Python code that spell a definition's name."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator

from migrate.flow.sites import Site
from migrate.index.facts import Call, Subscript, Text
from migrate.index.file import File
from migrate.index.symbols import Resolution, Symbol
from migrate.infer.members import is_private, mangled
from migrate.models.reflection import ATTRIBUTE_SINKS
from migrate.refactor.prune.dynamic.computed_names import ComputedNames
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ReachEdge
from migrate.refactor.prune.uses.documents import BY_PATH, in_template, paths_to
from migrate.resolve.namespaces import module_symbol

# A name, a dotted or colon path, a list of those, or an entry point with its title and extras.
_SPELLING = re.compile(
    r"\s*(?:[\w.-]+\s*=\s*)?(?:\S*/(?=[\w.]+:)|\w+://)?[-.:]*\w+(?:(?:[.:]+|,\s*| ?\| ?)\w+)*[.:]?"
    r"(?:\(.*\))?(?:\s*\[.*\])?\s*"
)
_PROMPT = re.compile(r"(?m)^\s*(?:>>>|\.\.\.) .*")
_WORDS = re.compile(r"[\w\s,]+")
_FIELD = re.compile(r"\{[\w\[\]]*\.([\w.]+)")  # of `str.format`
_IMPORT = re.compile(r"from [\w.]+ import (\([^)]*|[^;\n]*)")
_PROGRAM = re.compile(r"(?m)(?:^|;)[ \t]*(?:from|import) +(\w[\w.]*)")


class StringUses:
    def __init__(self, code: Code, computed_names: ComputedNames) -> None:
        self._code, self._model, self._computed_names = code, code.model, computed_names
        self._referring: dict[str, list[tuple[File, int, Resolution, str]]] = {}
        self._doubts: dict[tuple[File, int, str], str] = {}

    def uses(self, symbol: Symbol) -> Iterator[ReachEdge]:
        """Strings that surely refer to it: `getattr(x, "name")`, and its dotted path."""
        name = symbol.name
        if name not in self._referring:
            self._referring[name] = list(self._find_referring(name))
        for file, index, target, reason in self._referring[name]:
            if symbol in target.symbols or (target.unknown and symbol.scope):
                yield from self._code.edges_at(file, index, reason)

    def paths(self, symbol: Symbol) -> Iterator[ReachEdge]:
        """Strings that end in its dotted path, other than to patch it."""
        for file, index, text in self._code.texts.holding(symbol.name):
            is_last = text.value != symbol.name and text.value.rstrip("()").endswith(symbol.name)
            if is_last and text.role == "data":
                is_patch = any(
                    file.last_name(p) in ("patch", "setattr") for p in file.parents(index)
                )
                found = paths_to(self._model, file.path, text.value, symbol.name)
                if not is_patch and any(symbol in symbols for symbols in found):
                    yield from self._code.edges_at(file, index, BY_PATH)

    def _find_referring(self, name: str) -> Iterator[tuple[File, int, Resolution, str]]:
        model = self._model
        for file, index, text in self._code.texts.holding(name):
            if text.role in ("message", "docstring"):
                continue
            if text.value != name:
                for found in paths_to(model, file.path, text.value, name):
                    yield file, index, Resolution(found), BY_PATH
            elif (receiver := self._receiver(file, index)) is not None:
                target = model.types.members.target(model.types.value(file, receiver), name)
                yield file, index, target, "is named here"

    def doubts(self, symbol: Symbol, *, within: list[str] | None = None) -> Iterator[ReachEdge]:
        """Outside the files `within`, if those are given, only a patch counts."""
        yield from self._patched_by_keyword(symbol.name)
        names = [symbol.name]
        if symbol.scope and is_private(symbol.name):
            names.append(
                mangled(self._model.files[symbol.path].scopes[symbol.scope].name, names[0])
            )
        for name in names:
            for file, index, text in self._code.texts.holding(name):
                is_far = within is not None and file.path not in within
                if is_far and not self._is_patched(file, index, name, symbol.path):
                    continue
                if _is_slot(file, index):
                    continue
                if (file, index, name) not in self._doubts:
                    self._doubts[file, index, name] = self._doubt(file, index, text, name)
                is_foreign = file.path != symbol.path and _is_own_global(file, index)
                if (reason := self._doubts[file, index, name]) and not is_foreign:
                    yield from self._code.doubts_at(file, index, reason)

    def _is_patched(self, file: File, index: int, name: str, module: str) -> bool:
        if f"{file.text(index)}.".startswith(f".{name}."):  # as in `patch(f"{MODULE}.time")`
            calls = (call for joined in file.parents(index) for call in file.parents(joined))
            is_patch = any(file.last_name(call) in ("patch", "setattr") for call in calls)
            return is_patch and self._model.search.contains(file.path, module_symbol(module).name)
        return file.text(index) == name and self._receiver(file, index) is not None

    def _patched_by_keyword(self, name: str) -> Iterator[ReachEdge]:
        search = self._model.search
        paths = (
            path for path in search.files_with_text(".multiple(") if search.contains(path, name)
        )
        for file in self._model.files.load(paths):
            for index in file.facts.keywords.get(name, ()):
                if file.path_of(getattr(file.exprs[index], "func", -1)).endswith("patch.multiple"):
                    yield from self._code.doubts_at(file, index, "may be patched here")

    def _doubt(self, file: File, index: int, text: Text, name: str) -> str:
        model, value = self._model, text.value
        if text.role == "docstring":
            return "is imported by the example here"
        if in_template(value, name) or any(name in f.split(".") for f in _FIELD.findall(value)):
            return "may be used by the template here"
        if ">>>" in value and any(name in re.split(r"\W+", row) for row in _PROMPT.findall(value)):
            return "may be used by the example here"
        if (site := self._site(file, index)) and site.kind == "evaluate":
            return "may be used by the code in the string here"
        if text.role == "message" or index in self._code.outline(file.path).listed.get(name, ()):
            return ""
        if (receiver := self._receiver(file, index)) is not None and value == name:
            target = model.types.members.target(model.types.value(file, receiver), name)
            return "may be named here" if target.unknown else ""
        if _SPELLING.fullmatch(value):
            found = list(paths_to(model, file.path, value, name))
            if (
                found
                and all(model.exists(one) for symbols in found for one in symbols)
                and all(found)
            ):
                return ""  # the path is another definition's
            module = value.removesuffix(f".{name}")
            is_standard = module in sys.stdlib_module_names and not found and module != value
            if is_standard and model.library.module_has(module, name):
                return ""
            is_data = value == name and self._is_only_data(file, index, name)
            return "" if is_data else "is spelled by the string here"
        if _WORDS.fullmatch(value) and self._is_split(file, index):
            return "is among the names in the string here"
        is_code = any(name in re.split(r"\W+", names) for names in _IMPORT.findall(value))
        if not is_code and (f".{name}" in value or f"{name}(" in value):
            modules = _PROGRAM.findall(value)
            is_code = any(model.modules.resolve(file.path, module) for module in modules)
            is_code = is_code or "!!python/" in value or self._computed_names.runs_strings
        return "may be used by the code in the string here" if is_code else ""

    def _is_split(self, file: File, index: int) -> bool:
        if "split" not in file.facts.attributes:
            return False
        sinks = self._code.texts.slice_of(file, index).sinks
        return any(one.how == "receiver" and one.file.last_name(one.by) == "split" for one in sinks)

    def _is_only_data(self, file: File, index: int, name: str) -> bool:
        """Whether a string can be followed to its ends, in a project that computes no name."""
        if self._computed_names.has_sites:
            return False
        if not self._model.strings.meaning(file, index, name, 0).target.is_empty:
            return False
        sinks, escapes = self._code.texts.slice_of(file, index)
        return bool(sinks and not escapes) and not any(
            sink.how in ("stored", "returned", "unpacked")
            or (sink.how == "argument" and self._model.sites.at(sink.file, sink.by))
            for sink in sinks
        )

    def _site(self, file: File, index: int) -> Site | None:
        """The sink that is given a string right where it stands."""
        calls = (parent for parent in file.parents(index) if type(file.exprs[parent]) is Call)
        sites = (self._model.sites.at(file, call) for call in calls)
        return next((site for site in sites if site and index in site.names), None)

    def _receiver(self, file: File, index: int) -> int | None:
        """The `x` of the `getattr(x, "name")` that a string stands in."""
        site = self._site(file, index)
        return site.owner if site and site.kind in ATTRIBUTE_SINKS else None


def _is_slot(file: File, index: int) -> bool:
    """Whether a string is an item of a `__slots__` that no code reads."""
    if "__slots__" in file.facts.names or "__slots__" in file.facts.attributes:
        return False
    return any(name == "__slots__" for p in file.parents(index) for _, name, _ in file.bound_to(p))


def _is_own_global(file: File, index: int) -> bool:
    """Whether a string is the key in `globals()["name"]`, in a file without star imports."""
    after = file.exprs[index + 1] if index + 1 < len(file.exprs) else None
    return type(after) is Subscript and file.last_name(after.value) == "globals" and not file.stars
