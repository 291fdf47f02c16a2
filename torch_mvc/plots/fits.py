"""Figures of a fitted model."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from torch_mvc.errors import InputError
from torch_mvc.plots.style import MARKERS, SIZE, new_axes, styled

MAX_PIXELS, MAX_POINTS, MAX_LEAF_LABELS = 600, 5000, 30


@styled
def affinity(model: Any) -> Figure:
    """(Z + Zᵀ)/2 without its diagonal, ordered by cluster. Many samples share a pixel."""
    links = _learned(model, "affinity_").cpu().to_sparse_coo()
    labels = _numpy(model.labels_)
    n, size = len(labels), min(len(labels), MAX_PIXELS)
    pixel = np.argsort(labels, kind="stable").argsort() * size // n
    (rows, columns), image = links.indices().numpy(), np.zeros((size, size))
    np.add.at(image, (pixel[rows], pixel[columns]), links.values().numpy() * (rows != columns))
    image = (image + image.T) / 2 / np.outer(*[np.bincount(pixel)] * 2)

    figure, axes = new_axes("Sample, ordered by cluster", "Sample, ordered by cluster", (3.5, 2.9))
    top = np.quantile(image[image > 0], 0.97) if (image > 0).any() else 1
    shown = axes.imshow(image, "Blues", vmin=0, vmax=top, extent=(0, n, n, 0), interpolation="none")
    axes.spines[["top", "right"]].set_visible(True)
    figure.colorbar(shown, label="Affinity", extend="max", shrink=0.75)
    return figure


@styled
def embedding(model: Any, labels: Any = None) -> Figure:
    """t-SNE of the unit rows of `embedding_`, coloured by `labels` or else by cluster."""
    points = normalize(_numpy(_learned(model, "embedding_")))
    names, groups = np.unique(
        _numpy(model.labels_ if labels is None else labels), return_inverse=True
    )
    if len(groups) != len(points):
        raise InputError(f"There are {len(groups)} labels for {len(points)} samples.")
    rows = np.random.default_rng(0).permutation(len(points))[:MAX_POINTS]
    tsne = TSNE(perplexity=min(30, len(rows) / 4), init="random", random_state=0)
    positions = tsne.fit_transform(points[rows])

    figure, axes = new_axes("t-SNE 1", "t-SNE 2")
    style = {"s": float(np.clip(4000 / len(rows), 2, 12)), "linewidths": 0}
    handles = [
        # Ten colours, and a new marker each time that they repeat.
        axes.scatter(
            *positions[groups[rows] == g].T, c=f"C{g}", marker=MARKERS[g // 10 % 10], **style
        )
        for g in range(len(names))
    ]
    axes.set(xticks=[], yticks=[])
    if len(names) <= 10:
        title, texts = "Cluster" if labels is None else "Class", list(map(str, names))
        figure.legend(
            handles,
            texts,
            title=title,
            loc="outside right center",
            frameon=False,
            markerscale=(25 / style["s"]) ** 0.5,
        )
    return figure


@styled
def view_weights(model: Any, view_names: Sequence[str] | None = None) -> Figure:
    """The weight of each view. For DWMVC, those of its content and of its context."""
    if hasattr(model, "content_weights_"):
        series = {"Content": model.content_weights_, "Context": model.context_weights_}
    else:
        series = {"": _learned(model, "view_weights_")}
    n_views, height = len(next(iter(series.values()))), 0.8 / len(series)
    view_names = getattr(model, "view_names_", None) if view_names is None else view_names
    if view_names is None or len(view_names) != n_views:
        view_names = [f"View {v}" for v in range(n_views)]
    figure, axes = new_axes("Weight", "", (SIZE[0], 0.7 + 0.2 * n_views * len(series)))
    for number, (name, weights) in enumerate(series.items()):
        positions = np.arange(n_views) + height * (number - (len(series) - 1) / 2)
        axes.bar_label(axes.barh(positions, weights, height, label=name), fmt="%.2f", padding=2)
    axes.set_yticks(range(n_views), view_names)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    if len(series) > 1:
        figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


@styled
def cluster_counts(model: Any) -> Figure:
    """AutoMVC's score for each number of clusters that it tried, with the chosen one marked."""
    if not (counts := _learned(model, "cluster_counts_")):
        raise InputError("The number of clusters was given, so no others were tried.")
    figure, axes = new_axes("Number of clusters", "Score")
    axes.plot(counts, model.cluster_count_scores_, marker="o", markersize=3)
    axes.axvline(model.n_clusters_, color="C1", linestyle="--", linewidth=1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure


@styled
def tree(model: Any) -> Figure:
    """AutoMVC's clusters as they split, with their sizes. Dashes mark the suggested numbers."""
    suggested, k = _learned(model, "suggested_counts_"), model.n_clusters_
    levels: list[np.ndarray] = []
    with suppress(InputError):  # the samples may not allow that many
        for count in range(1, max(2 * k, 12) + 1):
            levels.append(_numpy(model.labels_at(count)))
    # One column for each leaf, in an order that keeps every cluster together.
    paths, sizes = np.unique(np.stack(levels), axis=1, return_counts=True)

    figure, axes = new_axes("Samples in each leaf", "Number of clusters")
    for level, clusters in enumerate(paths):
        for cluster in np.unique(clusters):
            leaves = np.flatnonzero(clusters == cluster)
            above = paths[max(level - 1, 0)]
            x = leaves.mean(), np.flatnonzero(above == above[leaves[0]]).mean()
            colour = f"C{paths[k - 1, leaves[0]]}" if level >= k - 1 else "0"
            heights = level + 1.5, level + 0.5, level + 0.5
            axes.plot([x[0], x[0], x[1]], heights, color=colour, linewidth=1)
    for count in (count for count in suggested if count <= len(paths)):
        axes.axhline(count, color="0" if count == k else "0.7", linestyle="--", linewidth=0.6)
    ticks = np.unique(np.geomspace(1, len(paths), 6).round().astype(int))
    axes.set(yscale="log", ylim=(len(paths) + 0.5, 0.9))
    axes.set_yticks(ticks, list(map(str, ticks)))
    axes.minorticks_off()
    shown = len(sizes) if len(sizes) <= MAX_LEAF_LABELS else 0
    axes.set_xticks(range(shown), sizes[:shown], rotation=90, size=6)
    axes.set_xlabel(axes.get_xlabel() if shown else "Leaves")
    return figure


@styled
def members(images: Any, labels: Any, per_cluster: int = 10) -> Figure:
    """A strip of grey images, (n, height, width), for each cluster, beside its number and size."""
    images, labels = _numpy(images), _numpy(labels)
    if images.ndim != 3 or len(images) != len(labels):
        raise InputError(f"images must be ({len(labels)}, height, width), not {images.shape}.")
    clusters, (_, height, width) = np.unique(labels), images.shape
    n_columns = min(math.ceil(len(clusters) / 10), 3)
    n_rows, inches = math.ceil(len(clusters) / n_columns), (3.5 if n_columns == 1 else 7.2)
    strip_inches = (inches / n_columns - 0.5) / per_cluster * height / width + 0.03
    figure = plt.figure(figsize=(inches, n_rows * strip_inches + 0.05), layout="constrained")
    figure.get_layout_engine().set(h_pad=0.01, hspace=0)  # type: ignore[union-attr, call-arg]
    grid = figure.add_gridspec(n_rows, n_columns)
    for number, cluster in enumerate(clusters):
        rows = np.flatnonzero(labels == cluster)
        shown = rows[np.linspace(0, len(rows) - 1, min(len(rows), per_cluster)).astype(int)]
        axes = figure.add_subplot(grid[number % n_rows, number // n_rows])
        axes.imshow(np.hstack(list(images[shown])), "gray", vmin=images.min(), vmax=images.max())
        axes.set(xlim=(-0.5, per_cluster * width - 0.5), xticks=[], yticks=[], frame_on=False)
        axes.set_ylabel(f"{cluster} ({len(rows)})", rotation=0, ha="right", va="center", size=7)
    return figure


def _learned(model: Any, name: str) -> Any:
    if not hasattr(model, name):
        raise InputError(f"This {type(model).__name__} has no {name}.")
    return getattr(model, name)


def _numpy(values: Any) -> np.ndarray:
    return values.numpy(force=True) if isinstance(values, torch.Tensor) else np.asarray(values)
