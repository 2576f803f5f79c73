"""A module's old name: a file that warns, and then stands aside for the new module."""

from __future__ import annotations

import ast
import re
from dataclasses import replace

from codemods.aliases import templates
from codemods.aliases.imports import with_imports
from codemods.aliases.source import Source
from codemods.aliases.spec import AliasSpec, Setting
from codemods.aliases.style import Style

_DOC = re.compile(rf"{templates.MODULE_DOC}([\w.]+?)(?:, to be removed in (\S+))?\.")


def write_module(spec: AliasSpec, style: Style, *, is_package: bool, is_script: bool) -> str:
    """The whole text of the file that has the old name."""
    style = replace(style, spellings={})
    when = f", to be removed in {spec.remove_in}" * bool(spec.remove_in)
    deadline = f" and will be removed in {spec.remove_in}" * bool(spec.remove_in)
    switch = "$sys.modules[__name__] = $importlib.import_module(_NEW)"
    if is_script:
        run = '$runpy.run_module(_NEW, run_name="__main__", alter_sys=True)'
        switch = f'if __name__ == "__main__":\n    {run}\nelse:\n    {switch}'
    template = f'''\
"""{templates.MODULE_DOC}{spec.new}{when}."""

if $TYPE_CHECKING:
    from {spec.new} import *  # noqa: F403, RUF100

_OLD = "{spec.old}"
_NEW = "{spec.new}"

$warnings.warn(
    f"{{_OLD}} is deprecated{deadline}; use {{_NEW}} instead",
    DeprecationWarning,
    stacklevel=2,
)
{switch}'''
    if is_package:
        template += f"\n\n\n{templates.SUBMODULE_FINDER}"
    source = Source("".join(line + "\n" for line in style.render(template)))
    needed = list(style.spellings)
    return with_imports(source, needed, 0, Setting("", style.width), own=needed)[0].text


def read_module(source: Source) -> AliasSpec | None:
    if templates.MODULE_DOC not in source.text:
        return None
    doc = _DOC.fullmatch(ast.get_docstring(source.tree) or "")
    match source.bindings.get("_OLD"):
        case [ast.Assign(value=ast.Constant(str(old)))] if doc:
            return AliasSpec("module", "", old, doc[1], doc[2] or "")
    return None


def is_as_written(source: Source, spec: AliasSpec) -> bool:
    """Whether the file is, layout aside, one that `write_module` makes."""
    is_package, is_script = ("_Submodules" in source.bindings, "runpy" in source.bindings)
    variants = (
        write_module(spec, Style(typed=typed), is_package=is_package, is_script=is_script)
        for typed in (False, True)
    )
    return any(meaning(Source(text)) == meaning(source) for text in variants)


def meaning(source: Source) -> tuple[set[str], list[str]]:
    """A file without its layout, and without the order of its imports."""
    imports = [node for node in source.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    rest = [ast.dump(node) for node in source.tree.body if node not in imports]
    return set(map(ast.dump, imports)), rest
