"""Users' text in a CSV file, in a form that a spreadsheet leaves as it is."""

import csv
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

PLAIN_INTEGER = re.compile(r"0|[1-9]\d{0,10}")
# What a spreadsheet would run as a formula, or turn into a number, date or truth value.
NOT_TEXT = re.compile(
    r"""\s*[=+\-@'＝＋－＠].* | [\t\r].*
    | [\s.,$€£(]*\d[\d\s.,:/%$€£()+\-]* (e[+\-]?\d+ | [ap]m)?
    | \d*[\s\-/]? (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6} [\s\-/]?\d+
    | \d+[\s\-/]? (jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}
    | true | false""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def as_text(cell: str) -> str:
    """Put an apostrophe before it where needed. Taking one leading apostrophe off undoes that."""
    return f"'{cell}" if NOT_TEXT.fullmatch(cell) and not PLAIN_INTEGER.fullmatch(cell) else cell


def write_csv(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    """Text is quoted and protected by `as_text`, and NaN is left empty. The header is our own."""
    cells = [
        [as_text(c) if isinstance(c, str) else c if c == c else None for c in column]
        for column in columns.values()
    ]
    # Without a byte order mark, a spreadsheet misreads letters beyond ASCII.
    is_ascii = all(c.isascii() for column in cells for c in column if isinstance(c, str))
    with path.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as file:
        file.write(",".join(columns) + "\n")
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerows(zip(*cells, strict=True))
