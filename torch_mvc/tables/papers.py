"""The scores that the papers report, and the tables of all that was tuned on the true labels."""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from torch_mvc.metrics import METRICS
from torch_mvc.tables.cells import Cell, Key, by_value, spelled
from torch_mvc.tables.formats import Name, Table
from torch_mvc.tables.layout import marked, score_text
from torch_mvc.tables.names import dataset_name, in_words, method_name
from torch_mvc.tables.winners import grid_winners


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


def paper_of(key: Key) -> dict[str, Any]:
    return reported().get((key.label, key.without("shuffle").column), {})


def beside_the_papers(cells: dict[Key, Cell], metrics: Sequence[str]) -> Table:
    """Default and preset scores, for the cells that have a preset or a paper."""
    keys = {
        key._replace(tuned=False): cell for key, cell in cells.items() if key.tuned or paper_of(key)
    }
    rows, paths = [], {key.dataset for key in cells}
    for key in sorted(
        keys, key=lambda k: (k.method, by_value(k.settings), k.dataset, by_value(k.conditions))
    ):
        pair = [cells.get(key._replace(tuned=tuned)) for tuned in (False, True)]
        paper, dataset = paper_of(key), dataset_name(key, paths)
        row: list[str] = [
            method_name(key, keys[key]),
            marked(dataset, "†") if paper.get("differs") else dataset,
        ]
        for metric in metrics:
            theirs = paper.get(metric)
            row += [score_text(cell, metric, theirs) for cell in pair]
            row.append("–" if theirs is None else f"{theirs:.1f}")
        rows.append(row)
    parts = ("default", "tuned", "paper")
    caption = (
        "Beside the papers, with the difference in brackets. Our tuned parameters, like "
        "theirs, were chosen with the true labels. † Our features are not the paper's."
    )
    header = ["Method", "Dataset", *(f"{METRICS[m]} {part}" for m in metrics for part in parts)]
    return Table(caption, header, rows, 2, "papers")


def grid_table(cells: dict[Key, Cell], metrics: Sequence[str]) -> Table:
    rows, paths = [], {key.dataset for key in cells}
    for search, best in grid_winners(cells).items():
        chosen = tuple(pair for pair in best.settings if pair[0] in best.searched)
        default = cells.get(search._replace(searched=()))
        row: list[str] = [method_name(search, cells[best]), dataset_name(search, paths)]
        row.append(Name(spelled(chosen), in_words(chosen)) if cells[best].runs else "–")
        rows.append(row + [score_text(c, m) for m in metrics for c in (default, cells[best])])
    caption = (
        "Tuned on the true labels: the point of each grid with the best mean ACC, in percent. "
        "It was chosen and scored on the same runs, so it is not comparable with untuned scores."
    )
    scores = (f"{METRICS[m]} {part}" for m in metrics for part in ("default", "tuned"))
    return Table(caption, ["Method", "Dataset", "Best settings", *scores], rows, 3, "grid")
