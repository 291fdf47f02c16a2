"""The views of a set of samples, some of which may lack a view."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.sparse import side_by_side, slice_rows, take_rows

MIN_ROW_ELEMENTS = 256  # what a row of a sparse view is taken to need


@dataclass(frozen=True)
class Samples:
    views: list[Tensor]  # (n, features) each, dense or COO, with zeros where a sample is missing
    present: Tensor  # (n, views), True where the sample has the view

    @staticmethod
    def of_view(view: Tensor) -> "Samples":
        """Samples that all have this one view."""
        return Samples([view], torch.ones(len(view), 1, dtype=torch.bool, device=view.device))

    def __len__(self) -> int:
        return len(self.present)

    def each_view(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Each view, with the (n,) mask of the samples that have it."""
        return zip(self.views, self.present.T, strict=True)

    def map(self, function: Callable[[Tensor, Any], Tensor], settings: Iterable[Any]) -> "Samples":
        """The same samples after `function` of each view and its own setting."""
        views = [function(*pair) for pair in zip(self.views, settings, strict=True)]
        return Samples(views, self.present)

    def concatenated(self) -> "Samples":
        return Samples([side_by_side(self.views)], self.present.any(1, keepdim=True))

    def take(self, rows: Tensor) -> "Samples":
        return Samples([take_rows(view, rows) for view in self.views], self.present[rows])

    def blocks(self) -> Iterator["Samples"]:
        """Consecutive runs of the samples. Those of dense views are not copies."""
        width = sum(view.shape[1] for view in self.views if not view.is_sparse)
        for rows in row_blocks(len(self), max(width, MIN_ROW_ELEMENTS), self.present.device):
            yield Samples([slice_rows(view, rows) for view in self.views], self.present[rows])

    def followed_by(self, others: "Samples") -> "Samples":
        views = [torch.cat(pair) for pair in zip(self.views, others.views, strict=True)]
        views = [view.coalesce() if view.is_sparse else view for view in views]
        return Samples(views, torch.cat([self.present, others.present]))

    def n_bytes(self, itemsize: int) -> int:
        """The size of a copy of the views with numbers of this size."""
        sizes = (
            len(v.values()) * (16 + itemsize) if v.is_sparse else v.numel() * itemsize
            for v in self.views
        )
        return sum(sizes)

    @cached_property
    def is_complete(self) -> bool:
        return bool(self.present.all())
