"""The low-rank baselines: each update minimises the augmented Lagrangian of its paper."""

import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import norm
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from tests.helpers import assert_minimum, onto_simplex, seeds, to_numpy
from torch_mvc.baselines import FMR, LMSC, RMSC, TSVDMSC
from torch_mvc.baselines.fmr import RepresentationProblem, raise_dependence
from torch_mvc.baselines.lmsc import LatentProblem
from torch_mvc.baselines.low_rank import coordinates
from torch_mvc.baselines.rmsc import WalkProblem, stationary_distribution
from torch_mvc.baselines.tsvd_msc import TensorProblem, shrink_tensor
from torch_mvc.datasets import make_synthetic
from torch_mvc.metrics import evaluate
from torch_mvc.ops.lagrangian import augmented_lagrangian

PENALTY = 3.0


@pytest.fixture
def views(device):
    """One is wider than it is tall."""
    data = make_synthetic(18, 3, n_views=2, n_features=25, noise=0.8)
    views = data.views[0][:, :7], data.views[1]
    return [torch.tensor(normalize(view.astype(float)), device=device) for view in views]


def l21(matrix):
    return norm(matrix, axis=1).sum()


def tensor_norm(tensor):
    """The nuclear norm of the block-circulant matrix of the rotated tensor, over its blocks."""
    blocks, n = tensor.transpose(2, 1, 0), tensor.shape[2]
    return norm(np.block([[blocks[(i - j) % n] for j in range(n)] for i in range(n)]), "nuc") / n


def assert_each_update_is_optimal(problem, blocks, objective, residuals, **feasible):
    """blocks: the problem's attributes, in the order in which a round updates them."""
    augmented_lagrangian(problem, range(4), PENALTY, 1, 0)
    state = {name: to_numpy(getattr(problem, name)).copy() for name in blocks}
    duals = [to_numpy(dual) for dual in problem.duals]
    reported, value = problem.step_(PENALTY)

    def lagrangian(**changes):
        pairs = zip(residuals(**state | changes), duals, strict=True)
        squares = sum(((residual + dual) ** 2).sum() for residual, dual in pairs)
        return objective(**state | changes) + PENALTY / 2 * squares

    for name in blocks:
        state[name] = to_numpy(getattr(problem, name))
        assert state[name].any()
        constraint = feasible.get(name, lambda x: x)
        assert_minimum(lambda x, name=name: lagrangian(**{name: x}), state[name], constraint)
    assert float(value) == pytest.approx(objective(**state))
    for found, expected in zip(reported, residuals(**state), strict=True):
        np.testing.assert_allclose(to_numpy(found), expected, atol=1e-10)


def test_coordinates_keep_inner_products(views):
    points, joined = to_numpy(coordinates(views)), np.hstack([to_numpy(view) for view in views])
    assert points.shape == (18, 18)
    np.testing.assert_allclose(points @ points.T, joined @ joined.T, atol=1e-10)
    np.testing.assert_allclose(np.triu(points.T @ points, 1), 0, atol=1e-10)


def test_tsvd_msc_updates(views):
    views = [coordinates([view]) for view in views]
    Xs = [to_numpy(view) for view in views]

    def objective(coefficients, errors, copy):
        return tensor_norm(copy) + 0.2 * l21(errors)

    def residuals(coefficients, errors, copy):
        unexplained = [X - Z @ X for X, Z in zip(Xs, coefficients, strict=True)]
        return np.hstack(unexplained) - errors, coefficients - copy

    blocks = "coefficients", "errors", "copy"
    assert_each_update_is_optimal(TensorProblem(views, 0.2), blocks, objective, residuals)


@given(seeds, st.integers(1, 3), st.integers(1, 8), st.sampled_from([0.1, 3]))
def test_the_tensor_step_for_odd_and_even_lengths(device, seed, m, n, threshold):
    tensor = np.random.default_rng(seed).normal(size=(m, n, n))
    shrunk, size = shrink_tensor(torch.tensor(tensor, device=device), threshold)
    assert float(size) == pytest.approx(tensor_norm(to_numpy(shrunk)), abs=1e-9)
    assert_minimum(
        lambda x: threshold * tensor_norm(x) + ((x - tensor) ** 2).sum() / 2, to_numpy(shrunk)
    )


def test_rmsc_updates(views):
    walks = onto_simplex(np.exp([-3 * cdist(X, X, "sqeuclidean") for X in map(to_numpy, views)]))
    assert_each_update_is_optimal(
        WalkProblem(torch.tensor(walks, device=views[0].device), 0.2),
        ("walk", "errors", "copy"),
        lambda walk, errors, copy: norm(copy, "nuc") + 0.2 * np.abs(errors).sum(),
        lambda walk, errors, copy: (walks - walk - errors, walk - copy),
        walk=onto_simplex,
    )


