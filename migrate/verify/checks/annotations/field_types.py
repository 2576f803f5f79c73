"""Whether any code looks at the field types of a dataclass or a named tuple, beyond making it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from migrate.flow.nodes import ITEM, VALUE, Node, attribute_taken
from migrate.index.search import word_pattern
from migrate.verify.align.skeletons import FUNCTIONS
from migrate.verify.align.statements import StatementNode
from migrate.verify.checks.introspection import Introspection
from migrate.verify.checks.readers import ANNOTATIONS, direct_readers
from migrate.verify.side import Side

_FIELD_TYPES = replace(
    ANNOTATIONS,
    libraries=ANNOTATIONS.libraries.replace("|dataclass", ""),
    idle=r"dataclasses\.(?:dataclass|field|fields|asdict|astuple|replace|is_dataclass)"
    r"|typing\.NamedTuple",
)


class FieldTypes:
    def __init__(self, side: Side) -> None:
        self._side, self._introspection = side, Introspection(side, _FIELD_TYPES)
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
        model = self._side.model
        if any(direct_readers(model, ANNOTATIONS)):
            return True
        tables = model.sites.of(["table"], model.search.files_containing("__dataclass_fields__"))
        fields = [Node(site.file, site.expr, (ITEM,)) for site in model.sites.of(["fields"])]
        fields += (
            Node(site.file, site.expr, (VALUE,))
            for site in tables
            if site.file.last_name(site.expr) == "__dataclass_fields__"
        )
        slices = (model.graph.forward([start]) for start in fields)
        return any(one.escapes or "type" in map(attribute_taken, one.sinks) for one in slices)

    def _is_read(self, user: StatementNode) -> bool:
        if not isinstance(user.node, (ast.ClassDef, *FUNCTIONS)):
            return True  # a type alias, which is not followed
        if self._introspection.of_definition(user):
            return True
        return isinstance(user.node, ast.ClassDef) and self._introspection.of_objects(user)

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


def _is_type(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Name | ast.Attribute | ast.Subscript | ast.BinOp)
