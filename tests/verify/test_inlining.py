"""Random functions, each with a block extracted rightly or carelessly.

Whenever inlining gives both versions one normal form, they must behave alike when they run.
"""

import ast
import random
from collections import Counter
from contextlib import suppress
from itertools import count

from migrate.verify.extraction.inlining import Callee, inline_calls
from migrate.verify.extraction.normal_form import NormalForms
from migrate.verify.extraction.variables import UnprovenError, assignment, body_of

NAMES = "abcd"


class NoConstants:
    def is_constant(self, node):
        return getattr(node, "id", "") in ("see", "ask")

    def is_fixed_callee(self, node):
        return False

    def has_finalizer(self, node):
        return False


def expression(rng):
    x, y = rng.choices(NAMES, k=2)
    calls = [f"see({x})", f"see({x})", f"see({x}, {y})", f"see(see({x}), {y})", "see()"]
    scoped = [f"see(lambda: {x})", f"see([{x} for _ in 'x'])"]
    return rng.choice([x, x, "1", f"({x} if ask() else see({y}))", *calls, *scoped])


def block(rng, depth=0, in_loop=False):
    return [
        line for _ in range(rng.randint(1, 4 - depth)) for line in statement(rng, depth, in_loop)
    ]


def statement(rng, depth, in_loop):
    def inner(loop=in_loop):
        jumps = [f"return {expression(rng)}", "return", *["continue", "break"] * loop]
        lines = block(rng, depth + 1, loop) + [rng.choice(jumps)] * (rng.random() < 0.3)
        return [f"    {line}" for line in lines]

    (x, y), value = rng.choices(NAMES, k=2), expression(rng)
    if depth == 2 or rng.random() < 0.65:
        forms = [f"{x} = {value}"] * 6 + [f"see({value})"] * 3
        return [rng.choice([*forms, f"{x}, {y} = {y}, {value}", f"{x} += {value}"])]
    return rng.choice(
        [
            lambda: [f"if {'not ' * rng.randint(0, 1)}ask():", *inner()],
            lambda: ["if ask():", *inner(), "else:", *inner()],
            lambda: [f"for {x} in (1, 2):", *inner(True)],
            lambda: ["try:", *inner(), f"except KeyError{rng.choice(['', f' as {x}'])}:", *inner()],
            lambda: ["try:", *inner(), "finally:", *inner()],
            lambda: ["with suppress(KeyError):", *inner()],
        ]
    )()


def extracted(rng, function):
    """The module in which a run of statements has become `helper`."""
    holders = (getattr(n, f, None) for n in ast.walk(function) for f in ("body", "orelse"))
    lines = rng.choice([one for one in holders if isinstance(one, list) and one])
    start = rng.randrange(len(lines))
    part = slice(start, rng.randint(start + 1, len(lines)))
    names = [n for line in lines[part] for n in ast.walk(line) if isinstance(n, ast.Name)]
    given, results = (
        sorted(
            {n.id for n in names if n.id in NAMES and type(n.ctx) in kinds and rng.random() < 0.9}
        )
        for kinds in ((ast.Load, ast.Store), (ast.Store,))
    )
    code = "\n".join(map(ast.unparse, lines[part]))
    code = code.replace("continue", "return") if "for " not in code else code
    code += f"\nreturn {', '.join(results)}" * bool(results)
    arguments = [name if rng.random() < 0.95 else expression(rng) for name in given]
    call = f"helper({', '.join(arguments)})"
    call = f"{', '.join(results)} = {call}" if results else rng.choice([call, f"return {call}"])
    lines[part] = ast.parse(call).body
    helper = f"def helper({', '.join(given)}):\n    " + code.replace("\n", "\n    ")
    return f"{helper}\n{ast.unparse(function)}"


def form(text):
    *helpers, function = ast.parse(text).body
    body = body_of(function)
    body.statements[:0] = (
        assignment(variable, ast.Name(f"@{name}", ast.Load()))
        for name, variable in body.parameters.items()
    )

    def callee_of(call):
        is_helper = getattr(call.func, "id", "") == "helper"
        return Callee(helpers[0], body_of(helpers[0]), is_bound=False) if is_helper else None

    inline_calls(body, callee_of, NoConstants())
    return NormalForms(body.statements, NoConstants())


def behaviour(code, seed):
    """Every call and its arguments, the result, and what the closures give in the end."""
    rng, numbers, seen, closures = random.Random(seed), count(10), [], []

    def see(*values):
        closures.extend(filter(callable, values))
        seen.append([value for value in values if isinstance(value, int | list)])
        if rng.random() < 0.15:
            raise KeyError
        return next(numbers)

    def outcome(function, *arguments):
        try:
            result = function(*arguments)
        except (KeyError, NameError, TypeError) as error:
            return "NameError" if isinstance(error, NameError) else type(error).__name__
        return result if isinstance(result, int | tuple | None) else "an exception"

    names = {"see": see, "ask": lambda: rng.random() < 0.5, "suppress": suppress}
    exec(code, names)
    return repr((outcome(names["f"], 1, 2, 3), seen, [outcome(one) for one in closures]))


def trials(seeds):
    """For each: whether the forms are equal, whether the versions behave alike, and their text."""
    for seed in seeds:
        rng = random.Random(seed)
        lines = [
            *["d = see()"] * (rng.random() < 0.8),
            *block(rng),
            f"return see({expression(rng)})",
        ]
        before = "def f(a, b, c):\n" + "".join(f"    {line}\n" for line in lines)
        after = extracted(rng, ast.parse(before).body[0])
        try:
            codes = [compile(text, "f.py", "exec") for text in (before, after)]
        except SyntaxError:  # a break has left its loop
            continue
        is_equal = False
        with suppress(UnprovenError):
            is_equal = form(before).is_same(form(after))
        is_alike = all(len({behaviour(code, n) for code in codes}) == 1 for n in range(12))
        yield is_equal, is_alike, f"{before}\n{after}"


def test_one_form_means_one_behaviour():
    results = list(trials(range(60)))
    assert [text for is_equal, is_alike, text in results if is_equal and not is_alike] == []
    counts = Counter((is_equal, is_alike) for is_equal, is_alike, _ in results)
    assert counts[False, False] > 15 and counts[True, True] > counts[False, True]
