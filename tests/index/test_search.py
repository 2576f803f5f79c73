import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stringzilla import contains, find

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
