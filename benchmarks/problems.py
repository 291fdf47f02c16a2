"""The labelled datasets on which AutoMVC is measured, with their rows shuffled.

Those that the package does not download are read from the folders in TORCH_MVC_FORMATS,
TORCH_MVC_OMICS and TORCH_MVC_MORE, and passed over without them.
docs/auto.md names their sources.
"""

import gzip
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn import datasets

from torch_mvc.datasets import Dataset, load_dataset, load_views
from torch_mvc.datasets.registry import SUITE

SKEWED = ("bbcsport", "reuters", "ngs", "event8", "handwritten", "scene15", "coil20")
ACC_OMICS = ["RNASeq2GeneNorm", "miRNASeqGene", "gistict", "RPPAArray"]
OMICS = {
    "breast": {},
    "acc": {"id_pattern": "TCGA-..-....", "labels": "COC", "views": ACC_OMICS},
    "scmt": {},
    "snare": {"labels": "SNAREseq_rna_types"},
    "pbmc10k": {},
}
PENGUINS = {"categorical": ["island"], "annotations": ["year"]}
FILES = {name: ("TORCH_MVC_OMICS", name, options) for name, options in OMICS.items()} | {
    "penguins": ("TORCH_MVC_OMICS", "penguins", PENGUINS),
    "bbc": ("TORCH_MVC_FORMATS", "sparse_columns.mat", {}),
    "cora": ("TORCH_MVC_FORMATS", "named_mixed_orientation.mat", {}),
    "nutrimouse": ("TORCH_MVC_FORMATS", "nutrimouse_csv", {"labels": "diet"}),
    "mosi": ("TORCH_MVC_FORMATS", "mosi_npy", {}),
    "kernels": ("TORCH_MVC_FORMATS", "v73_kernel_stack.mat", {}),
    "partial": ("TORCH_MVC_FORMATS", "missing_indicator.mat", {}),
    "pbmc68k": ("TORCH_MVC_MORE", "10x_pbmc68k_reduced.h5ad", {"labels": "bulk_labels"}),
    "fashion": ("TORCH_MVC_MORE", "t10k-{}-ubyte.gz", {}),
}
BUNDLED = ("digits", "wine", "breast_cancer", "iris")  # with scikit-learn; cut into two views
LATER = ("bbc", "cora", "nutrimouse", "mosi", "ccv", "penguins", *BUNDLED[:3])
HELD_OUT = ("fashion", "iris", "kernels", "partial", "pbmc68k")
TABLES = (*OMICS, "nutrimouse", "mosi", "penguins", "pbmc68k", *BUNDLED)
GROUPS = {
    "suite": list(SUITE),
    "skewed": [f"{name}~" for name in SKEWED],
    "omics": list(OMICS),
    "other design": ["scene15", "coil20", *(f"{n}~" for n in SUITE if n not in SKEWED)],
    "later": list(LATER),
    "later, thinned": [f"{name}~" for name in LATER if name != "nutrimouse"],
    "held out": list(HELD_OUT),
    "held out, thinned": [f"{name}~" for name in HELD_OUT],
}


def available(group):
    """The datasets of a group that are at hand. A name that ends in ~ is thinned."""
    absent = {name for name, (variable, _, _) in FILES.items() if variable not in os.environ}
    return [name for name in GROUPS[group] if name.rstrip("~") not in absent]


def problem(name, seed=0):
    data, rng = _load(name.rstrip("~")), np.random.default_rng(seed)
    rows = thinned(data.labels, rng) if name.endswith("~") else np.arange(data.n_samples)
    rows = rng.permutation(rows)
    views = [
        view.iloc[rows].reset_index(drop=True) if hasattr(view, "iloc") else _by_rows(view)[rows]
        for view in data.views
    ]
    return replace(data, name=name.rstrip("~"), views=views, labels=data.labels[rows])


def thinned(labels, rng):
    """Class i of k keeps a random share 0.1^(i/(k−1)) of its samples, and at least 5."""
    k, kept = labels.max() + 1, []
    for i in range(k):
        rows = rng.permutation(np.flatnonzero(labels == i))
        kept.append(rows[: max(round(len(rows) * 0.1 ** (i / (k - 1))), 5)])
    return np.concatenate(kept)


def _load(name):
    if name in FILES:
        variable, file, options = FILES[name]
        path = Path(os.environ[variable]) / file
        return _fashion(path) if name == "fashion" else load_views(path, verbose=False, **options)
    if name in BUNDLED:
        features, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
        return Dataset(name, np.array_split(features, 2, 1), ["first", "second"], labels)
    return load_dataset(name)


def _fashion(pattern):
    """The first 3,000 test images, as pixels and as row and column sums."""
    images, labels = (
        np.frombuffer(gzip.decompress(Path(str(pattern).format(part)).read_bytes())[header:], "u1")
        for part, header in (("images-idx3", 16), ("labels-idx1", 8))
    )
    images = images.reshape(-1, 28, 28)[:3000] / 255
    views = [images.reshape(3000, -1), np.hstack([images.sum(1), images.sum(2)])]
    return Dataset("fashion", views, ["pixels", "profiles"], labels[:3000].astype(int))


def _by_rows(view):
    return view.tocsr() if hasattr(view, "tocsr") else view
