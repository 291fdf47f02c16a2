"""The prepared views as one space, in which a view counts as far as other views confirm it."""

from dataclasses import dataclass
from itertools import combinations

import torch
from torch import Tensor

from torch_mvc.errors import InputError
from torch_mvc.methods.auto.preparation import MIN_WIDE, informative, is_dominated, recipes
from torch_mvc.methods.auto.whitening import Components, components
from torch_mvc.ops.neighbours import Links, NeighbourIndex, adaptive_links
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Recipe, Scaler
from torch_mvc.ops.sparse import group_sums

MIN_NEAR, MAX_NEAR = 8, 30
# Two views that share 1 + CONFIRMED times as many neighbours as chance gives are fully trusted.
# An excess below NOISE means little, so every view is credited with that much.
CONFIRMED, NOISE = 0.5, 0.1


@dataclass(frozen=True)
class Space:
    suffix: str  # for the names of its candidates
    scaler: Scaler
    samples: Samples  # each view has a total variance of its weight
    components: Components
    neighbours: list[Links]  # within each view alone
    trust: Tensor  # (views,)

    @property
    def is_confirmed(self) -> bool:
        """Whether any two views share at least half the excess that earns full trust."""
        return bool(self.trust.max() > (CONFIRMED / 2 + NOISE) ** 2)

    @property
    def weights(self) -> Tensor:
        return self.trust / self.trust.sum()


def near_count(n_samples: int, n_clusters: int) -> int:
    """Half of an average cluster, within bounds."""
    return min(max(n_samples // (2 * n_clusters), MIN_NEAR), MAX_NEAR, max(n_samples // 2, 1))


def build_spaces(samples: Samples, n_clusters: int, dtype: torch.dtype) -> list[Space]:
    """One space for each way of scaling, or one in all if no view has two."""
    choices = [
        [_prepare(recipe, *view, n_clusters, dtype) for recipe in recipes(*view)]
        for view in samples.each_view()
    ]
    # For each space, its suffix and the position of its recipe among each view's choices.
    ways = {", relative": 0, ", standardised": -1} if max(map(len, choices)) > 1 else {"": 0}
    spaces = []
    for suffix, chosen in ways.items():
        used, alone, neighbours = map(list, zip(*(each[chosen] for each in choices), strict=True))
        present = torch.cat([each.present for each in alone], 1)
        if present.any():
            trust = view_trust(neighbours, present).to(dtype)
            views = Samples([each.views[0] for each in alone], present)
            weighted = views.map(torch.mul, (trust / trust.sum()).sqrt().tolist())
            joint = components(weighted, n_clusters)
            spaces.append(Space(suffix, Scaler(used, dtype), weighted, joint, neighbours, trust))
    if not spaces:
        raise InputError("Every view is constant or all zeros, so there is nothing to cluster.")
    return spaces


def view_trust(neighbours: list[Links], present: Tensor) -> Tensor:
    """Equal weights, but lower for a view that shares few neighbours with every other view."""
    excess = present.new_zeros(len(neighbours), dtype=torch.float32)
    columns = [each.columns.sort().values for each in neighbours]
    for u, v in combinations(range(len(columns)), 2):
        both = present[:, u] & present[:, v]
        first, second = both[columns[u]] & both[:, None], both[columns[v]] & both[:, None]
        slots = torch.searchsorted(columns[v], columns[u]).clamp_max_(columns[v].shape[1] - 1)
        shared = (first & (columns[v].gather(1, slots) == columns[u])).sum()
        # Chance must allow for how often each sample is chosen, since ties favour the same few.
        chosen = _times_chosen(columns[u], first) * _times_chosen(columns[v], second)
        chance = chosen.sum() / both.sum().clamp_min(1)
        excess[[u, v]] = excess[[u, v]].maximum((shared - chance) / chance.clamp_min(1))
    return (excess.clamp_max(CONFIRMED) + NOISE).square() * present.any(0)


def _times_chosen(columns: Tensor, counted: Tensor) -> Tensor:
    return group_sums(columns.flatten(), counted.flatten().long(), len(columns))


def _prepare(
    recipe: Recipe, view: Tensor, present: Tensor, n_clusters: int, dtype: torch.dtype
) -> tuple[Recipe, Samples, Links]:
    """The recipe, the view that it scaled, and the neighbours within that view."""
    scaled = recipe.apply(view, present, view.dtype)
    alone = points = Samples([scaled.to(dtype)], informative(recipe, scaled, present)[:, None])
    if view.shape[1] >= MIN_WIDE and recipe.scale:
        scores, whitened = components(alone, n_clusters)
        # Along a single direction, rows of unit length would keep no more than a sign.
        points = alone if is_dominated(scores.square().sum(0)) else whitened
    nearest = NeighbourIndex(points).query(near_count(len(alone), n_clusters) + 1)
    return recipe, alone, adaptive_links(nearest)
