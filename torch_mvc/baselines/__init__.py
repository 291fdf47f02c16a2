"""The methods that multi-view papers compare against. Each needs every view of every sample."""

from torch_mvc.baselines.coregularised import CoRegSpectral
from torch_mvc.baselines.cotrained import CoTrainSpectral
from torch_mvc.baselines.kmeans import KMeans
from torch_mvc.baselines.mlan import MLAN
from torch_mvc.baselines.rmkmc import RMKMC
from torch_mvc.baselines.spectral import Spectral
from torch_mvc.baselines.swmc import SwMC

__all__ = ["MLAN", "RMKMC", "CoRegSpectral", "CoTrainSpectral", "KMeans", "Spectral", "SwMC"]
