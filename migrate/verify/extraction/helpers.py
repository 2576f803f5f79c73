"""Which function a call surely reaches, and whether its statements can stand in the caller."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Collection, Iterator

from migrate.effects.cycles import ImportCycles
from migrate.models import frames
from migrate.verify.align.skeletons import (
    FUNCTIONS,
    DottedName,
    Skeleton,
    dotted_name_of,
)
from migrate.verify.align.statements import StatementNode
from migrate.verify.extraction import stack
from migrate.verify.extraction.constants import (
    ProjectConstants,
    class_of,
    receiver_of,
    settled_around,
)
from migrate.verify.extraction.inlining import Callee, inline_calls
from migrate.verify.extraction.normal_form import NormalForms
from migrate.verify.extraction.order import is_constant
from migrate.verify.extraction.variables import (
    SCOPES,
    Body,
    Function,
    UnprovenError,
    assignment,
    body_of,
    bound_names,
    fix_parameter,
    is_generator,
    last_name,
    walk,
)
from migrate.verify.extraction.versions import functions_of
from migrate.verify.side import Side

_MAX_CALLS = 100  # inlined into one function; a helper that calls itself gets here
_BINDING = {"staticmethod", "classmethod"}
_MANGLED = re.compile(r"(?<!\w)__\w*[^\W_]_?(?!\w)")
_OF_THE_MODULE = {"__name__", "__file__", "__package__", "__doc__", "__spec__", "globals"}


class Caller:
    """A function of one side, which may be given other statements to compare with its own."""

    def __init__(
        self,
        side: Side,
        function: StatementNode,
        readers: stack.StackReaders,
        is_helper: Callable[[StatementNode], bool],
    ) -> None:
        self._side, self._function, self._readers = side, function, readers
        self._is_helper = is_helper
        self.constants = ProjectConstants(side, function)
        self.constants.settled = settled_around(function)
        self.inlined: list[StatementNode] = []
        self._receiver = "@" + receiver_of(side, function)
        self._enclosing: set[str] = set()
        outer = function.block.owner
        while outer:
            if isinstance(outer.node, FUNCTIONS):
                self._enclosing |= bound_names(outer.node)[0]
            outer = outer.block.owner

    def flattened(self, node: Function, assigned: Collection[str] = ()) -> NormalForms:
        """The function, or another version of it, with its helpers inlined.

        Parameters that some version has `assigned` stay variables, so that all start alike.
        """
        marks = set(map(last_name, node.decorator_list))
        if marks & frames.COMPILERS or stack.sees_variables(node.body):
            raise UnprovenError
        body = body_of(node)
        self._hide(body)
        given = [
            name
            for name in body.parameters
            if name in assigned or not fix_parameter(body, name, f"@{name}")
        ]
        body.statements[:0] = (
            assignment(body.parameters[name], ast.Name(f"@{name}", ast.Load())) for name in given
        )
        inline_calls(body, self._callee, self.constants)
        return NormalForms(body.statements, self.constants, (is_generator(node), body.pinned))

    def _hide(self, body: Body) -> None:
        inner = (bound_names(node)[0] for node in walk(body.statements) if isinstance(node, SCOPES))
        own = body.pinned.union(*inner)
        self.constants.hidden |= own | self._enclosing
        self.constants.settled -= own

    def _callee(self, call: ast.Call) -> Callee | None:
        chain = dotted_name_of(call.func)
        if chain is None or chain.names[0] in self.constants.hidden:
            return None
        helper = self._method(chain) if chain.names[0] == self._receiver else self._global(chain)
        if helper is None or helper is self._function or not self._is_helper(helper):
            return None
        self.inlined.append(helper)
        if len(self.inlined) > _MAX_CALLS:
            raise UnprovenError
        body = body_of(helper.node)
        self._check_frame(helper, body)
        self._check_names(helper, body)
        self._hide(body)
        receiver = receiver_of(self._side, helper)
        if receiver and not self._bind(helper, body, receiver, chain.names[0] == self._receiver):
            raise UnprovenError
        return Callee(helper.node, body, is_bound=bool(receiver))

    def _global(self, chain: DottedName) -> StatementNode | None:
        """A module's function, or the static method of a class that is named."""
        if not chain.names[0].isidentifier():
            return None
        side, referent = self._side, self.constants.referent(chain.value)
        found, rest = side.statements(referent), chain.names[referent.length :]
        if len(referent.sources) != 1 or len(found) != 1 or found[0].block.parent or rest[1:]:
            return None
        if rest and isinstance(found[0].node, ast.ClassDef):
            found = [one for one in found[0].blocks[0].statements if one.name == rest[0]]
        elif rest:
            return None
        helper = self._wanted(found)
        if helper is None or referent.typing_only or any(map(side.writers, referent.route)):
            return None
        return None if (rest and not self._is_only_one(helper)) or self._is_late(helper) else helper

    def _method(self, chain: DottedName) -> StatementNode | None:
        side, cls, name = self._side, class_of(self._side, self._function), chain.names[-1]
        if cls is None or len(chain.names) != 2:
            return None
        hierarchy = side.model.hierarchy
        owner = next((c for c in hierarchy.ancestry(cls).classes if name in c.body.bindings), None)
        if owner is None or len(owner.body.bindings[name]) != 1:
            return None
        functions = functions_of(side.file(owner.file.path)).values()
        helper = self._wanted(
            [f for f in functions if f.name == name and class_of(side, f) == owner]
        )
        if helper is None or not helper.block.is_scope or not self._is_only_one(helper):
            return None
        member = hierarchy.member(cls, name)
        return helper if member.symbols == {side.symbol(helper)} and not member.outside else None

    def _wanted(self, found: list[StatementNode]) -> StatementNode | None:
        """An empty function is a hook for others to fill, and a stub's tells nothing."""
        if len(found) != 1 or not isinstance(found[0].node, FUNCTIONS):
            return None
        is_real = found[0].blocks[0].statements and found[0].file.path.endswith(".py")
        return found[0] if is_real and self._is_helper(found[0]) else None

    def _is_only_one(self, method: StatementNode) -> bool:
        """Whether nothing overrides a method, assigns it or patches it."""
        model, symbol = self._side.model, self._side.symbol(method)
        cls = class_of(self._side, method)
        if cls is None or model.hierarchy.relatives(cls, symbol.name):
            return False
        return not any(
            (one.role == "text" or (one.role == "attribute" and one.is_store))
            and (symbol in one.target.symbols or one.target.unknown)
            for one in model.references(symbol.name)
        )

    def _is_late(self, helper: StatementNode) -> bool:
        """Whether the caller may run before the helper is defined."""
        side, caller = self._side, self._function
        if helper.file is not caller.file:
            cycles = ImportCycles(side.model, side.import_time.effects)
            early = (cycles.asked_too_early(start) for start in cycles.around(caller.file.path))
            paths = (read.place.path for some in early for read in some.values())
            return caller.file.path in paths
        body = caller.file.tree.body
        between = [
            node
            for node in body
            if caller.node.lineno <= (node.end_lineno or 0) and node.lineno < helper.node.lineno
        ]
        for name in _called_on_import(between):
            found = side.statements(side.referent_in(caller.file.body, name))
            if any(not isinstance(getattr(one.node, "value", 0), ast.Constant) for one in found):
                return True
        return False

    def _bind(self, helper: StatementNode, body: Body, receiver: str, is_own: bool) -> bool:
        """The helper's `self` or `cls` becomes the caller's."""
        kinds = [
            "classmethod" in map(last_name, one.node.decorator_list)
            or one.name == "__init_subclass__"
            for one in (self._function, helper)
        ]
        variable = body.parameters[receiver]
        is_used = any(getattr(node, "id", "") == variable for node in walk(body.statements))
        is_same = is_own and kinds[0] == kinds[1]
        fits = is_same or (kinds[1] and not is_used)
        return fits and fix_parameter(body, receiver, self._receiver)

    def _check_frame(self, helper: StatementNode, body: Body) -> None:
        """Its statements must not be able to tell that they have a frame of their own."""
        node, code = helper.node, body.statements
        if not _BINDING.issuperset(map(last_name, node.decorator_list)):
            raise UnprovenError
        stack.lower_stack_levels(code)
        if stack.is_aware_of_frame(code) or self._readers.is_seen_by_callee(code):
            raise UnprovenError
        is_resumed = is_generator(node) or isinstance(node, ast.AsyncFunctionDef)
        if is_resumed and "StopIteration" in self._function.text:
            raise UnprovenError
        stores = (one for one in walk(code) if isinstance(one, ast.Assign | ast.AnnAssign))
        held = (one.value for one in stores if one.value and _sets_local(one))
        if any(map(self.constants.has_finalizer, held)):
            raise UnprovenError

    def _check_names(self, helper: StatementNode, body: Body) -> None:
        """Every name that it takes from outside must mean the same in the caller."""
        side, caller, args = self._side, self._function, helper.node.args
        defaults = [value for value in (*args.defaults, *args.kw_defaults) if value]
        names = {n.id for n in walk([*body.statements, *defaults]) if isinstance(n, ast.Name)}
        free = {name for name in names - body.pinned if name.isidentifier()}
        if helper.block.is_local or free & self._enclosing:
            raise UnprovenError
        if helper.block.owner is not caller.block.owner or not receiver_of(side, helper):
            if free & {"super", "__class__"}:
                raise UnprovenError
        if _class_name(helper) != _class_name(caller) and _MANGLED.search(helper.text):
            raise UnprovenError
        if helper.file is not caller.file:
            self._borrow(helper, body, free)
        for value in defaults:
            chains = (
                t for t in Skeleton(helper.file).add(value).tokens if isinstance(t, DottedName)
            )
            is_global = all(
                (referent := side.referent(helper.file, chain)).exists
                and not referent.too_early
                and referent.sources == self.constants.referent(chain.value).sources
                for chain in chains
            )
            if not is_global or not is_constant(value, self.constants):
                raise UnprovenError

    def _borrow(self, helper: StatementNode, body: Body, free: set[str]) -> None:
        side = self._side
        imports = (node for node in walk(body.statements) if isinstance(node, ast.ImportFrom))
        is_writing = any(isinstance(node, ast.Global) for node in walk(body.statements))
        if free & _OF_THE_MODULE or is_writing or any(node.level for node in imports):
            raise UnprovenError
        for name in free:
            here, there = self.constants.referent(name), side.referent_in(helper.file.body, name)
            if here.sources != there.sources:
                if not (here.origin and here.origin.kind == "unbound"):
                    raise UnprovenError
                self.constants.borrowed[name] = helper.file
            is_unbound = there.origin and there.origin.kind == "unbound"
            if not is_unbound and not self.constants.is_constant(ast.Name(name, ast.Load())):
                raise UnprovenError
            if any(map(side.writers, there.route)) or there.typing_only:
                raise UnprovenError


def _sets_local(node: ast.Assign | ast.AnnAssign) -> bool:
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    return any(isinstance(target, ast.Name) for target in targets)


def _class_name(function: StatementNode) -> str | None:
    owner = function.block.owner
    if owner is None or isinstance(owner.node, ast.ClassDef):
        return owner.name if owner else None
    return _class_name(owner)


def _called_on_import(nodes: list[ast.stmt]) -> Iterator[str]:
    """The names that these statements of a module call, pass to a call or decorate with."""
    for node in walk(nodes, into_scopes=False):
        code = [node] if isinstance(node, ast.Call) else getattr(node, "decorator_list", [])
        yield from (one.id for one in walk(code, into_scopes=False) if isinstance(one, ast.Name))
        if isinstance(node, ast.ClassDef):
            yield from _called_on_import(node.body)
