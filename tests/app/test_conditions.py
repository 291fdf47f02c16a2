"""Shuffling, missing views and noise in a run, and other libraries' estimators."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering

import torch_mvc
from tests.app.test_cli import SMALL, compose
from tests.helpers import BASELINES, ESTIMATORS, seeds, to_numpy
from torch_mvc import InputError
from torch_mvc.app.conditions import Conditions, add_noise, remove_views
from torch_mvc.app.experiment import run_experiment
from torch_mvc.datasets import make_synthetic
from torch_mvc.methods.base.reordering import reordered
from torch_mvc.metrics import evaluate

FOUR = [*SMALL, "dataset.n_clusters=4", "dataset.noise=0.6"]


class RowNumbers:
    """Never looks at the data."""

    def __init__(self, n_clusters):
        self.n_clusters = n_clusters

    def fit_predict(self, views):
        return np.arange(len(views[0])) * self.n_clusters // len(views[0])


class CountsGaps(RowNumbers):
    def fit_predict(self, views):
        return sum(np.isnan(view).all(1) for view in views)


def with_method(config, **method):
    return run_experiment(config | {"method": method})


@pytest.fixture
def sorted_file(tmp_path):
    data = make_synthetic(400, 4, n_features=20, noise=0.6)
    rows = data.labels.argsort()
    np.savez(tmp_path / "a.npz", *(view[rows] for view in data.views), labels=data.labels[rows])
    return "dataset=file", f"dataset.path={tmp_path / 'a.npz'}"


@pytest.mark.parametrize(("shuffle", "low", "high"), [("true", 0.25, 0.33), ("false", 1, 1)])
def test_row_numbers_score_at_chance_once_shuffled(sorted_file, shuffle, low, high):
    config = compose(*sorted_file, "runs=3", f"shuffle={shuffle}")
    results = with_method(config, _target_=f"{__name__}.RowNumbers")
    assert low <= results.metrics()["acc"]["mean"] <= high


def test_files_and_the_saved_model_are_in_the_inputs_order(sorted_file, tmp_path):
    run_experiment(compose(*sorted_file, "save_model=true")).save(tmp_path / "out")
    table, model = (
        pd.read_csv(tmp_path / "out/labels.csv"),
        torch_mvc.load(tmp_path / "out/model.npz"),
    )
    assert (table.label == np.arange(400) // 100).mean() > 0.98
    np.testing.assert_array_equal(model.labels_, table.label)
    np.testing.assert_array_equal(model.labels_at(4), table.label)
    np.testing.assert_allclose(model.confidence_, table.confidence, atol=1e-4)


@pytest.mark.parametrize("method", ESTIMATORS + BASELINES)
def test_a_reordered_model_is_the_same_model(method, planted, device):
    model = method(4, device=device, random_state=0).fit(planted.views)
    rows = np.random.default_rng(0).permutation(120)
    twin = reordered(model, rows)
    assert (np.diff(np.unique(twin.labels_, return_index=True)[1]) > 0).all()
    numbers = np.empty(4, int)
    numbers[model.labels_[rows]] = twin.labels_
    np.testing.assert_array_equal(twin.labels_, numbers[model.labels_[rows]])
    new = [view + 0.01 for view in planted.views]
    np.testing.assert_array_equal(twin.predict(new), numbers[model.predict(new)])
    for name, value in vars(model).items():
        if name[0] != "_" and getattr(value, "shape", ())[:1] == (120,) and name != "labels_":
            before, after = (
                each if isinstance(each, np.ndarray) else to_numpy(each)
                for each in (value, getattr(twin, name))
            )
            expected = before[rows][:, rows] if name == "affinity_" else before[rows]
            np.testing.assert_array_equal(after, expected)


@given(seeds, st.integers(2, 6), st.floats(0, 1), st.floats(0, 1))
def test_masks_have_the_rate_and_are_nested(seed, n_views, first, second):
    complete, (low, high) = np.ones((50, n_views), bool), sorted([first, second])
    few, many = (remove_views(complete, r, np.random.default_rng(seed)) for r in (low, high))
    assert (~many.all(1)).sum() == round(50 * high)
    assert many.any(1).all()
    assert (few >= many).all()
    again = remove_views(many, 1, np.random.default_rng(seed + 1))
    assert again.any(1).all()
    assert (again <= many).all()


def test_the_data_of_a_seed_depends_on_nothing_else():
    def gaps(*settings):
        config = compose(*FOUR, "missing_rate=0.4", *settings)
        results = with_method(config, _target_=f"{__name__}.CountsGaps", _takes_nan_=True)
        return results.runs[-1].labels

    assert (gaps() > 0).sum() == 40
    np.testing.assert_array_equal(gaps("seed=1"), gaps("runs=2", "shuffle=false", "noise=1"))
    assert (gaps() != gaps("seed=1")).any()


@given(seeds, st.sampled_from([0.05, 1]))
def test_noise_has_its_level_in_either_layout(seed, density):
    rng = np.random.default_rng(seed)
    view = rng.normal(size=(2000, 20)) * (rng.random((2000, 20)) < density)
    view *= np.arange(1, 21) if density == 1 else 3
    noisy, same = (
        scipy.sparse.csr_array(add_noise(each, 0.5, np.random.default_rng(0))).toarray()
        for each in (view, scipy.sparse.csc_array(view))
    )
    np.testing.assert_allclose(noisy, same, atol=1e-6)
    np.testing.assert_array_equal(noisy != 0, view != 0)
    added = (noisy - view) / (np.arange(1, 21) if density == 1 else 3)
    assert added[view != 0].std() == pytest.approx(0.5, rel=0.1)


@pytest.mark.parametrize(("method", "is_filled"), [("auto", False), ("kmeans", True), ("ib", True)])
def test_only_a_method_that_needs_complete_views_gets_means(method, is_filled):
    results = run_experiment(compose(*FOUR, f"method={method}", "missing_rate=0.3"))
    (run,) = results.runs
    assert run.mean_filled == is_filled == ("column means" in results.table())
    assert any(results.model.n_missing_) != is_filled
    assert run.scores["acc"] > 0.6


def test_sparse_views_and_categories_lose_rows_too():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=50), "kind": rng.choice(["a", "b"], 50)})
    views = {"words": scipy.sparse.random_array((50, 80), density=0.1, rng=rng), "table": table}
    data = torch_mvc.datasets.Dataset("mixed", list(views.values()), list(views))
    trial = torch_mvc.app.trial.prepare(data, Conditions(missing_rate=0.5), torch_mvc.AutoMVC(), 0)
    assert scipy.sparse.issparse(trial.views["words"])
    assert sum(torch_mvc.AutoMVC(2).fit(trial.views).n_missing_) == 25


def test_scikit_learn_gets_the_views_side_by_side():
    data = make_synthetic(100, 4, n_features=20, noise=2)
    config = compose(*SMALL, "dataset.n_clusters=4", "dataset.noise=2")
    results = with_method(
        config, _target_="sklearn.cluster.AgglomerativeClustering", linkage="complete"
    )
    expected = AgglomerativeClustering(4, linkage="complete").fit_predict(np.hstack(data.views))
    assert evaluate(expected, results.runs[0].labels)["acc"] == 1
    mixture = with_method(
        compose(*FOUR), _target_="sklearn.mixture.GaussianMixture", _scaling_="unit"
    )
    assert mixture.metrics()["acc"]["mean"] > 0.95


@pytest.mark.parametrize(
    ("setting", "method", "message"),
    [
        ("missing_rate=30", {}, "share from 0 to 1"),
        ("noise=-1", {}, "noise must be"),
        ("shuffle=maybe", {}, "shuffle must be"),
        ("dataset.n_views=1", {}, "two views or more"),
        ("runs=1", {"_target_": "no.such.Class"}, "Cannot import no.such.Class"),
        ("runs=1", {"_target_": "sklearn.svm.SVC"}, "no method fit_predict"),
        ("runs=1", {"_target_": "sklearn.cluster.KMeans", "depth": 1}, "no parameter 'depth'"),
        ("runs=1", {"_target_": "sklearn.cluster.KMeans", "_input_": "all"}, "_input_ must be"),
        ("save_model=true", {"_target_": "sklearn.cluster.KMeans"}, "not KMeans"),
    ],
)
def test_mistakes_are_named(setting, method, message):
    config = compose(*FOUR, "missing_rate=0.1", setting)
    with pytest.raises(InputError, match=message):
        run_experiment(config | {"method": method or config["method"]})
