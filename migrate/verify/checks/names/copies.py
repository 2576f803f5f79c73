"""`from module import x` takes a copy, and `module.x` does not. That shows once `x` is replaced."""

from __future__ import annotations

import re

from migrate.effects.rebinding import library_writer
from migrate.findings import Place
from migrate.index.symbols import Symbol
from migrate.resolve.referents import Referent
from migrate.verify.change import Change

_REDIRECTED = re.compile(r"sys\.(?:std\w+|argv|path|\w+hook)")
_WAY_OUT = "Keep the form and the place of the import."


def check_copies(
    change: Change, place: Place, name: str, before: Referent, after: Referent
) -> None:
    """Two referents of the same thing may still come by it along different routes."""
    old, new = _route(before), _route(after)
    is_rebound = any(binding.from_inner for binding in before.bindings)
    while old and new and _is_same_module(change, old[0], new[0]):
        old, new = old[1:], new[1:]
    if not (old or new):
        if writer := _library_writer(change, before, after, is_rerouted=False):
            _flag_library(change, place, name, writer)
        return
    old_writers = [writer for one in old if one for writer in change.base.writers(one)]
    new_writers = [writer for one in new if one for writer in change.head.writers(one)]
    has_moved = len(old) == len(new) == 1 and len(before.bindings) == len(before.sources)
    if has_moved and old[0] and new[0] and len(old_writers) == len(new_writers):
        return
    if is_rebound or old_writers or new_writers:
        related = [(writer, "replaces it") for writer in (old_writers or new_writers)[:3]]
        message = f"`{name}` is replaced at run time, and is now read from another place"
        change.flag("rebound", place, message, _WAY_OUT, related=related)
    elif writer := _library_writer(change, before, after, is_rerouted=True):
        _flag_library(change, place, name, writer)


def _route(referent: Referent) -> list[Symbol | None]:
    """The variables that the value passes through, from the use on. None is a local one."""
    return [referent.variable, *referent.copied_from]


def _is_same_module(change: Change, old: Symbol | None, new: Symbol | None) -> bool:
    return (old and change.new_path(old.path)) == (new and new.path)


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
