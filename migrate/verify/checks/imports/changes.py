"""Imports may be sorted, dropped and redirected, as long as the same effects happen in order."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence

from migrate.findings import Place
from migrate.index.symbols import Symbol
from migrate.models.liveness import LOUD_MODULES
from migrate.refactor.move.checks.imports import cycle_starts
from migrate.resolve.referents import Origin
from migrate.verify.align.statements import Block, ImportNode, ParsedFile, StatementNode
from migrate.verify.change import Change
from migrate.verify.checks.imports.blocks import check_class_imports, check_compiles, check_guards
from migrate.verify.checks.imports.order import (
    KEEP_IMPORT,
    check_cycles,
    check_effects,
    check_followed_imports,
    check_local_effects,
    check_preparations,
)
from migrate.verify.checks.imports.roots import check_roots
from migrate.verify.checks.moves import relocation_of
from migrate.verify.checks.names.importers import Importers
from migrate.verify.side import Side

_PLATFORM_BOUND = frozenset(
    "curses dbm fcntl grp idlelib msvcrt nt posix pty pwd resource sqlite3 ssl syslog "  # noqa: SIM905
    "termios tkinter tomllib tty turtle turtledemo winreg winsound".split()
)


def check_imports(change: Change) -> None:
    checker = _Imports(change)
    for old, new in change.alignment.blocks:
        check_guards(change, old, new)
        if (old.imports or new.imports) and not checker.is_undisturbed(old, new):
            checker.of_block(old, new)
    for before, after in change.files:
        if after and not before:
            check_guards(change, None, after.body)
            checker.of_block(None, after.body)
        if after and not after.path.endswith(".pyi"):
            checker.of_file(before, after)
            if after in checker.rearranged:
                check_compiles(change, before, after)
    if checker.following:
        starts = cycle_starts(checker.relocation, checker.following)
        check_cycles(change, checker.relocation, starts)


class _Imports:
    def __init__(self, change: Change) -> None:
        self._change, self._base, self._head = change, change.base, change.head
        moves = [p for p in change.alignment.displaced if p.old.file.path != p.new.file.path]
        # Imports travel with moved code, and its users then load another module.
        self._travelling = {word for pair in moves for word in re.findall(r"\w+", pair.old.text)}
        self._travelling |= {word for pair in moves for word in re.findall(r"\w+", pair.new.text)}
        self._travelling |= {word for old in change.copied for word in re.findall(r"\w+", old.text)}
        self.relocation = relocation_of(change)
        self.following: list[str] = []  # the files whose imports follow a move
        self._move_ends = {s.file.path for pair in moves for s in (pair.old, pair.new)}
        self._libraries = {  # what the modules that code leaves or joins import, on each side
            side: {
                load.name.partition(".")[0]
                for file in filter(None, map(side.file, self._move_ends))
                for load in _loads(side, file.imports)
                if load.kind == "external"
            }
            for side in (self._base, self._head)
        }
        self.rearranged: set[ParsedFile] = set()  # where imports came or changed their places

    def is_undisturbed(self, old: Block, new: Block) -> bool:
        successor = self._change.alignment.successor
        return (
            (old.file.path, old.import_spellings) == (new.file.path, new.import_spellings)
            and [successor.get(statement) for statement in old.statements] == new.statements
            and all(self._change.disturbed.isdisjoint(entry.words) for entry in old.imports)
        )

    def of_block(self, old: Block | None, new: Block) -> None:
        before = old.imports if old else []
        self._check_they_resolve(before, new.imports)
        check_roots(self._change, old, new)
        was, now = ([(e.module, e.position) for e in some] for some in (before, new.imports))
        if was != now:
            self.rearranged.add(new.file)
        if old is None or new.file.path.endswith(".pyi") or old is new:
            return
        self._check_laziness(old, new)
        self._check_places(old, new)
        self._check_submodules(old, new)
        if new.parent is not None:
            self._check_nested(old, new)
            check_class_imports(self._change, old, new)

    def _check_laziness(self, old: Block, new: Block) -> None:
        """Whether a module is loaded on import, or only at its first use, must stay."""
        if not any(entry.is_lazy for entry in (*old.imports, *new.imports)):
            return
        was, now = (
            {load for e in block.imports if not e.is_lazy for load in _loads(side, [e])}
            for side, block in ((self._base, old), (self._head, new))
        )
        for side, block, other in ((self._base, old, now - was), (self._head, new, was - now)):
            for entry in (entry for entry in block.imports if entry.is_lazy):
                if not other.isdisjoint(_loads(side, [entry])):
                    message = f"`{entry}`: the module is loaded at another time"
                    self._change.flag("import", Place(new.file.path), message, KEEP_IMPORT)

    def of_file(self, old: ParsedFile | None, new: ParsedFile) -> None:
        before, after = _eager(old), _eager(new)
        is_same = [(str(e), e.block.parent is None) for e in before] == [
            (str(e), e.block.parent is None) for e in after
        ]
        if is_same and old and old.path == new.path and old.path not in self._move_ends:
            if all(self._change.disturbed.isdisjoint(entry.words) for entry in before):
                return None
        was, now = self._old_loads(before), _loads(self._head, after)
        if [load for load in was if _matters(load)] == [load for load in now if _matters(load)]:
            if old and (old.path in self._move_ends or self._asks_for_more(before, after)):
                self._check_cycles(new, [], is_following=old.path in self._move_ends)
            return self._check_platform(before, now)
        dropped = [entry for load, entry in was.items() if load not in now and _matters(load)]
        gained = {load: entry for load, entry in now.items() if load not in was and _matters(load)}
        self._check_platform(before, now)
        flagged = len(self._change.findings)
        for entry in dict.fromkeys(dropped):
            if not self._has_travelled(entry) and self._loses_effect(entry, new, []):
                self._flag_dropped(entry, new)
        for load, entry in gained.items():
            if load.kind == "external" and not self._has_travelled(entry):
                self._change.flag(
                    "import", entry.place, f"`{entry}` now runs on import", KEEP_IMPORT
                )
        staying = [load for load in was if load in now and _matters(load)]
        only_drops = staying == [load for load in now if _matters(load)]
        is_following = new.path in self.relocation.ends or any(
            map(self._has_travelled, (*dropped, *gained.values()))
        )
        if only_drops and not is_following:
            return None
        check_preparations(self._change, {k: e for k, e in was.items() if _matters(k)}, now)
        if len(self._change.findings) == flagged and old:
            if is_following or self._is_reordered_by_move(was, now):
                check_followed_imports(self._change, self.relocation, old, new)
            else:
                check_effects(self._change, old, new, has_moves=bool(self._move_ends))
        modules = [load.name for load in gained if load.kind == "module"]
        self._check_cycles(new, modules, is_following=is_following)
        return None

    def _is_reordered_by_move(self, was: Iterable[Origin], now: Iterable[Origin]) -> bool:
        """Whether only the modules that code leaves or joins change their places."""
        ends = self.relocation.ends
        kept = [
            [one for one in some if _matters(one) and one.name not in ends] for some in (was, now)
        ]
        return kept[0] == kept[1]

    def _check_cycles(self, new: ParsedFile, gained: list[str], *, is_following: bool) -> None:
        ends = self.relocation.ends
        if is_following and (new.path in ends or ends.issuperset(gained)):
            self.following.append(new.path)
        else:
            around = self._head.import_time.cycles.around(new.path)
            check_cycles(self._change, self.relocation, (new.path, *gained, *around))

    def _asks_for_more(self, before: Sequence[ImportNode], after: Sequence[ImportNode]) -> bool:
        """Whether a name is newly taken from a module of the project, which may be half run."""
        names = {entry.alias.name for entry in before}
        names |= {new for name in names for new in self._change.rename_map.names.get(name, ())}
        return any(e.alias.name not in names and self._head.targets(e) for e in after)

    def _check_they_resolve(
        self, before: Sequence[ImportNode], after: Sequence[ImportNode]
    ) -> None:
        change = self._change
        unresolved = {str(entry) for entry in before if not self._resolves(self._base, entry)}
        for entry in after:
            if any(change.rename_map.explains(old, str(entry)) for old in unresolved):
                modules = self._head.targets(entry)
                if any(
                    self._head.writers(Symbol(module, 0, entry.alias.name)) for module in modules
                ):
                    continue  # a renamed variable that only other code sets
                if any(self._is_linked(old, entry) for old in before):
                    continue
            if str(entry) not in unresolved and not self._resolves(self._head, entry):
                path = change.head.modules.name(entry.block.file.path)
                owner = self._head.targets(entry)[:1]
                name = f"{self._head.modules.name(owner[0]) if owner else path}.{entry.alias.name}"
                if name not in change.aliased_paths and entry.module not in change.aliased_paths:
                    way_out = "Import it from where it is now."
                    change.flag("stale-use", entry.place, f"`{entry}` now fails", way_out)

    def _is_linked(self, old: ImportNode, new: ImportNode) -> bool:
        """Whether both take a name that Python does not define, before and after its rename."""
        before = self._base.imported(old)
        is_renamed = not self._change.linked.keys().isdisjoint(before.sources)
        return is_renamed and self._change.is_same(before, self._head.imported(new))

    def _resolves(self, side: Side, entry: ImportNode) -> bool:
        if side.targets(entry):
            if entry.name == "*":
                return True
            found, is_stub = side.imported(entry), entry.block.file.path.endswith(".pyi")
            return found.exists and (is_stub or found.typing_only <= entry.typing_only)
        module, level = entry.module, entry.level
        modules, path = self._base.modules, entry.block.file.path
        if (
            level
            or modules.resolve(path, module)
            or side.modules.resolve(path, module.split(".")[0])
        ):
            return False
        is_from = module != entry.alias.name and entry.name != "*" and module != "__future__"
        name, old = entry.alias.name, self._base.model.files.get(path)
        was_taken = old and (
            name in old.facts.attributes or name in (e.name for e in old.facts.imports)
        )
        is_new = side is self._head and not was_taken
        return not (is_from and is_new and side.model.library.module_has(module, name) is False)

    def _check_places(self, old: Block, new: Block) -> None:
        """No import may pass a statement that could matter to it, or it to the statement."""
        change, successor = self._change, self._change.alignment.successor
        if not any(entry.position for entry in (*old.imports, *new.imports)):
            return
        places: dict[tuple[Origin | None, str], list[ImportNode]] = {}
        for entry in old.imports:
            if not entry.typing_only:
                places.setdefault((self._carried(self._base.loads(entry)[-1]), ""), []).append(
                    entry
                )
                places.setdefault((None, entry.name), []).append(entry)
        file, scope = self._head.indexed(new.file), self._head.scope_of(new)
        for entry in (entry for entry in new.imports if not entry.typing_only):
            load, is_rebound = (
                self._head.loads(entry)[-1],
                len(file.bindings_of(entry.name, scope)) > 1,
            )
            twins = (places.get((None, entry.name)) if is_rebound else None) or places.get(
                (load, ""), []
            )
            passed = [
                [
                    successor[s]
                    for s in old.statements
                    if s in successor
                    and successor[s].block is new
                    and (s.position < twin.position) != (successor[s].position < entry.position)
                ]
                for twin in twins
            ]
            if not twins and _matters(load) and not new.is_local:
                later = new.statements[entry.position :]
                is_staged = any(twin.position > entry.position for twin in old.imports)
                passed = [[s for s in later if is_staged and self._head.import_time.prepares(s)]]
            barriers = [[s for s in some if is_rebound or self._bars(s, load)] for some in passed]
            if barriers and all(barriers):
                related = [(min(barriers, key=len)[0].place, "the statement that it passes")]
                message = f"`{entry}` changes its place among statements that have effects"
                change.flag("order", entry.place, message, KEEP_IMPORT, related=related)

    def _check_submodules(self, old: Block, new: Block) -> None:
        """After `import a.b` is shortened, `a.b` reads the same and is no longer loaded."""
        dotted = {
            e.alias.name: e for e in old.imports if "." in e.alias.name and not e.alias.asname
        }
        for name in dotted.keys() - {entry.alias.name for entry in new.imports} - {"os.path"}:
            paths = (f"{e.module}.{e.alias.name}." for e in new.file.imports if not e.typing_only)
            if self._base.targets(dotted[name]) or any(p.startswith(f"{name}.") for p in paths):
                continue
            if found := re.search(rf"(?<![\w.]){re.escape(name)}\b", new.file.layout.bare):
                message = f"nothing here imports {name} any more"
                self._change.flag("import", new.file.place_at(found.start()), message, KEEP_IMPORT)

    def _bars(self, statement: StatementNode, load: Origin) -> bool:
        if not _matters(load):
            return self._head.import_time.prepares(statement) and load.name not in ("os", "sys")
        return bool(self._head.import_time.effect_of(statement))

    def _check_nested(self, old: Block, new: Block) -> None:
        change, base, head = self._change, self._base, self._head
        if [str(e) for e in old.imports] == [
            str(e) for e in new.imports
        ] and old.file.path == new.file.path:
            return
        before = {tuple(change.carried(base.imported(entry))): entry for entry in old.imports}
        after = {tuple(change.identities(head.imported(entry))): entry for entry in new.imports}
        was, now = self._old_loads(old.imports), _loads(head, new.imports)
        is_tried = old.parent is not None and "handlers" in old.parent.node._fields
        for entry in (entry for referent, entry in before.items() if referent not in after):
            load = self._carried(base.loads(entry)[-1])
            if (
                is_tried
                and old.part == "body"
                and load not in now
                and load.name not in self._move_ends
            ):
                self._flag_dropped(entry, new.file)
            elif not old.is_scope and not entry.typing_only and self._has_rival(entry, new):
                message = f"`{entry}` leaves its condition, and `{entry.name}` has another binding"
                change.flag("import", change.new_place(entry.place), message, KEEP_IMPORT)
            elif old.is_local and not entry.typing_only and _matters(base.loads(entry)[-1]):
                if not self._has_travelled(entry) and self._loses_effect(
                    entry, new.file, new.imports
                ):
                    self._flag_dropped(entry, new.file)
        if old.is_local and was.keys() != now.keys():
            if any(map(self._has_travelled, (*old.imports, *new.imports))):
                check_local_effects(change, self.relocation, old, new)
        eager = self._old_loads(_eager(old.file))
        for entry in (entry for referent, entry in after.items() if referent not in before):
            load = head.loads(entry)[-1]
            is_for_effect = load in was and not any(e.name == entry.name for e in _eager(old.file))
            is_for_effect = is_for_effect or (load in eager and self._serves_its_block(entry))
            if not (new.is_scope or is_for_effect or load.name in self.relocation.ends):
                change.flag(
                    "import", entry.place, f"`{entry}` is new under a condition", KEEP_IMPORT
                )
            elif _matters(load) and load not in was and load not in eager and not entry.typing_only:
                effects = head.import_time.imports
                if not self._has_travelled(entry) and effects.has_effect(
                    new.file.path, head.fact(entry)
                ):
                    change.flag("import", entry.place, f"`{entry}` is new, and may have an effect")
        shared = [
            [load for load in one if load in other and _matters(load)]
            for one, other in ((was, now), (now, was))
        ]
        if old.is_local and shared[0] != shared[1]:
            effects = head.import_time.imports
            loud = {
                now[load]
                for load in shared[1]
                if effects.has_effect(new.file.path, head.fact(now[load]))
            }
            if len({entry.node for entry in loud}) > 1:
                change.flag(
                    "order", now[shared[1][0]].place, "imports with effects change their order"
                )

    def _serves_its_block(self, entry: ImportNode) -> bool:
        """Whether a script imports under its guard what only the code after that reads."""
        guard, file = entry.block.parent, self._head.indexed(entry.block.file)
        if guard is None or not guard.is_script_guard or len(file.bindings_of(entry.name, 0)) > 1:
            return False
        after = range(entry.node.lineno + 1, guard.node.end_lineno + 1)
        is_kept = all(file.line(read) in after for read in file.reads(entry.name, 0))
        return is_kept and not any(Importers(self._head).of(file.path, entry.name))

    def _has_rival(self, entry: ImportNode, new: Block) -> bool:
        return len(self._head.referent_in(new, entry.name).sources) > 1

    def _check_platform(self, before: Sequence[ImportNode], now: dict[Origin, ImportNode]) -> None:
        """An import that stood under a condition or in a function may fail without it."""
        guarded = self._old_loads([entry for entry in before if entry.block.parent])
        plain = self._old_loads([entry for entry in before if not entry.block.parent])
        for load, entry in now.items():
            if load.kind == "module" and load.name not in self._head.model.tree:
                continue  # a namespace package, which runs nothing
            may_fail = load in guarded if _matters(load) else not self._is_portable(load.name)
            has_begun = load.name in self._head.import_time.imports.with_packages(
                entry.block.file.path
            )
            if may_fail and not (entry.block.parent or has_begun or load in plain):
                if load in guarded or not self._has_travelled(entry):
                    self._change.flag(
                        "import", entry.place, f"`{entry}` now always runs", KEEP_IMPORT
                    )

    def _is_portable(self, module: str) -> bool:
        """Whether a module of the standard library is there on any system, and is no program."""
        top, *inner = module.split(".")
        if top in _PLATFORM_BOUND or "__main__" in inner:
            return False
        if top.startswith("_"):
            return top in ("__future__", "_thread")
        return not inner or module == "os.path" or bool(self._head.model.library.source_of(module))

    def _loses_effect(
        self, entry: ImportNode, new: ParsedFile, beside: Sequence[ImportNode]
    ) -> bool:
        base, head, path = self._base, self._head, entry.block.file.path
        if base.targets(entry) and not head.modules.resolve(path, entry.module, entry.level):
            return base.import_time.imports.lost(path, base.fact(entry), (), set())
        staying = [head.fact(e) for e in (*new.body.imports, *beside) if not e.typing_only]
        footprints = head.import_time.footprints if self._is_for_a_name(entry) else None
        return head.import_time.imports.lost(new.path, base.fact(entry), staying, set(), footprints)

    def _is_for_a_name(self, entry: ImportNode) -> bool:
        """Whether it takes one of the project's definitions, with no sign of wanting more."""
        base, version = self._base, self._base.import_time
        outline = version.effects.outline(entry.block.file.path)
        return bool(
            base.targets(entry) and entry.name != "*" and base.imported(entry).bindings
        ) and not version.imports.is_deliberate(outline, base.fact(entry))

    def _flag_dropped(self, entry: ImportNode, new: ParsedFile) -> None:
        place = Place(new.path, self._change.new_place(entry.place).line)
        message = f"`{entry}` is dropped, and running it may have had an effect"
        self._change.flag("import", place, message, "Keep it, with `# noqa: F401`.")

    def _has_travelled(self, entry: ImportNode) -> bool:
        """Whether it is there for moved code, or was for a module that code has left."""
        path = entry.block.file.path
        side = self._head if self._head.file(path) is entry.block.file else self._base
        is_for_it = path in self._move_ends and entry.name in self._travelling
        load = side.loads(entry)[-1]
        other = self._base if side is self._head else self._head
        if load.kind == "external":
            return is_for_it and load.name.partition(".")[0] in self._libraries[other]
        return is_for_it or not {*self._move_ends, *self.relocation.ends}.isdisjoint(
            (load.name, self._change.new_path(load.name))
        )

    def _old_loads(self, entries: Sequence[ImportNode]) -> dict[Origin, ImportNode]:
        return {self._carried(load): entry for load, entry in _loads(self._base, entries).items()}

    def _carried(self, load: Origin) -> Origin:
        return (
            load._replace(name=self._change.new_path(load.name)) if load.kind == "module" else load
        )


def _eager(file: ParsedFile | None) -> list[ImportNode]:
    """The imports that run with the module."""
    blocks = file.body.walk(into_functions=False) if file else ()
    found = [entry for block in blocks for entry in block.imports if not entry.typing_only]
    return sorted(found, key=lambda entry: (entry.alias.lineno, entry.alias.col_offset))


def _loads(side: Side, entries: Sequence[ImportNode]) -> dict[Origin, ImportNode]:
    found: dict[Origin, ImportNode] = {}
    for entry in entries:
        for load in side.loads(entry):
            found.setdefault(load, entry)
    return found


def _matters(load: Origin) -> bool:
    """Whether it is more than a quiet module of the standard library."""
    top = load.name.partition(".")[0]
    is_standard = top in sys.stdlib_module_names or top == "typing_extensions"
    return load.kind == "module" or not is_standard or load.name in LOUD_MODULES
