"""A test or a fixture must be found, and set up, as it was."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.effects.discovery import (
    conftests,
    fixture_for,
    fixture_options,
    is_collected_by_default,
    sets_tests_up,
)
from migrate.index.outline import DEFINITIONS
from migrate.refactor.move.checks.relocation import Located, Moved, Relocation
from migrate.refactor.move.checks.version import Version


def test_faults(relocation: Relocation, moved: Moved) -> Iterator[str]:
    old, new = moved.old, moved.new
    if _fixture_options(old) is not None:
        yield from _fixture_faults(relocation, moved)
    elif _is_test(old):
        before, after = relocation.before, relocation.after
        if collection(before, old.path) != collection(after, new.path):
            yield "a test moves into or out of the files that pytest collects"
        elif not any(collection(before, old.path)):
            return
        if conftests(before.model.tree, old.path) != conftests(after.model.tree, new.path):
            yield "a test moves to where another conftest.py applies"
        if sets_tests_up(old.file) or sets_tests_up(new.file):
            yield "a test moves between modules that set their tests up differently"
        yield from _asking_faults(relocation, moved)


def collection(version: Version, path: str) -> tuple[bool, bool]:
    """Whether pytest collects a file by default, and whether the project's settings may have it."""
    return is_collected_by_default(path), version.liveness.code.paths.is_collected(path)


def _is_test(one: Located) -> bool:
    is_class = one.statement.kind == "ClassDef" and one.number in one.outline.makes
    members = one.file.scopes[one.outline.body_of(one.number)].bindings if is_class else ()
    is_named = any(name.startswith(("test", "Test")) for name in one.names)
    return is_named or any(member.startswith("test") for member in members)


def _fixture_faults(relocation: Relocation, moved: Moved) -> Iterator[str]:
    """Whoever could ask for it must find it, and nobody may get it in place of another."""
    after, old, new = relocation.after, moved.old, moved.new
    name, tree = new.names[0], after.model.tree
    if {"autouse", "name", "scope", "**"} & (_fixture_options(new) or set()):
        yield "a fixture moves, and what it applies to or how long it lasts may depend on its place"
    if any(one.path != new.path for one in after.model.globals_named(name, imports=False)):
        yield f"the fixture `{name}` moves, and has a namesake"
    for path in after.model.search.files_containing(name):
        asks = any(collection(after, path)) or path.endswith("conftest.py")
        could = old.path in (path, *conftests(relocation.before.model.tree, path))
        finds = new.path in conftests(tree, path) or fixture_for(after.referents, tree, path, name)
        if asks and could and not finds:
            yield f"the fixture `{name}` moves out of the reach of {path}"
    yield from _asking_faults(relocation, moved)


def _asking_faults(relocation: Relocation, moved: Moved) -> Iterator[str]:
    new = moved.new
    lines = range(new.statement.first_line, new.statement.last_line + 1)
    asked = {p.name for s in new.file.scopes if s.first_line in lines for p in s.parameters}
    for name in sorted(asked):
        was, now = (
            fixture_for(version.referents, version.model.tree, end.path, name)
            for version, end in ((relocation.before, moved.old), (relocation.after, new))
        )
        if (was or now) and not (was and now and relocation.is_same(was, now)):
            yield f"a test moves to where `{name}` is another fixture, or none"


def _fixture_options(one: Located) -> set[str] | None:
    is_function = one.statement.kind in DEFINITIONS[:2] and one.number in one.outline.makes
    return fixture_options(one.file, one.outline.body_of(one.number)) if is_function else None
