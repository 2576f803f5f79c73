"""Which of the names that a function does not own keep their value while it runs."""

from __future__ import annotations

import ast
import re
from functools import cache

from migrate.infer.values import Class
from migrate.models import frames
from migrate.resolve.referents import Referent
from migrate.verify.align.skeletons import FUNCTIONS, dotted_name_of
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.extraction.variables import bound_names, is_own, last_name, parameters_of, walk
from migrate.verify.side import Side

_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")
_BUILTIN_METHODS = {name for kind in (list, dict, set, str, bytes) for name in vars(kind)}


def class_of(side: Side, method: StatementNode) -> Class | None:
    owner = method.block.owner
    if owner and isinstance(owner.node, ast.ClassDef):
        return Class(side.indexed(method.file), side.body_of(owner))
    return None


def receiver_of(side: Side, method: StatementNode) -> str:
    """The parameter that holds a method's instance or class."""
    marks = set(map(last_name, method.node.decorator_list))
    is_bound = class_of(side, method) and "staticmethod" not in marks and method.name != "__new__"
    args = method.node.args
    return parameters_of(method.node)[0] if is_bound and args.posonlyargs + args.args else ""


def settled_around(function: StatementNode) -> set[str]:
    """The parameters of the function around one that keep their value once this one exists."""
    outer = function.block.parent
    if outer is None or not isinstance(outer.node, FUNCTIONS):
        return set()
    names, pinned = bound_names(outer.node)
    found = (names - pinned).intersection(parameters_of(outer.node))
    for node in walk(outer.node.body):
        if isinstance(node, ast.Global | ast.Nonlocal):
            found -= set(node.names)
    for node in walk(outer.node.body, into_scopes=False):
        match node:
            case ast.Name(name, ast.Del()) | ast.ExceptHandler(name=str(name)):
                found.discard(name)
            case ast.Name(name, ast.Store()) if node.lineno >= function.node.lineno:
                found.discard(name)
    return found


