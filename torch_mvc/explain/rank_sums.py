"""Each feature's sum of ranks in each cluster, from one sort of the stored entries.

An entry's column, value and cluster are packed into one integer, in that order. Sorting those
integers ranks all the columns of a block at once, and brings equal entries together. All further
work is on the runs of equal entries, of which counts have few. Zeros are one tie in each column,
so those that a sparse matrix does not store are counted and never visited.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from torch_mvc.errors import InputError
from torch_mvc.explain.column_blocks import Block, column_blocks
from torch_mvc.ops.sparse import group_sums

VALUE_BITS = 32


class Sums(NamedTuple):
    """(features, clusters) each, in float64, over the values that are not missing."""

    counts: Tensor
    non_zeros: Tensor
    values: Tensor
    ranks: Tensor  # from 1, with ties at their mean rank


class Runs(NamedTuple):
    """The distinct entries of a block, sorted by column and then by value."""

    columns: Tensor
    values: Tensor
    clusters: Tensor
    counts: Tensor
    ties: Tensor  # equal for the runs that differ only in their cluster

    def where(self, kept: Tensor) -> "Runs":
        if kept.all():
            return self
        places = kept.nonzero()[:, 0]
        return Runs(*(each.index_select(0, places) for each in self))


def rank_sums(matrix: Any, clusters: Tensor, n_clusters: int, title: str) -> Sums:
    """matrix: a dense tensor or a SciPy sparse matrix, which goes to the device block by block.

    clusters: (n,) on that device. A sample that is to be left out has the cluster `n_clusters`.
    """
    sizes = clusters.bincount(minlength=n_clusters + 1)[:-1].double()
    has_left_out = bool(sizes.sum() < len(clusters))
    sums = sizes.new_empty(len(Sums._fields), matrix.shape[1], n_clusters)
    for block in column_blocks(matrix, clusters, n_clusters):
        runs = _runs(block, n_clusters.bit_length())
        if has_left_out:
            runs = runs.where(runs.clusters < n_clusters)
        if not runs.values.sum().isfinite() and (infinite := runs.values.isinf()).any():
            column = block.span.start + int(runs.columns[infinite][0])
            raise InputError(f"{title} has infinity in column {column} (counted from 0).")
        sums[:, block.span] = torch.stack(_sums_of(runs, sizes, block.span.stop - block.span.start))
    return Sums(*sums)


def _runs(block: Block, cluster_bits: int) -> Runs:
    codes, decode = _encode(block.values)
    keys = codes.long().add_(block.columns, alpha=2**VALUE_BITS)
    keys = torch.add(block.clusters, keys, alpha=2**cluster_bits, out=keys).flatten()
    keys, counts = _sorted_(keys).unique_consecutive(return_counts=True)
    ties, clusters = keys >> cluster_bits, keys.bitwise_and_(2**cluster_bits - 1)
    columns = (ties + 2 ** (VALUE_BITS - 1)).bitwise_right_shift_(VALUE_BITS)  # codes have a sign
    # Casting to 32 bits keeps the low ones, which are the value's code.
    return Runs(columns, decode(ties.int()), clusters, counts.double(), ties)


def _encode(values: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """Integers of 32 bits that order and tie as the values do, and the way back from them."""
    narrow = values.float()
    if values.dtype == torch.float32 or not (narrow - values).nan_to_num_(0).any():
        codes = _flip_negatives(narrow.view(torch.int32))
        return codes, lambda each: _flip_negatives(each).view(torch.float32)
    # Rounding to float32 would make ties, so each value is coded by its place among the others.
    flat = values.flatten()
    order = _sorting_order(flat)
    levels, places = flat[order].unique_consecutive(return_inverse=True)
    codes = torch.empty_like(order).scatter_(0, order, places).view_as(values)
    return codes, lambda each: levels.index_select(0, each)


def _flip_negatives(bits: Tensor) -> Tensor:
    """A float's bits order as the float does, but backwards below zero. This is its own inverse."""
    return (bits >> 31).bitwise_and_(2**31 - 1).bitwise_xor_(bits)


def _sorted_(keys: Tensor) -> Tensor:
    if not keys.is_cpu:
        return keys.sort().values
    keys.numpy().sort()  # NumPy's sort is vectorised, and several times faster than torch's
    return keys


def _sorting_order(values: Tensor) -> Tensor:
    return torch.from_numpy(values.numpy().argsort()) if values.is_cpu else values.argsort()


def _sums_of(runs: Runs, sizes: Tensor, width: int) -> Sums:
    """sizes: (clusters,), which say how many zeros are not stored."""
    k = len(sizes)

    def by_cell(terms: Tensor) -> Tensor:
        return group_sums(cells, terms, width * k).view(width, k)

    cells = runs.clusters.add(runs.columns, alpha=k)
    counts, negatives = sizes.expand(width, k), sizes.new_zeros(width, k)
    # Most sparse data has no NaN, negative value or stored zero, which spares these passes.
    if len(cells) and not runs.values.min() > 0:
        is_negative = runs.values < 0
        counts = counts - by_cell(runs.counts * runs.values.isnan())
        negatives = by_cell(runs.counts * is_negative)
        runs = runs.where(is_negative | (runs.values > 0))
        cells = runs.clusters.add(runs.columns, alpha=k)
    non_zeros = by_cell(runs.counts)
    zeros = counts - non_zeros

    # From ranks among the block's non-zeros, take off the earlier columns, and put the zeros
    # between the negatives and the positives.
    in_column, n_zeros = non_zeros.sum(1, keepdim=True), zeros.sum(1, keepdim=True)
    ranks = by_cell(_mean_ranks(runs).mul_(runs.counts))
    ranks -= non_zeros * (in_column.cumsum(0) - in_column)
    ranks += (non_zeros - negatives) * n_zeros
    ranks += zeros * (negatives.sum(1, keepdim=True) + (n_zeros + 1) / 2)
    return Sums(counts, non_zeros, by_cell(runs.values * runs.counts), ranks)


def _mean_ranks(runs: Runs) -> Tensor:
    """Each run's rank among all the entries of the runs, from 1: the middle of its tie."""
    distinct, tie = runs.ties.unique_consecutive(return_inverse=True)
    lengths = group_sums(tie, runs.counts, len(distinct))
    return lengths.cumsum(0).sub_(lengths - 1, alpha=0.5).index_select(0, tie)
