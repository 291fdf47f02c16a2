"""The input of a single-view method: one view or all side by side, after PCA if that is asked."""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.errors import check_integer
from torch_mvc.methods.base.inputs import select_views
from torch_mvc.ops.blocks import random_rows
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.gram import Grams, joint_product
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaler import Scaler


class OneMatrix(NamedTuple):
    view: int | str
    scaler: Scaler
    mean: Tensor | None = None  # these two are those of the PCA
    axes: Tensor | None = None

    def __call__(self, samples: Samples) -> Samples:
        return self.project(self.scaler(chosen_views(samples, self.view)))

    def project(self, samples: Samples) -> Samples:
        if self.axes is None or self.mean is None:
            return samples.concatenated()
        return Samples.of_view(joint_product(samples.views, self.axes).sub_(self.mean @ self.axes))


def fit_one_matrix(
    samples: Samples,
    view: int | str,
    n_components: int | None,
    scaling: str,
    dtype: torch.dtype,
    most_rows: int | None = None,
) -> tuple[OneMatrix, Samples]:
    """Also returns these samples as one view. most_rows: how many the PCA is fitted on."""
    if n_components is not None:
        check_integer("n_components", n_components)
    scaler, samples = fit_scaler(chosen_views(samples, view), scaling, dtype)
    matrix = OneMatrix(view, scaler)
    if n_components is not None:
        most = len(samples) if most_rows is None else most_rows
        rows = random_rows(
            len(samples), most, torch.Generator().manual_seed(0), samples.present.device
        )
        points = samples.take(rows).concatenated().views[0].to_dense()
        mean = points.mean(0)
        centred = points - mean
        scores = Grams([centred]).principal_components(n_components)
        matrix = OneMatrix(view, scaler, mean, centred.T @ scores / scores.square().sum(0))
    return matrix, matrix.project(samples)


def chosen_views(samples: Samples, view: int | str) -> Samples:
    """Views are scaled one by one before they are joined, so that each counts alike."""
    return samples if view == "concatenated" else select_views(samples, view)
