"""MATLAB, NumPy and Matrix Market files."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from torch_mvc.datasets.files.names import stem_of
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.ten_x import companions, label_matrix
from torch_mvc.datasets.files.variable import Variable, unused


def read_matlab(path: Path, options: Options) -> list[Variable]:
    if scipy.io.matlab.matfile_version(path)[0] == 2:
        import mat73  # slow to import, as it brings HDF5

        contents = mat73.loadmat(path, verbose=False)
    else:
        contents = scipy.io.loadmat(path, spmatrix=True)
    contents = {name: value for name, value in contents.items() if not name.startswith("__")}
    variables = list(unpack("", contents, path))
    for variable in variables:
        variable.rows_are_samples = "unknown"
    return variables


def read_npy(path: Path, options: Options) -> list[Variable]:
    return [Variable(path.stem, np.load(path, allow_pickle=False), path)]


def read_npz(path: Path, options: Options) -> list[Variable]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive):
            return [Variable(path.stem, scipy.sparse.load_npz(path).tocsr(), path)]
        return [
            unused(name, path) if name in options.ignore else Variable(name, archive[name], path)
            for name in archive
        ]


def read_matrix_market(path: Path, options: Options) -> list[Variable]:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1, 0))
        is_ended = file.read() == b"\n" or path.suffix.lower() != ".mtx"
    # SciPy's parser can crash the process on a last line that was cut short.
    matrix = scipy.io.mmread(
        path if is_ended else io.BytesIO(path.read_bytes() + b"\n"), spmatrix=True
    )
    if companions(path):
        return label_matrix(matrix, path)
    matrix = matrix.tocsr() if scipy.sparse.issparse(matrix) else matrix
    return [Variable(stem_of(path), matrix, path, rows_are_samples="unknown")]


def unpack(name: str, value: Any, path: Path) -> Iterator[Variable]:
    """A struct's or dict's fields as struct.field, and a cell's or list's parts as cell{1}."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        # A field of an array of structs is a cell.
        value = {f: value[f].item() if value.size == 1 else value[f] for f in value.dtype.names}
    if isinstance(value, dict):
        for field, content in value.items():
            yield from unpack(f"{name}.{field}".lstrip("."), content, path)
    elif len(parts := _flattened(value)) == 1:
        yield Variable(name, parts[0], path)
    else:
        for number, part in enumerate(parts, 1):
            yield Variable(f"{name}{{{number}}}", part, path, parent=name)


def _flattened(value: Any) -> list[Any]:
    """The arrays in a cell at any depth. One number or string for each sample makes a vector."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.ravel("F"))
    if not isinstance(value, list | tuple):
        return [value if scipy.sparse.issparse(value) else np.asarray(value)]
    parts = [part for each in value for part in _flattened(each)]
    if parts and all(np.prod(part.shape) == 1 and not part.dtype.hasobject for part in parts):
        return [np.concatenate([part.ravel() for part in parts])]
    return parts
