import argparse
import ast
import inspect
import subprocess
import typing

import pytest

from migrate.index.extract import extract
from migrate.syntax.excerpts import Excerpts

CODE = '''\
"""
class Pool:
"""
from base import *
import os, sys

@register(
name="x")
@final
class Pool(Base):
    text = """
def size():
"""
# a comment at the margin
    def size(self): ...

if os.name:
    def size(): ...
else:
    size = \\
None
TABLE = [
size,
]
def setup():
    global Pool
    Pool = None
async def other(): return Pool
'''


def kinds(code):
    return [type(statement).__name__ for statement in ast.parse(code).body]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_excerpt_has_the_stars_and_whole_statements(line_end):
    excerpts = Excerpts(CODE.replace("\n", line_end))
    assert kinds(excerpts.about("Pool")) == ["ImportFrom", "ClassDef", "FunctionDef"]
    assert kinds(excerpts.about("size")) == ["ImportFrom", "If", "Assign"]
    assert kinds(excerpts.about("other")) == ["ImportFrom", "AsyncFunctionDef"]
    assert kinds(excerpts.about("absent")) == ["ImportFrom"]
    pool = ast.parse(excerpts.about("Pool")).body[1]
    assert (len(pool.decorator_list), len(pool.body)) == (2, 2)


@pytest.mark.parametrize("module", [argparse, subprocess, typing])
def test_an_excerpt_binds_a_name_as_the_whole_module_does(module):
    def bindings(code):
        found = extract(ast.parse(code), code).scopes[0].bindings
        return {name: [binding.kind for binding in some] for name, some in found.items()}

    code = inspect.getsource(module)
    excerpts, whole = Excerpts(code), bindings(code)
    assert len(whole) > 30
    assert {name: bindings(excerpts.about(name)).get(name) for name in whole} == whole
