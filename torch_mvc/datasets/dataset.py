"""The container that every loader returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Several descriptions of the same samples.

    views: one (n_samples, n_features) array per view.
    labels: (n_samples,) true classes, or None.
    """

    name: str
    views: list[Any]
    view_names: list[str]
    labels: np.ndarray | None = None
    credit: str = ""

    @property
    def n_samples(self) -> int:
        return self.views[0].shape[0]

    @property
    def n_classes(self) -> int | None:
        return None if self.labels is None else len(np.unique(self.labels))

    def __repr__(self) -> str:
        pairs = zip(self.view_names, self.views, strict=True)
        views = ", ".join(f"{name} ({view.shape[1]})" for name, view in pairs)
        classes = "no labels" if self.labels is None else f"{self.n_classes} classes"
        return f"{self.name}: {self.n_samples} samples, {classes}; views {views}"
