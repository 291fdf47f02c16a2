"""Whether the first row of a table is a header or a sample."""

from itertools import compress, pairwise

from torch_mvc.datasets.files.names import IDS, LABEL, is_called, is_id_heading
from torch_mvc.datasets.files.options import Options
from torch_mvc.tabular.cells import NO_NUMBER, is_number

Row = list[str]


def counts_up(cells: Row) -> bool:
    """Whether the cells are 0, 1, 2, ... or 1, 2, 3, ..."""
    first = int(cells[:1] == ["1"])
    return len(cells) > 1 and all(cell == str(first + i) for i, cell in enumerate(cells))


def is_header(name: str, top: Row, body: list[Row], numeric: list[bool], options: Options) -> bool:
    """top: the first row. body: the next ones. numeric: which of their columns hold numbers."""
    if not any(top):
        return False
    columns = list(zip(*body, strict=True))
    row_names = {cell for cell in columns[0] if cell and (not numeric[0] or cell.isdecimal())}
    if not top[0] and len(row_names) == len(body):  # they have no heading
        return True
    for j, cell in enumerate(top):
        is_conventional = is_id_heading(cell, j) or is_called(f"{IDS}|{LABEL}", cell)
        if cell and is_conventional and cell not in columns[j]:
            return True
    if not any(numeric):  # text alone: a heading is none of the classes below it
        return top[-1] not in columns[-1] and len(set(columns[-1])) < len(body)

    headings = [cell for cell in compress(top, numeric) if cell not in NO_NUMBER]
    n_words = sum(not is_number(cell) for cell in headings)
    if not headings or 2 * n_words > len(headings):
        return bool(headings)
    rows = [list(compress(row, numeric)) for row in body]
    has_fractions = any("." in cell or "," in cell for row in rows for cell in row)
    needed = 3 if has_fractions else 8
    if not n_words and len(headings) >= needed and counts_up(headings[:needed]):  # as in pandas
        return True
    # Other numbers can be headings too, such as years or wavelengths.
    if n_words or (_could_be_headings(headings) and not any(map(_could_be_headings, rows))):
        cause = (
            f"The first row of {name} ({', '.join(top[:4])}, ...) could be a header or a sample."
        )
        raise options.refusal(cause, "header=true", "header=false")
    return False


def _could_be_headings(row: Row) -> bool:
    """Whether numbers are distinct integers, or go one way for longer than chance would."""
    try:
        values = [float(cell.replace(",", ".")) for cell in row]
    except ValueError:
        return False
    steps = {round(b - a, 6) for a, b in pairwise(values)}
    one_way = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    are_codes = len(set(filter(str.isdecimal, row))) == len(row) > 2
    is_scale = one_way and len(values) >= (3 if len(steps) == 1 else 8)
    return is_scale or are_codes or counts_up(row)
