"""The words of a shell command. Nothing is expanded."""

from __future__ import annotations

import re

_TOKEN = re.compile(
    r"""\$\{\{.*?\}\}|\$\([^()]*\)|`[^`]*`|"(?:[^"\\]|\\.)*"|'[^']*'|\d?[<>]&|&>|\\.|\s+|.""",
    re.DOTALL,
)
_EXEC_FORM = re.compile(r"""\[\s*((?:"[^"]*"\s*,\s*)+)"\Z""")  # `CMD ["sort", "`
_HERE_DOCUMENT = re.compile(r"""(?ms)(?<!<)<<-? *(["']?)(\w+)\1[^\n]*\n(.*?)^\s*\2\s*$""")
_TAKES_COMMAND = ("-c", "-lc", "run:", "command:")


def line_up_to(text: str, offset: int) -> str:
    """A line up to an offset, with the lines that it continues."""
    return re.sub(r"\\\r?\n", " ", text[max(offset - 8000, 0) : offset]).rpartition("\n")[2]


def is_in_here_document(text: str, offset: int) -> bool:
    return any(one.start(3) <= offset < one.end(3) for one in _HERE_DOCUMENT.finditer(text))


def last_command(line: str) -> list[str] | None:
    """The words of the command in which a line ends. None inside a word, a text or a comment."""
    if listed := _EXEC_FORM.search(line):
        return re.findall(r'"([^"]*)"', listed[1])
    words = [""]
    for token in _TOKEN.findall(line):
        if token in ("'", '"'):  # it is not closed
            if words[-1] or not words[1:] or words[-2] not in _TAKES_COMMAND:
                return None
            words = [""]
        elif token in (";", "&", "|", "(", ")", "`", "\n") or (token.isspace() and "\n" in token):
            words = [""]
        elif token == "#" and not words[-1]:
            return None
        elif token.isspace():
            words += [""] if words[-1] else []
        else:
            words[-1] += token.strip("\"'")
    return None if words[-1] else words[:-1]
