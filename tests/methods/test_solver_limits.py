"""A solver that runs out of steps says so, through every estimator that uses it."""

import pytest
import torch
from sklearn.exceptions import ConvergenceWarning

from torch_mvc import AutoMVC, DiMCLES, SubspaceFusion
from torch_mvc.baselines import CoRegSpectral, Spectral
from torch_mvc.datasets import make_synthetic
from torch_mvc.ops.linalg import conjugate_gradient
from torch_mvc.ops.simplex import qp as simplex_qp

VIEWS = make_synthetic(150, 4, n_features=20, noise=3).views


def messages(model):
    with pytest.warns(ConvergenceWarning) as caught:
        model.set_params(n_clusters=9, random_state=0).fit(VIEWS)
    return " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize(
    ("limit", "method", "solver"),
    [
        ("ops.spectral.MAX_PASSES", SubspaceFusion, "Laplacian's eigensolver"),
        ("baselines.krylov.MAX_PASSES", CoRegSpectral, "kernel's eigensolver"),
        ("ops.kmeans.MAX_LLOYD_STEPS", SubspaceFusion, "k-means"),
        ("ops.linalg.MAX_CONJUGATE_STEPS", DiMCLES, "conjugate gradient method"),
    ],
)
def test_each_limit_is_reported(monkeypatch, use_large_solvers, limit, method, solver):
    use_large_solvers()
    monkeypatch.setattr(f"torch_mvc.{limit}", 1)
    assert f"{solver} stopped at its limit of 1 steps" in messages(method())


@pytest.mark.filterwarnings("ignore:.*stopped at max_iter")
@pytest.mark.parametrize(
    ("limit", "method", "solver"),
    [
        ("methods.dimcles.norm_bound.MAX_NEWTON_STEPS", DiMCLES, "norm bound"),
        ("methods.dimcles.latent.MAX_ADMM_STEPS", DiMCLES, "R-step"),
        ("methods.dimcles.latent.MAX_ADMM_STEPS", AutoMVC, "R-step"),
        ("ops.linalg.MAX_CONJUGATE_STEPS", AutoMVC, "conjugate gradient method"),
    ],
)
def test_limits_within_a_descent_or_a_candidate_are_noted(monkeypatch, tune, limit, method, solver):
    tune(dense_samples=0)
    monkeypatch.setattr(f"torch_mvc.{limit}", 1)
    options = {"methods": ["dimcles"]} if method is AutoMVC else {}
    notes = method(9, random_state=0, **options).fit(VIEWS).notes_
    assert sum(f"{solver} stopped at its limit of 1 steps" in each for each in notes) == 1


def test_the_qp_solver_reports_its_limit(monkeypatch, tune):
    tune(gradient_steps=0)
    monkeypatch.setitem(simplex_qp.MAX_NEWTON_STEPS, torch.float64, 1)
    assert "simplex QPs stopped at its limit" in messages(DiMCLES(dtype="float64", max_iter=1))


def test_spectral_reports_the_limit_of_its_k_means():
    assert "Spectral stopped at max_iter=1" in messages(Spectral(max_iter=1))


def test_conjugate_gradients_end_on_a_system_that_they_cannot_solve():
    rotation = torch.tensor([[1.0, 5.0], [-5.0, 1.0]], dtype=torch.float64)  # not symmetric
    with pytest.warns(ConvergenceWarning, match="conjugate gradient"):
        conjugate_gradient(rotation.matmul, rotation[:, :1], 0 * rotation[:, :1], 1e-9)
