"""Every sample as a convex combination of the samples: n simplex QPs with sparse solutions."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.methods.base.memory import require_memory
from torch_mvc.methods.dimcles.confinement import NO_LIMIT, Confinement, Limit
from torch_mvc.ops.blocks import concatenated, row_blocks
from torch_mvc.ops.graph import BYTES_PER_LINK, Graph
from torch_mvc.ops.linalg import solver_tolerance
from torch_mvc.ops.neighbours import Nearest, NeighbourIndex
from torch_mvc.ops.neighbours.selection import top_columns
from torch_mvc.ops.reach import in_reach
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.simplex.directions import OwnDirections, differences
from torch_mvc.ops.simplex.qp import FORBIDDEN, Solution, solve_simplex_qps
from torch_mvc.ops.sparse import coo_matrix

MIN_CANDIDATES = 64
ROW_ELEMENTS = 2**13  # about what a row's candidates take
# Beyond this squared spread of the points, float32 cannot resolve the ridge term beside them.
FLOAT32_SPREAD = 100


class SelfExpression(NamedTuple):
    graph: Graph
    dual: Tensor  # (n, d + 1), each row's dual solution
    gap: Tensor  # (n,), each row's duality gap over all its columns, relative to its objective
    support: Tensor  # (n,), non-zeros in each row
    confinement: Confinement


def self_expression(
    points: Tensor, embedding: Tensor, start: SelfExpression | None = None, limit: Limit = NO_LIMIT
) -> SelfExpression:
    """For each i solve  min_z ‖a_i − Σ_j z_j a_j‖² + ‖z‖² + 2 Σ_j z_j ‖g_i − g_j‖²  on the simplex.

    A block of rows is solved on a few candidate columns. One product then scores all columns,
    which gives the duality gap of the whole problem; where that is too large, the best columns
    join the candidates. Nothing of size n × n is formed.

    points: (n, d), the a_i. embedding: (n, k), the g_i. start: the solution of a nearby problem.
    A row that `limit` confines is solved on its own columns only.
    """
    problem = _Problem(points, embedding, len(points), limit, start)
    n_samples, device = len(points), points.device
    if start is None:
        order = torch.arange(n_samples, device=device)
    else:
        order = start.support.argsort(stable=True)  # similar widths need less padding

    dual = problem.points.new_empty(n_samples, points.shape[1] + 1)
    gap, support = points.new_empty(n_samples), torch.empty_like(order)
    entries, n_links = [], 0
    for block in row_blocks(n_samples, ROW_ELEMENTS, device):
        for rows, candidates, solution in problem.solve(order[block]):
            dual[rows], gap[rows] = solution.dual.to(dual), (solution.gap / solution.value).to(gap)
            support[rows] = solution.weights.count_nonzero(1)
            entries.append(_entries(rows, candidates, solution))
            n_links += len(entries[-1][1])
        # The width of Z's rows is not known in advance, so the rows so far must stand for the rest.
        require_memory(
            BYTES_PER_LINK * n_links * n_samples / block.stop,
            device,
            f"A graph with {n_links // block.stop:,} links per sample",
            "Remove duplicate samples, or lower beta or max_links.",
        )
    indices, weights = (torch.cat(parts, -1) for parts in zip(*entries, strict=True))
    graph = Graph.from_sparse(coo_matrix(indices, weights.to(points), (n_samples, n_samples)))
    return SelfExpression(graph, dual, gap, support, problem.confinement)


def express(queries: Tensor, points: Tensor, limit: Limit = NO_LIMIT) -> Tensor:
    """For each query a solve  min_z ‖a − Σ_j z_j a_j‖² + ‖z‖²  on the simplex, as a COO matrix."""
    both, n_samples = torch.cat([points, queries]), len(points)
    problem = _Problem(both, both.new_zeros(len(both), 1), n_samples, limit, None)
    rows = torch.arange(n_samples, len(both), device=both.device)
    blocks = row_blocks(len(rows), ROW_ELEMENTS, both.device)
    entries = [_entries(*part) for block in blocks for part in problem.solve(rows[block])]
    indices, weights = (torch.cat(parts, -1) for parts in zip(*entries, strict=True))
    indices[0] -= n_samples
    return coo_matrix(indices, weights.to(points), (len(rows), n_samples))


def _entries(rows: Tensor, candidates: Tensor, solution: Solution) -> tuple[Tensor, Tensor]:
    row, slot = solution.weights.nonzero(as_tuple=True)
    return torch.stack([rows[row], candidates[row, slot]]), solution.weights[row, slot]


class _Problem:
    """The problems in the form of `simplex.qp`: D_j = a_j − a_i and b_j = ‖g_j − g_i‖².

    Only the first `n_columns` points take weight.
    """

    def __init__(
        self,
        points: Tensor,
        embedding: Tensor,
        n_columns: int,
        limit: Limit,
        start: SelfExpression | None,
    ) -> None:
        self.limit, self.start = limit, start
        self.tolerance = solver_tolerance(points.dtype)
        points = points - points[:n_columns].mean(0)  # weights that sum to 1 do not see a shift
        if (points.square().sum(1) + embedding.square().sum(1)).max() > FLOAT32_SPREAD:
            points, embedding = points.double(), embedding.double()
        self.points, self.embedding = points, embedding
        self.squares = embedding.square().sum(1, keepdim=True)
        ones = torch.ones_like(self.squares)
        self.columns = torch.cat([points, embedding, -self.squares, ones], 1)[:n_columns]
        if start is None:
            width = min(limit.max_links or 0, n_columns)
            self.confinement = Confinement(len(points), width, points.device)
            if width and (limit.local or limit.nearest):
                # Points beyond the columns are queries, and then only their rows are solved.
                first = n_columns if n_columns < len(points) else 0
                rows = torch.arange(first, len(points), device=points.device)
                nearest = self.nearest(rows, width)
                allowed = in_reach(nearest) if limit.local else None
                self.confinement.add_(rows, nearest.columns, allowed)
        else:
            self.confinement = start.confinement

    def solve(self, rows: Tensor) -> Iterator[tuple[Tensor, Tensor, Solution]]:
        """Yield rows, their candidate columns and their solutions, as they are finished."""
        confinement = self.confinement
        free = rows[~confinement.confined[rows]]
        if len(free):
            yield from self.grow_(free)
        confined = rows[confinement.confined[rows]]  # with those that have just filled up
        if len(confined):
            columns, allowed = confinement.columns[confined], confinement.allowed[confined]
            solution = self.solve_on(confined, columns, self.first_dual(confined), allowed)
            yield confined, columns, solution

    def grow_(self, rows: Tensor) -> Iterator[tuple[Tensor, Tensor, Solution]]:
        """Add candidates until each row is solved over all columns, or has to be confined."""
        max_links = self.limit.max_links or len(self.columns)
        old_links = 0 if self.start is None else int(self.start.support[rows].max())
        candidates = self.first_columns(rows, max(MIN_CANDIDATES, 3 * old_links // 2))
        dual = self.first_dual(rows)
        while True:
            solution = self.solve_on(rows, candidates, dual)
            full = solution.weights.count_nonzero(1) > max_links
            if candidates.shape[1] > max_links and full.any():
                self.confinement.add_(rows[full], self.first_columns(rows[full], max_links))
                rows, candidates = rows[~full], candidates[~full]
                solution = Solution(*(part[~full] for part in solution))
                if not len(rows):
                    return
            unsolved, more = self.scan_(rows, candidates, solution)
            if not len(more):
                yield rows, candidates, solution
                return
            done, keep = (~unsolved).nonzero()[:, 0], unsolved.nonzero()[:, 0]
            yield rows[done], candidates[done], Solution(*(part[done] for part in solution))
            rows, dual = rows[keep], solution.dual[keep]
            candidates = torch.cat([candidates[keep], more], 1)

    def first_dual(self, rows: Tensor) -> Tensor:
        """The old dual, or without one, that of equal weights on the first candidates."""
        if self.start is not None:
            return self.start.dual[rows].to(self.points)
        dual = self.points.new_zeros(len(rows), self.points.shape[1] + 1)
        dual[:, -1] = 1 / min(MIN_CANDIDATES, len(self.columns))
        return dual

    def first_columns(self, rows: Tensor, count: int) -> Tensor:
        """The columns that score best under the old dual, or without one, the nearest."""
        count = min(count, len(self.columns))
        if self.start is None:
            return self.nearest(rows, count).columns
        dual, blocks = self.first_dual(rows), row_blocks(len(rows), len(self.columns), rows.device)
        best = (top_columns(self.scores(rows[block], dual[block]), count) for block in blocks)
        return concatenated(best, len(rows))

    def nearest(self, rows: Tensor, count: int) -> Nearest:
        index = NeighbourIndex(Samples.of_view(self.points[: len(self.columns)]))
        return index.query(count, Samples.of_view(self.points[rows]))

    def scan_(self, rows: Tensor, candidates: Tensor, solution: Solution) -> tuple[Tensor, Tensor]:
        """Add the other columns to each gap. Returns the unsolved rows and their best ones."""
        n_samples, width = len(self.columns), candidates.shape[1]
        unsolved = torch.empty_like(rows, dtype=torch.bool)
        more = candidates.new_empty(len(rows), min(width, n_samples - width))
        for block in row_blocks(len(rows), n_samples, rows.device):
            scores = self.scores(rows[block], solution.dual[block])
            scores.scatter_(1, candidates[block], -torch.inf)
            unsolved[block] = False
            # Most rows have no positive score, which one pass shows.
            suspects = (scores.amax(1) > 0).nonzero()[:, 0]
            if len(suspects):
                scores, suspects = scores[suspects], suspects + block.start
                more[suspects] = top_columns(scores, more.shape[1])
                solution.gap[suspects] += scores.relu_().square_().sum(1)
                unsolved[suspects] = (
                    solution.gap[suspects] > self.tolerance * solution.value[suspects]
                )
        return unsolved, more[unsolved]

    def scores(self, rows: Tensor, dual: Tensor) -> Tensor:
        """p = t − Dv − b over all n columns, as one product."""
        residual, level, squares = dual[:, :-1], dual[:, -1:], self.squares[rows]
        constant = level + (residual * self.points[rows]).sum(1, keepdim=True) - squares
        factors = [-residual, 2 * self.embedding[rows], torch.ones_like(level), constant]
        return torch.cat(factors, 1) @ self.columns.T

    def solve_on(
        self, rows: Tensor, candidates: Tensor, dual: Tensor, allowed: Tensor | None = None
    ) -> Solution:
        """Solve each row's problem with all weight on its candidates, or those `allowed`."""
        parts, row_elements = [], candidates.shape[1] * self.columns.shape[1]
        for block in row_blocks(len(rows), row_elements, rows.device):
            own, others = rows[block], candidates[block]
            directions = OwnDirections(differences(self.points, self.points[own], others))
            costs = differences(self.embedding, self.embedding[own], others).square_().sum(2)
            if allowed is not None:
                costs.masked_fill_(~allowed[block], FORBIDDEN)
            # Half of the tolerance is left for the columns outside.
            parts.append(solve_simplex_qps(directions, costs, dual[block], self.tolerance / 2))
        return Solution(*map(torch.cat, zip(*parts, strict=True)))
