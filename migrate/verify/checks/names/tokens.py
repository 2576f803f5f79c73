"""Comparing the names and strings of two statements that have the same shape."""

from __future__ import annotations

import ast
import re
from typing import Any

from migrate.index.file import BindingId
from migrate.index.symbols import Symbol
from migrate.refactor.aliases.find import Alias
from migrate.refactor.rename.select.assigned_globals import set_from_outside
from migrate.resolve.referents import Origin, Referent
from migrate.verify.align.alignment import Pair
from migrate.verify.align.skeletons import (
    DEFINITIONS,
    DottedName,
    Identifier,
    StringLiteral,
    Token,
    bound_by,
    dotted,
)
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.change import FINISH, Change, Swap, SwapRole, TextChange
from migrate.verify.checks.names.copies import check_copies
from migrate.verify.checks.names.module_arguments import follows_member
from migrate.verify.side import Side

_FEATURE_TEST = re.compile(
    r"\b(?:hasattr|platform|\w*version\w*|\w*WINDOWS)\b|[\"'](?:nt|posix)[\"']"
)


class TokenComparer:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._regrouped = {(p.old.block.owner, old.id) for old, (p, _) in change.regrouped.items()}

    def compare(self, pair: Pair, old: Token, new: Token) -> None:
        if isinstance(old, StringLiteral) and isinstance(new, StringLiteral):
            if old.value != new.value:
                self._change.texts.append(TextChange(old, new, pair))
        elif isinstance(old, DottedName) and old.nodes[0] in self._change.regrouped:
            assert isinstance(new, DottedName)
            for node, was, now in zip(old.nodes[1:], old.names[1:], new.names[1:], strict=True):
                self.swap(pair, node, was, now, "member")
        elif (site := bound_by(old)) is not None and bound_by(new) is not None:
            self._compare_bindings(pair, old, new)
            self.swap(pair, site, old.value, new.value, "definition")
        elif isinstance(old, DottedName) and isinstance(new, DottedName):
            if not self.is_undisturbed(pair, old, new):
                self._compare_chains(pair, old, new)
        elif isinstance(old, Identifier) and old.value != new.value:
            is_scoping = isinstance(old.node, ast.Global | ast.Nonlocal)
            self.swap(pair, old.node, old.value, new.value, "variable" if is_scoping else "member")

    def is_undisturbed(self, pair: Pair, old: DottedName, new: DottedName) -> bool:
        """Most names are told to be unchanged without reading the modules that they come from."""
        change, name = self._change, old.names[0]
        if old.names != new.names or not change.disturbed.isdisjoint(old.names):
            return False
        before = change.base.variables(pair.old.file, old.nodes[0], name)
        after = change.head.variables(pair.new.file, new.nodes[0], name)
        return (
            len(before) == len(after) == 1
            and change.is_bound_alike(before[0], after[0])
            and _bound_later(change.base, pair.old.file, old.nodes[0], before[0])
            == _bound_later(change.head, pair.new.file, new.nodes[0], after[0])
        )

    def referents(self, pair: Pair, old: DottedName, new: DottedName) -> tuple[Referent, Referent]:
        change = self._change
        return change.base.referent(pair.old.file, old), change.head.referent(pair.new.file, new)

    def is_shown_elsewhere(
        self, pair: Pair, old: DottedName, new: DottedName, before: Referent, after: Referent
    ) -> bool:
        """Whether a use only follows a binding that is left over, so that reading that will do."""
        change = self._change
        if old.names != new.names and not self._is_renamed_to(before, new):
            return False
        homes = {pair.new.file.path, *(change.new_path(b.symbol.path) for b in before.bindings)}
        near = Referent(tuple(b for b in after.bindings if b.symbol.path in homes))
        is_tied = not set(change.carried(before)).isdisjoint(change.identities(after))
        return change.is_unsettled(before, after if is_tied else near)

    def corresponds(
        self, old: DottedName, new: DottedName, before: Referent, after: Referent
    ) -> bool:
        """Whether the chains reach the same thing, and then take as many attributes of it."""
        rest, new_rest = old.names[before.length :], new.names[after.length :]
        if self._change.is_same(before, after):
            return len(rest) == len(new_rest)
        library_name = before.library_name(old.names)
        return bool(library_name) and library_name == after.library_name(new.names)

    def swap(
        self,
        pair: Pair,
        node: Any,
        old: str,
        new: str,
        role: SwapRole,
    ) -> None:
        if old != new:
            offset = _offset(pair.old, node, old)
            self._change.swaps.append(Swap(pair.old.file, offset, old, new, role, pair))

    def swap_along(
        self, pair: Pair, old: DottedName, new: DottedName, before: Referent, role: SwapRole
    ) -> None:
        """Record the names that differ in two chains that correspond."""
        is_external = bool(before.origin and before.origin.kind == "external")
        for back in range(1, min(len(old.names), len(new.names)) + 1):
            is_member = len(old.names) - back >= before.length
            if is_member or not is_external:
                node, kind = old.nodes[-back], role if is_member else "variable"
                self.swap(pair, node, old.names[-back], new.names[-back], kind)

    def _compare_bindings(self, pair: Pair, old: Token, new: Token) -> None:
        change, base, head = self._change, self._change.base, self._change.head
        was, now = (
            (pair.old.file, bound_by(old), old.value),
            (pair.new.file, bound_by(new), new.value),
        )
        variables = [*base.variables(*was)[:1], *head.variables(*now)[:1]]
        if old.value == new.value and len(variables) == 2 and change.is_bound_alike(*variables):
            return
        if isinstance(old, Identifier) and (pair.old, old.value) in self._regrouped:
            return
        before, after = base.referent_of_variable(*was), head.referent_of_variable(*now)
        # Another binding may have gone as dead. If the variable is read, that read is checked.
        kept = tuple(s for s in _made_in(pair.old.file, before) if not change.is_gone(s))
        own = _made_in(pair.new.file, after)
        is_field = isinstance(pair.old.node, ast.AnnAssign) and not pair.old.node.value
        if is_field or change.is_unsettled(before, after):
            return
        if not change.is_same(Referent(kept), Referent(own)):
            split = len(own) < len(kept)
            message = (
                f"`{new.value}` is no longer the same variable as the other `{old.value}`"
                if split
                else f"`{new.value}` is also bound elsewhere in this scope, so two variables merge"
            )
            others = change.identities(Referent(own))
            related = [
                (pair.new.file.place(site), "bound here")
                for site in others
                if isinstance(site, ast.AST) and site is not bound_by(new) and not split
            ]
            way_out = FINISH if split else "Choose another name."
            change.flag("rebound", pair.new.place, message, way_out, related=related[:3])

    def _compare_chains(self, pair: Pair, old: DottedName, new: DottedName) -> None:
        change = self._change
        before, after = self.referents(pair, old, new)
        place = pair.new.file.place(new.nodes[0])
        if old.names != new.names and self._is_set_from_outside(old, new, before, after):
            for node, was, now in zip(old.nodes, old.names, new.names, strict=True):
                self.swap(pair, node, was, now, "member")
            return
        if not self.corresponds(old, new, before, after):
            is_followed = follows_member(change, pair, old, before, after)
            if not (is_followed or self.is_shown_elsewhere(pair, old, new, before, after)):
                self.report_mismatch(pair, old, new, before, after)
            return
        self.swap_along(pair, old, new, before, "member")
        is_stub = pair.new.file.path.endswith(".pyi")
        name = ".".join(new.names[: after.length])
        if after.typing_only and not before.typing_only and not is_stub:
            change.flag("import", place, f"`{name}` is now imported only for type checkers")
        elif after.too_early and not before.too_early and not is_stub:
            change.flag("order", place, f"`{name}` is now read before it is bound")
        elif after.unloaded and not before.unloaded:
            change.flag("import", place, f"nothing here imports {after.unloaded}", "Import it.")
        elif old.names != new.names and self._lacks_submodule(pair, new, before, after):
            change.flag("import", place, f"nothing here imports the module of `{new.value}`")
        elif _is_fetched_early(pair.new, before, after):
            message = f"`{name}` was asked for under a condition, and is now imported without it"
            change.flag("import", place, message, "Keep the form of the import.")
        check_copies(change, place, name, before, after)

    def _is_set_from_outside(
        self, old: DottedName, new: DottedName, before: Referent, after: Referent
    ) -> bool:
        """No statement binds such a variable, so the replay of the rename has to vouch for it."""
        change, first, second = self._change, before.origin, after.origin
        if not (first and second and before.variable and after.variable) or first in change.linked:
            return False
        if first.kind != second.kind or first.kind not in ("unbound", "missing"):
            return False
        return (
            (len(old.names), before.length) == (len(new.names), after.length)
            and change.new_path(before.variable.path) == after.variable.path
            and first.name.rpartition(".")[0] == second.name.rpartition(".")[0]
            and bool(
                set_from_outside(
                    change.base.model, change.base.model.references(before.variable.name)
                )
            )
        )

    def report_mismatch(
        self, pair: Pair, old: DottedName, new: DottedName, before: Referent, after: Referent
    ) -> None:
        change = self._change
        place = pair.new.file.place(new.nodes[0])
        if old.names != new.names and not self._is_renamed_to(before, new):
            message = f"`{old.value}` became `{new.value}`, which is something else"
            change.flag("changed", pair, message)
            return
        name = ".".join(old.names[: before.length])
        if gone := change.base.statements(Referent(tuple(filter(change.is_gone, before.sources)))):
            related = [(place, "is still used here")]
            message = f"`{name}` is removed, but {place} still uses it"
            where = change.new_place(gone[0].place)
            change.flag("not-dead", where, message, "Keep it, or remove that use.", related=related)
            change.unsettled.add(gone[0])
        elif now := self._new_name(before, old.names[before.length - 1]):
            aliases = filter(None, map(change.aliased.get, change.base.statements(before)))
            if any(self._is_served(alias, pair, old, before) for alias in aliases):
                change.flag("deprecated-use", place, f"`{name}` now warns", FINISH, level="warning")
            else:
                change.flag("stale-use", place, f"`{name}` is now `{now}`", FINISH)
        else:
            was, now = _describe(change.base, before), _describe(change.head, after)
            if old.names == new.names and before.length > after.length:
                now = "undefined"
            message = f"`{new.value}` was {was}, and is now {now}"
            change.flag("rebound", place, message, "Make it refer to the same thing as before.")

    def _is_served(self, alias: Alias, pair: Pair, use: DottedName, referent: Referent) -> bool:
        """Whether a use of the old name gets from the alias what it got from the definition."""
        node = use.nodes[referent.length - 1]
        if not isinstance(node.ctx, ast.Load):
            return False
        is_wrapper = not alias.own and alias.kind != "name"
        if is_wrapper and not any(
            getattr(n, "func", None) is node for n in ast.walk(pair.old.node)
        ):
            return False  # it is another object, with none of the attributes
        change = self._change
        for path, _, name in referent.route:
            if f"{change.head.modules.name(change.new_path(path))}.{name}" in change.aliased_paths:
                break
            module = change.head.model.files.get(change.new_path(path))
            if not module or not (module.stars or name in module.scopes[0].bindings):
                return False  # a module on the way no longer passes the old name on
        if referent.length > 1:
            return True
        file = change.base.indexed(pair.old.file)
        if pair.new.file.path == alias.path:  # a module's own code does not ask its `__getattr__`
            read = change.base.read_at(pair.old.file, node) or 0
            return is_wrapper and not file.runs_with(file.scope_of(read), 0)
        variables = change.base.variables(pair.old.file, node, use.names[0])
        return alias.own or is_wrapper or any(map(change.base.model.exists, variables))

    def _new_name(self, referent: Referent, old: str) -> str:
        names = (_name_of(site) for site in self._change.carried(referent))
        is_own = any(binding.symbol.name == old for binding in referent.bindings)
        return next((name for name in names if name and name != old and is_own), "")

    def _is_renamed_to(self, referent: Referent, new: DottedName) -> bool:
        return any(_name_of(site) in new.names for site in self._change.carried(referent))

    def _lacks_submodule(
        self, pair: Pair, new: DottedName, before: Referent, after: Referent
    ) -> bool:
        """`from xml import dom` loads a module that `import xml` does not."""
        first, second = before.origin, after.origin
        if not (first and second and first.kind == "external" and first.name != second.name):
            return False
        head = self._change.head
        loaded = [
            ".".join(filter(None, (getattr(entry.node, "module", ""), entry.alias.name))) + "."
            for entry in pair.new.file.imports
        ]
        parts = first.name.split(".")
        for count in range(second.name.count(".") + 2, len(parts) + 1):
            module, name = ".".join(parts[: count - 1]), parts[count - 1]
            is_loaded = any(other.startswith(f"{module}.{name}.") for other in loaded)
            folders = (folder.joinpath(*parts[:count]) for folder in head.project.libraries)
            is_module = any(f.is_dir() or f.with_suffix(".py").exists() for f in folders)
            is_known = head.model.library.is_installed(parts[0])
            if not is_loaded and (is_module or (not is_known and count < len(parts))):
                return True
        return False


