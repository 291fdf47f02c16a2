"""Choose the parameters of `preset=tuned` by grid search against the true labels.

    python -m benchmarks.tune [DATASET ...]

This is how the papers set their parameters, and it needs labels that a real user does not have.
It rewrites conf/preset/tuned/. Its seeds differ from those of the reported scores.
"""

import itertools
import sys
from pathlib import Path

import numpy as np
from tqdm import tqdm

from torch_mvc import MCLES, DiMCLES
from torch_mvc.datasets import load_dataset
from torch_mvc.inputs import as_generator
from torch_mvc.metrics import evaluate
from torch_mvc.ops.kmeans import kmeans
from torch_mvc.ops.scaling import unit_rows

PRESETS = Path(__file__).parents[1] / "conf" / "preset" / "tuned"
DATASETS = ("msrc", "3sources", "bbcsport", "yale", "orl")
SEEDS = range(100, 110)
SHARED = {
    "alpha": (0.3, 0.5, 0.8, 1.0),
    "beta": (0.06, 0.2, 0.4, 0.8),
    "gamma": (0.004, 0.04),
    "latent_dim": (40, 70, 100),
}
GRIDS = {DiMCLES: SHARED | {"diversity_weight": (0.1, 0.3, 1.0)}, MCLES: SHARED}


def score(method, parameters, data):
    """The mean of ACC and NMI over the seeds. Only k-means is random, so one fit serves all."""
    model = method(data.n_classes, verbose=False, **parameters).fit(data.views)
    points = unit_rows(model.embedding_, model.embedding_.dtype)
    labels = (kmeans(points, data.n_classes, model.n_init, as_generator(s))[0] for s in SEEDS)
    scores = [evaluate(data.labels, found) for found in labels]
    return np.mean([(each["acc"], each["nmi"]) for each in scores])


def main(names):
    for name, (method, grid) in itertools.product(names, GRIDS.items()):
        data = load_dataset(name)
        points = [
            dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())
        ]
        scores = [score(method, point, data) for point in tqdm(points, disable=None, leave=False)]
        best = points[np.argmax(scores)]
        print(f"{method.__name__} on {name}: {100 * max(scores):.2f} with {best}", flush=True)
        (PRESETS / f"{method.__name__.lower()}_{name}.yaml").write_text(
            "# @package _global_\n# Chosen with the true labels by benchmarks/tune.py.\n"
            "tuned_on_labels: true\nmethod:\n"
            + "".join(f"  {key}: {value}\n" for key, value in best.items())
        )


if __name__ == "__main__":
    main(sys.argv[1:] or DATASETS)
