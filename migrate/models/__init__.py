"""What Python and libraries do with names and values, as data: one file a library."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache

from migrate.models import (
    attrs,
    celery,
    click,
    django,
    factory_boy,
    fastapi,
    flask,
    hydra,
    marshmallow,
    msgspec,
    paddle,
    pydantic,
    pytest,
    ray,
    sqlalchemy,
    stdlib,
    torch,
    transformers,
    triton,
)
from migrate.models.library import LibraryModel

_LIBRARIES = (
    attrs, celery, click, django, factory_boy, fastapi, flask, hydra, marshmallow, msgspec,
    paddle, pydantic, pytest, ray, sqlalchemy, stdlib, torch, transformers, triton,
)  # fmt: skip
_ALL = [one.MODEL for one in _LIBRARIES]


def _words(pick: Callable[[LibraryModel], str]) -> frozenset[str]:
    return frozenset(word for model in _ALL for word in pick(model).split())


TRANSPARENT_DECORATORS = _words(lambda m: m.transparent_decorators)
FIELD_DECORATORS = _words(lambda m: m.field_decorators)
FIELD_BASES = _words(lambda m: m.field_bases)
KEYED_BASES = _words(lambda m: m.keyed_bases)
REPLACING_CALLS = _words(lambda m: m.replacing_calls)
COPYING_CALLS = _words(lambda m: m.copying_calls) | REPLACING_CALLS
DUMPING_CALLS = _words(lambda m: m.dumping_calls)
FIELD_LISTERS = _words(lambda m: m.field_listers)
SELF_METHODS = _words(lambda m: m.self_methods)
SETTING_BASES = _words(lambda m: m.setting_bases)
SETTING_METHODS = _words(lambda m: m.setting_methods)
DUMPING_METHODS = _words(lambda m: m.dumping_methods)
RECORD_CLASSES = _words(lambda m: m.record_classes)
CALL_ASSERTIONS = _words(lambda m: m.call_assertions)
HOLDERS = tuple(sorted(_words(lambda m: m.holders)))
IMPORTING = frozenset().union(*(model.importing for model in _ALL))
DUCK_METHODS = _words(lambda m: m.duck_methods)
KNOWN_MEMBERS = {
    base: frozenset(names.split()) for m in _ALL for base, names in m.known_members.items()
}
RELAYING_CALLS = {call: position for m in _ALL for call, position in m.relaying_calls.items()}
RELAYING_METHODS = _words(lambda m: m.relaying_methods)
CALL_METHODS = {base: method for m in _ALL for base, method in m.call_methods.items()}
MIRRORING_BASES = {b: words.split() for m in _ALL for b, words in m.mirroring_bases.items()}
_READS = {dotted: tuple(aspects.split()) for m in _ALL for dotted, aspects in m.reads.items()}
_PATTERNS = [dotted for dotted in reversed(_READS) if "*" in dotted]


@cache
def names_read(dotted: str) -> tuple[str, ...] | None:
    """The aspects that a library's class or function reads, if a model knows."""
    dotted = dotted.replace("()", "")
    while dotted and dotted not in _READS:
        fitting = (pattern for pattern in _PATTERNS if fnmatchcase(dotted, pattern))
        dotted = next(fitting, dotted.rpartition(".")[0])
    return _READS.get(dotted)


def reads_nothing(library: str) -> bool:
    """Whether models say of a whole library that a rename follows all that it reads."""
    parts = (aspects for dotted, aspects in _READS.items() if dotted.startswith(f"{library}."))
    return _READS.get(library) == () and not any(parts)


def top_package(dotted: str) -> str:
    return dotted.partition(".")[0]
