import ast
import json
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrate.syntax.lexer import scan
from migrate.syntax.parse import ParseFailure, parse
from migrate.syntax.source import read_source


def texts(code, spans):
    return [code[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("code", "strings", "comments"),
    [
        ("x = rb'a\\'#' # c\r\n", ["a\\'#"], ["# c"]),
        ('f"a{b!r:>{w}}c{{d}}"', ["a", ">", "c{{d}}"], []),
        ('t"{"-".join(x)} {a != b}"', ["-", " "], []),
        ('f"{a # why\n}\\N{EM DASH}"', ["\\N{EM DASH}"], ["# why"]),
        ('rf"\\N{name}"', ["\\N"], []),
        ('1 if"{a}"else 2', ["{a}"], []),
        ('"""a"b\n#"""', ['a"b\n#'], []),
    ],
)
def test_strings_and_comments(code, strings, comments):
    layout = scan(code)
    assert texts(code, layout.strings) == strings
    assert texts(code, layout.comments) == comments


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_logical_lines(end):
    lines = ["if a:", "b = (1,  # )\n\n 2)", "c = \\\n '''(\n'''"]
    code = "\f\n{}  # note\n\n\t{}\n# alone\n\t{}".format(*lines).replace("\n", end)
    layout = scan(code)
    assert texts(code, layout.lines) == [line.replace("\n", end) for line in lines]
    assert layout.line_at(code.index("2")) == layout.lines[1]
    kinds = [layout.kind_at(code.rindex(text)) for text in ("c =", "alone", "(")]
    assert kinds == ["code", "comment", "string"]


@pytest.mark.filterwarnings("ignore:The recursion limit")
@given(st.lists(st.sampled_from([*"\"'{}[]()\\\n\r#:!=,* aé", 'f"', "def f[", "type X", "except"])))
def test_any_text_parses_or_fails_cleanly(pieces):
    code = "".join(pieces)
    assert all(0 <= start < end <= len(code) for start, end in scan(code).lines)
    try:
        assert isinstance(parse(code), ast.Module)
    except ParseFailure as failure:
        assert failure.line >= 1


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("é = 1; type Pair[T: (a, b) = c, *Ts, **P] = d", "é Pair a b c d"),
        ("@a\nasync def f[\n  T: b,  # é\n](x: c) -> d: ...\nclass C[T](e): ...", "a b c d e"),
        ("try: a\nexcept b, c: d", "a b c d"),
        ('x = "é" f"{a["k"]!r:{b}} {f"{c}"}" f"{\nd}"; e', "x a b c d e"),
        ('x = t"{a=} {b, *c}"', "x a b c"),
        ('x = f"""é\n {a} {a}\n {b(1,\n   c)} {\n d}"""', "x a a b c d"),
    ],
)
def test_every_name_has_its_true_position(code, names):
    source = read_source("a.py", code.encode())
    found = {
        source.offset(node.lineno, node.col_offset): node.id
        for node in ast.walk(parse(code))
        if isinstance(node, ast.Name)
    }
    assert [found[offset] for offset in sorted(found)] == names.split()
    assert all(code.startswith(name, offset) for offset, name in found.items())


def test_type_parameters_are_named_as_in_the_newest_ast():
    (alias,) = parse("type A[T, *Ts, **P] = int").body
    kinds = [type(node).__name__ for node in (alias, *alias.type_params)]
    assert kinds == ["TypeAlias", "TypeVar", "TypeVarTuple", "ParamSpec"]


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("a\nprint 'x'", 2),
        ("a\ndef f[](): ...", 2),
        ('a\nf"{b!z}"', 2),
        ('type A = int\nf"{b c}"', 2),
        ("a\0", 1),
        pytest.param("(" * 500 + ")" * 500, 1, id="brackets"),
        pytest.param("-" * 100_000 + "a", 1, id="signs"),
        pytest.param("a" + "+a" * 100_000, 1, id="sum"),
        pytest.param('f"{' * 500 + "a" + '}"' * 500, 1, id="f-strings"),
    ],
)
def test_failures_name_the_line(code, line):
    with pytest.raises(ParseFailure) as failure:
        parse(code)
    assert failure.value.line == line


def test_long_chains_parse_without_warnings():
    with warnings.catch_warnings(action="error"):
        tree = parse("if a: '\\d'\n" + "elif a: pass\n" * 2000 + "a" + "+a" * 2000)
    assert len(tree.body) == 2


def notebook(*cells):
    listed = [{"source": text.splitlines(True), "cell_type": kind} for kind, text in cells]
    return json.dumps({"cells": listed}, indent=1).encode()


def test_notebook_code_leads_back_to_the_json():
    source = read_source(
        "a.ipynb",
        notebook(
            ("markdown", "About"),
            ("code", "%timeit -n 3 a('é🚀', b)\nif c:\n    !echo 'it {d}\ne = (1\n% f)\ng?"),
            ("code", "%%bash\nls -l"),
            ("code", "%%time\nh = %env HOME"),
        ),
    )
    names = [node for node in ast.walk(parse(source.code)) if isinstance(node, ast.Name)]
    text = source.text.text
    assert sorted(node.id for node in names) == list("abcdefgh")
    for node in names:
        offset = source.file_offset(source.offset(node.lineno, node.col_offset))
        assert text[offset] == node.id
        assert source.file_line(node.lineno) == text.count("\n", 0, offset) + 1
    assert texts(text, source.prose) == ["About"]


@pytest.mark.parametrize(("path", "data"), [("a.ipynb", b"\n{"), ("a.py", b"\n'\xff'")])
def test_unreadable_files_fail_at_their_line(path, data):
    with pytest.raises(ParseFailure) as failure:
        read_source(path, data)
    assert failure.value.line == 2


def test_lazy_imports_and_unpacking_have_the_newest_form():
    code = (
        "lazy import a\nif a: lazy  from b import c\n[*d for d in e]; {**(f) for f in g}\nlazy = 1"
    )
    first, block, starred, merged, _ = parse(code).body
    (second,) = block.body
    assert [(one.is_lazy, one.col_offset) for one in (first, second)] == [(1, 0), (1, 6)]
    assert (starred.value.elt.value.id, starred.value.elt.col_offset) == ("d", 1)
    assert (merged.value.key.id, merged.value.value) == ("f", None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"# coding: cp932\nx = '\x87\x90'\n", "saving it as cp932 again would change"),
        (b"# coding: cp1252\nx = '\x81'\n", "not valid cp1252"),
        (b"# coding: nothing\nx = '\xe9'\n", "no other encoding that Python knows"),
    ],
)
def test_an_encoding_fault_gives_its_cause(data, cause):
    with pytest.raises(ParseFailure, match=cause):
        read_source("a.py", data)


def test_lack_of_memory_is_no_fault_of_the_file(folder, cli, monkeypatch):
    def exhausted(*args, **kwargs):
        raise MemoryError

    folder({"a.py": "max_bs = 1\n"})
    with monkeypatch.context() as patch:
        patch.setattr("migrate.syntax.parse._parse", exhausted)
        patch.setattr("migrate.syntax.parse._TREE_BYTES", 1 << 55)
        done = cli("rename bs req")
    assert (done.status, "a.py: memory ran out" in done.err) == (2, True)
