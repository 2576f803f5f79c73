"""The manual's story, and what the report tells a program."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_story_in_the_manual_runs_as_told(folder, commit, cli):
    shutil.copytree(ROOT / "examples/checkout", folder({}), dirs_exist_ok=True)
    commit()
    page = (ROOT / "docs/retire.md").read_text()
    steps = re.findall(r"```console\n\$ migrate (.*)\n([^$]*?)```\n", page)
    assert len(steps) == 3
    for command, told in steps:
        done = cli(command)
        assert done.status == 0, done.out + done.err
        assert set(told.splitlines()) <= set(done.out.splitlines())
    assert re.findall(r"```python\n(.*?)```", page, re.S)[1] in Path("shop/pricing.py").read_text()


def test_check_lists_the_reads_and_writes_nothing(folder, cli, snapshot):
    folder({"app.py": "FAST = True\nSLOW = not FAST\nprint(1 if SLOW else 2)\n", "a.md": "FAST\n"})
    before = snapshot()
    done = cli("retire FAST True --check --format json")
    assert (done.status, snapshot()) == (1, before)
    assert done.json["folded"] == [{"path": "app.py", "line": 2}]
    assert done.json["followed"] == [{"symbol": "app:SLOW", "value": "False"}]
    assert {row["symbol"] for row in done.json["removed"]} == {"app:FAST", "app:SLOW"}
    assert done.json["mentions"] == [{"path": "a.md", "line": 1}]
