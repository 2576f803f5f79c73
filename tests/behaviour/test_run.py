import json
import os
import time
import venv

import pytest

from migrate.errors import MigrateError
from migrate.findings import Place
from migrate.verify.behaviour import compare_behaviour


def run(trees, *commands, **options):
    return compare_behaviour(*trees, run=commands, **options)


def test_a_rename_prints_the_same(repository):
    trees = repository.trees(
        {"lib.py": "def sq(n): return n * n", "main.py": "import lib; print(lib.sq(3))"},
        {"lib.py": "def square(n): return n * n", "main.py": "import lib; print(lib.square(3))"},
    )
    steps = []
    result = run(trees, "python main.py", "true", progress=lambda *step: steps.append(step[1:]))
    assert result.identical and not result.findings
    assert result.summary == (
        "--run `python main.py`: byte-identical, 1 line",
        "--run `true`: byte-identical, but it prints nothing",
    )
    assert steps == [(0, 2), (1, 2), (2, 2)]


def test_the_first_differing_line_is_traced_to_its_print_on_each_side(repository, printed):
    trees = repository.trees(
        {"main.py": "print(7)\nprint('sum', end=' ')\nprint(1)\nprint(7)\nprint('a')"},
        {"main.py": "\n# new\nprint(7)\nprint('sum', end=' ')\nprint(1)\nprint(8)\nprint('b')"},
    )
    result = run(trees, "python main.py")
    [finding] = result.findings
    assert (finding.level, finding.place) == ("error", Place("main.py", 5))
    assert finding.related[0][0] == Place("main.py", 4)
    assert "line 3 of stdout" in printed(finding)
    [data] = json.loads(json.dumps(result.data))
    assert data["difference"]["base"] == {"path": "main.py", "line": 4, "saw": "'7'"}
    assert data["difference"]["change"] == {"path": "main.py", "line": 5, "saw": "'8'"}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (b"a\r\n", r"'a\r'"),
        (b"a", "(no line end)"),
        (b"", "the output has ended"),
        (b"\x1b[2J\xff\n", r"\x1b[2J"),
        (b"a" * 999 + b"\n", "aaa'..."),
    ],
)
def test_any_byte_counts(repository, text, shown, printed):
    base, _ = repository.trees({"data": "a\n"})
    (repository.root / "data").write_bytes(text)
    _, head = repository.trees({})
    [finding] = run((base, head), "cat data").findings
    assert shown in printed(finding) and "\x1b" not in printed(finding)
    assert finding.place == Place("data")


def test_a_crash_in_the_change_is_reported_at_its_line(repository, printed):
    trees = repository.trees(
        {"lib.py": "x = 1", "main.py": "import lib"}, {"lib.py": "x = 1\ny = old_name"}
    )
    [finding] = run(trees, "python main.py").findings
    assert finding.place == Place("lib.py", 2)
    assert "exits 1" in printed(finding) and "\n          NameError" in printed(finding)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("python missing.py", "fails in both trees"),
        ("no-such-program-here", "exits 127"),
        ("python -c 'import time; print(time.time_ns())'", "differs from itself"),
        (" ", "one is empty"),
    ],
)
def test_a_command_that_proves_nothing_is_an_error(repository, command, message):
    with pytest.raises(MigrateError, match=message):
        run(repository.trees({"main.py": ""}), command)


def test_the_time_limit_also_ends_child_processes(repository, tmp_path):
    beats = tmp_path / "beats"
    command = f"(while :; do echo >> {beats}; sleep 0.02; done) & wait"
    with pytest.raises(MigrateError, match=r"still running in the base after 0\.5 seconds"):
        run(repository.trees({"main.py": ""}), command, timeout=0.5)
    size = beats.stat().st_size
    time.sleep(0.2)
    assert beats.stat().st_size == size


def test_paths_set_order_and_written_files_are_no_difference(repository):
    program = """
        import os, sys
        print(__file__, os.getcwd(), set("abcdefghijkl"), sys.stdin.read(), os.listdir("out"))
        open("out/new", "x").close()
        os.chmod("out", 0o500)
    """
    trees = repository.trees({"main.py": program, "out/old": ""})
    assert run(trees, "python main.py").identical
    assert os.listdir(repository.root / "out") == ["old"]


