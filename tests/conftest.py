import os
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, Phase, settings

from tests.helpers import ESTIMATORS
from tests.simulated_gpu import simulated_gpu
from torch_mvc.datasets import load_dataset, make_synthetic
from torch_mvc.datasets.registry import benchmarks
from torch_mvc.methods.dwmvc import information, merge_cost
from torch_mvc.ops import gram
from torch_mvc.ops.tuning import TUNINGS

if "PYTEST_XDIST_WORKER" in os.environ:  # workers that share cores spin on each other's threads
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    phases=[Phase.generate],  # a failing seed says as much as a shrunken one
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--simulate-gpu", action="store_true", help="run the CUDA tests without a GPU")
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("runs with --slow")


@pytest.fixture
def fresh_kernels():
    """Make the next fit choose its kernel again, and forget that choice afterwards."""
    merge_cost._checked_kernel.cache_clear()
    yield
    merge_cost._checked_kernel.cache_clear()


@pytest.fixture
def simulated(fresh_kernels):
    with simulated_gpu():
        yield torch.device("cuda")


@pytest.fixture
def cuda(request):
    if request.config.getoption("--simulate-gpu"):
        return request.getfixturevalue("simulated")
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    return torch.device("cuda")


@pytest.fixture
def real_gpu(device):
    """For what the simulation cannot reach: Triton's launches and other processes."""
    if device.type == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a real CUDA GPU")


@pytest.fixture
def cpu():
    return torch.device("cpu")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def tune(monkeypatch):
    """A function that changes settings of speed, for every kind of device."""

    def change(**settings):
        for kind, tuning in TUNINGS.items():
            monkeypatch.setitem(TUNINGS, kind, replace(tuning, **settings))

    return change


@pytest.fixture
def use_large_solvers(monkeypatch, tune):
    """A function that sends small inputs down the paths of large ones, in several blocks."""

    def switch():
        monkeypatch.setattr(gram, "STORED_GRAM_SAMPLES", 0)
        monkeypatch.setattr(information, "SHARD_ENTRIES", 2**13)
        tune(dense_samples=0, cached_samples=0, eigh_samples=0, block_elements=2**19)

    return switch


@pytest.fixture(params=["small solvers", "large solvers"])
def both_solvers(request, use_large_solvers):
    if request.param == "large solvers":
        use_large_solvers()


@pytest.fixture(params=ESTIMATORS)
def model(request):
    return request.param(n_clusters=4, random_state=0)


@pytest.fixture
def planted():
    return make_synthetic(n_samples=120, n_clusters=4, n_features=30, noise=0.8)


@pytest.fixture
def load_benchmark():
    """`load_dataset` that skips the test rather than download."""

    def load(name):
        if name in benchmarks():
            file, folder = benchmarks()[name].source.file, os.environ.get("TORCH_MVC_DATA")
            if not folder or not (Path(folder) / file).is_file():
                pytest.skip(f"needs {file} in TORCH_MVC_DATA")
        return load_dataset(name)

    return load
