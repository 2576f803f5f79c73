"""The option of a click or typer command that gives one of its parameters a value."""

from __future__ import annotations

import ast

from migrate.index.symbols import Symbol
from migrate.refactor.retire.flags.flag import Option
from migrate.refactor.retire.units import Spot, Units
from migrate.refactor.retire.uses import last_name

_CLICK = ("click.", "rich_click.")
# With these, an option does more than fill its parameter.
_ACTING = ("callback", "expose_value", "prompt", "cls")


def command_option(units: Units, parameter: Symbol, value: object) -> Option | None:
    """None unless the library is the function's only caller."""
    model, (path, scope, name) = units.model, parameter
    file = model.files[path]
    decorators = model.decorators(file, scope)
    spot = units.spot(path, file.scopes[scope].bindings[name][0].at)
    if not decorators or not isinstance(spot.node, ast.arg) or _is_given_by_code(units, parameter):
        return None
    function = spot.unit.parent(spot.parent)
    if all(one.startswith("typer.") for one in decorators) and not any(
        file.reads(function.name, 0)
    ):
        parts = [*ast.walk(spot.node), *ast.walk(_default(spot) or spot.node)]
        made = [
            one for one in parts if isinstance(one, ast.Call) and last_name(one.func) == "Option"
        ]
        if _default(spot) is None or any(map(_acts, made)) or "Argument" in map(last_name, parts):
            return None
        dashed = name.replace("_", "-")
        derived = (f"--{dashed}/--no-{dashed}" if isinstance(value, bool) else f"--{dashed}",)
        return _option(
            spot,
            spot,
            tuple(s for call in made for s in _strings(call) if s.startswith("-")) or derived,
            value,
        )
    for call, dotted in zip(function.decorator_list, decorators, strict=True):
        if isinstance(call, ast.Call) and dotted.startswith(_CLICK) and dotted.endswith(".option"):
            if _dest(_strings(call)) == name and not _acts(call):
                return _option(spot.to(call), spot, _strings(call), value)
    return None


def _option(declared: Spot, parameter: Spot, strings: tuple[str, ...], value: object) -> Option:
    switches: dict[str, bool | None] = {}
    for text in (one for one in strings if not one.isidentifier()):
        on, _, off = (part.strip() for part in text.partition("/"))
        keywords = [keyword.arg for keyword in getattr(declared.node, "keywords", ())]
        is_switch = (
            off or "is_flag" in keywords or (declared == parameter and isinstance(value, bool))
        )
        switches |= {on: True if is_switch else None, off: False}
    switches.pop("", None)
    return Option(declared, switches, parameter.node.arg, value, parameter)


def _is_given_by_code(units: Units, parameter: Symbol) -> bool:
    """As by `ctx.invoke(command, name=...)`, or read through `ctx.params`."""
    model, file = units.model, units.model.files[parameter.path]
    command = file.scopes[parameter.scope].name
    for other in model.files.load(model.search.files_containing(command)):
        calls = other.facts.keywords.get(parameter.name, ())
        if any(other.last_name(call) in ("invoke", "forward", "callback") for call in calls):
            return True
    is_spelled = any(file.text(index) == parameter.name for index in file.facts.texts)
    return is_spelled and "params" in file.facts.attributes


def _default(parameter: Spot) -> ast.expr | None:
    return parameter.unit.defaults(parameter.parent).get(parameter.node)


def _acts(call: ast.Call) -> bool:
    return any(keyword.arg in _ACTING for keyword in call.keywords)


def _strings(call: ast.Call) -> tuple[str, ...]:
    return tuple(
        one.value
        for one in call.args
        if isinstance(one, ast.Constant) and isinstance(one.value, str)
    )


def _dest(strings: tuple[str, ...]) -> str:
    """A plain name if there is one, else the first long spelling's."""
    ranked = sorted(strings, key=lambda text: (not text.isidentifier(), not text.startswith("--")))
    return ranked[0].partition("/")[0].strip(" -").replace("-", "_") if ranked else ""
