"""How a text table is laid out, from its first lines: separator, title, header, decimal mark."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from pathlib import Path

from torch_mvc.datasets.files.table_header import MISSING, Row, counts_up, is_header, is_number
from torch_mvc.datasets.files.variable import Options
from torch_mvc.errors import InputError

HEAD_LINES, HEAD_CHARACTERS = 200, 2**20
SEPARATORS = ("\t", ";", ",", "|", " ")  # a comma may be a decimal mark, and a space part of a name


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    thousands: str | None
    skipped: int  # lines above the first row of data
    header: Row | None
    numeric: list[bool]  # for each column

    @cached_property
    def text(self) -> set[int]:
        return {j for j, numeric in enumerate(self.numeric) if not numeric}

    @cached_property
    def names(self) -> Row:
        return self.header or [str(j) for j in range(len(self.numeric))]


def find_layout(path: Path, options: Options) -> Layout:
    with path.open(encoding=options.encoding) as file:
        lines = [*islice(file, 20), *file.readlines(HEAD_CHARACTERS)][:HEAD_LINES]
    if not any(line.strip() for line in lines):
        raise InputError(f"{path} is empty.")
    separator = options.separator or _separator(lines)
    starts, rows = _rows(lines, separator)
    width = _width(rows)
    filled = max(_filled(row) for row in rows if len(row) == width)
    first = next((i for i, row in enumerate(rows) if not _is_title(row, width, filled)), 0)
    if first and not any(map(any, rows[:first])) and all(map(is_number, filter(None, rows[first]))):
        first = 0  # with no title or header, empty rows at the top may be missing samples
    if first and (heading := _commented_header(rows[first - 1], rows[first])):
        first -= 1
        rows[first] = heading
    starts, (top, *body) = [*starts[first:], len(lines)], rows[first:]

    is_short = len(top) == width - 1 and bool(counts_up(top) > 2 or not all(map(is_number, top)))
    if is_short:  # R has no heading for row names, and other programs none for a last separator
        top = ["", *top] if any(row[-1] for row in body) else [*top, ""]
    if len(top) != width:
        raise InputError(
            f"Line {starts[0] + 1} of {path} has {len(top)} cells, but most lines have {width}."
        )
    if not body and not any(map(is_number, top)):
        raise InputError(f"{path} has no rows of data.")
    body = [row for row in body if len(row) == width and any(row)] or [top]
    columns = [[cell for cell in each if cell not in MISSING] for each in zip(*body, strict=True)]
    numeric = [2 * sum(map(is_number, column)) >= len(column) for column in columns]
    has_header = options.header
    # The option is for all files, but a first value that recurs below it is no heading.
    if has_header is None or (width == 1 and top in body):
        has_header = is_short or is_header(path, top, body, numeric)
    decimal, thousands = _marks(path, list(compress(columns, numeric)), separator, options.decimal)
    header = top if has_header else None
    return Layout(separator, decimal, thousands, starts[has_header], header, numeric)


def _rows(lines: list[str], separator: str) -> tuple[list[int], list[Row]]:
    """The rows that are not blank, and the line on which each starts."""
    if separator == " ":
        lines = [" ".join(line.split()) + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    starts, rows, start = [], [], 0
    for row in reader:
        if len(row) > 1 or lines[start].strip():
            starts.append(start)
            rows.append([cell.strip() for cell in row])
        start = reader.line_num
    return starts, rows


def _width(rows: list[Row]) -> int:
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def _separator(lines: list[str]) -> str:
    """The first that splits most rows alike. A table of one column gets a tab."""
    last_lines = list(filter(str.strip, lines))[-5:]
    # Under a separator that does not occur, a whole line would be too long a field for csv.
    for separator in (each for each in SEPARATORS if any(each in line for line in last_lines)):
        rows = _rows(lines, separator)[1]
        width = _width(rows)
        row = next(row for row in reversed(rows) if len(row) == width)
        is_prose = separator == " " and 2 * sum(map(is_number, row)) < width
        # One heading above "3,14": a single column with decimal commas.
        is_fraction = separator == "," and len(rows[0]) == 1 and width == 2
        is_fraction = is_fraction and all(each[-1].isdecimal() for each in rows[1:])
        if len({each[0] for each in rows if len(each) == 2}) == len(rows):  # ids and their labels
            is_prose = False
        if width > 1 and not is_prose and not is_fraction:
            return separator
    return "\t"


def _commented_header(comment: Row, row: Row) -> Row | None:
    """NumPy's savetxt writes its header as a comment, right above the numbers."""
    names = comment[1:] if comment[0] == "#" else [comment[0].removeprefix("# "), *comment[1:]]
    return (
        names if names != comment and len(names) == len(row) and all(map(is_number, row)) else None
    )


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_title(row: Row, width: int, filled: int) -> bool:
    """Text above the table has another number of cells, or is padded with empty ones."""
    if not any(row) or re.match("#( |$)|sep=", row[0]):  # Excel reads "sep=;" as a directive
        return True
    if is_number(next(filter(None, row))) and _filled(row) > 1 - (len(row) == width):
        return False
    if len(row) == width:
        return 2 * _filled(row) <= filled and not row[-1]
    return len(row) != width - 1 or len(row) == 1


def _marks(
    path: Path, columns: list[Row], separator: str, given: str | None
) -> tuple[str, str | None]:
    """The decimal mark, which more numbers end with, and the other if it groups thousands."""
    cells = [cell for column in columns for cell in column]

    def only_groups(mark: str, ending: str = "") -> bool:
        grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+{ending}")
        marked = [cell for cell in cells if mark in cell]
        return bool(marked) and all(map(grouped.fullmatch, marked))

    usual = "," if separator == ";" else "."
    last_marks = Counter(found[1] for cell in cells if (found := re.search(r"([.,])\d*$", cell)))
    decimal = given or max(last_marks, key=last_marks.__getitem__, default=usual)
    # 1,234 proves nothing. Nor does 1.234 where commas are usual, or in a column with 56.
    mixed = any(len({decimal in cell for cell in column}) > 1 for column in columns)
    if not given and only_groups(decimal) and (decimal != usual or mixed):
        raise InputError(
            f"{next(cell for cell in cells if decimal in cell)} in {path} could have a decimal "
            "mark or a thousands separator. Give the decimal mark: decimal=comma or decimal=point."
        )
    other = "." if decimal == "," else ","
    return decimal, other if only_groups(other, rf"(\{decimal}\d+)?") else None
