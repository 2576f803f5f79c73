"""Modules that are imported by a computed name, as plugins are."""

from __future__ import annotations

from collections.abc import Iterator

from migrate.findings import Finding
from migrate.flow.sites import Site
from migrate.flow.text import HOLE, fits, patterns
from migrate.index.symbols import Symbol
from migrate.refactor.rename.checks.proposal import Proposal, Related
from migrate.refactor.rename.checks.strings.mentions import StringMentions
from migrate.refactor.rename.hints import OLD_NAME_STAYS, SPELL_OUT


def computed_imports(
    proposal: Proposal, mentions: StringMentions, module: Symbol
) -> Iterator[Finding]:
    model = proposal.model
    for site in model.sites.of(["import"]):
        for pattern in patterns(model.interprocedural.value(site.file, site.names[0])):
            if (related := _may_load(proposal, mentions, site, pattern, module)) is not None:
                message = f"this import's computed name may be `{module.name}`"
                yield proposal.refusal(
                    "computed-name", site.place, message, SPELL_OUT, module, *related
                )
                break


def _may_load(
    proposal: Proposal, mentions: StringMentions, site: Site, pattern: str, module: Symbol
) -> list[Related] | None:
    """The evidence, if the name may be the module's, or one below it, and will not follow."""
    name, dotted = module.name, proposal.model.modules.name(module.path)
    if pattern.startswith("."):
        pattern = HOLE + pattern
    is_below = f"{pattern}.".startswith(f"{dotted}.")
    if not (is_below or fits(pattern, dotted)):
        return None
    if name in pattern.replace(HOLE, ".").split("."):
        return None if _is_rewritten(proposal, site, name) else []
    if not fits(pattern, dotted.removesuffix(name) + proposal.renames[module]):
        return []
    for mention in mentions.within(name):
        for sink in mentions.slice(mention).sinks:
            if (sink.file, sink.by) == (site.file, site.expr):
                return [(mention.place, OLD_NAME_STAYS)]
    tie = mentions.tie(name, bool(pattern.strip(f"{HOLE}.")))
    return tie and tie.related()


def _is_rewritten(proposal: Proposal, site: Site, name: str) -> bool:
    """Whether the name comes from a string that follows the rename."""
    model = proposal.model
    for one in model.references(name):
        if one.role == "text" and proposal.renamed_by(one):
            file = model.files[one.path]
            found = model.strings.slice(
                file, one.expr, name, (file.text(one.expr) or "").find(name)
            )
            if any((sink.file, sink.by) == (site.file, site.expr) for sink in found.sinks):
                return True
    return False
