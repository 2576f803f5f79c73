"""What goes by a module's path: tools, loaders, and the module's own code."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator

from migrate.effects.discovery import conftests, is_found_by_name
from migrate.findings import Finding, Place
from migrate.index.facts import Call, line_of
from migrate.index.file import File
from migrate.refactor.move.checks.home import folders_climbed
from migrate.refactor.move.checks.relocation import Relocation, refusal
from migrate.refactor.move.checks.tests import collection
from migrate.refactor.move.checks.version import Version
from migrate.refactor.rename.checks.module_files import discoverer
from migrate.refactor.rename.checks.stored_keys import module_key
from migrate.references.model import Model
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol

_ANCHORED = re.compile(  # calls that look for files or modules beside the one that is named
    r".*(?:get_data|files|resource_\w+|(?:open|read)_text|import_module|Flask|Blueprint)"
)
_BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_SHIPPED = re.compile(  # as setuptools takes them, in each of those
    r"""\b(?:py[-_]modules|packages)\s*=[ \t]*(\[[\w\s.,"']*\]|[\w., ]*(?:\n[ \t]+[\w.,]+$)*$)""",
    re.MULTILINE,
)


def moved_file_faults(relocation: Relocation, old: str, new: str) -> Iterator[Finding]:
    if fault := _file_fault(relocation, old, new):
        yield refusal("file-name", Place(old), fault)
    file = relocation.before.model.files.get(old)
    if file is not None and posixpath.dirname(old) != posixpath.dirname(new):
        for index, name in _reads_of_its_place(relocation, file):
            place = Place(old, file.line(index))
            yield refusal("own-module", place, f"`{name}` means something else in {new}")


def new_file_fault(relocation: Relocation, path: str) -> str:
    before = relocation.before.model
    folder, base = posixpath.split(path)
    if base == "__init__.py" and before.modules.at(folder) == folder:
        return "the folder becomes a package, which may change how its modules are imported"
    if is_found_by_name(path) or relocation.before.is_walked(path):
        return "the file is new, and is loaded because of its name or its folder"
    return ""


def name_fault(relocation: Relocation, path: str) -> str:
    """What a module that is new at this path would hide."""
    before, after = relocation.before.model, relocation.after.model
    name, package = module_symbol(path).name, after.modules.parent(path)
    if "." not in after.modules.name(path):
        is_taken = name in sys.stdlib_module_names or before.library.is_installed(name)
        is_new = not before.modules.resolve("", name)
        return f"it would hide the library `{name}`" if is_taken and is_new else ""
    file = after.files.get(package) if package else None
    if file is not None and any(one.kind != "import" for one in file.bindings_of(name, 0)):
        return f"importing it would replace `{name}` in {file.path}"
    referent = relocation.after.referents.member(package, name) if package else None
    is_own = referent is None or all(
        getattr(s, "symbol", s)[0] in (path, "module") for s in referent.sources
    )
    return "" if is_own else f"importing it would replace `{name}` in {package}"


def packaging_fault(relocation: Relocation, source: str, path: str) -> Finding | None:
    """A build that lists its modules or packages one by one would leave a new one out."""
    before, after = relocation.before.model, relocation.after.model
    old, new = _listed_as(before, source), _listed_as(after, path)
    builds = (one for one in after.tree.paths if posixpath.basename(one) in _BUILD_FILES)
    for build in (one for one in builds if path.startswith(posixpath.dirname(one))):
        text = after.tree.read(build).decode(errors="replace")
        lists = [*_SHIPPED.finditer(text)]
        names = {name for one in lists for name in re.findall(r"[\w.]+", one[1])}
        if old in names and new not in names and "hatchling" not in text:
            place = Place(build, text.count("\n", 0, lists[0].start()) + 1)
            return refusal(
                "packaging", place, f"this lists `{old}` and not `{new}`", f"Add `{new}` first."
            )
    return None


def _listed_as(model: Model, path: str) -> str:
    """A module's package, or a module outside any itself."""
    name = model.modules.name(path)
    return name if path.endswith("__init__.py") else name.rpartition(".")[0] or name


def _reads_of_its_place(relocation: Relocation, file: File) -> Iterator[tuple[int, str]]:
    """What lies inside a package that moves whole is still where its code looks for it."""
    depth, folder = 0, posixpath.dirname(file.path)
    while folder in relocation.files:
        depth, folder = depth + 1, posixpath.dirname(folder)
    for name in ("__file__", "__path__", "__package__", "__name__"):
        for read in file.reads(name, 0) if not file.bindings_of(name, 0) else ():
            if name == "__name__":
                calls = (call for call in map(file.expr, file.parents(read)) if type(call) is Call)
                is_tied = not depth and any(
                    _ANCHORED.fullmatch(file.last_name(c.func)) for c in calls
                )
            else:
                is_tied = not depth or (
                    name == "__file__" and not 0 < folders_climbed(file, read) <= depth
                )
            if is_tied:
                yield read, name


def _is_found_by_name(version: Version, path: str) -> bool:
    return bool(discoverer(version.model, module_symbol(path))) or is_found_by_name(path)


def _file_fault(relocation: Relocation, old: str, new: str) -> str:
    before, after = relocation.before, relocation.after
    if posixpath.splitext(old)[1] != posixpath.splitext(new)[1]:
        return f"it was {old}, a file of another kind"
    is_named = [_is_found_by_name(before, old), _is_found_by_name(after, new)]
    with_package = posixpath.dirname(old) in relocation.files
    is_carried = with_package and posixpath.basename(old) == posixpath.basename(new)
    if any(is_named) and not (all(is_named) and is_carried):
        return f"it was {old}, and tools find such a file by its name"
    name = before.model.modules.name(old)
    if name != after.model.modules.name(new):
        if path := _listing(after.model, name):
            return f"it was {old}, and {path} still lists it"
        if "Celery" in (key := module_key(before.model, old)):
            return f"it was {old}, which is {key}"
    if collection(before, old) != collection(after, new):
        return f"it was {old}, and whether pytest collects it depends on its name"
    carried = [relocation.new_path(path) for path in conftests(before.model.tree, old)]
    if any(collection(before, old)) and carried != conftests(after.model.tree, new):
        return f"it was {old}, where another conftest.py applied"
    is_flattened = stem_of(old) == stem_of(new)
    if not (is_flattened or with_package) and posixpath.dirname(old) != posixpath.dirname(new):
        if before.is_walked(old) or before.is_walked(new):
            return f"it was {old}, and code loads the modules of one of the folders"
    return ""


def _listing(model: Model, module: str) -> str:
    """The file, if any, that has a tool load a module by its name."""
    for setting in ("pytest_plugins", "INSTALLED_APPS"):
        for file in model.files.load(model.search.files_containing(setting)):
            for statement in file.facts.statements:
                lines = range(statement.first_line, statement.last_line + 1)
                is_set = any(line_of(b.at) in lines for b in file.bindings_of(setting, 0))
                is_set |= file.path_of(min(statement.first, len(file.exprs) - 1)) == setting
                if is_set and module in map(file.text, range(statement.first, statement.last)):
                    return file.path
    return ""
