"""Centred principal components of several views together, and their whitening."""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.gram import Grams
from torch_mvc.ops.linalg import eigh
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import unit_rows

MIN_RANK, RANK_PER_CLUSTER = 40, 4
EXACT_RANKS = 12  # with more samples than this many times the rank, iterating is faster
MIN_FLOOR = 1e-3  # as a share of the first component's variance


class Components(NamedTuple):
    scores: Tensor  # (n, rank), in descending order of variance
    whitened: Samples  # as one view of unit rows


def components(samples: Samples, n_clusters: int) -> Components:
    """The leading components, and a copy in which the first k have about equal variance.

    In that copy, a strong direction such as the lighting of a face no longer decides which samples
    are near. Clusters span at most k directions, so weaker ones are mostly noise and stay weak.
    """
    rank = min(max(RANK_PER_CLUSTER * n_clusters, MIN_RANK), max(len(samples) // 2, n_clusters))
    grams = Grams(samples.views, may_store=len(samples) < EXACT_RANKS * rank)
    scores = grams.principal_components(rank + len(samples.views))
    # Centring would make sparse views dense, so each view's mean is regressed out of the scores.
    present = samples.present.double()
    means = torch.linalg.pinv(present.T @ present, hermitian=True) @ (present.T @ scores.double())
    scores -= (present @ means).to(scores)
    variances, rotation = (part.flip(-1)[..., :rank] for part in eigh(scores.T @ scores))
    scores, variances = scores @ rotation, variances.clamp_min(torch.finfo(scores.dtype).eps)

    floor = variances[: n_clusters + 1][-1] + MIN_FLOOR * variances[0]
    has_any = samples.present.any(1, keepdim=True)
    whitened = unit_rows(scores * (variances + floor).rsqrt() * has_any, scores.dtype)
    return Components(scores, Samples([whitened], has_any))
