"""Whether evaluating an annotation could fail, or do anything."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Iterator

from migrate.resolve.referents import Referent
from migrate.verify.align.skeletons import FUNCTIONS, DottedName, Skeleton, dotted, dotted_name_of
from migrate.verify.align.statements import StatementNode
from migrate.verify.side import Binder, Side

_HARMLESS = (
    ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.Tuple, ast.List, ast.BinOp,
    ast.BitOr, ast.UnaryOp, ast.USub, ast.Starred, ast.Load,
)  # fmt: skip
_FOR_TYPES = ("typing.", "typing_extensions.", "collections.abc.", "types.")
_TYPE_MAKERS = ("TypeVar", "NewType", "ParamSpec", "namedtuple", "NamedTuple", "TypedDict", "Enum")
_ARITY = {
    **dict.fromkeys(("Optional", "List", "Set", "FrozenSet", "Type", "Iterable", "Iterator"), 1),
    **dict.fromkeys(("Sequence", "Awaitable", "ClassVar", "Final"), 1),
    **dict.fromkeys(("Dict", "Mapping", "MutableMapping", "DefaultDict", "Callable"), 2),
}


def is_harmless(annotation: ast.expr) -> bool:
    return all(isinstance(node, _HARMLESS) for node in ast.walk(annotation))


def evaluation_fault(side: Side, statement: StatementNode, annotation: ast.expr) -> str:
    if not is_harmless(annotation):
        return "it runs code"
    faults = (
        *_undefined(side, statement, annotation),
        *_misused(side, statement, annotation),
    )
    return next(iter(faults), "")


def exists(referent: Referent, chain: DottedName) -> bool:
    stops_at_module = referent.origin is not None and referent.origin.kind == "module"
    return referent.exists and not (stops_at_module and referent.length < len(chain.names))


def _undefined(side: Side, statement: StatementNode, annotation: ast.expr) -> Iterator[str]:
    for chain in Skeleton(statement.file).add(annotation).tokens:
        if isinstance(chain, DottedName):
            referent = side.referent(statement.file, chain)
            origin, rest = referent.origin, chain.names[referent.length :]
            if origin and origin.kind == "external":
                module, _, name = ".".join((origin.name, *rest[:1])).rpartition(".")
                if module and side.referents.library_has(module, name) is False:
                    yield f"{module} has no `{name}`"
            elif rest and not _has_member(side, referent, rest):
                yield f"`{chain.value}` may not exist"
            if not exists(referent, chain) or referent.too_early or referent.typing_only:
                yield f"`{chain.value}` is not defined by then"


def _has_member(side: Side, referent: Referent, names: tuple[str, ...]) -> bool:
    found = next(iter(side.statements(Referent(referent.sources[-1:]))), None)
    for name in names:
        members = found.blocks[0].statements if found and found.blocks else []
        found = next((member for member in members if member.name == name), None)
    return found is not None


def _misused(side: Side, statement: StatementNode, annotation: ast.expr) -> Iterator[str]:
    for node in ast.walk(annotation):
        for operand in (node.left, node.right) if isinstance(node, ast.BinOp) else ():
            if isinstance(operand, ast.Constant) and operand.value is not None:
                yield "`|` cannot take a literal"
            if (chain := dotted_name_of(operand)) and not _is_type(side, statement, chain):
                yield f"`|` cannot take `{chain.value}`, which is not known to be a type"
        if isinstance(node, ast.Subscript) and (chain := dotted_name_of(node.value)):
            if not _is_type(side, statement, chain, is_subscripted=True):
                yield f"`{chain.value}` takes no parameters"
            name = side.referent(statement.file, chain).library_name(chain.names)
            count = len(node.slice.elts) if isinstance(node.slice, ast.Tuple) else 1
            if _ARITY.get(name.removeprefix("typing."), count) != count:
                yield f"`{chain.value}` takes another number of parameters"


def _is_type(
    side: Side, statement: StatementNode, chain: DottedName, *, is_subscripted: bool = False
) -> bool:
    referent = side.referent(statement.file, chain)
    if referent.origin and referent.origin.kind == "unbound":
        value = getattr(builtins, referent.origin.name, None)
        is_generic = value is type or hasattr(value, "__class_getitem__")
        return isinstance(value, type) and (is_generic or not is_subscripted)
    if name := referent.library_name(chain.names):
        return _is_library_type(side, name, is_subscripted)
    if referent.length < len(chain.names):
        return not is_subscripted
    binders = map(side.binder, referent.bindings)
    return all(binder and _is_own_type(binder, is_subscripted) for binder in binders)


def _is_library_type(side: Side, name: str, is_subscripted: bool) -> bool:
    if name.startswith(_FOR_TYPES):
        return True
    kinds = side.model.library.kinds_of(name)
    if name.partition(".")[0] not in sys.stdlib_module_names:
        return kinds != {"function"}
    if is_subscripted:
        return "__class_getitem__" in side.model.library.members(name).names
    return kinds == {"class"}


def _is_own_type(binder: Binder, is_subscripted: bool) -> bool:
    node = binder.statement.node
    if isinstance(node, ast.ClassDef) and binder.node is node:
        is_declared = any(isinstance(base, ast.Subscript) for base in node.bases)
        return not is_subscripted or is_declared or bool(getattr(node, "type_params", None))
    if isinstance(node, FUNCTIONS):
        return binder.node is not node and not isinstance(binder.node, ast.arg)
    value = getattr(node, "value", None)
    if isinstance(value, ast.Call):
        return not is_subscripted and dotted(value).endswith(_TYPE_MAKERS)
    return value is None or isinstance(value, ast.Name | ast.Attribute | ast.Subscript | ast.BinOp)
