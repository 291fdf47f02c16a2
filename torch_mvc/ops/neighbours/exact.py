"""The exact search, which compares each query with every sample, a block of queries at a time."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from torch_mvc.ops.neighbours.closeness import Closeness
from torch_mvc.ops.neighbours.selection import top_columns

TIE = 1e-5  # squared distances that differ by less than this are equal but for rounding


class Nearest(NamedTuple):
    """Each query's neighbours, nearest first. A place that no neighbour fills is at infinity."""

    columns: Tensor  # (queries, count), the neighbours' rows among the indexed samples
    distances: Tensor  # (queries, count), squared

    def first(self, count: int) -> "Nearest":
        return Nearest(self.columns[:, :count], self.distances[:, :count])

    def put_(self, rows: Tensor | slice, nearest: "Nearest") -> None:
        self.columns[rows], self.distances[rows] = nearest

    @staticmethod
    def from_distances(distances: Tensor, count: int) -> "Nearest":
        """Each sample's nearest others, for a method that already holds all (n, n) distances."""
        return closest((distances / -2).fill_diagonal_(-torch.inf), count)

    @staticmethod
    def empty(n_queries: int, count: int, like: Tensor) -> "Nearest":
        columns = like.new_empty(n_queries, count, dtype=torch.int64)
        return Nearest(columns, like.new_empty(n_queries, count))


def exact_search(closeness: Closeness, count: int, rows: Tensor | None = None) -> Nearest:
    """The neighbours of these queries, or of all."""
    if rows is None:
        rows = torch.arange(len(closeness.queries), device=closeness.left.device)
    nearest, done = Nearest.empty(len(rows), count, closeness.left), 0
    for block in closeness.with_all(rows):
        nearest.put_(slice(done, done + len(block)), closest(block, count))
        done += len(block)
        del block  # before the next one is made
    return nearest


def closest(closeness: Tensor, count: int) -> Nearest:
    width = min(count, closeness.shape[1])
    best = top_columns(closeness, width)
    values, order = closeness.gather(1, best).sort(descending=True)
    columns, distances = best.gather(1, order), values.mul_(-2).relu_()
    if width == count:
        return Nearest(columns, distances)
    unfilled = (0, count - width)
    return Nearest(pad(columns, unfilled), pad(distances, unfilled, value=torch.inf))
