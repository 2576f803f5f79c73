"""Every edge that may reach a definition, in one place: the definite and cheap ones first."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cached_property

from migrate.index.facts import line_of
from migrate.index.outline import IMPORTS, Outline, is_special
from migrate.index.search import word_pattern
from migrate.index.symbols import MODULE_ITSELF, Symbol
from migrate.infer.values import Class, ClassObject, Function
from migrate.models import liveness
from migrate.refactor.prune.dynamic.escapes import ObjectEscapes
from migrate.refactor.prune.dynamic.module_loads import ModuleLoads
from migrate.refactor.prune.dynamic.recipients import UNKNOWN_CODE
from migrate.refactor.prune.members.members import Members
from migrate.refactor.prune.reach.code import Code
from migrate.refactor.prune.reach.edges import ApiNode, Level, ReachEdge, ReachNode, doubt_at
from migrate.refactor.prune.roots.api import ApiReach
from migrate.refactor.prune.roots.entry_points import EntryPoints
from migrate.refactor.prune.uses.documents import Documents
from migrate.refactor.prune.uses.inheritance import Inheritance
from migrate.refactor.prune.uses.names import NameUses
from migrate.refactor.prune.uses.strings import StringUses
from migrate.references.model import Model
from migrate.resolve.namespaces import module_symbol
from migrate.workspace.settings import ApiLevel
from migrate.workspace.text import decode


class ReachGraph:
    def __init__(
        self,
        model: Model,
        api: ApiLevel | None,
        named: Collection[Symbol],
        ignored: Collection[Symbol],
        retired: Collection[Symbol] = (),
    ) -> None:
        """See `Liveness` for the three kinds of symbols."""
        self._model, self._named, self._retired = model, frozenset(named), frozenset(retired)
        self._ignored = frozenset(ignored)
        modules = (s.path for s in (*named, *ignored) if s.scope == MODULE_ITSELF)
        self._doomed = frozenset(modules)
        self.once_read: set[Symbol] = set()  # by code that an earlier step has dropped
        self.code = Code(model, self._doomed)
        self.uses = NameUses(self.code)
        self.documents = Documents(model)
        self.module_loads = ModuleLoads(self.code, self.uses, self.documents)
        self.computed_names = self.module_loads.computed_names
        self.roots = EntryPoints(self.code)
        self._strings = StringUses(self.code, self.computed_names)
        self.inheritance = Inheritance(self.code)
        self.api_reach = ApiReach(self.code, self.uses, self.roots, self.inheritance, api)
        self.escapes = ObjectEscapes(self.code, self.uses, self.inheritance, self.computed_names)
        self.members = Members(self)
        self._given: dict[Class, list[ReachEdge]] = {}
        # By a symbol, and whether they are its doubts.
        self.complete: dict[tuple[Symbol, bool], list[ReachEdge]] = {}

    def container(self, node: ReachNode) -> Symbol | None:
        if isinstance(node, ApiNode) or node.scope <= 0:
            return None
        return self.code.outline(node.path).containers.get(node.scope)

    def edges(self, node: ReachNode, level: Level) -> Iterator[ReachEdge]:
        symbol = node.symbol if isinstance(node, ApiNode) else node
        if self._ignored and not self._ignored.isdisjoint((symbol, module_symbol(symbol.path))):
            return
        if isinstance(node, ApiNode):
            if not self._is_waived(symbol):
                yield from self.api_reach.edges(node)
        elif symbol.scope == MODULE_ITSELF:
            yield from self._of_module(symbol.path)
        elif self.is_retired(symbol):
            uses = self._once((symbol, False), self._definite)
            yield from (edge for edge in uses if edge.kind in ("use", "guess"))
            yield from self._obstacles(symbol) if level == Level.UNPROVEN else ()
        else:
            yield from self._once((symbol, False), self._definite)
            if level == Level.UNPROVEN:
                yield from self._once((symbol, True), self._doubts)

    def is_retired(self, symbol: Symbol) -> bool:
        return bool(self._retired) and symbol in self._retired_families

    @cached_property
    def _retired_families(self) -> set[Symbol]:
        return {one for symbol in sorted(self._retired) for one in self.members.family(symbol)}

    @cached_property
    def _named_families(self) -> set[Symbol]:
        return {one for symbol in sorted(self._named) for one in self.members.family(symbol)}

    def of_any_proof(self) -> object:
        """Work out what the doubts about any one definition will need."""
        return self.module_loads.loaders, self.code.starring(Symbol("", 0, ""))

    def prefetch(self) -> object:
        """The same for nearly all of them."""
        self.computed_names.read_all()
        return self.of_any_proof()

    def by_variable(self, symbol: Symbol) -> Iterator[ReachEdge]:
        """The edges that come first, and take no search of the project."""
        for file, index, _ in self.uses.variable_reads(symbol):
            yield from self.code.edges_at(file, index, "is used here", kind="use")

    def _once(
        self, key: tuple[Symbol, bool], find: Callable[[Symbol], Iterator[ReachEdge]]
    ) -> Iterator[ReachEdge]:
        """What is not live is asked about at each level, so a search that ends is kept."""
        if key in self.complete:
            yield from self.complete[key]
            return
        found = []
        for edge in find(key[0]):
            found.append(edge)
            yield edge
        self.complete[key] = found

    def twins(self, symbol: Symbol) -> list[Symbol]:
        """The same definition in a module's stub, or in a stub's module."""
        path = self._model.modules.twin(symbol.path)
        if path is None or self._model.files.get(path) is None:
            return []
        owner, other = self._model.files[symbol.path].owner(symbol.scope), self.code.outline(path)
        return [
            s for s in other.made if s.name == symbol.name and other.file.owner(s.scope) == owner
        ]

    def _is_waived(self, symbol: Symbol) -> bool:
        """Naming a definition waives the standing of its re-exports too."""
        if not self._named:
            return False
        if symbol in self._named or symbol.path in self._doomed:
            return True
        if self.code.is_member(symbol):
            return symbol in self._named_families
        if symbol.scope or not self.code.outline(symbol.path).imports(symbol):
            return False
        origins = self._model.origins([symbol])
        return any(one in self._named or one.path in self._doomed for one in origins)

    def _definite(self, symbol: Symbol) -> Iterator[ReachEdge]:
        code, path = self.code, symbol.path
        outline = code.outline(path)
        if code.is_local(symbol):
            yield from self._of_local(symbol)
            return
        yield from self.by_variable(symbol)
        line = outline.line(symbol)
        yield from self.roots.kept(symbol, line)
        yield from self._by_nature(outline, symbol, line)
        yield from self.roots.tests(symbol, line)
        if symbol.scope == 0:
            for file, entry, is_sure in self.uses.importers(symbol):
                if (file.path, entry.bound) != (path, symbol.name):
                    yield from code.edges_of_import(
                        file, entry, Level.LIVE if is_sure else Level.UNPROVEN
                    )
        else:
            yield from self.inheritance.overrides(symbol, line)
        for file, index, is_sure in self.uses.attribute_reads(symbol):
            if symbol.scope and self.uses.is_store(symbol, file, index):
                continue
            if is_sure:
                yield from code.edges_at(file, index, "is used here", kind="use")
            elif symbol.scope:
                reason = "may be used here, on an object whose class is not known"
                yield from code.edges_at(file, index, reason, kind="guess")
        yield from self._strings.uses(symbol)
        yield from self.documents.edges(symbol, only_definite=True)
        if not self._is_waived(symbol):
            yield from self.api_reach.standing(symbol, line)
        for twin in self.twins(symbol):
            at = code.outline(twin.path).line(twin)
            yield ReachEdge(twin, Level.LIVE, twin.path, at, "is declared here too", "use")
        yield from self.members.links(symbol) if code.is_attribute(symbol) else ()

    def _of_local(self, symbol: Symbol) -> Iterator[ReachEdge]:
        members = self.members
        yield from members.reads(symbol)
        yield from self.roots.kept(symbol, self.code.outline(symbol.path).line(symbol))
        if self._model.kind(symbol) == "parameter":
            function = members.parameters.function(symbol)
            yield from members.callers.frameworks(function)
            yield from () if self._is_waived(symbol) else members.callers.standing(function)
            yield from members.links(symbol)

    def _obstacles(self, symbol: Symbol) -> Iterator[ReachEdge]:
        """Why it could not be taken out by itself."""
        outline = self.code.outline(symbol.path)
        if self.code.is_member(symbol):
            yield from self.members.obstacles(symbol)
        elif reason := outline.why_inseparable(symbol):
            yield ReachEdge(
                None, Level.UNPROVEN, symbol.path, outline.line(symbol), reason, "demand"
            )

    def _by_nature(self, outline: Outline, symbol: Symbol, line: int) -> Iterator[ReachEdge]:
        path, paths = symbol.path, self.code.paths
        level = Level.TESTED if paths.is_test(path) else Level.LIVE
        if path in self._doomed:
            return
        if frozen := paths.frozen(path):
            yield ReachEdge(None, level, path, line, frozen)
        elif is_special(symbol.name):
            strength = Level.LIVE if symbol.scope else level
            yield ReachEdge(
                None, strength, path, line, "has a special name, which Python or tools use"
            )
        elif any(entry.module == "__future__" for entry in outline.imports(symbol)):
            yield ReachEdge(None, level, path, line, "changes how the file is compiled")
        elif reason := self.roots.framework(outline, symbol):
            yield ReachEdge(None, level, path, line, reason)
        elif symbol.scope == 0 and (reason := outline.why_inseparable(symbol)):
            yield ReachEdge(None, level, path, line, reason, "demand")
        elif (
            path.endswith(".pyi")
            and symbol in outline.made
            and not (outline.imports(symbol) or self.twins(symbol))
        ):
            if not symbol.name.startswith("_") or self._model.modules.twin(path) is None:
                yield ReachEdge(
                    None, level, path, line, "declares something that is defined elsewhere"
                )

    def _doubts(self, symbol: Symbol) -> Iterator[ReachEdge]:
        if self.code.is_member(symbol):
            yield from self.members.doubts(symbol)
            yield from self._obstacles(symbol)
        if not self.code.is_local(symbol):
            yield from self._doubts_about_name(symbol)

    def _doubts_about_name(self, symbol: Symbol) -> Iterator[ReachEdge]:
        code, path = self.code, symbol.path
        outline = code.outline(path)
        line = outline.line(symbol)
        if path not in self._doomed:
            yield from () if code.is_member(symbol) else self._obstacles(symbol)
            for reason in filter(None, self._own_doubts(outline, symbol)):
                yield doubt_at(path, line, reason)
            yield from self.module_loads.implicit_access.as_data(path)
            yield from self.module_loads.implicit_access.as_own_text(outline.file)
        if symbol.scope == 0:
            yield from self._type_comments(symbol)
        is_tool = self.roots.is_tool(outline, symbol)
        if not is_tool:
            yield from self._unparsed(symbol)
        if is_tool or self._is_for_own_use(outline, symbol):
            # Others take such a name from where it is defined, unless they patch this file's.
            yield from self.computed_names.edges(symbol)
            is_module = is_tool and not any(entry.name for entry in outline.imports(symbol))
            is_open = not is_module or self._looks_up_own_names(outline)
            yield from self._strings.doubts(symbol, within=[path] if is_open else [])
            if not is_tool:
                yield from self.roots.conventions(symbol, line)
                yield from () if symbol.name.startswith("_") else self.module_loads.opened(path)
            return
        yield from self._strings.doubts(symbol)
        yield from self.documents.edges(symbol, only_definite=False)
        yield from self.computed_names.edges(symbol)
        for body in outline.bodies(symbol, "class"):
            yield from self.inheritance.as_subclass(Class(outline.file, body))
        if symbol.scope:
            yield from self.inheritance.doubts(symbol, line)
            yield from self.escapes.edges(symbol)
            if not symbol.name.startswith("_"):
                yield from self._named_to_others(Class(outline.file, symbol.scope))
                yield from self._of_picked_class(symbol)
            return
        yield from self.roots.conventions(symbol, line)
        yield from self.module_loads.implicit_access.to_name(symbol, line)
        modules = [path, *(file.path for file in code.starring(symbol))]
        for file, index, is_sure in self.uses.attribute_reads(symbol):
            if not is_sure:
                if not any(map(self.module_loads.may_be_value, modules)):
                    break
                reason = "may be used here, on an object that could be its module"
                yield from code.edges_at(file, index, reason, Level.UNPROVEN, "guess")
        if not symbol.name.startswith("_"):
            for module in modules:
                yield from self.module_loads.opened(module)

    def _looks_up_own_names(self, outline: Outline) -> bool:
        sites = self._model.sites.of(["table", "evaluate"], [outline.file.path])
        facts = outline.file.facts
        return bool(sites) or not facts.names.keys().isdisjoint(("__all__", "eval", "exec"))

    def _is_for_own_use(self, outline: Outline, symbol: Symbol) -> bool:
        """Whether an import is read by its own file, which is no package and is not starred."""
        is_plain = "__init__." not in symbol.path and not self.code.starring(symbol)
        is_read = symbol.name in outline.file.facts.names or symbol in self.once_read
        return is_plain and outline.is_import(symbol) and is_read

    def _named_to_others(self, cls: Class) -> list[ReachEdge]:
        """Whoever is given a class or its object by name may use any public member."""
        if cls not in self._given:
            found = self._given[cls] = []
            reason = f"may be used by whatever is given `{cls.body.name}` by name here"
            for symbol in dict.fromkeys(self.escapes.globals_of(cls)):
                if symbol.scope or not symbol.name:
                    continue
                line = self.code.outline(symbol.path).line(symbol)
                edges = [
                    *self.module_loads.named(symbol.path),
                    *self.roots.conventions(symbol, line),
                ]
                for alias in self.uses.aliases(symbol):
                    edges += [*self._strings.paths(alias), *self.documents.paths(alias)]
                found += (edge._replace(level=Level.UNPROVEN, reason=reason) for edge in edges)
        return self._given[cls]

    def _of_picked_class(self, member: Symbol) -> Iterator[ReachEdge]:
        """The objects of a class that is picked by a computed name cannot be followed."""
        owner = self.container(member)
        if (
            owner
            and not owner.scope
            and (reason := self.escapes.asked_by(UNKNOWN_CODE, member.name))
        ):
            opened = () if owner.name.startswith("_") else self.module_loads.opened(owner.path)
            for edge in (*self.computed_names.edges(owner), *opened):
                yield edge._replace(reason=f"{reason}, as `{owner.name}` {edge.reason}")

    def _own_doubts(self, outline: Outline, symbol: Symbol) -> Iterator[str]:
        """Why a definition would stay even if no other code named it. Some are empty."""
        for number in outline.made.get(symbol, ()):
            if outline.statements[number].kind not in IMPORTS:
                yield self.code.effect_of(outline, number)
        for body in outline.bodies(symbol):
            decorator = self.code.effects.unknown_decorator(outline.file, body)
            if decorator in liveness.MEMBER_DECORATORS:
                yield f"may be called through its decorator `{decorator}`"

    def _runs_commands(self, outline: Outline) -> bool:
        return any(
            statement.scope == 0 and statement.kind == "Expr" and self.code.effect_of(outline, n)
            for n, statement in enumerate(outline.statements)
        )

    def _by_its_decorators(self, outline: Outline) -> Iterator[ReachEdge]:
        """A library that is handed definitions, such as tasks, may find their file by itself."""
        file, model = outline.file, self._model
        for symbol in (one for one in outline.made if one.scope == 0):
            for body in outline.bodies(symbol):
                names = zip(file.scopes[body].decorators, model.decorators(file, body), strict=True)
                for index, name in names:
                    values = model.types.value(file, getattr(file.expr(index), "func", index))
                    is_own = values and all(isinstance(v, Function | ClassObject) for v in values)
                    if not (is_own or self.code.effects.is_harmless_decorator(file, body, index)):
                        reason = f"may be loaded by whatever `{name}` hands `{symbol.name}` to"
                        yield doubt_at(file.path, file.line(index), reason)

    def _type_comments(self, symbol: Symbol) -> Iterator[ReachEdge]:
        if line := self.code.type_comments(symbol.path).get(symbol.name):
            yield doubt_at(symbol.path, line, "is named by this type comment")

    def _unparsed(self, symbol: Symbol) -> Iterator[ReachEdge]:
        name = symbol.name
        files, tree = self._model.files, self._model.tree
        paths = self._model.search.files_containing(name)
        if not files.failures and files.are_parsed(paths):
            return
        if self.code.outline(symbol.path).is_import(symbol) and symbol.scope == 0:
            # A file that takes an import from a module names that module, or one that stars it.
            modules = [symbol.path, *(file.path for file in self.code.starring(symbol))]
            if not any(any(self._model.slices.module(module)) for module in modules):
                stems = (module_symbol(module).name for module in modules)
                naming = {p for stem in stems for p in self._model.search.files_containing(stem)}
                paths = [path for path in paths if path in naming]
        files.load(paths)
        for path in filter(files.failures.__contains__, paths) if files.failures else ():
            text = "" if tree.is_oversized(path) else decode(tree.read(path), python=True).text
            found = word_pattern(name).search(text)
            line = text.count("\n", 0, found.start()) + 1 if found else 0
            reason = f"is named in a file that does not parse ({files.failures[path]})"
            yield doubt_at(path, line, reason)

    def _of_module(self, path: str) -> Iterator[ReachEdge]:
        """What may import or run a module."""
        code, model = self.code, self._model
        outline, stem = code.outline(path), model.modules.name(path).rpartition(".")[2]
        is_imported = False
        for file, entry, _ in self.uses.module_importers(path):
            if file.path != path:
                is_imported = True
                yield from code.edges_of_import(file, entry, Level.LIVE)
                is_judged = entry.scope == 0 and file.path not in self._doomed
                if is_judged and code.import_effects.has_effect(file.path, entry):
                    at = line_of(entry.at)
                    yield ReachEdge(
                        None, Level.LIVE, file.path, at, "is imported here, to some effect"
                    )
        is_script = (
            stem in ("__main__", "setup")
            or not path.endswith(".py")
            or model.tree.read(path).startswith(b"#!")
            or any(outline.is_script_code(n) for n in range(len(outline.statements)))
        )
        if frozen := code.paths.frozen(path):
            yield ReachEdge(None, Level.LIVE, path, 0, frozen)
        if is_script:
            yield ReachEdge(None, Level.LIVE, path, 0, "is a script")
        elif "." not in model.modules.name(path) and self._runs_commands(outline):
            yield doubt_at(path, 0, "may be a script, as it runs code at its top")
        if code.paths.is_collected(path):
            yield ReachEdge(None, Level.TESTED, path, 0, "is found by the test runner")
        elif not is_imported:
            yield from self._by_its_decorators(outline)
        if path not in self._doomed and self.api_reach.is_api_module(path):
            yield ReachEdge(None, Level.LIVE, path, 0, "is API, as a public module", "api")
        if self.roots.is_read_by_framework(path):
            yield doubt_at(path, 0, "may be loaded by a framework")
        yield from self.module_loads.loaded(path)
        yield from () if path in self._doomed else self.module_loads.implicit_access.as_data(path)
        yield from self.module_loads.mentions(path)
        yield from self._unparsed(module_symbol(path))
