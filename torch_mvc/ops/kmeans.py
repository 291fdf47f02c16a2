"""k-means with all restarts at once."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.blocks import cached_blocks
from torch_mvc.ops.notices import warn_at_limit
from torch_mvc.ops.scaling import squared_lengths
from torch_mvc.ops.sparse import group_totals

MAX_LLOYD_STEPS, USUAL_STEPS = 300, 10
# A restart ends once its centres move by this share of the data's variance.
TOLERANCE = 1e-6
ROUNDING = 8  # the error of a squared distance, in units of the last place of a squared length
# On many samples, only the restarts that lead after a few steps go on.
MANY_SAMPLES, TRIAL_STEPS, FINALISTS = 20_000, 2, 4


class Clustering(NamedTuple):
    labels: Tensor  # (n,)
    centres: Tensor  # (k, d)
    converged: bool


def kmeans(
    points: Tensor,
    n_clusters: int,
    n_init: int,
    generator: torch.Generator,
    n_steps: int | None = None,
) -> Clustering:
    """Minimise Σ_i ‖x_i − c_label(i)‖² from `n_init` k-means++ starts, and keep the best.

    n_steps: a limit on the steps that the caller reports itself, from `converged`.
    """
    n_samples, width = points.shape
    if width > 2 * n_samples and n_samples < USUAL_STEPS * n_init * n_clusters:
        # n samples span only n dimensions. Finding those costs less than it saves in the steps.
        basis, coordinates = torch.linalg.qr(points.T)
        result = kmeans(coordinates.T, n_clusters, n_init, generator, n_steps)
        return result._replace(centres=result.centres @ basis.T)

    mean = points.mean(0)
    points = points - mean  # distances come from inner products, which cancel less when centred
    centres = plus_plus(points, n_clusters, n_init, generator)
    if n_samples > MANY_SAMPLES:
        centres = lloyd(points, centres, TRIAL_STEPS)[0]
        errors = nearest_centres(points, centres)[0].sum(1, dtype=torch.float64)
        centres = centres[errors.argsort(stable=True)[:FINALISTS]]
    centres, moving = lloyd(points, centres, n_steps or MAX_LLOYD_STEPS)
    distances, labels = nearest_centres(points, centres)
    best = distances.sum(1, dtype=torch.float64).argmin()
    converged = not len(moving) or best not in moving
    if not converged and n_steps is None:
        warn_at_limit("k-means", MAX_LLOYD_STEPS)
    return Clustering(labels[best], centres[best] + mean, converged)


def lloyd(points: Tensor, centres: Tensor, n_steps: int) -> tuple[Tensor, Tensor]:
    """Better (restarts, k, d) centres of centred points, and the restarts that still move."""
    threshold = TOLERANCE * points.square().sum() / len(points)
    centres, moving = centres.clone(), torch.arange(len(centres), device=points.device)
    for _ in range(n_steps):
        before = centres[moving]
        centres[moving] = after = _lloyd_step(points, before)
        moving = moving[(after - before).square().sum((1, 2)) > threshold]
        if not len(moving):
            break
    return centres, moving


def plus_plus(points: Tensor, n_clusters: int, n_init: int, generator: torch.Generator) -> Tensor:
    """Greedy k-means++: each centre is the best of a few draws weighted by squared distance."""
    n_samples, device = len(points), points.device
    shape = (n_clusters, n_init, 2 + int(math.log(n_clusters)))
    draws = torch.rand(shape, generator=generator, dtype=torch.float64, device="cpu").to(device)
    squares = points.square().sum(1, keepdim=True)
    ones = torch.ones_like(squares)
    # left[i] · right[:, j] = ‖x_i − x_j‖²
    left, right = (
        torch.cat([-2 * points, squares, ones], 1),
        torch.cat([points, ones, squares], 1).T,
    )
    restarts = torch.arange(n_init, device=device)

    chosen = [(draws[0, :, 0] * n_samples).long()]
    nearest = (left[chosen[0]] @ right).clamp_min_(0)
    for draw in draws[1:]:
        cumulative = nearest.cumsum(1, dtype=torch.float64)
        trials = torch.searchsorted(cumulative, draw * cumulative[:, -1:])
        distances = torch.minimum((left[trials] @ right).clamp_min_(0), nearest[:, None])
        best = distances.sum(2).argmin(1)
        chosen.append(trials[restarts, best])
        nearest = distances[restarts, best]
    return points[torch.stack(chosen, 1)]


def nearest_centres(points: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Squared distance to, and index of, each point's nearest centre: both (restarts, n)."""
    flat = centres.flatten(0, 1)
    squares = flat.square().sum(1)
    distances = points.new_empty(len(points), len(centres))
    labels = torch.empty_like(distances, dtype=torch.int64)
    for rows in cached_blocks(len(points), len(flat) // 4, points.device):
        scores = torch.addmm(squares, points[rows], flat.T, alpha=-2)
        distances[rows], labels[rows] = scores.unflatten(1, centres.shape[:2]).min(2)
    distances, labels = distances.T, labels.T
    return distances + squared_lengths(points), labels


def _lloyd_step(points: Tensor, centres: Tensor) -> Tensor:
    """Move each centre to the mean of its points, or if it has none to a badly served point."""
    n_restarts, n_clusters, _ = centres.shape
    distances, labels = nearest_centres(points, centres)
    offsets = torch.arange(0, n_restarts * n_clusters, n_clusters, device=points.device)
    sums, counts = group_totals(labels + offsets[:, None], points, n_restarts * n_clusters)
    sums, counts = sums.view_as(centres), counts.view(n_restarts, n_clusters, 1)
    empty = counts == 0
    if not empty.any():
        return sums / counts
    farthest = distances.topk(n_clusters).indices.gather(1, (empty[..., 0].cumsum(1) - 1).relu())
    # With fewer distinct points than centres, the spare ones would wander for ever.
    rounding = ROUNDING * torch.finfo(points.dtype).eps * squared_lengths(points).max()
    is_served = distances.gather(1, farthest)[..., None] <= rounding
    return torch.where(empty, torch.where(is_served, centres, points[farthest]), sums / counts)
