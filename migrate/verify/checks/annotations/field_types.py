"""Whether any code looks at the types of a dataclass's fields, beyond making the class."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from migrate.flow.graph import Step
from migrate.index.file import File
from migrate.index.search import word_pattern
from migrate.infer.calls import calls_of
from migrate.infer.values import Class
from migrate.verify.align.skeletons import FUNCTIONS
from migrate.verify.align.statements import StatementNode
from migrate.verify.checks.introspection import ANNOTATIONS, Introspection
from migrate.verify.side import Side

_TRAIT = replace(
    ANNOTATIONS,
    libraries=ANNOTATIONS.libraries.replace("|dataclass", ""),
    idle=r"dataclasses\.(?:dataclass|field|fields|asdict|astuple|replace|is_dataclass)",
)


class FieldTypes:
    def __init__(self, side: Side) -> None:
        self._side, self._introspection = side, Introspection(side, _TRAIT)
        self._read: dict[StatementNode, bool] = {}

    def are_read(self, cls: StatementNode) -> bool:
        """What reads one class's types goes on to its bases, and to the classes of its fields."""
        if cls not in self._read:
            found = [cls]
            for one in found:
                found += {user for user in self._users(one) if user not in found}
            self._read[cls] = self._has_reader or any(map(self._is_read, found))
        return self._read[cls]

    @cached_property
    def _has_reader(self) -> bool:
        """Such code often gets its classes from tables or from other types, untraced."""
        search = self._side.model.search
        listing = search.matching(r"fields(?:\(|__)")
        typed = search.matching(r"\.type\b|[\"']type[\"']\)", listing)
        if typed or search.matching("get_type_hints") or search.files_containing("__annotations__"):
            return True
        model = self._side.model
        lists = (step for file in model.files.load(listing) for step in _lists_of_fields(file))
        return any(
            use.how == "lost" or (use.how == "receiver" and use.file.last_name(use.by) == "type")
            for use in model.flow.uses(lists)
        )

    def _is_read(self, user: StatementNode) -> bool:
        if not isinstance(user.node, (ast.ClassDef, *FUNCTIONS)):
            return True  # a type alias, which is not followed
        if self._introspection.of_definition(user):
            return True
        if isinstance(user.node, FUNCTIONS):
            return False
        model = self._side.model
        cls = Class(model.files[user.file.path], self._side.body_of(user))
        return any(map(self._introspection.looks_at, model.flow.instances(cls)))

    def _users(self, cls: StatementNode) -> Iterator[StatementNode]:
        """The definitions that have a class as a base, or in an annotation."""
        if not isinstance(cls.node, ast.ClassDef):
            return
        word = word_pattern(cls.node.name)
        for file in map(self._side.file, self._side.model.search.files_containing(cls.node.name)):
            for block in file.body.walk() if file else ():
                for statement in block.statements:
                    node, owner = statement.node, block.owner
                    types = [*statement.skeleton.annotations, *getattr(node, "bases", ())]
                    is_alias = statement.target and not owner and _is_type(node.value)
                    types += [node.value] if is_alias else []
                    if not any(one and word.search(block.file.text(one)) for one in types):
                        continue
                    if is_alias or isinstance(node, (ast.ClassDef, *FUNCTIONS)):
                        yield statement
                    elif owner and isinstance(owner.node, ast.ClassDef):
                        yield owner


def _lists_of_fields(file: File) -> Iterator[Step]:
    names, attributes = file.facts.names, file.facts.attributes
    for mention in (*names.get("fields", ()), *attributes.get("fields", ())):
        yield from (Step(file, call, ("item",)) for call in calls_of(file, mention))
    yield from (
        Step(file, table, ("value",)) for table in attributes.get("__dataclass_fields__", ())
    )


def _is_type(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Name | ast.Attribute | ast.Subscript | ast.BinOp)
