"""Whole fits of SubspaceFusion."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer

from tests.helpers import to_numpy
from tests.reference import subspace_fusion as reference
from torch_mvc import InputError, SubspaceFusion
from torch_mvc.app.conditions import remove_views
from torch_mvc.datasets import load_dataset, make_synthetic
from torch_mvc.metrics import evaluate


def run_rounds(views, n_rounds, n_clusters=4, **options):
    model = SubspaceFusion(n_clusters, max_iter=n_rounds, tol=0, random_state=0, **options)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        return model.fit(views)


def assert_same_fit(model, Z, Zs, r, history, tolerance):
    np.testing.assert_allclose(model.objective_, history, rtol=tolerance / 30)
    np.testing.assert_allclose(model.view_weights_, r, atol=tolerance)
    for ours, theirs in zip([model.affinity_, *model.view_affinities_], [Z, *Zs], strict=True):
        np.testing.assert_allclose(to_numpy(ours), theirs.T, atol=tolerance)


@pytest.fixture
def views():
    planted = make_synthetic(n_samples=60, n_clusters=4, n_features=70, noise=1.5)
    return [*planted.views[:2], np.random.default_rng(0).normal(size=(60, 9))]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 3e-3), ("float64", 1e-4)])
@pytest.mark.parametrize(("ridge", "n_neighbors"), [(1, None), (0, None), (1, 12)])
def test_fit_follows_the_reference(
    views, device, both_solvers, dtype, tolerance, ridge, n_neighbors
):
    options = {"alpha": 0.5, "beta": 0.3, "ridge": ridge, "n_neighbors": n_neighbors}
    model = run_rounds(views, 4, device=device, dtype=dtype, scaling="unit", **options)
    assert_same_fit(model, *reference.fit(views, 4, 4, **options), tolerance)
    assert str(model.affinity_.dtype) == str(model.embedding_.dtype) == f"torch.{dtype}"
    assert model.n_neighbors_ == n_neighbors


def test_closed_form_follows_the_paper(views, device, both_solvers):
    options = {"alpha": 0.072, "beta": 0.01}
    model = run_rounds(
        views, 4, scaling="unit", device=device, dtype="float64", closed_form=True, **options
    )
    assert_same_fit(model, *reference.fit_as_printed(views, 4, 4, **options), 1e-5)


def test_closed_form_heads_for_the_identity_and_the_default_does_not(views):
    printed = run_rounds(views[:2], 60, beta=0, closed_form=True, alpha=100)
    assert printed.affinity_.diagonal().mean() > 0.9
    model = run_rounds(views, 60)
    assert not any(Z.diagonal().any() for Z in [model.affinity_, *model.view_affinities_])


@pytest.mark.parametrize("closed_form", [False, True])
def test_a_weight_of_zero_is_safe(planted, device, closed_form):
    noise = np.random.default_rng(0).normal(size=(120, 5))  # of low rank, so eq. (14) is singular
    options = {"beta": 50, "ridge": 0, "closed_form": closed_form, "device": device}
    model = run_rounds([*planted.views, noise], 8, n_neighbors=None, scaling="unit", **options)
    assert model.view_weights_[-1] == 0
    assert all(Z.isfinite().all() for Z in model.view_affinities_)
    assert closed_form or evaluate(planted.labels, model.labels_)["acc"] > 0.95


@pytest.mark.parametrize(
    "options", [{}, {"beta": 5}, {"beta": 500}, {"beta": 5, "ridge": 0}], ids=str
)
def test_objective_does_not_rise(views, device, both_solvers, options):
    model = run_rounds(views, 12, 6, device=device, dtype="float64", **options)
    assert np.diff(model.objective_).max() <= 1e-9 * model.objective_[0]
    assert model.objective_[-1] < model.objective_[0]


def test_a_noise_view_gets_little_weight(planted, device):
    noise = np.random.default_rng(0).normal(size=(120, 30))
    model = SubspaceFusion(4, device=device).fit([*planted.views, noise])
    assert model.view_weights_[-1] < 0.1
    assert model.view_weights_.sum() == pytest.approx(1)
    assert evaluate(planted.labels, model.labels_)["acc"] > 0.97


def test_default_beta_acts_alike_at_every_size():
    """The spectral term takes about the same share of the weight off the links between clusters."""

    def effect(n):
        data = make_synthetic(n, n_clusters=4, n_features=30, noise=1.5)
        between = data.labels[:, None] != data.labels
        fits = (run_rounds(data.views, 1, beta=beta, n_neighbors=40) for beta in (0, None))
        before, after = (to_numpy(fit.affinity_)[between].sum() for fit in fits)
        return 1 - after / before

    assert 0.5 < effect(1500) / effect(150) < 2


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
def test_idf_is_scikit_learns(planted, container):
    counts = [np.floor(np.maximum(view, 0)) for view in planted.views]
    weighted = [TfidfTransformer().fit_transform(view) for view in counts]
    ours = SubspaceFusion(4, idf=True).fit([container(view) for view in counts]).objective_
    np.testing.assert_allclose(ours, SubspaceFusion(4).fit(weighted).objective_, rtol=1e-5)
    assert not np.isclose(ours[0], SubspaceFusion(4).fit(counts).objective_[0], rtol=1e-3)


def test_large_inputs_get_neighbours_and_sparse_graphs(device):
    data = make_synthetic(2100, n_features=20)
    model = SubspaceFusion(20, device=device, random_state=0).fit(data.views)
    assert model.n_neighbors_ == 56
    for Z in [model.affinity_, *model.view_affinities_]:
        assert Z.is_sparse
        assert Z.indices()[0].bincount().max() <= 56
    assert evaluate(data.labels, model.labels_)["acc"] > 0.95


@pytest.mark.parametrize(
    "change",
    [
        *({"alpha": 0}, {"beta": -1}, {"ridge": np.nan}, {"tol": -1}, {"n_init": 0}),
        *({"n_neighbors": 0}, {"n_neighbors": "all"}, {"idf": "yes"}, {"closed_form": 2}),
        {"n_neighbors": 5, "closed_form": True},
        *({"low_rank": -1}, {"low_rank": 1, "closed_form": True}),
    ],
    ids=str,
)
def test_bad_parameters_are_named(planted, change):
    with pytest.raises(InputError, match=next(iter(change))):
        SubspaceFusion(**change).fit(planted.views)


def accuracy(data, model):
    return evaluate(data.labels, model.labels_)["acc"]


def test_orl(device):
    data = load_dataset("orl")
    assert accuracy(data, SubspaceFusion(40, device=device, random_state=0).fit(data.views)) > 0.8


@pytest.mark.parametrize("name", ["3sources", "msrc"])
def test_more_rounds_do_not_ruin_the_result(load_benchmark, name):
    data = load_benchmark(name)
    default = SubspaceFusion(data.n_classes, random_state=0).fit(data.views)
    long = run_rounds(data.views, 100, data.n_classes)
    assert accuracy(data, long) >= accuracy(data, default) - 0.03 > 0.55


def test_long_runs_with_many_missing_views_keep_every_view():
    data = make_synthetic(150, 3, n_views=4, n_features=20, noise=0.7)
    present = remove_views(np.ones((150, 4), bool), 0.9, np.random.default_rng(0))
    model = SubspaceFusion(3, tol=0, max_iter=25, random_state=0)
    with pytest.warns(ConvergenceWarning):
        model.fit(data.views, present=present)
    assert model.view_weights_.min() > 0.1
    assert evaluate(data.labels, model.labels_)["acc"] > 0.95
