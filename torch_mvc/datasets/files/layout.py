"""How a text table is laid out, from its first lines: separator, title, header, decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, islice
from typing import Any, TextIO

from torch_mvc.datasets.files.header import Row, is_header
from torch_mvc.datasets.files.options import Options
from torch_mvc.errors import InputError
from torch_mvc.tabular.cells import NO_NUMBER, is_measurement, is_number

HEAD_LINES, HEAD_CHARACTERS = 200, 2**20
SEPARATORS = ("\t", ";", ",", "|", " ")  # a comma may be a decimal mark, and a space part of a name


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    thousands: str | None
    title: list[str]  # the lines of text above the table
    skipped: int  # lines above the first row of data
    header: Row | None
    width: int
    last: int  # the last column, other than one that a closing separator makes
    text: set[int]  # the columns that hold no numbers


def find_layout(file: TextIO, name: str, options: Options) -> Layout:
    lines = [*islice(file, 20), *file.readlines(HEAD_CHARACTERS)][:HEAD_LINES]
    if not any(line.strip() for line in lines):
        raise InputError(f"{name} is empty.")
    separator = options.separator or _separator(lines)
    starts, rows = _rows(lines, separator)
    full_width = width = _width(rows)
    if width > 1 and not any(row[-1] for row in rows if len(row) == width):  # a last separator
        rows, width = [row[:-1] if len(row) > 1 and not row[-1] else row for row in rows], width - 1
    first = _first_row(rows, width)
    starts, (top, *body) = [*starts[first:], len(lines)], rows[first:]
    if top[0] == "#" and len(top) > width:  # NumPy's savetxt writes its header as a comment
        top = top[1:]
    top[0] = top[0].removeprefix("# ")

    is_short = len(top) == width - 1 and (options.header or not all(map(is_number, top)))
    top = ["", *top] if is_short else top  # R has no heading for its row names
    if len(top) != width:
        cause = f"Line {starts[0] + 1} of {name} has {len(top)} cells, but most have {width}."
        raise options.refusal(cause, *["header=true"] * (len(top) == width - 1))
    if not body and not any(map(is_number, top)):
        raise InputError(f"{name} has no rows of data.")
    body = [row for row in body if len(row) == width and any(row)] or [top]
    columns = list(zip(*body, strict=True))
    numeric = [is_measurement(column) for column in columns]
    has_header = options.header
    # The option is for all files, but a first value that recurs below it is no heading.
    if has_header is None or (width == 1 and top in body):
        has_header = is_short or is_header(name, top, body, numeric, options)
    numbers = [[c for c in column if c not in NO_NUMBER] for column in compress(columns, numeric)]
    decimal, thousands = _marks(name, numbers, separator, options.decimal)
    title = [each for line in lines[: starts[0]] if (each := line.strip(f'{separator}\r\n "'))]
    header = top + [""] * (full_width - width) if has_header else None
    text = {j for j in range(width) if not numeric[j]}
    return Layout(
        separator,
        decimal,
        thousands,
        title,
        starts[has_header],
        header,
        full_width,
        width - 1,
        text,
    )


def refuse_short_lines(file: TextIO, layout: Layout, name: str) -> None:
    """pandas would pad a line that lacks a cell, and so move its other cells to wrong columns."""
    reader = _reader(islice(file, layout.skipped, None), layout.separator)
    for row in reader:
        if any(map(str.strip, row)) and len(row) <= layout.last:
            raise InputError(
                f"Line {layout.skipped + reader.line_num} of {name} has {len(row)} cells, "
                f"but most have {layout.last + 1}."
            )


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _rows(lines: list[str], separator: str) -> tuple[list[int], list[Row]]:
    """The rows that are not blank, and the line on which each starts."""
    reader = _reader(lines, separator)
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
        is_prose = separator == " " and not is_measurement(row)
        # One heading above "3,14": a single column with decimal commas.
        is_fraction = separator == "," and len(rows[0]) == 1 and width == 2
        is_fraction = is_fraction and all(each[-1].isdecimal() for each in rows[1:])
        if len({each[0] for each in rows if len(each) == 2}) == len(rows):  # ids and their labels
            is_prose = False
        if width > 1 and not is_prose and not is_fraction:
            return separator
    return "\t"


def _first_row(rows: list[Row], width: int) -> int:
    """Where the table starts, below any titles and comments."""
    most_filled = max(sum(map(bool, row)) for row in rows)
    for i, (row, below) in enumerate(zip(rows, [*rows[1:], []], strict=True)):
        filled, is_above_data = list(filter(None, row)), any(map(is_number, below))
        if not filled or row[0].startswith("sep="):  # Excel reads "sep=;" as a directive
            continue
        if row[0].startswith("#") and len(row) - (row[0] == "#") > width:
            continue
        if is_number(filled[0]) and (len(filled) > 1 or len(row) == width):
            return 0 if not any(map(any, rows[:i])) else i  # empty rows may be missing samples
        is_padded = 2 * len(filled) <= most_filled and not row[-1]
        if row[0].startswith("#"):  # the last comment may be the header
            is_start = len(row) >= width and is_above_data
        else:
            is_start = len(row) == width or (len(row) == width - 1 > 1 and is_above_data)
        if is_start and not is_padded:
            return i
    return 0


def _marks(
    name: str, columns: list[Row], separator: str, given: str | None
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
            f"{next(cell for cell in cells if decimal in cell)} in {name} could have a decimal "
            "mark or a thousands separator. Give the decimal mark: decimal=comma or decimal=point."
        )
    other = "." if decimal == "," else ","
    return decimal, other if only_groups(other, rf"(\{decimal}\d+)?") else None
