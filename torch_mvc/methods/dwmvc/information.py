"""Joint distributions p(X, Y) of samples and features, and their mutual information."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from torch_mvc.ops.sparse import CompressedRows, count_entries, for_products, group_sums

# Shards bound the memory of the set-up. They also set the order in which samples are visited, and
# with it the answer, so they are the same on every device.
SHARD_ENTRIES, MAX_SHARDS = 2**22, 32
ROUNDING = 1e-12  # in nats. A view with less mutual information is constant.


class Entries(NamedTuple):
    """The non-zeros of some samples' rows, in 12 bytes each."""

    rows: Tensor  # int32, counted among these samples
    columns: Tensor  # int32
    values: Tensor


def phi(masses: Tensor) -> Tensor:
    """φ(s) = s log s, with φ(0) = 0."""
    return masses.clamp_min(torch.finfo(masses.dtype).tiny).log_().mul_(masses)


class Joint:
    """p(X, Y) in proportion to a dense or COO matrix. A row of zeros has p(x) = 0.

    Negative values move, as their magnitudes, to a second set of columns. To bound the memory,
    the samples are dealt into shards: shard s has the rows s, s + n_shards, and so on.

    shards: p(x, y) × total. marginal: (n,) p(x). features: (columns,) p(y). information: I(X; Y).
    """

    def __init__(
        self,
        view: Tensor,
        uniform: bool,
        n_shards: int,
        dtype: torch.dtype,
        scale: list[float] | None = None,
    ) -> None:
        """uniform: give all samples the same p(x), rather than one in proportion to their totals.

        scale: the peak and total of another Joint, to weigh new samples as its own were.
        """
        (n_samples, width), device = view.shape, view.device
        peak = scale[0] if scale else _peak(view)  # dividing by it keeps the sums finite
        self.marginal = torch.empty(n_samples, dtype=torch.float64, device=device)
        self.features, entropy = self.marginal.new_zeros(2 * width), self.marginal.new_zeros(())
        self.shards: list[Entries] = []
        source = for_products(view)
        for shard in range(n_shards):
            samples = torch.arange(shard, n_samples, n_shards, device=device)
            rows, columns, signed = _entries(source, samples)
            columns, values = columns.add(signed < 0, alpha=width), signed.double().abs().div_(peak)
            totals = group_sums(rows, values, len(samples))
            if uniform:
                values, totals = values.div_(totals[rows]).nan_to_num_(0), totals.sign()
            self.marginal[samples] = totals
            self.features += group_sums(columns, values, 2 * width)
            entropy += phi(values).sum()
            self.shards.append(Entries(rows.int(), columns.int(), values.to(dtype)))

        mass = self.marginal.sum().clamp_min(1)
        excess = entropy + phi(mass) - phi(self.marginal).sum() - phi(self.features).sum()
        self.information = float(excess / mass)
        self.total = scale[1] if scale else float(mass)
        self.scale = [peak, self.total]
        self.marginal /= self.total
        self.features /= self.total


def joint_distributions(
    counts: list[Tensor], uniform: bool, dtype: torch.dtype, scales: Sequence[list[float]] = ()
) -> list[Joint]:
    """A Joint for each matrix, eqs. (6) and (7), all with the same shards."""
    n_shards = math.ceil(sum(map(count_entries, counts)) / SHARD_ENTRIES)
    n_shards = min(max(n_shards, 1), MAX_SHARDS, len(counts[0]))
    return [Joint(each, uniform, n_shards, dtype, s) for each, s in zip_longest(counts, scales)]


def information_weights(joints: list[Joint]) -> np.ndarray:
    """a_v or b_v, eqs. (9) and (10): each view's share of the mutual information."""
    information = np.array([joint.information for joint in joints])
    information[information < ROUNDING] = 0
    return information / (information.sum() or 1)


def _entries(view: Tensor | CompressedRows, samples: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The row, column and value of each non-zero of these samples."""
    if isinstance(view, CompressedRows):
        part = view.take(samples)
        return part.owners(), part.columns, part.values
    dense = view.index_select(0, samples)
    rows, columns = dense.nonzero(as_tuple=True)
    return rows, columns, dense.flatten().index_select(0, columns.add(rows, alpha=dense.shape[1]))


def _peak(view: Tensor) -> float:
    values = view.values() if view.is_sparse else view
    return (float(max(values.max(), -values.min())) or 1) if values.numel() else 1
