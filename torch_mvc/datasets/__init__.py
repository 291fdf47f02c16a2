"""Your own files, benchmark datasets by name, synthetic data, and views computed from images."""

from torch_mvc.datasets.dataset import Dataset
from torch_mvc.datasets.files.load import load_views
from torch_mvc.datasets.images import image_views
from torch_mvc.datasets.registry import dataset_names, load_dataset
from torch_mvc.datasets.synthetic import make_synthetic

__all__ = [
    "Dataset",
    "dataset_names",
    "image_views",
    "load_dataset",
    "load_views",
    "make_synthetic",
]
