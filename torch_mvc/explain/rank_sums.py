"""Each feature's sum of ranks in each cluster, from one sort of the stored entries.

An entry's column, value and cluster are packed into one integer, in that order. Sorting those
integers ranks all the columns of a block at once, and brings equal entries together. All further
work is on the runs of equal entries, of which counts have few. Zeros are one tie in each column,
so those that a sparse matrix does not store are counted and never visited.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from torch_mvc.errors import InputError
from torch_mvc.ops.sparse import group_sums
from torch_mvc.ops.tuning import tuning

VALUE_BITS = 32
TEMPORARIES = 4  # a block holds about this many times the memory of an ordinary one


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

    def where(self, kept: Tensor) -> "Runs":
        return self if kept.all() else Runs(*(each[kept] for each in self))


def rank_sums(matrix: Any, clusters: Tensor, n_clusters: int, title: str) -> Sums:
    """matrix: a dense tensor or a SciPy sparse matrix, which goes to the device block by block.

    clusters: (n,) on that device. A sample that is to be left out has the cluster `n_clusters`.
    """
    sizes = clusters.bincount(minlength=n_clusters + 1)[:-1].double()
    sums = sizes.new_empty(len(Sums._fields), matrix.shape[1], n_clusters)
    blocks = _dense_blocks if isinstance(matrix, Tensor) else _sparse_blocks
    for block, columns, values, owners in blocks(matrix, clusters, n_clusters):
        runs = _runs(columns, values, owners, n_clusters.bit_length())
        runs = runs.where(runs.clusters < n_clusters)
        if (infinite := runs.values.isinf()).any():
            column = block.start + int(runs.columns[infinite][0])
            raise InputError(f"{title} has infinity in column {column} (counted from 0).")
        sums[:, block] = torch.stack(_sums_of(runs, sizes, block.stop - block.start))
    return Sums(*sums)


Block = tuple[slice, Tensor, Tensor, Tensor]  # then each entry's column in it, value and cluster


def _dense_blocks(matrix: Tensor, clusters: Tensor, n_clusters: int) -> Iterator[Block]:
    starts = len(matrix) * np.arange(matrix.shape[1] + 1)
    for block in _column_blocks(starts, n_clusters, clusters.device):
        values = matrix[:, block].to(clusters.device).T.contiguous()
        yield block, torch.arange(len(values), device=values.device)[:, None], values, clusters


def _sparse_blocks(matrix: Any, clusters: Tensor, n_clusters: int) -> Iterator[Block]:
    by_column, device = matrix.tocsc(), clusters.device
    if not by_column.has_canonical_format:
        by_column = by_column.copy()
        by_column.sum_duplicates()
    starts = by_column.indptr.astype(np.int64)
    dtype = np.result_type(by_column.dtype, np.float32)
    for block in _column_blocks(starts, n_clusters, device):
        entries = slice(starts[block.start], starts[block.stop])
        lengths = np.diff(starts[block.start : block.stop + 1])
        columns = np.repeat(np.arange(len(lengths)), lengths)
        # Copies, since torch does not share an array that is read-only.
        arrays = columns, by_column.data[entries].astype(dtype), by_column.indices[entries].copy()
        owners, values, rows = (torch.from_numpy(each).to(device) for each in arrays)
        yield block, owners, values, clusters.index_select(0, rows)


def _column_blocks(starts: np.ndarray, n_clusters: int, device: torch.device) -> list[slice]:
    """Columns whose entries and sums fit a block. starts: the entries before each column."""
    settings = tuning(device)
    size = min(settings.elementwise_elements, settings.block_elements // TEMPORARIES)
    work = starts[:-1] + n_clusters * np.arange(len(starts) - 1)
    edges = [0, *(np.flatnonzero(np.diff(work // size)) + 1).tolist(), len(work)]
    return list(map(slice, edges[:-1], edges[1:]))


def _runs(columns: Tensor, values: Tensor, clusters: Tensor, cluster_bits: int) -> Runs:
    codes, decode = _encode(values)
    keys = codes.long().add_(columns, alpha=2**VALUE_BITS)
    keys = torch.add(clusters, keys, alpha=2**cluster_bits, out=keys).flatten()
    keys, counts = _sorted_(keys).unique_consecutive(return_counts=True)
    clusters, keys = keys & (2**cluster_bits - 1), keys >> cluster_bits
    columns = (keys + 2 ** (VALUE_BITS - 1)) >> VALUE_BITS  # the codes have a sign
    return Runs(columns, decode(keys.sub_(columns, alpha=2**VALUE_BITS)), clusters, counts.double())


def _encode(values: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """Integers of 32 bits that order and tie as the values do, and the way back from them."""
    narrow = values.float()
    if values.dtype == torch.float32 or not (narrow - values).nan_to_num_(0).any():
        codes = _flip_negatives(narrow.view(torch.int32))
        return codes, lambda each: _flip_negatives(each.int()).view(torch.float32)
    # Rounding to float32 would make ties, so each value is coded by its place among the others.
    flat = values.flatten()
    order = _sorting_order(flat)
    levels, places = flat[order].unique_consecutive(return_inverse=True)
    return torch.empty_like(order).scatter_(0, order, places).view_as(values), levels.take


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
    n_clusters = len(sizes)

    def by_cell(cells: Tensor, terms: Tensor) -> Tensor:
        return group_sums(cells, terms, width * n_clusters).view(width, n_clusters)

    counts, is_gap = sizes.expand(width, -1), runs.values.isnan()
    if is_gap.any():
        cells = runs.clusters.add(runs.columns, alpha=n_clusters)
        counts = counts - by_cell(cells, runs.counts * is_gap)
    columns, values, clusters, lengths = runs.where(~is_gap & (runs.values != 0))
    cells = clusters.add(columns, alpha=n_clusters)
    non_zeros, negatives = by_cell(cells, lengths), by_cell(cells, lengths * (values < 0))
    zeros = counts - non_zeros

    # First each run's rank among all the non-zeros of the block. Neighbouring runs tie if they
    # differ only in their cluster.
    is_last = torch.ones_like(columns, dtype=torch.bool)
    is_last[:-1] = (values[1:] != values[:-1]) | (columns[1:] != columns[:-1])
    ranks = lengths.cumsum(0)
    if is_last.all():
        ranks -= (lengths - 1) / 2
    else:
        ends = ranks[is_last]
        middles = ends - (ends.diff(prepend=ends.new_zeros(1)) - 1) / 2
        ranks = middles.index_select(0, is_last.cumsum(0) - is_last.long())

    # Then take off the earlier columns, and put the zeros between the negatives and the positives.
    in_column, n_zeros = non_zeros.sum(1, keepdim=True), zeros.sum(1, keepdim=True)
    rank_totals = by_cell(cells, ranks * lengths) - non_zeros * (in_column.cumsum(0) - in_column)
    rank_totals += (non_zeros - negatives) * n_zeros
    rank_totals += zeros * (negatives.sum(1, keepdim=True) + (n_zeros + 1) / 2)
    return Sums(counts, non_zeros, by_cell(cells, values * lengths), rank_totals)
