"""Find a file's deprecated aliases, ours and hand-written ones, from its text alone."""

from __future__ import annotations

import ast
from collections.abc import Collection
from dataclasses import dataclass

from codemods.aliases import shapes
from codemods.aliases.handwritten.keywords import without_parameters
from codemods.aliases.handwritten.read import emptied_hook, read_handwritten, read_shim
from codemods.aliases.imports import used_names, without_imports
from codemods.aliases.modules import is_as_written, read_module
from codemods.aliases.names import export_lists
from codemods.aliases.read import read
from codemods.aliases.shared import is_shared_module
from codemods.aliases.source import Function, Source, Span, bindings, decorator_names, span
from codemods.aliases.spec import AliasError, AliasSpec, Setting
from codemods.aliases.write import altered_line, set_aliases
from codemods.remove import Removals, remove
from migrate.refactor.aliases.files import source_of
from migrate.refactor.aliases.signs import SIGN_IN_TEXT


@dataclass(frozen=True)
class Alias:
    """An old name that stands for a new one."""

    path: str
    spec: AliasSpec
    kind: str  # module, class, function, variable, import, name, method, property, field ...
    line: int
    own: bool  # written by `rename --alias`
    # All its code. The aliases that we write into one file share theirs, helpers included.
    spans: tuple[Span, ...]
    fault: str = ""  # of a hand-written one: how it may differ from the new name

    @property
    def owner(self) -> str:
        """The qualified name of its class or function; "" for a name of the module."""
        return self.spec.owner

    @property
    def old(self) -> str:
        return self.spec.old

    @property
    def new(self) -> str:
        return self.spec.new

    @property
    def remove_in(self) -> str:
        return self.spec.remove_in

    def covers(self, line: int) -> bool:
        return any(first <= line <= last for first, last in self.spans)


def find_aliases(path: str, text: str) -> list[Alias]:
    """The aliases of one Python file, by line. A file that does not parse has none."""
    if path.endswith(".ipynb") or not SIGN_IN_TEXT.search(text):
        return []
    try:
        return sorted(_aliases(path, source_of(text)), key=lambda alias: alias.line)
    except AliasError:
        return []


def _aliases(path: str, source: Source) -> list[Alias]:
    if whole := read_module(source):
        return [Alias(path, whole, "module", 1, True, ((1, len(source.lines)),))]
    if shim := read_shim(source, path):
        return [Alias(path, shim.spec, "module", 1, False, ((1, len(source.lines)),), shim.fault)]
    if is_shared_module(source):
        return []
    own = read(source)
    spans = tuple(sorted(piece.span for piece in own.pieces))
    found = [
        Alias(path, spec, _kind(source, spec), line, True, spans)
        for spec, line in own.lines.items()
    ]
    for hand in read_handwritten(source):
        line = hand.nodes[0].lineno
        if not any(first <= line <= last for first, last in spans):
            lines = [*map(span, hand.nodes), *map(span, _exports(source, hand.spec))]
            lines += [(hand.parameter.lineno,) * 2] if hand.parameter else []
            found.append(Alias(path, hand.spec, hand.kind, line, False, tuple(lines), hand.fault))
    return found


def _exports(source: Source, spec: AliasSpec) -> list[ast.expr]:
    items = (item for display in export_lists(source) for item in display.elts)
    return [item for item in items if not spec.owner and shapes.spells(item, spec.old)]


def _kind(source: Source, spec: AliasSpec) -> str:
    if spec.form in ("keyword", "field"):
        return "keyword"
    if spec.form == "attribute" or spec.is_input:
        return spec.form
    if spec.is_moved:
        return "moved"
    scope = bindings(dict(source.namespaces).get(spec.owner, []))
    node = scope.get(spec.new, [None])[0]
    if isinstance(node, ast.ClassDef):
        return "class"
    if isinstance(node, Function) and spec.owner:
        is_property = any(name.endswith("property") for name in decorator_names(node))
        return "property" if is_property else "method"
    if isinstance(node, Function):
        return "function"
    if node is None or isinstance(node, ast.Import | ast.ImportFrom):
        return "attribute" if spec.owner else "re-export"
    return "attribute" if spec.owner else "variable"


def inexactness(alias: Alias, text: str) -> str:
    """Why the alias may do more or less than stand for its new name; "" if it is exact.

    One of ours is exact if it is what we would write today, layout aside. A hand-written one is
    exact if it warns, and forwards every argument and the result. `text` is its file's.
    """
    if not alias.own:
        return alias.fault
    if alias.kind == "module":
        return "" if is_as_written(source_of(text), alias.spec) else "its code has been edited"
    try:
        line = altered_line(source_of(text), Setting(alias.path))
    except AliasError as error:
        return error.cause
    return f"its code at line {line} has been edited" if line else ""


def without_aliases(
    path: str, text: str, aliases: Collection[Alias], setting: Setting | None = None
) -> str:
    """The text without these aliases, nor what only they used. A module alias leaves "".

    This takes out edited code of ours too: ask `inexactness` before trusting the rest.
    """
    if any(alias.kind == "module" for alias in aliases):
        return ""
    source = source_of(text)
    if ours := {alias.spec for alias in aliases if alias.own}:
        source = set_aliases(source, read(source).lines.keys() - ours, setting or Setting(path))
    theirs = {alias.spec for alias in aliases if not alias.own}
    return _without_handwritten(source, theirs) if theirs else source.text


def _without_handwritten(source: Source, specs: Collection[AliasSpec]) -> str:
    gone = {node for hand in read_handwritten(source) if hand.spec in specs for node in hand.nodes}
    if hook := emptied_hook(source, gone):
        gone.add(hook)
    olds = {spec.old for spec in specs if not spec.owner}
    removals = Removals(statements=gone)
    for display in export_lists(source):
        if listed := {old for old in olds if shapes.spells(display, old)}:
            removals.strings[display] = listed
    needed = {name for node in gone for name in used_names(node)}
    left = without_imports(source.with_text(remove(source.text, source.tree, removals)), needed)
    left = without_parameters(left, [(s.owner, s.old) for s in specs if s.form == "keyword"])
    unused = (needed & {"deprecated", "warn", "typing_extensions"}) - used_names(left.tree)
    imports = (node for name in unused for node in left.bindings.get(name, ()))
    names = {
        alias
        for node in imports
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
        if alias.name in unused and not alias.asname
    }
    return remove(left.text, left.tree, Removals(imported=names)) if names else left.text
