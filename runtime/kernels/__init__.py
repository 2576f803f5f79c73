"""The GPU's path: Triton kernels for each operation that `reference` defines.

In each of them the order of every sum is fixed by the row alone, never by the batch.
"""

from .acceptance import accept, follow_paths
from .attention import attend
from .copy import concat, gather
from .kv import compact, rotate_and_store
from .matmul import linear, linear_add, linear_swiglu
from .norm import rms_norm
from .sampling import sample, top_tokens
from .tree import grow_tree, prune_tree

__all__ = [
    "accept",
    "attend",
    "compact",
    "concat",
    "follow_paths",
    "gather",
    "grow_tree",
    "linear",
    "linear_add",
    "linear_swiglu",
    "prune_tree",
    "rms_norm",
    "rotate_and_store",
    "sample",
    "top_tokens",
]
