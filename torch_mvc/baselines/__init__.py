"""The methods that multi-view papers compare against. Each needs every view of every sample."""

from torch_mvc.baselines.coregularised import CoRegSpectral
from torch_mvc.baselines.cotrained import CoTrainSpectral
from torch_mvc.baselines.fmr import FMR
from torch_mvc.baselines.gmc import GMC
from torch_mvc.baselines.kmeans import KMeans
from torch_mvc.baselines.lmsc import LMSC
from torch_mvc.baselines.lmvsc import LMVSC
from torch_mvc.baselines.min_disagreement import MinDisagreement
from torch_mvc.baselines.mlan import MLAN
from torch_mvc.baselines.mvgl import MVGL
from torch_mvc.baselines.opmc import OPMC
from torch_mvc.baselines.rmkmc import RMKMC
from torch_mvc.baselines.rmsc import RMSC
from torch_mvc.baselines.spectral import Spectral
from torch_mvc.baselines.swmc import SwMC
from torch_mvc.baselines.tsvd_msc import TSVDMSC
from torch_mvc.baselines.tw_co_kmeans import TWCoKMeans

__all__ = [
    "FMR",
    "GMC",
    "LMSC",
    "LMVSC",
    "MLAN",
    "MVGL",
    "OPMC",
    "RMKMC",
    "RMSC",
    "TSVDMSC",
    "CoRegSpectral",
    "CoTrainSpectral",
    "KMeans",
    "MinDisagreement",
    "Spectral",
    "SwMC",
    "TWCoKMeans",
]
