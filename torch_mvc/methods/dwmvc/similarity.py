"""Gaussian similarities exp(−‖x_i − x_j‖² / 2σ²) between scaled samples.

Squared distances are averaged over the given views, and a row of zeros counts as missing. Both
forms return a COO matrix with a column for each sample of `views`, and a row for each of those or,
if they are given, for each of the `queries`.
"""

import torch
from torch import Tensor

from torch_mvc.ops.blocks import random_rows
from torch_mvc.ops.gram import gram_blocks, joint_product, principal_axes
from torch_mvc.ops.neighbours import TIE, Links, Nearest, NeighbourIndex
from torch_mvc.ops.neighbours.reduction import (
    ROWS_PER_COMPONENT,
    SEARCH_COMPONENTS,
    suit_components,
)
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import squared_lengths, total_variance
from torch_mvc.ops.sparse import in_layout_of

SCALE_NEIGHBOUR = 7


def dense_similarity(
    views: list[Tensor], sigma: float | None, queries: list[Tensor] | None = None
) -> Tensor:
    """Between all pairs. By default σ² is a tenth of the mean squared distance."""
    spreads = [float(total_variance(view)) for view in views]
    n_varying = sum(spread != 0 for spread in spreads)
    mean_distance = 2 * sum(spreads) / max(n_varying, 1)
    variance = max(mean_distance / 10, TIE) if sigma is None else sigma**2
    fitted, asked = _samples(views), _samples(queries or views).map(in_layout_of, views)
    distances = torch.zeros(len(asked), len(fitted), dtype=views[0].dtype, device=views[0].device)
    for (view, has), (rows, row_has) in zip(fitted.each_view(), asked.each_view(), strict=True):
        squares, row_squares = squared_lengths(view), squared_lengths(rows)[:, None]
        for block, products in gram_blocks(view, rows):
            products.mul_(-2).add_(squares).add_(row_squares[block])
            distances[block] += products.mul_(has).mul_(row_has[block, None])
    shared = asked.present.to(distances) @ fitted.present.to(distances).T
    distances.div_(shared).masked_fill_(shared == 0, torch.inf)
    return distances.masked_fill_(distances < TIE, 0).div_(-2 * variance).exp_().to_sparse_coo()


def neighbour_similarity(
    views: list[Tensor], sigma: float | None, n_neighbors: int, queries: list[Tensor] | None = None
) -> Tensor:
    """From each sample to its `n_neighbors` nearest others."""
    n_samples = len(views[0])
    count = min(max(n_neighbors + 1, SCALE_NEIGHBOUR), n_samples)
    fitted, asked = _samples(views), None if queries is None else _samples(queries)
    if sigma is None and len(views) == 1 and suit_components(fitted):
        fitted, asked = _in_components(fitted, asked)
    nearest = NeighbourIndex(fitted).query(count, asked)
    return gaussian_links(nearest, sigma, min(n_neighbors, count - 1)).matrix(n_samples)


def gaussian_links(nearest: Nearest, sigma: float | None, count: int) -> Links:
    """Links to the first `count` neighbours. By default σ is half the distance to the 7th.

    Those that tie with the next neighbour are all left out, so the order of the rows has no say.
    """
    distances = nearest.distances
    scale = distances[:, :SCALE_NEIGHBOUR].nan_to_num(posinf=0).amax(1, keepdim=True)
    variance = (scale / 4).clamp_min(TIE) if sigma is None else sigma**2
    kept = distances < distances[:, count, None] - TIE
    return Links(nearest.columns, (distances / (-2 * variance)).exp_().mul_(kept))


def _in_components(fitted: Samples, asked: Samples | None) -> tuple[Samples, Samples | None]:
    """The axes are the same in every call, so new samples need no record of them."""
    having, generator = fitted.present.nonzero()[:, 0], torch.Generator().manual_seed(0)
    rows = random_rows(
        len(having), ROWS_PER_COMPONENT * SEARCH_COMPONENTS, generator, having.device
    )
    axes = principal_axes(fitted.take(having[rows]).views[0], SEARCH_COMPONENTS)

    def project(samples: Samples) -> Samples:
        return Samples([joint_product(samples.views, axes)], samples.present)

    return project(fitted), None if asked is None else project(asked)


def _samples(views: list[Tensor]) -> Samples:
    return Samples(views, torch.stack([squared_lengths(view) > 0 for view in views], 1))
