"""Everything that makes renaming a set of definitions unsafe."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace

from migrate.findings import Finding, Place
from migrate.index.symbols import MODULE_ITSELF, Occurrence, Symbol
from migrate.refactor.rename.checks.collisions import Collisions
from migrate.refactor.rename.checks.conventions import Conventions
from migrate.refactor.rename.checks.endpoints import endpoint_violations
from migrate.refactor.rename.checks.libraries import Libraries
from migrate.refactor.rename.checks.module_files import module_file_violations
from migrate.refactor.rename.checks.module_proxies import proxy_violations
from migrate.refactor.rename.checks.proposal import Proposal, Respell
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.checks.strings.rule import StringRule
from migrate.refactor.rename.hints import KEEP
from migrate.refactor.rename.select import assigned_globals, stale
from migrate.references.model import Model


def violations(
    model: Model,
    renames: Mapping[Symbol, str],
    respell: Respell | None = None,
    reworded: Container[Place] = (),
) -> list[Finding]:
    """Errors make the rename unsafe. See `Proposal` for the arguments."""
    return folded(check(Proposal(model, renames, respell, reworded)))


def folded(findings: Iterable[Finding]) -> list[Finding]:
    """One name that is not known often shows at dozens of places. A few are enough to act on."""
    alike: defaultdict[object, list[Finding]] = defaultdict(list)
    for finding in dict.fromkeys(findings):
        is_repetitive = finding.rule in ("computed-name", "data-key", "output")
        alike[(finding.level, finding.message) if is_repetitive else finding].append(finding)
    return [_as_one(*group) for group in alike.values()]


def prefetch(model: Model, renames: Mapping[Symbol, str]) -> None:
    """The check that comes last and leads to the most files. Only its parsing is of use."""
    proposal = Proposal(model, renames, None, ())
    strings = StringRule(proposal, StringMentions(proposal))
    for name in sorted(proposal.by_name, key=len):
        list(strings.of_sources(name))


def unparsed(model: Model, path: str, name: str) -> Finding:
    failure = model.files.failures[path]
    return Finding(
        "error",
        "unparsed",
        Place(path, failure.line),
        f"this file holds `{name}` and does not parse: {failure.reason}",
        "Mend the file, or leave it out with `exclude` in the settings, or go ahead with --force.",
    )


def check(proposal: Proposal) -> Iterator[Finding]:
    model, renames, mentions = proposal.model, proposal.renames, StringMentions(proposal)
    collisions, conventions = Collisions(model, renames), Conventions(model, mentions)
    strings, libraries = StringRule(proposal, mentions), Libraries(proposal, mentions)
    # A search for `max_req` need only look where `req` was found, so the short names go first.
    for done, name in enumerate(sorted(proposal.by_name, key=len)):
        model.project.progress("Checking", done, len(proposal.by_name))
        symbols = proposal.by_name[name]
        for one in model.references(name):
            if symbol := proposal.renamed_by(one):
                yield from collisions.of_use(one, renames[symbol])
                yield from conventions.of_use(one)
            elif one.role == "keyword" and one.target.is_empty:
                yield from _untied(proposal, one)
        if any(model.kind(symbol) != "local" for symbol in symbols):
            paths = model.search.files_containing(name)
            yield from (
                unparsed(model, path, name) for path in paths if path in model.files.failures
            )
            yield from assigned_globals.violations(model, name, renames)
            yield from proxy_violations(model, name, renames)
        for symbol in symbols:
            yield from collisions.of_definition(symbol, renames[symbol])
            if symbol.scope == MODULE_ITSELF:
                yield from module_file_violations(proposal, symbol, mentions)
            elif symbol.scope >= 0 and symbol.path not in model.files.failures:
                yield from conventions.of_definition(symbol, renames[symbol])
                yield from libraries.of_definition(symbol)
                yield from endpoint_violations(proposal, symbol, mentions)
        yield from strings.of_name(name)
    yield from strings.untied_lookups()


def _as_one(first: Finding, *rest: Finding) -> Finding:
    others = dict.fromkeys((one.place, "here too") for one in rest if one.place != first.place)
    return replace(first, related=(*first.related, *others))


def _untied(proposal: Proposal, one: Occurrence) -> Iterator[Finding]:
    """A keyword that the callee does not seem to take shows that the callee was misread."""
    model = proposal.model
    for taker in proposal.parameters(one.name)[:1]:
        if not stale.reached_as(model, one, proposal.renames[taker]):
            message = f"which parameter this `{one.name}=` goes to was not worked out"
            yield proposal.refusal("ambiguous", model.place(one.path, one.at), message, KEEP, taker)
