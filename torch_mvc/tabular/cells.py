"""What the cells of a table hold: numbers, categories or nothing."""

import re
import unicodedata
from typing import Any

import numpy as np

NO_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "?")
NO_NUMBER = (*NO_TEXT, "None", "na", "-", "--", ".")  # these may be the names of categories
# Anything that is meant as a number, even one that cannot be read: "1,234.5", "12 %", "$3", "4 kg".
NUMBER = re.compile(
    r"[-+−(<>$€£ ]*[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?[-%)$€£\s]*(\s[a-zµ°/]{1,3})?"
    r"|[-+]?inf(inity)?|true|false",
    re.IGNORECASE,
)


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def is_measurement(cells: Any) -> bool:
    """Whether at least half of the different texts in a column are meant as numbers."""
    distinct = set(cells) - set(NO_NUMBER)
    return 2 * sum(map(is_number, distinct)) >= len(distinct)


def as_text(values: Any) -> np.ndarray:
    """Without outer spaces, and with one spelling for accents, which macOS stores in two parts."""
    if hasattr(values, "isna"):
        values = values.astype(object).where(values.notna(), "")
    texts = np.asarray(values).astype(str).ravel().tolist()
    return np.array([unicodedata.normalize("NFC", text).strip() for text in texts], str)


def as_numbers(texts: np.ndarray, decimal: str = ".") -> tuple[np.ndarray, np.ndarray]:
    """The numbers in a column of text, and the rows that have something else."""
    import pandas as pd  # slow to import

    cells = pd.Series(texts, dtype=object).str.lower().replace({"true": "1", "false": "0"})
    if decimal == ",":
        cells = cells.str.translate(str.maketrans(",.", ".,"))
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
    return numbers, np.flatnonzero(np.isnan(numbers) & ~np.isin(texts, NO_NUMBER))


def as_categories(values: Any) -> np.ndarray:
    """Text in which a missing value is empty, and "oak", "Oak" and "OAK" have the commonest form.

    Short codes such as "a" and "A", or "AA" and "Aa", stay apart.
    """
    texts, rows, counts = np.unique(as_text(values), return_inverse=True, return_counts=True)
    keys = [spelling(text) for text in texts.tolist()]
    commonest = {keys[i]: texts[i].removesuffix(".0") for i in np.argsort(counts, kind="stable")}
    return np.array([key and commonest[key] for key in keys], str)[rows]


def spelling(text: str) -> str:
    """What the spellings of one category have in common."""
    if text in NO_TEXT:
        return ""
    text = text.removesuffix(".0")  # a column of integers with a gap is stored as floats
    is_plain = text.islower() or text.isupper() or text.istitle() or text == text.capitalize()
    if not is_plain or len(text) <= 2:
        return text
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")
