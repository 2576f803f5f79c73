"""What the probe is to do in one run of a command, and where it leaves what it saw."""

from __future__ import annotations

import json
import os
import sys
from typing import NamedTuple

from .own_code import OwnCode
from .places import Places
from .printing import watch_for_line

VARIABLE = "MIGRATE_PROBE"  # holds the path of the orders, as JSON
STARTUP_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")

# Files in `Orders.results`, beside the streams of a trace.
STARTED = "started"
PRINTED = "printed"


class Orders(NamedTuple):
    root: str  # the user's work tree
    copy: str  # the throwaway copy that stands in for it
    results: str  # an empty folder
    absent: list[str]  # files that only the other tree has
    packages: dict[str, str]  # the tree's top-level packages, each with the folder that holds it
    trace: bool = False
    watched_line: str | None = None  # a line of output whose source is wanted


# Startup calls this through another name for the package.
def carry_out() -> None:  # migrate: keep
    if VARIABLE not in os.environ:
        return
    with open(os.environ[VARIABLE], encoding="utf-8") as file:
        orders = Orders(**json.load(file))
    OwnCode(orders.root, orders.copy, orders.absent, orders.packages).install()
    places = Places(orders.copy)
    if orders.watched_line is not None and sys.stdout is not None:
        watch_for_line(orders.watched_line, places, os.path.join(orders.results, PRINTED))
    if orders.trace:
        from .tracing import start_tracing

        start_tracing(orders.results, places)
    with open(os.path.join(orders.results, STARTED), "ab"):
        pass
