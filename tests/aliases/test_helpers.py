"""A package's module of helpers: who uses it, how it comes and goes, and the gate's view of it."""

import pytest

HELPERS = "shop/_deprecated_aliases.py"
SHOP = {
    "shop/__init__.py": "from shop.limits import MAX_BS\n",
    "shop/limits.py": "MAX_BS = 8\n",
    "shop/pools/__init__.py": "",
    "shop/pools/pool.py": (
        "from ..limits import MAX_BS\n\n\nclass Pool:\n"
        "    def __init__(self, top_bs=MAX_BS):\n        self.top_bs = top_bs\n"
    ),
}
CLIENT = "import shop; from shop.pools.pool import Pool; print(shop.MAX_BS, Pool(top_bs=2).top_bs)"


def plain(files):
    return {p: t.replace("_bs", "_req").replace("_BS", "_REQ").encode() for p, t in files.items()}


def test_they_stand_once_and_go_with_the_last_alias(folder, gated, snapshot, python):
    folder(SHOP)
    gated("rename MAX_BS MAX_REQ --alias --remove-in 1.0")
    assert b"_DeprecatedAlias" not in snapshot()[HELPERS]
    gated("rename top_bs top_req --alias --remove-in 2.0")
    files = snapshot()
    assert [path for path, data in files.items() if b"def _warn_renamed" in data] == [HELPERS]
    assert b"from shop._deprecated_aliases import" in files["shop/limits.py"]
    assert b"from .._deprecated_aliases import" in files["shop/pools/pool.py"]
    printed, warned = python("-c", CLIENT)
    assert (printed, len(warned)) == ("8 2", 3)
    gated("aliases --expire 1.0", "--allow-api-break")
    assert b"_alias_names" not in snapshot()[HELPERS]
    gated("aliases --expire 2.0", "--allow-api-break")
    assert snapshot() == plain(SHOP)


def test_later_commands_leave_them_working(folder, cli, gated, snapshot, python):
    folder(SHOP | {"shop/words.py": "scope = old = alias_count = 1\n"})
    gated("rename bs req --alias")
    helpers = snapshot()[HELPERS]
    for word in ("scope", "old", "alias"):
        gated(f"rename {word} other_{word}", "--allow-api-break")
    assert cli("prune-dead --api none --check").out.count("_deprecated_aliases") == 0
    gated("rename shop/__init__.py store", "--allow-api-break")
    assert snapshot()["store/_deprecated_aliases.py"] == helpers
    assert python("-c", CLIENT.replace("shop", "store"))[0] == "8 2"


@pytest.mark.parametrize(
    "files",
    [
        {"shop/tool.py": "def top_bs(): ...\nif __name__ == '__main__':\n    top_bs()\n"},
        {"setup.py": "import runpy\nrunpy.run_path('shop/tool.py')\n"},
        {"shop/run.py": "import tool\n"},
        {"shop/__init__.py": "import pkgutil\nPLUGINS = list(pkgutil.iter_modules(__path__))\n"},
        {"shop/__init__.py": "__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n"},
        {"shop/meson.build": "py.install_sources(['__init__.py', 'tool.py'])\n"},
        {HELPERS: "MINE = 1\n"},
    ],
)
def test_a_file_that_could_not_import_them_holds_its_own(folder, cli, snapshot, files):
    files = {"shop/__init__.py": "", "shop/tool.py": "def top_bs(): ...\n"} | files
    folder(files)
    assert cli("rename top_bs top_req --alias --force").status == 0
    assert snapshot().keys() == files.keys()
    assert b"def _warn_renamed" in snapshot()["shop/tool.py"]


def test_a_folder_on_the_search_path_is_no_package(folder, cli, python):
    folder({f"backend/{path}": text for path, text in SHOP.items()} | {"backend/__init__.py": ""})
    assert cli("rename bs req --alias").status == 0
    assert python("-c", f"import sys; sys.path[0] = 'backend'; {CLIENT}")[0] == "8 2"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (HELPERS, "stacklevel=3 + up", "stacklevel=print(1) or 3"),
        (HELPERS, "import sys\n", "import sys\nimport this\n"),
        (HELPERS, "def _forward_writes", "def _forward"),
        (HELPERS, "", None),
        ("shop/limits.py", "from shop._dep", "from .._dep"),
        ("shop/limits.py", "_alias_names, ", ""),
        ("shop/limits.py", "_alias_names(globals()", "_alias_names(vars(type)"),
    ],
)
def test_the_gate_fails_other_helpers(folder, cli, commit, snapshot, path, old, new):
    folder(SHOP)
    commit()
    assert cli("rename bs req --alias").status == 0
    text = snapshot()[path].decode()
    assert old in text
    folder({path: None if new is None else text.replace(old, new)})
    assert cli("verify HEAD --allow-api-break").status == 1


def test_edited_or_borrowed_helpers_do_not_go_in_silence(folder, cli, snapshot):
    folder(SHOP)
    assert cli("rename bs req --alias").status == 0
    text = snapshot()[HELPERS]
    folder({HELPERS: text.replace(b"DeprecationWarning", b"FutureWarning")})
    assert "had been edited" in cli("aliases --expire all --check").out
    folder({HELPERS: text.replace(b"format 1", b"format 2")})
    done = cli("aliases --expire all")
    assert done.status == 3 and "Upgrade migrate" in done.out
    borrower = "def f():\n    from ._deprecated_aliases import _warn_renamed\n"
    folder({HELPERS: text, "shop/mine.py": borrower})
    done = cli("aliases --expire all")
    assert done.status == 3 and "shop/mine.py:2" in done.out
