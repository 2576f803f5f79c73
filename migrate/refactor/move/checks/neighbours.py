"""Two strings that stand together may be a module and one of its names."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.index.facts import Call, Mapping, children
from migrate.index.file import File


def neighbours(file: File, index: int) -> Iterator[int]:
    """What stands in one call, tuple or entry of a table with an expression, or with its list."""
    for held in (index, *file.parents(index)):
        for user in map(file.exprs.__getitem__, file.parents(held)):
            if type(user) is Mapping:
                pairs = zip(user.keys, user.values, strict=True)
                yield from (
                    one for pair in pairs if held in pair for one in pair if one is not None
                )
            elif held == index or type(user) is Call:
                yield from children(user)
