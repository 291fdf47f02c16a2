"""Accuracy and speed of DWMVC, against the paper, sib-clustering and the project's goals."""

from functools import partial

import numpy as np
import scipy.sparse
import scipy.stats
import torch

from benchmarks.common import main, mean_scores, pair, paper_scores, seconds, verdict
from torch_mvc import DWMVC
from torch_mvc.datasets import Dataset, load_dataset
from torch_mvc.datasets.registry import SUITE
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.methods.dwmvc.merge_cost import merge_costs
from torch_mvc.metrics import evaluate

PAPER_REUTERS = paper_scores("dwmvc", "reuters")
RESTARTS_GOAL = 56
SPEEDUP_GOAL = 2
H100_GOAL_SECONDS = {"reuters": 0.1, "event8": 0.2, "hmdb_shape": 2}


def reuters(device):
    """ACC / NMI with default parameters."""
    data = load_dataset("reuters")
    single = mean_scores(DWMVC(n_init=1, device=device), data, 10)
    print(f"10 single starts  {pair(single)}  goal {pair(PAPER_REUTERS)}", end=" ")
    print(verdict(single >= PAPER_REUTERS))
    print(f"100 single starts {pair(mean_scores(DWMVC(n_init=1, device=device), data, 100))}")
    best = mean_scores(DWMVC(device=device), data, 5)
    print(
        f"restarts, 5 seeds {pair(best)}  goal {RESTARTS_GOAL} {verdict(best[0] >= RESTARTS_GOAL)}"
    )


def suite(device):
    """ACC / NMI, 3 seeds, no shortcuts: defaults, the paper's λ, no context, a uniform prior."""
    variants = {}, {"similarity_weight": 0.07}, {"similarity_weight": 0}, {"prior": "uniform"}
    table = []
    for name in SUITE:
        data = load_dataset(name)
        table.append(
            [mean_scores(DWMVC(shortcuts=False, device=device, **v), data, 3) for v in variants]
        )
        print(f"{name:13}", *map(pair, table[-1]), sep="   ", flush=True)
    print(f"{'mean':13}", *map(pair, np.mean(table, 0)), sep="   ")


def shortcuts(device):
    """Seconds, objective and ACC with the shortcuts and without. 3 seeds, or 1 if it is slow."""
    table = []
    for name in (*SUITE, "coil20"):
        data, row = load_dataset(name), []
        for is_on in (True, False):
            runs = []
            for seed in range(3 if is_on or name not in ("orl", "coil20") else 1):
                model = DWMVC(
                    data.n_classes, shortcuts=is_on, device=device, random_state=seed, verbose=False
                )
                time = seconds(partial(model.fit, data.views), 1, warm_up=not table and not row)
                runs.append(
                    [time, model.objective_[-1], 100 * evaluate(data.labels, model.labels_)["acc"]]
                )
            row += list(np.mean(runs, 0))
        table.append(row)
        print(f"{name:13}", *(f"{value:8.3f}" for value in row), flush=True)
    print(f"{'mean':13}", *(f"{value:8.3f}" for value in np.mean(table, 0)))


def selection(device):
    """ACC, mean of 3 seeds: all features, and refits on a half and a tenth of them."""
    table = []
    for name in SUITE:
        models = (DWMVC(n_features_to_select=share, device=device) for share in (None, 0.5, 0.1))
        table.append([mean_scores(model, load_dataset(name), 3)[0] for model in models])
        print(f"{name:13}", *(f"{value:6.1f}" for value in table[-1]), flush=True)
    print(f"{'mean':13}", *(f"{value:6.1f}" for value in np.mean(table, 0)))


def blocks(device):
    """Final objective from the same starts, mean ± standard error: blocks, then one at a time."""
    for name in ("msrc", "3sources", "bbcsport", "reuters"):
        data = load_dataset(name)
        model = DWMVC(data.n_classes, n_init=100, device=device, random_state=0, verbose=False)
        model.set_params(shortcuts=False)
        objectives, ended = [], True
        for block_size in (None, 1):
            objectives.append(
                model.set_params(block_size=block_size).fit(data.views).restart_objectives_
            )
            ended &= all(model.restarts_converged_)
        for count in (20, 100):
            first = np.array(objectives)[:, :count]
            means, errors = first.mean(1), scipy.stats.sem(first, axis=1)
            print(
                f"{name:9}{count:4} starts",
                *(f"{mean:.4f} ± {error:.4f}" for mean, error in zip(means, errors, strict=True)),
                f"all ended: {ended}",
                verdict(ended and means[0] >= means[1] - 2 * np.hypot(*errors)),
                sep="   ",
                flush=True,
            )


