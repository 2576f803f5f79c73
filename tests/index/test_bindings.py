"""Which of a variable's bindings a read may get."""

import pytest

from migrate.index.extract import extract
from migrate.index.facts import line_of, position
from migrate.index.file import File
from migrate.syntax.parse import parse


def indexed(code):
    return File("m.py", extract(parse(code), code))


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("x = a\nx = b\nx\n", [2]),
        ("x = a\nif c:\n    x = b\nx\n", [1, 3]),
        ("x = a\nwhile x:\n    x = b\n", [1, 3]),
        ("x = a\nfor _ in c:\n    x\n    x = b\n", [1, 4]),
        ("x = a\nfor x in c:\n    x\n    x = b\n", [2]),
    ],
)
def test_reaching_bindings(code, lines):
    file = indexed(code)
    (read,) = file.facts.names["x"]
    assert [line_of(b.at) for b in file.reaching(file.bindings_of("x", 0), 0, read)] == lines


def test_deletions_count_and_declarations_do_not():
    file = indexed("def f():\n    global x\n    del x\nx: int\nx = a\ndel (x, y)\n")
    found = [(b.kind, line_of(b.at), b.from_inner) for b in file.bindings_of("x", 0)]
    assert found == [("assign", 5, False), ("delete", 6, False), ("delete", 3, True)]


def test_a_binding_is_found_by_its_position():
    file = indexed("x = 1\ndef f(x):\n    return x\n")
    assert file.bound_between("x", position(2, 0), position(3, 0)).symbol.scope == 1
    assert file.bound_between("x", position(3, 0), position(4, 0)) is None


def test_imports_for_type_checkers():
    file = indexed("import a\nif TYPE_CHECKING:\n    import b\n    def f():\n        import c\n")
    assert [entry.module for entry in file.facts.imports if entry.typing_only] == ["b"]
