"""docs/aliases.md shows the code that `rename --alias` really writes."""

import ast
import re
from pathlib import Path

from codemods.aliases.templates import HELPERS

PAGE = (Path(__file__).parents[2] / "docs/aliases.md").read_text("utf-8")
EXAMPLES = re.findall(r"`migrate ([^`\n]+)`\n\n```diff\n(.*?)```", PAGE, re.DOTALL)
HELPER = re.compile(rf"(?:def|class) (?:{'|'.join(HELPERS)})\b|_Decorated =")


def side(diff, dropped):
    return "".join(f"{line[1:]}\n" for line in diff.splitlines() if line[:1] != dropped)


def statements(text):
    """The text of each top-level statement, imports aside."""
    lines = text.splitlines()
    for node in ast.parse(text).body:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        if not isinstance(node, ast.Import | ast.ImportFrom):
            yield "\n".join(lines[first - 1 : node.end_lineno])


def test_the_examples_are_what_is_written(folder, cli, snapshot):
    assert len(EXAMPLES) == PAGE.count("\n### ")
    for command, diff in EXAMPLES:
        folder({"lib.py": side(diff, "+")})
        assert cli(command).status == 0
        written = statements(snapshot()["lib.py"].decode())
        shown = [code for code in written if not HELPER.match(code)]
        assert shown == list(statements(side(diff, "-")))


def test_the_example_of_a_package_is_what_is_written(folder, cli, snapshot):
    folder({"shop/__init__.py": "import shop.limits\n", "shop/limits.py": "MAX_BS = 8\n"})
    assert cli("rename bs req --alias --remove-in 2.0").status == 0
    shown = re.search(r"## Helpers.*?```python\n(.*?)```", PAGE, re.DOTALL)[1]
    assert snapshot()["shop/limits.py"].decode().endswith(shown)
