"""The container that every loader returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from torch_mvc.datasets.images import IMAGE_VIEW_NAMES, SIDE
from torch_mvc.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Several descriptions of the same samples.

    views: one (n_samples, n_features) array per view. A sample that lacks one has a row of NaN.
    labels: (n_samples,) true classes from 0, or None. If some samples have no label, it is a
        masked array, with -1 under the mask. class_names: what a file called the classes.
    ids: (n_samples,) text that names each sample, or None.
    feature_names: for each view of a file, its table's header or None.
    notes: how the files were read.
    annotations: a pandas table of what else the files say of each sample, or None.
    """

    name: str
    views: list[Any]
    view_names: list[str]
    labels: np.ndarray | None = None
    credit: str = ""
    ids: np.ndarray | None = None
    class_names: list[str] | None = None
    feature_names: list[list[str] | None] | None = None
    notes: list[str] = field(default_factory=list)
    annotations: Any = None

    @property
    def n_samples(self) -> int:
        return self.views[0].shape[0]

    @property
    def n_classes(self) -> int | None:
        return None if self.labels is None else len(np.unique(np.ma.compressed(self.labels)))

    def __repr__(self) -> str:
        pairs = zip(self.view_names, self.views, strict=True)
        views = ", ".join(f"{name} ({view.shape[1]})" for name, view in pairs)
        classes = "no labels" if self.labels is None else f"{self.n_classes} classes"
        return f"{self.name}: {self.n_samples} samples, {classes}; views {views}"

    def named_views(self) -> list[Any]:
        """`views`, but as pandas tables where they had a header, whose names a model checks."""
        if not any(self.feature_names or []):
            return self.views
        import pandas as pd  # slow to import

        pairs = zip(self.views, self.feature_names or [], strict=True)
        return [
            pd.DataFrame(v, columns=names, copy=False) if names and isinstance(v, np.ndarray) else v
            for v, names in pairs
        ]

    def images(self) -> np.ndarray:
        """(n_samples, 64, 64), where the views were computed from images."""
        for name, view in zip(self.view_names, self.views, strict=True):
            if name.endswith(IMAGE_VIEW_NAMES[0]) and view.shape[1] == SIDE * SIDE:
                return view.reshape(-1, SIDE, SIDE)
        raise InputError(f"{self.name} has no images.")

    def summary(self) -> str:
        return "\n  ".join([repr(self), *self.notes])


def select_views(data: Dataset, views: Sequence[Any] | None) -> Dataset:
    """Keep the views at these positions, or all for None."""
    if views is None:
        return data
    available = range(len(data.views))
    if np.ndim(views) != 1 or not len(views) or any(v not in available for v in views):
        raise InputError(
            f"views must be a list of numbers from 0 to {available[-1]} for {data.name}, "
            f"not {views!r}."
        )
    chosen = [available.index(v) for v in views]
    return replace(
        data,
        views=[data.views[v] for v in chosen],
        view_names=[data.view_names[v] for v in chosen],
        feature_names=data.feature_names and [data.feature_names[v] for v in chosen],
    )
