"""Names that generated source gets in pieces, as in `f"page.render{suffix}()"`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.flow.graph import Step
from migrate.index.facts import Operation, Template, Text, children
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.refactor.rename.computed.refusal import computed_finding
from migrate.refactor.rename.evaluations import (
    Evaluations,
    is_evaluated,
    pastes_into_code,
    stands_in_code,
)
from migrate.references.model import Model

_FIELD = "\0"  # stands for a part that is not written out


class ComputedSource:
    def __init__(self, model: Model, evaluations: Evaluations) -> None:
        self._model, self._evaluations = model, evaluations

    def of_name(self, name: str, symbols: list[Symbol]) -> Iterator[Finding]:
        model = self._model
        outer = [s for s in symbols if model.kind(s) not in ("local", "parameter", "module")]
        for head, tail in _halves(name) if outer else ():
            both = [
                path
                for path in model.search.files_containing(head)
                if model.search.contains(path, tail)
            ]
            for written, other, shape in ((head, tail, head + _FIELD), (tail, head, _FIELD + tail)):
                for place in self._building(both, written, other, shape) if both else ():
                    cause = "in source that the project may compile, this computed name may be"
                    yield computed_finding(model, "error", place, outer[0], cause)

    def _building(self, paths: list[str], written: str, other: str, shape: str) -> Iterator[Place]:
        """Where one half of a name stands beside a field, in a file that spells the other half."""
        model, search = self._model, self._model.search
        beside = rf"""{written}(?:\{{|["'] *\+|(?<=\}}{written})|(?<=\+ ["']{written}))"""
        whole = re.compile(rf"(?<!\w){shape}(?!\w)")
        spelling = search.matching(rf"""{other}(?<=["']{other})["']""", paths)
        for file in model.files.load(search.matching(beside, spelling)):
            holding = (index for index in file.facts.texts if written in (file.text(index) or ""))
            for index in sorted({parent for one in holding for parent in file.parents(one)}):
                found = whole.search(_outline(file, index))
                if found and self._may_be_source(file, index, found):
                    yield Place(file.path, file.line(index))

    def _may_be_source(self, file: File, index: int, name: re.Match[str]) -> bool:
        before, after = name.string[: name.start()], name.string[name.end() :]
        uses = self._model.strings.flow.uses([Step(file, index)])
        is_pasted = not (before or after) and any(map(pastes_into_code, uses))
        is_likely = is_pasted or stands_in_code(before, after)
        return any(map(is_evaluated, uses)) or (
            is_likely and self._evaluations.may_run(file, index)
        )


def _halves(name: str) -> Iterator[tuple[str, str]]:
    """Each way to cut a name in two beside an underscore."""
    for cut in range(1, len(name)):
        head, tail = name[:cut], name[cut:]
        if "_" in (head[-1], tail[0]) and head.strip("_") and tail.strip("_"):
            yield head, tail


def _outline(file: File, index: int) -> str:
    """The text of an f-string or a sum, with a mark for each part that is not written out."""
    expr = file.exprs[index]
    if not (type(expr) is Template or (type(expr) is Operation and expr.op == "+")):
        return ""
    parts = map(file.expr, children(expr))
    return "".join(p.value if type(p) is Text and p.role == "data" else _FIELD for p in parts)
