"""Splitting work into blocks of rows, so that memory does not grow with the square of n."""

from collections.abc import Iterable

import torch
from torch import Tensor

# Elements in a block's largest temporary. A CPU is fastest near its cache, a GPU with few launches.
BLOCK_ELEMENTS = {"cpu": 2**22, "cuda": 2**27}


def row_blocks(n_rows: int, row_elements: int, device: torch.device) -> list[slice]:
    """Cover `n_rows` rows, each needing `row_elements` numbers, with blocks of even size."""
    most = max(1, BLOCK_ELEMENTS[device.type] // row_elements)
    n_blocks = -(-n_rows // most)
    return [slice(n_rows * b // n_blocks, n_rows * (b + 1) // n_blocks) for b in range(n_blocks)]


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
