"""Triton kernels write past torch's dispatcher, so each tensor argument is read after a launch."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .digests import unobserved
from .recorder import paused, tensors_in


def record_compiled(jit: ModuleType) -> None:
    _record_runs(jit.JITFunction)


def record_interpreted(interpreter: ModuleType) -> None:
    _record_runs(interpreter.InterpretedFunction)


def record_precompiled(compiler: ModuleType) -> None:
    """Covers `compiled[grid](...)`, where `compiled` came from a warm-up or an earlier launch."""
    launcher = compiler.CompiledKernel.__getitem__

    def recording_launcher(kernel: Any, grid: object) -> Callable[..., Any]:
        launch = launcher(kernel, grid)
        return lambda *args, **kwargs: _launch(kernel.name, args, lambda: launch(*args, **kwargs))

    compiler.CompiledKernel.__getitem__ = recording_launcher


def fix_autotuning(autotuner: ModuleType) -> None:
    """Choose the first configuration that runs. A choice by the clock would differ each time."""
    run = autotuner.Autotuner.run

    def try_once(launch: Callable[[], object], **_: object) -> list[float]:
        with paused():
            launch()
        return [1.0, 1.0, 1.0]

    @functools.wraps(run)
    def run_untimed(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        tuner.do_bench = try_once
        tuner.cache_results = False  # the user's cache must not learn these timings
        return run(tuner, *args, **kwargs)

    autotuner.Autotuner.run = run_untimed


def _record_runs(kernel_class: Any) -> None:
    run = kernel_class.run

    @functools.wraps(run)
    def run_and_record(kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
        # In the order of the signature, so that neither names nor their order count.
        arguments = [*args, *(kwargs.get(name) for name in kernel.arg_names[len(args) :])]
        launched = () if kwargs.get("warmup") else arguments
        return _launch(kernel.fn.__name__, launched, lambda: run(kernel, *args, **kwargs))

    kernel_class.run = run_and_record


def _launch(name: str, arguments: object, launch: Callable[[], object]) -> object:
    with paused() as recorder:
        result = launch()
    if recorder is not None:
        with unobserved():
            recorder.record(f"Triton kernel {name}", tensors_in(arguments))
    return result
