"""Judge `migrate rename` by the test suites of two web applications.

A seeded sample of renames is planned one by one, half by name and half by symbol. The edits of all
that were not refused are made together, and the same tests must pass. If they do not, halving finds
the renames that are to blame. CLONE is a git clone of one of these, in a folder of its name:

    github.com/django-helpdesk/django-helpdesk    github.com/miguelgrinberg/microblog-api

    python benchmarks/rename_applications.py [--sample N] [--seed N] CLONE ...
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

from rename_soundness import MAX_CULPRITS, Trial, planned, requests
from suites import Suite, interpreter, run

from migrate import api
from migrate.references.model import Model

LIBRARIES = """
    akismet<24 beautifulsoup4 celery django<5 django-bootstrap4-form django-cleanup
    django-model-utils djangorestframework<3.16 email-reply-parser factory-boy freezegun lxml
    markdown mock numpy pinax-teams pysocks pytest pytz requests-oauthlib
    alchemical==1.0.2 apifairy==1.4.0 flask<3.1 flask-cors flask-mail flask-marshmallow==1.2.1
    flask-sqlalchemy marshmallow<4 marshmallow-sqlalchemy<1.1 pyjwt==2.8.0
    flask-httpauth==4.8.0 python-dotenv sqlalchemy<2.1
""".split()  # noqa: SIM905
# A rename that breaks a mock must not let a test reach the network.
OFFLINE = "import socket; socket.socket.connect = socket.getaddrinfo = None\n"
# Two of the test modules open sockets. Hashing passwords well would take most of the time.
HELPDESK = """
import pathlib, quicktest
from django.conf import global_settings
global_settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
tests = {path.stem for path in pathlib.Path("helpdesk/tests").glob("test_*.py")}
tests -= {"test_get_email", "test_webhooks"}
quicktest.QuickDjangoTest(*sorted(f"helpdesk.tests.{name}" for name in tests))
"""
MICROBLOG = """
import functools, pytest, werkzeug.security as security
quick = functools.partial(security.generate_password_hash, method="pbkdf2:sha256:1")
security.generate_password_hash = quick
pytest.main(["-qx", "--tb=no", "--assert=plain", "-p", "no:cacheprovider"])
"""
SUITES = {
    "django-helpdesk": Suite("f8838683610d", ("-c", OFFLINE + HELPDESK)),
    "microblog-api": Suite("e250d7115b47", ("-c", OFFLINE + MICROBLOG)),
}


def batches(model, size, seed):
    """Two renames of one name cannot be made together, so a second batch has the other forms."""
    pairs = list(zip(requests(model, "name", seed), requests(model, "symbol", seed), strict=True))
    picked = random.Random(seed).sample(pairs, min(size, len(pairs)))
    yield [pair[number % 2] for number, pair in enumerate(picked)]
    if again := picked[: size - len(picked)]:
        yield [pair[1 - number % 2] for number, pair in enumerate(again)]


def judge(clone, original, size, seed):
    suite, python = SUITES[clone.name], interpreter("applications", LIBRARIES)
    run(clone, "git", "clone", "--quiet", "--no-checkout", ".", original)
    run(original, "git", "checkout", "--quiet", suite.release)
    (original / ".git").rename(original.with_name("history"))  # or each trial would copy it
    model = Model(api.open_project(original, python=str(python)))
    trial, fates, broke = Trial(original, python, suite, {}), Counter(), []
    for batch in batches(model, size, seed):
        results = {entry.old: planned(model, entry) for entry in batch}
        fates.update(fate for fate, _ in results.values())
        trial.plans = {old: edits for old, (_, edits) in results.items() if edits}
        for old in islice(trial.culprits(list(trial.plans)), MAX_CULPRITS):
            print(f"  {old} breaks the tests", flush=True)
            broke.append(old)
    print(f"{clone.name}: {trial.baseline} tests; {dict(fates)}; {len(broke)} broke", flush=True)
    return trial.baseline > 0 and not broke


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE", help=", ".join(SUITES))
    parser.add_argument("--sample", type=int, default=200, help="renames for each application")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if unknown := {clone.resolve().name for clone in given.clones} - set(SUITES):
        parser.error(f"no such application: {', '.join(sorted(unknown))}")
    verdicts = []
    for clone in given.clones:
        with tempfile.TemporaryDirectory() as folder:
            original = Path(folder, "project")
            verdicts.append(judge(clone.resolve(), original, given.sample, given.seed))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
