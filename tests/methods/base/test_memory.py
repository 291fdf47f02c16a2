"""Jobs that cannot fit are refused before the work starts."""

from unittest import mock

import numpy as np
import pytest
import torch

from torch_mvc import DiMCLES, InputError, SubspaceFusion
from torch_mvc.methods.base import memory


@pytest.fixture
def little_memory(monkeypatch, tune):
    def allow(n_bytes):
        tune(unchecked_bytes=0)
        monkeypatch.setattr(memory, "free_memory", lambda device: n_bytes)

    return allow


def test_the_error_has_the_estimate_and_a_remedy(model, planted, little_memory, monkeypatch):
    little_memory(10**5)
    monkeypatch.setattr(type(model), "_fit", mock.Mock(side_effect=AssertionError))
    with pytest.raises(InputError, match=r"on 120 samples needs about .* GB.* or fit a subset"):
        model.fit(planted.views)


@pytest.mark.parametrize("options", [{"n_neighbors": None}, {"closed_form": True}], ids=str)
def test_dense_graphs_of_a_million_samples_are_refused(options, device):
    with pytest.raises(InputError, match=r"needs about \d+,\d{3}\.\d\d GB.* Set n_neighbors"):
        SubspaceFusion(device=device, **options).fit([np.ones((10**6, 2))])


def test_a_graph_that_fills_up_is_stopped(little_memory):
    little_memory(15 * 10**7)
    with pytest.raises(InputError, match=r"2,000 links per sample.* Remove duplicate"):
        DiMCLES(2, max_links=None).fit([np.eye(2)[np.arange(2000) % 2]])


def test_a_container_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.free_memory(torch.device("cpu")) > 10**6
    (tmp_path / "memory.max").write_text("1000000\n")
    assert memory.free_memory(torch.device("cpu")) < 10**6
