"""Samples that lack whole views."""

import numpy as np
import pytest
import scipy.sparse
import torch
from sklearn.base import clone

from tests.helpers import graph_of, to_numpy
from tests.reference import dimcles as dimcles_reference
from tests.reference import dwmvc as dwmvc_reference
from tests.reference import subspace_fusion as fusion_reference
from torch_mvc import DWMVC, DiMCLES, InputError, SubspaceFusion
from torch_mvc.methods.dimcles.model import Projections, update_latent
from torch_mvc.methods.dimcles.patterns import Patterns
from torch_mvc.metrics import evaluate

pytestmark = pytest.mark.filterwarnings("ignore:.*stopped at max_iter")


@pytest.fixture
def present():
    """Of 120 samples, 45 lack one view and 5 lack two."""
    mask = np.ones((120, 3), bool)
    mask[np.arange(50), np.arange(50) % 3] = False
    mask[np.arange(5), np.arange(1, 6) % 3] = False
    return mask


def filled(views, present, value):
    return [np.where(has[:, None], view, value) for view, has in zip(views, present.T, strict=True)]


def test_clusters_survive_and_the_fit_says_what_is_missing(
    model, planted, present, device, both_solvers, capsys
):
    model.set_params(device=device).fit(filled(planted.views, present, np.nan))
    assert evaluate(planted.labels, model.labels_)["acc"] > 0.95
    assert model.n_missing_ == [18, 19, 18]
    assert "50 of 120 samples lack a view (by view: 18, 19, 18)" in capsys.readouterr().err


def test_what_a_missing_row_holds_has_no_say(model, planted, present, device):
    views = [planted.views[0][:, :5] + 1013, planted.views[1][:, :1], planted.views[2][:, :5]]
    views = [view.astype(float) for view in views]
    gaps = filled(views, present, np.nan)
    expected = (
        clone(model.set_params(device=device, dtype="float64", max_iter=2)).fit(gaps).objective_
    )
    for value in (0, 1e6, np.inf):
        assert model.fit(filled(views, present, value), present=present).objective_ == expected
    sparse = [scipy.sparse.csr_array(view) for view in gaps]
    np.testing.assert_allclose(model.fit(sparse).objective_, expected, rtol=1e-3)
    assert model.fit(views, present=torch.tensor(present)).objective_ == expected


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("seed", range(3))
def test_dimcles_descends_when_latent_has_low_rank_on_a_view(seed, dtype, device):
    rng = np.random.default_rng(seed)
    table = np.c_[1e3 * rng.normal(size=(150, 2)), np.eye(40)[rng.integers(40, size=150)]]
    present = rng.random((150, 2)) > 0.7
    present[~present.any(1), 0] = True
    model = DiMCLES(4, dtype=dtype, device=device, tol=0, max_iter=5)
    model.fit([table, rng.random((150, 16))], present=present)
    assert model.objective_[-1] > 0
    assert (np.diff(model.objective_) < 1e-3 * model.objective_[0]).all()


def test_dimcles_drops_the_terms(planted, present, device, both_solvers):
    model = DiMCLES(4, latent_dim=10, dtype="float64", tol=0, max_iter=6, device=device)
    model.fit(planted.views, present=present)
    R, Z, F = (to_numpy(m).T for m in (model.latent_, model.affinity_, model.embedding_.T))
    Ps = [to_numpy(P) for P in model.projections_]
    # Where the data are replaced by the model's own values, the full objective has no error.
    Xs = [dimcles_reference.unit_columns(view.T.astype(float)) for view in planted.views]
    Xs = [np.where(has, X, P @ R) for X, P, has in zip(Xs, Ps, present.T, strict=True)]
    expected = dimcles_reference.objective(Xs, Ps, R, Z, F, 0.8, 0.4, 0.004, 0.3)
    assert model.objective_[-1] == pytest.approx(expected, rel=1e-7)
    assert np.diff(model.objective_).max() < 1e-7

    # The R-step ends where the gradient of the remaining terms is 0.
    images = torch.tensor(
        np.array([has[:, None] * X.T @ P for X, P, has in zip(Xs, Ps, present.T, strict=True)]),
        device=device,
    )
    projections = Projections(None, images, model._kernels, None)
    patterns = Patterns(torch.tensor(present, device=device))
    R = to_numpy(update_latent(projections, graph_of(Z.T, device), model.latent_, 0.8, patterns)).T
    errors = [has * (P @ R - X) for X, P, has in zip(Xs, Ps, present.T, strict=True)]
    gradient = np.vstack(Ps).T @ np.vstack(errors) + 0.8 * (R - R @ Z) @ (np.eye(120) - Z).T
    np.testing.assert_allclose(gradient, 0, atol=1e-5)


