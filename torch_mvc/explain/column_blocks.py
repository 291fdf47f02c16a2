"""The stored entries of a dense or sparse matrix, sent to the device a few columns at a time."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from torch_mvc.ops.tuning import tuning

TEMPORARIES = 4  # ranking a block takes about this many times the memory of ordinary work on one
MIN_ROW_PIECE = 16  # with fewer entries of a row in each slab, cutting costs more than it saves


class Block(NamedTuple):
    span: slice  # of the matrix's columns
    # For each entry, or broadcast to each:
    columns: Tensor  # counted from the start of the span
    values: Tensor
    clusters: Tensor


def column_blocks(matrix: Any, clusters: Tensor, n_clusters: int) -> Iterator[Block]:
    """matrix: a dense tensor, or SciPy CSR or CSC. clusters: (n,), on the device."""
    device = clusters.device
    if isinstance(matrix, Tensor):
        for span in _spans(len(matrix) * np.arange(matrix.shape[1] + 1), n_clusters, device):
            values = matrix[:, span].to(device).T.contiguous()
            yield Block(span, torch.arange(len(values), device=device)[:, None], values, clusters)
        return

    dtype = np.result_type(matrix.dtype, np.float32)
    for first, slab in _slabs(matrix):
        starts = slab.indptr.astype(np.int64)
        for span in _spans(starts, n_clusters, device):
            entries = slice(starts[span.start], starts[span.stop])
            lengths = np.diff(starts[span.start : span.stop + 1])
            # Copies, since torch does not share an array that is read-only.
            arrays = (
                np.repeat(np.arange(len(lengths), dtype=np.int32), lengths),
                slab.data[entries].astype(dtype),
                slab.indices[entries].copy(),
            )
            columns, values, rows = (torch.from_numpy(each).to(device) for each in arrays)
            place = slice(first + span.start, first + span.stop)
            yield Block(place, columns, values, clusters.index_select(0, rows))


def _spans(starts: np.ndarray, n_clusters: int, device: torch.device) -> list[slice]:
    """Columns whose entries and sums fit a block. starts: the entries before each column."""
    settings = tuning(device)
    size = min(settings.elementwise_elements, settings.block_elements // TEMPORARIES)
    work = starts[:-1] + n_clusters * np.arange(len(starts) - 1)
    edges = [0, *(np.flatnonzero(np.diff(work // size)) + 1).tolist(), len(work)]
    return [slice(*pair) for pair in pairwise(edges)]


def _slabs(matrix: Any) -> Iterator[tuple[int, Any]]:
    """The first column of each range of columns, and the range as CSC without repeated entries.

    Converting a large CSR matrix whole would copy it, and miss the cache at nearly every entry.
    """
    n, width = matrix.shape
    size = max(tuning(torch.device("cpu")).block_elements, MIN_ROW_PIECE * n)
    count = min(matrix.nnz // size, width)
    if matrix.format == "csc" or count < 2 or not matrix.has_canonical_format:
        whole = matrix.tocsc(copy=not matrix.has_canonical_format)
        whole.sum_duplicates()
        yield 0, whole
        return

    # The same entries, with each row cut into one short row for each slab.
    edges = (np.arange(count + 1) * width // count).astype(matrix.indices.dtype)
    cuts = np.empty(n * count + 1, matrix.indptr.dtype)
    for row, (start, stop) in enumerate(pairwise(matrix.indptr.tolist())):
        cuts[row * count : (row + 1) * count + 1] = (
            matrix.indices[start:stop].searchsorted(edges) + start
        )
    pieces = scipy.sparse.csr_array((matrix.data, matrix.indices, cuts), (n * count, width))
    for number, (first, last) in enumerate(pairwise(edges.tolist())):
        slab = pieces[np.arange(number, n * count, count)]
        parts = slab.data, slab.indices - first, slab.indptr
        yield first, scipy.sparse.csr_array(parts, (n, last - first)).tocsc()
