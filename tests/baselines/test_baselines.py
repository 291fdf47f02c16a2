"""Each baseline against its published objective."""

import itertools

import numpy as np
import pytest
import scipy.linalg
import sklearn.cluster
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components, laplacian
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

import torch_mvc
from tests.helpers import BASELINES, seeds, to_numpy
from tests.reference import dimcles as reference
from torch_mvc import InputError
from torch_mvc.baselines import (
    FMR,
    GMC,
    LMSC,
    LMVSC,
    MLAN,
    MVGL,
    OPMC,
    RMKMC,
    RMSC,
    TSVDMSC,
    CoRegSpectral,
    CoTrainSpectral,
    KMeans,
    Spectral,
    SwMC,
    TWCoKMeans,
)
from torch_mvc.baselines.kernels import median
from torch_mvc.baselines.krylov import top_eigenvectors
from torch_mvc.baselines.nearest_links import NearestLinks
from torch_mvc.datasets import make_synthetic
from torch_mvc.metrics import evaluate

pytestmark = pytest.mark.filterwarnings("ignore:.*stopped at max_iter")
INPUTS = pytest.mark.parametrize(
    ("view", "n_components"), [(1, None), ("concatenated", None), ("concatenated", 6)]
)


@pytest.fixture(scope="module")
def data():
    return make_synthetic(n_samples=200, n_clusters=4, n_views=4, n_features=12, noise=1.45, seed=3)


def unit(data):
    return [normalize(view.astype(float)) for view in data.views]


def one_matrix(data, view, n_components):
    matrix = np.hstack(unit(data)) if view == "concatenated" else unit(data)[view]
    return PCA(n_components).fit_transform(matrix) if n_components else matrix


@INPUTS
def test_kmeans_matches_scikit_learn(data, device, view, n_components):
    ours = KMeans(
        4, scaling="unit", view=view, n_components=n_components, device=device, random_state=0
    )
    theirs = sklearn.cluster.KMeans(4, n_init=20, tol=0, random_state=0)
    expected = theirs.fit(one_matrix(data, view, n_components)).inertia_
    assert ours.fit(data.views).objective_ == [pytest.approx(expected, rel=1e-3)]


@INPUTS
@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_spectral_matches_scikit_learn(data, device, both_solvers, view, n_components):
    ours = Spectral(
        4, scaling="unit", view=view, n_components=n_components, device=device, random_state=0
    )
    # scikit-learn counts a sample among its own neighbours.
    theirs = sklearn.cluster.SpectralClustering(
        4, affinity="nearest_neighbors", n_neighbors=11, random_state=0
    )
    theirs.fit(one_matrix(data, view, n_components))
    expected = scipy.linalg.eigvalsh(laplacian(theirs.affinity_matrix_, normed=True).toarray())
    tolerance = 5e-3 if n_components else 1e-4  # the PCA of large inputs is randomised
    assert ours.fit(data.views).objective_ == [pytest.approx(expected[:4].sum(), abs=tolerance)]
    assert evaluate(theirs.labels_, ours.labels_)["acc"] > 0.9


@given(seeds, st.integers(2, 80), st.integers(1, 5))
def test_top_eigenvectors(device, seed, n, count):
    matrix, count = np.random.default_rng(seed).normal(size=(n, n)), min(count, n)
    matrix = torch.tensor(matrix @ matrix.T, device=device)
    U = top_eigenvectors(matrix.matmul, matrix, count)
    np.testing.assert_allclose(
        to_numpy(U.T @ matrix @ U),
        np.diag(np.linalg.eigvalsh(to_numpy(matrix))[-count:]),
        atol=1e-6,
    )


@given(seeds, st.integers(1, 30), st.sampled_from([2, 10**9]), st.sampled_from(["f4", "f8"]))
def test_the_median_is_exact_in_any_blocks(device, tune, seed, n, n_values, dtype):
    tune(block_elements=100)
    rng = np.random.default_rng(seed)
    matrix = (rng.integers(n_values, size=(n, n)) * rng.lognormal(0, 9)).astype(dtype)
    assert median(torch.tensor(matrix, device=device)) == np.quantile(matrix, 0.5, method="lower")


