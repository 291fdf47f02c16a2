"""What users pass to a fit, checked once and turned into torch objects."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from torch_mvc.errors import InputError, check_choice, check_integer
from torch_mvc.ops.samples import Samples
from torch_mvc.ops.sparse import coo_matrix, sparse_if_faster

Views = Sequence[Any] | Mapping[str, Any]
"""One (n_samples, n_features) array per view: NumPy, torch, SciPy sparse or pandas."""

RandomState = int | np.random.Generator | np.random.RandomState | None


def as_dtype(dtype: object) -> torch.dtype:
    """float32 or float64, given by name or as a torch or NumPy type."""
    name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    if name not in ("float32", "float64"):
        raise InputError(f"dtype must be 'float32' or 'float64', not {dtype!r}.")
    return getattr(torch, name)


def as_generator(random_state: RandomState) -> torch.Generator:
    """A private generator. It lives on the CPU, so a seed means the same on every device."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        random_state = int.from_bytes(random_state.bytes(8))
    elif random_state is not None:
        check_integer("random_state", random_state, minimum=0)
    seed = np.random.SeedSequence(random_state).generate_state(1)[0]
    return torch.Generator().manual_seed(int(seed))


def as_samples(
    views: Sequence[Any],
    device: torch.device,
    present: Any = None,
    widths: list[int] | None = None,
    names: list[str] | None = None,
) -> Samples:
    """Floating-point matrices of equal length on `device`, dense or coalesced COO.

    They may share memory with `views`, so nothing downstream writes to them. A single missing
    value stays NaN.

    present: (n_samples, n_views), false where a sample lacks a view. So does a row of NaN.
    widths: the features that each view must have. With them, a view may be None.
    names: what messages call the views.
    """
    titles = names or list(map(str, range(len(views))))
    given = {
        v: as_tensor(view, f"View {titles[v]}", device)
        for v, view in enumerate(views)
        if view is not None or not widths
    }
    if not given:
        raise InputError("views is empty: at least one view is needed.")
    n_samples, *others = {len(tensor) for tensor in given.values()}
    if others:
        shapes = ", ".join(f"view {titles[v]} is {len(t)} x {t.shape[1]}" for v, t in given.items())
        raise InputError(f"Views differ in length, and each needs one row per sample: {shapes}.")

    mask = as_mask(present, (n_samples, len(views)), device)
    for v, width in enumerate(widths or []):
        if v not in given:
            nothing = torch.empty(2, 0, dtype=torch.int64, device=device)
            given[v] = coo_matrix(nothing, nothing[0].float(), (n_samples, width))
            mask[:, v] = False
        if given[v].shape[1] != width:
            raise InputError(
                f"View {titles[v]} has {given[v].shape[1]} features, "
                f"but the model was fitted on {width}."
            )
    tensors = [_drop_missing_(given[v], mask[:, v], f"View {titles[v]}") for v in range(len(views))]
    if lacking := (~mask.any(1)).nonzero()[:, 0].tolist():
        raise InputError(f"Row {lacking[0]} (counted from 0) is missing from every view.")
    return Samples([sparse_if_faster(tensor) for tensor in tensors], mask)


def select_views(samples: Samples, view: int | str | None) -> Samples:
    """Apply a `view` parameter: all views for None, one by its index, or all as one."""
    check_choice("view", view, None, "concatenated", *range(len(samples.views)))
    if view is None:
        return samples
    if view == "concatenated":
        return samples.concatenated()
    present = samples.present[:, int(view)]
    if lacking := (~present).nonzero()[:, 0].tolist():
        raise InputError(
            f"Row {lacking[0]} (counted from 0) lacks view {view}, the only one in use."
        )
    return Samples([samples.views[int(view)]], present[:, None])


def like_views(result: Tensor, views: Views) -> np.ndarray | Tensor:
    """A NumPy array, or a tensor on the views' device if they all are tensors."""
    listed = list(views.values()) if isinstance(views, Mapping) else views
    given = [view for view in listed if view is not None] if isinstance(listed, Sequence) else []
    if given and all(isinstance(view, Tensor) for view in given):
        return result.to(given[0].device)
    return result.cpu().numpy()


