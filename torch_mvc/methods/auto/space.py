"""The prepared views as one space, in which a view counts as far as other views confirm it."""

from dataclasses import dataclass
from itertools import combinations

import torch
from torch import Tensor

from torch_mvc.errors import InputError
from torch_mvc.methods.auto.preparation import recipes
from torch_mvc.methods.auto.view import View, prepare_view
from torch_mvc.methods.auto.whitening import components, whiten
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler
from torch_mvc.ops.sparse import group_sums

# Two views that share 1 + CONFIRMED times as many neighbours as chance gives are fully trusted.
# An excess below NOISE means little, so a view is credited with up to that much on its own.
CONFIRMED, NOISE = 0.5, 0.1


@dataclass(frozen=True)
class Space:
    views: list[View]
    trust: Tensor  # (views,)
    samples: Samples  # each view has a total variance of its weight
    scores: Tensor  # (n, rank), the principal components of all views together
    whitened: Samples | None  # see `whiten`

    @property
    def is_confirmed(self) -> bool:
        """Whether any two views share at least half the excess that earns full trust."""
        return bool(self.trust.max() > (CONFIRMED / 2 + NOISE) ** 2)

    @property
    def weights(self) -> Tensor:
        return self.trust / self.trust.sum()

    @property
    def scaler(self) -> Scaler:
        return Scaler([view.recipe for view in self.views], self.trust.dtype)


def build_spaces(samples: Samples, n_clusters: int, dtype: torch.dtype) -> list[Space]:
    """One space for each way of scaling, or one in all if no view has two."""
    choices = [
        [prepare_view(recipe, *view, n_clusters, dtype) for recipe in recipes(*view)]
        for view in samples.each_view()
    ]
    ways = [0, -1] if max(map(len, choices)) > 1 else [0]
    chosen = [[each[way] for each in choices] for way in ways]
    usable = [views for views in chosen if any(view.present.any() for view in views)]
    if not usable:
        raise InputError("Every view is constant or all zeros, so there is nothing to cluster.")
    return [join_views(views, view_trust(views).to(dtype), n_clusters) for views in usable]


def are_unrelated(spaces: list[Space]) -> bool:
    """Whether there are several views, and none confirms another."""
    n_views = int(spaces[-1].trust.count_nonzero())
    return n_views > 1 and not any(space.is_confirmed for space in spaces)


def join_views(views: list[View], trust: Tensor, n_clusters: int) -> Space:
    present = torch.stack([view.present for view in views], 1)
    samples = Samples([view.scaled for view in views], present)
    samples = samples.map(torch.mul, (trust / trust.sum()).sqrt().tolist())
    scores = components(samples, n_clusters)
    return Space(views, trust, samples, scores, whiten(scores, present.any(1), n_clusters))


def view_trust(views: list[View]) -> Tensor:
    """Equal weights, but lower for a view that shares few neighbours with every other view."""
    excess = views[0].present.new_zeros(len(views), dtype=torch.float32)
    columns = [view.nearest.columns[:, :-1].sort().values for view in views]
    for u, v in combinations(range(len(views)), 2):
        both = views[u].present & views[v].present
        first, second = both[columns[u]] & both[:, None], both[columns[v]] & both[:, None]
        slots = torch.searchsorted(columns[v], columns[u]).clamp_max_(columns[v].shape[1] - 1)
        shared = (first & (columns[v].gather(1, slots) == columns[u])).sum()
        # Chance must allow for how often each sample is chosen, since ties favour the same few.
        chosen = _times_chosen(columns[u], first) * _times_chosen(columns[v], second)
        chance = chosen.sum() / both.sum().clamp_min(1)
        beyond_luck = shared - chance - 3 * chance.sqrt()
        excess[[u, v]] = excess[[u, v]].maximum(beyond_luck / chance.clamp_min(1))
    credit = NOISE * excess.new_tensor([view.credit for view in views]).sqrt()
    is_used = torch.stack([view.present.any() for view in views])
    return (excess.clamp_max(CONFIRMED) + credit).square() * is_used


def _times_chosen(columns: Tensor, counted: Tensor) -> Tensor:
    return group_sums(columns.flatten(), counted.flatten().long(), len(columns))
