"""The aliases that a move leaves, and those that it takes along. The moves are made by hand."""

import pytest

from migrate import api
from migrate.refactor.aliases.moved import Moved, MovedModule, keep_old_places
from migrate.references.model import Model
from migrate.workspace.changes import FileChange

CART = "class Cart:\n    size = 0\n"
NEW = "\n\ndef new():\n    return Cart()\n"
MOVED = Moved("shop/models.py", "Cart", "shop/cart.py", "shop.cart", "Cart")


@pytest.fixture
def move(folder):
    def write(files, moved, alias=True):
        project = api.open_project(".", cache=False)
        tree = project.tree
        changes = [
            FileChange(path, tree.read(path) if path in tree else None, text and text.encode())
            for path, text in files.items()
        ]
        changes, findings = keep_old_places(Model(project), changes, moved, alias=alias)
        assert not [finding for finding in findings if finding.level != "note"]
        folder({change.path: change.after for change in changes})

    return write


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (CART + NEW, "from shop.cart import Cart\n" + NEW),
        ("RATE = 1\n\n\n" + CART, "RATE = 1\n"),
        ('__all__ = ["RATE", "Cart"]\nRATE = 1\n\n\n' + CART, '__all__ = ["RATE"]\nRATE = 1\n'),
    ],
)
def test_the_old_place_works_and_warns(folder, move, cli, commit, snapshot, python, before, after):
    folder({"shop/__init__.py": "", "shop/models.py": before})
    commit()
    plain = {"shop/models.py": after, "shop/cart.py": CART}
    move(plain, [MOVED])
    done = cli("verify HEAD --api public")
    assert done.status == 0, done.out
    message = "DeprecationWarning: shop.models.Cart is deprecated; use shop.cart.Cart instead"
    assert python("-c", "from shop.models import Cart; print(Cart.__module__)") == (
        "shop.cart",
        [message],
    )
    program = """
import pickle, shop.cart
from unittest import mock
from shop.models import *
with mock.patch("shop.models.Cart", 1):
    print(shop.cart.Cart)
print(pickle.loads(b"cshop.models\\nCart\\n.") is Cart is shop.cart.Cart)
"""
    assert python("-c", program)[0] == "1\nTrue"
    assert cli("prune-dead --api public --check").status == 0
    assert cli("aliases --expire all").status == 0
    assert snapshot() == {"shop/__init__.py": b""} | {p: t.encode() for p, t in plain.items()}


def test_it_follows_renames_and_a_use_stops_its_expiry(folder, move, cli, gated, python):
    folder({"shop/__init__.py": "", "shop/models.py": "RATE = 1\n\n\n" + CART})
    move({"shop/models.py": "RATE = 1\n", "shop/cart.py": CART}, [MOVED])
    gated("rename shop.cart:Cart Basket", "--allow-api-break")
    gated("rename shop.cart basket", "--allow-api-break")
    user = "from shop.models import Cart\nprint(Cart)\n"
    assert python("-c", user)[0] == "<class 'shop.basket.Basket'>"
    folder({"user.py": user})
    done = cli("aliases --expire all")
    assert done.status == 3 and "user.py:1" in done.out


@pytest.mark.parametrize("init", [{"shop/__init__.py": ""}, {}])
def test_a_class_takes_its_aliases_along(folder, move, cli, snapshot, python, init):
    folder(init | {"shop/models.py": "RATE = 1\n\n\nclass Trolley:\n    count = 0\n"})
    assert cli("rename count size --alias").status == cli("rename Trolley Cart --alias").status == 0
    text = snapshot()["shop/models.py"].decode()
    cart = text[text.index("class Cart") : text.index("\n\n\nif TYPE_CHECKING")] + "\n"
    move({"shop/models.py": text.replace("\n\n" + cart, ""), "shop/cart.py": cart}, [MOVED], False)
    printed, warned = python("-c", "from shop.models import Trolley; print(Trolley().count)")
    assert (printed, len(warned)) == ("0", 2)
    assert cli("aliases --expire all").status == 0
    assert [snapshot()[f"shop/{name}.py"].decode() for name in ("models", "cart")] == [
        "RATE = 1\n",
        CART,
    ]


def test_a_module_in_another_package(folder, move, cli, commit, python):
    folder({"shop/__init__.py": "", "shop/cart.py": CART, "shop/parts/__init__.py": ""})
    commit()
    moved = MovedModule("shop/cart.py", "shop.cart", "shop.parts.cart")
    move({"shop/cart.py": None, "shop/parts/cart.py": CART}, [moved])
    assert cli("verify HEAD --api public").status == 0
    user = "from shop.cart import Cart\nprint(Cart.__module__)\n"
    assert python("-c", user)[0] == "shop.parts.cart"
    folder({"user.py": user})
    assert cli("aliases --expire all").status == 3
