"""Single missing values."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from hypothesis import given

import torch_mvc
from tests.helpers import BASELINES, ESTIMATORS, seeds, to_numpy
from torch_mvc.methods.base.frames import unpack
from torch_mvc.methods.base.gaps import fill, fit_filler
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.metrics import evaluate

pytestmark = pytest.mark.filterwarnings("ignore:.*stopped at max_iter")


def with_gaps(rng, view, share=0.2):
    gaps = rng.random(view.shape) < share
    gaps[:, 0] &= ~gaps.all(1)
    return np.where(gaps, np.nan, view)


def filled(view, device):
    ((view, present),) = as_samples(unpack([view])[0], device).each_view()
    return to_numpy(fill(view, fit_filler(view, present)))


@given(seeds)
def test_related_features_fill_better_than_means(device, seed):
    rng = np.random.default_rng(seed)
    width = rng.integers(8, 200)
    view = rng.normal(size=(150, 2)) @ rng.normal(size=(2, width)) + 0.3 * rng.normal(
        size=(150, width)
    )
    given = with_gaps(rng, view, rng.uniform(0.05, 0.4))
    found, gaps = filled(given, device), np.isnan(given)
    np.testing.assert_array_equal(found[~gaps], view[~gaps])
    assert ((found - view)[gaps] ** 2).mean() < 0.5 * (
        (np.nanmean(given, 0) - view)[gaps] ** 2
    ).mean()
    assert (found >= np.nanmin(given, 0)).all()


@pytest.mark.parametrize(
    "container",
    [
        scipy.sparse.csc_array,
        torch.tensor,
        lambda view: pd.DataFrame(view).astype("Float64"),
        np.ma.masked_invalid,
    ],
)
def test_a_lone_gap_gets_the_mean_in_any_container(device, container):
    view = np.array([[1, 0, np.nan], [1, 3, np.nan], [1, np.nan, np.nan], [1, 6, np.nan]])
    np.testing.assert_allclose(filled(container(view), device)[2], [1, 3, 0])


@pytest.mark.parametrize("method", ESTIMATORS + BASELINES)
def test_every_estimator_fits_and_predicts_with_gaps(method, planted, tmp_path):
    rng = np.random.default_rng(0)
    views = [with_gaps(rng, view, 0.1) for view in planted.views]
    before = [view.copy() for view in views]
    model = method(4, random_state=0).fit(views)
    assert evaluate(planted.labels, model.labels_)["acc"] > 0.9
    assert f"Filled in {np.isnan(views).sum():,} missing values" in model.notes_[0]
    np.testing.assert_array_equal(views, before)
    if method in ESTIMATORS:
        model.save(tmp_path / "model.npz")
        for fitted in (torch_mvc.load(tmp_path / "model.npz"), model.fit(planted.views)):
            found = fitted.predict(views)
            assert evaluate(planted.labels, found)["acc"] > 0.9
            np.testing.assert_array_equal(fitted.predict([v[:3] for v in views]), found[:3])


def test_large_integers_keep_their_last_digits(cpu):
    view = np.array([[1_700_000_001], [1_700_000_002]], np.int32)
    for each in (view, torch.tensor(view)):
        np.testing.assert_array_equal(as_samples([each], cpu).views[0], view)
