"""Counts and other amounts whose noise grows with their size, such as RNA and proteins."""

import torch
from torch import Tensor

from torch_mvc.ops.scaler import Recipe
from torch_mvc.ops.scaling import column_counts, column_totals, map_entries, row_totals, scale_rows

N_VARIABLE = 2000  # the features of wide counts that are kept
MIN_SKEW = 0.75  # of the roots of a typical column, beyond which logarithms are tried
SKEW_ROWS, SKEW_COLUMNS = 500, 128
BIN_FEATURES = 500
MIN_DEPTH, MIN_SAMPLES = 400, 3


def are_counts(view: Tensor) -> bool:
    """Whether the values are not negative, and mostly whole, but not only 0 and 1.

    Values that were filled into gaps are not whole.
    """
    values = view.values() if view.is_sparse else view[view != 0]
    if not len(values) or values.min() < 0 or values.max() <= 1:
        return False
    return bool(2 * values.frac().count_nonzero() < len(values))


def depth_if_deep(view: Tensor) -> float | None:
    """The median total of a row, for counts as deep as those of sequencing. Texts have fewer."""
    totals = row_totals(view)
    depth = float(totals[totals > 0].median())
    return depth if depth >= MIN_DEPTH and are_counts(view) else None


def variable_logs(view: Tensor, depth: float) -> Recipe:
    """Equal totals, logarithms, and the features that vary more than others of their mean."""
    totals = row_totals(view)
    level = scale_rows(view, (depth / totals).nan_to_num(posinf=0))
    sums = column_totals(level)
    squares = column_totals(map_entries(torch.square, level))
    dispersion = squares / sums - sums / totals.count_nonzero()
    # A feature of a few samples is dispersed by chance.
    seen = ((column_counts(view) >= MIN_SAMPLES) & (dispersion > 0)).nonzero()[:, 0]
    seen = seen[sums[seen].argsort(stable=True)]
    bins = dispersion[seen].log().tensor_split(1 + len(seen) // BIN_FEATURES)
    excess = torch.cat([(each - each.mean()) / each.std(correction=0) for each in bins])
    ranked = excess.nan_to_num(0).argsort(descending=True, stable=True)
    kept = seen[ranked[:N_VARIABLE]].sort().values
    if len(seen) <= N_VARIABLE:
        kept = sums.nonzero()[:, 0]
    name = "equal depth, log, variable features"
    return Recipe(name, sparse=True, depth=depth, log_unit=1, kept=kept)


def log_unit(rows: Tensor) -> float | None:
    """The c of log(1 + x/c), if that makes the columns more symmetric than a root does."""
    some = rows[:: 1 + len(rows) // SKEW_ROWS, :: 1 + rows.shape[1] // SKEW_COLUMNS].double()
    if rows.min() < 0 or not some.any():
        return None
    positive = some[some > 0]
    unit = positive.kthvalue(1 + len(positive) // 100).values
    roots, logs = _skew(some.sqrt()), _skew((some / unit).log1p())
    return float(unit) if roots > MIN_SKEW and logs.abs() < 0.75 * roots else None


def _skew(columns: Tensor) -> Tensor:
    centred = columns - columns.mean(0)
    return (centred.pow(3).mean(0) / centred.square().mean(0) ** 1.5).nanmedian()
