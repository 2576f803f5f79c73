"""Code that is not Python as we read it: source in strings, and templates."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.flow.graph import Step
from migrate.index.facts import Template, Text
from migrate.index.search import word_pattern
from migrate.index.symbols import Symbol
from migrate.refactor.rename.evaluations import (
    Evaluations,
    is_evaluated,
    is_in_repr,
    pastes_into_code,
)
from migrate.refactor.rename.hints import KEEP_OR_FORCE, OR_KEEP, STRINGS
from migrate.refactor.rename.mentions import is_document
from migrate.refactor.rename.spelled import TEMPLATES, Spellings
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol

_RUNS_PYTHON = r"""(?:executable|python)[^\n]{0,40}(?:\s*["'][-\w]+["'],)*?\s*["' ]-c["' ]"""
_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:import +(?=[\w.]+ *(?:$|[,;]| as ))|from +(?=[\w.]+ +import ))(\w[\w.]*)"
)
_NOTHING = "(?!)"


class Embedded:
    def __init__(self, model: Model, spellings: Spellings, evaluations: Evaluations) -> None:
        self._model, self._spellings, self._evaluations = model, spellings, evaluations

    def of_name(self, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
        model, strings_stay = self._model, self._spellings.respell is None
        outer = [s for s in symbols if model.kind(s) not in ("local", "parameter", "module")]
        related = ((model.place_of((outer or symbols)[0]), "the definition to be renamed"),)
        for place in self._in_generated_source(name, symbols) if strings_stay else ():
            message = f"this string may be source that the project compiles, and it uses `{name}`"
            yield Finding("error", "generated-source", place, message, STRINGS, related)
        for place in self._from_written_modules(name) if outer else ():
            message = f"this `{name}` may come from a module that this file writes"
            yield Finding("error", "generated-source", place, message, KEEP_OR_FORCE, related)
        if any(s.scope and model.kind(s) != "class" for s in outer):
            way_out = f"Change the template, then go ahead with --force.{OR_KEEP}"
            for place in self._in_templates(name, strings_stay=strings_stay):
                message = f"this template uses `.{name}`"
                yield Finding("error", "template", place, message, way_out, related)

    def _from_written_modules(self, name: str) -> Iterator[Place]:
        """Members of a module that is found nowhere, and whose file is named beside its import."""
        model = self._model
        for one in model.references(name):
            module = one.target.outside.partition(".")[0]
            if module and one.role in ("attribute", "keyword") and not one.target.symbols:
                is_named = model.search.contains(one.path, f'{module}.py"', f"{module}.py'")
                if is_named and not model.library.is_installed(module):
                    yield model.place(one.path, one.at)

    def _in_templates(self, name: str, *, strings_stay: bool) -> Iterator[Place]:
        use = rf"(?:\{{\{{|\{{%|\$\{{)[^{{}}]*?\.{name}\b"
        for found in self._spellings.in_other_files(name, TEMPLATES, use):
            if "template" in found.place.path or not is_document(found.place.path):
                yield found.place
        if strings_stay:
            yield from (at for at, text in self._data_strings(name) if re.search(use, text.value))
            field = rf"\{{(?<!\{{\{{)\w*(?:\.\w+)*\.{name}(?:\.\w+)*[}}!:]"  # of `str.format`
            yield from self._spellings.in_strings(name, field)

    def _data_strings(self, name: str) -> Iterator[tuple[Place, Text]]:
        model = self._model
        referring = {(one.path, one.expr) for one in model.references(name) if one.role == "text"}
        for file in model.files.load(model.search.files_containing(name)):
            for index in file.facts.texts:
                text = file.exprs[index]
                if type(text) is Text and text.role == "data" and name in text.value:
                    place = model.place(file.path, text.at)
                    if (
                        file.path,
                        index,
                    ) not in referring and place not in self._spellings.reworded:
                        yield place, text

    def _in_generated_source(self, name: str, symbols: list[Symbol]) -> Iterator[Place]:
        model, word = self._model, word_pattern(name)
        kinds = {model.kind(symbol) for symbol in symbols}
        is_outer = not kinds <= {"local", "parameter", "module"}
        like_code = re.compile("|".join(self._ways_to_use(name, symbols, is_outer=is_outer)))
        is_keyword = not kinds.isdisjoint(("parameter", "field"))
        like_keyword = re.compile(rf"\b{name} *=|\A{name}\Z")
        homes = {module_symbol(symbol.path).name for symbol in symbols if symbol.scope == 0}
        strings = [
            (place, text) for place, text in self._data_strings(name) if word.search(text.value)
        ]
        for place, text in strings:
            if like_code.search(text.value) and self._is_script(place.path, text):
                yield place
        for place, text in strings if strings and self._evaluations.exist() else ():
            file = model.files[place.path]
            index = file.exprs.index(text)
            wholes = (p for p in file.parents(index) if type(file.exprs[p]) is Template)
            uses = model.strings.flow.uses(Step(file, start) for start in (index, *wholes))
            is_path = re.fullmatch(r"[\w./-]+", text.value) and not text.value.startswith(".")
            is_path = is_path and text.value.removesuffix(f".{name}") not in homes
            is_tested = uses and all(use.how == "compared" for use in uses)
            is_code = like_code.search(text.value) and not (is_path or is_tested)
            is_pasted = text.value == name and any(map(pastes_into_code, uses))
            is_shown = is_keyword and is_in_repr(file, index) and like_keyword.search(text.value)
            is_likely = is_code or (is_outer and is_pasted) or is_shown
            if any(map(is_evaluated, uses)) or (
                is_likely and self._evaluations.may_run(file, index)
            ):
                yield place

    def _ways_to_use(self, name: str, symbols: list[Symbol], *, is_outer: bool) -> Iterator[str]:
        """Patterns for source that uses one of these."""
        model = self._model
        yield _NOTHING
        if is_outer:
            yield rf"\.{name}\b|(?<![\w-]){name}\("
            yield rf"import \(?\s*(?:[\w.]+(?: as \w+)?,[\s\\]*)*{name}\b"
        taking = (symbol for symbol in symbols if model.kind(symbol) in ("parameter", "field"))
        owners = (model.files[symbol.path].owner(symbol.scope) for symbol in taking)
        callees = {part for owner in owners for part in [p for p in owner if p[:2] != "__"][-1:]}
        if called := "|".join(sorted(filter(str.isidentifier, callees))):
            yield rf"\b(?:{called})\((?:(?:[^()]|\([^()]*\))*,)?\s*{name} *=(?!=)"

    def _is_script(self, path: str, text: Text) -> bool:
        """Whether a string imports the project, or anything in a file that runs `python -c`."""
        model = self._model
        if any(model.modules.resolve(path, module) for module in _IMPORT.findall(text.value)):
            return True
        is_run = model.search.matching(_RUNS_PYTHON, [path])
        return bool(is_run and re.search(r"\bimport \w", text.value))
