"""AutoMVC's accuracy, cluster counts, confidence and time: python -m benchmarks.auto [sections].

`held_out` needs the peers, and for four of its datasets a folder in TORCH_MVC_FORMATS that has the
files in OWN_FILES. docs/auto.md names their sources.
"""

import os
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import roc_auc_score
from sklearn.metrics.cluster import contingency_matrix

from benchmarks import peers
from benchmarks.common import cost, in_fresh_process, main, mean_scores, seconds, verdict
from benchmarks.speed import PEER_GOALS
from torch_mvc import DWMVC, AutoMVC, DiMCLES
from torch_mvc.datasets import load_dataset, load_views, make_synthetic
from torch_mvc.datasets.registry import SUITE
from torch_mvc.metrics import evaluate

N_SEEDS = 3
PEERS = (peers.spectral, peers.kmeans, peers.nemo)
HELD_OUT = ("scene15", "ccv", "coil20")
OWN_FILES = {
    "bbc": ("sparse_columns.mat", {}),
    "cora": ("named_mixed_orientation.mat", {}),
    "nutrimouse": ("nutrimouse_csv", {"labels": "diet"}),
    "mosi": ("mosi_npy", {}),
}


def beside_peers(datasets, device):
    """Print a row for each dataset, and return them: AutoMVC, without methods, and the peers."""
    names = "AutoMVC", "methods=[]", *(peer.__name__ for peer in PEERS)
    print(f"{'ACC':<14}" + "".join(f"{name:>12}" for name in names))
    rows = []
    for name, data in datasets:
        models = AutoMVC(device=device), AutoMVC(methods=[], device=device)
        row = [mean_scores(model, data, N_SEEDS)[0] for model in models]
        views = peers.prepared(data.views)
        row += [100 * evaluate(data.labels, peer(views, data.n_classes))["acc"] for peer in PEERS]
        print(f"{name:<14}" + "".join(f"{score:12.1f}" for score in row), flush=True)
        rows.append(row)
    print(f"{'mean':<14}" + "".join(f"{score:12.1f}" for score in np.mean(rows, 0)))
    return np.array(rows)


def suite(device):
    """a mean ACC of 83, and nowhere more than 5 points below the best peer."""
    rows = beside_peers(((name, load_dataset(name)) for name in SUITE), device)
    worst = (rows[:, 0] - rows[:, 2:].max(1)).min()
    print(f"mean: {verdict(rows[:, 0].mean() >= 83)}; worst {worst:+.1f}: {verdict(worst >= -5)}")


def held_out_datasets():
    yield from ((name, load_dataset(name)) for name in HELD_OUT)
    if folder := os.environ.get("TORCH_MVC_FORMATS"):
        for name, (file, options) in OWN_FILES.items():
            yield name, load_views(Path(folder) / file, verbose=False, **options)


def held_out(device):
    """on data that took no part in the design, 5 points above the best peer's mean."""
    means = beside_peers(held_out_datasets(), device).mean(0)
    print(f"lead {means[0] - means[2:].max():+.1f}: {verdict(means[0] - means[2:].max() >= 5)}")
    for name, data in held_out_datasets():
        model = AutoMVC(methods=[], device=device, random_state=0, verbose=False).fit(data.views)
        print(f"{name:<14}{data.n_classes:4} classes, estimated {model.n_clusters_}", flush=True)


def counts(device):
    """n_clusters="auto" is within 1 on 7 of the 9 datasets that have ten classes or fewer."""
    hits = np.zeros(N_SEEDS, int)
    for name in SUITE:
        data, model = load_dataset(name), AutoMVC(methods=[], device=device, verbose=False)
        fits = (model.set_params(random_state=seed).fit(data.views) for seed in range(N_SEEDS))
        found = np.array([fit.n_clusters_ for fit in fits])
        hits += (abs(found - data.n_classes) <= 1) & (data.n_classes <= 10)
        print(f"{name:<14}{data.n_classes:4} classes, estimated {found}", flush=True)
    print(f"within 1, by seed: {hits}: {verdict(hits >= 7)}")


def matched_classes(classes, clusters):
    """The class of each cluster, as ACC pairs them."""
    return np.unique(classes)[linear_sum_assignment(-contingency_matrix(clusters, classes))[1]]


