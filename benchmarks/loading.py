"""Opening a large file of each format, beside the library call that reads it."""

import contextlib
import gzip
import tempfile
from functools import partial
from pathlib import Path

import anndata
import h5py
import mudata
import numpy as np
import pandas as pd
import safetensors.torch
import scipy.io
import scipy.sparse
import torch

from benchmarks.common import cost, in_fresh_process, main, verdict
from torch_mvc.datasets import load_views

N = 125_000
CELLS = [f"cell{i}" for i in range(N)]


def dense(n_rows=N):
    return np.random.default_rng(0).random((n_rows, 1000))


def table(n_rows=N):
    return pd.DataFrame(dense(n_rows), pd.Index(CELLS[:n_rows], name="id")).add_prefix("f")


def sparse(per_row=700):
    rng = np.random.default_rng(0)
    columns = np.arange(per_row) * 100 + rng.integers(100, size=(N, per_row))
    starts = np.arange(N + 1, dtype=np.int32) * per_row
    entries = rng.integers(1, 9, N * per_row) * 1.0, columns.ravel().astype(np.int32), starts
    return scipy.sparse.csr_matrix(entries, (N, 100 * per_row))


def cells():
    return anndata.AnnData(sparse(), pd.DataFrame({"cell_type": np.arange(N) % 9}, CELLS))


def write_10x_hdf5(path):
    matrix = sparse().T
    with h5py.File(path, "w") as file:
        for name in ("data", "indices", "indptr", "shape"):
            file[f"matrix/{name}"] = getattr(matrix, name)
        file["matrix/barcodes"] = np.array(CELLS, bytes)
        file["matrix/features/name"] = np.arange(matrix.shape[0]).astype(bytes)


def write_10x_folder(path):
    matrix = sparse(600).T.astype(np.int32)
    scipy.io.mmwrite(path, matrix)
    np.savetxt(Path(path).with_name("barcodes.tsv"), CELLS, "%s")
    np.savetxt(Path(path).with_name("features.tsv"), np.arange(matrix.shape[0]), "g%d")


def write_gzipped_table(path):
    lines = table(1000).to_csv(header=False, index=False).splitlines()
    with gzip.open(path, "wt", compresslevel=1) as file:
        file.write(table(0).to_csv())
        file.writelines(f"{CELLS[i]},{lines[i % 1000]}\n" for i in range(52_000))


def read_hdf5(path):
    with h5py.File(path) as file:
        return [file["matrix"][name][()] for name in ("data", "indices", "indptr")]


def arrays(device):
    """Seconds and peak GB for MATLAB, NumPy and tensor files of 1 GB."""
    labels = np.arange(N) % 9
    compare("a.npy", lambda path: np.save(path, dense()), np.load)
    for name, matrix in (("dense.mat", dense), ("sparse.mat", sparse)):
        compare(
            name, partial(scipy.io.savemat, mdict={"X": matrix().T, "Y": labels}), scipy.io.loadmat
        )
    compare(
        "a.npz", lambda path: scipy.sparse.save_npz(path, sparse(), False), scipy.sparse.load_npz
    )
    tensors = {"X": torch.from_numpy(dense())}
    compare("a.pt", partial(torch.save, tensors), torch.load)
    compare(
        "a.safetensors", partial(safetensors.torch.save_file, tensors), safetensors.torch.load_file
    )


def single_cell(device):
    """The same for AnnData, MuData and 10x files of 1 GB."""
    compare("a.h5ad", lambda path: cells().write_h5ad(path), anndata.read_h5ad)
    compare("a.h5mu", lambda path: mudata.MuData({"rna": cells()}).write(path), mudata.read_h5mu)
    compare("a.h5", write_10x_hdf5, read_hdf5)
    compare("matrix.mtx", write_10x_folder, scipy.io.mmread)


def tables(device):
    """The same for 1 GB of Parquet and of gzipped text, and a workbook of a million cells."""
    compare("a.parquet", lambda path: table().to_parquet(path), pd.read_parquet)
    compare("a.csv.gz", write_gzipped_table, pd.read_csv)
    compare("a.xlsx", lambda path: table(1000).to_excel(path), pd.read_excel)


def compare(name, write, read):
    with tempfile.TemporaryDirectory() as folder:
        write(path := f"{folder}/{name}")
        theirs, ours = (
            min(in_fresh_process(_open, f, path) for _ in range(2)) for f in (read, load_views)
        )
    is_close = ours[0] <= 1.5 * theirs[0] + 0.5 and ours[1] <= 1.5 * theirs[1] + 0.1
    print(
        f"{name:14} {ours[0]:5.2f} s {ours[1]:4.2f} GB, {read.__name__:10} {theirs[0]:5.2f} s "
        f"{theirs[1]:4.2f} GB   {verdict(is_close)}",
        flush=True,
    )


def _open(read, path):
    with contextlib.redirect_stdout(None):
        return cost(partial(read, path))


if __name__ == "__main__":
    main([arrays, single_cell, tables], __doc__)
