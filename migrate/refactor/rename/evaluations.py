"""The project's calls that run source, and which strings may become that source."""

from __future__ import annotations

import re
from functools import cached_property

from migrate.flow.graph import Use
from migrate.index.facts import OPAQUE, Call, Text, children
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.references.model import Model

_EVALUATORS = ("exec", "eval", "compile")
_OBJECT = re.compile(r"[\w)\]]\.\Z|import \Z")


class Evaluations:
    def __init__(self, model: Model) -> None:
        self._model = model

    def exist(self) -> bool:
        return bool(self._sources)

    def may_run(self, file: File, index: int) -> bool:
        """Whether a call that runs source which is not written out there may get a string."""
        if is_in_repr(file, index):
            return any(_is_repr(user, source) for user, source in self._sources if user)
        return any(user is None or user.text(source) is None for user, source in self._sources)

    @cached_property
    def _sources(self) -> list[tuple[File | None, int]]:
        """The source that each `exec`, `eval` and `compile` gets. `timeit` may get any."""
        model = self._model
        found: list[tuple[File | None, int]] = [(None, OPAQUE)] * (
            "timeit" in model.search.imported
        )
        for word in _EVALUATORS:
            for file in model.files.load(model.search.calling(word)):
                for index in file.facts.names.get(word, ()):
                    if model.names.of_name(file, index).outside:
                        calls = map(file.expr, calls_of(file, index))
                        found += [(file, [*children(c), OPAQUE][1]) for c in calls if c]
        return found


def is_in_repr(file: File, index: int) -> bool:
    function = file.around(file.scope_of(index), "function")
    return function is not None and file.scopes[function].name == "__repr__"


def is_evaluated(use: Use) -> bool:
    call = use.file.exprs[use.by]
    return type(call) is Call and use.file.path_of(call.func) in _EVALUATORS


def pastes_into_code(use: Use) -> bool:
    """Whether a name is put after a dot, before a bracket, or into the list of an import."""
    file, by = use.file, use.file.exprs[use.by]
    if use.how == "argument" and file.last_name(use.by) == "join":
        wholes = (file.exprs[parent] for parent in file.parents(use.by))
        return any("import " in (file.text(c) or "") for whole in wholes for c in children(whole))
    parts = children(by)
    if use.how != "formatted" or use.held not in parts:
        return False
    at = parts.index(use.held)
    before, after = (file.expr(parts[n]) if 0 <= n < len(parts) else None for n in (at - 1, at + 1))
    return stands_in_code(
        *(one.value if type(one) is Text and one.role == "data" else "" for one in (before, after))
    )


def stands_in_code(before: str, after: str) -> bool:
    """Whether the texts on either side of a name make it look like a use in source."""
    return bool(_OBJECT.search(before)) or after.startswith("(")


def _is_repr(file: File, source: int) -> bool:
    """Whether source comes from `repr` or a function named like it, also by a variable."""
    bindings = file.scopes[file.scope_of(source)].bindings.get(file.path_of(source), ())
    values = (source, *(binding.value for binding in bindings if binding.kind == "assign"))
    return any("repr" in file.last_name(value) for value in values)