def test_modes_and_links_are_copied(repository, tmp_path, printed):
    (tmp_path / "outside").write_text("outside\n")
    repository.write({"go": "#!/bin/sh\nset -e; cat near far; cat absolute", "data": "1\n"})
    (repository.root / "go").chmod(0o755)
    (repository.root / "near").symlink_to("go")
    (repository.root / "far").symlink_to("../outside")
    (repository.root / "absolute").symlink_to(repository.root / "data")
    [finding] = run(repository.trees({}, {"data": "2\n"}), "./go").findings
    assert "'1'" in printed(finding) and "'2'" in printed(finding)


def test_an_absolute_path_in_the_command_means_the_copy(repository):
    files = {"app/main.py": "print(1)", ".gitignore": "*.bin", "app/weights.bin": ""}
    trees = repository.trees(files, {"app/main.py": "print(2)"})
    folder = repository.root / "app"
    assert not run(trees, f"cat {folder}/weights.bin && python {folder}/main.py").identical


FINDER = """
import importlib.util, sys

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {init!r})

sys.meta_path.append(Finder)
"""


@pytest.fixture
def environment(tmp_path):
    """Another Python environment, where migrate is not installed: its program and its packages."""
    venv.create(tmp_path / "env", symlinks=True)
    [site] = tmp_path.glob("env/lib/*/site-packages")
    return tmp_path / "env/bin/python", site


def install(kind, package, site):
    if kind == "pth":
        (site / "shop.pth").write_text(f"{package.parent}\n")
    elif kind == "finder":
        (site / "shop_finder.py").write_text(FINDER.format(init=str(package / "__init__.py")))
        (site / "shop.pth").write_text("import shop_finder\n")
    elif kind == "links":
        (site / "shop").symlink_to(package)
    else:
        (site / "shop").mkdir()
        for name, text in {"__init__": "", "price": "cents = 9", "_version": ""}.items():
            (site / "shop" / f"{name}.py").write_text(text)


@pytest.mark.parametrize(
    ("kind", "folder"),
    [
        ("pth", "src"),
        ("pth", "deep/down/lib"),
        ("finder", "."),
        ("finder", "deep/down/lib"),
        ("links", "deep/down/lib"),
        ("wheel", "src"),
    ],
)
def test_each_copy_imports_its_own_code(repository, environment, kind, folder, printed):
    python, site = environment
    program = """
        import subprocess, sys
        subprocess.run([sys.executable, "-c", "import shop.price as p; print(p.cents)"], cwd="/")
    """
    files = {
        f"{folder}/shop/__init__.py": "from . import _version",
        f"{folder}/shop/_version.py": "",
        f"{folder}/shop/price.py": "cents = 1",
        "tools/show.py": program,
        ".gitignore": "_version.py",
    }
    trees = repository.trees(files, {f"{folder}/shop/price.py": "cents = 2"})
    install(kind, repository.root / folder / "shop", site)
    [finding] = run(trees, f"PYTHONPATH=tools {python} tools/show.py").findings
    assert "'1'" in printed(finding) and "'2'" in printed(finding)


def test_no_bytecode_outlives_its_copy(repository, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path / "bytecode"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    trees = repository.trees({"lib.py": "print(1)"}, {"lib.py": "print(2)"})
    assert not run(trees, "touch -t 202001010000 lib.py; python -c 'import lib'").identical


@pytest.mark.parametrize("module", ["extra", "shop.extra", "space.extra"])
def test_the_base_cannot_import_a_module_that_only_the_change_has(
    repository, environment, module, printed
):
    python, site = environment
    (site / "shop.pth").write_text(f"{repository.root / 'lib'}\n")
    files = {"lib/shop/__init__.py": "", "lib/space/old.py": ""}
    trees = repository.trees(files, {f"lib/{module.replace('.', '/')}.py": ""})
    [finding] = run(trees, f"{python} -c 'import {module}'").findings
    assert f"No module named '{module}'" in printed(finding)


def test_the_users_own_sitecustomize_still_runs(repository, environment, monkeypatch):
    python, site = environment
    monkeypatch.setenv("PYTHONPATH", str(site))  # or Debian's own sitecustomize would come first
    (site / "sitecustomize.py").write_text("mark = 1")
    command = f"{python} -c 'import sitecustomize; print(sitecustomize.mark)'"
    assert run(repository.trees({"main.py": ""}), command).identical


def test_a_python_that_shuts_the_probe_out_is_pointed_out(repository):
    [finding] = run(repository.trees({"main.py": "print(1)"}), "python -I main.py").findings
    assert (finding.level, finding.rule) == ("warning", "imports-not-redirected")
