"""Each program in docs/rename.md gets the report that the page shows, and its way out works."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs/rename.md").read_text("utf-8")
EXAMPLES = re.findall(
    r"(?s)```python\n(.*?)```\n\n```console\n\$ migrate (.*?)\n(.*?)```(.*?)\n#", PAGE
)


def test_every_program_is_an_example():
    assert len(EXAMPLES) == PAGE.count("```python")


@pytest.mark.parametrize(
    ("source", "command", "shown", "advice"), EXAMPLES, ids=[e[1] for e in EXAMPLES]
)
def test_example(source, command, shown, advice, folder, cli):
    folder({"main.py": source})
    done = cli(f"{command} --diff")
    assert set(shown.splitlines()) <= set((done.out + done.err).splitlines())
    assert done.status == (0 if "note[" in shown else 3)
    for flag in re.findall(r"`(--(?:follow|leave) main.py:\d+)`", advice):
        settled = cli(f"{command} --diff {flag}")
        assert settled.status == 0
        assert "unused-option" not in settled.err


def test_the_example_outside_python(folder, cli, snapshot):
    command, patch = re.search(
        r"(?s)\$ migrate ([^\n]*) --diff\n```\n\n```diff\n(.*?)```", PAGE
    ).groups()
    files = dict(part.split("\n", 1) for part in patch.split("--- a/")[1:])
    before, after = (
        {path: "".join(re.findall(rf"(?m)^[ {sign}](.*\n)", text)) for path, text in files.items()}
        for sign in "-+"
    )
    folder(before)
    refused = cli(command.replace("--everywhere", "--strings"))
    assert refused.status == 3
    assert re.findall(r"(\S+:\d+): the \w+ `", refused.out) == [
        "launch.sh:1",
        "launch.sh:1",
        "serve.json:1",
    ]
    assert cli(command).status == 0
    assert snapshot() == {path: text.encode() for path, text in after.items()}
