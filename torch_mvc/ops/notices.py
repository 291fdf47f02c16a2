"""How a solver tells the user that it fell short: by a note on the fit, or by a warning."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sklearn.exceptions import ConvergenceWarning

_open_lists: ContextVar[tuple[list[str], ...]] = ContextVar("notes", default=())
_note_prefix = ContextVar("prefix", default="")


@contextmanager
def collecting_notes(notes: list[str]) -> Iterator[None]:
    """Add to `notes` whatever is noted in this block, also by fits within it."""
    token = _open_lists.set((*_open_lists.get(), notes))
    try:
        yield
    finally:
        _open_lists.reset(token)


def note(text: str) -> None:
    for notes in _open_lists.get():
        if text not in notes:
            notes.append(text)


@contextmanager
def warnings_as_notes(prefix: str) -> Iterator[None]:
    """Make `warn` write notes in this block. Unlike `catch_warnings`, it spares other threads."""
    token = _note_prefix.set(prefix)
    try:
        yield
    finally:
        _note_prefix.reset(token)


def warn(text: str) -> None:
    if prefix := _note_prefix.get():
        note(prefix + text)
    else:
        warnings.warn(text, ConvergenceWarning, stacklevel=3)


def note_limit(solver: str, limit: int) -> None:
    """For a step of an outer descent, which goes on from wherever the step ended."""
    note(f"{solver} stopped at its limit of {limit} steps, and the fit went on from there.")


def warn_at_limit(solver: str, limit: int) -> None:
    """For a solver whose answer is used as it is."""
    warn(f"{solver} stopped at its limit of {limit} steps, so the result may be inexact.")
