"""Markers beside scanpy's Wilcoxon ranking, and the calibration of the tests of association.

Needs the extra `benchmark`. `pbmc` also needs TORCH_MVC_OMICS, a folder with pbmc10k in it.
"""

import io
import os
import warnings
from contextlib import redirect_stderr
from functools import partial
from importlib import metadata, util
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
# scanpy's own Wilcoxon ranking, and the faster one that it offers with the package illico.
PEERS = ["wilcoxon", "wilcoxon_illico"] if util.find_spec("illico") else ["wilcoxon"]


def cell_counts(n_cells, n_genes, n_clusters):
    """Sparse counts and their labels. A few genes are high, and each cluster doubles some."""
    rng = np.random.default_rng(0)
    means = rng.lognormal(-4.4, 1.8, n_genes) * rng.choice(
        [1, 2], (n_clusters, n_genes), p=[0.9, 0.1]
    )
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


def scanpy_markers(views, labels, method):
    scanpy.settings.n_jobs, scanpy.settings.verbosity = torch.get_num_threads(), "error"
    numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
    obs = pd.DataFrame({"cluster": pd.Categorical(labels.astype(str))}).rename(index=str)
    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):  # progress bars
        for view in views:
            scanpy.tl.rank_genes_groups(anndata.AnnData(view, obs), "cluster", method=method)


def show(peer, theirs, ours):
    name, ratio = f"scanpy {metadata.version('scanpy')}, {peer}", theirs / ours
    print(f"  {name:<34}{theirs:8.3f} s {ratio:6.1f}x  {verdict(ratio >= SPEED_GOAL)}", flush=True)


def pbmc(device):
    """Markers of the seven cell types of pbmc10k, in both views. Medians of 5 warm runs."""
    path = Path(os.environ.get("TORCH_MVC_OMICS", "")) / "pbmc10k"
    if not path.is_dir():
        print("  skipped: TORCH_MVC_OMICS has no pbmc10k")
        return
    data = load_views(path, verbose=False)
    ours = seconds(partial(explain.markers, data.views, data.labels, device=device))
    print(f"  {'explain.markers':<34}{ours:8.3f} s")
    for peer in PEERS:
        show(peer, seconds(partial(scanpy_markers, data.views, data.labels, peer)), ours)


def large(device):
    """Markers of 70,000 cells × 20,000 genes in 20 clusters, as CSR. One warm run of each."""
    matrix, labels = cell_counts(70_000, 20_000, 20)
    print(f"  {matrix.nnz:,} non-zeros; dense, they would take {4 * 70_000 * 20_000 / 1e9} GB")
    explain.markers([matrix[:500]], labels[:500], device=device)
    for peer in PEERS:
        scanpy_markers([matrix[:500, :500]], labels[:500], peer)

    def compare(title, peers):
        ours, gigabytes = cost(partial(explain.markers, [matrix], labels, device=device), device)
        print(f"  {f'explain.markers, {title}':<34}{ours:8.3f} s {gigabytes:6.2f} GB", flush=True)
        for peer in peers:
            show(peer, cost(partial(scanpy_markers, [matrix], labels, peer))[0], ours)

    compare("counts", PEERS)
    depths = np.asarray(matrix.sum(1)).ravel()
    matrix.data = np.log1p(matrix.data * np.repeat(1e4 / depths, np.diff(matrix.indptr)))
    compare("log-normalised", PEERS[-1:])  # which leaves few ties


def calibration(_):
    """The share of p-values below 0.05 for 400 draws of random labels: 120 samples, 3 clusters."""
    rng, n = np.random.default_rng(0), 120
    table = {"number": rng.lognormal(size=n), "category": rng.choice(list("abcd"), n)}
    table |= {"rare": rng.choice(list("abcde"), n, p=[0.6, 0.2, 0.1, 0.05, 0.05])}
    table |= {"time": rng.exponential(size=n), "event": rng.random(n) < 0.7}
    rows = pd.concat(
        explain.associations(rng.permutation(n) % 3, table, ("time", "event")) for _ in range(400)
    )
    for test, p_values in rows.groupby("test").p_value:
        uniform = stats.kstest(p_values, "uniform").pvalue
        share = f"{np.mean(p_values < 0.05):.1%}"
        print(
            f"  {test:<28}{share:>6}  Kolmogorov-Smirnov p {uniform:.2f}  {verdict(uniform > 0.01)}"
        )


if __name__ == "__main__":
    main([pbmc, large, calibration], __doc__)
