"""Accuracy and speed of subspace fusion, against the project's goals."""

import warnings
from dataclasses import replace
from functools import partial

import numpy as np
from omegaconf import OmegaConf
from sklearn.exceptions import ConvergenceWarning

from benchmarks import peers
from benchmarks.common import main, mean_scores, pair, seconds, verdict
from benchmarks.tune import PRESETS
from torch_mvc import SubspaceFusion
from torch_mvc.datasets import load_dataset, make_synthetic
from torch_mvc.datasets.registry import SUITE

SCORES = ("acc", "f_score", "purity")
DEFAULT_GOALS = {"bbcsport_seg": 78, "webkb": 94, "msrc": 80, "orl": 80, "ngs": 97}
TUNED_GOALS = {"bbcsport_seg": 85, "webkb": 97}
CALTECH_SAMPLES, CALTECH_WIDTHS = 1474, (48, 40, 254, 1984, 512, 928)
H100_GOAL_SECONDS = 0.5


def report(name, model, goal):
    scores = mean_scores(model, load_dataset(name), 5, SCORES)
    outcome = f"goal {goal} {verdict(scores[0] >= goal)}" if goal else ""
    print(f"{name:13} {pair(scores)}   {model.n_iter_} round(s)   {outcome}", flush=True)


def accuracy(data, n_seeds=5, **options):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return mean_scores(SubspaceFusion(**options), data, n_seeds)[0]


def defaults(device):
    """ACC / F-score / purity with default parameters, mean of 5 seeds."""
    for name in SUITE:
        report(name, SubspaceFusion(device=device), DEFAULT_GOALS.get(name))


def tuned(device):
    """ACC / F-score / purity with parameters tuned on the true labels, mean of 5 seeds."""
    for name, goal in TUNED_GOALS.items():
        preset = OmegaConf.load(PRESETS / f"subspace_fusion_{name}.yaml").method
        report(name, SubspaceFusion(device=device, **preset), goal)


def stability(device):
    """ACC at the default stop and after 100 rounds, the latter also without ρ and as printed."""
    for name in ("3sources", "msrc", "bbcsport"):
        data = load_dataset(name)
        long = partial(accuracy, data, 2, device=device, max_iter=100, tol=0)
        stop, late = accuracy(data, 2, device=device), long()
        print(
            f"{name:9} {stop:5.1f} then {late:5.1f} {verdict(late >= stop - 3)}"
            f"   ridge=0 {long(ridge=0):5.1f}"
            f"   closed_form {long(closed_form=True, alpha=0.072, beta=500):5.1f}",
            flush=True,
        )


def noise(device):
    """msrc with a fifth view of 100 normal features, for five draws of that view."""
    data, costs = load_dataset("msrc"), []
    clean = accuracy(data, device=device)
    for seed in range(5):
        view = np.random.default_rng(seed).normal(size=(data.n_samples, 100))
        noisy, model = replace(data, views=[*data.views, view]), SubspaceFusion(device=device)
        costs.append(clean - mean_scores(model, noisy, 5)[0])
        weight = model.view_weights_[-1]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            late = model.set_params(max_iter=100, tol=0).fit(noisy.views).view_weights_[-1]
        print(
            f"ACC {clean:.1f} -> {clean - costs[-1]:.1f}, "
            f"weight {weight:.3f}, after 100 rounds {late:.3f}"
        )
    print(
        f"mean cost {np.mean(costs):.1f}, worst {max(costs):.1f}, goal 5 {verdict(max(costs) <= 5)}"
    )


def neighbours(device):
    """ACC with the default 56 candidates and with all samples, mean of 2 seeds."""
    for name in ("webkb", "reuters", "event8", "leaves100", "handwritten", "scene15"):
        data = load_dataset(name)
        few, every = (
            accuracy(data, 2, device=device, n_neighbors=count) for count in ("auto", None)
        )
        print(f"{name:12} {few:5.1f} {every:5.1f}", flush=True)


def speed(device):
    """Seconds for a warm fit on planted clusters in the shape of Caltech101-7."""
    planted = make_synthetic(CALTECH_SAMPLES, 7, len(CALTECH_WIDTHS), max(CALTECH_WIDTHS))
    views = [v[:, :width].copy() for v, width in zip(planted.views, CALTECH_WIDTHS, strict=True)]
    for count in ("auto", None):
        model = SubspaceFusion(7, n_neighbors=count, device=device, random_state=0, verbose=False)
        time = seconds(partial(model.fit, views), repeats=3)
        outcome = f"H100 goal {H100_GOAL_SECONDS} s {verdict(time <= H100_GOAL_SECONDS)}"
        print(f"n_neighbors={count}: {time:.3f} s   {outcome * (device == 'cuda')}", flush=True)


def mvlearn(device):
    """Seconds beside mvlearn's co-regularised spectral clustering. The goal is 2x."""
    for name in ("webkb", "handwritten"):
        data = load_dataset(name)
        fit = partial(peers.coregularised, peers.prepared(data.views), data.n_classes)
        theirs = seconds(fit, repeats=2, warm_up=False)
        for count in ("auto", None):
            model = SubspaceFusion(data.n_classes, n_neighbors=count, device=device, verbose=False)
            ours = seconds(partial(model.fit, data.views), repeats=2)
            print(
                f"{name:12} n_neighbors={count!s:5} {ours:6.2f} s, mvlearn {theirs:6.2f} s: "
                f"{theirs / ours:4.1f}x {verdict(theirs >= 2 * ours)}",
                flush=True,
            )


if __name__ == "__main__":
    main([defaults, tuned, stability, noise, neighbours, speed, mvlearn], __doc__)
