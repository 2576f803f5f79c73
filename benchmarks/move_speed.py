"""Time one of SGLang's own moves with migrate and with rope, and show what each leaves.

python benchmarks/move_speed.py [--tree DIR] [--repeats N] [migrate] [rope]
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import MIGRATE, PARSE_ALL, commit, machine, sglang
from rename_speed import best_of, rival

RELEASE = "0.5.14"
NAME, SOURCE, TARGET = "temp_set_env", "sglang/srt/environ.py", "sglang/srt/utils/common.py"
MAX_SHARE = 0.6  # of P
ROPE = f"""
from rope.base.project import Project
from rope.refactor.move import create_move
project = Project(".", ropefolder=None)
source = project.get_resource("{SOURCE}")
offset = source.read().index("def {NAME}(") + len("def ")
project.do(create_move(project, source, offset).get_changes(project.get_resource("{TARGET}")))
"""
COMMANDS = {
    "migrate": lambda: (*MIGRATE, "move", f"{SOURCE}:{NAME}", TARGET, "--no-cache"),
    "rope": lambda: (rival("python"), "-c", ROPE),
}


def said(root, *command):
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tools", nargs="*", metavar="TOOL", help=", ".join(COMMANDS))
    parser.add_argument("--tree", type=Path, help=f"a copy of SGLang {RELEASE}")
    parser.add_argument("--repeats", type=int, default=3)
    given, is_met = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as folder:
        tree, history = given.tree or sglang(RELEASE), shutil.ignore_patterns(".git")
        commit(root := shutil.copytree(tree, Path(folder, "project"), ignore=history))
        yardstick = best_of(given.repeats, root, PARSE_ALL)
        print(f"{machine()}; P = {yardstick.seconds:.1f} s, {yardstick.cpu_seconds:.1f} s of CPU")
        for tool in given.tools or COMMANDS:
            cost = best_of(1 if tool == "rope" else given.repeats, root, COMMANDS[tool]())
            share = cost.seconds / yardstick.seconds
            is_met &= tool == "rope" or share <= MAX_SHARE
            print(f"\n{tool}: {cost.seconds:.1f} s, {share:.2f} P, {cost.cpu_seconds:.1f} s of CPU")
            print(said(root, "git", "diff", "--stat"), end="")
            print(said(root, *MIGRATE, "verify", "HEAD", "--allow-api-break"), flush=True)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
