"""Which files of a model's folder count, where several could."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from runtime.checkpoint import open_checkpoint
from runtime.errors import UnsupportedModelError
from runtime.model import load_model

EMBEDDING, HEAD = "model.embed_tokens.weight", "lm_head.weight"
INDEX = "model.safetensors.index.json"


def take_weights(folder):
    weights = {key: each.clone() for key, each in load_file(folder / "model.safetensors").items()}
    (folder / "model.safetensors").unlink()
    return weights


def embedding_in(folder):
    return open_checkpoint(str(folder)).read(EMBEDDING, (640, 128), torch.device("cpu"))


def test_of_two_sets_of_weights_the_index_or_the_config_must_name_one(model_folder):
    folder = model_folder()
    weights = take_weights(folder)
    save_file(weights, folder / "model-1.safetensors")
    save_file({EMBEDDING: -weights[EMBEDDING]}, folder / "model.ema.safetensors")
    with pytest.raises(UnsupportedModelError, match=r"both model-1.safetensors and model.ema"):
        embedding_in(folder)

    index = {"weight_map": dict.fromkeys(weights, "model-1.safetensors")}
    (folder / INDEX).write_text(json.dumps(index))
    assert torch.equal(embedding_in(folder), weights[EMBEDDING])

    config = json.loads((folder / "config.json").read_text())
    config["transformers_weights"] = "model.ema.safetensors"
    (folder / "config.json").write_text(json.dumps(config))
    assert torch.equal(embedding_in(folder), -weights[EMBEDDING])


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ({}, f"cannot read {INDEX}: it has no 'weight_map'"),
        ({"weight_map": {HEAD: "model-9.safetensors"}}, "cannot read model-9.safetensors"),
        ({"weight_map": {HEAD: "../model.safetensors"}}, "is not a file in the model's folder"),
        ({"weight_map": {HEAD: 3}}, "3 is not a file"),
    ],
)
def test_a_bad_index(model_folder, index, message):
    folder = model_folder()
    take_weights(folder)
    (folder / INDEX).write_text(json.dumps(index))
    with pytest.raises(UnsupportedModelError, match=message):
        embedding_in(folder)


@pytest.mark.parametrize("with_embedding", [True, False])
def test_a_tied_config_uses_a_stored_head(model, model_folder, with_embedding):
    folder = model_folder()
    weights = take_weights(folder)
    weights[HEAD] = -(weights[EMBEDDING] if with_embedding else weights.pop(EMBEDDING))
    save_file(weights, folder / "model.safetensors")
    changed, tokens = load_model(str(folder)), torch.arange(5, device=model.backend.device)
    embedded = model.embed(tokens)
    assert torch.equal(changed.embed(tokens), embedded if with_embedding else -embedded)
    assert torch.allclose(changed.logits(embedded), -model.logits(embedded))


@pytest.mark.parametrize(
    ("generation_config", "expected"),
    [(None, {1}), ({"eos_token_id": [7, 8]}, {7, 8}), ({}, set())],
)
def test_generation_config_alone_gives_the_stop_tokens(model_folder, generation_config, expected):
    folder = model_folder()
    if generation_config is not None:
        (folder / "generation_config.json").write_text(json.dumps(generation_config))
    assert open_checkpoint(str(folder)).stop_tokens == expected
