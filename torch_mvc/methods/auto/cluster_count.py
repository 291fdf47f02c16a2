"""How many clusters there are: the number at which the trees are clearest, beyond chance."""

import math
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from torch_mvc.methods.auto.cloud import clouds_like
from torch_mvc.methods.auto.forest import Forest, occupied, stability
from torch_mvc.methods.auto.graphs import Graphs, build_graphs
from torch_mvc.methods.auto.space import build_spaces
from torch_mvc.ops.groups import separation
from torch_mvc.ops.repeats import Distinct

MAX_SAMPLES = 5000  # more are thinned for the estimate, and the fit then uses them all
MAX_COUNT, MIN_MEAN_SIZE, N_TRIES = 200, 4, 28
N_TREES = 4
# Each forest is grown for one of these numbers, and serves those up to 4/3 of it.
FOREST_COUNTS = (2, 6, 18, 54, 150)
MAX_SUGGESTIONS = 5
CLOSE = 0.98  # of two numbers whose scores are this close, the larger is taken if it is as stable
FADED = 2 / 3  # no larger numbers are tried once clarity × diversity is this share of its best
VALLEY_SCORE = -0.1  # of one cluster, if a leading component falls into groups
VALLEY_SEPARATION = 2.5  # a chance gap in uniform values gives 2
MIN_GAIN, GAIN_ERROR = 0.04, 1.0  # see `_rating`


class Level(NamedTuple):
    """One number of clusters. All are means over the trees."""

    clarity: float  # and `diversity`: see `Verdict`
    diversity: float
    stability: float


class Rating(NamedTuple):
    score: float  # up to 1. It is 0 or less where a cloud without clusters does as well.
    stability: float
    sharpness: float  # the score without its reward for more, and more even, clusters


