"""Exceptions and warnings. Their messages are those of the command."""

import sys
import warnings
from types import FrameType


class Error(Exception):
    """Anything that Trommel refuses or fails at."""


class ModelError(Error):
    """A model, a table, a document or an option is wrong. `line` and `column` may say where, from 1."""

    line: int | None
    column: int | None

    def __init__(self, message: str, place: tuple[int, int] | None = None) -> None:
        super().__init__(message)
        self.line, self.column = place or (None, None)


class RunError(Error):
    """A run failed: a GPU error, or a loop past its budget."""


class ModelWarning(UserWarning):
    """Something is legal but may not be meant, or a failure was overcome."""


def warn(message: str) -> None:
    """Warns at the user's line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message.removeprefix("warning: "), ModelWarning, level)
