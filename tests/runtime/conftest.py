"""The runtime's tests run on the GPU where there is one, else on the CPU."""

import json
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

import runtime

if find_spec("torch") is None:
    collect_ignore_glob = ["test_*.py"]
else:
    import torch

    # Triton picks its interpreter when first imported, so test_interpreter.py starts a new process.
    if not torch.cuda.is_available() and not os.environ.get("TRITON_INTERPRET"):
        collect_ignore = ["test_kernels.py"]

TINY = Path(runtime.__file__).with_name("tiny")


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def model():
    from runtime.model import load_model

    return load_model()


@pytest.fixture(scope="session")
def encode(model):
    return lambda text: model.checkpoint.tokenizer.encode(text).ids


@pytest.fixture
def model_folder(tmp_path):
    """`model_folder(**settings)` copies the embedded model, with these changes to its config."""

    def copy(**settings):
        folder = tmp_path / "model"
        shutil.copytree(TINY, folder, ignore=lambda _, names: [n for n in names if "." not in n])
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | settings))
        return folder

    return copy


@pytest.fixture
def command(capsys):
    """`command("generate", ...)` gives the exit status, stdout and stderr."""
    from runtime.cli import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run
