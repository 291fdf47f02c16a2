"""Rows that are equal in every view. They are clustered once, with their number as a weight."""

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


def distinct_samples(samples: Samples) -> Distinct:
    generator = torch.Generator().manual_seed(0)
    matrices = [*samples.views, samples.present.float()]
    hashes = torch.stack([_hash_rows(matrix, generator) for matrix in matrices]).sum(0)
    kinds, kind = hashes.unique(return_inverse=True)
    rows = torch.arange(len(samples), device=kind.device)
    if len(kinds) == len(samples):
        return Distinct(samples, torch.ones_like(rows), rows)
    first = torch.full_like(kinds, len(samples)).scatter_reduce(0, kind, rows, "amin")
    kept, of_row = first[kind].unique(return_inverse=True)
    return Distinct(samples.take(kept), of_row.bincount(), of_row)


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
