"""What folding leaves with no meaning, though its syntax is sound: `@skipIf(False)`, `*[]`."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from migrate.refactor.retire.units import Unit
from migrate.refactor.retire.uses import last_name

_SKIPS = {"skipif": True, "skipIf": True, "xfail": True, "skipUnless": False}  # on which truth


def idle_nodes(unit: Unit) -> Iterator[ast.AST]:
    around = {one for read in unit.folding.known for one in unit.above(read)}
    return (node for node in around if _never_skips(unit, node) or _unpacks_nothing(unit, node))


def _never_skips(unit: Unit, node: ast.AST) -> bool:
    is_decorator = node in getattr(unit.parent(node), "decorator_list", ())
    if not (is_decorator and isinstance(node, ast.Call) and node.args):
        return False
    skips, test = _SKIPS.get(last_name(node.func)), node.args[0]
    is_never = skips is not None and unit.values.decision(test) is (not skips)
    return is_never and not unit.values.effects(test)


def _unpacks_nothing(unit: Unit, node: ast.AST) -> bool:
    match node:
        case ast.Starred(value=ast.IfExp() as choice) | ast.keyword(None, ast.IfExp() as choice):
            branch = unit.values.branch(choice)
            is_empty = getattr(branch, "elts", getattr(branch, "keys", None)) == []
            is_listed = isinstance(unit.parent(node), ast.List | ast.Call)
            return is_empty and is_listed and not unit.values.effects(choice.test)
    return False
