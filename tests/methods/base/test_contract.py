"""The contract that every exported estimator keeps."""

import copy
import io
import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import torch
from hydra.utils import instantiate
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from tests.helpers import BASELINES, ESTIMATORS, seeds, slow
from torch_mvc import InputError, baselines, load
from torch_mvc.baselines.rank_constrained import RankConstrained
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.metrics import evaluate


@pytest.fixture(params=ESTIMATORS + BASELINES)
def model(request):
    return request.param(n_clusters=4, random_state=0)


@pytest.fixture(params=["cpu", slow("simulated"), "cuda"])
def device(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(
    params=[("cpu", "small"), slow(("simulated", "large")), ("cuda", "small"), ("cuda", "large")],
    ids=" ".join,
)
def setting(request, use_large_solvers):
    """A device, with the solvers for small or for large data in force."""
    name, solvers = request.param
    device = request.getfixturevalue(name)
    if solvers == "large":
        use_large_solvers()
    return device


def is_one_of(model, names):
    return isinstance(model, tuple(getattr(baselines, name) for name in names.split()))


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def coo_with_repeats(array):
    rows, columns = np.tile(np.indices(array.shape).reshape(2, -1), 2)[:, ::-1]
    return scipy.sparse.coo_array((array[rows, columns] / 2, (rows, columns)), array.shape)


CONTAINERS = {
    "float64": lambda a: a.astype(np.float64),
    "int16": lambda a: a.astype(np.int16),
    "big-endian": lambda a: a.astype(">f8"),
    "read-only": read_only,
    "fortran": np.asfortranarray,
    "reversed strides": lambda a: a[::-1].copy()[::-1],
    "lists": lambda a: a.tolist(),
    "pandas": pd.DataFrame,
    "nullable pandas": lambda a: pd.DataFrame(a).astype("Int64"),
    "csr": scipy.sparse.csr_matrix,
    "csc": scipy.sparse.csc_array,
    "coo with repeats": coo_with_repeats,
    "lil": scipy.sparse.lil_array,
    "half tensor": lambda a: torch.tensor(a).half(),
    "tensor with gradients": lambda a: torch.tensor(a, requires_grad=True),
    "sparse tensor": lambda a: torch.tensor(a).to_sparse(),
}


@pytest.mark.parametrize("container", CONTAINERS)
@given(seeds, st.integers(1, 6), st.integers(1, 6))
def test_every_container_gives_the_same_numbers(container, seed, n_rows, n_columns):
    array = np.random.default_rng(seed).integers(-2, 3, (n_rows, n_columns)).astype(np.float32)
    (tensor,) = as_samples([CONTAINERS[container](array)], torch.device("cpu")).views
    np.testing.assert_array_equal(tensor.to_dense(), array)


def test_fit_recovers_planted_clusters(model, planted, device):
    assert model.set_params(device=device).fit(planted.views) is model
    assert isinstance(model.labels_, np.ndarray)
    assert evaluate(planted.labels, model.labels_)["acc"] > 0.97
    assert model.converged_
    assert model.n_iter_ == len(model.objective_) >= 1


def test_tensors_in_give_a_tensor_out(model, planted, device):
    labels = model.fit_predict([torch.tensor(view, device=device) for view in planted.views])
    assert labels.device.type == device.type
    assert labels.tolist() == model.fit_predict(planted.views).tolist()


def test_sparse_and_dense_views_agree(model, planted, setting):
    views = [np.maximum(view, 0) for view in planted.views]
    dense = clone(model.set_params(device=setting)).fit(views)
    model.fit([scipy.sparse.csr_array(views[0]), views[1], scipy.sparse.coo_matrix(views[2])])
    # With two or three samples to an anchor, rounding decides between equally good anchors.
    tolerance = 1e-2 if is_one_of(model, "LMVSC") else 1e-4
    np.testing.assert_allclose(model.objective_, dense.objective_, rtol=tolerance)
    np.testing.assert_array_equal(model.labels_, dense.labels_)


def test_clone_copy_and_pickle(model, planted, setting):
    labels = model.set_params(device=setting).fit_predict(planted.views)
    assert not hasattr(clone(model), "labels_")
    np.testing.assert_array_equal(clone(model).fit_predict(planted.views), labels)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert twin.get_params() == model.get_params()
        np.testing.assert_array_equal(twin.labels_, labels)


def test_a_seed_repeats_a_fit_exactly(model, planted, setting):
    model.set_params(device=setting, n_clusters=15)
    first, second = (clone(model).fit(planted.views) for _ in range(2))
    assert first.objective_ == second.objective_
    np.testing.assert_array_equal(first.labels_, second.labels_)


@pytest.mark.parametrize("random_state", [None, 3, np.random.default_rng(0), np.int64(1)])
def test_fit_changes_no_input_and_no_global_state(model, planted, random_state):
    def state():
        legacy = np.random.get_state()  # noqa: NPY002
        generators = (
            torch.get_rng_state().tolist(),
            legacy[1].tolist(),
            legacy[2],
            random.getstate(),
        )
        return generators, torch.is_grad_enabled(), torch.get_num_threads()

    views = [planted.views[0], torch.tensor(planted.views[1]), planted.views[2].astype(float)]
    before, originals = state(), copy.deepcopy(views)
    model.set_params(random_state=random_state).fit(views)
    assert state() == before
    for view, original in zip(views, originals, strict=True):
        np.testing.assert_array_equal(view, original)


def test_fit_ignores_autocast_and_true_labels(model, planted):
    expected = clone(model.set_params(device="cpu")).fit(planted.views).objective_
    with torch.autocast("cpu"):
        assert model.fit(planted.views, planted.labels).objective_ == expected


def test_no_tensor_lands_on_the_default_device(model, planted, both_solvers):
    # What strays to "meta" here would stay on the CPU in a fit on a GPU.
    views = [scipy.sparse.csr_array(planted.views[0]), *planted.views[1:]]
    with torch.device("meta"):
        labels = model.set_params(device="cpu").fit_predict(views)
    assert evaluate(planted.labels, labels)["acc"] > 0.97


@pytest.mark.parametrize("device", ["cpu", "simulated", "cuda"], indirect=True)
def test_a_model_predicts_and_saves(model, planted, device, tmp_path):
    model.set_params(device=device).fit([view[:90] for view in planted.views])
    new = [scipy.sparse.csr_array(planted.views[0][90:]), *(v[90:] for v in planted.views[1:])]
    labels = model.predict(new)
    assert evaluate(planted.labels, np.r_[model.labels_, labels])["acc"] > 0.95
    model.save(tmp_path / "model")
    for target in ("cpu", device):
        np.testing.assert_array_equal(load(tmp_path / "model", target).predict(new), labels)


LATER_SETTINGS = {"n_clusters": 2, "dtype": "float64", "view": 1, "n_components": 2, "idf": True}
LATER_SETTINGS |= {"alpha": 1e4, "beta": 1e4, "gamma": 1.001, "ridge": 0, "n_neighbors": 2}
LATER_SETTINGS |= {"sigma": 9.0, "prior": "uniform", "similarity_weight": 0, "device": "cuda:9"}


def test_parameters_set_after_a_fit_do_not_change_its_predictions(model, planted, tmp_path):
    new = [np.random.default_rng(v).normal(size=(50, 30)) for v in range(3)]
    expected = model.fit(planted.views).predict(new)
    later = {name: LATER_SETTINGS[name] for name in LATER_SETTINGS.keys() & model.get_params()}
    model.set_params(**later).save(tmp_path / "model")
    for each in (model, load(tmp_path / "model")):
        np.testing.assert_array_equal(each.predict(new), expected)
        assert each.dtype == "float64"


def test_each_view_changes_the_objective(model, planted, device):
    objectives = {model.set_params(device=device).fit(planted.views).objective_[-1]}
    for v, view in enumerate(planted.views):
        views = [view[:, :9] if u == v else other for u, other in enumerate(planted.views)]
        objectives.add(model.fit(views).objective_[-1])
    assert len(objectives) == 4


def test_views_that_know_different_things_are_combined(model, device):
    if is_one_of(model, "CoRegSpectral CoTrainSpectral MinDisagreement RMSC SwMC GMC MVGL"):
        pytest.skip("this method keeps only what the views agree on")
    if is_one_of(model, "TWCoKMeans"):
        pytest.skip("this method divides each view into k clusters of its own")
    if is_one_of(model, "LMSC LMVSC"):
        pytest.skip("this method needs k dimensions for k clusters")
    # Each view shows one bit of the class, so all three are needed to tell eight classes apart.
    labels, rng = np.arange(240) % 8, np.random.default_rng(0)
    views = [np.eye(6)[labels >> bit & 1] + 0.05 * rng.random((240, 6)) for bit in range(3)]
    found = model.set_params(n_clusters=8, device=device).fit_predict(views)
    assert evaluate(labels, found)["acc"] > 0.98  # any two views reach 0.5


def zero_rows(views, labels):
    for v, view in enumerate(views):
        view[[0, v + 1]] = 0
    return views, labels


DEGENERATE = {
    "zero rows": zero_rows,
    "duplicate rows": lambda views, y: (
        [np.tile(v[:24], (6, 1)) for v in views],
        np.tile(y[:24], 6),
    ),
    "constant view": lambda views, y: ([*views, np.full((len(y), 7), 3.0)], y),
    "zero view": lambda views, y: ([*views, np.zeros((len(y), 7))], y),
    "empty sparse view": lambda views, y: ([*views, scipy.sparse.csr_array((len(y), 7))], y),
    "single view": lambda views, y: (views[:1], y),
    "single feature": lambda views, y: ([(10 + y + 0.02 * views[0][:, 0])[:, None]], y),
    "repeated view": lambda views, y: ([views[0], 2 * views[0], views[0][:, ::-1]], y),
    "large offset": lambda views, y: ([view + 1013 for view in views], y),
    "extreme scales": lambda views, y: ([1e30 * views[0], 1e-30 * views[1]], y),
}

KNOWN_LIMITS = {
    ("TSVDMSC", "single view"): "one view makes no tensor",
    ("TSVDMSC", "repeated view"): "one view makes no tensor",
    ("TSVDMSC", "duplicate rows"): "its transform finds the period of the rows",
    ("GMC", "duplicate rows"): "the 15 neighbours are copies of only two samples",
}


@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_input_still_clusters(model, planted, setting, case):
    views, labels = DEGENERATE[case](planted.views, planted.labels)
    model.set_params(device=setting).fit(views)
    assert np.isfinite(model.objective_).all()
    if reason := KNOWN_LIMITS.get((type(model).__name__, case)):
        pytest.xfail(reason)
    assert evaluate(labels, model.labels_)["acc"] > 0.9


@pytest.mark.parametrize(("n_samples", "n_clusters"), [(2, 1), (2, 2), (9, 1), (9, 9)])
def test_tiny_problems(model, planted, device, n_samples, n_clusters):
    if isinstance(model, RankConstrained) and n_clusters == n_samples:
        pytest.skip("a graph without loops has no component of one sample")
    model.set_params(n_clusters=n_clusters, device=device)
    model.fit([view[:n_samples] for view in planted.views])
    assert set(model.labels_) == set(range(n_clusters))


def spoiled(value, container=np.asarray):
    view = np.ones((9, 3))
    view[7, 2] = value
    return [np.ones((9, 2)), container(view)]


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ([np.ones((9, 2)), np.ones((8, 3))], "view 0 is 9 x 2, view 1 is 8 x 3"),
        (spoiled(-np.inf), "View 1 has infinity in row 7, column 2"),
        (spoiled(np.inf, scipy.sparse.csc_array), "View 1 has infinity in row 7, column 2"),
        ([np.ones((3, 2))], "n_clusters=4 is more than the 3 samples"),
        (np.ones((9, 2)), r"pass \[X\]"),
        ([], "at least one view"),
        ([np.ones(9)], r"View 0 .* shape \(9,\)"),
        ([np.ones((9, 0))], r"View 0 .* shape \(9, 0\)"),
        ([np.ones((9, 2), complex)], "View 0 holds complex"),
        ([pd.DataFrame({"x": list("1234o6789")})], "'x' of View 0 has 'o' in row 4"),
        ([[[1, 2], [3]]], "View 0 is not a matrix"),
        ([np.zeros((9, 2))], "all zeros"),
    ],
)
def test_bad_views_are_named(model, views, message):
    with pytest.raises(InputError, match=message):
        model.fit(views)


