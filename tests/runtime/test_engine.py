from dataclasses import replace

import pytest

from runtime.config import EngineConfig, Speculation
from runtime.engine import Engine
from runtime.errors import CacheFullError, ConfigError, PromptTooLongError
from runtime.request import Request


def test_the_embedded_model_remembers_its_story_and_ends_it(model, encode):
    prompt = encode(
        "There was a brave owl called Cleo, who lived near the mill. Cleo had a gold map"
    )
    request = Request(prompt, 128, stop_tokens=model.checkpoint.stop_tokens)
    (story,) = Engine(model, EngineConfig(speculation=Speculation("mtp"))).generate([request])
    text = model.checkpoint.tokenizer.decode(story.tokens)
    assert text.startswith(" and took it everywhere.")
    assert "gold map" in text and "Cleo" in text
    assert story.finish_reason == "stop"


def test_a_seed_fixes_the_sample(model):
    requests = [Request([0], 12, 1.0, seed) for seed in (1, 2, 1)]
    first, other, again = Engine(model).generate(requests)
    assert first.tokens == again.tokens != other.tokens


def test_a_step_that_accepts_too_much_is_cut_at_the_stop_token_or_the_length(model, encode):
    engine = Engine(model, EngineConfig(speculation=Speculation("standalone", 5)))
    request = Request(encode("Once"), 8)
    (whole,) = engine.submit([request])
    assert next(engine.steps()).accepted[0] >= 2
    stopping = replace(request, stop_tokens={whole.tokens[1]})
    stopped, short = engine.generate([stopping, replace(request, max_new_tokens=1)])
    assert (stopped.tokens, stopped.finish_reason) == (whole.tokens[:2], "stop")
    assert (short.tokens, short.finish_reason) == (whole.tokens[:1], "length")


def test_requests_wait_for_pages_and_reuse_them(model):
    requests = [Request([0, 300 + index] * 8, 3 + index) for index in range(4)]
    roomy = Engine(model, EngineConfig(digest_logits=True)).generate(requests)
    engine = Engine(model, EngineConfig(kv_cache_tokens=128, digest_logits=True))
    tight = engine.submit(requests)
    assert max(len(step.generations) for step in engine.steps()) == 2
    assert [each.logit_digests for each in tight] == [each.logit_digests for each in roomy]


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        (Request([0] * 124, 5), PromptTooLongError, "124 tokens and 5 new ones .* context of 128"),
        (Request([0] * 62, 5), CacheFullError, "holds 64 tokens"),
        (Request([0, 640], 5), ConfigError, "holds 640"),
        (Request([-1], 5), ConfigError, "holds -1"),
        (Request("text", 5), ConfigError, "holds 't'"),
    ],
)
def test_a_bad_request_is_refused_and_nothing_is_queued(model, bad, error, message):
    engine = Engine(model, EngineConfig(max_context=128, kv_cache_tokens=64))
    with pytest.raises(error, match=message):
        engine.submit([Request([0], 2), bad])
    assert engine.step().generations == []
    assert len(engine.generate([Request([0] * 62, 2)])[0].tokens) == 2


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": []},
        {"max_new_tokens": 0},
        {"max_new_tokens": 2.5},
        {"temperature": -1},
        {"temperature": float("nan")},
        {"top_k": -1},
        {"top_k": 0.5},
        {"top_p": 1.1},
        {"top_p": float("nan")},
        {"seed": -1},
        {"seed": 2**63},
    ],
)
def test_a_request_checks_its_fields(fields):
    with pytest.raises(ConfigError):
        Request(**{"prompt": [0], **fields})
