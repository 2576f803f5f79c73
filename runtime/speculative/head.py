"""The draft heads that sit on top of a target model."""

from dataclasses import replace

from torch import Tensor

from ..cache import KVCache, Rows
from ..checkpoint import Checkpoint
from ..errors import UnsupportedModelError
from ..model import Model
from ..transformer import Decoder, Loader


class DraftHead:
    """Guesses the target's hidden state at a position, from the token there and the state before.

    EAGLE joins the two as they are; MTP norms each first. A head without KV of its own has no key
    and value projections, and attends to the target's last layer.
    """

    def __init__(
        self, checkpoint: Checkpoint, target: Model, input_norms: bool, own_kv: bool
    ) -> None:
        self.arch = arch = checkpoint.arch
        fitted = replace(arch, hidden_size=target.arch.hidden_size)
        if not own_kv:
            fitted = replace(
                fitted, num_kv_heads=target.arch.num_kv_heads, head_dim=target.arch.head_dim
            )
        if arch != fitted:
            raise UnsupportedModelError(
                f"{checkpoint.name} is not a head for {target.checkpoint.name}: their sizes differ"
            )
        load, width = Loader(checkpoint, target.backend), arch.hidden_size
        self._target = target
        names = ("enorm", "hnorm") if input_norms else ()
        self._input_norms = [load.weight(name, width) for name in names]
        self._join = load.weight("fc", width, 2 * width)
        unprefixed = replace(arch.names, layer="layers.{}", final_norm="norm")
        self._decoder = Decoder(load, unprefixed, own_kv)

    def forward(self, tokens: Tensor, previous: Tensor, rows: Rows, cache: KVCache) -> Tensor:
        ops = self._target.backend.ops
        inputs = [self._target.embed(tokens), previous]
        for index, gain in enumerate(self._input_norms):
            inputs[index] = ops.rms_norm(inputs[index], gain, self.arch.norm_eps)
        joined = ops.linear(ops.concat(*inputs), self._join, None)
        return self._decoder.forward(joined, rows, cache)
