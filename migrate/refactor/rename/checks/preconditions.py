"""Everything that makes renaming a set of definitions unsafe. Rename and the gate both ask."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from dataclasses import replace

from migrate.findings import Finding, Place
from migrate.index.symbols import MODULE_ITSELF, Occurrence, Symbol
from migrate.refactor.rename import stale
from migrate.refactor.rename.checks.collisions import Collisions
from migrate.refactor.rename.computed.attributes import ComputedAttributes
from migrate.refactor.rename.computed.class_names import ClassNames
from migrate.refactor.rename.computed.imports import ComputedImports
from migrate.refactor.rename.computed.made_classes import made_class_hazards
from migrate.refactor.rename.computed.source import ComputedSource
from migrate.refactor.rename.computed.usage import Usage
from migrate.refactor.rename.conventions import Conventions
from migrate.refactor.rename.declarations import declaration_hazards
from migrate.refactor.rename.double_duty import DoubleDuty
from migrate.refactor.rename.embedded import Embedded
from migrate.refactor.rename.evaluations import Evaluations
from migrate.refactor.rename.hints import KEEP
from migrate.refactor.rename.libraries import Libraries
from migrate.refactor.rename.listings import listing_hazards
from migrate.refactor.rename.mirrors import mirror_hazards
from migrate.refactor.rename.module_files import module_file_hazards
from migrate.refactor.rename.records import Records
from migrate.refactor.rename.reflection import Reflection
from migrate.refactor.rename.relays import Relays
from migrate.refactor.rename.served import served_hazards
from migrate.refactor.rename.signatures import signature_hazards
from migrate.refactor.rename.slots import bystander
from migrate.refactor.rename.spelled import Respell, Spellings
from migrate.refactor.rename.strays import Strays
from migrate.refactor.rename.titles import Titles
from migrate.refactor.rename.unbound import unbound_hazards
from migrate.refactor.rename.unpacking import Unpacking
from migrate.references.model import Model

_HOLDS_DATA = ("field", "attribute", "class attribute", "local", "parameter")


def violations(
    model: Model,
    renames: Mapping[Symbol, str],
    respell: Respell | None = None,
    reworded: Container[Place] = (),
) -> list[Finding]:
    """Errors make the rename unsafe. `respell` says how strings change, if they are renamed too.

    The strings at the places `reworded` are known to follow the rename.
    """
    found = list(dict.fromkeys(_hazards(model, renames, Spellings(model, respell, reworded))))
    # One untraceable name often shows at dozens of places. A few are enough to act on.
    alike: defaultdict[object, list[Finding]] = defaultdict(list)
    for finding in found:
        is_repetitive = finding.rule in ("computed-name", "data-key", "output") or (
            finding.rule == "collision" and finding.level == "warning"
        )
        alike[(finding.level, finding.message) if is_repetitive else finding].append(finding)
    return [one for group in alike.values() for one in _folded(group)]


def _folded(group: list[Finding]) -> list[Finding]:
    first, *rest = group
    others = dict.fromkeys((one.place, "here too") for one in rest if one.place != first.place)
    return [replace(first, related=(*first.related, *others))]


def unparsed(model: Model, path: str, name: str) -> Finding:
    failure = model.files.failures[path]
    return Finding(
        "error",
        "unparsed",
        Place(path, failure.line),
        f"this file holds `{name}` and does not parse: {failure.reason}",
        "Mend the file, or leave it out with `exclude` in the settings, or go ahead with --force.",
    )


def _hazards(
    model: Model, renames: Mapping[Symbol, str], spellings: Spellings
) -> Iterator[Finding]:
    collisions, conventions = Collisions(model, renames), Conventions(model, spellings)
    computed = ComputedAttributes(model, renames, spellings)
    imports = ComputedImports(model, spellings)
    class_names, titles = ClassNames(model, renames, spellings), Titles(model, renames, spellings)
    reflection, records = Reflection(model, renames, spellings), Records(model, renames, spellings)
    unpacking, relays = Unpacking(model, renames, spellings), Relays(model, renames, spellings)
    double_duty, usage = DoubleDuty(model, renames, spellings), Usage(model)
    libraries, strays, evaluations = Libraries(model), Strays(model), Evaluations(model)
    embedded, source = Embedded(model, spellings, evaluations), ComputedSource(model, evaluations)
    by_name: defaultdict[str, list[Symbol]] = defaultdict(list)
    for symbol in sorted(renames):
        by_name[symbol.name].append(symbol)
    # A search for `max_req` need only look where `req` was found, so the short names go first.
    for done, (name, symbols) in enumerate(sorted(by_name.items(), key=lambda item: len(item[0]))):
        model.project.progress("Checking", done, len(by_name))
        for one in model.references(name):
            if new := next((renames[s] for s in one.target.symbols if s in renames), None):
                if (beside := bystander(model, one)) and beside.is_sure:
                    continue
                yield from collisions.of_use(one, new)
                yield from conventions.of_use(one)
            elif one.role == "keyword" and one.target.is_empty:
                yield from _untied(model, one, symbols, renames)
        is_private = all(model.kind(symbol) == "local" for symbol in symbols)
        for path in () if is_private else model.search.files_containing(name):
            if path in model.files.failures:
                yield unparsed(model, path, name)
        for symbol in symbols:
            yield from collisions.of_definition(symbol, renames[symbol])
            if symbol.scope == MODULE_ITSELF:
                yield from imports.of_module(symbol, renames[symbol])
                yield from module_file_hazards(model, symbol, spellings)
            elif symbol.scope >= 0 and symbol.path not in model.files.failures:
                kind = model.kind(symbol)
                yield from conventions.of_definition(symbol, renames[symbol])
                yield from libraries.of_definition(symbol)
                yield from titles.of_definition(symbol)
                yield from listing_hazards(model, symbol, usage)
                if kind == "class":
                    yield from class_names.of_class(symbol, renames[symbol])
                if kind == "method":
                    yield from computed.of_method(symbol)
                if kind in ("parameter", "field"):
                    yield from unpacking.of_keyword(symbol)
                if kind == "parameter":
                    yield from signature_hazards(model, symbol, spellings)
                if kind == "class attribute":
                    yield from declaration_hazards(model, symbol)
                if kind in _HOLDS_DATA:
                    yield from reflection.of_attribute(symbol)
        if not is_private:
            yield from unbound_hazards(model, name, renames)
            yield from served_hazards(model, name, renames, spellings)
            yield from mirror_hazards(model, name, renames)
        yield from computed.of_name(name, symbols)
        yield from conventions.of_name(name, symbols)
        yield from embedded.of_name(name, symbols)
        yield from made_class_hazards(model, name, symbols)
        yield from source.of_name(name, symbols)
        yield from records.of_name(name, symbols)
        yield from relays.of_name(name)
        if spellings.respell is None:
            yield from strays.of_name(name, symbols)
            yield from double_duty.of_name(name)
    if any(model.kind(s) not in ("local", "parameter") for s in renames) and computed.unbounded:
        others = len(computed.unbounded) - 1
        where = f"here and at {others:,} other places" if others else "here"
        message = (
            f"a variable picks an attribute {where}; where untraced, it is taken for no old name"
        )
        yield Finding("note", "dynamic", computed.unbounded[0], message)


def _untied(
    model: Model, one: Occurrence, symbols: list[Symbol], renames: Mapping[Symbol, str]
) -> Iterator[Finding]:
    """A keyword that the callee does not seem to take shows that the callee was misread."""
    taker = next((s for s in symbols if model.kind(s) in ("parameter", "field")), None)
    if taker and not stale.reached_as(model, one, renames[taker]):
        message = f"which parameter this `{one.name}=` goes to was not worked out"
        related = ((model.place_of(taker), "a parameter to be renamed"),)
        yield Finding("error", "ambiguous", model.place(one.path, one.at), message, KEEP, related)
