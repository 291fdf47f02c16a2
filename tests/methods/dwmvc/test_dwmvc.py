"""DWMVC against the paper's equations in tests/reference, and the promises of its loop."""

import sys

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import seeds, to_numpy
from tests.reference import dwmvc as reference
from torch_mvc import DWMVC, InputError
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.methods.dwmvc import estimator, information, merge_cost
from torch_mvc.methods.dwmvc.model import initialise, step
from torch_mvc.methods.dwmvc.similarity import dense_similarity, neighbour_similarity
from torch_mvc.metrics import evaluate
from torch_mvc.ops.scaling import unit_rows

models = st.fixed_dictionaries(
    {
        "similarity_weight": st.sampled_from([0, 0.07, 0.5]),
        "gamma": st.sampled_from([np.inf, 50, 3]),
        "prior": st.sampled_from(["mass", "uniform"]),
        "n_neighbors": st.sampled_from([None, 9]),
    }
)


def topics(seed, n=36):
    """Three weak topics in a sparse, a dense and a signed view, each with one all-zero row."""
    rng = np.random.default_rng(seed)
    labels, views = np.arange(n) % 3, []
    for v, (width, rate) in enumerate([(60, 0.08), (8, 3), (10, 1)]):
        counts = rng.poisson(rate * rng.gamma(2, size=(3, width))[labels])
        view = counts * rng.uniform(0.5, 1.5, counts.shape) - (v == 2)
        view[v] = 0
        views.append(view)
    return views


def draw_and_merge(problem, starts, n_clusters, block_size, sweeps):
    state = initialise(problem, starts, n_clusters, block_size)
    restarts = state.active
    for _ in sweeps:
        state = step(problem, state) if state.active else state
    return restarts


def same_partition(a, b):
    return evaluate(a, b)["ri"] == 1


@given(seeds, st.sampled_from([None, 0.4]), st.sampled_from([None, 1, 9]), st.booleans())
def test_similarities(device, both_solvers, seed, sigma, n_neighbors, sparse):
    view = topics(seed)[0]
    tensor = torch.tensor(view, device=device)
    points = unit_rows(tensor.to_sparse() if sparse else tensor, torch.float64)
    if n_neighbors is None:
        found = dense_similarity([points], sigma)
    else:
        found = neighbour_similarity([points], sigma, n_neighbors)
    np.testing.assert_allclose(to_numpy(found), reference.similarity(view, sigma, n_neighbors))


