"""argparse, click and typer: the flags that people type are data, and stay."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.facts import Call
from migrate.index.symbols import Data, Resolution, Symbol
from migrate.infer.frameworks.framework import Framework
from migrate.infer.values import UNKNOWN, ExternalInstance, TupleType, just

if TYPE_CHECKING:
    from migrate.index.file import File
    from migrate.infer.program import Program

COMMAND = Data("the name of a command")
_PARSED = just(ExternalInstance("argparse.Namespace"))
# These make flags of a function's parameters.
_RUNNERS = (
    "typer.run", "fire.Fire", "tyro.cli", "argh.dispatch_command", "clize.run", "defopt.run",
    "plac.call", "jsonargparse.CLI", "jsonargparse.auto_cli", "cyclopts.run",
)  # fmt: skip
_LIBRARIES = ("click.", "typer.", "rich_click.", "cyclopts.")


def _attribute_target(model: Program, dotted: str, name: str) -> Resolution | None:
    if dotted != "argparse.Namespace":
        return None
    own = [cls.member(name) for cls in model.hierarchy.subclasses_defining(dotted, name)]
    if own and not model.flag_named(name):
        return Resolution.of(*own)
    return Resolution(outside=Data("a parsed command-line flag"))


def _is_subcommand(model: Program, file: File, decorator: int, name: str) -> bool:
    """Nobody types the name of the outermost group."""
    path = file.path_of(getattr(file.expr(decorator), "func", decorator))
    added = model.calls_named("add_command", name)
    is_added = any(user.last_name(arg) == name for user, call in added for arg in call.args[:1])
    return is_added or ("." in path and not path.startswith(_LIBRARIES))


def _applied(model: Program, file: File, scope: int) -> list[tuple[File, int, str]]:
    """A function's decorators with their dotted names, also those of `app.command()(function)`."""
    body = file.scopes[scope]
    found = [
        (file, *one) for one in zip(body.decorators, model.decorators(file, scope), strict=False)
    ]
    if body.kind != "function" or not any(
        f"{top}." in _LIBRARIES for top in model.search.imported_packages
    ):
        return found
    form = rf"\)\(\s*[\w.]*\b{body.name}\b"
    paths = model.search.matching(form, model.search.files_containing(body.name))
    for user, read in model.reads(body.name, {file.symbol(scope)}, paths):
        for call in map(user.expr, user.parents(read)):
            if type(call) is Call and type(maker := user.expr(call.func)) is Call:
                makers = model.types.value(user, maker.func)
                found += [(user, call.func, one.dotted) for one in makers if hasattr(one, "dotted")]
    return found


def _definition_target(model: Program, file: File, symbol: Symbol) -> Resolution | None:
    scope = file.scopes[symbol.scope]
    if any(parameter.name == symbol.name for parameter in scope.parameters):
        users = (p for read in file.facts.names.get(scope.name, ()) for p in file.parents(read))
        is_run = any(file.path_of(getattr(file.exprs[p], "func", p)) in _RUNNERS for p in users)
        if is_run or any(
            d.startswith(_LIBRARIES) for _, _, d in _applied(model, file, symbol.scope)
        ):
            return Resolution(outside=Data("a command's flag or argument"))
        return None
    for binding in scope.bindings.get(symbol.name, ()):
        if binding.kind == "function":
            for user, index, name in _applied(model, file, binding.value):
                call = user.expr(index)
                is_titled = getattr(call, "args", None) or any(
                    k.name == "name" for k in getattr(call, "keywords", ())
                )
                is_ours = name.startswith(_LIBRARIES) or "." in user.path_of(
                    getattr(call, "func", index)
                )
                is_typed = name.endswith(".command") or (
                    name.endswith(".group") and _is_subcommand(model, user, index, symbol.name)
                )
                if is_typed and is_ours and not is_titled:
                    return Resolution(outside=COMMAND)
    return None


FRAMEWORK = Framework(
    method_results={"parse_args": _PARSED, "parse_known_args": just(TupleType((_PARSED, UNKNOWN)))},
    attribute_target=_attribute_target,
    definition_target=_definition_target,
)
