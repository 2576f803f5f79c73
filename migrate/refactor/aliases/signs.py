"""What shows that a file may hold an alias. Looking for certain costs a parse, and loading code."""

from __future__ import annotations

import re
from collections.abc import Iterable

from migrate.index.file import File
from migrate.syntax.source import Source

ALIAS_SIGN = re.compile(rb"eprecat|DEPRECAT|FutureWarning")  # every file with an alias holds it
OUR_SIGN = re.compile(
    r"_warn_renamed|_deprecated_aliases|Deprecated alias(?: of |,|[ \t]*[\r\n]|\Z)"
)
SHARED_FILE = "_deprecated_aliases.py"  # a package's module of helpers
# The alias of a flag or variable, up to the end of the old spelling. The rest is ordinary code.
OLD_SPELLING = re.compile(r"""\b_alias_(?:env|\w*flag|typer_run)\(\s*(["'])[^"'\n]*\1""")
SIGN_IN_TEXT = re.compile(ALIAS_SIGN.pattern.decode())


def may_hold_alias(file: File, source: Source, lines: Iterable[int]) -> bool:
    """Whether it has aliases of ours, or a definition on one of these lines speaks of one."""
    if OUR_SIGN.search(source.code) or (file.stars and len(file.scopes) == 1):  # or is a shim
        return True
    warning = (source.position(sign.start())[0] for sign in SIGN_IN_TEXT.finditer(source.code))
    return not _statements(file, warning).isdisjoint(_statements(file, lines))


def _statements(file: File, lines: Iterable[int]) -> set[int]:
    """The innermost statement of the module or of a class that holds each line."""
    spans = [range(one.first_line, one.last_line + 1) for one in file.facts.statements]
    holders = ([number for number, span in enumerate(spans) if line in span] for line in lines)
    return {numbers[-1] for numbers in holders if numbers}
