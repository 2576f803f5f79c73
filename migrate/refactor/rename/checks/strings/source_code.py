"""Code that stands in strings: what `exec` or another interpreter gets, and templates."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from migrate.findings import Finding, Place
from migrate.flow.nodes import Sink, Slice, Spelling
from migrate.flow.sites import Site
from migrate.flow.text import HOLE, fits, patterns
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Function
from migrate.refactor.rename.checks.proposal import Proposal, route
from migrate.refactor.rename.checks.strings.fragments import Fragments
from migrate.refactor.rename.checks.strings.mentions import TEMPLATES, StringMention, StringMentions
from migrate.refactor.rename.hints import KEEP_OR_FORCE, OR_KEEP, SPELL_OUT, STRINGS
from migrate.refactor.rename.mentions import is_document
from migrate.resolve.namespaces import module_symbol

_RUNS_PYTHON = r"""(?:executable|python)[^\n]{0,40}(?:\s*["'][-\w]+["'],)*?\s*["' ]-c["' ]"""
_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:import +(?=[\w.]+ *(?:$|[,;]| as ))|from +(?=[\w.]+ +import ))(\w[\w.]*)"
)
_WORD = re.compile(rf"[\w{HOLE}]+")
_NOTHING = "(?!)"


class SourceCode:
    def __init__(self, proposal: Proposal, mentions: StringMentions, fragments: Fragments) -> None:
        self._proposal, self._model = proposal, proposal.model
        self._mentions, self._fragments = mentions, fragments

    def of_name(self, name: str) -> Iterator[Finding]:
        proposal, model = self._proposal, self._model
        symbols = proposal.by_name[name]
        outer = [s for s in symbols if model.kind(s) not in ("local", "parameter", "module")]
        symbol, use = (outer or symbols)[0], re.compile("|".join(self._uses(name, symbols, outer)))
        for mention in self._mentions.within(name):
            if (way := self._runs(mention, name, use, symbols)) is not None:
                message = f"this string may be source that the project runs, and it uses `{name}`"
                yield proposal.refusal(
                    "generated-source", mention.place, message, STRINGS, symbol, *way
                )
        if not outer:
            return
        for place, found in self._fragments.slices(name):
            if self._builds_use(found, name):
                message = f"in source that the project may run, this computed name may be `{name}`"
                yield proposal.refusal("computed-name", place, message, SPELL_OUT, symbol)
        for place in self._from_written_modules(name):
            message = f"this `{name}` may come from a module that this file writes"
            yield proposal.refusal("generated-source", place, message, KEEP_OR_FORCE, symbol)
        if any(s.scope and model.kind(s) != "class" for s in outer):
            hint = f"Change the template, then go ahead with --force.{OR_KEEP}"
            for place in self._in_templates(name):
                yield proposal.refusal(
                    "template", place, f"this template uses `.{name}`", hint, symbol
                )

    def _runs(
        self, mention: StringMention, name: str, use: re.Pattern[str], symbols: list[Symbol]
    ) -> list[tuple[Place, str]] | None:
        """The way to an evaluator, if the string gets to one, or escapes and looks like code."""
        file, text = mention.file, mention.text.before if mention.text else ""
        if (
            file is None
            or mention.is_keyword
            or getattr(file.exprs[mention.expr], "role", "") != "data"
        ):
            return None
        if use.search(text) and self._is_script(file.path, text):
            return []
        found = self._mentions.slice(mention)
        if text == name and any(map(self._proposal.is_uncalled, symbols)) and self._open_evaluator:
            if any(
                sink.how == "argument" for sink in found.sinks
            ):  # nothing else can be its caller
                return [(self._open_evaluator.place, "it may be run here")]
        if sink := next(filter(self._is_evaluated, found.sinks), None):
            return [*route(sink.trail), (sink.place, "it is run here")]
        if _is_in_repr(file, mention.expr):
            is_use = use.search(text) or (
                self._proposal.parameters(name) and re.search(rf"\b{name} *=|\A{name}\Z", text)
            )
            return next(
                (
                    [(s.place, "it may be run here")]
                    for s in self._evaluators
                    if is_use and _is_repr(s)
                ),
                None,
            )
        modules = {module_symbol(symbol.path).name for symbol in symbols if symbol.scope == 0}
        is_path = (
            re.fullmatch(r"\w[\w./-]*", text)
            and text != name
            and text.removesuffix(f".{name}") not in modules
        )
        for escape in () if is_path else found.escapes:
            if (
                escape.text
                and (use.search(escape.text.before) or use.search(text))
                and self._open_evaluator
            ):
                return [
                    (escape.place, f"it goes to {escape.reason}"),
                    (self._open_evaluator.place, "it may be run here"),
                ]
        return None

    def _builds_use(self, found: Slice, name: str) -> bool:
        def words(text: Spelling | None) -> Iterator[re.Match[str]]:
            every = _WORD.finditer(text.before if text else "")
            return (word for word in every if word[0].strip(f"{HOLE}_") and fits(word[0], name))

        if any(any(words(sink.text)) and self._is_evaluated(sink) for sink in found.sinks):
            return True
        is_use = any(
            word.string[: word.start()].endswith((".", "import "))
            or word.string[word.end() :][:1] == "("
            for escape in found.escapes
            for word in words(escape.text)
        )
        return is_use and self._open_evaluator is not None

    def _is_evaluated(self, sink: Sink) -> bool:
        site = self._model.sites.at(sink.file, sink.by) if sink.how == "argument" else None
        return (
            site is not None
            and not sink.path
            and site.kind == "evaluate"
            and sink.held in site.names
        )

    @cached_property
    def _evaluators(self) -> list[Site]:
        sites, value = self._model.sites.of(["evaluate"], literal=True), self._model.types.value
        return [s for s in sites if set(map(type, value(s.file, s.names[0]))) != {Function}]

    @cached_property
    def _open_evaluator(self) -> Site | None:
        """One whose source is not all written out."""
        value = self._model.types.value
        sites = (site for site in self._evaluators if not _is_repr(site))
        return next(
            (s for s in sites if HOLE in "".join(patterns(value(s.file, s.names[0])))), None
        )

    def _from_written_modules(self, name: str) -> Iterator[Place]:
        """Members of a module that is found nowhere, and whose file is named beside its import."""
        model = self._model
        for one in model.references(name):
            module = one.target.outside.partition(".")[0]
            if module and one.role in ("attribute", "keyword") and not one.target.symbols:
                file = model.files[one.path]
                texts = filter(None, map(file.text, file.facts.texts))
                if any(
                    t.endswith(f"{module}.py") for t in texts
                ) and not model.library.is_installed(module):
                    yield model.place(one.path, one.at)

    def _in_templates(self, name: str) -> Iterator[Place]:
        use = rf"(?:\{{\{{|\{{%|\$\{{)[^{{}}]*?\.{name}\b"
        for found in self._mentions.in_other_files(name, TEMPLATES, use):
            if "template" in found.place.path or not is_document(found.place.path):
                yield found.place
        field = rf"\{{(?<!\{{\{{)\w*(?:\.\w+)*\.{name}(?:\.\w+)*[}}!:]"  # of `str.format`
        yield from self._mentions.in_strings(name, f"{use}|{field}")

    def _uses(self, name: str, symbols: list[Symbol], outer: list[Symbol]) -> Iterator[str]:
        """Patterns for source that uses one of these."""
        model = self._model
        yield _NOTHING
        if outer:
            yield rf"\.{name}\b|(?<![\w-]){name}\("
            yield rf"import \(?\s*(?:[\w.{HOLE}]+(?: as \w+)?,[\s\\]*)*{name}\b"
        owners = (model.files[s.path].owner(s.scope) for s in self._proposal.parameters(name))
        callees = {part for owner in owners for part in [p for p in owner if p[:2] != "__"][-1:]}
        if called := "|".join(sorted(filter(str.isidentifier, callees))):
            yield rf"\b(?:{called})\((?:(?:[^()]|\([^()]*\))*,)?\s*{name} *=(?!=)"

    def _is_script(self, path: str, text: str) -> bool:
        """Whether a string imports the project, or anything in a file that runs `python -c`."""
        model = self._model
        if any(model.modules.resolve(path, module) for module in _IMPORT.findall(text)):
            return True
        return bool(re.search(r"\bimport \w", text) and model.search.matching(_RUNS_PYTHON, [path]))


def _is_in_repr(file: File, index: int) -> bool:
    function = file.around(file.scope_of(index), "function")
    return function is not None and file.scopes[function].name == "__repr__"


def _is_repr(evaluator: Site) -> bool:
    """Whether its source comes from `repr` or a function named like it, also by a variable."""
    file, source = evaluator.file, evaluator.names[0]
    bindings = file.scopes[file.scope_of(evaluator.expr)].bindings.get(file.path_of(source), ())
    values = (source, *(binding.value for binding in bindings if binding.kind == "assign"))
    return any("repr" in file.last_name(value) for value in values)
