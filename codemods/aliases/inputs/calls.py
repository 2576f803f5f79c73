"""The call that keeps an old flag or variable working: add it, read it back, and take it out.

It stands at the declaration or the read, and its last argument is the project's own code. So it is
never written afresh, and a later rename edits it like any other code, but for the old spelling.
"""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from codemods.aliases.inputs import templates
from codemods.aliases.inputs.sites import Placement, Site, sites, unwrapped
from codemods.aliases.source import Definition, Edit, Source, insertion, span
from codemods.aliases.spec import AliasSpec
from codemods.aliases.style import Bracketed, Style

CALLED = (
    templates.ENVIRONMENT,
    templates.ARGPARSE,
    templates.CLICK,
    templates.TYPER,
    templates.TYPER_RUN,
)


@dataclass(frozen=True)
class InputAlias:
    spec: AliasSpec
    helper: str
    call: ast.Call
    placement: Placement


def input_aliases(source: Source) -> list[InputAlias]:
    if not any(helper in source.text for helper in CALLED):
        return []
    placements: dict[ast.AST, Placement] = {}
    found = []
    top = (node for node in source.tree.body if getattr(node, "name", "") not in templates.HELPERS)
    for node in (part for statement in top for part in ast.walk(statement)):
        match node:
            case ast.Expr(ast.Call(args=[*_, ast.Name() | ast.Attribute()]) as call):
                placements[call] = "below"
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                placements |= dict.fromkeys(node.decorator_list, "above")
            case ast.Call(
                ast.Name(helper),
                [ast.Constant(str(old)), ast.Constant(str(new)), ast.Constant(str(when)), *rest],
                [],
            ) if helper in CALLED and len(rest) < 2:
                is_variable = helper == templates.ENVIRONMENT
                spec = AliasSpec("environment" if is_variable else "flag", "", old, new, when)
                found.append(InputAlias(spec, helper, node, placements.get(node, "around")))
    return found


def with_input_aliases(
    source: Source, style: Style, wanted: Iterable[tuple[int, AliasSpec]]
) -> Source:
    """The source with each alias at its site, which is given by its number."""
    for number, spec in sorted(wanted):
        source = source.edited([_addition(source, style, sites(source)[number], spec)])
    return source


def _addition(source: Source, style: Style, site: Site, spec: AliasSpec) -> Edit:
    first, last = span(site.node)
    if site.placement == "around":
        code = source.code(site.node)
        quote = _free_quote(source, site.node, style.quote)
        words = [f"{quote}{word}{quote}" for word in (spec.old, spec.new, spec.remove_in)]
        words += [code] * (code != words[1])
        return source.rewritten(site.node, f"{site.helper}({', '.join(words)})")
    words = [f'"{word}"' for word in (spec.old, spec.new, spec.remove_in)]
    words += [ast.unparse(site.subject)] if site.subject else []
    call = Bracketed(f"{'@' * (site.placement == 'above')}{site.helper}(", words)
    lines = style.wrap(call, source.indent(first))
    return insertion(first - 1 if site.placement == "above" else last, lines)


def _free_quote(source: Source, node: ast.stmt | ast.expr, preferred: str) -> str:
    """Before Python 3.12, a field of an f-string cannot hold that string's own quote."""
    code = source.code(node)
    if isinstance(node, ast.Constant) and code[:1] in "'\"":
        return code[0]
    for outer in ast.walk(source.tree):
        if isinstance(outer, ast.JoinedStr) and outer is not node and node in ast.walk(outer):
            return "'" if source.code(outer).endswith('"') else '"'
    return preferred


def without_input_aliases(source: Source, specs: Collection[AliasSpec]) -> Source:
    while specs and (alias := next((a for a in input_aliases(source) if a.spec in specs), None)):
        call = alias.call
        if alias.placement == "around":
            edit = source.rewritten(call, source.code(call.args[3 if call.args[3:] else 1]))
        else:
            edit = Edit(*span(call))
        source = source.edited([edit])
    return source


def is_in_place(source: Source, alias: InputAlias) -> bool:
    """Whether it stands at a site of its new name, as `with_input_aliases` puts it."""
    others = input_aliases(source)
    return any(
        (site.helper, site.placement) == (alias.helper, alias.placement)
        and (site.is_computed or alias.spec.new in site.names)
        and _is_at(source, alias, site, others)
        for site in sites(source)
    )


def _is_at(source: Source, alias: InputAlias, site: Site, others: Sequence[InputAlias]) -> bool:
    if alias.placement == "around":
        return isinstance(site.node, ast.expr) and unwrapped(alias.call) is unwrapped(site.node)
    subject = [ast.dump(site.subject)] if site.subject else []
    if list(map(ast.dump, alias.call.args[3:])) != subject:
        return False
    calls = {other.call for other in others}
    for run in _runs(source, alias.placement):
        if site.node in run:
            start = run.index(site.node)
            beside = run[start + 1 :] if alias.placement == "below" else run[:start][::-1]
            for node in beside:
                call = node.value if isinstance(node, ast.Expr) else node
                if call is alias.call or call not in calls:
                    is_alone = not isinstance(node, ast.Expr) or source.stands_alone(node)
                    return call is alias.call and is_alone
    return False


def _runs(source: Source, placement: Placement) -> Iterable[Sequence[ast.AST]]:
    """Each block's statements, or each definition's decorators."""
    for node in ast.walk(source.tree):
        if placement == "above":
            yield node.decorator_list if isinstance(node, Definition) else ()
        elif not isinstance(node, ast.expr):
            yield from (getattr(node, field, ()) for field in ("body", "orelse", "finalbody"))
