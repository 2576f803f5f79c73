"""The code for old names of a class's members, and for old keywords."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from codemods.aliases import shapes, templates
from codemods.aliases.source import (
    Definition,
    Edit,
    Function,
    Source,
    insertion,
    span,
    without_docstring,
)
from codemods.aliases.spec import AliasError, AliasSpec
from codemods.aliases.style import Bracketed, Style

_ANY_ARGUMENTS = ("*args«: $Any»", "**kwargs«: $Any»")


def member_edits(
    source: Source, style: Style, owner: str, node: ast.ClassDef, specs: Sequence[AliasSpec]
) -> Iterator[Edit]:
    """The aliases go at the end of the class, with the hooks that they need."""
    indent = body_indent(source, node)
    inner = indent + style.step
    closed = shapes.is_closed(node)
    # With no subclass to override it, a method needs no more than a method that calls it.
    forwarded = [spec for spec in specs if closed and shapes.is_plain_method(node, spec.new)]
    described = [
        Bracketed(f"{spec.old} = {templates.DESCRIPTOR}(", _words(spec, omit_empty=True))
        for spec in specs
        if spec not in forwarded
    ]
    # mypy allows nothing but fields and methods in a named tuple.
    is_tuple = shapes.has_base(node, "NamedTuple")
    comment = "  # type: ignore[misc]" * is_tuple
    wrapped = (style.wrap(code, indent) for code in described)
    blocks = [[line for first, *rest in wrapped for line in (first + comment, *rest)]]
    for spec in forwarded:
        header = Bracketed(f"def {spec.old}(", ["self", *_ANY_ARGUMENTS], ")« -> $Any»:")
        warn = Bracketed(f"{templates.WARN}(", _words(spec))
        call = Bracketed(f"return self.{spec.new}(", ["*args", "**kwargs"])
        blocks.append(
            style.wrap(header, indent) + style.wrap(warn, inner) + style.wrap(call, inner)
        )

    def parent(of: str) -> str:  # a bare super() would mean the class that was replaced
        return f"super({owner}, {of})" if shapes.is_rebuilt(node) else "super()"

    if not closed and not is_tuple:  # which may not call super()
        if hook := _method(node, "__init_subclass__"):
            yield _first_in(source, style, hook, f"{templates.ADOPT}({_parameter(hook, 0)})")
        else:
            lines = [
                "def __init_subclass__(cls, **kwargs«: $Any»)« -> None»:",
                f'    """{templates.SUBCLASS_HOOK_DOC}"""',
                f"    {templates.ADOPT}(cls)",
                f"    {parent('cls')}.__init_subclass__(**kwargs)",
            ]
            blocks.append(style.render("\n".join(lines), indent))
    if pickled := [spec for spec in specs if loads_old_pickles(node, spec)]:
        hook = _method(node, "__setstate__")
        state = _parameter(hook, 1) if hook else "state"
        rename = Bracketed(f"{state} = {templates.RENAME_STATE}(", [state, *_keywords(pickled)])
        if hook:
            yield _first_in(source, style, hook, rename)
        else:
            restore = Bracketed(f"{templates.RESTORE_STATE}(", ["self", parent("self"), "state"])
            head = style.wrap("def __setstate__(self, state«: $Any»)« -> None»:", indent)
            blocks.append(head + style.wrap(rename, inner) + style.wrap(restore, inner))
    for block in filter(None, blocks):
        yield insertion(source.bottom(node), block, gap=1)


def loads_old_pickles(node: ast.ClassDef, spec: AliasSpec) -> bool:
    # A class that spells the old name in its own state goes on using that key.
    hooks = (_method(node, name) for name in ("__getstate__", "__setstate__"))
    keeps_key = any(hook and shapes.spells(hook, spec.old) for hook in hooks)
    return shapes.is_pickled_by_name(node, spec.new) and not keeps_key


def keyword_edit(
    source: Source, style: Style, node: Definition, specs: Sequence[AliasSpec]
) -> Edit:
    """One decorator takes all of a function's or a constructor's old keywords."""
    if isinstance(node, ast.ClassDef):
        helper, above = templates.FIELDS, []
    else:
        helper = templates.RESUMABLE_KEYWORDS if shapes.is_resumable(node) else templates.KEYWORDS
        above = shapes.decorators_above(source, node)
        if len(above) < len(node.decorator_list) and not isinstance(node, ast.AsyncFunctionDef):
            helper = templates.KEYWORDS  # what the decorators below return is no generator
    below = node.decorator_list[len(above) :]
    line = (below[0] if below else node).lineno
    decorator = Bracketed(f"@{helper}(", _keywords(specs))
    return Edit(line, line - 1, style.wrap(decorator, source.indent(node.lineno)), leads=True)


def body_indent(source: Source, node: Definition) -> str:
    first = node.body[0]
    indent = source.indent(span(first)[0])
    if len(indent) != first.col_offset:
        cause = f"the body of {node.name} is on the line of its header"
        raise AliasError(node.lineno, cause, "move the body to a line of its own")
    return indent


def _words(spec: AliasSpec, *, omit_empty: bool = False) -> list[str]:
    return [f'"{word}"' for word in (spec.old, spec.new, spec.remove_in) if word or not omit_empty]


def _keywords(specs: Sequence[AliasSpec]) -> list[Bracketed]:
    return [Bracketed(f"{spec.old}=(", _words(spec)[1:]) for spec in specs]


def _method(node: ast.ClassDef, name: str) -> Function | None:
    methods = [member for member in node.body if isinstance(member, Function)]
    return next((method for method in reversed(methods) if method.name == name), None)


def _parameter(hook: Function, position: int) -> str:
    parameters = [*hook.args.posonlyargs, *hook.args.args]
    if position >= len(parameters):
        raise AliasError(hook.lineno, f"{hook.name} does not name its parameters", "name them")
    return parameters[position].arg


def _first_in(source: Source, style: Style, hook: Function, code: str | Bracketed) -> Edit:
    lines = style.wrap(code, body_indent(source, hook))
    body = without_docstring(hook)
    return insertion(source.top(body[0]) - 1 if body else span(hook)[1], lines)
