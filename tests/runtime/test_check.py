"""`check` passes on the real engine, and fails on each kind of fault that it is there to find."""

from dataclasses import replace

import pytest

from runtime.check import check_invariants, check_requests
from runtime.config import Speculation
from runtime.model import Llama
from runtime.speculative import MethodRegistry


def test_check_passes_and_every_method_is_both_right_and_wrong(command):
    status, out, _ = command("check")
    assert status == 0, out
    assert "passed: 28 runs" in out
    for line in out.splitlines():
        if "batched, graphed" in line and not line.startswith("plain"):
            *_, accepted, rejected, _ = line.split()
            assert int(accepted) > 0 and int(rejected) > 0, line


def siblings_are_visible(ops):
    def attend(queries, rows, cache, layer):
        return ops.attend(queries, replace(rows, ancestors=None), cache, layer)

    return replace(ops, attend=attend)


def the_next_position_is_visible(ops):
    def attend(queries, rows, cache, layer):
        return ops.attend(queries, replace(rows, horizons=rows.positions + 1), cache, layer)

    return replace(ops, attend=attend)


def rejected_nodes_stay_in_their_slots(ops):
    return replace(ops, compact=lambda *arguments: None)


def rounding_depends_on_the_batch(ops):
    def rms_norm(x, weight, eps):
        return ops.rms_norm(x, weight, eps * (1 + len(x) / 64))

    return replace(ops, rms_norm=rms_norm)


def every_draft_is_accepted(ops):
    def accept(drafted, parents, sampled, limit):
        return ops.accept(drafted * 0, parents, sampled * 0, limit)

    return replace(ops, accept=accept)


def faulty(model, fault):
    return Llama(model.checkpoint, replace(model.backend, ops=fault(model.backend.ops)))


@pytest.mark.parametrize(
    ("fault", "speculation"),
    [
        (siblings_are_visible, Speculation("eagle", 7)),
        (rejected_nodes_stay_in_their_slots, Speculation("eagle", 7)),
        (the_next_position_is_visible, Speculation("mtp")),
        (every_draft_is_accepted, Speculation("ngram")),
        (rounding_depends_on_the_batch, None),
    ],
)
def test_a_planted_fault_is_found(model, fault, speculation):
    requests = check_requests(model, batch_size=2, context=1, new_tokens=12)
    outcomes = check_invariants(faulty(model, fault), requests, {"": speculation}, MethodRegistry())
    assert any(outcome.mismatch for outcome in outcomes)


def test_a_failed_check_exits_1_and_names_the_token(model, command, monkeypatch):
    broken = faulty(model, rejected_nodes_stay_in_their_slots)
    monkeypatch.setattr("runtime.cli.models.load_model", lambda *arguments: broken)
    status, out, _ = command("check", "--method", "eagle", "--batch-size", 2, "--context", 1)
    assert status == 1
    assert "DIFFERS: request " in out and "new token" in out
