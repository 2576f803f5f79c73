"""What a definition may take from the moment at which it is made, or from its rank among others.

A statement is given as the range of its expressions.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from migrate.effects.rebinding import writers
from migrate.findings import Place
from migrate.index.facts import (
    Attribute,
    Binding,
    Call,
    ContainerLiteral,
    Mapping,
    Name,
    Subscript,
    children,
    line_of,
)
from migrate.index.file import BindingId, File
from migrate.infer.values import Class, ClassObject
from migrate.models.liveness import Names
from migrate.references.model import Model
from migrate.resolve.referents import Referents

_PROCESS_STATE = Names(
    """os.environ.* os.getenv os.getcwd os.path.abspath os.path.realpath os.path.exists
    os.path.isfile os.path.isdir os.path.expanduser os.path.expandvars sys.path.* sys.argv.*
    sys.modules.* sys.stdin.* sys.stdout.* sys.stderr.* pathlib.Path.cwd pathlib.Path.home
    importlib.util.find_spec datetime.datetime.now datetime.datetime.utcnow datetime.date.today
    torch.cuda.* django.conf.settings.*"""
)
_MAKE_CONSTANTS = ("compile", "frozenset", "tuple", "TypeVar", "getLogger", "Path", "object")
_FILLING = frozenset({"append", "extend", "add", "update", "pop", "insert", "setdefault", "remove"})
# These call none of the project's code, and their arguments may be quoted types.
_CALL_NOTHING = frozenset(
    {"TypeVar", "ParamSpec", "NewType", "overload", "property", "staticmethod", "classmethod"}
    | {"setter", "abstractmethod", "dataclass", "final", "override", "cached_property"}
)
_RUN_LATER = ("function", "doctest")


class DefinitionOrder:
    def __init__(self, model: Model, referents: Referents) -> None:
        self._model, self._referents = model, referents

    def changing_input(self, file: File, span: range, defined: str) -> str:
        """A variable that a statement reads as it runs, and that other code rebinds or fills."""
        for read, _, names in dotted_reads(file, _running(file, span)):
            referent = self._referents.in_scope(file, file.scope_of(read), names)
            found = [(one, self._binding(one)) for one in referent.bindings]
            variables = [one for one, b in found if not b or b.kind not in ("function", "class")]
            files = {file, *(self._model.files[one.symbol.path] for one in variables)}
            is_rebound = len(variables) > 1 and names[0] != defined
            name = names[referent.length - 1]
            if is_rebound or (variables and any(_is_filled(one, name) for one in files)):
                return ".".join(names)
        return ""

    def state_read(self, file: File, span: range) -> str:
        """Something that other code could change, and that running a statement looks at."""
        return next((dotted for dotted, _ in self.states_read(file, span)), "")

    def states_read(self, file: File, span: range) -> Iterator[tuple[str, str]]:
        """Each as it is spelled, with the name of the project's variable if it is one."""
        pending, called = [(file, _running(file, span))], set()
        for here, exprs in pending:
            for read, last, names in dotted_reads(here, exprs):
                referent = self._referents.of_read(here, read, names)
                rest = names[referent.length :]
                if referent.library_name(names) in _PROCESS_STATE:
                    yield ".".join(names), ""
                for one in (one for one in referent.bindings if not one.symbol.scope):
                    home, binding = self._model.files[one.symbol.path], self._binding(one)
                    if rest and any(self._model.stores(rest[0])):
                        yield ".".join(names), one.symbol.name
                    looks_inside = bool(rest) or not _is_only_passed_on(here, last)
                    if binding and binding.kind == "function":
                        if looks_inside and one not in called:
                            called.add(one)
                            body = home.scopes[binding.value]
                            pending.append((home, list(range(body.first, body.last))))
                    elif binding and binding.kind == "assign":
                        is_mutable = looks_inside and _may_be_mutable(home, binding.value)
                        if is_mutable or writers(self._model, one.symbol):
                            yield ".".join(names), one.symbol.name

    def environment_setters(self, file: File, span: range) -> Iterator[str]:
        """The files that may set a variable of the environment which a statement spells."""
        model, keys = self._model, {file.text(index) for index in span} - {None}
        for other in model.files.load(model.search.files_containing("load_dotenv")):
            if "load_dotenv" in (*other.facts.names, *other.facts.attributes):
                yield other.path
        near = set(model.search.files_containing("environ"))
        for key in sorted(key for key in keys if key and key.isidentifier()):
            for other in model.files.load(
                p for p in model.search.files_containing(key) if p in near
            ):
                texts = (index for index in other.facts.texts if other.text(index) == key)
                if any(_sets_environment(other, user) for t in texts for user in other.parents(t)):
                    yield other.path

    def subclass_listers(self, cls: Class) -> Iterator[tuple[Place, Class]]:
        """Where `__subclasses__` may be asked of one of a class's bases, and of which."""
        model, bases = self._model, self._model.hierarchy.ancestry(cls).classes[1:]
        for file, index in model.attributes_named("__subclasses__") if bases else ():
            receiver = getattr(file.exprs[index], "value", index)
            owners = model.types.value(file, receiver)
            is_known = bool(owners) and all(isinstance(one, ClassObject) for one in owners)
            for base in bases:
                if is_known:
                    is_asked = any(getattr(one, "cls", None) == base for one in owners)
                else:
                    found = model.slices.class_object(base)
                    reached = ((sink.file, sink.held) for sink in found.sinks)
                    is_asked = bool(found.escapes) or (file, receiver) in reached
                if is_asked:
                    yield Place(file.path, file.line(index)), base

    def _binding(self, one: BindingId) -> Binding | None:
        """None for a deletion."""
        path, scope, name = one.symbol
        bindings = self._model.files[path].scopes[scope].bindings.get(name, ())
        return next((binding for binding in bindings if binding.at == one.at), None)


