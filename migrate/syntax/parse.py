"""Python of any supported version to an `ast` tree whose positions can be trusted."""

from __future__ import annotations

import ast
import mmap
import re
import sys
import warnings
from types import FrameType

from migrate.syntax.newer import parse_newer, rebuild_multiline_fstrings, rebuild_templates

_MAX_TREE_DEPTH = 5000
_FRAMES_PER_LEVEL = 4  # what a recursive visitor of the deepest tree may use
_TREE_BYTES = 1000  # for each character, at the worst, while it is parsed
_TEMPLATE = re.compile(r"""[tT](?<!\w\w\w)[rR]?["']""")
# Before 3.12, `ast` misplaces the fields of an f-string that spans lines.
_MAY_SPAN_LINES = [
    re.compile(pattern)
    for pattern in ('"""(?<=[fF]""")', "'''(?<=[fF]''')", '"""(?<=[fF][rR]""")',
                    "'''(?<=[fF][rR]''')", r"\\[\r\n]")
]  # fmt: skip


class ParseFailure(Exception):
    """A file that is not Python, or cannot be decoded."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(line, reason)
        self.line = line
        self.reason = reason

    def __str__(self) -> str:
        return f"line {self.line}: {self.reason}"


def parse(code: str) -> ast.Module:
    """The tree of the code. Raises the recursion limit far enough to visit any tree it returns.

    The literal pieces of a `JoinedStr` and its `FormattedValue`s may carry the position of the
    whole string. Every expression inside a field has its own.
    """
    limit = max(sys.getrecursionlimit(), _MAX_TREE_DEPTH * _FRAMES_PER_LEVEL)
    # CPython 3.11 builds three levels of tree on the C stack for each frame that is left.
    sys.setrecursionlimit(_stack_depth() + _MAX_TREE_DEPTH // 3)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _parse(code)
    except SyntaxError as error:
        raise ParseFailure(error.lineno or 1, error.msg) from None
    except (RecursionError, MemoryError) as error:
        if isinstance(error, MemoryError) and not _has_room_for(code):
            raise
        raise ParseFailure(1, "the code is nested too deeply") from None
    except ValueError:
        raise ParseFailure(1, "the code holds a null byte or an undecodable one") from None
    finally:
        sys.setrecursionlimit(limit)


def _parse(code: str) -> ast.Module:
    try:
        tree = ast.parse(code)
    except SyntaxError:
        return parse_newer(code)
    if sys.version_info < (3, 12) and any(hint.search(code) for hint in _MAY_SPAN_LINES):
        rebuild_multiline_fstrings(tree, code)
    if sys.version_info >= (3, 14) and _TEMPLATE.search(code):
        rebuild_templates(tree, code)
    return tree


def _has_room_for(code: str) -> bool:
    """The parser also raises MemoryError when its own stack overflows."""
    try:
        mmap.mmap(-1, max(len(code) * _TREE_BYTES, 1 << 24), mmap.MAP_PRIVATE).close()
    except OSError:
        return False
    return True


def _stack_depth() -> int:
    frame: FrameType | None = sys._getframe()
    depth = 0
    while frame:
        frame, depth = frame.f_back, depth + 1
    return depth
