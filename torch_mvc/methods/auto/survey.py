"""Forests for many numbers of clusters on one set of graphs, and what each level is like."""

from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.auto.forest import MIN_PIECE_SIZE, Forest, stability
from torch_mvc.methods.auto.graphs import Graphs
from torch_mvc.ops.sparse import group_sums

N_TREES = 4
# Each forest is grown for one of these numbers, and serves those up to 4/3 of it.
FOREST_COUNTS = (2, 6, 18, 54, 150)
FADED, COSTLY_COUNT = 2 / 3, 54


class Level(NamedTuple):
    """One number of clusters. All are means over the trees."""

    clarity: float  # and `diversity`: see `Verdict`
    diversity: float
    stability: float


class Survey:
    """The levels of forests on one set of graphs, by their number of clusters."""

    def __init__(self, graphs: Graphs, n_steps: int, generator: torch.Generator) -> None:
        self.graphs, self.n_steps, self.generator = graphs, n_steps, generator
        self.levels: dict[int, Level] = {}
        self._forests: dict[int, Forest] = {}

    def try_counts(self, counts: Iterable[int], keep_all: bool) -> None:
        """Unless `keep_all`, a level counts for the clusters that outlast the votes."""
        for count in sorted(counts):
            labels, verdict, *_ = self._forest_for(count).at(count, keep_all)
            left = count if keep_all else _count_solid(labels, count, self.graphs.copies)
            means = float(verdict.clarity.mean()), float(verdict.diversity.mean())
            level = Level(*means, stability(labels, count))
            if left > 1:  # of two levels with as many clusters, the clearer one is kept
                self.levels[left] = max(self.levels.get(left, level), level)

    def try_until_faded(self, counts: list[int], has_peaked: Callable[[], bool]) -> None:
        """Grow no further forest once clarity × diversity has fallen well below its best.

        has_peaked: a second reason to stop, which is asked before each of the costly forests.
        """
        for size, served in groupby(counts, _forest_count):
            if size >= COSTLY_COUNT and has_peaked():
                return
            self.try_counts(served, keep_all=False)
            merits = [level.clarity * level.diversity for _, level in sorted(self.levels.items())]
            if merits and merits[-1] < FADED * max(merits):
                return

    def _forest_for(self, count: int) -> Forest:
        size = _forest_count(count)
        if size not in self._forests:
            self._forests[size] = Forest(
                self.graphs, size, N_TREES, self.n_steps, self.generator, resample=True
            )
        return self._forests[size]


def _count_solid(labels: Tensor, n_clusters: int, copies: Tensor) -> int:
    """How many clusters of a typical tree are more than a few stray samples."""
    sizes = torch.stack([group_sums(each, copies, n_clusters) for each in labels])
    return int((sizes >= MIN_PIECE_SIZE).sum(1).median())


def _forest_count(count: int) -> int:
    return next((k for k in FOREST_COUNTS if 3 * count <= 4 * k + 1), count)
