"""Large datasets: beside scanpy, growth with the number of samples, and the approximate search."""

import warnings
from dataclasses import replace
from functools import cache, partial

import numpy as np
import torch
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

from benchmarks.common import cost, in_fresh_process, main, seconds, verdict
from benchmarks.problems import GROUPS, available, problem
from benchmarks.shapes import METHODS, planted
from benchmarks.speed import topics
from torch_mvc.baselines import Spectral
from torch_mvc.datasets import load_dataset, make_synthetic
from torch_mvc.errors import InputError
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.metrics import evaluate
from torch_mvc.ops.blocks import random_rows
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.neighbours import NeighbourIndex
from torch_mvc.ops.neighbours.closeness import Closeness
from torch_mvc.ops.neighbours.exact import exact_search
from torch_mvc.ops.neighbours.index import searching

# The most time that each may take on fashion, as a multiple of scanpy's.
BESIDE_SCANPY = {"auto": 1, "spectral": 0.5, "dimcles": 4, "subspace_fusion": 4, "dwmvc": 4}
MILLION_GOALS = {"cpu": (300, 12), "cuda": (30, 40)}  # seconds and GB


@cache
def fashion(n_samples=70_000):
    data, rows = load_dataset("fashion"), np.random.default_rng(0).permutation(70_000)[:n_samples]
    return replace(data, views=[view[rows] for view in data.views], labels=data.labels[rows])


def blobs(n_samples):
    return planted(n_samples, 5, [3, 4], noise=0.3)


def build(name, n_clusters, device, seed=0, **options):
    method = METHODS.get(name, Spectral)
    return method(n_clusters, device=device, random_state=seed, verbose=False, **options)


def scores(data, labels):
    """ACC, and NMI over the mean entropy, in percent."""
    nmi = normalized_mutual_info_score(data.labels, labels)
    return 100 * np.array([evaluate(data.labels, labels)["acc"], nmi])


def leiden(matrix):
    import anndata
    import scanpy

    scanpy.settings.n_jobs = torch.get_num_threads()
    cells = anndata.AnnData(matrix)
    with warnings.catch_warnings(action="ignore"):
        scanpy.pp.pca(cells, n_comps=50)
        scanpy.pp.neighbors(cells)
        scanpy.tl.leiden(cells, resolution=0.25, flavor="igraph", n_iterations=2)
    return cells.obs["leiden"].to_numpy()


def beside_scanpy(device):
    """Warm fits of fashion. scanpy gets the unit-length views side by side."""
    data, found = fashion(), []
    matrix = np.hstack([normalize(view) for view in data.views])
    leiden(matrix[:10_000])
    once = partial(seconds, repeats=1, warm_up=False)
    bars = [once(lambda: found.append(leiden(matrix)))]
    print(f"{'scanpy':16}{bars[0]:6.1f} s         ACC / NMI", scores(data, found[0]).round(1))
    for name, goal in BESIDE_SCANPY.items():
        build(name, 10, device).fit(fashion(500).views)
        models = [build(name, 10, device, seed) for seed in range(5 if goal <= 1 else 1)]
        times, ratios = [], []
        for model in models:
            # A shared machine's speed drifts, so each fit is held against scanpy before and after.
            times.append(once(partial(model.fit, data.views)))
            bars.append(once(partial(leiden, matrix)))
            ratios.append(times[-1] / np.mean(bars[-2:]))
        time, ratio = np.median(times), np.median(ratios)
        each = np.array([scores(data, model.labels_) for model in models])
        recall = min(model.search_recall_ for model in models)
        is_met = ratio <= goal, recall >= 0.95, name != "auto" or each[:, 1].mean() >= 66
        print(
            f"{name:16}{time:6.1f} s {ratio:5.2f}x  ACC / NMI {each.mean(0).round(1)}"
            f"  lowest NMI {each[:, 1].min():.1f}  recall {recall:.3f}  {verdict(is_met)}",
            flush=True,
        )
    print(f"scanpy took {min(bars):.1f} to {max(bars):.1f} s")
    model = build("auto", "auto", device)
    time = seconds(partial(model.fit, data.views), 1, warm_up=False)
    print(f"auto, estimating k = {model.n_clusters_}: {time:.1f} s", scores(data, model.labels_))


