"""Gaussian similarities exp(−‖x_i − x_j‖² / 2σ²) between unit-length samples.

A row of zeros is similar to nothing. Both forms return a COO matrix with a column for each sample
of `view`, and a row for each of those or, if they are given, for each of the `queries`.
"""

import torch
from torch import Tensor

from torch_mvc.ops.gram import gram_blocks
from torch_mvc.ops.neighbours import Links, Nearest, NeighbourIndex
from torch_mvc.ops.neighbours.links import TIE
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import squared_lengths, total_variance
from torch_mvc.ops.sparse import in_layout_of

SCALE_NEIGHBOUR = 7


def dense_similarity(view: Tensor, sigma: float | None, queries: Tensor | None = None) -> Tensor:
    """Between all pairs. By default σ² is a tenth of the mean squared distance."""
    mean_distance = 2 * float(total_variance(view))
    variance = max(mean_distance / 10, TIE) if sigma is None else sigma**2
    queries = view if queries is None else in_layout_of(queries, view)
    distances = torch.cat([2 - 2 * cosines for _, cosines in gram_blocks(view, queries)])
    similarity = distances.masked_fill_(distances < TIE, 0).div_(-2 * variance).exp_()
    return similarity.mul_(_samples(queries).present).mul_(_samples(view).present.T).to_sparse_coo()


def neighbour_similarity(
    view: Tensor, sigma: float | None, n_neighbors: int, queries: Tensor | None = None
) -> Tensor:
    """From each sample to its `n_neighbors` nearest others."""
    count = min(max(n_neighbors + 1, SCALE_NEIGHBOUR), len(view))
    index = NeighbourIndex(_samples(view))
    nearest = index.query(count, None if queries is None else _samples(queries))
    return gaussian_links(nearest, sigma, min(n_neighbors, count - 1)).matrix(len(view))


def gaussian_links(nearest: Nearest, sigma: float | None, count: int) -> Links:
    """Links to the first `count` neighbours. By default σ is half the distance to the 7th.

    Those that tie with the next neighbour are all left out, so the order of the rows has no say.
    """
    distances = nearest.distances
    scale = distances[:, :SCALE_NEIGHBOUR].nan_to_num(posinf=0).amax(1, keepdim=True)
    variance = (scale / 4).clamp_min(TIE) if sigma is None else sigma**2
    kept = distances < distances[:, count, None] - TIE
    return Links(nearest.columns, (distances / (-2 * variance)).exp_().mul_(kept))


def _samples(view: Tensor) -> Samples:
    """A row of zeros counts as missing."""
    return Samples([view], squared_lengths(view)[:, None] > 0)
