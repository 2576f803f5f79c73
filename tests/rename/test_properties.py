"""On any program, a rename keeps the output or is refused, and can be taken back by renaming."""

import re
from collections import Counter
from dataclasses import replace

from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from migrate import api

from .execution import run
from .programs import NAMES, generate, symbols

PROGRAMS = 25
UNUSED = "seat"  # no program holds this word
WORDS = ["bs", "req", "max", "size", "rows"]


def renamed(project, files, entry):
    """The program after the rename, or None if it is refused."""
    added = [api.FileChange(path, None, text.encode()) for path, text in files.items()]
    plan = api.plan_rename(replace(project, tree=project.tree.with_changes(added)), [entry])
    if plan.refusals:
        assert not plan.changes
        return None
    after = files | {change.path: change.after and change.after.decode() for change in plan.changes}
    return {path: text for path, text in after.items() if text is not None}


def requests(form, files, random):
    """A rename to a name in use, then one to an unused name and its opposite."""
    if form == "symbol":
        old = random.choice(symbols(files))
        head, name = re.fullmatch(r"(.*[.:])(\w+)", old).groups()
    else:
        pool = WORDS if form == "words" else NAMES
        head, name = "", random.choice(pool)
    taken = random.choice([n for n in (WORDS if form == "words" else NAMES) if n != name])
    pairs = [(name, taken), (name, UNUSED), (UNUSED, name)]
    return [api.RenameEntry(head + old, new, exact=form == "exact") for old, new in pairs]


def check(project, files, form, random):
    """Yields what became of each rename."""
    output, _ = run(files)
    clashing, fresh, back = requests(form, files, random)
    for entry in (clashing, fresh):
        note(entry)
        after = renamed(project, files, entry)
        if after is not None:
            assert run(after)[0] == output
        yield "refused" if after is None else "idle" if after == files else "changed"
    if after is not None:
        # The way back leads into names in use, where a refusal may be only caution.
        assert renamed(project, after, replace(back, force=True)) == files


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
