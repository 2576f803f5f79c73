"""`getattr(module, "name")` and its like may follow the name to another module."""

from __future__ import annotations

import ast

from migrate.resolve.referents import Referent
from migrate.verify.align.alignment import Pair
from migrate.verify.align.skeletons import DottedName, dotted
from migrate.verify.change import Change

_BY_NAME = ("getattr", "hasattr", "setattr", "delattr", "patch.object", "spy")


def follows_member(
    change: Change, pair: Pair, argument: DottedName, before: Referent, after: Referent
) -> bool:
    """Whether two modules stand before the name of one thing. If so, that string is excused."""
    modules = [
        one.origin.name for one in (before, after) if one.origin and one.origin.kind == "module"
    ]
    for node in ast.walk(pair.old.node) if len(modules) == 2 else ():
        match node:
            case ast.Call(args=[owner, ast.Constant(str(name)) as text, *_]) if (
                owner is argument.nodes[-1] and dotted(node).endswith(_BY_NAME)
            ):
                was, now = (
                    change.base.member(modules[0], name),
                    change.head.member(modules[1], name),
                )
                if was and now and change.is_same(was, now):
                    change.excused_spans[pair.old.file.path].append(pair.old.file.span(text))
                    return True
    return False
