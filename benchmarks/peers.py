"""Other libraries' clusterers, as functions of dense, unit-length views and k.

mvlearn and imml pin old libraries or need many, so install them by hand:

    pip install --no-deps mvlearn imml snfpy && pip install seaborn networkx control cvxpy
"""

import numpy as np
import pandas as pd
import scipy.sparse
import sklearn.metrics.cluster
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import normalize


def prepared(views):
    """What the peers get. This is not part of their time."""
    return [
        normalize(v.toarray() if scipy.sparse.issparse(v) else np.asarray(v, float)) for v in views
    ]


def filled(views):
    """Dense views in which every gap has its column's mean."""
    dense = (
        v.toarray() if scipy.sparse.issparse(v) else pd.get_dummies(pd.DataFrame(v)) for v in views
    )
    return [SimpleImputer().fit_transform(np.asarray(view, float)) for view in dense]


def kmeans(views, n_clusters):
    return KMeans(n_clusters, n_init=10, random_state=0).fit_predict(np.hstack(views))


def spectral(views, n_clusters):
    model = SpectralClustering(n_clusters, affinity="nearest_neighbors", random_state=0)
    return model.fit_predict(np.hstack(views))


def coregularised(views, n_clusters, seed=0):
    from mvlearn.cluster import MultiviewCoRegSpectralClustering

    return MultiviewCoRegSpectralClustering(n_clusters, random_state=seed).fit_predict(views)


def cotrained(views, n_clusters, seed=0):
    from mvlearn.cluster import MultiviewSpectralClustering

    return MultiviewSpectralClustering(n_clusters, random_state=seed).fit_predict(views)


def nemo(views, n_clusters):
    # imml imports this name for another method, and scikit-learn 1.10 no longer has it.
    vars(sklearn.metrics.cluster).setdefault("entropy", None)
    from imml.cluster import NEMO

    return NEMO(n_clusters=n_clusters, random_state=0).fit_predict(views)
