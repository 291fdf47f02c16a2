"""The three forms of the merge cost, against high-precision arithmetic and each other."""

import importlib
import os
import subprocess
import sys
from functools import partial
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy

from tests.helpers import ROOT, python, seeds, to_numpy
from torch_mvc import DWMVC, AutoMVC
from torch_mvc.methods.dwmvc import merge_cost
from torch_mvc.metrics import evaluate
from torch_mvc.ops.sparse import CompressedRows

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"


@pytest.fixture(params=["torch", "numba", "triton"])
def form(request, device):
    if request.param == "torch":
        return merge_cost.torch_merge_costs
    if request.param == "numba" and device.type == "cuda":
        pytest.skip("the Numba kernel is for the CPU")
    if request.param == "triton":
        pytest.importorskip("triton")
        request.getfixturevalue("real_gpu")
        if device.type == "cpu" and not INTERPRETED:
            pytest.skip("on the CPU, test_triton_kernel_in_the_interpreter runs this")
    module = importlib.import_module(f"{merge_cost.__name__}.{request.param}_kernel")
    return getattr(module, f"{request.param}_merge_costs")


def run(form, device, x, sums, weights, own):
    x, *rest = (
        torch.tensor(a, dtype=torch.float32, device=device) for a in (x, sums, weights, own)
    )
    return to_numpy(form(CompressedRows.from_coo(x.to_sparse()), *rest))


def by_definition(x, sums, weights, own):
    x = x[:, :, None]
    s = (sums - x * own[:, None]).clip(0)
    return np.einsum("j,ijt->it", weights, xlogy(x, x) + xlogy(s, s) - xlogy(s + x, s + x))


@given(seeds, st.integers(1, 9), st.integers(1, 100), st.sampled_from([8, 24, 72]), st.floats(0, 1))
def test_costs_match_the_definition(form, device, seed, n, n_columns, n_clusters, density):
    rng = np.random.default_rng(seed)

    def masses(*shape):
        return rng.integers(1, 2**10, shape) * (rng.random(shape) < density) / 2**20

    x, own = masses(n, n_columns), rng.random((n, n_clusters)) < 0.2
    sums = masses(n_columns, n_clusters) * 2.0 ** rng.integers(8, size=n_clusters) + x.T @ own
    weights = rng.normal(size=n_columns)
    errors = np.abs(run(form, device, x, sums, weights, own) - by_definition(x, sums, weights, own))
    assert (errors <= 3e-6 * (x @ np.abs(weights))[:, None] + 1e-18).all()


def test_float32_with_clusters_of_100_000_samples(form, device):
    rng = np.random.default_rng(0)
    profiles = rng.dirichlet(np.full(200, 20), size=8)
    labels = np.arange(40) % 8
    x = np.array([rng.multinomial(300, profiles[t]) for t in labels]) / (300 * 800_000)
    sums = profiles.T / 8
    # The last column holds the totals, whose cost nearly cancels that of the others.
    x, sums = np.column_stack([x, x.sum(1)]), np.vstack([sums, sums.sum(0)])
    problem = x, sums, np.r_[np.ones(200), -1], np.eye(8)[labels]
    costs, expected = run(form, device, *problem), by_definition(*problem)
    np.testing.assert_allclose(costs, expected, rtol=1e-4)
    np.testing.assert_array_equal(costs.argmin(1), expected.argmin(1))


@pytest.mark.parametrize("threads", [1, 3])
def test_a_large_block_on_any_number_of_threads(form, device, monkeypatch, request, threads):
    # The patch hides from the kernel that starting Numba's pool changes torch's count.
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    rng = np.random.default_rng(0)
    problem = rng.random((50, 900)), 9 * rng.random((900, 80)), np.ones(900), np.zeros((50, 80))
    np.testing.assert_allclose(run(form, device, *problem), by_definition(*problem), rtol=1e-5)


