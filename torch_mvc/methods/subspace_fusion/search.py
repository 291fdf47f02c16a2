"""The search for each sample's candidates."""

import torch
from torch import Tensor

from torch_mvc.ops.fit_scaler import MAX_SPARSE_SHARE
from torch_mvc.ops.neighbours import NeighbourIndex
from torch_mvc.ops.reach import in_reach
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler
from torch_mvc.ops.scaling import squared_lengths, unit_rows
from torch_mvc.ops.sparse import count_entries


def nearest_candidates(
    fitted: Samples, scaler: Scaler, count: int, centred: bool, queries: Samples | None = None
) -> tuple[Tensor, Tensor]:
    """Each query's `count` nearest fitted samples by row number, and which are allowed.

    centred: compare unit rows by their direction from the view's mean, unless they are mostly
        zeros. In images and histograms, those near the mean are otherwise everyone's nearest.
    """
    if centred:
        views = zip(scaler.recipes, fitted.each_view(), strict=True)
        centres = [_centre(*view) if recipe.unit else None for recipe, view in views]
        fitted = fitted.map(_directions, centres)
        queries = None if queries is None else queries.map(_directions, centres)
    nearest = NeighbourIndex(fitted).query(count, queries)
    columns, order = nearest.columns.sort()
    if not scaler.sized_share:
        return columns, torch.ones_like(columns, dtype=torch.bool)
    return columns, in_reach(nearest).gather(1, order)


def _centre(view: Tensor, present: Tensor) -> Tensor | None:
    """The mean row, or None for a view that is mostly zeros, which centring would fill."""
    if count_entries(view) <= MAX_SPARSE_SHARE * present.sum() * view.shape[1]:
        return None
    return view.to_dense().sum(0) / present.sum()


def _directions(view: Tensor, centre: Tensor | None) -> Tensor:
    if centre is None:
        return view
    # A constant view differs from its mean by rounding only, and has no direction.
    moved = view.to_dense() - centre
    squares = squared_lengths(view)
    has_direction = (squares > 0) & (squared_lengths(moved) > 1e-8 * squares)
    return unit_rows(moved, view.dtype).mul_(has_direction[:, None])
