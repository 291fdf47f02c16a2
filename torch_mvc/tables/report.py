"""The tables and curves that a set of results makes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from torch_mvc.errors import InputError, check_choice
from torch_mvc.metrics import METRICS
from torch_mvc.output.atomic import replacing
from torch_mvc.tables.cells import Cell, Key, by_value, gather, short_name
from torch_mvc.tables.formats import Name, Table
from torch_mvc.tables.layout import Layout
from torch_mvc.tables.names import dataset_name, method_name
from torch_mvc.tables.papers import beside_the_papers, grid_table
from torch_mvc.tables.ranks import Ranks, rank, rank_table
from torch_mvc.tables.spreadsheet import as_csv
from torch_mvc.tables.winners import with_best_views

DEFAULT_METRICS = ("acc", "nmi")
Curves = dict[str, list[tuple[float, float, float]]]


@dataclass(frozen=True)
class Report:
    """Scores in percent, as mean ± standard deviation over the seeds.

    reference: the row that the others are tested against. By default it is the first.
    """

    cells: dict[Key, Cell]
    reference: str | None = None

    @classmethod
    def from_folders(cls, *folders: str | os.PathLike[str]) -> "Report":
        """From every results.json below these folders, such as those of a sweep."""
        return cls(gather(map(Path, folders)))

    @property
    def failed(self) -> list[Key]:
        return [key for key, cell in self.cells.items() if not cell.runs]

    def tables(self, metrics: Sequence[str] = DEFAULT_METRICS) -> list[Table]:
        """One for each metric, then the ranks, the costs, grid searches and the papers' figures."""
        others, layout = self._other_tables(metrics), self._layout()
        return [table for table in [*map(layout.scores, metrics), *others] if table.rows]

    def markdown(self, metrics: Sequence[str] = DEFAULT_METRICS) -> str:
        return "\n".join(table.markdown() for table in self.tables(metrics))

    def latex(self, metrics: Sequence[str] = DEFAULT_METRICS, name: str = "") -> str:
        """name: goes into the labels, to keep them apart from those of another report."""
        others = self._other_tables(metrics)
        tables = (
            table for table in [*self._layout().joined_scores(metrics), *others] if table.rows
        )
        prefix = "".join(c if c.isascii() and c.isalnum() else "-" for c in name) + ":" * bool(name)
        texts = (table._replace(label=prefix + table.label).latex() for table in tables)
        return "\n".join(["% Needs the packages booktabs and graphicx.", *texts])

    def csv(self) -> str:
        return as_csv(self.cells)

    def save(
        self, folder: str | os.PathLike[str], metrics: Sequence[str] = DEFAULT_METRICS
    ) -> None:
        """Write table.md, table.tex and table.csv."""
        latex = self.latex(metrics, Path(folder).resolve().name)
        texts = {"md": self.markdown(metrics), "tex": latex, "csv": self.csv()}
        for suffix, text in texts.items():
            with replacing(Path(folder) / f"table.{suffix}") as path:
                marked = suffix == "csv" and not text.isascii()  # for spreadsheets
                path.write_text(text, encoding="utf-8-sig" if marked else "utf-8")

    def ranks(self, metric: str = "acc") -> Ranks:
        """Mean ranks of the untuned methods over the datasets, and tests of their differences."""
        check_choice("metric", metric, *METRICS)
        if (ranks := rank(self._layout(), metric, self.reference)) is None:
            raise InputError("Ranks need two methods with scores on each of two datasets or more.")
        return ranks

    def curves(self, parameter: str, metric: str = "acc") -> Curves:
        """For a sweep over a numeric setting: its value, the mean and the deviation, by series."""
        curves: Curves = {}
        for title, points in self._series([parameter], metric).items():
            for (value,), cell in points.items():
                try:
                    point = float(value), cell.mean(metric), cell.std(metric)
                except ValueError:
                    raise InputError(f"{parameter}={value} is not a number.") from None
                curves.setdefault(title, []).append(point)
        return {title: sorted(points) for title, points in curves.items()}

    def grids(self, rows: str, columns: str, metric: str = "acc") -> dict[str, pd.DataFrame]:
        """For a sweep over two settings: a table of mean scores for each series."""
        grids = {}
        for title, points in self._series([rows, columns], metric).items():
            index, header = (
                pd.Index(
                    sorted(set(values), key=lambda v: by_value((("", v),))), name=short_name(n)
                )
                for n, values in zip((rows, columns), zip(*points, strict=True), strict=True)
            )
            grids[title] = pd.DataFrame(index=index, columns=header, dtype=float)
            for place, cell in points.items():
                grids[title].loc[place] = cell.mean(metric)
        return grids

    def _series(self, names: list[str], metric: str) -> dict[str, dict[tuple[str, ...], Cell]]:
        """The cells that have these settings, by what else they have and by their values."""
        check_choice("metric", metric, *METRICS)
        series: dict[Key, dict[tuple[str, ...], Cell]] = {}
        for key, cell in self.cells.items():
            values = tuple(v for name in names if (v := key.value(name)) is not None)
            if cell.runs and len(values) == len(names):
                series.setdefault(key.without(*names)._replace(searched=()), {})[values] = cell
        if not series:
            raise InputError(f"No run has set {' and '.join(names)}.")
        titled: dict[str, dict[tuple[str, ...], Cell]] = {}
        paths = {key.dataset for key in series}
        for key, points in series.items():
            cells = list(points.values())
            remark = ", mean-filled" * any(cell.is_filled for cell in cells)
            proper = f"{method_name(key, cells[0]).proper} on {dataset_name(key, paths).proper}"
            titled[Name(f"{key}{remark}", proper + ", tuned" * key.tuned + remark)] = points
        return titled

    def _layout(self) -> Layout:
        untuned = {k: cell for k, cell in self.cells.items() if not k.tuned and not k.searched}
        return Layout(with_best_views(untuned))

    def _other_tables(self, metrics: Sequence[str]) -> list[Table]:
        for metric in metrics:
            check_choice("metrics", metric, *METRICS)
        layout, plain = self._layout(), {k: c for k, c in self.cells.items() if not k.searched}
        ranks = [rank_table(layout, metric, self.reference) for metric in metrics[:1]]
        return [
            *ranks,
            layout.costs(),
            grid_table(self.cells, metrics),
            beside_the_papers(plain, metrics),
        ]
