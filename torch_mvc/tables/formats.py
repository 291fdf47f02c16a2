"""A table of text as Markdown or LaTeX. Whatever a cell holds stays text."""

import re
from typing import NamedTuple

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
    "−": "$-$",
    "–": "--",
} | {character: f"\\{character}" for character in "&%$#_{}"}


class Best(str):
    """A cell that is set in bold."""


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]
    n_text_columns: int

    def markdown(self) -> str:
        def cell(text: str) -> str:
            # An underscore within a word is no emphasis, and reads better unescaped.
            plain = re.sub(
                r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split())
            )
            return f"**{plain}**" if isinstance(text, Best) else plain

        rule = ["---" if j < self.n_text_columns else "---:" for j in range(len(self.header))]
        lines = [map(cell, self.header), rule, *(map(cell, row) for row in self.rows)]
        return f"{cell(self.caption)}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def latex(self) -> str:
        def cell(text: str) -> str:
            plain = " ".join(text.split()).translate(str.maketrans(LATEX))
            return rf"\textbf{{{plain}}}" if isinstance(text, Best) else plain

        header, *rows = (" & ".join(map(cell, row)) + r" \\" for row in [self.header, *self.rows])
        columns = "l" * self.n_text_columns + "r" * (len(self.header) - self.n_text_columns)
        return "\n".join(
            [
                *(r"\begin{table*}", r"\centering", rf"\caption{{{cell(self.caption)}}}"),
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                *(rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *rows),
                *(r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""),
            ]
        )