def kernels(data):
    distances = [cdist(view, view, "sqeuclidean") for view in unit(data)]
    return [np.exp(-D / (2 * np.quantile(D, 0.5, method="lower"))) for D in distances]


def normalised(matrix):
    scale = np.abs(matrix.sum(1)) ** -0.5
    return matrix * np.outer(scale, scale)


def projector(matrix):
    vectors = np.linalg.svd(matrix)[0][:, :4]
    return vectors @ vectors.T


def assert_same_embeddings(model, projectors):
    for U, expected in zip(map(to_numpy, model.view_embeddings_), projectors, strict=True):
        np.testing.assert_allclose(U @ U.T, expected, atol=1e-6)


@pytest.mark.parametrize("lam", [0.025, 2])
def test_coregularised_follows_its_paper(data, device, lam):
    Ls = [normalised(K) for K in kernels(data)]
    Ps, history = [projector(L) for L in Ls], []
    for _ in range(3):
        for v in (1, 2, 3, 0):
            Ps[v] = projector(Ls[v] + lam * (sum(Ps) - Ps[v]))
        pairs = sum(np.sum(P * Q) for P, Q in itertools.combinations(Ps, 2))
        history.append(np.sum(np.multiply(Ls, Ps)) + lam * pairs)
    model = CoRegSpectral(
        4, scaling="unit", agreement_weight=lam, max_iter=3, tol=0, dtype="float64", device=device
    )
    np.testing.assert_allclose(model.fit(data.views).objective_, history)
    assert np.diff(model.objective_).min() > 0
    assert_same_embeddings(model, Ps)


def test_cotrained_follows_its_paper(data, device):
    Ks = kernels(data)
    Ps = [projector(normalised(K)) for K in Ks]
    for _ in range(3):
        Ss = [(sum(Ps) - P) @ K for P, K in zip(Ps, Ks, strict=True)]
        Ps = [projector(normalised(S + S.T)) for S in Ss]
    model = CoTrainSpectral(
        4, scaling="unit", max_iter=3, tol=0, dtype="float64", device=device
    ).fit(data.views)
    assert_same_embeddings(model, Ps)


@pytest.mark.parametrize("gamma", [1.5, 5])
def test_rmkmc_descends_its_objective(data, device, gamma):
    model = RMKMC(
        4,
        scaling="unit",
        gamma=gamma,
        tol=0,
        max_iter=10,
        dtype="float64",
        device=device,
        random_state=0,
    )
    assert np.diff(model.fit(data.views).objective_).max() <= 1e-12
    distances = np.array(
        [cdist(X, to_numpy(C)) for X, C in zip(unit(data), model.centres_, strict=True)]
    )
    costs = np.tensordot(model.view_weights_**gamma, distances, 1)
    assert model.objective_[-1] == pytest.approx(costs.min(1).sum(), rel=1e-4)
    errors = distances[:, np.arange(200), costs.argmin(1)].sum(1)
    best = errors ** (1 / (1 - gamma))
    np.testing.assert_allclose(model.view_weights_, best / best.sum(), rtol=1e-3)


@pytest.mark.parametrize("method", [MLAN, SwMC])
def test_a_fixed_multiplier_descends_to_k_components(data, device, both_solvers, method):
    adapted = method(4, scaling="unit", dtype="float64", device=device).fit(data.views)
    model = method(
        4,
        scaling="unit",
        rank_weight=2 * adapted.rank_weight_,
        tol=1e-7,
        dtype="float64",
        device=device,
    )
    assert np.diff(model.fit(data.views).objective_).max() <= 1e-7
    for fit in (adapted, model):
        count, components = connected_components(to_numpy(fit.affinity_) > 0, directed=False)
        assert count == fit.n_components_ == 4
        assert evaluate(components, fit.labels_)["acc"] == 1


def neighbour_graph(distances):
    """Each row's 10 nearest, weighted by how much nearer than the 11th they are."""
    distances = distances + np.diag(np.full(len(distances), np.inf))
    gaps = np.maximum(np.sort(distances)[:, 10:11] - distances, 0)
    return gaps / gaps.sum(1, keepdims=True), gaps.sum(1).mean() / 2