@settings(max_examples=12)
@given(seeds, models)
def test_a_block_of_one_is_the_papers_loop_sweep_for_sweep(device, seed, options):
    views, labels = topics(seed), np.random.default_rng(seed).permutation(36) % 4
    paper = reference.Model(views, **options)
    problem = DWMVC(scaling="unit", **options)._problem(as_samples(views, device), torch.float64)[0]
    start = torch.tensor(labels[:, None], device=device)
    for n_sweeps in range(1, 30):
        before, labels = labels, paper.sweep(labels)
        (run,) = draw_and_merge(problem, start, 4, 1, range(n_sweeps))
        np.testing.assert_array_equal(run.labels.cpu(), labels)
        assert run.history[-1] == pytest.approx(paper.objective(labels), abs=1e-12)
        assert run.converged == (before == labels).all()
        if run.converged:
            break
    assert run.converged

    model = DWMVC(4, block_size=1, n_init=1, init=start[:, 0], dtype="float64", device=device)
    assert same_partition(model.set_params(scaling="unit", **options).fit_predict(views), labels)
    assert model.objective_ == run.history
    np.testing.assert_allclose(model.content_weights_, paper.a)
    np.testing.assert_allclose(model.context_weights_, paper.b * bool(options["similarity_weight"]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@given(seeds, models)
def test_a_merge_cost_is_the_change_of_the_objective(device, dtype, seed, options):
    views, labels = topics(seed), np.random.default_rng(seed).permutation(36) % 8
    paper = reference.Model(views, **options)
    problem = DWMVC(scaling="unit", **options)._problem(as_samples(views, device), dtype)[0]
    sums = problem.cluster_sums(torch.tensor(labels[:, None], device=device), 8)[:, 0]
    own = torch.tensor(np.eye(8)[labels], device=device)
    tensors = (tensor.to(dtype) for tensor in (sums, problem.weights, own))
    costs = to_numpy(merge_cost.merge_costs(problem.blocks(36)[0].rows, *tensors))
    for sample in (0, 1, 20):
        values = [paper.objective(np.where(np.arange(36) == sample, t, labels)) for t in range(9)]
        expected = values[8] - np.array(values[:8])  # from a cluster of its own into each other
        tolerance = 3e-7 if dtype == torch.float32 else 1e-13
        np.testing.assert_allclose(costs[sample], expected, atol=tolerance, rtol=0)
        np.testing.assert_allclose(paper.merge_costs(labels, sample), expected, atol=1e-13)


@given(seeds, models, st.sampled_from([None, 5, 36]), st.sampled_from([2, 5, 20]))
def test_any_block_size_climbs_to_where_no_single_move_helps(device, seed, options, block_size, k):
    views = topics(seed)
    model = DWMVC(k, block_size=block_size, n_init=3, device=device, random_state=seed, **options)
    model.set_params(scaling="unit")
    labels, paper = model.fit_predict(views), reference.Model(views, **options)
    assert model.converged_
    assert (np.diff(model.objective_) >= 0).all()
    assert set(labels) == set(range(k))
    assert model.objective_[-1] == pytest.approx(max(model.restart_objectives_), abs=1e-12)
    assert model.objective_[-1] == pytest.approx(paper.objective(labels), abs=1e-6)
    for sample in np.flatnonzero(np.bincount(labels)[labels] > 1)[::3]:
        costs = paper.merge_costs(labels, sample)
        assert costs[labels[sample]] <= costs.min() + 1e-6


@settings(max_examples=5)
@given(seeds, models)
def test_shards_hold_the_same_problem(device, monkeypatch, seed, options):
    views = topics(seed)
    monkeypatch.setattr(information, "SHARD_ENTRIES", 300)
    model = DWMVC(4, n_init=2, dtype="float64", device=device, random_state=seed, **options)
    model.set_params(scaling="unit")
    labels, paper = model.fit_predict(views), reference.Model(views, **options)
    assert model.objective_[-1] == pytest.approx(paper.objective(labels), abs=1e-12)
    assert np.array_equal(paper.sweep(labels), labels)
    sharded = model.predict(views)
    monkeypatch.undo()
    np.testing.assert_array_equal(model.predict(views), sharded)


def test_restarts_do_not_affect_each_other(device):
    problem = DWMVC()._problem(as_samples(topics(0, 90), device), torch.float64)[0]
    rng = np.random.default_rng(0)
    starts = torch.tensor(np.array([rng.permutation(90) % 5 for _ in range(6)]).T, device=device)
    together = draw_and_merge(problem, starts, 5, 90, range(300))
    assert any(0 in np.diff(run.history)[:-1] for run in together)  # some sweep was undone
    for start, run in zip(starts.T, together, strict=True):
        (alone,) = draw_and_merge(problem, start[:, None], 5, 90, range(300))
        assert torch.equal(alone.labels, run.labels)


@pytest.mark.slow
def test_float32_fit_with_clusters_of_100_000_samples(device):
    rng = np.random.default_rng(0)
    labels = np.arange(200_000) % 2
    view = rng.poisson(np.array([[9, 6, 3], [3, 6, 9]])[labels]) * rng.uniform(
        0.9, 1.1, (200_000, 3)
    )
    model = DWMVC(2, similarity_weight=0, n_init=1, init=labels, device=device)
    single, double = (model.set_params(dtype=t).fit_predict([view]) for t in ("float32", "float64"))
    assert evaluate(double, single)["acc"] > 0.9999
    assert 0.95 < evaluate(labels, single)["acc"] < 1


@pytest.mark.slow
def test_wide_sparse_counts_stay_sparse(device):
    # Dense, each view would take 480 GB.
    rng, labels = np.random.default_rng(0), np.arange(3000) % 3
    vocabulary = rng.choice(20_000_000, (3, 300), replace=False)
    columns = vocabulary[labels[:, None], rng.integers(300, size=(3000, 12))].ravel()
    entries = np.ones(36_000), (np.arange(3000).repeat(12), columns)
    view = scipy.sparse.csr_array(entries, shape=(3000, 20_000_000))
    found = DWMVC(3, device=device, random_state=0).fit_predict([view, view])
    assert same_partition(found, labels)


def test_no_similarity_is_built_at_zero_weight(monkeypatch):
    monkeypatch.delattr(estimator, "neighbour_similarity")
    assert not DWMVC(3, similarity_weight=0).fit(topics(0)).context_weights_.any()


@pytest.mark.parametrize("n_neighbors", [None, 9])
def test_a_constant_view_gets_no_weight(n_neighbors):
    model = DWMVC(3, n_neighbors=n_neighbors, random_state=0)
    expected = model.fit(topics(0)).objective_
    model.fit([*topics(0), np.full((36, 5), 0.3)])
    assert model.content_weights_[3] == model.context_weights_[3] == 0
    assert model.objective_ == pytest.approx(expected)


def test_special_cases_are_the_same_code():
    views = topics(0)

    def objective(views, **options):
        model = DWMVC(3, similarity_weight=0, scaling="unit", random_state=0, **options)
        return model.fit(views).objective_

    assert objective(views, view=1) == objective(views[1:2])
    assert objective(views, view_weights=[0, 5, 0]) == objective(views[1:2])
    assert objective(views, view_weights="equal") == objective(views, view_weights=[2, 2, 2])
    mixed = [scipy.sparse.csr_array(views[0]), *views[1:]]
    for given_views in (views, mixed):
        assert objective(given_views, view="concatenated") == objective([np.hstack(views)])


@pytest.mark.parametrize(
    "change", [{"sigma": 0.1}, {"n_neighbors": 5}, {"block_size": 2}, {"random_state": 1}], ids=str
)
def test_each_remaining_parameter_changes_the_run(change):
    model = DWMVC(3, n_init=1, random_state=0)
    assert model.fit(topics(0)).objective_ != model.set_params(**change).fit(topics(0)).objective_


@pytest.mark.parametrize(
    "change",
    [
        {"similarity_weight": -1},
        {"gamma": 0},
        {"prior": "flat"},
        {"n_neighbors": 0},
        {"sigma": 0},
        {"scaling": "none"},
        {"view_weights": [1, 2]},
        {"view_weights": [1, 2, -1]},
        {"view_weights": [0, 0, 0]},
        {"view_weights": "entropy"},
        {"view": 3},
        {"block_size": 0.5},
        {"n_init": 0},
        {"init": [0, 1, 2]},
        {"init": np.arange(36) % 2},
    ],
    ids=lambda change: next(iter(change)),
)
def test_bad_parameters_are_named(change):
    with pytest.raises(InputError, match=next(iter(change))):
        DWMVC(3, **change).fit(topics(0))


def test_a_dense_similarity_past_the_memory_is_refused():
    with pytest.raises(InputError, match="Set n_neighbors"):
        DWMVC(3, n_neighbors=None).fit([np.ones((2_000_000, 2))])


def test_reuters_reaches_the_papers_scores(load_benchmark, device):
    data = load_benchmark("reuters")
    models = (DWMVC(6, n_init=1, device=device, random_state=seed) for seed in range(10))
    scores = [evaluate(data.labels, model.fit_predict(data.views)) for model in models]
    assert np.mean([score["acc"] for score in scores]) >= 0.5282
    assert np.mean([score["nmi"] for score in scores]) >= 0.3199


@pytest.mark.parametrize("triton", [True, False], ids=["with Triton", "without Triton"])
def test_cuda_agrees_with_the_cpu(cuda, monkeypatch, fresh_kernels, triton):
    if not triton:
        monkeypatch.setitem(sys.modules, "torch_mvc.methods.dwmvc.merge_cost.triton_kernel", None)
    views = topics(0, 300)
    on_cpu, on_gpu = (DWMVC(3, device=d, random_state=0).fit(views) for d in ("cpu", cuda))
    np.testing.assert_allclose(on_gpu.restart_objectives_, on_cpu.restart_objectives_, rtol=1e-3)
    np.testing.assert_array_equal(on_gpu.labels_, on_cpu.labels_)
