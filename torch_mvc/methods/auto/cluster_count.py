"""How many clusters there are: the number at which the graphs agree on a clean split."""

import math

import torch

from torch_mvc.methods.auto.consensus import join_embeddings, usable_embeddings
from torch_mvc.methods.auto.graphs import embeddings
from torch_mvc.methods.auto.judge import Judge
from torch_mvc.methods.auto.space import build_spaces
from torch_mvc.ops.kmeans import kmeans
from torch_mvc.ops.samples import Samples

# A range is tried if a number that it shares with the one before has CLOSE times the best score.
RANGES, CLOSE = [(2, 20), (15, 60), (45, 180)], 0.98
MIN_MEAN_SIZE = 5
FIRST_TRIES, N_STARTS = 20, 4


def estimate_count(
    samples: Samples, dtype: torch.dtype, generator: torch.Generator
) -> dict[int, float]:
    """The scores of the numbers that were tried."""
    most, scores = max(len(samples) // MIN_MEAN_SIZE, 2), dict[int, float]()
    for low, high in RANGES:
        close = [count for count in scores if scores[count] >= CLOSE * max(scores.values())]
        if scores and (max(close) < low or max(scores) >= most):
            break
        counts = range(low, min(high, most) + 1)
        scorer = CountScorer(samples, low, counts[-1], dtype, generator)
        step = math.ceil(len(counts) / FIRST_TRIES)
        best = max(counts[::step], key=scorer)
        for count in counts:
            if abs(count - best) < step:
                scorer(count)
        scores |= scorer.scores
    return dict(sorted(scores.items()))


class CountScorer:
    """Scores any number of clusters from `low` to `high`, on one set of graphs."""

    def __init__(
        self, samples: Samples, low: int, high: int, dtype: torch.dtype, generator: torch.Generator
    ) -> None:
        typical = round(math.sqrt(low * high))
        spaces = build_spaces(samples, typical, dtype)
        self.candidates = [each for space in spaces for each in embeddings(space, typical, high)]
        self.judge, self.generator = Judge(spaces), generator
        self.scores: dict[int, float] = {}

    def __call__(self, count: int) -> float:
        """The share of the embeddings' variance between the clusters, times the root of modularity.

        The first factor favours few clusters, and the second more.
        """
        if count not in self.scores:
            candidates = usable_embeddings(self.candidates, count)
            candidates = [each for each in candidates if each.n_pieces] or candidates
            points = join_embeddings(candidates, [1] * len(candidates))
            labels, centres, _ = kmeans(points, count, N_STARTS, self.generator)
            within, total = (points - centres[labels]).norm(), (points - points.mean(0)).norm()
            between = float((1 - (within / total).square()).nan_to_num(0))
            self.scores[count] = between * math.sqrt(self.judge.modularity(labels, count))
        return self.scores[count]
