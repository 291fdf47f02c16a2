"""Whether methods differ over several datasets, by the tests that Demšar (JMLR 2006) advises."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from torch_mvc.errors import InputError
from torch_mvc.metrics import METRICS
from torch_mvc.tables.formats import Best, Table
from torch_mvc.tables.layout import Layout

FEWEST_DATASETS = 6  # on fewer, no two-sided Wilcoxon test reaches 0.05


class Ranks(NamedTuple):
    """Of the methods that have a score on every dataset. The tests are two-sided."""

    reference: str
    mean_ranks: dict[str, float]  # 1 is the best
    friedman: float | None  # the p-value, for three methods or more
    wilcoxon_holm: dict[str, float]  # each other method's adjusted p-value, against the reference


def rank(layout: Layout, metric: str, reference: str | None = None) -> Ranks | None:
    """reference: by default the first method. None if there is too little to compare."""
    if reference is not None and reference not in layout.methods:
        raise InputError(
            f"The reference must be one of {', '.join(layout.methods)}, not {reference!r}."
        )
    scores = _complete_rows(layout, metric)
    reference = reference or next(iter(scores), None)
    if len(scores) < 2 or layout.n_sources < 2 or reference not in scores:
        return None
    table = np.array(list(scores.values()))
    means = stats.rankdata(-table, axis=0).mean(1).tolist()
    friedman = None
    if len(scores) > 2:
        all_tie = (table == table[0]).all()
        friedman = 1.0 if all_tie else float(stats.friedmanchisquare(*table).pvalue)
    others = [name for name in scores if name != reference]
    adjusted = holm(np.array([_wilcoxon(scores[reference] - scores[name]) for name in others]))
    p_values = dict(zip(others, adjusted.tolist(), strict=True))
    return Ranks(reference, dict(zip(scores, means, strict=True)), friedman, p_values)


def holm(p_values: np.ndarray) -> np.ndarray:
    order, adjusted = p_values.argsort(), np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def rank_table(layout: Layout, metric: str, reference: str | None) -> Table:
    header, label = ["Method", "Mean rank", "Better / tied / worse", "p"], f"ranks-{metric}"
    if (ranks := rank(layout, metric, reference)) is None:
        return Table("", header, [], 1, label)
    scores, rows = _complete_rows(layout, metric), []
    for name, mean in sorted(ranks.mean_ranks.items(), key=lambda pair: pair[1]):
        signs = np.sign(scores[name] - scores[ranks.reference])
        record = " / ".join(str((signs == sign).sum()) for sign in (1, 0, -1))
        tests = ["reference", "–"]
        if name != ranks.reference:
            tests = [record, _p_text(ranks.wilcoxon_holm[name])]
        style = Best if mean == min(ranks.mean_ranks.values()) else str
        rows.append([name, style(f"{mean:.2f}"), *tests])

    caption = f"Mean ranks by {METRICS[metric]} over {len(layout.datasets)} datasets. "
    if ranks.friedman is not None:
        caption += f"Friedman's test gives the p-value {_p_text(ranks.friedman)}. "
    caption += "Each method is held against the reference by Wilcoxon's signed-rank test, with "
    caption += "Holm's correction."
    if len(layout.datasets) < FEWEST_DATASETS:
        caption += f" On fewer than {FEWEST_DATASETS} datasets, it cannot reach 0.05."
    if layout.n_sources < len(layout.datasets):
        caption += " Some datasets are variants of one, so the p-values are too small."
    if len(scores) < len(layout.methods):
        caption += " Methods that lack a score are left out."
    return Table(caption, header, rows, 1, label)


def _complete_rows(layout: Layout, metric: str) -> dict[str, np.ndarray]:
    rows = zip(layout.methods, layout.means(metric).round(9), strict=True)  # equal but for rounding
    return {name: row for name, row in rows if not np.isnan(row).any()}


def _wilcoxon(differences: np.ndarray) -> float:
    return float(stats.wilcoxon(differences.round(9)).pvalue) if differences.any() else 1.0


def _p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
