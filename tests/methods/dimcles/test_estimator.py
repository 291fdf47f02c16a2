"""What DiMCLES and MCLES do beyond the contract of all estimators."""

import numpy as np
import pytest
import torch
from sklearn.exceptions import ConvergenceWarning

from tests.helpers import to_numpy
from torch_mvc import MCLES, DiMCLES, InputError
from torch_mvc.datasets import make_synthetic
from torch_mvc.metrics import evaluate


@pytest.mark.parametrize(
    ("name", "acc", "nmi"), [("orl", 0.78, 0.90), ("msrc", 0.87, 0.79), ("bbcsport", 0.886, 0.857)]
)
def test_default_accuracy(load_benchmark, device, name, acc, nmi):
    data = load_benchmark(name)
    models = (DiMCLES(data.n_classes, device=device, random_state=seed) for seed in range(5))
    scores = [evaluate(data.labels, model.fit_predict(data.views)) for model in models]
    assert np.mean([score["acc"] for score in scores]) >= acc
    assert np.mean([score["nmi"] for score in scores]) >= nmi


def test_mcles_is_dimcles_without_diversity(planted):
    plain, zero = MCLES(4).fit(planted.views), DiMCLES(4, diversity_weight=0).fit(planted.views)
    assert plain.objective_ == zero.objective_
    assert MCLES().get_params() | {"diversity_weight": 0.3} == DiMCLES().get_params()


@pytest.mark.parametrize(
    "change",
    [
        {"alpha": 0.3},
        {"beta": 0.1},
        {"gamma": 1},
        {"diversity_weight": 3},
        {"latent_dim": 5},
        {"tol": 1e-3},
    ],
    ids=str,
)
def test_each_parameter_changes_the_affinity(planted, change):
    usual, changed = DiMCLES(4).fit(planted.views), DiMCLES(4, **change).fit(planted.views)
    assert (usual.affinity_ - changed.affinity_).abs().max() > 1e-3


def test_restarts_and_seed_reach_kmeans(planted):
    def labels(**parameters):
        return DiMCLES(30, **parameters).fit_predict(planted.views).tolist()

    first = labels(n_init=1, random_state=0)
    assert labels(n_init=1, random_state=1) != first
    assert labels(n_init=30, random_state=0) != first


@pytest.mark.parametrize(
    "change",
    [
        {"alpha": 0},
        {"beta": -1},
        {"gamma": np.nan},
        {"diversity_weight": "high"},
        {"latent_dim": 2.5},
        {"n_init": 0},
        {"tol": np.inf},
    ],
    ids=str,
)
def test_bad_parameters_are_named(planted, change):
    with pytest.raises(InputError, match=next(iter(change))):
        DiMCLES(4, **change).fit(planted.views)


def test_stopping_at_max_iter_is_reported(planted):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = DiMCLES(4, max_iter=2, tol=0).fit(planted.views)
    assert (model.n_iter_, model.converged_) == (2, False)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_latent_size_above_the_rank(device, both_solvers, dtype):
    rng = np.random.default_rng(0)
    labels = np.arange(90) % 3
    points = np.eye(3)[labels] + 0.1 * rng.normal(size=(90, 3))
    views = [points @ np.linalg.qr(rng.normal(size=(50, 3)))[0].T for _ in range(2)]
    model = DiMCLES(3, latent_dim=500, device=device, dtype=dtype).fit(views)
    assert model.latent_.shape == (90, 3)
    assert np.isfinite(model.objective_).all()
    assert evaluate(labels, model.labels_)["acc"] == 1


def test_large_input_has_a_sparse_affinity_on_the_simplex(device):
    data = make_synthetic(n_samples=2500, n_features=32)
    model = DiMCLES(20, device=device, random_state=0).fit(data.views)
    assert model.affinity_.layout == torch.sparse_coo
    assert len(model.affinity_.values()) < 100 * 2500
    np.testing.assert_allclose(to_numpy(model.affinity_).sum(1), 1, atol=1e-5)
    assert model.duality_gap_ <= 1e-5
    assert evaluate(data.labels, model.labels_)["acc"] > 0.95


def test_cuda_agrees_with_the_cpu(cuda, load_benchmark):
    data = load_benchmark("orl")
    on_cpu, on_gpu = (DiMCLES(40, device=d, random_state=0).fit(data.views) for d in ("cpu", cuda))
    np.testing.assert_allclose(on_gpu.objective_, on_cpu.objective_, rtol=1e-4)
    assert evaluate(on_cpu.labels_, on_gpu.labels_)["nmi"] > 0.95
    assert on_gpu.affinity_.is_cuda


def test_features_that_dwarf_the_rest_do_not_make_it_diverge():
    views, rng = make_synthetic(400, 4, n_features=30).views, np.random.default_rng(0)
    for view in views:
        view[:, :2] = 1000 * rng.normal(size=(400, 2))
    model = DiMCLES(4, random_state=0).fit(views)
    assert np.diff(model.objective_).max() < 0 < model.objective_[-1]
