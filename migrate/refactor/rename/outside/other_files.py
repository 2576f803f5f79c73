"""What `--everywhere` leaves in the files that are neither Python nor prose, and why."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Container
from contextlib import suppress
from functools import cache, cached_property

from migrate.models import links
from migrate.refactor.rename.mentions import Document, Mention
from migrate.refactor.rename.outside.native_words import NativeWords
from migrate.refactor.rename.request import RECORD
from migrate.refactor.rename.select.selector import Skip
from migrate.references.model import Model
from migrate.syntax.configuration import ConfigurationError, KeyPath, format_of, is_key, key_paths
from migrate.syntax.native import is_native
from migrate.workspace.settings import OWN_FILE, PYPROJECT

_SCRIPT = re.compile(r"(?i)\.(?:sh|bash|zsh|sbatch|slurm|mk)$|(?:Docker|Container|Make)file[^/]*$")
_COMMAND = re.compile(
    r"(?:^|[;&|`(]|\brun:|\bRUN\b|\bsudo\b|\bthen\b|\bdo\b| -m )\s*([\w.-]+) [^;&|`()]*\Z"
)
_ADDRESS = re.compile(r"\w://(?!localhost|127\.|0\.0\.0\.0|\$)[^\s\"'<>`)]*\Z|\buses: *[^.\s]\S*\Z")
_MODULE_POSITION = r"""Extension\(\s*["']|^\s*(?:from +\.*|c?import +)"""
_SOURCES = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp")  # a build may make or fetch them
_REQUIREMENTS = re.compile(r"(?:requirements|constraints)[\w./-]*\.(?:txt|in)$")
_VERSION = re.compile(r"[\w.-]*(?:\[[\w,-]*\])?(?:[=~!<>]=|[<>])\d")
_INSTALLED = re.compile(r"\b(?:pip3?|apt|apt-get|conda|yum) +install +(?:[^\s;&|]+ +)*\Z")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//) ")
_ENCODED = re.compile(r"[A-Za-z0-9+/=]*")
_LONGER_THAN_A_PATH = 100  # letters, digits and slashes in a row


class OtherFiles:
    def __init__(self, model: Model, declared: Container[str] = ()) -> None:
        self._model, self.native = model, NativeWords(model, declared)
        self.frozen, self._keys = model.links.native.frozen, cache(self._find_keys)

    def reason_to_stay(self, document: Document, mention: Mention) -> Skip | None:
        path, (before, after) = document.path, document.around(mention)
        if is_record(document, mention):
            return Skip("", "")
        if kind := self.frozen(path):
            return Skip("frozen", f"the file is {kind}")
        if self.is_file_name(document, mention):
            return Skip("file-name", "it is part of a file's name")
        run = [_ENCODED.match(side) for side in (before[::-1], after)]
        if sum(one.end() for one in run if one) > _LONGER_THAN_A_PATH:
            return Skip("", "")
        if _ADDRESS.search(before):
            return Skip("external", "it is part of an address")
        if reason := self.outside_name(before, mention.name):
            return Skip("external", reason)
        reason = (
            self.native.owner(document, mention)
            if is_native(path)
            else self._of_tool(document, mention)
        )
        return Skip("external", reason) if reason else None

    def outside_name(self, before: str, name: str) -> str:
        """Whose a word of any text is, if it is a library's variable or op."""
        model, package = self._model, name.partition("_")[0].lower()
        if name.isupper() and package.isidentifier():
            is_known = links.OUTSIDE_VARIABLE.fullmatch(name) or self._is_read_by(package, name)
            if is_known and not model.modules.resolve("", package):
                return "the system or a library reads this variable"
        return "it is an op of torch's own" if before.endswith(("aten::", "prims::")) else ""

    def is_comment(self, document: Document, mention: Mention) -> bool:
        if is_native(document.path):
            layout = self._model.links.native.layout(document.path)
            return layout.kind_at(mention.offset) == "comment"
        return bool(_COMMENT.search(document.around(mention)[0]))

    def is_file_name(self, document: Document, mention: Mention) -> bool:
        before, after = document.around(mention)
        if self._names_cython_module(before, mention.name):
            return True
        ending = re.match(r"[\w-]*(?:\.\w+)+|[\w-]*/", after)
        start = re.search(r"[\w-]*\Z", before)
        whole = f"{start[0] if start else ''}{mention.name}{ending[0] if ending else ''}"
        stem = re.search(r"[\w-]+\.\Z", before)  # the name may be a file's ending
        is_ending = stem is not None and stem[0] + mention.name in self._file_names
        if ending is None:
            is_last = start is not None and before[: start.start()].endswith("/")
            return is_ending or (is_last and not self._file_names.isdisjoint((whole, f"{whole}/")))
        is_path = start is not None and before[: start.start()].endswith(("/", '"', "'"))
        return is_ending or whole in self._file_names or (is_path and whole.endswith(_SOURCES))

    def _is_read_by(self, package: str, variable: str) -> bool:
        """`WANDB_MODE` is a library's if `wandb` is imported, and its source spells that."""
        if "_" not in variable or package not in self._model.search.imported_packages:
            return False
        quoted = re.compile(rb"""["']%s["']""" % re.escape(variable.encode()))
        return self._model.library.matches(package, quoted)

    def _names_cython_module(self, before: str, name: str) -> bool:
        for path in self._model.links.native.cython_modules.get(name, ()):
            package = re.escape(posixpath.basename(posixpath.dirname(path)))
            if re.search(rf"(?:\b{package}\.|{_MODULE_POSITION})\Z", before):
                return True
        return False

    def _of_tool(self, document: Document, mention: Mention) -> str:
        name, path, (before, after) = mention.name, document.path, document.around(mention)
        if name in links.SCRIPT_KEYWORDS and _SCRIPT.search(path) and not mention.is_flag:
            return "it is a reserved word"
        is_listed = links.TOOL_SETTINGS.search(path) and _VERSION.match(after)
        if is_listed or _REQUIREMENTS.search(path) or _INSTALLED.search(before):
            return "" if name.isupper() else "it names a package"
        if before.endswith("-"):
            command = _COMMAND.search(_continued(document.text.text, mention.offset))
            is_quoted = command and any(command[0].count(quote) % 2 for quote in "'\"")
            is_tools = command and command[1] in links.TOOLS and not is_quoted
            return f"it is a flag of {command[1]}" if command and is_tools else ""
        if name.isupper() or not (links.TOOL_SETTINGS.search(path) and is_key(before, after)):
            return ""
        tables = [keys[:-1] for keys in self._keys(document) if keys[-1] == name]
        return "" if any(map(self._is_free, tables)) else "it is a setting of some tool"

    def _is_free(self, table: KeyPath) -> bool:
        names = [part for part in table if isinstance(part, str)]
        is_own = names[:1] == ["tool"] and names[1:] and self._is_package(names[1])
        return bool(
            names and (is_own or names[-1] in links.FREE_TABLES or self._is_package(names[0]))
        )

    def _is_package(self, name: str) -> bool:
        dotted = name.replace("-", "_")
        return dotted.isidentifier() and bool(self._model.modules.resolve("", dotted))

    def _find_keys(self, document: Document) -> list[KeyPath]:
        with suppress(ConfigurationError):
            return key_paths(document.path, document.text.text) if format_of(document.path) else []
        return []

    @cached_property
    def _file_names(self) -> set[str]:
        paths = self._model.tree.paths
        folders = {f"{part}/" for path in paths for part in path.split("/")[:-1]}
        return folders | {posixpath.basename(path) for path in paths}


def is_record(document: Document, mention: Mention) -> bool:
    """Whether it stands in the entry of a recorded rename."""
    return document.path in (PYPROJECT, OWN_FILE) and bool(
        RECORD.match(document.around(mention)[0])
    )


def _continued(text: str, offset: int) -> str:
    """A command line up to an offset, with its continuation lines joined."""
    return re.sub(r"\\\r?\n", " ", text[max(offset - 2000, 0) : offset]).rpartition("\n")[2]
