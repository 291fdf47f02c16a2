"""Fitting a scaler: unit-length rows everywhere, or only in the views that they suit.

Unit rows keep a sample's direction and discard its size. That suits words, histograms and images,
whose size is a nuisance. It does not suit a narrow view of measurements, nor a wide view whose
samples fall into groups by their size.
"""

import math

import torch
from torch import Tensor

from torch_mvc.ops.blocks import by_blocks
from torch_mvc.ops.gram import gram_matrix
from torch_mvc.ops.groups import MAX_ROWS, separation
from torch_mvc.ops.linalg import eigh
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import MIN_VARIANCE, Recipe, Scaler, check_not_empty, unit_recipe
from torch_mvc.ops.scaling import (
    column_counts,
    filled_part,
    log_lengths,
    squared_lengths,
    total_variance,
    unit_rows,
    variance,
)
from torch_mvc.ops.sparse import take_rows

SCALINGS = ("auto", "unit")
MIN_WIDE = 16  # with fewer features, a row's length is part of what it says
MAX_SPARSE_SHARE = 0.2  # of non-zeros, in a view that is taken for words or links
MIN_SEPARATION = 2  # groups are clear if they hold three quarters of a feature's variance
MIN_SIZE_SEPARATION = 3  # a chance gap in the long tail of a wide view's lengths can reach 2
STRAYS = 4  # so few values at either end of a feature are not a cluster
NOISE_RANK, NOISE_ROWS = 8, 256  # see `_noise_level`


def fit_scaler(
    samples: Samples, scaling: str, dtype: torch.dtype, unit_variance: bool = False
) -> tuple[Scaler, Samples]:
    """The scaler for one of `SCALINGS`, and the scaled samples.

    unit_variance: then give each view a variance of 1, except measurements, which follow the rest.
    """
    fit = unit_recipe if scaling == "unit" else _suitable_recipe
    fitted = [fit(view, present, dtype) for view, present in samples.each_view()]
    recipes, views = [recipe for recipe, _ in fitted], [view for _, view in fitted]
    check_not_empty(views)
    scales = _view_scales(recipes, Samples(views, samples.present), unit_variance)
    recipes = [each._replace(scale=each.scale * s) for each, s in zip(recipes, scales, strict=True)]
    views = [view if s == 1 else view * s for view, s in zip(views, scales, strict=True)]
    return Scaler(recipes, dtype, _sized_share(recipes, views)), Samples(views, samples.present)


def _view_scales(recipes: list[Recipe], samples: Samples, unit_variance: bool) -> list[float]:
    """A factor for each scaled view, which sets its weight beside the others."""
    views, present = samples.views, samples.present
    scales, counts = [1.0] * len(views), present.sum(0)
    measured = [v for v, recipe in enumerate(recipes) if recipe.is_measured]
    others = [v for v in range(len(views)) if v not in measured]
    if unit_variance:
        for v in others:
            scales[v] = float(variance(views[v], counts[v]).clamp_min(MIN_VARIANCE).rsqrt())
    if not measured:
        return scales

    # Measurements are in units of their noise, and all get the same factor, so a view of nothing
    # but noise is small beside one with groups. The factor gives them a mean variance of 1,
    # or less if their noise would then exceed that of every other view.
    mean_variance = sum(float(variance(views[v], counts[v])) for v in measured) / len(measured)
    level = 1 / (mean_variance or 1)
    noise_levels = [scales[v] ** 2 * _noise_level(views[v], present[:, v]) for v in others]
    if any(noise_levels):
        level = min(level, max(noise_levels))
    for v in measured:
        scales[v] = math.sqrt(level)
    return scales


def _sized_share(recipes: list[Recipe], views: list[Tensor]) -> float:
    if all(recipe.unit for recipe in recipes):
        return 0
    variances = [max(float(total_variance(view)), 0) for view in views]
    sized = sum(each for each, recipe in zip(variances, recipes, strict=True) if not recipe.unit)
    return sized / (sum(variances) or 1)


def is_mostly_zeros(view: Tensor, present: Tensor) -> bool:
    """Whether a view looks like words or links. Its layout, which varies by device, has no say."""
    counts = column_counts(view)
    return bool(counts.sum() <= MAX_SPARSE_SHARE * present.sum() * counts.count_nonzero())


