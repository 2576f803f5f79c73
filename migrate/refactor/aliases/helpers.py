"""Where the helpers of a file's aliases stand: in its package's module for them, or in the file."""

from __future__ import annotations

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from codemods.aliases import shared
from codemods.aliases.imports import leading_imports, module_of
from codemods.aliases.source import Source
from codemods.aliases.spec import AliasError, Setting
from codemods.aliases.style import Style
from codemods.aliases.templates import SHARED_MODULE
from migrate.findings import Finding, Place
from migrate.refactor.aliases.files import as_finding, layout_for, source_in
from migrate.refactor.aliases.signs import SHARED_FILE
from migrate.workspace.changes import FileChange
from migrate.workspace.tree import Tree

_NAMESPACE = re.compile(rb"extend_path|declare_namespace")
_LISTING = r"\b(?:iter_modules|walk_packages|listdir|scandir|glob|iterdir)\("
_BUILD_FILES = ("meson.build", "CMakeLists.txt", "BUILD", "BUILD.bazel")
_RUNS = (ast.Expr, ast.For, ast.While, ast.With)


def setting_for(tree: Tree, path: str, *, star_imported: bool = False) -> Setting:
    helpers = module_for(tree, path) if path.endswith(".py") and path in tree else ""
    return replace(layout_for(tree, path), star_imported=star_imported, helpers=helpers)


def module_for(tree: Tree, path: str) -> str:
    """The module of helpers as a file would import it; "" if the file must hold its own."""
    packages = [folder for folder in _packages(tree, path) if _has_room(tree, folder)]
    if not packages:
        return ""
    source = source_in(tree, path)
    imports = [(module_of(node), node) for node in leading_imports(source)]
    for folder in packages:
        if any(_leads_into(tree, folder, module, node) for module, node in imports):
            return f"{posixpath.basename(folder)}.{SHARED_MODULE}"
    is_relative = any(module.startswith(".") for module, _ in imports)
    if not is_relative and _may_run_alone(tree, path, source):
        return ""
    # A folder may have an `__init__.py` and yet be on the search path, and no package.
    top = next((folder for folder in packages if _importers(tree, folder)), packages[0])
    if not is_relative and top == packages[0] and _imports_itself(tree, top):
        return f"{posixpath.basename(top)}.{SHARED_MODULE}"
    return "." * path.removeprefix(top).count("/") + SHARED_MODULE


def _packages(tree: Tree, path: str) -> list[str]:
    """The packages around a file, the outermost first."""
    found: list[str] = []
    folder = posixpath.dirname(path)
    while posixpath.basename(folder).isidentifier():
        if f"{folder}/__init__.py" in tree:
            found.insert(0, folder)
        elif any(f"{folder}/{name}" in tree for name in ("pyproject.toml", "setup.py")):
            break
        folder = posixpath.dirname(folder)
    return found


def _has_room(tree: Tree, folder: str) -> bool:
    """Whether one more module in a package is shipped with it, and is in nobody's way."""
    init, module = f"{folder}/__init__.py", f"{folder}/{SHARED_FILE}"
    if module in tree.modes:
        return module in tree and shared.is_shared_module(source_in(tree, module))
    builds = [path for name in _BUILD_FILES if (path := f"{folder}/{name}") in tree]
    if tree.files_containing(_NAMESPACE, [init]) or tree.files_containing(b"__init__.py", builds):
        return False
    name = re.escape(posixpath.basename(folder))
    inside = re.compile(rf"{_LISTING}.*__(?:path|file)__|__file__.*{_LISTING}".encode())
    outside = re.compile(rf"{_LISTING}.*\b{name}\.__(?:path|file)__".encode())
    users = tree.files_containing(f"{posixpath.basename(folder)}.__".encode(), tree.python_paths())
    return not (tree.files_containing(inside, [init]) or tree.files_containing(outside, users))


def _leads_into(tree: Tree, folder: str, module: str, node: ast.Import | ast.ImportFrom) -> bool:
    """Whether an import starts with a package's name, and goes on to something in it."""
    top, _, rest = module.partition(".")
    if top != posixpath.basename(folder):
        return False
    below = rest.partition(".")[0] or node.names[0].name
    return any(path.startswith((f"{folder}/{below}/", f"{folder}/{below}.")) for path in tree.paths)


def _importers(tree: Tree, stem: str) -> list[str]:
    """The files that import a module's or a package's bare name."""
    name = posixpath.basename(stem)
    holding = tree.files_containing(name.encode(), tree.python_paths())
    pattern = rf"(?m)^[ \t]*(?:from|import) +{re.escape(name)}\b"
    return tree.files_containing(re.compile(pattern.encode()), holding)


def _imports_itself(tree: Tree, folder: str) -> bool:
    inside = (path for path in _importers(tree, folder) if path.startswith(f"{folder}/"))
    first = next(inside, None)
    nodes = leading_imports(source_in(tree, first)) if first else []
    return any(_leads_into(tree, folder, module_of(node), node) for node in nodes)


