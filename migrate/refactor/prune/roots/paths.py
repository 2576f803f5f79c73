"""What a file's place in the project says about it: a test, a copy, part of a package."""

from __future__ import annotations

import posixpath
import re
from fnmatch import translate
from functools import cached_property

from migrate.workspace.globs import path_matcher
from migrate.workspace.project import Project
from migrate.workspace.provenance import is_generated

_TEST_SETTINGS = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_TEST_DEFAULTS = {
    "files": ("test*.py", "*_test.py", "*_tests.py", "conftest.py"),
    "classes": ("Test*",),
    "functions": ("test*",),
}
_TEST_DATA = re.compile(
    r"(?:^|/)(?:test_?data|(?:tests?|testing)/(?:.*/)?(?:(?:\w+_)?data|fixtures|samples|cases|roots))/"
)
_BUILDS = re.compile(rb"(?m)^\s*\[(?:project|build-system|tool\.(?:poetry|flit)|metadata)[\].]")
_BUILDS_NOTHING = re.compile(rb"(?m)^\s*package(?:-mode)?\s*=\s*false")
# setuptools leaves these out when it finds a project's packages by itself.
_NOT_SHIPPED = frozenset(
    {
        "benchmarks",
        "benchmark",
        "bin",
        "ci",
        "doc",
        "docs",
        "example",
        "examples",
        "scripts",
        "tools",
    }
)


class Paths:
    def __init__(self, project: Project) -> None:
        self._tree = project.tree
        self._is_vendored = path_matcher(project.settings.vendored)
        self._tests: dict[str, bool] = {}
        self._frozen: dict[str, str] = {}

    def is_collected(self, path: str) -> bool:
        """Whether a test runner looks for tests in the file."""
        return self.names_test("files", posixpath.basename(path))

    def names_test(self, kind: str, name: str) -> bool:
        return bool(self._test_patterns[kind].match(name))

    def is_test(self, path: str) -> bool:
        """Tests and their helpers. A package's own `test` or `testing` is there for its users."""
        if path not in self._tests:
            *folders, name = path.split("/")
            self._tests[path] = (
                "tests" in folders
                or (self.is_collected(path) and name not in ("test.py", "testing.py"))
                or any(
                    folder in ("test", "testing")
                    and not self._is_package("/".join(folders[:depth]))
                    for depth, folder in enumerate(folders)
                )
            )
        return self._tests[path]

    def frozen(self, path: str) -> str:
        """Why a file is never edited, as a clause about a definition in it. Empty if it may be."""
        if path not in self._frozen:
            self._frozen[path] = self._why_frozen(path)
        return self._frozen[path]

    def is_shipped(self, path: str) -> bool:
        """Whether a `pyproject.toml` or `setup.py` builds the file into a package."""
        for folder in self._built:
            if path.startswith(folder):
                top, is_below, _ = path.removeprefix(folder).partition("/")
                if not is_below or top not in _NOT_SHIPPED or self._is_package(folder + top):
                    return True
        return False

    def _why_frozen(self, path: str) -> str:
        if self._is_vendored(path):
            return "is vendored"
        if path.endswith(".ipynb"):
            return "is in a notebook"
        top = path.partition("/")[0]
        if top in ("doc", "docs", "docs_src") and not self._is_package(top):
            return "is part of the documentation"
        if _TEST_DATA.search(path):
            return "is in a folder of test data"
        if self._has_asv and "bench" in posixpath.dirname(path):
            return "is among the benchmarks that asv finds"
        if not self._tree.is_oversized(path) and is_generated(self._tree.read(path)):
            return "is in a generated file"
        return ""

    def _is_package(self, folder: str) -> bool:
        return bool(folder) and f"{folder}/__init__.py" in self._tree

    def _named(self, *names: str) -> list[str]:
        return [p for p in self._tree.paths if p.endswith(names) and posixpath.basename(p) in names]

    @cached_property
    def _has_asv(self) -> bool:
        return bool(self._named("asv.conf.json", "asv.conf.jsonc"))

    @cached_property
    def _built(self) -> list[str]:
        found = []
        for path in self._named("pyproject.toml", "setup.py", "setup.cfg"):
            data = self._tree.read(path)
            builds = b"setup(" in data if path.endswith(".py") else _BUILDS.search(data)
            if builds and not _BUILDS_NOTHING.search(data):
                found.append(path.removesuffix(posixpath.basename(path)))
        return found

    @cached_property
    def _test_patterns(self) -> dict[str, re.Pattern[str]]:
        found = {kind: list(patterns) for kind, patterns in _TEST_DEFAULTS.items()}
        key = r"(?m)^\s*(?:[\w.]+\.)?python_(files|classes|functions)"
        setting = key + r"\s*[=:]\s*(\[[^\]]*|.*(?:\n[ \t]+\S.*)*)"
        for path in self._named(*_TEST_SETTINGS):
            for kind, value in re.findall(setting, self._tree.read(path).decode(errors="replace")):
                for word in re.findall(r"[\w*?./-]+", value):
                    is_prefix = kind != "files" and "*" not in word
                    found[kind].append(posixpath.basename(word) + "*" * is_prefix)
        return {kind: re.compile("|".join(map(translate, globs))) for kind, globs in found.items()}
