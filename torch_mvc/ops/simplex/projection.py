"""Projection onto the simplex."""

import math

import torch
from torch import Tensor


def project_simplex(rows: Tensor, gains: Tensor) -> Tensor:
    """For each row y solve  min Σ_j z_j²/g_j − 2 y_j z_j  on the simplex: z = g (y + t)₊.

    With gains g of 1, that is the nearest point of the simplex. A gain of 0 keeps a weight at 0.
    """
    # Start from the t at which the largest weight is 1. From there, each of Newton's steps on t
    # shrinks the support, until it is that of the solution.
    scores = rows - rows.masked_fill(gains == 0, -torch.inf).amax(1, keepdim=True)
    scores += (1 / gains - scores).amin(1, keepdim=True)
    size, support = math.inf, scores.relu().mul_(gains).sign_()
    while (new_size := int(support.count_nonzero())) < size:
        size, slopes = new_size, support.mul_(gains)
        excess = (slopes * scores).sum(1, keepdim=True) - 1
        scores -= excess / slopes.sum(1, keepdim=True)
        support = scores.relu().mul_(gains).sign_()
    return clip_and_normalise(scores.mul_(gains))


def clip_and_normalise(signed: Tensor) -> Tensor:
    """Drop the negative weights and scale the rest to sum to 1."""
    weights = signed.relu()
    return weights.div_(weights.sum(1, keepdim=True))
