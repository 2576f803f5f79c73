"""Ways to one definition that a file's path or a name's letters do not show."""

import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest

LIBRARY = "def get_bs():\n    print(1)\n\n\ndef unused():\n    return 2\n"
MAIN = "import sys\nsys.path += ['x/src', 'y/src']\n"


def runs():
    done = subprocess.run([sys.executable, "-B", "main.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def survives_every_command(cli, commit, symbol, library):
    """`get_bs` follows a rename, the gate passes that, and only its unused neighbour is dead."""
    commit("base")
    runs()
    assert cli(["rename", symbol, "get_req"]).status == 0
    assert "get_req" in Path(library).read_text()
    runs()
    assert (done := cli("verify base --allow-api-break")).status == 0, done.out
    removed = cli("prune-dead --api none --format json").json["removed"]
    assert [one["symbol"].partition(":")[2] for one in removed] == ["unused"]
    runs()


@pytest.mark.parametrize(
    ("link", "target", "main"),
    [
        ("alias.py", "real/a.py", "import alias\nalias.get_bs()\n"),
        ("alias.py", "{root}/real/a.py", "from alias import get_bs\nget_bs()\n"),
        ("alias", "real", "from alias import a\na.get_bs()\n"),
        ("pkg/alias.py", "../real/a.py", "import pkg.alias\npkg.alias.get_bs()\n"),
        ("pkg/alias", "../real", "from pkg.alias.a import *\nget_bs()\n"),
    ],
)
def test_a_module_behind_a_link(folder, cli, commit, link, target, main):
    root = folder({"real/a.py": LIBRARY, "main.py": main})
    Path(link).parent.mkdir(exist_ok=True)
    Path(link).symlink_to(target.format(root=root))
    survives_every_command(cli, commit, "real/a.py:get_bs", "real/a.py")


def test_a_linked_module_imports_from_beside_the_link(folder, cli, commit):
    user = "from .a import get_bs\nget_bs()\n"
    folder({"pkg/a.py": LIBRARY, "shared/user.py": user, "main.py": "import pkg.user\n"})
    Path("pkg/user.py").symlink_to("../shared/user.py")
    survives_every_command(cli, commit, "pkg/a.py:get_bs", "pkg/a.py")


@pytest.mark.parametrize("module", ["real.a", "real/__init__.py"])
def test_a_module_that_a_link_leads_to_keeps_its_path(folder, cli, module):
    folder({"real/__init__.py": "", "real/a.py": LIBRARY, "main.py": "import alias\n"})
    Path("alias.py").symlink_to("real/a.py")
    done = cli(f"rename {module.replace('/__init__.py', ':')} other")
    assert done.status == 3
    assert "symbolic link" in done.out


def test_links_in_a_circle_lead_nowhere(folder, cli):
    folder({"a.py": LIBRARY, "main.py": "import one\nimport a\na.get_bs()\n"})
    Path("one.py").symlink_to("two.py")
    Path("two.py").symlink_to("one.py")
    assert cli("rename get_bs get_req").status == 0


def portions(user, init=None):
    files = {f"{root}/pyproject.toml": "" for root in "xy"}
    files |= {f"{root}/src/ns/__init__.py": init for root in "xy" if init}
    return files | {
        "x/src/ns/a.py": LIBRARY,
        "y/src/ns/b.py": user,
        "main.py": MAIN + "import ns.b\n",
    }


@pytest.mark.parametrize(
    "init", [None, "import pkgutil\n__path__ = pkgutil.extend_path(__path__, __name__)\n"]
)
@pytest.mark.parametrize(
    "user",
    [
        "from .a import get_bs\nget_bs()\n",
        "from . import a\na.get_bs()\n",
        "from ns import a\na.get_bs()\n",
        "import ns.a\nns.a.get_bs()\n",
    ],
)
def test_a_namespace_package_over_two_roots(folder, cli, commit, user, init):
    folder(portions(user, init))
    survives_every_command(cli, commit, "x/src/ns/a.py:get_bs", "x/src/ns/a.py")


def test_all_portions_of_a_namespace_package_move_together(folder, cli):
    folder(portions("from .a import get_bs\n"))
    assert (done := cli("rename ns: space")).status == 0, done.out + done.err
    assert sorted(map(str, Path().glob("*/src/*/*.py"))) == ["x/src/space/a.py", "y/src/space/b.py"]
    runs()


@pytest.mark.parametrize(
    ("name", "spelled"),
    [
        ("größe", unicodedata.normalize("NFD", "größe")),
        ("file_size", "\N{LATIN SMALL LIGATURE FI}le_size"),
        ("width", "\N{FULLWIDTH LATIN SMALL LETTER W}idth"),
        ("한글", unicodedata.normalize("NFD", "한글")),
    ],
)
@pytest.mark.parametrize(
    "main",
    [
        "import lib\nlib.NAME()\n",
        "from lib import NAME\nNAME(), NAME()\n",
        "from lib import NAME as NAME\nprint(f'{NAME()}')\n",
    ],
)
def test_a_name_in_another_normal_form(folder, cli, commit, name, spelled, main):
    folder({"lib.py": LIBRARY.replace("get_bs", name), "main.py": main.replace("NAME", spelled)})
    survives_every_command(cli, commit, f"lib:{spelled}", "lib.py")
    assert Path("main.py").read_text() == main.replace("NAME", "get_req")
