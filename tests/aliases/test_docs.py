"""docs/aliases.md shows the code that `rename --alias` really writes."""

import ast
import re
from pathlib import Path

from codemods.aliases.templates import HELPERS

PAGE = (Path(__file__).parents[2] / "docs/aliases.md").read_text("utf-8")
EXAMPLES = re.findall(r"`migrate ([^`\n]+)`\n\n```diff\n(.*?)```", PAGE, re.DOTALL)


def side(diff, dropped):
    return "".join(f"{line[1:]}\n" for line in diff.splitlines() if line[:1] != dropped)


def statements(text):
    """The text of each top-level statement, imports aside."""
    lines = text.splitlines()
    for node in ast.parse(text).body:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        if not isinstance(node, ast.Import | ast.ImportFrom):
            yield "\n".join(lines[first - 1 : node.end_lineno])


def test_the_examples_and_helpers_are_what_is_written(folder, cli, snapshot):
    helpers = {}
    assert len(EXAMPLES) == PAGE.count("\n### ")
    for command, diff in EXAMPLES:
        folder({"lib.py": side(diff, "+")})
        assert cli(command).status == 0
        shown = []
        for code in statements(snapshot()["lib.py"].decode()):
            name = re.match(r"(?:def |class )?(\w*)", code)[1]
            helpers.setdefault(name, code) if name in HELPERS else shown.append(code)
        assert shown == list(statements(side(diff, "-")))
    listed = re.search(r"## Helpers.*```python\n(.*?)```", PAGE, re.DOTALL)[1]
    assert list(statements(listed)) == [helpers[name] for name in HELPERS if name in helpers]
