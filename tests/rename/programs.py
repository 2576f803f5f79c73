"""Random programs that run, made of so few names that they shadow and override one another.

Statements are written loosely, and those that raise are taken out. The uses of what is left are
written by looking at the running program, so they reach real members and real parameters.
"""

import ast
import inspect
import textwrap
import traceback
import types

from .execution import module_name, run

NAMES = ["bs", "req", "max_bs", "max_req", "_bs", "size", "rows", "Bs", "Rows", "MAX_BS"]
PATHS = ["shop/base.py", "shop/rows.py", "shop/__init__.py", "main.py"]  # in the order written
FIXED = {"self", "cls", "args", "kwargs", "made", "__all__"}
HEADER = "from contextlib import nullcontext\nfrom dataclasses import dataclass\n"


def generate(random):
    """A program: path to text. Its `main.py` runs without an error."""
    files = dict.fromkeys(PATHS, "")
    writer = _Writer(random)
    for number, path in enumerate(PATHS):
        files[path] = f'"""{writer.number()}"""\n{HEADER}'
        if path == "main.py":
            files[path] += "import shop.base, shop.rows\n"
        for other in PATHS[:number]:
            if random.random() < 0.7:
                files[path] += writer.import_of(other, _repaired(files, other), path) + "\n"
        for _ in range(random.randint(1, 2)):
            files[path] += writer.definitions(_repaired(files, path)) + "\n"
            files[path] += writer.uses(_repaired(files, path)) + "\n"
        if names := random.random() < 0.2 and list(_own(_repaired(files, path))):
            files[path] += f"__all__ = {writer.some(names, 1, 4)}\n"
        _repaired(files, path)
    return files


def symbols(files):
    """A SYMBOL for each module, definition, member, parameter and local."""
    found = [module_name(path) for path in files if "." in module_name(path)]
    borrowed = set()

    def visit(node, prefix, members):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.FunctionDef | ast.ClassDef):
                inner = f"{prefix}{child.name}."
                found.append(prefix + child.name)
                visit(child, inner, inner if isinstance(child, ast.ClassDef) else members)
            elif not isinstance(child, ast.Lambda | ast.comprehension):
                match child:
                    case ast.Name(name, ast.Store()) | ast.arg(name) if name not in FIXED:
                        found.append(prefix + name)
                    case ast.Global(names) | ast.Nonlocal(names):
                        borrowed.update(prefix + name for name in names)
                    case ast.Attribute(ast.Name("self"), name, ast.Store()):
                        found.append(members + name)
                visit(child, prefix, members)

    for path, source in files.items():
        visit(ast.parse(source), f"{module_name(path)}:", "")
    return sorted(set(found) - borrowed)


def _repaired(files, path):
    """Take out statements until the module can be imported, and return it."""
    while True:
        try:
            return run(files, path)[1]
        except SyntaxError as error:
            line = error.lineno
        except Exception as error:
            frames = traceback.walk_tb(error.__traceback__)
            line = [line for frame, line in frames if frame.f_code.co_filename == path][-1]
        files[path] = _without(files[path], line)


def _without(source, line):
    statement, block = ast.parse(source), []
    while inner := [node for node in _statements(statement) if line in _lines(node)]:
        statement, block = inner[0], list(_statements(statement))
    lines, gone = source.splitlines(keepends=True), _lines(statement)
    filler = [] if statement.col_offset == 0 and block else [" " * statement.col_offset + "pass\n"]
    lines[gone.start - 1 : gone.stop - 1] = filler
    return "".join(lines)


