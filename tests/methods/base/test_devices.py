"""Choosing a device, and fits that do not depend on torch's settings."""

import threading
from unittest import mock

import pytest
import torch
from sklearn.base import clone

import torch_mvc
from tests.helpers import ROOT, python
from tests.simulated_gpu import SimulatedGpu, allows_tf32
from torch_mvc import DiMCLES, InputError
from torch_mvc.methods.base.torch_settings import plain_torch
from torch_mvc.metrics import evaluate

FAULTS = {
    "driver on your system is too old": RuntimeError(
        "The NVIDIA driver on your system is too old (found version 11040).\nPlease update it."
    ),
    "no kernel image": RuntimeError(
        "CUDA error: no kernel image is available for execution on the device\nFor debugging..."
    ),
}


@pytest.fixture(params=FAULTS)
def fault(request, simulated, monkeypatch):
    """A GPU that torch counts, but on which nothing runs."""
    monkeypatch.setattr(SimulatedGpu, "check", mock.Mock(side_effect=FAULTS[request.param]))
    return request.param


def test_auto_takes_a_gpu_that_works(simulated, planted):
    model = DiMCLES(4).fit(planted.views)
    assert (model.embedding_.is_cuda, model.notes_) == (True, [])


def test_auto_passes_over_a_gpu_that_does_not(fault, planted, capsys, tmp_path):
    model = DiMCLES(4, random_state=0).fit(planted.views)
    assert evaluate(planted.labels, model.labels_)["acc"] > 0.97
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("DiMCLES: Using the CPU, because")
    assert fault in line
    model.save(tmp_path / "model")
    with pytest.warns(RuntimeWarning, match=fault):
        assert not torch_mvc.load(tmp_path / "model").embedding_.is_cuda


def test_insisting_on_such_a_gpu_is_one_error(fault, planted):
    with pytest.raises(InputError, match=rf"^device=cuda was requested.*{fault}.*Use device=cpu"):
        DiMCLES(4, device="cuda").fit(planted.views)


def test_running_out_of_gpu_memory_is_one_error(simulated, planted, monkeypatch):
    monkeypatch.setattr(DiMCLES, "_fit", mock.Mock(side_effect=torch.OutOfMemoryError))
    with pytest.raises(InputError, match="cuda ran out of memory"):
        DiMCLES(4).fit(planted.views)


@pytest.fixture
def tf32():
    torch.backends.cuda.matmul.allow_tf32 = True
    yield
    torch.backends.cuda.matmul.allow_tf32 = False


@pytest.mark.slow
@pytest.mark.parametrize("gpu", ["simulated", "cuda"])
def test_tf32_has_no_say(model, planted, request, gpu):
    model.set_params(device=request.getfixturevalue(gpu))
    expected = clone(model).fit(planted.views)
    request.getfixturevalue("tf32")
    assert model.fit(planted.views).objective_ == expected.objective_
    assert model.predict(planted.views).tolist() == expected.predict(planted.views).tolist()
    assert torch.backends.cuda.matmul.allow_tf32


def test_the_default_dtype_has_no_say(model, planted):
    expected = clone(model).fit(planted.views).objective_
    torch.set_default_dtype(torch.float64)
    try:
        assert model.fit(planted.views).objective_ == expected
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.slow
def test_every_way_to_set_the_precision_is_restored(tmp_path):
    """In a process of its own, since mixing torch's old and new switches cannot be undone."""
    code = """
import torch
from tests.simulated_gpu import allows_tf32
from torch_mvc.methods.base.torch_settings import plain_torch

def readings():
    for name in ("fp32_precision", "cuda.matmul.fp32_precision", "mkldnn.matmul.fp32_precision",
                 "cuda.matmul.allow_tf32", "torch.get_float32_matmul_precision()"):
        try:
            yield eval(name if name.startswith("torch") else f"torch.backends.{name}")
        except (AttributeError, RuntimeError):
            yield None

def check():
    before = list(readings())
    with plain_torch(torch.device("cpu")):
        assert (allows_tf32(), torch.get_float32_matmul_precision()) == (False, "highest")
    assert list(readings()) == before

check()
if hasattr(torch.backends, "fp32_precision"):
    with torch.backends.flags(fp32_precision="tf32"):
        check()
    assert not allows_tf32()
    torch.backends.cuda.matmul.fp32_precision = "tf32"
    check()
for precision in ("medium", "high", "highest"):
    torch.set_float32_matmul_precision(precision)
    check()
"""
    result = python(tmp_path, "-c", code, PYTHONPATH=str(ROOT))
    assert result.returncode == 0, result.stderr


def test_tf32_stays_off_until_the_last_of_several_fits_ends(tf32, cpu):
    started, may_end = threading.Event(), threading.Event()

    def other_fit():
        with plain_torch(cpu):
            started.set()
            may_end.wait(10)

    other = threading.Thread(target=other_fit)
    other.start()
    started.wait(10)
    with plain_torch(cpu):
        may_end.set()
        other.join()
        assert not allows_tf32()
    assert allows_tf32()


def test_torch_hands_no_operation_to_triton(simulated):
    native = getattr(torch.backends, "python_native", None) or pytest.skip("not in this torch")
    with plain_torch(simulated):
        assert not native.triton.enabled
    assert native.triton.enabled
