"""AnnData and MuData files."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from torch_mvc.datasets.files.columns import Table, split_columns
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.ten_x import by_feature_type
from torch_mvc.datasets.files.variable import Variable, unused


def read_anndata(path: Path, options: Options) -> list[Variable]:
    import anndata

    with warnings.catch_warnings(action="ignore"):  # of names that repeat, which we check ourselves
        data = anndata.read_h5ad(path)
    return _matrices(data, path.stem, "", path) + _annotations(data.obs, "", path, options)


def read_mudata(path: Path, options: Options) -> list[Variable]:
    import mudata

    with warnings.catch_warnings(action="ignore"):
        data = mudata.read_h5mu(path)
    variables = []
    for name, modality in data.mod.items():
        variables += _matrices(modality, name, f"{name}:", path)
        variables += _annotations(modality.obs, f"{name}:", path, options)
    copied = [v.name for v in variables]  # MuData may repeat the modalities' columns
    variables += _annotations(data.obs.drop(columns=copied, errors="ignore"), "", path, options)
    entries = {name: each for name, each in data.obsm.items() if name not in data.mod}
    return variables + _on_request(entries, data.obs_names, "", path)


def _matrices(data: Any, name: str, prefix: str, path: Path) -> list[Variable]:
    """X is the view. The layers and obsm are most often made from it, and are views on request."""
    layers = {name: each for name, each in data.layers.items() if name is not None}
    variables = _on_request({**layers, **data.obsm}, data.obs_names, prefix, path)
    for layer in variables[: len(layers)]:
        layer.columns = list(data.var_names)
    if data.X is None or not data.n_vars:
        for variable in variables:
            variable.role = "view"
    else:
        kinds = data.var["feature_types"].to_numpy(str) if "feature_types" in data.var else None
        views = by_feature_type(name, data.X, path, data.obs_names, data.var_names, kinds)
        for view in views:
            view.parent = "X"
        variables = views + variables
    others = [*data.obsp, *(["raw"] if data.raw is not None else [])]
    return variables + [unused(prefix + name, path) for name in others]


def _on_request(entries: dict[str, Any], cells: Any, prefix: str, path: Path) -> list[Variable]:
    ids = list(map(str, cells))
    arrays = {k: v if scipy.sparse.issparse(v) else np.asarray(v) for k, v in entries.items()}
    return [Variable(prefix + k, v, path, "unused", "", "yes", ids) for k, v in arrays.items()]


def _annotations(obs: Any, prefix: str, path: Path, options: Options) -> list[Variable]:
    table = Table.of_frame(f"{prefix}obs", obs.add_prefix(prefix).rename_axis("obs_names"), path)
    return split_columns(table, options) if len(obs.columns) else []