class ProjectConstants:
    """As seen from one function, with the helpers that are inlined into it."""

    def __init__(self, side: Side, function: StatementNode) -> None:
        self._side, self._function = side, function
        self.hidden: set[str] = set()  # names that an outer or inner scope binds
        self.settled: set[str] = set()  # those of an outer function that it has done assigning
        self.borrowed: dict[str, ParsedFile] = {}  # globals that only a helper's module has
        self._stores = cache(self._find_stores)
        self._is_constant = cache(self._is_constant_path)
        self._finalized = cache(self._has_finalizer)

    def referent(self, path: str) -> Referent:
        home = self.borrowed.get(path.partition(".")[0], self._function.file)
        return self._side.referent_in(home.body, path)

    def is_constant(self, node: ast.expr) -> bool:
        if isinstance(node, ast.Name) and node.id in self.settled:
            return True
        chain = dotted_name_of(node)
        return bool(chain and chain.names[0] not in self.hidden and self._is_constant(chain.value))

    def is_fixed_callee(self, node: ast.Attribute) -> bool:
        if not (is_own(node.value) or self.is_constant(node.value)):
            return False
        model, name = self._side.model, node.attr
        if name in _BUILTIN_METHODS:
            return True
        kinds = set(map(model.kind, model.members_named(name)))
        return kinds <= {"method"} and not self._stores(name)

    def has_finalizer(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Call) and self._finalized(last_name(node))

    def _has_finalizer(self, name: str) -> bool:
        model = self._side.model
        classes = model.classes_defining("__del__")
        return bool(frames.FINALIZED.fullmatch(name)) or any(
            one.body.name == name for c in classes for one in (c, *model.hierarchy.subclasses(c))
        )

    def _is_constant_path(self, path: str) -> bool:
        root, *rest = path.split(".")
        if root == "@" + receiver_of(self._side, self._function):
            return len(rest) == 1 and self._is_set_once(rest[0])
        if not root.isidentifier():
            return False
        referent, side = self.referent(path), self._side
        if not referent.exists or referent.typing_only or any(map(self._stores, rest)):
            return False
        if any(side.writers(variable) for variable in referent.route):
            return False
        statements = side.statements(referent)
        if referent.origin:  # a library's object may have attributes that change, unlike its module
            names = referent.origin.name.split(".")
            is_module = root in self._modules(root) and names[0] != "sys"
            return not rest or (is_module and len(rest) == 1)
        if len(referent.sources) != 1 or len(statements) != 1 or statements[0].block.parent:
            return False
        beyond = [root, *rest][referent.length :]
        return not beyond or (len(beyond) == 1 and _assigns_once(statements[0], beyond[0]))

    def _modules(self, name: str) -> set[str]:
        imports = self.borrowed.get(name, self._function.file).global_imports
        return {entry.name for entry in imports if isinstance(entry.node, ast.Import)}

    def _find_stores(self, name: str) -> list[StatementNode | None]:
        """For each statement that sets or deletes an attribute, the function that it is in."""
        side, word = self._side, re.escape(name)
        storing = (
            rf"\.{word}\b[^\n(]*(?<![=!])=(?!=)|\b(?:del|as|for)\b.*\.{word}\b"
            rf"|(?:set|del)attr_*\(.*[\"']{word}[\"']"
        )
        found: list[StatementNode | None] = []
        for path in side.model.search.matching(storing, side.model.search.files_containing(name)):
            file = side.file(path)
            found += [None] * (file is None)
            for node in ast.walk(file.tree) if file else ():
                if file and _sets(node, name):
                    statement = file.statement_at(file.span(node)[0])
                    found.append(statement and statement.block.owner)
        return found

    def _is_set_once(self, name: str) -> bool:
        """Whether an instance has an attribute from its making on, and nothing else assigns it."""
        side, cls = self._side, class_of(self._side, self._function)
        setters = self._stores(name)
        if cls is None or self._function.name in _CONSTRUCTORS:
            return False
        if not all(one and one.name in _CONSTRUCTORS for one in setters):
            return False
        hierarchy = side.model.hierarchy
        member, family = hierarchy.member(cls, name), hierarchy.ancestry(cls).classes
        kinds = set(map(side.model.kind, member.symbols))
        paths = sorted({one.file.path for one in (*family, *hierarchy.subclasses(cls))})
        if member.outside or side.model.sites.of(["set", "table"], paths):
            return False
        owners = (one for one in setters if one and class_of(side, one) in family)
        is_made = "field" in kinds or any(_sets_first(one, name) for one in owners)
        return is_made and kinds <= {"attribute", "field", "class attribute"} - (
            set() if "field" in kinds else {"class attribute"}
        )


def _sets(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Attribute(_, attribute, ast.Store() | ast.Del()):
            return attribute == name
        case ast.Call(_, args) if last_name(node).strip("_") in ("setattr", "delattr"):
            return any(getattr(arg, "value", None) == name for arg in args)
    return False


def _sets_first(constructor: StatementNode, name: str) -> bool:
    """Whether it surely sets an attribute, before it returns or calls another method."""
    own = parameters_of(constructor.node)[:1]
    for statement in constructor.node.body:
        nodes = list(walk([statement]))
        callees = (node.func for node in nodes if isinstance(node, ast.Call))
        receivers = (
            getattr(one.value, "id", "") for one in callees if isinstance(one, ast.Attribute)
        )
        if any(isinstance(node, ast.Return) for node in nodes) or set(own) & set(receivers):
            return False
        if getattr(statement, "value", None) and any(_sets(node, name) for node in nodes):
            return True
    return False


def _assigns_once(cls: StatementNode, name: str) -> bool:
    """Such as the member of an enumeration."""
    members = cls.blocks[0].statements if isinstance(cls.node, ast.ClassDef) else []
    match [member.node for member in members if member.name == name]:
        case [only] if not isinstance(only, FUNCTIONS):
            value = getattr(only, "value", None)
            return isinstance(value, ast.Constant) or (
                value is not None and last_name(value) == "auto"
            )
    return False
