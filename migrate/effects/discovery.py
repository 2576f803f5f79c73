"""What tools find by its name or its place: special files, tests and fixtures."""

from __future__ import annotations

import posixpath
import re

from migrate.index.facts import Call
from migrate.index.file import File
from migrate.resolve.referents import Referent, Referents
from migrate.workspace.tree import Tree

_TEST_FILE = re.compile(r"test.*\.py|.*_test\.py")
_FOUND_BY_NAME = re.compile(
    r"(?:.*/)?(?:conftest|setup|manage|noxfile|__main__|sitecustomize|usercustomize)\.py"
    r"|(?:.*/)?(?:migrations|versions|management/commands|templatetags)/[^/]*\.py"
)
_SETS_TESTS_UP = re.compile(
    r"pytestmark|autouse|importorskip|pytest_generate_tests|load_tests|allow_module_level"
    r"|(?:set_?up|tear_?down)_?(?:module|function)",
    re.IGNORECASE,
)


def is_found_by_name(path: str) -> bool:
    return bool(_FOUND_BY_NAME.fullmatch(path))


def is_collected_by_default(path: str) -> bool:
    return bool(_TEST_FILE.fullmatch(posixpath.basename(path)))


def conftests(tree: Tree, path: str) -> list[str]:
    """Those that apply to a file, the outermost first."""
    parts = path.split("/")
    found = ("/".join((*parts[:depth], "conftest.py")) for depth in range(len(parts)))
    return [conftest for conftest in found if conftest in tree]


def sets_tests_up(file: File) -> bool:
    """Whether a test runs otherwise for standing in this module."""
    facts = file.facts
    names = (*file.scopes[0].bindings, *facts.names, *facts.attributes, *facts.keywords)
    return any(map(_SETS_TESTS_UP.fullmatch, names))


def fixture_options(file: File, function: int) -> set[str] | None:
    """The keywords of a fixture's decorator. None if the function is no fixture."""
    for index in file.scopes[function].decorators:
        if "fixture" in file.last_name(index):
            call = file.expr(index)
            return {one.name or "**" for one in call.keywords} if type(call) is Call else set()
    return None


def fixture_for(referents: Referents, tree: Tree, path: str, name: str) -> Referent | None:
    """What a test in a file gets for a parameter."""
    modules = (path, *reversed(conftests(tree, path)))
    return next(filter(None, (referents.member(module, name) for module in modules)), None)
