"""Choose the parameters of `preset=tuned` by grid search against the true labels.

    python -m benchmarks.tune [METHOD_DATASET ...]

This is how the papers set their parameters, and it needs labels that a real user does not have.
It rewrites conf/preset/tuned/. Its seeds differ from those of the reported scores.
"""

import itertools
import json
import sys
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from torch_mvc import MCLES, DiMCLES, SubspaceFusion
from torch_mvc.datasets import load_dataset
from torch_mvc.methods.base.inputs import as_generator
from torch_mvc.metrics import evaluate
from torch_mvc.ops.kmeans import kmeans
from torch_mvc.ops.scaling import unit_rows

PRESETS = Path(__file__).parents[1] / "conf" / "preset" / "tuned"
SEEDS = range(100, 110)
SHARED = {
    "alpha": (0.3, 0.5, 0.8, 1.0),
    "beta": (0.06, 0.2, 0.4, 0.8),
    "gamma": (0.004, 0.04),
    "latent_dim": (40, 70, 100),
    "max_links": (None,),
    "scaling": ("unit",),
}
FUSION = {
    "alpha": (0.072, 0.3, 1.0),
    "beta": (0.1, 0.5, 3.0),
    "n_neighbors": (16, 48, None),
    "idf": (False, True),
    "scaling": ("unit",),
}
FIVE = ("msrc", "3sources", "bbcsport", "yale", "orl")
SEARCHES = {
    "dimcles": (DiMCLES, SHARED | {"diversity_weight": (0.1, 0.3, 1.0)}, FIVE),
    "mcles": (MCLES, SHARED, FIVE),
    "subspace_fusion": (SubspaceFusion, FUSION, ("bbcsport_seg", "webkb")),
}
PRESET_SEARCHES = {
    f"{name}_{dataset}": (method, grid, dataset)
    for name, (method, grid, datasets) in SEARCHES.items()
    for dataset in datasets
}


def score(method, parameters, data):
    """The mean of ACC and NMI over the seeds. Only k-means is random, so one fit serves all."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = method(data.n_classes, verbose=False, **parameters).fit(data.views)
    if not model.converged_:
        return 0
    points = unit_rows(model.embedding_, model.embedding_.dtype)
    labels = (kmeans(points, data.n_classes, model.n_init, as_generator(s))[0] for s in SEEDS)
    scores = [evaluate(data.labels, found) for found in labels]
    return np.mean([(each["acc"], each["nmi"]) for each in scores])


def main(names):
    for name in names:
        method, grid, dataset = PRESET_SEARCHES[name]
        data = load_dataset(dataset)
        points = [
            dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())
        ]
        scores = [score(method, point, data) for point in tqdm(points, disable=None, leave=False)]
        best = points[np.argmax(scores)]
        print(f"{name}: {100 * max(scores):.2f} with {best}", flush=True)
        (PRESETS / f"{name}.yaml").write_text(
            "# @package _global_\n# Chosen with the true labels by benchmarks/tune.py.\n"
            "tuned_on_labels: true\nmethod:\n"
            + "".join(f"  {key}: {json.dumps(value)}\n" for key, value in best.items())
        )


if __name__ == "__main__":
    main(sys.argv[1:] or PRESET_SEARCHES)
