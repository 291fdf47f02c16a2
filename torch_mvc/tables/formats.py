"""A table of text as Markdown or LaTeX. Whatever a cell holds stays text."""

import re
import unicodedata
from typing import NamedTuple, Self

LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "‡": r"$\ddagger$",
    "−": "$-$",
    "–": "--",
    "λ": r"$\lambda$",
}
LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}
# pdfLaTeX has Greek letters only as mathematics, under their Unicode names.
LATEX |= {c: f"$\\{unicodedata.name(c).split()[-1].lower()}$" for c in "αβγδεζηθικμνξπρστυφχψω"}


class Best(str):
    """A cell that is set in bold."""


class Second(str):
    """A cell that is underlined, or in Markdown set in italics."""


class Name(str):
    """A name as it is typed, which LaTeX replaces by the one that a paper would use."""

    proper: str

    def __new__(cls, typed: str, proper: str) -> Self:
        name = super().__new__(cls, typed)
        name.proper = proper
        return name


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]
    n_text_columns: int
    label: str = "results"
    block_rows: int | None = None  # LaTeX draws a rule after each so many rows

    def markdown(self) -> str:
        rule = ["---" if j < self.n_text_columns else "---:" for j in range(len(self.header))]
        lines = [map(_markdown, self.header), rule, *(map(_markdown, row) for row in self.rows)]
        return f"{_markdown(self.caption)}\n\n" + "".join(
            f"| {' | '.join(line)} |\n" for line in lines
        )

    def latex(self) -> str:
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in [self.header, *self.rows])
        size = self.block_rows or len(rows) or 1
        blocks = ([r"\midrule", *rows[i : i + size]] for i in range(0, len(rows), size))
        columns = "l" * self.n_text_columns + "r" * (len(self.header) - self.n_text_columns)
        return "\n".join(
            [
                *(r"\begin{table*}", r"\centering", rf"\caption{{{_latex(self.caption)}}}"),
                rf"\label{{tab:{self.label}}}\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                *(rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header),
                *(line for block in blocks for line in block),
                *(r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""),
            ]
        )


def _markdown(text: str) -> str:
    # An underscore within a word is no emphasis, and reads better unescaped.
    special = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"
    plain = re.sub(special, r"\\\g<0>", " ".join(text.split()))
    mark = {Best: "**", Second: "*"}.get(type(text), "")
    return f"{mark}{plain}{mark}"


def _latex(text: str) -> str:
    shown = text.proper if isinstance(text, Name) else text
    plain = " ".join(shown.split()).translate(str.maketrans(LATEX))
    command = {Best: "textbf", Second: "underline"}.get(type(text))
    return rf"\{command}{{{plain}}}" if command else plain
