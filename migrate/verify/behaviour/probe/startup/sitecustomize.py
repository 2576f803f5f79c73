"""Starts the probe in each Python process of a command, then the user's own sitecustomize."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = "_migrate_probe"


def _start_probe() -> None:
    spec = importlib.machinery.ModuleSpec(_PACKAGE, None, is_package=True)
    spec.submodule_search_locations = [os.path.dirname(_HERE)]
    sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)
    try:
        importlib.import_module(f"{_PACKAGE}.orders").carry_out()
    except Exception as error:
        # Python would print this and go on, and the command could then import the wrong tree.
        print(f"migrate could not start its probe: {error!r}", file=sys.stderr, flush=True)
        os._exit(70)


def _start_hidden_namesake() -> None:
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _HERE]
    if _PACKAGE not in sys.modules:
        _start_probe()
    _start_hidden_namesake()
