"""One view as it is scaled, with its principal components and its own nearest neighbours."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from torch_mvc.methods.auto.preparation import informative
from torch_mvc.methods.auto.whitening import components, whiten
from torch_mvc.ops.fit_scaler import MIN_WIDE, noise_units
from torch_mvc.ops.neighbours import TIE, Nearest, NeighbourIndex
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Recipe
from torch_mvc.ops.scaling import column_totals
from torch_mvc.ops.sparse import for_products

MIN_NEAR, MAX_NEAR = 8, 30


class View(NamedTuple):
    recipe: Recipe
    scaled: Tensor  # dense or COO, with a total variance of 1
    present: Tensor  # (n,), the samples that it describes
    scores: Tensor  # dense and centred: the components of a wide view, or a narrow one itself
    nearest: Nearest
    credit: float  # how far it is believed if no other view confirms it, from 0 to 1

    @property
    def is_categories(self) -> bool:
        """Whether most samples equal their nearest few in this view."""
        is_tied = self.nearest.first(MIN_NEAR).distances[self.present, -1] <= TIE
        return bool(2 * is_tied.sum() > len(is_tied))


def near_count(n_samples: int, n_clusters: int) -> int:
    """Half of an average cluster, within bounds."""
    return min(max(n_samples // (2 * n_clusters), MIN_NEAR), MAX_NEAR, max(n_samples // 2, 1))


def prepare_view(
    recipe: Recipe, view: Tensor, present: Tensor, n_clusters: int, dtype: torch.dtype
) -> View:
    scaled = recipe.apply(view, present, view.dtype)
    present, scaled = informative(recipe, scaled, present), scaled.to(dtype)
    credit = 1.0
    if not recipe.scale:
        scores = torch.zeros(len(view), 1, dtype=dtype, device=view.device)
    elif view.shape[1] < MIN_WIDE:
        scores, credit = scaled, _narrow_credit(scaled[present].double())
    else:
        scores = components(Samples([scaled], present[:, None]), n_clusters)
        # Text keeps all of its words, since a rare word that two documents share says much.
        is_text = recipe.sparse and recipe.depth is None
        if scores.shape[1] < scaled.shape[1] and not is_text:
            recipe = _with_axes(recipe, scaled, present, scores)
            scaled = recipe.project(scaled)
    return View(
        recipe, scaled, present, scores, own_neighbours(scores, present, n_clusters), credit
    )


def own_neighbours(scores: Tensor, present: Tensor, n_clusters: int) -> Nearest:
    points = whiten(scores, present, n_clusters) or Samples([scores], present[:, None])
    return NeighbourIndex(points).query(near_count(len(scores), n_clusters) + 1)


def _narrow_credit(rows: Tensor) -> float:
    """A few features of noise look like a smooth map, so each feature earns only a part.

    It counts by its variance in units of its noise, which is far above 1 if it shows groups.
    """
    variances = rows.var(0, correction=0) * noise_units(rows)[2].square()
    return min(float(variances.sum()) / MIN_WIDE, 1)


def _with_axes(recipe: Recipe, scaled: Tensor, present: Tensor, scores: Tensor) -> Recipe:
    """The recipe that goes on to these components, and gives them a total variance of 1."""
    axes = normalize(for_products(scaled.t()) @ scores, dim=0)
    axes *= (present.sum() / scores.square().sum()).sqrt()
    return recipe._replace(axes=axes, origin=column_totals(scaled) @ axes / present.sum())
