import pytest
import torch

from runtime.batch import Batch
from runtime.config import EngineConfig, Speculation
from runtime.engine import Engine
from runtime.errors import ConfigError
from runtime.request import Generation, Request
from runtime.speculative import Draft, DraftContext, Drafter, MethodRegistry, SpeculativeMethod
from runtime.speculative.neural import Mtp

REQUEST = Request([0], 24, temperature=1.0, seed=5)


def run(model, speculation, registry=None, request=REQUEST):
    config = EngineConfig(1, 128, speculation=speculation, digest_logits=True)
    engine = Engine(model, config, registry)
    (generation,) = engine.submit([request])
    accepted = [step.accepted[0] for step in engine.steps()]
    return engine, generation, accepted


@pytest.fixture(scope="module")
def plain(model):
    return run(model, None)[1]


@pytest.mark.parametrize(
    "speculation",
    [
        Speculation("standalone", 6, top_k=2),
        Speculation("eagle", 1),
        Speculation("eagle", 12, top_k=3, num_steps=6),
        Speculation("eagle", 4, top_k=1),
        Speculation("mtp", 1),
        Speculation("frozen-kv-mtp", 5, top_k=2),
    ],
    ids=str,
)
def test_any_network_drafts_chains_and_trees(model, plain, speculation):
    _, generation, accepted = run(model, speculation)
    assert generation.logit_digests == plain.logit_digests
    assert sum(accepted) > len(accepted) / 2


@pytest.mark.parametrize("top_k", [1, 2])
def test_a_model_that_drafts_for_itself_is_always_right(model, model_folder, top_k):
    """A fault in the draft's own cache would change no output, only this."""
    speculation = Speculation("standalone", 3 if top_k == 1 else 10, top_k, 3, str(model_folder()))
    accepted = run(model, speculation)[2]
    assert set(accepted) == {3}


def test_a_tree_becomes_positions_and_ancestors():
    zero = torch.zeros(1, dtype=torch.long)
    batch = Batch(zero, zero + 10, None, torch.zeros(1, 5))
    draft = Draft(batch.tokens, depth=2, parents=torch.tensor([[0, 0, 0, 2, 1]]))
    rows = draft.prepare_for_verify(batch)
    assert rows.positions.tolist() == [10, 11, 11, 12, 12]
    assert rows.ancestors.tolist() == [
        [10, 9, 8],
        [11, 10, 9],
        [12, 10, 9],
        [13, 12, 10],
        [14, 11, 10],
    ]


def lookup_drafter(name):
    context = DraftContext(None, None, None, Speculation(name), num_tokens_per_req=4, top_k=1)
    return MethodRegistry().find(name).create_drafter(context)


def having(*history):
    return Generation(0, Request(history), list(history))


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ((1, 2, 3), []),
        ((1, 2, 3, 4, 5, 9, 2, 7, 1, 2), [3, 4, 5]),
        ((1, 2, 1, 3, 4, 5, 1), [3, 4, 5]),
        ((7, 8, 7), [8, 7, 8]),
    ],
)
def test_ngram_continues_the_longest_and_latest_match(history, expected):
    assert lookup_drafter("ngram").propose(having(*history), 3) == expected


def test_suffix_learns_from_earlier_requests_and_forgets_the_oldest(monkeypatch):
    monkeypatch.setattr("runtime.speculative.lookup._REMEMBERED_TOKENS", 12)
    drafter = lookup_drafter("suffix")
    for history in [(1, 2, 3, 4), (1, 2, 5, 6), (1, 2, 5, 6)]:
        drafter.release(having(*history))
    assert drafter.propose(having(9, 1), 3) == [2, 5, 6]
    assert drafter.propose(having(3), 3) == [4]
    drafter.release(having(7, 8))
    assert drafter.propose(having(3), 3) == []


class Knowing(SpeculativeMethod):
    """A plugin that knows the answer, and verifies one token fewer."""

    def __init__(self, answer):
        self.answer = answer

    def get_num_tokens_per_req_for_target_verify(self, num_draft_tokens, is_draft_worker):
        return num_draft_tokens - 1

    def create_drafter(self, context):
        drafter = Drafter()
        drafter.propose = lambda generation, count: self.answer[len(generation.tokens) :]
        return drafter


def registry_with(method):
    registry = MethodRegistry()
    registry.register("plugin", method)
    return registry


def test_a_plugin_sets_the_verified_width_and_so_the_capture_sizes(model, plain):
    registry = registry_with(Knowing(plain.tokens))
    engine, generation, accepted = run(model, Speculation("plugin", 3), registry)
    assert engine.capture_plan.capture_sizes == (3,)
    assert accepted == [2] * 8
    assert generation.logit_digests == plain.logit_digests


def test_a_draft_worker_that_runs_one_token_fewer_bounds_the_step(model, plain):
    class Shorter(Mtp):
        def get_num_tokens_per_req_for_target_verify(self, num_draft_tokens, is_draft_worker):
            return num_draft_tokens - is_draft_worker

    engine, generation, accepted = run(model, Speculation("plugin", 3), registry_with(Shorter()))
    assert engine.capture_plan.capture_sizes == (4,)
    assert max(accepted) == 2
    assert generation.logit_digests == plain.logit_digests


def test_a_plugin_cannot_propose_a_token_outside_the_vocabulary(model):
    with pytest.raises(ConfigError, match="a proposed draft holds 9999"):
        run(model, Speculation("plugin", 3), registry_with(Knowing([9999])))


def test_an_installed_plugin_is_found_by_its_entry_point(tmp_path, monkeypatch):
    (tmp_path / "demo-1.dist-info").mkdir()
    (tmp_path / "demo-1.dist-info/METADATA").write_text("Name: demo\nVersion: 1\n")
    (tmp_path / "demo-1.dist-info/entry_points.txt").write_text(
        "[migrate.speculative_methods]\ndemo = runtime.speculative.neural:Mtp\nbroken = nowhere:X\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    registry = MethodRegistry()
    assert isinstance(registry.find("demo"), Mtp)
    with pytest.raises(ConfigError, match="'broken' failed to load"):
        registry.find("broken")
    with pytest.raises(ConfigError, match="already registered"):
        registry.register("mtp", Mtp())
    assert "demo" not in MethodRegistry().names()
