"""Whether Python will find a module by the way that an import spells it.

The model tries every folder that could be on `sys.path`, since a missed use is its worst fault.
Verifying has to show that the change needs no folder there that the base did without.
"""

from __future__ import annotations

import posixpath

from migrate.resolve.modules import stem_of
from migrate.verify.align.statements import Block, ImportNode, ParsedFile
from migrate.verify.change import Change
from migrate.verify.side import Side

_PACKAGING = ("pyproject.toml", "setup.py", "setup.cfg")


def check_roots(change: Change, old: Block | None, new: Block) -> None:
    base, head = change.base, change.head
    known = {(str(e), e.block.file.path, *base.targets(e)) for e in (old.imports if old else ())}
    for entry in new.imports:
        targets = head.targets(entry)
        is_known = (str(entry), entry.block.file.path, *targets) in known
        if targets and not is_known and not entry.typing_only:
            if fault := _fault(change, old.file if old else None, entry, targets[0]):
                change.flag("import", entry.place, f"`{entry}` {fault}", "Import it as others do.")


def _fault(change: Change, old: ParsedFile | None, entry: ImportNode, target: str) -> str:
    base, head, file = change.base, change.head, entry.block.file
    before = old.imports if old else []
    paths = head.import_time.liveness.code.paths
    if paths.is_test(target) and not paths.is_test(file.path):
        if not any(paths.is_test(module) for e in before for module in base.targets(e)):
            return "makes this depend on the tests"
    if entry.level:
        depth = head.modules.name(file.path).count(".") + file.path.endswith("__init__.py")
        if any(other.level for other in before):
            return ""
        if entry.level > depth:
            return "reaches above this file's package"
        is_script = "__main__" in file.code and not file.path.endswith("__main__.py")
        return "fails if this file is run as a script" if is_script else ""
    root, folder = _root(entry, target), posixpath.dirname(file.path)
    is_loose = posixpath.join(folder, "__init__.py") not in head.tree
    if is_loose and root == folder:
        return ""
    if old and is_loose and root == posixpath.dirname(old.path) and not _is_built(head, root):
        return "found its module beside this file, which has moved away"
    if entry.module == head.modules.name(target) or _is_customary(base, entry, target):
        return ""
    roots = {_root(e, module) for e in before if not e.level for module in base.targets(e)}
    if root in roots or root in map(change.new_path, roots):
        return ""
    return f"works only with {root or 'the root'} on `sys.path`"


def _root(entry: ImportNode, target: str) -> str:
    return stem_of(target).removesuffix(entry.module.replace(".", "/")).rstrip("/")


def _is_built(side: Side, root: str) -> bool:
    return any(posixpath.join(root, name) in side.tree for name in _PACKAGING)


def _is_customary(base: Side, entry: ImportNode, target: str) -> bool:
    """Whether the base imports that package from that folder already."""
    top = entry.module.partition(".")[0]
    is_there = base.modules.at(posixpath.join(_root(entry, target), top)) is not None
    return is_there and any(name.partition(".")[0] == top for name in base.model.search.imported)
