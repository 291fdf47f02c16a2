"""Whether the first row of a table is a header or a sample."""

import re
from itertools import compress, pairwise
from pathlib import Path

from torch_mvc.datasets.files.names import is_id_name, is_label_name
from torch_mvc.errors import InputError

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "None", "<NA>")
# Anything that is meant as a number, even one that cannot be read: "1,234.5", "12 %", "$3", "4 kg".
NUMBER = re.compile(
    r"[-+−(<>$€£ ]*[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?[-%)$€£\s]*(\s[a-zµ°/]{1,3})?"
    r"|[-+]?inf(inity)?|true|false",
    re.IGNORECASE,
)
Row = list[str]


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def counts_up(row: Row) -> int:
    """How many cells at the start are 0, 1, 2, ... or 1, 2, 3, ..."""
    first = int(row[0] == "1")
    return next((i for i, cell in enumerate(row) if cell != str(first + i)), len(row))


def is_header(path: Path, top: Row, body: list[Row], numeric: list[bool]) -> bool:
    """top: the first row. body: the next ones. numeric: which of their columns hold numbers."""
    if not any(top):
        return False
    row_names = {row[0] for row in body if not numeric[0] or row[0].isdecimal()} - {""}
    if not top[0] and len(row_names) == len(body):  # they have no heading
        return True
    for cell, column, holds_numbers in zip(top, zip(*body, strict=True), numeric, strict=True):
        is_like_the_rest = cell in column or (not holds_numbers and re.search(r"\d", cell))
        if cell and (is_id_name(cell) or is_label_name(cell)) and not is_like_the_rest:
            return True
    if not any(numeric):  # text alone: a class that occurs only in the first row is a heading
        return all(top[-1] != row[-1] for row in body)

    headings = [cell for cell in compress(top, numeric) if cell not in MISSING]
    n_words = sum(not is_number(cell) for cell in headings)
    if not headings or 2 * n_words > len(headings):
        return bool(headings)
    # pandas heads columns 0, 1, 2, ... Other numbers can be headings too, such as wavelengths.
    numbers, count = [list(compress(row, numeric)) for row in body], counts_up(headings)
    has_fractions = any("." in cell or "," in cell for row in numbers for cell in row)
    if count >= (3 if has_fractions else 8) and not n_words:
        return True
    only_counts = count == len(headings) and (count > 1 or (has_fractions and top == ["0"]))
    # Distinct integers above rows of fractions may be gene numbers or bands.
    distinct = len({cell for cell in headings if cell.isdecimal()}) == len(headings) > 2
    whole_rows = (2 * sum(map(str.isdecimal, row)) > len(row) for row in numbers)
    are_codes = distinct and has_fractions and not any(whole_rows)
    if (
        n_words
        or only_counts
        or are_codes
        or (_is_scale(headings) and not any(map(_is_scale, numbers)))
    ):
        raise InputError(
            f"The first row of {path} ({', '.join(top[:4])}, ...) could be a header or a sample. "
            "Say which with header=true or header=false."
        )
    return False


def _is_scale(row: Row) -> bool:
    """Whether numbers go in equal steps, or in one direction for longer than chance would."""
    try:
        values = [float(cell.replace(",", ".")) for cell in row]
    except ValueError:
        return False
    steps = {round(b - a, 6) for a, b in pairwise(values)}
    one_way = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    return one_way and len(values) >= (3 if len(steps) == 1 else 8)
