"""The code for a module's old names: one table at the end of the file, and a `__getattr__`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from codemods.aliases import shapes, templates
from codemods.aliases.imports import isort_key
from codemods.aliases.source import Edit, Source, insertion, statements
from codemods.aliases.spec import AliasSpec, Setting
from codemods.aliases.style import Bracketed, Style


def name_edits(
    source: Source, style: Style, setting: Setting, specs: Sequence[AliasSpec]
) -> Iterator[Edit]:
    end, step = len(source.lines), style.step
    listed = {name: display for display in export_lists(source) for name in _names(display)}
    exported = [spec for spec in specs if spec.new in listed or spec.is_listed]
    # Checkers follow a list that grows, but take a longer tuple for another type.
    display = exported and listed.get(exported[0].new, next(export_lists(source), None))
    in_list = isinstance(display, ast.List)
    exports = sorted((f'"{spec.old}"' for spec in exported), key=lambda old: isort_key(old[1:-1]))
    if in_list:
        yield insertion(end, style.wrap(Bracketed("__all__ += [", exports, "]"), ""), gap=2)
    # Checkers get the old names as plain names. A `__getattr__` in their sight would hide typos.
    declared = [spec for spec in specs if _is_declared(source, spec)]
    lines = style.render("if $TYPE_CHECKING:" if declared else "if not $TYPE_CHECKING:")
    for spec in sorted(declared, key=lambda spec: spec.new if spec.is_moved else "~"):
        lines += _declaration(style, spec)
    lines += ["else:"] * bool(declared)
    lines.append(f"{step}{templates.TABLE} = {{  # old: (new, version that drops it)")
    for spec in specs:
        entry = Bracketed(f'"{spec.old}": (', [f'"{spec.new}"', f'"{spec.remove_in}"'])
        lines += style.wrap(entry, step * 2, ",")
    lines.append(step + "}")
    if exported and not in_list:
        single = f"__all__ += ({exports[0]},)"
        lines += style.wrap(Bracketed("__all__ += (", exports) if exports[1:] else single, step)
    if setting.helpers or any(spec.is_moved for spec in specs):
        lines += _helper_calls(source, style, setting, specs)
    else:
        lines += _hooks(source, style, setting, specs)
    yield insertion(end, lines, gap=1 if in_list else 2)


def _is_declared(source: Source, spec: AliasSpec) -> bool:
    return spec.old not in source.bindings if spec.is_moved else spec.new in source.bindings


def _declaration(style: Style, spec: AliasSpec) -> list[str]:
    step = style.step
    start, value = f"{spec.old} = ", spec.new
    if spec.is_moved:
        module, _, name = spec.new.rpartition(".")
        start, value = f"from {module} import ", f"{name} as {spec.old}"
    if len(f"{step}{start}{value}".expandtabs(4)) <= style.width:
        return [f"{step}{start}{value}"]
    return [f"{step}{start}(", f"{step * 2}{value}{',' * spec.is_moved}", f"{step})"]


def _helper_calls(
    source: Source, style: Style, setting: Setting, specs: Sequence[AliasSpec]
) -> Iterator[str]:
    calls = {
        templates.NAMES: True,
        templates.WRITES: any(is_settable(source, spec.new) for spec in specs),
        templates.MOVED: any(spec.is_moved for spec in specs),
    }
    for helper in filter(calls.get, calls):
        starred = ", starred=True" * (setting.star_imported and helper == templates.NAMES)
        yield f"{style.step}{helper}(globals(), {templates.TABLE}{starred})"


def _hooks(source: Source, style: Style, setting: Setting, specs: Sequence[AliasSpec]) -> list[str]:
    """With no module of helpers, just the lines that this file needs."""
    guard = "star" if setting.star_imported else "package" if setting.is_package else "unguarded"
    features = {
        guard: True,
        "chained": "__getattr__" in source.bindings,
        "no_all": "__all__" not in source.bindings,
        "unbind": "*" in source.bindings and any(s.new not in source.bindings for s in specs),
    }
    step = style.step
    lines = style.render(templates.MODULE_HOOKS, step, [f for f, on in features.items() if on])
    if any(is_settable(source, spec.new) for spec in specs):
        lines += ["", *style.render(templates.SETTABLE_MODULE, step)]
    return lines


def is_settable(source: Source, name: str) -> bool:
    """Whether setting the old name is forwarded. A module that changes its own type cannot."""
    return shapes.is_variable(source, name) and "modules[__name__]" not in source.text


def export_lists(source: Source) -> Iterator[ast.List | ast.Tuple]:
    """The displays that make up `__all__`."""
    for node in statements(source.tree.body):
        match node:
            case (
                ast.Assign(targets=[ast.Name("__all__")], value=value)
                | ast.AnnAssign(target=ast.Name("__all__"), value=ast.expr() as value)
                | ast.AugAssign(target=ast.Name("__all__"), value=value)
                | ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__"), "extend"), [value]))
            ):
                yield from (n for n in ast.walk(value) if isinstance(n, ast.List | ast.Tuple))


def exported_names(source: Source) -> set[str]:
    return {name for display in export_lists(source) for name in _names(display)}


def _names(display: ast.List | ast.Tuple) -> list[str]:
    return [str(item.value) for item in display.elts if isinstance(item, ast.Constant)]
