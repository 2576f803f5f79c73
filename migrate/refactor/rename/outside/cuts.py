"""Links that a change would cut: one side gets the new name, and the other keeps the old."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from migrate.findings import Place
from migrate.index.symbols import MODULE_ITSELF
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.mentions import Document, Mention
from migrate.refactor.rename.outside.derived import DerivedInputs
from migrate.refactor.rename.outside.inputs import FLAG, ChangedString, is_own_key
from migrate.refactor.rename.outside.native_words import asks_python
from migrate.refactor.rename.outside.other_files import OtherFiles
from migrate.references.model import Model
from migrate.syntax.configuration import format_of, is_key
from migrate.syntax.native import CYTHON, is_native

Spelled = tuple[Document, Mention]

_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]{2,}")
_LOGS = re.compile(r"\.(?:log|out|txt|csv|jsonl|svg|html)$(?<!CMakeLists\.txt)")


class Cut(NamedTuple):
    stays: Place
    what: str  # such as "the flag `--max-bs`"
    changes: Place


class Cuts:
    def __init__(
        self,
        proposal: Proposal,
        strings: Iterable[ChangedString],
        derived: DerivedInputs,
        others: OtherFiles,
    ) -> None:
        """`others` judges the tree that the mentions are from."""
        self._proposal, self._model = proposal, proposal.model
        self._derived, self._others = derived, others
        self._by_word: defaultdict[str, list[ChangedString]] = defaultdict(list)
        for one in strings:
            kept = set(re.findall(r"[\w-]+", one.text.after))
            for word in set(re.findall(r"[\w-]+", one.text.before)) - kept:
                self._by_word[re.sub("^-D(?=[A-Z])", "", word)].append(one)

    def among(self, staying: Iterable[Spelled]) -> Iterator[Cut]:
        """Of mentions that keep the old name, those whose Python side does not."""
        for document, mention in staying:
            if found := self._cut(document, mention):
                if mention.where != "other" or not self._is_idle(document, mention):
                    yield Cut(document.place(mention), *found)

    def callbacks(self, changed: Iterable[Spelled]) -> Iterator[Cut]:
        """Native code that comes to ask for the new name, of Python that keeps the old."""
        model = self._model
        for document, mention in changed:
            name = mention.name
            if is_native(document.path) and name not in self._proposal.by_name:
                if asks_python(document, mention) and not model.links.native.exported(name):
                    for symbol in [*model.members_named(name), *model.globals_named(name)][:1]:
                        yield Cut(model.place_of(symbol), f"`{name}`", document.place(mention))

    def _is_idle(self, document: Document, mention: Mention) -> bool:
        is_comment = self._others.is_comment(document, mention)
        return is_comment or bool(self._others.reason_to_stay(document, mention))

    def _cut(self, document: Document, mention: Mention) -> tuple[str, Place] | None:
        name, path, (before, after) = mention.name, document.path, document.around(mention)
        is_python = mention.where == "string"
        if path.endswith(".ipynb") and not is_python:
            is_run = bool(re.match(r'\s*"\s*[!%]', before))
        else:
            is_run = _is_given(before, after) if is_python else mention.where == "other"
        if not is_run or is_output(path):
            return None
        if flag := flag_at(before, name):
            place = self._flag(flag, is_python)
            return (f"the flag `{flag}`", place) if place else None
        if _VARIABLE.fullmatch(name):
            if place := self._variable(name, is_python, is_native(path) and '"' not in before):
                return f"the variable `{name}`", place
        if is_native(path):
            return self._native(document, mention)
        place = self._key(name) if format_of(path) and is_key(before, after) else None
        return (f"the key `{name}`", place) if place else None

    def _flag(self, flag: str, is_python: bool) -> Place | None:
        words = flag[2:].replace("-", "_")
        names = {words, words.removeprefix("no_")}
        forms = {f"--{one}" for name in names for one in (name, name.replace("_", "-"))}
        written = [one for form in sorted(forms) for one in self._by_word.get(form, ())]
        written += filter(_defines_flag, self._by_word.get(words, ()))
        if place := next((one.place for one in written if _is_data(one)), None):
            return None if is_python else place
        # What is derived from a name holds that name, so only then is the search worth its time.
        is_near = any(name.strip("_") in words for name in self._proposal.by_name)
        return self._derived.source_of("flag", forms) if is_near else None

    def _variable(self, name: str, is_python: bool, is_macro: bool) -> Place | None:
        for one in () if is_python else filter(_is_data, self._by_word.get(name, ())):
            if not is_macro or f"-D{name}" in one.text.before:
                return one.place
        is_near = not is_macro and any(old.upper() in name for old in self._proposal.by_name)
        return self._derived.source_of("variable", {name}) if is_near else None

    def _key(self, name: str) -> Place | None:
        for one in filter(_is_data, self._by_word.get(name, ())):
            if re.fullmatch(r"[\w.-]+", one.text.before) and not is_own_key(self._model, one):
                return one.place
        is_near = name.replace("-", "_") in self._proposal.by_name
        return self._derived.source_of("key", {name}) if is_near else None

    def _native(self, document: Document, mention: Mention) -> tuple[str, Place] | None:
        model, name, native = self._model, mention.name, self._model.links.native
        for one in self._by_word.get(name, ()):
            if re.fullmatch(r"[\w:.<>]+", one.text.before) and _is_data(one):
                defined = native.exported(name) or native.torch_op(name) or native.function(name)
                if defined and defined.path == document.path and _may_name_op(model, one):
                    return f"the native name `{name}`", one.place
        symbols = [
            symbol
            for symbol in self._proposal.by_name.get(name, ())
            if model.kind(symbol) != "local" and symbol.scope != MODULE_ITSELF
            if document.path.endswith(CYTHON) or model.kind(symbol) != "parameter"
        ]
        if symbols and asks_python(document, mention):
            if not (document.path.endswith(CYTHON) and native.exported(name)):
                return f"this use of `{name}`", model.place_of(symbols[0])
        return None


def is_output(path: str) -> bool:
    """Whether a file most likely records a run, and starts none."""
    return bool(_LOGS.search(path))


def flag_at(before: str, name: str) -> str:
    """The whole flag that a word ends, if it ends one."""
    start = re.search(r"(?<![\w-])--(?:no-)?\Z", before)
    return f"{start[0]}{name}" if start and FLAG.fullmatch(start[0] + name) else ""


def reads_variable(document: Document, mention: Mention) -> bool:
    """Whether code, or a script that never sets it, takes a word from the environment."""
    before, name = document.around(mention)[0], mention.name
    if not _VARIABLE.fullmatch(name) or is_native(document.path) or document.source:
        return bool(re.search(r"""(?i:env)\w*(?:\.get)?[(\[]\s*["']\Z""", before))
    is_set = re.search(rf"\b{name}(?:=(?!.*\b{name}\b)|: )", document.text.text)
    return before.endswith(("$", "${")) and not is_set


def _is_given(before: str, after: str) -> bool:
    """Whether a word of a Python string is the whole of it, or is given a value."""
    return before.rstrip("-no")[-1:] in ("'", '"') and bool(re.match(r"""["'=]| \S+["']""", after))


def _defines_flag(one: ChangedString) -> bool:
    """absl names a flag without its hyphens."""
    return any(
        one.file.last_name(call).startswith("DEFINE_") for call in one.file.parents(one.expr)
    )


def _is_data(one: ChangedString) -> bool:
    return getattr(one.file.exprs[one.expr], "role", "") == "data"


def _may_name_op(model: Model, one: ChangedString) -> bool:
    """A key of the program's own dicts names nothing native."""
    parents = map(one.file.expr, one.file.parents(one.expr))
    is_keyed = any(
        one.expr in (*getattr(p, "keys", ()), getattr(p, "index", None)) for p in parents
    )
    return not (is_keyed and is_own_key(model, one))
