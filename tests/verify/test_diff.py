"""`verify --diff` prints what is left once the mechanical steps are made, and nothing else."""

from pathlib import Path

import pytest

from migrate import api

SIZES = '''\
"""Sizes."""

import math

MAX_BS = 8


def pages(items, max_bs):
    # Round up.
    count = math.ceil(items / max_bs)
    if count > MAX_BS:
        count = MAX_BS
    return count


def label(items):
    return f"{pages(items, 2)} pages"
'''
APP = "from sizes import label\n\nprint(label(3))\n"


def renamed(text):
    return text.replace("max_bs", "max_req").replace("MAX_BS", "MAX_REQ")


def changes(patch):
    lines = patch.splitlines()
    return [s for s in lines if s[:1] in "+-" and s[1:].strip() and s[:3] not in ("+++", "---")]


@pytest.fixture
def left(folder, commit, cli, run_git):
    """`left(files)` gives the patch's changed lines, and checks that the rest is mechanical."""

    def of(files, base=None, options=""):
        folder(base or {"sizes.py": SIZES, "app.py": APP})
        commit()
        folder(files)
        done = cli(f"verify HEAD --diff {options}")
        assert done.status == 1, done.err
        run_git("apply", "-R", stdin=done.raw)
        again = cli(f"verify HEAD --diff {options}")
        assert (again.status, again.out) == (0, ""), again.err
        return changes(done.out)

    return of


CAP = ["    if count > MAX_REQ:", "        count = MAX_REQ"]
EDITS = [  # the lines that go, and those that come
    (CAP[:1], ["    if count >= MAX_REQ:"]),
    (["    return count"], ["    count += 1", "    return count"]),
    ([*CAP, "    return count"], ["    return count or MAX_REQ"]),
    (CAP[1:], [CAP[1], "    else:", "        count = 0"]),
    (CAP[1:], ["        count = MAX_REQ; print(count)"]),
    (["    count = math.ceil(items / max_req)"], ["    count = math.floor(items / max_req)"]),
]


@pytest.mark.parametrize(("old", "new"), EDITS)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_edit_among_renames_and_comments(left, old, new, ending):
    edited = renamed(SIZES).replace("\n".join(old), "\n".join(new))
    edited = edited.replace("Round up", "Whole pages")
    edited = edited.replace(
        'f"{pages(items, 2)} pages"', "(\n        f'{pages(items, 2)} pages'\n    )"
    )
    base = {"sizes.py": SIZES.replace("\n", ending), "app.py": APP}
    expected = [f"-{s}" for s in old if s not in new] + [f"+{s}" for s in new if s not in old]
    assert left({"sizes.py": edited.replace("\n", ending)}, base) == expected


def test_a_moved_function_shows_as_its_edited_line(left):
    start, rest = SIZES.split("def label")
    moved = "from sizes import pages\n\n\ndef label" + rest.replace(", 2)", ", 3)")
    files = {"sizes.py": start, "text.py": moved, "app.py": APP.replace("sizes", "text")}
    assert left(files) == [
        '-    return f"{pages(items, 2)} pages"',
        '+    return f"{pages(items, 3)} pages"',
    ]


def test_a_small_function_that_is_renamed_throughout(left):
    base = {"a.py": "def bs_list(max_bs):\n    return range(8, max_bs, 8)\n\n\nbs_list(9)\n"}
    files = {"a.py": base["a.py"].replace("bs", "req").replace(", 8)", ", 16)")}
    assert left(files, base) == [
        "-    return range(8, max_req, 8)",
        "+    return range(8, max_req, 16)",
    ]


def test_imports_go_with_the_code_that_needs_them(left):
    edited = SIZES.replace("import math", "from rounding import up").replace("math.ceil", "up")
    assert left({"sizes.py": edited, "rounding.py": "def up(x):\n    return int(x) + 1\n"}) == [
        "+def up(x):",
        "+    return int(x) + 1",
        "-import math",
        "+from rounding import up",
        "-    count = math.ceil(items / max_bs)",
        "+    count = up(items / max_bs)",
    ]


def test_names_that_are_bound_in_an_edited_statement_are_still_renames(left):
    base = "class Job:\n    def __init__(self, size):\n        self.size = size + 1\n"
    base += (
        "        half = size // 2\n        print(half, self.size)\n\n\nprint(Job(size=1).size)\n"
    )
    head = base.replace("size", "count").replace("half", "part").replace("+ 1", "+ 2")
    head = head.replace("count):", "count=0):").replace("// 2", "// 3")
    assert left({"a.py": head}, {"a.py": base}) == [
        "-    def __init__(self, count):",
        "-        self.count = count + 1",
        "-        part = count // 2",
        "+    def __init__(self, count=0):",
        "+        self.count = count + 2",
        "+        part = count // 3",
    ]


def test_a_missed_use_shows_in_its_untouched_file(left):
    assert left({"sizes.py": SIZES.replace("label", "caption")}) == [
        "-from sizes import caption",
        "+from sizes import label",
        "-print(caption(3))",
        "+print(label(3))",
    ]


def test_aliases_are_no_part_of_it(folder, commit, cli):
    folder({"sizes.py": SIZES, "app.py": APP})
    commit()
    assert cli("rename label caption --alias").status == 0
    folder({"sizes.py": Path("sizes.py").read_text().replace("count > ", "count >= ")})
    done = cli("verify HEAD --diff")
    assert changes(done.out) == ["-    if count > MAX_BS:", "+    if count >= MAX_BS:"]


def test_other_files_show_whole_and_prose_does_not(left):
    base = {"conf.yaml": "size: 1\n", "README.md": "One.\n", "app.py": "print(1)\n"}
    files = {"conf.yaml": "size: 2\n", "README.md": "Two.\n", "new.cfg": "[a]\n"}
    assert left(files, base) == ["-size: 1", "+size: 2", "+[a]"]


def test_modes_and_binary_files_are_named(folder, commit, cli):
    folder({"run.sh": "true\n", "logo.png": b"\0one"})
    commit()
    folder({"logo.png": b"\0two"})
    Path("run.sh").chmod(0o755)
    patch = cli("verify HEAD --diff").out
    assert "Binary files a/logo.png and b/logo.png differ" in patch
    assert "old mode 100644\nnew mode 100755" in patch


def test_reports_lead_with_the_lines_to_read(folder, commit, cli):
    root = folder({"sizes.py": SIZES, "app.py": APP})
    commit()
    folder({"sizes.py": renamed(SIZES)})
    assert cli("verify HEAD").out.startswith(
        "Mechanical: 10 changed lines in 1 file, none to read."
    )
    folder({"app.py": APP.replace("3", "4")})
    headline = "Not mechanical: 12 changed lines in 2 files, 2 to read at 1 place."
    assert cli("verify HEAD").out.startswith(headline)
    assert headline in cli("verify HEAD --format markdown").out.splitlines()[0]
    report = api.verify(root, "HEAD", diff=True)
    assert isinstance(report, api.Report)
    assert (report.data["changed_lines"], report.data["lines_to_read"]) == (12, 2)
    assert report.data["diff"] == cli("verify HEAD --diff").out
