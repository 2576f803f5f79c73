"""What the source says about a class, a function or a variable, which decides an alias's form."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from codemods.aliases.source import Function, Source, bindings, decorator_names, last_name

_SLOTTED_BY_DEFAULT = {"define", "frozen", "mutable"}
_FIELD_DECORATORS = {"dataclass", "attrs", "s", *_SLOTTED_BY_DEFAULT}
_TYPE_FACTORIES = {"TypeVar", "ParamSpec", "TypeVarTuple", "NewType", "namedtuple", "NamedTuple"}
# These give a function with the same parameters, so an alias can stand above them.
_WRAPPERS = {"contextmanager", "asynccontextmanager", "no_grad", "inference_mode"}
# These put no Python frame between the caller and the function.
_FRAMELESS = {
    "abstractmethod", "cache", "classmethod", "final", "lru_cache", "override", "staticmethod",
}  # fmt: skip


def has_base(node: ast.ClassDef, *names: str) -> bool:
    return any(last_name(base) in names for base in node.bases)


def is_enum(node: ast.ClassDef) -> bool:
    named_so = any(last_name(base).endswith(("Enum", "Flag")) for base in node.bases)
    return named_so and any(isinstance(member, ast.Assign) for member in node.body)


def is_closed(node: ast.ClassDef) -> bool:
    """Whether the class can have no subclass."""
    return is_enum(node) or "final" in decorator_names(node)


def has_fields(node: ast.ClassDef) -> bool:
    """Whether a constructor is generated from the class's fields."""
    if "__init__" in bindings(node.body) or _option(node, "init") is False:
        return False
    return has_base(node, "NamedTuple") or bool(_FIELD_DECORATORS & set(decorator_names(node)))


def is_field(node: ast.ClassDef, name: str) -> bool:
    return any(
        isinstance(binding, ast.AnnAssign) and last_name(binding.annotation) != "ClassVar"
        for binding in bindings(node.body).get(name, ())
    )


def is_rebuilt(node: ast.ClassDef) -> bool:
    """Whether a decorator makes a second class for slots, with its own way to be pickled."""
    slots = _option(node, "slots")
    return slots is True or (slots is None and is_attrs(node))


def is_attrs(node: ast.ClassDef) -> bool:
    return not _SLOTTED_BY_DEFAULT.isdisjoint(decorator_names(node))


def _option(node: ast.ClassDef, name: str) -> object:
    calls = (decorator for decorator in node.decorator_list if isinstance(decorator, ast.Call))
    values = (word.value for call in calls for word in call.keywords if word.arg == name)
    return next((value.value for value in values if isinstance(value, ast.Constant)), None)


def spells(node: ast.AST, text: str) -> bool:
    return any(isinstance(part, ast.Constant) and part.value == text for part in ast.walk(node))


def is_pickled_by_name(node: ast.ClassDef, name: str) -> bool:
    """Whether an instance may hold the member in its `__dict__`, which is loaded as it is."""
    members = bindings(node.body)
    slotted = any(spells(binding, name) for binding in members.get("__slots__", ()))
    if slotted or is_rebuilt(node) or is_enum(node) or has_base(node, "NamedTuple"):
        return False
    return name not in members or any(
        is_field(node, name) or (isinstance(binding, ast.Assign) and not name.isupper())
        for binding in members[name]
    )


def is_plain_method(node: ast.ClassDef, name: str) -> bool:
    match bindings(node.body).get(name):
        case [ast.FunctionDef(decorator_list=[]) as method]:
            return not is_resumable(method)
    return False


def is_variable(source: Source, name: str) -> bool:
    """Whether a caller might set this name of the module."""
    for binding in source.bindings.get(name, ()):
        match binding:
            case ast.AnnAssign(annotation=annotation):
                return last_name(annotation) not in ("Final", "TypeAlias")
            case ast.Assign(value=value):
                return last_name(value) not in _TYPE_FACTORIES
    return any(name in node.names for node in ast.walk(source.tree) if isinstance(node, ast.Global))


def takes_keyword(node: Function, name: str) -> bool:
    named = (*node.args.args, *node.args.kwonlyargs)
    return any(arg.arg == name for arg in named) and "overload" not in decorator_names(node)


def is_resumable(node: Function) -> bool:
    """Whether `inspect` calls this a coroutine or generator function."""
    yields = (isinstance(part, ast.Yield | ast.YieldFrom) for part in _own_nodes(node))
    return isinstance(node, ast.AsyncFunctionDef) or any(yields)


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    waiting = list(ast.iter_child_nodes(node))
    while waiting:
        yield (part := waiting.pop())
        if not isinstance(part, Function | ast.Lambda):
            waiting += ast.iter_child_nodes(part)


def decorators_above(source: Source, node: Function) -> list[ast.expr]:
    """The decorators that must stay above one that renames keywords."""
    above = list(node.decorator_list)
    while above and (last_name(above[-1]) in _WRAPPERS or _only_wraps(source, above[-1])):
        above.pop()
    return above


def _only_wraps(source: Source, decorator: ast.expr) -> bool:
    """Whether it is one of the file's own, and does nothing but define and return a wrapper."""
    match source.bindings.get(last_name(decorator)):
        case [ast.FunctionDef(body=[*preamble, ast.FunctionDef() as inner, ast.Return()])]:
            quiet = all(isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant)
                        for line in preamble)  # fmt: skip
            return quiet and inner.args.kwarg is not None
    return False


def hides_caller(source: Source, node: Function) -> bool:
    """Whether a decorator's own frame may come between the caller and the warning."""
    return any(last_name(above) not in _FRAMELESS for above in decorators_above(source, node))
