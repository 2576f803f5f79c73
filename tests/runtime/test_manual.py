"""The manual's examples do what they say."""

import re
from pathlib import Path

from runtime.request import Request
from runtime.trace import read_trace

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language):
    return re.search(rf"(?s)```{language}\n(.*?)```", (DOCS / page).read_text())[1]


def test_the_capture_table(command):
    call, _, output = example("runtime.md", "console").partition("\n")
    assert command(*call.split()[4:])[:2] == (0, output)


def test_the_trace_format(tmp_path):
    (tmp_path / "trace.json").write_text(example("runtime.md", "json"))
    assert read_trace(tmp_path / "trace.json").num_steps == 1


def test_the_python_example():
    names = {}
    exec(example("runtime.md", "python"), names)
    assert names["text"].startswith(", a small fox")


def test_the_plugin_example():
    names = {}
    exec(example("runtime-design.md", "python"), names)
    assert len(names["engine"].generate([Request([0], 3)])[0].tokens) == 3
