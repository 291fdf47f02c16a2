"""The samples that stand for a large dataset in its fit.

A random choice would lose a small cluster. So the samples that are least like the rest are all
taken, and count for less in return.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.auto.preparation import recipes
from torch_mvc.ops.blocks import concatenated, random_rows
from torch_mvc.ops.neighbours import NeighbourIndex
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Recipe, Scaler

PILOT_ROWS, REFERENCE_ROWS, REFERENCE_RANK = 1024, 128, 3
UNUSUAL_SHARE = 0.05  # of the landmarks


class Landmarks(NamedTuple):
    rows: Tensor  # in ascending order
    weights: Tensor  # in proportion to the samples that each stands for, and at most 1


def choose_landmarks(
    samples: Samples, count: int, dtype: torch.dtype, generator: torch.Generator
) -> Landmarks:
    n, device, n_unusual = len(samples), samples.present.device, int(UNUSUAL_SHARE * count)
    ranked = _remoteness(samples, dtype, generator).argsort(descending=True, stable=True)
    usual = ranked[n_unusual + random_rows(n - n_unusual, count - n_unusual, generator, device)]
    rows, order = torch.cat([ranked[:n_unusual], usual]).sort()
    weights = torch.ones(count, dtype=dtype, device=device)
    return Landmarks(rows, weights.masked_fill_(order < n_unusual, len(usual) / (n - n_unusual)))


def _remoteness(samples: Samples, dtype: torch.dtype, generator: torch.Generator) -> Tensor:
    """Each sample's distance from a few random ones.

    It is that to the third nearest, because one of a small cluster may be among them by chance.
    """
    device = samples.present.device
    pilot = samples.take(random_rows(len(samples), PILOT_ROWS, generator, device))
    chosen = (recipes(*view)[0] for view in pilot.each_view())
    # A view that is constant in the pilot is taken as it is, so that its rare values stand out.
    scaler = Scaler([each if each.scale else Recipe(sparse=True) for each in chosen], dtype)
    reference = scaler(pilot.take(random_rows(len(pilot), REFERENCE_ROWS, generator, device)))
    blocks = (NeighbourIndex(reference).query(REFERENCE_RANK, scaler(b)) for b in samples.blocks())
    return concatenated((each.distances[:, -1] for each in blocks), len(samples))
