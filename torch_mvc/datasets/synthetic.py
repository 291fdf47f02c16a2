"""Planted clusters that need all the views."""

import numpy as np

from torch_mvc.datasets.dataset import Dataset
from torch_mvc.errors import InputError, check_integer, check_number

SIGNAL_DIM = 16
FEATURE_NOISE = 0.1


def make_synthetic(
    n_samples: int = 1000,
    n_clusters: int = 20,
    n_views: int = 3,
    n_features: int = 256,
    noise: float = 1.2,
    seed: int = 0,
) -> Dataset:
    """Gaussian clusters of equal size that overlap in each view, in shuffled order.

    Each view draws its own standard normal centres in 16 dimensions and its own scatter, of
    standard deviation `noise`. A random linear map then spreads them over `n_features` features,
    and a little noise on each feature gives the view full rank.
    """
    sizes = {"n_samples": n_samples, "n_clusters": n_clusters}
    for name, size in (sizes | {"n_views": n_views, "n_features": n_features}).items():
        check_integer(name, size)
    check_number("noise", noise)
    check_integer("seed", seed, minimum=0)
    if n_clusters > n_samples:
        raise InputError(f"Cannot plant {n_clusters} clusters in {n_samples} samples.")

    rng = np.random.default_rng(seed)

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, dtype=np.float32)

    labels = rng.permutation(np.arange(n_samples) % n_clusters)
    views = []
    for _ in range(n_views):
        signal = normal(n_clusters, SIGNAL_DIM)[labels] + noise * normal(n_samples, SIGNAL_DIM)
        view = signal @ (normal(SIGNAL_DIM, n_features) / SIGNAL_DIM**0.5)
        view += FEATURE_NOISE * normal(n_samples, n_features)
        views.append(view)
    return Dataset("synthetic", views, [f"view{v}" for v in range(n_views)], labels)
