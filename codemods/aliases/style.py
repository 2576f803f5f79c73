"""Code in the manner of the file that it goes into, laid out as black and ruff would."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from codemods.aliases.source import Function, Source, statements


@dataclass(frozen=True)
class Bracketed:
    """Items between brackets: on one line if they fit, else one a line."""

    opening: str
    items: Sequence[str | Bracketed]
    closing: str = ")"

    def __str__(self) -> str:
        return self.opening + ", ".join(map(str, self.items)) + self.closing


@dataclass
class Style:
    """Renders templates, and notes which imports they needed."""

    width: int = 88
    step: str = "    "
    quote: str = '"'
    typed: bool = False
    spellings: dict[str, str] = field(default_factory=dict)  # of each `$name`

    @classmethod
    def of(cls, source: Source, width: int) -> Style:
        blocks = (getattr(node, "body", None) for node in source.tree.body)
        steps = (source.indent(block[0].lineno) for block in blocks if block)
        single, double = (
            len(re.findall(rf"[(\[=,] ?{quote}(?!{quote})", source.text)) for quote in "'\""
        )
        quote = "'" if single > double else '"'
        return cls(width, next(filter(None, steps), "    "), quote, _is_annotated(source))

    def render(self, template: str, indent: str = "", features: Collection[str] = ()) -> list[str]:
        lines = []
        for line in template.split("\n"):
            line, _, feature = line.partition("  #? ")
            if not feature or (feature.split()[-1] in features) != feature.startswith("not "):
                code = self._spell(line.lstrip(" "))
                depth = (len(line) - len(line.lstrip(" "))) // 4
                lines.append(indent + self.step * depth + code if code else "")
        return lines

    def wrap(self, code: str | Bracketed, indent: str, suffix: str = "") -> list[str]:
        line = indent + self._spell(f"{code}{suffix}")
        if isinstance(code, str) or len(line.expandtabs(4)) <= self.width:
            return [line]
        items = [line for item in code.items for line in self.wrap(item, indent + self.step, ",")]
        opening, closing = self._spell(code.opening), self._spell(code.closing + suffix)
        return [indent + opening, *items, indent + closing]

    def _spell(self, code: str) -> str:
        if self.typed:
            code = re.sub("[«»]", "", code.replace("»=", "» = "))
        else:
            code = re.sub("«.*?»", "", code)
        code = re.sub(r"\$(\w+)", lambda name: self.spellings.setdefault(name[1], name[1]), code)
        return code if '"""' in code else code.replace('"', self.quote)


def _is_annotated(source: Source) -> bool:
    functions = [node for _, node in source.definitions if isinstance(node, Function)]
    if any(node.returns or any(arg.annotation for arg in node.args.args) for node in functions):
        return True
    scopes = (node for _, body in source.namespaces for node in statements(body))
    # Without functions there is no habit to follow, and annotations satisfy every checker.
    return not functions or any(isinstance(node, ast.AnnAssign) for node in scopes)
