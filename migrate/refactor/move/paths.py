"""Dotted paths and example imports in strings, comments, settings and documents."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from codemods.move import Splice
from codemods.move.import_style import ImportSpec
from migrate.index.file import File
from migrate.infer import frameworks
from migrate.refactor.move.editing.draft import statements_for
from migrate.refactor.move.editing.drafts import Drafts
from migrate.references.model import Model
from migrate.syntax.lexer import scan
from migrate.workspace.provenance import Provenance
from migrate.workspace.text import decode

_NAME = r"\w+(?: +as +\w+)?"
_FROM_IMPORT = re.compile(
    rf"\bfrom +([\w.]+) +import +(\((?:[\s.]*{_NAME},?)+[\s.]*\)|{_NAME}(?: *, *{_NAME})*)"
)
_FILE_ENDING = re.compile(r"py[ic]?|json|ya?ml|toml|txt|log|csv|html|md|cfg|ini|sh")
_RECORDS = ("a changelog", "a lock file")
_BYTES = re.compile(r"(?i)r?b")


def respelled_paths(
    text: str, moved: Mapping[str, str], members: Mapping[str, set[str]] = {}
) -> Iterator[Splice]:
    """`moved` has old dotted paths and new ones, or those of files.

    A module outside any package has a name that may be any word. It is taken to be meant only
    after `import` or `-m`, or before one of its `members`.
    """
    imports = [*_imports(text, moved)]
    yield from imports
    for old, new in moved.items():
        for found in _pattern(old, members.get(old, set())).finditer(text):
            if not any(start <= found.start() < end for start, end, _ in imports):
                is_entry_point = found[0].rpartition(":")[2] == old.rpartition(".")[2] != found[0]
                spelled = ":".join(new.rsplit(".", 1)) if is_entry_point else new
                escaped = re.search(r"\\+\.", found[0])  # in a regular expression
                yield *found.span(), spelled.replace(".", escaped[0]) if escaped else spelled


def follow_paths(
    drafts: Drafts, moved: Mapping[str, str], members: Mapping[str, set[str]] = {}
) -> None:
    model, tree = drafts.model, drafts.model.tree
    moved = {old: new for old, new in moved.items() if not is_title(model, old)}
    provenance = Provenance(model.project)
    python, paths = set(tree.python_paths()), set[str]()
    for old in moved:
        first, *_, last = re.split(r"[./]", old.removesuffix(".py")) * 2
        paths.update(tree.files_containing(first.encode(), tree.files_containing(last.encode())))
    for path in sorted(paths):
        if tree.is_oversized(path) or (path not in python and provenance.frozen(path) in _RECORDS):
            continue
        text = decode(tree.read(path), python=path in python).text
        if not (splices := [*respelled_paths(text, moved, members)]):
            continue
        if path not in python:
            drafts.other_files.setdefault(path, []).extend(_with_imports(text, splices))
        elif file := model.files.get(path):
            _follow_in_code(drafts, file, moved, members)


def is_title(model: Model, dotted: str) -> bool:
    """Whether a library knows something by this string, as Celery does a task."""
    quoted = model.search.matching(rf"{re.escape(dotted)}[\"']") if "." in dotted else []
    return any(
        file.text(index) == dotted and frameworks.is_title(model, file, index)
        for file in model.files.load(quoted)
        for index in file.facts.texts
    )


def _follow_in_code(
    drafts: Drafts, file: File, moved: Mapping[str, str], members: Mapping[str, set[str]]
) -> None:
    draft = drafts[file.path]
    code, layout = draft.source.code, scan(draft.source.code)
    analysed = {draft.offset(entry.start) for entry in file.facts.imports}
    analysed.update(draft.offset(entry.at) for entry in file.facts.imports)
    reads = (index for old in moved for index in file.facts.names.get(old.partition(".")[0], ()))
    analysed.update(draft.offset(getattr(file.exprs[index], "at", 0)) for index in reads)
    for splice in respelled_paths(code, moved, members):
        start = splice[0]
        literal = next((first for first, end in layout.literals if first <= start < end), None)
        is_bytes = literal is not None and _BYTES.match(code, literal)
        is_import = start in analysed or start - len("from ") in analysed
        if layout.kind_at(start) != "code" and not (is_bytes or is_import):
            draft.splices.append(splice)
    text = draft.source.text.text
    for splice in respelled_paths(text, moved, members) if draft.source.prose else ():
        if any(start <= splice[0] < end for start, end in draft.source.prose):
            draft.prose.append(splice)


def _pattern(old: str, members: set[str]) -> re.Pattern[str]:
    if "/" in old or old.endswith(".py"):
        return re.compile(rf"(?:(?<![\w./-])|(?<=(?<![\w.])\./)){re.escape(old)}(?![\w-]|\.\w)")
    module, _, name = map(re.escape, old.rpartition("."))
    if not module:
        known = "|".join(one for one in sorted(members) if not _FILE_ENDING.fullmatch(one))
        return re.compile(
            rf"(?<![\w./-]){name}(?![\w-])(?:(?<=-m {name})|(?<=import {name})(?=\.)"
            rf"|(?=(?:\.\w+)* import )(?<=from {name})|(?=[.:](?:{known or '(?!)'})\b))"
        )
    separator = ":" if "\\." not in module and _FILE_ENDING.fullmatch(name) else "[.:]"
    escaped = re.escape(old).replace("\\.", r"\\{1,2}\.")
    return re.compile(rf"(?:(?<![\w./-])|(?<=\\n))(?:{module}{separator}{name}|{escaped})(?![\w-])")


def _imports(text: str, moved: Mapping[str, str]) -> Iterator[Splice]:
    for found in _FROM_IMPORT.finditer(text) if " import " in text else ():
        items = [item.split()[::2] for item in re.findall(_NAME, found[2])]
        news = [moved.get(f"{found[1]}.{item[0]}") for item in items]
        if not any(news):
            continue
        specs = []
        for (name, *alias), new in zip(items, news, strict=True):
            module, _, last = (new or f"{found[1]}.{name}").rpartition(".")
            specs.append(ImportSpec(module or last, 0, last if module else None, *alias))
        lead = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
        newline = "\r\n" if "\r\n" in text else "\n"
        separator = newline + lead if lead.strip() in ("", ">>>", "#") else "; "
        yield *found.span(), separator.join(statements_for(specs))


def _with_imports(text: str, splices: list[Splice]) -> Iterator[Splice]:
    """An example that says `import old` and then `old.name` has to import the new module too."""
    yield from splices
    pairs = {(text[start:end], new) for start, end, new in splices}
    modules = {(old.rpartition(".")[0], new.rpartition(".")[0]) for old, new in pairs}
    for old, new in sorted(one for one in modules if all(one) and " " not in one[0] + one[1]):
        for found in re.finditer(rf"(?m)^([ \t]*(?:>>> )?)import {re.escape(old)}(\r?\n)", text):
            yield found.end(), found.end(), f"{found[1]}import {new}{found[2]}"
