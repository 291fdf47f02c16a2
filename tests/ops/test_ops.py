"""The smaller building blocks, against NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from tests.helpers import graph_of, random_stochastic, seeds, to_numpy
from tests.reference import dimcles as reference
from torch_mvc.methods.base.inputs import as_generator
from torch_mvc.ops.blocks import row_blocks
from torch_mvc.ops.fit_scaler import fit_scaler
from torch_mvc.ops.gram import Grams
from torch_mvc.ops.kmeans import kmeans
from torch_mvc.ops.linalg import conjugate_gradient
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.scaling import unit_rows
from torch_mvc.ops.sparse import CompressedRows, group_means
from torch_mvc.ops.spectral import laplacian_eigenvectors
from torch_mvc.ops.tuning import TUNINGS


@given(st.integers(1, 2000), st.integers(1, 2**23))
def test_blocks_cover_each_row_once_within_the_budget(n_rows, row_elements):
    blocks = [range(n_rows)[b] for b in row_blocks(n_rows, row_elements, torch.device("cpu"))]
    assert [row for block in blocks for row in block] == list(range(n_rows))
    assert all(1 <= len(b) <= max(1, TUNINGS["cpu"].block_elements / row_elements) for b in blocks)


@given(seeds, st.booleans(), st.sampled_from([1e-250, 1e-30, 1, 1e30, 1e250]))
def test_unit_rows_at_any_scale(device, seed, sparse, scale):
    rng = np.random.default_rng(seed)
    view = rng.normal(size=(9, 5)) * (rng.random((9, 5)) < 0.4)
    tensor = torch.tensor(scale * view, device=device)
    scaled = unit_rows(tensor.to_sparse() if sparse else tensor, torch.float32)
    np.testing.assert_allclose(to_numpy(scaled), normalize(view), atol=1e-6)


@given(seeds, st.booleans(), st.sampled_from([0, 3, 100, 1e6]))
def test_only_a_view_swamped_by_its_offset_is_centred(device, seed, sparse, offset):
    rows = offset + np.random.default_rng(seed).normal(size=(30, 5))
    tensor = torch.tensor(np.vstack([rows, np.zeros(5)]), device=device)
    samples = Samples.of_view(tensor.to_sparse() if sparse else tensor)
    scaler, fitted = fit_scaler(samples, "unit", torch.float32)
    scaled = to_numpy(fitted.views[0])
    np.testing.assert_array_equal(to_numpy(scaler(samples).views[0]), scaled)
    expected = normalize(rows - rows.mean(0) if offset >= 100 else rows)
    np.testing.assert_allclose(scaled, np.vstack([expected, np.zeros(5)]), atol=1e-6)


@given(seeds, st.booleans())
def test_gram_products(device, both_solvers, seed, sparse):
    rng = np.random.default_rng(seed)
    views = [rng.normal(size=(20, d)) * (rng.random((20, d)) < p) for d, p in ((3, 1), (50, 0.03))]
    tensors = [torch.tensor(view, device=device) for view in views]
    grams = Grams([tensor.to_sparse() if sparse else tensor for tensor in tensors])
    block = rng.normal(size=(20, 4))
    products = to_numpy(grams @ torch.tensor(block, device=device))
    np.testing.assert_allclose(products, [X @ X.T @ block for X in views], atol=1e-10)
    assert grams.trace == pytest.approx(np.sum(np.hstack(views) ** 2))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_principal_components_stop_at_the_rank(device, both_solvers, dtype):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(200, 5)) * [9, 7, 5, 3, 1]
    views = [factors @ rng.normal(size=(5, 40)) for _ in range(2)]
    grams = Grams([torch.tensor(view, device=device, dtype=dtype) for view in views])
    expected = reference.principal_components([view.T for view in views], 5).T
    np.testing.assert_allclose(to_numpy(grams.principal_components(30)), expected, atol=0.02)


@given(seeds, st.sampled_from([None, 1, 3, 16]), st.sampled_from([torch.int32, torch.int64]))
def test_sparse_products_with_long_rows_in_pieces(device, tune, seed, longest_row, index_type):
    tune(longest_row=longest_row)
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(9, 50)) * (rng.random((9, 50)) < rng.choice([0, 0.05, 1], (9, 1)))
    entries, block = torch.tensor(matrix, device=device).to_sparse(), rng.normal(size=(50, 3))
    rows = CompressedRows(*entries.indices().to(index_type), entries.values(), 9)
    product = rows @ torch.tensor(block, device=device)
    np.testing.assert_allclose(to_numpy(product), matrix @ block, atol=1e-12)
    if longest_row:
        assert (rows._pieces[0] if rows._pieces else rows.starts).diff().max() <= longest_row


@given(seeds)
def test_conjugate_gradient(device, seed):
    rng = np.random.default_rng(seed)
    root, rhs = rng.normal(size=(30, 20)), rng.normal(size=(20, 3))
    matrix, tensor = (torch.tensor(array, device=device) for array in (root.T @ root, rhs))
    solution = conjugate_gradient(matrix.matmul, tensor, torch.zeros_like(tensor), 1e-12)
    np.testing.assert_allclose(to_numpy(solution), np.linalg.solve(root.T @ root, rhs), atol=1e-8)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("n_components", "bridge"), [(1, 0), (3, 0), (5, 0), (25, 0), (5, 1e-6), (9, 1e-4)]
)
def test_eigenvectors_with_components_and_tiny_gaps(
    device, both_solvers, dtype, n_components, bridge
):
    rng = np.random.default_rng(n_components)
    parts = (random_stochastic(rng, 200 // n_components, 0.4) for _ in range(n_components))
    Z = scipy.linalg.block_diag(*parts)
    Z += bridge * np.roll(np.eye(len(Z)), 1, axis=1)
    values, F = map(to_numpy, laplacian_eigenvectors(graph_of(Z, device, dtype), 5))
    L, tolerance = reference.laplacian(Z), 2e-5 if dtype == torch.float32 else 2e-9
    np.testing.assert_allclose(values, scipy.linalg.eigvalsh(L)[:5], atol=tolerance)
    np.testing.assert_allclose(L @ F, F * values, atol=tolerance)
    np.testing.assert_allclose(F.T @ F, np.eye(5), atol=tolerance)


def test_eigenvectors_of_a_long_ring(device, use_large_solvers):
    use_large_solvers()
    values, _ = laplacian_eigenvectors(graph_of(np.roll(np.eye(1500), 1, axis=1), device), 5)
    expected = 1 - np.cos(2 * np.pi * np.array([0, 1, 1, 2, 2]) / 1500)
    np.testing.assert_allclose(to_numpy(values), expected, atol=1e-10)


@given(seeds, st.integers(1, 8))
def test_kmeans_ends_at_a_fixed_point_as_good_as_scikit_learns(device, seed, k):
    rng = np.random.default_rng(seed)
    points = (
        100 + 3 * rng.normal(size=(k, 4))[rng.integers(k, size=150)] + rng.normal(size=(150, 4))
    )
    labels, centres, _ = kmeans(torch.tensor(points, device=device), k, 20, as_generator(seed))
    labels, centres = labels.cpu().numpy(), to_numpy(centres)
    distances = ((points[:, None] - centres) ** 2).sum(2)
    np.testing.assert_array_equal(labels, distances.argmin(1))
    np.testing.assert_allclose(centres, [points[labels == c].mean(0) for c in range(k)])
    assert (
        distances.min(1).sum() <= 1.01 * KMeans(k, n_init=20, random_state=0).fit(points).inertia_
    )


def test_kmeans_does_not_depend_on_the_block_size(device, tune):
    points = torch.tensor(np.random.default_rng(0).normal(size=(300, 3)), device=device)
    whole = kmeans(points, 6, 5, as_generator(0))[0]
    tune(block_elements=1000)
    assert torch.equal(kmeans(points, 6, 5, as_generator(0))[0], whole)


def test_kmeans_on_wide_samples(device):
    points = torch.tensor(np.random.default_rng(0).normal(size=(30, 4)), device=device)
    rotation = torch.linalg.qr(torch.rand(100, 4, dtype=points.dtype, device=device)).Q.T
    narrow, wide = (kmeans(each, 3, 5, as_generator(0)) for each in (points, points @ rotation))
    assert torch.equal(narrow.labels, wide.labels)
    torch.testing.assert_close(narrow.centres @ rotation, wide.centres)


def test_kmeans_with_fewer_distinct_points_than_clusters(device):
    points = torch.eye(3, device=device).repeat(10, 1)
    labels, centres, _ = kmeans(points, 5, 4, as_generator(0))
    torch.testing.assert_close(centres[labels], points)


@given(seeds, st.integers(2, 25), st.integers(1, 60))
def test_kmeans_ends_when_spare_centres_have_nowhere_to_go(device, seed, n, width):
    points = torch.tensor(np.random.default_rng(seed).normal(size=(n, width)), device=device)
    points = points.float().repeat(6, 1)
    labels, centres, converged = kmeans(points, 2 * n, 2, as_generator(0), n_steps=10)
    assert converged
    torch.testing.assert_close(centres[labels], points, atol=1e-2, rtol=0)


@given(seeds, st.integers(1, 30), st.integers(1, 6))
def test_group_means_of_dense_and_sparse_points(device, seed, n, n_groups):
    rng = np.random.default_rng(seed)
    X, groups = rng.normal(size=(n, 5)).clip(0), rng.integers(n_groups, size=n)
    expected = [X[groups == g].sum(0) / max((groups == g).sum(), 1) for g in range(n_groups)]
    points, groups = (torch.tensor(each, device=device) for each in (X, groups))
    for each in (points, points.to_sparse()):
        np.testing.assert_allclose(to_numpy(group_means(groups, each, n_groups)), expected)
