"""Changing all files or none, and taking a change back.

The order is what makes it safe. The journal reaches the disk first; then every new file is
drafted beside its target; only then does each draft take its place, in one atomic step. At any
moment each file holds its old bytes or its new ones, and the journal knows both.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from migrate.errors import MigrateError, RefusedError
from migrate.workspace import disk, journal
from migrate.workspace.changes import FileChange, Plan, Undone
from migrate.workspace.formatter import formatter_command, run_formatter
from migrate.workspace.journal import JOURNAL_VERSION, Entry, Journal
from migrate.workspace.listing import STATE_FOLDER
from migrate.workspace.project import Project, find_root
from migrate.workspace.state import (
    FINISHED,
    UNFINISHED,
    created_state_folder,
    locked,
    require_whole,
    state_folder,
)
from migrate.workspace.stores import SYMLINK

_NAMED_FILES = 10
_FORMATTER_GRACE_SECONDS = 0.3  # a change this soon after the last beat is still the formatter's


@dataclass
class Write:
    """A write whose files are in place, and which can still be taken back."""

    is_kept: bool = True
    saved: tuple[tuple[str, str], ...] = ()  # files edited before it was taken back, with a copy


def check_plan(project: Project, plan: Plan, formatter: str | None) -> list[str]:
    """Stop at what is known to bar the write. Returns the formatter's command, if any."""
    if plan.refusals:
        first = plan.refusals[0]
        raise RefusedError(f"{first.place}: {first.message} {first.way_out}".rstrip())
    formatter = project.settings.formatter if formatter is None else formatter
    return formatter_command(project.tree.root, formatter) if formatter and plan.paths else []


def apply(project: Project, plan: Plan, formatter: str | None = None) -> None:
    check_plan(project, plan, formatter)
    if plan.paths:
        with writing(project, plan, formatter):
            pass


@contextmanager
def writing(project: Project, plan: Plan, formatter: str | None) -> Iterator[Write]:
    """The body sees the new files. If they do not stay, the last write's journal does."""
    root, command = project.tree.root, check_plan(project, plan, formatter)
    changes = [change for change in plan.changes if change.before != change.after]
    with _explained(root, "Nothing was changed."), locked(root):
        require_whole(root)
        record = _prepare(root, plan.report.command, changes)
        unfinished = created_state_folder(root) / UNFINISHED
        sources = _sources(project, changes) if command else ()
        try:
            journal.save(unfinished, record)
            _switch(root, record.files)
            _remove_folders(root, _parents(e.path for e in record.files if e.after is None))
            if sources:
                record = replace(record, formatting=sources)
                record = _format(root, record, command, unfinished)
            record = replace(record, formatting=plan.paths)  # the body's commands may edit any
            yield (write := Write())
            if write.is_kept:
                os.replace(unfinished, unfinished.with_name(FINISHED))
        except BaseException as error:
            if unfinished.exists():
                for path, copy in _roll_back(root, record, unfinished, _cause(root, error)):
                    error.add_note(f"{path}: was restored; what it held is now in {copy}.")
                if isinstance(error, MigrateError) and record.formatting:
                    raise MigrateError(f"{error}\nEvery file was restored.") from None
            raise
        if not write.is_kept:
            write.saved = _roll_back(root, record, unfinished, "The write had to be taken back.")
        disk.sync_folders([unfinished])


def undo(root: str | os.PathLike[str] | None = None, *, force: bool = False) -> Undone | None:
    top = find_root(root)
    with _explained(top, "Mend that, then run `migrate undo` again."), locked(top):
        folder = state_folder(top)
        file = next((f for f in (folder / UNFINISHED, folder / FINISHED) if f.exists()), None)
        if file is None:
            return None
        record = journal.load(file)
        steps, edited = _way_back(top, record)
        last_beat = file.stat().st_mtime + _FORMATTER_GRACE_SECONDS
        by_hand = [
            step.path
            for step in edited
            if step.path not in record.formatting
            or (step.before is not None and (top / step.path).stat().st_mtime > last_beat)
        ]
        if by_hand and not force:
            raise RefusedError(
                "".join(
                    f"{path}: was edited after `migrate {record.command}`.\n" for path in by_hand
                )
                + "Nothing was undone. Take those edits back first, or run `migrate undo --force`,"
                " which keeps a copy of each edited file."
            )
        saved = _save_copies(top, edited)
        os.replace(file, folder / UNFINISHED)  # an undo can be cut short too
        disk.sync_folders([file])
        _restore(top, record, steps, folder / UNFINISHED)
        return Undone(record.command, tuple(step.path for step in steps), saved)


def _prepare(root: Path, command: str, changes: Sequence[FileChange]) -> Journal:
    """The journal of a write that nothing yet stands in the way of."""
    entries: dict[str, Entry] = {}
    for change in changes:
        if change.path in entries:
            raise MigrateError(f"{change.path}: the plan changes it twice. Nothing was written.")
        file = disk.locate(root, change.path, link := change.mode == SYMLINK)
        _require_unchanged(file, change.path, change.before)
        if link:
            entries[change.path] = Entry(change.path, change.before, change.after, None, link)
            continue
        if file.exists() and not (file.stat().st_mode & 0o222 and os.access(file, os.W_OK)):
            raise MigrateError(
                f"{change.path}: is read-only. Nothing was changed. Make it writable and run again."
            )
        model = disk.locate(root, change.moved_from) if change.moved_from else file
        mode = model.stat().st_mode & 0o777 if model.exists() else None
        entries[change.path] = Entry(change.path, change.before, change.after, mode)
    new_folders = tuple(folder for folder in _parents(entries) if not (root / folder).exists())
    return Journal(JOURNAL_VERSION, command, tuple(entries.values()), new_folders)


