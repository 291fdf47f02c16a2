"""Which views, each on its own, hold which clusters together."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torch_mvc.explain.clusters import as_clusters
from torch_mvc.explain.views import View, read_views, working_device
from torch_mvc.methods.auto.preparation import recipes
from torch_mvc.methods.auto.view import prepare_view
from torch_mvc.methods.base import gaps
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.methods.base.torch_settings import plain_torch

N_NEIGHBOURS = 8
MAX_SAMPLES, MIN_PER_CLUSTER = 4000, 20


def view_support(
    views: Any, labels: Any, *, present: Any = None, device: str | torch.device | None = None
) -> pd.DataFrame:
    """A row for each cluster and a column for each view: near 0 by chance, and at most 1.

    Each view is scaled as AutoMVC would scale it. The support is the share of the members' nearest
    neighbours in that view that are members too, less that share for the other samples. It is NaN
    if fewer than two members, or none of the rest, have the view. The arguments are those of
    `markers`.
    """
    found, ids = read_views(views, present)
    clusters = as_clusters(labels, len(found[0].present), ids, "the views")
    clusters.check_several()
    k, device = len(clusters.names), working_device(device, labels)
    with plain_torch(device):
        columns = {view.name: _of_view(view, clusters.codes, k, device) for view in found}
    return pd.DataFrame(columns, clusters.names).rename_axis(columns="view")


def _of_view(view: View, codes: np.ndarray, k: int, device: torch.device) -> np.ndarray:
    rows = _subset(np.flatnonzero(view.present & (codes >= 0)), codes, k)
    sizes = np.bincount(codes[rows], minlength=k)
    is_defined = (sizes > 1) & (sizes < len(rows))
    best = np.zeros(k)
    if is_defined.any():
        samples = as_samples([view.matrix[rows]], device, names=[str(view.name)])
        ((matrix, present),) = samples.each_view()
        if gaps.count_gaps(matrix):
            matrix = gaps.fill(matrix, gaps.fit_filler(matrix, present))
        # A view may have two scalings, and a constant one has none that describes anything.
        ways = (
            prepare_view(r, matrix, present, k, torch.float32) for r in recipes(matrix, present)
        )
        supports = [
            _support(way.nearest.columns, way.nearest.distances, way.present, codes[rows], sizes)
            for way in ways
            if way.recipe.scale
        ]
        best = max(supports, key=lambda each: each[is_defined].sum(), default=best)
    return np.where(is_defined, best, np.nan)


def _subset(rows: np.ndarray, codes: np.ndarray, k: int) -> np.ndarray:
    """Thin the largest clusters. The order is random, so that ties favour no cluster."""
    rows = np.random.default_rng(0).permutation(rows)
    place = pd.Series(rows).groupby(codes[rows]).cumcount().to_numpy()
    if len(rows) <= MAX_SAMPLES:
        return rows
    return rows[place < max(np.sort(place)[MAX_SAMPLES], MIN_PER_CLUSTER)]


def _support(
    columns: Tensor, distances: Tensor, described: Tensor, codes: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """columns, distances: (n, neighbours), nearest first. described: (n,), who has neighbours."""
    is_link = (distances.isfinite() & described[:, None] & described[columns]).numpy(force=True)
    ends = codes[columns.numpy(force=True)]
    # A small cluster could not fill all the places, so only as many count as it can fill.
    places = np.clip(sizes - 1, 1, min(N_NEIGHBOURS, ends.shape[1]))
    is_link &= np.arange(ends.shape[1]) < places[ends]
    is_inside = ends == codes[:, None]
    inside = np.bincount(ends[is_link & is_inside], minlength=len(sizes))
    outside = np.bincount(ends[is_link & ~is_inside], minlength=len(sizes))
    return (inside / sizes.clip(1) - outside / (len(codes) - sizes).clip(1)) / places
