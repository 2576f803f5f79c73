"""What the recorder sees, and what it takes for the same."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from migrate.verify.behaviour.probe import orders
from migrate.verify.behaviour.probe.divergence import Trace, first_divergence, read_trace
from migrate.verify.behaviour.probe.trace_file import StreamWriter, TracedValue, read_stream

torch = pytest.importorskip("torch")

PROGRAM = Path(__file__).resolve().with_name("recorded_cases.py")
SOURCE = PROGRAM.read_text().splitlines()
CASES = re.findall(r"@case\ndef (\w+)", "\n".join(SOURCE))
MARKED_LINES = [number for number, line in enumerate(SOURCE, 1) if line.endswith("# differs")]


@pytest.fixture(scope="module")
def streams(tmp_path_factory):
    pytest.importorskip("triton")
    results = tmp_path_factory.mktemp("results")
    here = str(PROGRAM.parent)
    given = orders.Orders(here, here, str(results), [], {}, trace=True)
    (results / "orders").write_text(json.dumps(given._asdict()))
    environment = {
        "PYTHONPATH": orders.STARTUP_FOLDER,
        orders.VARIABLE: str(results / "orders"),
        "TRITON_INTERPRET": "1",
    }
    subprocess.run([sys.executable, PROGRAM], env=os.environ | environment, check=True)
    return read_trace(results).streams


@pytest.mark.parametrize("name", CASES)
def test_a_case_repeats_and_its_variant_differs_at_the_marked_line(streams, name):
    index = CASES.index(name)
    first, again, variant = (Trace((s,), False) for s in streams[4 * index + 1 : 4 * index + 4])
    assert first_divergence(first, again) is None
    found = first_divergence(first, variant).after
    assert (found.path, found.line) == (PROGRAM.name, MARKED_LINES[index])
    assert not first.unreadable


def test_a_thread_and_a_forked_child_each_leave_a_stream(streams):
    children = [list(read_stream(stream.file)) for stream in streams[4 * len(CASES) :]]
    assert [[str(op.values[0]) for op in child] for child in children] == [["float32[77]"]] * 2


def test_folding_notices_each_bit_and_the_order():
    from migrate.verify.behaviour.probe.digests import folded

    data = torch.arange(41, dtype=torch.uint8)[1:-1]  # aligned at neither end
    variants = [data, data.flip(0), data ^ 128]
    for bit in range(8 * len(data)):
        variants.append(data.clone())
        variants[-1][bit // 8] ^= 1 << bit % 8
    assert len({folded(variant).item() for variant in variants}) == len(variants)
    assert folded(data.clone()) == folded(data)


def trace(folder, *steps):
    """Each step is a stream's letter and a result, such as `a1`. Its line is its position."""
    folder.mkdir()
    writers = {step[0]: StreamWriter(str(folder)) for step in steps}
    for line, step in enumerate(steps, 1):
        writers[step[0]].write(folder.name, (folder.name, line), [TracedValue("int", (), step[1])])
    for writer in writers.values():
        writer.close()
    return read_trace(folder)


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        ("a1 b2 a3", "b2 a1 a3", None),
        ("a1 a2", "a2 a1", (1, 1)),
        ("a1 a2", "a1", (2, None)),
        ("a1", "a1 a2", (None, 2)),
        ("a1 b1", "a1", (2, None)),
        ("a1", "a1 b1", (None, 2)),
        ("a1 b2 b3 a4", "a1 b2 b8 a9", (3, 3)),
        ("a1 b2 b3 a4", "b2 a1 b8 a9", (3, 3)),
    ],
)
def test_the_order_counts_within_a_stream_only(tmp_path, before, after, lines):
    old, new = trace(tmp_path / "old", *before.split()), trace(tmp_path / "new", *after.split())
    found = first_divergence(old, new)
    sides = found and (found.before, found.after)
    assert (sides and tuple(side and side.line for side in sides)) == lines


def test_another_version_of_the_format_is_refused(tmp_path):
    (tmp_path / "0.trace").write_text('{"format": "migrate-trace", "version": 2}\n')
    with pytest.raises(ValueError, match="not version 1"):
        read_trace(tmp_path)