def _switch(root: Path, steps: Sequence[Entry]) -> None:
    """Take each file from `before` to `after`."""
    files = [disk.locate(root, step.path, step.link) for step in steps]
    try:
        for step, file in zip(steps, files, strict=True):
            if step.after is not None:
                with disk.naming(file):
                    disk.write_draft(file, step.after, step.mode, step.link)
        # Deletions come last, so the bytes of a moved file are always in the tree.
        for step, file in sorted(zip(steps, files, strict=True), key=lambda s: s[0].after is None):
            with disk.naming(file):
                _require_unchanged(disk.locate(root, step.path, step.link), step.path, step.before)
                if step.after is None:
                    file.unlink()
                else:
                    os.replace(disk.draft_of(file), file)
    except BaseException:
        for file in files:
            disk.discard_draft(file)
        raise
    disk.sync_folders(files)


def _sources(project: Project, changes: Sequence[FileChange]) -> tuple[str, ...]:
    python = set(project.tree.with_changes(changes).python_paths())
    seen = (c for c in changes if c.moved_from is None or c.moved_from in project.tree)
    return tuple(c.path for c in seen if c.path in python and not c.path.endswith(".ipynb"))


def _format(root: Path, record: Journal, command: Sequence[str], file: Path) -> Journal:
    journal.save(file, record)
    run_formatter(root, command, record.formatting, beat=file.touch)
    entries = []
    for entry in record.files:
        if entry.path in record.formatting:
            formatted = disk.contents(disk.locate(root, entry.path))
            if formatted is None or (not formatted and (entry.after or b"").strip()):
                raise MigrateError(f"{entry.path}: the formatter deleted or emptied it.")
            entry = replace(entry, after=formatted)
        entries.append(entry)
    record = replace(record, files=tuple(entries), formatting=())
    journal.save(file, record)
    return record


def _roll_back(root: Path, record: Journal, file: Path, cause: str) -> tuple[tuple[str, str], ...]:
    """Restore the tree after a failure. Someone's edit in the meantime stays where it is."""
    try:
        steps, edited = _way_back(root, record)
        saved = _save_copies(root, [step for step in edited if step.path in record.formatting])
        foreign = {step.path for step in edited} - {*record.formatting}
        _restore(root, record, [step for step in steps if step.path not in foreign], file)
    except (OSError, MigrateError) as error:
        raise MigrateError(
            f"{cause}\nRestoring the files failed too: {_cause(root, error)}\n"
            "Mend that, then run `migrate undo`."
        ) from None
    return saved


def _way_back(root: Path, record: Journal) -> tuple[list[Entry], list[Entry]]:
    """The steps that restore the tree, and those of them that would replace unknown bytes."""
    steps, edited = [], []
    for entry in record.files:
        now = disk.contents(disk.locate(root, entry.path, entry.link))
        if now != entry.before:
            steps.append(replace(entry, before=now, after=entry.before))
            if now != entry.after:
                edited.append(steps[-1])
    return steps, edited


def _restore(root: Path, record: Journal, steps: Sequence[Entry], file: Path) -> None:
    for entry in record.files:
        disk.discard_draft(root / entry.path)
    _switch(root, steps)
    _remove_folders(root, record.new_folders)
    file.unlink()
    disk.sync_folders([file])


def _save_copies(root: Path, steps: Sequence[Entry]) -> tuple[tuple[str, str], ...]:
    held = {step.path: step.before for step in steps if step.before is not None}
    if not held:
        return ()
    folder = Path(tempfile.mkdtemp(prefix="saved-", dir=state_folder(root)))
    for path, data in held.items():
        disk.replace(folder / path, data)
    return tuple((path, f"{folder.relative_to(root)}/{path}") for path in held)


def _require_unchanged(file: Path, path: str, expected: bytes | None) -> None:
    if disk.contents(file) != expected:
        cause = "already exists" if expected is None else "was edited after it was read"
        way_out = "Move it away" if expected is None else "Run the command again"
        raise RefusedError(f"{path}: {cause}, and is left as it is. {way_out}.")


def _parents(paths: Iterable[str]) -> list[str]:
    return sorted({str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]})


def _remove_folders(root: Path, folders: Iterable[str]) -> None:
    for folder in sorted(folders, reverse=True):  # the deepest first
        if (root / folder).resolve() == root / folder:
            disk.remove_if_empty(root / folder)


@contextmanager
def _explained(root: Path, outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MigrateError(f"{_cause(root, error)} {outcome}") from None
    except KeyboardInterrupt as stop:
        if (file := root / STATE_FOLDER / UNFINISHED).exists():
            stop.add_note(_left_over(root, file))
        raise


def _left_over(root: Path, file: Path) -> str:
    """What an interrupted roll-back or undo has not restored."""
    try:
        record = journal.load(file)
        paths = [step.path for step in _way_back(root, record)[0]]
        more = ", ..." * (len(paths) > _NAMED_FILES)
        left = f"{len(paths)} of {len(record.files)} files not yet restored"
        left += f": {', '.join(paths[:_NAMED_FILES])}{more}" if paths else ""
    except (OSError, MigrateError, KeyboardInterrupt):
        left = "files not yet restored"
    return f"Interrupted with {left}. Run `migrate undo` to finish."


def _cause(root: Path, error: BaseException) -> str:
    if not isinstance(error, OSError):
        return str(error) or "Interrupted."
    place = os.path.relpath(error.filename, root) if error.filename else STATE_FOLDER
    return f"{place}: cannot be written ({error.strerror})."
