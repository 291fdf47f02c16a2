import numpy as np
import torch
from hypothesis import strategies as st

from torch_mvc.ops.graph import Graph

seeds = st.integers(0, 2**32 - 1)


def to_numpy(tensor):
    return tensor.to_dense().double().cpu().numpy()


def graph_of(matrix, device, dtype=torch.float64):
    entries = torch.tensor(matrix, device=device, dtype=dtype).to_sparse()
    return Graph.from_entries(entries.indices(), entries.values(), len(matrix))


def random_stochastic(rng, n, density=0.2):
    matrix = rng.random((n, n)) * (rng.random((n, n)) < density) + 0.1 * np.eye(n)
    return matrix / matrix.sum(1, keepdims=True)
