"""AutoMVC's estimate of the number of clusters."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.metrics import adjusted_rand_score as ari

import torch_mvc
from tests.helpers import slow
from torch_mvc import AutoMVC
from torch_mvc.datasets import make_synthetic
from torch_mvc.methods.auto import cluster_count


def fit(views, n_clusters="auto", **options):
    return AutoMVC(n_clusters, random_state=0, **options).fit(views)


@pytest.mark.parametrize(
    ("n_samples", "k"), [(100, 2), (150, 3), (280, 7), (360, 24), slow(900, 60)]
)
def test_the_number_of_clusters_is_estimated(device, n_samples, k):
    data = make_synthetic(n_samples, k, n_features=20, noise=0.8)
    model = fit(data.views, device=device)
    assert (model.n_clusters, model.n_clusters_, model.suggested_counts_[0]) == ("auto", k, k)
    scores = dict(zip(model.cluster_counts_, model.cluster_count_scores_, strict=True))
    assert scores[k] >= 0.98 * max(scores.values())
    assert ari(data.labels, model.labels_) > 0.95
    given = fit(data.views, k, device=device)
    assert (given.objective_, given.cluster_counts_) == (model.objective_, [])
    assert given.suggested_counts_ == [k]


@pytest.mark.slow
@pytest.mark.parametrize("widths", [[2], [1, 1], [10, 10]], ids=str)
@pytest.mark.parametrize("sizes", [[300, 300], [580, 20], [400, 70, 15, 15]], ids=str)
def test_clean_clusters_are_neither_halved_nor_joined(sizes, widths):
    rng, labels = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    views = [rng.normal(15 * labels[:, None], size=(len(labels), width)) for width in widths]
    assert ari(labels, fit(views).labels_) == 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_rare_cluster_does_not_make_the_noise_around_it_count(seed):
    rng, labels = np.random.default_rng(seed), np.repeat([0, 1], [980, 20])
    assert fit([rng.normal(10 * np.eye(2, 10)[labels]) for _ in range(2)]).n_clusters_ == 2


NOISE = {
    "normal": lambda rng, n: [rng.normal(size=(n, 10)), rng.normal(size=(n, 20))],
    "square": lambda rng, n: [rng.random((n, 2))],
    "skewed": lambda rng, n: [rng.lognormal(size=(n, 5)), rng.lognormal(size=(n, 40))],
    "words": lambda rng, n: [scipy.sparse.csr_array(rng.poisson(0.05, (n, 500)))],
    "one gradient": lambda rng, n: np.split(
        rng.normal(rng.normal(size=(n, 1)), size=(n, 40)), 2, 1
    ),
}


@pytest.mark.parametrize("kind", NOISE)
@pytest.mark.parametrize("n_samples", [60, 400])
def test_noise_is_one_cluster(kind, n_samples):
    views = NOISE[kind](np.random.default_rng(0), n_samples)
    model = fit(views)
    assert (model.n_clusters_, model.suggested_counts_) == (1, [1])
    assert not model.predict(views).any()
    assert "so there is one cluster" in model.account_


@pytest.mark.parametrize("n_samples", [2, 3, 9])
def test_a_handful_of_samples_is_one_cluster_unless_each_is_repeated(n_samples):
    view = np.random.default_rng(0).random((n_samples, 3))
    assert fit([view]).n_clusters_ == 1
    if n_samples < 8:
        assert fit([view.repeat(20, 0)]).n_clusters_ == n_samples


@pytest.mark.parametrize("counts", [range(2, 7), [6, 4, 2], np.array([3, 4])], ids=str)
def test_given_numbers_are_chosen_among_and_saved(planted, counts, tmp_path):
    fit(planted.views, counts).save(tmp_path / "model")
    model = torch_mvc.load(tmp_path / "model")
    assert (model.n_clusters_, model.cluster_counts_) == (4, sorted(counts))
    assert model.fit(planted.views).n_clusters_ == 4


def test_a_range_may_include_one():
    assert fit(NOISE["normal"](np.random.default_rng(0), 200), range(1, 6)).n_clusters_ == 1
    assert fit(NOISE["normal"](np.random.default_rng(0), 200), range(2, 6)).n_clusters_ > 1


def test_two_groups_along_a_line_are_not_one():
    labels = np.arange(600) % 2
    assert ari(labels, fit([np.random.default_rng(0).normal(6 * labels)[:, None]]).labels_) > 0.95


def test_a_few_far_outliers_do_not_hide_the_clusters():
    rng, labels = np.random.default_rng(0), np.arange(600) % 3
    views = [rng.normal(5 * np.eye(3, width)[labels]) for width in (5, 8)]
    for view in views:
        view[:5] += 100
    assert ari(labels[5:], fit(views).labels_[5:]) > 0.95


def test_an_empty_document_is_no_cluster():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    rates = (0.02 + 0.3 * (np.arange(150) % 3 == labels[:, None])) * (np.arange(300) > 0)[:, None]
    assert fit([scipy.sparse.csr_array(rng.poisson(rates)) for _ in range(2)]).n_clusters_ == 3


def test_many_samples_are_thinned_for_the_estimate_only(monkeypatch):
    monkeypatch.setattr(cluster_count, "MAX_SAMPLES", 200)
    data = make_synthetic(600, 5, n_features=20, noise=0.8)
    assert ari(data.labels, fit(data.views).labels_) > 0.97
