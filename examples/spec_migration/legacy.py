"""Derives the runtime as it might have been before the migration, from today's sources."""

import shutil

OLD, NEW = "num_tokens_per_bs", "num_tokens_per_req"
KERNEL = "create_extend_after_decode_spec_info"
FLAG, MISPLACED = "USE_SPEC_V2", "count_candidates"

V1_METHODS = f'''
    def prepare_for_verify(self, batch: Batch) -> Tensor:
        """V1 gave the target the accepted tokens again, as one flat row."""
        return self.tokens[: len(batch.slots)].flatten()

    def prepare_extend_after_decode(self, batch: Batch) -> Tensor:
        """V1 worked out on the device where each accepted token goes."""
        from ..kernels import {KERNEL}

        positions = torch.empty_like(self.paths)
        {KERNEL}[(len(positions),)](
            self.paths, batch.positions, positions, LIMIT=positions.shape[1]
        )
        return positions
'''
V1_KERNEL = f"""

@triton.jit
def {KERNEL}(paths, roots, positions, LIMIT: tl.constexpr):
    request = tl.program_id(0)
    root = tl.load(roots + request)
    for depth in tl.static_range(LIMIT):
        is_accepted = tl.load(paths + request * LIMIT + depth) >= 0
        tl.store(positions + request * LIMIT + depth, tl.where(is_accepted, root + depth, -1))
"""
V1_BRANCH = f"""\
        if not {FLAG}:
            accepted.prepare_extend_after_decode(batch)
"""
DECLARATION = f"""
# Set SPEC_V2=0 for the old way of catching the drafter up.
{FLAG} = os.getenv("SPEC_V2", "1") == "1"
"""
# Each addition: a file, the text that it follows, and its own text.
V1_PATH = [
    ("speculative/base.py", 'nothing else.\n"""\n\n', "import os\n"),
    ("speculative/base.py", "import tree_rows\n", DECLARATION),
    ("speculative/base.py", 'the target has verified the draft."""\n', V1_BRANCH),
    ("speculative/base.py", "the target's state at every node\n", V1_METHODS),
    ("kernels/acceptance.py", "    return paths_and_tokens\n", V1_KERNEL),
    ("kernels/__init__.py", "import accept, follow_paths", f", {KERNEL}"),
    ("kernels/__init__.py", '    "concat",\n', f'    "{KERNEL}",\n'),
]
# Each file that imports the misplaced function, with its old and its legacy text.
IMPORTERS = [
    ("kernels/tree.py", "import Batch", f"import Batch, {MISPLACED}"),
    ("reference/speculation.py", "Batch, spread", f"Batch, {MISPLACED}, spread"),
    ("speculative/search.py", "Batch, spread", f"Batch, {MISPLACED}, spread"),
]


def replace_once(file, old, new):
    text = file.read_text("utf-8")
    if text.count(old) != 1:
        raise SystemExit(f"{file.name} no longer holds {old!r} exactly once. Update the example.")
    file.write_text(text.replace(old, new), "utf-8")


def misplace(copy):
    """Put the last function of tree.py at the end of batch.py."""
    tree, batch = copy / "tree.py", copy / "batch.py"
    rest, start, end = tree.read_text("utf-8").partition(f"\n\ndef {MISPLACED}(")
    tree.write_text(rest, "utf-8")
    batch.write_text(batch.read_text("utf-8") + start + end, "utf-8")
    for path, old, legacy in IMPORTERS:
        replace_once(copy / path, f"Candidates, {MISPLACED}", "Candidates")
        replace_once(copy / path, old, legacy)


def derive(runtime, copy):
    shutil.copytree(runtime, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for file in copy.rglob("*.py"):
        file.write_bytes(file.read_bytes().replace(NEW.encode(), OLD.encode()))
    for path, anchor, addition in V1_PATH:
        replace_once(copy / path, anchor, anchor + addition)
    misplace(copy)
