"""What a `**` in a call may hold, where the function around it shows all of that."""

from __future__ import annotations

from migrate.index.facts import Call, Mapping, Name, Parameter, Subscript
from migrate.index.file import File
from migrate.infer.values import Function


def forwarding(file: File, index: int) -> Function | None:
    """The function whose `**kwargs` an expression is, if nothing else is done with that."""
    if (local := _local(file, index)) is None:
        return None
    home, name = local
    body = file.scopes[home]
    is_kwargs = body.parameters[-1:] == (Parameter(name, "**"),) and len(body.bindings[name]) == 1
    is_untouched = all(_is_unpacked(file, read) for read in file.reads(name, home))
    return Function(file, home) if is_kwargs and is_untouched else None


def has_other_keys(file: File, index: int, key: str) -> bool:
    """Whether an expression is a dict whose keys are all spelled out, and are not this one."""
    if (local := _local(file, index)) is None:
        return _is_literal_without(file, index, key)
    home, name = local
    return all(
        binding.kind == "assign" and _is_literal_without(file, binding.value, key)
        for binding in file.scopes[home].bindings[name]
    ) and all(
        _is_unpacked(file, read) or _literal_index(file, read) not in (None, key)
        for read in file.reads(name, home)
    )


def _is_literal_without(file: File, index: int, key: str) -> bool:
    expr = file.expr(index)
    if type(expr) is Mapping:
        return all(file.text(one) not in (None, key) for one in expr.keys)
    if type(expr) is not Call or file.path_of(expr.func) != "dict" or expr.args:
        return False
    return all(keyword.name not in (None, key) for keyword in expr.keywords)


def _local(file: File, index: int) -> tuple[int, str] | None:
    if type(read := file.expr(index)) is not Name:
        return None
    home = file.declaring_scopes(read.id, read.scope, index)[0]
    return (home, read.id) if file.scopes[home].kind == "function" else None


def _is_unpacked(file: File, index: int) -> bool:
    calls = (call for call in map(file.expr, file.parents(index)) if type(call) is Call)
    return any(k.value == index and k.name is None for call in calls for k in call.keywords)


def _literal_index(file: File, index: int) -> str | None:
    users = [user for user in map(file.expr, file.parents(index)) if type(user) is Subscript]
    return file.text(users[0].index) if users and users[0].value == index else None
