"""Everything that makes renaming a set of definitions unsafe."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product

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
from migrate.refactor.rename.checks.strings.rule import StringRule, untied_lookups
from migrate.refactor.rename.hints import KEEP
from migrate.refactor.rename.select import assigned_globals, stale
from migrate.references.model import Model


def violations(
    model: Model,
    renames: Mapping[Symbol, str],
    respell: Respell | None = None,
    reworded: Container[Place] = (),
    *,
    everywhere: bool = False,
) -> list[Finding]:
    """Errors make the rename unsafe. See `Proposal` for the arguments."""
    return folded(check(Proposal(model, renames, respell, reworded, everywhere=everywhere)))


def folded(findings: Iterable[Finding]) -> list[Finding]:
    """One name that is not known often shows at dozens of places. A few are enough to act on."""
    alike: defaultdict[object, list[Finding]] = defaultdict(list)
    for finding in dict.fromkeys(findings):
        is_repetitive = finding.rule in ("computed-name", "data-key", "link", "output")
        alike[(finding.level, finding.message) if is_repetitive else finding].append(finding)
    return [_as_one(*group) for group in alike.values()]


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
    """The findings, name by name. The checks are independent, so they share the cores."""
    model, checks = proposal.model, _Checks(proposal)
    strings = checks.strings
    kinds = (checks.bindings, checks.conventions, checks.libraries)
    # A search for `max_req` need only look where `req` was found, so the short names go first.
    names = sorted(proposal.by_name, key=len)
    jobs = [*product(names, (*kinds, strings.of_sinks, strings.of_sources))]

    def run(number: int) -> tuple[list[Finding], set[Place]]:
        model.project.progress("Checking", number, len(jobs))
        name, kind = jobs[number]
        return [*kind(name)], strings.take_untied()

    results = model.in_parallel(run, range(len(jobs)))
    yield from (finding for findings, _ in results for finding in findings)
    yield from untied_lookups(place for _, places in results for place in places)


class _Checks:
    def __init__(self, proposal: Proposal) -> None:
        model, mentions = proposal.model, StringMentions(proposal)
        self._proposal, self._model, self._mentions = proposal, model, mentions
        self._collisions = Collisions(model, proposal.renames)
        self._conventions = Conventions(model, mentions)
        self._libraries = Libraries(proposal, mentions)
        self.strings = StringRule(proposal, mentions)

    def bindings(self, name: str) -> Iterator[Finding]:
        """Whether each name still binds as it did."""
        proposal, model, renames = self._proposal, self._model, self._proposal.renames
        symbols = proposal.by_name[name]
        for one in model.references(name):
            if symbol := proposal.renamed_by(one):
                yield from self._collisions.of_use(one, renames[symbol])
            elif one.role == "keyword" and one.target.is_empty:
                yield from _untied(proposal, one)
        if any(model.kind(symbol) != "local" for symbol in symbols):
            files = model.search.files_containing(name)
            yield from (unparsed(model, one, name) for one in files if one in model.files.failures)
            yield from assigned_globals.violations(model, name, renames)
            yield from proxy_violations(model, name, renames)
        for symbol in symbols:
            yield from self._collisions.of_definition(symbol, renames[symbol])
            if symbol.scope == MODULE_ITSELF:
                yield from module_file_violations(proposal, symbol, self._mentions)

    def conventions(self, name: str) -> Iterator[Finding]:
        proposal = self._proposal
        for one in filter(proposal.renamed_by, self._model.references(name)):
            yield from self._conventions.of_use(one)
        for symbol in self._definitions(name):
            yield from self._conventions.of_definition(symbol, proposal.renames[symbol])

    def libraries(self, name: str) -> Iterator[Finding]:
        for symbol in self._definitions(name):
            yield from self._libraries.of_definition(symbol)
            yield from endpoint_violations(self._proposal, symbol, self._mentions)

    def _definitions(self, name: str) -> Iterator[Symbol]:
        symbols = self._proposal.by_name[name]
        return (one for one in symbols if one.scope >= 0 and self._model.files.get(one.path))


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
