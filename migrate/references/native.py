"""The names that the project's C, C++, CUDA and Cython give to Python, and take from it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

from migrate.findings import Place
from migrate.index.search import word_pattern
from migrate.index.words import WordIndex
from migrate.models import links
from migrate.syntax.lexer import Layout
from migrate.syntax.native import CYTHON, NATIVE, is_native, scan_native
from migrate.workspace.project import Project
from migrate.workspace.provenance import Provenance
from migrate.workspace.text import decode

_BUILD_FILE = re.compile(r"(?:^|/)(?:setup[\w-]*\.py|CMakeLists\.txt|meson\.build|Cargo\.toml)$")
_NEAR = 2000  # characters before a name in which its registration may start


class NativeSources:
    def __init__(self, project: Project) -> None:
        self._tree, self.frozen = project.tree, cache(Provenance(project).frozen)
        self.layout, self.is_own_module = cache(self._layout), cache(self._is_own_module)
        self._first = cache(self._find_first)

    @cached_property
    def paths(self) -> list[str]:
        tree, endings = self._tree, (*NATIVE, ".in", ".jinja", ".jinja2", ".j2")
        found = (path for path in tree.paths if path.endswith(endings) and is_native(path))
        return [path for path in found if not tree.is_oversized(path)]

    @cached_property
    def cython_modules(self) -> dict[str, list[str]]:
        """By their last names, which are those of their files."""
        found: dict[str, list[str]] = {}
        for path in (path for path in self.paths if path.endswith((".pyx", ".pxd"))):
            found.setdefault(posixpath.basename(path)[:-4], []).append(path)
        return found

    def holding(self, name: str) -> list[str]:
        """The files that hold a word, the vendored and generated ones too."""
        return self._index.containing(name) if self.paths else []

    def own(self, name: str) -> list[str]:
        return [path for path in self.holding(name) if not self.frozen(path)]

    def spelled(self, name: str) -> Place | None:
        """The first place outside a comment, in the project's own files."""
        return self._first(name, ("NAME",), ("NAME",))

    def exported(self, name: str) -> Place | None:
        return self._first(name, links.EXPORTS, links.CYTHON_EXPORTS)

    def torch_op(self, name: str) -> Place | None:
        return self._first(name, links.TORCH_OPS, ())

    def keyword(self, name: str) -> Place | None:
        return self._first(name, links.KEYWORDS, links.CYTHON_KEYWORDS)

    def callback(self, name: str) -> Place | None:
        return self._first(name, links.CALLBACKS, links.CYTHON_CALLBACKS)

    def function(self, name: str) -> Place | None:
        """Where a function of this name is defined, which a loader may look up."""
        return self._first(name, (r"(?<![.>:])\bNAME\s*\([^;{}]*\)[\w\s]*\{",), ())

    def module(self, name: str) -> Place | None:
        return self._first(name, (links.MODULE_DECLARATION,), ())

    def is_defined_by_build(self, macro: str) -> bool:
        """By `-DNAME` in any file, or by name in a build script."""
        tree, word = self._tree, macro.encode()
        is_named = macro.isupper() and tree.files_containing(word, self._build_files)
        return bool(is_named or tree.files_containing(b"-D" + word))

    def offsets(self, path: str, name: str) -> Iterator[int]:
        """Of a word, outside comments."""
        layout = self.layout(path)
        found = (word.start() for word in word_pattern(name).finditer(layout.code))
        return (at for at in found if layout.kind_at(at) != "comment")

    def place(self, path: str, offset: int) -> Place:
        return Place(path, self.layout(path).code.count("\n", 0, offset) + 1)

    def _find_first(self, name: str, in_c: Sequence[str], in_cython: Sequence[str]) -> Place | None:
        for path in self.own(name):
            code = self.layout(path).code
            for pattern in in_cython if path.endswith(CYTHON) else in_c:
                form = re.compile(pattern.replace("NAME", re.escape(name)))
                for at in self.offsets(path, name):
                    start = code.rfind("\n", 0, max(at - _NEAR, 0)) + 1
                    near = form.finditer(code, start, at + _NEAR)
                    if any(found.start() <= at < found.end() for found in near):
                        return self.place(path, at)
        return None

    def _is_own_module(self, name: str) -> bool:
        """Whether the project builds a top-level module of this name."""
        if self.module(name) or name in self.cython_modules:
            return True
        declared = re.compile(links.BUILD_DECLARATION.replace("NAME", re.escape(name)).encode())
        return bool(self._tree.files_containing(declared, self._build_files))

    def _layout(self, path: str) -> Layout:
        return scan_native(path, decode(self._tree.read(path), python=False).text)

    @cached_property
    def _build_files(self) -> list[str]:
        return [p for p in self._tree.paths if _BUILD_FILE.search(p) and not self.frozen(p)]

    @cached_property
    def _index(self) -> WordIndex[str]:
        return WordIndex((path, self._tree.searchable(path)) for path in self.paths)
