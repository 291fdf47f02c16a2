"""Giving up restarts, the pilot problem and the revisits: none may change where a fit ends."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import seeds
from tests.methods.dwmvc.test_dwmvc import models, topics
from tests.reference import dwmvc as reference
from torch_mvc import DWMVC
from torch_mvc.datasets import make_synthetic
from torch_mvc.methods.dwmvc import information, pilot, race
from torch_mvc.methods.dwmvc import model as sweeps
from torch_mvc.metrics import evaluate


@settings(max_examples=10)
@given(seeds, models, st.sampled_from([30, 10**4]), st.sampled_from([500, 2**22]))
def test_the_end_is_where_no_single_move_helps(device, monkeypatch, seed, options, rows, shard):
    for name, value in {"MIN_TERMS": 0, "MIN_ROWS": rows, "ROWS_PER_CLUSTER": 1}.items():
        monkeypatch.setattr(pilot, name, value)
    monkeypatch.setattr(pilot, "ROW_ENTRIES", 2)
    monkeypatch.setattr(race, "FREE_TERMS", 0)
    monkeypatch.setattr(race, "BUDGET", 0)
    monkeypatch.setattr(sweeps, "MIN_REVISITED_TERMS", 0)
    monkeypatch.setattr(information, "SHARD_ENTRIES", shard)
    views = topics(seed, 100)
    model = DWMVC(3, scaling="unit", dtype="float64", device=device, random_state=seed, **options)
    labels, paper = model.fit_predict(views), reference.Model(views, **options)
    assert rows > 100 or any("a part of the data" in note for note in model.notes_)
    assert model.converged_
    assert (np.diff(model.objective_) >= 0).all()
    assert model.objective_[-1] == pytest.approx(paper.objective(labels), abs=1e-12)
    assert np.array_equal(paper.sweep(labels), labels)


def test_laggards_are_given_up_at_little_loss(device, monkeypatch):
    views = topics(0, 300)
    assert all(DWMVC(6, device=device).fit(views).restarts_converged_)  # they cost next to nothing
    monkeypatch.setattr(race, "FREE_TERMS", 0)
    raced, full = (
        DWMVC(6, shortcuts=is_on, device=device, random_state=0).fit(views)
        for is_on in (True, False)
    )
    assert all(full.restarts_converged_)
    assert raced.converged_
    assert not all(raced.restarts_converged_)
    assert raced.objective_[-1] > 0.99 * full.objective_[-1]


def test_a_pilot_finds_the_clusters_of_all_samples(device, monkeypatch):
    monkeypatch.setattr(pilot, "MIN_ROWS", 400)
    data = make_synthetic(1500, 4, n_features=20, noise=0.8)
    model = DWMVC(4, device=device, random_state=0).fit(data.views)
    assert any("a part of the data" in note for note in model.notes_)
    assert len(model.restart_objectives_) == 10
    assert evaluate(data.labels, model.labels_)["acc"] > 0.98
