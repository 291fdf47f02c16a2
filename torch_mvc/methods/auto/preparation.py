"""Two ways to scale a view, chosen by the kind of numbers in it.

Whether a feature with a large spread matters more, or merely has a small unit, cannot be read from
a view. So one recipe keeps the features' relative sizes and the other standardises them.
"""

import torch
from torch import Tensor

from torch_mvc.methods.auto import counts
from torch_mvc.ops.fit_scaler import MAX_SPARSE_SHARE, MIN_WIDE, noise_units
from torch_mvc.ops.linalg import eigh
from torch_mvc.ops.scaler import Recipe
from torch_mvc.ops.scaling import (
    column_counts,
    inverse_document_frequency,
    map_entries,
    squared_lengths,
    variance,
)
from torch_mvc.ops.sparse import count_entries

MAX_TABLE_WIDTH = 1000  # a wider view that is mostly zeros stays sparse, whatever its columns hold
TAIL, QUANTILE_ROWS = 0.02, 2000  # the fences stand one inner range outside these quantiles
LINE_ROWS = 64  # enough to see whether one direction has most of the variance
SUM_TOLERANCE = 0.01  # the variance of proportions' sums, as a share of their own
CONSTANT = Recipe("constant", sparse=True, scale=0)


def recipes(view: Tensor, present: Tensor) -> list[Recipe]:
    """The recipe that keeps relative sizes and the one that standardises, or one for both."""
    if not present.any():  # a subset of the samples may lack a rare view
        return [CONSTANT]
    wide = view.shape[1] >= MIN_WIDE and not _is_table(view, present)
    if wide and count_entries(view) < MAX_SPARSE_SHARE * present.sum() * view.shape[1]:
        choices = _for_mostly_zeros(view, present)
    else:
        rows = view.to_dense()[present]
        choices = _for_skewed_amounts(rows, wide) or _for_other_numbers(rows, wide)
    return [_to_unit_variance(recipe, view, present) for recipe in choices]


def _for_mostly_zeros(view: Tensor, present: Tensor) -> list[Recipe]:
    idf = inverse_document_frequency(view, present.sum())
    text = Recipe("root, idf, unit length", sparse=True, root=True, columns=idf, unit=True)
    if depth := counts.depth_if_deep(view):
        used = column_counts(view).nonzero()[:, 0]  # hashed features leave millions empty
        return [
            text._replace(depth=depth, kept=used, columns=idf[used]),
            counts.variable_logs(view, depth),
        ]
    return [text]


def _for_skewed_amounts(rows: Tensor, wide: bool) -> list[Recipe]:
    if (unit := counts.log_unit(rows)) is None:
        return []
    fences, centre, factors = _z_scores((rows / unit).log1p())
    logs = Recipe("log, z-scores", log_unit=unit, fences=fences, centre=centre, columns=factors)
    if rows.shape[1] > counts.N_VARIABLE and (depth := counts.depth_if_deep(rows)):
        return [counts.variable_logs(rows, depth), logs]
    if wide or (rows.shape[1] > 2 and counts.are_counts(rows)):
        return [Recipe("log-ratios", log_unit=unit, ratios=True), logs]
    return [logs]


def _for_other_numbers(rows: Tensor, wide: bool) -> list[Recipe]:
    root = bool(rows.min() >= 0) and (wide or _are_proportions(rows.double()))
    if not wide and not root:
        fences, centre, factors = noise_units(rows.double())
        return [Recipe("measurements", fences=fences, centre=centre, columns=factors)]
    fences, centre, factors = _z_scores(rows.sqrt() if root else rows)
    name = "root, z-scores" if root else "z-scores"
    standardised = Recipe(name, root=root, fences=fences, centre=centre, columns=factors)
    # Where a few features dwarf the rest, the units differ, and relative sizes mean nothing.
    if wide and _is_dominated(factors[factors > 0].double() ** -2):
        return [standardised]
    if root:
        return [Recipe("root, unit length", root=True, unit=True), standardised]
    unit = not _lies_along_a_line(rows, fences, centre)
    name = "centred, unit length" if unit else "centred"
    return [Recipe(name, fences=fences, centre=centre, unit=unit), standardised]


def informative(recipe: Recipe, scaled: Tensor, present: Tensor) -> Tensor:
    """The samples that a view describes: none if it is constant, and no document without words."""
    present = present & (recipe.scale > 0)
    return present & (squared_lengths(scaled) > 0) if recipe.sparse else present


def _is_table(view: Tensor, present: Tensor) -> bool:
    """Whether a view is a few measurements beside more columns that are dummies or empty."""
    if view.shape[1] > MAX_TABLE_WIDTH:
        return False
    measured = column_counts(map_entries(lambda x: x * (x != 1), view)) > 0
    filled = column_counts(view)[measured].sum() > 0.5 * measured.sum() * present.sum()
    return bool(filled & (2 * measured.sum() <= view.shape[1]))


def _are_proportions(rows: Tensor) -> bool:
    return bool(rows.sum(1).var(correction=0) < SUM_TOLERANCE * rows.var(0, correction=0).sum())


def _is_dominated(variances: Tensor) -> bool:
    """Whether one or two features have most of the variance."""
    return bool((variances / variances.sum()).square().sum() > 1 / 2)


def _lies_along_a_line(rows: Tensor, fences: Tensor, centre: Tensor) -> bool:
    """Whether one direction has most of the variance. Unit rows would then keep only a sign."""
    some = (rows[:: 1 + len(rows) // LINE_ROWS].clamp(*fences) - centre).double()
    return _is_dominated(eigh(some @ some.T)[0])


def _z_scores(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each column's fences, mean, and reciprocal standard deviation, or 0 if it is constant.

    A column of two values is scaled to a range of 1 instead. Another category then costs as much
    as one measurement does on average, however many dummy variables spell it out.
    """
    some = rows[:: 1 + len(rows) // QUANTILE_ROWS]
    count = 1 + int(TAIL * len(some))
    low, high = (some.topk(count, 0, largest).values[-1] for largest in (False, True))
    reach = (high - low).where(high > low, torch.inf)
    rows = rows.clamp(low - reach, high + reach)
    low, high = rows.aminmax(dim=0)
    span = (high - low).where(high > low, 1)  # dividing by it keeps the squares in range
    shares = (rows - low) / span
    mean, graded = shares.mean(0), shares.frac().amax(0) > 0
    deviation = shares.sub_(mean).square_().mean(0).sqrt().where(graded, 1)
    factors = (1 / (span * deviation)).where(high > low, 0)
    return torch.stack([low, high]), low + span * mean, factors


def _to_unit_variance(recipe: Recipe, view: Tensor, present: Tensor) -> Recipe:
    scaled = recipe.apply(view, present, view.dtype)
    present = informative(recipe, scaled, present)
    count = present.sum().clamp_min(1)
    rounding = 100 * torch.finfo(scaled.dtype).eps
    if not recipe.sparse:
        mean = scaled.sum(0) / count
        recipe = recipe._replace(mean=mean)
        scaled, rounding = (scaled - mean) * present[:, None], rounding**2
    spread = float(variance(scaled, count))
    if spread <= rounding:
        return CONSTANT
    return recipe._replace(scale=spread**-0.5)
