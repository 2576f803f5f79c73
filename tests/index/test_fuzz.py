"""The lexer and the masker of newer syntax, against Python's own tokenizer and parser."""

import ast
import inspect
import io
import itertools
import json
import random
import re
import subprocess
import tokenize
import warnings

import pytest

from migrate.syntax.lexer import scan
from migrate.syntax.newer import parse_newer
from migrate.syntax.parse import parse
from migrate.syntax.positions import Positions

from ..test_cases import interpreter

QUOTES = ["'", '"', "'''", '"""']
TEXTS = [
    "a", " ", "é", "名", "#", "{{", "}}", "\\n", "\\\\", "\\'", '\\"', "'", '"', "\n", "\\\n", ":",
    "\\N{DIGIT ONE}", "\\x41", "\\d", "(", "]", "!r", "=", "\f", "\t", "type X = 1", "\\",
]  # fmt: skip
GAPS = ["", "", " ", " ", '  # it\'s "é" (\n ', "\n", " \\\n "]
STATEMENTS = [
    "x = E", "E", "if E:\n    E; E\nelse: pass", "def f(a=E, *b): return E", "@E\nclass A(E): pass",
    "try: E\nexcept (A, B) as e: pass", "type = E", "type(E)", "x = \\\n  E  # note", "\n\f",
    "async def f():\n\tawait (E)", "match E:\n case 'a' | [1, *_]: pass", "# coding E",
    "type[a] = E", "type in [E]", "try: pass\nexcept* (E): pass", "x: type = E",
]  # fmt: skip
NEWER = [
    "type X = E", "type é[T: (E), *Ts, **P] = E", "def f[T, U: (E) = (E)](a: T): pass",
    "class A[T = (E),](E): pass", "async def g[\n  T,  # ]\n  *Ts = *(E)\n](): pass",
    "f'{a:\\N{DIGIT ONE}}{a:{b}\\x41}{a!r:{b:{c}}}{a:{{1}}}'", "type match[type] = E",
    "if a: type Y = E; type Z[T] = E", "@E\nclass B [T]: pass", "type \\\n X = E",
]  # fmt: skip


def string(dice, depth):
    prefix, quote = dice.choice(["", "r", "b", "u", "f", "f", "f", "rf", "Fr"]), dice.choice(QUOTES)
    parts = [dice.choice(TEXTS) for _ in range(dice.randrange(3))]
    for _ in range(dice.randrange(3) if "f" in prefix.lower() else 0):
        tail = dice.choice(["", "", "=", " = ", "!r", ":>4", "=:x", "!s:{w}.{p}", ":#x", ":"])
        # Versions of Python disagree on the text that `=` shows of escapes and comments.
        parts.append(f"{{ {expression(dice, 3 if '=' in tail else depth + 1)}{tail}}}")
    return prefix + quote + "".join(dice.sample(parts, len(parts))) + quote


def expression(dice, depth=0):
    forms = ["S", "S", "S", "(S_S)", "f(_E,_k=E)", "[_E][1:2]", "é.b", "{E:_E}", "(E_!=_E)", "a"]
    forms += ["(lambda: E)", "(n := E)", "(1 if E else_S)"]
    fillers = {
        "S": lambda: string(dice, depth),
        "E": lambda: expression(dice, depth + 1),
        "_": lambda: dice.choice(GAPS),
    }
    form = dice.choice(forms) if depth < 3 else dice.choice(["a", "é.b", "1"])
    return "".join(fillers[char]() if char in fillers else char for char in form)


def programs(statements, count):
    for dice in map(random.Random, range(count)):
        code = "\n".join(dice.choices(statements, k=dice.randint(1, 2))) + dice.choice(["", "\n"])
        code = "".join(expression(dice) if char == "E" else char for char in code)
        yield code.replace("\n", dice.choice(["\n", "\n", "\r\n"]))


def valid(codes):
    for code in codes:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield code, ast.parse(code)
        except (SyntaxError, ValueError):
            pass


def shape(node):
    """What the analysis takes from a tree. The pieces of an f-string have no sure position."""
    if isinstance(node, list):
        return [shape(one) for one in node]
    if not isinstance(node, ast.AST):
        return repr(node)
    if isinstance(node, ast.JoinedStr):
        parts = []
        for part in node.values:
            if not isinstance(part, ast.Constant):
                parts.append(shape(part))
            elif parts and isinstance(parts[-1], str):
                parts[-1] += part.value
            elif part.value:
                parts.append(part.value)
        return ["JoinedStr", parts]
    fields = {
        name: shape(value) for name, value in ast.iter_fields(node) if value not in (None, [])
    }
    fields.pop("kind", None)
    if isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.stmt):
        fields["at"] = [node.lineno, node.col_offset, node.end_lineno, node.end_col_offset]
    return [type(node).__name__, fields]


def test_the_lexer_finds_what_tokenize_does():
    codes = [code for code, _ in valid(programs(STATEMENTS, 1500))]
    assert len(codes) > 500
    for code in codes:
        layout, comments, strings, ends = scan(code), [], [], []
        starts = [0, *itertools.accumulate(map(len, io.StringIO(code, newline="")))]
        depth = end = opened = 0
        for token in tokenize.generate_tokens(io.StringIO(code, newline="").readline):
            kind = tokenize.tok_name[token.type]
            if kind == "NEWLINE" and end and end not in ends:
                ends.append(end)
            elif kind not in ("NEWLINE", "NL", "INDENT", "DEDENT", "ENDMARKER"):
                first, last = (starts[row - 1] + column for row, column in (token.start, token.end))
                if kind == "COMMENT":
                    comments.append((first, last))
                    continue
                opened = first if not depth else opened
                depth, end = depth + (kind == "FSTRING_START") - (kind == "FSTRING_END"), last
                if kind in ("STRING", "FSTRING_END") and not depth:
                    strings.append((opened, last))
        assert (layout.comments, layout.literals) == (comments, strings), code
        assert [last for _, last in layout.lines] == ends, code


def test_the_masker_changes_nothing_in_older_syntax():
    for code, tree in valid(programs(STATEMENTS, 1500)):
        with warnings.catch_warnings(action="ignore"):
            masked = parse_newer(code)
        # Before 3.12, Python misplaces the fields of some f-strings.
        assert unplaced(shape(masked)) == unplaced(shape(tree)), code
        source = Positions(code)
        for name in (node for node in ast.walk(parse(code)) if isinstance(node, ast.Name)):
            assert code.startswith(name.id, source.offset(name.lineno, name.col_offset)), code


def unplaced(shaped):
    return re.sub(r'"at": \[.*?\]', "", json.dumps(shaped))


def test_newer_syntax_is_read_as_a_newer_python_reads_it():
    if not (python := interpreter("3.13")):
        pytest.skip("needs Python 3.13")
    codes = [*programs(STATEMENTS + NEWER * 2, 1500)]
    script = f"""import ast, json, sys, warnings
{inspect.getsource(shape)}
{inspect.getsource(valid)}
print(json.dumps([(code, shape(tree)) for code, tree in valid(json.load(sys.stdin))]))"""
    done = subprocess.run(
        [python, "-c", script], input=json.dumps(codes), capture_output=True, text=True, check=True
    )
    expected = json.loads(done.stdout)
    assert len(expected) > 500
    for code, shaped in expected:
        assert shape(parse(code)) == shaped, code
