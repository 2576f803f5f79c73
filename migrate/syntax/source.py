"""A file as the Python to analyse, and the way back from that code to the file's text."""

from __future__ import annotations

import re
from functools import cached_property

from migrate.syntax.lexer import Span
from migrate.syntax.notebook import Notebook, read_notebook
from migrate.syntax.parse import ParseFailure
from migrate.syntax.positions import Positions
from migrate.workspace.text import Text, decode, decoding_fault


class Source:
    def __init__(self, text: Text, notebook: Notebook | None = None) -> None:
        self.text = text
        self.code = notebook.code if notebook else text.text
        self.prose: list[Span] = notebook.prose if notebook else []  # offsets in the text
        self._notebook = notebook

    def offset(self, line: int, utf8_column: int) -> int:
        """The offset in `code` of a position in its tree."""
        return self._code_positions.offset(line, utf8_column)

    def position(self, offset: int) -> tuple[int, int]:
        return self._code_positions.position(offset)

    def file_offset(self, code_offset: int) -> int:
        if not self._notebook:
            return code_offset
        offsets = self._notebook.offsets
        return offsets[min(code_offset, len(offsets) - 1)] if offsets else 0

    def file_line(self, code_line: int) -> int:
        if not self._notebook:
            return code_line
        return self._text_positions.line(self.file_offset(self.offset(code_line, 0)))

    @cached_property
    def rows(self) -> list[str]:
        """The lines of `code`, from line 1 at index 0."""
        return re.split(r"\r\n|\r|\n", self.code)

    @cached_property
    def _code_positions(self) -> Positions:
        return Positions(self.code)

    @cached_property
    def _text_positions(self) -> Positions:
        return Positions(self.text.text)


def read_source(path: str, data: bytes) -> Source:
    is_notebook = path.endswith(".ipynb")
    text = decode(data, python=not is_notebook)
    if not text.text.isascii():
        try:
            text.text.encode()
        except UnicodeEncodeError as error:
            line = Positions(text.text).line(error.start)
            fault = "the file is not valid utf-8" if is_notebook else decoding_fault(data, text)
            raise ParseFailure(line, fault) from None
    return Source(text, read_notebook(text.text) if is_notebook else None)
