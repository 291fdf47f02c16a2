"""The proximal steps against their subgradient conditions, and the loop that alternates them."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import seeds, to_numpy
from torch_mvc.ops.lagrangian import augmented_lagrangian
from torch_mvc.ops.proximal import shrink_entries, shrink_rows, shrink_singular_values

sizes, thresholds = st.integers(1, 9), st.sampled_from([0, 1e-3, 0.5, 2, 100])


def assert_subgradient(gradient, solution, norm, dual_norm, threshold):
    """G is in threshold ∂‖Z‖ if its dual norm is at most the threshold, and ⟨G, Z⟩ is extreme."""
    assert dual_norm <= threshold + 1e-8
    assert np.vdot(gradient, solution).real == pytest.approx(threshold * norm, abs=1e-7)


@given(seeds, sizes, sizes, thresholds)
def test_shrink_entries_and_rows(device, seed, n, d, threshold):
    M = np.random.default_rng(seed).normal(size=(n, d)) * (np.arange(n) > 0)[:, None]
    Z = to_numpy(shrink_entries(torch.tensor(M, device=device), threshold))
    assert_subgradient(M - Z, Z, np.abs(Z).sum(), np.abs(M - Z).max(), threshold)
    Z = to_numpy(shrink_rows(torch.tensor(M, device=device), threshold))
    lengths = np.linalg.norm([Z, M - Z], axis=2)
    assert_subgradient(M - Z, Z, lengths[0].sum(), lengths[1].max(), threshold)


@given(seeds, sizes, sizes, sizes, thresholds, st.sampled_from([1, 1 + 1j]))
def test_shrink_singular_values(device, seed, n, d, rank, threshold, unit):
    rng = np.random.default_rng(seed)
    batch = rng.normal(size=(3, n, rank)) @ (unit ** rng.integers(3, size=(3, rank, d)) - 0.5)
    shrunk, norms = shrink_singular_values(torch.tensor(batch, device=device), threshold)
    for M, Z, norm in zip(batch, shrunk.cpu().numpy(), norms.tolist(), strict=True):
        assert norm == pytest.approx(np.linalg.norm(Z, "nuc"), abs=1e-7)
        assert_subgradient(M - Z, Z, norm, np.linalg.norm(M - Z, 2), threshold)


def test_float32_keeps_singular_values_whose_squares_are_lost(device):
    rng = np.random.default_rng(0)
    U, V = (np.linalg.qr(rng.normal(size=(20, 20)))[0] for _ in range(2))
    M = torch.tensor(U * np.logspace(0, -6, 20) @ V, dtype=torch.float32, device=device)
    assert (shrink_singular_values(M, 1e-7)[0] - M).norm() < 3e-6


class RobustPCA:
    """min ‖L‖_* + ‖S‖₁ / √n  s.t.  M = L + S."""

    def __init__(self, matrix):
        self.matrix, self.sparse, self.duals = matrix, 0 * matrix, [0 * matrix]

    def step_(self, penalty):
        target, weight = self.matrix + self.duals[0], len(self.matrix) ** -0.5
        self.low, norm = shrink_singular_values(target - self.sparse, 1 / penalty)
        self.sparse = shrink_entries(target - self.low, weight / penalty)
        return [self.matrix - self.low - self.sparse], norm + weight * self.sparse.abs().sum()


def test_the_loop_separates_a_low_rank_matrix_from_sparse_errors(device):
    rng = np.random.default_rng(0)
    low = rng.normal(size=(60, 2)) @ rng.normal(size=(2, 60))
    errors = 20 * rng.normal(size=(60, 60)) * (rng.random((60, 60)) < 0.05)
    problem = RobustPCA(torch.tensor(low + errors, device=device))
    assert not augmented_lagrangian(problem, range(3), 0.01, 1, 1e-8).converged
    objective, residuals, converged = augmented_lagrangian(problem, range(200), 0.01, 1.2, 1e-8)
    assert converged
    assert residuals[-1] <= 1e-8 < min(residuals[:-1])
    np.testing.assert_allclose(to_numpy(problem.low), low, atol=1e-6)
    assert objective[-1] == pytest.approx(np.linalg.norm(low, "nuc") + abs(errors).sum() / 60**0.5)
