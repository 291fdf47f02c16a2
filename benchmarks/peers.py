"""Other libraries' clusterers, as functions of dense, unit-length views and k.

mvlearn and imml pin old libraries or need many, so install them by hand:

    pip install --no-deps mvlearn imml snfpy && pip install seaborn networkx control cvxpy
"""

import numpy as np
import scipy.sparse
from sklearn.preprocessing import normalize


def prepared(views):
    """What the peers get. This is not part of their time."""
    return [
        normalize(v.toarray() if scipy.sparse.issparse(v) else np.asarray(v, float)) for v in views
    ]


def coregularised(views, n_clusters):
    from mvlearn.cluster import MultiviewCoRegSpectralClustering

    return MultiviewCoRegSpectralClustering(n_clusters, random_state=0).fit_predict(views)


def nemo(views, n_clusters):
    from imml.cluster import NEMO

    return NEMO(n_clusters=n_clusters, random_state=0).fit_predict(views)
