"""The baselines beside mvlearn's, beside scikit-learn's k-means, and beside DiMCLES."""

import warnings
from functools import partial

import numpy as np
import sklearn.cluster
from sklearn.preprocessing import normalize

from benchmarks import peers
from benchmarks.common import cost, in_fresh_process, main, mean_scores, seconds, verdict
from benchmarks.large import fashion, scores
from torch_mvc import DiMCLES
from torch_mvc.baselines import (
    FMR,
    GMC,
    LMSC,
    LMVSC,
    MVGL,
    OPMC,
    RMSC,
    TSVDMSC,
    CoRegSpectral,
    CoTrainSpectral,
    MinDisagreement,
    TWCoKMeans,
)
from torch_mvc.datasets import load_dataset
from torch_mvc.metrics import evaluate

# mvlearn's defaults: 10 rounds, 10 starts of k-means, and λ = 2.
MATCHING = {"max_iter": 10, "tol": 0, "n_init": 10}
PAIRS = (
    (CoRegSpectral(agreement_weight=2, **MATCHING), peers.coregularised),
    (CoTrainSpectral(**MATCHING), peers.cotrained),
)


def mvlearn(device):
    """Mean ACC of 10 seeds, and seconds. The goals are at most 3 points lower, and 2x faster."""
    warnings.filterwarnings("ignore", ".*stopped at max_iter")
    for name in ("msrc", "bbcsport", "3sources"):
        data = load_dataset(name)
        views = peers.prepared(data.views)
        for model, peer in PAIRS:
            ours = mean_scores(model.set_params(device=device), data, 10)[0]
            fits = (peer(views, data.n_classes, seed) for seed in range(10))
            theirs = 100 * np.mean([evaluate(data.labels, labels)["acc"] for labels in fits])
            time = seconds(partial(model.fit, data.views), 3)
            their_time = seconds(partial(peer, views, data.n_classes), 1, warm_up=False)
            print(
                f"{name:9} {type(model).__name__:16} {ours:5.1f} against {theirs:5.1f} "
                f"{verdict(ours >= theirs - 3)}   {time:.3f} s against {their_time:.3f} s: "
                f"{their_time / time:.1f}x {verdict(their_time >= 2 * time)}",
                flush=True,
            )


def beside_dimcles(device):
    """Seconds, and the multiple of a default DiMCLES fit before and after it. The goal is 10."""
    for name in ("msrc", "bbcsport", "3sources"):
        data = load_dataset(name)
        rows = np.random.default_rng(0).permutation(data.n_samples)
        views = [view[rows] for view in data.views]

        def timed(method, views=views, k=data.n_classes):
            model = method(k, device=device, random_state=0, verbose=False)
            return seconds(partial(model.fit, views), 3)

        bars = [timed(DiMCLES)]
        for method in (GMC, MVGL, MinDisagreement, TWCoKMeans, RMSC, LMSC, FMR, TSVDMSC):
            time = timed(method)
            bars.append(timed(DiMCLES))
            ratio = time / np.mean(bars[-2:])
            print(
                f"{name:9} {method.__name__:16}{time:6.2f} s {ratio:5.1f}x {verdict(ratio <= 10)}"
            )
        print(f"{name:9} {'DiMCLES':16}{np.median(bars):6.2f} s", flush=True)


def on_fashion(method, n_samples, device):
    """One warm fit: seconds, GB, and ACC and NMI."""
    model, data = method(10, device=device, random_state=0, verbose=False), fashion(n_samples)
    model.fit([view[:500] for view in data.views])
    return *cost(partial(model.fit, data.views), device), scores(data, model.labels_)


def linear_time(device):
    """Fashion beside k-means with 10 starts. Goals: 2x its time, and 15x for 10x the samples."""
    data, peer = fashion(), sklearn.cluster.KMeans(10, n_init=10, random_state=0)
    matrix = np.hstack([normalize(view) for view in data.views])
    bar = seconds(partial(peer.fit, matrix), 1, warm_up=False)
    print(f"{'k-means':8}{bar:6.1f} s  ACC / NMI", scores(data, peer.labels_).round(1))
    for method in (LMVSC, OPMC):
        runs = (in_fresh_process(on_fashion, method, n, device) for n in (7000, 70_000))
        (few_time, few_memory, _), (time, memory, found) = runs
        print(
            f"{method.__name__:8}{time:6.1f} s  ACC / NMI {found.round(1)}  {time / bar:.2f}x "
            f"{verdict(time <= 2 * bar)}   from 7,000: {few_time:.2f} s, {time / few_time:.1f}x "
            f"{verdict(time <= 15 * few_time)}   {few_memory:.2f} to {memory:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main([mvlearn, beside_dimcles, linear_time], __doc__)
