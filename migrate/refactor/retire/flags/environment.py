"""The strings by which a flag is known, such as environment variables, and who sets those."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from functools import partial

from codemods.fold.values import Folding, Known, Values
from migrate.index.facts import Call, Text
from migrate.refactor.retire.flags.flag import Flag, Key, Setting
from migrate.refactor.retire.units import Spot, Units
from migrate.refactor.retire.uses import Read, last_name, removal_of

READERS = ("os.getenv", "os.environ.get")
_VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Z][A-Z0-9]{3,}")
_TRUTHS = {
    **dict.fromkeys(("1", "true", "yes", "y", "on"), True),
    **dict.fromkeys(("0", "false", "no", "n", "off", ""), False),
}
_SETTING = re.compile(r"(?:^|_)(?:set|put|override|patch)")
_SWITCHING = {"enable": True, "activate": True, "disable": False, "deactivate": False}
_CONVERTING = ("int", "float", "bool", "lower", "upper", "strip", "casefold", "strtobool")
_NATIVE = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp", ".pyx", ".rs", ".go")
_UNSETTING = ("pop", "delenv", "unsetenv")


def is_variable_name(text: object) -> bool:
    return isinstance(text, str) and bool(_VARIABLE_NAME.fullmatch(text))


def names_in(node: ast.AST) -> list[str]:
    """The strings in an expression that look like the names of environment variables."""
    literals = (one.value for one in ast.walk(node) if isinstance(one, ast.Constant))
    return [str(text) for text in literals if is_variable_name(text)]


def parsed(given: object, like: object) -> Known | None:
    """What a helper such as `get_bool_env_var` makes of a variable's text."""
    if not isinstance(given, str) or isinstance(like, str):
        return None if given is None else Known(given)
    if isinstance(like, bool):
        return Known(_TRUTHS[given.lower()]) if given.lower() in _TRUTHS else None
    return Known(int(given)) if isinstance(like, int) and given.isdecimal() else None


def readings(value: Spot) -> dict[ast.Call, str]:
    """The calls in an expression that read an environment variable, each with its name."""
    return {
        call: names[0]
        for call in ast.walk(value.node)
        if isinstance(call, ast.Call) and call.args and isinstance(call.args[0], ast.Constant)
        if (names := names_in(call.args[0])) and "env" in ast.unparse(call.func).lower()
    }


def only_reads(value: Spot) -> bool:
    """Whether each call in an expression reads a variable, or works on what was read."""
    found = readings(value)
    calls = [one for one in ast.walk(value.node) if isinstance(one, ast.Call)]
    return bool(found) and all(
        call in found or last_name(call.func) in _CONVERTING or not value.unit.context.acts(call)
        for call in calls
    )


def keys_in(value: Spot) -> Iterator[Key]:
    """The variables that a declaration reads."""
    for call, name in readings(value).items():
        yield Key(name, partial(_value_with, value, [call]))


def value_unset(value: Spot) -> Known | None:
    """What an expression is in an empty environment."""
    return _value_with(value, list(readings(value)), None)


def _value_with(value: Spot, calls: list[ast.Call], text: object) -> Known | None:
    folding = Folding()
    for call in calls:
        given = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
        known = value.to(given[0]).value if given and text is None else Known(text)
        if known and last_name(call.func) not in ("get", "getenv"):
            is_truth = "bool" in last_name(call.func).lower()
            known = parsed(known.value or "", like=True) if is_truth else None
        if known:
            folding.known[call] = known.value
    return Values(folding, value.unit.context).value(value.node)


def spellings(units: Units, text: str) -> Iterator[Spot]:
    """The string literals and the keywords that are exactly a text."""
    model = units.model
    for file in model.files.load(model.search.files_with_text(text)):
        for literal in map(file.expr, file.facts.texts):
            if type(literal) is Text and literal.value == text and literal.role != "docstring":
                if isinstance((spot := units.spot(file.path, literal.at)).node, ast.Constant):
                    yield spot
        for call in map(file.expr, file.facts.keywords.get(text, ())):
            assert type(call) is Call
            places = (keyword.at for keyword in call.keywords if keyword.name == text)
            spots = (units.spot(file.path, at) for at in places)
            yield from (spot for spot in spots if isinstance(spot.node, ast.keyword))


def lookups(units: Units, name: str, value: object) -> Iterator[tuple[Read, object]]:
    """`os.environ[name]` and `name in os.environ`, with their values."""
    for spot in spellings(units, name):
        user, obstacle = spot.parent, spot.unit.frozen
        match user:
            case ast.Subscript(ctx=ast.Load()) if _is_environ(spot.to(user.value)):
                obstacle = obstacle or ("fails if the variable is not set" * (value is None))
                yield Read(spot.to(user), obstacle=obstacle), value
            case ast.Compare(ops=[ast.In() | ast.NotIn() as op], comparators=[table]):
                if _is_environ(spot.to(table)):
                    is_set = value is not None
                    yield Read(spot.to(user), obstacle=obstacle), is_set == isinstance(op, ast.In)


