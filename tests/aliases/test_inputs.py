"""Old flags and environment variables: what their aliases do, and how they come and go."""

import argparse
import warnings
from contextlib import contextmanager
from textwrap import dedent

import pytest
from click.testing import CliRunner
from typer.testing import CliRunner as TyperRunner

from codemods.aliases.inputs.calls import with_input_aliases
from codemods.aliases.inputs.sites import sites
from codemods.aliases.source import Source
from codemods.aliases.spec import AliasSpec, Setting
from codemods.aliases.style import Style
from codemods.aliases.write import altered_line, set_aliases


def run(text):
    """The names of a module in which each flag or variable with `req` has an alias with `bs`."""
    plain = Source(dedent(text))
    wanted = [
        (number, AliasSpec(site.form, "", new.replace("req", "bs").replace("REQ", "BS"), new, "2"))
        for number, site in enumerate(sites(plain))
        for new in site.names
        if "req" in new.lower()
    ]
    source = with_input_aliases(plain, Style.of(plain, 88), wanted)
    source = set_aliases(source, [spec for _, spec in wanted], Setting("cli.py"))
    assert altered_line(source, Setting("cli.py")) == 0
    assert set_aliases(source, [], Setting("cli.py")).text == plain.text
    names = {"__name__": "cli"}
    exec(source.text, names)
    return names


@contextmanager
def warned(times):
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield caught
    assert [w.category for w in caught] == [FutureWarning] * times


PARSER = """\
    import argparse

    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-m", "--max-req", type=int, required=True)
    parser.add_argument("--req-tag", action="append", dest="tags")
    parser.add_argument("--pad-req", action=argparse.BooleanOptionalAction, dest="pad")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--all", action="store_true")
    one = either.add_argument(
        "--one-req", action="store_true", dest="one"
    )
    """


@pytest.mark.parametrize(
    ("line", "values", "times"),
    [
        ("--max-req 1", {"max_req": 1}, 0),
        ("--max-bs=2", {"max_req": 2}, 1),
        ("--max-bs 2 --max-bs 3", {"max_req": 3}, 2),
        ("--max-req 1 --max-bs 2", {"max_req": 1}, 1),
        ("--max-bs 2 --max-req 1", {"max_req": 1}, 1),
        ("-m 1 --req-tag a --bs-tag b", {"tags": ["a", "b"]}, 1),
        ("-m 1 --pad-bs --one-bs", {"pad": True, "one": True}, 2),
        ("-m 1 --no-pad-bs", {"pad": False}, 1),
    ],
)
def test_argparse(line, values, times):
    parser = run(PARSER)["parser"]
    for each in (parser, parser, argparse.ArgumentParser(parents=[parser])):
        with warned(times):
            parsed = vars(each.parse_args(line.split()))
        assert values.items() <= parsed.items() and len(parsed) == 5


def test_argparse_hides_the_old_flag_and_keeps_its_conflicts(capsys):
    parser = run(PARSER)["parser"]
    assert "bs" not in parser.format_help()
    with pytest.raises(SystemExit):
        parser.parse_args(["-m1", "--all", "--one-bs"])
    assert "not allowed with" in capsys.readouterr().err


CLICK = """\
    import click

    tagged = click.option("--req-tag", "tags", multiple=True)


    @click.command()
    @click.option("--max-req", type=int, required=True)
    @click.option("--pad-req/--no-pad-req", default=True)
    @tagged
    def app(max_req, pad_req, tags):
        print(max_req, pad_req, *tags)
    """
TYPER = """\
    from typing import Annotated

    import typer

    app = typer.Typer()


    @app.command()
    def serve(
        max_req: Annotated[int, typer.Option()],
        pad_req: bool = True,
        tags: list[str] = typer.Option([], "--req-tag"),
    ):
        print(max_req, pad_req, *tags)
    """


@pytest.mark.parametrize(("text", "runner"), [(CLICK, CliRunner), (TYPER, TyperRunner)])
def test_click_and_typer(text, runner):
    app = run(text)["app"]
    for line, printed, times in [
        ("--max-req 1", "1 True", 0),
        ("--max-bs=2 --no-pad-bs", "2 False", 2),
        ("--max-req 1 --max-bs 2", "1 True", 1),
        ("--max-bs 2 --max-req 1 --req-tag a --bs-tag b", "1 True a b", 2),
    ]:
        with warned(times):
            assert runner().invoke(app, line).output.strip() == printed
    assert "-bs" not in runner().invoke(app, "--help").output


def test_typer_callback_and_run(monkeypatch, capsys):
    names = run("""\
        import typer

        app = typer.Typer()


        @app.callback()
        def main(max_req: int = 0, min_req: int = 0):
            print(max_req, min_req)


        @app.command()
        def serve(): ...


        def start():
            typer.run(main)
        """)
    with warned(1):
        assert TyperRunner().invoke(names["app"], "--max-bs 2 serve").output == "2 0\n"
    monkeypatch.setattr("sys.argv", ["cli", "--max-bs", "2", "--min-bs", "1"])
    with warned(2), pytest.raises(SystemExit):
        names["start"]()
    assert capsys.readouterr().out == "2 1\n"


