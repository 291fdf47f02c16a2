"""What DWMVC counts in each view, and the views in which it compares samples."""

import math

import torch
from torch import Tensor

from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Recipe

# In units of a feature's noise. Without it, a coin toss would hold a whole bit of information.
MARGIN = 3


def contents_and_points(
    samples: Samples, scaled: Samples, recipes: list[Recipe]
) -> tuple[list[Tensor], list[Tensor]]:
    """Each view's counts for eq. (6), and its points for the similarity of eq. (7).

    A view that had to be standardised holds no counts, so its scaled values stand in for them.
    """
    contents, points = list(samples.views), list(scaled.views)
    for v, recipe in enumerate(recipes):
        if recipe.is_measured:
            points[v] = _soft_bins(points[v], samples.present[:, v], recipe)
        if recipe.columns is not None:
            contents[v] = points[v]
    return contents, points


def _soft_bins(scaled: Tensor, present: Tensor, recipe: Recipe) -> Tensor:
    """Two bins for each feature: its distances from just below and from just above its range.

    All rows then have the same total, so p(y|x) says where a sample lies. Distances are kept.
    """
    assert recipe.fences is not None
    low, high = recipe.apply(recipe.fences, present.new_ones(2), scaled.dtype)
    margin = MARGIN * recipe.scale * (high > low).to(scaled)
    bins = torch.cat([scaled - low + margin, high + margin - scaled], 1)
    return bins.relu_() * (present[:, None] / math.sqrt(2))