@pytest.mark.parametrize("method", [MLAN, SwMC])
def test_the_objective_is_the_papers(data, device, method):
    model = method(4, scaling="unit", rank_weight=0.01, dtype="float64", device=device).fit(
        data.views
    )
    S, F = to_numpy(model.affinity_), to_numpy(model.embedding_)
    Ds = [cdist(view, view, "sqeuclidean") for view in unit(data)]
    if method is SwMC:
        own = sum(np.linalg.norm(S - neighbour_graph(D)[0]) for D in Ds)
    else:
        start = neighbour_graph(np.mean(Ds, 0))[0]
        alpha = neighbour_graph(sum(D / (2 * np.sqrt(np.sum(D * start))) for D in Ds))[1]
        own = sum(np.sqrt(np.sum(D * S)) for D in Ds) + alpha * np.sum(S**2)
    expected = own + 2 * 0.01 * np.trace(F.T @ reference.laplacian(S) @ F)
    assert model.objective_[-1] == pytest.approx(expected, rel=1e-4)


def assert_beats_single_views(method, views, labels, device):
    def accuracy(model):
        model.set_params(n_clusters=4, random_state=0, device=device)
        return evaluate(labels, model.fit_predict(views))["acc"]

    single = [accuracy(each(view=v)) for each in (KMeans, Spectral) for v in range(len(views))]
    assert accuracy(method()) > 0.93 > 0.87 > max(single)


@pytest.mark.parametrize("method", BASELINES)
def test_clusters_that_overlap_in_every_view(data, device, method):
    if method in (FMR, MVGL):
        pytest.skip("at this much noise FMR reaches an ACC of only 0.7, and MVGL 0.9")
    assert_beats_single_views(method, data.views, data.labels, device)


@pytest.mark.parametrize("method", BASELINES)
def test_clusters_of_which_each_view_confuses_two(device, method):
    rng = np.random.default_rng(0)
    labels, views = rng.permutation(120) % 4, []
    for v in range(4):
        centres = rng.normal(size=(4, 30))
        centres[v] = centres[v - 1]
        views.append(rng.normal(centres[labels], 0.7))
    assert_beats_single_views(method, views, labels, device)


@pytest.mark.parametrize(
    "model",
    [*(method() for method in BASELINES), Spectral(n_components=9), KMeans(view=0, n_components=9)],
    ids=repr,
)
def test_predict_save_and_missing_views(model, planted, device, tmp_path):
    model.set_params(n_clusters=4, random_state=0, device=device)
    model.fit([view[:90] for view in planted.views]).save(tmp_path / "model.npz")
    labels = torch_mvc.load(tmp_path / "model.npz").predict([view[90:] for view in planted.views])
    assert evaluate(planted.labels, np.r_[model.labels_, labels])["acc"] > 0.95
    with pytest.raises(InputError, match="needs every view of every sample, but row 0"):
        model.predict([None, *planted.views[1:]])


@pytest.mark.parametrize(
    "model",
    [
        *(KMeans(view=9), KMeans(n_components=0), Spectral(n_neighbors=0), RMKMC(gamma=1)),
        *(CoRegSpectral(agreement_weight=-1), CoTrainSpectral(tol=-1), MLAN(rank_weight=-1)),
        *(LMVSC(n_anchors=3), LMVSC(alpha=0), OPMC(tol=-1), TWCoKMeans(collaboration=2)),
        *(TWCoKMeans(view_entropy=0), RMSC(error_weight=0), TSVDMSC(growth=0.5)),
        *(LMSC(latent_dim=0), FMR(dependence=0), MVGL(n_neighbors=0)),
    ],
    ids=repr,
)
def test_bad_parameters_are_named(model, planted):
    with pytest.raises(InputError, match=repr(model).split("(")[1].split("=")[0]):
        model.fit(planted.views)


@pytest.mark.parametrize(
    "method", [each for each in BASELINES if issubclass(each, NearestLinks) and each != Spectral]
)
def test_a_million_samples_are_refused_where_all_pairs_are_held(method):
    with pytest.raises(InputError, match=r"needs about [\d,]{6,}\.\d\d GB.* method that scales"):
        method().fit([np.ones((10**6, 1))])


@pytest.mark.parametrize("method", [GMC, MLAN, MVGL, SwMC])
def test_a_graph_needs_two_samples(method):
    with pytest.raises(InputError, match="needs at least 2 samples"):
        method(1).fit([np.ones((1, 3))])