@pytest.mark.parametrize(
    "read",
    [
        'os.getenv("MAX_REQ", "1")',
        "os.environ.get('MAX_REQ') or '1'",
        '''f"{getenv('MAX_REQ', 1)}"''',
        'environ["MAX_REQ"] if "MAX_REQ" in environ else "1"',
    ],
)
def test_environment(read, monkeypatch):
    limit = run(f"import os\nfrom os import environ, getenv\n\nlimit = lambda: {read}\n")["limit"]
    with warned(0):
        assert limit() == "1"
    monkeypatch.setenv("MAX_BS", "2")
    with warned(read.count("REQ")) as caught:
        assert limit() == "2"
    assert "MAX_BS is deprecated and will be removed in 2; use MAX_REQ" in str(caught[0].message)
    monkeypatch.setenv("MAX_REQ", "3")
    with warned(read.count("REQ")):
        assert limit() == "3"


SERVER = {
    "server/__init__.py": "",
    "server/cli.py": dedent("""\
        import argparse
        import os


        def max_bs(argv, fallback="1"):
            parser = argparse.ArgumentParser()
            parser.add_argument("--max-bs", dest="n", default=os.getenv("APP_MAX_BS", fallback))
            return parser.parse_args(argv).n
        """),
}
RENAME = "rename bs req --strings --alias --remove-in 2.0"


def test_they_are_listed_and_expire_with_their_uses(folder, cli, gated, snapshot):
    folder(SERVER)
    gated(RENAME, "--strings")
    assert cli("rename bs req --strings --check").status == 0
    script = "APP_MAX_BS=2 python -m server.cli --max-bs=3 --max-bs-step 1\n"
    prose = {"CHANGELOG.md": "Added --max-bs.\n", "README.md": "--max-bs is now --max-req.\n"}
    folder({"run.sh": script} | prose)
    listed = cli("aliases --format json").json["aliases"]
    assert {(a["kind"], a["old"], *(use["path"] for use in a["uses"])) for a in listed} == {
        ("function", "max_bs"),
        ("flag", "--max-bs", "run.sh"),
        ("environment", "APP_MAX_BS", "run.sh"),
    }
    gated("aliases --expire 2.0", "--strings --allow-api-break")
    renamed = {p: t.replace("bs", "req").replace("BS", "REQ") for p, t in SERVER.items()}
    expected = (
        renamed
        | prose
        | {"run.sh": "APP_MAX_REQ=2 python -m server.cli --max-req=3 --max-bs-step 1\n"}
    )
    assert snapshot() == {path: text.encode() for path, text in expected.items()}


@pytest.mark.parametrize(
    "files",
    [
        {"tool.py": "import os\nos.getenv('APP_MAX_BS')\n"},
        {"ci.yml": "APP_MAX_BS: 1\nAPP_MAX_REQ: 2\n"},
    ],
)
def test_a_use_that_cannot_move_stops_the_expiry(folder, cli, files):
    folder(SERVER)
    assert cli(RENAME).status == 0
    folder(files)
    done = cli("aliases --expire all")
    assert done.status == 3 and min(files) in done.out


def test_later_renames_edit_around_them(folder, gated, python):
    folder(SERVER)
    gated(RENAME, "--strings")
    gated("rename parser reader")
    gated("rename fallback otherwise", "--allow-api-break")
    gated("rename max top --strings --alias", "--strings")
    program = (
        "import os; from server.cli import top_req as f; os.environ['APP_MAX_BS'] = '4'; "
        "print(f([]), f(['--max-bs', '5']), f(['--max-req', '6']), f(['--top-req', '7']))"
    )
    assert python("-c", program)[0] == "4 5 6 7"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"--max-bs", "--max-req", "2.0", parser', '"--max-bs", "--max-req", "2.0", argv.pop()'),
        ('_alias_flag("--max-bs"', '_alias_flag("--jobs"'),
        ('_alias_env("APP_MAX_BS"', '_alias_env("HOME"'),
        ('fallback="1"', 'fallback=_alias_env("APP_MAX_BS", "APP_MAX_REQ", "2.0", "1")'),
    ],
)
def test_the_gate_fails_one_that_does_more(folder, cli, commit, snapshot, old, new):
    folder(SERVER)
    commit()
    assert cli(RENAME).status == 0
    text = snapshot()["server/cli.py"].decode()
    assert old in text
    folder({"server/cli.py": text.replace(old, new)})
    assert cli("verify HEAD --strings --allow-api-break").status == 1


def test_the_gate_finds_a_script_that_an_expiry_leaves_behind(folder, cli, commit):
    folder(SERVER)
    assert cli(RENAME).status == 0
    folder({"run.sh": "python -m server.cli --max-bs 3\n"})
    commit()
    assert cli("aliases --expire all").status == 0
    folder({"run.sh": "python -m server.cli --max-bs 3\n"})
    done = cli("verify HEAD --strings --allow-api-break")
    assert done.status == 1 and "run.sh" in done.out
