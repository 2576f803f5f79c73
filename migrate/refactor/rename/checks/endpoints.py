"""A view function's name is its route's. These uses of that name cannot follow it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrate.findings import Finding, Place
from migrate.flow.text import HOLE, fits, patterns
from migrate.index.symbols import Resolution, Symbol
from migrate.infer import frameworks
from migrate.infer.frameworks import endpoints, slots
from migrate.refactor.rename.checks.proposal import Proposal
from migrate.refactor.rename.checks.strings.mentions import (
    CONFIGURATION,
    TEMPLATES,
    StringMention,
    StringMentions,
)
from migrate.refactor.rename.hints import OR_KEEP, OTHER_NAME, SPELL_OUT, STRINGS
from migrate.references.model import Model
from migrate.workspace.text import decode
from migrate.workspace.tree import Tree

_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)


def endpoint_violations(
    proposal: Proposal, symbol: Symbol, mentions: StringMentions
) -> Iterator[Finding]:
    model, name, new = proposal.model, symbol.name, proposal.renames[symbol]
    if model.kind(symbol) == "parameter" or not slots.uses(model, endpoints.PACKAGES):
        return
    scope = model.files[symbol.path].scopes[symbol.scope]
    if all(binding.kind != "function" for binding in scope.bindings.get(name, ())):
        return
    if not (prefixes := endpoints.endpoints(model, name).get(symbol)):
        return
    for other, taken in endpoints.endpoints(model, new).items():
        if other not in proposal.renames and (prefixes & taken) - {None}:
            message = f"`{new}` is the name of this route already"
            yield proposal.refusal("collision", model.place_of(other), message, OTHER_NAME, symbol)
    prefix = "|".join(r"[\w.]*" if one is None else re.escape(one) for one in prefixes)
    qualified = rf"(?:(?:[\w.]*\.)?(?:{prefix}))?[.:]{name}"
    spelled = rf"(?:{qualified}|{name})" if prefixes & {"", None} else qualified
    quoted = rf"""(?:url_for\(\s*|endpoint\b[^{{}}\n]*?)["']{spelled}["']|["']{qualified}["']"""
    in_template = rf"\{{[{{%](?:(?![}}%]\}})[\s\S])*?(?:{quoted})"
    uses = template_uses(model, model.tree, name, in_template)
    places = [place for place, known in uses if known.is_empty and place not in proposal.reworded]
    for place in (*places, *mentions.in_strings(name, in_template)):
        message = f"this template may use the route `{name}`"
        hint = f"Change the template, then go ahead with --force.{OR_KEEP}"
        yield proposal.refusal("template", place, message, hint, symbol)
    staying = [one for one in mentions.within(name) if _may_name(mentions, one, name, spelled)]
    staying += mentions.in_other_files(name, CONFIGURATION, rf"(?<![\w.])\w+\.{name}\b(?![.(])")
    for one in staying:
        message = f"this string may name the route `{name}`"
        yield proposal.refusal("computed-name", one.place, message, STRINGS, symbol)
    for place in _computed(proposal, [f"{one}.{name}" for one in prefixes if one], name):
        message = f"this computed name may be that of the route `{name}`"
        yield proposal.refusal("computed-name", place, message, SPELL_OUT, symbol)


def template_uses(
    model: Model, tree: Tree, name: str, pattern: str = ""
) -> Iterator[tuple[Place, Resolution]]:
    """Each quoted name in a tree's templates, in a tag that fits a pattern, and what it follows."""
    paths = [path for path in tree.text_paths() if path.lower().endswith(TEMPLATES)]
    for path in tree.files_containing(name.encode(), paths):
        text = "" if tree.is_oversized(path) else decode(tree.read(path), python=False).text
        for tag in (tag for tag in _TAG.finditer(text) if re.search(pattern, tag[0])):
            for word in re.compile(rf"""(?<=["'.:]){name}(?=["'])""").finditer(text, *tag.span()):
                before = text[text.rfind("\n", 0, word.start()) + 1 : word.start()]
                known = frameworks.template_target(model, path, before, name, text[word.end()])
                yield Place(path, text.count("\n", 0, word.start()) + 1), known


def _may_name(mentions: StringMentions, one: StringMention, name: str, spelled: str) -> bool:
    """A bare name is common as data, so it must get to `url_for` or out of sight."""
    text = one.text.before if one.text and not one.is_keyword else ""
    if not re.fullmatch(spelled, text):
        return False
    found = mentions.slice(one)
    is_lost = any(not e.library or "flask_" in e.library for e in found.escapes)
    calls = {sink.file.last_name(sink.by) for sink in found.sinks if sink.how == "argument"}
    return text != name or is_lost or not calls.isdisjoint(("url_for", "render_template"))


def _computed(proposal: Proposal, qualified: list[str], name: str) -> Iterator[Place]:
    model = proposal.model
    for file, call in slots.calls(model, ("url_for", "url_path_for")):
        for given in slots.given(file, call, endpoints.ENDPOINTS):
            for text in patterns(model.types.value(file, given)) if not file.text(given) else ():
                # If the whole last part is computed, a string that gives it is followed to here.
                last = text.rpartition(".")[2]
                if last not in (HOLE, name) and any(fits(text, one) for one in (name, *qualified)):
                    yield Place(file.path, file.line(call))
