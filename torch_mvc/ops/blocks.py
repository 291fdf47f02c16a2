"""Splitting work into blocks of rows, so that memory does not grow with the square of n."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from torch_mvc.ops.tuning import tuning

MIN_CACHED_ROWS = 8


def row_blocks(n_rows: int, row_elements: int, device: torch.device) -> list[slice]:
    """Cover `n_rows` rows, each needing `row_elements` numbers, with blocks that fit the device."""
    return even_slices(n_rows, max(1, tuning(device).block_elements // row_elements))


def cached_blocks(n_rows: int, row_elements: int, device: torch.device) -> list[slice]:
    """Blocks of rows for work that makes several cheap passes, and so should stay in the cache."""
    most = tuning(device).elementwise_elements // max(row_elements, 1)
    return even_slices(n_rows, max(most, MIN_CACHED_ROWS))


def by_blocks(function: Callable[..., Tensor], matrix: Tensor, *others: Tensor) -> Tensor:
    """A function that treats each row by itself, without temporaries the size of a dense matrix."""
    if matrix.is_sparse or matrix.numel() <= 2 * tuning(matrix.device).elementwise_elements:
        return function(matrix, *others)
    parts = (
        function(*(each[rows] for each in (matrix, *others)))
        for rows in cached_blocks(len(matrix), matrix.shape[1], matrix.device)
    )
    return concatenated(parts, len(matrix))


def even_slices(n_rows: int, most: int) -> list[slice]:
    """Cover `n_rows` rows with as few slices as hold at most `most` each."""
    n_blocks = -(-n_rows // most)
    return [slice(n_rows * b // n_blocks, n_rows * (b + 1) // n_blocks) for b in range(n_blocks)]


def random_rows(n_rows: int, most: int, generator: torch.Generator, device: torch.device) -> Tensor:
    """At most `most` distinct rows, in ascending order. A seed gives the same on every device."""
    return torch.randperm(n_rows, generator=generator, device="cpu")[:most].sort().values.to(device)


def concatenated(blocks: Iterable[Tensor], n_rows: int) -> Tensor:
    """`torch.cat`, holding one block at a time.

    Small results that are kept between large temporaries would fragment the C heap by gigabytes.
    """
    done = 0
    for block in blocks:
        if not done:
            whole = block.new_empty(n_rows, *block.shape[1:])
        whole[done : done + len(block)] = block
        done += len(block)
        del block
    return whole
