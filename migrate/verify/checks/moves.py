"""A definition may change its place if making it does nothing, and nothing depends on where."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from migrate.findings import Place
from migrate.refactor.rename.module_files import discoverer
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol
from migrate.resolve.referents import Referent
from migrate.verify.align.alignment import Pair
from migrate.verify.align.skeletons import FUNCTIONS
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.change import Change
from migrate.verify.checks.definition_order import order_faults, unready
from migrate.verify.checks.imports.fallbacks import bound_names, fallback_faults
from migrate.verify.side import Side

_TEST_FILE = re.compile(r"test.*\.py|.*_test\.py")
_FOUND_BY_NAME = re.compile(
    r"(?:.*/)?(?:conftest|setup|manage|noxfile|__main__|sitecustomize|usercustomize)\.py"
    r"|(?:.*/)?(?:migrations|versions|management/commands|templatetags)/[^/]*\.py"
)
_COMPARES_MODULE = r"""\.__module__(?: *[=!]= *["']|\.(?:starts|ends)with\()"""
_TEST_SETTING = re.compile(
    r"pytestmark|autouse|importorskip|pytest_generate_tests|load_tests|allow_module_level"
    r"|def (?:set_?up|tear_?down)_?(?:module|function)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Move:
    old: str
    new: str
    kind: str
    path: str
    line: int


def check_moves(change: Change) -> list[Move]:
    base, head = change.base, change.head
    moves = []
    for old, new in change.files:
        if old and new and old.path != new.path:
            moves.append(Move(old.path, new.path, "module", new.path, 0))
            if fault := _file_fault(change, old, new):
                change.flag("move", Place(new.path), fault)
        elif new and not old and (fault := _new_file_fault(change, new)):
            change.flag("added", Place(new.path), fault)
    for pair in change.alignment.displaced:
        if fault := next(_faults(change, pair), ""):
            change.flag("order" if _stays_in_file(change, pair) else "move", pair.new.place, fault)
        else:
            for name in bound_names(pair.new) if pair.new.is_fallback else [""]:
                names = base.describe(pair.old) + name, head.describe(pair.new) + name
                moves.append(Move(*names, pair.new.kind, pair.new.file.path, pair.new.place.line))
    _check_readiness(change)
    return moves


def _stays_in_file(change: Change, pair: Pair) -> bool:
    return change.counterpart.get(pair.old.file) is pair.new.file


def _faults(change: Change, pair: Pair) -> Iterator[str]:
    old, new = pair.old, pair.new
    if old.is_fallback and new.is_fallback and not _stays_in_file(change, pair):
        yield from fallback_faults(change, pair)
        return
    in_class = old.block.parent is not None
    if old.block.is_local or not old.block.is_scope or not old.name:
        yield "this statement now runs in another order"
    if in_class and not isinstance(old.node, FUNCTIONS):
        yield f"`{new.name}` changes its place in the class, and the order of fields may matter"
    for side, statement in ((change.base, old), (change.head, new)):
        if effect := side.loading.effect_of(statement):
            yield f"`{new.name}` changes its place, and it {effect}"
    for fault in order_faults(change, pair):
        yield f"`{new.name}` changes its place, and {fault}"
    if _stays_in_file(change, pair):
        return
    if (old.name or "").startswith("__"):
        yield f"`{old.name}` belongs to its module"
    is_test = (old.name or "").lower().startswith("test")
    if isinstance(old.node, FUNCTIONS) and "fixture" in old.text.partition("def ")[0]:
        yield from _fixture_faults(change, old, new)
    elif is_test or (isinstance(old.node, ast.ClassDef) and "def test" in old.text):
        yield from _test_faults(change, old, new)
    search = change.head.model.search
    for path in search.matching(
        rf"{new.name}{_COMPARES_MODULE}", search.files_containing(new.name or "")
    ):
        yield f"`{new.name}` changes its module, and {path} compares its `__module__`"
    is_gone = not change.head.member(old.file.path, old.name or "")
    if reason := (
        change.base.loading.found_by_place(old.file.path, old.name or "", is_sought=is_gone)
        or change.head.loading.found_by_place(
            new.file.path, new.name or "", is_sought=new.kind == "variable"
        )
    ):
        yield f"`{new.name}` changes its module, and {reason}"


def _test_faults(change: Change, old: StatementNode, new: StatementNode) -> Iterator[str]:
    if _is_collected(old.file.path) != _is_collected(new.file.path):
        yield "a test moves into or out of the files that pytest collects"
    if _conftests(change.base, old.file.path) != _conftests(change.head, new.file.path):
        yield "a test moves to where another conftest.py applies"
    if any(_TEST_SETTING.search(statement.file.code) for statement in (old, new)):
        yield "a test moves between modules that set their tests up differently"
    yield from _asking_faults(change, old, new)


def _fixture_faults(change: Change, old: StatementNode, new: StatementNode) -> Iterator[str]:
    """Whoever could ask for it must find it, and nobody may get it in place of another."""
    head, name = change.head, new.name or ""
    if re.search("autouse|name *=|scope *=", new.text.partition("def ")[0]):
        yield "a fixture moves, and what it applies to or how long it lasts may depend on its place"
    if any(s.path != new.file.path for s in head.model.globals_named(name, imports=False)):
        yield f"the fixture `{name}` moves, and has a namesake"
    for path in head.model.search.files_containing(name):
        asks = _is_collected(path) or path.endswith("conftest.py")
        could = old.file.path in (path, *_conftests(change.base, path))
        finds = new.file.path in _conftests(head, path) or head.member(path, name)
        if asks and could and not finds:
            yield f"the fixture `{name}` moves out of the reach of {path}"
    yield from _asking_faults(change, old, new)


def _asking_faults(change: Change, old: StatementNode, new: StatementNode) -> Iterator[str]:
    asked = {node.arg for node in ast.walk(new.node) if isinstance(node, ast.arg)}
    for name in sorted(asked):
        before = _fixture(change.base, old.file.path, name)
        after = _fixture(change.head, new.file.path, name)
        if (before or after) and not (before and after and change.is_same(before, after)):
            yield f"a test moves to where `{name}` is another fixture, or none"


def _fixture(side: Side, path: str, name: str) -> Referent | None:
    homes = (path, *reversed(_conftests(side, path)))
    return next(filter(None, (side.member(home, name) for home in homes)), None)


def _is_collected(path: str) -> bool:
    return bool(_TEST_FILE.fullmatch(posixpath.basename(path)))


def _conftests(side: Side, path: str) -> list[str]:
    parts = path.split("/")
    found = ("/".join((*parts[:depth], "conftest.py")) for depth in range(len(parts)))
    return [conftest for conftest in found if conftest in side.tree]


def _is_found_by_name(side: Side, file: ParsedFile) -> bool:
    is_discovered = discoverer(side.model, module_symbol(file.path))
    return bool(is_discovered or _FOUND_BY_NAME.fullmatch(file.path))


def _file_fault(change: Change, old: ParsedFile, new: ParsedFile) -> str:
    before, after = posixpath.splitext(old.path), posixpath.splitext(new.path)
    if before[1] != after[1]:
        return f"it was {old.path}, a file of another kind"
    is_named = [_is_found_by_name(change.base, old), _is_found_by_name(change.head, new)]
    with_package = posixpath.dirname(old.path) in change.moved_modules
    is_carried = with_package and posixpath.basename(old.path) == posixpath.basename(new.path)
    if any(is_named) and not (all(is_named) and is_carried):
        return f"it was {old.path}, and tools find such a file by its name"
    name, search = change.base.modules.name(old.path), change.head.model.search
    listed = rf"""(?:pytest_plugins|INSTALLED_APPS)\b[^\])]*["']{re.escape(name)}["']"""
    if name != change.head.modules.name(new.path) and (paths := search.matching(listed)):
        return f"it was {old.path}, and {paths[0]} still lists it"
    if _is_collected(old.path) != _is_collected(new.path):
        return f"it was {old.path}, and whether pytest collects it depends on its name"
    carried = [change.new_path(path) for path in _conftests(change.base, old.path)]
    if _is_collected(old.path) and carried != _conftests(change.head, new.path):
        return f"it was {old.path}, where another conftest.py applied"
    is_flattened = stem_of(old.path) == stem_of(new.path)
    if not (is_flattened or with_package) and posixpath.dirname(old.path) != posixpath.dirname(
        new.path
    ):
        for side, file in ((change.base, old), (change.head, new)):
            if side.loading.is_walked(file.path):
                return f"it was {old.path}, and code loads the modules of one of the folders"
    return ""


def _new_file_fault(change: Change, new: ParsedFile) -> str:
    folder, name = posixpath.split(new.path)
    if name == "__init__.py" and change.base.modules.at(folder) == folder:
        return "the folder becomes a package, which may change how its modules are imported"
    if _FOUND_BY_NAME.fullmatch(new.path) or change.head.loading.is_walked(new.path):
        return "the file is new, and is loaded because of its name or its folder"
    return ""


def _check_readiness(change: Change) -> None:
    """Code that runs on import may call a function that needs a name which is now bound later."""
    touched = {pair.new.file for pair in change.alignment.displaced}
    for old, new in change.files:
        if old and new and (new in touched or _import_places(old) != _import_places(new)):
            known = {change.rename_map.applied(name) for name, _ in unready(change.base, old)}
            known |= {name for name, _ in unready(change.base, old)}
            for name, statement in unready(change.head, new):
                if name not in known:
                    message = f"this runs on import and may need `{name}`, which is now bound later"
                    change.flag("order", statement.place, message)


def _import_places(file: ParsedFile) -> set[int]:
    return {entry.position for entry in file.body.imports if entry.position}
