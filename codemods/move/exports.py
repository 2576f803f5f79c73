"""Add a name to `__all__`."""

from __future__ import annotations

import ast

from codemods.move import Splice
from codemods.remove_lines import Lines


def add_export(source: str, tree: ast.Module, name: str) -> Splice | None:
    """None if `__all__` does not start as a list or a tuple of strings. A sorted one stays so."""
    display = next(filter(None, map(_display, tree.body)), None)
    if display is None:
        return None
    from codemods.move.add_names import with_string

    start, end = Lines(source).span(display)
    text = source[start:end]
    listed = [str(item.value) for item in display.elts if isinstance(item, ast.Constant)]
    position = len(display.elts)
    for key in (str, str.lower, _by_type) if listed[1:] and len(listed) == position else ():
        if listed == sorted(listed, key=key):
            position = sorted([*listed, name], key=key).index(name)
            break
    literal = f"'{name}'" if "'" in text and '"' not in text else f'"{name}"'
    if isinstance(display, ast.Tuple) and not text.startswith("("):
        return start, end, with_string(f"({text})", position, literal)[1:-1]
    return start, end, with_string(text, position, literal)


def _display(statement: ast.stmt) -> ast.List | ast.Tuple | None:
    match statement:
        case ast.Assign([ast.Name("__all__")], value) | ast.AnnAssign(
            ast.Name("__all__"), _, value
        ):
            while isinstance(value, ast.BinOp):
                value = value.left if isinstance(value.left, ast.List | ast.Tuple) else value.right
            return value if isinstance(value, ast.List | ast.Tuple) else None
    return None


def _by_type(name: str) -> str:
    return f"{0 if name.isupper() else 1 if name[:1].isupper() else 2}{name}"