def measure(name, load, device):
    """One warm fit: seconds, GB, the estimate of GB before the allowance for blocks, and ACC."""
    build(name, 4, device).fit(make_synthetic(300, 4, n_features=20).views)
    data = load()
    model = build(name, data.n_classes, device)
    time, gigabytes = cost(partial(model.fit, data.views), device)
    estimate = model._memory(as_samples(data.views, torch.device("cpu")), 4)[0] / 1e9
    return time, gigabytes, estimate, scores(data, model.labels_)[0]


def growth(device):
    """Seconds and GB (estimate) for 7,000 and 70,000. Goals: 15x, 11x and estimates within 30%."""
    for load in (fashion, blobs):
        for name in METHODS:
            small, large = (
                np.array(in_fresh_process(measure, name, partial(load, n), device))
                for n in (7000, 70_000)
            )
            cells = (
                f"{t:5.1f} s {gb:.2f} ({e:.2f}) ACC {a:3.0f} |" for t, gb, e, a in (small, large)
            )
            time, memory = (large / small)[:2]
            errors = [abs(each[2] / each[1] - 1) for each in (small, large)]
            outcomes = map(verdict, (time <= 15, memory <= 11, max(errors) <= 0.3))
            label = f"{load.__name__:8}{name:16}"
            print(label, *cells, f"{time:.1f}x {memory:.1f}x", *outcomes, flush=True)


def million(device):
    """`synthetic`, beside its input. A method that is refused gets half as many samples.

    On a CPU, only AutoMVC has a goal.
    """
    for name in METHODS:
        for n_samples in (10**6, 500_000, 250_000):
            label = f"{name:16}{n_samples:9,}"
            try:
                result = in_fresh_process(measure, name, partial(make_synthetic, n_samples), device)
            except InputError as error:
                print(label, error, flush=True)
                continue
            is_met = n_samples == 10**6 and np.less_equal(result[:2], MILLION_GOALS[device])
            outcome = verdict(is_met) if name == "auto" or device == "cuda" else ""
            print(
                label, "{:.0f} s {:.1f} GB ({:.1f}) ACC {:.1f}".format(*result), outcome, flush=True
            )
            break


def recall(device):
    """The search's own figure for 15 neighbours, and that of 1,000 other samples."""
    with_gaps = [view.copy() for view in fashion(30_000).views]
    lacking = np.random.default_rng(0).integers(6, size=30_000)
    for v, view in enumerate(with_gaps):
        view[lacking == v] = np.nan
    inputs = {
        "fashion": fashion().views,
        "half lack a view": with_gaps,
        "blobs": blobs(70_000).views,
        "synthetic": make_synthetic(50_000).views,
        "sparse counts": topics(20_000).views,
    }
    for name, views in inputs.items():
        _, samples = fit_scaler(as_samples(views, torch.device(device)), "auto", torch.float32)
        with searching("approximate") as search:
            found = NeighbourIndex(samples).query(15).columns
        rows = random_rows(len(samples), 1000, torch.Generator().manual_seed(1), found.device)
        true = exact_search(Closeness(samples, None, None), 15, rows).columns
        share = float((true[:, :, None] == found[rows, None]).any(2).float().mean())
        print(f"{name:18}{search.recalls[0]:.3f} {share:.3f} {verdict(share >= 0.95)}", flush=True)


def agreement(device):
    """ACC, exact and approximate, as the mean and range of 3 seeds that also shuffle the rows."""
    names = {name for group in GROUPS for name in available(group) if not name.endswith("~")}
    for name in sorted(names):
        if problem(name).n_samples <= 2000:
            continue
        draws, cells = [problem(name, seed) for seed in range(3)], []
        for method in (*METHODS, "spectral"):
            accuracies = [
                [
                    scores(
                        data,
                        build(method, data.n_classes, device, seed, search=search).fit_predict(
                            data.views
                        ),
                    )[0]
                    for seed, data in enumerate(draws)
                ]
                for search in ("exact", "approximate")
            ]
            pair = (f"{np.mean(each):.1f} ({np.ptp(each):.1f})" for each in accuracies)
            cells.append(f"{method} {' '.join(pair)} |")
        print(f"{name:9}", *cells, flush=True)


if __name__ == "__main__":
    main([beside_scanpy, growth, million, recall, agreement], __doc__)
