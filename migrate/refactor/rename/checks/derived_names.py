"""Keywords that a library derives: from an attrs field's name, or from Hydra's configuration."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from migrate.findings import Finding, Place
from migrate.index.search import word_pattern
from migrate.index.symbols import Occurrence, Symbol
from migrate.infer.frameworks.attrs import has_derived_keyword
from migrate.infer.values import Class
from migrate.models.hydra import INSTANTIATING, TARGET
from migrate.refactor.rename.hints import KEEP_OR_FORCE
from migrate.references.model import Model
from migrate.workspace.text import decode

DERIVED = "derived-name"  # the rule of those that a rename makes follow
_YAML = (".yaml", ".yml")
_KEY = re.compile(r"""[ -]*["']?(\w+)["']? *:(?:\s|$)""")
_TARGET = re.compile(rf"""{TARGET}["']?\s*(?::\s*str\s*)?[:=]\s*["']?([\w.]+)""")


class Derived(NamedTuple):
    place: Place
    message: str
    new: str = ""  # how it must be spelled, if it can follow
    keyword: Occurrence | None = None  # None for a key of a file

    @property
    def finding(self) -> Finding:
        hint = f"Give the keyword a name of its own, or change this by hand. {KEEP_OR_FORCE}"
        return Finding(
            "error", DERIVED if self.new else "convention", self.place, self.message, hint
        )


def derived_names(model: Model, symbol: Symbol, new: str) -> Iterator[Derived]:
    kind = model.kind(symbol)
    if kind == "field":
        yield from _attrs_keywords(model, symbol, new)
    if kind in ("field", "parameter"):
        yield from _hydra_keys(model, symbol, new)


def _attrs_keywords(model: Model, field: Symbol, new: str) -> Iterator[Derived]:
    cls, old = Class(model.files[field.path], field.scope), field.name
    if "_" not in (old[0], new[0]) or not has_derived_keyword(model, cls, old):
        return
    message, keyword = f"attrs derives this keyword from the field `{old}`", old.lstrip("_")
    for one in model.references(keyword):
        place, is_own = model.place(one.path, one.at), field in one.target.symbols
        if one.role == "keyword" and is_own and not one.target.is_doubtful:
            yield Derived(place, message, new.lstrip("_"), one)
        elif one.role in ("keyword", "text") and (is_own or one.target.any_parameter):
            yield Derived(place, message)


def _hydra_files(model: Model) -> tuple[list[str], dict[str, str]]:
    """The files that may configure Hydra, and the text of those that name a target."""
    tree = model.tree
    files = [path for path in tree.text_paths() if path.endswith((*_YAML, ".sh"))]
    paths = tree.files_containing(TARGET.encode(), files) + model.search.files_containing(TARGET)
    return files, {path: decode(tree.read(path), python=False).text for path in paths}


def _hydra_keys(model: Model, symbol: Symbol, new: str) -> Iterator[Derived]:
    """The keys follow, unless something else spells them: an override or an interpolation."""
    tree, name = model.tree, symbol.name
    files, texts = model.once(_hydra_files)
    aims = [
        Place(path, text.count("\n", 0, found.start()) + 1)
        for path, text in texts.items()
        for found in _TARGET.finditer(text)
        if _takes(model, path, found[1], symbol)
    ]
    if not aims:
        return
    keys = {
        Place(aim.path, line)
        for aim in aims
        if aim.path.endswith(_YAML)
        for line in _keys_beside(texts[aim.path].split("\n"), aim.line).get(name, ())
    }
    message = f"Hydra passes `{name}` as a keyword to the `{TARGET}` at {aims[0]}"
    yield from (Derived(place, message, new) for place in sorted(keys))
    message = f"this may be the `{name}` that Hydra passes to the `{TARGET}` at {aims[0]}"
    for path in tree.files_containing(name.encode(), files):
        lines = decode(tree.read(path), python=False).text.split("\n")
        for number, line in enumerate(lines, 1):
            count = len(word_pattern(name).findall(line.partition(" #")[0]))
            is_own = Place(path, number) in keys or _is_beside_other(lines, number, name)
            if count > is_own and not line.lstrip().startswith("#"):
                yield Derived(Place(path, number), message)
    yield from (Derived(place, message) for place in _in_code(model, symbol, aims))


def _in_code(model: Model, symbol: Symbol, aims: list[Place]) -> Iterator[Place]:
    """`cfg.net.size`, `instantiate(cfg.net, size=1)`, and a configuration written in Python."""
    aiming = {aim.path for aim in aims}
    for one in model.references(symbol.name):
        target = one.target
        is_read = one.role == "attribute" and (target.unknown or not target.symbols)
        is_field = one.role == "definition" and one.path in aiming and symbol not in target.symbols
        if is_read or is_field or target.outside.startswith((*INSTANTIATING, "omegaconf.")):
            yield model.place(one.path, one.at)
    key = re.compile(rf"(?:[\w.+~]*\.)?{symbol.name}(?:=.*)?")
    for file in model.files.load(model.search.files_containing(symbol.name)):
        spelling = (index for index in file.facts.texts if key.fullmatch(file.text(index) or ""))
        yield from (Place(file.path, file.line(index)) for index in spelling)


def _takes(model: Model, path: str, dotted: str, symbol: Symbol) -> bool:
    """Whether what a dotted path names has a parameter or a field."""
    parts = dict(model.strings.dotted(path, dotted))
    named = parts.get(dotted.rfind(".") + 1)
    values = (model.types.of_symbol(one) for one in model.origins(named.symbols)) if named else ()
    functions = (function for some in values for function in model.calls.functions(some))
    return any(symbol in model.keywords.accepted(one, symbol.name).symbols for one in functions)


def _is_beside_other(lines: list[str], number: int, name: str) -> bool:
    beside = _keys_beside(lines, number)
    return TARGET in beside and number in beside.get(name, ())


def _keys_beside(lines: list[str], number: int) -> dict[str, list[int]]:
    """The lines of the keys of the block mapping that has a key on a line."""
    own, found = _KEY.match(lines[number - 1]), dict[str, list[int]]()
    if own is None:
        return found
    column = _column(lines[number - 1])
    for numbers in (range(number, 0, -1), range(number + 1, len(lines) + 1)):
        for at in numbers:
            line = lines[at - 1]
            if not line.strip() or line.lstrip().startswith("#"):
                continue
            starts_item = len(line) - len(line.lstrip(" ")) < column
            if _column(line) < column or (starts_item and at > number):
                break
            if _column(line) == column and (key := _KEY.match(line)):
                found.setdefault(key[1], []).append(at)
            if starts_item:
                break
    return found


def _column(line: str) -> int:
    return len(line) - len(line.lstrip(" -"))
