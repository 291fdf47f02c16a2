"""Proximal steps. Each solves  min_Z  threshold ‖Z‖ + ½‖Z − M‖²  for one norm, given M."""

import torch
from torch import Tensor
from torch.linalg import vector_norm

from torch_mvc.ops.linalg import eigh


def shrink_entries(matrix: Tensor, threshold: float) -> Tensor:
    """For the ℓ1 norm, the sum of the entries' magnitudes."""
    return torch.nn.functional.softshrink(matrix, threshold)


def shrink_rows(matrix: Tensor, threshold: float) -> Tensor:
    """For the ℓ2,1 norm, the sum of the rows' lengths."""
    return matrix * _kept_share(vector_norm(matrix, dim=-1, keepdim=True), threshold)


def shrink_singular_values(matrices: Tensor, threshold: float) -> tuple[Tensor, Tensor]:
    """For the nuclear norm of each real or complex matrix in a batch. Also returns ‖Z‖_* of each.

    The singular vectors come from MᵀM, which is several times faster than an SVD if M is square,
    and more if it is tall.
    """
    sizes = vector_norm(matrices, dim=(-2, -1))
    if sizes.max() <= threshold:
        return torch.zeros_like(matrices), torch.zeros_like(sizes)
    vectors = eigh(matrices.mH @ matrices)[1]
    images = matrices @ vectors
    # These lengths resolve small singular values, which the eigenvalues of MᵀM lose to rounding.
    values = vector_norm(images, dim=-2, keepdim=True)
    shrunk = images.mul_(_kept_share(values, threshold)) @ vectors.mH
    return shrunk, (values - threshold).relu_().sum((-2, -1))


def _kept_share(lengths: Tensor, threshold: float) -> Tensor:
    return (1 - threshold / lengths).where(lengths > threshold, 0)
