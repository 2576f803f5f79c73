"""What a call returns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from migrate import models
from migrate.index.facts import OPAQUE, Attribute, Call, integer_of
from migrate.index.file import File
from migrate.infer import frameworks
from migrate.infer.containers import concatenated, formatted, union
from migrate.infer.values import (
    LOADED_RECORD,
    NOTHING,
    SOME_STRING,
    UNKNOWN,
    Allocation,
    AttributeDict,
    Class,
    ClassObject,
    Collection,
    External,
    ExternalInstance,
    ExternalValue,
    FieldOf,
    Function,
    Inherited,
    Instance,
    Keywords,
    Locals,
    Module,
    Partial,
    SomeModule,
    StringPattern,
    Super,
    TupleType,
    Value,
    Values,
    in_order,
    just,
)

if TYPE_CHECKING:
    from migrate.infer.inference import Inference

SAME_ELEMENTS = frozenset(
    f"builtins.{name}"
    for name in ("list", "tuple", "set", "frozenset", "sorted", "reversed", "iter")
)
IMPORTERS = frozenset({"importlib.import_module", "builtins.__import__", "pytest.importorskip"})
_PLAIN = {
    **dict.fromkeys(("int", "len", "bool", "isinstance", "hasattr", "id", "hash"), "builtins.int"),
    **{name: f"builtins.{name}" for name in ("float", "bytes", "bytearray", "range")},
    "open": "io.TextIOWrapper",
}
_CASES = {"lower": str.lower, "upper": str.upper}
_TO_STRING = frozenset({"strip", "lstrip", "rstrip", "replace", "title"})


class Results:
    def __init__(self, types: Inference) -> None:
        self._types, self._model = types, types.model
        self._returns = self._model.memo.cached(self._returned, lambda _: UNKNOWN)

    def of_call(self, file: File, index: int) -> Values:
        call = file.exprs[index]
        assert type(call) is Call
        func = file.expr(call.func)
        if type(func) is Attribute:
            receivers = self._types.value(file, func.value)
            plain = Allocation | Collection | Keywords | AttributeDict | StringPattern
            if receivers and all(isinstance(receiver, plain) for receiver in receivers):
                return union(self._builtin_method(file, call, r, func.name) for r in receivers)
            if func.name == "get" and call.args:
                if held := self._types.containers.field(receivers, file.text(call.args[0])):
                    return held
            if (known := frameworks.METHOD_RESULTS.get(func.name)) is not None:
                return known
        found = []
        for callee in in_order(self._types.value(file, call.func) or UNKNOWN):
            if isinstance(callee, External):
                found.append(self._of_external(file, index, call, callee.dotted))
            else:
                found.append(self.of(just(callee)))
        return union(found)

    def of(self, callees: Values) -> Values:
        """The result of calling these, whatever the arguments."""
        return union(map(self._of, in_order(callees)))

    def of_function(self, function: Function) -> Values:
        return self._returns(Function(function.file, function.scope))

    def module_named(self, file: File, names: Values) -> Values:
        found = []
        for name in names or UNKNOWN:
            if not isinstance(name, StringPattern):
                found.append(just(SomeModule(SOME_STRING)))
            elif name.text is None or name.text.startswith("."):
                is_relative = (name.parts[0] or "").startswith(".")
                found.append(just(SomeModule(StringPattern((None,) * is_relative + name.parts))))
            elif name.text == self._model.modules.name(file.path):
                found.append(just(Module(file.path)))
            else:
                modules = self._model.modules.resolve(file.path, name.text)
                found.append(frozenset(map(Module, modules)) or just(External(name.text)))
        return union(found)

    def _imported(self, file: File, call: Call, names: Values) -> Values:
        """`__import__` may count from the caller's package, and may give the outermost one."""
        keywords = {keyword.name: keyword.value for keyword in call.keywords}
        level = call.args[4] if call.args[4:] else keywords.get("level", OPAQUE)
        found = self.module_named(file, names)
        if integer_of(level):
            found |= self.module_named(file, concatenated([just(StringPattern((".",))), names]))
        elif not call.args[3:] and "fromlist" not in keywords:
            starts = (name.parts[0] or "" for name in names if isinstance(name, StringPattern))
            tops = frozenset(StringPattern((s.partition(".")[0],)) for s in starts if "." in s[1:])
            found |= self.module_named(file, tops) if tops else NOTHING
        return found

    def _of(self, callee: Value) -> Values:
        match callee:
            case ClassObject(cls=cls, exact=exact):
                above = self._model.hierarchy.ancestry(cls).classes
                if any("__new__" in one.body.bindings for one in above):
                    return just(Instance(cls)) | self._types.special(Instance(cls), "__new__")
                bases = self._model.hierarchy.ancestry(cls).external
                if any(map(self._model.library.intercepts_calls, bases)):
                    return just(Instance(cls)) | UNKNOWN
                return just(Instance(cls, exact))
            case Function():
                return self.of_function(callee)
            case Partial(inner=inner):
                return self.of(inner)
            case Instance():
                return self._types.special(callee, "__call__") or UNKNOWN
            case Inherited(cls=cls, name=name):
                if name in models.DUMPING_METHODS:
                    return just(AttributeDict(just(Instance(cls))))
                is_same = name in models.SELF_METHODS or name == "__new__"
                return just(Instance(cls)) if is_same else UNKNOWN
            case External(dotted=dotted) if dotted.rpartition(".")[2][:1].isupper():
                return just(ExternalInstance(dotted))
            case External(dotted=dotted) | ExternalValue(dotted=dotted) if (
                "builtins." not in dotted
            ):
                return just(ExternalValue(dotted.removesuffix("()") + "()"))
        return UNKNOWN

    def _returned(self, function: Function) -> Values:
        types, file, body = self._types, function.file, function.body
        promised = NOTHING if body.returns == OPAQUE else types.declared(file, body.returns)
        if promised and not promised & UNKNOWN and SOME_STRING not in promised:
            return promised
        if body.yielded:
            found = just(Collection("generator", union(types.value(file, y) for y in body.yielded)))
        else:
            found = union(types.value(file, index) for index in body.returned)
        if not self._model.keeps_function(function):
            found |= UNKNOWN
        return types.as_declared(found, promised)

    def _builtin_method(self, file: File, call: Call, receiver: Value, name: str) -> Values:
        if not isinstance(receiver, StringPattern):
            given = [self._types.value(file, arg) for arg in call.args]
            return self._types.containers.method(receiver, name, given)
        if name == "format":
            only = self._types.value(file, call.args[0]) if call.args else UNKNOWN
            return formatted(receiver, "{}", only)
        if name == "split" and receiver.text is not None and len(call.args) < 2:
            separator = file.text(call.args[0]) if call.args else None
            if separator or not call.args:
                words = receiver.text.split(separator)
                return just(Collection("list", frozenset(StringPattern((word,)) for word in words)))
        if name == "join" and call.args and receiver.text is not None:
            items = getattr(file.expr(call.args[0]), "items", ())
            pieces = [p for item in items for p in (just(receiver), self._types.value(file, item))]
            return concatenated(pieces[1:]) if len(items) > 1 else just(SOME_STRING)
        texts = [file.text(arg) for arg in call.args]
        if name in _CASES:
            return just(
                StringPattern(tuple(part and _CASES[name](part) for part in receiver.parts))
            )
        if name == "replace" and len(texts) == 2 and texts[0] and texts[1] is not None:
            old, new = texts[0], texts[1]
            return just(
                StringPattern(tuple(part and part.replace(old, new) for part in receiver.parts))
            )
        return just(SOME_STRING) if name in _TO_STRING else UNKNOWN

    def _of_external(self, file: File, index: int, call: Call, dotted: str) -> Values:
        types, containers = self._types, self._types.containers

        def argument(number: int) -> Values:
            return types.value(file, call.args[number]) if number < len(call.args) else UNKNOWN

        if dotted in models.COPYING_CALLS:
            return argument(0)
        if dotted in models.DUMPING_CALLS and call.args:
            return just(AttributeDict(argument(0)))
        if dotted in models.FIELD_LISTERS:
            return just(Collection("tuple", just(FieldOf(argument(0)))))
        if dotted == "builtins.__import__":
            return self._imported(file, call, argument(0))
        if dotted in IMPORTERS or dotted == "sys.modules.get":
            return self.module_named(file, argument(0))
        if dotted == "inspect.getmodule":
            return types.members.modules_of(argument(0))
        if dotted in SAME_ELEMENTS:
            kind = "set" if dotted.endswith("set") else "generator" if "iter" in dotted else "list"
            items = containers.elements(argument(0))
            if not dotted.endswith(("tuple", "frozenset")) and StringPattern in map(type, items):
                items |= containers.added_later(Allocation(file, index))  # names may be appended
            return just(Collection(kind, items))
        if dotted in ("functools.partial", "functools.partialmethod"):
            return just(Partial(argument(0)))
        if dotted in ("typing.cast", "typing_extensions.cast") and len(call.args) == 2:
            return types.as_declared(argument(1), types.declared(file, call.args[0]))
        match dotted.removeprefix("builtins."):
            case "types.SimpleNamespace" if spread := [k for k in call.keywords if not k.name]:
                sources = types.value(file, spread[0].value)
                is_loaded = sources and all(isinstance(one, ExternalValue) for one in sources)
                return just(ExternalInstance(LOADED_RECORD if is_loaded else dotted))
            case "super":
                owner = file.around(file.scope_of(index), "class")
                return UNKNOWN if owner is None else just(Super(Class(file, owner)))
            case "type" if len(call.args) == 1:
                return types.members.value(argument(0), "__class__")
            case "dict":
                tables = (value for value in argument(0) if containers.is_dict(value))
                return frozenset([Allocation(file, index), *tables])
            case "globals":
                return just(AttributeDict(just(Module(file.path))))
            case "locals" | "vars":
                return just(AttributeDict(just(Locals(file, file.scope_of(index)))))
            case "getattr" if len(call.args) > 1 and (name := file.text(call.args[1])):
                default = argument(2) if len(call.args) > 2 else NOTHING
                return types.members.value(argument(0), name) | default
            case "next":
                default = argument(1) if len(call.args) > 1 else NOTHING
                return containers.elements(argument(0)) | default
            case "enumerate":
                return just(
                    Collection("list", just(TupleType((UNKNOWN, containers.elements(argument(0))))))
                )
            case "zip":
                parts = tuple(containers.elements(argument(n)) for n in range(len(call.args)))
                return just(Collection("list", just(TupleType(parts))))
            case "dir":
                return just(Collection("list", just(SOME_STRING)))
            case "str":
                return just(SOME_STRING)
            case "staticmethod" | "classmethod":
                return just(Partial(argument(0)))
            case "collections.deque" | "collections.defaultdict":
                return just(ExternalInstance(dotted))
            case name if name in _PLAIN:
                return just(ExternalInstance(_PLAIN[name]))
        return self._of(External(dotted))
