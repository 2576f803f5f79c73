"""The Python in a Jupyter notebook, with the place of each character in the JSON text."""

from __future__ import annotations

import json
import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from migrate.syntax.lexer import Span, scan
from migrate.syntax.parse import ParseFailure

_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}:]')
_JSON_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.S)
_LINE = re.compile(r"(?:[^\r\n]*\\\r?\n)*[^\r\n]*(?:\r\n?|\n)?")
_PHYSICAL_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)?")
_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_RUNS_PYTHON = {"time", "timeit", "prun", "debug", "memit", "lprun", "mprun"}
_PYTHON_CELLS = _RUNS_PYTHON | {"capture", "python", "python3", "px"}
_ESCAPED = re.compile(r"([ \t]*(?:[\w., \t]+=[ \t]*)?)(?:%+(\w+)|!(?!=)|\?|%(?!\s))")
_OPTIONS = re.compile(r"[ \t]*(?:-[nrpfslTD][ \t]*\S+[ \t]+|--?[a-zA-Z][\w-]*[ \t]+)*")
_HELP = re.compile(r"[ \t]*[\w.]+(\?\??)\s*\Z")
_INTERPOLATED = re.compile(r"(?<=\{)[^\W\d][\w.]*(?<!\.)(?=\})|(?<=\$)[^\W\d]\w*")


@dataclass
class Notebook:
    code: str = ""
    offsets: list[int] = field(default_factory=list)  # in the JSON, for each character of `code`
    prose: list[Span] = field(default_factory=list)


def read_notebook(text: str) -> Notebook:
    notebook = Notebook()
    is_python = _is_python(text)
    for kind, strings in _cells(text):
        if kind == "markdown":
            notebook.prose += strings
        elif kind == "code" and is_python and strings:
            cell = "".join(json.loads(text[start - 1 : end + 1]) for start, end in strings)
            offsets = [m.start() for span in strings for m in _JSON_CHARACTER.finditer(text, *span)]
            offsets.append(strings[-1][1])
            for piece, at in _python_pieces(cell + "\n"):
                notebook.code += piece
                notebook.offsets += offsets[at : at + len(piece)]
    return notebook


def _is_python(text: str) -> bool:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise ParseFailure(error.lineno, f"the notebook is not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise ParseFailure(1, "the notebook's JSON is too large to read") from None
    if not isinstance(document, dict) or not document.keys() & {"cells", "worksheets"}:
        raise ParseFailure(1, "the notebook has no cells")
    language: object = document
    for key in ("metadata", "kernelspec", "language"):
        language = language.get(key) if isinstance(language, dict) else None
    return not isinstance(language, str) or "python" in language.lower()


def _cells(text: str) -> Iterator[tuple[str, list[Span]]]:
    """Each cell's type, and the spans between the quotes of its source strings."""
    keys: list[str | None] = []  # for each open container: its current key, or None for a list
    kind, strings = "", list[Span]()
    for match in _JSON_TOKEN.finditer(text):
        token = match[0]
        inside = keys[2:] if keys[:1] == ["worksheets"] else keys
        in_cell = inside[:2] == ["cells", None] and len(inside) > 2
        if token in "[{":
            keys.append(None if token == "[" else "")
        elif token in "]}":
            if in_cell and len(inside) == 3:
                yield kind, strings
                kind, strings = "", []
            keys.pop()
        elif token == ":":
            continue
        elif text[match.end() : match.end() + 40].lstrip().startswith(":"):
            keys[-1] = json.loads(token)
        elif in_cell and inside[2:] == ["cell_type"]:
            kind = json.loads(token)
        elif in_cell and inside[2] in ("source", "input"):
            strings.append((match.start() + 1, match.end() - 1))


def _python_pieces(cell: str) -> Iterator[tuple[str, int]]:
    """The cell without IPython's own syntax, as pieces with their offsets in the cell."""
    magic = _CELL_MAGIC.match(cell)
    if magic and magic[1] not in _PYTHON_CELLS:
        return
    done, start = "", 0
    while start < len(cell):
        escaped, asks = _ESCAPED.match(cell, start), None
        line = (_LINE if escaped else _PHYSICAL_LINE).match(cell, start)
        end = line.end() if line else len(cell)
        if not escaped:
            asks = _HELP.match(cell, start, end)
        pieces = [(cell[start:end], start)]
        if (escaped or asks) and scan(done + "x").lines[-1][0] == len(done):
            if escaped:
                pieces = list(_magic_pieces(cell, escaped, end))
            elif asks:
                pieces = [(cell[start : asks.start(1)], start), ("\n", end - 1)]
        yield from pieces
        done += "".join(piece for piece, _ in pieces)
        start = end


def _magic_pieces(cell: str, escaped: re.Match[str], end: int) -> Iterator[tuple[str, int]]:
    yield escaped[1], escaped.start()
    options = _OPTIONS.match(cell, escaped.end(), end)
    rest = options.end() if options else end
    if escaped[2] in _RUNS_PYTHON and cell[rest:end].strip() and cell[rest] not in "!%-#":
        yield cell[rest:end], rest
        return
    # A statement must remain, and `{name}` and `$name` in a shell command are uses.
    yield "0", escaped.end(1)
    for name in _INTERPOLATED.finditer(cell, escaped.end(), end):
        if not any(map(keyword.iskeyword, name[0].split("."))):
            yield "," + name[0], name.start() - 1
    yield "\n", end - 1
