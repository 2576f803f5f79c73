"""Real projects from PyPI, and an environment in which their test suites run."""

import os
import re
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measuring import HOME

PYTEST = ("-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", "-W", "default")
LIBRARIES = """
    asgi-lifespan asgiref blinker coverage django<5.2 djangorestframework<3.16 email-validator
    fastapi<0.116 httpx<0.28 httpx-oauth itsdangerous makefun markupsafe packaging
    pwdlib[argon2,bcrypt]
    pyjwt[crypto] pytest<8.4 pytest-asyncio<0.24 pytest-mock python-dotenv python-multipart pytz
    redis simplejson trio tzdata werkzeug<3.1.4 click<8.2 jinja2
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Suite:
    release: str
    command: tuple[str, ...] = PYTEST


def run(folder, *command, check=True):
    environment = os.environ | {
        "PYTHONPATH": f"{folder}/src{os.pathsep}{folder}",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if check and done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-800:]}{done.stderr[-800:]}")
    return done


def interpreter(name="soundness", libraries=LIBRARIES):
    """One environment with what every suite needs."""
    folder = HOME / f"{name}-venv"
    if not (folder / "ready").exists():
        HOME.mkdir(parents=True, exist_ok=True)
        run(HOME, sys.executable, "-m", "venv", folder)
        run(HOME, folder / "bin/pip", "install", "-q", *libraries)
        (folder / "ready").touch()
    return folder / "bin/python"


def source(name, release):
    folder = HOME / f"{name}-{release}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=interpreter().parents[2]) as scratch:
            wanted = ("--no-deps", "--no-binary", name, f"{name}=={release}")
            run(scratch, interpreter(), "-m", "pip", "download", *wanted)
            (archive,) = Path(scratch).iterdir()
            with tarfile.open(archive) as packed:
                packed.extractall(Path(scratch, "tree"), filter="data")
            (unpacked,) = Path(scratch, "tree").iterdir()
            unpacked.rename(folder)
    return folder


def passed(done):
    """How many tests passed, from pytest's or unittest's last lines."""
    output = done.stdout + done.stderr
    if found := re.search(r"(\d+) passed", output):
        return int(found[1])
    ran = re.search(r"^Ran (\d+) tests", output, re.MULTILINE)
    others = re.findall(r"(?:failures|errors|skipped)=(\d+)", output[ran.end() :] if ran else "")
    return int(ran[1]) - sum(map(int, others)) if ran else 0
