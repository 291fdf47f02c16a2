"""Centred principal components of several views together, and their whitening."""

import torch
from torch import Tensor

from torch_mvc.ops.fit_scaler import MIN_WIDE
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.linalg import eigh
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import unit_rows

MIN_RANK, RANK_PER_CLUSTER = 40, 4
EXACT_RANKS = 12  # with more samples than this many times the rank, iterating is faster
MIN_DIMENSIONS = 2.5  # below this, nothing is whitened
MIN_FLOOR = 1e-3  # as a share of the first component's variance


def count_components(n_samples: int, n_clusters: int) -> int:
    return min(max(RANK_PER_CLUSTER * n_clusters, MIN_RANK), max(n_samples // 2, n_clusters))


def components(samples: Samples, n_clusters: int) -> Tensor:
    """The (n, rank) scores of the leading components, in descending order of variance."""
    rank = count_components(len(samples), n_clusters)
    grams = Grams(samples.views, may_store=len(samples) < EXACT_RANKS * rank)
    scores = grams.principal_components(rank + len(samples.views))
    # Centring would make sparse views dense, so each view's mean is regressed out of the scores.
    present = samples.present.double()
    means = torch.linalg.pinv(present.T @ present, hermitian=True) @ (present.T @ scores.double())
    scores -= (present @ means).to(scores)
    return scores @ eigh(scores.T @ scores)[1].flip(1)[:, :rank]


def count_dimensions(scores: Tensor) -> float:
    """How many components share the variance, in effect: the participation ratio."""
    variances = scores.square().sum(0).clamp_min(torch.finfo(scores.dtype).eps)
    return float(variances.sum().square() / variances.square().sum())


def whiten(scores: Tensor, present: Tensor, n_clusters: int) -> Samples | None:
    """Unit rows in which the first k components have about equal variance.

    A strong direction, such as the lighting of a face, then no longer decides which samples are
    near. Clusters span at most k directions, so weaker ones are mostly noise and stay weak.
    Returns None for samples that span few dimensions, where a row's length is part of what it says.
    """
    variances = scores.square().sum(0).clamp_min(torch.finfo(scores.dtype).eps)
    if len(variances) < MIN_WIDE or count_dimensions(scores) < MIN_DIMENSIONS:
        return None
    floor = variances[: n_clusters + 1][-1] + MIN_FLOOR * variances[0]
    whitened = scores * (variances + floor).rsqrt() * present[:, None]
    return Samples([unit_rows(whitened, scores.dtype)], present[:, None])
