"""Replay a whole migration on a legacy copy of the runtime, and check each claim on the way."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from legacy import FLAG, KERNEL, MISPLACED, NEW, OLD, derive, replace_once

HERE = Path(__file__).resolve().parent
RUNTIME = HERE.parents[1] / "runtime"
METHOD = f"get_{OLD}_for_target_verify"
GATE = f"verify legacy --retired runtime.speculative.base:{FLAG}=True --allow-api-break --runtime"
VERIFY_STEP = "runtime/speculative/base.py"
RIGHT, OFF_BY_ONE = "(roots + depths).flatten()", "(roots + depths + 1).flatten()"


class Repository:
    def __init__(self, root):
        self.root = root

    def run(self, *command, status=0):
        # The copy's `runtime` must come before an installed one, and no hook's git may get in.
        paths = filter(None, [str(self.root), os.environ.get("PYTHONPATH")])
        environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
        environment |= {"PYTHONPATH": os.pathsep.join(paths), "GIT_CONFIG_GLOBAL": os.devnull}
        done = subprocess.run(
            command, cwd=self.root, env=environment, capture_output=True, encoding="utf-8"
        )
        if done.returncode != status:
            said = done.stdout + done.stderr
            sys.exit(f"{said}\nFAILED: expected exit status {status}, not {done.returncode}")
        return done

    def commit(self, tag):
        identity = ("-c", "user.name=example", "-c", "user.email=example@example.com")
        self.run("git", "add", "-A")
        self.run("git", *identity, "commit", "-q", "-m", tag)
        self.run("git", "tag", tag)

    def migrate(self, arguments, status=0):
        print(f"  $ migrate {arguments}", flush=True)
        return self.run(sys.executable, "-m", "migrate", *arguments.split(), status=status).stdout

    def plugin(self):
        print("  $ python plugin.py", flush=True)
        done = self.run(sys.executable, HERE / "plugin.py")
        show(done.stderr.replace(f"{HERE}{os.sep}", "") + done.stdout)
        return done

    def count(self, text):
        return sum(data.count(text.encode()) for data in contents(self.root / "runtime").values())


def contents(folder):
    files = (f for f in folder.rglob("*") if f.is_file() and "__pycache__" not in f.parts)
    return {file.relative_to(folder): file.read_bytes() for file in files}


def show(text):
    print(textwrap.indent(text.strip(), "    "), flush=True)


def claim(holds, text):
    if not holds:
        sys.exit(f"FAILED: {text}")
    print(f"  ok: {text}", flush=True)


def start(repository):
    """Derive the legacy runtime"""
    derive(RUNTIME, repository.root / "runtime")
    (repository.root / ".gitignore").write_text("__pycache__/\n")
    repository.run("git", "init", "-q")
    repository.commit("legacy")
    places = repository.count(OLD)
    claim(places and not repository.count(NEW), f"it spells {OLD} in {places} places")


def retire(repository):
    """Retire the flag"""
    show(repository.migrate(f"retire runtime.speculative.base:{FLAG} True --api none"))
    claim(not repository.count("SPEC_V2"), "its test, declaration and comment are gone")
    claim(not repository.count(KERNEL), "so is the V1 method, with its kernel and the re-export")


def prune(repository):
    """Remove the V1 helper that was dead already"""
    show(repository.migrate("prune-dead Accepted.prepare_for_verify --api none"))
    claim(repository.count("def prepare_for_verify") == 1, "the live namesake stayed")


def move(repository):
    """Move a function to where it belongs"""
    show(repository.migrate(f"move runtime.batch:{MISPLACED} runtime.tree"))
    moved = (repository.root / "runtime/tree.py").read_bytes()
    claim(moved == (RUNTIME / "tree.py").read_bytes(), "it has arrived, with every byte")


def rename(repository):
    """Rename, with deprecated aliases"""
    before = repository.plugin()
    show(repository.migrate(f"rename {OLD} {NEW} --alias --remove-in 2.0"))
    after = repository.plugin()
    claim("verified in a step: 2\n" in after.stdout, "the old name's override is still called")
    claim(after.stdout == before.stdout, "the plugin prints what it did")
    warning = f"DeprecationWarning: {METHOD}"
    claim(warning in after.stderr and warning not in before.stderr, "and now it is warned")


def verify(repository):
    """Prove the change"""
    report = repository.migrate(GATE)
    show(report)
    claim("--runtime: byte-identical" in report, "mechanical, and byte-identical")


def expire(repository):
    """Let the aliases expire"""
    show(repository.migrate("aliases --expire 2.0"))
    claim(contents(repository.root / "runtime") == contents(RUNTIME), "the sources equal runtime/")
    repository.commit("migrated")


def plant(repository):
    """Hide an off-by-one in the same change"""
    file = repository.root / VERIFY_STEP
    replace_once(file, RIGHT, OFF_BY_ONE)
    line = file.read_text("utf-8").partition(OFF_BY_ONE)[0].count("\n") + 1
    show(f"{VERIFY_STEP}:{line}: {RIGHT} becomes {OFF_BY_ONE}")
    report = json.loads(repository.migrate(f"{GATE} --format json", status=1))
    errors = [finding for finding in report["findings"] if finding["level"] == "error"]
    for error in errors:
        show(f"{error['path']}:{error['line']}: {error['rule']}: {error['message']}")
        for side in error["related"]:
            show(f"{side['path']}:{side['line']}: {side['message']}")
    here = [
        error["rule"] for error in errors if (error["path"], error["line"]) == (VERIFY_STEP, line)
    ]
    claim(any("runtime" not in rule for rule in here), "the static gate names that line")
    claim(any("runtime" in rule for rule in here), "the trace differs, and names that line")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this new folder")
    kept = parser.parse_args().keep
    if kept and kept.exists():
        parser.error(f"--keep {kept}: it exists already")
    with tempfile.TemporaryDirectory() as scratch:
        repository = Repository(kept.resolve() if kept else Path(scratch))
        steps = (start, retire, prune, move, rename, verify, expire, plant)
        for number, step in enumerate(steps, 1):
            print(f"\n{number}. {step.__doc__}", flush=True)
            step(repository)
    print("\nEvery claim holds.")


if __name__ == "__main__":
    main()
