"""An id names the code that a reviewer has read, and no other."""

import pytest

BASE = """\
def total(prices):
    result = sum(prices)
    print(result)
    return result * 2


def other():
    return 1


total([other()])
"""
EDITED = BASE.replace("* 2", "* 3")


@pytest.fixture
def ids(folder, commit, cli):
    folder({"app.py": BASE, "conf.yaml": "size: 1\n"})
    commit()

    def of(text, path="app.py"):
        folder({path: text})
        return [left["id"] for left in cli("verify HEAD --format json").json["residual"]]

    return of


def test_an_accepted_finding_is_listed_and_passes(ids, cli):
    (one,) = ids(EDITED)
    assert all(one in cli(f"verify HEAD --format {f}").out for f in ("text", "markdown", "github"))
    done = cli(f"verify HEAD --accept {one} --format json")
    assert (done.status, done.json["residual"]) == (0, [])
    assert [(row["id"], row["line"]) for row in done.json["accepted"]] == [(one, 4)]
    done = cli(f"verify HEAD --accept {one} --diff")
    assert (done.status, done.out) == (0, "")
    assert "1 finding accepted" in done.err
    assert "app.py:4: the code changes" in done.err


def test_the_rest_is_still_left_over(ids, cli):
    first, second = ids(EDITED.replace("return 1", "return 5"))
    done = cli(f"verify HEAD --accept {first} --diff")
    assert (done.status, "* 3" in done.out, "+    return 5" in done.out) == (1, False, True)
    assert cli(f"verify HEAD --accept {first},{second}").status == 0


def test_it_outlives_layout_and_other_edits(ids):
    (one,) = ids(EDITED)
    assert ids("# A comment.\n\n" + EDITED.replace("result * 3", "(result*3)")) == [one]
    assert one in ids(EDITED.replace("return 1", "return 5"))


def test_it_changes_with_its_code(ids, cli):
    (one,) = ids(EDITED)
    assert ids(BASE.replace("* 2", "* 4")) != [one]
    done = cli(f"verify HEAD --accept {one}")
    assert done.status == 1
    assert f"no finding has the id {one}" in done.out


def test_new_code_cannot_be_edited_moved_or_repeated_under_it(ids):
    line = "    prices.pop()\n"
    (one,) = ids(BASE.replace("    return result", line + "    return result"))
    assert one not in ids(BASE.replace("    result =", line + "    result ="))
    assert len(set(ids(BASE.replace("    return result", line * 2 + "    return result")))) == 2
    helper = "\n\ndef helper():\n" + "    print(1)\n" * 20
    assert ids(BASE + helper + "    return 1\n") != ids(BASE + helper + "    return 2\n")


@pytest.mark.parametrize("name", ["fresh", "other"])
def test_new_code_does_not_hide_the_calls_that_now_reach_it(folder, commit, cli, name):
    user = f"from new import {name}\n\nprint({name}())\n"
    folder({"app.py": BASE, "user.py": "from app import other\n\nprint(other())\n"})
    commit()
    folder({"new.py": f"def {name}():\n    return 2\n", "user.py": user})
    left = cli("verify HEAD --format json").json["residual"]
    assert ("user.py", 3) in [(row["path"], row["line"]) for row in left]


def test_that_of_another_file_rests_on_all_of_it(ids):
    lines = "size: 1\n" + "".join(f"key{n}: 1\n" for n in range(30))
    assert ids(lines + "last: 1\n", "conf.yaml") != ids(lines + "last: 2\n", "conf.yaml")


def test_the_change_cannot_accept_itself(ids, folder, cli):
    (one,) = ids(EDITED)
    folder(
        {"app.py": f"# migrate: accept {one}\n{EDITED}", "migrate.toml": f'accept = ["{one}"]\n'}
    )
    assert one in [row["id"] for row in cli("verify HEAD --format json").json["residual"]]


def test_a_difference_in_a_run_has_one_too(ids, cli):
    ids(BASE.replace("print(result)", "print(-result)"))
    command = "verify HEAD --run 'python app.py' --format json"
    found = [row["id"] for row in cli(command).json["residual"]]
    assert len(found) == 2
    assert cli(f"{command} --accept {','.join(found)}").status == 0
