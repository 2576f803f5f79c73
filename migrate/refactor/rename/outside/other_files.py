"""What `--everywhere` leaves in the files that are neither Python nor prose, and why."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Container
from contextlib import suppress
from functools import cache, cached_property

from migrate.models import links
from migrate.refactor.rename.mentions import Document, Mention
from migrate.refactor.rename.outside.claims import Claims
from migrate.refactor.rename.outside.native_words import NativeWords
from migrate.refactor.rename.request import RECORD
from migrate.refactor.rename.select.selector import Skip
from migrate.references.model import Model
from migrate.syntax.configuration import (
    ConfigurationError,
    KeyPath,
    format_of,
    is_key,
    key_at,
    key_paths,
)
from migrate.syntax.native import is_native
from migrate.workspace.settings import OWN_FILE, PYPROJECT

_ADDRESS = re.compile(r"\w://(?!localhost|127\.|0\.0\.0\.0|\$)[^\s\"'<>`)]*\Z|\buses: *[^.\s]\S*\Z")
_MODULE_POSITION = r"""Extension\(\s*["']|^\s*(?:from +\.*|c?import +)"""
_SOURCES = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hpp")  # a build may make or fetch them
_REQUIREMENTS = re.compile(r"(?:requirements|constraints)[\w./-]*\.(?:txt|in)$")
_VERSION = re.compile(r"[\w.-]*(?:\[[\w,-]*\])?(?:[=~!<>]=|[<>])\d")
_INSTALLED = re.compile(r"\b(?:pip3?|apt|apt-get|conda|yum) +install +(?:[^\s;&|]+ +)*\Z")
_IMAGE = re.compile(r"FROM +[\w./:-]*\Z")
_CONTEXT = re.compile(r"(?:\$\{\{[^}]*|\bif:.*)(?<![\w.-])(\w+)\.(?:[\w-]+\.)*\Z")
_SETTING = re.compile(r"""\s*(?:- +)?(?!run:|command:|entry|script:)([\w-]+): +["']?[\w.:@/-]*""")
_LOCAL_ACTION = re.compile(r"""uses: *["']?\./""")
_BEFORE_MARKER = re.compile(r"""["'][\w.\[\],<>=!~* -]+; *(?:[^;]*\b(?:and|or) )?\(*\Z""")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//) ")
_ENCODED = re.compile(r"[A-Za-z0-9+/=]*")
_LONGER_THAN_A_PATH = 100  # letters, digits and slashes in a row


class OtherFiles:
    def __init__(self, model: Model, declared: Container[str] = ()) -> None:
        self._model, self.native = model, NativeWords(model, declared)
        self.claims = model.once(Claims)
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
        if links.MARKER.fullmatch(name) and _BEFORE_MARKER.search(before):
            return "it is a marker of a requirement"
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
        if name in links.SCRIPT_KEYWORDS and links.SCRIPT.search(path) and not mention.is_flag:
            return "it is a reserved word"
        is_listed = links.TOOL_SETTINGS.search(path) and _VERSION.match(after)
        if is_listed or _REQUIREMENTS.search(path) or _INSTALLED.search(before):
            return "" if name.isupper() else "it names a package"
        if (claim := self.claims.on(document, mention)) and claim.is_sure:
            return f"it is {claim.what}"
        if before.endswith("-") and mention.is_flag:
            return ""
        if links.SCRIPT.search(path) and _IMAGE.match(before) and not name.isupper():
            return "it names an image"
        if not (links.TOOL_SETTINGS.search(path) or links.MANIFEST.search(document.text.text)):
            return ""
        if context := _CONTEXT.search(before):
            is_set = re.search(rf"(?<![\w.-]){re.escape(name)}(?:=|<<|::)", document.text.text)
            if context[1] in links.WORKFLOW_CONTEXTS or (context[1] == "steps" and not is_set):
                return f"the workflow gets it from `{context[1]}`"
        is_ours = True
        if is_key(before, after):
            keys = self._key_at(document, mention.offset)
            if keys or not self._keys(document):  # else it stands in a text, such as a script
                is_ours = self._is_free(document, keys[:-1]) or (
                    name.isupper() and not {"with", "secrets"}.intersection(keys[-2:-1])
                )
        elif (setting := _SETTING.fullmatch(before)) and not name.isupper():
            # Its value may be one of the tool's choices, or the name of a job.
            keys = self._key_at(document, mention.offset - len(before) + setting.start(1))
            named = (one[:-1] for one in self._keys(document) if one[-1] == name)
            is_ours = (
                not keys
                or not re.fullmatch(r"""[\w.:@/-]*["']?\s*(?:#.*)?""", after)
                or any(self._is_free(document, table) for table in (keys[:-1], *named))
            )
        return "" if is_ours else "it is a setting of some tool"

    def _key_at(self, document: Document, offset: int) -> KeyPath:
        with suppress(ConfigurationError):
            return key_at(document.path, document.text.text, offset)
        return ()

    def _is_free(self, document: Document, table: KeyPath) -> bool:
        """Whether the project chooses a table's keys. An action chooses those of its inputs."""
        if table[-1:] == ("with",):
            local = _LOCAL_ACTION.finditer(document.text.text)
            return any(self._key_at(document, one.start())[:-1] == table[:-1] for one in local)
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