def _may_run_alone(tree: Tree, path: str, source: Source) -> bool:
    """Whether a file that imports nothing of its package may be run or loaded without that."""
    name = posixpath.basename(path)
    if name == "__init__.py":
        return False
    runs = (n for n in source.tree.body[1:] if isinstance(n, _RUNS))
    if "__main__" in source.text or source.text.startswith("#!") or any(runs):
        return True
    by_path = rf"(?:[\"'/]{re.escape(name)}[\"']|python[\d.]* +\S*\b{re.escape(name)}\b)"
    holding = tree.files_containing(name.encode())
    neighbours = (posixpath.dirname(one) for one in _importers(tree, path.removesuffix(".py")))
    return posixpath.dirname(path) in neighbours or any(
        not other.endswith((".json", ".toml"))
        for other in tree.files_containing(re.compile(by_path.encode()), holding)
    )


def _imported_path(tree: Tree, path: str, node: ast.ImportFrom) -> str:
    """The file that an import of helpers means, whether it is there or not."""
    folders, rest = path.split("/")[:-1], (node.module or "").split(".")[:-1]
    if node.level:
        return "/".join([*folders[: max(len(folders) + 1 - node.level, 0)], *rest, SHARED_FILE])
    ending = "/".join(["", *rest, SHARED_FILE])
    above = (f"{folder}/{SHARED_FILE}" for folder in _packages(tree, path))
    return next((one for one in (*above, *tree.paths) if f"/{one}".endswith(ending)), ending[1:])


def _users(tree: Tree, paths: Sequence[str]) -> Iterator[tuple[str, str, set[str]]]:
    """Each module of helpers with a file that imports from it, and the names that it takes."""
    for path in tree.files_containing(SHARED_MODULE.encode(), paths):
        for node in shared.helper_imports(source_in(tree, path)):
            yield _imported_path(tree, path, node), path, {one.name for one in node.names}


def _needs(tree: Tree) -> defaultdict[str, dict[str, set[str]]]:
    needs: defaultdict[str, dict[str, set[str]]] = defaultdict(dict)
    for module, path, names in _users(tree, tree.python_paths()):
        needs[module].setdefault(path, set()).update(names)
    return needs


def with_helper_modules(
    tree: Tree, changes: Sequence[FileChange], also: Sequence[str] = ()
) -> tuple[list[FileChange], list[Finding]]:
    """`changes`, after which each module of helpers has just what is imported from it.

    Only those are looked at that the changed files use, and those in `also`.
    """
    after, by_path = tree.with_changes(changes), {change.path: change for change in changes}
    findings: list[Finding] = []
    modules = set(also)
    try:
        for one in (tree, after):
            python = [path for path in by_path if path.endswith(".py") and path in one]
            modules.update(module for module, _, _ in _users(one, python))
        needs = _needs(after) if modules else defaultdict(dict)
    except AliasError as error:
        return list(changes), [as_finding(error, min(modules, default=""))]
    for module in sorted(modules):
        try:
            data = _fitted(after, module, needs[module], findings)
        except AliasError as error:
            findings.append(as_finding(error, module))
            continue
        if data != (after.read(module) if module in after else None):
            before = tree.read(module) if module in tree else None
            by_path[module] = replace(
                by_path.get(module, FileChange(module, before, None)), after=data
            )
    return list(by_path.values()), findings


def _fitted(
    tree: Tree, module: str, users: dict[str, set[str]], findings: list[Finding]
) -> bytes | None:
    helpers = {name for names in users.values() for name in names}
    if module in tree:
        present = source_in(tree, module)
        shared.check_format(present)
        if not shared.is_shared_module(present) or (
            helpers and shared.is_as_written(present, helpers)
        ):
            return tree.read(module)
        _check_only_aliases_import(tree, module)
        if not shared.is_as_written(present, shared.defined_helpers(present)):
            message = "these helpers had been edited, and are written afresh or removed"
            way_out = "Make the edit again if it is still needed."
            findings.append(Finding("warning", "alias-rewritten", Place(module), message, way_out))
    if not helpers:
        return None
    like = source_in(tree, min(users))
    text = shared.write_shared_module(helpers, Style.of(like, layout_for(tree, module).width))
    return text.replace("\n", like.newline).encode()


def _check_only_aliases_import(tree: Tree, module: str) -> None:
    folder = posixpath.dirname(module)
    inside = [path for path in tree.python_paths() if path.startswith(f"{folder}/")]
    for path in tree.files_containing(SHARED_MODULE.encode(), inside):
        source = source_in(tree, path)
        for node in set(ast.walk(source.tree)) - set(shared.helper_imports(source)):
            if isinstance(node, ast.Import | ast.ImportFrom) and SHARED_MODULE in ast.unparse(node):
                cause = f"{path}:{node.lineno} imports it for something that is no alias"
                raise AliasError(0, cause, "give that code a function of its own")


def module_fault(tree: Tree, module: str) -> str:
    """Why a module of helpers may do something else than its importers' aliases need."""
    helpers = {name for names in _needs(tree)[module].values() for name in names}
    if module not in tree:
        return f"{module} is missing" if helpers else ""
    if not helpers:
        return f"nothing imports {module}"
    return "" if shared.is_as_written(source_in(tree, module), helpers) else f"{module} is edited"


def import_fault(tree: Tree, path: str) -> str:
    """Why a file's import of helpers may fail."""
    expected = module_for(tree, path)
    for node in shared.helper_imports(source_in(tree, path)):
        if module_of(node) != expected:
            return f"it may not be able to import {module_of(node)}"
    return ""


def modules_of(tree: Tree, paths: Sequence[str]) -> set[str]:
    """The modules of helpers that these files import."""
    return {module for module, _, _ in _users(tree, [path for path in paths if path in tree])}
