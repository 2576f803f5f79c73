"""pytest: a test's parameter asks for the fixture, or the parametrized value, of its name."""

from __future__ import annotations

import posixpath
import re
from fnmatch import fnmatchcase
from itertools import accumulate
from typing import TYPE_CHECKING

from migrate.index.facts import OPAQUE, Call, children
from migrate.index.symbols import Data, Resolution, Symbol
from migrate.infer.frameworks.framework import Argument, Framework
from migrate.infer.values import NOTHING, ExternalInstance, Function, Values, just
from migrate.models.pytest import BUILT_IN, CAPTURED, CONFIGURATION

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program

_HOOKS = frozenset(
    f"{stage}_{level}"
    for stage in ("setup", "teardown")
    for level in ("module", "class", "function", "method")
) | {"pytestmark", "collect_ignore", "collect_ignore_glob", "setUpModule", "tearDownModule"}
_PYTHON_FILES = re.compile(r"(?m)^python_files\s*[=:](.*(?:\n[ \t]+\S.*)*)")


def _is_fixture(file: File, scope: int) -> bool:
    return scope in file.decorated.get("fixture", ())


def may_hold_tests(model: Program, path: str) -> bool:
    """By pytest's own patterns, or by `python_files` in a configuration file above."""
    folder, base = posixpath.split(path)
    if "test" in base:
        return True
    folders = accumulate(folder.split("/") if folder else (), posixpath.join, initial="")
    paths = (posixpath.join(one, name) for one in folders for name in CONFIGURATION)
    texts = (model.tree.read(one).decode(errors="replace") for one in paths if one in model.tree)
    values = (found[1] for text in texts for found in _PYTHON_FILES.finditer(text))
    patterns = (word for value in values for word in re.findall(r"[\w*?./-]+", value))
    return any(fnmatchcase(base, posixpath.basename(pattern)) for pattern in patterns)


def _is_test(model: Program, file: File, scope: int) -> bool:
    return file.scopes[scope].name.startswith("test") and may_hold_tests(model, file.path)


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
            if asks and (_is_test(model, user, number) or _is_fixture(user, number)):
                if not _is_parametrized(model, new):
                    return Symbol(user.path, number, new)
    return None


def _definition_target(model: Program, file: File, symbol: Symbol) -> Resolution | None:
    scope, name = file.scopes[symbol.scope], symbol.name
    if any(p.name == name and p.default is None and p.kind != "*" for p in scope.parameters):
        if scope.name.startswith("pytest_"):
            return Resolution(outside="an argument of a hook of pytest")
        if name in ("self", "cls") or not (
            _is_test(model, file, symbol.scope) or _is_fixture(file, symbol.scope)
        ):
            return None
        if _is_given_directly(file, symbol.scope, name):
            return _passed_on(model, file, symbol.scope, name)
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


def _is_given_directly(file: File, test: int, name: str) -> bool:
    """Whether a mark on a test or its class gives the value, so that no fixture is asked."""
    marks = (*file.scopes[test].decorators, *file.scopes[file.scopes[test].parent].decorators)
    return any(
        type(call := file.expr(mark)) is Call
        and file.last_name(mark) == "parametrize"
        and _lists(file, call, name)
        and not call.args[2:]
        and all(keyword.name != "indirect" for keyword in call.keywords)
        for mark in marks
    )


def _passed_on(model: Program, file: File, test: int, name: str) -> Resolution:
    """A parametrized value goes to the test's other fixtures too, if they ask for its name."""
    paths = model.search.matching("fixture", model.search.files_containing(name))
    has_others = "usefixtures" in file.facts.attributes or any(
        p.name != "self" and not _is_given_directly(file, test, p.name)
        for p in file.scopes[test].parameters
    )
    return Resolution.of(
        *(
            Symbol(one.path, number, name)
            for one in model.files.load(paths)
            for number in one.decorated.get("fixture", ())
            if any(parameter.name == name for parameter in one.scopes[number].parameters)
            and (has_others or "autouse" in _fixture_options(one, number))
        )
    )


def _asking(model: Program, name: str) -> Resolution:
    """Every test's and fixture's parameter of a name, and the fixtures that it may get."""
    found = []
    for file in model.files.load(model.search.files_containing(name)):
        for number, scope in enumerate(file.scopes):
            if any(parameter.name == name for parameter in scope.parameters):
                if _is_fixture(file, number) or _is_test(model, file, number):
                    found.append(Symbol(file.path, number, name))
    return Resolution.of(*found)


def _key_target(model: Program, file: File, container: int, name: str) -> Resolution | None:
    """`"size" in metafunc.fixturenames`, `item.funcargs["size"]` and `callspec.params["size"]`."""
    path = file.path_of(container)
    if not path.endswith((".fixturenames", ".funcargs", ".callspec.params")):
        return None
    return Resolution.union([_asking(model, name), _fixtures(model, file, name)])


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
    marked = {n for n, scope in enumerate(file.scopes) if given.call in scope.decorators}
    if not marked:  # as in `pytest_generate_tests`, it may be for any test
        return Resolution.union([_asking(model, name), _fixtures(model, file, name)])
    found = []
    for number, scope in enumerate(file.scopes):
        if scope.kind == "function" and marked & {number, scope.parent}:
            is_own = any(parameter.name == name for parameter in scope.parameters)
            if is_own:
                found.append(Resolution.of(Symbol(file.path, number, name)))
            if not (is_own and _is_given_directly(file, number, name)):
                found += [_passed_on(model, file, number, name), _fixtures(model, file, name)]
    return Resolution.union(found)


def _parameter_values(model: Program, function: Function, name: str) -> Values | None:
    """What the fixture of that name returns or yields."""
    file = function.file
    if not _is_test(model, file, function.scope) or _is_parametrized(model, name):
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
    return any(_lists(file, call, name) for file, call in model.calls_named("parametrize", name))


def _lists(file: File, call: Call, name: str) -> bool:
    pending = [*call.args[:1], *(k.value for k in call.keywords if k.name == "argnames")]
    while pending:
        if re.search(rf"\b{name}\b", file.text(index := pending.pop()) or ""):
            return True
        pending += children(expr) if (expr := file.expr(index)) else ()
    return False


FRAMEWORK = Framework(
    method_results={"readouterr": just(ExternalInstance(CAPTURED))},
    parameter_values=_parameter_values,
    key_target=_key_target,
    argument_target=_argument_target,
    definition_target=_definition_target,
)
