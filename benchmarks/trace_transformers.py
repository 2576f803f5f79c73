"""`--trace` on a transformers model's `generate`: a rename passes, a reordered sum is caught.

    python benchmarks/trace_transformers.py

Needs transformers, whose modelling code for Phi it copies. The weights are random.
"""

import importlib.util
import re
import sys
import tempfile
import time
from pathlib import Path

from migrate.findings import Place, Report
from migrate.report.text import as_text
from migrate.verify.behaviour import Behaviour, compare_behaviour
from migrate.workspace.changes import FileChange
from migrate.workspace.tree import work_tree

MODELLING = "modeling_phi.py"
PROGRAM = """\
import torch

from modeling_phi import PhiConfig, PhiForCausalLM

device = "cuda" if torch.cuda.is_available() else "cpu"
config = PhiConfig(
    vocab_size=512, hidden_size=64, intermediate_size=128, num_hidden_layers=2,
    num_attention_heads=4, eos_token_id=None, pad_token_id=0,
)
model = PhiForCausalLM(config).to(device).eval()
prompts = torch.randint(1, 512, (2, 8), device=device)
print(model.generate(prompts, max_new_tokens=16, do_sample=True).tolist())
"""
RENAMES = {"rotate_half": "swap_halves", "PhiMLP": "PhiFeedForward", "resid_dropout": "drop"}
SUM = "attn_outputs + feed_forward_hidden_states + residual"
REORDERED = "attn_outputs + (feed_forward_hidden_states + residual)"


def modelling_code() -> str:
    """The installed file, with its relative imports made absolute."""
    spec = importlib.util.find_spec("transformers")
    if spec is None or spec.origin is None:
        sys.exit("This needs transformers: pip install transformers")
    source = (Path(spec.origin).parent / "models/phi" / MODELLING).read_text("utf-8")
    source = re.sub(r"(?m)^from \.\.\.(?=\w)", "from transformers.", source)
    source = re.sub(r"(?m)^from \.\.\. ", "from transformers ", source)
    return re.sub(r"(?m)^from \.(?=\w)", "from transformers.models.phi.", source)


def trace(root: Path, title: str, changed: str) -> Behaviour:
    base = work_tree(root)
    head = base.with_changes([FileChange(MODELLING, base.read(MODELLING), changed.encode())])
    start = time.perf_counter()
    result = compare_behaviour(base, head, trace=[f"{sys.executable} generate.py"])
    headline = f"{title} ({time.perf_counter() - start:.0f} s)"
    print(as_text(Report("verify", headline, result.summary, result.findings)))
    return result


def main() -> None:
    source = modelling_code()
    if missing := [text for text in (*RENAMES, SUM) if text not in source]:
        sys.exit(f"This version of {MODELLING} does not hold {missing}.")
    renamed = re.sub(rf"\b({'|'.join(RENAMES)})\b", lambda name: RENAMES[name[0]], source)
    the_sum = Place(MODELLING, source[: source.index(SUM)].count("\n") + 1)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        (root / MODELLING).write_text(source, "utf-8")
        (root / "generate.py").write_text(PROGRAM)
        if trace(root, "A rename", renamed).findings:
            sys.exit("The rename should have passed.")
        caught = trace(root, "One sum reordered", renamed.replace(SUM, REORDERED))
        if [finding.place for finding in caught.findings] != [the_sum]:
            sys.exit(f"The sum should have been caught at {the_sum}.")


if __name__ == "__main__":
    main()
