"""Strings: one that refers to code must follow it, and any other is data and must stay."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from migrate.findings import Place
from migrate.index import facts
from migrate.index.file import File
from migrate.index.search import word_pattern
from migrate.index.symbols import Data
from migrate.infer import frameworks
from migrate.refactor.move.paths import is_title
from migrate.refactor.rename.outside.claims import Claims
from migrate.references.model import Model
from migrate.references.occurrences import occurrences
from migrate.resolve.namespaces import module_symbol
from migrate.syntax.lexer import scan
from migrate.verify.align.statements import ParsedFile
from migrate.verify.change import Change, Swap, SwapRole, TextChange
from migrate.verify.checks.other_files import is_prose
from migrate.verify.rename_map import differing
from migrate.verify.side import Side
from migrate.workspace.settings import OWN_FILE, PYPROJECT
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree

_COMMENT = re.compile(r"\s*(?:#|//|;)")
_COMMENT_OR_RECORD = re.compile(r"\s*(?:#|old\s*=)")  # a recorded rename spells the old path


def note_relocations(change: Change) -> None:
    base, head, relocations = change.base.modules, change.head.modules, change.relocations
    for old, new in change.moved_modules.items():
        relocations.files[old] = new
        if base.name(old) != head.name(new):
            relocations.dotted[base.name(old)] = head.name(new)
    for before, after in change.alignment.successor.items():
        if before.name and before.block.parent is None:
            if change.new_path(before.file.path) != after.file.path or before.name != after.name:
                old = f"{base.name(before.file.path)}.{before.name}"
                relocations.dotted[old] = f"{head.name(after.file.path)}.{after.name}"
    for pair in change.alignment.displaced:
        _note_travelling_imports(change, pair.old.file, pair.new.file)


def _note_travelling_imports(change: Change, old: ParsedFile, new: ParsedFile) -> None:
    """A patch of a name that moved code reads follows that name's import."""
    base, head, source = change.base, change.head, change.new_path(old.path)
    names = {entry.name for entry in old.global_imports} if source != new.path else ()
    for name in (name for name in names if name in head.indexed(new).scopes[0].bindings):
        file = head.model.files.get(source)
        if file is None or name not in file.scopes[0].bindings:
            path = f"{base.modules.name(old.path)}.{name}"
            change.relocations.imported[path] = f"{head.modules.name(new.path)}.{name}"


def swap_words(change: Change) -> dict[TextChange, list[Swap]]:
    """Each changed string's renamed words, so that the replay can tell references from data."""
    found = {text: list(_swaps(text)) for text in change.texts}
    change.swaps += (swap for swaps in found.values() for swap in swaps)
    for text in change.texts:
        old, new, relocations = text.old.value, text.new.value, change.relocations
        if text.is_hint or relocations.explains(old, new) or relocations.are_followed(old, new):
            change.excused_spans[text.pair.old.file.path].append(
                text.pair.old.file.span(text.old.node)
            )
    return found


def _swaps(text: TextChange) -> Iterator[Swap]:
    file, value = text.pair.old.file, text.old.value
    by_word: dict[str, dict[int, str]] = defaultdict(dict)
    for offset, old, new in differing(value, text.new.value) or ():
        by_word[old][offset] = new
    for old, news in by_word.items():
        word = word_pattern(old)
        start, end = file.span(text.old.node)
        in_value = [match.start() for match in word.finditer(value)]
        in_code = [match.start() for match in word.finditer(file.code, start, end)]
        in_text = [offset for offset in in_code if file.layout.kind_at(offset) == "string"]
        role: SwapRole = "hint" if text.is_hint else "text"
        if len(in_value) == len(in_text):
            places = [
                (at, news[key]) for key, at in zip(in_value, in_text, strict=True) if key in news
            ]
        else:
            places = []
        # Where escapes or fields hide a word's place, the model gives that of the whole string.
        if len(in_value) != len(in_code) and len(news) == len(in_value):
            role = "hint" if places else role
            places.append((start, news[in_value[0]]))
        yield from (Swap(file, at, old, new, role, text.pair) for at, new in places)


