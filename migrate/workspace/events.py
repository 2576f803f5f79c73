"""What a CI run, or a commit hook, says about the change that it is for."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from migrate.errors import MigrateError


@dataclass(frozen=True)
class Event:
    """Each field is empty where the run does not say."""

    is_pull_request: bool = False  # or its entry in a merge queue
    base_branch: str = ""
    base_commit: str = ""
    head_commit: str = ""  # only where the default checkout does not hold it
    default_branch: str = ""


def current_event() -> Event:
    name = os.environ.get("GITHUB_EVENT_NAME", "")
    payload = _payload()

    def text(*keys: str) -> str:
        value: Any = payload
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value if isinstance(value, str) else ""

    # The branch, and not the event's commit: GitHub tests a merge with the branch's newest tip.
    if branch := os.environ.get("GITHUB_BASE_REF") or text("pull_request", "base", "ref"):
        head = text("pull_request", "head", "sha") if name == "pull_request_target" else ""
        return Event(True, base_branch=branch, head_commit=head)
    if name == "merge_group":
        return Event(True, base_commit=text("merge_group", "base_sha"))
    if name == "push":
        default = text("repository", "default_branch")
        if default and text("ref") != f"refs/heads/{default}":
            return Event(base_branch=default)
        before = text("before")  # zeros, for a new branch
        return Event(base_commit=before if before.strip("0") else "", default_branch=default)
    for variable in ("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA"):
        if commit := os.environ.get(variable):
            return Event(True, base_commit=commit)
    return Event()


def _payload() -> object:
    if not (path := os.environ.get("GITHUB_EVENT_PATH")):
        return {}
    try:
        return json.loads(Path(path).read_bytes())
    except FileNotFoundError:  # in a container that was given the variables and not the file
        return {}
    except ValueError as error:
        raise MigrateError(f"{path}: GITHUB_EVENT_PATH is not JSON: {error}.") from None
