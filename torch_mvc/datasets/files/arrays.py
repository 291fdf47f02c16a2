"""MATLAB, NumPy and Matrix Market files."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from torch_mvc.datasets.files.variable import Options, Variable


def read_matlab(path: Path, options: Options) -> list[Variable]:
    if scipy.io.matlab.matfile_version(path)[0] == 2:
        import mat73  # slow to import, as it brings HDF5

        contents = mat73.loadmat(path, verbose=False)
    else:
        contents = scipy.io.loadmat(path)
    contents = {name: value for name, value in contents.items() if not name.startswith("__")}
    pairs = _fields("", contents)
    return [Variable(name, value, path, rows_are_samples="unknown") for name, value in pairs]


def read_npy(path: Path, options: Options) -> list[Variable]:
    return [Variable(path.stem, np.load(path, allow_pickle=False), path)]


def read_npz(path: Path, options: Options) -> list[Variable]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive):
            return [Variable(path.stem, scipy.sparse.load_npz(path).tocsr(), path)]
        options.ignored.update(archive)
        names = [name for name in archive if name not in options.ignore]
        return [Variable(name, archive[name], path) for name in names]


def read_matrix_market(path: Path, options: Options) -> list[Variable]:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1, 0))
        is_ended = file.read() == b"\n"
    # SciPy's parser can crash the process on a last line that was cut short.
    matrix = scipy.io.mmread(path if is_ended else io.BytesIO(path.read_bytes() + b"\n"))
    matrix = matrix.tocsr() if scipy.sparse.issparse(matrix) else matrix
    return [Variable(path.stem, matrix, path, rows_are_samples="unknown")]


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A struct's fields as variables of their own, named struct.field."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        # A field of an array of structs is a cell.
        value = {f: value[f].item() if value.size == 1 else value[f] for f in value.dtype.names}
    if isinstance(value, dict):
        for field, content in value.items():
            yield from _fields(f"{name}.{field}".lstrip("."), content)
    else:
        yield name, _simplified(value)


def _simplified(value: Any) -> Any:
    """A cell as a flat list, or as a vector if it holds one number or string per sample."""
    if scipy.sparse.issparse(value):
        return value
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = list(value.ravel("F"))
    if not isinstance(value, list):
        return np.asarray(value)
    parts = [_simplified(each) for each in value]
    parts = [each for part in parts for each in (part if isinstance(part, list) else [part])]
    if parts and all(
        isinstance(part, np.ndarray) and part.size == 1 and not part.dtype.hasobject
        for part in parts
    ):
        return np.concatenate([part.ravel() for part in parts])
    return parts[0] if len(parts) == 1 and isinstance(value[0], list) else parts
