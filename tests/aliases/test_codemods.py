"""The code written for aliases: what it does when it runs, how it reads, and that it comes out."""

import asyncio
import copy
import dataclasses
import importlib
import inspect
import itertools
import pickle
import subprocess
import sys
import warnings
from contextlib import contextmanager
from textwrap import dedent
from unittest import mock

import pytest

from codemods.aliases.modules import write_module
from codemods.aliases.read import read
from codemods.aliases.shared import write_shared_module
from codemods.aliases.source import Source
from codemods.aliases.spec import AliasError, AliasSpec, Setting
from codemods.aliases.style import Style
from codemods.aliases.templates import HELPERS
from codemods.aliases.write import altered_line, set_aliases
from migrate.index.extract import own_aliases

LIBRARY = '''\
"""Pools."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

MAX_REQ = 8


def plan(min_req: int, *, max_req: int = 8) -> int:
    return min_req + max_req + MAX_REQ


async def poll(max_req: int) -> int:
    return max_req


@contextmanager
def reserve(max_req: int) -> Iterator[int]:
    yield max_req


class Pool(ABC):
    DEFAULT_REQ = 2

    def __init__(self) -> None:
        self.max_req = self.DEFAULT_REQ

    def run(self) -> list[str]:
        return self.pick_req()

    @abstractmethod
    def pick_req(self) -> list[str]:
        return ["pool"]

    @classmethod
    def make_req(cls) -> str:
        return cls.__name__

    @property
    def free_req(self) -> int:
        return self.max_req - 1


class Small(Pool):
    def pick_req(self) -> list[str]:
        return ["small", *super().pick_req()]


@dataclass
class Config:
    max_req: int = 4
    step: int = 1


@dataclass(frozen=True, slots=True)
class Frozen:
    max_req: int = 4


class Pair(NamedTuple):
    max_req: int


class Mode(Enum):
    FAST = 1

    def best_req(self) -> int:
        return 8
'''


def alias(form, owner, new, remove_in="2.0"):
    old = new.replace("req", "bs").replace("REQ", "BS").replace("Small", "Tiny")
    return AliasSpec(form, owner, old, new, remove_in)


SPECS = [
    alias("name", "", "MAX_REQ"),
    alias("name", "", "Small", ""),
    alias("keyword", "plan", "min_req"),
    alias("keyword", "plan", "max_req", "3.0"),
    alias("keyword", "poll", "max_req"),
    alias("keyword", "reserve", "max_req"),
    *(
        alias("member", "Pool", name)
        for name in ("DEFAULT_REQ", "max_req", "pick_req", "make_req", "free_req")
    ),
    *(
        alias(form, owner, "max_req")
        for form in ("member", "field")
        for owner in ("Config", "Frozen", "Pair")
    ),
    alias("member", "Mode", "best_req"),
]


SHARED = write_shared_module(HELPERS, Style())


def aliased(text, specs, path="lib.py", **setting):
    return set_aliases(Source(text), specs, Setting(path, **setting)).text


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def write_and_import(files, name):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_text(text)
        importlib.invalidate_caches()
        return importlib.import_module(name)

    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    with warnings.catch_warnings(action="error"):
        yield write_and_import
    for name in [name for name in sys.modules if name.split(".")[0] in ("lib", "old")]:
        del sys.modules[name]


@pytest.fixture(params=["own helpers", "shared helpers"])
def lib(load, request):
    if request.param == "own helpers":
        return load({"lib.py": aliased(LIBRARY, SPECS)}, "lib")
    text = aliased(LIBRARY, SPECS, "lib/__init__.py", helpers="._deprecated_aliases")
    return load({"lib/__init__.py": text, "lib/_deprecated_aliases.py": SHARED}, "lib")


@contextmanager
def warned(times=1):
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield caught
    assert [(w.category, w.filename) for w in caught] == [(DeprecationWarning, __file__)] * times


def test_the_warning_names_both_names_and_the_version(lib):
    with warned(2) as caught:
        assert (lib.MAX_BS, lib.Tiny) == (8, lib.Small)
    assert [str(w.message) for w in caught] == [
        "MAX_BS is deprecated and will be removed in 2.0; use MAX_REQ instead",
        "Tiny is deprecated; use Small instead",
    ]


