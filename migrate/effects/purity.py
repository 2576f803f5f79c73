"""Whether running some code could change anything. When that is not sure, it could."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from migrate.index.facts import (
    Attribute,
    Call,
    ContainerLiteral,
    Derived,
    Mapping,
    Name,
    Subscript,
)
from migrate.index.file import File
from migrate.index.outline import DEFINITIONS, Outline, is_special
from migrate.infer.program import Program
from migrate.infer.values import (
    Class,
    ClassObject,
    Collection,
    External,
    ExternalInstance,
    ExternalValue,
    Function,
    Inherited,
    Instance,
    StringPattern,
    Unknown,
    Value,
)
from migrate.models import liveness

# Methods that only read, on whatever a pure call or a literal has made.
_READING = frozenset(
    """lower upper strip lstrip rstrip split rsplit splitlines join format replace startswith
    endswith encode decode title partition rpartition removeprefix removesuffix get keys values
    items copy union difference intersection count index resolve absolute joinpath expanduser
    with_name with_suffix exists is_dir is_file getChild total_seconds""".split()  # noqa: SIM905
)
_FILLING = frozenset({"append", "extend", "add", "update", "setdefault", "insert", "sort"})
_PLAIN_METACLASSES = ("abc.ABCMeta", "builtins.type", "enum.EnumMeta", "enum.EnumType")
_ITERATING = liveness.Names(
    "builtins.list builtins.tuple builtins.set builtins.frozenset builtins.dict builtins.sorted",
    "builtins.sum builtins.min builtins.max builtins.any builtins.all builtins.zip",
    "builtins.enumerate itertools.* collections.*",
)
_NOT_ON_READING = frozenset(
    {"__init__", "__new__", "__post_init__", "__init_subclass__", "__set_name__", "__del__"}
    | {"__call__", "__enter__", "__exit__", "__aenter__", "__aexit__", "__get__", "__set__"}
    | {"__setattr__", "__delattr__", "__setitem__", "__delitem__", "__getattr__", "__setstate__"}
)
_CLASS_NAME = re.compile(r"_?[A-Z]+[a-z]\w*")
_MAX_DEPTH = 4


class Effects:
    def __init__(self, model: Program) -> None:
        self._model = model
        cached = model.memo.cached
        self._outlines: dict[str, Outline] = {}
        self.of_statement = cached(self._of_statement)
        # A decorator may decorate its own helper.
        self.unknown_decorator = cached(self._unknown_decorator, lambda file, body: "?")
        self.subclass_hook = cached(self._subclass_hook)
        self._runs = cached(self._call_has_effect, lambda function, depth: True)

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = Outline(self._model.files[path])
        return self._outlines[path]

    def _of_statement(self, outline: Outline, number: int) -> str:
        """What a statement does besides binding its name, as a clause about that name."""
        statement, file = outline.statements[number], outline.file
        if statement.kind in DEFINITIONS:
            return self.of_definition(file, outline.body_of(number), statement.first)
        if self.in_span(file, range(statement.first, statement.last), statement.scope):
            return "has a value whose working out may have an effect"
        return ""

    def in_span(self, file: File, span: range, scope: int, depth: int = 0) -> bool:
        """Whether evaluating some of a scope's expressions has an effect outside what it makes."""
        return any(self._acts(file, index, scope, depth) for index in _run(file, span, scope))

    def call_acts(self, file: File, index: int, depth: int) -> bool:
        return self._acts(file, index, file.scope_of(index), depth)

    def is_harmless_decorator(self, file: File, body: int, index: int) -> bool:
        name = self._model.decorators(file, body)[file.scopes[body].decorators.index(index)]
        return name in liveness.MEMBER_DECORATORS or self._is_harmless(file, index, name)

    def _unknown_decorator(self, file: File, body: int) -> str:
        """The first decorator that may keep a function or class."""
        pairs = zip(file.scopes[body].decorators, self._model.decorators(file, body), strict=True)
        return next((name for index, name in pairs if not self._is_harmless(file, index, name)), "")

    def of_definition(self, file: File, body: int, first: int) -> str:
        """What making a function or class does, in words. `first` starts its statement."""
        scope = file.scopes[body]
        decorator = self.unknown_decorator(file, body)
        if decorator and decorator not in liveness.MEMBER_DECORATORS:
            return f"is handed to the decorator `{decorator}`, which may keep it"
        start = max(first, *(index + 1 for index in (-1, *scope.decorators)))
        if self.in_span(file, range(start, scope.first), file.enclosing(body)):
            return "has a header that runs code with an effect"
        if scope.kind != "class":
            return ""
        if hook := self.subclass_hook(Class(file, body)):
            return hook
        decorators = self._inner_decorators(file, body)
        if self._has_effect(file, body, 0, skip=decorators):
            return "has a body that runs code with an effect"
        return ""

    def metaclass(self, cls: Class) -> str:
        """A metaclass of the project's or a library's that may do anything with a class."""
        for above in self._model.hierarchy.ancestry(cls).classes:
            for keyword in above.body.keywords:
                if keyword.name == "metaclass":
                    values = self._model.types.value(above.file, keyword.value)
                    if not all(getattr(v, "dotted", "") in _PLAIN_METACLASSES for v in values):
                        return above.file.path_of(keyword.value) or "?"
        return ""

    def _subclass_hook(self, cls: Class) -> str:
        """What may take note of a class as it is made, in words."""
        ancestry = self._model.hierarchy.ancestry(cls)
        if ancestry.is_open:
            return "has a base class that is computed, and may register it"
        if metaclass := self.metaclass(cls):
            return f"is made by the metaclass `{metaclass}`, which may register it"
        for above in ancestry.classes[1:]:
            if "__init_subclass__" in above.body.bindings:
                return f"may be registered by `{above.body.name}.__init_subclass__`"
        for base in ancestry.external:
            if not (liveness.is_plain_base(base) or base in liveness.FORGETFUL_BASES):
                if not self._model.library.members(base).is_complete:
                    return f"derives from `{base}`, which cannot be read"
                if self._model.library.watches_subclasses(base):
                    return f"derives from `{base}`, which may register it"
        return ""

    def _is_harmless(self, file: File, index: int, name: str) -> bool:
        if name in liveness.HARMLESS_DECORATORS:
            return True
        written = file.path_of(getattr(file.expr(index), "func", index))
        if written.endswith((".setter", ".getter", ".deleter")) and written.count(".") <= 2:
            return True
        for pattern in self._model.project.settings.decorators:
            pattern = pattern.removeprefix("@").replace(":", ".")
            if any(fnmatchcase(f".{spelled}", f"*.{pattern}") for spelled in (name, written)):
                return True
        return self._only_wraps(file, index)

    def _only_wraps(self, file: File, index: int) -> bool:
        """Whether a decorator of the project's does nothing but make a function."""
        expr = file.expr(index)
        if type(expr) is Call and self._call_acts(file, expr, 0, 0):
            return False
        values = self._model.types.value(file, expr.func if type(expr) is Call else index)
        for value in values:
            if not isinstance(value, Function) or self._runs(value, 0):
                return False
            # A factory's inner function runs too, when it is given the definition.
            inner = [
                Function(value.file, number)
                for number, scope in enumerate(value.file.scopes)
                if scope.parent == value.scope and scope.kind in ("function", "lambda")
            ]
            if type(expr) is Call:
                made = self._model.types.value(file, index)
                if not made or not all(one in inner and not self._runs(one, 1) for one in made):
                    return False
            elif self._makes_objects(value):
                return False
        return bool(values)

    def _makes_objects(self, function: Function) -> bool:
        """An object in a function's place may be found by its type, as by `isinstance`."""
        file = function.file
        calls = (file.expr(index) for index in function.body.returned)
        return any(
            isinstance(callee, ClassObject)
            for call in calls
            if type(call) is Call
            for callee in self._model.types.value(file, call.func)
        )

    def _call_has_effect(self, function: Value, depth: int) -> bool:
        if not isinstance(function, Function) or depth > _MAX_DEPTH:
            return True
        is_wrapped = bool(function.body.decorators) and not self._model.keeps_function(function)
        return is_wrapped or self._has_effect(function.file, function.scope, depth + 1)

    def _has_effect(
        self, file: File, body: int, depth: int, skip: frozenset[int] = frozenset()
    ) -> bool:
        scope = file.scopes[body]
        if scope.acts or scope.outer:
            return True
        for bindings in scope.bindings.values():
            for binding in bindings:
                if binding.kind == "import":
                    if file.facts.imports[binding.value].module not in liveness.QUIET_MODULES:
                        return True
                elif binding.kind in ("function", "class"):
                    decorator = self.unknown_decorator(file, binding.value)
                    if decorator and decorator not in liveness.MEMBER_DECORATORS:
                        return True
                    if binding.kind == "class" and self.of_definition(
                        file, binding.value, file.scopes[binding.value].first
                    ):
                        return True
        indexes = _run(file, range(scope.first, scope.last), body)
        return any(self._acts(file, i, body, depth) for i in indexes if i not in skip)

    def _inner_decorators(self, file: File, body: int) -> frozenset[int]:
        return frozenset(
            index
            for bindings in file.scopes[body].bindings.values()
            for binding in bindings
            if binding.kind in ("function", "class")
            for index in file.scopes[binding.value].decorators
        )

    def _acts(self, file: File, index: int, scope: int, depth: int) -> bool:
        expr = file.exprs[index]
        if type(expr) is Call:
            return self._call_acts(file, expr, scope, depth)
        if isinstance(expr, Attribute | Subscript) and expr.stored is not None:
            return not self._is_own(file, expr.value, scope)
        if type(expr) is Subscript:  # a required variable stops the program if it is missing
            return not depth and file.path_of(expr.value).endswith("environ")
        if type(expr) is Derived:
            return expr.how == "enter" or (not depth and self._uses_up(file, expr.value))
        return not depth and isinstance(expr, Name | Attribute) and self._may_answer(file, index)

    def _may_answer(self, file: File, index: int) -> bool:
        """Whether an object that is read may run code: for a property, an index or an operator."""
        after = file.expr(index + 1) if index + 1 < len(file.exprs) else None
        name = after.name if type(after) is Attribute and after.value == index else ""
        if _CLASS_NAME.fullmatch(file.last_name(index)):  # as in most annotations
            return False
        for value in self._model.types.value(file, index):
            if value == ExternalInstance("collections.defaultdict") and not name:
                return True
            ancestry = (
                self._model.hierarchy.ancestry(value.cls) if type(value) is Instance else None
            )
            for above in ancestry.classes if ancestry else ():
                if any(self._runs(method, 0) for method in _answering(above, name)):
                    return True
        return False

    def _uses_up(self, file: File, index: int) -> bool:
        """Whether going through a variable's value may leave less of it for others."""
        values = self._model.types.value(file, index) if file.path_of(index) else ()
        return any(
            isinstance(value, Unknown | ExternalValue)
            or (isinstance(value, Collection) and value.kind == "generator")
            or (isinstance(value, ExternalInstance) and value.dotted.startswith("io."))
            for value in values
        )

    def _is_own(self, file: File, index: int, scope: int) -> bool:
        """Whether an expression is an object that the scope itself makes."""
        expr, body = file.expr(index), file.scopes[scope]
        if type(expr) is not Name:
            return False
        if body.name in ("__init__", "__post_init__") and body.parameters:
            return expr.id == body.parameters[0].name
        bindings = body.bindings.get(expr.id, ())
        return bool(bindings) and all(
            b.kind == "assign" and isinstance(file.expr(b.value), ContainerLiteral | Mapping)
            for b in bindings
        )

    def _call_acts(self, file: File, call: Call, scope: int, depth: int) -> bool:
        func = file.expr(call.func)
        if type(func) is Attribute and func.name in _FILLING:
            # A module's own table is for others to read, so filling it counts.
            return not (scope and self._is_own(file, func.value, scope))
        callees = self._model.types.value(file, call.func)
        if not callees or any(self._callee_acts(callee, depth) for callee in callees):
            return True
        called = {callee.dotted for callee in callees if isinstance(callee, External)}
        if "builtins.type" in called:
            return len(call.args) > 1
        if not any(dotted in _ITERATING for dotted in called):
            return False
        keys = (self._model.types.value(file, k.value) for k in call.keywords if k.name == "key")
        return any(self._callee_acts(key, depth) for values in keys for key in values) or (
            not depth and any(self._uses_up(file, index) for index in call.args)
        )

    def _callee_acts(self, callee: Value, depth: int) -> bool:
        match callee:
            case External(dotted=dotted):
                is_error = dotted.startswith("builtins.") and dotted.endswith(
                    ("Error", "Exception")
                )
                return dotted not in liveness.PURE_CALLS and not is_error
            case ExternalValue(dotted=dotted) | ExternalInstance(dotted=dotted):
                maker, _, method = dotted.rpartition(".")
                origin = maker.partition("()")[0]
                is_plain = origin in liveness.PURE_CALLS or origin.startswith("pathlib.Path.")
                return not (is_plain and method in _READING)
            case ClassObject(cls=cls):
                return self._constructs(cls, depth)
            case Inherited(name="__init__"):
                return False  # judged with the class's bases
            case StringPattern():
                return False
        return self._runs(callee, depth)

    def _constructs(self, cls: Class, depth: int) -> bool:
        ancestry = self._model.hierarchy.ancestry(cls)
        plain = ("builtins.", "typing", "enum.", "collections.", "pydantic.BaseModel")
        if ancestry.is_open or self.metaclass(cls):
            return True
        if not all(base.startswith(plain) for base in ancestry.external):
            return True
        for above in ancestry.classes:
            bindings = above.body.bindings
            if "__set_name__" in bindings or "__del__" in bindings:
                return True
            if self.unknown_decorator(above.file, above.scope):
                return True
            for name in ("__new__", "__init__", "__post_init__", "model_post_init"):
                for binding in bindings.get(name, ()):
                    if binding.kind != "function":
                        return True
                    if self._runs(Function(above.file, binding.value), depth):
                        return True
            # A field's factory runs with the constructor.
            for index in above.file.facts.keywords.get("default_factory", ()):
                if above.body.first <= index < above.body.last:
                    keywords = getattr(above.file.exprs[index], "keywords", ())
                    factory = next(k.value for k in keywords if k.name == "default_factory")
                    callees = self._model.types.value(above.file, factory)
                    if depth > _MAX_DEPTH or any(self._callee_acts(c, depth + 1) for c in callees):
                        return True
        return False


def _answering(cls: Class, attribute: str) -> Iterator[Function]:
    """The methods that reading an attribute runs; without one, those that an operator may."""
    for name in [attribute] if attribute else cls.body.bindings:
        for binding in cls.body.bindings.get(name, ()):
            method = Function(cls.file, binding.value)
            if binding.kind != "function":
                continue
            if attribute:
                names = map(cls.file.last_name, method.body.decorators)
                yield from [method] * any("property" in name for name in names)
            elif is_special(name) and name not in _NOT_ON_READING:
                yield method


def _run(file: File, span: range, scope: int) -> Iterator[int]:
    """The expressions in a span that run with `scope`: not the bodies of its definitions."""
    return file.outside_of(("class", "function", "lambda", "doctest"), span, scope)
