"""The neighbour index and the links that are made from its answer."""

import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from tests.helpers import seeds, to_numpy, with_gaps
from torch_mvc.ops.neighbours import Nearest, NeighbourIndex, adaptive_links, equal_links
from torch_mvc.ops.neighbours.selection import top_columns
from torch_mvc.ops.samples import Samples


@given(seeds, st.integers(2, 150), st.integers(1, 9))
def test_weighted_search_agrees_with_all_distances(device, seed, n, count):
    rng, count = np.random.default_rng(seed), min(count, n - 1)
    samples, weights = with_gaps(rng, n, [4, 2, 3], device), rng.dirichlet([2, 2, 2])
    present = samples.present.cpu().numpy()
    shared = present[:, None] & present & ~np.eye(n, dtype=bool)[..., None]
    squares = np.stack([cdist(*[to_numpy(view)] * 2, "sqeuclidean") for view in samples.views], 2)
    own = (weights * present)[:, None]
    means = (own * np.where(shared, squares, 2)).sum(2) / own.sum(2)
    expected = np.where(shared.any(2), means, np.inf)

    scaled = samples.map(torch.mul, np.sqrt(weights).tolist())
    nearest = NeighbourIndex(scaled, torch.tensor(weights, device=device)).query(count + 1)
    np.testing.assert_allclose(to_numpy(nearest.distances), np.sort(expected)[:, : count + 1])
    linked = np.take_along_axis(expected, nearest.columns[:, :count].cpu().numpy(), 1)
    np.testing.assert_allclose(linked, np.sort(expected)[:, :count])
    links = to_numpy(adaptive_links(nearest).weights)
    np.testing.assert_allclose(links.sum(1), shared.any((1, 2)))
    assert not links[np.isinf(linked)].any()
    assert (np.diff(links) <= 0).all()


@given(seeds, st.integers(1, 60), st.integers(1, 70), st.booleans())
def test_new_samples_get_the_mean_over_shared_views(device, tune, seed, n, count, complete):
    tune(block_elements=200)
    rng = np.random.default_rng(seed)
    fitted, new = with_gaps(rng, n, [4, 2], device), with_gaps(rng, 9, [4, 2], device)
    if complete:
        fitted, new = (Samples(each.views, torch.ones_like(each.present)) for each in (fitted, new))
    pairs = zip(new.views, fitted.views, strict=True)
    squares = np.stack([cdist(to_numpy(a), to_numpy(b), "sqeuclidean") for a, b in pairs], 2)
    shared = to_numpy(new.present)[:, None] * to_numpy(fitted.present)
    means = np.where(shared.any(2), (squares * shared).sum(2) / shared.sum(2).clip(1), np.inf)
    expected = np.sort(np.c_[means, np.full((9, count), np.inf)])[:, :count]
    nearest = NeighbourIndex(fitted).query(count, new)
    np.testing.assert_allclose(to_numpy(nearest.distances), expected, atol=1e-12)
    linked = np.take_along_axis(means, nearest.columns[:, :n].cpu().numpy(), 1)
    np.testing.assert_allclose(linked, expected[:, :n])


@given(seeds, st.integers(1, 8))
def test_given_distances_make_the_same_graph(device, seed, count):
    points = torch.tensor(np.random.default_rng(seed).normal(size=(20, 3)), device=device)
    searched = NeighbourIndex(Samples.of_view(points)).query(count + 1)
    given = Nearest.from_distances(torch.cdist(points, points) ** 2, count + 1)
    for links in (adaptive_links, equal_links):
        graph = to_numpy(links(searched).matrix())
        np.testing.assert_allclose(graph, to_numpy(links(given).matrix()), atol=1e-9)
        np.testing.assert_allclose(graph.sum(1), 1)
        assert not graph.diagonal().any()


def test_neighbours_that_tie_but_for_rounding_share_the_weight():
    distances = torch.tensor([[1, 1 + 1e-7, 1 + 2e-7], [1, 2, 4], [1, torch.inf, torch.inf]])
    weights = adaptive_links(Nearest(torch.zeros(3, 3, dtype=torch.int64), distances)).weights
    np.testing.assert_allclose(weights, [[0.5, 0.5], [0.6, 0.4], [1, 0]])


@given(seeds, st.integers(1, 900), st.integers(1, 12), st.sampled_from([3, 10**6]))
def test_top_columns(device, seed, spare, count, n_values):
    scores = np.random.default_rng(seed).integers(n_values, size=(5, count + spare)).astype(float)
    columns = top_columns(torch.tensor(scores, device=device), count).cpu().numpy()
    assert all(len(set(row)) == count for row in columns)
    found = np.take_along_axis(scores, columns, 1)
    np.testing.assert_array_equal(np.sort(found), np.sort(scores)[:, -count:])
