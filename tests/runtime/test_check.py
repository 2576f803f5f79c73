"""`check` passes on the real engine, and fails on each kind of fault that it is there to find."""

from dataclasses import replace

import pytest
import torch

from runtime.check import check_invariants, check_requests
from runtime.config import Speculation
from runtime.model import build_model
from runtime.speculative import MethodRegistry


def test_check_passes_and_every_method_is_both_right_and_wrong(command):
    status, out, _ = command("check")
    assert status == 0, out
    assert "passed: 32 runs" in out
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
        return ops.attend(queries, replace(rows, attention_limits=rows.positions + 1), cache, layer)

    return replace(ops, attend=attend)


def rejected_nodes_stay_where_they_are(ops):
    return replace(ops, compact=lambda *arguments: None)


def rounding_depends_on_the_batch(ops):
    def rms_norm(x, weight, eps):
        return ops.rms_norm(x, weight, eps * (1 + len(x) / 64))

    return replace(ops, rms_norm=rms_norm)


def every_draft_is_accepted(ops):
    def accept(drafted, parents, sampled, length):
        paths, _ = ops.accept(drafted * 0, parents, sampled * 0, length)
        return torch.stack([paths, sampled.gather(1, paths.clamp(min=0))])

    return replace(ops, accept=accept)


def prefill_rounds_otherwise_than_decode(ops):
    def attend(queries, rows, cache, layer):
        scale = 1 if rows.block_starts is None else 1 + torch.finfo(queries.dtype).eps
        return ops.attend(queries, rows, cache, layer) * scale

    return replace(ops, attend=attend)


def top_k_is_lost_in_verification(ops):
    def sample(logits, sampling, positions):
        if len(logits) > len(sampling.seeds):
            sampling = replace(sampling, top_ks=sampling.top_ks * 0)
        return ops.sample(logits, sampling, positions)

    return replace(ops, sample=sample)


def faulty(model, fault):
    return build_model(model.checkpoint, replace(model.backend, ops=fault(model.backend.ops)))


@pytest.mark.parametrize(
    ("fault", "speculation"),
    [
        (siblings_are_visible, Speculation("eagle", 7)),
        (rejected_nodes_stay_where_they_are, Speculation("eagle", 7)),
        (the_next_position_is_visible, Speculation("mtp")),
        (every_draft_is_accepted, Speculation("ngram")),
        (rounding_depends_on_the_batch, None),
        (prefill_rounds_otherwise_than_decode, None),
        (top_k_is_lost_in_verification, Speculation("ngram")),
    ],
)
def test_a_planted_fault_is_found(model, fault, speculation):
    requests = check_requests(model, batch_size=2, context=48, new_tokens=12)
    outcomes = check_invariants(faulty(model, fault), requests, {"": speculation}, MethodRegistry())
    assert any(outcome.mismatch for outcome in outcomes)


def test_a_failed_check_exits_1_and_names_the_token(model, command, monkeypatch):
    broken = faulty(model, rejected_nodes_stay_where_they_are)
    monkeypatch.setattr("runtime.cli.models.load_model", lambda *arguments: broken)
    status, out, _ = command("check", "--method", "eagle", "--batch-size", 2, "--context", 1)
    assert status == 1
    assert "DIFFERS: request " in out and "new token" in out
