"""What knows a definition by the module that it stands in: its own code, tools and lookups."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.index.facts import Attribute, Call, Name, Operation, children
from migrate.index.file import File
from migrate.index.outline import is_special
from migrate.index.symbols import Symbol
from migrate.infer.values import ClassObject, Function
from migrate.refactor.move.checks.copies import LOGGER_MAKERS
from migrate.refactor.move.checks.neighbours import neighbours
from migrate.refactor.move.checks.relocation import Located, Moved, Relocation, refusal
from migrate.refactor.move.checks.tests import test_faults
from migrate.refactor.move.checks.version import Version
from migrate.refactor.rename.checks.stored_keys import celery, django
from migrate.references.model import Model
from migrate.resolve.namespaces import BUILTINS, module_symbol

_OWN_MODULE = frozenset({"__name__", "__file__", "__package__", "__spec__", "__path__", "__doc__"})
_OWN_NAMESPACE = frozenset({"globals", "eval", "exec"})
_TO_FOLDER = frozenset({"dirname", "parent", "parents", "with_name"})
_KEEPS_FILE = frozenset({"Path", "abspath", "realpath", "resolve", "absolute", "normpath"})


def home_faults(relocation: Relocation, moved: Moved) -> Iterator[Finding]:
    old, new = moved.old, moved.new
    yield from _own_module_faults(relocation, moved)
    for name, new_name in (
        zip(old.names, new.names, strict=False) if not old.statement.scope else ()
    ):
        if is_special(name):
            yield refusal("convention", old.place, f"`{name}` belongs to its module")
        for clause in _known_by_module(relocation, moved, name, new_name):
            yield refusal("convention", old.place, f"`{new_name}` changes its module, and {clause}")
    if not old.statement.scope:
        yield from (refusal("convention", old.place, one) for one in test_faults(relocation, moved))


def imported_name_fault(relocation: Relocation, version: Version, path: str, name: str) -> str:
    """Why it matters that an import gives a module a name, in the version in which one does."""
    liveness, symbol = version.liveness, Symbol(path, 0, name)
    referent, outline = version.referents.member(path, name), version.effects.outline(path)
    if referent is None or referent.typing_only or liveness.graph.roots.is_tool(outline, symbol):
        return ""
    if referent.origin and referent.origin.kind == "module":
        return ""
    if any(liveness.graph.roots.tests(symbol, 0)):
        return "the test runner collects it"
    entries, old = (
        outline.imports(symbol),
        path if version is relocation.before else relocation.old_path(path),
    )
    is_whole = bool(entries) and not entries[0].name
    return (
        ""
        if is_whole or old not in relocation.before.model.tree
        else relocation.found_by_place(old, name)
    )


def logs_by_module(one: Located) -> bool:
    """Whether it logs under the name of its module."""
    file = one.file
    names = {file.last_name(index) for index in one.span if type(file.exprs[index]) is Name}
    values = (b.value for name in names for b in file.bindings_of(name, 0) if b.kind == "assign")
    calls = (file.expr(index) for index in (*one.span, *values))
    return any(
        type(call) is Call
        and file.last_name(call.func) in LOGGER_MAKERS
        and "__name__" in map(file.path_of, call.args)
        for call in calls
    )


def _own_module_faults(relocation: Relocation, moved: Moved) -> Iterator[Finding]:
    old, file, model = moved.old, moved.old.file, relocation.before.model
    module = model.modules.name(old.path)
    for index in old.span:
        expr = file.exprs[index]
        if type(expr) is not Name or file.declaring_scopes(expr.id, expr.scope, index) != (0,):
            continue
        if not file.bindings_of(expr.id, 0) and _is_tied(file, index, expr, moved.new.path):
            message = f"`{expr.id}` means something else in {moved.new.path}"
            way_out = f"Pass what it reads from `{expr.id}` in as an argument first."
            yield refusal("own-module", model.place(old.path, expr.at), message, way_out)
    builtins = {file.last_name(i) for i in old.span if type(file.exprs[i]) is Name} & BUILTINS
    if builtins and (holders := model.search.matching(rf"{re.escape(module)}\.\w+[\"']")):
        patched = rf"{re.escape(module)}\.({'|'.join(sorted(builtins))})[\"']"
        for place, name in _matches(relocation.after.model, patched, holders):
            message = (
                f"`{name}` means something else in {moved.new.path}: this patches it in {old.path}"
            )
            yield refusal("patched", place, message)
    if logs_by_module(old):
        named = (
            rf"(?:(?:getLogger|assert(?:No)?Logs)\(\s*|logger ?= ?)[\"']({re.escape(module)})[\"']"
        )
        paths = model.search.matching(rf"{re.escape(module)}[\"']")
        is_inherited = relocation.after.model.modules.name(moved.new.path).startswith(f"{module}.")
        for place, _ in _matches(model, named, [] if is_inherited else paths):
            message = f"this names the logger of {old.path}, and {old.title} would log to another"
            yield refusal("own-module", place, message)


def _matches(model: Model, pattern: str, paths: list[str]) -> Iterator[tuple[Place, str]]:
    for path in model.search.matching(pattern, [path for path in paths if path in model.tree]):
        text = model.tree.searchable(path).decode(errors="replace")
        for found in re.finditer(pattern, text):
            yield Place(path, text.count("\n", 0, found.start()) + 1), found[1]


def _is_tied(file: File, index: int, read: Name, target: str) -> bool:
    name, users = read.id, [file.exprs[parent] for parent in file.parents(index)]
    if name == "__name__":
        callees = [file.last_name(user.func) for user in users if type(user) is Call]
        return not (callees and set(callees) <= set(LOGGER_MAKERS))
    is_beside = posixpath.dirname(file.path) == posixpath.dirname(target)
    if name == "__file__":
        return not (is_beside and folders_climbed(file, index))
    if name == "__package__":
        return not is_beside
    if name in ("eval", "exec"):
        return not any(
            type(user) is Call and user.func == index and user.args[1:] for user in users
        )
    return name in _OWN_MODULE | _OWN_NAMESPACE or (name in ("locals", "vars") and not read.scope)


def folders_climbed(file: File, index: int) -> int:
    """How far code goes up from `__file__`: 1 for its folder. 0 if it takes the file itself."""
    count = 0
    while len(users := file.parents(index)) == 1:
        index, name = users[0], file.last_name(users[0])
        expr = file.exprs[index]
        if name == "parents":
            return 1 << 10
        if name in _TO_FOLDER:
            count += type(expr) is Attribute or name == "dirname"
        elif name not in _KEEPS_FILE:
            texts = (file.text(child) or "" for child in children(expr))
            count += bool(count) * sum(text.count("..") for text in texts)
            if name != "join" and type(expr) is not Operation:
                break
    return count


def _known_by_module(
    relocation: Relocation, moved: Moved, name: str, new_name: str
) -> Iterator[str]:
    before, after, old, new = relocation.before, relocation.after, moved.old, moved.new
    model, symbol = before.model, Symbol(old.path, 0, name)
    if key := celery.stored_key(model, old.file, symbol) or django.stored_key(
        model, old.file, symbol
    ):
        yield f"its module is a part of {key}" if "name of" in key else f"it is {key}"
    module = re.escape(model.modules.name(old.path)).replace("\\.", r"\\*\.")
    among = rf"{module}\\*\.\((?:\?:)?[\w|]*?\b({name})\b"
    for place, _ in _matches(model, among, model.search.files_containing(name)):
        yield f"the pattern at {place} spells its old path"
    for path in _comparing_its_module(relocation, moved, new_name):
        yield f"{path} compares its `__module__`"
    source = relocation.new_path(old.path)
    is_gone = not after.referents.member(source, name)
    for place in _named_apart(after.model, source, name) if is_gone else ():
        yield f"{place} names it and its old module in two strings"
    target, is_variable = relocation.old_path(new.path), "Assign" in new.statement.kind
    if is_gone and (asking := model.links.native.callback(name)):
        yield f"native code asks for it by its name ({asking})"
    if reason := relocation.found_by_place(old.path, name, is_sought=is_gone):
        yield reason
    elif target in model.tree:
        yield from filter(
            None, [relocation.found_by_place(target, new_name, is_sought=is_variable)]
        )


def _comparing_its_module(relocation: Relocation, moved: Moved, name: str) -> Iterator[str]:
    """The files that test a `__module__` which may be its own, and would get another answer."""
    model, ends = relocation.after.model, (relocation.new_path(moved.old.path), moved.new.path)
    modules = relocation.before.model.modules.name(moved.old.path), model.modules.name(ends[1])
    tests = r"__module__(?:\s*(?:[=!]=|in\b|not\b)|\.\w+swith)|[=!]=\s*[\w.()]+\.__module__"
    paths = model.search.matching(tests, model.search.files_containing("__module__"))
    for file in model.files.load(paths if "Def" in moved.old.statement.kind else ()):
        for index in file.facts.attributes.get("__module__", ()):
            owner = getattr(file.exprs[index], "value", index)
            others = [*_held_against(file, index)]
            is_own = file.path in ends and "__name__" in map(file.path_of, others)
            texts = (text for text in map(file.text, others) if text)
            if is_own or any((text in modules[0]) != (text in modules[1]) for text in texts):
                known = model.types.value(file, owner)
                is_other = known and all(isinstance(one, ClassObject | Function) for one in known)
                if file.last_name(owner) == name or not (is_other and len(known) == 1):
                    yield file.path


def _held_against(file: File, index: int) -> Iterator[int]:
    """What a string is compared with, or is tested to start or to end with."""
    for parent in file.parents(index):
        is_affix = file.last_name(parent) in ("startswith", "endswith")
        for test in file.parents(parent) if is_affix else [parent]:
            for operand in children(file.exprs[test]):
                yield from (operand, *getattr(file.expr(operand), "items", ()))


def _named_apart(model: Model, module: str, name: str) -> Iterator[Place]:
    """As a table for a lazy import has them: `{"Name": ".module"}`."""
    stem, dotted = module_symbol(module).name, model.modules.name(module)
    quoted = model.search.matching(rf"[\"']{name}[\"']", model.search.files_containing(name))
    for file in model.files.load(model.search.matching(rf"{re.escape(stem)}[\"']", quoted)):
        for index in (index for index in file.facts.texts if file.text(index) == name):
            for text in map(file.text, neighbours(file, index)):
                is_near = module.startswith(posixpath.dirname(file.path))
                if text and (
                    text == dotted or (is_near and dotted.endswith(f".{text.lstrip('.')}"))
                ):
                    yield Place(file.path, file.line(index))
