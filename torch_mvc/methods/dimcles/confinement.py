"""What keeps the rows of Z from filling up: a row can be confined to some columns, for good."""

from typing import NamedTuple

import torch
from torch import Tensor


class Limit(NamedTuple):
    max_links: int | None = None  # a row that would have more is confined to this many columns
    local: bool = False  # confine every row from the start, to its nearest samples within reach
    nearest: bool = False  # confine every row from the start, to its nearest samples


NO_LIMIT = Limit()


class Confinement:
    """The confined rows and their columns. All the Z-steps of a fit share one, and add to it."""

    def __init__(self, n_rows: int, width: int, device: torch.device) -> None:
        self.width = width
        self.confined = torch.zeros(n_rows, dtype=torch.bool, device=device)
        self.columns = torch.empty(n_rows, width, dtype=torch.int64, device=device)
        self.allowed = torch.ones(n_rows, width, dtype=torch.bool, device=device)

    def add_(self, rows: Tensor, columns: Tensor, allowed: Tensor | None = None) -> None:
        self.confined.index_fill_(0, rows, True)
        self.columns[rows] = columns
        if allowed is not None:
            self.allowed[rows] = allowed