def _bound_later(side: Side, file: ParsedFile, node: ast.AST, variable: Symbol) -> list[bool]:
    """For a read in line with its variable's scope, which of the bindings come after it."""
    indexed, read = side.indexed(file), side.read_at(file, node)
    if read is None or not indexed.runs_with(indexed.scope_of(read), variable.scope):
        return []
    return [b.since > read for b in indexed.bindings_of(variable.name, variable.scope)]


def _is_fetched_early(use: StatementNode, before: Referent, after: Referent) -> bool:
    """Whether `library.name` became an import of the name, where the library may not have it."""
    first, second = before.origin, after.origin
    if not (first and second and first.kind == "external" and len(first.name) < len(second.name)):
        return False
    around: StatementNode | None = use
    while around and not isinstance(around.node, DEFINITIONS):
        caught = (dotted(handler.type) for handler in getattr(around.node, "handlers", ()))
        test = around.file.text(around.node.test) if isinstance(around.node, ast.If) else ""
        if "AttributeError" in caught or _FEATURE_TEST.search(test):
            return True
        around = around.block.parent
    return False


def _made_in(file: ParsedFile, referent: Referent) -> tuple[BindingId, ...]:
    return tuple(binding for binding in referent.bindings if binding.symbol.path == file.path)


def _offset(statement: StatementNode, node: Any, name: str) -> int:
    file = statement.file
    start, end = file.span(node)
    if isinstance(node, ast.Attribute):
        return end - len(file.code[start:end].rpartition(".")[2].split()[-1])  # in any normal form
    if isinstance(node, ast.Name | ast.arg | ast.keyword):
        return start
    lead = r"(?:def|class)[\s\\]+" if isinstance(node, DEFINITIONS) else ""
    lead = r"as[\s\\]+" if isinstance(node, ast.ExceptHandler) else lead
    tail = r"\s*=" if isinstance(node, ast.MatchClass) else r"\b"
    found = re.compile(rf"\b{lead}({re.escape(name)}){tail}").search(file.code, start, end)
    return found.start(1) if found else start


def _name_of(site: object) -> str:
    names = (getattr(site, field, None) for field in ("id", "arg", "name"))
    return (
        next((name for name in names if isinstance(name, str)), "")
        if isinstance(site, ast.AST)
        else ""
    )


def _describe(side: Side, referent: Referent) -> str:
    def one(source: BindingId | Origin) -> str:
        if isinstance(source, BindingId):
            return f"bound at {side.model.place(source.symbol.path, source.at)}"
        if source.kind == "unbound":
            return "a builtin" if referent.variable is None else "undefined"
        return "undefined" if source.kind == "missing" else source.name

    described = " and ".join(dict.fromkeys(map(one, referent.sources[:3]))) or "undefined"
    return described + ", if a star brings it" * referent.may_lack
