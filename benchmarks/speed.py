"""Time and memory of every method, through the library and the command line, beside its peers."""

import cProfile
import importlib.util
import pstats
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse
import torch

from benchmarks import peers as others
from benchmarks.common import cost, in_fresh_process, main, mean_scores, seconds, verdict
from torch_mvc import DWMVC, DiMCLES, SubspaceFusion
from torch_mvc.datasets import Dataset, load_dataset, make_synthetic
from torch_mvc.datasets.registry import SUITE
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.metrics import evaluate
from torch_mvc.ops.tuning import TUNINGS

ROOT = Path(__file__).parents[1]
METHODS = {"dimcles": DiMCLES, "subspace_fusion": SubspaceFusion, "dwmvc": DWMVC}
STEPS = {
    DiMCLES: (
        "principal_components",
        "update_projections",
        "update_latent",
        "update_affinity",
        "laplacian_eigenvectors",
        "kmeans",
    ),
    SubspaceFusion: (
        "query",
        "initialise",
        "update_consensus",
        "update_view_weights",
        "update_view_graphs_",
        "laplacian_eigenvectors",
        "kmeans",
    ),
    DWMVC: ("_similarity", "joint_distributions", "_bottleneck", "merge_costs", "change_of_sums"),
}
PEER_GOALS = ("webkb", "reuters", "event8", "handwritten")
SIZES = {"cpu": (1000, 5000, 20_000, 50_000), "cuda": (5000, 20_000, 100_000)}
# Seconds and GB, on two cores or an H100.
LARGE_GOALS = {("cpu", 50_000): (300, 4), ("cuda", 100_000): (10, 8)}


def topics(n_samples=10_000, n_clusters=10, n_words=30_000, length=80):
    """Two sparse views of word counts. A third of a document's words follow its topic."""
    rng, labels = np.random.default_rng(0), np.arange(n_samples) % n_clusters
    rows, views = np.repeat(np.arange(n_samples), length), []
    for _ in range(2):
        ranks = (n_words ** rng.random(len(rows))).astype(int)  # Zipf's law
        words = (ranks + (rng.random(len(rows)) < 1 / 3) * (1 + labels[rows]) * 2000) % n_words
        views.append(scipy.sparse.csr_array((np.ones(len(rows)), (rows, words))))
    return Dataset("topics", views, ["first", "second"], labels)


# The last four had no part in choosing any default or solver setting.
INPUTS = {name: partial(load_dataset, name) for name in ("orl", "leaves100", "ccv", "coil20")} | {
    "topics": topics,
    "200 clusters": partial(make_synthetic, 4000, 200, n_features=32, noise=0.7, seed=1),
    "8 views": partial(make_synthetic, 3000, 3, n_views=8, n_features=20, noise=3, seed=2),
}


def build(method, data, device):
    return method(data.n_classes, device=device, random_state=0, verbose=False)


def percent(data, labels):
    return 100 * evaluate(data.labels, labels)["acc"]


def measure(method, load, device):
    """One warm fit, in a process of its own: seconds, GB, estimated GB, ACC, seconds per step."""
    warm_up, data = make_synthetic(1100, n_features=20), load()
    build(method, warm_up, device).fit(warm_up.views)
    model, profile = build(method, data, device), cProfile.Profile()
    time, gigabytes = cost(partial(profile.runcall, model.fit, data.views), device)
    kept = model._memory(as_samples(data.views, torch.device("cpu")), 4)[0]
    estimate = (kept + TUNINGS[device].block_bytes(4)) / 1e9
    calls = pstats.Stats(profile).stats
    steps = {name: row[3] for (file, _, name), row in calls.items() if "torch_mvc" in file}
    return time, gigabytes, estimate, percent(data, model.labels_), steps


def report(label, method, time, gigabytes, estimate, accuracy, steps):
    shares = ", ".join(f"{name.strip('_')} {steps.get(name, 0):.2f}" for name in STEPS[method])
    print(
        f"{label:13} {method.__name__:15} {time:7.2f} s {gigabytes:5.2f} GB "
        f"(estimated {estimate:.2f})  ACC {accuracy:4.1f}\n{'':14}{shares}",
        flush=True,
    )