@pytest.mark.parametrize("n_neighbors", [None, 20])
def test_subspace_fusion_drops_the_terms(planted, present, device, n_neighbors):
    options = {"beta": 1, "n_neighbors": n_neighbors, "dtype": "float64", "tol": 0, "max_iter": 10}
    model = SubspaceFusion(4, device=device, **options).fit(planted.views, present=present)
    Z, F, misfit, expected = to_numpy(model.affinity_), to_numpy(model.embedding_), 0, 0
    each_view = planted.views, model.view_affinities_, model.view_weights_, present.T
    for view, V, weight, has in zip(*each_view, strict=True):
        V, pairs = to_numpy(V), np.outer(has, has)
        assert not V[~pairs].any()
        (X,), own = fusion_reference.scaled([view[has]]), V[has][:, has].T
        expected += np.sum((X - X @ own) ** 2) + np.sum(own**2)
        misfit += weight * pairs * (Z - V)
    expected += 3 * np.sum(misfit**2) + np.trace(F.T @ dimcles_reference.laplacian(Z) @ F)
    assert model.objective_[-1] == pytest.approx(expected, rel=1e-7)
    assert np.diff(model.objective_).max() < 1e-7
    np.testing.assert_allclose(Z.sum(1), 1)


@pytest.mark.parametrize("prior", ["mass", "uniform"])
def test_dwmvc_drops_the_terms(planted, present, device, prior):
    counts = [np.maximum(view, 0) for view in planted.views]
    model = DWMVC(4, prior=prior, dtype="float64", device=device).fit(counts, present=present)
    expected = 0
    weights = model.content_weights_, model.context_weights_
    for view, has, a, b in zip(counts, present.T, *weights, strict=True):
        alone = dwmvc_reference.Model(
            [view[has].astype(float)],
            prior=prior,
            similarity_weight=0.5,
            gamma=np.inf,
            n_neighbors=30,
        )
        members = np.eye(4)[model.labels_[has]].T
        content, context = (dwmvc_reference.mutual_information(members @ p) for p in alone.joints)
        expected += a * content + 0.5 * b * context
    assert model.objective_[-1] == pytest.approx(expected, rel=1e-6)


def test_bad_gaps_are_named(model, planted, present):
    def refused(message, views=planted.views, mask=None):
        with pytest.raises(InputError, match=message):
            model.fit(views, present=mask)

    refused("Row 0 .* is missing from every view", mask=present & (np.arange(120) > 0)[:, None])
    refused("View 2 is missing for every sample", mask=np.tile([1, 1, 0], (120, 1)))
    refused(r"present must .* \(120, 3\)", mask=present.T)
    refused("present must hold true or false", mask=present * 2)


def test_options_that_need_every_sample(planted, present):
    with pytest.raises(InputError, match="lacks view 1"):
        DWMVC(4, view=1).fit(planted.views, present=present)
    with pytest.raises(InputError, match="closed_form needs every view"):
        SubspaceFusion(4, closed_form=True).fit(planted.views, present=present)
