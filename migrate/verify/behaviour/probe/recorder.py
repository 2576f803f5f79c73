"""Records the result of each tensor operation, in every thread that the program starts."""

from __future__ import annotations

import atexit
import functools
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack

from .digests import is_plain, labelled, unobserved, value_of
from .places import Places
from .trace_file import EARLY_THREADS, StreamWriter, TracedValue

_ALLOCATIONS = frozenset(
    f"aten::{name}"
    for name in (
        "empty",
        "empty_like",
        "empty_permuted",
        "empty_strided",
        "new_empty",
        "new_empty_strided",
    )
)
# Not zero, which would hide a write that went missing. Not torch's own NaN and largest integer:
# behind a mask or as an index, those would drown or crash a program that works.
_FLOAT_FILL = 0.625
_INTEGER_FILL = 3
_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}  # by size

# A view computes nothing, and a large one is often a whole matrix of weights.
_DIGESTED_VIEW_BYTES = 1 << 16

Place = tuple[str, int]


class Recorder(TorchDispatchMode):
    """One stream of the trace. Autograd's threads inherit it from the caller of `backward`."""

    supports_higher_order_operators = True

    # While a CUDA graph is captured, no thread may read a tensor, so results are handed here.
    capture: ClassVar[Callable[[str, Place, torch.Tensor], None] | None] = None

    def __init__(self, folder: str, places: Places) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.stream = StreamWriter(folder)
        self._places = places
        self._place: Place = ("", 0)
        self._paused = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # it is switched off, and importing it takes seconds

    def __torch_dispatch__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        try:
            result = func(*args, **kwargs)
        except RuntimeError as error:
            if "fill_empty_deterministic" not in str(error):
                raise
            with _torch_fills_nothing():  # it cannot fill packed types
                result = func(*args, **kwargs)
        if not self._paused:
            with unobserved():
                self._record_operation(func, args, kwargs, result)
        return result

    def _record_operation(
        self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any], result: object
    ) -> None:
        name, written = _signature(func)
        if name.startswith(("c10d::", "_c10d_functional::")) and "wait" not in name:
            return  # a collective's result is still on its way; its first use is recorded
        # These two compute nothing, and a data loader calls them whenever a batch arrives.
        if name == "aten::set_":
            return
        if name in _ALLOCATIONS and isinstance(result, torch.Tensor):
            _fill(result)
        elif isinstance(result, (int, float, complex)) and name.startswith("aten::"):
            self._write(name, [TracedValue(type(result).__name__, (), repr(result))])
        elif isinstance(result, torch.Tensor) and not written and _is_bare_view(name, args, result):
            self._write(name, [labelled(result, f"{result.stride()}+{result.storage_offset()}")])
        else:
            changed = [args[i] if i < len(args) else kwargs.get(key) for i, key in written]
            self.record(name, tensors_in([result, changed]))

    def record(self, name: str, tensors: Iterable[torch.Tensor]) -> None:
        """Call it while `unobserved`."""
        distinct = list({id(tensor): tensor for tensor in tensors}.values())
        if Recorder.capture is not None:
            for tensor in distinct:
                Recorder.capture(name, self._current_place(), tensor)
        elif distinct and not _is_capturing():
            if torch.cuda.is_initialized() and any(tensor.is_cpu for tensor in distinct):
                torch.cuda.current_stream().synchronize()  # it may be a non-blocking copy
            self._write(name, [value_of(tensor) for tensor in distinct])

    def _write(self, name: str, values: list[TracedValue]) -> None:
        if Recorder.capture is None:
            self.stream.write(name, self._current_place(), values)

    def _current_place(self) -> Place:
        self._place = self._places.current() or self._place  # autograd's threads have no frames
        return self._place


