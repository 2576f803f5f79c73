"""After `retire`, a program prints and raises what it did with the flag set.

MIGRATE_TEST_PROGRAMS=1000 tries more seeds than the usual few.
"""

import ast
import contextlib
import inspect
import io
import itertools
import os
import random
import warnings

import pytest

from migrate import api

ARGUMENTS = list(itertools.product([0, "x", "boom", [], 2], [0, "x", None]))
# How the flag is declared, read and named.
FORMS = [
    ("FLAG = {value}\n", "FLAG", "app:FLAG"),
    ("class Config:\n    on = {value}\n    size = 1\n", "Config.on", "Config.on"),
    ("def is_on():\n    return {value}\n", "is_on()", "is_on()"),
    ("def lookup(key):\n    return {{'k': {value}}}.get(key)\n", "lookup('k')", "lookup('k')"),
]
VALUES = [True, False, True, False, None, 0, 2, "", "v2"]
PRELUDE = """
def say(tag, value=None):
    print("say", tag, repr(value))
    if value == "boom":
        raise ValueError(tag)
    return value


class Guard:
    def __enter__(self):
        print("enter")

    def __exit__(self, *error):
        print("exit")
        return True
"""


class Program:
    def __init__(self, seed, functions=6):
        self.random = random.Random(seed)
        self.value = self.random.choice(VALUES)
        declaration, self.read, self.flag = self.random.choice(FORMS)
        self.step = self.random.choice(["    ", "    ", "  ", "\t"])
        self.count = 0
        self.names = [f"run_{number}" for number in range(functions)]
        parts = [
            declaration.format(value=repr(self.value)),
            f"COPY = not {self.read}\nstate = 0\n",
            f"def result():\n    return {self.read}\n",
            f"class Box:\n    def __init__(self):\n        self.held = {self.read}\n",
            f"__all__ = {[*self.names, 'say', 'Guard']}\n",
            PRELUDE,
            *map(self.function, self.names),
        ]
        self.source = "\n\n".join(parts)

    def tag(self):
        self.count += 1
        return self.count

    def known(self):
        flag = self.read
        compared = self.random.choice(VALUES)
        return self.random.choice(
            [flag] * 4
            + [f"not {flag}", "COPY", "result()", "Box().held", "local", f"{flag} == {compared!r}"]
            + [f"{flag} in (2, 'v2', True)", f"{flag} is None", f"bool({flag})"]
        )

    def expression(self, depth=2):
        pick = self.random.choice
        if not depth or self.random.random() < 0.25:
            unknown = [pick("ab"), f"say({self.tag()}, {pick('ab')})", "a is b", "table[a]"]
            return pick(
                [f"({self.known()})", *[self.read] * 3, *unknown, "a not in (0, 2)", "truth"]
            )

        def part():
            text = self.expression(depth - 1)
            return f"({text})" if " " in text else text

        gap = pick([" ", " ", " ", "\n     ", "  # why\n "])
        return pick(
            [
                lambda: f"({part()}{gap}and {part()})",
                lambda: f"({part()}{gap}or {part()})",
                lambda: f"{part()} and {part()} and {part()}",
                lambda: f"{part()} or {part()} and {part()}",
                lambda: f"not {part()}",
                lambda: f"{part()} if {part()} else {part()}",
                lambda: f"({part()}{gap}if {self.read} else {part()})",
                lambda: f"(kept := {part()})",
                lambda: f"{part()} == {part()}",
                lambda: f"say({self.tag()}, {part()})",
                lambda: f"[{part()}, {part()}][0]",
                lambda: f"[item for item in (a, b) if {self.read} or item]",
                lambda: f"[say(0, item) for item in (a, b) if {self.read}]",
                lambda: f'f"{{{pick(["COPY", "local"])}}} {{a if COPY else b!r:>4}}"',
                lambda: f"(1 if {self.read} else -2).real",
            ]
        )()

    def block(self, depth, in_loop=False):
        count = self.random.choice([1, 1, 2, 3])
        lines = [line for _ in range(count) for line in self.statement(depth, in_loop)]
        return [self.step + line if line else line for line in lines]

    def clause(self, head, depth, in_loop):
        if self.random.random() < 0.1:
            return [f"{head}: say({self.tag()}); {self.simple(in_loop)}"]
        remark = self.random.choice(["", "", "", "  # remark"])
        return [f"{head}:{remark}", *self.block(depth - 1, in_loop)]

    def simple(self, in_loop):
        pick = self.random.choice
        return pick(
            [
                lambda: f"say({self.tag()}, {self.expression()})",
                lambda: f"say({self.tag()})",
                lambda: f"kept = {self.expression()}",
                lambda: f"state = {self.tag()}",
                lambda: f"return {self.expression()}",
                lambda: f"assert {self.expression(1)}, {self.tag()}",
                lambda: f"{self.read} and say({self.tag()})",
                lambda: f'say({self.tag()}, """one\n    two\n""")',
                lambda: pick(["break", "continue"]) if in_loop else f"raise KeyError({self.tag()})",
                lambda: f"yield {self.tag()}" if self.is_generator else "pass",
            ]
        )()

    def statement(self, depth, in_loop):
        chance, pick = self.random.random, self.random.choice
        lines = pick([[], [], [], [""], ["# a comment"]])
        kind = pick(["if"] * 5 + ["simple"] * 4 + ["while", "for", "try", "with", "match"])

        def add(head, is_loop=in_loop):
            lines.extend(self.clause(head, depth, is_loop))

        if not depth or kind == "simple":
            return [*lines, self.simple(in_loop)]
        if kind == "if":
            add(f"if {self.expression()}")
            while chance() < 0.35:
                add(f"elif {self.expression()}")
        elif kind == "while":
            add(f"while ({self.expression(1)}) and next(turns, 0)", True)
        elif kind == "for":
            add("for _ in range(2)", True)
        elif kind == "with":
            add("with Guard()")
        elif kind == "try":
            add("try")
            if is_handled := chance() < 0.7:
                add("except (ValueError, KeyError)")
            if not is_handled or chance() < 0.3:
                add("finally", False)
        else:
            lines.append(f"match {pick([self.read, self.read, 'a'])}:")
            patterns = self.random.sample(["True", "0 | 2", "'v2'", "None", "str()"], 2)
            for pattern in [*patterns, *pick([[], ["_"], ["kept"]])]:
                guard = pick(["", "", f" if ({self.expression(1)})"])
                lines += (
                    self.step + row for row in self.clause(f"case {pattern}{guard}", depth, in_loop)
                )
        if kind in ("if", "while", "for") and chance() < 0.5:
            add("else")
        return lines

    def function(self, name):
        self.is_generator = self.random.random() < 0.2
        start = ["global state", "kept, turns, table = 0, iter([1, 1]), {0: 0, 'x': 1}"]
        start += [f"local = {self.read}", f"truth = a == b and {self.read}"]
        lines = [self.step + line for line in start] + self.block(2) + self.block(2)
        last = f"{self.step}return kept, state, turns is table"
        return "\n".join([f"def {name}(a, b):", *lines, last, ""])


