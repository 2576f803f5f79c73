"""Every operation in plain torch: what the kernels mean, and the path that the CPU runs.

A row's result must not depend on the rows beside it. Torch picks its algorithm by shape, so each
call here whose order of summation could change is made with a shape that the batch has no say in.
"""

from .attention import HeadNorms, attend, compact, rotate_and_store
from .layers import concat, gather, linear, linear_add, linear_swiglu, rms_norm
from .sampling import sample, top_tokens
from .speculation import accept, follow_paths, grow_tree, prune_tree

__all__ = [
    "HeadNorms",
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
