import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import torch
from hypothesis import strategies as st

import torch_mvc
import torch_mvc.baselines
from torch_mvc.methods.base.inputs import as_samples
from torch_mvc.ops.graph import Graph

ROOT = Path(__file__).parents[1]
ESTIMATORS = [each for each in vars(torch_mvc).values() if hasattr(each, "fit")]
BASELINES = [getattr(torch_mvc.baselines, name) for name in torch_mvc.baselines.__all__]
CPU = torch.device("cpu")
seeds = st.integers(0, 2**32 - 1)


def slow(*values):
    """A case of a parametrised test that runs only with --slow."""
    return pytest.param(*values, marks=pytest.mark.slow)


def to_numpy(tensor):
    return tensor.to_dense().double().cpu().numpy()


def graph_of(matrix, device, dtype=torch.float64):
    return Graph.from_sparse(torch.tensor(matrix, device=device, dtype=dtype).to_sparse())


def random_stochastic(rng, n, density=0.2):
    matrix = rng.random((n, n)) * (rng.random((n, n)) < density) + 0.1 * np.eye(n)
    return matrix / matrix.sum(1, keepdims=True)


def with_gaps(rng, n, widths, device=CPU):
    present = rng.random((n, len(widths))) > 0.4
    present[~present.any(1), 0] = present[0] = True
    views = [rng.normal(size=(n, width)) + 2 for width in widths]
    return as_samples([scipy.sparse.csr_array(views[0]), *views[1:]], device, present)


def assert_dataset(data, views, labels):
    """The one NaN of a sparse view's missing row counts as a row of them."""
    assert len(data.views) == len(views)
    for found, expected in zip(data.views, views, strict=True):
        if scipy.sparse.issparse(found):
            found = np.where(np.isnan(found.toarray()).any(1)[:, None], np.nan, found.toarray())
        np.testing.assert_allclose(found, expected, rtol=1e-12)
        assert found.shape == expected.shape
    np.testing.assert_array_equal(data.labels, labels)


def python(folder, *arguments, **environment):
    command, env = [sys.executable, *arguments], os.environ | environment
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")


def assert_minimum(function, point, feasible=lambda x: x, slack=1e-11):
    """No small step from `point` lowers `function`, whether at random, on its support or outward.

    feasible: takes a point that is near the constraints back onto them.
    """
    rng, value = np.random.default_rng(0), function(point)
    np.testing.assert_allclose(feasible(point), point, atol=1e-8)
    noise = rng.normal(size=(4, *point.shape))
    for direction in (*noise, *(noise * point), point):
        for length in (1e-5, -1e-5):
            assert function(feasible(point + length * direction)) >= value - slack * abs(value)


def onto_simplex(rows):
    rows = np.maximum(rows, 0)
    return rows / rows.sum(-1, keepdims=True)
