"""Modules that are loaded by a computed name, named in a string, or passed around as values."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from migrate.flow.graph import Step, Use
from migrate.index.facts import Call, Operation, Subscript
from migrate.index.file import File
from migrate.infer.calls import calls_of
from migrate.infer.dynamic import named_access
from migrate.infer.values import Module, SomeModule, StringPattern
from migrate.refactor.prune.dynamic.computed_names import is_bounded
from migrate.refactor.prune.dynamic.handing import handover
from migrate.refactor.prune.dynamic.implicit_access import ImplicitAccess
from migrate.refactor.prune.dynamic.listings import listed_names
from migrate.refactor.prune.dynamic.module_values import module_values
from migrate.refactor.prune.dynamic.search_path import SearchPath
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import Level, ReachEdge
from migrate.refactor.prune.uses.documents import Documents
from migrate.refactor.prune.uses.names import NameUses
from migrate.refactor.prune.uses.texts import last_word
from migrate.resolve.modules import stem_of
from migrate.resolve.namespaces import module_symbol

_BY_NAME = ("import_module", "__import__", "importorskip", "run_module", "resolve_name")
_BY_PATH = ("spec_from_file_location", "SourceFileLoader", "run_path", "load_source")
_DOTTED = re.compile(r"\w+(\.\w+)+")
_HOLDS_MODULES = "MOD|PACKAGE|PKG|APP|PLUGIN|EXTENSION|IMPORT|INCLUDE|PATH|DIR|FOLDER|ROOT"
_WALKERS = ("iter_modules", "walk_packages")
_LISTERS = ("listdir", "scandir", "glob", "rglob", "iterdir", "walk", "find_modules")
# These are given a module's name, and use no name in it that the code does not show.
_ONLY_NAMING = frozenset({*_BY_NAME, "getLogger", "find_spec", "startswith", "get", "pop", "patch"})


class _Loader(NamedTuple):
    file: File
    expr: int
    may_load: Callable[[str], bool] | None  # None: any module, for all that is known
    is_open: Callable[[], bool]  # what it loads is searched, or handed on; costly to tell


class ModuleLoads:
    def __init__(self, code: Code, uses: NameUses, documents: Documents) -> None:
        self._code, self._model = code, code.model
        self._uses, self._documents = uses, documents
        self.implicit_access = ImplicitAccess(code, uses)
        self._search_path = SearchPath(code, uses)
        self._opened: dict[str, list[ReachEdge]] = {}
        self._values: dict[str, list[Use]] = {}
        self._named: dict[str, list[ReachEdge]] = {}
        self._spelled: dict[str, bool] = {}
        self._open: dict[tuple[File, int], bool] = {}

    def opened(self, module: str) -> list[ReachEdge]:
        """The doubts about every public name of a module."""
        if module not in self._opened:
            found = [*self.named(module), *self.loaded(module, only_open=True)]
            found += self.implicit_access.to_module(module)
            for use in self._as_value(module):
                if to := self._opens(use):
                    reason = f"is in a module that is handed to {to} here"
                    found += self._code.edges_at(use.file, use.held, reason, Level.UNPROVEN)
            self._opened[module] = found
        return self._opened[module]

    def loaded(self, module: str, *, only_open: bool = False) -> Iterator[ReachEdge]:
        for loader in self._loaders:
            if loader.may_load and loader.may_load(module) and (not only_open or loader.is_open()):
                reason = "is in a module that may be loaded here, by a computed name"
                yield from self._code.edges_at(loader.file, loader.expr, reason, Level.UNPROVEN)

    def may_be_value(self, module: str) -> bool:
        """Whether a receiver of which nothing is known could be this module."""
        if any(loader.may_load is None for loader in self._loaders) or any(self.loaded(module)):
            return True
        return bool(self._as_value(module) or self.named(module))

    def named(self, module: str) -> list[ReachEdge]:
        """The strings and settings that spell a module's name or path."""
        if module not in self._named:
            dotted = self._model.modules.name(module)
            found = [*self._documents.naming(module, dotted), *self._search_path.edges(module)]
            for file, index in self._spellings(module, dotted):
                reason = "is in a module that is named here, to code that may use any of its names"
                found += self._code.edges_at(file, index, reason, Level.UNPROVEN)
            self._named[module] = found
        return self._named[module]

    def mentions(self, module: str) -> Iterator[ReachEdge]:
        """Any string or file that could have a module imported or run: more than `named`."""
        model, stem = self._model, module_symbol(module).name
        dotted = re.escape(model.modules.name(module))
        pattern = re.compile(
            rf"(?<![\w.]){dotted}\b|\b{re.escape(stem)}\.py\b|^\.+{re.escape(stem)}\b"
        )
        reason = "is named here"
        for file, index, text in self._code.texts.holding(last_word(stem)):
            if text.role == "data" and pattern.search(text.value):
                yield from self._code.edges_at(file, index, reason, Level.UNPROVEN)
        yield from self.implicit_access.misdirected(module)
        yield from self._search_path.edges(module)
        for path, line in self._documents.matching(stem, pattern):
            yield ReachEdge(None, Level.UNPROVEN, path, line, reason)

    def _spellings(self, module: str, dotted: str) -> Iterator[tuple[File, int]]:
        base, stem = posixpath.basename(module), module_symbol(module).name
        word = re.escape(stem)
        quoted = rf"{word}(?:\.py)?[\"']"
        if "." in dotted:
            quoted = rf"{word}(?:\.py[\"']|(?<=\.{word})(?:[\"',\]]|:?[ \t]*\r?\n))"
        # A long string may be a file of settings, with the module as one of its values.
        as_value = rf"(?m)(?<!import)(?<!-m)[\s,=\[\"']{re.escape(dotted)}(?::?[ \t]*$|[,\]\"'])"
        for file, index, text in self._code.texts.holding(last_word(stem), quoted):
            if text.role != "data":
                continue
            if "\n" in text.value and "." in dotted and dotted in text.value:
                yield from [(file, index)] * bool(re.search(as_value, text.value))
            last = text.value.rpartition("=")[2].strip()
            if not last.endswith((stem, base)):
                continue
            is_path = last.endswith(base) and f"/{module}".endswith(f"/{last.lstrip('./')}")
            is_name = last == dotted or (
                _DOTTED.fullmatch(last) and module in self._model.modules.resolve(file.path, last)
            )
            if (is_path or is_name) and self._is_given_away(file, index, "." in last):
                yield file, index

    def _is_given_away(self, file: File, index: int, is_distinctive: bool) -> bool:
        for parent in file.parents(index):
            expr = file.exprs[parent]
            if isinstance(expr, Operation | Subscript) and not is_distinctive:
                return False
            if type(expr) is Call and file.last_name(expr.func) in _ONLY_NAMING:
                return False
        if is_distinctive:
            return True
        # A bare word is a module's name only if it gets to a library, or may be read by one.
        if _is_setting(file, index):
            return True
        given = (handover(self._model, use) for use in self._code.flow.uses([Step(file, index)]))
        return any(one and one.is_curious for one in given)

    def _as_value(self, module: str) -> list[Use]:
        """What is done with a module that is imported, and then used as more than a prefix."""
        if module not in self._values:
            starts = module_values(self._code, self._uses, module)
            self._values[module] = self._code.flow.uses(starts)
        return self._values[module]

    def _opens(self, use: Use) -> str:
        """Who may use any of a module's names, if this use lets anyone."""
        file, by = use.file, use.file.expr(use.by)
        if use.how == "receiver":
            return "code that reads its `__dict__`" if file.last_name(use.by) == "__dict__" else ""
        if type(by) is Call and use.how == "argument":
            shape = named_access(file, by)
            if shape and shape.receiver == use.held and not shape.is_store:
                names = (self._model.interprocedural.value(file, index) for index in shape.names)
                return "" if all(map(is_bounded, names)) else "a lookup by a computed name"
            if file.path_of(by.func) == "vars":
                return "`vars`"
            if file.path_of(by.func) == "dir":
                return "" if is_bounded(listed_names(self._model, file, use.by)) else "`dir`"
        given = handover(self._model, use)
        return given.to if given and (given.is_curious or use.how == "lost") else ""

    @cached_property
    def _loaders(self) -> list[_Loader]:
        search = self._model.search
        lookup = r"sys\.modules(?:\.get\(|\[(?![^\]]*\] = ))"
        tables = search.matching(lookup, search.files_with_text("sys.modules"))
        named = self._code.holding(*_BY_NAME, *_BY_PATH, *_WALKERS, "getmodule")
        running = (
            p for p in search.calling("exec") if search.contains(p, "*.py", '".py"', "'.py'")
        )
        files = self._model.files.load(sorted({*tables, *named, *running}))
        return [loader for file in files for loader in self._loaders_in(file)]

    def _loaders_in(self, file: File) -> Iterator[_Loader]:
        model = self._model
        tables = [
            p
            for i in file.facts.attributes.get("modules", ())
            if file.path_of(i) == "sys.modules"
            for p in file.parents(i)
        ]
        lookups = [
            p
            for p in tables
            if getattr(file.exprs[p], "stored", 0) is None and type(file.exprs[p]) is Subscript
        ]
        lookups += (c for p in tables if file.last_name(p) == "get" for c in calls_of(file, p))
        lookups += _calls(file, ("getmodule",))
        calls = list(_calls(file, (*_BY_NAME, *_BY_PATH)))
        for index in (*calls, *lookups):
            by_path = file.last_name(index) in _BY_PATH
            is_open = partial(self._is_open, file, index)
            values = model.interprocedural.value(file, index)
            for value in values:
                if isinstance(value, Module):
                    yield _Loader(file, index, value.path.__eq__, is_open)
                elif isinstance(value, SomeModule):
                    yield _Loader(file, index, self._fitting(file, index, value.name), is_open)
            if by_path or file.last_name(index) in ("run_module", "resolve_name"):
                yield _Loader(file, index, None, is_open)
        scopes = {file.scope_of(index) for index in calls}
        listings = [i for i in _calls(file, _LISTERS) if calls and _may_feed(file, i, scopes)]

        def any_open() -> bool:
            return not calls or any(self._is_open(file, index) for index in (*calls, *lookups))

        for index in (*_calls(file, _WALKERS), *listings):
            yield _Loader(file, index, self._walked(file), any_open)
        running = {file.scope_of(index) for index in file.facts.names.get("exec", ())}
        for index in _calls(file, _LISTERS) if running else ():
            if _may_feed(file, index, running):
                yield _Loader(file, index, self._walked(file), lambda: True)

    def _is_open(self, file: File, index: int) -> bool:
        if (file, index) not in self._open:
            by_path = file.last_name(index) in _BY_PATH
            starts = list(_calls(file, ("module_from_spec",))) if by_path else []
            uses = self._code.flow.uses(Step(file, start) for start in starts or [index])
            self._open[file, index] = (by_path and not starts) or any(map(self._opens, uses))
        return self._open[file, index]

    def _fitting(
        self, file: File, index: int, spelling: StringPattern
    ) -> Callable[[str], bool] | None:
        names = self._model.modules.name
        if any(map(str.isalnum, spelling.fixed)):
            tail = StringPattern(
                (None, *spelling.parts)
            )  # the project may be a part of a larger path
            return lambda module: bool(tail.match(names(module)))
        call = file.exprs[index]
        given = [*getattr(call, "args", ()), *(k.value for k in getattr(call, "keywords", ()))]
        if (
            spelling.fixed
            and len(given) > 1
            and file.path_of(given[1]) in ("__name__", "__package__")
        ):
            folder = posixpath.dirname(file.path)
            return lambda module: module.startswith(f"{folder}/")
        return None

    def _walked(self, file: File) -> Callable[[str], bool]:
        """Whether a module is in a folder that a file lists in order to load what it finds."""
        model, here = self._model, posixpath.dirname(file.path)
        folders = {
            stem_of(value.path)
            if "__init__." in value.path or value.path not in model.tree
            else here
            for name in ("__path__", "__file__")
            for index in file.facts.attributes.get(name, ())
            for value in model.interprocedural.value(file, getattr(file.exprs[index], "value", -1))
            if isinstance(value, Module)
        }
        listed = bool(folders)
        texts = {
            (file.text(index) or "").partition("*")[0].strip("./") for index in file.facts.texts
        }
        spelled = {
            folder
            for text in texts
            if re.fullmatch(r"[\w./-]+", text)
            for top in (here, posixpath.dirname(here), "")
            if (found := model.modules.at(folder := posixpath.join(top, text.replace(".", "/"))))
            and stem_of(found) == folder
            and not found.endswith(f"{folder}.py")
        }
        if (
            not folders
            and not spelled
            and file.facts.names.keys() & {"__path__", "__file__", "__package__"}
        ):
            folders.add(here)
        prefixes = tuple(f"{folder}/".lstrip("/") for folder in folders | spelled)
        is_given = not prefixes or ("__path__" in file.facts.attributes and not listed)

        def may_load(module: str) -> bool:
            return module.startswith(prefixes) or (is_given and self._is_in_named_folder(module))

        return may_load

    def _is_in_named_folder(self, module: str) -> bool:
        """Whether a string spells the module's package, or one above it but the outermost."""
        package, depth = self._model.modules.parent(module), 0
        while package and ("." in self._model.modules.name(package) or not depth):
            if self._is_spelled(package):
                return True
            package, depth = self._model.modules.parent(package), depth + 1
        return False

    def _is_spelled(self, package: str) -> bool:
        if package not in self._spelled:
            dotted, stem = self._model.modules.name(package), module_symbol(package).name
            texts = self._code.texts.holding(last_word(stem), rf"{re.escape(stem)}/?[\"']")
            self._spelled[package] = any(self._documents.naming(package, dotted)) or any(
                text.role == "data"
                and f"/{text.value}".removesuffix("/").endswith(f"/{dotted}")
                and self._may_be_walked(file, index, is_bare=text.value.isidentifier())
                for file, index, text in texts
            )
        return self._spelled[package]

    def _may_be_walked(self, file: File, index: int, *, is_bare: bool) -> bool:
        """Whether a string may get to code that lists a package. A bare word is mostly a title."""
        is_test = self._code.paths.is_test(file.path)
        if not (is_bare or is_test):
            return "://" not in (file.text(index) or "")
        if _is_setting(file, index, _HOLDS_MODULES if is_bare else ""):
            return True
        may_get_lost = not (is_bare and is_test)
        return any(
            any(True for _ in _calls(use.file, (*_WALKERS, *_LISTERS)))
            or (use.how == "lost" and may_get_lost)
            or (use.how == "stored" and not is_bare)
            for use in self._code.flow.uses([Step(file, index)])
        )


def _is_setting(file: File, index: int, named: str = "") -> bool:
    """Whether a string is, or is an item of, a module's constant."""
    bound = (one for held in (index, *file.parents(index)) for one in file.bound_to(held))
    return any(scope == 0 and name.isupper() and re.search(named, name) for scope, name, _ in bound)


def _calls(file: File, names: tuple[str, ...]) -> Iterator[int]:
    for name in names:
        for mention in (*file.facts.names.get(name, ()), *file.facts.attributes.get(name, ())):
            yield from calls_of(file, mention)


def _may_feed(file: File, listing: int, module_loads: set[int]) -> bool:
    """In a long file, only a listing beside the loader counts, or one that looks for `.py`."""
    scope = file.scope_of(listing)
    related = {
        scope,
        file.scopes[scope].parent,
        *(file.scopes[other].parent for other in module_loads),
    }
    texts = map(file.text, file.inside(file.around(scope, "function") or 0, file.facts.texts))
    is_short = file.scopes[0].last_line < 200
    return is_short or bool(related & module_loads) or any(t and t.endswith(".py") for t in texts)
