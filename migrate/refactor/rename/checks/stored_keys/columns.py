"""What object-relational mappers share: a column that has a name of its own."""

from __future__ import annotations

import re

from migrate.findings import Place
from migrate.index.file import File
from migrate.references.model import Model


def column_key(model: Model, name: str, file: File, title: int | None) -> str | None:
    """`title` is the string that names the column, if the attribute does not."""
    if title is None or not file.text(title):
        return "a column in the database"
    if place := _spelled_elsewhere(model, name, (file, title)):
        return f"a field that a query or a migration may spell, as at {place}"
    return None


def _spelled_elsewhere(model: Model, name: str, title: tuple[File, int]) -> Place | None:
    """A keyword or a string that cannot follow the field: `filter(size__gt=1)`, `"-size"`."""
    found = model.references(name)
    for one in found:
        if one.role == "keyword" and (one.target.outside or not one.target.symbols):
            return model.place(one.path, one.at)
    following = {(one.path, one.expr) for one in found if one.role == "text"}
    part = re.compile(rf"(?:(?<!\w)|(?<=__)|(?<=get_)|(?<=_by_)){name}(?:(?!\w)|__|_display)")
    for file in model.files.load(model.search.files_with_text(name)):
        derived = (*file.facts.keywords.items(), *file.facts.attributes.items())
        spots = [uses[0] for word, uses in derived if word != name and part.search(word)]
        spots += [
            index
            for index in file.facts.texts
            if getattr(file.exprs[index], "role", "") == "data"
            and part.search(file.text(index) or "")
            and (file, index) != title
            and (file.path, index) not in following
        ]
        if spots:
            return Place(file.path, file.line(spots[0]))
    return None
