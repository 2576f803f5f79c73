"""What the latest assignment or test says of a name or a path such as `a.b`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.facts import Attribute, Binding, Call, Name
from migrate.index.file import File
from migrate.infer.containers import concatenated, union
from migrate.infer.values import NOTHING, SOME_STRING, UNKNOWN, Allocation, Instance, Values

if TYPE_CHECKING:
    from migrate.infer.inference import Inference


def of_path(types: Inference, file: File, index: int) -> Values:
    """Nothing if no assignment or test surely holds at this read."""
    root = file.exprs[index]
    while type(root) is Attribute and root.value >= 0:
        root = file.exprs[root.value]
    if type(root) is not Name:
        return NOTHING
    scope = file.scopes[root.scope]
    if scope.narrowings is None or (path := file.path_of(index)) not in scope.narrowings:
        return NOTHING
    candidates = scope.narrowings[path]
    latest = max((b for b in candidates if b.since <= index < b.until), key=_since, default=None)
    if latest is None:
        return NOTHING
    loops = (end for start, end in scope.loops if latest.since <= start <= index < end)
    until = max(loops, default=index)
    # A new value for any start of the path, such as `a` or `a.b`, ends what was known.
    changes = [*scope.bindings.get(root.id, ())]
    for other, bindings in scope.narrowings.items():
        if path.startswith(f"{other}."):
            changes += [binding for binding in bindings if binding.kind != "guard"]
    if any(latest.since < change.since <= until or change.from_inner for change in changes):
        return NOTHING
    later = [b for b in candidates if latest.since < b.since <= until and b.kind != "guard"]
    if latest.kind == "guard":
        found = types.declared(file, latest.value)
        if not all(isinstance(value, Instance) for value in found):
            return NOTHING if "." in path or found & UNKNOWN else found
    elif _is_handed_on(file, path, latest.since, until):
        return NOTHING
    else:
        found = types.value(file, latest.value)
    found |= union(types.value(file, binding.value) for binding in later)
    return NOTHING if found & UNKNOWN else found


def with_affix(types: Inference, file: File, index: int, found: Values) -> Values:
    """What a variable holds, once a `startswith` or `endswith` test has narrowed any string."""
    name = file.exprs[index]
    assert type(name) is Name
    scope = file.scopes[name.scope]
    changes = scope.bindings.get(name.id, ())
    for test in (scope.affixes or {}).get(name.id, ()):
        end = max((b for a, b in scope.loops if test.since <= a <= index < b), default=index)
        is_stale = any(test.since < one.since <= end or one.from_inner for one in changes)
        if test.since <= index < test.until and changes and not is_stale:
            call = file.exprs[test.value]
            assert type(call) is Call
            given = types.value(file, call.args[0])
            if all(isinstance(one, Allocation) for one in given):
                given = types.containers.elements(given)
            pieces = [given, UNKNOWN][:: 1 if file.last_name(call.func) == "startswith" else -1]
            return found - {SOME_STRING} | concatenated(pieces)
    return found


def _since(binding: Binding) -> int:
    return binding.since


def _is_handed_on(file: File, path: str, start: int, end: int) -> bool:
    """Whether a call in between gets the path's owner, and so may set the attribute anew."""
    for call in file.exprs[start:end]:
        if type(call) is Call:
            func = file.expr(call.func)
            receiver = [func.value] if type(func) is Attribute else []
            given = (*receiver, *call.args, *(keyword.value for keyword in call.keywords))
            if any(path.startswith(f"{file.path_of(one)}.") for one in given):
                return True
    return False
