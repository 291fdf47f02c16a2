"""Figures at the size of a paper's column. Each function returns a Matplotlib figure."""

from torch_mvc.plots.findings import markers, view_support
from torch_mvc.plots.fits import (
    affinity,
    cluster_counts,
    embedding,
    members,
    tree,
    view_weights,
)
from torch_mvc.plots.kaplan_meier import survival
from torch_mvc.plots.scores import convergence, heat_map, sensitivity
from torch_mvc.plots.style import save

__all__ = [
    "affinity",
    "cluster_counts",
    "convergence",
    "embedding",
    "heat_map",
    "markers",
    "members",
    "save",
    "sensitivity",
    "survival",
    "tree",
    "view_support",
    "view_weights",
]
