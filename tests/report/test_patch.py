import os
import random

import pytest

from migrate.api import FileChange, Plan, Report, diff, open_project

LONG = b"".join(b"line %d\n" % (number % 7) for number in range(5000))
EDITS = {
    "crlf": (b"a\r\nb\r\n", b"a\r\nc\r\n"),
    "old mac": (b"a\rb\r", b"a\rc\r"),
    "no final newline": (b"a\nb", b"c\nb"),
    "gains a newline": (b"a", b"a\n"),
    "latin-1 é": (b"\xe9\x0c\x85 a\n", b"\xe9\x0c\x85 b\n"),
    'tab\t"quote"\\ and\nnewline': (b"-- a\n", b"++ b\n"),
    os.fsdecode(b"not utf-8 \xff"): (b"a\n", b"b\n"),
    "utf-16": ("a\nb\n".encode("utf-16"), "a\nc\n".encode("utf-16")),
    "long": (LONG, LONG.replace(b"line 3", b"LINE 3")),
    "emptied": (b"a\n", b""),
    "deep/new file": (None, b"a\n"),
    "new empty": (None, b""),
    "deleted file": (b"a\n", None),
    "deleted empty": (b"", None),
}


@pytest.fixture
def check(folder, run_git, snapshot):
    def applies(changes, root="."):
        folder({f"{root}/{c.path}": c.before for c in changes if c.before is not None})
        run_git("init", "-q")
        os.chdir(root)
        run_git("apply", stdin=diff(open_project("."), Plan(Report("", ""), tuple(changes))))
        assert snapshot() == {c.path: c.after for c in changes if c.after is not None}

    return applies


@pytest.mark.parametrize("root", [".", "sub folder"])
def test_git_applies_every_kind_of_edit(check, root):
    check([FileChange(path, *versions) for path, versions in EDITS.items()], root)


def test_a_moved_file_keeps_its_mode(check, folder):
    (folder({"a b": "x\n"}) / "a b").chmod(0o755)
    moved = [FileChange("a b", b"x\n", None), FileChange("p/c d", None, b"y\n", "a b")]
    check([*moved, FileChange("e", b"", None), FileChange("p/e", None, b"", "e")])
    assert os.access("p/c d", os.X_OK)


def test_git_applies_random_edits(check):
    chance = random.Random(0)

    def text():
        return b"".join(chance.choices([b"a\n", b"b\r\n", b"\n", b"\\", b"@@ "], k=30))

    check([FileChange(f"{number}.py", text(), text()) for number in range(100)])
