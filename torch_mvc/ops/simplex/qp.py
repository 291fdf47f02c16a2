"""A batch of small simplex QPs, solved exactly by Newton's method on their duals.

Each problem, with directions D of shape (w, d) and costs b of shape (w,), is

    min_z  ‖Dᵀz‖² + ‖z‖² + 2bᵀz    s.t.  z ≥ 0,  Σ z = 1.

Its dual has d + 1 unknowns however large w is: a residual v and a level t. With the scores
p = t − Dv − b, it is  min ‖v‖² − 2t + ‖p₊‖²,  and the solution is z = p₊, v = Dᵀz. The dual is
piecewise quadratic, so Newton's method ends as soon as it has found the support of z.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.linalg import solve_plus_identity
from torch_mvc.ops.notices import warn_at_limit
from torch_mvc.ops.simplex.directions import Directions, OwnDirections, SharedDirections
from torch_mvc.ops.simplex.projection import clip_and_normalise
from torch_mvc.ops.tuning import tuning

# Shared directions make a gradient step one matrix product, while Newton's step grows with d.
SHARED_STEPS_PER_DIMENSION = 2
STRAGGLERS = 0.005  # the share of a batch that is left to Newton's method at once
FORBIDDEN = 1e30  # the cost that keeps a weight at 0
MAX_NEWTON_STEPS = {torch.float32: 12, torch.float64: 200}
STEP_LENGTHS = (1.0, 0.7, 0.5, 0.3, 0.15, 0.06, 0.02, 0.004)


class Solution(NamedTuple):
    weights: Tensor  # (batch, w), z
    dual: Tensor  # (batch, d + 1), v and then t
    value: Tensor  # (batch,), the objective at z
    gap: Tensor  # (batch,), the duality gap: the minimum is at least value − gap

    def put_(self, rows: Tensor, solution: "Solution") -> None:
        for whole, part in zip(self, solution, strict=True):
            whole[rows] = part.to(whole.dtype)


def solve_simplex_qps(
    directions: Directions, costs: Tensor, dual: Tensor, tolerance: float
) -> Solution:
    """Solve every problem of the batch to a duality gap of `tolerance` times its value.

    costs: (batch, w), not negative. dual: (batch, d + 1), the start.
    """
    n_steps = tuning(costs.device).gradient_steps
    if isinstance(directions, SharedDirections):
        n_steps = SHARED_STEPS_PER_DIMENSION * dual.shape[1]
    dual, scores = _gradient_descent(directions, costs, dual, n_steps, tolerance)
    result = _certify(directions, costs, scores, dual, scores)
    _finish_(result, directions, costs, dual, tolerance)
    if costs.dtype == torch.float32:  # very wide or tied supports can be beyond it
        _finish_(result, directions, costs, dual.double(), tolerance)
    return result


def _finish_(
    result: Solution, directions: Directions, costs: Tensor, dual: Tensor, tolerance: float
) -> None:
    """Solve again, by Newton's method in the type of `dual`, where the gap is too large or NaN."""
    unsolved = (~(result.gap <= tolerance * result.value)).nonzero()[:, 0]
    for block in row_blocks(len(unsolved), costs.shape[1] * dual.shape[1], costs.device):
        rows = unsolved[block]
        part = directions.take(rows, dual.dtype), costs[rows].to(dual), dual[rows]
        result.put_(rows, _newton(*part, tolerance))


def _gradient_descent(
    directions: Directions, costs: Tensor, dual: Tensor, n_steps: int, tolerance: float
) -> tuple[Tensor, Tensor]:
    """Barzilai-Borwein steps on v, with t following. Returns the dual and its scores."""
    final_dual, final_scores = torch.empty_like(dual), torch.empty_like(costs)
    rows = torch.arange(len(costs), device=costs.device)
    residual, level = dual[:, :-1], dual[:, -1:].clone()
    length, previous = torch.full_like(level, 0.25), torch.zeros_like(residual)
    for step in range(n_steps + 1):
        scores = (level - costs).sub_(directions.inner(residual))
        level += _shift_toward_simplex_(scores)
        gradient = residual - directions.combine(clip_and_normalise(scores))
        # The gap is about the squared gradient, and the value is at least t.
        moving = (gradient.square().sum(1) > tolerance / 2 * level[:, 0]).nonzero()[:, 0]
        last = step == n_steps or len(moving) <= STRAGGLERS * len(final_dual)
        if last or len(moving) <= len(rows) // 2:
            final_dual[rows], final_scores[rows] = torch.cat([residual, level], 1), scores
            if last:
                break
            directions = directions.take(moving, costs.dtype)
            state = _take(moving, rows, costs, residual, level, length, previous, gradient)
            rows, costs, residual, level, length, previous, gradient = state
        if step:
            change = previous - gradient
            ratio = (previous * change).sum(1, keepdim=True) / change.square_().sum(1, keepdim=True)
            # Abrupt changes of length can cycle. The dual's curvature is at least 1.
            length.mul_(ratio.nan_to_num_().clamp_(0.2, 2)).clamp_(1e-4, 1)
        residual, previous = residual.addcmul(length, gradient, value=-1), gradient
    return final_dual, final_scores


