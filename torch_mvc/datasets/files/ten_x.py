"""Cell Ranger's output, as a folder or as HDF5, and plain HDF5 files."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from torch_mvc.datasets.files.names import stem_of, suffix_of
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import Variable
from torch_mvc.errors import InputError


def companions(path: Path) -> list[Path]:
    """The files of barcodes and of features, if `path` is the matrix of a 10x folder."""
    if suffix_of(path) != ".mtx" or not stem_of(path).endswith("matrix"):
        return []
    prefix = stem_of(path).removesuffix("matrix")  # GEO puts the sample's name first

    def beside(*names: str) -> list[Path]:
        files = (path.with_name(f"{prefix}{n}.tsv{end}") for n in names for end in ("", ".gz"))
        return [file for file in files if file.exists()][:1]

    found = beside("barcodes") + beside("features", "genes")
    return found if len(found) == 2 else []


def label_matrix(matrix: Any, path: Path) -> list[Variable]:
    """A (features, cells) matrix with the names in its companions."""
    import pandas as pd  # slow to import

    barcodes, features = (
        pd.read_csv(file, sep="\t", header=None, dtype=str, na_filter=False).to_numpy(str)
        for file in companions(path)
    )
    if matrix.shape != (len(features), len(barcodes)):
        raise InputError(
            f"{path} is {matrix.shape[0]} x {matrix.shape[1]}, but the files beside it list "
            f"{len(features)} features and {len(barcodes)} barcodes."
        )
    # The columns are a feature's id, its symbol and its type. Older files lack the last.
    names, kinds = features[:, :2][:, -1], features[:, 2] if features.shape[1] > 2 else None
    cells = _compressed(scipy.sparse.coo_array(matrix.T))
    views = by_feature_type(stem_of(path), cells, path, barcodes[:, 0], names, kinds)
    for view in views:
        view.remarks.append(f"named by {' and '.join(file.name for file in companions(path))}")
    return views


def _compressed(entries: Any) -> Any:
    """COO as CSR. Cell Ranger writes one cell after another, and then the entries need no copy."""
    rows = entries.row
    if (rows[1:] < rows[:-1]).any() or len(rows) > np.iinfo(rows.dtype).max:
        return entries.tocsr()
    numbers = np.arange(entries.shape[0] + 1, dtype=rows.dtype)
    starts = np.searchsorted(rows, numbers).astype(rows.dtype)
    matrix = scipy.sparse.csr_array((entries.data, entries.col, starts), entries.shape)
    matrix.sum_duplicates()
    return matrix


def read_hdf5(path: Path, options: Options) -> list[Variable]:
    import h5py

    datasets = {}

    def read(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset):
            is_text = h5py.check_string_dtype(node.dtype)
            datasets[name] = np.array(node.asstr("utf-8")[()], str) if is_text else node[()]

    with h5py.File(path) as file:
        file.visititems(read)
    groups = [name.removesuffix("/barcodes") for name in datasets if name.endswith("/barcodes")]
    if groups := [group for group in groups if f"{group}/indptr" in datasets]:
        return [view for group in groups for view in _cell_ranger_group(datasets, group, path)]
    return [Variable(name.replace("/", "."), each, path) for name, each in datasets.items()]


def by_feature_type(
    name: str, matrix: Any, path: Path, cells: Any, features: Any, kinds: np.ndarray | None
) -> list[Variable]:
    """A view for each type of feature, such as "Gene Expression" and "Antibody Capture"."""
    ids, features = list(map(str, cells)), np.array(features, str)
    parts = {name: (matrix, features)}
    if kinds is not None and len(distinct := dict.fromkeys(kinds.tolist())) > 1:
        parts = {kind: (matrix[:, kinds == kind], features[kinds == kind]) for kind in distinct}
    return [
        Variable(kind, part, path, "view", name, "yes", ids, columns=names.tolist())
        for kind, (part, names) in parts.items()
    ]


def _cell_ranger_group(datasets: dict[str, Any], group: str, path: Path) -> list[Variable]:
    """Version 3 and later have one group, "matrix". Version 2 has one for each genome."""
    part = {name.removeprefix(f"{group}/"): each for name, each in datasets.items()}
    entries = part["data"], part["indices"], part["indptr"]
    cells = scipy.sparse.csr_array(entries, tuple(part["shape"][::-1]))
    cells.check_format()
    names, kinds = part.get("features/name", part.get("gene_names")), "features/feature_type"
    name = path.stem if group == "matrix" else group
    return by_feature_type(name, cells, path, part["barcodes"], names, part.get(kinds))
