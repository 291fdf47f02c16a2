"""Single missing values, filled in from the other features of the same sample and view."""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.gram import Grams
from torch_mvc.ops.scaling import map_entries
from torch_mvc.ops.sparse import group_sums

MAX_FACTORS = 10
MIN_NOISE = 0.1  # the share of a feature's variance that the factors never claim to explain


class Filler(NamedTuple):
    """A factor model of one view: x = mean + deviation · (loadings · z + noise), z ~ N(0, I).

    Only a dense view with gaps in the fit has factors. In any other, a gap gets the mean.
    """

    mean: Tensor  # (features,)
    deviation: Tensor | None = None
    loadings: Tensor | None = None  # (features, factors)
    bounds: Tensor | None = None  # (2, features), so that counts stay non-negative


def count_gaps(view: Tensor) -> int:
    values = view.values() if view.is_sparse else view
    return int(values.isnan().sum()) if values.sum().isnan() else 0


def fit_filler(view: Tensor, present: Tensor) -> Filler:
    n_present = present.sum()
    if view.is_sparse:
        columns, values = view.indices()[1], view.values()
        totals = group_sums(columns, values.nan_to_num(), view.shape[1])
        n_gaps = group_sums(columns, values.isnan().to(values), view.shape[1])
        return Filler(totals / (n_present - n_gaps).clamp_min(1))
    if not count_gaps(view):
        return Filler(view.sum(0) / n_present)

    rows = view[present]
    mean = rows.nanmean(0).nan_to_num()
    deviation = (rows - mean).square().nanmean(0).sqrt().nan_to_num()
    deviation = deviation.where(deviation > 0, 1)
    bounds = torch.stack(rows.where(~rows.isnan(), mean).aminmax(dim=0))
    return Filler(mean, deviation, _loadings((rows - mean) / deviation), bounds)


def fill(view: Tensor, filler: Filler) -> Tensor:
    """Replace each NaN by its expected value, given the rest of its row."""
    view = view.to(filler.mean.dtype)
    mean, deviation, loadings, bounds = filler
    if view.is_sparse and loadings is None:
        means = mean[view.indices()[1]]
        return map_entries(lambda values: values.where(~values.isnan(), means), view)
    view = view.to_dense()
    known = ~view.isnan()
    if deviation is None or loadings is None or bounds is None:
        return view.where(known, mean)

    n_factors = loadings.shape[1]
    weighted = loadings / (1 - loadings.square().sum(1, keepdim=True)).clamp_min(MIN_NOISE)
    products = (weighted[:, :, None] * loadings[:, None, :]).flatten(1)
    precision = (known.to(view) @ products).unflatten(1, (n_factors, n_factors))
    precision.diagonal(dim1=1, dim2=2).add_(1)
    factors = torch.linalg.solve(precision, ((view - mean) / deviation).nan_to_num() @ weighted)
    return view.where(known, (mean + deviation * (factors @ loadings.T)).clamp(*bounds))


def _loadings(z_scores: Tensor) -> Tensor | None:
    """Of the principal components that noise of this shape would not give (Marchenko–Pastur)."""
    (n, width), filled = z_scores.shape, z_scores.nan_to_num()
    scores = Grams([filled]).principal_components(min(MAX_FACTORS, n, width))
    variances, share = scores.square().mean(0), (~z_scores.isnan()).to(filled).mean()
    strong = variances > share * (1 + (width / n) ** 0.5) ** 2
    if not strong.any():
        return None
    axes = torch.nn.functional.normalize(filled.T @ scores[:, strong], dim=0)
    # Zeros in the gaps shrink a variance by the known share, and a covariance by its square.
    return axes * (variances[strong] - share).sqrt() / share
