"""The usual test of each kind of annotation against the clusters."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

# Random tables for a permutation test: as many as hold MAX_CELLS cells in all, within these bounds.
MIN_DRAWS, MAX_DRAWS, MAX_CELLS = 999, 19_999, 10**7
BATCH_CELLS = 10**6


class Outcome(NamedTuple):
    test: str
    statistic: float
    p_value: float
    effect: float  # from 0 to 1


def compare_numbers(values: np.ndarray, groups: np.ndarray) -> Outcome:
    """Kruskal and Wallis's test. The effect is ε, the root of the ranks' explained variance."""
    ends = np.unique(groups, return_counts=True)[1].cumsum()
    statistic, p_value = stats.kruskal(*np.split(values[groups.argsort()], ends[:-1]))
    effect = np.sqrt(max(statistic, 0) / (len(values) - 1))
    return Outcome("Kruskal-Wallis", float(statistic), float(p_value), float(effect))


def compare_categories(counts: np.ndarray) -> Outcome:
    """Pearson's test of a table without empty rows or columns. The effect is Cramér's V."""
    statistic, p_value, _, expected = stats.chi2_contingency(counts, correction=False)
    effect = np.sqrt(statistic / (counts.sum() * (min(counts.shape) - 1)))
    test = "chi-squared"
    if expected.min() < 1 or (expected < 5).mean() > 0.2:  # Cochran's rule
        if counts.shape == (2, 2):
            test, p_value = "Fisher's exact", stats.fisher_exact(counts).pvalue
        else:
            test, p_value = "chi-squared by permutation", _by_permutation(counts, expected)
    return Outcome(test, float(statistic), float(p_value), float(effect))


def _by_permutation(counts: np.ndarray, expected: np.ndarray) -> float:
    """The share of tables with these margins that are as uneven, counting the observed one."""
    n_draws = int(np.clip(MAX_CELLS // counts.size, MIN_DRAWS, MAX_DRAWS))
    tables = stats.random_table(counts.sum(1), counts.sum(0), seed=np.random.default_rng(0))
    weights, batch = 1 / expected.ravel(), max(BATCH_CELLS // counts.size, 1)
    # With fixed margins, Pearson's statistic is this sum less a constant. Ties must not round down.
    threshold, n_uneven = counts.ravel() ** 2 @ weights * (1 - 1e-12), 0
    for done in range(0, n_draws, batch):
        drawn = tables.rvs(min(batch, n_draws - done)).reshape(-1, counts.size)
        n_uneven += int(np.count_nonzero(drawn**2 @ weights >= threshold))
    p_value = (n_uneven + 1) / (n_draws + 1)
    if n_uneven:
        return p_value
    # The draws resolve nothing smaller, but the exact test of the fullest cell may.
    row, column = np.unravel_index(special.rel_entr(counts, expected).argmax(), counts.shape)
    return min(p_value, enrichment(counts, row, column))


def enrichment(counts: np.ndarray, row: int | np.intp, column: int | np.intp) -> float:
    """The chance of so high a count in one cell, times the number of cells (Bonferroni)."""
    margins = counts.sum(), counts[row].sum(), counts[:, column].sum()
    return float(stats.hypergeom.sf(counts[row, column] - 1, *margins) * counts.size)
