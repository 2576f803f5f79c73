"""Every name must mean after the change what it meant before, in untouched files too."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from migrate.index.search import among_imported
from migrate.index.symbols import Symbol
from migrate.resolve.modules import stem_of
from migrate.resolve.referents import Referent, module_names
from migrate.verify.align.alignment import Alignment, Pair
from migrate.verify.align.matching import Matcher
from migrate.verify.align.skeletons import (
    DEFINITIONS,
    FUNCTIONS,
    DottedName,
    Identifier,
    StringLiteral,
    Token,
    bound_by,
)
from migrate.verify.align.statements import ParsedFile, StatementNode
from migrate.verify.change import Change
from migrate.verify.checks.annotations.changes import Annotations, postpones_annotations
from migrate.verify.checks.copied import note_copies
from migrate.verify.checks.names.importers import Importers
from migrate.verify.checks.names.split_locals import regrouped_names
from migrate.verify.checks.names.tokens import TokenComparer
from migrate.verify.side import Side

_WHOLE_FILE = "def"  # a word that opens every function


def check_bindings(change: Change) -> None:
    alignment = change.alignment
    _tie_nodes(change)
    note_copies(change)
    change.same_globals = _with_same_globals(change)
    affected = _affected_names(change)
    for file, names in affected.items():
        if file not in change.counterpart:
            change.counterpart[file] = file
            alignment.add_untouched(file)
        alignment.open(names, file)
    for file, names in _rebound_names(change).items():
        alignment.open(names, file)
    _tie_nodes(change)
    change.forget_comparisons()
    change.regrouped.update((old, (pair, new.id)) for pair, old, new in regrouped_names(change))
    tokens = TokenComparer(change)
    annotations = Annotations(change, tokens)
    suspects = _suspect_words(change, affected)
    for pair in alignment.pairs:
        words = suspects.get(pair.old.file)
        if words is not None and _says_the_same(pair):
            if not pair.old.may_mention(words, change.disturbed):
                continue
        old, new = pair.old.skeleton, pair.new.skeleton
        for before, after in zip(old.tokens, new.tokens, strict=True):
            tokens.compare(pair, before, after)
        for hint, new_hint in zip(old.annotations, new.annotations, strict=True):
            if hint or new_hint:
                annotations.compare(pair, hint, new_hint)
    for pair in alignment.altered:
        if pair.old.name and pair.new.name and isinstance(pair.old.node, DEFINITIONS):
            tokens.swap(pair, pair.old.node, pair.old.name, pair.new.name, "definition")
        for was, now in _edited_bindings(pair):
            if site := bound_by(was):
                tokens.swap(pair, site, was.value, now.value, "definition")
            elif isinstance(was, DottedName) and isinstance(now, DottedName):
                tokens.swap(pair, was.nodes[-1], was.names[-1], now.names[-1], "member")
    annotations.check_declarations()


def _says_the_same(pair: Pair) -> bool:
    if pair.old.text == pair.new.text:
        return True
    before, after = (
        [hint and s.file.text(hint) for hint in s.skeleton.annotations]
        for s in (pair.old, pair.new)
    )
    return before == after and not pair.differences


def _restructured(alignment: Alignment) -> set[ParsedFile]:
    """The files, old and new, in which more than names is replaced."""
    found = {s.file for s in (*alignment.removed, *alignment.added)}
    found |= {pair.old.file for pair in (*alignment.altered, *alignment.displaced)}
    return found | {pair.new.file for pair in alignment.displaced}


def _with_same_globals(change: Change) -> set[ParsedFile]:
    """Told from the syntax alone, so that a change of layout needs no index of its files."""
    alignment, others = change.alignment, _restructured(change.alignment)
    others |= {
        old.file for old, new in alignment.blocks if old.import_spellings != new.import_spellings
    }
    for pair in alignment.pairs:
        if pair.differences and (not pair.old.block.is_local or "global" in pair.old.file.code):
            if any(
                bound_by(old) and type(bound_by(old)) is not ast.arg for old, _ in pair.differences
            ):
                others.add(pair.old.file)
    return {
        old
        for old, new in change.counterpart.items()
        if (old.path, old.listed, bool(old.export_statements))
        == (new.path, new.listed, bool(new.export_statements))
        and others.isdisjoint((old, new))
    }


def _suspect_words(
    change: Change, affected: dict[ParsedFile, set[str]]
) -> dict[ParsedFile, set[str]]:
    """For each old file in which nothing but names is replaced, the words that it binds anew.

    A statement there needs no closer look if it says the same, and holds none of these and no
    disturbed word.
    """
    alignment = change.alignment
    restructured = _restructured(alignment)
    found = {
        old: set[str]()
        for old, new in change.counterpart.items()
        if old.path == new.path
        and restructured.isdisjoint((old, new))
        and _WHOLE_FILE not in affected.get(old, ())
        and not old.stars
    }
    for pair in alignment.pairs:
        for old, new in pair.differences if pair.old.file in found else ():
            roots = {token.value.partition(".")[0] for token in (old, new)}
            if len(roots) > 1 and not isinstance(old, StringLiteral):
                found[pair.old.file] |= roots
    for before, after in alignment.blocks:
        if before.file in found:
            for entry in (*before.imports, *after.imports):
                if (
                    before.import_spellings != after.import_spellings
                    or not change.disturbed.isdisjoint(entry.words)
                ):
                    found[before.file].add(entry.name)
    return found


def _tie_nodes(change: Change) -> None:
    """Tie each old binding to its new one."""
    alignment = change.alignment
    change.nodes.update((old.node, new.node) for old, new in alignment.successor.items())
    for pair in alignment.pairs:
        for old, new in zip(pair.old.skeleton.tokens, pair.new.skeleton.tokens, strict=True):
            if isinstance(old, DottedName) and isinstance(new, DottedName):
                if len(old.nodes) == len(new.nodes) == 1:
                    change.nodes[old.nodes[0]] = new.nodes[0]
            elif isinstance(old, Identifier) and isinstance(new, Identifier):
                change.nodes[old.node] = new.node
    for pair in alignment.altered:
        tied = ((bound_by(old), bound_by(new)) for old, new in _edited_bindings(pair))
        change.nodes.update((old, new) for old, new in tied if old and new)
    change.unsettled.update(s for pair in alignment.altered for s in (pair.old, pair.new))
    change.unsettled.update(alignment.added)


def _edited_bindings(pair: Pair) -> list[tuple[Token, Token]]:
    """What an edited statement binds, before and after: by name, or else as it seems renamed."""

    def binds(statement: StatementNode, token: Token) -> bool:
        if isinstance(token, DottedName) and token.names[:-1] == ("self",):
            return isinstance(token.nodes[-1].ctx, ast.Store)
        return bound_by(token) not in (None, statement.node)

    def is_absent(token: Token, other: StatementNode) -> bool:
        around = other if isinstance(other.node, FUNCTIONS) else other.block.owner
        is_local = around and isinstance(around.node, FUNCTIONS) and bound_by(token)
        code = around.text if around and is_local else other.file.code
        return not re.search(rf"(?<![\w'\"]){re.escape(token.value)}\b(?![\'\"])", code)

    old, new = ([t for t in s.skeleton.tokens if binds(s, t)] for s in (pair.old, pair.new))
    matcher = Matcher(old, new).by(lambda token: token.value)
    went = [token for token in matcher.old if is_absent(token, pair.new)]
    came = [token for token in matcher.new if is_absent(token, pair.old)]
    renamed = zip(went, came, strict=False)
    return [*matcher.pairs, *((a, b) for a, b in renamed if bool(bound_by(a)) == bool(bound_by(b)))]


def _rebound_names(change: Change) -> dict[ParsedFile, set[str]]:
    """What a class binds otherwise, or a module later: an untouched header may read that."""
    alignment = change.alignment
    olds = {new: old for old, new in change.counterpart.items()}
    found: dict[ParsedFile, set[str]] = defaultdict(set)
    for pair in alignment.pairs:
        for old, new in () if pair.old.block.is_local else pair.differences:
            if bound_by(old) and not isinstance(bound_by(old), ast.arg):
                found[pair.old.file] |= {old.value, new.value}
    for statement in (*alignment.removed, *(pair.new for pair in alignment.displaced)):
        if statement.name and not statement.block.is_local:
            found[olds.get(statement.file, statement.file)].add(statement.name)
    for before, after in alignment.blocks:
        if before.owner and not before.is_local and before is not after:
            found[before.file].update(entry.name for entry in (*before.imports, *after.imports))
    return found


def _affected_names(change: Change) -> dict[ParsedFile, set[str]]:
    """For each old file, the words whose referent there may have changed."""
    base, head = change.base, change.head
    affected: dict[ParsedFile, set[str]] = {}
    pending: list[tuple[str, str]] = []  # a module, and a name of it that changed
    for old, new in change.files:
        if old and old in change.same_globals:
            affected[old] = set()
            continue
        names = _names_of(base, old) | _names_of(head, new)
        path = old.path if old else new.path if new else ""
        if old and new and old.path == new.path:
            variables = (Symbol(path, 0, name) for name in names)
            names = {one.name for one in variables if not change.is_bound_alike(one, one)}
            names |= old.listed ^ new.listed
            names |= (
                _names_of(base, old)
                if bool(old.export_statements) != bool(new.export_statements)
                else set()
            )
        if _stars(old) != _stars(new):
            names |= base.referents.starred_names(base.indexed(old)) if old else set()
            names |= head.referents.starred_names(head.indexed(new)) if new else set()
        differing = {name for name in names if _differs(change, path, name)}
        pending += ((path, name) for name in differing)
        if old and new:
            whole = old.path != new.path or _stars(old) != _stars(new)
            whole = whole or postpones_annotations(old) != postpones_annotations(new)
            affected[old] = {_WHOLE_FILE} if whole else set(names)
            change.disturbed |= names
    for name, path in _importers_of_moved_modules(change):
        if file := base.file(path):
            affected.setdefault(file, set()).update([name], _importing(file, name))
            pending += ((path, n) for n in _names_of(base, file) if _differs(change, path, n))
    seen, importers = set(pending), Importers(base)
    while pending:
        module, name = pending.pop()
        for path in importers.of(module, name):
            if (file := base.file(path)) is None:
                continue
            names = {n for n in (name, *_importing(file, name)) if _differs(change, path, n)}
            affected.setdefault(file, set()).update(names, [name])
            pending += (found := {(path, n) for n in names} - seen)
            seen |= found
    change.disturbed.update(*affected.values(), (name for _, name in seen))
    deleted = {old for old, new in change.files if not new}
    return {file: names for file, names in affected.items() if file not in deleted}


def _importing(file: ParsedFile, word: str) -> Iterator[str]:
    """The names of the module's imports that mention a word."""
    for block in file.body.walk(into_functions=False):
        yield from (entry.name for entry in block.imports if word in entry.words)


