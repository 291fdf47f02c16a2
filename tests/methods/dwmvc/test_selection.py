"""Each feature's share of the information, and the refit on the best."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import seeds
from tests.methods.dwmvc.test_dwmvc import topics
from torch_mvc import DWMVC, InputError, load
from torch_mvc.metrics import evaluate


def marked_counts(n=240):
    """Only the first 9 of 200 words tell the three topics apart."""
    rng, labels = np.random.default_rng(0), np.arange(n) % 3
    return rng.poisson(1 + 6 * (np.arange(200) // 3 == labels[:, None])), labels


@settings(max_examples=8)
@given(seeds, st.sampled_from(["mass", "uniform"]), st.sampled_from([np.inf, 20]))
def test_shares_are_the_terms_of_the_mutual_information(device, seed, prior, gamma):
    views = topics(seed)
    model = DWMVC(3, prior=prior, gamma=gamma, scaling="unit", device=device, random_state=seed)
    members = np.eye(3)[model.fit_predict(views)]
    for view, shares in zip(views, model.feature_information_, strict=True):
        masses = np.c_[view.clip(0), (-view).clip(0)]
        if prior == "uniform":
            masses /= masses.sum(1, keepdims=True).clip(1e-30)
        joint = members.T @ masses / masses.sum()
        chance = np.outer(joint.sum(1), joint.sum(0)).clip(1e-30)
        terms = scipy.special.xlogy(joint, joint / chance).sum(0).reshape(2, -1).sum(0)
        np.testing.assert_allclose(shares, terms / terms.sum(), atol=1e-5)


def test_measurements_and_idle_views_have_one_share_for_each_feature():
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    measured = rng.normal(size=(200, 4)) + np.outer(labels, [0, 0, 8, 0])
    model = DWMVC(2, random_state=0).fit([measured, np.ones((200, 30))])
    assert model.feature_information_[0][2] > 0.95
    np.testing.assert_array_equal(model.feature_information_[1], np.zeros(30))


@pytest.mark.parametrize("amount", [9, 0.045])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
def test_the_refit_uses_the_informative_features_only(device, amount, layout, tmp_path):
    counts, labels = marked_counts()
    model = DWMVC(3, n_features_to_select=amount, device=device, random_state=0)
    assert evaluate(labels, model.fit_predict([layout(counts)]))["acc"] > 0.98
    np.testing.assert_array_equal(model.selected_features_, [range(9)])
    assert model.feature_information_[0].shape == (200,)

    model.save(tmp_path / "model.npz")
    counts[:, 9:] = 0
    predicted = load(tmp_path / "model.npz", device).predict([layout(counts)])
    assert (predicted == model.labels_).mean() > 0.98


def test_a_sample_without_the_selected_features_stays_with_its_cluster():
    counts, labels = marked_counts()
    counts[:, 9:99] += 2 * (np.arange(90) % 3 == labels[:, None])
    counts[:30, :9] = 0
    model = DWMVC(3, n_features_to_select=9, random_state=0).fit([counts])
    np.testing.assert_array_equal(model.selected_features_, [range(9)])
    assert evaluate(labels, model.labels_)["acc"] > 0.98


@pytest.mark.parametrize("amount", [0, 1.5, -0.1, "ten", True])
def test_a_bad_amount_is_refused(planted, amount):
    with pytest.raises(InputError, match="n_features_to_select"):
        DWMVC(4, n_features_to_select=amount).fit(planted.views)