def test_a_module_variable_can_be_set_patched_and_deleted(lib):
    with warned():
        lib.MAX_BS = 100
    assert lib.plan(0, max_req=0) == 100
    with warnings.catch_warnings(action="ignore"), mock.patch("lib.MAX_BS", 5):
        assert lib.plan(0, max_req=0) == 5
    assert lib.MAX_REQ == 100
    with warned():
        del lib.MAX_BS
    assert not hasattr(lib, "MAX_REQ") and not hasattr(lib, "MAX_BS")


def test_a_star_import_gets_the_old_names(lib):
    names = {}
    with warnings.catch_warnings(action="ignore"):
        exec("from lib import *", names)
    assert (names["MAX_BS"], names["MAX_REQ"], names["Tiny"]) == (8, 8, lib.Small)


def test_importing_from_a_package_warns_once(load):
    text = aliased("class Small: ...\n", [alias("name", "", "Small")], "lib/__init__.py")
    load({"lib/__init__.py": text}, "lib")
    with warned():
        from lib import Tiny
    assert Tiny.__name__ == "Small"


def test_old_keywords(lib):
    with warned(2):
        assert lib.plan(min_bs=1, max_bs=2) == 11
    with warned(), lib.reserve(max_bs=3) as held:
        assert held == 3
    with warned():
        assert asyncio.run(lib.poll(max_bs=3)) == 3
    with pytest.raises(TypeError, match="both max_bs and max_req"):
        lib.plan(1, max_bs=1, max_req=2)
    assert inspect.iscoroutinefunction(lib.poll)
    assert list(inspect.signature(lib.poll).parameters) == ["max_req"]
    assert pickle.loads(pickle.dumps([lib.plan, lib.poll])) == [lib.plan, lib.poll]


def test_members_are_read_set_and_deleted(lib):
    pool = lib.Small()
    with warned(4):
        pool.max_bs = 9
        assert (pool.free_bs, lib.Small.DEFAULT_BS, lib.Small.make_bs()) == (8, 2, "Small")
    with warned():
        pool.pick_bs = lambda: ["patched"]
    assert pool.run() == ["patched"]
    with warned():
        del pool.max_bs
    assert list(vars(pool)) == ["pick_req"]
    with warned():
        assert lib.Mode.FAST.best_bs() == 8


def test_overrides_under_either_name_chain_through_super(lib):
    def override(name, label, base):
        def method(self):
            return [label, *getattr(super(cls, self), name)()]

        cls = type(base)(label, (base,), {name: method})
        return cls

    for names in itertools.product(["pick_bs", "pick_req"], repeat=3):
        with warnings.catch_warnings(action="ignore"):
            cls = lib.Small
            for label, name in zip("cba", names, strict=True):
                cls = override(name, label, cls)
            assert cls().run() == cls().pick_bs() == ["a", "b", "c", "small", "pool"], names


def test_a_subclass_is_warned_at_its_class_statement(lib):
    class Mixin:
        def pick_bs(self):
            return ["mixin"]

    with warned(3):

        class Plugin(Mixin, lib.Pool):
            DEFAULT_BS = 7

            @property
            def free_bs(self):
                return -1

    plugin = Plugin()
    assert (plugin.run(), plugin.max_req, plugin.free_req) == (["mixin"], 7, -1)
    assert inspect.isabstract(type(lib.Pool)("Unfinished", (lib.Pool,), {}))


def test_fields(lib):
    with warned(4):
        assert dataclasses.replace(lib.Config(max_bs=1), max_bs=2) == lib.Config(2)
        assert lib.Frozen(max_bs=3).max_bs == 3
    with warned(2):
        assert lib.Pair(max_bs=3).max_bs == 3
    assert dataclasses.asdict(dataclasses.replace(lib.Config(), step=2)) == {
        "max_req": 4,
        "step": 2,
    }
    with warned():

        @dataclasses.dataclass
        class Large(lib.Config):
            max_bs: int = 64

    assert (dataclasses.astuple(Large()), Large(3).max_req) == ((64, 1), 3)


