"""On any program, a rename keeps the output or is refused, and can be taken back by renaming."""

import re
from collections import Counter
from dataclasses import replace

from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from migrate import api

from .execution import run
from .programs import NAMES, generate, symbols

PROGRAMS = 20
UNUSED = "seat"  # no program holds this word
WORDS = ["bs", "req", "max", "size", "rows"]


def renamed(project, files, entry):
    """The program after the rename, or None if it is refused."""
    added = [api.FileChange(path, None, text.encode()) for path, text in files.items()]
    plan = api.plan_rename(replace(project, tree=project.tree.with_changes(added)), [entry])
    if plan.refusals:
        assert not plan.changes
        return None
    after = {change.path: change.after for change in (*added, *plan.changes)}
    return {path: data.decode() for path, data in after.items() if data is not None}


def requests(form, files, random):
    """A rename to a name in use, and one to an unused name."""
    pool = WORDS if form == "words" else NAMES
    old = random.choice(symbols(files) if form == "symbol" else pool)
    taken = random.choice([name for name in pool if name != last_name(old)])
    return [api.RenameEntry(old, new, exact=form == "exact") for new in (taken, UNUSED)]


def last_name(symbol):
    return re.split("[.:]", symbol)[-1]


def opposite(entry, after):
    """The rename that leads back. It leads into names in use, where a refusal may be caution."""
    name, old = last_name(entry.old), UNUSED
    if name != entry.old:  # a class or module of the same name may have been renamed too
        fitting = (s for s in symbols(after) if s.replace(UNUSED, name) == entry.old)
        # `pkg.name` is the package's own definition, where that hides the module.
        hiding = (
            s for s in symbols(after) if s.replace(UNUSED, name).replace(":", ".") == entry.old
        )
        old = next(symbol for symbol in (*fitting, *hiding) if last_name(symbol) == UNUSED)
    return replace(entry, old=old, new=name, force=True)


def check(project, files, form, random):
    """Yields what became of each rename."""
    output, _ = run(files)
    for entry in requests(form, files, random):
        note(entry)
        after = renamed(project, files, entry)
        if after is not None:
            assert run(after)[0] == output
        yield "refused" if after is None else "idle" if after == files else "changed"
        if after is not None and entry.new == UNUSED:
            assert renamed(project, after, opposite(entry, after)) == files


def test_generated_programs(folder):
    project = api.open_project(folder({}))
    tallies = {form: Counter() for form in ("words", "exact", "symbol")}

    @settings(
        max_examples=PROGRAMS,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.randoms(use_true_random=True))
    def holds(random):
        files = generate(random)
        note("".join(f"\n# {path}\n{text}" for path, text in files.items()))
        for form, tally in tallies.items():
            tally.update(check(project, files, form, random))

    holds()
    for tally in tallies.values():
        assert tally["refused"] < tally.total() / 2, tallies
        assert tally["changed"] > tally.total() / 3, tallies
