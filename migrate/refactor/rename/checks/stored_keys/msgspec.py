"""msgspec: a struct is encoded with the names of its fields, and perhaps of its class."""

from __future__ import annotations

import re

from migrate.index.facts import column_of, line_of
from migrate.index.file import File
from migrate.index.symbols import Symbol
from migrate.infer.values import Class
from migrate.models.msgspec import CODECS, STRUCT
from migrate.references.model import Model

_ENCODING = rf"msgspec(?:\.| import [\w\s(,]*\b)(?:{'|'.join(CODECS)})\b"


def stored_key(model: Model, file: File, symbol: Symbol) -> str | None:
    cls, bindings = Class(file, symbol.scope), file.scopes[symbol.scope].bindings.get(symbol.name)
    for defined in (Class(file, b.value) for b in bindings or () if b.kind == "class"):
        options = _options(model, defined)
        is_tagged = re.search(r"\btag(?:_field)?\s*=", options)
        if is_tagged and not any(
            file.text(k.value) for k in defined.body.keywords if k.name == "tag"
        ):
            return "the tag under which msgspec encodes this struct"
    if cls.body.kind != "class" or not model.is_field(cls, symbol.name):
        return None
    if not model.hierarchy.derives_from(cls, [STRUCT]):
        return None
    calls = (file.expr(binding.value) for binding in bindings or ())
    has_key = any(k.name == "name" for call in calls for k in getattr(call, "keywords", ()))
    if has_key or re.search(r"\barray_like\s*=\s*True", _options(model, cls)):
        return None
    is_encoded = model.search.matching(_ENCODING, model.search.files_containing("msgspec"))
    return "a key of the data that msgspec reads and writes" if is_encoded else None


def _options(model: Model, cls: Class) -> str:
    """The code of the keywords of a struct, and of those above it. Facts keep no truth values."""
    if not model.hierarchy.derives_from(cls, [STRUCT]):
        return ""
    return " ".join(
        re.split("[,)]", _code_from(model, one.file, keyword.at))[0]
        for one in model.hierarchy.ancestry(cls).classes
        for keyword in one.body.keywords
    )


def _code_from(model: Model, file: File, at: int) -> str:
    source = model.files.source(file.path)
    return source.code[source.offset(line_of(at), column_of(at)) :].partition("\n")[0]