def _statements(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from child.body


def _lines(statement):
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return range(first, statement.end_lineno + 1)


def _own(value):
    """The members that the generator may have made."""
    members = {name: inspect.getattr_static(value, name, None) for name in NAMES}
    return {name: member for name, member in members.items() if member is not None}


def _block(header, *statements):
    return header + "\n" + textwrap.indent("\n".join(filter(None, statements)) or "pass", "    ")


class _Writer:
    def __init__(self, random):
        self.random, self.pick, self._count = random, random.choice, 0

    def number(self):
        """Every value differs, so that a name that finds another definition shows."""
        self._count += 1
        return str(self._count)

    def some(self, items, least, most):
        return self.random.sample(items, min(len(items), self.random.randint(least, most)))

    def import_of(self, path, module, importer):
        dotted, name = module_name(path), self.pick(list(_own(module)) or NAMES)
        is_relative = importer != "main.py" and self.pick([True, False])
        source = dotted.removeprefix("shop") if is_relative else dotted
        package, _, last = dotted.rpartition(".")
        return self.pick(
            [
                f"from {source} import *",
                f"from {source} import {name}",
                f"from {source} import {name}",
                f"from {source} import {name} as {self.pick(NAMES)}",
                f"import {dotted} as {self.pick(NAMES)}",
                f"from {package} import {last} as {self.pick(NAMES)}" if package else "import shop",
            ]
        )

    def definitions(self, module):
        own = _own(module)
        self._classes = [name for name, value in own.items() if isinstance(value, type)]
        self._live, seen = own, list(own)
        kinds = [self.function, self.cls, self.cls, self.statement, self.forwarder]
        return "\n".join(self.pick(kinds)(seen, 0) for _ in range(2))

    def expression(self, seen, depth=0):
        name, inner = self.pick(NAMES), lambda *more: self.expression([*seen, *more], depth + 1)
        if depth > 1 or self.random.random() < 0.6:
            return self.pick(seen) if seen and self.random.random() < 0.7 else self.number()
        return self.pick(
            [
                lambda: f"({inner()}, {inner()})",
                lambda: f"({inner()}, {self.number()})",
                lambda: f"[({name}, {inner(name)}) for {name} in [{inner()}]]",
                lambda: f"{{{self.number()}: {inner(name)} for {name} in [{inner()}] if {name}}}",
                lambda: f"(lambda {name}: ({name}, {inner(name)}))({inner()})",
                lambda: f"(lambda {name}={inner()}: {inner(name)})({name}={self.number()})",
                lambda: f"({name} := {inner()})",
                lambda: f"[({self.pick(NAMES)} := {name}) for {name} in [{self.number()}]]",
            ]
        )()

    def statement(self, seen, depth):
        name, value = self.pick(NAMES), self.expression(seen)
        seen.append(name)
        shown = f"print({name}, {self.expression(seen)})"
        return self.pick(
            [
                *[f"{name} = {value}"] * 4,
                f"{name}: object = {value}",
                f"{name}, *{self.pick(NAMES)} = {value}, {self.number()}",
                _block(f"for {name} in [{value}]:", shown),
                _block(f"with nullcontext({value}) as {name}:", shown),
                _block(f"match [{value}]:", _block(f"case [{name}]:", shown)),
                _block("try:", "1 / 0") + _block(f"\nexcept ArithmeticError as {name}:", shown),
                f'print(f"{{print({self.pick(seen)})}}")',
            ]
        )

    def signature(self, seen, first=()):
        names = self.some(NAMES, 0, 2)
        parameters = [*first, *names]
        if names and self.pick([True, False]):
            parameters[-1] += f"={self.expression(seen, 2)}"
        if names and self.random.random() < 0.2:
            parameters.insert(*self.pick([(-1, "*"), (len(first) + 1, "/")]))
        if self.random.random() < 0.2:
            parameters.append("**kwargs")
        return names, ", ".join(parameters)

    def function(self, outer, depth, name=None, first=(), lines=()):
        name = name or self.pick(NAMES)
        parameters, signature = self.signature(outer, first)
        seen, body = [*outer, *parameters], []
        if shared := self.random.random() < 0.3 and [n for n in outer if n not in parameters]:
            scope, variable = self.pick(["global", "nonlocal"][: depth + 1]), self.pick(shared)
            body += [f"{scope} {variable}", f"{variable} = ({variable}, {self.number()})"]
        body += [line(seen) for line in lines]
        if "**kwargs" in signature:
            key = self.pick(NAMES)
            read = self.pick([f'kwargs.get("{key}")', f'kwargs.pop("{key}", 0)', "kwargs"])
            body.append(f"print({read})")
        for _ in range(self.random.randint(0, 2)):
            nested = depth < 2 and self.random.random() < 0.3
            body.append((self.function if nested else self.statement)(seen, depth + 1))
        shown = ", ".join([self.number(), *parameters, self.expression(seen)])
        body.append(f"print({shown})" if name == "__init__" else f"return [{shown}]")
        definition = _block(f"def {name}({signature}):", *body)
        if first:
            return definition
        outer.append(name)
        keywords = ", ".join(f"{parameter}={self.number()}" for parameter in parameters)
        return f"{definition}\nprint({name}({keywords}))"

    def forwarder(self, seen, depth):
        """A function that knows nothing of what it is given, but for the names that it uses."""
        name, parameter, member = self.pick(NAMES), self.pick(NAMES), self.pick(NAMES)
        callables = [key for key, value in self._live.items() if callable(value)]
        if callables and self.pick([True, False]):
            callee = self.pick(callables)
            given = self.arguments(self._live[callee], by_keyword=True)
            head = f"def {name}(*args, **kwargs):\n    return {callee}(*args, **kwargs)"
            return f"{head}\nprint({name}({given}))"
        if self._classes:
            member = self.pick(list(_own(self._live[self.pick(self._classes)])) or NAMES)
        annotation = f": {self.pick(self._classes)}" if self._classes else ""
        read = self.pick([f"{parameter}.{member}", f'getattr({parameter}, "{member}", 0)'])
        made = [f"{cls}({self.arguments(self._live[cls])})" for cls in self._classes]
        head = _block(f"def {name}({parameter}{self.pick([annotation, ''])}):", f"return {read}")
        return "\n".join([head, *(f"print({name}({instance}))" for instance in made)])

    def cls(self, outer, depth):
        name, bases = self.pick(NAMES), self.some(self._classes, 0, 2)
        members = [member for base in bases for member in _own(self._live[base])]
        body, seen, header = [f'"""{self.number()}"""'], list(outer), ""
        if self.random.random() < 0.2:
            header, fields = "@dataclass\n", self.some(NAMES, 1, 2)
            body += [f"{field}: int = {self.number()}" for field in fields]
            members += fields
        elif self.random.random() < 0.6:
            fields = self.some(NAMES, 1, 2)
            members += fields
            lines = [lambda seen, f=f: f"self.{f} = {self.expression(seen, 1)}" for f in fields]
            body.append(self.function(list(outer), 2, "__init__", ["self"], lines))
        for _ in range(self.random.randint(1, 3)):
            member = self.pick([*NAMES, *members])
            if self.random.random() < 0.35:
                body.append(f"{member} = {self.expression(seen)}")
            else:
                body.append(self.method(member, outer, members))
            seen.append(member)
            members.append(member)
        outer.append(name)
        return _block(f"{header}class {name}({', '.join(bases)}):".replace("():", ":"), *body)

    def method(self, name, outer, members):
        member = self.pick(members or NAMES)
        if self.random.random() < 0.15:
            return "@property\n" + _block(f"def {name}(self):", f"return [self.{member}]")
        if self.random.random() < 0.15:
            lines = [lambda seen: f"print(cls.{member})"]
            return "@classmethod\n" + self.function(list(outer), 2, name, ["cls"], lines)
        use = self.pick(
            [
                f"print(self.{member})",
                f"print(super().{member})",
                f'print(getattr(self, "{member}"))',
                f'print(hasattr(self, "{self.pick(NAMES)}"))',
                f"self.{self.pick(NAMES)} = {self.number()}",
            ]
        )
        return self.function(list(outer), 2, name, ["self"], [lambda seen: use])

    def arguments(self, callee, by_keyword=False):
        try:
            parameters = inspect.signature(callee).parameters.values()
        except ValueError:
            return ""
        by_keyword = by_keyword or self.random.random() < 0.7
        given, keywords = [], {}
        for one in parameters:
            if one.kind == one.VAR_KEYWORD:
                keywords |= {name: self.number() for name in self.some(NAMES, 0, 2)}
            elif one.kind == one.KEYWORD_ONLY or (one.kind != one.POSITIONAL_ONLY and by_keyword):
                keywords[one.name] = self.number()
            elif one.kind != one.VAR_POSITIONAL:
                given.append(self.number())
        spelled = ", ".join(f"{name}={value}" for name, value in keywords.items())
        quoted = ", ".join(f'"{name}": {value}' for name, value in keywords.items())
        forms = [*[spelled] * 4, f"**{{{quoted}}}", f"**dict({spelled})"]
        return ", ".join([*given, self.pick(forms)] if keywords else given)

    def uses(self, module):
        own = _own(module)
        if module.__name__ == "main" and "shop" in vars(module):
            own |= {"shop": module.shop, "shop.base": module.shop.base}
        return "\n".join(line for name in own for line in self.uses_of(name, own[name], 0))

    def uses_of(self, path, value, depth):
        """Statements that print `path`, and what it holds or returns."""
        if isinstance(value, types.FunctionType | types.MethodType):
            yield f"print({path}({self.arguments(value)}))"
            return
        yield f"print({path})"
        if depth > 1 or isinstance(value, int | tuple | list | dict | None):
            return
        if isinstance(value, type) and self.random.random() < 0.85:
            path = f"{path}({self.arguments(value)})"
            if self.pick([True, False]):
                yield f"made = {path}"
                path = "made"
            init = getattr(value.__init__, "__code__", None)
            stored = [name for name in (init.co_names if init else ()) if name in NAMES]
            members = dict.fromkeys(stored) | _own(value)
        else:
            members = _own(value)
        for name in self.some(list(members), 2, 4):
            member = members[name]
            if isinstance(member, classmethod):
                member = types.MethodType(member.__func__, value)
            elif isinstance(member, types.FunctionType) and isinstance(value, type):
                member = types.MethodType(member, value)
            spelled = self.pick([*[f"{path}.{name}"] * 4, f'getattr({path}, "{name}")'])
            yield from self.uses_of(spelled, member, depth + 1)
        if self.random.random() < 0.15:
            name = self.pick(NAMES)
            yield self.pick([f"{path}.{name} = 0", f'setattr({path}, "{name}", 0)'])
            yield f"print({path}.{name})"
