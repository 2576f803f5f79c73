"""Moving there and back keeps a program's output, and the gate accepts both ways."""

import random
import subprocess
import sys

import pytest

from migrate import api

MODULES = ["pkg.a", "pkg.inner.b", "pkg.inner.c", "pkg.d"]


class Program:
    """Layers of modules. Each definition uses earlier ones, by any of the ways to import them."""

    def __init__(self, seed):
        self.random, self.defined = random.Random(seed), []
        self.files = {"pkg/__init__.py": "", "pkg/inner/__init__.py": ""}
        for module in MODULES:
            imports = ["import math"]
            body = [self.definition(module, imports) for _ in range(4)]
            self.files[path_of(module)] = "\n\n\n".join(["\n".join(imports), *body]) + "\n"
        imports = []
        uses = [self.use("main", one, imports) for one in self.defined]
        self.files["main.py"] = "\n".join([*imports, f"print({', '.join(uses)})", ""])

    def definition(self, module, imports):
        count = len(self.defined)
        used = self.random.sample(self.defined, min(count, self.random.randint(0, 2)))
        value = " + ".join(
            [f"math.floor({count}.5)", *(self.use(module, u, imports) for u in used)]
        )
        kind = self.random.choice(["function", "helper", "class", "constant", "table"])
        name = f"{kind}_{count}"
        text, spelling = {
            "function": (f"# About it.\ndef {name}():\n    return {value}", "{}()"),
            "helper": (f"_{name} = {value}\n\n\ndef {name}(n=_{name}):\n    return n", "{}()"),
            "class": (f"class {name}:\n    size = {value}", "{}.size"),
            "constant": (f"{name} = {value}", "{}"),
            "table": (f"{name} = {{}}\n{name}.update(n={value})", "{}['n']"),
        }[kind]
        self.defined.append((module, name, spelling))
        return text

    def use(self, user, definition, imports):
        module, name, spelling = definition
        package, _, last = module.rpartition(".")
        forms = [
            (f"from {module} import {name}", name),
            (f"from {module} import {name} as its_{name}", f"its_{name}"),
            (f"import {module}", f"{module}.{name}"),
            (f"from {package} import {last}", f"{last}.{name}"),
        ]
        if user != "main":
            relative = "." * user.count(".") + module.removeprefix("pkg.")
            forms.append((f"from {relative} import {name}", name))
        line, spelled = ("", name) if module == user else self.random.choice(forms)
        imports += [line] * bool(line and line not in imports)
        return spelling.format(spelled)


def path_of(module):
    return module.replace(".", "/") + ".py"


def output():
    """Any module may be the first to be imported."""
    code = (
        "import importlib, pathlib, sys\n"
        "for path in sorted(pathlib.Path('pkg').rglob('*.py')):\n"
        "    importlib.import_module('.'.join(path.with_suffix('').parts))\n"
        "    for name in [name for name in sys.modules if name.startswith('pkg')]:\n"
        "        del sys.modules[name]\n"
        "import main"
    )
    done = subprocess.run([sys.executable, "-BSc", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusals(root, symbol, destination):
    project = api.open_project(root, cache=False)
    plan = api.plan_move(project, [symbol], destination)
    if not plan.refusals:
        api.apply(project, plan)
    return plan.refusals


@pytest.mark.parametrize("seed", range(6))
def test_there_and_back(seed, folder, commit):
    program = Program(seed)
    root, choose = folder(program.files), program.random
    commit("base")
    before = output()
    for module, name, _ in choose.sample(program.defined, len(program.defined)):
        target = choose.choice([*(one for one in MODULES if one != module), "pkg.new.e"])
        if not refusals(root, f"{module}:{name}", target):
            break
    else:
        pytest.fail("every move was refused")
    for is_back in (False, True):
        assert not (is_back and refusals(root, f"{target}:{name}", module))
        assert output() == before
        findings = api.verify(root, "HEAD", allow_api_break=True).findings
        assert not [finding for finding in findings if finding.level == "error"]
        commit()
    assert f"{name} " in (root / path_of(module)).read_text().replace("(", " ").replace(":", " ")
