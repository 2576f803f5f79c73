"""What the recorder of `--trace` costs, on the GPU if there is one.

    python benchmarks/trace_overhead.py

Runs itself under `--run` and under `--trace`, and prints the best time of each workload.
"""

import importlib.util
import json
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path


def workloads(device: str) -> Iterator[tuple[str, Callable[[], object]]]:
    import torch

    small, large = torch.randn(256, device=device), torch.randn(1 << 24, device=device)
    yield "1,000 additions of 1 KiB", lambda: [small + 1 for _ in range(1000)]
    yield "one addition of 64 MiB", lambda: large + 1
    matrix = torch.randn(1024, 1024, device=device)
    yield "one product of 1024 x 1024 matrices", lambda: matrix @ matrix
    if device == "cuda":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            output = small
            for _ in range(1000):
                output = output + 1
        yield "a graph of 1,000 additions, one output", graph.replay
    if importlib.util.find_spec("transformers"):
        from transformers import LlamaConfig, LlamaForCausalLM

        config = LlamaConfig(
            hidden_size=512,
            intermediate_size=2048,
            num_hidden_layers=4,
            num_attention_heads=8,
            eos_token_id=None,
        )
        model = LlamaForCausalLM(config).to(device).eval()
        prompt = torch.arange(16, device=device)[None]
        yield "generate, 16 tokens, 50M Llama", lambda: model.generate(prompt, max_new_tokens=16)


def measure(log: Path) -> None:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    # CPU time is steadier on a busy machine, but on a GPU the waiting is the cost.
    clock = time.perf_counter if device == "cuda" else time.process_time
    for name, work in workloads(device):
        for _ in range(3):
            start = clock()
            work()
            if device == "cuda":
                torch.cuda.synchronize()
            seconds = clock() - start
            with log.open("a") as file:
                print(json.dumps([name, seconds]), file=file)


def best_times(log: Path) -> dict[str, float]:
    best: dict[str, float] = {}
    for name, seconds in map(json.loads, log.read_text().splitlines()):
        best[name] = min(seconds, best.get(name, seconds))
    return best


def main() -> None:
    from migrate.verify.behaviour import compare_behaviour
    from migrate.workspace.tree import work_tree

    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as empty:
        logs = Path(folder, "plain"), Path(folder, "traced")
        script = str(Path(__file__).resolve())
        run, trace = (shlex.join([sys.executable, script, str(log)]) for log in logs)
        tree = work_tree(Path(empty))
        if not compare_behaviour(tree, tree, run=[run], trace=[trace]).identical:
            sys.exit("The workloads differ from run to run.")
        plain, traced = map(best_times, logs)
    print(f"{'workload':40} {'plain ms':>10} {'traced ms':>10} {'ratio':>7}")
    for name, seconds in plain.items():
        row = f"{seconds * 1e3:10.2f} {traced[name] * 1e3:10.2f} {traced[name] / seconds:7.1f}"
        print(f"{name:40} {row}")


if __name__ == "__main__":
    measure(Path(sys.argv[1])) if sys.argv[1:] else main()
