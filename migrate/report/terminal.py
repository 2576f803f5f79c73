"""Text that is safe to print, and its colours."""

from __future__ import annotations

import re

# Controls, line separators, bidirectional overrides, and bytes that fit no encoding.
UNPRINTABLE = re.compile(
    "[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]",
)
_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_DIFF_STYLES = (
    (("diff ", "--- ", "+++ "), "bold"),
    (("@@",), "cyan"),
    (("-",), "red"),
    (("+",), "green"),
)


def printable(text: str) -> str:
    """`text` on one line, with whatever could steer a terminal spelt out as an escape."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_lines(text: str) -> list[str]:
    """The same, for text whose line ends are meant."""
    return [printable(line.removesuffix("\r")) for line in text.removesuffix("\n").split("\n")]


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour else text


def diff_lines(diff: str, colour: bool) -> list[str]:
    """A unified diff for a person to read."""
    lines = []
    for line in printable_lines(diff) if diff else ():
        style = next((style for starts, style in _DIFF_STYLES if line.startswith(starts)), None)
        lines.append(paint(line, style, colour) if style else line)
    return lines
