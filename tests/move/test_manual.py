"""The examples in docs/move.md give what the page shows."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2].joinpath("docs", "move.md").read_text("utf-8")


def files_in(text):
    return dict(re.findall(r"(?s)```python\n# (\S+)\n(.*?)```", text))


def replayed(section, folder, cli):
    """The command's result, and the files that the page shows after it."""
    text = PAGE.partition(f"## {section}\n")[2].partition("\n## ")[0]
    before, command, shown, after = re.split(r"(?s)```console\n\$ migrate (.*?)\n(.*?)```", text)
    folder({path: f"# {path}\n{code}" for path, code in files_in(before).items()})
    done = cli(command)
    assert set(shown.splitlines()) - {"  ..."} <= set(done.out.splitlines())
    return done, files_in(after)


def test_the_worked_split(folder, cli, snapshot):
    folder({"shop/__init__.py": ""})
    done, shown = replayed("Splitting a module", folder, cli)
    assert done.status == 0
    files = {path: data.decode() for path, data in snapshot().items() if data}
    assert {path: code.removeprefix(f"# {path}\n") for path, code in files.items()} == shown


def test_the_refusal(folder, cli):
    assert replayed("Refusals", folder, cli)[0].status == 3
