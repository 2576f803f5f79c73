"""pytest: a test's parameter asks for the fixture, or the parametrized value, of its name."""

from __future__ import annotations

import posixpath
import re
from typing import TYPE_CHECKING

from migrate.index.facts import OPAQUE, Call, children
from migrate.index.symbols import Data, Resolution, Symbol
from migrate.infer.frameworks.framework import Argument, Framework
from migrate.infer.values import NOTHING, ExternalInstance, Function, Values, just
from migrate.models.pytest import BUILT_IN, CAPTURED

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program

_HOOKS = frozenset(
    f"{stage}_{level}"
    for stage in ("setup", "teardown")
    for level in ("module", "class", "function", "method")
) | {"pytestmark", "collect_ignore", "collect_ignore_glob", "setUpModule", "tearDownModule"}


def _is_fixture(file: File, scope: int) -> bool:
    return scope in file.decorated.get("fixture", ())


def _is_test(file: File, scope: int) -> bool:
    return file.scopes[scope].name.startswith("test") and "test" in posixpath.basename(file.path)


def _fixture_options(file: File, scope: int) -> dict[str | None, int]:
    calls = map(file.expr, file.scopes[scope].decorators)
    return {k.name: k.value for call in calls if type(call) is Call for k in call.keywords}


def _fixtures(model: Program, user: File, name: str) -> Resolution:
    """The fixtures of a name that a file sees: its own and its conftests', else any plugin's."""
    near, far, outside = [], [], ""
    for file in model.files.load(
        model.search.matching("fixture", model.search.files_containing(name))
    ):
        folder, base = posixpath.split(file.path)
        is_near = file is user or (
            base == "conftest.py" and user.path.startswith(f"{folder}/".lstrip("/"))
        )
        for number in file.decorated.get("fixture", ()):
            given_name = file.text(_fixture_options(file, number).get("name"))
            if given_name == name:
                outside = Data("a fixture that is named by a string")
            elif file.scopes[number].name == name and given_name is None:
                if is_near:
                    near.append(file.symbol(number))
                elif not base.startswith("test") or name in user.scopes[0].bindings or user.stars:
                    far.append(file.symbol(number))
    return Resolution(frozenset(near or far), outside)


def fixture_rival(model: Program, file: File, symbol: Symbol, new: str) -> Symbol | None:
    """A test's parameter that would get this fixture, were it called `new`."""
    bindings = file.scopes[symbol.scope].bindings.get(symbol.name, ())
    if not any(b.kind == "function" and _is_fixture(file, b.value) for b in bindings):
        return None
    folder, base = posixpath.split(file.path)
    start = f"{folder}/".lstrip("/") if base == "conftest.py" else file.path
    for user in model.files.load(
        p for p in model.search.files_containing(new) if p.startswith(start)
    ):
        for number, scope in enumerate(user.scopes):
            asks = any(p.name == new and p.default is None for p in scope.parameters)
            if asks and (_is_test(user, number) or _is_fixture(user, number)):
                if not _is_parametrized(model, new):
                    return Symbol(user.path, number, new)
    return None


def _definition_target(model: Program, file: File, symbol: Symbol) -> Resolution | None:
    scope, name = file.scopes[symbol.scope], symbol.name
    if any(p.name == name and p.default is None and p.kind != "*" for p in scope.parameters):
        if scope.name.startswith("pytest_"):
            return Resolution(outside="an argument of a hook of pytest")
        if name in ("self", "cls") or not (
            _is_test(file, symbol.scope) or _is_fixture(file, symbol.scope)
        ):
            return None
        found = _fixtures(model, file, name)
        is_given = any(
            "mark" not in file.path_of(getattr(file.expr(d), "func", d))
            for d in scope.decorators
            if file.last_name(d) != "fixture"
        )
        is_listed = _is_parametrized(model, name)
        return (
            Resolution(outside="a fixture of a plugin")
            if found.is_empty and not (is_given or is_listed)
            else found
        )
    if scope.kind in ("module", "class") and (name in _HOOKS or name.startswith("pytest_")):
        return Resolution(outside="a name that pytest looks for")
    functions = [b.value for b in scope.bindings.get(name, ()) if b.kind == "function"]
    if not any(_is_fixture(file, function) for function in functions):
        return None
    options = _fixture_options(file, functions[0])
    if "autouse" in options or "name" in options or _is_asked_for(model, name):
        return Resolution(_fixtures(model, file, name).symbols)
    return Resolution(outside="a fixture that only a plugin could ask for")


def _is_asked_for(model: Program, name: str) -> bool:
    """Whether a parameter, a string or a read spells a fixture's name."""
    for file in model.smallest_first(model.search.files_containing(name)):
        parameters = (parameter.name for scope in file.scopes for parameter in scope.parameters)
        if file.has_name(name) or name in parameters:
            return True
    return bool(model.with_string(rf"\b{name}\b", name))


def _argument_target(model: Program, given: Argument, name: str) -> Resolution | None:
    file, call = given.file, given.file.exprs[given.call]
    called = file.last_name(given.call)
    if called in ("usefixtures", "getfixturevalue", "lazy_fixture"):
        return _fixtures(model, file, name)
    if called != "parametrize" or type(call) is not Call:
        return None
    naming = [
        *call.args[:1],
        *(k.value for k in call.keywords if k.name in ("argnames", "indirect")),
    ]
    if given.expr not in naming:
        return None
    marked = [scope for scope in file.scopes if given.call in scope.decorators]
    # Unless it decorates something, as in `pytest_generate_tests`, it may be for any test.
    files = [file] if marked else model.files.load(model.search.files_containing(name))
    parameters = [
        Symbol(one.path, number, name)
        for one in files
        for number, scope in enumerate(one.scopes)
        if any(parameter.name == name for parameter in scope.parameters)
        and (
            _is_fixture(one, number)
            or any(m is scope or m is one.scopes[scope.parent] for m in marked)
            or (not marked and _is_test(one, number))
        )
    ]
    return Resolution.union([Resolution.of(*parameters), _fixtures(model, file, name)])


def _parameter_values(model: Program, function: Function, name: str) -> Values | None:
    """What the fixture of that name returns or yields."""
    file = function.file
    if not _is_test(file, function.scope) or _is_parametrized(model, name):
        return None
    if any(file.last_name(d) in ("patch", "object", "given") for d in function.body.decorators):
        return None
    found, given = _fixtures(model, file, name), []
    if found.is_empty and name in BUILT_IN:
        return just(ExternalInstance(BUILT_IN[name]))
    for symbol in () if found.outside else found.symbols:
        declaring = model.files[symbol.path]
        for binding in declaring.scopes[symbol.scope].bindings[symbol.name]:
            body = declaring.scopes[binding.value] if binding.kind == "function" else None
            given += [
                (declaring, i) for i in ((body.yielded or body.returned) if body else (OPAQUE,))
            ]
    return NOTHING.union(*(model.types.value(*where) for where in given))


def _is_parametrized(model: Program, name: str) -> bool:
    word = re.compile(rf"\b{name}\b")
    for file, call in model.calls_named("parametrize", name):
        pending = [*call.args[:1], *(k.value for k in call.keywords if k.name == "argnames")]
        while pending:
            if word.search(file.text(index := pending.pop()) or ""):
                return True
            pending += children(expr) if (expr := file.expr(index)) else ()
    return False


FRAMEWORK = Framework(
    method_results={"readouterr": just(ExternalInstance(CAPTURED))},
    parameter_values=_parameter_values,
    argument_target=_argument_target,
    definition_target=_definition_target,
)
