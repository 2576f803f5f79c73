"""Light inference of receivers. Whatever is not worked out is UNKNOWN, never left out."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate.index.facts import (
    NONE,
    OPAQUE,
    SLICE,
    Attribute,
    Binding,
    Call,
    ContainerLiteral,
    Definition,
    Derived,
    Mapping,
    Name,
    Operation,
    Subscript,
    Template,
    Text,
    integer_of,
)
from migrate.index.file import File
from migrate.index.symbols import MODULE_ITSELF, Resolution, Symbol
from migrate.infer import frameworks, narrowing
from migrate.infer.annotations import declared
from migrate.infer.containers import Containers, concatenated, formatted, union
from migrate.infer.members import Members
from migrate.infer.results import Results
from migrate.infer.values import (
    NOTHING,
    SOME_STRING,
    UNKNOWN,
    Allocation,
    Class,
    ClassObject,
    Collection,
    External,
    ExternalInstance,
    Function,
    Instance,
    Keywords,
    Module,
    StringPattern,
    TupleType,
    TypeExpression,
    Value,
    Values,
    just,
)

if TYPE_CHECKING:
    from migrate.infer.program import Program

_NUMBER = just(ExternalInstance("builtins.int"))
_TAKE_THE_CLASS = ("__new__", "__init_subclass__", "__class_getitem__")


class Inference:
    """With `callers`, a parameter without an annotation gets what that finds to be passed."""

    def __init__(self, model: Program, callers: Inference | None = None) -> None:
        self.model, self.callers = model, callers
        self.containers = Containers(self)
        self.members = Members(self)
        self.results = Results(self)
        self._value = model.memo.cached(self._shared_value, lambda *_: UNKNOWN, is_bounded=True)
        self._distinct: dict[Values, Values] = {}
        self.of_symbol = model.memo.cached(self._of_symbol, self._of_itself)

    def value(self, file: File, index: int) -> Values:
        """What an expression may be. `None` is left out, so an empty answer says nothing."""
        if index < 0:
            return NOTHING if index == NONE else UNKNOWN if index in (OPAQUE, SLICE) else _NUMBER
        return self._value(file, index)

    def declared(self, file: File, index: int) -> Values:
        return declared(self, file, index)

    def of_target(self, target: Resolution) -> Values:
        """What a variable of a module, or an import of one, may hold."""
        return _beyond(target).union(*map(self.of_symbol, sorted(target.symbols)))

    def _of_symbol(self, symbol: Symbol) -> Values:
        if symbol.scope == MODULE_ITSELF:
            return just(Module(symbol.path))
        file = self.model.files.get(symbol.path)
        bindings = file.scopes[symbol.scope].bindings.get(symbol.name) if file else None
        if file is None or bindings is None:
            return UNKNOWN
        return self.of_bindings(file, symbol.scope, symbol.name, bindings)

    def _of_itself(self, symbol: Symbol) -> Values:
        """`from . import x` in a package's `__init__.py` names itself, and adds nothing."""
        bindings = self.model.files[symbol.path].scopes[symbol.scope].bindings[symbol.name]
        return NOTHING if all(binding.kind == "import" for binding in bindings) else UNKNOWN

    def of_bindings(self, file: File, scope: int, name: str, bindings: list[Binding]) -> Values:
        found = union([self._binding(file, scope, name, binding) for binding in bindings])
        everywhere = file.scopes[scope].bindings[name]
        hints = [
            b.annotation for b in everywhere if b.annotation != OPAQUE and b.kind != "parameter"
        ]
        if not hints:
            return found
        return self.as_declared(found, union(self.declared(file, hint) for hint in hints))

    @staticmethod
    def as_declared(found: Values, promised: Values) -> Values:
        """A declaration settles what is unknown; what was surely made is believed beside it."""
        if not promised or promised == UNKNOWN:
            return found or promised
        made = (
            value
            for value in found
            if isinstance(value, Function | Allocation | Keywords | StringPattern)
            or (isinstance(value, Instance | ClassObject) and value.exact)
            or (isinstance(value, External) and value.dotted.isidentifier())  # a library's module
        )
        kept = promised.union(made)
        is_spelled = found and all(isinstance(value, StringPattern) for value in found)
        return kept - {SOME_STRING} | found if is_spelled else kept

    def origin(self, value: Value) -> Values:
        """`A` for an alias of `A[int]`."""
        if isinstance(value, TypeExpression):
            expr = value.file.exprs[value.expr]
            return self.value(value.file, expr.value) if isinstance(expr, Subscript) else UNKNOWN
        return just(value)

    def special(self, instance: Instance, method: str) -> Values:
        """The result of a special method that the project defines."""
        target = self.model.hierarchy.member(instance.cls, method, instance.exact)
        return (
            self.results.of(self.members.value(just(instance), method))
            if target.symbols
            else NOTHING
        )

    def _shared_value(self, file: File, index: int) -> Values:
        """Most answers are equal to an earlier one, and a set takes much room."""
        found = self._evaluate(file, index)
        return self._distinct.setdefault(found, found)

    def _evaluate(self, file: File, index: int) -> Values:
        expr = file.exprs[index]
        match expr:
            case Name():
                return self._name(file, index, expr)
            case Attribute():
                narrowed = narrowing.of_path(self, file, index)
                return narrowed or self.members.value(self.value(file, expr.value), expr.name)
            case Call():
                return self.results.of_call(file, index)
            case Text():
                return just(StringPattern((expr.value,)))
            case Template():
                return concatenated([self.value(file, part) for part in expr.parts])
            case Subscript():
                return self._subscript(file, index, expr)
            case Operation():
                return self._operation(file, index, expr)
            case ContainerLiteral() | Mapping():
                return just(Allocation(file, index))
            case Derived():
                return self._derived(file, expr)
            case Definition():
                if file.scopes[expr.scope].kind == "class":
                    return just(ClassObject(Class(file, expr.scope)))
                return just(Function(file, expr.scope))

    def _name(self, file: File, index: int, expr: Name) -> Values:
        if narrowed := narrowing.of_path(self, file, index):
            return narrowed
        if expr.id == "__name__":
            return just(StringPattern((self.model.modules.name(file.path),)))
        target = self.model.names.of_name(file, index)
        found = _beyond(target)
        for symbol in target.symbols:
            is_here = symbol.path == file.path and symbol.scope >= 0
            bindings = file.scopes[symbol.scope].bindings.get(expr.id) if is_here else None
            if bindings and len(bindings) > 1 and file.runs_with(expr.scope, symbol.scope):
                bindings = file.reaching(bindings, symbol.scope, index)
                found |= self.of_bindings(file, symbol.scope, expr.id, bindings)
            else:
                found |= self.of_symbol(symbol)
        return narrowing.with_affix(self, file, index, found) if SOME_STRING in found else found

    def _binding(self, file: File, scope: int, name: str, binding: Binding) -> Values:
        match binding.kind:
            case "function":
                return just(Function(file, binding.value))
            case "class":
                return just(ClassObject(Class(file, binding.value)))
            case "import":
                target = self.model.names.imported(file, file.facts.imports[binding.value])
                if target.unknown:
                    return UNKNOWN | self.members.lazily_exported(name)
                return self.of_target(target)
            case "parameter":
                return self._parameter(Function(file, scope), name, binding)
            case "declare":
                return NOTHING
        return self.value(file, binding.value)

    def _parameter(self, function: Function, name: str, binding: Binding) -> Values:
        file, body = function.file, function.body
        number, parameter = next((n, p) for n, p in enumerate(body.parameters) if p.name == name)
        promised = self.declared(file, binding.annotation)
        if parameter.kind == "**":
            return just(Keywords(function))
        if parameter.kind == "*":
            return just(Collection("tuple", promised))
        if number == 0 and (own := self._receiver(function)):
            return own | (promised - UNKNOWN)
        if binding.annotation == OPAQUE and parameter.default is None:
            if given := frameworks.parameter_values(self.model, function, name):
                return given
        default = NOTHING if parameter.default is None else self.value(file, parameter.default)
        if self.callers and (promised & UNKNOWN or SOME_STRING in promised):
            given = None if number else self.callers._applied_to(function)
            if given is None:
                passed, is_all = self.model.calls.passed(function, name)
                given = union(self.callers.value(*where) for where in passed)
                if not is_all:
                    return given | promised | (default - UNKNOWN)
            if given:
                return given | default | (promised - UNKNOWN - {SOME_STRING})
        return promised | (default - UNKNOWN)

    def _applied_to(self, function: Function) -> Values | None:
        """The first argument of a decorator, or of a lambda that `sorted` or `map` calls."""
        file, body = function.file, function.body
        if body.kind != "lambda":
            return self.model.calls.decorated(function)
        for call in map(file.expr, file.parents(body.last)):
            if type(call) is Call and type(func := file.expr(call.func)) in (Name, Attribute):
                items = call.args[-1:]
                if type(func) is Attribute:
                    items = [func.value] if func.name == "sort" else []
                is_key = any(k.name == "key" and k.value == body.last for k in call.keywords)
                takers = ("sorted", "sort", "min", "max") if is_key else ("map", "filter")
                if items and len(call.args) <= 2 - is_key and file.last_name(call.func) in takers:
                    return self.containers.elements(self.value(file, items[0]))
        return None

    def _receiver(self, function: Function) -> Values:
        file = function.file
        owner = file.enclosing(function.scope)
        decorators = {file.last_name(decorator) for decorator in function.body.decorators}
        is_method = file.scopes[owner].kind == "class" and function.body.kind == "function"
        if not is_method or "staticmethod" in decorators:
            return NOTHING
        cls = Class(file, owner)
        if "classmethod" in decorators or function.body.name in _TAKE_THE_CLASS:
            return just(ClassObject(cls, False))
        return just(Instance(cls))

    def _subscript(self, file: File, index: int, expr: Subscript) -> Values:
        found = []
        for value in self.value(file, expr.value) or UNKNOWN:
            if isinstance(value, ClassObject):
                is_enum = self.members.is_enum(value.cls)
                found.append(just(Instance(value.cls, True) if is_enum else value))
            elif held := self.containers.field(just(value), file.text(expr.index)):
                found.append(held)
            elif isinstance(value, Function):  # `kernel[grid]`
                found.append(just(value))
            elif isinstance(value, External) and value.dotted == "sys.modules":
                found.append(self.results.module_named(file, self.value(file, expr.index)))
            elif isinstance(value, External | TypeExpression):
                found.append(just(TypeExpression(file, index)))
            elif isinstance(value, StringPattern):
                found.append(just(SOME_STRING))
            elif expr.index == SLICE and isinstance(value, Allocation | Collection | TupleType):
                found.append(just(Collection("list", self.containers.elements(just(value)))))
            elif (position := integer_of(expr.index)) is not None and self._is_tuple(value):
                found.append(self.containers.part(just(value), position))
            else:
                found.append(self.containers.looked_up(just(value), self.value(file, expr.index)))
        return union(found)

    def _is_tuple(self, value: Value) -> bool:
        return isinstance(value, TupleType | Allocation) and not self.containers.is_dict(value)

    def _operation(self, file: File, index: int, expr: Operation) -> Values:
        if expr.op == "*":
            return UNKNOWN
        if expr.op == "or":
            return union(self.value(file, operand) for operand in expr.operands)
        left = self.value(file, expr.operands[0])
        right = self.value(file, expr.operands[1])
        both = left | right
        if expr.op == "%" and left and all(isinstance(value, StringPattern) for value in left):
            return union(formatted(v, "%", right) for v in left if isinstance(v, StringPattern))
        if expr.op == "+" and any(isinstance(value, StringPattern) for value in both):
            return concatenated([left, right])
        if expr.op == "|" and any(isinstance(v, ClassObject | TypeExpression) for v in both):
            return just(TypeExpression(file, index))
        if both and all(isinstance(v, Allocation | Collection | Keywords) for v in both):
            return both
        return UNKNOWN

    def _derived(self, file: File, expr: Derived) -> Values:
        if expr.how == "instance":
            return self.declared(file, expr.value)
        source = self.value(file, expr.value)
        if expr.how == "part":
            return self.containers.part(source, expr.index)
        if expr.how == "element":
            return self.containers.elements(source)
        return union(map(self._entered, source)) if expr.how == "enter" else UNKNOWN

    def _entered(self, value: Value) -> Values:
        if isinstance(value, Instance):
            return self.special(value, "__enter__") or self.special(value, "__aenter__") or UNKNOWN
        if isinstance(value, Collection) and value.kind == "generator":  # a context manager
            return value.items
        if isinstance(value, ExternalInstance) and value.dotted.startswith("io."):
            return just(value)
        return UNKNOWN


def _beyond(target: Resolution) -> Values:
    """What a target may be, apart from the project's definitions."""
    found = just(External(target.outside)) if target.outside else NOTHING
    return found | UNKNOWN if target.unknown else found