@pytest.mark.slow
def test_first_use_of_numba_leaves_torchs_threads_alone():
    code = """
import torch, torch_mvc
torch.set_num_threads(2)
torch_mvc.DWMVC(2, device="cpu").fit([torch.rand(20, 3)])
print(torch.get_num_threads())
"""
    environment = os.environ | {"NUMBA_NUM_THREADS": "3"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"2"


@pytest.mark.slow
def test_triton_kernel_in_the_interpreter():
    pytest.importorskip("triton")
    # Triton reads the switch when it is imported, hence a process of its own.
    chosen = "triton-cpu and not triton-cpu-3"  # the number of threads means nothing to it
    command = [sys.executable, "-m", "pytest", __file__, "-q", "-k", chosen]
    result = subprocess.run(
        command, env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True
    )
    assert b"3 passed" in result.stdout, result.stdout.decode()


@pytest.fixture
def compile_for(monkeypatch, simulated):
    """A function that takes a launch through Triton's own JIT, as far as the binary for a GPU."""
    triton = pytest.importorskip("triton")
    from torch_mvc.methods.dwmvc.merge_cost.triton_kernel import accumulate, triton_merge_costs

    def compile_kernel(backend, architecture, warp_size):
        target = triton.backends.compiler.GPUTarget(backend, architecture, warp_size)
        driver = mock.Mock(get_current_target=lambda: target, get_current_device=lambda: target)
        for module in ("triton.runtime.jit", "triton.compiler.compiler"):
            monkeypatch.setattr(sys.modules[module], "driver", mock.Mock(active=driver))
        monkeypatch.setattr(triton.runtime, "driver", mock.Mock(active=driver))
        kernels, launch = [], accumulate.run

        def without_launch(*arguments, **options):
            kernels.append(launch(*arguments, **options | {"warmup": True}))

        monkeypatch.setattr(accumulate, "run", without_launch)
        columns = torch.arange(4, dtype=torch.int32, device=simulated)
        sums = torch.ones(4, 8, device=simulated)
        triton_merge_costs(CompressedRows(columns, columns, sums[:, 0], 4), sums, sums[0], sums)
        return kernels[0].asm

    return compile_kernel


@pytest.mark.parametrize("capability", [75, 80, 89, 90])
def test_triton_kernel_compiles_for_nvidia(compile_for, capability):
    code = compile_for("cuda", capability, 32)
    assert f".target sm_{capability}" in code["ptx"]
    assert "lg2.approx" in code["ptx"]
    assert code["cubin"]


def test_triton_kernel_has_no_ptx_on_rocm(compile_for, monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "6.4")
    code = compile_for("hip", "gfx90a", 64)
    assert "approx" not in code["llir"].replace("approx-func", "")
    assert code["hsaco"]


def test_the_fused_kernel_is_chosen(device, real_gpu):
    if device.type == "cuda":
        pytest.importorskip("triton")
    kernel, fault = merge_cost.choose_kernel(device, torch.float32)
    assert (kernel is merge_cost.torch_merge_costs, fault) == (False, None)


NO_COMPILER = RuntimeError("Failed to find C compiler.\nSet CC.")
FAILURES = {
    "Failed to find C compiler.": mock.Mock(side_effect=NO_COMPILER),
    "it gave wrong values.": lambda rows, sums, weights, own: torch.zeros_like(own),
}


@pytest.mark.parametrize("method", [DWMVC, AutoMVC])
@pytest.mark.parametrize("cause", FAILURES)
def test_a_kernel_that_fails_gives_way_to_torch(simulated, planted, monkeypatch, method, cause):
    module = mock.Mock(triton_merge_costs=FAILURES[cause])
    monkeypatch.setitem(sys.modules, "torch_mvc.methods.dwmvc.merge_cost.triton_kernel", module)
    options = {"methods": ["dwmvc"]} if method is AutoMVC else {}
    model = method(4, device=simulated, random_state=0, **options).fit(planted.views)
    assert model.notes_[-1].endswith(f"The triton kernel failed: {cause}")
    assert evaluate(planted.labels, model.labels_)["acc"] > 0.97


def test_without_triton_the_torch_form_is_chosen(simulated, monkeypatch):
    monkeypatch.delitem(
        sys.modules, "torch_mvc.methods.dwmvc.merge_cost.triton_kernel", raising=False
    )
    monkeypatch.setitem(sys.modules, "triton", None)
    kernel, fault = merge_cost.choose_kernel(simulated, torch.float32)
    assert kernel is merge_cost.torch_merge_costs
    assert "import of triton" in fault


def test_a_gpu_too_old_for_triton_never_reaches_its_compiler(simulated):
    pytest.importorskip("triton")
    torch.cuda.get_device_capability.return_value = (6, 0)
    assert "capability 7.0" in merge_cost.choose_kernel(simulated, torch.float32)[1]


@pytest.mark.slow
def test_numba_needs_no_cache_folder(tmp_path):
    code = """
import numba.core.caching, torch
numba.core.caching._CacheLocator.ensure_cache_path = lambda self: open("/no/such/folder")
from torch_mvc.methods.dwmvc.merge_cost import choose_kernel
print(choose_kernel(torch.device("cpu"), torch.float32)[0].__name__)
"""
    result = python(tmp_path, "-c", code, PYTHONPATH=str(ROOT), OMP_NUM_THREADS="1")
    assert result.stdout.strip() == "numba_merge_costs", result.stderr
