"""What the place of an import makes of it: under a guard, in a class, or not allowed there."""

from __future__ import annotations

import ast
import warnings

from migrate.findings import Place
from migrate.index.file import BindingId
from migrate.resolve.referents import Origin, Referent
from migrate.verify.align.skeletons import dotted_name_of
from migrate.verify.align.statements import Block, ParsedFile
from migrate.verify.change import Change
from migrate.verify.checks.imports.order import KEEP_IMPORT
from migrate.verify.side import Side

_GUARDS = ("typing.TYPE_CHECKING", "typing_extensions.TYPE_CHECKING")


def check_guards(change: Change, old: Block | None, new: Block) -> None:
    """Imports under `if TYPE_CHECKING:` were taken not to run, which rests on what that is."""
    before, after = _doubtful(change.base, old) if old else {}, _doubtful(change.head, new)
    if before.keys() != after.keys() and not new.file.path.endswith(".pyi"):
        fresh = [guard for text, guard in after.items() if text not in before]
        place = new.file.place(fresh[0]) if fresh else Place(new.file.path, 1)
        message = "`TYPE_CHECKING` is undefined here, or may be true"
        change.flag("import", place, message, "Import it from `typing`.")


def _doubtful(side: Side, block: Block) -> dict[str, ast.If]:
    found = {}
    for guard in block.guards:
        chain = dotted_name_of(guard.test)
        referent = side.referent(block.file, chain) if chain else Referent(())
        rest = chain.names[referent.length :] if chain else ()
        is_false = referent.sources and all(_is_false(side, s, rest) for s in referent.sources)
        if referent.too_early or referent.typing_only or not is_false:
            found[ast.dump(guard)] = guard
    return found


def _is_false(side: Side, source: BindingId | Origin, rest: tuple[str, ...]) -> bool:
    if isinstance(source, Origin):
        return ".".join((source.name, *rest)) in _GUARDS
    binder = side.binder(source)
    value = getattr(binder and binder.statement.node, "value", None)
    return not rest and isinstance(value, ast.Constant) and not value.value


def check_class_imports(change: Change, old: Block, new: Block) -> None:
    """An import in a class makes an attribute."""
    if not (new.owner and isinstance(new.owner.node, ast.ClassDef)):
        return
    renamed = change.rename_map.applied
    before = {e.name: change.base.imported(e) for e in old.imports if not e.typing_only}
    after = {e.name: change.head.imported(e) for e in new.imports if not e.typing_only}
    kept = {name: name if name in after else renamed(name) for name in before}
    lost = [
        name
        for name, now in kept.items()
        if now not in after or not change.is_same(before[name], after[now])
    ]
    for name in sorted({*lost, *(after.keys() - kept.values())}):
        message = f"an import makes the attribute `{name}` of this class, and changes"
        change.flag("import", new.owner.place, message, KEEP_IMPORT)


def check_compiles(change: Change, old: ParsedFile | None, new: ParsedFile) -> None:
    """Some faults get past the parser, such as a `__future__` import that is sorted down."""
    if (fault := _compile_fault(new)) and not (old and _compile_fault(old)):
        place = Place(new.path, new.source.file_line(fault.lineno or 1))
        change.flag("syntax", place, f"it does not compile: {fault.msg}")


def _compile_fault(file: ParsedFile) -> SyntaxError | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(file.code, file.path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return error if _parses(file.code) else None
    except (ValueError, RecursionError, MemoryError):
        pass
    return None


def _parses(code: str) -> bool:
    """Syntax that is newer than this Python is no fault."""
    try:
        ast.parse(code)
    except SyntaxError:
        return False
    return True