def as_mask(present: Any, shape: tuple[int, int], device: torch.device) -> Tensor:
    if present is None:
        return torch.ones(shape, dtype=torch.bool, device=device)
    mask = _as_array(present.cpu() if isinstance(present, Tensor) else present, "present")
    if mask.shape != shape or not np.isin(mask, (0, 1)).all():
        raise InputError(
            f"present must hold true or false for each sample and view, in the shape {shape}; "
            f"it has shape {mask.shape}."
        )
    return torch.from_numpy(mask != 0).to(device)


def as_tensor(view: Any, name: str, device: torch.device) -> Tensor:
    if not isinstance(view, Tensor) and not scipy.sparse.issparse(view):
        view = _as_array(view, name)
    if view.ndim != 2 or 0 in view.shape:
        raise InputError(
            f"{name} must be a non-empty (n_samples, n_features) matrix, "
            f"but has shape {tuple(view.shape)}."
        )
    if "complex" in str(view.dtype):
        raise InputError(f"{name} holds complex numbers.")

    if scipy.sparse.issparse(view):
        entries = view.tocsr().astype(float)  # a copy, which the next line may reorder
        entries.sum_duplicates()
        indices = torch.from_numpy(np.stack(entries.tocoo().coords).astype(np.int64))
        view = coo_matrix(indices, torch.from_numpy(entries.data), view.shape, is_coalesced=True)
    elif isinstance(view, np.ndarray):
        view = _from_numpy(view)
    tensor = view.detach().to(device)
    if tensor.dtype not in (torch.float32, torch.float64):  # float32 would round a large integer
        tensor = tensor.float() if tensor.itemsize < 4 else tensor.double()
    if tensor.layout != torch.strided:
        tensor = tensor.to_sparse_coo().coalesce()
    return tensor


def _as_array(view: Any, name: str) -> np.ndarray:
    try:
        array = np.asarray(view)
        if np.ma.is_masked(view):
            return np.where(view.mask, np.nan, array)
        return array if array.dtype.kind in "biufc" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a matrix of numbers: {error}") from error


def _from_numpy(array: np.ndarray) -> Tensor:
    """Share the array's memory where torch can, and copy it otherwise."""
    is_narrow = array.itemsize < 4 or (array.itemsize == 4 and array.dtype.kind == "f")
    dtype = np.float32 if is_narrow else np.float64  # float32 would round a large int32
    shareable = array.flags.c_contiguous or array.flags.f_contiguous
    if not shareable or min(array.strides) < 0:
        return torch.from_numpy(np.array(array, dtype=dtype))
    with warnings.catch_warnings():  # a memory map is read-only, and no fit writes to its input
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(array.astype(dtype, copy=False))


def _drop_missing_(view: Tensor, present: Tensor, name: str) -> Tensor:
    """Clear `present` for rows of NaN, and return the view with zeros for the missing samples."""
    values = view.values() if view.is_sparse else view
    if values.sum().isfinite() & present.all():  # a sum that overflows goes the long way
        return view
    if view.is_sparse:
        rows, nan = view.indices()[0], values.isnan()
        has_nan, has_number = (rows[each].bincount(minlength=len(view)) > 0 for each in (nan, ~nan))
        present &= has_number | ~has_nan
        kept = present[rows]
        view = coo_matrix(view.indices()[:, kept], values[kept], view.shape, is_coalesced=True)
    else:
        present &= ~view.isnan().all(1)
        view = view.where(present[:, None], 0)

    values = view.values() if view.is_sparse else view
    if values.isinf().any():
        position = values.isinf().nonzero()[0]
        row, column = (view.indices()[:, position[0]] if view.is_sparse else position).tolist()
        raise InputError(f"{name} has infinity in row {row}, column {column} (counted from 0).")
    return view