def peers(device):
    """Seconds and ACC beside the peers. The goal is 2x over both NEMO and co-regularised."""
    rivals = {"k-means": others.kmeans, "spectral": others.spectral}
    for module, name, fit in (
        ("imml", "NEMO", others.nemo),
        ("mvlearn", "co-reg", others.coregularised),
    ):
        if importlib.util.find_spec(module):
            rivals[name] = fit
        else:
            print(f"{module} is not installed; see benchmarks/peers.py")
    for name in PEER_GOALS:
        data, times = load_dataset(name), {}
        views = others.prepared(data.views)
        for rival, fit in rivals.items():
            with warnings.catch_warnings(action="ignore"):
                labels = fit(views, data.n_classes)
                times[rival] = seconds(partial(fit, views, data.n_classes), 1, warm_up=False)
            print(f"{name:12} {rival:15} {times[rival]:6.2f} s  {percent(data, labels):.1f}")
        bar = min((times[rival] for rival in ("NEMO", "co-reg") if rival in times), default=np.nan)
        for method in METHODS.values():
            model = build(method, data, device)
            time = seconds(partial(model.fit, data.views), 3)
            print(
                f"{name:12} {method.__name__:15} {time:6.2f} s  {percent(data, model.labels_):.1f}"
                f"  {bar / time:4.1f}x {verdict(bar >= 2 * time)}",
                flush=True,
            )


def suite(device):
    """Seconds for a warm fit of each suite dataset. The goal on an H100 is 0.5."""
    print(" " * 13, *(f"{name:>16}" for name in METHODS))
    for name in SUITE:
        data = load_dataset(name)
        times = [
            seconds(partial(build(m, data, device).fit, data.views), 1) for m in METHODS.values()
        ]
        outcome = verdict(max(times) <= 0.5) * (device == "cuda")
        print(f"{name:13}", *(f"{time:16.2f}" for time in times), outcome, flush=True)


def steps(device):
    """One fit with its peak memory and the seconds in each step, which on a GPU may lag."""
    for name, load in INPUTS.items():
        for method in METHODS.values():
            report(name, method, *in_fresh_process(measure, method, load, device))


def command_line(device):
    """Seconds for a whole command beyond those for `import torch`. The goal on orl is 2."""

    def run(*arguments):
        with tempfile.TemporaryDirectory() as folder:
            call = partial(
                subprocess.run,
                [sys.executable, *arguments],
                cwd=folder,
                capture_output=True,
                check=True,
            )
            return seconds(call)

    floor = run("-c", "import torch")
    print(f"import torch: {floor:.2f} s")
    for method, name in (("dimcles", "orl"), *((method, "bbcsport") for method in METHODS)):
        extra = (
            run(ROOT / "train.py", f"method={method}", f"dataset={name}", f"device={device}")
            - floor
        )
        print(
            f"{method:16} {name:9} +{extra:.2f} s {verdict(extra <= 2) * (name == 'orl')}",
            flush=True,
        )


def gaps(device):
    """DiMCLES where Z has wide rows. The goal is the duality gap of small inputs, 1e-5."""
    for name in ("scene15", "ccv"):
        data = load_dataset(name)
        model = build(DiMCLES, data, device)
        time = seconds(partial(model.fit, data.views), 1, warm_up=False)
        links = model.affinity_.indices()[0].bincount()
        print(
            f"{name:8} {time:5.1f} s, up to {int(links.max())} links a row, "
            f"gap {model.duality_gap_:.1e} {verdict(model.duality_gap_ <= 1e-5)}",
            flush=True,
        )


def similarity(device):
    """DWMVC's ACC with its 30 neighbours and with the dense similarity, for one seed."""
    for name in ("handwritten", "scene15"):
        data = load_dataset(name)
        few, every = (
            mean_scores(DWMVC(n_neighbors=n, device=device), data, 1)[0] for n in (30, None)
        )
        print(f"{name:12} {few:5.1f} {every:5.1f}", flush=True)


def scaling(device):
    """`synthetic` at growing sizes."""
    costs = {method: {} for method in METHODS.values()}
    for size in SIZES[device]:
        for method, own in costs.items():
            result = in_fresh_process(measure, method, partial(make_synthetic, size), device)
            own[size] = result[:2]
            report(f"{size:,}", method, *result)
            if goal := LARGE_GOALS.get((device, size)):
                print(f"{'':14}goal (s, GB) {goal} {verdict(np.less_equal(own[size], goal))}")
            if (device, size) == ("cpu", 50_000):
                growth = own[size][1] / own[5000][1]
                print(f"{'':14}{growth:.1f}x the memory of 5,000, goal 15x {verdict(growth <= 15)}")


if __name__ == "__main__":
    main([peers, suite, steps, command_line, gaps, similarity, scaling], __doc__)