def test_old_pickles_load_and_new_ones_stay_quiet(lib):
    with warned(2):
        pool = pickle.loads(b"\x80\x02clib\nTiny\n)\x81}X\x06\x00\x00\x00max_bsK\x03sb.")
    assert (type(pool), vars(pool)) == (lib.Small, {"max_req": 3})

    class Slotted(lib.Small):
        __slots__ = ("extra",)

    slotted = Slotted()
    slotted.extra = 1
    assert (copy.copy(slotted).extra, copy.deepcopy(slotted).max_req) == (1, 2)
    assert pickle.loads(pickle.dumps(lib.Frozen(5))).max_req == 5


def test_hooks_that_a_class_has_go_on_working(load):
    text = dedent("""\
        class Pool:
            seen = []

            def __init_subclass__(klass, tag=""):
                klass.seen.append((tag, klass.max_req))

            def __setstate__(self, saved):
                vars(self).update(saved)
                self.half = self.max_req // 2

            max_req = 1
        """)
    written = aliased(text, [alias("member", "Pool", "max_req")])
    lib = load({"lib.py": written}, "lib")
    with warned(2):

        class Big(lib.Pool, tag="big"):
            max_bs = 5

        pool = pickle.loads(b"\x80\x02clib\nPool\n)\x81}X\x06\x00\x00\x00max_bsK\x08sb.")
    assert (lib.Pool.seen, pool.half) == ([("big", 5)], 4)
    assert aliased(written, []) == text


def test_an_old_package_is_the_new_one_with_its_submodules(load):
    spec = AliasSpec("module", "", "old", "lib", "2.0")
    shim = write_module(spec, Style(), is_package=True, is_script=False)
    lib = load({"lib/__init__.py": "", "lib/part.py": "class A: ...", "old.py": shim}, "lib")
    with warned():
        import old.part
    assert old is lib and old.part is importlib.import_module("lib.part")


HEADS = [
    "",
    "\n",
    '"""Doc."""\n',
    '"""Doc."""\n\n\n',
    "#!/usr/bin/env python\n",
    "# Copyright\n\n# About the next line.\n",
    "from __future__ import annotations\n",
    "from __future__ import annotations\n\nimport yaml\n\n",
    "import yaml\n",
    "import os, sys  # both\nfrom typing import (\n    Sized,\n)\nprint(sys, Sized)\n",
    "import warnings\nfrom typing import TYPE_CHECKING, Any\n",
    "from typing import (Sized,\n                    Set)  # noqa\n",
    "import os\n\nimport yaml\nfrom . import b\n",
    "import yaml\n\nimport lib\nfrom lib.a import b\n\nfrom ...c import d\nfrom .e import f\n",
    "warnings = sys = []\n",
    "import warnings\nwarnings.simplefilter('default')\n",
]
BODY = """\
def plan(max_req: int): ...
MAX_REQ = 1
class Pool:
    class Inner:
        def __init__(self):
            self.max_req = 'é'
            # the end of __init__
    max_req = 1
"""
FEW = [
    alias("name", "", "MAX_REQ"),
    alias("keyword", "plan", "max_req"),
    alias("member", "Pool", "max_req"),
    alias("member", "Pool.Inner", "max_req"),
]
SAVED = [
    lambda text: text,
    lambda text: text.replace("\n", "\r\n"),
    lambda text: text.replace("    ", "\t").rstrip("\n"),
]


@pytest.mark.parametrize("head", HEADS)
def test_removal_restores_every_byte(head):
    for save, specs in itertools.product(SAVED, [FEW, FEW[:1], FEW[3:]]):
        text = save(head + BODY)
        written = aliased(text, specs)
        assert set(read(Source(written)).lines) == set(specs)
        assert altered_line(Source(written), Setting("lib.py")) == 0
        assert aliased(written, []) == text
        assert ("\n" in written.replace("\r\n", "")) == ("\r" not in text)
        for helpers in ("lib._deprecated_aliases", ".._deprecated_aliases"):
            importing = aliased(text, specs, helpers=helpers)
            assert set(read(Source(importing)).lines) == set(specs)
            assert altered_line(Source(importing), Setting("lib.py")) == 0
            assert aliased(importing, []) == text
        if "yaml" not in head:
            names = {"__name__": "lib"}
            with warnings.catch_warnings(record=True, action="always") as caught:
                exec(written, names)
                assert specs == FEW[:1] or names["Pool"].Inner().max_bs == "é"
            assert len(caught) == (specs != FEW[:1]) or "simplefilter" in head


