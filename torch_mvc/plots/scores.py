"""Figures of scores against iterations and settings."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from torch_mvc.errors import InputError, check_choice, check_integer
from torch_mvc.ops.contingency import METRICS, contingency_table, scores_of
from torch_mvc.ops.notices import warnings_as_notes
from torch_mvc.plots.style import MARKERS, SIZE, new_axes, styled

MIN_RANGE = 1e-4  # of the objective's axis, as a share of its value
MAX_ANNOTATED = 10  # values of a parameter, beyond which a heat map's cells show no numbers


@styled
def convergence(
    model: Any, views: Any = None, labels: Any = None, n_iter: int = 15, metric: str = "acc"
) -> Figure:
    """The objective after each iteration of the fit.

    views: fit a copy of the model on them again, for `n_iter` iterations without an early stop.
    labels: the true ones, to also show each iteration's score. That takes a fit for each.
    """
    check_integer("n_iter", n_iter)
    check_choice("metric", metric, *METRICS)
    if views is None and labels is not None:
        raise InputError("The scores of each iteration need the views too.")
    if views is None and not getattr(model, "objective_", None):
        raise InputError("This model has no objective_.")
    objective, scores = (
        (model.objective_, []) if views is None else _trace(model, views, labels, n_iter)
    )
    figure, axes = new_axes("Iteration", "Objective")
    steps = range(1, len(objective) + 1)
    axes.plot(steps, objective, marker="o", markersize=3)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    low, high = axes.get_ylim()
    if high - low < (least := MIN_RANGE * abs(high)):  # or rounding would look like progress
        axes.set_ylim((low + high - least) / 2, (low + high + least) / 2)
    axes.ticklabel_format(axis="y", useOffset=False)
    if scores:
        right, percents = axes.twinx(), [100 * each[metric] for each in scores]
        right.plot(steps, percents, "--", color="C1", marker="s", markersize=3)
        right.set_ylabel(f"{METRICS[metric]} (%)", color="C1")
        right.set_ylim(max(min(percents) - 5, 0), min(max(percents) + 5, 100.5))
        right.spines["top"].set_visible(False)
        axes.yaxis.label.set_color("C0")
    return figure


def _trace(
    model: Any, views: Any, labels: Any, n_iter: int
) -> tuple[list[float], list[dict[str, float]]]:
    """With one seed, a fit that is stopped early is the start of a longer one."""
    twin = copy.copy(model)
    twin.verbose = False
    twin.random_state = model.random_state if isinstance(model.random_state, int) else 0
    if hasattr(twin, "tol"):
        twin.tol = 0

    def fit(count: int) -> tuple[list[float], Any]:
        twin.max_iter = count
        with warnings_as_notes("Stopped on purpose: "):
            twin.fit(views)
        return list(twin.objective_), twin.labels_

    objective, last = fit(n_iter)
    if labels is None:
        return objective, []
    fits = [*map(fit, range(1, len(objective))), (objective, last)]
    scores = [scores_of(contingency_table(labels, found)) for _, found in fits]
    return [history[-1] for history, _ in fits], scores


@styled
def sensitivity(
    curves: Mapping[str, Sequence[tuple[float, float, float]]], parameter: str, metric: str = "ACC"
) -> Figure:
    """A score against a parameter. curves: for each series, (value, mean, deviation) in percent."""
    figure, axes = new_axes(parameter, f"{metric} (%)")
    lines = []
    for number, points in enumerate(curves.values()):
        values, means, deviations = np.transpose(points)
        lines += axes.plot(values, means, marker=MARKERS[number % len(MARKERS)], markersize=3.5)
        axes.fill_between(values, means - deviations, means + deviations, alpha=0.2, linewidth=0)
    values = np.unique([point[0] for points in curves.values() for point in points])
    if values[0] > 0 and values[-1] >= 20 * values[0]:
        axes.set_xscale("log")
    if len(values) <= 8 or axes.get_xscale() == "log":
        ticks = values[:: math.ceil(len(values) / 8)]
        axes.set_xticks(ticks, [f"{value:g}" for value in ticks])
        axes.minorticks_off()
    figure.legend(lines, list(map(_proper, curves)), loc="outside upper center", frameon=False)
    figure.set_figheight(SIZE[1] + 0.15 * len(curves))
    return figure


@styled
def heat_map(grids: Mapping[str, Any], metric: str = "ACC") -> Figure:
    """A score against two parameters. grids: a pandas table in percent for each panel."""
    n_columns = min(len(grids), 2)
    n_rows = math.ceil(len(grids) / n_columns)
    figure, unused = new_axes("", "", (SIZE[0] * n_columns, 2.9 * n_rows))
    unused.remove()
    for number, (title, grid) in enumerate(grids.items(), 1):
        axes = figure.add_subplot(n_rows, n_columns, number)
        image = axes.imshow(grid.to_numpy(float), "Blues", origin="lower", aspect="auto")
        axes.set_xticks(range(grid.shape[1]), grid.columns)
        axes.set_yticks(range(grid.shape[0]), grid.index)
        axes.set(xlabel=grid.columns.name, ylabel=grid.index.name)
        axes.set_title(_proper(title), size="medium")
        figure.colorbar(image, label=f"{metric} (%)")
        if max(grid.shape) <= MAX_ANNOTATED:
            shades = np.asarray(image.norm(grid.to_numpy(float)))
            for i, j in np.argwhere(grid.notna()):
                colour = "white" if shades[i, j] > 0.6 else "black"
                axes.text(
                    j, i, f"{grid.iat[i, j]:.1f}", ha="center", va="center", color=colour, size=7
                )
    return figure


def _proper(title: str) -> str:
    """A report's titles also carry the names that a paper would use."""
    return getattr(title, "proper", title)
