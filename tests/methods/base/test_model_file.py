"""Saved models."""

import json
import pickle
from dataclasses import is_dataclass
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import torch

import torch_mvc
from tests.helpers import BASELINES, ESTIMATORS, ROOT
from tests.saved_subclass import NearestMean
from torch_mvc import DWMVC, DiMCLES, InputError
from torch_mvc.methods.base import model_file
from torch_mvc.methods.base.state import declared_state, estimator

RELEASED = ROOT / "tests" / "saved"


def assert_same(first, second):
    if is_dataclass(first):
        assert_same([first.views, first.present], [second.views, second.present])
    elif isinstance(first, dict):
        assert first.keys() == second.keys()
        assert_same(list(first.values()), [second[name] for name in first])
    elif isinstance(first, list | tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    elif isinstance(first, torch.Tensor):
        torch.testing.assert_close(first, second, rtol=0, atol=0, check_device=False)
    else:
        np.testing.assert_array_equal(first, second)


@pytest.fixture(params=ESTIMATORS + BASELINES)
def model(request):
    return request.param(n_clusters=4, random_state=0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new folder" / "model"


def test_a_model_comes_back_whole(model, planted, device, path, both_solvers):
    views = [scipy.sparse.csr_array(planted.views[0]), planted.views[1] + 1013, planted.views[2]]
    model.set_params(device=device.type, n_clusters=6).fit([view[:90] for view in views]).save(path)
    loaded = torch_mvc.load(str(path))
    assert type(loaded) is type(model)
    assert vars(loaded).keys() == vars(model).keys()
    for name in vars(model).keys() - {"device"}:
        assert_same(getattr(model, name), getattr(loaded, name))
    np.testing.assert_array_equal(loaded.predict(views), model.predict(views))
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")], ids=str)
def test_a_model_moves_between_devices(model, planted, path, cuda, devices):
    model.set_params(device=devices[0]).fit(planted.views).save(path)
    loaded = torch_mvc.load(path, devices[1])
    assert loaded._numbers.device.type == devices[1]
    np.testing.assert_array_equal(loaded.predict(planted.views), model.predict(planted.views))


def test_a_model_from_a_gpu_opens_anywhere(model, planted, path):
    model.fit(planted.views).set_params(device="cuda:7").save(path)
    np.testing.assert_array_equal(torch_mvc.load(path).predict(planted.views), model.labels_)


def test_parameters_of_any_type_are_saved(planted, path):
    model = DWMVC(np.int64(4), view_weights=(1, 2, np.float32(3)), init=torch.arange(120) % 4)
    model.set_params(
        dtype=np.float64, device=torch.device("cpu"), random_state=np.random.default_rng(0)
    )
    model.fit(planted.views).save(path)
    loaded = torch_mvc.load(path)
    assert (loaded.gamma, loaded.dtype, loaded.view_weights) == (np.inf, "float64", [1, 2, 3])
    assert loaded.fit(planted.views).objective_[-1] == pytest.approx(model.objective_[-1], rel=0.01)


def released(pattern):
    """Each folder was written by the release that introduced its files. Never regenerate one."""
    files = sorted(RELEASED.glob(f"*/{pattern}"))
    return pytest.mark.parametrize("file", files, ids=lambda f: f"{f.parent.name}-{f.name}")


def assert_predicts_as_released(model, file):
    with np.load(file.with_name("new samples.npz")) as new:
        views = [new[f"view{v}"] for v in range(3)]
        np.testing.assert_array_equal(model.predict(views), new[file.name])
    fresh = type(model)(**model.get_params()).fit([np.random.default_rng(0).random((20, 3))] * 3)
    assert vars(model).keys() - {"diversity_weight"} == vars(fresh).keys() - {"diversity_weight"}


@released("*.model.npz")
def test_released_files_still_open(file, device, path):
    model = torch_mvc.load(file, device)
    assert_predicts_as_released(model, file)
    _, attributes = model_file.read_model(file)
    for name in attributes.keys() - {"device"}:
        if not name.startswith("_"):
            assert_same(getattr(model, name), attributes[name])
    model.save(path)
    assert_predicts_as_released(torch_mvc.load(path, device), file)


@released("*.pickle")
def test_released_pickles_still_open(file):
    assert_predicts_as_released(pickle.loads(file.read_bytes()), file)


def test_an_earlier_model_says_what_it_cannot_do():
    model = torch_mvc.load(RELEASED / "format-2" / "AutoMVC.model.npz")
    with pytest.raises(InputError, match="kept no tree"):
        model.labels_at(2)
    views = [np.ones((2, width)) for width in model.n_features_]
    views[0][0, 0] = np.nan
    with pytest.raises(InputError, match="could not fill in NaN"):
        model.predict(views)


def test_a_model_pickled_before_it_could_predict_keeps_its_attributes():
    model = DiMCLES.__new__(DiMCLES)
    model.__setstate__({"n_clusters": 3, "labels_": np.arange(3)})
    as_released = DiMCLES(3, **DiMCLES._old_defaults).get_params()
    assert (model.get_params(), model.labels_.tolist()) == (as_released, [0, 1, 2])


def test_all_private_state_is_declared_and_nothing_else_is_saved(model, planted, path):
    private = {name for name in vars(model.fit(planted.views)) if name.startswith("_")}
    assert private == {name for name in declared_state(model) if name.startswith("_")}
    model._cache = object()
    model.save(path)
    assert not hasattr(torch_mvc.load(path), "_cache")


def test_a_users_subclass_saves_with_no_extra_code(planted, path):
    model = NearestMean(4).fit(planted.views)
    model.save(path)
    loaded = torch_mvc.load(path)
    assert vars(loaded).keys() == vars(model).keys()
    np.testing.assert_array_equal(loaded.predict(planted.views), model.labels_)
    model._table = {1: torch.ones(2), "array": [None]}
    model.save(path)
    table = torch_mvc.load(path)._table
    assert (table[1].tolist(), table["array"]) == ([1, 1], [None])


def test_a_subclass_keeps_its_properties_and_its_own_pickling(planted):
    class Mine(DiMCLES):
        def __init__(self, n_clusters=8, weight=1.0):
            super().__init__(n_clusters, random_state=0)
            self._weight = weight

        weight = property(lambda self: self._weight)

        def __setstate__(self, attributes):
            vars(self).update(attributes)

    model = Mine(4, weight=5).fit(planted.views)
    assert model.weight == 5
    np.testing.assert_array_equal(model.predict(planted.views), model.labels_)


def test_the_migration_leaves_a_subclasses_own_attributes_alone():
    _, attributes = model_file.read_model(RELEASED / "format-1" / "DiMCLES.model.npz")
    model = DiMCLES.__new__(DiMCLES)
    model.__setstate__(attributes | {"_points": 7, "_views": "mine"})
    assert (model._points, model._views, model._scaler.dtype) == (7, "mine", torch.float32)


def test_a_parameter_that_a_saved_model_lacks_gets_its_old_behaviour():
    @estimator
    class Later(DiMCLES):
        _old_defaults = {"search": "exact"}  # noqa: RUF012
        search: str = "auto"
        patience: int = 3

    model = Later.__new__(Later)
    model.__setstate__(vars(torch_mvc.load(RELEASED / "format-1" / "DiMCLES.model.npz")))
    for parameters in (model.get_params(), model._fit_parameters):
        assert (parameters["search"], parameters["patience"]) == ("exact", 3)


def test_an_interrupted_save_keeps_the_old_file(planted, path, monkeypatch):
    model = DiMCLES(4).fit(planted.views)
    model.save(path)
    before = path.read_bytes()

    def interrupted(file, **arrays):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
    with pytest.raises(InputError, match="Cannot write"):
        model.save(path / "under a file")


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_loading_runs_no_code(tmp_path):
    trap, file = Trap(tmp_path / "sprung"), tmp_path / "model.npz"
    header = {"version": 1, "method": "DWMVC", "state": {"labels_": {"array": "trap"}}}
    np.savez(file, torch_mvc=np.frombuffer(json.dumps(header).encode(), np.uint8), trap=[trap])
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(trap))
    for each in (file, tmp_path / "model.pkl"):
        with pytest.raises(InputError, match="not a torch_mvc model"):
            torch_mvc.load(each)
    assert not trap.marker.exists()


def test_other_files_are_named(planted, path, monkeypatch):
    def refused(message):
        with pytest.raises(InputError, match=message):
            torch_mvc.load(path)

    refused("No such file")
    DiMCLES(4).fit(planted.views).save(path)
    whole = path.read_bytes()
    for damaged in (whole[:-100], whole[:30000] + bytes(100) + whole[30100:], b""):
        path.write_bytes(damaged)
        refused("or is damaged")
    model_file.write_model(path, type("Unheard", (), {"_declaration": DiMCLES._declaration})())
    refused("holds a Unheard")
    with monkeypatch.context() as later:
        later.setattr(model_file, "FORMAT_VERSION", 99)
        model_file.write_model(path, DiMCLES())
    refused("format version 99.*Upgrade")
