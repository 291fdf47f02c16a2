"""With their defaults, the methods find clusters that k-means finds, at every size."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score as ari

from tests.helpers import BASELINES, seeds, to_numpy
from torch_mvc import DWMVC, AutoMVC, DiMCLES, SubspaceFusion
from torch_mvc.datasets import make_synthetic

each_method = pytest.mark.parametrize("method", [AutoMVC, DiMCLES, SubspaceFusion, DWMVC])


def blobs(rng, labels, width):
    """Random centres, of which the nearest two are 10 to 30 standard deviations apart."""
    centres = rng.normal(size=(labels.max() + 1, width))
    while pdist(centres).min() < 0.15 * pdist(centres).max():
        centres = rng.normal(size=centres.shape)
    centres *= rng.uniform(10, 30) / pdist(centres).min()
    return centres[labels] + rng.normal(size=(len(labels), width))


def assert_found(method, views, labels, device="cpu"):
    model = method(labels.max() + 1, device=device, random_state=0, verbose=False)
    assert ari(labels, model.fit_predict(views)) >= 0.95
    assert ari(labels, model.predict(views)) >= 0.95


@each_method
@settings(max_examples=12)
@given(seed=seeds, mixed_units=st.booleans(), with_noise=st.booleans())
def test_planted_clusters_in_narrow_views(method, seed, mixed_units, with_noise):
    rng = np.random.default_rng(seed)
    sizes = np.exp(rng.uniform(np.log(10), np.log(400), rng.integers(2, 6))).round().astype(int)
    if method is DWMVC:  # its objective rewards equal sizes
        sizes[:] = sizes[0]
    labels = rng.permutation(np.repeat(range(len(sizes)), sizes))
    views = [blobs(rng, labels, rng.integers(1, 13)) for _ in range(rng.integers(1, 4))]
    if with_noise:
        views.append(rng.normal(size=(len(labels), rng.integers(1, 5))))
    if mixed_units:
        views = [(view + 100) * 10 ** rng.uniform(-3, 3, view.shape[1]) for view in views]
    assert_found(method, views, labels)


def counts_that_differ_in_size(rng, labels):
    rates = np.array([2, 10, 40, 120])[labels][:, None]
    return [rng.poisson(rates * rng.uniform(0.5, 1.5, 50)) for _ in range(2)]


def complementary_views(rng, labels):
    bits = labels % 2, labels // 2
    return [10 * np.c_[bit, bit] + rng.normal(size=(len(labels), 2)) for bit in bits]


def huge_offset(rng, labels):
    return [blobs(rng, labels, width) + 1.7e9 for width in (5, 30)]


def few_counts_of_any_depth(rng, labels):
    depths = np.exp(rng.uniform(5, 10, (len(labels), 1)))
    return [rng.poisson(depths * (0.1 + np.eye(4)[labels])) for _ in range(2)]


def coin_tosses_beside_blobs(rng, labels):
    return [blobs(rng, labels, 3), rng.integers(2, size=(len(labels), 2))]


def skewed_noise_beside_blobs(rng, labels):
    return [blobs(rng, labels, 3), rng.lognormal(0, 1.5, (len(labels), 2))]


def lacking_views(rng, labels):
    views, lacks = [blobs(rng, labels, 4) for _ in range(3)], rng.integers(9, size=len(labels))
    return [np.where(lacks[:, None] == v, np.nan, view) for v, view in enumerate(views)]


PROBLEMS = [
    counts_that_differ_in_size,
    complementary_views,
    huge_offset,
    few_counts_of_any_depth,
    coin_tosses_beside_blobs,
    skewed_noise_beside_blobs,
    lacking_views,
]


@each_method
@pytest.mark.parametrize("problem", PROBLEMS)
def test_each_kind_of_view(method, problem, device):
    rng = np.random.default_rng(0)
    labels = rng.permutation(240) % 4
    assert_found(method, problem(rng, labels), labels, device)


@pytest.mark.parametrize("method", BASELINES)
def test_baselines_see_a_samples_size(method):
    rng = np.random.default_rng(0)
    labels = rng.permutation(150) % 3
    views = [10 + 20 * labels[:, None] + rng.normal(size=(150, width)) for width in (2, 3)]
    assert_found(method, views, labels)


@each_method
@pytest.mark.parametrize("noise", ["normal", "coin"])
def test_narrow_noise_does_not_take_over_from_a_wide_view(method, noise):
    data, rng = make_synthetic(200, 4, n_views=1, noise=0.6), np.random.default_rng(0)
    extra = rng.normal(size=(200, 2)) if noise == "normal" else rng.integers(2, size=(200, 1))
    assert_found(method, [*data.views, extra], data.labels)


@each_method
def test_a_year_does_not_swamp_the_words_beside_it(method, device):
    rng, labels = np.random.default_rng(0), np.arange(150) % 3
    words = rng.poisson(np.repeat(0.02 + 0.2 * np.eye(3), 100, 1)[labels])
    view = scipy.sparse.csr_array(np.c_[words, rng.integers(2000, 2025, 150)])
    assert_found(method, [view], labels, device)


@pytest.mark.slow
@each_method
@pytest.mark.parametrize("seed", range(3))
def test_a_much_repeated_sample_gets_no_cluster_of_its_own(method, seed):
    rng, labels = np.random.default_rng(seed), np.arange(150) % 3
    views = [2 * rng.normal(size=(3, d))[labels] + rng.normal(size=(150, d)) for d in (20, 30)]
    rows = rng.permutation(np.r_[np.arange(150), np.zeros(400, int)])
    assert_found(method, [view[rows] for view in views], labels[rows])


@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("method", [DiMCLES, SubspaceFusion])
def test_copies_that_are_left_out_follow_the_first(method, device, container):
    views = make_synthetic(60, 3, n_features=20).views
    rows = np.r_[np.full(30, 7), np.arange(60), np.full(10, 9)]
    model = method(3, device=device).fit([container(view[rows]) for view in views])
    assert "11 copies" in model.notes_[-1]
    left_out = [*range(20, 30), 37]
    own = [model.latent_] if method is DiMCLES else model.view_affinities_
    for matrix in map(to_numpy, (model.affinity_, model.embedding_, *own)):
        assert len(matrix) == 100
        assert (matrix[left_out] == matrix[0]).all()
    links = to_numpy(model.affinity_)
    np.testing.assert_allclose(links.sum(1), 1, rtol=1e-5)
    assert np.flatnonzero(links.sum(0) == 0).tolist() == left_out


def test_the_links_of_dimcles_do_not_grow_with_the_samples():
    rng, labels = np.random.default_rng(0), np.arange(900) % 3
    for width, most in ((3, 100), (30, 200)):
        model = DiMCLES(3).fit([30 * np.eye(3, width)[labels] + rng.normal(size=(900, width))])
        assert model.affinity_.count_nonzero(1).max() <= most
        assert ari(labels, model.labels_) == 1


@pytest.mark.parametrize("method", [DiMCLES, SubspaceFusion])
def test_one_more_sample_does_not_change_the_model(method):
    """Both methods switch solvers after 1,024 samples."""
    views = make_synthetic(1025, 5, n_views=2, n_features=100).views
    fits = [method(5, random_state=0).fit([view[:n] for view in views]) for n in (1024, 1025)]
    before, after = (fit.affinity_[:1024, :1024] for fit in fits)
    assert (before - after).norm() < 0.1 * before.norm()
