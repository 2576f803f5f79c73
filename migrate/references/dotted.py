"""Dotted paths in strings, such as patch targets and entry points."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from migrate.index.facts import Call, Operation, Template
from migrate.index.file import File
from migrate.index.symbols import Resolution
from migrate.infer.values import (
    Module,
    StringPattern,
    Values,
)
from migrate.resolve.namespaces import module_symbol

if TYPE_CHECKING:
    from migrate.references.model import Model

DOTTED = re.compile(r"\.*\w+(?:[.:]\w+)*(?:\(\))?")
_ENTRY_POINT = re.compile(r"(?m)^\s*[\w.-]+\s*=\s*([\w.]+:[\w.]+) *(?:\[.*\])? *$")
# In a command: `python -m tool`, `-m pkg.tool`, `uvicorn pkg.main:app`.
_COMMAND = re.compile(
    r"(?:(?:^|python[\d.]*(?: -\w)*) -m | -m (?=\w+\.)|(?:corn|granian) (?:\S+ )*?(?=[\w.]+:\w))"
    r"([\w.:]*\w)"
)
_FILE_ENDINGS = frozenset({"py", "json", "yaml", "yml", "toml", "txt", "log", "csv", "html", "md"})


def dotted_parts(model: Model, importer: str, text: str) -> Iterator[tuple[int, Resolution]]:
    """The offset and target of each part of `pkg.mod.name` or `pkg.mod:name`, if it is ours."""
    parts = [(found.start(), found[0]) for found in re.finditer(r"\w+", text)]
    level = len(text) - len(text.lstrip("."))
    for count in range(len(parts), 0, -1):
        module = ".".join(word for _, word in parts[:count])
        if text[level:].startswith(module):
            if modules := model.modules.resolve(importer, module, level):
                break
    else:
        return
    found = [
        (
            offset,
            Resolution.of(*map(module_symbol, model.modules.above(modules, module, count - 1 - n))),
        )
        for n, (offset, _) in enumerate(parts[:count])
    ]
    values: Values = frozenset(map(Module, modules))
    for offset, word in parts[count:]:
        target = model.types.members.target(values, word)
        is_file_name = word in _FILE_ENDINGS and offset + len(word) == len(text)
        if is_file_name or not (target.outside or any(map(model.exists, target.symbols))):
            if ":" not in text and (is_file_name or len(found) == count):
                return
        found.append((offset, target))
        values = model.types.members.value(values, word)
    yield from found


def path_value(model: Model, importer: str, text: str) -> Values:
    """What a whole dotted path leads to. Nothing if it is not ours."""
    parts = text.split(".")
    for count in range(len(parts), 0, -1):
        if modules := model.modules.resolve(importer, ".".join(parts[:count])):
            values: Values = frozenset(map(Module, modules))
            for word in parts[count:]:
                values = model.types.members.value(values, word)
            return values
    return frozenset()


def path_target(model: Model, file: File, index: int, name: str, offset: int) -> Resolution | None:
    """A part of a dotted path, also one whose start is computed, as in `f"{__name__}.x"`."""
    value = file.text(index) or ""
    wholes = [p for p in file.parents(index) if isinstance(file.exprs[p], Template | Operation)]
    texts = [value]
    if wholes and value[:1] in ".:":
        spellings = model.types.value(file, wholes[0])
        texts = [s.text or "" for s in spellings if isinstance(s, StringPattern)]
        if "" in texts and any(file.last_name(p) == "patch" for p in file.parents(wholes[0])):
            return Resolution(frozenset(model.globals_named(name)), unknown=True)
    for call in map(file.expr, file.parents(index) if value.startswith(".") else ()):
        if type(call) is Call and file.last_name(call.func) in ("import_module", "find_spec"):
            anchors = map(file.text, (*call.args[1:], *(k.value for k in call.keywords)))
            texts = [anchor + value for anchor in anchors if anchor] or texts
    found = []
    for text in texts:
        entries = (one.span(1) for form in (_ENTRY_POINT, _COMMAND) for one in form.finditer(text))
        start, end = next((span for span in entries if span[0] <= offset < span[1]), (0, None))
        if text.endswith(value) and DOTTED.fullmatch(text[start:end].rstrip()):
            wanted = len(text) - len(value) + offset - start
            parts = dotted_parts(model, file.path, text[start:end].rstrip())
            found += [target for at, target in parts if at == wanted]
            top = text.partition(".")[0]
            if not found and top != text and top in model.search.imported:
                if not model.modules.resolve(file.path, top):
                    found.append(Resolution(outside=text))
    return Resolution.union(found) if found else None
