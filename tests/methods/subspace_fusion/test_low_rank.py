"""The low-rank form."""

import numpy as np
import pytest
import torch

from tests.helpers import assert_minimum, onto_simplex, to_numpy
from torch_mvc import InputError, SubspaceFusion
from torch_mvc.methods.subspace_fusion import low_rank
from torch_mvc.methods.subspace_fusion.candidates import AllSamples, Neighbours
from torch_mvc.metrics import evaluate

pytestmark = pytest.mark.filterwarnings("ignore:.*stopped at max_iter")


@pytest.mark.parametrize("count", [None, 6])
def test_the_step_is_optimal(device, monkeypatch, count):
    monkeypatch.setattr(low_rank, "TOLERANCE", 1e-11)
    monkeypatch.setattr(low_rank, "MAX_ROUNDS", 3000)
    rng, rows = np.random.default_rng(0), torch.arange(15, device=device)
    candidates = AllSamples(15, device)
    if count:
        candidates = Neighbours(rows, (rows[:, None] + 1 + rows[:count]) % 15)
    allowed = candidates.allowed(rows >= 0)
    y, c = rng.random(allowed.shape) / 3, rng.uniform(0.5, 1, allowed.shape)
    linear, curvature = (torch.tensor(each, device=device) for each in (y, c))
    step = low_rank.LowRankConsensus(linear, curvature, allowed, 0.2, candidates)

    def objective(Z):
        dense = to_numpy(candidates.graph(linear.new_tensor(Z)).matrix())
        return (c * Z**2 - 2 * y * Z).sum() + 0.2 * np.linalg.norm(dense, "nuc")

    Z = to_numpy(step.solve(0 * linear))
    assert_minimum(objective, Z, lambda Z: onto_simplex(Z * to_numpy(allowed)), slack=1e-9)


@pytest.mark.parametrize("gaps", [False, True])
def test_the_objective_falls_and_so_does_the_rank(planted, device, gaps):
    present = (np.arange(120)[:, None] % 7 != np.arange(3)) if gaps else None
    options = {"max_iter": 4, "tol": 0, "device": device, "random_state": 0}
    plain, model = (
        SubspaceFusion(4, low_rank=gamma, **options).fit(planted.views, present=present)
        for gamma in (0, 1)
    )
    assert np.diff(model.objective_).max() < 1e-5 * model.objective_[0]  # the step is inexact
    assert model.objective_[-1] < model.objective_[0]
    before, after = (np.linalg.norm(to_numpy(m.affinity_), "nuc") for m in (plain, model))
    assert after < 0.7 * before
    assert plain.objective_[-1] + after < model.objective_[-1] < plain.objective_[-1] + before
    assert evaluate(planted.labels, model.labels_)["acc"] > 0.97
    assert evaluate(planted.labels, model.predict(planted.views))["acc"] > 0.97


def test_too_many_samples_are_refused():
    with pytest.raises(InputError, match=r"needs about .* Set low_rank to 0"):
        SubspaceFusion(low_rank=1).fit([np.ones((10**6, 2))])
