"""The commands as a user types them, with good models and bad."""

import json
import sys
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import runtime
from runtime.engine import Engine

TINY = Path(runtime.__file__).with_name("tiny")


def outputs(command, *arguments):
    status, out, err = command("generate", "--max-new-tokens", 8, "--format", "json", *arguments)
    assert status == 0, err
    return json.loads(out)["outputs"]


def test_generate_needs_no_arguments_but_takes_any_text(command):
    assert command("generate", "--max-new-tokens", 2)[:2] == (0, "Once upon a time, a\n")
    prompts = ["", "naïve 🦊 [bold]\r\n"]
    assert [each["prompt"] for each in outputs(command, *prompts)] == prompts


def test_options_for_speed_leave_the_text_as_it_is(command):
    sampling = ["The", "Ada was", "--temperature", 1, "--seed", 7]
    expected = outputs(command, *sampling, "--eager")
    assert outputs(command, *sampling, "--method", "eagle", "--sizes", "3") == expected
    (first, _) = outputs(command, *sampling, "--stop-token", expected[0]["tokens"][0])
    assert (first["tokens"], first["finish"]) == (expected[0]["tokens"][:1], "stop")


@pytest.mark.parametrize("option", [("--top-k", 1), ("--top-p", 0.001)])
def test_truncating_to_one_token_is_greedy(command, option):
    hot = "--temperature", 3
    assert outputs(command, *hot, *option) == outputs(command) != outputs(command, *hot)


def test_a_terminal_gets_the_same_text_as_it_comes(command, monkeypatch):
    # So hot that it draws single bytes, of whole characters and of broken ones.
    arguments = "generate", "The", "é", "--temperature", 50, "--max-new-tokens", 30
    whole = command(*arguments)[1]
    events, step = [], Engine.step
    monkeypatch.setattr(Engine, "step", lambda self: events.append("step") or step(self))
    monkeypatch.setattr(sys.stdout, "flush", lambda: events.append("flush"))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert command(*arguments)[1] == whole
    assert " ".join(events).count("step flush") == events.count("step") > 10


def test_the_embedded_model_fits_its_budget():
    files = TINY.rglob("*.*")
    assert sum(file.stat().st_size for file in files) < 3_000_000


def test_sharded_weights_with_a_head_of_their_own(command, model_folder):
    folder = model_folder(tie_word_embeddings=False)
    weights = load_file(folder / "model.safetensors")
    head = {"lm_head.weight": weights["model.embed_tokens.weight"].roll(1, dims=0)}
    (folder / "model.safetensors").rename(folder / "model-00001-of-00002.safetensors")
    save_file(head, folder / "model-00002-of-00002.safetensors")
    tied, untied = outputs(command)[0], outputs(command, "--model", folder)[0]
    assert untied["tokens"][0] == tied["tokens"][0] + 1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"model_type": "gpt2"}, "the model type 'gpt2' is not supported"),
        ({"attention_bias": True}, "model.layers.0.self_attn.q_proj.bias is missing"),
        ({"model_type": "qwen3_moe"}, "the runtime runs llama, mistral, qwen2, qwen3"),
        ({"eos_token_id": "</s>"}, "'eos_token_id' must hold token ids"),
        ({"hidden_act": "gelu"}, "the activation 'gelu'"),
        ({"quantization_config": {"bits": 4}}, "'quantization_config'"),
        ({"rope_scaling": {"rope_type": "yarn"}}, "the RoPE scaling 'yarn'"),
        ({"rope_parameters": {"rope_type": "llama3"}}, "the setting 'factor' is missing"),
        ({"hidden_size": "big"}, "'hidden_size' must be a positive whole number"),
        ({"intermediate_size": 64}, "has the shape (256, 128), but config.json implies (64, 128)"),
        ({"num_hidden_layers": 4}, "model.layers.3.input_layernorm.weight is missing"),
        ({"model_type": "mistral", "sliding_window": 64}, "the model allows 64"),
    ],
)
def test_an_unsupported_model(command, model_folder, settings, expected):
    status, _, err = command("generate", "--model", model_folder(**settings))
    assert status == 2 and expected in err


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_a_damaged_file_is_named(command, model_folder, name):
    folder = model_folder()
    (folder / name).write_bytes((folder / name).read_bytes()[:100])
    status, _, err = command("generate", "--model", folder)
    assert status == 2 and f"cannot read {name}" in err


def test_a_pickle_is_never_loaded(command, model_folder):
    folder = model_folder()
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    status, _, err = command("generate", "--model", folder)
    assert status == 2 and "never loaded" in err


def test_a_missing_or_unfit_draft(command, model_folder):
    folder = model_folder()
    status, _, err = command("generate", "--model", folder, "--method", "mtp")
    assert status == 2 and "comes with no draft for mtp" in err
    narrow = TINY / "standalone"
    status, _, err = command("generate", "--method", "mtp", "--draft-model", narrow)
    assert status == 2 and "is not a head for" in err
    status, _, err = command("generate", "--draft-model", "random:llama-3.2-1b")
    assert status == 2 and "their vocabularies" in err


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("generate --max-new-tokens 5000", "the prompt is too long"),
        ("generate --kv-cache-tokens 16", "the KV cache is too small"),
        ("generate --max-context 5000", "allows at most 2048"),
        ("generate --max-batch-size 0", "at least 1"),
        ("generate --sizes 1,x", "expected numbers"),
        ("generate --method medusa", "choose from standalone, eagle"),
        ("generate --method mtp --num-speculative-tokens 0", "at least 1"),
        ("generate --method mtp --draft-steps 2", "cannot draft 3 tokens"),
        ("generate --method ngram --draft-top-k 2", "takes no top-k"),
        ("generate --num-speculative-tokens 2", "need --method"),
        ("generate --model ./absent", "not a folder"),
        ("generate --model random:huge", "the known shapes are"),
        ("generate --top-k -1", "top-k must be"),
        ("generate --top-p 0", "top-p must be above 0"),
        ("generate --chat", "the embedded model has no chat template"),
        ("bench --prompt-lengths 0", "at least 1"),
        ("bench --prompt-lengths 9000000 --no-transformers", "not for one of 9000000"),
        ("check --batch-size 1", "at least 2"),
        ("capture-sizes --num-speculative-tokens -1", "negative"),
        ("bench --batch-sizes 0", "at least 1"),
    ],
)
def test_a_wrong_call_exits_2_with_the_reason(command, arguments, expected):
    status, out, err = command(*arguments.split())
    assert (status, out) == (2, "")
    assert expected in err


def test_bench_reports_steps_and_methods(command, monkeypatch):
    monkeypatch.setattr("runtime.bench.engine.PROMPT_TOKENS", 4)
    monkeypatch.setattr("runtime.bench.engine.NEW_TOKENS", 6)
    monkeypatch.setattr("runtime.bench.engine._STORIES", 1)
    options = ["--model", TINY, "--batch-sizes", 2, "--prompt-lengths", 20, "--no-transformers"]
    status, out, _ = command("bench", *options)
    assert status == 0 and "verifying 4 draft tokens" in out
    rows = {line.split()[0]: line.split() for line in out.splitlines() if line}
    assert len(rows["20"]) == 3 and "a whole eagle step with 7 draft tokens" in out
    assert rows["plain"][-2:] == ["1.00", "1.00"]
    assert float(rows["mtp"][-1]) > 1
