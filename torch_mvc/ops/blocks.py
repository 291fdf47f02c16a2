"""Splitting work into blocks of rows, so that memory does not grow with the square of n."""

import torch

# Elements in a block's largest temporary. A CPU is fastest near its cache, a GPU with few launches.
BLOCK_ELEMENTS = {"cpu": 2**22, "cuda": 2**27}


def row_blocks(n_rows: int, row_elements: int, device: torch.device) -> list[slice]:
    """Cover `n_rows` rows, each needing `row_elements` numbers, with blocks of even size."""
    most = max(1, BLOCK_ELEMENTS[device.type] // row_elements)
    n_blocks = -(-n_rows // most)
    return [slice(n_rows * b // n_blocks, n_rows * (b + 1) // n_blocks) for b in range(n_blocks)]
