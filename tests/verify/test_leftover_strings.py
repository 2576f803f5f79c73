"""The second look for old names in strings, with the checks that it backs up taken away."""

import pytest

from migrate.verify import pipeline

SIZES = "class Sizes:\n    max_bs = 4\n\n\nclass Other:\n    max_bs = 5\n"
HELPER = "def pick(owner, name):\n    return getattr(owner, name)\n"


@pytest.mark.parametrize(
    ("use", "status"),
    [
        ("pick(Sizes(), 'max_bs')", 1),
        ("pick(Other(), 'max_bs')", 0),
        ("pick(Sizes(), '__class__'), 'max_bs'", 0),
    ],
)
def test_a_lookup_that_still_asks_for_the_old_name(use, status, folder, commit, cli, monkeypatch):
    monkeypatch.setattr(pipeline, "check_safety", lambda *arguments: None)
    main = f"from helper import pick\nfrom sizes import Other, Sizes\n\nprint({use})\n"
    folder({"sizes.py": SIZES, "helper.py": HELPER, "main.py": main})
    commit("base")
    folder({"sizes.py": SIZES.replace("max_bs = 4", "max_req = 4")})
    done = cli("verify base --allow-api-break")
    assert done.status == status, done.out
    assert ("helper.py:2: this may be given 'max_bs'" in done.out) == bool(status)