def _is_environ(table: Spot) -> bool:
    unit, node = table
    values = unit.model.types.value(unit.file, unit.index(node))
    return {getattr(one, "dotted", "") for one in values} == {"os.environ"}


def key_uses(units: Units, flag: Flag) -> tuple[list[Setting], list[Spot]]:
    """The places that set one of a flag's keys, and the other code that spells one."""
    settings, others = [], []
    own = [read.spot for read in (*flag.reads, *(read for read, _ in flag.other_reads))]
    own += [flag.default[0]] if flag.default else []
    for key in flag.keys:
        for spot in spellings(units, key.text):
            around = set(spot.unit.above(spot.node))
            if any(one.unit is spot.unit and one.node in around for one in own):
                continue
            if setting := _setting(spot, key):
                settings.append(setting)
            else:
                others.append(spot)
    return settings, others


def may_name(spot: Spot, names: Collection[str]) -> bool:
    """Whether a string could be for `getattr`, and is not just a variable's name."""
    call = spot.parent
    is_read = isinstance(call, ast.Call) and call in readings(spot.to(call))
    return getattr(spot.node, "value", None) in names and not is_read


def is_read_elsewhere(units: Units, flag: Flag) -> bool:
    """Whether native code spells one of a flag's keys, or a script or a string looks one up."""
    tree = units.model.tree
    for key in flag.keys:
        word = re.escape(key.text)
        lookup = re.compile(rf"(?:\$\{{?|(?i:env)\w*(?:\.get)?[(\[.]\\?[\"']?){word}\b")
        for path in tree.files_containing(key.text.encode()):
            if file := units.model.files.get(path) if path.endswith(".py") else None:
                texts = [file.text(index) or "" for index in file.facts.texts]
            else:
                texts = [tree.searchable(path).decode(errors="replace")]
            if path.endswith(_NATIVE) or any(map(lookup.search, texts)):
                return True
    return False


def _setting(spot: Spot, key: Key) -> Setting | None:
    node, user = spot.node, spot.parent
    statement = spot.unit.parent(user)

    def to(value: ast.expr | Known, removal: ast.AST | None) -> Setting:
        def gives() -> Known | None:
            known = value if isinstance(value, Known) else spot.to(value).value
            return known and key.meaning(known.value)

        how = f"{'unsets' if value == Known(None) else 'sets'} `{key.text}`"
        return Setting(spot, gives, (removal,) if removal else (), how)

    is_variable = is_variable_name(key.text)
    match user:
        case ast.Call() if isinstance(node, ast.keyword):
            return to(node.value, _entry(spot, user, len(user.keywords))) if is_variable else None
        case ast.Subscript(ctx=ast.Store()) if isinstance(statement, ast.Assign):
            return to(statement.value, statement if len(statement.targets) == 1 else None)
        case ast.Subscript(ctx=ast.Del()):
            return to(Known(None), statement if len(statement.targets) == 1 else None)
        case ast.Dict() if is_variable and node in user.keys:
            removal = _entry(spot, user, len(user.keys)) if all(user.keys) else None
            return to(user.values[user.keys.index(node)], removal)
        case ast.Tuple(elts=[first, ast.Constant() as value]) if is_variable and first is node:
            return None if is_variable_name(value.value) else to(value, None)
        case ast.Call(args=[*_]) if node in user.args:
            called, removal = last_name(user.func), removal_of(spot.to(user))
            after = [*user.args[user.args.index(node) + 1 :], *(k.value for k in user.keywords)]
            if called in _UNSETTING:
                return to(Known(None), removal)
            if after and _SETTING.search(called):
                return to(after[0], removal)
            if (switch := _SWITCHING.get(called.partition("_")[0])) is not None:
                return to(Known(switch), removal)
    return None


def _entry(spot: Spot, holder: ast.Dict | ast.Call, count: int) -> ast.AST:
    """An entry, or the whole `patch.dict` or `update` that has no other."""
    call = spot.unit.parent(holder) if isinstance(holder, ast.Dict) else holder
    if count == 1 and isinstance(call, ast.Call) and (holder is call or not call.keywords):
        is_patch = ast.unparse(call.func).endswith(("patch.dict", "environ.update"))
        if is_patch and len(call.args) <= 1 + (holder is not call):
            return removal_of(spot.to(call)) or spot.node
    return spot.node  # type: ignore[no-any-return]
