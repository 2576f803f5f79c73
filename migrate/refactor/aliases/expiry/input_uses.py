"""The places where the project still spells an old flag or environment variable, in any file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from codemods.aliases.inputs.sites import sites
from codemods.aliases.spec import AliasError
from migrate.findings import Place
from migrate.refactor.aliases.files import source_of
from migrate.refactor.aliases.find import Alias, find_aliases
from migrate.refactor.aliases.signs import OLD_SPELLING
from migrate.refactor.rename.mentions import Document, is_document
from migrate.refactor.rename.outside.claims import Claim
from migrate.refactor.rename.outside.other_files import OtherFiles
from migrate.references.model import Model
from migrate.syntax.lexer import scan
from migrate.workspace.provenance import Provenance
from migrate.workspace.settings import OWN_FILE, PYPROJECT
from migrate.workspace.text import decode

_RECORD = re.compile(r"\s*(?:old|keep|alias[-_]only)\s*=")


@dataclass(frozen=True)
class InputUse:
    place: Place
    obstacle: str = ""  # why the new spelling cannot simply take its place
    is_sure: bool = True


def input_uses(model: Model, alias: Alias, aliases: Sequence[Alias]) -> Iterator[InputUse]:
    tree, provenance = model.tree, Provenance(model.project)
    rivals = {other.new for other in aliases if other.old == alias.old} - {alias.new}
    for path in tree.files_containing(alias.old.lstrip("-").encode()):
        if provenance.frozen(path) or tree.is_oversized(path):
            continue
        text = decode(tree.read(path), python=path.endswith(".py")).text
        if found := list(_spellings(path, text, alias)):
            obstacle = f"it may mean {min(rivals)}" if rivals else _obstacle(path, text, alias)
            lines: dict[int, str] = {}
            for one, claim in zip(found, _claims(model, path, alias), strict=True):
                if not (claim and claim.is_sure):
                    line = text.count("\n", 0, one.start()) + 1
                    lines[line] = f"it may be {claim.what}" if claim else lines.get(line, obstacle)
            yield from (InputUse(Place(path, line), cause) for line, cause in lines.items())


def respelled(model: Model, path: str, text: str, alias: Alias) -> str:
    """`text` is the file's, perhaps without some aliases."""
    found = zip_longest(_spellings(path, text, alias), _claims(model, path, alias))
    for one in reversed([one for one, claim in found if one and not claim]):
        text = text[: one.start(1)] + alias.new.lstrip("-") + text[one.end(1) :]
    return text


def _claims(model: Model, path: str, alias: Alias) -> Iterator[Claim | None]:
    """For each spelling in a file, whose it is if a rename would leave it or ask."""
    others, is_python = model.once(OtherFiles), path.endswith(".py")
    document = Document(model, path, [alias.old.lstrip("-").lower()], lambda _: True)
    document = document.as_python() if is_python else document
    for found in _spellings(path, document.text.text, alias):
        mention = next((m for m in document.mentions if m.offset <= found.start(1) < m.end), None)
        is_other = mention is not None and mention.where == "other"
        stays = others.reason_to_stay(document, mention) if mention and is_other else None
        if stays and stays.rule == "external":
            yield Claim(stays.reason, True)
        else:
            yield others.claims.on(document, mention) if mention else None


def _pattern(name: str) -> re.Pattern[str]:
    word = name.lstrip("-")
    if dashes := name.removesuffix(word):
        return re.compile(rf"(?<![\w-]){dashes}(?:no-)?({re.escape(word)})(?![\w-])")
    return re.compile(rf"(?<!\w)({re.escape(word)})(?!\w)")


def _spellings(path: str, text: str, alias: Alias) -> Iterator[re.Match[str]]:
    is_python = path.endswith(".py")
    layout, aliases = (scan(text), find_aliases(path, text)) if is_python else (None, [])
    own = [found.span() for found in OLD_SPELLING.finditer(text)] if is_python else []
    for found in _pattern(alias.old).finditer(text):
        at = found.start()
        number = text.count("\n", 0, at) + 1
        line = text.split("\n")[number - 1]
        kind = layout.kind_at(at) if layout else "comment" if is_document(path) else "string"
        is_own = any(a <= at < b for a, b in own) or any(a.covers(number) for a in aliases)
        is_record = path in (PYPROJECT, OWN_FILE) and _RECORD.match(line)
        tells_of_it = kind == "comment" and _pattern(alias.new).search(line)
        if not (kind == "code" or is_own or is_record or tells_of_it):
            yield found


def _obstacle(path: str, text: str, alias: Alias) -> str:
    if path.endswith(".py"):
        try:
            is_site = any(alias.old in site.names for site in sites(source_of(text)))
        except AliasError as error:
            return f"the file does not parse ({error.cause})"
        return "this file declares or reads it in its own right" if is_site else ""
    has_both = alias.spec.form == "environment" and _pattern(alias.new).search(text)
    return f"this file has {alias.new} too" if has_both and not is_document(path) else ""
