"""The contingency table of two partitions, and the scores that follow from it."""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from torch_mvc.errors import InputError

METRICS = {
    "acc": "ACC",
    "nmi": "NMI",
    "purity": "Purity",
    "ri": "RI",
    "ari": "ARI",
    "f_score": "F-score",
}
"""The key of each score, and its name in tables."""

MAX_TABLE_CELLS = 10**8


def contingency_table(labels_true: Any, labels_pred: Any) -> np.ndarray:
    """The number of samples in each (class, cluster), both in sorted order.

    Samples whose true label is masked are left out.
    """
    true, found = _codes(labels_true, "labels_true"), _codes(labels_pred, "labels_pred")
    if len(true) != len(found):
        raise InputError(f"labels_true has {len(true)} samples, but labels_pred has {len(found)}.")
    if np.ma.is_masked(labels_true):
        known = ~labels_true.mask.ravel()
        return contingency_table(true[known], found[known])
    n_classes, n_clusters = int(true.max()) + 1, int(found.max()) + 1
    if n_classes * n_clusters > MAX_TABLE_CELLS:
        raise InputError(
            f"{n_classes:,} classes by {n_clusters:,} clusters is past the limit of "
            f"{MAX_TABLE_CELLS:,} cells. Are these ids or measurements rather than labels?"
        )
    counts = np.bincount(true * n_clusters + found, minlength=n_classes * n_clusters)
    return counts.reshape(n_classes, n_clusters)


def scores_of(table: np.ndarray) -> dict[str, float]:
    """The scores that `metrics.evaluate` defines."""
    n_samples = int(table.sum())
    classes, clusters = table.sum(1), table.sum(0)

    class_entropy, cluster_entropy = _entropy(classes), _entropy(clusters)
    information = max(class_entropy + cluster_entropy - _entropy(table), 0.0)

    # Python integers, because products of pair counts pass 2⁶³ at about 80,000 samples.
    pairs = n_samples * (n_samples - 1) // 2
    both, true, found = (int((c * (c - 1) // 2).sum()) for c in (table, classes, clusters))
    return {
        "acc": int(table[linear_sum_assignment(table, maximize=True)].sum()) / n_samples,
        "nmi": min(_ratio(information, max(class_entropy, cluster_entropy)), 1.0),
        "purity": int(table.max(0).sum()) / n_samples,
        "ri": _ratio(pairs + 2 * both - true - found, pairs),
        "ari": _ratio(2 * (both * pairs - true * found), (true + found) * pairs - 2 * true * found),
        "f_score": _ratio(2 * both, true + found),
    }


def _codes(labels: Any, name: str) -> np.ndarray:
    """Number the distinct labels from 0."""
    array = labels.numpy(force=True) if isinstance(labels, Tensor) else np.asarray(labels)
    if array.ndim == 2 and 1 in array.shape:
        array = array.ravel()
    if array.ndim != 1 or not array.size:
        raise InputError(f"{name} must hold one label per sample, but has shape {array.shape}.")
    try:
        if (missing := np.flatnonzero(array != array)).size:
            raise InputError(f"{name} has NaN in row {missing[0]} (counted from 0).")
        return np.unique(array, return_inverse=True)[1]
    except TypeError as error:
        raise InputError(f"{name} has missing labels or mixes kinds of label: {error}") from error


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _ratio(numerator: float, denominator: float) -> float:
    """Each score is 0/0 only for two equal, trivial partitions, which agree perfectly."""
    return numerator / denominator if denominator else 1.0