@given(seeds, st.integers(1, 20))
def test_the_stationary_distribution(device, seed, n):
    walk = onto_simplex(np.random.default_rng(seed).normal(size=(n, n)) + 9 * np.eye(n))
    pi = to_numpy(stationary_distribution(torch.tensor(walk, device=device)))
    assert (pi.min() > 0, pi.sum()) == (True, pytest.approx(1))
    np.testing.assert_allclose(pi @ walk, pi, atol=1e-5)


def test_lmsc_updates(views):
    points = coordinates(views)
    X = to_numpy(points)

    def objective(projection, latent, copy, coefficients, errors):
        return l21(errors) + 2 * norm(copy, "nuc")

    def residuals(projection, latent, copy, coefficients, errors):
        unexplained = np.hstack([X - latent @ projection, latent - coefficients @ latent])
        return unexplained - errors, coefficients - copy

    assert_each_update_is_optimal(
        LatentProblem(points, 5, 2),
        ("projection", "latent", "copy", "coefficients", "errors"),
        objective,
        residuals,
        projection=lambda matrix: scipy.linalg.polar(matrix)[0],
    )


def test_fmr_updates(views):
    latent = coordinates(views[:1])
    H = to_numpy(latent)
    B = H / norm(H, axis=0)
    problem = RepresentationProblem(latent, 1, 0.3)
    assert_each_update_is_optimal(
        problem,
        ("copy", "reduced", "errors"),
        lambda copy, reduced, errors: norm(copy @ B.T, "nuc") + 0.3 * l21(errors),
        lambda copy, reduced, errors: (H - reduced @ B.T @ H - errors, reduced - copy),
    )
    np.testing.assert_allclose(to_numpy(problem.coefficients), to_numpy(problem.reduced) @ B.T)


def test_fmr_follows_the_gradient_of_the_hsic_to_its_level(views):
    points = coordinates([view - view.mean(0) for view in views])
    X, start = to_numpy(points), np.random.default_rng(0).random((18, 6))
    latent = to_numpy(raise_dependence(points, points.new_tensor(start), 50))
    H = start
    while norm(X.T @ H) ** 2 / 17**2 < 50:
        H = H + 1e-4 * X @ (X.T @ H)
    np.testing.assert_allclose(latent, H, atol=2e-3 * np.abs(H).max())
    assert norm(X.T @ latent) ** 2 / 17**2 == pytest.approx(50)


@pytest.mark.parametrize("method", [FMR, LMSC, RMSC, TSVDMSC])
def test_the_residuals_vanish(method, planted, device):
    model = method(4, tol=1e-8, dtype="float64", device=device, random_state=0).fit(planted.views)
    assert model.residuals_[-1] <= 1e-8 < 1e-2 < model.residuals_[0]
    assert model.objective_[-1] == pytest.approx(model.objective_[-2], rel=1e-4)
    assert evaluate(planted.labels, model.labels_)["acc"] > 0.97


def test_rmsc_keeps_many_small_clusters_that_the_authors_weight_would_flatten():
    data = make_synthetic(90, 15, n_features=30, noise=0.4)
    models = [RMSC(15, error_weight=weight).fit(data.views) for weight in (None, 0.005)]
    kept, flat = (model.affinity_.std() * 90 for model in models)
    assert flat < kept / 5
    assert evaluate(data.labels, models[0].labels_)["acc"] > 0.95


def test_tsvd_msc_reads_the_classes_off_sorted_rows():
    data = make_synthetic(120, 4, n_features=30, noise=2)

    def accuracy(rows):
        labels = TSVDMSC(4, random_state=0).fit_predict([view[rows] for view in data.views])
        return evaluate(data.labels[rows], labels)["acc"]

    assert accuracy(data.labels.argsort()) > 0.8 > 0.6 > accuracy(np.arange(120))


def test_tsvd_msc_does_not_settle_on_the_identity_for_text():
    rng = np.random.default_rng(0)
    labels = rng.permutation(200) % 3
    views = [rng.poisson(np.repeat(0.02 + 0.05 * np.eye(3), 200, 1)[labels]) for _ in range(2)]
    default, large = (TSVDMSC(3, error_weight=w, random_state=0).fit(views) for w in (None, 0.3))
    assert default.affinity_.diagonal().mean() < 0.5 < large.affinity_.diagonal().mean()
    assert evaluate(labels, default.labels_)["acc"] > 0.95


@pytest.mark.parametrize("method", [FMR, LMSC, TSVDMSC])
def test_standardised_views_keep_their_clusters(method, device):
    data = make_synthetic(150, 3, n_features=30, noise=0.8)
    views = [(view - view.mean(0)) / view.std(0) for view in data.views]
    labels = method(3, device=device, random_state=0).fit_predict(views)
    assert evaluate(data.labels, labels)["acc"] > 0.95
