"""What a mock in a test stands for, going by its name and by what it is patched over."""

from __future__ import annotations

from migrate import models
from migrate.index.facts import Attribute, Call, Derived
from migrate.index.file import File
from migrate.index.symbols import Data, Occurrence, Resolution
from migrate.references.model import Model


def unmocked(model: Model, one: Occurrence) -> Occurrence:
    """The occurrence as a library's, or in doubt, if its mock seems to stand for the library."""
    file = model.files[one.path]
    if one.target.any_parameter and (mock := _asserting(file, one)) is not None:
        return _of_assertion(model, one, _titles(file, mock))
    read = file.expr(one.expr)
    if one.target.unknown and one.target.symbols and not one.doubt and type(read) is Attribute:
        if titles := _patched(file, read.value):
            outsides = (other.target.outside for other in model.references(one.name))
            theirs = (outside for outside in outsides if titles & {*outside.split(".")[:-1]})
            return one._replace(doubt=next(theirs, ""))
    return one


def _of_assertion(model: Model, one: Occurrence, titles: set[str]) -> Occurrence:
    """`mock.assert_called_with(size=1)` repeats a keyword of the call that it checks."""
    ours, theirs, is_ours_meant = False, {}, False
    for other in model.references(one.name):
        file = model.files[other.path]
        if other.role == "keyword" and _asserting(file, other) is None:
            called = file.last_name(other.expr)
            if other.target.symbols:
                ours, is_ours_meant = True, is_ours_meant or called in titles
            elif other.target.outside and not isinstance(other.target.outside, Data):
                theirs[called] = other.target.outside
        elif other.role == "text" and other.target.symbols:  # a key for `**`
            ours = True
    meant = [outside for called, outside in theirs.items() if called in titles or not ours]
    if is_ours_meant or not theirs:
        return one if ours else _unless_own_function(model, one, titles)
    if meant:
        return one._replace(target=Resolution(outside=meant[0]))
    return one._replace(doubt=next(iter(theirs.values())))


def _unless_own_function(model: Model, one: Occurrence, titles: set[str]) -> Occurrence:
    """No call in the project passes the keyword. A mock with a spec matches it by position too."""
    takers = (s for s in one.target.symbols if s.scope > 0)
    if any(titles.intersection(model.files[s.path].owner(s.scope)) for s in takers):
        return one
    if passing := next(
        filter(None, (model.library.passing_to(t, one.name) for t in sorted(titles))), ""
    ):
        return one._replace(target=Resolution(outside=passing))
    return one._replace(doubt="a function that a library calls")


def _asserting(file: File, one: Occurrence) -> int | None:
    """The mock, if the occurrence is a keyword of one of its assertions."""
    method = file.expr(call.func) if type(call := file.expr(one.expr)) is Call else None
    if one.role == "keyword" and type(method) is Attribute:
        return method.value if method.name in models.CALL_ASSERTIONS else None
    return None


def _titles(file: File, mock: int) -> set[str]:
    """What the mocked function may be called."""
    name = file.last_name(mock)
    bare = name.strip("_").removeprefix("mock_").removeprefix("mocked_").removesuffix("_mock")
    return {name, bare, f"_{bare}", *_patched(file, mock)}


def _patched(file: File, mock: int) -> set[str]:
    """The last names of what a variable is patched over, by a call or by its test's decorators."""
    name, scope = file.path_of(mock), file.scopes[file.scope_of(mock)]
    found = set()
    for binding in scope.bindings.get(name, ()):
        made = file.expr(binding.value)
        found.add(_patch_target(file, made.value if type(made) is Derived else binding.value))
    given = [parameter.name for parameter in scope.parameters if parameter.name != "self"]
    if name in given:
        # The lowest decorator gives the first argument, and one with a replacement gives none.
        patches = (index for index in reversed(scope.decorators) if _hands_in(file, index))
        found.update([_patch_target(file, index) for index in patches][given.index(name) :][:1])
    return found - {""}


def _patch_target(file: File, index: int) -> str:
    call = file.expr(index)
    if type(call) is not Call or not file.path_of(call.func).endswith(("patch", "patch.object")):
        return ""
    return next(filter(None, map(file.text, call.args[:2])), "").rpartition(".")[2]


def _hands_in(file: File, index: int) -> bool:
    call = file.expr(index)
    if type(call) is not Call or not _patch_target(file, index):
        return False
    is_replaced = len(call.args) > 1 + (file.last_name(call.func) == "object")
    return not is_replaced and all(keyword.name != "new" for keyword in call.keywords)
