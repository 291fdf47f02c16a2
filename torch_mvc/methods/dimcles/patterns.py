"""Samples grouped by the views that they have, so that each group can share its matrices."""

from collections.abc import Sequence

import torch
from torch import Tensor


class Patterns:
    def __init__(self, present: Tensor) -> None:
        """present: (n, views)."""
        self.is_complete, self.masks = bool(present.all()), present[:1]
        self.groups: Sequence[slice | Tensor] = [slice(None)]
        if not self.is_complete:
            self.masks, pattern, counts = present.unique(
                dim=0, return_inverse=True, return_counts=True
            )
            self.groups = pattern.argsort(stable=True).split(counts.tolist())

    def sums(self, matrices: Tensor) -> Tensor:
        """Add up the matrices of the views in each pattern: (views, d, d) -> (patterns, d, d)."""
        return torch.tensordot(self.masks.to(matrices), matrices, 1)

    def grams(self, points: Tensor) -> Tensor:
        """RᵀR over the samples that have each view: (n, d) -> (views, d, d)."""
        grams = torch.stack([points[rows].T @ points[rows] for rows in self.groups])
        return torch.tensordot(self.masks.T.to(grams), grams, 1)

    def multiply(self, points: Tensor, matrices: Tensor) -> Tensor:
        """Each row times the matrix of its pattern."""
        if len(matrices) == 1:
            return points @ matrices[0]
        products = torch.empty_like(points)
        for rows, matrix in zip(self.groups, matrices, strict=True):
            products[rows] = points[rows] @ matrix
        return products
