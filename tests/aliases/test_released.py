"""released.txt is a module with aliases as the first release wrote them. It must stay readable."""

from pathlib import Path

import pytest

PLAIN = """\
from dataclasses import dataclass

MAX_REQ = 8


def plan(min_req=1):
    return min_req + MAX_REQ


@dataclass
class Pool:
    top_req: int = 4
"""
CLIENT = "import shop.pool as p; print(p.MAX_BS, p.plan(min_bs=2), p.Pool(top_bs=3).top_bs)"


@pytest.fixture(autouse=True)
def released(folder):
    text = Path(__file__).with_name("released.txt").read_bytes()
    folder({"shop/__init__.py": "", "shop/pool.py": text})


def test_they_are_listed_and_expire(cli, gated, snapshot):
    listed = cli("aliases --format json").json["aliases"]
    assert sorted(alias["old"] for alias in listed) == ["MAX_BS", "min_bs", "top_bs", "top_bs"]
    gated("aliases --expire 2.0", "--allow-api-break")
    assert snapshot() == {"shop/__init__.py": b"", "shop/pool.py": PLAIN.encode()}


def test_their_file_changes_over_to_the_helpers_of_its_package(gated, snapshot, python):
    assert "edited" not in gated("rename plan arrange --alias")
    assert b"def _warn_renamed" not in snapshot()["shop/pool.py"]
    assert python("-c", CLIENT)[0] == "8 10 3"


def test_they_follow_a_move(gated, python):
    gated("move shop.pool:Pool shop.basin --alias", "--api public")
    gated("move shop.pool:plan shop.pool:MAX_REQ other.planning --alias", "--api public")
    assert python("-c", CLIENT)[0] == "8 10 3"
