"""What a run does to the data before the fit: shuffle it, remove views and add noise.

Each draws from a stream of its own, which depends only on the seed. So all methods get the same
data, and a higher rate removes all that a lower one does.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from torch_mvc.errors import InputError, check_choice, check_number
from torch_mvc.explain.views import read_views
from torch_mvc.ops.fit_scaler import MAX_SPARSE_SHARE

SHUFFLING, MISSING, NOISE = 1, 2, 3  # the streams


class Conditions(NamedTuple):
    shuffle: bool = True
    missing_rate: float = 0
    noise: float = 0

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Conditions":
        given = cls(**{name: config[name] for name in cls._fields if name in config})
        check_choice("shuffle", given.shuffle, False, True)
        check_number("noise", given.noise)
        check_number("missing_rate", given.missing_rate)
        if given.missing_rate > 1:
            raise InputError(f"missing_rate is a share from 0 to 1, not {given.missing_rate}.")
        return given

    @property
    def are_harsh(self) -> bool:
        return bool(self.missing_rate or self.noise)

    def order(self, n_samples: int, seed: int) -> np.ndarray:
        """The input's row for each row of the fit."""
        return (
            _stream(seed, SHUFFLING).permutation(n_samples)
            if self.shuffle
            else np.arange(n_samples)
        )

    def degrade(self, views: dict[str, Any], seed: int) -> tuple[dict[str, Any], np.ndarray]:
        """The views as matrices of numbers with noise, and which samples still have each."""
        found, _ = read_views(views)
        present = np.stack([view.present for view in found], 1)
        if self.missing_rate:
            if len(found) == 1:
                raise InputError(
                    "missing_rate needs two views or more, since each sample keeps one."
                )
            present = remove_views(present, self.missing_rate, _stream(seed, MISSING))
        matrices = [
            v.matrix if scipy.sparse.issparse(v.matrix) else v.matrix.numpy() for v in found
        ]
        if self.noise:
            rng = _stream(seed, NOISE)
            matrices = [add_noise(matrix, self.noise, rng) for matrix in matrices]
        return dict(zip(views, matrices, strict=True)), present


def remove_views(present: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    """This share of the samples lose some of their views: one to all but one, equally often."""
    n_samples = len(present)
    is_chosen = rng.permutation(n_samples) < round(rate * n_samples)
    spare = present.sum(1) - 1
    n_lost = np.minimum(1 + (rng.random(n_samples) * spare).astype(int), spare) * is_chosen
    ranks = np.where(present, rng.random(present.shape), np.inf).argsort(1).argsort(1)
    return present & (ranks >= n_lost[:, None])


def add_noise(view: Any, level: float, rng: np.random.Generator) -> Any:
    """Gaussian noise with `level` times each feature's standard deviation.

    In a view that is mostly zeros, it goes to the other entries only, and follows their size.
    """
    is_sparse = scipy.sparse.issparse(view)
    n_entries = view.count_nonzero() if is_sparse else np.count_nonzero(view)
    if n_entries < MAX_SPARSE_SHARE * view.shape[0] * view.shape[1]:
        noisy = scipy.sparse.csr_array(view, dtype=float, copy=True)
        noisy.sum_duplicates()
        noisy.eliminate_zeros()
        size = np.sqrt(_known_mean(noisy.data**2))
        noisy.data += level * size * rng.normal(size=noisy.nnz)
        return noisy
    dense = view.toarray() if is_sparse else view
    deviations = np.sqrt(_known_mean((dense - _known_mean(dense)) ** 2))
    return dense + (level * deviations * rng.normal(size=dense.shape)).astype(np.float32)


def as_dense(view: Any, present: np.ndarray) -> np.ndarray:
    """A copy with a row of NaN for each sample that lacks the view."""
    dense = view.toarray() if scipy.sparse.issparse(view) else view
    return np.where(present[:, None], dense, np.nan)


def mean_filled(dense: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(dense), _known_mean(dense), dense)


def take(view: Any, rows: np.ndarray) -> Any:
    if isinstance(view, pd.DataFrame):
        return view.iloc[rows].reset_index(drop=True)
    return view.tocsr()[rows] if scipy.sparse.issparse(view) else view[rows]


def _known_mean(values: np.ndarray) -> np.ndarray:
    """Along the first axis, of the values that are not NaN. Without any it is 0."""
    return np.nansum(values, 0) / np.maximum((~np.isnan(values)).sum(0), 1)


def _stream(seed: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng([seed, purpose])