@contextmanager
def paused() -> Iterator[Recorder | None]:
    """Stops this thread's recorder for a while, and yields it if it was recording."""
    modes = reversed(_get_current_dispatch_mode_stack())
    recorder = next((mode for mode in modes if isinstance(mode, Recorder)), None)
    if recorder is None or recorder._paused:
        yield None
        return
    recorder._paused = True
    try:
        yield recorder
    finally:
        recorder._paused = False


def tensors_in(value: object) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from tensors_in(item)
    elif isinstance(base := getattr(value, "base", None), torch.Tensor):
        yield base  # Triton's descriptors and reinterpreted tensors


@functools.cache
def _signature(func: Any) -> tuple[str, tuple[tuple[int, str], ...]]:
    """An operator's name, and the position and keyword of each argument that it writes to."""
    schema = getattr(func, "_schema", None)
    if schema is None:
        return func.name(), ()
    return schema.name, tuple(
        (position, argument.name)
        for position, argument in enumerate(schema.arguments)
        if argument.alias_info and argument.alias_info.is_write
    )


def _is_capturing() -> bool:
    """Also true for a capture that was begun outside Python."""
    return torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()


def _is_bare_view(name: str, args: Sequence[Any], result: torch.Tensor) -> bool:
    """Whether the result is a view that its shape, strides and offset can stand for."""
    return (
        name.startswith("aten::")
        and name != "aten::lift_fresh"  # new data from Python, handed through
        and is_plain(result)
        and (result.nbytes > _DIGESTED_VIEW_BYTES or Recorder.capture is not None)
        and bool(args)
        and isinstance(args[0], torch.Tensor)
        and torch._C._is_alias_of(result, args[0])  # type: ignore[attr-defined]
    )


def _fill(tensor: torch.Tensor) -> None:
    if not is_plain(tensor):
        return
    if tensor.is_complex() or (tensor.is_floating_point() and tensor.itemsize > 1):
        tensor.detach().fill_(_FLOAT_FILL)
    elif tensor.dtype == torch.bool:
        tensor.fill_(True)
    else:  # through a view, since packed types have no arithmetic
        tensor.view(_INTEGERS[tensor.itemsize]).fill_(_INTEGER_FILL)


def start(folder: str, places: Places) -> None:
    """Record this thread from now on, and each thread and pool task that starts later."""
    _make_repeatable()
    if threading.active_count() > 1:
        with open(os.path.join(folder, EARLY_THREADS), "ab"):
            pass

    def in_own_stream(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with paused(), Recorder(folder, places) as recorder:
            try:
                return function(*args, **kwargs)
            finally:
                recorder.stream.close()

    run_thread = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]
    submit = ThreadPoolExecutor.submit

    # Which worker takes which task is chance, so a task is a stream of its own.
    def submit_task(pool: ThreadPoolExecutor, /, *args: Any, **kwargs: Any) -> Future[Any]:
        return submit(pool, in_own_stream, *args, **kwargs)

    threading.Thread._bootstrap_inner = lambda thread: in_own_stream(run_thread, thread)  # type: ignore[attr-defined]
    ThreadPoolExecutor.submit = submit_task  # type: ignore[method-assign,assignment]

    recorder = Recorder(folder, places)
    recorder.__enter__()  # type: ignore[no-untyped-call]
    atexit.register(_stop, recorder)


def _stop(recorder: Recorder) -> None:
    if _get_current_dispatch_mode_stack()[-1:] == [recorder]:
        recorder.__exit__(None, None, None)  # type: ignore[no-untyped-call]
    recorder.stream.close()


@contextmanager
def _torch_fills_nothing() -> Iterator[None]:
    torch._C._set_deterministic_fill_uninitialized_memory(False)
    try:
        yield
    finally:
        torch._C._set_deterministic_fill_uninitialized_memory(True)


def _make_repeatable() -> None:
    # This also fills the memory that operators allocate for themselves. The public switch would
    # import the whole compiler.
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    warnings.filterwarnings("ignore", message=".*deterministic", category=UserWarning)
    torch.backends.cuda.enable_cudnn_sdp(False)  # it differs from run to run
