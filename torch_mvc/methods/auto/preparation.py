"""Two ways to scale a view, chosen by the kind of numbers in it.

Whether a feature with a large spread matters more, or merely has a small unit, cannot be read from
a view. So one recipe keeps the features' relative sizes and the other standardises them.
"""

import os
import torch
from torch_mvc.methods.auto.counts import *
from torch import Tensor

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

MEASUREMENTS = "measurements"
MAX_SPARSE_SHARE = 0.2  # of non-zeros, in a view that is taken for words or links
MIN_WIDE = 16  # with fewer features, a row's length is part of what it says
MAX_TABLE_WIDTH = 1000  # a wider view that is mostly zeros stays sparse, whatever its columns hold
TAIL, QUANTILE_ROWS = 0.02, 2000  # the fences stand one inner range outside these quantiles
LINE_ROWS = 64  # enough to see whether one direction has most of the variance
SUM_TOLERANCE = 0.01  # the variance of proportions' sums, as a share of their own


def recipes(view: Tensor, present: Tensor) -> list[Recipe]:
    """The recipe that keeps relative sizes and the one that standardises, or one for both."""
    count, wide = present.sum(), view.shape[1] >= MIN_WIDE and not _is_table(view, present)
    if wide and count_entries(view) < MAX_SPARSE_SHARE * count * view.shape[1]:
        idf = inverse_document_frequency(view, count)
        text = Recipe("root, idf, unit length", sparse=True, root=True, columns=idf, unit=True)
        choices = [text, log_of_depth(view)] if are_counts(view) and os.environ.get("RNA") else [text]
        return [_to_unit_variance(recipe, view, present) for recipe in choices]

    rows = view.to_dense()[present]
    if (unit := log_unit(rows)) is not None:
        logs = (rows / unit).log1p()
        fences, centre, factors = _z_scores(logs)
        choices = [Recipe("log, z-scores", log_unit=unit, fences=fences, centre=centre, columns=factors)]
        if wide or (view.shape[1] > 2 and are_counts(rows)):
            choices.insert(0, Recipe("log-ratios", log_unit=unit, ratios=True))
        return [_to_unit_variance(recipe, view, present) for recipe in choices]
    root = bool(rows.min() >= 0) and (wide or _are_proportions(rows.double()))
    if not wide and not root and os.environ.get("NU","1")=="1":
        from torch_mvc.ops.fit_scaler import _noise_units
        fences, centre, factors = _noise_units(rows.double())
        return [_to_unit_variance(Recipe(MEASUREMENTS, fences=fences, centre=centre, columns=factors), view, present)]
    fences, centre, factors = _z_scores(rows.sqrt() if root else rows)
    name = "root, z-scores" if root else "z-scores"
    choices = [Recipe(name, root=root, fences=fences, centre=centre, columns=factors)]
    # Where a few features dwarf the rest, the units differ, and relative sizes mean nothing.
    one_unit = not (wide and is_dominated(factors[factors > 0].double() ** -2))
    if one_unit and root:
        choices.insert(0, Recipe("root, unit length", root=True, unit=True))
    elif one_unit and wide:
        unit = not _lies_along_a_line(rows, fences, centre)
        name = "centred, unit length" if unit else "centred"
        choices.insert(0, Recipe(name, fences=fences, centre=centre, unit=unit))
    return [_to_unit_variance(recipe, view, present) for recipe in choices]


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


def is_dominated(variances: Tensor) -> bool:
    """Whether one or two features have most of the variance."""
    return bool((variances / variances.sum()).square().sum() > 1 / 2)


def _lies_along_a_line(rows: Tensor, fences: Tensor, centre: Tensor) -> bool:
    """Whether one direction has most of the variance. Unit rows would then keep only a sign."""
    some = (rows[:: 1 + len(rows) // LINE_ROWS].clamp(*fences) - centre).double()
    return is_dominated(eigh(some @ some.T)[0])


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
        return Recipe("constant", sparse=True, scale=0)
    return recipe._replace(scale=spread**-0.5)
