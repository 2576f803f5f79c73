"""The GPU's path: one Triton kernel for each operation that `reference` defines.

In each of them the order of every sum is fixed by the row alone, never by the batch.
"""

from .attention import attend
from .kv import compact, rotate_and_store
from .matmul import linear, linear_add, linear_swiglu
from .norm import rms_norm
from .sampling import accept, add_noise

__all__ = [
    "accept",
    "add_noise",
    "attend",
    "compact",
    "linear",
    "linear_add",
    "linear_swiglu",
    "rms_norm",
    "rotate_and_store",
]
