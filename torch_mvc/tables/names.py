"""What a paper calls the methods, the datasets and their settings."""

from pathlib import Path

from torch_mvc.tables.cells import FILE_ORDER, Cell, Key, Settings, described, short_name
from torch_mvc.tables.formats import Name

METHODS = {
    "auto": "AutoMVC",
    "coreg": "Co-Reg",
    "cotrain": "Co-Training",
    "dimcles": "DiMCLES",
    "dwmvc": "DWMVC",
    "fmr": "FMR",
    "gmc": "GMC",
    "ib": "IB",
    "ib_concat": "IB, concatenated",
    "kmeans": "k-means",
    "kmeans_pca": "PCA + k-means",
    "lmsc": "LMSC",
    "lmvsc": "LMVSC",
    "mcles": "MCLES",
    "mfib": "MfIB",
    "min_disagreement": "Min-Disagreement",
    "mlan": "MLAN",
    "mvgl": "MVGL",
    "opmc": "OPMC",
    "rmkmc": "RMKMC",
    "rmsc": "RMSC",
    "spectral": "Spectral",
    "spectral_pca": "PCA + spectral",
    "subspace_fusion": "Subspace fusion",
    "swmc": "SwMC",
    "tsvd_msc": "t-SVD-MSC",
    "tw_co_kmeans": "TW-Co-k-means",
}
DATASETS = {
    "3sources": "3Sources",
    "bbcsport": "BBCSport",
    "bbcsport_seg": "BBCSport-4",
    "caltech101_7": "Caltech101-7",
    "ccv": "CCV",
    "coil20": "COIL-20",
    "event8": "Event-8",
    "fashion": "Fashion-MNIST",
    "handwritten": "Handwritten",
    "leaves100": "100Leaves",
    "msrc": "MSRC-v1",
    "ngs": "NGs",
    "orl": "ORL",
    "orl_mtv": "ORL (published features)",
    "reuters": "Reuters",
    "scene15": "Scene-15",
    "synthetic": "Synthetic",
    "webkb": "WebKB",
    "yale": "Yale",
    "yale_mtv": "Yale (published features)",
}
SYMBOLS = {"alpha": "α", "beta": "β", "gamma": "γ"}


def method_name(key: Key, cell: Cell) -> Name:
    proper = cell.name or METHODS.get(key.method, key.method)
    return Name(key.label, _with_settings(str(proper), key.settings))


def dataset_name(key: Key, others: set[str]) -> Name:
    """A file goes by its stem, unless one of the `others` has the same."""
    stem = Path(key.dataset).stem
    is_clear = stem and sum(Path(other).stem == stem for other in others | {key.dataset}) == 1
    proper = DATASETS.get(key.dataset, stem if is_clear else key.dataset)
    return Name(described(key.dataset, key.conditions), _with_settings(proper, key.conditions))


def in_words(settings: Settings) -> str:
    return ", ".join(map(_in_words, settings))


def _with_settings(name: str, settings: Settings) -> str:
    return f"{name} ({in_words(settings)})" if settings else name


def _in_words(setting: tuple[str, str]) -> str:
    if setting == FILE_ORDER:
        return "rows in file order"
    name, value = short_name(setting[0]), setting[1]
    if (name, value) == ("view", "best*"):
        return "best view*"
    return f"{SYMBOLS.get(name, name.replace('_', ' '))} = {value}"
