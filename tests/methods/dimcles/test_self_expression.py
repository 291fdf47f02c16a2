"""The Z-step's solver, against quadprog."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from tests.helpers import to_numpy
from tests.reference import dimcles as reference
from torch_mvc.methods.dimcles.confinement import Limit
from torch_mvc.methods.dimcles.self_expression import self_expression


def relative_errors(Z, points, embedding):
    """Each row's excess over quadprog's minimum."""

    def values(Z):
        penalty = 2 * Z * cdist(embedding, embedding, "sqeuclidean")
        return ((points - Z @ points) ** 2).sum(1) + (Z**2 + penalty).sum(1)

    return values(Z) / values(reference.update_affinity(points.T, embedding, 1, 1, 4).T) - 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("scale", [0.02, 1, 100], ids=["wide rows", "usual", "ill-conditioned"])
def test_self_expression_is_optimal_cold_and_warm(device, both_solvers, dtype, scale):
    rng = np.random.default_rng(0)
    points, embedding = scale * rng.normal(size=(80, 6)), 0.01 * rng.normal(size=(80, 3))
    points[1] = points[0]
    solution, tolerance = None, 1e-5 if dtype == torch.float32 else 1e-9
    for _ in range(2):
        tensors = [torch.tensor(array, device=device, dtype=dtype) for array in (points, embedding)]
        solution = self_expression(*tensors, solution)
        Z = to_numpy(solution.graph.affinity)
        assert Z.min() >= 0
        np.testing.assert_allclose(Z.sum(1), 1, atol=1e-6)
        assert solution.gap.max() <= tolerance
        assert relative_errors(Z, *map(to_numpy, tensors)).max() <= 2 * tolerance
        points = points + 0.2 * scale * rng.normal(size=points.shape)


@pytest.mark.slow
def test_large_groups_of_duplicates_are_solved_in_float32(device):
    groups = torch.eye(3, device=device).repeat(700, 1)
    solution = self_expression(2**0.5 * groups, 0 * groups)
    assert solution.gap.max() <= 1e-5
    np.testing.assert_allclose(
        to_numpy(solution.graph.affinity @ groups), to_numpy(groups), atol=1e-3
    )


def test_support_has_no_cap(device):
    points = torch.ones(300, 4, device=device)
    solution = self_expression(points, points)
    np.testing.assert_allclose(to_numpy(solution.graph.affinity), 1 / 300, rtol=1e-4)


def row_values(solution, points):
    Z, points = to_numpy(solution.graph.affinity), to_numpy(points)
    return ((points - Z @ points) ** 2).sum(1) + (Z**2).sum(1)


def test_a_limit_leaves_short_rows_alone_and_confines_the_others(device, both_solvers):
    rng = np.random.default_rng(0)
    points = np.vstack([0.01 * rng.normal(size=(100, 20)), rng.normal(size=(100, 20)) + 3])
    points = torch.tensor(points, device=device)
    free, limited = (self_expression(points, 0 * points, None, Limit(n)) for n in (None, 70))
    short = free.support <= 70
    assert 0 < short.sum() < 200
    assert limited.support.max() <= 70
    assert torch.equal(limited.confinement.confined, ~short)
    rows = short.cpu().numpy()
    np.testing.assert_allclose(row_values(limited, points)[rows], row_values(free, points)[rows])


def test_a_row_that_fills_up_later_gets_no_worse(device, both_solvers):
    points = torch.tensor(np.random.default_rng(0).normal(size=(200, 20)), device=device)
    first = self_expression(points, 0 * points, None, Limit(40))
    assert not first.confinement.confined.any()
    points = points / 30
    second = self_expression(points, 0 * points, first, Limit(40))
    assert second.confinement.confined.all()
    assert second.support.max() <= 40
    assert (row_values(second, points) <= row_values(first, points) + 1e-9).all()
