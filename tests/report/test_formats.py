import json
import re

import pytest
from markdown_it import MarkdownIt

from migrate.findings import Finding, Place, Report
from migrate.report.github import as_github
from migrate.report.json import as_json
from migrate.report.markdown import as_markdown
from migrate.report.sarif import as_sarif
from migrate.report.text import as_text

CLASH = Finding(
    "error",
    "collision",
    Place("pkg/a b.py", 3, 5),
    "`max_req` already exists",
    "Choose another name.",
    ((Place("pkg/c.py", 9), "defined here"),),
)
NOTE = Finding("note", "data", Place("run.sh"), "stays", diff="-old\n+new\n")
REPORT = Report("rename", "bs → req", ("max_bs: 2",), (NOTE, CLASH), {"renames": [Place("a")]})
ODD = "\x1b[2J\r\n::error::x ##[error] <img src=x> [a](b) ``` @team *b* \u202e \udcff 100%"
ODD_REPORT = Report(
    "rename",
    ODD,
    ("::stop-commands::x", "# title", "1. one"),
    (Finding("error", "odd", Place(f"::a,{ODD}", 1), ODD, ODD, ((Place("::b"), ODD),), ODD),),
)


def many(count):
    places = (Place(f"f{number % 50}.py", number + 1) for number in range(count))
    findings = (Finding("error", "capture", place, "captured", "Rename it.") for place in places)
    return Report("rename", "many", findings=tuple(findings))


def test_text():
    assert as_text(REPORT, "Refused.").splitlines() == [
        "bs → req",
        "  max_bs: 2",
        "",
        "error[collision]: 1 place in 1 file",
        "  pkg/a b.py:3: `max_req` already exists",
        "      pkg/c.py:9: defined here",
        "  help: Choose another name.",
        "",
        "note[data]: 1 place in 1 file",
        "  run.sh: stays",
        "      -old",
        "      +new",
        "",
        "Refused.",
    ]
    coloured = as_text(REPORT, colour=True)
    assert "\x1b[32m+new" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured) == as_text(REPORT)


def test_two_places_in_one_line_are_printed_once():
    findings = tuple(
        Finding("note", "data", Place("a.py", 1, column), "stays") for column in (1, 9)
    )
    lines = as_text(Report("rename", "", findings=findings)).splitlines()
    assert lines[-2:] == ["note[data]: 2 places in 1 file", "  a.py:1: stays"]


def test_a_small_group_is_whole_and_a_large_one_is_counted():
    assert as_text(many(40)).count("captured") == 40
    text = as_text(many(3000))
    assert "3,000 places in 50 files" in text
    assert "and 2,988 more, most in " in text
    assert (text.count("captured"), text.count("Rename it.")) == (12, 1)
    assert as_text(many(3000), verbose=True).count("captured") == 3000
    assert len(json.loads(as_json(many(3000)))["findings"]) == 3000


def test_json():
    document = json.loads(as_json(REPORT))
    assert (document["format_version"], document["renames"][0]["path"]) == (1, "a")
    assert document["findings"][0] == {
        "level": "error",
        "rule": "collision",
        "path": "pkg/a b.py",
        "line": 3,
        "column": 5,
        "message": "`max_req` already exists",
        "way_out": "Choose another name.",
        "related": [{"path": "pkg/c.py", "line": 9, "column": 0, "message": "defined here"}],
        "diff": "",
    }
    assert json.loads(as_json(ODD_REPORT))["headline"] == ODD


def test_github():
    assert as_github(REPORT, prefix="python/").splitlines()[:2] == [
        "::error file=python/pkg/a b.py,line=3,col=5,title=migrate (collision)::"
        "`max_req` already exists%0Apkg/c.py:9: defined here%0AChoose another name.",
        "::notice file=python/run.sh,title=migrate (data)::stays%0A-old%0A+new",
    ]
    text = as_github(many(30))
    assert (text.count("::error "), text.count("captured")) == (10, 40)
    assert "20 more findings" in text


def test_text_cannot_become_a_workflow_command():
    first, *rest = as_github(ODD_REPORT).splitlines()
    assert first.startswith("::error file=%3A%3Aa%2C\\x1b[2J%0D%0A%3A%3Aerror")
    assert "100%25" in first
    assert not [line for line in rest if line.lstrip().startswith("::") or "##[" in line]


def test_sarif():
    (run,) = json.loads(as_sarif(REPORT, prefix="python/"))["runs"]
    clash, note = run["results"]
    assert clash["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "python/pkg/a%20b.py", "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": 3, "startColumn": 5},
    }
    assert clash["relatedLocations"][0]["message"]["text"] == "defined here"
    assert note["locations"][0]["physicalLocation"]["region"] == {"startLine": 1}
    assert run["tool"]["driver"]["rules"][note["ruleIndex"]]["id"] == note["ruleId"] == "data"


def test_large_reports_fit_githubs_limits():
    (run,) = json.loads(as_sarif(many(6000)))["runs"]
    assert len({str(result["partialFingerprints"]) for result in run["results"]}) == 5000
    assert run["properties"]["omitted"] == 1000
    markdown = as_markdown(many(6000), verbose=True)
    assert 60_000 < len(markdown.encode()) < 65_536
    assert "is cut here" in markdown


def test_text_cannot_become_markup():
    assert "- `pkg/a b.py:3` `max_req` already exists\n" in as_markdown(REPORT)
    html = MarkdownIt().render(as_markdown(ODD_REPORT))
    tags = {"h3", "h4", "ul", "li", "p", "code", "pre", "strong"}
    assert set(re.findall(r"<(\w+)", html)) <= tags
    assert "@team" not in re.sub(r"(?s)<code.*?</code>", "", html)


@pytest.mark.parametrize("render", [as_text, as_json, as_github, as_sarif, as_markdown])
def test_no_control_character_is_printed(render):
    assert not re.search("[\x1b\r\u202e\udcff]", render(ODD_REPORT))


def test_sarif_leaves_the_category_to_the_upload(folder, cli):
    (run,) = cli("rename --check --format sarif").json["runs"]
    assert "automationDetails" not in run
