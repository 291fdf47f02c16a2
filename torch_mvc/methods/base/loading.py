"""Opening a saved model."""

import os
import warnings
from pathlib import Path
from typing import Any

import torch

from torch_mvc.errors import InputError
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.methods.base.devices import choose_device
from torch_mvc.methods.base.model_file import read_model
from torch_mvc.methods.base.state import restore


def load(path: str | os.PathLike[str], device: str | torch.device | None = None) -> Any:
    """Open a model that `save` wrote. No code from the file is run.

    device: where to put it. By default its own `device`, or "auto" if that named a GPU.
    """
    name, attributes = read_model(Path(path))
    classes: list[Any] = [MultiViewClusterer]
    for known in classes:  # the list grows until it has every descendant
        classes.extend(known.__subclasses__())
    method = next((known for known in classes if known.__name__ == name), None)
    if method is None:
        raise InputError(f"{path} holds a {name}. Import the module that defines it first.")
    if device is None:
        device = "auto" if str(attributes["device"]).startswith("cuda") else attributes["device"]
    target, notes = choose_device(device)
    for note in notes:
        warnings.warn(note, RuntimeWarning, stacklevel=2)
    model = method.__new__(method)
    restore(model, _to_device(attributes, target) | {"device": device})
    return model


def _to_device(value: Any, device: torch.device) -> Any:
    """Move every tensor within nested lists and dictionaries."""
    if isinstance(value, dict):
        return {name: _to_device(each, device) for name, each in value.items()}
    if isinstance(value, list):
        return [_to_device(each, device) for each in value]
    return value.to(device) if isinstance(value, torch.Tensor) else value
