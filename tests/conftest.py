import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, Phase, settings

from tests.helpers import ESTIMATORS
from torch_mvc.datasets import load_dataset, make_synthetic
from torch_mvc.datasets.registry import benchmarks
from torch_mvc.methods import dwmvc, subspace_fusion
from torch_mvc.ops import blocks, gram, graph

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


@pytest.fixture
def cuda():
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    return torch.device("cuda")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else torch.device("cpu")


@pytest.fixture
def use_large_solvers(monkeypatch):
    """A function that sends small inputs down the paths of large ones, in several blocks."""

    def switch():
        monkeypatch.setattr(gram, "STORED_GRAM_SAMPLES", 0)
        monkeypatch.setattr(subspace_fusion, "MAX_UNRESTRICTED_SAMPLES", 0)
        for kind in ("cpu", "cuda"):
            monkeypatch.setitem(graph.DENSE_SAMPLES, kind, 0)
            monkeypatch.setitem(dwmvc.SHARD_ENTRIES, kind, 2**13)
            monkeypatch.setitem(blocks.BLOCK_ELEMENTS, kind, 2**19)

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
