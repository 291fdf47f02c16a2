"""Survival curves, above the numbers at risk."""

import warnings
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import stats

from torch_mvc.errors import InputError
from torch_mvc.explain.survival import FEW, follow_up, log_rank, without_small_groups
from torch_mvc.plots.style import short, styled

MAX_CURVES, MAX_BANDS, MAX_CENSOR_MARKS = 10, 4, 300


@styled
def survival(
    labels: Any, table: Any, survival: Any = ("time", "event"), *, time_label: str | None = None
) -> Figure:
    """Each cluster's Kaplan-Meier curve, with the log-rank test over all clusters.

    The arguments are those of `explain.associations`. Ticks mark the censored samples. Up to four
    curves have 95% bands, and of more than ten clusters the largest are drawn.
    """
    (times, events, columns, _), (codes, names) = follow_up(labels, table, survival)
    if not len(times):
        raise InputError("No sample has a label, a survival time and an event.")
    sizes = np.bincount(codes)
    drawn = np.sort(np.argsort(-sizes, kind="stable")[: min(MAX_CURVES, np.count_nonzero(sizes))])
    titles = [short(names[c]) for c in drawn]

    heights = [1.9, 0.14 * len(drawn)]
    size = 3.5 + 0.06 * max(max(map(len, titles)) - 6, 0), sum(heights) + 0.95
    figure, (axes, below) = plt.subplots(
        2, height_ratios=heights, figsize=size, dpi=150, layout="constrained"
    )
    end = times.max() or 1
    ticks = np.array(
        [t for t in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, end) if t <= end]
    )
    for row, c in enumerate(drawn):
        own = codes == c
        _curve(axes, times[own], events[own], f"C{row}", has_band=len(drawn) <= MAX_BANDS)
        for tick in ticks:
            at_risk = str(np.count_nonzero(times[own] >= tick))
            below.text(tick, row, at_risk, ha="center", va="center", size=7)

    limits = -0.04 * end, 1.03 * end
    axes.set(xlim=limits, xticks=ticks, ylim=(-0.02, 1.03), ylabel="Survival probability")
    axes.set_xlabel(time_label or _time_label(columns[:-1]))
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(_test_text(times, events, codes, len(names)), loc="right", size=8)
    if len(drawn) < (k := np.count_nonzero(sizes)):
        axes.set_title(f"{len(drawn)} largest of {k}", loc="left", size=8)

    # The clusters' names beside the numbers are also the legend.
    below.set(xlim=limits, ylim=(len(drawn) - 0.5, -0.5), xticks=[], frame_on=False)
    below.set_title("Number at risk, by cluster", loc="left", size=8, pad=3)
    below.set_yticks(range(len(drawn)), titles, size=7)
    below.tick_params(axis="y", length=9, width=2.5, pad=3)
    below.spines["left"].set_position(("outward", 6))
    for row, tick in enumerate(below.yaxis.get_major_ticks()):
        tick.tick1line.set_markeredgecolor(f"C{row}")
    return figure


def _curve(axes: Any, times: np.ndarray, events: np.ndarray, colour: str, has_band: bool) -> None:
    curve = stats.ecdf(stats.CensoredData.right_censored(times, ~events)).sf
    steps = np.r_[0, curve.quantiles]
    axes.step(steps, np.r_[1, curve.probabilities], where="post", color=colour, linewidth=1.1)
    censored = np.unique(times[~events])
    if len(censored) <= MAX_CENSOR_MARKS:
        axes.plot(censored, curve.evaluate(censored), "|", color=colour, markersize=4, mew=0.7)
    if has_band:
        with warnings.catch_warnings(action="ignore"):  # it is undefined where the curve is 0 or 1
            band = curve.confidence_interval(method="log-log")
        low, high = (np.r_[np.nan, edge.probabilities] for edge in (band.low, band.high))
        axes.fill_between(steps, low, high, step="post", color=colour, alpha=0.12, linewidth=0)


def _time_label(columns: list[Any]) -> str:
    """With the unit, if the columns' names agree on one."""
    for unit in ("days", "weeks", "months", "years"):
        if all(unit in str(name).lower() for name in columns):
            return f"Time ({unit})"
    return "Time"


def _test_text(*cohort: Any) -> str:
    """cohort: the arguments of `log_rank`."""

    def written(p_value: float) -> str:
        return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"

    p_value, of_the_rest = log_rank(*cohort).p_value, without_small_groups(*cohort)
    if np.isnan(p_value):
        return ""
    text = f"Log-rank {written(p_value)}"
    if of_the_rest is None:
        return text
    if np.isnan(of_the_rest):
        return f"Unreliable, with clusters under {FEW}:\n{text}"
    return f"Without clusters under {FEW}, {written(of_the_rest)}\n{text}"
