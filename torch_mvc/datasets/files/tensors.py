"""PyTorch and safetensors files."""

import pickle
import warnings
from pathlib import Path
from typing import Any

import scipy.sparse
import torch

from torch_mvc.datasets.files.arrays import unpack
from torch_mvc.datasets.files.options import Options
from torch_mvc.datasets.files.variable import Variable
from torch_mvc.errors import InputError


def read_torch(path: Path, options: Options) -> list[Variable]:
    try:
        # Unchecked, a damaged sparse tensor would read outside its memory.
        with torch.sparse.check_sparse_tensor_invariants(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Validating sparse tensor invariants")
            contents = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:  # torch's own message advises the unsafe way
        raise InputError(
            f"{path} is damaged, or holds objects that could run code when they are opened. "
            "Save only tensors, or lists and dicts of them."
        ) from error
    return list(unpack("" if isinstance(contents, dict) else path.stem, _arrays(contents), path))


def read_safetensors(path: Path, options: Options) -> list[Variable]:
    from safetensors.torch import load_file

    return list(unpack("", _arrays(load_file(path)), path))


def _arrays(value: Any) -> Any:
    """The same nesting, with NumPy arrays and SciPy sparse matrices in place of tensors."""
    if isinstance(value, dict):
        return {name: _arrays(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_arrays(each) for each in value]
    if not isinstance(value, torch.Tensor):
        return value
    if value.is_floating_point() and value.itemsize < 4:  # NumPy has no bfloat16
        value = value.float()
    if value.layout == torch.strided:
        return value.numpy(force=True)
    entries = value.detach().to_sparse_coo().coalesce()
    return scipy.sparse.csr_array(
        (entries.values().numpy(), entries.indices().numpy()), value.shape
    )
