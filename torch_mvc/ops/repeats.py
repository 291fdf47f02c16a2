"""Finding the rows that are equal in every view."""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.blocks import concatenated, row_blocks
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.sparse import group_sums


class Distinct(NamedTuple):
    samples: Samples  # the first of each set of equal rows
    copies: Tensor  # how many rows each stands for
    of_row: Tensor  # (all rows,), the position of each among `samples`
    rows: Tensor  # the row that each of `samples` came from


def distinct_samples(samples: Samples) -> Distinct:
    kept, of_row = first_copies(samples).unique(return_inverse=True)
    distinct = samples if len(kept) == len(samples) else samples.take(kept)
    copies = group_sums(of_row, torch.ones_like(of_row), len(kept))
    return Distinct(distinct, copies, of_row, kept)


def first_copies(samples: Samples) -> Tensor:
    """For each row, the first one that equals it."""
    generator = torch.Generator().manual_seed(0)
    matrices = [*samples.views, samples.present.float()]
    hashes = torch.stack([_hash_rows(matrix, generator) for matrix in matrices]).sum(0)
    ordered, order = hashes.sort(stable=True)
    return order[torch.searchsorted(ordered, hashes)]


def _hash_rows(view: Tensor, generator: torch.Generator) -> Tensor:
    """A random sum of each row's bits. Sums of floats could differ between equal rows."""
    factors = 2 * torch.randint(2**62, view.shape[1:], generator=generator, device="cpu") + 1
    factors = factors.to(view.device)
    if view.is_sparse:
        rows, columns = view.indices()
        return group_sums(rows, _bits(view.values()) * factors[columns], len(view))
    blocks = row_blocks(len(view), 16 * view.shape[1], view.device)
    return concatenated((_bits(view[rows]).mul_(factors).sum(1) for rows in blocks), len(view))


def _bits(values: Tensor) -> Tensor:
    """Round numbers differ only in their high bits, which are therefore copied to the low ones."""
    bits = (values.double() + 0).view(torch.int64)  # adding 0 turns −0 into 0
    return bits ^ (bits >> 44)
