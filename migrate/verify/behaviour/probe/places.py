"""Which line of the user's program is running."""

from __future__ import annotations

import os
import sys
from types import FrameType

from .own_code import path_within

_PROBE = os.path.dirname(os.path.abspath(__file__))
_GO_BETWEENS = ("torch", "triton")


class Places:
    def __init__(self, copy: str) -> None:
        self._copy = copy
        self._in_project: dict[str, str | None] = {}

    def current(self) -> tuple[str, int] | None:
        """The innermost line of the project, else of whatever else called torch or Triton."""
        outside = None
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            file = frame.f_code.co_filename
            if path := self._project_path(file):
                return path, frame.f_lineno
            if outside is None and not file.startswith(_PROBE):
                package = str(frame.f_globals.get("__name__")).partition(".")[0]
                if package not in _GO_BETWEENS:
                    outside = file, frame.f_lineno
            frame = frame.f_back
        return outside

    def _project_path(self, file: str) -> str | None:
        if file not in self._in_project:
            real = os.path.realpath(file)
            self._in_project[file] = path_within(self._copy, real) if os.path.isfile(real) else None
        return self._in_project[file]
