"""The keys of JSON, YAML, TOML, INI and `.env` files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

KeyPath = tuple[str | int, ...]  # from the top; a number is a position in a list

_FORMAT = re.compile(
    r"(?i)\.(json[l5c]?|ya?ml|toml|ini|cfg|conf|properties|env)"
    r"(?:\.(?:example|sample|template|dist|in|j2))?$|(?:^|/)\.(env)\.[\w.-]+$"
)
_KEY_BEFORE = re.compile(r"""(?:^|[{,\[])\s*(?:- +|export +)*(?:[\w"'-]+\.)*["']?\Z""")
_KEY_AFTER = re.compile(r"""["']?(?:\.[\w"'-]+)*\s*[:=]""")
_TABLE_BEFORE = re.compile(r"""^\s*\[+[\w."'-]*\Z""")
_MARK = "xmarkedx"
_SETTING = re.compile(r"(?m)^(?:\[([^\]\r\n]*)\]|([ \t]*)(?:export +)?([\w.-]+)[ \t]*[=:])")


class ConfigurationError(Exception):
    """The text does not parse."""


def format_of(path: str) -> str:
    """Such as "json" or "yml". Empty for any other kind of file."""
    found = _FORMAT.search(path)
    return (found[1] or found[2]).lower() if found else ""


def is_key(before: str, after: str) -> bool:
    """Whether a word is a key or a table's name, going by the rest of its line."""
    is_set = _KEY_BEFORE.search(before) and _KEY_AFTER.match(after)
    return bool(is_set or _TABLE_BEFORE.match(before))


def key_paths(path: str, text: str) -> list[KeyPath]:
    """Every key in order, also one that is set twice. One that is no string ends in its type."""
    kind = format_of(path)
    try:
        if kind.startswith("json"):
            import json

            documents = filter(str.strip, text.split("\n")) if kind == "jsonl" else [text]
            return [*_below([json.loads(one, object_pairs_hook=tuple) for one in documents], ())]
        if kind == "toml":
            import tomllib

            return [*_below(tomllib.loads(text), ())]
        return _in_yaml(text) if kind in ("yaml", "yml") else [*_in_lines(text)]
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(str(error)) from None


def key_at(path: str, text: str, offset: int) -> KeyPath:
    """The key that has a letter at an offset, with the tables above it. Empty if none has."""
    marked = key_paths(path, text[:offset] + _MARK + text[offset:]) if format_of(path) else []
    return next((keys for keys in marked if _MARK in str(keys[-1])), ())


def _below(value: object, above: KeyPath) -> Iterator[KeyPath]:
    if isinstance(value, list):
        for number, item in enumerate(value):
            yield from _below(item, (*above, number))
    elif isinstance(value, tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else value:
            yield (*above, key)
            yield from _below(item, (*above, key))


def _in_yaml(text: str) -> list[KeyPath]:
    """Nothing is constructed, so unknown tags do no harm. Merged keys count as a table's own."""
    import yaml

    seen: set[int] = set()

    def pairs(node: Any, merging: frozenset[int]) -> Iterable[tuple[Any, Any]]:
        for key, value in node.value:
            if not key.tag.endswith(":merge"):
                yield key, value
                continue
            for one in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if isinstance(one, yaml.MappingNode) and id(one) not in merging:
                    yield from pairs(one, merging | {id(one)})

    def plain(node: Any) -> object:
        if id(node) in seen or isinstance(node, yaml.ScalarNode):
            return None
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            return [*map(plain, node.value)]
        return tuple((named(key), plain(value)) for key, value in pairs(node, frozenset()))

    def named(key: Any) -> str:
        kind = key.tag.rpartition(":")[2]
        return str(key.value) if kind == "str" else f"{key.value}:{kind}"

    try:
        return [*_below([*map(plain, yaml.compose_all(text, yaml.SafeLoader))], ())]
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


def _in_lines(text: str) -> Iterator[KeyPath]:
    """`configparser` takes no notice of case in a section's keys."""
    section: KeyPath = ()
    for found in _SETTING.finditer(text):
        if found[1] is not None:
            yield (section := (found[1],))
        else:
            yield (*section, found[3].lower() if section else found[3])
