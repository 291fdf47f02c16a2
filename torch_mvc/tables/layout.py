"""Cells laid out as methods by datasets, and the tables of scores and of costs that follow."""

from collections.abc import Sequence

import numpy as np

from torch_mvc.metrics import METRICS
from torch_mvc.tables.cells import Cell, Key
from torch_mvc.tables.formats import Best, Name, Second, Table
from torch_mvc.tables.names import dataset_name, in_words, method_name

MAX_PAGE_ROWS = 44


class Layout:
    """cells[i][j] is method i on dataset j, or None. Conditions that all share are only stated."""

    def __init__(self, cells: dict[Key, Cell]) -> None:
        sets = [set(key.conditions) for key in cells]
        self.shared = tuple(sorted(set.intersection(*sets))) if sets else ()
        names, paths = [name for name, _ in self.shared], {key.dataset for key in cells}
        places = {
            (method_name(key, cell), dataset_name(key.without(*names), paths)): cell
            for key, cell in cells.items()
        }
        self.methods = list(dict.fromkeys(method for method, _ in places))
        self.datasets = list(dict.fromkeys(dataset for _, dataset in places))
        self.n_sources = len(paths)  # datasets, not counting their variants
        self.cells = [[places.get((m, d)) for d in self.datasets] for m in self.methods]
        self._done = [cell for cell in cells.values() if cell.runs]

    def means(self, metric: str) -> np.ndarray:
        """(methods, datasets) in percent, and NaN where there is no score."""
        rows = [[c.mean(metric) if c and c.runs else np.nan for c in row] for row in self.cells]
        return np.array(rows).reshape(len(self.methods), len(self.datasets))

    def scores(self, metric: str) -> Table:
        means = self.means(metric)
        means = np.c_[means, means.sum(1) / max(len(self.datasets), 1)]
        texts = [
            [*(score_text(cell, metric) for cell in row), "–" if np.isnan(mean) else f"{mean:.1f}"]
            for row, mean in zip(self.cells, means[:, -1], strict=True)
        ]
        for j, column in enumerate(means.T):
            shown = np.array([float(f"{mean:.1f}") for mean in column])  # those that look equal tie
            levels = np.unique(shown[~np.isnan(shown)])[::-1]
            for style, level in zip((Best, Second), levels, strict=False):
                for i in np.flatnonzero(shown == level):
                    texts[i][j] = style(texts[i][j])
        rows = [[method, *row] for method, row in zip(self.methods, texts, strict=True)]
        header = ["Method", *self.datasets, "Mean"]
        return Table(self._caption([metric]), header, rows, 1, metric)

    def joined_scores(self, metrics: Sequence[str]) -> list[Table]:
        """Several metrics in one table, a block for each, as far as they fit on a page."""
        size, tables = max(MAX_PAGE_ROWS // max(len(self.methods), 1), 1), []
        for first in range(0, len(metrics), size):
            some, rows = metrics[first : first + size], []
            for metric in some:
                block = self.scores(metric).rows
                rows += [[METRICS[metric] if i == 0 else "", *row] for i, row in enumerate(block)]
            caption = self._caption(some, " The best is in bold, and the second underlined.")
            header, label = ["Metric", "Method", *self.datasets, "Mean"], "-".join(some)
            tables.append(Table(caption, header, rows, 2, label, len(self.methods)))
        return tables

    def costs(self) -> Table:
        rows = [[m, *map(_cost_text, row)] for m, row in zip(self.methods, self.cells, strict=True)]
        caption = f"Seconds for a fit{self._conditions()}, and in brackets the MB that it adds at "
        caption += "its peak. Medians over the seeds."
        is_timed = any(cell.seconds for cell in self._done)
        return Table(caption, ["Method", *self.datasets], rows if is_timed else [], 1, "costs")

    def _caption(self, metrics: Sequence[str], marks: str = "") -> str:
        *others, last = (METRICS[metric] for metric in metrics)
        caption = f"{', '.join(others)} and {last}" if others else last
        caption += f" in percent{self._conditions()}, without tuned presets{self._seeds()}.{marks}"
        if any("best*" in method for method in self.methods):
            caption += " * The view was chosen with the true labels."
        if any(cell.is_filled for cell in self._done):
            caption += " ‡ The method needs complete views, and got column means in the gaps."
        return caption

    def _seeds(self) -> str:
        counts = sorted({len(cell.runs) for cell in self._done})
        if counts in ([], [1]):
            return ", for one seed" if counts else ""
        span = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
        return f": mean ± standard deviation over {span} seeds"

    def _conditions(self) -> str:
        return f" with {in_words(self.shared)}" if self.shared else ""


def score_text(cell: Cell | None, metric: str, beside: float | None = None) -> str:
    """beside: a score to give the difference from."""
    if cell is None or not cell.runs:
        return "–" if cell is None else "failed"
    text = f"{cell.mean(metric):.1f}"
    if len(cell.runs) > 1:
        text += f" ± {cell.std(metric):.1f}"
    if beside is not None:
        text += f" ({cell.mean(metric) - beside:+.1f})"
    return text.replace("-", "−") + (" ‡" if cell.is_filled else "")


def marked(name: Name, mark: str) -> Name:
    return Name(f"{name} {mark}", f"{name.proper} {mark}")


def _cost_text(cell: Cell | None) -> str:
    seconds, megabytes = cell.cost() if cell else (None, None)
    if seconds is None:
        return "–"
    decimals = sum(seconds < limit for limit in (1, 10, 100))
    text = f"{seconds:.{decimals}f}"
    return text if megabytes is None else f"{text} ({megabytes:.0f})"