def rate_counts(
    distinct: Distinct,
    given: list[int],
    n_steps: int,
    dtype: torch.dtype,
    generator: torch.Generator,
) -> dict[int, Rating]:
    """Rate the given numbers, or if there are none, a wide range. They come in ascending order."""
    samples, copies, _ = distinct
    if not given and len(samples) < 2 * MIN_MEAN_SIZE:
        return {}
    most_samples = max(MAX_SAMPLES, MIN_MEAN_SIZE * max(given, default=0))
    if len(samples) > most_samples:
        rows = torch.randperm(len(samples), generator=generator, device="cpu")[:most_samples]
        rows = rows.sort().values.to(copies.device)
        samples, copies = samples.take(rows), copies[rows]
    n = len(samples)
    pilot = min(max(round(math.sqrt(n) / 2), 4), 30)  # stands in for k while the views are prepared
    spaces = build_spaces(samples, pilot, dtype)
    survey = Survey(build_graphs(spaces, copies, 2), n_steps, generator)
    cloud = Survey(build_graphs(clouds_like(spaces, pilot), copies, 2), n_steps, generator)

    most = max(given, default=min(n // MIN_MEAN_SIZE, MAX_COUNT))
    grid = [count for count in given if count > 1] or np.unique(
        np.geomspace(2, most, N_TRIES).round()
    ).astype(int).tolist()
    for _, counts in groupby(grid, _forest_count):
        survey.try_counts(counts, keep_all=bool(given))
        merits = [level.clarity * level.diversity for _, level in sorted(survey.levels.items())]
        if merits and merits[-1] < FADED * max(merits) and not given:
            break
    # A cloud's clarity changes slowly with the number of clusters.
    most = max(survey.levels, default=2)
    cloud.try_counts({*(k for k in (3, 4, *FOREST_COUNTS) if k < most), most}, keep_all=True)
    ratings = _rate(survey.levels, cloud.levels, n)
    if ratings and not given:
        best = max(ratings, key=ratings.__getitem__)
        below = max((count for count in grid if count < best), default=best)
        above = min((count for count in grid if count > best), default=best)
        between = [count for count in range(below, above) if count not in grid]
        survey.try_counts(between[:: 1 + len(between) // 6], keep_all=False)
        ratings = _rate(survey.levels, cloud.levels, n)
    if given and 1 not in given:
        return ratings
    # Along a line, a graph hardly sees a dip in the density. A histogram does.
    has_valley = separation(spaces[-1].scores[:, :2]).max() >= VALLEY_SEPARATION
    return {1: Rating(VALLEY_SCORE if has_valley else 0, 1, 0)} | ratings


def suggestions(ratings: dict[int, Rating], given: list[int], copies: Tensor) -> list[int]:
    """The best number, and then those that are sharper than their neighbours, by their scores."""
    if not ratings:
        # A handful of distinct samples has no clusters, unless each is repeated many times.
        return given or [len(copies) if copies.min() >= MIN_MEAN_SIZE else 1]
    counts, values = list(ratings), [rating.sharpness for rating in ratings.values()]
    peaks = [k for i, k in enumerate(counts) if values[i] >= max(values[max(i - 1, 0) : i + 2])]
    ranked = sorted(counts, key=lambda count: -ratings[count].score)
    top = ratings[ranked[0]]
    # Among many clusters, one more hardly adds to the diversity.
    close = (k for k in counts if ratings[k].score > CLOSE * top.score > 0)
    best = max((k for k in close if ratings[k].stability >= top.stability), default=ranked[0])
    others = [k for k in ranked if k != best and k in peaks and ratings[k].score > 0]
    return [best, *others][:MAX_SUGGESTIONS]


class Survey:
    """The levels of forests on one set of graphs, by their number of clusters."""

    def __init__(self, graphs: Graphs, n_steps: int, generator: torch.Generator) -> None:
        self.graphs, self.n_steps, self.generator = graphs, n_steps, generator
        self.levels: dict[int, Level] = {}
        self._forests: dict[int, Forest] = {}

    def try_counts(self, counts: Iterable[int], keep_all: bool) -> None:
        """Unless `keep_all`, a level counts for the clusters that outlast the votes."""
        for count in sorted(counts):
            labels, verdict, _ = self._forest_for(count).at(count, keep_all)
            left = int(occupied(labels, count).sum(1).median())
            means = float(verdict.clarity.mean()), float(verdict.diversity.mean())
            level = Level(*means, stability(labels, count))
            if left > 1:
                self.levels[left] = max(self.levels.get(left, level), level)

    def _forest_for(self, count: int) -> Forest:
        size = _forest_count(count)
        if size not in self._forests:
            self._forests[size] = Forest(
                self.graphs, size, N_TREES, self.n_steps, self.generator, resample=True
            )
        return self._forests[size]


def _forest_count(count: int) -> int:
    return next((k for k in FOREST_COUNTS if 3 * count <= 4 * k + 1), count)


def _rate(levels: dict[int, Level], cloud: dict[int, Level], n_samples: int) -> dict[int, Rating]:
    counts = sorted(levels)
    known = np.log(list(cloud)), [level.clarity for level in cloud.values()]
    chances = np.interp(np.log(counts), *known).tolist()
    return {k: _rating(levels[k], c, n_samples) for k, c in zip(counts, chances, strict=True)}


def _rating(level: Level, chance: float, n_samples: int) -> Rating:
    """Only the clarity that a cloud lacks counts, for in a few dimensions any cut is fairly clear.

    A gain that luck could explain scores below 0, by its shortfall. On the scale of roots, luck is
    about as large for clear cuts as for blurred ones.
    """
    gain = math.sqrt(1 - chance) - math.sqrt(1 - level.clarity)
    luck = MIN_GAIN + GAIN_ERROR * chance / math.sqrt(n_samples)
    luck = min(luck, 0.8 * math.sqrt(1 - chance))  # a perfect cut always counts
    if gain <= luck:
        return Rating(gain - luck, level.stability, 0)
    sharpness = (level.clarity - chance) / (1 - chance) * math.sqrt(max(level.stability, 0))
    return Rating(sharpness * level.diversity, level.stability, sharpness)