def _differs(change: Change, module: str, name: str) -> bool:
    def facts(side: Side, path: str, referent: Referent | None) -> tuple[object, ...]:
        file = side.file(path)
        is_starred = not (file and file.export_statements) or name in file.listed
        return bool(referent), referent and referent.typing_only, is_starred

    path = change.new_path(module)
    old, new = change.base.member(module, name), change.head.member(path, name)
    if facts(change.base, module, old) != facts(change.head, path, new):
        return True
    return bool(old and new and not change.is_same(old, new))


def _names_of(side: Side, file: ParsedFile | None) -> set[str]:
    return module_names(side.indexed(file)) if file else set()


def _stars(file: ParsedFile | None) -> list[tuple[str, int]]:
    return [(str(star), star.position) for star in file.stars] if file else []


def _importers_of_moved_modules(change: Change) -> Iterator[tuple[str, str]]:
    """The files whose imports a module that came, went or moved may redirect."""
    paths = {
        file.path
        for old, new in change.files
        if not (old and new and old.path == new.path)
        for file in (old, new)
        if file
    }
    search = change.base.model.search
    for stem in sorted({stem_of(p).rpartition("/")[2] for p in (*paths, *change.moved_modules)}):
        word = re.escape(stem)
        imports = rf"from[ .\w]*\b{word}\b|import[\s\\]*{among_imported(stem)}"
        for path in search.matching(imports, search.files_containing(stem)):
            yield stem, path
