"""Each DiMCLES update against the paper's equations in tests/reference."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tests.helpers import graph_of, random_stochastic, seeds, to_numpy
from tests.reference import dimcles as reference
from torch_mvc import DiMCLES
from torch_mvc.datasets import make_synthetic
from torch_mvc.methods.dimcles import model as dimcles
from torch_mvc.methods.dimcles.norm_bound import norm_bound_multipliers
from torch_mvc.methods.dimcles.patterns import Patterns
from torch_mvc.methods.dimcles.projections import STEP_LENGTHS
from torch_mvc.ops.gram import Grams

pytestmark = pytest.mark.filterwarnings("ignore:.*stopped at max_iter")
DTYPES = pytest.mark.parametrize("dtype", [torch.float32, torch.float64])


def random_state(seed, device, dtype=torch.float64):
    """Views, a feasible P and an R, in both the paper's form and the library's."""
    rng = np.random.default_rng(seed)
    Xs = [reference.unit_columns(rng.normal(0.5, size=(width, 40))) for width in (5, 12, 60)]
    R = reference.principal_components(Xs, 6) * rng.uniform(0.5, 2, (6, 1))
    R += 0.05 * rng.normal(size=R.shape)
    grams = Grams([torch.tensor(X.T, device=device, dtype=dtype) for X in Xs])
    latent = torch.tensor(R.T, device=device, dtype=dtype)
    patterns = Patterns(torch.ones(40, 3, dtype=torch.bool, device=device))
    projections = dimcles.Projections.zeros(3, latent)
    projections = dimcles.update_projections(grams, latent, projections, 0, patterns)
    R += 0.1 * rng.normal(size=R.shape)
    latent = torch.tensor(R.T, device=device, dtype=dtype)
    return SimpleNamespace(**locals(), Ps=explicit(Xs, projections))


def explicit(Xs, projections):
    return [X @ B for X, B in zip(Xs, to_numpy(projections.coefficients), strict=True)]


@DTYPES
@given(seeds, st.sampled_from([0, 0.3, 30]))
def test_projection_step(device, dtype, seed, lam):
    s = random_state(seed, device, dtype)
    new = dimcles.update_projections(s.grams, s.latent, s.projections, lam, s.patterns)
    Ps = explicit(s.Xs, new)
    expected = reference.update_projections(s.Xs, s.Ps, s.R, lam, STEP_LENGTHS)
    np.testing.assert_allclose(np.vstack(Ps), np.vstack(expected), atol=2e-5)
    np.testing.assert_allclose(to_numpy(new.kernels), [P.T @ P for P in Ps], atol=1e-5)
    before, after = (reference.projection_objective(s.Xs, P, s.R, lam) for P in (s.Ps, Ps))
    assert after < before


@pytest.mark.parametrize("lam", [0, 0.3, 5])
def test_projection_steps_settle_at_a_kkt_point_of_equation_4(device, lam):
    s = random_state(0, device)
    state = s.projections
    for _ in range(60 if lam else 1):
        state = dimcles.update_projections(s.grams, s.latent, state, lam, s.patterns)
    Ps, nu = explicit(s.Xs, state), to_numpy(state.multipliers)
    kernels = [reference.centred_kernel(P) for P in Ps]
    for X, P, K in zip(s.Xs, Ps, kernels, strict=True):
        gradient = (P @ s.R - X) @ s.R.T + lam * P @ (sum(kernels) - K)
        np.testing.assert_allclose(gradient + P * nu, 0, atol=1e-4)
    norms = np.linalg.norm(np.vstack(Ps), axis=0)
    assert nu.min() >= 0
    assert nu.max() > 0
    assert norms.max() <= 1 + 1e-8
    np.testing.assert_allclose(nu * (1 - norms), 0, atol=1e-6)


@DTYPES
@settings(max_examples=10)
@given(seeds, st.sampled_from([0.01, 0.8, 20]))
def test_latent_step_solves_the_sylvester_equation(device, both_solvers, dtype, seed, alpha):
    s = random_state(seed, device, dtype)
    Z = random_stochastic(s.rng, 40).T
    graph = graph_of(Z.T, device, dtype)
    R = to_numpy(dimcles.update_latent(s.projections, graph, s.latent, alpha, s.patterns)).T
    expected = reference.update_latent(s.Xs, s.Ps, Z, alpha)
    P, E = np.vstack(s.Ps), np.eye(40) - Z

    def gradient(R):
        return np.linalg.norm(P.T @ (P @ R - np.vstack(s.Xs)) + alpha * R @ E @ E.T)

    tolerance = 4e-3 if dtype == torch.float32 else 2e-7
    assert gradient(R) <= tolerance * gradient(s.R)
    curvature = np.linalg.eigvalsh(P.T @ P)[0]
    assert np.linalg.norm(R - expected) <= tolerance * gradient(s.R) / curvature


@DTYPES
@settings(max_examples=10)
@given(seeds, st.sampled_from([0.01, 0.4, 20]), st.sampled_from([0, 0.004, 2]))
def test_affinity_step(device, dtype, seed, beta, gamma):
    s = random_state(seed, device, dtype)
    F = np.linalg.qr(s.rng.normal(size=(40, 3)))[0]
    embedding = torch.tensor(F, device=device, dtype=dtype)
    solution = dimcles.update_affinity(s.latent, embedding, None, 0.8, beta, gamma)
    Z, tolerance = to_numpy(solution.graph.affinity).T, 3e-3 if dtype == torch.float32 else 3e-5
    np.testing.assert_allclose(
        Z, reference.update_affinity(s.R, F, 0.8, beta, gamma), atol=tolerance
    )
    # At the minimum, all of a column's weight lies where its gradient is lowest.
    gradient = 1.6 * s.R.T @ (s.R @ Z - s.R) + 2 * beta * Z
    gradient += gamma / 2 * cdist(F, F, "sqeuclidean")
    assert ((gradient * Z).sum(0) - gradient.min(0)).max() <= tolerance * (1 + beta)


def test_whole_fit_follows_the_reference(device, both_solvers):
    views = make_synthetic(n_samples=90, n_clusters=3, n_features=8).views
    settings = {"latent_dim": 12, "gamma": 0.1, "max_iter": 4, "tol": 0, "dtype": "float64"}
    model = DiMCLES(3, scaling="unit", device=device, **settings).fit(views)
    Z, F, history = reference.fit(views, 3, 4, STEP_LENGTHS, gamma=0.1, d=12)
    np.testing.assert_allclose(model.objective_, history, rtol=1e-6)
    np.testing.assert_allclose(to_numpy(model.affinity_), Z.T, atol=1e-4)
    np.testing.assert_allclose(to_numpy(model.embedding_ @ model.embedding_.T), F @ F.T, atol=1e-5)


@DTYPES
def test_reported_objective_is_equation_3_of_the_learned_matrices(device, planted, dtype):
    model = DiMCLES(4, device=device, dtype=dtype, gamma=0.5).fit(planted.views)
    Xs = [reference.unit_columns(view.T.astype(float)) for view in planted.views]
    Ps = [to_numpy(P) for P in model.projections_]
    R, Z, F = map(to_numpy, (model.latent_.T, model.affinity_.T, model.embedding_))
    expected = reference.objective(Xs, Ps, R, Z, F, 0.8, 0.4, 0.5, 0.3)
    assert model.objective_[-1] == pytest.approx(expected, rel=1e-4)
    assert np.linalg.norm(np.vstack(Ps), axis=0).max() <= 1.001


# A large beta links all samples alike, and the Laplacian then has no gap for the eigensolver.
@pytest.mark.filterwarnings("ignore:The Laplacian's eigensolver stopped")
@DTYPES
@settings(max_examples=8)
@pytest.mark.slow
@given(
    seeds,
    st.fixed_dictionaries(
        {
            "alpha": st.sampled_from([0.05, 0.8, 10]),
            "beta": st.sampled_from([0.004, 0.4, 5]),
            "gamma": st.sampled_from([0, 0.004, 5]),
            "diversity_weight": st.sampled_from([0, 0.3, 50]),
            "latent_dim": st.sampled_from([2, 10, 70]),
        }
    ),
)
def test_objective_never_rises(device, both_solvers, dtype, seed, parameters):
    views = make_synthetic(n_samples=80, n_clusters=4, n_features=20, seed=seed).views
    model = DiMCLES(4, device=device, dtype=dtype, max_iter=10, tol=0, **parameters).fit(views)
    slack = 2e-5 if dtype == torch.float32 else 1e-8
    # The objective is a difference of terms as large as ‖X‖² = 240, so their rounding counts.
    rounding = 240 * 4 * torch.finfo(dtype).eps
    assert np.diff(model.objective_).max() <= slack * model.objective_[-1] + rounding
    assert model.objective_[-1] < model.objective_[0]


@given(seeds, st.integers(1, 12), st.sampled_from([0.05, 0.5, 5, 500]), st.sampled_from([0, 1, 50]))
def test_norm_bound_meets_its_kkt_conditions(device, seed, d, scale, start):
    rng = np.random.default_rng(seed)
    roots = rng.normal(size=(3, d + 2, d)) * rng.lognormal(size=d)
    hessians, Cs = roots.swapaxes(1, 2) @ roots, scale * rng.normal(size=(3, 7, d))
    arrays = hessians, Cs.swapaxes(1, 2) @ Cs, start * rng.random(d)
    tensors = (torch.tensor(array, device=device) for array in arrays)
    nu, inverses = map(to_numpy, norm_bound_multipliers(*tensors, 1e-9))
    Ps = Cs @ inverses
    squared_norms = (Ps**2).sum((0, 1))
    np.testing.assert_allclose(Ps @ (hessians + np.diag(nu)), Cs, atol=1e-7 * scale)
    assert nu.min() >= 0
    assert squared_norms.max() <= 1 + 1e-8
    np.testing.assert_allclose(squared_norms[nu > 0], 1, atol=1e-8)
