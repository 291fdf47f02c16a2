"""The model file: a NumPy .npz archive of plain arrays, and a JSON header that says what they are.

In the header, a JSON object stands for an array: {"array": key}, {"tensor": key}, or
{"sparse": [key of the indices, key of the values, shape]}.
"""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_mvc.atomic import replacing
from torch_mvc.errors import InputError

FORMAT_VERSION = 1


def write_state(path: Path, method: str, state: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}

    def keep(array: np.ndarray) -> str:
        arrays[key := str(len(arrays))] = array
        return key

    def encode(value: Any) -> Any:
        """What JSON has no type for."""
        if isinstance(value, Tensor) and value.is_sparse:
            value = value.coalesce()
            parts = [keep(part.numpy(force=True)) for part in (value.indices(), value.values())]
            return {"sparse": [*parts, value.shape]}
        if isinstance(value, Tensor):
            return {"tensor": keep(value.numpy(force=True))}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, torch.device | torch.dtype | np.dtype | type):
            return getattr(value, "__name__", str(value))
        if isinstance(value, np.random.Generator | np.random.RandomState):
            return None  # it has moved on since the fit, so it could not repeat it
        array = np.asarray(value)
        if array.dtype == object:
            raise InputError(f"A model file cannot hold {value!r}.")
        return {"array": keep(array)}

    header = {"version": FORMAT_VERSION, "method": method, "state": state}
    text = json.dumps(header, default=encode)
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, torch_mvc=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_state(path: Path) -> tuple[str, dict[str, Any]]:
    """The method's name and its attributes, with all tensors on the CPU."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            header = json.loads(archive["torch_mvc"].tobytes())
            if header["version"] <= FORMAT_VERSION:
                state = {name: _decode(value, archive) for name, value in header["state"].items()}
                return header["method"], state
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, EOFError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a torch_mvc model, or is damaged.") from error
    raise InputError(
        f"{path} has format version {header['version']}, but this release reads up to "
        f"{FORMAT_VERSION}. Upgrade torch_mvc."
    )


def to_device(value: Any, device: torch.device) -> Any:
    """Move every tensor within nested lists and dictionaries."""
    if isinstance(value, dict):
        return {name: to_device(each, device) for name, each in value.items()}
    if isinstance(value, list):
        return [to_device(each, device) for each in value]
    return value.to(device) if isinstance(value, Tensor) else value


def _decode(value: Any, archive: Any) -> Any:
    match value:
        case list():
            return [_decode(each, archive) for each in value]
        case {"array": key}:
            return archive[key]
        case {"tensor": key}:
            return torch.from_numpy(archive[key])
        case {"sparse": [indices, values, shape]}:
            parts = torch.from_numpy(archive[indices]), torch.from_numpy(archive[values])
            with torch.sparse.check_sparse_tensor_invariants():
                return torch.sparse_coo_tensor(*parts, shape, device="cpu", is_coalesced=True)
    return value
