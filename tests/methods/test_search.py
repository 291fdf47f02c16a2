"""The estimators on the approximate search, and on input that is mapped from disk."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse

from tests.simulated_gpu import peak_bytes
from torch_mvc import DWMVC, AutoMVC, DiMCLES, InputError, SubspaceFusion, load
from torch_mvc.baselines import Spectral, SwMC
from torch_mvc.datasets import make_synthetic
from torch_mvc.metrics import evaluate

METHODS = AutoMVC, DiMCLES, SubspaceFusion, DWMVC, Spectral, SwMC


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_both_searches_find_the_clusters(method, device, tmp_path):
    data = make_synthetic(1200, 4, n_features=20, noise=0.7)
    views = [scipy.sparse.csr_array(data.views[0]), *data.views[1:]]
    if method._takes_missing_views:
        views[1][::7] = np.nan
    old, new = [view[:800] for view in views], [view[800:] for view in views]
    exact = method(4, search="exact", device=device, random_state=0).fit(old)
    assert exact.search_recall_ == 1
    assert not any("approximate" in note for note in exact.notes_)

    model = method(4, search="approximate", device=device, random_state=0).fit(old)
    assert 0.95 <= model.search_recall_ <= 1
    assert any("approximate search found" in note for note in model.notes_)
    assert evaluate(exact.labels_, model.labels_)["acc"] > 0.98
    predicted = model.predict(new)
    assert evaluate(data.labels, np.r_[model.labels_, predicted])["acc"] > 0.97
    model.save(tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz", device).predict(new), predicted)


@pytest.mark.parametrize("method", METHODS)
def test_an_unknown_search_is_refused(method, planted):
    with pytest.raises(InputError, match=r"search must be .*'fast'"):
        method(4, search="fast").fit(planted.views)


def test_rows_of_dimcles_stay_narrow_on_narrow_views(device):
    data = make_synthetic(2500, 3, n_views=2, n_features=3, noise=0.2)
    model = DiMCLES(3, device=device, random_state=0).fit(data.views)
    assert model.affinity_.indices()[0].bincount().max() <= model.n_neighbors_ == 40
    assert evaluate(data.labels, model.labels_)["acc"] > 0.97


def test_spectral_searches_wide_views_in_components(device):
    data = make_synthetic(600, 4, n_features=100, noise=0.8)
    widths = []
    for options in ({}, {"n_components": None}):
        model = Spectral(4, search="approximate", device=device, random_state=0, **options)
        assert evaluate(data.labels, model.fit_predict(data.views))["acc"] > 0.97
        assert evaluate(model.labels_, model.predict(data.views))["acc"] > 0.97
        widths.append(model._fitted.views[0].shape[1])
    assert widths[0] <= 128 < widths[1]


def test_a_memory_map_is_not_copied(tmp_path):
    data = make_synthetic(30_000, 3, n_views=1, n_features=1000, noise=0.4)
    np.save(tmp_path / "view.npy", data.views[0])
    view = np.load(tmp_path / "view.npy", mmap_mode="r")
    model = AutoMVC(3, max_samples=500, device="cpu", random_state=0)
    tracemalloc.start()  # it sees NumPy's copies, and `peak_bytes` torch's
    peak = peak_bytes(lambda: model.fit([view])) + tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.8 * view.nbytes
    assert evaluate(data.labels, model.labels_)["acc"] > 0.99


def test_dwmvc_predicts_from_contexts_in_components(device):
    data = make_synthetic(700, 4, n_views=2, n_features=300, noise=0.6)
    data.views[0][::9] = np.nan
    model = DWMVC(4, search="approximate", n_init=3, device=device, random_state=0)
    labels = model.fit_predict([view[:600] for view in data.views])
    predicted = model.predict([view[600:] for view in data.views])
    assert evaluate(data.labels, np.r_[labels, predicted])["acc"] > 0.97
