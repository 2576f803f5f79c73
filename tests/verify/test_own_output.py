"""Whatever rename, aliases --expire and prune-dead write must pass the gate."""

import shlex
import tomllib
from pathlib import Path

import pytest

from tests.test_cases import skip_without

WRITERS = ("rename", "move", "aliases", "prune-dead")
OVERRULING = ("--force", "--follow", "--leave")
# The gate leaves these to a person, and docs/verify.md says so.
LEFT_TO_A_PERSON = {
    "stale-uses-after-a-merge",  # code that failed now works, which is a change of behaviour
    "example-in-a-document",  # rename warns that it leaves the example
    "assertion-that-may-be-either",  # rename warns that the mock may stand for a library
    "sliced-off",  # the gate does not tell the items of a tuple apart
    "before-a-star",
    "attrs-private-field",  # a library derives another name from the renamed one
    "attrs-private-field-by-words",
    "attrs-field-made-private",
    "attrs-field-made-public",
    "hydra-keyword",
    "copy-of-the-environment",  # nothing shows the gate that the string is a variable or a flag
    "variable-that-a-library-reads",
    "shorthand-for-add-argument",
    "key-of-the-programs-own-dict",  # only strings change, so nothing shows that it is a rename
    "keys-of-two-dicts",
    "hyphen-or-minus",
    "vendored-parser-stays-whole",  # the vendored string may as well be a use that was missed
    "extension-named-by-the-build",  # the module is not built, so its import cannot be followed
}


def commands(case):
    return [case["run"]] if isinstance(case["run"], str) else case["run"]


CASES = [
    pytest.param(case, id=f"{file.stem}/{case['name']}")
    for file in sorted((Path(__file__).parents[1] / "cases").rglob("*.toml"))
    for case in tomllib.loads(file.read_text("utf-8"))["case"]
    if "change" not in case
    and case.get("exit", [0]) == [0]
    and commands(case)[-1].startswith(WRITERS)
    and not any(word in commands(case)[-1] for word in (*OVERRULING, "--check", "--diff"))
]


def matching_options(words, files):
    options = []
    if {"--strings", "--everywhere"} & set(words) or any(
        "strings = true" in text for text in files.values()
    ):
        options.append("--strings")
    if "--api" in words:
        options += ["--api", words[words.index("--api") + 1]]
    is_sweep = words[0] == "prune-dead" and all(
        w.startswith("-") or w in options for w in words[1:]
    )
    if not is_sweep and "--alias" not in words:
        options.append("--allow-api-break")
    return options


@pytest.mark.parametrize("case", CASES)
def test_it_passes_the_gate(case, folder, cli, commit, monkeypatch):
    skip_without(case.get("needs", ()))
    newline, encoding = case.get("newline", "\n"), case.get("encoding", "utf-8")
    files = {p: text.replace("\n", newline).encode(encoding) for p, text in case["files"].items()}
    root = folder(files)
    folder({f"../outside/{path}": text for path, text in case.get("outside", {}).items()})
    monkeypatch.setenv("PYTHONPATH", str(root.with_name("outside")))
    for command in commands(case):
        commit()
        assert cli(command).status == 0
        done = cli(["verify", "HEAD", *matching_options(shlex.split(command), case["files"])])
        expected = int(case["name"] in LEFT_TO_A_PERSON)
        assert done.status == expected, f"{command}\n{done.out}{done.err}"
