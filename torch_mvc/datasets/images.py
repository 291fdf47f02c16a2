"""Intensity, LBP and Gabor views of grey images."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from torch_mvc.errors import InputError
from torch_mvc.ops.blocks import row_blocks

IMAGE_VIEW_NAMES = ("intensity", "lbp", "gabor")
SIDE = 64
LBP_GRID = (8, 7)
LBP_BINS = 59
GABOR_GRID = (30, 25)
GABOR_ORIENTATIONS = 9
GABOR_WAVELENGTH = 8.0
GABOR_SIGMA = 0.56 * GABOR_WAVELENGTH  # a bandwidth of one octave
GABOR_MARGIN = 8


def image_views(images: Any) -> list[np.ndarray]:
    """Three float32 views of a (n, height, width) stack of grey images, of any size and range.

    intensity (4096): the pixels, after resizing to 64 × 64.
    lbp (3304): histograms of 59 uniform local binary patterns on an 8 × 7 grid.
    gabor (6750): magnitudes of Gabor responses in 9 orientations, averaged to 30 × 25.
    """
    stack = _as_stack(images)
    parts = []
    for rows in row_blocks(len(stack), 64 * SIDE * SIDE, torch.device("cpu")):
        block = torch.from_numpy(stack[rows].astype(np.float32))[:, None]
        if block.shape[2:] != (SIDE, SIDE):
            block = functional.interpolate(block, (SIDE, SIDE), mode="bilinear", antialias=True)
        parts.append((block.flatten(1), _lbp_histograms(block), _gabor_magnitudes(block)))
    return [torch.cat(view).numpy() for view in zip(*parts, strict=True)]


def _as_stack(images: Any) -> np.ndarray:
    try:
        stack = images.numpy(force=True) if isinstance(images, Tensor) else np.asarray(images)
    except ValueError as error:
        raise InputError("The images must all have the same size.") from error
    if stack.ndim != 3 or not stack.size or stack.dtype.kind not in "biuf":
        raise InputError(
            "images must be a (n, height, width) stack of grey levels, "
            f"but has shape {stack.shape} and type {stack.dtype}."
        )
    if (bad := np.flatnonzero(~np.isfinite(stack).all((1, 2)))).size:
        raise InputError(f"Image {bad[0]} (counted from 0) has NaN or infinity.")
    return stack


def _lbp_histograms(images: Tensor) -> Tensor:
    """(n, 1, 64, 64) -> (n, 3304). A pixel's pattern says which neighbours are as bright as it."""
    padded = functional.pad(images, (1, 1, 1, 1), mode="replicate")
    patterns = torch.zeros_like(images, dtype=torch.uint8)
    ring = (0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)
    for bit, (top, left) in enumerate(ring):
        patterns.add_(padded[..., top : top + SIDE, left : left + SIDE] >= images, alpha=1 << bit)

    # A uniform pattern changes at most twice round the ring. The rest share the last bin.
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    uniform = (bits != np.roll(bits, 1, axis=1)).sum(1) <= 2
    bins = np.where(uniform, uniform.cumsum() - 1, LBP_BINS - 1)
    cell_row, cell_column = (np.arange(SIDE) * cells // SIDE for cells in LBP_GRID)
    cells = (cell_row[:, None] * LBP_GRID[1] + cell_column).ravel()
    slots = torch.from_numpy(cells * LBP_BINS + bins[patterns.flatten(1).numpy()])
    histograms = images.new_zeros(len(images), math.prod(LBP_GRID) * LBP_BINS)
    return histograms.scatter_add_(1, slots, images.new_ones(1).expand(slots.shape))


def _gabor_magnitudes(images: Tensor) -> Tensor:
    """(n, 1, 64, 64) -> (n, 6750). In frequency, a Gabor filter is a Gaussian about its wave."""
    spectra = torch.fft.fft2(functional.pad(images, (GABOR_MARGIN,) * 4, mode="reflect"))
    frequency = torch.from_numpy(np.fft.fftfreq(spectra.shape[-1])).float()
    angles = torch.from_numpy(np.linspace(0, np.pi, GABOR_ORIENTATIONS, endpoint=False)).float()
    down = frequency[:, None] - angles.sin()[:, None, None] / GABOR_WAVELENGTH
    across = frequency - angles.cos()[:, None, None] / GABOR_WAVELENGTH
    filters = torch.exp(-2 * (math.pi * GABOR_SIGMA) ** 2 * (down.square() + across.square()))
    filters[:, 0, 0] = 0  # no response to plain brightness
    filters[filters < 1e-12] = 0  # subnormal numbers slow the transform severalfold
    inside = slice(GABOR_MARGIN, -GABOR_MARGIN)
    responses = torch.fft.ifft2(spectra * filters)[..., inside, inside]
    magnitudes = torch.hypot(responses.real, responses.imag)
    return functional.adaptive_avg_pool2d(magnitudes, GABOR_GRID).flatten(1)
