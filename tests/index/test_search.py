import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stringzilla import contains, find

from migrate.index.index import Index
from migrate.index.search import Search
from migrate.index.words import WordIndex
from migrate.workspace.project import Project
from migrate.workspace.tree import work_tree

PIECES = st.sampled_from(
    [b"a", b"ab", b"_", b"1", b" ", b".", b"\n", b"\xc3\xa9", b"\0", b"x" * 70]
)
TEXTS = st.lists(st.lists(PIECES, max_size=60).map(b"".join), max_size=5)


@given(TEXTS, st.permutations(["a", "ab", "aa", "a_", "_", "aba", "1", "a.a", "x" * 70]))
def test_a_scan_and_the_table_find_the_same_whole_words(texts, words):
    scanned, tabulated = WordIndex(enumerate(texts)), WordIndex(enumerate(texts))
    tabulated.tabulate()
    for word in words:
        expected = [n for n, text in enumerate(texts) if word.encode() in re.findall(rb"\w+", text)]
        assert scanned.containing(word) == tabulated.containing(word) == expected


@given(st.lists(PIECES, max_size=60).map(b"".join), st.data())
def test_the_library_finds_what_python_does(text, data):
    places = st.integers(0, len(text))
    start, at = data.draw(places), data.draw(places)
    needle = text[at : at + data.draw(st.integers(1, 80))] + data.draw(
        st.sampled_from([b"", b"\0"])
    )
    assert find(text, needle, start) == text.find(needle, start)
    assert contains(text, needle) == (needle in text)


@pytest.mark.parametrize(
    "pattern",
    [r"sizes?\(", r"sizex*\(", r"sizex{0,1}\(", r"other|size", r"a\.size", r"a.size", r"size\b"],
)
def test_a_pattern_finds_all_that_fits_whatever_it_starts_with(tmp_path, pattern):
    (tmp_path / "narrow.py").write_text("a.size()\n")
    (tmp_path / "wide.py").write_text("a.size()\n", "utf-16")
    (tmp_path / "none.py").write_text("a.length()\n")
    search = Search(Project(work_tree(tmp_path)))
    assert search.files_with_text("a.") == ["narrow.py", "none.py", "wide.py"]
    assert search.matching(pattern) == ["narrow.py", "wide.py"]


def test_what_is_taken_from_a_package_may_be_a_module(tmp_path):
    code = "from a import b, C, d as e\r\nfrom . import f\r\nimport g.h as i, j\r\n"
    (tmp_path / "main.py").write_bytes(code.encode())
    assert Search(Project(work_tree(tmp_path))).imported == {"a", "a.b", "a.d", "g.h", "j"}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "statement",
    [
        "X.size=1",
        "a = X.size = 1",
        "X.size: int = 1",
        "X. size \\\n = 1",
        "X.size, b = 1, 2",
        "if f(): X.size, b=1, 2",
        "(\n X.size,  # first\n b[1:2],\n) = f(k=1)",
        "[a, *X.size] = f()",
        "for X.size in a: pass",
        "for (\n a,\n X.size,\n) in b: pass",
        "with a as X.size: pass",
        "with a as (b, X.size), c: pass",
        "setattr(X, 'size', 1)",
    ],
)
def test_every_kind_of_store_is_found(tmp_path, statement, end):
    for receiver in ("self", "other"):
        code = f"class A:\n def f(self, other):\n  {statement.replace('X', receiver)}\n"
        (tmp_path / f"on_{receiver}.py").write_bytes(code.replace("\n", end).encode())
    (tmp_path / "comment.py").write_text("# other.size = 1\nclass A: pass  # size = 1\n")
    index = Index(Project(work_tree(tmp_path)))
    assert index.search.may_bind("on_self.py", "size")
    assert not index.defines_member("comment.py", "size")
    assert "on_other.py" in [file.path for file, _ in index.stores("size")]
    assert "comment.py" not in [file.path for file, _ in index.stores("size")]


@pytest.mark.parametrize(
    "code",
    [
        "class\tB \\\n (A): pass",
        "class B(  # see (this):\n    A,\n): pass",
        "class B[T: (int, str)](f('):'), A[T]): pass",
        "base = A\nclass B(base): pass",
        "First = A\nSecond: type = (\n    First\n)\nclass B(Second): pass",
        "from m import (\n    A as other,\n)\nclass B(other): pass",
    ],
)
def test_every_kind_of_class_header_is_found(tmp_path, code):
    (tmp_path / "main.py").write_text(f"{code}\n# class C(A): pass\n")
    assert Search(Project(work_tree(tmp_path))).descendants("A") == [("main.py", "B")]


def test_every_kind_of_import_is_found(tmp_path):
    code = "if x: import a\ny = 1; import b\nfrom c import (  # )\n  d,\n)\nfrom e \\\n import f\n"
    (tmp_path / "main.py").write_text(f"{code}# import g\n")
    assert Search(Project(work_tree(tmp_path))).imported == {"a", "b", "c", "c.d", "e", "e.f"}
