"""CUDA graphs: nothing is read during capture; after a replay, each output that is still alive."""

from __future__ import annotations

import functools
import gc
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from .digests import is_plain, unobserved, value_of
from .recorder import Place, Recorder, paused


class _Output:
    """A captured result. Holding the tensor would keep the graph from reusing its memory."""

    def __init__(self, name: str, place: Place, tensor: torch.Tensor) -> None:
        self.name = name
        self.place = place
        storage = tensor.untyped_storage()
        self._storage = StorageWeakRef(storage)
        self._storage_bytes = storage.nbytes()
        self._dtype = tensor.dtype
        self._layout = (tensor.storage_offset(), tuple(tensor.shape), tensor.stride())
        self.identity = (self._storage.cdata, self._dtype, self._layout)

    def tensor(self) -> torch.Tensor | None:
        storage = torch.UntypedStorage._new_with_weak_ptr(self._storage.cdata)
        if storage is None or storage.nbytes() != self._storage_bytes:
            return None
        return torch.empty(0, dtype=self._dtype, device=storage.device).set_(storage, *self._layout)


def record_replays() -> None:
    graph_class = torch.cuda.CUDAGraph
    begin, end, replay = graph_class.capture_begin, graph_class.capture_end, graph_class.replay
    outputs_of: WeakKeyDictionary[object, dict[object, _Output]] = WeakKeyDictionary()

    @functools.wraps(begin)
    def capture_begin(graph: torch.cuda.CUDAGraph, *args: Any, **kwargs: Any) -> None:
        with paused():
            begin(graph, *args, **kwargs)
        outputs = outputs_of[graph] = {}

        def keep(name: str, place: Place, tensor: torch.Tensor) -> None:
            if is_plain(tensor):
                output = _Output(name, place, tensor)
                outputs.setdefault(output.identity, output)

        Recorder.capture = keep

    @functools.wraps(end)
    def capture_end(graph: torch.cuda.CUDAGraph) -> None:
        Recorder.capture = None
        with paused():
            end(graph)
        gc.collect()  # what is alive must not depend on when the collector happens to run

    @functools.wraps(replay)
    def replay_and_record(graph: torch.cuda.CUDAGraph) -> None:
        with paused() as recorder:
            replay(graph)
        if recorder is None:
            return
        outputs = outputs_of.get(graph, {})
        with unobserved():
            for output in list(outputs.values()):
                tensor = output.tensor()
                if tensor is None:
                    del outputs[output.identity]
                elif Recorder.capture is not None:
                    Recorder.capture(output.name, output.place, tensor)
                else:
                    name = f"{output.name} in a CUDA graph"
                    recorder.stream.write(name, output.place, [value_of(tensor)])

    graph_class.capture_begin = capture_begin  # type: ignore[method-assign,assignment]
    graph_class.capture_end = capture_end  # type: ignore[method-assign,assignment]
    graph_class.replay = replay_and_record  # type: ignore[method-assign,assignment]