def test_aliases_come_and_go_in_any_order():
    everything = aliased(LIBRARY, SPECS)
    for version in ("", "2.0", "3.0"):
        some = [spec for spec in SPECS if spec.remove_in == version]
        assert aliased(everything, some) == aliased(LIBRARY, some)
        assert aliased(aliased(LIBRARY, some), SPECS) == everything


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("stacklevel=3 + up", "stacklevel=print(1) or 3"),
        ("return self.best_req(*args, **kwargs)", "return self.best_req(*args)"),
        ("    MAX_BS = MAX_REQ\n", "    MAX_BS = MAX_REQ\n    print(1)\n"),
        ("import warnings\n", "import logging as warnings\n"),
        ("        _adopt_overrides(cls)\n", "        print(cls)\n"),
        ('    max_bs = _DeprecatedAlias("max_bs"', '    run = _DeprecatedAlias("max_bs"'),
    ],
)
def test_an_edit_to_alias_code_is_noticed(before, after):
    written = aliased(LIBRARY, SPECS)
    assert before in written
    assert altered_line(Source(written.replace(before, after, 1)), Setting("lib.py"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "class Pool:\n    max_req = 1\n    def __init_subclass__(cls): pass\n",
            "on the line of its header",
        ),
        ("def vars(): ...\nclass Pool:\n    max_req = 1\n", "needs the name vars"),
    ],
)
def test_a_shape_without_room_is_named(text, cause):
    with pytest.raises(AliasError, match=cause):
        aliased(text, [alias("member", "Pool", "max_req")])


def test_black_ruff_and_mypy_accept_it(tmp_path):
    long = "a_name_that_is_long_enough_to_need_wrapping_req"
    wordy = f"__all__ = [{long!r}]\n{long} = 1\n\n\ndef f({long}):\n    return {long}\n"
    wordy = wordy.replace("'", '"')
    module = AliasSpec("module", "", "old", "lib", "2.0")
    files = {
        "lib.py": aliased(LIBRARY, SPECS),
        "pkg/__init__.py": "",
        "pkg/_deprecated_aliases.py": SHARED,
        "pkg/lib.py": aliased(LIBRARY, SPECS, helpers="pkg._deprecated_aliases"),
        "starred.py": aliased(LIBRARY, SPECS[:2], star_imported=True),
        "wordy.py": aliased(wordy, [alias("name", "", long), alias("keyword", "f", long)]),
        "old.py": write_module(module, Style(typed=True), is_package=True, is_script=True),
        "client.py": "import lib\n\nprint(lib.MAX_BS + 1, lib.Tiny().pick_bs(), lib.MAX_SB)\n",
    }
    (tmp_path / "pkg").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def run(*command):
        done = subprocess.run(
            [sys.executable, "-m", *command], cwd=tmp_path, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr

    for command in (
        "black -q --diff --check .",
        "ruff format --isolated --diff .",
        "ruff check --isolated .",
        "ruff check --isolated --select E,F,W,I,B,UP,SIM,C4,RET,PIE,RUF .",
    ):
        status, output = run(*command.split())
        assert status == 0, output
    _, output = run("mypy", "--strict", "--no-error-summary", "client.py", "old.py", "pkg")
    assert len(output.splitlines()) == 1 and 'no attribute "MAX_SB"' in output, output


def test_the_analysis_knows_every_helper():
    assert HELPERS.keys() == own_aliases.HELPERS
    for helpers in ("", "._deprecated_aliases"):
        assert any(sign in aliased(LIBRARY, SPECS, helpers=helpers) for sign in own_aliases.SIGNS)


@pytest.mark.parametrize(
    ("decorator", "hooked"), [("frozen", False), ("define(slots=False)", True)]
)
def test_attrs_keeps_its_own_way_to_pickle_slots(decorator, hooked):
    text = f"import attrs\n@attrs.{decorator}\nclass Pool:\n    max_req: int\n"
    assert ("def __setstate__" in aliased(text, [alias("member", "Pool", "max_req")])) == hooked
