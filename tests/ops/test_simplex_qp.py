"""The batched QP solver."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import seeds, to_numpy
from tests.reference import dimcles as reference
from torch_mvc.ops.simplex import qp as simplex_qp
from torch_mvc.ops.simplex.directions import OwnDirections, SharedDirections
from torch_mvc.ops.simplex.projection import project_simplex


def solve(device, directions, costs, start, tolerance):
    D, b, dual = (torch.tensor(array, device=device) for array in (directions, costs, start))
    return simplex_qp.solve_simplex_qps(OwnDirections(D), b, dual, tolerance)


@given(seeds, st.integers(1, 60), st.sampled_from([1e-3, 1, 1e3]))
def test_projection_agrees_with_quadprog(device, seed, width, scale):
    rows = scale * np.random.default_rng(seed).normal(size=(4, width)).round(1)
    gains = np.random.default_rng(seed).choice([1, 1, 9, 1e4], size=rows.shape)
    forbidden = np.column_stack([np.full(4, 1e9), rows]), np.column_stack([np.zeros(4), gains])
    projected = project_simplex(*(torch.tensor(a, device=device) for a in forbidden))
    for row, gain, z in zip(rows, gains, to_numpy(projected), strict=True):
        np.testing.assert_allclose(z, [0, *reference.simplex_qp(np.diag(1 / gain), row)], atol=1e-7)


@given(seeds, st.integers(2, 40), st.integers(1, 30), st.sampled_from([0.01, 0.3, 3, 30]))
def test_shared_directions_agree_with_quadprog(device, seed, width, rank, scale):
    rng = np.random.default_rng(seed)
    points, origins = (scale * rng.normal(size=(n, rank)) for n in (width, 6))
    costs = rng.random((6, width)) ** 4
    costs[:, 0] = simplex_qp.FORBIDDEN
    X, x, b = (torch.tensor(array, device=device) for array in (points, origins, costs))
    solution = simplex_qp.solve_simplex_qps(
        SharedDirections(X, x), b, b.new_zeros(6, rank + 1), 1e-12
    )
    for origin, b, z in zip(origins, costs[:, 1:], to_numpy(solution.weights), strict=True):
        D = points[1:] - origin
        best = reference.simplex_qp(D @ D.T + np.eye(width - 1), -b)
        np.testing.assert_allclose(z, np.r_[0, best], atol=1e-5)


@pytest.mark.parametrize("gradient_steps", [0, 10])
@given(seeds, st.integers(1, 40), st.integers(1, 30), st.sampled_from([0.01, 0.3, 3, 30]))
def test_batch_agrees_with_quadprog(device, tune, gradient_steps, seed, width, rank, scale):
    tune(gradient_steps=gradient_steps)
    rng = np.random.default_rng(seed)
    directions, costs = scale * rng.normal(size=(6, width, rank)), rng.random((6, width)) ** 4
    start = rng.normal(size=(6, rank + 1))
    solution = solve(device, directions, costs, start, 1e-12)
    for D, b, z in zip(directions, costs, to_numpy(solution.weights), strict=True):
        np.testing.assert_allclose(z, reference.simplex_qp(D @ D.T + np.eye(width), -b), atol=1e-5)


@given(seeds, st.sampled_from([0.5, 1e-2, 1e-4]))
def test_gap_bounds_the_true_error(device, seed, tolerance):
    rng = np.random.default_rng(seed)
    directions, costs = rng.normal(size=(5, 30, 8)), rng.random((5, 30))
    weights, _, values, gaps = map(
        to_numpy, solve(device, directions, costs, np.zeros((5, 9)), tolerance)
    )
    for D, b, z, value, gap in zip(directions, costs, weights, values, gaps, strict=True):
        hessian = D @ D.T + np.eye(30)
        best = reference.simplex_qp(hessian, -b)
        assert value == pytest.approx(z @ hessian @ z + 2 * b @ z)
        assert value - (best @ hessian @ best + 2 * b @ best) <= gap + 1e-12
        assert gap <= tolerance * value
