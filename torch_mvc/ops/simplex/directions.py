"""The matrices D of a batch of simplex QPs, in the two forms that the solver can multiply."""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.linalg import pick_rows


class OwnDirections(NamedTuple):
    """A different D for each problem."""

    matrices: Tensor  # (batch, w, d)

    def combine(self, weights: Tensor) -> Tensor:
        """Dᵀz: (batch, w) -> (batch, d)."""
        return torch.bmm(weights[:, None], self.matrices)[:, 0]

    def inner(self, residual: Tensor) -> Tensor:
        """Dv: (batch, d) -> (batch, w)."""
        return torch.bmm(residual[:, None], self.matrices.mT)[:, 0]

    def gather(self, columns: Tensor) -> Tensor:
        """The rows of each D that `columns` names: (batch, size) -> (batch, size, d)."""
        batch, width, _ = self.matrices.shape
        offsets = torch.arange(0, batch * width, width, device=columns.device)
        return pick_rows(self.matrices.flatten(0, 1), columns + offsets[:, None])

    def take(self, problems: Tensor, dtype: torch.dtype) -> "OwnDirections":
        return OwnDirections(self.matrices.index_select(0, problems).to(dtype))


class SharedDirections(NamedTuple):
    """D_j = points[j] − origins[i] in problem i. One matrix product serves the whole batch."""

    points: Tensor  # (w, d)
    origins: Tensor  # (batch, d)

    def combine(self, weights: Tensor) -> Tensor:
        return torch.addmm(self.origins, weights, self.points, beta=-1)  # as Σ z = 1

    def inner(self, residual: Tensor) -> Tensor:
        shift = (residual * self.origins).sum(1, keepdim=True)
        return torch.addmm(shift, residual, self.points.T, beta=-1)

    def gather(self, columns: Tensor) -> Tensor:
        return differences(self.points, self.origins, columns)

    def take(self, problems: Tensor, dtype: torch.dtype) -> "SharedDirections":
        return SharedDirections(self.points.to(dtype), self.origins[problems].to(dtype))


Directions = OwnDirections | SharedDirections


def differences(points: Tensor, origins: Tensor, columns: Tensor) -> Tensor:
    """points[columns[i, j]] − origins[i]."""
    return pick_rows(points, columns).sub_(origins[:, None])