def sib(device):
    """Seconds for 10 starts at λ = 0, on the same sparse matrix as sib."""
    from sib import SIB  # a peer, so only this section needs it

    for name in ("reuters", "event8", "bbcsport", "webkb", "ngs"):
        data = load_dataset(name)
        counts, k = scipy.sparse.csr_matrix(np.hstack(data.views), dtype=float), data.n_classes
        counts = counts[counts.getnnz(1) > 0]
        shared = {"n_init": 10, "max_iter": 100, "random_state": 0}
        models = [
            DWMVC(k, similarity_weight=0, prior="uniform", device=device, verbose=False, **shared),
            *(
                SIB(k, tol=0, n_jobs=torch.get_num_threads(), fast_log=fast, **shared)
                for fast in (False, True)
            ),
        ]
        inputs = [counts], counts, counts
        ours, exact, fast = (
            seconds(lambda m=model, x=x: m.fit(x), 3)
            for model, x in zip(models, inputs, strict=True)
        )
        print(
            f"{name:9} ours {ours:.2f}   sib {exact:.2f} ({exact / ours:.1f}x)"
            f"   with fast_log {fast:.2f} ({fast / ours:.1f}x)"
            f"   goal {SPEEDUP_GOAL}x {verdict(exact / ours >= SPEEDUP_GOAL)}"
            f", and {verdict(fast / ours >= SPEEDUP_GOAL)} with fast_log",
            flush=True,
        )


def hmdb_shape():
    """Counts with HMDB's sizes: 6,766 samples, 2 × 1,000 words, 51 weakly separated classes."""
    rng = np.random.default_rng(0)
    labels = rng.integers(51, size=6766)
    rates = (rng.gamma(20, 1 / 20, (51, 1000))[labels] * rng.gamma(1, 1, 1000) for _ in range(2))
    return Dataset("hmdb_shape", [rng.poisson(r).astype("f4") for r in rates], ["a", "b"], labels)


def speed(device):
    """Seconds for a warm fit with the context term and 10 starts, from NumPy to NumPy."""
    cases = [(load_dataset(name), 30) for name in ("reuters", "event8", "handwritten", "orl")]
    if device == "cuda":
        cases += [(hmdb_shape(), None), (load_dataset("synthetic", n_samples=100_000), 30)]
    for data, n_neighbors in cases:
        model = DWMVC(data.n_classes, n_neighbors=n_neighbors, device=device, random_state=0)
        repeats = 3 if device == "cuda" and data.n_samples < 10_000 else 1
        time = seconds(lambda m=model, d=data: m.fit(d.views), repeats)
        line = f"{data.name:12} n = {data.n_samples:6}  {time:7.3f} s  {model.n_iter_} sweeps"
        if device == "cuda" and (goal := H100_GOAL_SECONDS.get(data.name)):
            line += f"   H100 goal {goal} s {verdict(time <= goal)}"
        print(line, flush=True)


def kernel(device):
    """One sweep's merge costs for 10 starts: HMDB's shape on a GPU, event8 on a CPU."""
    data, n_neighbors = (hmdb_shape(), None) if device == "cuda" else (load_dataset("event8"), 30)
    views = as_samples(data.views, torch.device(device))
    problem = DWMVC(n_neighbors=n_neighbors)._problem(views, torch.float32)[0]
    blocks = problem.blocks(data.n_samples)
    width = 8 * -(-10 * data.n_classes // 8)
    labels = torch.randint(data.n_classes, (data.n_samples, width // data.n_classes), device=device)
    sums, weights = (
        problem.cluster_sums(labels, data.n_classes).flatten(1).float(),
        problem.weights.float(),
    )
    own = torch.zeros(data.n_samples, sums.shape[1], device=device)
    sums, own = (torch.nn.functional.pad(t, (0, width - t.shape[1]), value=1) for t in (sums, own))
    time = seconds(lambda: [merge_costs(b.rows, sums, weights, own[b.samples]) for b in blocks])
    terms = problem.n_entries * width
    print(f"{terms:.2e} terms in {1000 * time:.1f} ms: {terms / time:.2e} per second")


if __name__ == "__main__":
    main([reuters, suite, shortcuts, selection, blocks, sib, speed, kernel], __doc__)