def _suitable_recipe(view: Tensor, present: Tensor, dtype: torch.dtype) -> tuple[Recipe, Tensor]:
    if view.shape[1] >= MIN_WIDE:
        return _wide_recipe(view, present, dtype)
    rows = view.to_dense()[present].double()
    if _are_mixtures(rows):
        return unit_recipe(view, present, dtype)
    fences, centre, factors = noise_units(rows)
    recipe = Recipe("measurements", fences=fences, centre=centre, columns=factors)
    return recipe, recipe.apply(view, present, dtype)


def _wide_recipe(view: Tensor, present: Tensor, dtype: torch.dtype) -> tuple[Recipe, Tensor]:
    """Each row over its own length, or all over one length where the lengths fall into groups."""
    recipe, scaled = unit_recipe(view, present, dtype)
    if recipe.offset is not None:
        # One column, such as a year, may be all that swamps the view, and it must not rule it.
        filled, rows = filled_part(view)
        _, means, factors = noise_units(rows.double())
        offset, columns = means.new_zeros(view.shape[1]), means.new_ones(view.shape[1])
        offset[filled], columns[filled] = means * factors, factors
        recipe = recipe._replace(columns=columns, offset=offset)
        scaled = recipe.apply(view, present, dtype)

    if is_mostly_zeros(view, present):
        return recipe, scaled
    sized = recipe._replace(unit=False)
    logs = by_blocks(
        lambda rows, has: log_lengths(sized.apply(rows, has, view.dtype)), view, present
    )
    logs = logs[logs.isfinite()]
    if _length_separation(logs) < MIN_SIZE_SEPARATION:
        return recipe, scaled
    log_mean_square = float((2 * logs).logsumexp(0)) - math.log(len(logs))
    recipe = sized._replace(scale=math.exp(-log_mean_square / 2))
    return recipe, recipe.apply(view, present, dtype)


def _are_mixtures(rows: Tensor) -> bool:
    """Whether a narrow view holds amounts whose groups show in their ratios, not in their sizes."""
    if rows.shape[1] == 1 or rows.min() < 0:
        return False
    ratios = unit_rows(rows, rows.dtype)
    if ratios.var(0, correction=0).sum() < MIN_VARIANCE:
        return False
    if 2 * len(ratios.amax(1).unique()) < min(len(rows), MAX_ROWS):
        return False  # dummies and small counts have few ratios, which only look like groups
    # Plain ratios of unrelated, skewed features pile up at both ends. Their logarithms do not.
    log_ratios = (rows + rows[rows > 0].median() / 10).log()
    log_ratios -= log_ratios.mean(1, keepdim=True)
    sizes, shares = (separation(_fenced(each)).log().mean() for each in (rows, log_ratios))
    logs = log_lengths(rows)
    if _length_separation(logs[logs.isfinite()]) >= MIN_SEPARATION:
        return False
    return bool(shares - sizes > math.log(MIN_SEPARATION) / 2)


def _length_separation(logs: Tensor) -> float:
    return float(separation(_fenced(logs[:, None]))) if len(logs) else 1


def noise_units(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each column's bounds, its mean, and the reciprocal of its deviation within its groups.

    Z-scores would shrink exactly the features that show groups. A column of two values is scaled
    to a range of 1, so that a rare one does not stand out, and a constant column to nothing.
    """
    rows = _fenced(rows)
    low, high = rows.aminmax(dim=0)
    span = (high - low).where(high > low, 1)  # dividing by it keeps the squares in range
    shares = (rows - low) / span
    graded = shares.frac().amax(0) > 0
    deviation = (shares.std(0, correction=0) / separation(shares)).where(graded, 1)
    factors = (1 / (span * deviation)).where(high > low, 0)
    return torch.stack([low, high]), low + span * shares.mean(0), factors


def _fenced(rows: Tensor) -> Tensor:
    """Keep strays such as 9999 within half the range of the other values of their column."""
    count = 1 + min(STRAYS, len(rows) // 20)
    low, high = (rows.topk(count, 0, largest).values[-1] for largest in (False, True))
    reach = ((high - low) / 2).where(high > low, torch.inf)
    return rows.clamp(low - reach, high + reach)


def _noise_level(view: Tensor, present: Tensor) -> float:
    """The variance along a principal axis that comes after those which hold a view's structure."""
    rows = present.nonzero()[:, 0]
    gram = gram_matrix(take_rows(view, rows[:: 1 + len(rows) // NOISE_ROWS])).double()
    gram -= gram.mean(0)
    variances = eigh(gram - gram.mean(1, keepdim=True))[0].flip(0) / len(gram)
    if variances[0] < 1e-6 * squared_lengths(view).max():
        return 0  # a constant view
    return float(variances[:NOISE_RANK].min().maximum(variances[0] / 100))
