"""Heat maps of the tables of `explain`."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from torch_mvc.errors import InputError, check_integer
from torch_mvc.explain.marker_table import MIN_AUC, clearest
from torch_mvc.plots.style import new_axes, short, styled

MAX_ROWS, MAX_TICKS = 60, 40
ROW_INCHES, LETTER_INCHES, MAX_MAP_INCHES = 0.125, 0.06, 5.2
UNKNOWN = "0.75"  # the grey of a cell without a value


@styled
def markers(table: pd.DataFrame, top: int | None = None) -> Figure:
    """The AUC in every cluster of each cluster's best markers, in one panel for each view.

    table: from `explain.markers`. A cell is grey if the table has no row for it.
    top: the markers of each cluster and view. By default up to 5, as fit on a page.
    """
    needed = {"cluster", "view", "feature", "auc", "n_in", "n_out"}
    if not isinstance(table, pd.DataFrame) or not needed <= set(table.columns):
        raise InputError("plots.markers takes the table that explain.markers returns.")
    clusters, n_views = pd.Index(table.cluster.unique()), table.view.nunique()
    if top is not None:
        check_integer("top", top)
    best = clearest(table, top or min(max(MAX_ROWS // max(len(clusters) * n_views, 1), 1), 5))
    if best.empty:
        raise InputError(f"No feature has an AUC of {MIN_AUC} or more in any cluster.")

    panels = {}
    for view in table.view.unique():
        if features := best.feature[best.view == view].unique().tolist():
            rows = table[(table.view == view) & table.feature.isin(features)]
            rows = rows.drop_duplicates(["feature", "cluster"])  # features may share a name
            grid = rows.pivot(index="feature", columns="cluster", values="auc")
            panels[view] = grid.reindex(index=features, columns=clusters)
    # Rows are squeezed once there are too many to name, and a panel has room for its title.
    n_rows = sum(map(len, panels.values()))
    step = 1 if top else math.ceil(n_rows / (1.5 * MAX_ROWS))
    heights = [ROW_INCHES * max(len(grid) / step, 1) for grid in panels.values()]
    names = [short(name) for grid in panels.values() for name in grid.index]
    width = _map_inches(len(clusters)) + LETTER_INCHES * max(map(len, names)) + 0.9
    size = max(width, 3.5), sum(heights) + 0.24 * len(panels) + 0.5 + _tick_inches(clusters)
    figure, grid_axes = plt.subplots(
        len(panels),
        squeeze=False,
        height_ratios=heights,
        figsize=size,
        dpi=150,
        layout="constrained",
    )
    figure.get_layout_engine().set(hspace=0)  # type: ignore[union-attr, call-arg]
    colours = plt.get_cmap("RdBu_r").with_extremes(bad=UNKNOWN)
    for axes, (view, grid) in zip(grid_axes[:, 0], panels.items(), strict=True):
        shown = axes.pcolormesh(grid.to_numpy(float), cmap=colours, vmin=0, vmax=1)
        axes.set_title(_view_title(view), loc="left", size=8, weight="bold", pad=3)
        _name_rows(axes, grid.index, step)
        axes.set_xticks([])
    _name_clusters(axes, clusters)
    _colour_bar(figure, shown, "AUC against the rest")
    return figure


@styled
def view_support(table: pd.DataFrame) -> Figure:
    """The table of `explain.view_support`. A cell is grey if the view cannot say."""
    is_numbers = isinstance(table, pd.DataFrame) and all(k.kind == "f" for k in table.dtypes)
    if not is_numbers or table.empty:
        raise InputError("plots.view_support takes the table that explain.view_support returns.")
    values, names = table.to_numpy().T, list(map(_view_title, table.columns))
    width = _map_inches(len(table)) + LETTER_INCHES * max(map(len, names)) + 0.9
    height = max(0.24 * len(names), 0.9) + 0.5 + _tick_inches(table.index)
    figure, axes = new_axes("", "", (max(width, 3.5), height))
    colours = plt.get_cmap("Blues").with_extremes(bad=UNKNOWN)
    shown = axes.pcolormesh(values, cmap=colours, vmin=0, vmax=1)
    axes.spines[["top", "right"]].set_visible(True)
    _name_rows(axes, names, 1)
    _name_clusters(axes, table.index)
    if _map_inches(len(table)) < MAX_MAP_INCHES:  # there is room for the numbers
        for v, c in np.argwhere(~np.isnan(values)):
            text, ink = f"{round(values[v, c], 2) + 0:.2f}", "1" if values[v, c] > 0.6 else "0"
            axes.text(c + 0.5, v + 0.5, text, ha="center", va="center", size=7, color=ink)
    _colour_bar(figure, shown, "Support")
    return figure


def _view_title(view: object) -> str:
    return short(view if isinstance(view, str) else f"View {view}")


def _map_inches(n_clusters: int) -> float:
    return min(max(0.3 * n_clusters, 1.5), MAX_MAP_INCHES)


def _tick_inches(clusters: Sequence[Any]) -> float:
    """The height of the clusters' names if they must stand upright, or else 0."""
    inches = LETTER_INCHES * max(len(short(name)) for name in clusters)
    return (
        inches if inches * min(len(clusters), MAX_TICKS) > 0.8 * _map_inches(len(clusters)) else 0
    )


def _name_clusters(axes: Any, clusters: Sequence[Any]) -> None:
    places = np.arange(0, len(clusters), math.ceil(len(clusters) / MAX_TICKS))
    names = [short(clusters[place]) for place in places.tolist()]
    axes.set_xticks(places + 0.5, names, rotation=90 if _tick_inches(clusters) else 0, size=7)
    axes.set_xlabel("Cluster")


def _name_rows(axes: Any, names: Sequence[Any], step: int) -> None:
    axes.set_yticks(np.arange(0, len(names), step) + 0.5, list(map(short, names[::step])), size=7)
    axes.tick_params(length=0)
    axes.invert_yaxis()


def _colour_bar(figure: Figure, shown: Any, label: str) -> None:
    share = min(1.8 / figure.get_figheight(), 1)
    bar = figure.colorbar(shown, ax=figure.axes, label=label, shrink=share, ticks=[0, 0.5, 1])
    bar.ax.tick_params(labelsize=7)
