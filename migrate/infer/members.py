"""Attributes: which definitions `x.name` reaches, and what it then holds."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from migrate import models
from migrate.index.facts import OPAQUE, Attribute, Call, ContainerLiteral, Subscript
from migrate.index.file import File
from migrate.index.symbols import ANYWHERE, NOWHERE, Data, Resolution, Symbol
from migrate.infer import frameworks
from migrate.infer.containers import union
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
    FieldName,
    FieldOf,
    Function,
    Inherited,
    Instance,
    Keywords,
    Module,
    Partial,
    SomeModule,
    StringPattern,
    Super,
    TupleType,
    Unknown,
    Value,
    Values,
    in_order,
    just,
)
from migrate.models.stdlib import PLAIN_RESULTS

if TYPE_CHECKING:
    from migrate.infer.inference import Inference

_MAX_STORING_FILES = 8  # that may set one member; past this, what it holds is unknown
_MANGLED = re.compile(r"_([^_]\w*?)(__\w+)")
_ENUMS = tuple(f"enum.{name}" for name in ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"))
# These parts of the standard library hand out their own objects, never the project's.
_SELF_CONTAINED = frozenset(
    {"pathlib", "os", "re", "datetime", "time", "subprocess", "hashlib", "urllib", "tempfile"}
    | {"logging", "threading", "socket", "uuid", "decimal", "shutil", "zipfile", "tarfile"}
)
_FIELD_TABLES = (
    "__dict__",
    "__annotations__",
    "__dataclass_fields__",
    "model_fields",
    "__fields__",
    "__members__",
)


def is_private(name: str) -> bool:
    """Whether Python mangles the name inside a class."""
    return name.startswith("__") and not name.endswith("__")


def mangled(owner: str, name: str) -> str:
    return f"_{owner.lstrip('_')}{name}" if is_private(name) and owner.strip("_") else name


class Members:
    def __init__(self, types: Inference) -> None:
        self._types, self._model = types, types.model
        self._held = self._model.memo.cached(self._holds, lambda _: UNKNOWN)

    def of_attribute(self, file: File, index: int) -> Resolution:
        """What an Attribute expression reaches."""
        expr = file.exprs[index]
        assert type(expr) is Attribute
        if is_private(expr.name):
            owner = file.around(file.scope_of(index), "class")
            if owner is not None:
                return Resolution.of(Symbol(file.path, owner, expr.name))
        return self.target(self._types.value(file, expr.value), expr.name)

    def target(self, receivers: Values, name: str) -> Resolution:
        if name[:1] == "_" and (parts := _MANGLED.fullmatch(name)) and is_private(parts[2]):
            owners = self._model.classes_defining(parts[2])
            found = [c.member(parts[2]) for c in owners if mangled(c.body.name, parts[2]) == name]
            if found:
                return Resolution.of(*found)
        # In a union, a class that lacks the member is one that the code has ruled out.
        found_in = Resolution.union([self._target(receiver, name) for receiver in receivers])
        return ANYWHERE if found_in.is_empty else found_in

    def value(self, receivers: Values, name: str) -> Values:
        found = [self._value(receiver, name) for receiver in in_order(receivers)]
        return union(one for one in found if one is not None) or UNKNOWN

    def is_enum(self, cls: Class) -> bool:
        return self._model.hierarchy.derives_from(cls, _ENUMS)

    def fallbacks(self, cls: Class) -> list[Function]:
        """Its `__getattr__`, and those of its subclasses."""
        hooks = self._model.hierarchy.member(cls, "__getattr__").symbols
        values = (value for hook in sorted(hooks) for value in self._types.of_symbol(hook))
        return [value for value in values if isinstance(value, Function)]

    def lazily_exported(self, name: str) -> Values:
        """What a module's `__getattr__` may hand out under a name."""
        return union(map(self._types.of_symbol, self._model.globals_named(name, imports=False)))

    def modules_of(self, values: Values) -> Values:
        """The modules in which these, or their classes, are defined."""
        paths = (path for value in values or UNKNOWN for path in self._defining_paths(value))
        return frozenset(Module(path) if path else SomeModule(SOME_STRING) for path in paths)

    def _module_names(self, value: Value) -> Values:
        named, paths = self._model.modules.name, filter(None, self._defining_paths(value))
        return frozenset([SOME_STRING, *(StringPattern((named(path),)) for path in paths)])

    def _defining_paths(self, value: Value) -> list[str]:
        """An empty path stands for any module."""
        match value:
            case Module(path=path):
                return [path]
            case Function(file=file, body=body):
                return [file.path, ""] if body.decorators else [file.path]
            case Instance(cls=cls, exact=True) | ClassObject(cls=cls, exact=True):
                return [cls.file.path]
            case Instance(cls=cls) | ClassObject(cls=cls):
                below = self._model.hierarchy.subclasses(cls)
                return [cls.file.path, *(one.file.path for one in below), ""]
        return [""]

    def _target(self, receiver: Value, name: str) -> Resolution:
        hierarchy, library = self._model.hierarchy, self._model.library
        match receiver:
            case Unknown():
                return ANYWHERE
            case Module(path=path):
                found = self._model.names.member(path, name)
                if found.unknown:
                    return Resolution(found.symbols.union(self._model.globals_named(name)))
                return Resolution.of(Symbol(path, 0, name)) if found.is_empty else found
            case SomeModule(name=spelling):
                named = self._model.modules.name
                symbols = self._model.globals_named(name)
                return Resolution.of(*(s for s in symbols if spelling.match(named(s.path))))
            case Instance(cls=cls, exact=exact) | ClassObject(cls=cls, exact=exact):
                found = hierarchy.member(cls, name, exact)
                if isinstance(receiver, ClassObject) and found.is_empty:
                    found = Resolution.union(
                        hierarchy.member(meta, name) for meta in hierarchy.metaclasses(cls)
                    )
                return self._missing(cls, name) if found.is_empty else found
            case Super(cls=cls):
                mixed = Resolution.of(
                    *(other.member(name) for other in hierarchy.co_bases_defining(cls, name))
                )
                found = Resolution.union([hierarchy.inherited(cls, name, skip_own=True), mixed])
                return self._missing(cls, name) if found.is_empty else found
            case External(dotted=dotted):
                if (known := frameworks.attribute_target(self._model, dotted, name)) is not None:
                    return known
                head, _, last = dotted.rpartition(".")
                # A library's variable, such as `flask.g`, may carry the project's attributes.
                if last.islower() and not dotted.startswith(("os.", "sys.")):
                    if library.is_module(head) and not library.is_module(dotted):
                        return ANYWHERE
                return Resolution(outside=f"{dotted}.{name}")
            case ExternalInstance(dotted=dotted):
                return self._on_external_instance(dotted, name)
            case ExternalValue(dotted=dotted) if not library.is_installed(dotted):
                return Resolution(outside=f"{dotted}.{name}", unknown=True)
            case ExternalValue(dotted=dotted) if self._types.callers:
                return self._on_result(dotted, name)
            case (
                Allocation()
                | Collection()
                | TupleType()
                | Keywords()
                | AttributeDict()
                | StringPattern()
            ):
                return self._on_external_instance(self._builtin_class(receiver), name)
            case FieldOf():
                return Resolution(outside=f"dataclasses.Field.{name}")
        return ANYWHERE

    def _on_result(self, dotted: str, name: str) -> Resolution:
        """A member of what a library hands out. Its source is read only if it has the word."""
        library = self._model.library
        if dotted.partition(".")[0] in _SELF_CONTAINED and library.owner_of(name):
            return Resolution(outside=f"{dotted}.{name}")
        classes_of = library.made_by if dotted.endswith("()") else library.held_by
        made = classes_of(dotted.removesuffix("()")) if library.may_be_passed(name) else []
        return (
            Resolution.union(self._on_external_instance(m, name) for m in made)
            if made
            else self._private_or_any(dotted, name)
        )

    def _private_or_any(self, dotted: str, name: str) -> Resolution:
        """An object that is seen to come from a library may be of one of its private classes."""
        is_own = PLAIN_RESULTS.fullmatch(dotted.partition("()")[0])
        owner = "" if is_own else self._model.library.private_owner(dotted, name)
        return Resolution(outside=owner, unknown=True)

    def _serves_keys(self, hook: Symbol) -> bool:
        """Whether a `__getattr__` answers from a dict, and from nothing else."""
        file = self._model.files[hook.path]
        binding = file.scopes[hook.scope].bindings.get(hook.name, [None])[0]
        if binding is None or binding.kind != "function":
            return binding is not None and file.path_of(binding.value).startswith("dict.")
        body = file.scopes[binding.value]
        reads = [r for p in body.parameters[1:2] for r in file.reads(p.name, binding.value)]
        users = [parent for read in reads for parent in file.parents(read)]
        called = {file.last_name(user) for user in users if type(file.exprs[user]) is Call}
        is_keyed = "get" in called or any(type(file.exprs[user]) is Subscript for user in users)
        is_own = any(
            getattr(e, "name", "") == "__dict__" for e in file.exprs[body.first : body.last]
        )
        return is_keyed and not is_own and all(c == "get" or c.endswith("Error") for c in called)

    def _missing(self, cls: Class, name: str) -> Resolution:
        hierarchy = self._model.hierarchy
        if hooks := hierarchy.member(cls, "__getattr__").symbols:
            is_key = all(map(self._serves_keys, hooks))
            return Resolution(outside=Data("a key of a dict")) if is_key else ANYWHERE
        if hierarchy.ancestry(cls).external == ("collections.namedtuple",):
            if not hierarchy.ancestry(cls).classes[-1].body.bindings:
                return Resolution(outside=Data("a field of a named tuple that is listed elsewhere"))
        if name in dir(object) or name in _FIELD_TABLES:
            return Resolution(outside=f"builtins.object.{name}")
        if records := [b for b in hierarchy.ancestry(cls).external if b in models.RECORD_CLASSES]:
            return self._on_external_instance(records[0], name)
        base = hierarchy.unreadable_base(cls)
        return Resolution(outside=f"{base}.{name}") if base else NOWHERE

    def _on_external_instance(self, dotted: str, name: str) -> Resolution:
        if (known := frameworks.attribute_target(self._model, dotted, name)) is not None:
            return known
        if dotted == LOADED_RECORD:
            return Resolution(outside=Data("a key of loaded data"))
        members, hierarchy = self._model.library.members(dotted), self._model.hierarchy
        if name in members.names:
            return Resolution(outside=f"{dotted}.{name}")
        if dotted.startswith("builtins.") and not dotted.endswith(("Error", "Exception")):
            return NOWHERE
        if members.is_complete or self._model.library.is_installed(dotted):
            return ANYWHERE  # a subclass's, or set on the object from outside
        below = [cls.member(name) for cls in hierarchy.subclasses_defining(dotted, name)]
        return Resolution.of(*below) if below else Resolution(outside=f"{dotted}.{name}")

    def _is_added_below(self, dotted: str, name: str) -> bool:
        """Whether it is the member of the project's subclasses of a class that is not installed."""
        is_missing = not self._model.library.is_installed(dotted)
        return is_missing and bool(self._on_external_instance(dotted, name).symbols)

    def _builtin_class(self, value: Value) -> str:
        kind = "dict" if self._types.containers.is_dict(value) else "tuple"
        if isinstance(value, StringPattern):
            kind = "str"
        elif isinstance(value, Collection):
            kind = value.kind
        elif isinstance(value, Allocation) and isinstance(
            made := value.file.expr(value.expr), ContainerLiteral
        ):
            kind = made.kind
        return "collections.deque" if kind == "deque" else f"builtins.{kind}"

    def _value(self, receiver: Value, name: str) -> Values | None:
        """None if the receiver is known to lack the member."""
        if name in _FIELD_TABLES:
            return just(AttributeDict(just(receiver)))
        if name in ("_fields", "__slots__", "__match_args__"):
            return just(Collection("tuple", just(FieldName(just(receiver)))))
        if name == "__name__" and self._types.callers:
            return _own_names(receiver)
        if name in ("__name__", "__qualname__"):
            return just(SOME_STRING)
        if name == "__module__":
            return self._module_names(receiver)
        if name == "__globals__":
            return just(AttributeDict(self.modules_of(just(receiver))))
        match receiver:
            case Module(path=path):
                found = self._model.names.member(path, name)
                if found.unknown:
                    return UNKNOWN | self.lazily_exported(name)
                return self._types.of_target(found) or UNKNOWN
            case Instance(cls=cls, exact=exact) if name == "__class__":
                return just(ClassObject(cls, exact))
            case Instance(cls=cls) | ClassObject(cls=cls) | Super(cls=cls):
                target = self._target(receiver, name)
                if target.is_empty:
                    return None
                held = union(self._through(receiver, symbol) for symbol in sorted(target.symbols))
                if target.outside:
                    held |= just(Inherited(cls, name))
                if target.unknown and not target.symbols and isinstance(receiver, Instance):
                    held |= self._types.results.of(frozenset(self.fallbacks(cls)))
                return held | UNKNOWN if target.unknown else held
            case External(dotted=dotted):
                return just(External(f"{dotted}.{name}"))
            case ExternalInstance(dotted=dotted) if self._is_added_below(dotted, name):
                return UNKNOWN
            case ExternalInstance(dotted=dotted) | ExternalValue(dotted=dotted):
                return just(ExternalValue(f"{dotted}.{name}" if dotted.count(".") < 6 else dotted))
            case FieldOf(of=of) if name == "name":
                return just(FieldName(of))
            case Function(body=body) if body.decorators:  # `task.delay`, `kernel.warmup`
                return UNKNOWN | just(Partial(just(receiver)))
            case (
                Allocation()
                | Collection()
                | TupleType()
                | Keywords()
                | AttributeDict()
                | StringPattern()
            ):
                if self._target(receiver, name).is_empty:
                    return None
                return just(ExternalValue(f"{self._builtin_class(receiver)}.{name}"))
        return UNKNOWN

    def _through(self, receiver: Value, symbol: Symbol) -> Values:
        """A member's value, as seen through a class or an instance."""
        found = []
        for value in in_order(self._held(symbol)):
            if isinstance(value, Function) and self._is_in_class(value, symbol):
                found.append(self._bound(value, on_instance=not isinstance(receiver, ClassObject)))
            elif isinstance(value, Instance) and self._is_descriptor(value.cls):
                found.append(just(value) | UNKNOWN)
            else:
                found.append(just(value))
        return union(found)

    @staticmethod
    def _is_in_class(function: Function, symbol: Symbol) -> bool:
        is_here = function.file.path == symbol.path and not function.bound
        return is_here and function.file.enclosing(function.scope) == symbol.scope

    def _is_descriptor(self, cls: Class) -> bool:
        return any(
            above.defines("__get__") for above in self._model.hierarchy.ancestry(cls).classes
        )

    def _bound(self, function: Function, *, on_instance: bool) -> Values:
        names = [function.file.last_name(decorator) for decorator in function.body.decorators]
        if {"setter", "deleter"} & set(names):
            return NOTHING
        if any("property" in name.lower() for name in names):
            return self._types.results.of_function(function)
        is_bound = "staticmethod" not in names and (on_instance or "classmethod" in names)
        method = just(Function(function.file, function.scope, is_bound))
        return method if self._model.keeps_function(function) else method | UNKNOWN

    def _holds(self, symbol: Symbol) -> Values:
        types, name = self._types, symbol.name
        cls = Class(self._model.files[symbol.path], symbol.scope)
        file, bindings = cls.file, cls.body.bindings.get(name, [])
        if bindings and all(b.kind == "assign" for b in bindings) and self.is_enum(cls):
            return just(Instance(cls, True))
        found = types.of_symbol(symbol) if bindings else NOTHING
        hints = [binding.annotation for binding in bindings]
        if any(isinstance(value, ExternalInstance) for value in found) and set(hints) == {OPAQUE}:
            found |= UNKNOWN  # it may be a descriptor, such as a model's column
        for index in (cls.body.attributes or {}).get(name, ()):
            store = file.exprs[index]
            assert type(store) is Attribute and store.stored is not None
            found |= types.value(file, store.stored)
            hints.append(store.annotation)
        promised = union(types.declared(file, hint) for hint in hints if hint != OPAQUE)
        if promised or any(binding.kind in ("function", "class") for binding in bindings):
            return types.as_declared(found, promised)
        if found & UNKNOWN:
            return found
        stored = self._stored_from_outside(symbol)
        # `self.x = x` takes over the parameter's annotation, as it does for a type checker.
        is_declared = found and all(isinstance(v, Instance) and not v.exact for v in found)
        return found | (stored - UNKNOWN if is_declared else stored)

    def _stored_from_outside(self, symbol: Symbol) -> Values:
        given: list[list[tuple[File, int]]] = []
        for file, stores in self._model.stores(symbol.name):
            if reaching := [
                (file, value) for on, value in stores if self._may_own(file, on, symbol)
            ]:
                given.append(reaching)
            if len(given) > _MAX_STORING_FILES:
                return UNKNOWN
        return union(self._types.value(*where) for some in given for where in some)

    def _may_own(self, file: File, receiver: int, member: Symbol) -> bool:
        target = self.target(self._types.value(file, receiver), member.name)
        return target.unknown or member in target.symbols


def _own_names(value: Value) -> Values:
    """A `__name__`. Any code may set it anew, so it is never sure."""
    if isinstance(value, Function | ClassObject):
        body = value.body if isinstance(value, Function) else value.cls.body
        return frozenset([SOME_STRING, StringPattern((body.name,))])
    return just(SOME_STRING)
