import pytest

from migrate.errors import MigrateError
from migrate.workspace.settings import RenameEntry, Settings, load_settings, record_rename
from migrate.workspace.tree import work_tree

ENTRY = RenameEntry("bs", "req", keep=('a"*',), prose=False, alias_only=("x",), remove_in="2.0")


def test_both_files_and_both_spellings(folder):
    root = folder(
        {
            "pyproject.toml": '\ufeff[tool.migrate]\r\napi = "none"\r\nsource_roots = "src"\r\n'
            '[[tool.migrate.rename]]\r\nold = "a"\r\nnew = "b"\r\nremove-in = "2"\r\n',
            "migrate.toml": 'version = 1\napi = "public"\nrename = [{old = "c", new = "d"}]',
        }
    )
    renames = RenameEntry("a", "b", remove_in="2"), RenameEntry("c", "d")
    expected = Settings(api="public", source_roots=("src",), rename=renames)
    assert load_settings(work_tree(root)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'api = "none"\nformater = "x"',
            r":2: unknown setting `formater`. Did you mean `formatter`",
        ),
        ("zzz = 1", r":1: unknown setting `zzz`. The keys are: formatter, "),
        ('api = "all"', r':1: `api` must be "public", "exported" or "none"'),
        ("keep = [1]", r":1: `keep` must be a list of strings"),
        ("version = 2", r":1: .*`version = 1`, not 2"),
        ("source-roots = []\nsource_roots = []", r":2: .* set twice"),
        ("\nkeep = ]", r":2: not valid TOML"),
        ("keep = " + "[" * 5000, r": not valid TOML"),
        ("[tool.migrate]\nkeep = []", r":1: .* keys stand at the top"),
        ('[rename]\nold = "a"', r":1: write each rename as a \[\[rename\]\] table"),
        ('[[rename]]\nold = "a"\nnew = "b"\n[[rename]]\nold = "c"', r":4: .* needs `new`"),
        ('[[rename]]\nold = "a"\nnew = "b"\nremove-in = 0.6', r":4: .* string in quotes"),
        ('[[rename]]\nold = "a"\nnew = "b"\nexact = "yes"', r":4: `exact` must be true or false"),
        ('[[rename]]\nold = "a"\nnew = "b"\nstring = true', r":4: .* Did you mean `strings`"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_settings_name_their_line(folder, text, message):
    with pytest.raises(MigrateError, match=rf"^migrate\.toml{message}"):
        load_settings(work_tree(folder({"migrate.toml": text})))


def test_a_key_of_another_tool_is_not_blamed(folder):
    text = "[tool.other]\nkeep = 1\n\n[tool.migrate]\nkeep = 1\n"
    with pytest.raises(MigrateError, match=r"^pyproject\.toml:5: "):
        load_settings(work_tree(folder({"pyproject.toml": text})))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", '# why\n[project]\nname  =  "x"  # note'),
        ("pyproject.toml", '\ufeff# why\r\n[tool.migrate]\r\napi = "none"\r\n\r\n[tool.z]\r\n'),
        ("pyproject.toml", '# why\n[tool.migrate]\nrename = [\n  {old = "a", new = "b"},\n]\n'),
        ("pyproject.toml", '# why\n[tool]\nmigrate = {api = "none"}\n'),
        ("migrate.toml", '# why\r\n[[rename]]\r\nold = "bs"\r\nnew = "req"\r\nexact = true\r\n'),
        ("migrate.toml", None),
    ],
)
def test_recording_keeps_the_file_as_it_was_written(folder, path, text):
    tree = work_tree(folder({path: text} if text else {}))
    change = record_rename(tree, ENTRY)
    after = tree.with_changes([change])
    assert change.path == path
    assert [entry for entry in load_settings(after).rename if entry.old == "bs"] == [ENTRY]
    assert record_rename(after, ENTRY).after == change.after
    if text:
        assert change.after.startswith(text.encode()[:12])
        assert change.after.count(b"\r\n") == ("\r\n" in text) * change.after.count(b"\n")
