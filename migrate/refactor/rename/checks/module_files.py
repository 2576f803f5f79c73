"""What goes by a module's file name or `__name__`, and not by an import."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.flow.nodes import KEY, Node
from migrate.flow.text import marked
from migrate.index.facts import Call, Operation
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.checks.stored_keys import module_key
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.hints import FORCE, STRINGS
from migrate.refactor.rename.mentions import is_document
from migrate.references.model import Model
from migrate.references.sinks import as_key
from migrate.workspace.text import decode

_OWN_NAME = re.compile(
    r"__file__\)(?:\.resolve\(\)|\.absolute\(\))?\.(?:stem|name|with_suffix)\b"
    r"|(?:splitext|basename)\((?:[\w.]*(?:abspath|realpath)\()?__file__|__file__(?:\.replace|\[:-)"
)
_OWN_PATH = re.compile(r"(?m)(\w+) *= *[\w.]*Path\(__file__\)(?:\.(?:resolve|absolute)\(\))?\s*$")
# By library, the modules that it looks for in each of a project's packages.
_DISCOVERED = {
    "django": ("models", "admin", "apps", "migrations", "management", "templatetags"),
    "celery": ("tasks",),
}
_WAY_OUT = "Change it by hand, then go ahead with --force."


def module_file_violations(
    proposal: Proposal, symbol: Symbol, mentions: StringMentions
) -> Iterator[Finding]:
    model = proposal.model
    related = ((Place(symbol.path), "the module to be renamed"),)
    if finder := discoverer(model, symbol):
        message = f"{finder} finds `{symbol.name}` by its name"
        yield Finding("error", "convention", Place(symbol.path), message, FORCE)
    elif key := module_key(model, symbol.path):
        yield Finding(
            "error", "stored-key", Place(symbol.path, 1), f"`{symbol.name}` is {key}", FORCE
        )
    for place in _named_as_file(model, symbol, strings_stay=proposal.respell is None):
        message = f"this names the file `{posixpath.basename(symbol.path)}`"
        yield Finding("error", "file-name", place, message, _WAY_OUT, related)
    file = model.files.get(symbol.path)
    if file is not None and not posixpath.basename(file.path).startswith("__init__."):
        yield from _reads_own_file_name(proposal, file, symbol, mentions)
    if file is not None and "__name__" in file.facts.names:
        if keyed := _keyed_by_own_name(model, file, symbol.name):
            yield from _may_meet(proposal, symbol, mentions, keyed)
        for spelled in (
            mentions.of(symbol.name) if model.modules.name(file.path) == symbol.name else ()
        ):
            if spelled.file is None or _meets_module_names(spelled.file, spelled.expr):
                message = (
                    f"this may mean the `__name__` of `{symbol.name}`, as a logger's name does"
                )
                yield Finding("error", "file-name", spelled.place, message, _WAY_OUT, related)


def discoverer(model: Model, symbol: Symbol) -> str:
    if symbol.name in ("conftest", "__main__", "sitecustomize"):
        return "pytest" if symbol.name == "conftest" else "Python"
    used = model.search.imported_packages
    for library, names in _DISCOVERED.items():
        if symbol.name in names and library in used and "." in model.modules.name(symbol.path):
            is_package = symbol.path not in model.tree or "__init__." in symbol.path
            if is_package or model.search.contains(symbol.path, library, "admin.", "task"):
                return library.capitalize()
    return ""


def _named_as_file(model: Model, symbol: Symbol, *, strings_stay: bool) -> Iterator[Place]:
    """Strings, scripts and settings that run or read the module's file."""
    tree, base = model.tree, posixpath.basename(symbol.path)
    if not base.startswith(f"{symbol.name}."):
        return
    is_unique = sum(posixpath.basename(path) == base for path in tree.paths) == 1
    named = re.compile(rf"(?<![\w.-])((?:[\w.-]+/)*){re.escape(base)}\b(?!\.\w)")

    def is_meant(user: str, folders: str) -> bool:
        path = posixpath.normpath(folders + base)
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(user), path))
        is_tail = f"/{symbol.path}".endswith(f"/{path}") and is_unique
        return symbol.path in (path, beside) or is_tail

    for path in tree.files_containing(base.encode()):
        if is_document(path) or tree.is_oversized(path):
            continue
        if path in tree.python_paths() and (file := model.files.get(path)):
            for index in file.facts.texts if strings_stay else ():
                is_data = getattr(file.exprs[index], "role", "") == "data"
                found = named.finditer(file.text(index) or "") if is_data else ()
                if any(is_meant(path, one[1]) for one in found):
                    yield Place(path, file.line(index))
            continue
        lines = decode(tree.read(path), python=False).text.split("\n")
        for number, line in enumerate(lines, 1):
            command = line.partition("#")[0]
            if re.search("python|uv run", command, re.IGNORECASE):
                if any(is_meant(path, one[1]) for one in named.finditer(command)):
                    yield Place(path, number)


def _reads_own_file_name(
    proposal: Proposal, file: File, symbol: Symbol, mentions: StringMentions
) -> Iterator[Finding]:
    model, name = proposal.model, symbol.name
    if place := _taking_file_name(model, file):
        yield from _may_meet(proposal, symbol, mentions, place)
        start = posixpath.join(posixpath.dirname(file.path), f"{name}.")
        twins = [p for p in model.tree.paths if p.startswith(start) and ".py" not in p[-4:]]
        related = tuple((Place(path), "this file keeps its name") for path in twins)
        message = "this makes something of the module's file name"
        way_out = _WAY_OUT if twins else "Check what the new name makes of it."
        yield Finding(
            "error" if twins else "warning", "file-name", place, message, way_out, related
        )


def _taking_file_name(model: Model, file: File) -> Place | None:
    source = model.files.source(file.path)
    held = (rf"\b{one[1]}\.(?:stem|name|with_suffix)\b" for one in _OWN_PATH.finditer(source.code))
    found = re.search("|".join((_OWN_NAME.pattern, *held)), source.code)
    return Place(file.path, source.position(found.start())[0]) if found else None


def _keyed_by_own_name(model: Model, file: File, name: str) -> Place | None:
    """Where a module's `__name__`, or its last part, becomes a key."""
    starts = [Node(file, read) for read in file.facts.names.get("__name__", ())]
    found = model.graph.forward(starts, marked(dotted := model.modules.name(file.path), dotted))
    keyed = (
        sink for sink in found.sinks if ((use := as_key(sink)) and use.is_store) or KEY in sink.path
    )
    return next((sink.place for sink in keyed if sink.text and sink.text.before == name), None)


def _may_meet(
    proposal: Proposal, symbol: Symbol, mentions: StringMentions, place: Place
) -> Iterator[Finding]:
    """The module makes a string of its own name, and other strings spell that."""
    for spelled in mentions.of(symbol.name):
        message = f"this may mean the string that the module `{symbol.name}` makes of its name"
        made = place, "it is made here"
        yield proposal.refusal("computed-name", spelled.place, message, STRINGS, symbol, made)


def _meets_module_names(file: File, text: int) -> bool:
    """Whether a string is a logger's name, or is compared with a module's."""
    for parent in file.parents(text):
        expr = file.exprs[parent]
        if type(expr) is Call and file.last_name(parent) in ("getLogger", "assertLogs"):
            return True
        names = map(file.last_name, expr.operands) if type(expr) is Operation else ()
        if not {"__name__", "__module__"}.isdisjoint(names):
            return True
    return False
