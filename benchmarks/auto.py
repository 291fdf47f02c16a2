"""AutoMVC's accuracy, cluster counts, confidence and time: python -m benchmarks.auto [sections].

`accuracy` needs the peers. benchmarks/problems.py says where the datasets are looked for.
"""

from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import roc_auc_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import scale

from benchmarks import peers
from benchmarks.common import main, seconds, verdict
from benchmarks.problems import GROUPS, TABLES, available, problem
from benchmarks.speed import PEER_GOALS
from torch_mvc import AutoMVC
from torch_mvc.datasets import load_dataset
from torch_mvc.datasets.registry import SUITE
from torch_mvc.metrics import evaluate

N_SEEDS = 3
PEERS = (peers.spectral, peers.kmeans, peers.nemo)
GOALS = {"suite": 85, "skewed": 76, "omics": 71}
MAX_NEMO_SAMPLES = 5000


def fitted(data, n_clusters, seed, device):
    return AutoMVC(n_clusters, device=device, random_state=seed, verbose=False).fit(data.views)


def score(data, labels, metric):
    return 100 * evaluate(data.labels, labels)[metric]


def peer_score(peer, data, metric):
    """Gaps get the mean. Tables and omics get the better of unit-length samples and z-scores."""
    if peer is peers.nemo and (data.n_samples > MAX_NEMO_SAMPLES or len(data.views) == 1):
        return np.nan
    views = peers.filled(data.views)
    forms = [peers.prepared(views)]
    if data.name in TABLES:
        forms.append([scale(view) for view in views])
    return max(score(data, peer(form, data.n_classes), metric) for form in forms)


def accuracy(device):
    """ACC, or ARI for omics, with k known: the goals, and nowhere 5 points below the best peer."""
    for group in GROUPS:
        metric, rows = "ari" if group == "omics" else "acc", []
        print(f"{group:<20}{'AutoMVC':>10}" + "".join(f"{peer.__name__:>10}" for peer in PEERS))
        for name in available(group):
            draws = [problem(name, seed) for seed in range(N_SEEDS)]
            fits = (fitted(data, data.n_classes, s, device) for s, data in enumerate(draws))
            ours = np.mean([score(d, f.labels_, metric) for d, f in zip(draws, fits, strict=True)])
            # Thinning draws other samples with each seed. Shuffling alone matters little to peers.
            draws = draws if name.endswith("~") else draws[:1]
            row = [ours, *(np.mean([peer_score(p, d, metric) for d in draws]) for p in PEERS)]
            lead = ours - np.nanmax(row[1:])
            cells = "".join(f"{each:10.1f}" for each in row)
            print(f"  {name:<18}{cells}{lead:+8.1f}  {verdict(lead >= -5)}", flush=True)
            rows.append([*row, np.nanmax(row[1:])])
        if rows:
            *means, best = np.mean(rows, 0)
            goal = verdict(means[0] >= GOALS[group]) if group in GOALS else ""
            cells = "".join(f"{each:10.1f}" for each in means)
            print(f"  {'mean':<18}{cells}   the best on each {best:.1f}  {goal}")


def counts(device):
    """with k unknown, at least 85% of the mean ARI with k known."""
    everything = []
    for group in GROUPS:
        rows = []
        for name in available(group):
            found, scores = [], []
            for seed in range(N_SEEDS):
                data = problem(name, seed)
                fits = [fitted(data, count, seed, device) for count in (data.n_classes, "auto")]
                found.append(fits[1].n_clusters_)
                scores.append([score(data, fit.labels_, "ari") for fit in fits])
            rows.append(np.mean(scores, 0))
            cells = f"{rows[-1][0]:6.1f}{rows[-1][1]:6.1f}"
            print(f"  {name:<18}{cells}{data.n_classes:5} classes, estimated {found}", flush=True)
        if rows:
            known, unknown = np.mean(rows, 0)
            print(f"{group:<20}{known:6.1f}{unknown:6.1f}{unknown / known:6.0%}")
        everything += rows
    known, unknown = np.mean(everything, 0)
    share = unknown / known
    print(f"all: {known:.1f}, {unknown:.1f}, {share:.0%}: {verdict(share >= 0.85)}")


def gaps(device):
    """on scmt, the ARI with its own gaps is at least that with column means filled in."""
    if "scmt" in available("omics"):
        scores = []
        for seed in range(N_SEEDS):
            data = problem("scmt", seed)
            model = AutoMVC(2, device=device, random_state=seed, verbose=False)
            inputs = data.views, peers.filled(data.views)
            scores.append([score(data, model.fit_predict(views), "ari") for views in inputs])
        with_gaps, filled = np.mean(scores, 0)
        print(f"{with_gaps:.1f} against {filled:.1f}: {verdict(with_gaps >= filled)}")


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
    """seconds on the suite, with k given and with k estimated."""
    for name in SUITE:
        data = load_dataset(name)
        times = [seconds(partial(fitted, data, k, 0, device), 3) for k in (data.n_classes, "auto")]
        print(f"{name:<14}{times[0]:9.2f}{times[1]:9.2f}", flush=True)


def beside_nemo(device):
    """seconds, and the speed-up over NEMO, with k given and with k estimated."""
    for name in PEER_GOALS:
        data, options = load_dataset(name), {"device": device, "random_state": 0, "verbose": False}
        nemo = seconds(partial(peers.nemo, peers.prepared(data.views), data.n_classes), 1)
        models = AutoMVC(data.n_classes, **options), AutoMVC(**options)
        times = [seconds(partial(model.fit, data.views), 3) for model in models]
        cells = "".join(f"{each:9.2f} ({nemo / each:3.1f}x)" for each in times)
        print(f"{name:<14}{nemo:9.2f}{cells}", flush=True)


if __name__ == "__main__":
    quality = [accuracy, counts, gaps, confidence, new_and_missing]
    main([*quality, speed, beside_nemo], __doc__)