def confidence(device):
    """the least confident quarter of the samples is more often wrong than the most confident."""
    print(f"{'% wrong':<14}{'lowest':>8}{'':16}{'highest':>8}{'AUC':>8}")
    rows = []
    for name in SUITE:
        data = load_dataset(name)
        model = AutoMVC(data.n_classes, device=device, random_state=0, verbose=False)
        labels = model.fit_predict(data.views)
        wrong = matched_classes(data.labels, labels)[labels] != data.labels
        quarters = np.array_split(wrong[model.confidence_.argsort()], 4)
        rows.append([*map(np.mean, quarters), roc_auc_score(wrong, -model.confidence_)])
        print(f"{name:<14}" + "".join(f"{100 * each:8.1f}" for each in rows[-1]), flush=True)
    means = np.mean(rows, 0)
    print(f"{'mean':<14}" + "".join(f"{100 * each:8.1f}" for each in means))
    print(verdict(means[0] > means[3]))


def new_and_missing(device):
    """ACC of a fifth of the samples that is predicted, and with 30% of each view's rows missing."""
    print(f"{'':<14}{'fitted':>10}{'predicted':>10}{'missing':>10}")
    rows = []
    for name in SUITE:
        data, rng = load_dataset(name), np.random.default_rng(0)
        model = AutoMVC(data.n_classes, device=device, random_state=0, verbose=False)
        new = rng.permutation(data.n_samples) < data.n_samples // 5
        labels = model.fit_predict([view[~new] for view in data.views])
        class_of = matched_classes(data.labels[~new], labels)
        predicted = class_of[model.predict([view[new] for view in data.views])]
        draws = rng.random((data.n_samples, len(data.views)))
        present = (draws > 0.3) | (draws == draws.max(1, keepdims=True))
        with_gaps = evaluate(data.labels, model.fit_predict(data.views, present=present))["acc"]
        right = class_of[labels] == data.labels[~new], predicted == data.labels[new]
        rows.append([*map(np.mean, right), with_gaps])
        print(f"{name:<14}" + "".join(f"{100 * each:10.1f}" for each in rows[-1]), flush=True)
    print(f"{'mean':<14}" + "".join(f"{100 * each:10.1f}" for each in np.mean(rows, 0)))


def speed(device):
    """at most 5x the seconds of DiMCLES and DWMVC together."""
    print(f"{'':<14}{'the two':>9}{'AutoMVC':>16}{'methods=[]':>16}{'k estimated':>16}")
    for name in SUITE:
        data = load_dataset(name)
        k, options = data.n_classes, {"device": device, "random_state": 0, "verbose": False}
        models = [DiMCLES(k, **options), DWMVC(k, **options), AutoMVC(k, **options)]
        models += [AutoMVC(k, methods=[], **options), AutoMVC(**options)]
        times = [seconds(partial(model.fit, data.views), 3, False) for model in models]
        base = times[0] + times[1]
        cells = "".join(f"{each:9.2f} ({each / base:3.1f}x)" for each in times[2:])
        print(f"{name:<14}{base:9.2f}{cells}  {verdict(times[2] <= 5 * base)}", flush=True)


def beside_nemo(device):
    """seconds, and the speed-up over NEMO, with and without the papers' methods."""
    for name in PEER_GOALS:
        data, options = load_dataset(name), {"device": device, "random_state": 0, "verbose": False}
        nemo = seconds(partial(peers.nemo, peers.prepared(data.views), data.n_classes), 1)
        models = AutoMVC(data.n_classes, **options), AutoMVC(data.n_classes, methods=[], **options)
        times = [seconds(partial(model.fit, data.views), 3) for model in models]
        cells = "".join(f"{each:9.2f} ({nemo / each:3.1f}x)" for each in times)
        print(f"{name:<14}{nemo:9.2f}{cells}", flush=True)


def large_fit(n_samples, device):
    data, model = make_synthetic(n_samples), AutoMVC(20, device=device, random_state=0)
    used = cost(lambda: model.set_params(verbose=False).fit(data.views), device)
    return *used, 100 * evaluate(data.labels, model.labels_)["acc"]


def scaling(device):
    """the synthetic data, 3 views of 256 features and 20 clusters, at growing sizes."""
    for n_samples in (5_000, 20_000, 50_000, *[200_000] * (device == "cuda")):
        time, gigabytes, acc = in_fresh_process(large_fit, n_samples, device)
        print(f"{n_samples:>8,}{time:8.1f} s{gigabytes:6.1f} GB   ACC {acc:.1f}", flush=True)


if __name__ == "__main__":
    quality = [suite, held_out, counts, confidence, new_and_missing]
    main([*quality, speed, beside_nemo, scaling], __doc__)
