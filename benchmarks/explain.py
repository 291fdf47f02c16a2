"""Markers beside scanpy's Wilcoxon ranking, and the calibration of the tests of association.

Needs the extra `benchmark`. `pbmc` also needs TORCH_MVC_OMICS, a folder with pbmc10k in it.
"""

import os
import warnings
from pathlib import Path

import anndata
import numba
import numpy as np
import pandas as pd
import scanpy
import scipy.sparse
import torch
from scipy import stats

from benchmarks.common import cost, main, seconds, verdict
from torch_mvc import explain
from torch_mvc.datasets import load_views

SPEED_GOAL = 2


def cell_counts(n_cells, n_genes, n_clusters):
    """Sparse counts and their labels. A few genes are high, and each cluster doubles some."""
    rng = np.random.default_rng(0)
    means = rng.lognormal(-4, 1.8, n_genes) * rng.choice([1, 2], (n_clusters, n_genes), p=[0.9, 0.1])
    labels, totals, blocks = rng.integers(0, n_clusters, n_cells), means.sum(1), []
    # Each cell draws its molecules from a pool that has its cluster's shares of the genes.
    pools = np.stack([rng.choice(n_genes, 2**20, p=row / row.sum()) for row in means])
    for block in np.array_split(labels, 50):
        depths = rng.poisson(totals[block] * rng.lognormal(0, 0.3, len(block)))
        rows = np.repeat(np.arange(len(block), dtype=np.int32), depths)
        genes = pools[block[rows], rng.integers(0, 2**20, len(rows))].astype(np.int32)
        entries = np.ones(len(rows), np.float32), (rows, genes)
        blocks.append(scipy.sparse.csr_matrix(entries, (len(block), n_genes)))
    return scipy.sparse.vstack(blocks, format="csr"), labels


def wilcoxon(views, labels, method="wilcoxon"):
    numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
    obs = pd.DataFrame({"cluster": pd.Categorical(labels.astype(str))}).rename(index=str)
    with warnings.catch_warnings(action="ignore"):
        for view in views:
            scanpy.tl.rank_genes_groups(anndata.AnnData(view, obs), "cluster", method=method)


def large(device):
    """70,000 cells × 20,000 genes in 20 clusters."""
    counts, labels = cell_counts(70_000, 20_000, 20)
    print(counts.nnz)
