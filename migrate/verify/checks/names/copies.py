"""A name that is imported in another way must not miss a patch, or a later value."""

from __future__ import annotations

import re

from migrate.effects.rebinding import library_writer
from migrate.findings import Place
from migrate.refactor.move.checks.routes import differing_routes, replacers
from migrate.resolve.referents import Referent
from migrate.verify.change import Change

_REDIRECTED = re.compile(r"sys\.(?:std\w+|argv|path|\w+hook)")
_WAY_OUT = "Keep the form and the place of the import."


def check_copies(
    change: Change, place: Place, name: str, before: Referent, after: Referent
) -> None:
    """Two referents of the same thing may still come by it along different routes."""
    old, new = differing_routes(before, after, change.new_path)
    if not (old or new):
        if writer := _library_writer(change, before, after, is_rerouted=False):
            _flag_library(change, place, name, writer)
        return
    writers = replacers(change.base.import_time, change.head.import_time, before, old, new)
    if writers is not None:
        related = [(writer, "replaces it") for writer in writers[:3]]
        message = f"`{name}` is replaced at run time, and is now read from another place"
        change.flag("rebound", place, message, _WAY_OUT, related=related)
    elif writer := _library_writer(change, before, after, is_rerouted=True):
        _flag_library(change, place, name, writer)


def _library_writer(change: Change, before: Referent, after: Referent, *, is_rerouted: bool) -> str:
    """Who replaces a library's variable that the two sides copy at different times."""
    names = [m.origin.name for m in (before, after) if m.origin and m.origin.kind == "external"]
    is_hoisted = is_rerouted and (before.variable is None) != (after.variable is None)
    if len(set(names)) < (1 if is_hoisted else 2) or "." not in (longer := max(names, key=len)):
        return ""
    if _REDIRECTED.fullmatch(longer):
        return "as libraries do"
    return library_writer(change.head.model, longer)


def _flag_library(change: Change, place: Place, name: str, writer: str) -> None:
    message = f"`{name}` may be replaced at run time ({writer}), and its import changes"
    change.flag("rebound", place, message, _WAY_OUT)
