"""The error for everything a user can put right, and the checks of plain values that raise it."""

import math
from numbers import Integral, Real


class InputError(ValueError):
    """Data, a parameter or a file cannot be used. The message names the cause."""


def first_line(error: Exception) -> str:
    """Another library's error, short enough to quote within a sentence."""
    return str(error).strip().partition("\n")[0].rstrip(". ") or type(error).__name__


def check_integer(name: str, value: object, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be an integer of at least {minimum}, not {value!r}.")


def check_number(name: str, value: object, *, positive: bool = False) -> None:
    """Require a finite number that is at least 0, or above 0 if `positive`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not 0 <= number < math.inf or (positive and number == 0):
        bound = "above 0" if positive else "of at least 0"
        raise InputError(f"{name} must be a finite number {bound}, not {value!r}.")


def check_choice(name: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
