"""Keywords tied to parameters and fields, also through `**kwargs`, `super()` and `partial`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from migrate import models
from migrate.flow.nodes import KEY, Node
from migrate.index.facts import OPAQUE, Attribute, Call, Definition, Name
from migrate.index.file import File
from migrate.index.symbols import (
    ANY_PARAMETER,
    NOWHERE,
    UNREAD,
    Data,
    Resolution,
    Symbol,
    classless_attribute,
)
from migrate.infer import frameworks
from migrate.infer.values import (
    NOTHING,
    UNKNOWN,
    Class,
    ClassObject,
    External,
    ExternalValue,
    Function,
    Inherited,
    Instance,
    Partial,
    Value,
    Values,
    just,
)
from migrate.references import keys
from migrate.references.dotted import path_value

if TYPE_CHECKING:
    from migrate.infer.inference import Inference
    from migrate.references.model import Model

AS_KEY = Data("a key of a dict")
FORWARDED = "**"  # as the name of a symbol: the `**kwargs` of a function, not yet followed

_EXPECTED_CALL = re.compile(r"(?:unittest\.)?mock\.call\b")  # compared with a call that was made
_INSPECTORS = ("signature", "getfullargspec")


class KeywordTargets:
    """With `is_direct`, an answer stops at `**kwargs`, so that following one never nests."""

    def __init__(self, model: Model, types: Inference, *, is_direct: bool = False) -> None:
        self._model, self._types, self._is_direct = model, types, is_direct
        self._targets: dict[tuple[File, int, str], Resolution] = {}

    def target(self, file: File, index: int, name: str) -> Resolution:
        """What a keyword given to a call reaches."""
        key = file, index, name
        if key not in self._targets:
            call = file.exprs[index]
            assert type(call) is Call
            callees = self._types.value(file, call.func) or UNKNOWN
            known = frameworks.keyword_target(self._model, file, index, name)
            self._targets[key] = known or self._of_callees(file, index, callees, name)
        return self._targets[key]

    def accepted(self, function: Function, name: str) -> Resolution:
        """What a function does with a keyword."""
        if function.body.kind == "class":
            return self._field(Class(function.file, function.scope), name)
        for parameter in function.body.parameters:
            if parameter.name == name and parameter.kind in ("either", "keyword"):
                return Resolution.of(Symbol(function.file.path, function.scope, name))
            if parameter.kind == "**":
                if (typed := self.unpacked_field(function, name)).symbols:
                    return typed
                return self._forwarded(function, name)
        return NOWHERE

    def unpacked_field(self, function: Function, name: str) -> Resolution:
        """The field that a keyword is, by `**kwargs: Unpack[SomeTypedDict]`."""
        body = function.body
        hint = body.bindings[body.parameters[-1].name][0].annotation
        if function.file.last_name(hint) != "Unpack":
            return NOWHERE
        kinds = self._types.declared(function.file, hint)
        fields = [self._field(one.cls, name) for one in kinds if isinstance(one, Instance)]
        return Resolution.union([*fields, Resolution(self._forwarded(function, name).symbols)])

    def _forwarded(self, function: Function, name: str) -> Resolution:
        if not function.file.reads(function.body.parameters[-1].name, function.scope):
            return Resolution(outside=UNREAD)
        kwargs = Resolution.of(Symbol(function.file.path, function.scope, FORWARDED))
        return kwargs if self._is_direct else self._model.strings.past_kwargs(kwargs, name)

    def of_signature(self, file: File, index: int, name: str) -> Resolution:
        """What a name is in `signature(f)` or `getfullargspec(f)`, or their members."""
        expr = file.expr(index)
        if type(expr) is Name:
            homes = (
                file.scopes[home] for home in file.declaring_scopes(expr.id, expr.scope, index)
            )
            bindings = (b for home in homes for b in home.bindings.get(expr.id, ()))
            earlier = (b.value for b in bindings if b.kind == "assign" and b.value < index)
            return Resolution.union(self.of_signature(file, one, name) for one in earlier)
        if type(expr) is Call and file.last_name(expr.func) in _INSPECTORS and expr.args:
            callees = self._model.interprocedural.value(file, expr.args[0]) or UNKNOWN
            return Resolution.union(
                self._of_unknown(file, index, expr.args[0], one, name)
                if one in UNKNOWN or isinstance(one, ExternalValue)
                else self._of_callee(file, index, one, name)
                for one in callees
            )
        inner = expr.func if type(expr) is Call else expr.value if type(expr) is Attribute else None
        return ANY_PARAMETER if inner is None else self.of_signature(file, inner, name)

    def _of_callees(self, file: File, index: int, callees: Values, name: str) -> Resolution:
        found = Resolution.union(self._of_callee(file, index, callee, name) for callee in callees)
        if any(symbol.name != FORWARDED for symbol in found.symbols):
            return found
        call = file.exprs[index]
        assert type(call) is Call
        if not (found.outside and self._is_library_parameter(callees, name)):
            # `run(work, size=1)` and `@given(size=...)` pass the keyword on to a function.
            handed = Resolution.union(self._handed(file, index, call, name))
            if handed.symbols:
                return Resolution(handed.symbols)
            if (relayed := self._relayed(file, index, call, name)) is not None:
                return relayed
        inherited = sorted(one.name for one in callees if isinstance(one, Inherited))
        return (
            Resolution(outside=f"a library's {inherited[0]}")
            if inherited and found.is_empty
            else found
        )

    def _relayed(self, file: File, index: int, call: Call, name: str) -> Resolution | None:
        """`pool.submit(job.run, size=1)` is as `job.run(size=1)`, also if `job` is not known."""
        position = models.RELAYING_CALLS.get(file.last_name(call.func), len(call.args))
        for func in call.args[position : position + 1]:
            if self._types.value(file, func) & UNKNOWN:
                found = self._of_unknown(file, index, func, next(iter(UNKNOWN)), name)
                return found if found.symbols or found.any_parameter else None
        return None

    def _is_library_parameter(self, callees: Values, name: str) -> bool:
        takes = self._model.library.takes
        return any(isinstance(one, External) and takes(one.dotted, name) for one in callees)

    def _handed(self, file: File, index: int, call: Call, name: str) -> list[Resolution]:
        classes = (k.value for k in call.keywords if (k.name or "").endswith(("cls", "class_")))
        arguments = (*call.args, *classes)
        named = (arg for arg in arguments if type(file.expr(arg)) in (Name, Attribute, Definition))
        given = [self._types.value(file, arg) for arg in named]
        callables = [
            one
            for values in given
            for one in values
            if isinstance(one, Function | ClassObject | Partial)
        ]
        callables += [Function(file, n) for n, s in enumerate(file.scopes) if index in s.decorators]
        return [self._of_callee(file, index, one, name) for one in callables]

    def _of_callee(self, file: File, index: int, callee: Value, name: str) -> Resolution:
        hierarchy, members = self._model.hierarchy, self._types.members
        match callee:
            case Function():
                return self._through_decorators(callee, name)
            case Partial(inner=inner):
                return Resolution.union(self._of_callee(file, index, one, name) for one in inner)
            case ClassObject(cls=cls, exact=exact):
                below = [] if exact else hierarchy.subclasses(cls, name)
                return Resolution.union(self._constructed(one, name) for one in (cls, *below))
            case Instance(cls=cls):
                own = hierarchy.member(cls, "__call__", callee.exact).symbols
                method = "__call__" if own else frameworks.call_method(self._model, cls)
                return self._of_callees(file, index, members.value(just(callee), method), name)
            case Inherited(cls=cls, name=method):
                if method in models.SELF_METHODS | {"__init__", "__new__"}:
                    if (field := self._field(cls, name)).symbols:
                        return field
                if method in models.SETTING_METHODS:
                    if (member := hierarchy.member(cls, name)).symbols:
                        return member
                if method == "__init_subclass__":
                    metas = (self._constructed(meta, name) for meta in hierarchy.metaclasses(cls))
                    if (taken := Resolution.union(metas)).symbols:
                        return taken
                bases = hierarchy.ancestry(cls).external
                if method == "__init__" and self._is_record_keyword(bases, name):
                    return Resolution.of(classless_attribute(name))
                taker = next((b for b in bases if self._model.library.takes(b, name, method)), "")
                return Resolution(outside=f"{taker}.{method}") if taker else NOWHERE
            case External(dotted=dotted):
                return self._of_external(file, index, dotted, name)
            case ExternalValue(dotted=dotted) if dotted.startswith("inspect.signature().bind"):
                return self.of_signature(file, index, name)
            case ExternalValue(dotted="builtins.dict.update"):
                return self._updated(file, index, name)
            case ExternalValue(dotted=dotted) if dotted.startswith("builtins."):
                return Resolution(outside=AS_KEY if dotted.endswith(".format") else dotted)
        func = getattr(file.exprs[index], "func", OPAQUE)
        return self._of_unknown(file, index, func, callee, name)

    def _through_decorators(self, function: Function, name: str) -> Resolution:
        """The wrapper that a project's decorator returns gets the keyword first."""
        own, file = self.accepted(function, name), function.file
        if not function.body.decorators or self._model.keeps_function(function):
            return own
        made = (self._types.value(file, index) for index in function.body.decorators)
        wrappers = self._types.results.of(NOTHING.union(*made))
        taken = (
            self.accepted(one, name)
            for one in wrappers
            if isinstance(one, Function) and name in one.body.bindings
        )
        return Resolution.union([own, *(Resolution(one.symbols) for one in taken)])

    def _constructed(self, cls: Class, name: str) -> Resolution:
        made = self._model.calls.constructors(cls)
        found = Resolution.union(self.accepted(function, name) for function in made)
        ancestry = self._model.hierarchy.ancestry(cls)
        for above in ancestry.classes:  # a metaclass gets the keywords of a class here first
            for hook in above.body.bindings.get("__prepare__", ()):
                if hook.kind == "function" and name in above.file.scopes[hook.value].bindings:
                    prepared = self.accepted(Function(above.file, hook.value), name)
                    found = Resolution(found.symbols | prepared.symbols)
        if found.is_empty and (field := self._field(cls, name)).symbols:
            return field
        if found.is_empty and self._is_record_keyword(ancestry.external, name):
            return Resolution(
                self._model.hierarchy.member(cls, name).symbols | {classless_attribute(name)}
            )
        if found.is_empty and ancestry.is_open:
            return ANY_PARAMETER
        return (
            Resolution(outside=ancestry.external[0])
            if found.is_empty and ancestry.external
            else found
        )

    def _is_record_keyword(self, classes: Iterable[str], name: str) -> bool:
        """Whether one of these makes an attribute of it, as `SimpleNamespace` does."""
        takes = self._model.library.takes
        return any(one in models.RECORD_CLASSES and not takes(one, name) for one in classes)

    def _field(self, cls: Class, name: str) -> Resolution:
        model = self._model
        owners = [c for c in model.hierarchy.ancestry(cls).classes if name in c.body.bindings]
        if not (owners and model.hierarchy.derives_from(cls, models.SETTING_BASES)):
            owners = [owner for owner in owners if model.is_field(owner, name)]
        return Resolution.of(*(owner.member(name) for owner in owners))

    def _of_external(self, file: File, index: int, dotted: str, name: str) -> Resolution:
        call = file.exprs[index]
        assert type(call) is Call
        if dotted in models.REPLACING_CALLS and call.args:
            path = file.text(call.args[0])  # as `patch.multiple` takes it
            named = path_value(self._model, file.path, path) if path else NOTHING
            return self._types.members.target(named or self._types.value(file, call.args[0]), name)
        if dotted in ("functools.partial", "functools.partialmethod") and call.args:
            callees = self._types.value(file, call.args[0]) or UNKNOWN
            if not all(isinstance(one, Function | ClassObject) for one in callees):
                is_library = all(
                    isinstance(one, External | ExternalValue | Inherited) for one in callees
                )
                return Resolution(outside=dotted) if is_library else ANY_PARAMETER
            return Resolution.union(self._of_callee(file, index, one, name) for one in callees)
        if dotted == "operator.methodcaller" and call.args and (method := file.text(call.args[0])):
            return Resolution.union(self._of_namesakes(file, index, method, name))
        if _EXPECTED_CALL.match(dotted):
            return ANY_PARAMETER
        if self._is_record_keyword([dotted], name):
            return Resolution(frozenset([classless_attribute(name)]))
        if dotted in ("builtins.dict", "collections.OrderedDict"):
            if self._is_direct:  # the graph has an edge for it
                return NOWHERE
            return self._model.strings.as_key([Node(file, index, (KEY,))], name)
        return Resolution(outside=dotted)

    def _updated(self, file: File, index: int, name: str) -> Resolution:
        call = file.exprs[index]
        method = file.expr(call.func) if type(call) is Call else None
        if type(method) is not Attribute:
            return Resolution(outside=AS_KEY)
        if self._is_direct:
            return keys.in_table(self._model, file, method.value, name)
        return self._model.strings.key_of(file, method.value, name, True)

    def _of_unknown(
        self, file: File, index: int, func: int, callee: Value, name: str
    ) -> Resolution:
        method = file.expr(func)
        if type(method) is not Attribute or method.name in models.CALL_ASSERTIONS:
            return ANY_PARAMETER
        if method.name in models.SELF_METHODS:
            return Resolution.of(
                *(s for s in self._model.members_named(name) if self._model.kind(s) == "field")
            )
        if method.name == "format" and not self._model.members_named("format"):
            return Resolution(outside=AS_KEY)
        slot = self._types.members.of_attribute(file, func)
        if slot.outside and not slot.unknown and not slot.symbols:
            return (
                self._updated(file, index, name)
                if method.name == "update"
                else Resolution(outside=slot.outside)
            )
        if any(self._model.kind(symbol) != "method" for symbol in slot.symbols):
            return ANY_PARAMETER  # an attribute that holds some callable
        if not slot.unknown:
            return NOWHERE
        found = Resolution.union(self._of_namesakes(file, index, method.name, name))
        if found.symbols or found.is_doubtful:
            shared = self._model.library.owner_of(method.name, name)
            return found._replace(outside=shared) if shared else found
        if method.name == "update":
            return self._updated(file, index, name)
        if method.name in models.RELAYING_METHODS:
            return ANY_PARAMETER
        receivers = self._types.value(file, method.value)
        if receivers and all(map(self._is_wholly_ours, receivers)):
            return ANY_PARAMETER  # a callable that other code has set on it
        search = self._model.search
        if search.matching(
            rf"{method.name}(?<!\w{method.name})(?: *: *[^\n]*Callable| += )",
            search.files_containing(method.name),
        ):
            return ANY_PARAMETER
        return Resolution(outside=getattr(callee, "dotted", f"a library's {method.name}"))

    def _is_wholly_ours(self, value: Value) -> bool:
        if not isinstance(value, Instance) or self._types.members.fallbacks(value.cls):
            return False
        ancestry = self._model.hierarchy.ancestry(value.cls)
        return not (ancestry.is_open or ancestry.external)

    def _of_namesakes(self, file: File, index: int, method: str, name: str) -> list[Resolution]:
        """What each function or class called `method` does with the keyword."""
        search, word = self._model.search, re.escape(method)
        defining = search.matching(rf"(?:def|class) +{word}\b", search.files_containing(method))
        forwards = set(
            search.matching(rf"(?s)def +{word}\((?:(?!\) *[-:]).)*\*\*|class +{word}\b", defining)
        )
        found = []
        for other in self._model.files.load(
            p for p in defining if p in forwards or search.contains(p, name)
        ):
            for number, scope in enumerate(other.scopes):
                if scope.name == method:
                    is_class = scope.kind == "class"
                    callee = (
                        ClassObject(Class(other, number)) if is_class else Function(other, number)
                    )
                    found.append(self._of_callee(file, index, callee, name))
        return found
