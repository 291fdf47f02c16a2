"""First latent positions for samples that lack a view, taken from their nearest neighbours.

Narrow views are kept whole in R, so the views that a sample has say nothing about its other
coordinates. Left at zero, those would group the samples by what they lack.
"""

import torch
from torch import Tensor

from torch_mvc.ops.gram import Grams
from torch_mvc.ops.linalg import eigh
from torch_mvc.ops.neighbours import NeighbourIndex
from torch_mvc.ops.samples import Samples

DONORS = 5


def complete_components(components: Tensor, grams: Grams, samples: Samples) -> Tensor:
    """Add to the PCA scores what each missing view adds to those of the nearest that have it."""
    parts = (grams @ components) / components.square().sum(0)  # they sum to the scores
    completed = components.clone()
    for part, present in zip(parts, samples.present.T, strict=True):
        having, lacking = present.nonzero()[:, 0], (~present).nonzero()[:, 0]
        if len(lacking):
            completed[lacking] += _donors_mean(
                part[having], samples.take(having), samples.take(lacking)
            )
    return completed


def nearest_latents(latent: Tensor, present: Tensor, fitted: Tensor, kernels: Tensor) -> Tensor:
    """For each new sample, the mean of the fitted rows of R that look most like it in its views."""
    values, vectors = eigh(kernels)
    roots = (vectors * values.relu().sqrt()[:, None]).to(latent)  # ‖r root‖ = ‖r Pᵛᵀ‖
    everywhere = torch.ones(len(fitted), len(roots), dtype=torch.bool, device=fitted.device)
    queries = Samples(list(latent @ roots * present.T[..., None]), present)
    return _donors_mean(fitted, Samples(list(fitted @ roots), everywhere), queries)


def _donors_mean(values: Tensor, donors: Samples, queries: Samples) -> Tensor:
    return values[NeighbourIndex(donors).query(min(DONORS, len(donors)), queries).columns].mean(1)
