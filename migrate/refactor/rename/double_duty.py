"""Strings that follow a rename because they pick an attribute, and that serve as data too."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from migrate.findings import Finding, Place
from migrate.flow.graph import Step, Use
from migrate.index.facts import (
    OPAQUE,
    SLICE,
    Call,
    Operation,
    Subscript,
    Template,
    Text,
    children,
)
from migrate.index.file import File
from migrate.index.symbols import Occurrence, Symbol
from migrate.infer.calls import calls_of
from migrate.infer.dynamic import named_access
from migrate.models.stdlib import KEYED_METHODS
from migrate.refactor.rename.hints import KEEP_OR_FORCE
from migrate.refactor.rename.slots import bystander, own_uses
from migrate.refactor.rename.spelled import Spellings
from migrate.references.model import Model

_CASES = ("upper", "lower")
_STRIPPING = ("lstrip", "strip", "removeprefix")
_OPTIONS = ("getint", "getfloat", "getboolean", "has_option", "get")
_MAX_STEPS = 3  # from the string to what is made of it, as in `"APP_" + name.upper()`
_WAY_OUT = f"Use two strings, or rename the data too with --strings. {KEEP_OR_FORCE}"

_Spellings = tuple[str, str]  # of a string, before and after the rename


class DoubleDuty:
    def __init__(self, model: Model, renames: Mapping[Symbol, str], spellings: Spellings) -> None:
        self._model, self._renames, self._spellings = model, renames, spellings

    def of_name(self, name: str) -> Iterator[Finding]:
        model = self._model
        for one in filter(None, map(self._as_text, model.references(name))):
            file = model.files[one.path]
            symbol = min(one.target.symbols & self._renames.keys(), default=None)
            if symbol is None or file.text(one.expr) != name or bystander(model, one):
                continue
            duties = self._duties(Step(file, one.expr), (name, self._renames[symbol]), 0)
            if found := next(duties, None):
                cause, use = found
                message = f"this string names `{name}`, and {cause}"
                related = ((Place(use.file.path, use.file.line(use.by)), "it is used so here"),)
                place = model.place(one.path, one.at)
                yield Finding("error", "data-key", place, message, _WAY_OUT, related)

    def _as_text(self, one: Occurrence) -> Occurrence | None:
        """A string that refers, or one that defines a slot."""
        if one.role != "definition":
            return one if one.role == "text" else None
        file = self._model.files[one.path]
        if "__slots__" in file.facts.names or "__slots__" in file.facts.attributes:
            for index in file.facts.texts:
                if type(text := file.exprs[index]) is Text and text.at <= one.at < text.end:
                    return one._replace(expr=index)
        return None

    def _duties(self, start: Step, texts: _Spellings, depth: int) -> Iterator[tuple[str, Use]]:
        for use in own_uses(self._model, start):
            if use.how == "compared" and self._meets_data(use, texts[0]):
                yield "is compared with a string that stays", use
            if use.wrap:
                continue
            cause = _outside(use) or self._cut(use, texts[0])
            if cause := cause or (self._made_name(use, *texts) if depth else ""):
                yield cause, use
            for made, spelled in _made(use, texts) if depth < _MAX_STEPS else ():
                yield from self._duties(Step(use.file, made), spelled, depth + 1)

    def _meets_data(self, use: Use, text: str) -> bool:
        """Whether the other side of a comparison may be the same text, left as it is."""
        staying = (
            (one for one in self._spellings.of(text) if one.file) if text.isidentifier() else ()
        )
        starts = (Step(s.file, s.expr) for s in staying if s.file and s.file.text(s.expr) == text)
        return any(
            other.how == "compared"
            and (other.file, other.by) == (use.file, use.by)
            and other.held != use.held
            and "value" not in (*use.wrap, *other.wrap)
            for start in starts
            for other in own_uses(self._model, start)
        )

    def _made_name(self, use: Use, old: str, new: str) -> str:
        """What a name that is built from the string picks, if that does not change with it."""
        model, by = self._model, use.file.expr(use.by)
        if not old.isidentifier() or old == new:
            return ""
        if type(by) is Call and (shape := named_access(use.file, by)) and use.held in shape.names:
            receivers = model.types.value(use.file, shape.receiver)
            target = model.types.members.target(receivers, old)
            members = target.symbols.union(model.members_named(old) if target.unknown else ())
            if any(self._renames.get(one) != new for one in members if model.exists(one)):
                return f"is a part of `{old}`, which does not change with it"
        is_key = use.how == "index" or use.file.last_name(use.by) in KEYED_METHODS
        return f"is a part of the key `{old}`" if is_key and self._spellings.of(old) else ""

    def _cut(self, use: Use, old: str) -> str:
        """`name[1:]` and `name.lstrip("_")` make a public name of a private one."""
        by, public = use.file.expr(use.by), old.lstrip("_")
        is_sliced = use.how == "indexed" and type(by) is Subscript and by.index == SLICE
        is_stripped = use.how == "receiver" and use.file.last_name(use.by) in _STRIPPING
        if public == old or not (is_sliced or is_stripped):
            return ""
        members = self._model.members_named(public)
        is_kept = self._spellings.of(public) or any(one not in self._renames for one in members)
        return f"is cut to `{public}`, which does not change with it" if is_kept else ""


def _outside(use: Use) -> str:
    """What it names in the program's surroundings."""
    file, by = use.file, use.file.expr(use.by)
    if by is None or use.how not in ("argument", "index"):
        return ""
    owner, *given = children(by)
    path = file.path_of(owner).split(".")
    if use.held in given[:1] and ("environ" in path or path[-1] == "getenv"):
        return "an environment variable too"
    if use.held in given[:1] and path[-1] in ("open", "Path") and use.how == "argument":
        return "a file too"
    is_parser = any(entry.module == "configparser" for entry in file.facts.imports)
    is_option = use.held in given[1:2] and path[-1] in _OPTIONS
    return "an option of a configuration file too" if is_parser and is_option else ""


def _made(use: Use, texts: _Spellings) -> Iterator[tuple[int, _Spellings]]:
    """The expressions that make another string of it. An unknown part is left as `?`."""
    file, by = use.file, use.file.expr(use.by)
    if use.how == "receiver" and (method := file.last_name(use.by)) in _CASES:
        old, new = (getattr(text, method)() for text in texts)
        yield from ((call, (old, new)) for call in calls_of(file, use.by))
    elif use.how == "formatted" and (
        type(by) is Template or (type(by) is Operation and by.op == "+")
    ):
        old, new = (_joined(file, children(by), use.held, text) for text in texts)
        yield use.by, (old, new)
    elif use.how == "formatted" and type(by) is Operation and by.op == "%":
        if (pattern := file.text(by.operands[0]) or "").count("%") == pattern.count("%s") == 1:
            yield use.by, (pattern % texts[0], pattern % texts[1])
    elif use.how == "argument" and type(by) is Call and file.last_name(by.func) == "format":
        if (pattern := file.text(getattr(file.expr(by.func), "value", OPAQUE)) or "").count(
            "{}"
        ) == 1:
            yield use.by, (pattern.replace("{}", texts[0]), pattern.replace("{}", texts[1]))


def _joined(file: File, parts: list[int], held: int, text: str) -> str:
    return "".join(text if part == held else file.text(part) or "?" for part in parts)
