"""All four methods beside NEMO on a grid of shapes, through the library and the command line."""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse

from benchmarks import peers
from benchmarks.common import main, seconds, verdict
from benchmarks.problems import available, problem
from benchmarks.speed import ROOT, topics
from torch_mvc import DWMVC, AutoMVC, DiMCLES, SubspaceFusion
from torch_mvc.datasets import Dataset, make_synthetic
from torch_mvc.metrics import evaluate

METHODS = {"auto": AutoMVC, "dimcles": DiMCLES, "subspace_fusion": SubspaceFusion, "dwmvc": DWMVC}
GOAL_SAMPLES = 2000


def planted(n_samples, n_clusters, widths, noise=1.2):
    data = make_synthetic(n_samples, n_clusters, len(widths), max(widths), noise, seed=3)
    views = [view[:, :width].copy() for view, width in zip(data.views, widths, strict=True)]
    return Dataset("planted", views, data.view_names, data.labels)


SHAPES = {
    "narrow": partial(planted, 2100, 5, [3, 4], 0.3),
    "middling": partial(planted, 2100, 7, [20, 59, 40]),
    "wide": partial(planted, 2200, 8, [2000, 3000]),
    "sparse": partial(topics, 2500, 6, 8000, 60),
    "two clusters": partial(planted, 2400, 2, [100, 300], 2.5),
    "60 clusters": partial(planted, 2400, 60, [64, 64, 64], 0.8),
    "eight views": partial(planted, 2000, 4, [30] * 8, 2.5),
    "5,000 samples": partial(planted, 5000, 12, [200, 50]),
    "small, dense": partial(planted, 633, 4, [200, 400, 100], 2),
}


def rows(data, count):
    return [view[:count] for view in data.views]


def compare(name, data, device):
    with warnings.catch_warnings(action="ignore"):
        fit = partial(peers.nemo, peers.prepared(peers.filled(data.views)), data.n_classes)
        is_small = data.n_samples < GOAL_SAMPLES
        bar = seconds(fit, 3 if is_small else 1, warm_up=is_small)
    cells, ratios = [], []
    for method in METHODS.values():
        model = method(data.n_classes, device=device, random_state=0, verbose=False)
        time = seconds(partial(model.fit, data.views), 3 if is_small else 1)
        predicting = seconds(partial(model.predict, rows(data, 500)), 1, warm_up=False)
        accuracy = 100 * evaluate(data.labels, model.labels_)["acc"]
        cells.append(f"{time:5.2f} {bar / time:4.1f}x {predicting:4.2f} {accuracy:3.0f} |")
        ratios.append(bar / time)
    outcome = "" if is_small else verdict(min(ratios) >= 2)
    print(f"{name:14}{bar:6.2f} |", *cells, outcome, flush=True)


def library(device):
    """Seconds for NEMO; each method's fit, speed-up, 500 predictions and ACC. The goal is 2x."""
    print(f"{'':16}NEMO |", *(f"{name:20} |" for name in METHODS))
    with warnings.catch_warnings(action="ignore"):
        peers.nemo(peers.prepared(planted(100, 2, [5, 5]).views), 2)
    for name, make in SHAPES.items():
        compare(name, make(), device)
    for name in ("orl", "handwritten", *(n for n in available("omics") if n == "breast")):
        compare(name, problem(name), device)


def command_line(device):
    """Seconds for a whole command on files, and for `import torch` alone."""

    def run(folder, *arguments):
        call = partial(subprocess.run, [sys.executable, *arguments], cwd=folder, check=True)
        return seconds(partial(call, capture_output=True), 1, warm_up=False)

    for name in ("middling", "wide", "sparse"):
        data = SHAPES[name]()
        with tempfile.TemporaryDirectory() as folder:
            (files := Path(folder) / "views").mkdir()
            for v, view in enumerate(data.views):
                save = scipy.sparse.save_npz if scipy.sparse.issparse(view) else np.save
                save(files / f"view{v}", view)
            settings = "dataset=file", "dataset.path=views", f"n_clusters={data.n_classes}"
            times = [
                run(folder, ROOT / "train.py", f"method={method}", f"device={device}", *settings)
                for method in METHODS
            ]
            cells = (f"{method} {time:.1f}" for method, time in zip(METHODS, times, strict=True))
            print(f"{name:10} torch {run(folder, '-c', 'import torch'):.1f}", *cells, flush=True)


if __name__ == "__main__":
    main([library, command_line], __doc__)
