"""Two ways to write one type, such as `Optional[List[int]]` and `list[int] | None`."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from migrate.resolve.referents import Referent
from migrate.verify.align.alignment import Pair
from migrate.verify.align.skeletons import DottedName, dotted_name_of
from migrate.verify.align.statements import StatementNode
from migrate.verify.change import Change
from migrate.verify.side import Side

_Spelled = Callable[[DottedName], object]
_LIBRARY = re.compile(r"^(?:typing|typing_extensions|collections\.abc|builtins)\.")
_BUILTIN = {name: name.lower() for name in ("List", "Dict", "Set", "FrozenSet", "Tuple", "Type")}
# A dataclass looks for these, and in a postponed annotation only among the module's names.
_MARKERS = re.compile(r"ClassVar|InitVar|KW_ONLY")


def is_respelled(change: Change, pair: Pair, old: ast.expr, new: ast.expr) -> bool:
    """Whether both annotations are the same type, and make the same kind of field."""
    before = _type(old, _speller(change.base, pair.old, change.carried))
    return before == _type(new, _speller(change.head, pair.new, change.identities))


def _speller(
    side: Side, statement: StatementNode, sources: Callable[[Referent], list[object]]
) -> _Spelled:
    def spelled(chain: DottedName) -> object:
        referent = side.referent(statement.file, chain)
        origin, rest = referent.origin, chain.names[referent.length :]
        if origin and origin.kind in ("external", "unbound"):
            dotted = ".".join((origin.name, *rest))
            name = _LIBRARY.sub("", dotted)
            if _MARKERS.search(name):
                is_found = not (referent.typing_only or statement.block.is_local or chain.names[2:])
                return (dotted, chain.value) if is_found else object()
            return _BUILTIN.get(name, name) if name != dotted else name
        if any(s.target and _MARKERS.search(s.text) for s in side.statements(referent)):
            return object()
        return sources(referent), rest

    return spelled


def _type(node: ast.expr, spelled: _Spelled) -> list[object]:
    """The members of a union; any other type is a union of one."""
    if chain := dotted_name_of(node):
        return [spelled(chain)]
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            return [*_type(left, spelled), *_type(right, spelled)]
        case ast.Subscript(generic, inner):
            head = _type(generic, spelled)
            items = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            parts = [_type(item, spelled) for item in items]
            if head in (["Union"], ["Optional"]):
                members = [member for part in parts for member in part]
                return members + _type(ast.Constant(None), spelled) * (head == ["Optional"])
            return [(head, parts)]
        case ast.List(items):
            return [[_type(item, spelled) for item in items]]
        case ast.Constant(value) if not _MARKERS.search(repr(value)):
            return [("constant", repr(value))]
    return [object()]
