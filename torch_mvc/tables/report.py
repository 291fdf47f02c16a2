"""The tables that a set of results makes."""

import csv
import io
import os
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from torch_mvc.errors import InputError, check_choice
from torch_mvc.metrics import METRICS
from torch_mvc.output.atomic import replacing
from torch_mvc.output.spreadsheet import as_text
from torch_mvc.tables.cells import Cell, Key, gather, with_best_views
from torch_mvc.tables.formats import Best, Table

DEFAULT_METRICS = ("acc", "nmi")
Curves = dict[str, list[tuple[float, float, float]]]


@cache
def reported() -> dict[tuple[str, str], dict[str, Any]]:
    """The papers' scores by method and dataset. "differs" is set where our input is not theirs."""
    papers = tomllib.loads(Path(__file__).with_name("reported.toml").read_text(encoding="utf-8"))
    return {
        (method, name): scores | {"differs": name != dataset}
        for method, datasets in papers.items()
        for dataset, scores in datasets.items()
        for name in [dataset, *scores.get("ours", [])]
    }


@dataclass(frozen=True)
class Report:
    """Scores in percent, as mean ± standard deviation over the seeds."""

    cells: dict[Key, Cell]

    @classmethod
    def from_folders(cls, *folders: str | os.PathLike[str]) -> "Report":
        """From every results.json below these folders, such as those of a sweep."""
        return cls(gather(map(Path, folders)))

    @property
    def failed(self) -> list[Key]:
        return [key for key, cell in self.cells.items() if not cell.runs]

    def tables(self, metrics: Sequence[str] = DEFAULT_METRICS) -> list[Table]:
        for metric in metrics:
            check_choice("metrics", metric, *METRICS)
        tables = [*map(self._comparison, metrics), self._beside_the_papers(metrics)]
        return [table for table in tables if table.rows]

    def markdown(self, metrics: Sequence[str] = DEFAULT_METRICS) -> str:
        return "\n".join(table.markdown() for table in self.tables(metrics))

    def latex(self, metrics: Sequence[str] = DEFAULT_METRICS) -> str:
        tables = (table.latex() for table in self.tables(metrics))
        return "\n".join(["% Needs the packages booktabs and graphicx.", *tables])

    def csv(self) -> str:
        """A row for each method, dataset and metric, with the numbers in columns of their own."""
        cells, text = self.cells | with_best_views(self.cells), io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        columns = [
            f"{kind}_{part}" for kind in ("default", "tuned") for part in ("mean", "std", "runs")
        ]
        writer.writerow(["method", "dataset", "metric", *columns, "paper", "input_differs"])
        for key in dict.fromkeys(key._replace(tuned=False) for key in cells):
            for metric in METRICS:
                row: list[Any] = [as_text(key.label), as_text(key.dataset), metric]
                for cell in (
                    cells.get(key._replace(tuned=tuned), Cell()) for tuned in (False, True)
                ):
                    row += [f"{f(metric):.2f}" if cell.runs else "" for f in (cell.mean, cell.std)]
                    row.append(len(cell.runs))
                paper = _paper(key)
                writer.writerow([*row, paper.get(metric, ""), paper.get("differs", "")])
        return text.getvalue()

    def save(
        self, folder: str | os.PathLike[str], metrics: Sequence[str] = DEFAULT_METRICS
    ) -> None:
        """Write table.md, table.tex and table.csv."""
        texts = {"md": self.markdown(metrics), "tex": self.latex(metrics), "csv": self.csv()}
        for suffix, text in texts.items():
            with replacing(Path(folder) / f"table.{suffix}") as path:
                marked = suffix == "csv" and not text.isascii()  # for spreadsheets
                path.write_text(text, encoding="utf-8-sig" if marked else "utf-8")

    def curves(self, parameter: str, metric: str = "acc") -> Curves:
        """For a sweep over a numeric setting: its value, the mean and the deviation, by series."""
        curves: Curves = {}
        for key, cell in self.cells.items():
            settings = dict(key.settings)
            if cell.runs and (value := settings.pop(parameter, None)) is not None:
                rest = key._replace(settings=tuple(settings.items()))
                series = curves.setdefault(str(rest), [])
                try:
                    series.append((float(value), cell.mean(metric), cell.std(metric)))
                except ValueError:
                    raise InputError(f"{parameter}={value} is not a number.") from None
        if not curves:
            raise InputError(f"No run has set {parameter}.")
        return {name: sorted(series) for name, series in curves.items()}

    def _comparison(self, metric: str) -> Table:
        """Methods by datasets, with parameters that were not tuned."""
        cells = {key: cell for key, cell in with_best_views(self.cells).items() if not key.tuned}
        methods = list(dict.fromkeys(key.label for key in cells))
        datasets = list(dict.fromkeys(key.dataset for key in cells))
        texts = [["–"] * (len(datasets) + 1) for _ in methods]
        means = np.full((len(methods), len(datasets) + 1), np.nan)
        for key, cell in cells.items():
            i, j = methods.index(key.label), datasets.index(key.dataset)
            texts[i][j], means[i, j] = (
                _score(cell, metric),
                cell.mean(metric) if cell.runs else np.nan,
            )
        means[:, -1] = means[:, :-1].sum(1) / max(len(datasets), 1)
        rounded = np.nan_to_num(means.round(1), nan=-np.inf)
        for i, j in np.argwhere(np.isfinite(means)):
            text = f"{means[i, j]:.1f}" if j == len(datasets) else texts[i][j]
            texts[i][j] = Best(text) if rounded[i, j] == rounded[:, j].max() else text

        caption = f"{METRICS[metric]} in percent, without tuned presets: "
        caption += f"mean ± standard deviation over {_seeds(cells)}."
        if any("best*" in method for method in methods):
            caption += " * The view was chosen with the true labels."
        rows = [[method, *row] for method, row in zip(methods, texts, strict=True)]
        return Table(caption, ["Method", *datasets, "Mean"], rows, 1)

    def _beside_the_papers(self, metrics: Sequence[str]) -> Table:
        keys = (key._replace(tuned=False) for key in self.cells if key.tuned or _paper(key))
        rows = []
        for key in sorted(set(keys)):
            cells = [self.cells.get(key._replace(tuned=tuned)) for tuned in (False, True)]
            paper = _paper(key)
            rows.append([key.label, f"{key.dataset} †" if paper.get("differs") else key.dataset])
            for metric in metrics:
                theirs = paper.get(metric)
                rows[-1] += [_score(cell, metric, theirs) for cell in cells]
                rows[-1].append("–" if theirs is None else f"{theirs:.1f}")
        parts = ("default", "tuned", "paper")
        caption = (
            "Beside the papers, with the difference in brackets. Our tuned parameters, like "
            "theirs, were chosen with the true labels. † Our features are not the paper's."
        )
        header = ["Method", "Dataset", *(f"{METRICS[m]} {part}" for m in metrics for part in parts)]
        return Table(caption, header, rows, 2)


def _paper(key: Key) -> dict[str, Any]:
    return reported().get((key.label, key.dataset), {})


def _score(cell: Cell | None, metric: str, paper: float | None = None) -> str:
    if cell is None or not cell.runs:
        return "–" if cell is None else "failed"
    text = f"{cell.mean(metric):.1f}"
    if len(cell.runs) > 1:
        text += f" ± {cell.std(metric):.1f}"
    return text if paper is None else f"{text} ({cell.mean(metric) - paper:+.1f})".replace("-", "−")


def _seeds(cells: dict[Key, Cell]) -> str:
    counts = sorted({len(cell.runs) for cell in cells.values() if cell.runs}) or [0]
    if len(counts) > 1:
        return f"{counts[0]} to {counts[-1]} seeds"
    return "1 seed" if counts == [1] else f"{counts[0]} seeds"
