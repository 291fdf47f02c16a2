"""AutoMVC on a part of the samples."""

import numpy as np
import pytest
import scipy.sparse

from torch_mvc import AutoMVC, InputError
from torch_mvc.datasets import make_synthetic
from torch_mvc.metrics import evaluate


def test_every_result_covers_every_sample(device):
    data = make_synthetic(3000, 5, n_features=30, noise=1)
    views = [scipy.sparse.csr_array(data.views[0]), *data.views[1:]]
    views[1][::5] = np.nan
    model = AutoMVC(max_samples=500, device=device, random_state=0).fit(views)
    labels = model.labels_
    assert "found on 500 of the samples" in model.account_
    assert evaluate(data.labels, labels)["acc"] > 0.97
    np.testing.assert_array_equal(model.predict(views), labels)

    np.testing.assert_array_equal(model.labels_at(5), labels)
    assert evaluate(labels, model.labels_at(12))["purity"] == 1
    assert evaluate(model.labels_at(2), labels)["purity"] == 1
    assert model.embedding_.shape[0] == len(model.confidence_) == 3000
    is_wrong = (
        np.array([np.bincount(data.labels[labels == t]).argmax() for t in range(5)])[labels]
        != data.labels
    )
    assert 0 <= model.confidence_.min() <= model.confidence_.max() <= 1 + 1e-6
    assert model.confidence_[is_wrong].mean() < model.confidence_.mean() - 0.2
    rows, columns = model.affinity_.indices().cpu().numpy()
    assert len(set(rows)) == 3000
    assert (labels[rows] == labels[columns]).mean() > 0.95


@pytest.mark.parametrize("width", [3, 40])
@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_that_a_random_part_would_miss_is_found(width, seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(range(4), [6000, 4000, 2000, 20]))
    centres = 12 * np.eye(4, 3) @ np.linalg.qr(rng.normal(size=(width, 3))).Q.T
    views = [centres[labels] + rng.normal(size=(len(labels), width)) for _ in range(2)]
    model = AutoMVC(4, max_samples=600, random_state=seed).fit(views)
    assert evaluate(labels, model.labels_)["acc"] > 0.9995


def test_a_rare_view_and_rare_values_are_no_error():
    rng = np.random.default_rng(0)
    mostly_equal, rare = np.zeros((20_000, 2)), np.full((20_000, 20), np.nan)
    mostly_equal[7:12], rare[:2] = 5 + 0.1 * rng.normal(size=(5, 2)), rng.normal(size=(2, 20))
    model = AutoMVC(2, max_samples=400, random_state=0).fit([mostly_equal, rare])
    np.testing.assert_array_equal(np.flatnonzero(model.labels_), range(7, 12))


@pytest.mark.parametrize(
    ("options", "n", "count"),
    [
        ({}, 18_000, 18_000),
        ({}, 18_001, 15_000),
        ({"n_clusters": 300}, 10**6, 30_000),
        ({"search": "exact"}, 10**6, 10**6),
        ({"max_samples": None}, 10**6, 10**6),
        ({"max_samples": 50}, 40, 40),
    ],
)
def test_the_number_of_landmarks(options, n, count):
    assert AutoMVC(**options)._count_landmarks(n) == count


@pytest.mark.parametrize("most", [3, 0.5, "all"])
def test_a_bad_number_of_landmarks_is_refused(planted, most):
    with pytest.raises(InputError, match="max_samples"):
        AutoMVC(4, max_samples=most).fit(planted.views)
