"""Fashion-MNIST: 70,000 pictures of clothes in ten classes, as three compact views."""

import gzip
import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from torch_mvc.datasets.dataset import Dataset
from torch_mvc.datasets.download import Source, fetch
from torch_mvc.ops.blocks import concatenated, row_blocks

CREDIT = "Fashion-MNIST, by Xiao, Rasul and Vollgraf of Zalando Research (2017); MIT licence"
URL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/"
# Of the unpacked files, since the publisher's and Debian's copies are compressed differently.
CHECKSUMS = {
    "train-images-idx3": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "t10k-images-idx3": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "train-labels-idx1": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "t10k-labels-idx1": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
}
VIEW_NAMES = ("pixels", "gradients", "profiles")
SIDE, CELL, ORIENTATIONS = 28, 4, 9


def load_fashion() -> Dataset:
    """The 60,000 training images, and then the 10,000 test images."""
    images, labels = (
        np.concatenate([_read(f"{part}-{kind}")[header:] for part in ("train", "t10k")])
        for kind, header in (("images-idx3", 16), ("labels-idx1", 8))
    )
    views = compact_views(images.reshape(-1, SIDE, SIDE))
    return Dataset("fashion", views, list(VIEW_NAMES), labels.astype(np.int64), CREDIT)


def compact_views(images: np.ndarray) -> list[np.ndarray]:
    """Of (n, 28, 28) bytes: 784 pixels, 441 bins of gradients, and 56 row and column sums."""
    pixels = torch.from_numpy(images).float().div_(255)
    blocks = row_blocks(len(pixels), 16 * SIDE * SIDE, pixels.device)
    gradients = concatenated((_gradient_histograms(pixels[rows]) for rows in blocks), len(pixels))
    profiles = torch.cat([pixels.sum(2), pixels.sum(1)], 1)
    return [view.numpy() for view in (pixels.flatten(1), gradients, profiles)]


def _read(name: str) -> np.ndarray:
    file = f"{name}-ubyte.gz"
    path = fetch(Source(file, URL + file, f"gunzip-sha256:{CHECKSUMS[name]}"))
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8)


def _gradient_histograms(images: Tensor) -> Tensor:
    """The gradients' magnitudes, summed by orientation in each cell of 4 × 4 pixels."""
    padded = functional.pad(images, (1, 1, 1, 1))
    down = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
    across = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
    bins = (down.atan2(across) * (ORIENTATIONS / math.pi)).round().long() % ORIENTATIONS
    cell, n_cells = torch.arange(SIDE, device=images.device) // CELL, SIDE // CELL
    slots = (cell[:, None] * n_cells + cell) * ORIENTATIONS + bins
    histograms = images.new_zeros(len(images), n_cells**2 * ORIENTATIONS)
    return histograms.scatter_add_(1, slots.flatten(1), down.hypot(across).flatten(1))
