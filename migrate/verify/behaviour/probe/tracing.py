"""Fixes the seeds and starts the recorder, each when the program imports the library.

Importing torch any earlier would come before the program's own changes to the environment.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from .own_code import find_with_later_finders
from .places import Places

_SEED = 0

_Hook = Callable[[ModuleType], None]


def start_tracing(folder: str, places: Places) -> None:
    os.environ["TORCHDYNAMO_DISABLE"] = "1"  # compiled code would hide its operations
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS's repeatable setting

    def record_torch(torch: ModuleType) -> None:
        from . import cuda_graphs, recorder, triton_launches

        torch.manual_seed(_SEED)
        recorder.start(folder, places)
        cuda_graphs.record_replays()
        imports.then("triton.runtime.jit", triton_launches.record_compiled)
        imports.then("triton.runtime.interpreter", triton_launches.record_interpreted)
        imports.then("triton.compiler.compiler", triton_launches.record_precompiled)
        imports.then("triton.runtime.autotuner", triton_launches.fix_autotuning)

    imports = _AfterImport()
    sys.meta_path.insert(0, imports)
    imports.then("random", _seed_random)
    imports.then("numpy.random", lambda module: module.seed(_SEED))
    imports.then("torch", record_torch)


def _seed_random(random: ModuleType) -> None:
    random.seed(_SEED)
    if hasattr(os, "register_at_fork"):  # `random` seeds itself anew in a forked child
        os.register_at_fork(after_in_child=lambda: random.seed(_SEED))


class _AfterImport:
    """An import finder that calls a hook once a module has run."""

    def __init__(self) -> None:
        self._hooks: dict[str, _Hook] = {}

    def then(self, name: str, hook: _Hook) -> None:
        if name in sys.modules:
            hook(sys.modules[name])
        else:
            self._hooks[name] = hook

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._hooks:
            return None
        spec = find_with_later_finders(self, name, path, target)
        if spec is None or spec.loader is None:
            return spec
        run = spec.loader.exec_module

        def run_then_hook(module: ModuleType) -> None:
            run(module)
            if hook := self._hooks.pop(module.__name__, None):
                hook(module)

        spec.loader.exec_module = run_then_hook  # type: ignore[method-assign]
        return spec
