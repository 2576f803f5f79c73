"""The options that feed a flag, the reads of what they parse, and who passes them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cache

from codemods.fold.values import Known
from migrate.index.facts import Text
from migrate.index.symbols import Data, Symbol
from migrate.refactor.retire.flags.commands import command_option
from migrate.refactor.retire.flags.environment import parsed, spellings
from migrate.refactor.retire.flags.flag import Flag, Option, Setting, unknown
from migrate.refactor.retire.units import Spot
from migrate.refactor.retire.uses import Read, UseFinder, last_name

_SWITCHES = {"store_true": True, "store_false": False, "BooleanOptionalAction": True}


class Options:
    def __init__(self, finder: UseFinder, flag: Flag) -> None:
        self._units, self._model, self._flag = finder.units, finder.model, flag
        self._with_dest = cache(lambda dest: [*self._find(dest)])

    def feeds(self, value: Spot) -> bool:
        """Whether a value is what an option parsed. If so, the option goes with the flag."""
        unit, node = value
        wanted = self._flag.value
        if (
            isinstance(node, ast.UnaryOp)
            and isinstance(node.op, ast.Not)
            and isinstance(wanted, bool)
        ):
            node, wanted = node.operand, not wanted
        if not isinstance(node, ast.Attribute) or unit.symbols(node):
            return False
        found = self._with_dest(node.attr)
        near = [option for option in found if option.call.unit is unit]
        if not near and len({option.call.unit for option in found}) != 1:
            return False
        for option in near or found:
            self._adopt(option._replace(value=wanted))
        return True

    def adopt_namesake(self, member: Symbol) -> None:
        """An option in the member's file or class, or one that takes its default from it."""
        owner = self._model.files[member.path].scopes[member.scope].name
        for option in self._with_dest(member.name):
            parts = ast.walk(option.call.node)
            is_tied = any(
                last_name(one) == member.name for one in parts if isinstance(one, ast.Attribute)
            )
            unit = option.call.unit
            is_inside = any(one[-1] == owner for one in unit.owners(option.call.node))
            is_filled = unit.path == member.path and self._is_filled_by_name(member)
            is_unpacked = any(place.path == unit.path for place in self._flag.unpackings)
            if (is_tied and unit.file.has_name(owner)) or is_inside or is_filled or is_unpacked:
                self._adopt(option._replace(value=self._flag.value))
        if self._flag.unpackings and not self._flag.options:
            how = f"may get to it through the `**` at {self._flag.unpackings[0]}"
            found = self._with_dest(member.name)
            self._flag.settings += (Setting(one.call, unknown, how=how) for one in found)

    def adopt_command(self, parameter: Symbol) -> bool:
        """Whether a parameter is a command's option. If so, both go with the flag."""
        if option := command_option(self._units, parameter, self._flag.value):
            self._adopt(option)
        return option is not None

    def finish(self) -> None:
        options = self._flag.options
        for dest, value in {one.dest: one.value for one in options if not one.parameter}.items():
            self._note_parsed(dest, value)
        for option in options:
            if option.parameter or isinstance(option.call.parent, ast.Expr):
                self._flag.settings += self._passings(option)
            else:
                how = "keeps hold of its option"
                self._flag.settings.append(Setting(option.call, unknown, how=how))

    def _is_filled_by_name(self, member: Symbol) -> bool:
        """As by `Args(**vars(parsed))`, or by `parse_args(namespace=...)`."""
        keywords = self._model.files[member.path].facts.keywords
        return (
            "**" in keywords
            or "namespace" in keywords
            or self._model.search.contains(member.path, "setattr")
        )

    def _adopt(self, option: Option) -> None:
        if all(option.call != one.call for one in self._flag.options):
            self._flag.options.append(option)

    def _find(self, dest: str) -> Iterator[Option]:
        search, dashed = self._model.search, dest.replace("_", "-")
        paths = {*search.files_with_text(f"-{dashed}"), *search.files_containing(dest)}
        for file in self._model.files.load(
            p for p in sorted(paths) if search.contains(p, "add_argument")
        ):
            calls: dict[Spot, None] = {}
            for text in map(file.expr, file.facts.texts):
                if type(text) is Text and text.value.lstrip("-") in (dest, dashed):
                    unit, node = self._units.spot(file.path, text.at)
                    call = next((n for n in unit.above(node) if isinstance(n, ast.Call)), None)
                    if call and last_name(call.func) == "add_argument":
                        calls[Spot(unit, call)] = None
            yield from (option for option in map(_option, calls) if option.dest == dest)

    def _note_parsed(self, dest: str, value: object) -> None:
        """The attribute of what the parser returns is gone with the option."""
        flag, own = self._flag, {option.call.unit.path for option in self._flag.options}
        foreign = {option.call.unit.path for option in self._with_dest(dest)} - own
        seen = {read.spot: number for number, read in enumerate(flag.reads)}
        for one in self._model.references(dest):
            is_parsed = isinstance(one.target.outside or one.doubt, Data)
            if one.role not in ("attribute", "text", "keyword") or one.path in foreign:
                continue
            spot = self._units.spot(one.path, one.at)
            if (
                one.role == "keyword"
                and last_name(getattr(spot.parent, "func", spot.node)) == "set_defaults"
            ):
                is_alone = len(spot.parent.keywords) == 1 and isinstance(
                    statement := spot.unit.parent(spot.parent), ast.Expr
                )
                flag.settings.append(
                    Setting(
                        spot, lambda: Known(flag.value), (statement if is_alone else spot.node,)
                    )
                )
            if one.role != "attribute" or not (is_parsed or one.target.unknown):
                continue
            if one.is_store:
                given = getattr(spot.parent, "value", None)
                if (
                    spot not in (setting.spot for setting in flag.settings)
                    and spot not in flag.declarations
                ):
                    flag.settings.append(_parsed_store(spot, given, value, flag.value))
                continue
            doubt = "another parser's option" if foreign and one.path not in own else ""
            read = Read(spot, one.target.symbols.difference(flag.symbols), doubt)
            if one.path in own and is_parsed and not one.target.symbols:
                read = Read(spot)
            if spot in seen:
                flag.reads[seen[spot]] = read._replace(obstacle=flag.reads[seen[spot]].obstacle)
            else:
                flag.other_reads.append((read, value))

    def _passings(self, option: Option) -> Iterator[Setting]:
        """The code that puts the option on a command line, which would then be rejected."""
        own = {one.call for one in self._flag.options}
        if any(one.call not in own for one in self._with_dest(option.dest)) or self._is_shared(
            option
        ):
            return  # it may be meant for the other parser, and is listed as a mention
        for spelling in (one for one in option.spellings if one.startswith("--")):
            for spot in spellings(self._units, spelling):
                if not any(
                    isinstance(one, ast.arguments) or one is option.call.node
                    for one in spot.unit.above(spot.node)
                ):
                    yield self._passing(spot, option, option.spellings[spelling])
            for file in self._model.files.load(self._model.search.files_with_text(f"{spelling}=")):
                for text in map(file.expr, file.facts.texts):
                    if (
                        type(text) is Text
                        and text.role == "data"
                        and text.value.startswith(f"{spelling}=")
                    ):
                        yield self._passing(self._units.spot(file.path, text.at), option, None)

    def _is_shared(self, option: Option) -> bool:
        """Whether another click or typer command declares the same spelling."""
        calls = (spot.parent for one in option.spellings for spot in spellings(self._units, one))
        made = [
            c for c in calls if isinstance(c, ast.Call) and last_name(c.func).lower() == "option"
        ]
        return len(set(made)) > 1

    def _passing(self, spot: Spot, option: Option, switch: bool | None) -> Setting:
        node, items = spot.node, getattr(spot.parent, "elts", [])
        removal, known = [node], None if switch is None else Known(switch)
        _, sign, text = str(getattr(node, "value", "")).partition("=")
        after = items[items.index(node) + 1 :] if node in items else []
        if sign and isinstance(node, ast.Constant):
            known = parsed(text, like=option.value)
        elif switch is None and after and isinstance(after[0], ast.Constant):
            known = parsed(after[0].value, like=option.value)
            removal.append(after[0])
        fits = (
            known is not None and known.value == option.value and isinstance(spot.parent, ast.List)
        )
        result = Known(self._flag.value) if fits else None
        return Setting(spot, lambda: result, tuple(removal), f"passes `{option.typed}`, which goes")


