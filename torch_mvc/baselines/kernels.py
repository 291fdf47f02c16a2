"""The Gaussian kernel of a view, whose width is the median distance."""

import torch
from torch import Tensor

from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.gram import squared_distances


def median(matrix: Tensor) -> float:
    """The lower median of the magnitudes of a matrix's entries, found a block at a time.

    On a GPU, torch's median sorts a copy of them all, and takes at most 2³¹. Floats that are not
    negative order as their bits do, so each pass here counts the values of the next 16 bits.
    """
    integer = torch.int32 if matrix.dtype == torch.float32 else torch.int64
    rank, leading_bits = (matrix.numel() - 1) // 2, 0
    shifts = range(8 * matrix.itemsize - 16, -1, -16)
    for shift in shifts:
        counts = torch.zeros(2**16, dtype=torch.int64, device=matrix.device)
        for rows in row_blocks(len(matrix), matrix.shape[1], matrix.device):
            bits = matrix[rows].abs().view(integer).flatten() >> shift
            if shift != shifts[0]:
                bits = bits[bits >> 16 == leading_bits] & 0xFFFF
            counts += bits.bincount(minlength=2**16)
        digit = int((counts.cumsum(0) <= rank).sum())
        rank -= int(counts[:digit].sum())
        leading_bits = leading_bits << 16 | digit
    return float(torch.tensor(leading_bits, dtype=integer, device="cpu").view(matrix.dtype))


def gaussian_kernel(view: Tensor) -> Tensor:
    """exp(−‖x_i − x_j‖² / 2σ²), where σ is the median distance."""
    distances = squared_distances(view)
    return distances.div_(-2 * max(median(distances), 1e-3)).exp_()
