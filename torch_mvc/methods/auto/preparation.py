"""Two ways to scale a view, chosen by the kind of numbers in it.

Whether a feature with a large spread matters more, or merely has a small unit, cannot be read from
a view. So one recipe keeps the features' relative sizes and the other standardises them.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.linalg import eigh
from torch_mvc.ops.scaling import (
    column_counts,
    inverse_document_frequency,
    scale_columns,
    squared_lengths,
    unit_rows,
    variance,
)
from torch_mvc.ops.sparse import coo_matrix, count_entries

MAX_SPARSE_SHARE = 0.2  # of non-zeros, in a view that is taken for words or links
MIN_WIDE = 16  # with fewer features, a row's length is part of what it says
MAX_TABLE_WIDTH = 1000  # a wider view that is mostly zeros stays sparse, whatever its columns hold
TAIL, QUANTILE_ROWS = 0.02, 2000  # the fences stand one inner range outside these quantiles
LINE_ROWS = 64  # enough to see whether one direction has most of the variance
SUM_TOLERANCE = 0.01  # the variance of proportions' sums, as a share of their own


class Recipe(NamedTuple):
    """Steps that apply in this order, to fitted and to new samples. Model files rely on it too."""

    description: str
    sparse: bool = False  # zeros stay zeros, and a row of them says nothing
    root: bool = False  # so that a few large counts do not decide every distance
    fences: Tensor | None = None  # (2, features). A stray 9999 would squeeze all else into a point.
    centre: Tensor | None = None
    columns: Tensor | None = None  # a factor for each
    unit: bool = False
    mean: Tensor | None = None
    scale: float = 1  # to a total variance of 1, or 0 for a constant view

    def __call__(self, view: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
        """The scaled view, and the samples of which it says something."""
        view = view if self.sparse else view.to_dense()
        view = _map_entries(lambda x: x.abs().sqrt_().copysign_(x), view) if self.root else view
        view = view if self.fences is None else view.clamp(*self.fences.to(view))
        view = view if self.centre is None else view - self.centre
        view = view if self.columns is None else scale_columns(view, self.columns)
        view = unit_rows(view, view.dtype) if self.unit else view
        view = view if self.mean is None else view - self.mean
        present = present & (self.scale > 0)
        if self.sparse:
            return view * self.scale, present & (squared_lengths(view) > 0)
        return view * (self.scale * present[:, None].to(view)), present


def recipes(view: Tensor, present: Tensor) -> list[Recipe]:
    """The recipe that keeps relative sizes and the one that standardises, or one for both."""
    count, wide = present.sum(), view.shape[1] >= MIN_WIDE and not _is_table(view, present)
    if wide and count_entries(view) < MAX_SPARSE_SHARE * count * view.shape[1]:
        idf = inverse_document_frequency(view, count)
        text = Recipe("root, idf, unit length", True, True, columns=idf, unit=True)
        return [_to_unit_variance(text, view, present)]

    rows = view.to_dense()[present]
    root = bool(rows.min() >= 0) and (wide or _are_proportions(rows.double()))
    fences, centre, factors = _z_scores(rows.sqrt() if root else rows)
    choices = [Recipe("root, " * root + "z-scores", False, root, fences, centre, factors)]
    # Where a few features dwarf the rest, the units differ, and relative sizes mean nothing.
    one_unit = not (wide and is_dominated(factors[factors > 0].double() ** -2))
    if one_unit and root:
        choices.insert(0, Recipe("root, unit length", root=True, unit=True))
    elif one_unit and wide:
        unit = not _lies_along_a_line(rows, fences, centre)
        name = "centred" + ", unit length" * unit
        choices.insert(0, Recipe(name, fences=fences, centre=centre, unit=unit))
    return [_to_unit_variance(recipe, view, present) for recipe in choices]


def _is_table(view: Tensor, present: Tensor) -> bool:
    """Whether it has some measurements, among more columns that are dummy variables or empty."""
    if view.shape[1] > MAX_TABLE_WIDTH:
        return False
    measured = column_counts(_map_entries(lambda x: x * (x != 1), view)) > 0
    filled = column_counts(view)[measured].sum() > 0.5 * measured.sum() * present.sum()
    return bool(filled & (2 * measured.sum() <= view.shape[1]))


def _are_proportions(rows: Tensor) -> bool:
    return bool(rows.sum(1).var(correction=0) < SUM_TOLERANCE * rows.var(0, correction=0).sum())


def is_dominated(variances: Tensor) -> bool:
    """Whether they are shared out less evenly than between two equal features."""
    return bool((variances / variances.sum()).square().sum() > 1 / 2)


def _lies_along_a_line(rows: Tensor, fences: Tensor, centre: Tensor) -> bool:
    """Whether rows of unit length would keep little more than a sign."""
    some = (rows[:: 1 + len(rows) // LINE_ROWS].clamp(*fences) - centre).double()
    return is_dominated(eigh(some @ some.T)[0])


def _map_entries(function: Callable[[Tensor], Tensor], view: Tensor) -> Tensor:
    """Apply to a dense or COO matrix a function that keeps 0 at 0."""
    if view.is_sparse:
        return coo_matrix(view.indices(), function(view.values()), view.shape, True)
    return function(view)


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
    scaled, present = recipe(view, present)
    count = present.sum().clamp_min(1)
    rounding = 100 * torch.finfo(scaled.dtype).eps
    if not recipe.sparse:
        recipe = recipe._replace(mean=(mean := scaled.sum(0) / count))
        scaled, rounding = (scaled - mean) * present[:, None], rounding**2
    spread = float(variance(scaled, count))
    if spread <= rounding:
        return Recipe("constant", sparse=True, scale=0)
    return recipe._replace(scale=spread**-0.5)
