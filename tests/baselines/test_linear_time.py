"""LMVSC, OPMC and TW-Co-k-means against their published objectives."""

import numpy as np
import pytest
import quadprog
import scipy.sparse
from scipy.spatial.distance import cdist
from scipy.special import xlogy
from sklearn.preprocessing import minmax_scale, normalize

from tests.helpers import assert_minimum, onto_simplex, to_numpy
from tests.simulated_gpu import peak_bytes
from torch_mvc.baselines import LMVSC, OPMC, KMeans, TWCoKMeans
from torch_mvc.baselines.lmvsc import represent
from torch_mvc.datasets import make_synthetic
from torch_mvc.metrics import evaluate

EXACT = {"scaling": "unit", "dtype": "float64", "random_state": 0}


@pytest.fixture(scope="module")
def views():
    """The clusters overlap, and one view has fewer features than there are clusters."""
    first, second, third = make_synthetic(150, 4, n_features=60, noise=2.5).views
    return [normalize(view.astype(float)) for view in (first, second[:, :20], third[:, :3])]


def weights_by_quadprog(X, A, alpha):
    hessian, count = A @ A.T + alpha * np.eye(len(A)), len(A)
    constraints = np.c_[np.ones(count), np.eye(count)], np.eye(count + 1)[0]
    return np.array([quadprog.solve_qp(hessian, A @ x, *constraints, meq=1)[0] for x in X])


@pytest.mark.parametrize("alpha", [0.01, 1, 100])
def test_lmvsc_follows_its_paper(views, device, alpha):
    model = LMVSC(4, n_anchors=12, alpha=alpha, device=device, **EXACT).fit(views)
    objective, columns = 0, []
    for X, anchors in zip(views, model.anchors_, strict=True):
        A = to_numpy(anchors)
        Z = weights_by_quadprog(X, A, alpha)
        found, _ = represent(anchors.new_tensor(X), anchors, alpha)
        np.testing.assert_allclose(to_numpy(found), Z, atol=1e-4)
        objective += ((X - Z @ A) ** 2).sum() + alpha * (Z**2).sum()
        columns.append(Z / np.sqrt(Z.sum(0)))
    assert model.objective_ == [pytest.approx(objective)]
    U, F = np.linalg.svd(np.hstack(columns))[0][:, :4], to_numpy(model.embedding_)
    np.testing.assert_allclose(F @ F.T, U @ U.T, atol=1e-4)
    np.testing.assert_array_equal(model.predict(views), model.labels_)


def test_lmvsc_anchors_are_centres_of_kmeans(views, device):
    model = LMVSC(4, n_anchors=25, device=device, **EXACT).fit(views[1:])
    for X, A in zip(views[1:], map(to_numpy, model.anchors_), strict=True):
        nearest = cdist(X, A).argmin(1)
        np.testing.assert_allclose(A, [X[nearest == a].mean(0) for a in range(25)], atol=1e-9)


def test_opmc_descends_to_a_point_that_no_update_improves(views, device, monkeypatch):
    monkeypatch.setattr(OPMC, "_start_rank", 1)  # a poor start, so that there is a descent
    model = OPMC(4, tol=0, device=device, **EXACT).fit(views)
    assert np.diff(model.objective_).max() <= 0
    assert model.objective_[-1] < 0.99 * model.objective_[0]
    Cs, Ws = ([to_numpy(each) for each in part] for part in (model.centres_, model.axes_))
    costs = sum(cdist(X, C @ W, "sqeuclidean") for X, C, W in zip(views, Cs, Ws, strict=True))
    assert evaluate(costs.argmin(1), model.labels_)["acc"] == 1
    assert model.objective_[-1] == pytest.approx(costs.min(1).sum() / 3)
    Y = np.eye(4)[costs.argmin(1)]
    for X, C, W in zip(views, Cs, Ws, strict=True):
        np.testing.assert_allclose(W @ W.T, np.eye(len(W)), atol=1e-9)
        np.testing.assert_allclose(C, np.linalg.lstsq(Y, X @ W.T)[0], atol=1e-9)
        assert np.trace(W @ X.T @ Y @ C) == pytest.approx(np.linalg.norm(X.T @ Y @ C, "nuc"))


def test_opmc_reaches_the_minimum_of_kmeans(views):
    ours, plain = (method(4, **EXACT).fit(views).objective_[-1] for method in (OPMC, KMeans))
    assert 3 * ours == pytest.approx(plain, rel=5e-3)


@pytest.mark.parametrize("method", [LMVSC, OPMC])
def test_many_sparse_samples_need_no_dense_copy_and_no_square_matrix(method):
    rng, n = np.random.default_rng(0), 8000
    labels, rows = np.arange(n) % 3, np.arange(n).repeat(30)
    words = 3 * rng.zipf(1.3, len(rows)).clip(max=3000) + labels[rows]
    view = scipy.sparse.csr_array((np.ones(len(rows)), (rows, words)), (n, 20_000))
    model = method(3, device="cpu", random_state=0)
    assert peak_bytes(lambda: model.fit([view])) < n * n * 4 / 2
    assert evaluate(labels, model.labels_)["acc"] > 0.99


def test_tw_co_kmeans_descends_to_a_point_that_no_update_improves(views, device):
    model = TWCoKMeans(4, tol=1e-15, device=device, **EXACT).fit(views)
    assert np.diff(model.objective_).max() <= 1e-14
    assert model.objective_[-1] < model.objective_[0] - 1e-5
    Xs = [minmax_scale(view) - minmax_scale(view).mean(0) for view in views]
    Cs, fs = ([to_numpy(t) for t in part] for part in (model.centres_, model.feature_weights_))
    w, mixing = model.view_weights_, 0.15 + 0.55 * np.eye(3)

    def distances(Cs, fs):
        return np.array([(X[:, None] - C) ** 2 @ f for X, C, f in zip(Xs, Cs, fs, strict=True)])

    U = np.eye(4)[np.einsum("vu,v,vic->uic", mixing, w, distances(Cs, fs)).argmin(2)]

    def objective(Cs=Cs, fs=fs, w=w):
        errors = np.einsum("v,vu,uic,vic", w, mixing, U, distances(Cs, fs)) / 150
        return errors + 0.015 * xlogy(w, w).sum() + 0.03 * sum(xlogy(f, f).sum() for f in fs)

    assert model.objective_[-1] == pytest.approx(objective())
    assert_minimum(lambda w: objective(w=w), w, onto_simplex)
    assert_minimum(lambda C: objective(Cs=[C, *Cs[1:]]), Cs[0])
    assert_minimum(lambda f: objective(fs=[*fs[:2], f]), fs[2], onto_simplex)
    assert evaluate(np.tensordot(w, U, 1).argmax(1), model.labels_)["acc"] == 1


def test_tw_co_kmeans_gives_constants_no_weight(views):
    padded = np.c_[views[0], np.zeros(150)]
    model = TWCoKMeans(4, random_state=0).fit([padded, np.ones((150, 20))])
    assert model.view_weights_.tolist() == [1, 0]
    assert model.feature_weights_[0][-1] == 0
    assert float(model.feature_weights_[0].sum()) == pytest.approx(1)
