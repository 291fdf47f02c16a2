"""The model file: a NumPy .npz archive of plain arrays, and a JSON header that says what they are.

The header has the format's version, the method's name, its parameters and its state. Among their
values, a JSON object stands for what JSON has no type for: {"array": key}, {"tensor": key},
{"sparse": [key of the indices, key of the values, shape]} or {"dict": [[key, value], ...]}.
"""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from torch_mvc.errors import InputError
from torch_mvc.methods.base.state import parameters_of, saved_state
from torch_mvc.output.atomic import replacing

FORMAT_VERSION = 4


def write_model(path: Path, model: Any) -> None:
    arrays: list[np.ndarray] = []
    header: dict[str, Any] = {"version": FORMAT_VERSION, "method": type(model).__name__}
    for part, values in (("parameters", parameters_of(model)), ("state", saved_state(model))):
        header[part] = {name: _encode(value, arrays) for name, value in values.items()}
    members: dict[str, Any] = {str(key): array for key, array in enumerate(arrays)}
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, torch_mvc=np.frombuffer(json.dumps(header).encode(), np.uint8), **members)


def read_model(path: Path) -> tuple[str, dict[str, Any]]:
    """The method's name and its attributes, with all tensors on the CPU."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            header = json.loads(archive["torch_mvc"].tobytes())
            if header["version"] <= FORMAT_VERSION:
                saved = header.get("parameters", {}) | header["state"]
                return header["method"], {name: _decode(v, archive) for name, v in saved.items()}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, EOFError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a torch_mvc model, or is damaged.") from error
    raise InputError(
        f"{path} has format version {header['version']}, but this release reads up to "
        f"{FORMAT_VERSION}. Upgrade torch_mvc."
    )


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """`value` for the header. Its arrays are added to `arrays`, whose positions are their keys."""

    def keep(array: np.ndarray) -> str:
        arrays.append(array)
        return str(len(arrays) - 1)

    match value:
        case np.generic():
            return value.item()
        case None | int() | float() | str():
            return value
        case list() | tuple():
            return [_encode(each, arrays) for each in value]
        case dict() if not any(isinstance(key, tuple | Tensor) for key in value):
            return {"dict": _encode(list(value.items()), arrays)}
        case Tensor(is_sparse=True):
            value = value.coalesce()
            parts = [keep(part.numpy(force=True)) for part in (value.indices(), value.values())]
            return {"sparse": [*parts, value.shape]}
        case Tensor():
            return {"tensor": keep(value.numpy(force=True))}
        case torch.device() | torch.dtype() | np.dtype() | type():
            return getattr(value, "__name__", str(value))
        case np.random.Generator() | np.random.RandomState():
            return None  # it has moved on since the fit, so it could not repeat it
    if np.asarray(value).dtype == object:
        raise InputError(f"A model file cannot hold {value!r}.")
    return {"array": keep(np.asarray(value))}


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
        case {"dict": list(items)}:
            return dict(_decode(items, archive))
        case dict():  # as format 1 has them
            return {name: _decode(each, archive) for name, each in value.items()}
    return value
