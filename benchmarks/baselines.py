"""The co-spectral baselines beside mvlearn's."""

import warnings
from functools import partial

import numpy as np

from benchmarks import peers
from benchmarks.common import main, mean_scores, seconds, verdict
from torch_mvc.baselines import CoRegSpectral, CoTrainSpectral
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


if __name__ == "__main__":
    main([mvlearn], __doc__)
