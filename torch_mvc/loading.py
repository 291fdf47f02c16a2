"""Opening a saved model."""

import os
import warnings
from pathlib import Path
from typing import Any

import torch

import torch_mvc.baselines  # noqa: F401  (a file may hold one)
from torch_mvc.devices import choose_device
from torch_mvc.errors import InputError
from torch_mvc.methods.base import MultiViewClusterer
from torch_mvc.storage import read_state, to_device


def load(path: str | os.PathLike[str], device: str | torch.device | None = None) -> Any:
    """Open a model that `save` wrote. No code from the file is run.

    device: where to put it. By default its own `device`, or "auto" if that named a GPU.
    """
    name, state = read_state(Path(path))
    classes: list[Any] = [MultiViewClusterer]
    for known in classes:
        classes.extend(known.__subclasses__())
    method = next((known for known in classes if known.__name__ == name), None)
    if method is None:
        raise InputError(f"{path} holds a {name}. Import the module that defines it first.")
    if device is None:
        device = "auto" if str(state["device"]).startswith("cuda") else state["device"]
    target, notes = choose_device(device)
    for note in notes:
        warnings.warn(note, RuntimeWarning, stacklevel=2)
    model = method.__new__(method)
    vars(model).update(to_device(state, target), device=device)
    return model
