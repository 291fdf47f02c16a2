"""Putting a fitted model's samples into another order."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_mvc.methods.base import order_of_appearance
from torch_mvc.methods.base.graph import GraphClusterer
from torch_mvc.ops.samples import Samples

# Attributes with a row for each sample, and those that also have a column for each.
ROWS = ("labels_", "confidence_", "embedding_", "latent_", "view_embeddings_", "_leaves")
GRAPHS = ("affinity_", "view_affinities_")


def reordered(model: Any, rows: np.ndarray) -> Any:
    """A copy of one of this package's models, whose sample i is the original's `rows[i]`.

    It predicts the same clusters, which are numbered again in the order in which they appear.
    """
    twin, device = copy.copy(model), model._numbers.device
    places = torch.from_numpy(rows).to(device)
    for name in (name for name in ROWS + GRAPHS if hasattr(model, name)):
        setattr(twin, name, _take(getattr(model, name), places, name in GRAPHS))
    if isinstance(model, GraphClusterer) and hasattr(model, "_fitted"):
        # A new sample's links to these go with the rows of `embedding_`.
        fitted = model._fitted
        twin._fitted = Samples(_take(fitted.views, places, False), fitted.present[places])
    labels = torch.as_tensor(twin.labels_).to(device)
    numbers = order_of_appearance(labels, len(model._numbers))
    twin._numbers, twin.labels_ = numbers[model._numbers], numbers[labels].numpy(force=True)
    return twin


def _take(value: Any, rows: Tensor, columns_too: bool) -> Any:
    if isinstance(value, list):
        return [_take(each, rows, columns_too) for each in value]
    if isinstance(value, np.ndarray):
        return value[rows.numpy(force=True)]
    taken = value.index_select(0, rows)
    taken = taken.index_select(1, rows) if columns_too else taken
    return taken.coalesce() if taken.is_sparse else taken
