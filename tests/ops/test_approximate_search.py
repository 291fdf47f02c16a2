"""The approximate search, against the exact one."""

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import seeds, to_numpy
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.ops.neighbours import NeighbourIndex, approximate
from torch_mvc.ops.neighbours.cells import Cells
from torch_mvc.ops.neighbours.closeness import Closeness
from torch_mvc.ops.neighbours.index import searching
from torch_mvc.ops.samples import Samples

few_examples = settings(max_examples=6)


def clumps(rng, n, device, missing=0.0):
    """A sparse view, a wide dense one and a narrow one, of 30 clumps."""
    labels = rng.integers(30, size=n)
    words = rng.poisson(3 * (rng.random((30, 300)) < 0.03)[labels]) / 10
    wide, narrow = (
        (rng.normal(size=(30, width))[labels] + 0.3 * rng.normal(size=(n, width))) / width**0.5
        for width in (150, 3)
    )
    present = rng.random((n, 3)) >= missing
    present[~present.any(1), 1] = True
    return as_samples([scipy.sparse.csr_array(words), wide, narrow], device, present)


def both_searches(index, count, queries=None):
    with searching("exact") as search:
        exact = index.query(count, queries)
    assert not search.recalls
    with searching("approximate") as search:
        found = index.query(count, queries)
    return exact, found, *search.recalls


def recall(exact, found):
    return float((found.distances <= exact.distances[:, -1:] + 1e-5).double().mean())


@few_examples
@given(seeds, st.sampled_from([0, 0.3]), st.booleans(), st.booleans(), st.integers(1, 40))
def test_it_finds_most_neighbours_and_says_how_many(device, seed, missing, weighted, new, count):
    samples = clumps(np.random.default_rng(seed), 3000, device, missing)
    rows, queries = torch.arange(3000, device=device), None
    if new:
        samples, queries = samples.take(rows[:2400]), samples.take(rows[2400:])
    weights = torch.tensor([0.2, 0.5, 0.3], dtype=torch.float64, device=device)
    index = NeighbourIndex(samples, weights if weighted else None)
    exact, found, reported = both_searches(index, count, queries)
    assert recall(exact, found) > 0.93
    assert reported == pytest.approx(recall(exact, found), abs=0.04)

    # What it returns are distinct other samples, at their true distances.
    assert found.columns.sort().values.diff().all()
    assert new or not (found.columns == rows[:, None]).any()
    with searching("exact"):
        every = index.query(len(samples), queries)
    distances = every.distances.gather(1, every.columns.argsort()).gather(1, found.columns)
    np.testing.assert_allclose(to_numpy(found.distances), to_numpy(distances), atol=1e-9)


def test_it_probes_few_cells_in_clumps_and_widens_in_noise(device):
    rng = np.random.default_rng(0)
    noise = Samples.of_view(torch.tensor(rng.normal(size=(3000, 60)), device=device))
    plans = [
        approximate.plan_search(Closeness(samples, None, None), 10)
        for samples in (clumps(rng, 3000, device), noise)
    ]
    shares = [plan.n_probes / len(plan.cells) for plan in plans]
    assert shares[0] < 0.2 < 0.6 < shares[1]
    assert min(plan.recall for plan in plans) >= approximate.TARGET_RECALL


def test_a_search_at_its_limit_reports_its_low_recall(device, monkeypatch):
    monkeypatch.setattr(approximate, "MAX_CANDIDATES", 0)
    points = torch.tensor(np.random.default_rng(0).normal(size=(6000, 60)), device=device)
    exact, found, reported = both_searches(NeighbourIndex(Samples.of_view(points)), 10)
    assert reported == pytest.approx(recall(exact, found), abs=0.04)
    assert reported < 0.9


@few_examples
@given(seeds, st.integers(1, 2000))
def test_each_sample_has_one_place_however_many_are_equal(device, seed, n_distinct):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(n_distinct, 4))[rng.integers(n_distinct, size=2000)]
    samples = Samples.of_view(torch.tensor(points, device=device))
    cells = Cells(Closeness(samples, None, None), torch.Generator().manual_seed(seed))
    members = [cells.members[cell, :size] for cell, size in enumerate(cells.sizes)]
    assert sorted(torch.cat(members).tolist()) == list(range(2000))
    assert 0 < min(cells.sizes) <= max(cells.sizes) <= cells.capacity
    assert recall(*both_searches(NeighbourIndex(samples), 12)[:2]) > 0.93


def test_far_outliers_and_empty_views_still_get_neighbours(device):
    rng = np.random.default_rng(0)
    points = np.r_[rng.normal(size=(1500, 3)), 100 * rng.normal(size=(40, 3))]
    views = [points, scipy.sparse.csr_array((1540, 5000)), np.zeros((1540, 200))]
    exact, found, _ = both_searches(NeighbourIndex(as_samples(views, device)), 60)
    assert found.distances.isfinite().all()
    assert recall(exact, found) > 0.93


def test_small_batches_give_the_same_answer(device, tune):
    index = NeighbourIndex(clumps(np.random.default_rng(0), 1500, device))
    whole = both_searches(index, 8)[1]
    tune(block_elements=2**14)
    batched = both_searches(index, 8)[1]
    np.testing.assert_allclose(to_numpy(batched.distances), to_numpy(whole.distances), atol=1e-9)


@pytest.mark.parametrize(("n", "is_exact"), [(4000, True), (12_000, False)])
def test_auto_is_exact_where_that_is_cheap(n, is_exact):
    points = torch.tensor(np.random.default_rng(0).normal(size=(n, 3)), dtype=torch.float32)
    with searching("auto") as search:
        NeighbourIndex(Samples.of_view(points)).query(5)
    assert len(search.recalls) == (not is_exact)
