"""Labels for new samples, from two classifiers of the fitted clusters."""

import torch
from torch import Tensor

from torch_mvc.methods.auto.preparation import informative
from torch_mvc.methods.auto.space import Space
from torch_mvc.methods.auto.view import near_count
from torch_mvc.methods.auto.whitening import MIN_FLOOR
from torch_mvc.ops.neighbours import TIE, Links, NeighbourIndex, adaptive_links
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler
from torch_mvc.ops.sparse import for_products


def best_space(spaces: list[Space], labels: Tensor) -> Space:
    """The space in whose views most neighbours are in their sample's cluster."""

    def agreement(space: Space) -> float:
        shares = [
            (labels[view.nearest.columns] == labels[:, None])[view.present].float().mean()
            for view in space.views
        ]
        return float(torch.stack(shares).nan_to_num().to(space.weights) @ space.weights)

    return max(spaces, key=agreement)


def scale_like_fitted(scaler: Scaler, weights: Tensor, samples: Samples) -> Samples:
    """New samples in the space of the fitted ones."""
    scaled = scaler(samples)
    pairs = zip(scaler.recipes, scaled.each_view(), strict=True)
    present = torch.stack([informative(recipe, *view) for recipe, view in pairs], 1)
    return Samples(scaled.views, present).map(torch.mul, weights.sqrt().tolist())


def regression(space: Space, members: Tensor) -> tuple[list[Tensor], Tensor]:
    """Ridge regression of the (n, k) memberships on the principal components.

    Returns (features, k) slopes for each view, and the (views, k) mean of each view's part.
    """
    fitted, scores = space.samples, space.scores
    variances = scores.square().sum(0)[:, None]
    ridge = (MIN_FLOOR * variances[0]).clamp_min(torch.finfo(scores.dtype).eps)
    coefficients = scores @ (scores.T @ members / (variances + ridge).square())
    slopes = [for_products(view.t()) @ coefficients for view in fitted.views]
    return slopes, _parts(fitted, slopes).sum(1) / fitted.present.sum(0).clamp_min(1)[:, None]


def linear_votes(queries: Samples, slopes: list[Tensor], means: Tensor) -> Tensor:
    """How far each cluster's membership lies above its mean: (queries, k)."""
    return _parts(queries, slopes).sum(0) - queries.present.to(means) @ means


def neighbour_links(queries: Samples, fitted: Samples, weights: Tensor, n_clusters: int) -> Links:
    """Each neighbour's share of a query's vote. An equal sample outvotes the rest."""
    count = near_count(len(fitted), n_clusters) + 1
    nearest = NeighbourIndex(fitted, weights).query(count, queries)
    links, distances = adaptive_links(nearest), nearest.distances[:, :-1]
    votes = torch.nn.functional.normalize(links.weights / (distances + TIE), p=1)
    return links._replace(weights=votes.where(distances > TIE, votes / TIE))


def _parts(samples: Samples, slopes: list[Tensor]) -> Tensor:
    pairs = zip(samples.views, slopes, strict=True)
    return torch.stack([for_products(view) @ slope for view, slope in pairs])
