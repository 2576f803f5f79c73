"""Code that prepares for the imports after it: by the environment, `sys.path` or a patch."""

from __future__ import annotations

import re
from collections.abc import Iterable

from migrate.effects.purity import Effects
from migrate.index.facts import Attribute, Call, Import, Operation, Subscript
from migrate.index.file import File
from migrate.index.outline import Outline
from migrate.infer.program import Program
from migrate.models.liveness import QUIET_MODULES
from migrate.resolve.referents import Origin

# Both are held against dotted names.
_STATE = re.compile(r"(?:.*\.)?environ|sys\.(?:path|meta_path|modules)")
_PREPARING = re.compile(
    r"(?:.*\.)?environ\.(?:setdefault|update|pop)|sys\.(?:path|meta_path)\.\w+"
    r"|sys\.modules\.(?:setdefault|update|pop)|.*(?:putenv|load_dotenv|chdir|addsitedir|patch\w*)"
    r"|.+\.(?:setup|use|install)"
)


def module_prepares(
    program: Program, effects: Effects, load: Origin, importer: File, entry: Import
) -> bool:
    """Whether a module that an import loads may have to run before others do."""
    if load.kind == "module":
        has_begun = importer.path.startswith(load.name.removesuffix("__init__.py"))
        if has_begun or program.files.get(load.name) is None:
            return False
        return prepares(program.files[load.name], _on_import(effects.outline(load.name)))
    if load.name in QUIET_MODULES or entry.name == "*":
        return False
    if not (entry.name or entry.alias or entry.bound in importer.facts.names):
        return True  # it is imported for nothing else
    for file in program.library.source_of(load.name):
        running = _on_import(Outline(file), only_unconditional=True)
        calls = (expr for expr in map(file.expr, running) if type(expr) is Call)
        if prepares(file, running) or any(file.path_of(call.func) == "print" for call in calls):
            return True
    return False


def prepares(file: File, exprs: Iterable[int]) -> bool:
    return any(_prepares(file, index) for index in exprs)


def _prepares(file: File, index: int) -> bool:
    match file.exprs[index]:
        case Call(func=func):
            return bool(_PREPARING.fullmatch(_dotted(file, func)))
        case (
            Subscript(value=changed, stored=int()) | Operation(operands=[changed, _], in_place=True)
        ):
            return bool(_STATE.fullmatch(_dotted(file, changed)))
        case Attribute(stored=int()):
            return bool(_STATE.fullmatch(_dotted(file, index)))
    return False


def _dotted(file: File, index: int) -> str:
    """With what the file imports spelled out. Inference does not reach into a library's file."""
    head, *rest = (file.path_of(index) or f"?.{file.last_name(index)}").split(".")
    for entry in file.facts.imports if head in file.imported_names else ():
        if entry.bound == head and (entry.name or entry.alias):
            return ".".join(filter(None, (entry.module, entry.name, *rest)))
    return ".".join((head, *rest))


def _on_import(outline: Outline, *, only_unconditional: bool = False) -> list[int]:
    file = outline.file
    running = file.outside_of(("function", "lambda", "doctest"), range(len(file.exprs)), 0)
    numbered = ((index, outline.statement_at(index)) for index in running)
    return [
        index
        for index, number in numbered
        if not outline.is_script_code(number)
        and not (only_unconditional and outline.statements[number].parent >= 0)
    ]
