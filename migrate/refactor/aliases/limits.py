"""What an alias cannot do, in words for the report. docs/aliases.md lists the same."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from codemods.aliases import shapes
from codemods.aliases.members import loads_old_pickles
from codemods.aliases.names import is_settable
from codemods.aliases.source import Definition, Function, Source, bindings, decorator_names
from codemods.aliases.spec import AliasSpec
from migrate.models.frames import COMPILERS


def obstacle(spec: AliasSpec, owner: Definition | None) -> str:
    """Why there can be no such alias; "" if there can."""
    if spec.form == "name":
        return ""
    if owner is None:
        return "it belongs to no class statement"
    if isinstance(owner, Function):
        compilers = COMPILERS.intersection(decorator_names(owner))
        return f"@{min(compilers)} compiles {owner.name} with its parameters" if compilers else ""
    if shapes.has_base(owner, "TypedDict"):
        return "it is a key of a plain dict"
    if shapes.has_base(owner, "Protocol"):
        return "a protocol cannot adapt the classes that happen to match it"
    return ""


def limits(spec: AliasSpec, owner: Definition | None, source: Source) -> Iterator[str]:
    """The uses of the old name that this alias does not keep exact."""
    if owner is None:
        if not is_settable(source, spec.new):
            yield "patching or setting an old module-level name does not reach the new one"
    elif isinstance(owner, Function):
        yield from _keyword_limits(owner, source)
    elif spec.form == "member":
        yield from _member_limits(spec, owner)
    elif shapes.has_base(owner, "NamedTuple"):
        yield "_replace() and _asdict() know only the new name of a field"
    elif not shapes.is_closed(owner):
        yield "an outside dataclass derived from this one takes only the new keyword"


def _keyword_limits(function: Function, source: Source) -> Iterator[str]:
    if shapes.hides_caller(source, function):
        yield "the warning may point into a decorator, and not at the caller"
    code = source.code(function)
    if "stacklevel" in code or "_getframe" in code or "currentframe" in code:
        yield "the function looks at its caller's frame, which is now one further up"


def _member_limits(spec: AliasSpec, owner: ast.ClassDef) -> Iterator[str]:
    bound = bindings(owner.body).get(spec.new, [])
    if bound and shapes.is_enum(owner) and isinstance(bound[0], ast.Assign):
        yield "looking an enum member up by its old name, in brackets, fails"
    elif bound:
        yield "patching or setting an old name on the class itself does not reach the new one"
    if shapes.is_pickled_by_name(owner, spec.new) and not loads_old_pickles(owner, spec):
        yield "the class pickles its own state, so old pickles are left to it"
    if shapes.is_field(owner, spec.new) and shapes.is_attrs(owner) and shapes.is_rebuilt(owner):
        yield "attrs loads old pickles of a class with slots without the renamed field"
    if shapes.is_field(owner, spec.new) and shapes.has_base(owner, "BaseModel", "Struct"):
        yield "the model's constructor takes only the new keyword"
