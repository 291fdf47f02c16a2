"""Whole fits on the simulated GPU: the headline command, and the memory that a fit takes."""

import json
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch

from tests.helpers import BASELINES, ESTIMATORS, ROOT, slow
from tests.simulated_gpu import fused_kernel_stand_in, peak_bytes, simulated_gpu
from torch_mvc import DWMVC, AutoMVC, DiMCLES, InputError, SubspaceFusion
from torch_mvc.baselines import FMR, GMC, LMSC, MVGL, RMSC, TSVDMSC, MinDisagreement
from torch_mvc.baselines.low_rank import LowRank
from torch_mvc.datasets import load_dataset, make_synthetic
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.metrics import evaluate
from torch_mvc.ops.tuning import TUNINGS

METHODS = {"dimcles": DiMCLES, "subspace_fusion": SubspaceFusion, "dwmvc": DWMVC, "auto": AutoMVC}
SMALLEST_BLOCKS = TUNINGS["cuda"].within(0, 4).block_bytes(4)


@pytest.fixture
def fused_kernel(fresh_kernels):
    with fused_kernel_stand_in():
        yield


def estimate(model, views):
    """The bytes that a fit asks for when memory is short. `model` has been fitted to `views`."""
    with simulated_gpu():
        return model._memory(as_samples(views, torch.device("cuda")), 4)[0] + SMALLEST_BLOCKS


@pytest.mark.parametrize("method", ["dimcles", "subspace_fusion", slow("dwmvc"), "auto"])
def test_the_headline_command(method, fused_kernel, tmp_path, monkeypatch):
    data = load_dataset("orl")
    on_cpu = METHODS[method](40, device="cpu", random_state=0).fit(data.views)

    command = ["train.py", f"method={method}", "dataset=orl", "device=cuda", "shuffle=false"]
    monkeypatch.setattr(sys, "argv", command)
    monkeypatch.setattr("torch_mvc.app.experiment.load_dataset", lambda **options: data)
    monkeypatch.chdir(tmp_path)
    with simulated_gpu():
        peak = peak_bytes(lambda: runpy.run_path(str(ROOT / "train.py"), run_name="__main__"))

    (path,) = tmp_path.glob("outputs/*/*/results.json")
    record = json.loads(path.read_text())
    assert record["device"] == "cuda (simulated)"
    (run,) = record["runs"]
    assert run["objective"][-1] == pytest.approx(on_cpu.objective_[-1], rel=1e-3)
    assert run["scores"] == pytest.approx(evaluate(data.labels, on_cpu.labels_), abs=0.01)
    assert 10**7 < peak <= estimate(on_cpu, data.views)


@pytest.mark.parametrize(
    "model",
    [
        *(method(5) for method in (FMR, LMSC, RMSC, TSVDMSC, GMC, MVGL, MinDisagreement)),
        SubspaceFusion(5, low_rank=0.1),
    ],
    ids=repr,
)
def test_the_estimate_for_all_pairs_is_near_the_peak(model, simulated):
    data = make_synthetic(300, 5, n_features=40, noise=1)
    peak = peak_bytes(lambda: model.set_params(device="cuda", random_state=0).fit(data.views))
    assert peak <= model._memory(as_samples(data.views, simulated), 4)[0] <= 2 * peak
    assert evaluate(data.labels, model.labels_)["acc"] > 0.95


# At this size the low-rank methods would take minutes, and they hardly work in blocks.
@pytest.mark.slow
@pytest.mark.parametrize(
    "method", ESTIMATORS + [b for b in BASELINES if not issubclass(b, LowRank)]
)
def test_a_fit_stays_within_the_memory_that_it_asks_for(method, fused_kernel):
    # With CUDA's full blocks, most fits of 3,000 samples take more than they ask for here.
    n_samples = 1500 if method in BASELINES else 3000
    data = make_synthetic(n_samples, 5, n_features=40, noise=1)
    model = method(5, device="cuda", random_state=0)
    model.n_features_ = [40] * 3
    needed = estimate(model, data.views)
    with simulated_gpu(0.99 * needed), pytest.raises(InputError, match="needs about"):
        model.fit(data.views)
    with simulated_gpu(needed):
        assert peak_bytes(lambda: model.fit(data.views)) <= needed
    assert evaluate(data.labels, model.labels_)["acc"] > 0.95


@pytest.mark.slow
def test_blocks_grow_with_the_free_memory(fresh_kernels):
    views = make_synthetic(5000, 5, n_features=20).views
    model, peaks = SubspaceFusion(5, device="cuda", random_state=0), {}
    for free in (4 * 10**8, 10**10):
        with simulated_gpu(free):
            peaks[free] = peak_bytes(lambda: model.fit(views)), model.labels_
        assert peaks[free][0] < free
    (small, labels), (large, same_labels) = peaks.values()
    assert small < large
    assert evaluate(labels, same_labels)["acc"] > 0.999


def test_the_simulation_refuses_what_a_gpu_would(simulated):
    here, there = torch.ones(3), torch.ones(3, device=simulated)
    for mistake in (
        lambda: here + there * 2,
        lambda: here[there.long()],
        lambda: torch.cat([there.cpu(), there]),
        lambda: np.asarray(here.to(there)),
        lambda: there.prod(),
    ):
        with pytest.raises((RuntimeError, TypeError), match=r"GPU|NVRTC"):
            mistake()


def test_the_gpu_script_goes_on_after_a_failure(tmp_path):
    stand_in = tmp_path / "python"
    stand_in.write_text('#!/bin/sh\necho "ran $*"\n[ "$2" != method=dwmvc ]\n')
    stand_in.chmod(0o755)
    command = ["bash", ROOT / "benchmarks" / "gpu.sh", tmp_path]
    environment = os.environ | {"PYTHON": str(stand_in)}
    assert subprocess.run(command, env=environment, capture_output=True).returncode == 1
    steps = [line for line in (tmp_path / "log.txt").read_text().splitlines() if "ran " in line]
    assert steps[0].startswith("ran train.py method=dimcles dataset=orl device=cuda")
    assert steps[4].startswith("ran -m pytest")
    assert "scaling" in steps[-1]
    summary = (tmp_path / "summary.txt").read_text().splitlines()
    assert [line.split()[0] for line in summary].count("FAILED") == 1
    assert len(summary) == len(steps)
