"""Users' text in a CSV file, in a form that a spreadsheet leaves as it is."""

import re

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
