import json
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import runtime
from runtime.cli import main


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("trace") / "trace.json"
    assert main(["trace", "--quick", "--output", str(path)]) == 0
    return path


@pytest.fixture
def diff_after(recorded, command, tmp_path):
    def diff(edit):
        content = json.loads(recorded.read_text())
        edit(content)
        (tmp_path / "edited.json").write_text(json.dumps(content))
        return command("diff", recorded, tmp_path / "edited.json")

    return diff


def test_a_renamed_copy_in_a_new_process_gives_the_same_trace(recorded, command, tmp_path):
    copy = shutil.copytree(Path(runtime.__file__).parent, tmp_path / "fork")
    for source in copy.rglob("*.py"):
        source.write_text(source.read_text().replace("num_tokens_per_req", "row_count"))
    arguments = [sys.executable, "-m", "fork", "trace", "--quick", "--output", "fork.json"]
    subprocess.run(arguments, cwd=tmp_path, check=True)
    assert (tmp_path / "fork.json").read_bytes() == recorded.read_bytes()
    status, out, _ = command("diff", recorded, tmp_path / "fork.json")
    assert status == 0 and out.startswith("identical: ")


def test_one_workload_alone_gives_the_steps_that_it_has_among_all(recorded, command, tmp_path):
    alone = tmp_path / "alone.json"
    assert command("trace", "--quick", "--workload", "ngram", "--output", alone)[0] == 0
    assert command("diff", recorded, alone, "--workload", "ngram")[0] == 0
    assert command("diff", recorded, alone)[0] == 1
    status, _, errors = command("diff", recorded, alone, "--workload", "mtp")
    assert status == 2 and "no workload is named 'mtp'" in errors


def test_a_trace_covers_every_method_and_names_its_environment(recorded):
    content = json.loads(recorded.read_text())
    assert {"device", "dtype", "torch"} <= set(content["environment"])
    methods = "plain standalone eagle mtp frozen-kv-mtp suffix ngram"
    assert list(content["workloads"]) == methods.split()
    assert content["workloads"]["mtp"]["capture sizes"] == [4, 16]


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [("tokens", [1], "tokens"), ("logits", ["0"], "logits"), ("accepted", 9, "accepted length")],
)
def test_diff_names_the_first_step_that_differs(diff_after, key, value, expected):
    def edit(content):
        for step in content["workloads"]["mtp"]["steps"][2:]:
            step["requests"][0][key] = value

    status, out, _ = diff_after(edit)
    assert status == 1
    assert out.startswith(f"differs: workload mtp, step 2: request 0, {expected} ")


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda workloads: workloads.pop("ngram"), "workload ngram: only in the first trace"),
        (lambda workloads: workloads["mtp"]["steps"].pop(), "only in the first trace"),
        (lambda workloads: workloads["mtp"]["capture sizes"].append(64), "capture sizes"),
        (lambda workloads: workloads["mtp"]["steps"][1]["requests"].pop(), "step 1: a batch of"),
        (
            lambda workloads: workloads["mtp"]["steps"][0].update({"captured size": None}),
            "step 0: captured size 4 against eager",
        ),
    ],
)
def test_diff_sees_a_change_of_shape(diff_after, edit, expected):
    status, out, _ = diff_after(lambda content: edit(content["workloads"]))
    assert status == 1 and expected in out


def test_another_environment_is_a_note(diff_after):
    status, out, _ = diff_after(lambda content: content["environment"].update(torch="0.1"))
    assert status == 0 and "against 0.1" in out


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"version": 2}, "has version 2"),
        ({"format": "other"}, "not a trace"),
        ({"workloads": {}}, "no steps"),
        ({"workloads": {"plain": {"steps": 3}}}, "damaged"),
    ],
)
def test_diff_refuses_a_bad_trace(diff_after, change, expected):
    status, _, err = diff_after(lambda content: content.update(change))
    assert status == 2 and "edited.json" in err and expected in err


def test_diff_refuses_a_missing_or_truncated_file(recorded, command, tmp_path):
    (tmp_path / "cut.json").write_bytes(recorded.read_bytes()[:500])
    assert command("diff", recorded, tmp_path / "cut.json")[0] == 2
    assert command("diff", tmp_path / "absent.json", recorded)[0] == 2


def test_without_torch_diff_works_and_the_rest_names_the_extra(recorded):
    def run(*arguments):
        program = "import sys; sys.modules['torch'] = None\n"
        program += "from runtime.cli import main; sys.exit(main())"
        call = [sys.executable, "-c", program, *arguments]
        return subprocess.run(call, capture_output=True, text=True)

    assert run("diff", recorded, recorded).returncode == 0
    refused = run("generate")
    assert refused.returncode == 2 and "`runtime` extra" in refused.stderr
    assert "install" in refused.stderr and "'torch>=2.11'" in refused.stderr


def test_the_hint_for_a_missing_extra_names_all_of_it(command, monkeypatch):
    monkeypatch.setattr("runtime.cli.find_spec", lambda package: None)
    monkeypatch.setattr(sys, "platform", "linux")
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extra = {line.partition(";")[0] for line in project["optional-dependencies"]["runtime"]}
    hint = shlex.split(command("generate")[2].splitlines()[-1])
    assert hint[:5] == ["uv", "pip", "install", "--python", sys.executable]
    assert set(hint[5:]) == extra
