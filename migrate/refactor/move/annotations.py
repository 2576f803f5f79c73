"""Whether annotations are evaluated depends on the module that they stand in."""

from __future__ import annotations

import builtins
import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from codemods.move.import_style import ImportSpec
from migrate.effects.definition_order import annotations_in
from migrate.effects.needs import is_quoted, postpones
from migrate.findings import Place
from migrate.index.facts import Name
from migrate.index.file import File
from migrate.index.outline import DEFINITIONS
from migrate.index.symbols import Symbol
from migrate.infer.calls import calls_of
from migrate.infer.values import Class, Function
from migrate.models.liveness import NON_REFLECTIVE
from migrate.refactor.move.contents import Contents
from migrate.refactor.move.editing.drafts import Drafts
from migrate.references.model import Model

_FUTURE = ImportSpec("__future__", 0, "annotations")
_RAW_READERS = (
    r"__annotations__|\.annotation\b|return_annotation|get_annotations|fields\((?s:.*)\.type\b"
)
_EVALUATING_READERS = r"get_type_hints|eval_str"
_NOT_READING = frozenset(
    {"property", "setter", "staticmethod", "classmethod", "overload", "abstractmethod"}
    | {"override", "final", "contextmanager", "asynccontextmanager", "cached_property", "lru_cache"}
)


def settle_evaluation(drafts: Drafts, contents: Contents, target: File) -> None:
    """Annotations that may fail if they are evaluated take their `__future__` import along."""
    file, model = contents.file, drafts.model
    hints = {index for span in contents.spans for index in annotations_in(file, span)}
    if not hints or postpones(file) == postpones(target):
        return
    own = annotations_in(target, range(len(target.exprs)))
    changing = file, [*contents.names, *(method.name for method in contents.methods)]
    if postpones(file) and not (own and all(_is_builtin(file, index) for index in hints)):
        drafts[target.path].add(_FUTURE)
        changing = target, [*target.scopes[0].bindings] if own else []
    for place in _readers(model, *changing, _RAW_READERS):
        drafts.refuse(
            "annotation",
            place,
            "this may read annotations, and only one of the two modules keeps them as strings",
            f"Give {file.path} and {target.path} the same `from __future__ import annotations`.",
        )


def is_only_in_hints(drafts: Drafts, file: File, reads: Sequence[int], name: str) -> bool:
    """Whether a name may be imported for type checkers alone, where that breaks a cycle."""
    if not drafts.adjustments.breaks_cycles:
        return False
    outline = drafts.version.effects.outline(file.path)
    for read in reads:
        number = outline.statement_at(read)
        statement = outline.statements[number]
        if read not in annotations_in(file, range(statement.first, statement.last)):
            return False
        if not (postpones(file) or is_quoted(drafts.model, file, read)):
            return False
        if _may_be_evaluated(drafts, file, number):
            return False
    owners = {file.owner(file.scope_of(read))[:1] for read in reads}
    made = (outline.makes.get(outline.statement_at(read), ()) for read in reads)
    names = [name, *(one for owner in owners for one in owner), *(s.name for m in made for s in m)]
    return not any(_readers(drafts.model, file, names, _EVALUATING_READERS))


def _may_be_evaluated(drafts: Drafts, file: File, number: int) -> bool:
    """What asks for a class's types goes on to its bases, and to the classes of its fields."""
    model = drafts.model
    found: list[tuple[File, int] | None] = [*filter(None, [_holder(drafts, file, number)])]
    for holder in found:
        if holder is None or _is_handed_over(model, *holder):
            return True
        here, scope = holder
        if here.scopes[scope].kind == "class":
            users = _typed_by(drafts, here.symbol(scope))
            found += (user for user in dict.fromkeys(users) if user not in found)
    return False


def _holder(drafts: Drafts, file: File, number: int) -> tuple[File, int] | None:
    """The function or class that keeps a statement's annotations."""
    outline, statement = drafts.version.effects.outline(file.path), file.facts.statements[number]
    scope = outline.body_of(number) if statement.kind in DEFINITIONS else statement.scope
    return (file, scope) if scope else None


def _typed_by(drafts: Drafts, cls: Symbol) -> Iterator[tuple[File, int] | None]:
    """What has a class in an annotation or as a base. None for a type alias: it is not followed."""
    model = drafts.model
    for file, read in model.reads(cls.name, {cls}, model.search.files_containing(cls.name)):
        number = drafts.version.effects.outline(file.path).statement_at(read)
        statement = file.facts.statements[number]
        is_hint = read in annotations_in(file, range(statement.first, statement.last))
        if is_hint or (statement.kind == "ClassDef" and file.scope_of(read) == statement.scope):
            yield from filter(None, [_holder(drafts, file, number)])
        elif (
            not file.scope_of(read) and statement.kind == "Assign" and not any(calls_of(file, read))
        ):
            yield None


def _is_handed_over(model: Model, file: File, scope: int) -> bool:
    """To a decorator, a library's base class or a library's function, which may ask for types."""
    decorators = model.decorators(file, scope)
    named = (one.rpartition(".")[2] for one in decorators if one != "dataclasses.dataclass")
    if not _NOT_READING.issuperset(named):
        return True
    if file.scopes[scope].kind != "class":
        found = model.slices.function(Function(file, scope))
    elif all(map(_is_standard, model.hierarchy.ancestry(Class(file, scope)).external)):
        found = model.slices.class_object(Class(file, scope))
    else:
        return True
    return any(one.library.partition("(")[0] not in NON_REFLECTIVE for one in found.escapes)


def _is_standard(dotted: str) -> bool:
    return dotted.partition(".")[0] in sys.stdlib_module_names


def _is_builtin(file: File, index: int) -> bool:
    expr = file.exprs[index]
    return type(expr) is Name and hasattr(builtins, expr.id) and not file.bindings_of(expr.id, 0)


def _readers(model: Model, file: File, names: Iterable[str], pattern: str) -> Iterator[Place]:
    """Where a file, or one that spells some of its definitions' names, has a reader."""
    defined = [name for name in names if name not in file.imported_names]
    spelling = {path for name in defined for path in model.search.files_containing(name)}
    for path in model.search.matching(pattern, sorted({file.path, *spelling})) if defined else ():
        text = model.tree.searchable(path).decode(errors="replace")
        found = re.search(pattern, text)
        yield Place(path, text.count("\n", 0, found.end() if found else 0) + 1)
