"""All results as one CSV file, with the numbers in columns of their own."""

import csv
import io
from typing import Any

from torch_mvc.metrics import METRICS
from torch_mvc.output.spreadsheet import as_text
from torch_mvc.tables.cells import Cell, Key, short_name
from torch_mvc.tables.papers import paper_of
from torch_mvc.tables.winners import grid_winners, with_best_views

KINDS = ("default", "tuned")


def as_csv(cells: dict[Key, Cell]) -> str:
    """A row for each method, dataset and metric. Of a grid search, only the best point has one."""
    plain = {key: cell for key, cell in cells.items() if not key.searched}
    rows = plain | with_best_views(plain)
    for best in grid_winners(cells).values():
        mark = ("grid", " ".join(map(short_name, best.searched)))
        rows[best._replace(settings=(*best.settings, mark), tuned=True, searched=())] = cells[best]
    seeds = sorted({seed for cell in rows.values() for seed in cell.runs})

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    header = ["method", "dataset", "metric"]
    header += [f"{kind}_{part}" for kind in KINDS for part in ("mean", "std", "runs")]
    header += ["paper", "input_differs", "mean_filled"]
    header += [f"{kind}_{part}" for kind in KINDS for part in ("seconds", "peak_mb")]
    writer.writerow(header + [f"{kind}_seed_{seed}" for kind in KINDS for seed in seeds])
    for key in dict.fromkeys(key._replace(tuned=False) for key in rows):
        pair, paper = (
            [rows.get(key._replace(tuned=t), Cell()) for t in (False, True)],
            paper_of(key),
        )
        for metric in METRICS:
            row: list[Any] = [as_text(key.label), as_text(key.column), metric]
            for cell in pair:
                row += [f"{f(metric):.2f}" if cell.runs else "" for f in (cell.mean, cell.std)]
                row.append(len(cell.runs))
            row += [paper.get(metric, ""), paper.get("differs", "")]
            row.append(any(cell.is_filled for cell in pair))
            row += ["" if x is None else f"{x:.3f}" for cell in pair for x in cell.cost()]
            scores = (cell.runs.get(seed) for cell in pair for seed in seeds)
            writer.writerow(row + [f"{100 * each[metric]:.4f}" if each else "" for each in scores])
    return text.getvalue()
