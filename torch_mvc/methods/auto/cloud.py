"""Samples without clusters to compare with: one even cloud with the covariance of the views."""

import torch

from torch_mvc.methods.auto.space import Space, join_views
from torch_mvc.methods.auto.view import own_neighbours
from torch_mvc.ops.linalg import seeded_normal
from torch_mvc.ops.scaling import unit_rows


def clouds_like(spaces: list[Space], n_clusters: int) -> list[Space]:
    """The same spaces, after a random rotation that mixes all samples into each."""
    views = {id(view): view for space in spaces for view in space.views}  # spaces share some
    scores = torch.cat([view.scores for view in views.values()], 1)
    lengths = scores.norm(dim=1, keepdim=True)  # a few far outliers must not stretch the cloud
    scores = scores * (lengths.quantile(0.98) / lengths).clamp_max(1).nan_to_num(1)
    factor = torch.linalg.qr(scores, mode="r").R
    # Of all shapes with one mode, a uniform one is the easiest to cut.
    draws = seeded_normal((len(scores), len(factor)), scores).div_(2**0.5).erf_()
    rotation = torch.linalg.qr(draws).Q
    mixed = (rotation @ factor).split([view.scores.shape[1] for view in views.values()], 1)
    for (key, view), part in zip(views.items(), mixed, strict=True):
        if view.recipe.unit and view.recipe.centre is not None:
            part = unit_rows(part, part.dtype)  # which alone gives a long cloud two poles
        part = part * view.present[:, None]
        part *= (view.present.sum() / part.square().sum()).sqrt().nan_to_num(0)
        nearest = own_neighbours(part, view.present, n_clusters)
        views[key] = view._replace(scaled=part, scores=part, nearest=nearest)
    return [
        join_views([views[id(view)] for view in space.views], space.trust, n_clusters)
        for space in spaces
    ]