def behaviour(source, names):
    namespace, printed = {}, io.StringIO()
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(printed):
        exec(compile(source, "app.py", "exec"), namespace)
        for name, arguments in itertools.product(names, ARGUMENTS):
            try:
                result = namespace[name](*arguments)
                print(name, arguments, "is lazy" if inspect.isgenerator(result) else repr(result))
                print(list(result) if inspect.isgenerator(result) else "")
            except Exception as error:
                print(name, arguments, repr(error))
    return printed.getvalue().splitlines()


def literal_tests(source):
    nodes = ast.walk(ast.parse(source))
    tests = (node.test for node in nodes if isinstance(node, ast.If | ast.IfExp))
    return [test.lineno for test in tests if isinstance(test, ast.Constant)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("MIGRATE_TEST_PROGRAMS", 20))))
def test_a_program_behaves_as_with_the_flag_set(folder, seed):
    program = Program(seed)
    source = program.source.replace("\n", "\r\n") if seed % 5 == 4 else program.source
    project = api.open_project(folder({"app.py": source}), cache=False)
    plan = api.plan_retire(project, program.flag, repr(program.value))
    assert not plan.refusals
    (change,) = plan.changes
    after = change.after.decode()
    assert program.read not in after
    assert not literal_tests(after)
    assert after.count("\r\n") in (0, after.count("\n"))
    assert behaviour(after, program.names) == behaviour(source, program.names)