def removals(options: list[Option]) -> Iterator[Spot]:
    """Their statements, and those that make a group which has no other option."""
    for option in options:
        unit, call = option.call
        if option.parameter:
            yield from (option.call, option.parameter)
            continue
        yield Spot(unit, unit.parent(call))
        for path, scope, name in (
            unit.symbols(call.func.value) if hasattr(call.func, "value") else ()
        ):
            bindings = unit.model.files[path].scopes[scope].bindings.get(name, [])
            own = sum(
                unit.symbols(one.call.node.func.value) == unit.symbols(call.func.value)
                for one in options
                if one.call.unit is unit and not one.parameter
            )
            if (
                path == unit.path
                and len(bindings) == 1
                and len(unit.file.reads(name, scope)) == own
            ):
                if unit.file.last_name(bindings[0].value).endswith("_group"):
                    yield Spot(unit, unit.statement(bindings[0].at))


def _parsed_store(
    target: Spot, given: ast.expr | None, parsed_value: object, value: object
) -> Setting:
    def gives() -> Known | None:
        known = target.to(given).value if given and isinstance(target.parent, ast.Assign) else None
        return Known(value) if known and known.value == parsed_value else None

    return Setting(target, gives, (target.node,))


def _keyword(call: Spot, name: str) -> str:
    given = (keyword.value for keyword in call.node.keywords if keyword.arg == name)
    node = next(given, call.node)
    return str(node.value) if isinstance(node, ast.Constant) else last_name(node)


def _option(call: Spot) -> Option:
    written = [str(one.value) for one in call.node.args if isinstance(one, ast.Constant)]
    first = next((one for one in written if one.startswith("--")), written[0] if written else "")
    action = _keyword(call, "action")
    spellings: dict[str, bool | None] = dict.fromkeys(written, _SWITCHES.get(action))
    if action == "BooleanOptionalAction":
        spellings |= {f"--no-{one[2:]}": False for one in written if one.startswith("--")}
    dest = _keyword(call, "dest") or first.lstrip("-").replace("-", "_")
    return Option(call, spellings, dest, None)
