"""Each block of subspace fusion against the reference and its optimality condition."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tests.helpers import random_stochastic, seeds, to_numpy
from tests.reference import subspace_fusion as reference
from torch_mvc.methods.subspace_fusion import candidates as candidates_module
from torch_mvc.methods.subspace_fusion import model as updates
from torch_mvc.methods.subspace_fusion.candidates import (
    AllSamples,
    Neighbours,
    group_grams,
    separate_grams,
)
from torch_mvc.methods.subspace_fusion.view_graph import ViewGraph
from torch_mvc.ops.neighbours import NeighbourIndex
from torch_mvc.ops.samples import Samples

N = 24


def assert_optimal_on_simplex(Z, gradient, allowed):
    """Rows are feasible, and all their weight is where the gradient is lowest."""
    assert Z.min() >= 0
    assert not Z[~allowed].any()
    np.testing.assert_allclose(Z.sum(1), 1)
    lowest = np.where(allowed, gradient, np.inf).min(1)
    np.testing.assert_allclose((Z * gradient).sum(1), lowest, atol=2e-4)


def stand_ins(Zs, device):
    allowed = torch.ones(N, N, dtype=torch.bool, device=device)
    return [SimpleNamespace(weights=torch.tensor(Z, device=device), allowed=allowed) for Z in Zs]


@given(seeds, st.sampled_from([0, 0.1, 500]))
def test_consensus(device, seed, beta):
    rng, allowed = np.random.default_rng(seed), ~np.eye(N, dtype=bool)
    Zs, r = [random_stochastic(rng, N) for _ in range(3)], rng.dirichlet(np.ones(3))
    F = np.linalg.qr(rng.normal(size=(N, 4)))[0]
    candidates = AllSamples(N, device)
    penalties = beta / 12 * candidates.squared_distances(torch.tensor(F, device=device))
    fused = updates.fuse(stand_ins(Zs, device), r.tolist())
    Z = to_numpy(updates.update_consensus(*fused, penalties, candidates.others))

    expected = reference.update_consensus([V.T for V in Zs], r, F, beta, allowed)
    np.testing.assert_allclose(Z, expected.T, atol=1e-9)
    gradient = 6 * (Z - np.tensordot(r, Zs, 1)) + beta / 2 * cdist(F, F, "sqeuclidean")
    assert_optimal_on_simplex(Z, gradient, allowed)


@given(seeds, st.integers(1, 8), st.sampled_from([0, 1e-3, 1]))
def test_view_weights(device, seed, m, noise):
    rng = np.random.default_rng(seed)
    Zs = [random_stochastic(rng, N) for _ in range(m)]
    Z = np.tensordot(rng.dirichlet(np.full(m, 0.3)), Zs, 1) + noise * rng.normal(size=(N, N))
    r = np.array(updates.update_view_weights(torch.tensor(Z, device=device), stand_ins(Zs, device)))
    np.testing.assert_allclose(r, reference.update_view_weights(Zs, Z), atol=1e-5)
    gradient = 2 * np.tensordot(Zs, np.tensordot(r, Zs, 1) - Z)
    assert_optimal_on_simplex(r[None], gradient[None], np.ones((1, m), bool))


def test_equal_views_share_their_weight(device):
    A, B = (random_stochastic(np.random.default_rng(seed), N) for seed in range(2))
    consensus = torch.tensor(0.6 * A + 0.4 * B, device=device)
    r = updates.update_view_weights(consensus, stand_ins([A, B, A], device))
    np.testing.assert_allclose(r, [0.3, 0.4, 0.3], atol=1e-5)


@pytest.mark.parametrize("n_neighbors", [None, 7])
@pytest.mark.parametrize("route", ["dense", "dense, by rows", "sparse"])
@given(seeds, st.sampled_from([0.072, 1, 20]), st.sampled_from([0, 0.3, 1]))
def test_view_graphs(device, monkeypatch, n_neighbors, route, seed, alpha, ridge):
    monkeypatch.setattr(candidates_module, "LOOKUP_COST", 10**6 * (route == "dense, by rows"))
    rng = np.random.default_rng(seed)
    Xs = reference.scaled([rng.normal(size=(N, d)) for d in (3, 12, 40)])
    views = [torch.tensor(X.T, device=device) for X in Xs]
    views = [view.to_sparse() for view in views] if route == "sparse" else views
    samples = Samples(views, torch.ones(N, 3, dtype=torch.bool, device=device))
    allowed, rows = reference.candidates(Xs, n_neighbors), torch.arange(N, device=device)
    candidates, columns = AllSamples(N, device), rows.expand(N, N)
    if n_neighbors:
        columns = NeighbourIndex(samples).query(n_neighbors).columns
        candidates = Neighbours(rows, columns)

    def in_columns(graph):
        return to_numpy(candidates.graph(graph.weights).affinity).T

    graphs = [ViewGraph(*view, candidates, alpha, ridge) for view in samples.each_view()]
    Zs = [in_columns(graph) for graph in graphs]
    for X, V in zip(Xs, Zs, strict=True):
        np.testing.assert_allclose(V, reference.start(X, alpha, allowed), atol=1e-4)

    Z, r = random_stochastic(rng, N) * allowed, [0.5, 0.3, 0.2]
    consensus = torch.tensor(Z.T, device=device).gather(1, columns)
    updates.update_view_graphs_(graphs, consensus, r, ridge, fusion=3)
    for v, (X, graph) in enumerate(zip(Xs, graphs, strict=True)):
        A, V = reference.others_leave(Zs, Z, r, v), in_columns(graph)
        expected = reference.update_view_graph(X, A, r[v], 3, alpha, ridge, allowed)
        np.testing.assert_allclose(V, expected, atol=2e-4)
        gradient = alpha * X.T @ (X @ V - X) + ridge * V + 3 * r[v] * (r[v] * V - A)
        assert_optimal_on_simplex(V.T, gradient.T / (1 + alpha), allowed.T)
        assert float(graph.error) == pytest.approx(alpha * np.sum((X - X @ V) ** 2))
        Zs[v] = V


@given(seeds, st.integers(1, 9), st.sampled_from([0, 0.05, 0.5]))
def test_both_ways_to_the_grams_of_groups_agree(device, tune, seed, size, density):
    tune(block_elements=2000)
    rng = np.random.default_rng(seed)
    view = rng.normal(size=(30, 40)) * (rng.random((30, 40)) < density)
    groups = rng.integers(30, size=(25, size))
    expected = view[groups] @ view[groups].transpose(0, 2, 1)
    for way in (group_grams, separate_grams):
        found = way(
            torch.tensor(view, device=device).to_sparse(), torch.tensor(groups, device=device)
        )
        np.testing.assert_allclose(to_numpy(found), expected, atol=1e-12)
