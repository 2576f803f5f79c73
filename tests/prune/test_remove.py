"""The removal codemod. In each source, whatever is named `gone...` goes."""

import ast
import random
from pathlib import Path

import black
import pytest

from codemods.remove import Removals, blocks, remove


def pruned(source, goes=lambda name: name.lower().startswith("gone")):
    tree, removals = ast.parse(source), Removals()
    pending = list(tree.body)
    for statement in pending:
        name = getattr(statement, "name", None)
        if isinstance(statement, ast.Assign):
            name = getattr(statement.targets[0], "id", None)
        if isinstance(statement, ast.Import | ast.ImportFrom):
            removals.imported.update(alias for alias in statement.names if goes(alias.name))
            removals.marked.update(a for a in statement.names if a.name.startswith("effect"))
        elif name == "__all__":
            removals.strings[statement.value] = {
                item.value for item in statement.value.elts if goes(item.value)
            }
        elif name and goes(name):
            removals.statements.add(statement)
        elif not isinstance(statement, ast.FunctionDef):
            pending += [inner for block in blocks(statement) for inner in block]
    return remove(source, tree, removals)


LONG = "a_package.with_a_module.whose_name_leaves_no_room_for.any_comment"
CASES = {
    "header stays": ("# Billing.\ndef gone():\n    pass\n\n\nx = 1\n", "# Billing.\n\nx = 1\n"),
    "own comments go": (
        "x = 1\n\n\n# Its own.\n@cache\ndef gone():\n    pass\n    # Inside.\n\n\n# Next.\ny = 2\n",
        "x = 1\n\n\n# Next.\ny = 2\n",
    ),
    "banner stays": (
        "x = 1\n\n# ---- Old ----\n# Its own.\ngone = 2\n\ny = 3\n",
        "x = 1\n\n# ---- Old ----\n\ny = 3\n",
    ),
    "heading of a group stays": (
        "x = 1\n\n# Limits.\ngone = 2\ny = 3\n",
        "x = 1\n\n# Limits.\ny = 3\n",
    ),
    "docstring of a constant goes": ('x = 1\ngone = 2\n"""Two."""\n', "x = 1\n"),
    "emptied class": ("class A:\n\n    def gone(self):\n        pass\n", "class A:\n    pass\n"),
    "emptied else": ("if a:\n    x = 1\nelse:\n    gone = 2\ny = 3\n", "if a:\n    x = 1\ny = 3\n"),
    "emptied line": ("if a: gone = 1\nelse: x = 2\n", "if a: pass\nelse: x = 2\n"),
    "semicolons": ("import gone; import a; import gone_too  # Why.\n", "import a  # Why.\n"),
    "tabs, CRLF and no last line end": (
        "class A:\r\n\tdef gone(self):\r\n\t\tpass\r\n\r\n\tdef f(self):\r\n\t\tpass",
        "class A:\r\n\tdef f(self):\r\n\t\tpass",
    ),
    "wide characters": ('x = "é"; gone = "批"; y = 1\n', 'x = "é"; y = 1\n'),
    "names with comments": (
        "from m import (  # Head.\n    a,  # A.\n    gone,  # Gone.\n    b,\n    gone_too,\n)\n",
        "from m import (  # Head.\n    a,  # A.\n    b,\n)\n",
    ),
    "hanging names": ("from m import (a,\n               gone, b)\n", "from m import a, b\n"),
    "backslash": ("from m import a, \\\n    gone\n", "from m import a\n"),
    "last of a tuple": ('__all__ = "a", "gone"\n', '__all__ = "a",\n'),
    "emptied exports": ('__all__ = [\n    "gone",\n]\n', "__all__ = []\n"),
    "marked": (
        "from m import effect  # noqa: E402\n",
        "from m import effect  # noqa: F401, E402\n",
    ),
    "marked without room": (
        f"from {LONG} import effect\n",
        f"from {LONG} import (\n    effect,  # noqa: F401\n)\n",
    ),
}


@pytest.mark.parametrize(("before", "after"), CASES.values(), ids=CASES)
def test_layout(before, after):
    assert pruned(before) == after


@pytest.mark.parametrize("seed", range(6))
def test_black_has_nothing_to_change(seed):
    """Random removals from real modules: this project's own."""
    chance = random.Random(seed)
    modules = sorted(Path(__file__).parents[2].glob("migrate/workspace/*.py"))
    source = black.format_str(chance.choice(modules).read_text("utf-8"), mode=black.Mode())
    after = pruned(source, lambda name: chance.random() < 0.4)
    assert black.format_str(after, mode=black.Mode()) == after
