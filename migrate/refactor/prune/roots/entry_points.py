"""Definitions that are needed whoever names them: kept by the user, or found by a test runner."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property

from migrate.index.facts import Attribute, Name
from migrate.index.outline import Outline
from migrate.index.symbols import Symbol
from migrate.infer.values import Class, ClassObject, Function, StringPattern, Value
from migrate.models import liveness
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import Level, ReachEdge, doubt_at

_KEEP = re.compile(r"#\s*migrate:\s*keep\b")
_TEST_HOOK = re.compile(
    r"(?:setup|teardown)(?:_module|_class|_function|_method)?|(?:async)?(?:[sS]etUp|[tT]earDown)\w*"
    r"|pytest_\w+|pytestmark|collect_ignore(?:_glob)?|load_tests|runTest"
)
_TEST_CASES = ("unittest.TestCase", "unittest.IsolatedAsyncioTestCase")


class EntryPoints:
    def __init__(self, code: Code) -> None:
        self._code, self._model, self._paths = code, code.model, code.paths
        self._marked = cache(self._find_marked)

    def kept(self, symbol: Symbol, line: int) -> Iterator[ReachEdge]:
        """The user's own word. It also keeps the class around a member."""
        outline = self._code.outline(symbol.path)
        patterns = self._model.project.settings.keep
        marked = self._marked(outline)
        if not patterns and not marked:
            return
        if marked and self._code.is_member(symbol):
            at, rows = self._model.place_of(symbol).line, self._code.rows(symbol.path)
            above = rows[at - 2] if at > 1 and rows[at - 2].lstrip().startswith("#") else ""
            if _KEEP.search(above + rows[at - 1]):
                yield ReachEdge(None, Level.LIVE, symbol.path, at, "is marked `# migrate: keep`")
        inner = [
            member
            for body in outline.bodies(symbol, "class")
            for member in outline.made
            if member.scope == body
        ]
        for one in (symbol, *inner):
            if not marked.isdisjoint(outline.made.get(one, ())):
                yield ReachEdge(None, Level.LIVE, symbol.path, line, "is marked `# migrate: keep`")
            for pattern in (*self._patterns.get(one.name, ()), *self._patterns.get("", ())):
                if self._fits(one, pattern) and (
                    one is symbol or "." in pattern.rpartition(":")[2]
                ):
                    reason = f"is kept by `{pattern}` in the settings"
                    yield ReachEdge(None, Level.LIVE, symbol.path, line, reason)

    @cached_property
    def _patterns(self) -> dict[str, list[str]]:
        """Those that spell one definition by its name, since halving gives thousands; then ""."""
        found: dict[str, list[str]] = {}
        for pattern in self._model.project.settings.keep:
            exact = re.fullmatch(r"[\w./-]+:(?:\w+\.)*(\w+)", pattern)
            found.setdefault(exact[1] if exact else "", []).append(pattern)
        return found

    def tests(self, symbol: Symbol, line: int) -> Iterator[ReachEdge]:
        if self._is_for_runner(symbol):
            yield ReachEdge(None, Level.TESTED, symbol.path, line, "is found by the test runner")
        elif self._paths.is_test(symbol.path) and not symbol.name.startswith("_"):
            if self._collects_any_name and self._code.outline(symbol.path).bodies(symbol):
                reason = "may be a test that a plugin collects"
                yield doubt_at(symbol.path, line, reason)

    def framework(self, outline: Outline, symbol: Symbol) -> str:
        """How a framework is sure to use a definition. Empty if none is."""
        for decorator in self._decorators(outline, symbol):
            if decorator in liveness.SERVING_DECORATORS:
                return f"is registered by `{decorator}`"
        is_read = not symbol.scope and liveness.is_read_by_name(symbol.path, symbol.name)
        if is_read and self.is_read_by_framework(symbol.path):
            return f"is read from `{posixpath.basename(symbol.path)}` by a framework"
        return ""

    def _decorators(
        self, outline: Outline, symbol: Symbol, inside: tuple[Symbol, ...] = ()
    ) -> Iterator[str]:
        """Their dotted names. A function that was made a group stands for the group's class."""
        model, file = self._model, outline.file
        for body in outline.bodies(symbol) if symbol not in inside else ():
            yield from model.decorators(file, body)
            for index in file.scopes[body].decorators:
                method = file.expr(getattr(file.expr(index), "func", index))
                if type(method) is not Attribute or type(file.expr(method.value)) is not Name:
                    continue
                for group in model.origins(model.names.of_name(file, method.value).symbols):
                    if group.scope == 0 and model.files.get(group.path):
                        home = self._code.outline(group.path)
                        for maker in self._decorators(home, group, (*inside, symbol)):
                            if cls := liveness.GROUP_DECORATORS.get(maker):
                                yield f"{cls}.{method.name}"

    def conventions(self, symbol: Symbol, line: int) -> Iterator[ReachEdge]:
        """Names that a framework reads from a module which it finds by its file's name."""
        name = symbol.name
        if name.startswith("_"):
            return
        outline = self._code.outline(symbol.path)
        for path in (symbol.path, *(file.path for file in self._code.starring(symbol))):
            if self.is_read_by_framework(path) and not self.is_tool(outline, symbol):
                reason = f"may be read from `{posixpath.basename(path)}` by a framework"
                yield doubt_at(symbol.path, line, reason)
        if liveness.APPLICATION_NAMES.fullmatch(name):
            yield doubt_at(symbol.path, line, "has a name that servers look for")
        if name == "VERSION" and self._paths.is_shipped(symbol.path):
            reason = "has a name that build scripts search the source for"
            yield doubt_at(symbol.path, line, reason)

    @cached_property
    def _collects_any_name(self) -> bool:
        tree = self._model.tree
        paths = [p for p in tree.paths if p.endswith(("conftest.py", ".toml", ".cfg", ".txt"))]
        return bool(tree.files_containing(re.compile(liveness.TEST_COLLECTORS.encode()), paths))

    def is_read_by_framework(self, path: str) -> bool:
        if not liveness.READ_FILES.search(path):
            return False
        # Many projects have a `settings.py` or a `urls.py` that no framework knows of.
        is_common = re.search(r"(?:settings|urls|formats|apps)(?:[_/]\w+)?\.py$", path)
        return not is_common or self._has_settings_reader

    @cached_property
    def _has_settings_reader(self) -> bool:
        for library in ("django", "scrapy", "dynaconf"):
            for file in self._model.in_batches(self._model.search.files_containing(library)):
                modules = (entry.module for entry in file.facts.imports)
                spelled = (*modules, *filter(None, map(file.text, file.facts.texts)))
                if any(f"{one}.".startswith(f"{library}.") for one in spelled):
                    return True
        return False

    def is_tool(self, outline: Outline, symbol: Symbol) -> bool:
        """Whether a name is only imported from the standard library, for this file's own use."""
        entries = outline.imports(symbol) if outline.is_import(symbol) else []
        return bool(entries) and all(
            entry.module.partition(".")[0] in sys.stdlib_module_names
            and not entry.level
            and entry.alias != (entry.name or entry.module)
            for entry in entries
        )

    def _is_for_runner(self, symbol: Symbol) -> bool:
        paths, path, name = self._paths, symbol.path, symbol.name
        if name.startswith("pytest_"):  # a plugin's hook may stand anywhere
            return True
        outline = self._code.outline(path)
        is_named = paths.names_test("functions", name) or bool(_TEST_HOOK.fullmatch(name))
        if symbol.scope:
            if _is_fixture(outline, symbol):
                return True
            # A mixin's tests run in its subclasses, wherever those are.
            return is_named and (
                paths.is_test(path)
                or _imports_runner(outline)
                or self._has_tests_below(outline, symbol.scope)
            )
        files = [outline.file, *self._code.starring(symbol)]
        if not any(paths.is_collected(file.path) or paths.is_test(file.path) for file in files):
            # pytest runs a file of any name, if it is given its path.
            return (is_named or paths.names_test("classes", name)) and _imports_runner(outline)
        if is_named or paths.names_test("classes", name):
            return True
        for origin in self._model.origins([symbol]) if outline.imports(symbol) else [symbol]:
            if origin.scope == 0 and self._model.files.get(origin.path):
                if self._is_fixture_or_case(self._code.outline(origin.path), origin):
                    return True
        if not outline.imports(symbol) or self.is_tool(outline, symbol):
            return False
        values = self._model.types.of_symbol(symbol)
        if name.isupper() or (values and all(map(_is_no_fixture, values))):
            return False
        # An imported fixture is asked for by a parameter, here or in the tests below.
        is_asked = any(p.name == name for scope in outline.file.scopes for p in scope.parameters)
        is_taken = any(entry.name for entry in outline.imports(symbol))
        return is_taken and (is_asked or posixpath.basename(path) == "conftest.py")

    def _is_fixture_or_case(self, outline: Outline, symbol: Symbol) -> bool:
        classes = (Class(outline.file, body) for body in outline.bodies(symbol, "class"))
        return _is_fixture(outline, symbol) or any(map(self._is_case, classes))

    def _is_case(self, cls: Class) -> bool:
        ancestry = self._model.hierarchy.ancestry(cls)
        return (
            any("Test" in base for base in ancestry.external)
            or any("__test__" in above.body.bindings for above in ancestry.classes)
            or self._model.hierarchy.derives_from(cls, _TEST_CASES)
        )

    def _has_tests_below(self, outline: Outline, scope: int) -> bool:
        cls = Class(outline.file, scope)
        below = self._model.hierarchy.subclasses(cls)
        is_mixed_in = any(self._paths.is_test(one.file.path) for one in below)
        return is_mixed_in or self._paths.is_collected(cls.file.path) or self._is_case(cls)

    def _fits(self, symbol: Symbol, pattern: str) -> bool:
        module, _, qualified = self._model.describe(symbol).partition(":")
        if ":" in pattern:
            return any(
                fnmatchcase(f"{where}:{qualified}", pattern) for where in (module, symbol.path)
            )
        return fnmatchcase(f".{module}.{qualified}", f"*.{pattern}") or pattern in (
            module,
            symbol.path,
        )

    def _find_marked(self, outline: Outline) -> set[int]:
        path = outline.file.path
        is_likely = self._model.search.contains(path, "migrate:")
        return marked_statements(outline, self._code.rows(path)) if is_likely else set()


def marked_statements(outline: Outline, rows: list[str]) -> set[int]:
    """Those that a `# migrate: keep` stands in, or on the line above."""
    found, starts = set(), {statement.first_line for statement in outline.statements}
    for line, row in enumerate(rows, 1):
        if starts and _KEEP.search(row):
            below = line
            while below < len(rows) and rows[below - 1].lstrip().startswith("#"):
                below += 1
            if (at := below if below in starts else line) >= min(starts):
                found.update(outline.side_by_side(outline.statement_on(at)))
    return found


def _is_fixture(outline: Outline, symbol: Symbol) -> bool:
    file = outline.file
    decorators = (d for body in outline.bodies(symbol) for d in file.scopes[body].decorators)
    return any("fixture" in file.last_name(decorator) for decorator in decorators)


def _imports_runner(outline: Outline) -> bool:
    return any(entry.module == "pytest" for entry in outline.file.facts.imports)


def _is_no_fixture(value: Value) -> bool:
    """A text, a class, or a function with no decorator."""
    is_plain = isinstance(value, Function) and not value.body.decorators
    return is_plain or isinstance(value, StringPattern | ClassObject)
