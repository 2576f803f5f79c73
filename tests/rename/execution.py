"""Runs a program that is held in memory, and tells what it printed without any of its names."""

import contextlib
import functools
import importlib
import importlib.util
import sys
import traceback
import types
import warnings

_DEPTH = 150  # so that endless recursion ends soon


def module_name(path):
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def nameless(value, depth=4):
    """Functions are known by their lines, and classes and modules by their docstrings."""
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, tuple | list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [nameless(item, depth - 1) for item in items] if depth else "..."
    if isinstance(value, types.FunctionType | types.MethodType):
        return f"function at {value.__code__.co_firstlineno}"
    return f"{isinstance(value, type)} {value.__doc__}"


@functools.lru_cache(64)
def _compiled(source, path):
    with warnings.catch_warnings(action="ignore"):
        return compile(source, path, "exec", dont_inherit=True)


class _Importer:
    def __init__(self, files):
        self.files, self.printed = files, []
        self.paths = {module_name(path): path for path in files}

    def find_spec(self, name, path, target=None):
        if name not in self.paths:
            return None
        is_package = self.paths[name].endswith("__init__.py")
        return importlib.util.spec_from_loader(name, self, is_package=is_package)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        path = self.paths[module.__name__]
        module.print = lambda *values: self.printed.append(nameless(values))
        exec(_compiled(self.files[path], path), vars(module))


@contextlib.contextmanager
def _importing(files):
    importer, limit = _Importer(files), sys.getrecursionlimit()
    sys.setrecursionlimit(sum(1 for _ in traceback.walk_stack(None)) + _DEPTH)
    sys.meta_path.insert(0, importer)
    try:
        yield importer
    finally:
        sys.setrecursionlimit(limit)
        sys.meta_path.remove(importer)
        for name in importer.paths:
            sys.modules.pop(name, None)


def run(files, path="main.py"):
    """Import one file of a program. Returns what was printed, and the module."""
    with _importing(files) as importer:
        return importer.printed, importlib.import_module(module_name(path))
