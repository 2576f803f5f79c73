"""What was folded, what died of it, what changes for users, and which mentions are left."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from codemods.fold.values import is_same
from migrate.findings import Finding, Place, Report, counted
from migrate.refactor.retire.flags.environment import is_variable_name
from migrate.refactor.retire.folding import Folded
from migrate.refactor.retire.pruning import Pruned
from migrate.refactor.retire.request import Request
from migrate.refactor.retire.units import Spot
from migrate.syntax.lexer import scan
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree

COMMAND = "retire"
_MAX_NAMED = 12
_ORDINARY = re.compile(r"[A-Za-z]?[a-z]*")  # a word that prose may hold by chance
_STAYING = ("live", "unproven")


def as_report(
    request: Request, folded: Folded, pruned: Pruned, findings: Sequence[Finding]
) -> Report:
    flag, model = folded.flag, folded.units.model
    places = sorted({spot.place for spot in folded.reads})
    notes = [Finding("note", "folded", place, f"`{flag.name}` is folded.") for place in places]
    copies = [(model.describe(symbol), value) for symbol, value in sorted(folded.copies.items())]
    data: dict[str, object] = {
        "flag": request.flag,
        "value": repr(request.value),
        "folded": [{"path": place.path, "line": place.line} for place in places],
        "followed": [{"symbol": symbol, "value": repr(value)} for symbol, value in copies],
    }
    errors = [one for one in pruned.findings if one.level == "error" and one.rule not in _STAYING]
    if any(one.level == "error" for one in (*findings, *errors)):
        data |= {"removed": [], "options": [], "mentions": []}
        headline = f"`{request.flag}` cannot be retired as {request.value!r}."
        return Report(COMMAND, headline, (), (*findings, *errors), data)
    after = model.tree.with_changes(pruned.changes)
    mentions = list(_mentions(after, folded))
    named = {one.place for one in mentions}
    others = [
        _softened(one)
        for one in pruned.findings
        if not (one.rule == "still-named" and one.place in named)
    ]
    mentions += [one for one in others if one.rule == "still-named"]
    gone = [one for one in flag.options if one.call.is_dropped]
    data |= {
        "removed": pruned.removed,
        "options": [option.typed for option in gone],
        "mentions": [{"path": one.place.path, "line": one.place.line} for one in mentions],
    }
    files = counted(len({place.path for place in places}), "file")
    headline = f"`{request.flag}` is {request.value!r} from now on: "
    headline += (
        f"{counted(len(places), 'read')} folded, in {files}." if places else "no read to fold."
    )
    rows = (row for row in pruned.removed if row["kind"] not in ("import", "local"))
    dead = list(dict.fromkeys(row["symbol"] for row in rows))
    summary = (
        *_listed("followed", [f"{symbol} = {value!r}" for symbol, value in copies]),
        *_listed("removed", dead),
        *(pruned.summary if dead else ()),
    )
    rest = [one for one in others if one.rule != "still-named"]
    everything = (*findings, *_notices(after, folded), *mentions, *rest, *notes)
    return Report(COMMAND, headline, summary, everything, data)


def _listed(verb: str, names: Sequence[str]) -> Iterator[str]:
    yield from (f"{verb} {name}" for name in names[:_MAX_NAMED])
    if names[_MAX_NAMED:]:
        yield f"{verb} {len(names) - _MAX_NAMED} more; --format json lists them all"


def _softened(finding: Finding) -> Finding:
    """A declaration that pruning cannot remove does no harm."""
    if finding.level != "error":
        return finding
    message = f"{finding.message} So its declaration stays."
    return replace(finding, level="warning", rule="not-removed", message=message)


def _notices(after: Tree, folded: Folded) -> Iterator[Finding]:
    """What changes for those who use the project."""
    flag = folded.flag
    if flag.default and not ((known := flag.default[1]) and is_same(known.value, flag.value)):
        was = (
            f"was {known.value!r} by default"
            if known
            else "had a default that is worked out at run time"
        )
        message = f"`{flag.name}` {was}, so whoever did not set it now gets {flag.value!r}."
        yield Finding("warning", "default-differs", flag.default[0].place, message)
    for option in flag.options:
        if option.call.is_dropped:
            typed = "/".join(option.spellings)
            message = f"the option `{typed}` is gone: a command line that has it is now rejected."
            yield Finding(
                "warning", "option-gone", option.call.place, message, "Say so in the release notes."
            )
    for place in flag.unpackings if folded.is_free else ():
        message = f"what is unpacked here must no longer hold `{flag.name}`."
        way_out = "If it comes from stored data or users' settings, drop the key there."
        yield Finding("warning", "unpacked", place, message, way_out)
    where = [flag.default[0]] if flag.default else folded.reads
    for key in flag.keys if where else ():
        quoted = re.compile(rb"""["']%s["']""" % re.escape(key.text.encode()))
        paths = folded.units.model.search.files_with_text(key.text)
        is_read = after.files_containing(quoted, [path for path in paths if path in after])
        if is_variable_name(key.text) and not is_read and not flag.needs:
            message = f"setting `{key.text}` no longer has any effect."
            yield Finding(
                "warning", "variable-gone", where[0].place, message, "Say so in the release notes."
            )
    for unit in folded.units.edited():
        for effect in unit.draft.effects:
            if not isinstance(effect, ast.NamedExpr):
                message = "this stays as a statement, since it may have an effect or raise."
                place = Spot(unit, effect).place
                yield Finding(
                    "warning", "kept-effect", place, message, "If it does neither, delete it."
                )
        tests = {
            one
            for read in unit.folding.known
            for one in unit.above(read)
            if isinstance(one, ast.Assert)
        }
        for test in sorted(tests, key=lambda one: one.lineno):
            if unit.values.decision(test.test) is False and not unit.is_dropped(test):
                message = "this `assert` now fails whenever it is reached."
                yield Finding(
                    "warning",
                    "always-fails",
                    Spot(unit, test).place,
                    message,
                    "Remove what leads here.",
                )


def _mentions(after: Tree, folded: Folded) -> Iterator[Finding]:
    """Their lines are those of the files after the write."""
    flag, model = folded.flag, folded.units.model
    patterns = {key.text: _whole(key.text) for key in flag.keys}
    for option in flag.options:
        patterns |= {one: _whole(one) for one in option.spellings if one.startswith("--")}
    homes = {}
    for symbol in flag.symbols[:1]:
        owner, name = re.split(r"[.:]", model.describe(symbol))[-2:]
        patterns[name] = _whole(name)
        if _ORDINARY.fullmatch(name):
            patterns[name] = (
                rf"(?:\b{re.escape(owner)}[.:]|`){name}\b|(?m:^\W*){name}(?=\"?\s*[:=])"
            )
        if model.kind(symbol) in ("local", "parameter"):
            homes[name] = [symbol.path]
    found: dict[Place, str] = {}
    for word, pattern in patterns.items():
        for path in after.files_containing(word.encode(), homes.get(word)):
            if after.is_oversized(path):
                continue
            is_code = path.endswith((".py", ".pyi", ".pyw"))
            text = decode(after.read(path), python=is_code).text
            hits = [hit.end() - 1 for hit in re.finditer(pattern, text)]
            layout = scan(text) if hits and is_code else None
            for at in hits:
                if layout is None or layout.kind_at(at) != "code":
                    found.setdefault(Place(path, text.count("\n", 0, at) + 1), word)
    for place, word in sorted(found.items()):
        yield Finding(
            "warning", "still-named", place, f"still names `{word}`.", "Reword or delete these."
        )


def _whole(word: str) -> str:
    joined = r"[A-Za-z0-9_-]" if "-" in word else r"[A-Za-z0-9_]"
    return rf"(?<!{joined}){re.escape(word)}(?!{joined})"
