"""The program, with its flow graph and the references to each name: what every command asks."""

from __future__ import annotations

from migrate.flow.definitions import Definitions
from migrate.flow.graph import FlowGraph
from migrate.flow.sites import Sites
from migrate.index.index import Index
from migrate.index.search import Search
from migrate.index.symbols import Occurrence
from migrate.infer.program import Program
from migrate.references.keywords import KeywordTargets
from migrate.references.links import Links
from migrate.references.strings import Strings
from migrate.references.uses import references
from migrate.workspace.project import Project


class Model(Program):
    def __init__(
        self, project: Project, like: Index | None = None, search: Search | None = None
    ) -> None:
        super().__init__(project, like, search)
        self.sites = Sites(self)
        self.graph = FlowGraph(self, self.sites)
        self.slices = Definitions(self, self.graph)
        self.strings = Strings(self)
        self.links = Links(self)
        self.keywords = KeywordTargets(self, self.types)
        self.interprocedural_keywords = KeywordTargets(self, self.interprocedural)
        self.direct_keywords = KeywordTargets(self, self.types, is_direct=True)
        self._references: dict[str, list[Occurrence]] = {}

    def references(self, name: str) -> list[Occurrence]:
        """Every occurrence of a name in code, and in the strings that refer to code."""
        if name not in self._references:
            self._references[name] = references(self, name)
        return self._references[name]