def check_texts(
    change: Change, swaps: dict[TextChange, list[Swap]], following: set[Swap]
) -> list[TextChange]:
    """Flag the strings that no rename explains, and return the renamed data."""
    data = []
    for text, own in swaps.items():
        old, new = text.old.value, text.new.value
        count = len(differing(old, new) or ())
        follows = count and sum(swap in following for swap in own) >= count
        if text.is_hint or follows or change.rejected.intersection(own):
            continue
        if _is_path(old) and change.relocations.explains(old, new) and not _is_title(change, old):
            continue
        if change.relocations.are_followed(old, new) and not _is_title(change, old):
            continue
        if _names_moved_module(change, text):
            continue
        place = text.pair.new.file.place(text.new.node)
        if not (change.rename_map.explains(old, new) or change.relocations.explains(old, new)):
            change.flag("changed", text.pair, "a string changes")
        elif change.accepts_data:
            data.append(text)
            change.renamed_data[old] = new, place
            change.flag("data", place, _renamed_in(old, new), "", level="note")
        else:
            message = f"the rename reaches data: {_renamed_in(old, new)}"
            change.flag("data", place, message, "Put it back, or accept it with --strings.")
    _check_data_is_whole(change)
    return data


def _names_moved_module(change: Change, text: TextChange) -> bool:
    """Whether a bare or a relative name, which is imported, became its module's new name."""
    base, file = change.base.model, change.base.indexed(text.pair.old.file)
    return any(
        one.role == "text"
        and file.text(one.expr) == text.old.value
        and symbol in one.target.symbols
        for old, new in change.moved_modules.items()
        if change.head.modules.name(new) == text.new.value
        if text.old.value.rpartition(".")[2] == (symbol := module_symbol(old)).name
        for one in occurrences(base, file, symbol.name)
    )


def _is_title(change: Change, text: str) -> bool:
    """Whether a library knows something by this string, as Celery does a task."""
    found = (one for one in change.base.strings_with(text) if one[2] == text)
    return any(frameworks.is_title(change.base.model, file, index) for file, index, _ in found)


def _check_data_is_whole(change: Change) -> None:
    """A key that is renamed where it is written must be renamed where it is read."""
    renamed = change.renamed_data
    still_in_use = {new for new, _ in renamed.values()}
    for key, (new, where) in sorted(renamed.items()):
        if re.fullmatch(r"[\w-]+", key) and key not in still_in_use:
            for place in _uses_as_data(change.head.model, key):
                message = f"{key!r} stays here, but became {new!r} elsewhere"
                way_out = "Rename it everywhere or nowhere."
                change.flag("stale-use", place, message, way_out, related=[(where, "renamed")])


def _uses_as_data(model: Model, key: str) -> Iterator[Place]:
    name = key.lstrip("-").replace("-", "_")
    found = model.references(name) if name.isidentifier() else []
    referring = set()
    for one in found:
        is_ours = any(map(model.exists, one.target.symbols))
        if isinstance(one.target.outside or one.doubt, Data) or (
            one.target.unknown and not is_ours
        ):
            yield model.place(one.path, one.at)
        referring.add((one.path, one.expr))
    spellings = {key, name, "--" + name.replace("_", "-")}
    paths = {path for text in spellings for path in model.search.matching(rf"{text}\\?[\"']")}
    for file in model.files.load(sorted(paths)):
        # Facts hold no bytes, so those are found in the source.
        code = model.files.source(file.path).code
        for literal in re.finditer(rf"(?i:\b(?:b|br|rb))[\"']{re.escape(key)}[\"']", code):
            if scan(code).kind_at(literal.end() - 2) == "string":
                yield Place(file.path, code.count("\n", 0, literal.start()) + 1)
        for index in file.facts.texts:
            text = file.exprs[index]
            is_data = isinstance(text, facts.Text) and text.role == "data"
            if is_data and file.text(index) in spellings and (file.path, index) not in referring:
                if not model.once(Claims).is_foreign(file, index):
                    yield model.place(file.path, facts.position(file.line(index), 0))


def check_stale_paths(change: Change) -> None:
    """Find the dotted paths, in any file, that now lead nowhere."""
    tree, relocations = change.head.tree, change.relocations
    python = set(tree.python_paths())
    lost = {
        old: new
        for old, new in relocations.dotted.items()
        if not (_leads_somewhere(change, old) or is_title(change.base.model, old))
    }
    lost |= {old: new for old, new in relocations.files.items() if old not in tree and "." in old}
    holding = cache(tree.files_containing)
    for old, new in sorted(lost.items()):
        is_file = old in relocations.files
        pattern = _file_pattern(tree, old) if is_file else _dotted_pattern(change.base, old)
        last = re.split(r"[./]", old.removesuffix(".py"))[-1]
        for path in holding(last.encode()):
            is_record = is_file and _is_record(path, old, new)
            if is_record or is_prose(path) or (change.is_ignored(path) and path not in python):
                continue
            for line in _lines_with(change.head, path, pattern, is_python=path in python):
                message = f"`{old}` is now `{new}`"
                change.flag("stale-use", Place(path, line), message, "Use the new path here too.")