def needed_too_early(file: File) -> Iterator[tuple[str, int]]:
    """Each name that code may need on import before it is bound, with that code's line."""
    needs = CallNeeds(file)
    for statement in (statement for statement in file.facts.statements if statement.parent < 0):
        for name in needs.of(range(statement.first, statement.last)):
            found = file.bindings_of(name, 0)
            if found and all(
                line_of(b.at) > statement.last_line and not b.from_inner for b in found
            ):
                yield name, statement.first_line


class CallNeeds:
    """Which of a module's names a statement may need, through the code that it calls."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._decorators = {index for scope in file.scopes for index in scope.decorators}
        self._mentions: dict[str, set[str]] = {}
        statements = (statement for statement in file.facts.statements if statement.parent < 0)
        self._lines = {line: s for s in statements for line in range(s.first_line, s.last_line + 1)}

    def of(self, span: range) -> list[str]:
        """Nothing if it calls nothing."""
        file, running = self._file, _running(self._file, span)
        calls = (i for i in running if type(file.exprs[i]) is Call or i in self._decorators)
        if all(file.last_name(index) in _CALL_NOTHING for index in calls):
            return []
        return self.reached_from({names[0] for _, _, names in dotted_reads(file, running)})

    def reached_from(self, names: Iterable[str]) -> list[str]:
        """Some names, and all that their definitions lead to."""
        pending = sorted(names)
        for name in pending:
            pending += sorted(self._mentioned_by(name).difference(pending))
        return pending

    def _mentioned_by(self, name: str) -> set[str]:
        if name not in self._mentions:
            file, bindings = self._file, self._file.scopes[0].bindings.get(name, ())
            makers = filter(None, (self._lines.get(line_of(binding.at)) for binding in bindings))
            self._mentions[name] = {
                expr.id
                for maker in makers
                for index in _outside_annotations(file, range(maker.first, maker.last))
                if type(expr := file.exprs[index]) is Name
                and 0 in file.declaring_scopes(expr.id, expr.scope, index)
            }
        return self._mentions[name]


def annotations_in(file: File, span: range) -> set[int]:
    """The expressions of a statement that are part of an annotation."""
    found = [scope.returns for scope in file.scopes if span.start <= scope.returns < span.stop]
    for scope in file.scopes:
        if scope.first <= span.stop and span.start <= scope.last:
            roots = (binding.annotation for some in scope.bindings.values() for binding in some)
            found += (root for root in roots if root in span)
    declared = (getattr(expr, "annotation", -1) for expr in file.exprs[span.start : span.stop])
    found += (root for root in declared if root >= 0)
    for index in found:
        found += (child for child in children(file.exprs[index]) if child >= 0)
    return set(found)


def _outside_annotations(file: File, span: range) -> list[int]:
    apart = annotations_in(file, span)
    return [index for index in span if index not in apart]


def _running(file: File, span: range) -> list[int]:
    """The expressions that run with a statement. Annotations are judged apart."""
    apart = annotations_in(file, span)
    return [index for index in file.outside_of(_RUN_LATER, span, 0) if index not in apart]


def dotted_reads(file: File, exprs: list[int]) -> Iterator[tuple[int, int, list[str]]]:
    """Each dotted name, with its first and last expression."""
    for first in exprs:
        if type(expr := file.exprs[first]) is Name:
            last, names = first, [expr.id]
            while last + 1 < len(file.exprs):
                after = file.exprs[last + 1]
                if type(after) is not Attribute or after.value != last:
                    break
                last += 1
                names.append(after.name)
            yield first, last, names


def _is_only_passed_on(file: File, index: int) -> bool:
    """As a variable's value, a default or an item is."""
    users = [file.exprs[parent] for parent in file.parents(index)]
    is_item = all(type(user) is ContainerLiteral for user in users)
    return is_item and bool(users or file.bound_to(index))


def _is_filled(file: File, name: str) -> bool:
    for read in (*file.facts.names.get(name, ()), *file.facts.attributes.get(name, ())):
        for index in file.parents(read):
            user = file.exprs[index]
            if type(user) is Attribute and user.name in _FILLING:
                return True
            if type(user) is Subscript and user.value == read:
                is_updated = any(
                    getattr(file.exprs[p], "in_place", False) for p in file.parents(index)
                )
                if user.stored is not None or is_updated:
                    return True
    return False


def _may_be_mutable(file: File, value: int) -> bool:
    expr = file.expr(value)
    if type(expr) is Call:
        return not file.last_name(value).endswith(_MAKE_CONSTANTS)
    return type(expr) is Mapping or (type(expr) is ContainerLiteral and expr.kind != "tuple")


def _sets_environment(file: File, index: int) -> bool:
    match file.exprs[index]:
        case Subscript(value=table, stored=int()):
            return file.last_name(table) == "environ"
        case Call(func=func):
            return file.path_of(func).endswith("environ.setdefault")
    return False
