"""GMC, MVGL and Min-Disagreement against their published objectives."""

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from tests.helpers import assert_minimum, onto_simplex, to_numpy
from torch_mvc.baselines import GMC, MVGL, MinDisagreement, gmc, mvgl
from torch_mvc.baselines.swmc import nearest_graph
from torch_mvc.datasets import make_synthetic
from torch_mvc.metrics import evaluate

EXACT = {"scaling": "unit", "dtype": "float64", "random_state": 0}


@pytest.fixture(scope="module")
def data():
    return make_synthetic(n_samples=80, n_clusters=3, n_features=12, noise=1.2)


@pytest.fixture
def views(data, device):
    return [torch.tensor(normalize(view.astype(float)), device=device) for view in data.views]


def random_graphs(*shape):
    return onto_simplex(np.random.default_rng(0).normal(size=shape))


def test_gmc_view_graphs_start_and_stay_optimal(views):
    graph, X = gmc.ViewGraph(views[0], 8), to_numpy(views[0])
    D = 12 * cdist(X, X, "sqeuclidean")
    nearest = np.sort(D)[:, 1:10]
    beta = (8 * nearest[:, -1:] - nearest[:, :-1].sum(1, keepdims=True)) / 2
    allowed = (D > 0) & (nearest[:, -1:] > D)
    U = random_graphs(80, 80)
    for weight in (0, 20):
        if weight:
            graph.update_(views[0].new_tensor(U), views[0].new_tensor(weight))
        S = to_numpy(graph.matrix())
        assert float(graph.cost()) == pytest.approx((D * S + beta * S**2).sum())
        assert_minimum(
            lambda S, w=weight: (D * S + beta * S**2 + w * (U - S) ** 2).sum(),
            S,
            lambda S: onto_simplex(S * allowed),
        )


def test_the_unified_graph_is_optimal(device):
    *graphs, penalties = random_graphs(4, 20, 20)
    weights, allowed = np.array([1, 2, 0.5]), np.sign(sum(graphs))
    *tensors, w, p, a = (
        torch.tensor(each, device=device) for each in (*graphs, weights, penalties, allowed)
    )
    assert_minimum(
        lambda U: weights @ ((U - graphs) ** 2).sum((1, 2)) + (penalties * U).sum(),
        to_numpy(nearest_graph(tensors, w, p, a)),
        lambda U: onto_simplex(U * allowed),
    )


def test_mvgl_view_graphs_have_k_components_within_the_neighbours(views):
    S, X = to_numpy(mvgl.view_graph(views[0], 8, 3)), to_numpy(views[0])
    is_near = cdist(X, X).argsort().argsort() <= 8
    assert connected_components(is_near)[0] < 3 == connected_components(S > 0)[0]
    assert not S[~(is_near | is_near.T)].any()
    assert S.sum() == pytest.approx(80)


def test_mvgl_updates(views):
    problem = MVGL(3)._problem(views, None, 8)
    graphs = np.stack([to_numpy(mvgl.view_graph(view, 8, 3)) for view in views], 1)
    A, penalties = random_graphs(2, 80, 80)

    def misfit(A, w):
        return ((A - np.einsum("iv,ivj->ij", w, graphs)) ** 2).sum()

    weights, value = problem.weigh(views[0].new_tensor(A))
    w = to_numpy(weights)
    assert float(value) == pytest.approx(misfit(A, w))
    assert_minimum(lambda w: misfit(A, w), w, lambda w: w / w.sum(1, keepdims=True), slack=1e-9)
    assert_minimum(
        lambda A: misfit(A, w) + (penalties * A).sum(),
        to_numpy(problem.update(weights, views[0].new_tensor(penalties))),
        lambda A: onto_simplex(A * graphs.any(1)),
    )


@pytest.mark.parametrize("method", [GMC, MVGL])
def test_a_fixed_multiplier_descends_to_k_components(data, device, method):
    adapted = method(3, device=device, **EXACT).fit(data.views)
    model = method(3, rank_weight=2 * adapted.rank_weight_, tol=1e-4, device=device, **EXACT)
    assert np.diff(model.fit(data.views).objective_).max() <= 1e-6 * model.objective_[0]
    assert model.objective_[-1] < model.objective_[0]
    for fit in (adapted, model):
        count, components = connected_components(to_numpy(fit.affinity_) > 0, directed=False)
        assert count == fit.n_components_ == 3
        assert evaluate(components, fit.labels_)["acc"] == 1


def kernel(view):
    D = cdist(*[normalize(view.astype(float))] * 2, "sqeuclidean")
    return np.exp(-D / (2 * np.quantile(D, 0.5, method="lower")))


def test_two_views_give_de_sas_singular_vectors(data, device):
    W = kernel(data.views[0]) @ kernel(data.views[1])
    U, values, Vt = np.linalg.svd(W / np.sqrt(np.outer(W.sum(1), W.sum(0))))
    expected = (normalize(U[:, :3]) + normalize(Vt[:3].T)) / 2
    model = MinDisagreement(3, device=device, **EXACT).fit(data.views[:2])
    assert model.objective_ == [pytest.approx(values[:3].sum())]
    F = to_numpy(model.embedding_)
    np.testing.assert_allclose(F @ F.T, expected @ expected.T, atol=1e-5)


def test_more_views_give_the_eigenvectors_of_the_multipartite_graph(data, device):
    Ks = [kernel(view) for view in data.views]
    W = np.block([[(A is not B) * A @ B for B in Ks] for A in Ks])
    vectors = np.linalg.eigh(W / np.sqrt(np.outer(W.sum(1), W.sum(1))))[1][:, -3:]
    model = MinDisagreement(3, device=device, **EXACT).fit(data.views)
    U = to_numpy(torch.cat(model.view_embeddings_))
    np.testing.assert_allclose(U @ U.T, vectors @ vectors.T, atol=1e-6)
