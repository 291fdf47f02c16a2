"""Missing views and new samples, against the project's goals."""

import numpy as np
import scipy.io
import scipy.sparse
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone

from benchmarks.common import main, verdict
from torch_mvc import DWMVC, DiMCLES, SubspaceFusion
from torch_mvc.datasets import load_dataset
from torch_mvc.metrics import evaluate
from torch_mvc.ops.contingency import contingency_table

METHODS = (DiMCLES, SubspaceFusion, DWMVC)


def dense(data):
    return [v.toarray() if scipy.sparse.issparse(v) else v.astype(float) for v in data.views]


def presence(n_samples, n_views, seed):
    """30% of the samples lack one view each."""
    rng, present = np.random.default_rng(seed), np.ones((n_samples, n_views), bool)
    rows = rng.permutation(n_samples)[: round(0.3 * n_samples)]
    present[rows, rng.integers(n_views, size=len(rows))] = False
    return present


def missing(device, methods=METHODS, n_draws=10):
    """ACC with all views, with 30% of the samples lacking one, and with the mean filled in."""
    for name in ("msrc", "bbcsport", "handwritten"):
        data = load_dataset(name)
        views = dense(data)
        for method in methods:
            scores = []
            for seed in range(n_draws):
                present = presence(data.n_samples, len(views), seed)
                filled = [
                    np.where(has[:, None], view, view[has].mean(0))
                    for view, has in zip(views, present.T, strict=True)
                ]
                model = method(data.n_classes, device=device, random_state=seed, verbose=False)
                fits = (views, None), (views, present), (filled, None)
                labels = [clone(model).fit_predict(given, present=mask) for given, mask in fits]
                scores.append([100 * evaluate(data.labels, found)["acc"] for found in labels])
            whole, dropped, mean = np.mean(scores, 0)
            print(
                f"{name:12} {method.__name__:15} {whole:5.1f} {dropped:5.1f} {mean:5.1f}   "
                f"within 8 {verdict(dropped >= whole - 8)}, "
                f"above the mean {verdict(dropped > mean)}",
                flush=True,
            )


def predict(device, methods=METHODS):
    """ACC on the fitted 80% and on the other 20%, under one matching. Mean of 5 splits."""
    for name in ("handwritten", "bbcsport"):
        data = load_dataset(name)
        views = dense(data)
        for method in methods:
            scores = []
            for seed in range(5):
                order = np.random.default_rng(seed).permutation(data.n_samples)
                old, new = np.split(order, [round(0.8 * data.n_samples)])
                model = method(data.n_classes, device=device, random_state=seed, verbose=False)
                fitted = model.fit_predict([view[old] for view in views])
                found = model.predict([view[new] for view in views])
                _, class_of = linear_sum_assignment(-contingency_table(fitted, data.labels[old]))
                parts = (fitted, old), (found, new)
                scores.append(
                    [100 * np.mean(class_of[c] == data.labels[rows]) for c, rows in parts]
                )
            seen, unseen = np.mean(scores, 0)
            outcome = f"within 5 {verdict(unseen >= seen - 5)}"
            print(
                f"{name:12} {method.__name__:15} {seen:5.1f} {unseen:5.1f}   {outcome}", flush=True
            )


if __name__ == "__main__":
    main([missing, predict], __doc__)
