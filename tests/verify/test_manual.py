"""The examples in docs/verify.md and docs/ci.md do what they say."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"))


def test_the_commands_print_what_is_shown(folder, commit, run_git, cli):
    base, head = blocks("verify.md", "python")[:2]
    folder({"sizes.py": base})
    commit()
    run_git("switch", "-qc", "topic")
    folder({"sizes.py": head})
    sessions = [block.partition("\n") for block in blocks("verify.md", "console")]
    assert len(sessions) == 3
    for command, _, shown in sessions:
        assert cli(command.removeprefix("$ migrate ")).out == shown


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_ids_come_only_from_unedited_reviews_of_those_who_can_push():
    workflow = next(block for block in blocks("ci.md", "yaml") if "IDS:" in block)
    program = re.search(r"(?s)IDS: \|\n(.*?)\n +run:", workflow)[1]
    reviews = [
        ("Fine.\naccept aaaaaaaaaaaa\naccept bbbbbbbbbbbb", None, True),
        ("accept cccccccccccc", "2026-01-01", True),
        ("accept dddddddddddd", None, False),
    ]
    keys = "body", "lastEditedAt", "authorCanPushToRepository"
    nodes = [dict(zip(keys, review, strict=True)) for review in reviews]
    answer = json.dumps({"data": {"resource": {"reviews": {"nodes": nodes}}}})
    done = subprocess.run(["jq", "-r", program], input=answer, capture_output=True, text=True)
    assert done.stdout == "ids=aaaaaaaaaaaa bbbbbbbbbbbb\n"
