"""Which words of native code are the project's own. There is no compiler here: it goes by text."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Container
from functools import cache, cached_property

from migrate.findings import Place
from migrate.models import links
from migrate.refactor.rename.mentions import Document, Mention
from migrate.references.model import Model
from migrate.syntax.native import CYTHON, NATIVE

_QUALIFIER = re.compile(r"((?:\w+(?:<[^;{}()]*>)?\s*::\s*(?:template\s+)?)+)\Z")
_DOTTED = re.compile(r"(?<![\w.])(\w+)(?:\.\w+)*\.\Z")
_INCLUDE = re.compile(r"""(?m)^[ \t]*(?:#[ \t]*include|cdef extern from)\s*[<"']([^>"']+)""")
_TYPE_BEFORE = re.compile(r"(\w+|(?<!-)>|\.\.\.)(?:\s+|\s*[*&]+\s*)\Z")
_PLACEHOLDER = re.compile(r"(?:\{[{%][^}]*|@|\$\{)\Z")  # of a template
_NOT_TYPES = frozenset({"return", "else", "case", "new", "delete", "throw", "goto", "do", "sizeof"})
_MACRO_ARGUMENT = re.compile(r"\b[A-Z][A-Z0-9_]{2,}\s*\((?:[\w\s:<>*&]*,)*\s*\Z")
_PREPROCESSED = re.compile(r"(?m)^[ \t]*#[ \t]*(?:define\s+(?:\w+\([^)]*)?|(?:if|elif|undef).*)\Z")
_LISTED = re.compile(
    r"(?:\benum\b[^;{}]*\{[^;{}]*|\w[ *&]+\w+(?: *=[^;()]*)?,\s*|\}\s*|auto&? *\[.*)\Z"
)


class NativeWords:
    def __init__(self, model: Model, declared: Container[str] = ()) -> None:
        """The words in `declared` are the project's, though their declaration may have gone."""
        self._declared = declared
        self._model, self._native = model, model.links.native
        self._is_declared, self.included = cache(self._find_declaration), cache(self._included)
        self._is_own_scope = cache(self._find_scope)

    def owner(self, document: Document, mention: Mention) -> str:
        """Whose a word is, if it is not the project's."""
        layout, name = self._native.layout(document.path), mention.name
        kind, (before, _) = layout.kind_at(mention.offset), document.around(mention)
        if _INCLUDE.match(f"{before}x") and not re.search(r"""[>"'].*[>"']|>""", before):
            return "it is part of a file's name"
        if document.path.endswith(CYTHON):
            return self._in_cython(layout.code, name, before) if kind == "code" else ""
        if library := self._library_before(document.path, name, before, is_code=kind == "code"):
            return f"it belongs to {library}"
        if kind != "code":
            is_unknown = kind == "string" and asks_python(document, mention) and not self._has(name)
            return "the project's Python does not define it" if is_unknown else ""
        if not document.path.endswith(NATIVE) and _PLACEHOLDER.search(before):
            return ""
        if name in links.NATIVE_KEYWORDS:
            return "it is a reserved word"
        if used := re.search(rf"\busing\s+((?:\w+::)+){name}\s*;", layout.code):
            library = self._library_before(document.path, name, used[1], is_code=True)
            if library and not _QUALIFIER.search(before):
                return f"it belongs to {library}"
        return "" if self._is_declared(name) else "the project's native code does not declare it"

    def in_frozen_header(self, path: str, name: str) -> Place | None:
        """Where a vendored or generated file that this one includes has the word too."""
        native = self._native
        for header in filter(native.frozen, native.holding(name)):
            if header in self.included(path):
                code = native.layout(header).code
                for at in native.offsets(header, name):
                    if _declares(code, at, name):
                        return native.place(header, at)
        return None

    def _has(self, name: str) -> bool:
        model = self._model
        return name in self._declared or bool(
            model.search.files_containing(name) or self._native.exported(name)
        )

    def _library_before(self, path: str, name: str, before: str, *, is_code: bool) -> str:
        found = _QUALIFIER.search(before)
        if found is None:
            return ""
        root = re.split(r"\W", found[1])[0]
        alias = re.search(
            rf"\bnamespace\s+{root}\s*=\s*(?:::)?(\w+)", self._native.layout(path).code
        )
        root = alias[1] if alias else root
        if root in links.NATIVE_KEYWORDS or not (is_code or root in links.OUTSIDE_NAMESPACES):
            return ""
        return "" if self._is_own_scope(root, name) else f"`{root}`"

    def _find_scope(self, scope: str, name: str) -> bool:
        """A project may open a library's namespace, and then owns only what it declares there."""
        native = self._native
        opening = re.compile(
            rf"\b(?:namespace|class|struct|union|enum|typename|using|mod)\s+(?:\w+(?:::|\s+))*{scope}\b"
            rf"(?<!using namespace {scope})(?!::\w+\s*;)|\btypedef\b[^;]*\b{scope}\s*;"
            rf"|#\s*define\s+{scope}\b|TORCH_LIBRARY\w*\(\s*{scope}\b"
        )
        paths = [p for p in native.own(scope) if opening.search(native.layout(p).code)]
        if scope not in links.OUTSIDE_NAMESPACES:
            return bool(paths) or scope in ("self", "Self", "crate", "super")
        block = re.compile(rf"\bnamespace\s+{scope}\b[\w:\s]*\{{")
        return any(
            _declares(code := native.layout(path).code, at, name)
            and any(_is_open(code, opened.end(), at) for opened in block.finditer(code, 0, at))
            for path in paths
            for at in native.offsets(path, name)
        )

    def _find_declaration(self, name: str) -> bool:
        """A macro may paste a name together, so then a part of it is enough."""
        native = self._native
        if name in self._declared:
            return True
        for path in native.own(name):
            layout = native.layout(path)
            if path.endswith(CYTHON):
                continue
            in_code = (at for at in native.offsets(path, name) if layout.kind_at(at) == "code")
            if any(_declares(layout.code, at, name) for at in in_code):
                return True
        return self._native.is_defined_by_build(name) or any(
            (name.startswith(part) or name.endswith(part)) and name != part for part in self._pasted
        )

    def _in_cython(self, code: str, name: str, before: str) -> str:
        root = found[1] if (found := _DOTTED.search(before)) else name
        taken = re.search(
            rf"(?m)^\s*(?:from\s+(\w+)[\w.]*\s+c?import\s+(?:\([^)]*|.*)\b{root}\b"
            rf"|c?import\s+(?:(\w+)[\w.]*\s+as\s+{root}|({root}))\b)",
            code,
        )
        top = next(filter(None, taken.groups())) if taken else ""
        is_own = (
            not top or top in self._native.cython_modules or self._model.modules.resolve("", top)
        )
        return "" if is_own else f"it belongs to `{top}`"

    def _included(self, path: str) -> set[str]:
        """The file, and those that it includes at any remove, going by the ends of their paths."""
        found = [path]
        for here in found:
            for given in _INCLUDE.findall(self._native.layout(here).code):
                tail = "/" + re.sub(r"^(?:\.\.?/)+", "", given)
                named = self._by_name.get(posixpath.basename(given), ())
                found += [one for one in named if f"/{one}".endswith(tail) and one not in found]
        return set(found)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self._native.paths:
            found[posixpath.basename(path)].append(path)
        return found

    @cached_property
    def _pasted(self) -> set[str]:
        """The fixed parts that `##` joins to a macro's argument."""
        native = self._native
        paths = self._model.tree.files_containing(b"##", native.paths)
        codes = (native.layout(path).code for path in paths if not native.frozen(path))
        joined = (one for code in codes for one in re.findall(r"\b\w+(?: *## *\w+)+", code))
        return {part for one in joined for part in re.findall(r"\w{3,}", one)}


def asks_python(document: Document, mention: Mention) -> bool:
    """Whether native code takes this name from a Python object."""
    start, text = max(mention.offset - 200, 0), document.text.text
    forms = links.CYTHON_CALLBACKS if document.path.endswith(CYTHON) else links.CALLBACKS
    patterns = (re.compile(form.replace("NAME", re.escape(mention.name))) for form in forms)
    found = (one for pattern in patterns for one in pattern.finditer(text, start, mention.end + 20))
    return any(one.start() <= mention.offset < one.end() for one in found)


def _declares(code: str, at: int, name: str) -> bool:
    """Whether a word stands where a declaration has its name."""
    before, after = code[max(at - 400, 0) : at], code[at + len(name) : at + len(name) + 40].lstrip()
    if before.rstrip().endswith(("::", "->")) or after.startswith((".", "->")):
        return False
    if _PREPROCESSED.search(before) or (_MACRO_ARGUMENT.search(before) and after[:1] in ",)"):
        return True
    if _LISTED.search(before) and after[:1] in ",;=}[]":
        return True
    typed = _TYPE_BEFORE.search(before[-80:])
    line = before[: len(before.rstrip())].rpartition("\n")[2]
    is_below = before.rpartition("\n")[2].strip() == ""  # so the line above may be no type
    return bool(typed and typed[1] not in _NOT_TYPES) and not (is_below and re.search("//|#", line))


def _is_open(code: str, start: int, end: int) -> bool:
    """Whether the block that opens at `start` reaches to `end`."""
    depth = 0
    for brace in re.findall("[{}]", code[start:end]):
        if (depth := depth + (1 if brace == "{" else -1)) < 0:
            return False
    return True