def _is_record(path: str, old: str, new: str) -> bool:
    """Reports list files. Whether one runs a renamed file is among the hazards of a rename."""
    is_renamed = old.rpartition("/")[0] == new.rpartition("/")[0]
    return is_renamed and path.endswith((".json", ".jsonl", ".csv", ".log"))


def _file_pattern(tree: Tree, path: str) -> re.Pattern[str]:
    """A file's path, and its bare name too if no file has that any more."""
    name = path.rpartition("/")[2]
    if any(other.rpartition("/")[2] == name for other in tree.paths):
        return re.compile(rf"(?<![\w./-])(?:\./)?{re.escape(path)}(?![\w-])")
    return re.compile(rf"(?<![\w./-])(?:\./)?(?:{re.escape(path)}|{re.escape(name)})(?![\w-])")


def _dotted_pattern(base: Side, dotted: str) -> re.Pattern[str]:
    spelled = "[.:]".join(map(re.escape, dotted.split(".")))
    if "." not in dotted:  # a bare word is a module's name only in some places
        leads = ["-m "]
        paths = base.model.search.files_containing("__name__")
        inside = (path for path in paths if base.modules.name(path).partition(".")[0] == dotted)
        if any(map(_uses_its_name, base.model.files.load(inside))):
            leads += (r"getLogger\(.", "__name__ [=!]= .", "__module__ [=!]= .")
        spelled += "(?:(?=:\\w)" + "".join(f"|(?<={lead}{spelled})" for lead in leads) + ")"
    return re.compile(rf"(?<![\w./-]){spelled}(?![\w-])")


def _uses_its_name(file: File) -> bool:
    """For more than to tell whether it is run as a script."""

    def is_compared_with_main(read: int) -> bool:
        operands = (one for user in file.parents(read) for one in facts.children(file.exprs[user]))
        return "__main__" in map(file.text, operands)

    reads = file.facts.names.get("__name__", ())
    return "__name__" in file.facts.attributes or not all(map(is_compared_with_main, reads))


def _lines_with(side: Side, path: str, pattern: re.Pattern[str], *, is_python: bool) -> list[int]:
    if side.tree.is_oversized(path):
        return []
    text = decode(side.tree.read(path), python=is_python).text
    if not is_python:
        lines = enumerate(text.split("\n"), 1)
        idle = _COMMENT_OR_RECORD if path in (PYPROJECT, OWN_FILE) else _COMMENT
        return [n for n, line in lines if pattern.search(line) and not idle.match(line)]
    quoted = (m for m in pattern.finditer(text) if re.match(r"[\w.:]*\\?[\"']", text[m.end() :]))
    starts = [m.start() for m in quoted if re.search(r"(?:[\"']|= ?)\Z", text[: m.start()][-2:])]
    starts = [at for at in starts if not re.search(r"\b[bB]['\"]\Z", text[max(at - 3, 0) : at])]
    layout = scan(text) if starts else None
    return [
        text.count("\n", 0, at) + 1 for at in starts if layout and layout.kind_at(at) == "string"
    ]


def _leads_somewhere(change: Change, dotted: str) -> bool:
    """Whether the old path still reaches what it did, through a re-export or an alias."""
    if dotted in change.aliased_paths:
        return True
    module, _, name = dotted.rpartition(".")
    paths = change.base.modules.resolve("", module) if module else ()
    return any(change.keeps_name(path, name) for path in paths)


def _is_path(text: str) -> bool:
    return bool(re.fullmatch(r"(?:[\w.-]+ *= *)?\w+(?:[.:/]\w+)+", text))


def _renamed_in(old: str, new: str) -> str:
    if len(old) <= 40 and old.isprintable():
        return f"{old!r} → {new!r}"
    pairs = dict.fromkeys(f"{before} → {after}" for _, before, after in differing(old, new) or ())
    return f"{', '.join(pairs) or 'a name'}, in a longer string"
