"""Strings that refer to definitions, told from data by where they go."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from migrate import models
from migrate.flow.graph import Flow, Step, Use
from migrate.index.facts import Attribute, Call, Definition, Operation, Subscript, Template, Text
from migrate.index.file import File
from migrate.index.symbols import ANYWHERE, NOWHERE, Data, Resolution, Symbol
from migrate.infer import frameworks
from migrate.infer.calls import calls_of
from migrate.infer.containers import union
from migrate.infer.dynamic import named_access
from migrate.infer.frameworks.framework import Argument
from migrate.infer.results import IMPORTERS
from migrate.infer.values import (
    NOTHING,
    UNKNOWN,
    Allocation,
    AttributeDict,
    Class,
    ClassObject,
    Collection,
    External,
    ExternalValue,
    FieldName,
    Function,
    Instance,
    Keywords,
    Locals,
    Module,
    Value,
    Values,
    just,
)
from migrate.models.stdlib import KEYED_METHODS
from migrate.references.dotted import DOTTED, dotted_parts, path_target
from migrate.references.keywords import AS_KEY
from migrate.resolve.namespaces import module_symbol

if TYPE_CHECKING:
    from migrate.references.model import Model

_NAME_LIST = re.compile(r"[\w,\s]+")
_MOCKED = re.compile(r"\w+(?:\.\w+)*\.(?:return_value|side_effect)")
_TAKE_MODULES = IMPORTERS | {"importlib.util.find_spec", "runpy.run_module"}
_HOOKS = ("__getattr__", "__getattribute__", "__setattr__", "__delattr__")
_TAKE_KEYWORDS = frozenset(
    {"Thread", "Timer", "Process", "apply", "apply_async", "enter", "enterabs", "path", "re_path"}
)
_TITLED = frozenset({"TypeVar", "NewType", "ParamSpec", "TypeVarTuple", "TypeAliasType"})
TYPED_DICTS = ("typing.TypedDict", "typing_extensions.TypedDict")
_FILLING = ("format", "format_map", "substitute", "safe_substitute")
_SERIALISERS = frozenset(
    {"dump", "dumps", "safe_dump", "dump_all", "save", "pack", "packb", "post", "put", "send"}
    | {"send_json", "send_pyobj", "jsonify", "JSONResponse", "urlencode", "writerow", "writerows"}
    | {"encode", "str", "repr", "print", "pprint", "pformat"}
)
_SIGNATURES = ("inspect.signature", "inspect.getfullargspec")


class Meaning(NamedTuple):
    target: Resolution = NOWHERE
    is_store: bool = False
    also: Literal["", "output", "lookup"] = ""


class _RememberingFlow(Flow):
    """A common word is spelled by many strings, and their ways soon meet."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._onward: dict[Step, list[Step | Use]] = {}

    def onward(self, step: Step) -> Iterator[Step | Use]:
        if step not in self._onward:
            self._onward[step] = list(super().onward(step))
        return iter(self._onward[step])


