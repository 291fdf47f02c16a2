"""Counts and other amounts whose noise grows with their size, such as RNA and proteins."""

import torch
from torch import Tensor

from torch_mvc.ops.scaler import Recipe
from torch_mvc.ops.scaling import column_totals, map_entries, row_totals, scale_rows

N_VARIABLE = 2000  # the features of wide counts that are kept
MIN_SKEW = 0.75  # of the roots of a typical column, beyond which logarithms are tried
SKEW_ROWS = 500


def are_counts(view: Tensor) -> bool:
    """Whether the values are not negative, and mostly whole, but not only 0 and 1.

    Values that were filled into gaps are not whole.
    """
    values = view.values() if view.is_sparse else view[view != 0]
    if not len(values) or values.min() < 0 or values.max() <= 1:
        return False
    return bool(2 * values.frac().count_nonzero() < len(values))


def log_of_depth(view: Tensor) -> Recipe:
    """For wide counts: equal totals, logarithms, and the features that vary most beyond Poisson."""
    totals = row_totals(view)
    depth = float(totals[totals > 0].median())
    factors = (depth / totals).nan_to_num(posinf=0)
    level = scale_rows(view, factors)
    n, sums = totals.count_nonzero(), column_totals(level)
    dispersion = column_totals(map_entries(torch.square, level)) / sums - sums / n
    ranked = dispersion.nan_to_num(-1).argsort(descending=True, stable=True)
    kept = ranked[:N_VARIABLE].sort().values
    name = "equal depth, log, variable features"
    return Recipe(name, sparse=True, depth=depth, log_unit=1, kept=kept)


def log_unit(rows: Tensor) -> float | None:
    """The c of log(1 + x/c), if that makes the columns more symmetric than a root does."""
    some = rows[:: 1 + len(rows) // SKEW_ROWS].double()
    if rows.min() < 0 or not some.any():
        return None
    positive = some[some > 0]
    unit = positive.kthvalue(1 + len(positive) // 100).values
    roots, logs = _skew(some.sqrt()), _skew((some / unit).log1p())
    return float(unit) if roots > MIN_SKEW and logs.abs() < 0.75 * roots else None


def _skew(columns: Tensor) -> Tensor:
    centred = columns - columns.mean(0)
    return (centred.pow(3).mean(0) / centred.square().mean(0) ** 1.5).nanmedian()
