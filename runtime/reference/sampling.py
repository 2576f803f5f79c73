"""From logits to tokens. Each request has the same number of rows; ties go to the lower token."""

import torch
from torch import Tensor

from ..batch import Sampling, spread

_LOW_32_BITS = 0xFFFFFFFF


def sample(logits: Tensor, sampling: Sampling, positions: Tensor) -> Tensor:
    """[rows, vocabulary] to [rows] tokens."""
    return _scores(logits, sampling, positions).argmax(dim=1)


def top_tokens(
    logits: Tensor, sampling: Sampling, positions: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """The sample and its runners-up, [rows, count], and the log-softmax of their scores."""
    scores = _scores(logits, sampling, positions)
    tokens = scores.argsort(dim=1, descending=True, stable=True)[:, :count]
    return tokens, scores.log_softmax(dim=1).gather(1, tokens).nan_to_num(nan=-torch.inf)


def _scores(logits: Tensor, sampling: Sampling, positions: Tensor) -> Tensor:
    """Scores whose largest is a sample of softmax(logits / temperature): the Gumbel-max trick.

    The noise is a hash of seed, position and token, so a position draws the same sample whenever
    it is computed. At temperature 0 the scores are the logits.
    """
    rows_per_request = len(logits) // len(sampling.seeds)
    seeds, temperatures, top_ks, top_ps = (
        spread(values, rows_per_request)
        for values in (sampling.seeds, sampling.temperatures, sampling.top_ks, sampling.top_ps)
    )
    key = _mix(_mix((seeds & _LOW_32_BITS) ^ _mix(seeds >> 32)) ^ positions)
    tokens = torch.arange(logits.shape[1], device=logits.device)
    bits = _mix(key[:, None] ^ _mix(tokens))
    uniform = ((bits >> 9).float() + 0.5) * 2.0**-23
    scores = logits.float() - temperatures.float()[:, None] * torch.log(-torch.log(uniform))
    settings = zip(temperatures.tolist(), top_ks.tolist(), top_ps.tolist(), strict=True)
    for row, (temperature, top_k, top_p) in enumerate(settings):
        if temperature and (top_k or top_p < 1):
            scores[row, _truncated(logits[row], temperature, top_k, top_p)] = -torch.inf
    return scores


def _truncated(logits: Tensor, temperature: float, top_k: int, top_p: float) -> Tensor:
    """The tokens that top-k drops, and those that top-p then drops of the rest."""
    ranked, tokens = logits.double().sort(descending=True, stable=True)
    kept = min(top_k or len(ranked), len(ranked))
    if top_p < 1:
        masses = torch.exp((ranked[:kept] - ranked[0]) / temperature).cumsum(dim=0)
        kept = 1 + int((masses < top_p * masses[-1]).sum())
    return tokens[kept:]


def _mix(x: Tensor) -> Tensor:
    """MurmurHash3's 32-bit finaliser, on int64 because torch cannot shift uint32."""
    x = ((x ^ (x >> 16)) * 0x85EBCA6B) & _LOW_32_BITS
    x = ((x ^ (x >> 13)) * 0xC2B2AE35) & _LOW_32_BITS
    return x ^ (x >> 16)
