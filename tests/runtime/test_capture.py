import json

import pytest

from runtime.capture import plan_capture
from runtime.config import EngineConfig, Speculation
from runtime.engine import Engine
from runtime.errors import ConfigError
from runtime.request import Request


def test_sizes_are_scaled_capped_and_mapped(command):
    options = "--sizes 1,2,4,8 --num-speculative-tokens 3 --max-capture-size 16"
    status, out, _ = command("capture-sizes", *options.split(), "--format", "json")
    report = json.loads(out)
    assert status == 0
    assert report["capture_sizes"] == [4, 8, 16]
    assert report["real_bsz_to_captured_size"] == {"1": 4, "2": 8, "3": 16, "4": 16}
    assert report["padding_tokens"] == {"1": 0, "2": 0, "3": 4, "4": 0}
    assert "a batch of 5 or more runs eagerly" in command("capture-sizes", *options.split())[1]


@pytest.mark.parametrize(
    ("largest", "cap", "expected"),
    [
        (1, None, [1]),
        (3, None, [1, 2, 3]),
        (27, None, [1, 2, 4, 8, 16, 24, 27]),
        (27, 13, [1, 2, 4, 6]),
    ],
)
def test_default_sizes_include_the_largest_batch_that_fits(largest, cap, expected):
    assert plan_capture(None, largest, 2, cap).capture_sizes == tuple(2 * n for n in expected)


def test_order_and_repeats_do_not_matter():
    assert plan_capture([4, 1, 4], 4, 3) == plan_capture([1, 4], 4, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], 4, 1), "a batch size to capture must be at least 1"),
        (([], 4, 1), "at least one batch size"),
        (([2], 4, 4, 7), "nothing can be captured: a batch of 2 takes 8 tokens"),
        ((None, 4, 4, 3), "nothing can be captured"),
        ((None, 0, 1), "largest batch size"),
        ((None, 4, 1, 0), "largest capture size"),
    ],
)
def test_bad_sizes(arguments, message):
    with pytest.raises(ConfigError, match=message):
        plan_capture(*arguments)


@pytest.mark.parametrize("method", ["mtp", "suffix"])
def test_every_method_scales_once_and_falls_back_to_eager_aloud(model, method, caplog):
    config = EngineConfig(
        max_context=32,
        speculation=Speculation(method, 3),
        capture_batch_sizes=(1, 2, 4, 8),
        max_capture_size=16,
    )
    for _ in range(2):
        engine = Engine(model, config)
        assert engine.capture_plan.capture_sizes == (4, 8, 16)
    sizes = []
    for batch_size in (1, 3, 5, 6):
        engine.submit([Request([0], 1)] * batch_size)
        sizes.append(engine.step().captured_size)
    assert sizes == [4, 16, None, None]
    assert caplog.text.count("run eagerly") == 1