@pytest.mark.parametrize(
    "change",
    [
        {"n_clusters": 0},
        {"n_clusters": 2.5},
        {"max_iter": 0},
        {"device": "gpu"},
        {"device": "cuda:99"},
        {"dtype": "float16"},
        {"random_state": -1},
    ],
    ids=str,
)
def test_bad_settings_are_named(model, planted, change):
    with pytest.raises(InputError, match=next(iter(change))):
        model.set_params(**change).fit(planted.views)


@pytest.mark.parametrize(("terminal", "verbose"), [(True, True), (True, False), (False, True)])
def test_progress_bar_needs_a_terminal(model, planted, monkeypatch, terminal, verbose):
    stream = io.StringIO()
    monkeypatch.setattr(stream, "isatty", lambda: terminal)
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr("torch_mvc.output.progress.DELAY_SECONDS", 0)
    model.set_params(verbose=verbose).fit(planted.views)
    has_rounds = not is_one_of(model, "KMeans Spectral MinDisagreement LMVSC")
    assert (f"{type(model).__name__}:   0%" in stream.getvalue()) == (
        terminal and verbose and has_rounds
    )


def test_hydra_builds_and_passes_estimators_whole(model):
    target = f"{type(model).__module__}.{type(model).__name__}"
    built = instantiate({"_target_": "builtins.dict", "steps": [{"_target_": target}]}, given=model)
    assert type(built["steps"][0]) is type(built["given"]) is type(model)


def test_the_base_class_has_no_constructor_to_overwrite_a_subclasses_values():
    assert MultiViewClusterer.__init__ is object.__init__


def test_import_is_light():
    code = "import sys, torch_mvc; print({'hydra', 'matplotlib', 'torchmetrics'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
