"""The report for a pull request's comment or a job's summary."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrate.findings import Finding, Report
from migrate.report.groups import grouped, related_lines, summary_lines
from migrate.report.terminal import diff_lines, printable

MAX_BYTES = 65_000  # a comment holds 65,536 characters, and a job's summary more
_CUT = "\n\n*The report is cut here to fit GitHub's limit. `--format json` has all of it.*"
_MARKUP = re.compile(r"[\\`*\[\]|~#$!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?=\s|$)")
# An entity or an invisible space keeps GitHub from making HTML, mentions and links of text.
_INERT = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;", "://": ":&#8203;//"}


def as_markdown(report: Report, outcome: str = "", *, verbose: bool = False) -> str:
    text = f"### migrate {report.command}: {_prose(report.headline[:2000])}"
    size = len(text.encode()) + len(_CUT)
    for block in _blocks(report, outcome, verbose):
        size += len(block.encode())
        if size > MAX_BYTES:
            return f"{text}{_CUT}\n"
        text += block
    return f"{text}\n"


def _blocks(report: Report, outcome: str, verbose: bool) -> Iterator[str]:
    """Pieces between which the report may be cut."""
    if outcome:
        yield f"\n\n{_prose(outcome)}"
    if report.summary:
        yield "\n"
    for line in summary_lines(report.summary, verbose):
        yield f"\n- {_prose(line)}"
    for group in grouped(report.findings):
        yield f"\n\n#### {group.level.capitalize()}: {group.rule} ({group.size})"
        shown, rest = group.excerpt(verbose)
        for way_out, findings in shown.items():
            yield "\n"
            yield from (_item(finding, verbose) for finding in findings)
            if way_out:
                yield f"\n\n**Way out:** {_prose(way_out)}"
        if rest:
            yield f"\n\n{_prose(rest)}"


def _item(finding: Finding, verbose: bool) -> str:
    label = f" (id {_code(finding.id)})" if finding.id else ""
    lines = [f"- {_code(str(finding.place))} {_prose(finding.message)}{label}"]
    lines += [f"  - {_prose(line)}" for line in related_lines(finding, verbose)]
    if finding.diff:
        fence = _fence(finding.diff, 3)
        body = diff_lines(finding.diff, colour=False)
        lines += [f"  {line}" for line in (f"{fence}diff", *body, fence)]
    return "".join(f"\n{line}" for line in lines)


def _prose(text: str) -> str:
    """A message: what stands in backticks is code, and the rest is never markup."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", printable(text).strip())
    return "".join(_code(part) if index % 2 else _plain(part) for index, part in enumerate(parts))


def _plain(text: str) -> str:
    return re.sub("|".join(_INERT), lambda found: _INERT[found[0]], _MARKUP.sub(r"\\\g<0>", text))


def _code(text: str) -> str:
    fence, padding = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
