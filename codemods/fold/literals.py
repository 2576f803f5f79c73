"""Values as source text, also inside an f-string."""

from __future__ import annotations

import re

from codemods.fold.text import Edit, Mask

_FIELD_END = re.compile(r"(\s*=\s*|\s*)(?:!([rsa]))?(?::([^{}]{0,8}))?\}")
_WIDE = re.compile(r"\d{3}")
_PREFIX = re.compile(r"^([rR]?)[fF]")


def spelled(value: object, quote: str = '"', inside: str = "") -> str | None:
    """None if it cannot stand in a field of the f-string `inside`."""
    if not isinstance(value, str | bytes | tuple | list | set | dict):
        return repr(value)
    text = repr(value)
    if isinstance(value, set) and value:  # whose order changes from run to run
        text = f"{{{', '.join(sorted(map(repr, value)))}}}"
    if inside:
        quote = "'" if inside.endswith('"') else '"'
    if quote == '"' and '"' not in text and "\\'" not in text:
        text = text.replace("'", '"')
    return None if inside and re.search(rf"[\\#{inside[-1]}]", text) else text


def inlined(source: str, start: int, end: int, value: object) -> Edit | None:
    """The edit that turns a field, whose expression has this span and value, into plain text."""
    opening, rest = len(source[:start].rstrip()) - 1, _FIELD_END.match(source, end)
    if rest is None or source[opening] != "{" or _WIDE.search(spec := rest[3] or ""):
        return None
    label = source[opening + 1 : end] + rest[1] if "=" in rest[1] else ""
    conversion = rest[2] or ("r" if label and rest[3] is None else "")
    convert = {"r": repr, "s": str, "a": ascii}.get(conversion)
    try:
        text = label + format(convert(value) if convert else value, spec)
    except (TypeError, ValueError):
        return None
    # Next to an escape or a quote, new text could come to mean something else.
    is_plain = text.isprintable() and not re.search(r"""[\\{}"']""", text)
    is_apart = not re.search(r"\\\w{0,3}\Z", source[max(opening - 4, 0) : opening])
    return (opening, rest.end(), text) if text and is_plain and is_apart else None


def shows_itself(source: str, end: int) -> bool:
    """Whether a field is written as `{name=}`, so that its source is part of the text."""
    return source[end : end + 80].lstrip().startswith("=")


def as_plain_string(code: str, mask: Mask) -> str:
    """An f-string without its `f`, if it has no field left."""
    if "{" in code or "}" in code:
        return code
    for token in reversed([*re.finditer('"+', mask(code))]):
        start, end = token.span()
        code = code[:start] + _PREFIX.sub(r"\1", code[start:end]) + code[end:]
    return code
