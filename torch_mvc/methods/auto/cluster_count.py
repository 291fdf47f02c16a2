"""How many clusters there are: the number at which the trees are clearest, beyond chance."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from torch_mvc.methods.auto.cloud import clouds_like
from torch_mvc.methods.auto.graphs import build_graphs
from torch_mvc.methods.auto.space import build_spaces
from torch_mvc.methods.auto.survey import FOREST_COUNTS, Level, Survey
from torch_mvc.ops.blocks import random_rows
from torch_mvc.ops.groups import separation
from torch_mvc.ops.repeats import Distinct

# More samples are thinned for the estimate. Landmarks are thinned further, since they already hold
# more than their share of any small cluster.
MAX_SAMPLES, MAX_LANDMARKS = 5000, 3000
MAX_COUNT, MIN_MEAN_SIZE, N_TRIES = 200, 4, 28
MAX_SUGGESTIONS = 5
CLOSE = 0.98  # of two numbers whose scores are this close, the larger is taken if it is as stable
PAST_THE_PEAK, NEARLY_PERFECT = 0.985, 0.93  # see `_has_peaked`
FEW_SAMPLES = 1000  # on so few, even the largest forests are cheap
VALLEY_SCORE = -0.1  # of one cluster, if a leading component falls into groups
VALLEY_SEPARATION = 2.5  # a chance gap in uniform values gives 2
MIN_GAIN, MIN_STABILITY = 0.04, 0.4  # see `_rating`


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
    samples, copies = distinct.samples, distinct.copies
    if not given and len(samples) < 2 * MIN_MEAN_SIZE:
        return {}
    are_landmarks = copies.is_floating_point()
    most_samples = MAX_LANDMARKS if are_landmarks else MAX_SAMPLES
    most_samples = max(most_samples, MIN_MEAN_SIZE * max(given, default=0))
    if len(samples) > most_samples:
        rows = random_rows(len(samples), most_samples, generator, copies.device)
        samples, copies = samples.take(rows), copies[rows]
    pilot = min(max(round(math.sqrt(len(samples)) / 2), 4), 30)  # stands in for k in the spaces
    spaces = build_spaces(samples, pilot, dtype)
    rows = spaces[-1].samples.present.any(1).nonzero()[:, 0]
    if max([2 * MIN_MEAN_SIZE, *given]) <= len(rows) < len(samples):
        # A blank sample has no links, so it would be a cluster at no cost.
        copies, spaces = copies[rows], build_spaces(samples.take(rows), pilot, dtype)
    n = len(copies)
    survey = Survey(build_graphs(spaces, copies, 2), n_steps, generator)
    cloud = Survey(build_graphs(clouds_like(spaces, pilot), copies, 2), n_steps, generator)

    spread = np.geomspace(2, min(n // MIN_MEAN_SIZE, MAX_COUNT) or 2, N_TRIES)
    grid = sorted({round(count) for count in spread})

    def rate() -> dict[int, Rating]:
        # A cloud's clarity changes slowly with the number of clusters.
        most = max(survey.levels, default=2)
        wanted = {*(k for k in (3, 4, *FOREST_COUNTS) if k < most), most}
        cloud.try_counts(wanted - set(cloud.levels), keep_all=True)
        return _rate(survey.levels, cloud.levels, n)

    if given:
        survey.try_counts([count for count in given if count > 1], keep_all=True)
    else:
        survey.try_until_faded(grid, lambda: n > FEW_SAMPLES and _has_peaked(rate(), survey.levels))
    ratings = rate()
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
    """The best number, then the runner-up and those sharper than their neighbours, by score."""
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
    others = [k for k in ranked if k != best and k in peaks + ranked[:2] and ratings[k].score > 0]
    return [best, *others][:MAX_SUGGESTIONS]


def _has_peaked(ratings: dict[int, Rating], levels: dict[int, Level]) -> bool:
    """Whether the largest numbers so far are real but worse than the best.

    If they are unstable or nearly perfect, they may be arbitrary unions of many finer clusters.
    """
    last = [count for count in ratings if 4 * count >= 3 * max(ratings)]
    if not last or max(levels[count].clarity for count in last) > NEARLY_PERFECT:
        return False
    scores = [ratings[count].score for count in last]
    return min(scores) > 0 and max(scores) < PAST_THE_PEAK * max(ratings.values()).score


def _rate(levels: dict[int, Level], cloud: dict[int, Level], n_samples: int) -> dict[int, Rating]:
    counts = sorted(levels)
    known = np.log(sorted(cloud)), [level.clarity for _, level in sorted(cloud.items())]
    chances = np.interp(np.log(counts), *known).tolist()
    return {k: _rating(levels[k], c, n_samples) for k, c in zip(counts, chances, strict=True)}


def _rating(level: Level, chance: float, n_samples: int) -> Rating:
    """Only the clarity that a cloud lacks counts, for in a few dimensions any cut is fairly clear.

    An unstable level, or a gain that luck could explain, scores below 0 by its shortfall. On the
    scale of roots, luck is about as large for clear cuts as for blurred ones.
    """
    gain = math.sqrt(1 - chance) - math.sqrt(1 - level.clarity)
    luck = MIN_GAIN + chance / math.sqrt(n_samples)
    luck = min(luck, 0.8 * math.sqrt(1 - chance))  # a perfect cut always counts
    if (margin := min(gain - luck, level.stability - MIN_STABILITY)) <= 0:
        return Rating(margin, level.stability, 0)
    sharpness = (level.clarity - chance) / (1 - chance) * math.sqrt(level.stability)
    return Rating(sharpness * level.diversity, level.stability, sharpness)
