"""One rename as it was asked for, checked and turned into a search. It needs no analysis."""

from __future__ import annotations

import keyword
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

from migrate.errors import MigrateError
from migrate.refactor.rename.words import Respelling
from migrate.workspace.project import Project
from migrate.workspace.provenance import Provenance
from migrate.workspace.settings import PYPROJECT, RenameEntry
from migrate.workspace.text import decode, normal_name
from migrate.workspace.tree import Tree

# A line of a recorded rename.
RECORD = re.compile(r"\s*(?:\{\s*)?(?:old|new|keep|alias[-_]only|rename|only|follow|leave)\s*=")
_MODULE_ENDING = re.compile(r"(?:[/\\]__init__)?\.pyi?:?$|:$")


class Request:
    def __init__(self, project: Project, entry: RenameEntry, *, recorded: bool) -> None:
        tree, self._project = project.tree, project
        entry = replace(
            entry, new=normal_name(entry.new), strings=entry.strings or entry.everywhere
        )
        self.entry, self.recorded = entry, recorded
        self.by_symbol = ":" in entry.old or "." in entry.old
        old = normal_name(re.split(r"[.:/\\]", _MODULE_ENDING.sub("", entry.old))[-1])
        new = _new_name(entry, old) if self.by_symbol else entry.new
        if fault := _fault(old, new, whole=self.by_symbol or entry.exact):
            where = f'The settings record a rename with old = "{entry.old}". ' * recorded
            raise MigrateError(where + fault)
        for path in () if recorded else entry.only:
            is_pattern = re.search(r"[*?[]|^\.?$", path)
            if not is_pattern and not any(
                f"{p}/".startswith(f"{path.rstrip('/')}/") for p in tree.paths
            ):
                raise MigrateError(f"--only {path}: the project has no such file or folder.")
        is_whole = self.by_symbol or entry.exact
        self.respell = Respelling(
            old, new, exact=is_whole, in_capitals=is_whole and entry.everywhere
        )
        # attrs makes the keyword `size` of the field `_size`.
        is_private = self.respell.exact and re.match("_[^_]", old) and _has_attrs(tree, old)
        self._keyword = old[1:] if is_private else ""
        self.needles = [*self.respell.needles, *filter(None, [self._keyword.lower()])]
        self.is_wanted = cache(self._is_wanted)
        self.paths = tree.files_containing_folded(self.needles, self.respell.signs)
        python = set(tree.python_paths())
        self.python_paths = [path for path in self.paths if path in python]

    @property
    def is_idle(self) -> bool:
        """Whether the search alone shows that there is nothing to do, or to say."""
        others = set(self.paths) - {"pyproject.toml", "migrate.toml"}
        if self.entry.everywhere and self.recorded:
            frozen = Provenance(self._project).frozen
            others = {path for path in others if path in self.python_paths or not frozen(path)}
        return not others and not self.by_symbol and not self._is_in_settings()

    def _is_in_settings(self) -> bool:
        """`pyproject.toml` may hold the project's own keys beside the record of this rename."""
        paths = {PYPROJECT}.intersection(self.paths) if self.entry.everywhere else ()
        texts = (decode(self._project.tree.read(path), python=False).text for path in paths)
        lines = (line for text in texts for line in text.split("\n") if not RECORD.match(line))
        return any(needle in line.lower() for line in lines for needle in self.needles)

    def _is_wanted(self, name: str) -> bool:
        """Whether a word may have to change, if only as the mangled form of a name that does."""
        old = self.respell.old
        is_mangled = name.startswith("_") and (name.endswith(old) or name.startswith(f"_{old}__"))
        return (
            self.respell(name) != name or name == self._keyword or (is_mangled and "__" in name[2:])
        )

    def is_data(self, name: str) -> bool:
        """Whether it is an exact name in capitals, which changes where no code defines it."""
        return self.respell.exact and name != self.respell.old and self.respell(name) != name

    def is_kept(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.entry.keep)


def _has_attrs(tree: Tree, name: str) -> bool:
    holding = tree.files_containing(name.encode(), tree.python_paths())
    return bool(tree.files_containing(re.compile(rb"(?:import|from) attrs?\b"), holding))


def _new_name(entry: RenameEntry, old: str) -> str:
    """`count`, also from `rename Pool.size Pool.count`."""
    *owners, new = re.split(r"[.:](?=\w*$)", entry.new)
    if owners and not entry.old.endswith((f"{owners[0]}.{old}", f"{owners[0]}:{old}")):
        raise MigrateError(
            f"A rename cannot move `{entry.old}` to `{owners[0]}`. Give just the new name."
        )
    return new


def _fault(old: str, new: str, *, whole: bool) -> str:
    for role, name in (("OLD", old), ("NEW", new)):
        if not (name.isidentifier() or (not whole and name and f"_{name}".isidentifier())):
            return f"{role} must be a name, or words joined as in one: `{name}` is not."
    if whole and keyword.iskeyword(new):
        return f"`{new}` is a reserved word of Python. Choose another name."
    return f"OLD and NEW are both `{old}`." if old == new else ""
