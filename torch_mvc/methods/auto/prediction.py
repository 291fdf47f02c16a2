"""Labels for new samples, from two classifiers of the fitted clusters."""

from collections.abc import Sequence

import torch
from torch import Tensor

from torch_mvc.methods.auto.preparation import Recipe
from torch_mvc.methods.auto.space import Space, near_count
from torch_mvc.ops.neighbours import find_nearest
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.sparse import CompressedRows, for_products, in_layout_of
from torch_mvc.ops.whitening import MIN_FLOOR

SAME = 1e-5  # below this squared distance, a new sample is a fitted one's twin


def scale_like(
    fitted: Samples, recipes: Sequence[Recipe], weights: Tensor, samples: Samples
) -> Samples:
    """New samples in the space of the fitted ones."""
    scaled = [recipe(*view) for recipe, view in zip(recipes, samples.each_view(), strict=True)]
    views, present = zip(*scaled, strict=True)
    samples = Samples([view.to(weights) for view in views], torch.stack(present, 1))
    return samples.map(in_layout_of, fitted.views).map(torch.mul, weights.sqrt().tolist())


def regression(space: Space, members: Tensor) -> tuple[list[Tensor], Tensor]:
    """Ridge regression of the (n, k) memberships on the principal components.

    Returns (features, k) slopes for each view, and the (views, k) mean of each view's part.
    """
    fitted, scores = space.samples, space.components.scores
    variances = scores.square().sum(0)[:, None]
    ridge = (MIN_FLOOR * variances[0]).clamp_min(torch.finfo(scores.dtype).eps)
    coefficients = scores @ (scores.T @ members / (variances + ridge).square())
    slopes = [for_products(view.t()) @ coefficients for view in fitted.views]
    return slopes, _parts(fitted, slopes).sum(1) / fitted.present.sum(0).clamp_min(1)[:, None]


def linear_votes(queries: Samples, slopes: list[Tensor], means: Tensor) -> Tensor:
    """How far each cluster's membership lies above its mean: (queries, k)."""
    return _parts(queries, slopes).sum(0) - queries.present.to(means) @ means


def neighbour_votes(queries: Samples, fitted: Samples, weights: Tensor, members: Tensor) -> Tensor:
    """Each cluster's share of the neighbours: (queries, k). A fitted twin outvotes all else."""
    nearest = find_nearest(fitted, near_count(*members.shape), queries, weights)
    distances = nearest.distances[:, :-1]
    links = torch.nn.functional.normalize(nearest.link_weights() / (distances + SAME), p=1)
    links = links.where(distances > SAME, links / SAME)
    return CompressedRows.from_slots(nearest.columns, links) @ members


def _parts(samples: Samples, slopes: list[Tensor]) -> Tensor:
    pairs = zip(samples.views, slopes, strict=True)
    return torch.stack([for_products(view) @ slope for view, slope in pairs])
