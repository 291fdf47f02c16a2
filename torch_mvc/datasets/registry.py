"""Datasets by name. data/benchmarks.toml says where each file is and what it holds."""

import copy
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from torch_mvc.datasets.dataset import Dataset, select_views
from torch_mvc.datasets.download import Source, fetch
from torch_mvc.datasets.fashion import load_fashion
from torch_mvc.datasets.files.load import load_views
from torch_mvc.datasets.images import IMAGE_VIEW_NAMES, image_views
from torch_mvc.datasets.synthetic import make_synthetic
from torch_mvc.errors import InputError

DATA = Path(__file__).parent / "data"
SUITE = (
    *("orl", "yale", "msrc", "3sources", "bbcsport", "bbcsport_seg"),
    *("webkb", "reuters", "ngs", "event8", "leaves100", "handwritten"),
)
ORL_CREDIT = "The ORL Database of Faces, AT&T Laboratories Cambridge"


@dataclass(frozen=True)
class Benchmark:
    """A public file and what it must hold.

    widths: features in each of the file's views. image_side: set if its one view is raw images.
    default_views: the views that are used unless others are asked for.
    """

    source: Source
    n_samples: int
    widths: list[int]
    n_classes: int
    credit: str
    image_side: int | None = None
    default_views: list[int] | None = None
    view_names: list[str] | None = None  # where it is known what each view holds


@cache
def benchmarks() -> dict[str, Benchmark]:
    entries = tomllib.loads((DATA / "benchmarks.toml").read_text(encoding="utf-8"))
    return {
        name: Benchmark(**entry | {"source": Source(**entry["source"])})
        for name, entry in entries.items()
    }


def dataset_names() -> list[str]:
    """Every name that `load_dataset` takes."""
    return sorted(["fashion", "orl", "synthetic", *benchmarks()])


def load_dataset(name: str, views: Sequence[int] | None = None, **options: Any) -> Dataset:
    """Load a dataset by name, downloading its file on first use. Labels count from 0.

    views: which views to keep, counted from 0. By default all, or for "reuters" the first three.
    options: for "synthetic" only, the arguments of `make_synthetic`.
    """
    if name not in dataset_names():
        raise InputError(f"Unknown dataset {name!r}. Choose from {', '.join(dataset_names())}.")
    for option in options:
        if name != "synthetic" or option not in signature(make_synthetic).parameters:
            raise InputError(f"Dataset {name!r} has no option {option!r}.")
    if name == "synthetic":
        return select_views(make_synthetic(**options), views)
    if name == "fashion":
        return select_views(load_fashion(), views)
    if name == "orl":
        return select_views(copy.deepcopy(_orl()), views)
    benchmark = benchmarks()[name]
    return select_views(_read(name, benchmark), benchmark.default_views if views is None else views)


@cache
def _orl() -> Dataset:
    """Its features take longer than most fits, and a table asks for them in each cell."""
    with np.load(DATA / "orl_faces.npz") as faces:
        features, labels = image_views(faces["images"]), faces["labels"]
    return Dataset("orl", features, list(IMAGE_VIEW_NAMES), labels, ORL_CREDIT)


def _read(name: str, benchmark: Benchmark) -> Dataset:
    path, n_samples = fetch(benchmark.source), benchmark.n_samples
    data = load_views(path, verbose=False)
    views, labels = data.views, data.labels
    found = [view.shape for view in views], 0 if labels is None else len(labels), data.n_classes
    expected = [(n_samples, width) for width in benchmark.widths], n_samples, benchmark.n_classes
    if found != expected:
        contents = "views {}, {} labels and {} classes"
        raise InputError(
            f"{path} should hold {contents.format(*expected)}, but has {contents.format(*found)}."
        )
    if side := benchmark.image_side:
        images = views[0].reshape(n_samples, side, side).transpose(0, 2, 1)  # MATLAB's pixel order
        return Dataset(name, image_views(images), list(IMAGE_VIEW_NAMES), labels, benchmark.credit)
    names = benchmark.view_names or [f"view{v}" for v in range(len(views))]
    return Dataset(name, views, list(names), labels, benchmark.credit)