class Strings:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.flow = _RememberingFlow(model)
        # The same dicts are asked about for each call that reaches them, and for each name.
        self._uses_of_keys = cache(self.flow.uses)
        self._keys: dict[tuple[tuple[Step, ...], str], Resolution] = {}
        self._partial_keys: dict[tuple[tuple[Step, ...], str], Resolution] = {}
        self._meaning_of = cache(self.of_use)
        self._active: set[tuple[Step, str]] = set()
        # By key: each call met so far that serialises a dict, and what the key refers to.
        self.written_out: dict[str, dict[tuple[File, int], frozenset[Symbol]]] = {}

    def meaning(self, file: File, index: int, name: str, offset: int) -> Meaning:
        """What the word at an offset of a string refers to. An empty target means data."""
        text = file.exprs[index]
        assert type(text) is Text
        value = text.value
        if text.role == "docstring":
            return Meaning()
        if field := self._format_field(file, index, name, offset):
            return Meaning(field)
        if text.role == "message":
            return Meaning()
        is_listed = value == name or index in (file.exports or {}).get(name, ())
        if is_listed and (own := self._declared(file, index, name)):
            return Meaning(own)
        if (
            _MOCKED.fullmatch(value)
            and not offset
            and not path_target(self._model, file, index, name, offset)
        ):
            return Meaning(ANYWHERE)
        if value != name and (path := path_target(self._model, file, index, name, offset)):
            return Meaning(path)
        if not (_NAME_LIST.fullmatch(value) or DOTTED.fullmatch(value)):
            return Meaning()
        return self._followed([Step(file, index)], name, is_whole=value == name)

    def as_key(self, starts: list[Step], name: str) -> Resolution:
        """What a key of these dicts refers to: parameters, fields, attributes; else it is data."""
        key = tuple(starts), name
        if (found := self._keys.get(key, self._partial_keys.get(key))) is None:
            found = self._as_key(starts, name)
            # An answer from within another may lack what that one is still working out.
            (self._partial_keys if self._active else self._keys)[key] = found
            if not self._active:
                self._partial_keys.clear()
        return found

    def _as_key(self, starts: list[Step], name: str) -> Resolution:
        fresh = [start for start in starts if (start, name) not in self._active]
        self._active.update((start, name) for start in fresh)
        try:
            uses = self._uses_of_keys(tuple(fresh))
            meanings = [self.of_use(use, name) for use in uses]
        finally:
            self._active.difference_update((start, name) for start in fresh)
        found = Resolution.union(meaning.target for meaning in meanings)
        for use, meaning in zip(uses, meanings, strict=True):
            if meaning.also == "output" and use.how == "argument":
                calls, call = self.written_out.setdefault(name, {}), (use.file, use.by)
                calls[call] = found.symbols.union(calls.get(call, ()))
        return Resolution(outside=AS_KEY) if fresh and found.is_empty else found

    def key_of(
        self, file: File, container: int, name: str, *, is_store: bool = False
    ) -> Resolution:
        """What `container["name"]` refers to."""
        model = self._model
        values = model.types.value(file, container)
        if values & UNKNOWN:
            values = model.interprocedural.value(file, container)
        values |= self._pickled(file, container)
        starts = [start for value in values for start in self._origin(value)]
        if is_store:
            starts += model.flow.from_holder(Step(file, container, ("key",)))
        found = [self._of_table(value, name) for value in values]
        found.append(frameworks.key_target(model, file, container, name))
        if any(isinstance(v, ExternalValue) and v.dotted.startswith(_SIGNATURES) for v in values):
            found.append(model.keywords.of_signature(file, container, name))
        if self._is_class_namespace(file, container):
            found.append(ANYWHERE)
        if starts and (passed := self.as_key(starts, name)).outside != AS_KEY:
            found.append(passed)
        target = Resolution.union(found)
        return Resolution(outside=AS_KEY) if target.is_empty else target

    def dotted(self, importer: str, text: str) -> Iterator[tuple[int, Resolution]]:
        return dotted_parts(self._model, importer, text)

    def _is_class_namespace(self, file: File, index: int) -> bool:
        """Whether an expression is the body of a new class, as its metaclass gets it."""
        scope = file.scope_of(index)
        body = file.scopes[scope]
        if body.name not in ("__new__", "__init__") or len(body.parameters) < 4:
            return False
        owner = Class(file, file.enclosing(scope))
        bases = self._model.hierarchy.ancestry(owner).external
        is_meta = any(base == "builtins.type" or base.endswith("Meta") for base in bases)
        return is_meta and file.path_of(index) == body.parameters[3].name

    def _pickled(self, file: File, index: int) -> Values:
        """What `__setstate__` gets: the result of `__getstate__`, or else the attributes."""
        scope, types = file.scope_of(index), self._model.types
        body = file.scopes[scope]
        if body.name != "__setstate__" or file.path_of(index) not in [
            p.name for p in body.parameters[1:2]
        ]:
            return NOTHING
        own = just(Instance(Class(file, file.enclosing(scope))))
        makers = frozenset(
            v for v in types.members.value(own, "__getstate__") if isinstance(v, Function)
        )
        return types.results.of(makers) if makers else just(AttributeDict(own))

    def _origin(self, value: Value) -> list[Step]:
        if isinstance(value, Allocation) and self._model.types.containers.is_dict(value):
            return [Step(value.file, value.expr, ("key",))]
        if isinstance(value, Keywords):
            name = value.function.body.parameters[-1].name
            return self._model.flow.from_parameter(value.function, name, ("key",))
        return []

    def _of_table(self, value: Value, name: str) -> Resolution:
        model = self._model
        if isinstance(value, AttributeDict):
            return Resolution.union(
                self._in_namespace(owner, name) for owner in value.of or UNKNOWN
            )
        if isinstance(value, Instance) and model.hierarchy.derives_from(value.cls, TYPED_DICTS):
            return Resolution(model.hierarchy.member(value.cls, name).symbols)
        if isinstance(value, Keywords):
            return model.keywords.unpacked_field(value.function, name)
        if isinstance(value, External) and value.dotted == "sys.modules":
            return Resolution.of(*map(module_symbol, model.modules.resolve("", name)))
        if isinstance(value, ClassObject) and model.types.members.is_enum(value.cls):
            return Resolution(model.hierarchy.member(value.cls, name).symbols)
        return NOWHERE

    def _in_namespace(self, owner: Value, name: str) -> Resolution:
        if not isinstance(owner, Locals):
            return self._model.types.members.target(just(owner), name)
        is_bound = name in owner.file.scopes[owner.scope].bindings
        return Resolution.of(Symbol(owner.file.path, owner.scope, name)) if is_bound else NOWHERE

    def _declared(self, file: File, index: int, name: str) -> Resolution | None:
        """`__all__`, `__match_args__`, a lazy module's table, and the title of a made type."""
        model, scope = self._model, file.scope_of(index)
        if index in (file.exports or {}).get(name, ()):
            return model.types.members.target(just(Module(file.path)), name)
        for parent in file.parents(index):
            made = [
                n
                for n in (parent + 1,)
                if n < len(file.exprs) and type(file.exprs[n]) is Definition
            ]
            if file.last_name(parent) in _TITLED or made:
                for home, bound, _ in file.bound_to(made[0] if made else parent):
                    if bound == name:
                        return Resolution.of(Symbol(file.path, home, name))
            if any(bound == "__match_args__" for _, bound, _ in file.bound_to(parent)):
                return model.hierarchy.member(Class(file, scope), name)
        hooks = file.scopes[0].bindings.get("__getattr__", ())
        if hooks and (scope == 0 or any(hook.value == scope for hook in hooks)):
            if exported := model.globals_named(name, imports=False):
                return Resolution.of(Symbol(file.path, 0, name), *exported)
        return None

    def _format_field(self, file: File, index: int, name: str, offset: int) -> Resolution | None:
        """`"{0.name}"`, and `"{name}"` or `"%(name)s"` filled from a namespace."""
        value = file.text(index) or ""
        before, after = value[:offset], value[offset + len(name) :]
        if any(type(file.exprs[parent]) is Template for parent in file.parents(index)):
            return None
        is_braced = after[:1] in ("}", "!", ":", ".", "[")
        is_member = is_braced and re.search(r"(?<!\{)\{\w*(?:\.\w+|\[\w+\])*\.$", before)
        is_key = before.endswith(("%(", "$")) or (is_braced and re.search(r"(?<!\{)\{$", before))
        if not (is_member or is_key):
            return None
        found = []
        uses = self.flow.uses([Step(file, index)])
        templates = [Step(u.file, u.by) for u in uses if u.file.last_name(u.by) == "Template"]
        for use in uses + self.flow.uses(templates):
            by, tables = use.file.exprs[use.by], []
            if type(by) is Operation and by.op == "%":
                tables = by.operands[1:]
            elif type(by) is Attribute and by.name in _FILLING:
                if is_member:
                    return ANYWHERE
                for call in map(use.file.expr, calls_of(use.file, use.by)):
                    if type(call) is Call and all(k.name != name for k in call.keywords):
                        tables += [*call.args, *(k.value for k in call.keywords if not k.name)]
            found += [self.key_of(use.file, table, name) for table in tables]
        target = Resolution.union(found)
        return target if target.symbols else None

    def _followed(self, starts: list[Step], name: str, *, is_whole: bool) -> Meaning:
        uses = self.flow.uses(starts)
        if not is_whole:  # "a, b" or "a.b": only as given to something that splits it
            uses = [use for use in uses if use.how == "argument"]
        meanings = [self._meaning_of(use, name) for use in uses]
        target = Resolution.union(
            m.target for m in meanings if m.target.outside != AS_KEY or m.target.symbols
        )
        if target.is_empty or (isinstance(target.outside, Data) and not target.symbols):
            return Meaning()
        also = {meaning.also for meaning in meanings}
        # `{k: getattr(x, k) for k in names}` makes a key that another literal may ask for.
        keyed = [use for use in uses if use.wrap == ("key",)]
        naming = [u for u, m in zip(uses, meanings, strict=True) if m.target.symbols]
        if naming and all(use.how == "argument" and not use.wrap for use in naming):
            asked = ((u.file, u.file.exprs[u.by]) for u in keyed if u.how == "indexed")
            if any(type(by) is Subscript and file.text(by.index) == name for file, by in asked):
                also.add("lookup")
        return Meaning(
            target._replace(outside="") if target.outside == AS_KEY else target,
            any(meaning.is_store for meaning in meanings),
            "lookup" if "lookup" in also else "output" if "output" in also else "",
        )

    def of_use(self, use: Use, name: str) -> Meaning:
        model, file = self._model, use.file
        by = file.expr(use.by)
        if use.how == "declared" and use.wrap[-1:] == ("key",):
            held = model.types.declared(file, use.by)
            for level in use.wrap[:-1]:
                held = union(self._inside(value, level) for value in held)
            return Meaning(Resolution.union(self._of_table(value, name) for value in held))
        if use.how == "unpacked" and use.wrap == ("key",):
            return Meaning(model.keywords.target(file, use.by, name))
        if use.how == "argument" and type(by) is Call:
            return self._of_argument(use, by, name)
        if use.how == "index" and type(by) is Subscript and not use.wrap:
            return self._keyed(file, by.value, name, is_store=by.stored is not None)
        if use.how == "stored" and use.wrap:
            for scope, bound, _ in file.bound_to(use.by):
                if bound in ("__slots__", "__match_args__"):
                    return Meaning(
                        model.types.members.target(just(Instance(Class(file, scope))), name)
                    )
        if use.how == "compared" and type(by) is Operation and len(use.wrap) < 2:
            named = self._named_by(file, by.operands[by.operands[0] == use.held], name)
            if use.wrap != ("value",) and (named.symbols or named.unknown):
                return Meaning(named)
        if use.how == "compared" and type(by) is Operation and use.wrap in ((), ("key",)):
            other = by.operands[by.operands[0] == use.held]
            if use.wrap or by.op == "in":
                found = (
                    self.key_of(file, other, name)
                    if by.op == "in"
                    else self._same_keys(file, other, name)
                )
                return Meaning(found if found.symbols or found.any_parameter else NOWHERE)
        return Meaning()

    def _inside(self, value: Value, level: str | int) -> Values:
        """What a declared container holds. Of a TypedDict, that is any of its fields."""
        model = self._model
        if isinstance(value, Collection):
            return value.values if level == "value" else value.items
        if isinstance(value, Instance) and model.hierarchy.is_typed_dict(value.cls):
            fields = model.calls.fields(value.cls)
            return union(model.types.members.value(just(value), field) for field in fields)
        return NOTHING

    def _named_by(self, file: File, index: int, name: str) -> Resolution:
        """The member that a string means if it is compared with the names of members."""
        types, expr = self._model.types, file.expr(index)
        scope = file.scopes[file.scope_of(index)]
        owners = union(v.of for v in types.value(file, index) if isinstance(v, FieldName))
        if type(expr) is Call and file.path_of(expr.func) == "dir":
            owners = types.value(file, expr.args[0]) if expr.args else just(Module(file.path))
        elif type(expr) is Attribute and expr.name == "name":
            members = (v for v in types.value(file, expr.value) if isinstance(v, Instance))
            owners |= {member for member in members if types.members.is_enum(member.cls)}
        elif scope.name in _HOOKS and len(scope.parameters) > 1:
            if file.path_of(index) == scope.parameters[1].name:
                owners = just(Instance(Class(file, file.enclosing(file.scope_of(index)))))
        return Resolution.union(self._in_namespace(owner, name) for owner in owners)

    def _same_keys(self, file: File, other: int, name: str) -> Resolution:
        """A dict that is compared with `asdict(x)` has the same keys."""
        return Resolution.union(
            self._of_table(v, name) for v in self._model.types.value(file, other)
        )

    def _keyed(self, file: File, container: int, name: str, *, is_store: bool) -> Meaning:
        found = self.key_of(file, container, name, is_store=is_store)
        if found.symbols or found.is_doubtful:
            return Meaning(found, is_store)
        return Meaning(also="output" if is_store else "lookup")

    def _of_argument(self, use: Use, call: Call, name: str) -> Meaning:
        model, file = self._model, use.file
        func, called = file.expr(call.func), file.last_name(call.func)
        given = Argument(file, use.by, use.held, use.wrap == ("key",))
        if (known := frameworks.argument_target(model, given, name)) is not None:
            return Meaning(known)
        keyword = next((k.name for k in call.keywords if k.value == use.held), None)
        if use.wrap == ("key",):
            if type(func) is Attribute and called == "update":
                return Meaning(self.key_of(file, func.value, name, is_store=True), True)
            if keyword in ("kwargs", "kwds", "update") or called in _TAKE_KEYWORDS:
                return Meaning(self._for_callable_beside(file, call, name))
            if file.path_of(call.func) == "type" and len(call.args) == 3:
                bases = model.types.containers.elements(model.types.value(file, call.args[1]))
                return Meaning(model.types.members.target(bases, name), True)
        if use.wrap and keyword in ("spec", "spec_set"):  # a mock's attributes
            return Meaning(ANYWHERE)
        if use.wrap:
            return Meaning(also="output" if called in _SERIALISERS else "")
        shape = named_access(file, call)
        if shape and use.held in shape.names:
            receivers = model.types.value(file, shape.receiver)
            if receivers & UNKNOWN:
                receivers = model.interprocedural.value(file, shape.receiver)
            is_path = "." in (file.text(use.held) or "")
            found = ANYWHERE if is_path else model.types.members.target(receivers, name)
            return Meaning(found, shape.is_store)
        if use.held not in call.args[:1]:
            return Meaning()
        if type(func) is Attribute and called in KEYED_METHODS:
            return self._keyed(file, func.value, name, is_store=called == "setdefault")
        callees = model.types.value(file, call.func)
        if any(isinstance(one, External) and one.dotted in _TAKE_MODULES for one in callees):
            return Meaning(
                Resolution.of(*map(module_symbol, model.modules.resolve(file.path, name)))
            )
        return Meaning(also="lookup" if called == "getenv" else "")

    def _for_callable_beside(self, file: File, call: Call, name: str) -> Resolution:
        """`Thread(target=work, kwargs={...})` and `model.copy(update={...})`."""
        model, func = self._model, file.expr(call.func)
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        if type(func) is Attribute and func.name in models.SELF_METHODS:
            return model.types.members.target(model.types.value(file, func.value), name)
        values = union(model.types.value(file, one) for one in given)
        callables = frozenset(v for v in values if isinstance(v, Function | ClassObject))
        return Resolution.union(
            model.keywords.accepted(f, name) for f in model.calls.functions(callables)
        )
