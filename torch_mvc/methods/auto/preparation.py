"""Two ways to scale a view, chosen by the kind of numbers in it.

Whether a feature with a large spread matters more, or merely has a small unit, cannot be read from
a view. So one recipe keeps the features' relative sizes and the other standardises them.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.scaling import (
    inverse_document_frequency,
    scale_columns,
    squared_lengths,
    unit_rows,
    variance,
)
from torch_mvc.ops.sparse import coo_matrix, count_entries

MAX_SPARSE_SHARE = 0.2  # of non-zeros, in a view that is taken for words or links
MIN_WIDE = 16  # with fewer features, a row's length is part of what it says
MIN_EFFECTIVE = 2  # features that share the variance, for their relative sizes to mean anything
TAIL, QUANTILE_ROWS = 0.02, 2000  # the fences stand one inner range outside these quantiles
SUM_TOLERANCE = 0.01  # the variance of proportions' sums, as a share of their own


class Recipe(NamedTuple):
    """Steps that apply in this order, to fitted and to new samples."""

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
        view = _signed_root(view) if self.root else view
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
    count, wide = present.sum(), view.shape[1] >= MIN_WIDE
    if wide and count_entries(view) < MAX_SPARSE_SHARE * count * view.shape[1]:
        idf = inverse_document_frequency(view, count)
        text = Recipe("root, idf, unit length", True, True, columns=idf, unit=True)
        return [_to_unit_variance(text, view, present)]

    rows = view.to_dense()[present]
    if rows.min() >= 0 and (wide or _are_proportions(rows.double())):
        choices = [
            Recipe("root, unit length", root=True, unit=True),
            Recipe("root, z-scores", False, True, *_z_scores(rows.sqrt())),
        ]
    else:
        choices = [Recipe("z-scores", False, False, *_z_scores(rows))]
        if wide:
            choices.insert(
                0, choices[0]._replace(description="centred, unit length", columns=None, unit=True)
            )
    if wide and _effective_features(choices[-1]) < MIN_EFFECTIVE:
        del choices[0]  # a few features dwarf the rest, so their units differ
    return [_to_unit_variance(recipe, view, present) for recipe in choices]


def _are_proportions(rows: Tensor) -> bool:
    return bool(rows.sum(1).var(correction=0) < SUM_TOLERANCE * rows.var(0, correction=0).sum())


def _effective_features(z_scores: Recipe) -> float:
    """How many features of equal variance would share it out as evenly as the view's do."""
    assert z_scores.columns is not None
    variances = z_scores.columns[z_scores.columns > 0].double() ** -2
    shares = variances / variances.sum()
    return float(1 / shares.square().sum())


def _signed_root(view: Tensor) -> Tensor:
    if view.is_sparse:
        return coo_matrix(view.indices(), _signed_root(view.values()), view.shape, True)
    return view.abs().sqrt_().copysign_(view)


def _z_scores(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each column's fences, mean, and reciprocal standard deviation, or 0 if it is constant."""
    some = rows[:: 1 + len(rows) // QUANTILE_ROWS]
    count = 1 + int(TAIL * len(some))
    low, high = (some.topk(count, 0, largest).values[-1] for largest in (False, True))
    reach = (high - low).where(high > low, torch.inf)
    fences = torch.stack([low - reach, high + reach])
    rows = rows.clamp(*fences)
    low, high = rows.aminmax(dim=0)
    span = (high - low).where(high > low, 1)  # dividing by it keeps the squares in range
    shares = (rows - low) / span
    mean = shares.mean(0)
    deviation = shares.sub_(mean).square_().mean(0).sqrt()
    return fences, low + span * mean, (1 / (span * deviation)).where(high > low, 0)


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
