"""Which scaling each kind of view gets."""

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

from tests.helpers import seeds, to_numpy
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.ops.fit_scaler import SCALINGS, fit_scaler
from torch_mvc.ops.groups import separation


def scaled(views, device, scaling="auto"):
    """Also checks that new samples are treated as those of the fit."""
    samples = as_samples(views, device)
    scaler, fitted = fit_scaler(samples, scaling, torch.float32)
    for again, view in zip(scaler(samples).views, fitted.views, strict=True):
        np.testing.assert_allclose(to_numpy(again), to_numpy(view), atol=1e-5)
    return fitted.views


@given(seeds, st.sampled_from([50, 500, 5000]))
def test_only_features_with_groups_are_separated(device, seed, n):
    rng = np.random.default_rng(seed)
    shape = n, 30
    plain = [rng.normal(size=shape), rng.exponential(size=shape), rng.integers(5, size=shape)]
    grouped = 20 * (np.arange(n) % 3 == 0) + rng.normal(size=n)
    found = to_numpy(separation(torch.tensor(np.c_[*plain, np.ones(n), grouped], device=device)))
    # Of 50 samples, about one smooth feature in fifty has a valley by chance.
    assert (found[:-2] >= 2).sum() <= (6 if n == 50 else 1)
    assert found[-2] == 1
    assert 6 < found[-1] < 16


def test_units_offsets_and_strays_of_measurements_do_not_matter(device):
    rng = np.random.default_rng(0)
    view = rng.normal(size=(200, 3))
    expected = to_numpy(scaled([view], device)[0])
    other = view * [1e-3, 1, 1e200] + [0, 1.7e9, 0]
    np.testing.assert_allclose(to_numpy(scaled([other], device)[0]), expected, atol=1e-5)
    view[0, 0] = 9999
    np.testing.assert_allclose(to_numpy(scaled([view], device)[0])[1:], expected[1:], atol=0.2)


def test_a_wide_view_keeps_its_sizes_only_if_they_fall_into_groups(device):
    rng = np.random.default_rng(0)
    depths = [rng.lognormal(3, 1, (300, 1)), np.array([[5], [50]])[np.arange(300) % 2]]
    views = scaled([rng.poisson(depth * rng.random((300, 40))) for depth in depths], device)
    varied, grouped = (np.linalg.norm(to_numpy(view), axis=1) for view in views)
    np.testing.assert_allclose(varied, 1, rtol=1e-5)
    assert grouped[1::2].min() > 4 * grouped[::2].max()


def test_a_gap_in_a_long_tail_of_lengths_makes_no_group(device):
    rng = np.random.default_rng(0)
    logs = np.r_[rng.normal(size=180), rng.uniform(5, 11, 20)]
    (view,) = scaled([np.exp(logs / 10)[:, None] * normalize(rng.random((200, 40)))], device)
    np.testing.assert_allclose(np.linalg.norm(to_numpy(view), axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("scaling", SCALINGS)
def test_a_sparse_view_with_an_offset_stays_sparse(device, scaling):
    rng = np.random.default_rng(0)
    words = (rng.random((100, 2000)) < 0.01).astype(float)
    view = np.c_[words, rng.integers(2000, 2025, 100)]
    (found,) = scaled([scipy.sparse.csr_array(view)], device, scaling)
    assert found.is_sparse
    assert len(found.values()) == np.count_nonzero(view)
    dense = as_samples([view], device).map(lambda x, _: x.to_dense(), [None])
    expected = fit_scaler(dense, scaling, torch.float32)[1].views[0]
    np.testing.assert_allclose(to_numpy(found), to_numpy(expected), atol=1e-6)