def _shift_toward_simplex_(scores: Tensor) -> Tensor:
    """Add a constant to each row that brings Σ p₊ close to 1, and return it."""
    # The largest weight is at least 1/w. From there, Newton's steps leave a score positive.
    total = (1 / scores.shape[1] - scores.amax(1, keepdim=True)).relu_()
    for _ in range(3):
        positive = (scores + total).relu_()
        total += (1 - positive.sum(1, keepdim=True)) / positive.sign_().sum(1, keepdim=True)
    scores += total
    return total


def _newton(directions: Directions, costs: Tensor, dual: Tensor, tolerance: float) -> Solution:
    """Newton's method with a line search. A problem leaves the batch once it is solved."""
    lengths = costs.new_tensor(STEP_LENGTHS)
    scores = _scores(directions, costs, dual)
    rows = torch.arange(len(costs), device=costs.device)
    for step in range(MAX_NEWTON_STEPS[costs.dtype]):
        # The best score always counts, as an empty support has no Newton step.
        support = (scores > 0) | (scores == scores.amax(1, keepdim=True))
        signed, target = _solve_on_support(directions, costs, support)
        target_scores = _scores(directions, costs, target)
        solution = _certify(directions, costs, signed, target, target_scores)
        if step == 0:
            result = solution
        else:
            result.put_(rows, solution)

        # Once the support repeats, what is left of the gap is rounding.
        changed = ((target_scores > 0) != support).any(1)
        keep = (changed & (solution.gap > tolerance * solution.value)).nonzero()[:, 0]
        if not len(keep):
            break
        dual, scores = _line_search(dual, scores, target, target_scores, lengths)
        if len(keep) < len(rows):
            directions = directions.take(keep, costs.dtype)
            rows, costs, dual, scores = _take(keep, rows, costs, dual, scores)
    else:
        if costs.dtype == torch.float64:  # what float32 leaves unsolved is tried again in float64
            warn_at_limit("Newton's method for the simplex QPs", MAX_NEWTON_STEPS[costs.dtype])
    return result


def _take(rows: Tensor, *batches: Tensor) -> tuple[Tensor, ...]:
    return tuple(batch.index_select(0, rows) for batch in batches)


def _scores(directions: Directions, costs: Tensor, dual: Tensor) -> Tensor:
    """p = t − Dv − b."""
    return (dual[:, -1:] - costs).sub_(directions.inner(dual[:, :-1]))


def _solve_on_support(
    directions: Directions, costs: Tensor, support: Tensor
) -> tuple[Tensor, Tensor]:
    """The Newton point: z and its dual when z is free in sign on `support` and 0 elsewhere."""
    size = int(support.sum(1).max())
    # Pack each support to the left. Padding becomes a zero row, which solves to a zero weight.
    mask, columns = support.to(costs.dtype).topk(size, sorted=False)
    packed = directions.gather(columns).mul_(mask[..., None])

    # (I + DDᵀ) z = t − b, solved for both terms; Σ z = 1 then gives t.
    rhs = torch.stack([mask, costs.gather(1, columns) * mask], 1)
    if size <= packed.shape[2]:
        solved = solve_plus_identity(packed @ packed.mT, rhs)
    else:  # Woodbury's identity gives the smaller system
        solved = rhs - solve_plus_identity(packed.mT @ packed, rhs @ packed) @ packed.mT
    totals = solved.sum(2, keepdim=True)
    level = (1 + totals[:, 1]) / totals[:, 0]
    signed = solved[:, 0] * level - solved[:, 1]
    dual = torch.cat([OwnDirections(packed).combine(signed), level], 1)
    return torch.zeros_like(costs).scatter_(1, columns, signed), dual


def _certify(
    directions: Directions, costs: Tensor, signed: Tensor, dual: Tensor, scores: Tensor
) -> Solution:
    """Clip the weights onto the simplex and measure them against the dual point."""
    weights = clip_and_normalise(signed)
    residual = directions.combine(weights)
    value = residual.square().sum(1) + (weights * weights.add(costs, alpha=2)).sum(1)
    # Primal plus dual objective, regrouped into terms that are not negative, so nothing cancels.
    positive = scores.relu()
    mismatch = (weights - positive).square_().addcmul_(weights, positive - scores, value=2)
    gap = (residual - dual[:, :-1]).square().sum(1) + mismatch.sum(1)
    return Solution(weights, dual, value, gap)


def _line_search(
    dual: Tensor, scores: Tensor, target: Tensor, target_scores: Tensor, lengths: Tensor
) -> tuple[Tensor, Tensor]:
    """Go toward the Newton point by the step length with the lowest dual objective."""
    duals = dual.lerp(target, lengths[:, None, None])
    positive = scores.lerp(target_scores, lengths[:, None, None]).relu_()
    values = duals[..., :-1].square().sum(2) + positive.square_().sum(2)
    length = lengths[values.sub_(duals[..., -1], alpha=2).argmin(0), None]
    return dual.lerp(target, length), scores.lerp(target_scores, length)
