"""Subspace fusion as the paper writes it: samples in columns, one dense QP per sample.

`allowed[j, i]` says whether sample j may take part in sample i's column.
"""

import numpy as np
from scipy.spatial.distance import cdist

from tests.reference.dimcles import laplacian, simplex_qp, unit_columns, update_embedding


def scaled(views):
    """(n_samples, n_features) views as unit columns, with a total variance of 1."""
    Xs = [unit_columns(np.asarray(view, dtype=float).T) for view in views]
    return [X / np.sqrt(X.var(1).sum()) for X in Xs]


def candidates(Xs, n_neighbors):
    distances = cdist(np.vstack(Xs).T, np.vstack(Xs).T)
    np.fill_diagonal(distances, np.inf)
    return distances.argsort(0).argsort(0) < (n_neighbors or len(distances) - 1)


def objective(Xs, Zs, Z, r, F, alpha, beta, ridge):
    """Eq. (5), plus `ridge` times the last term of eq. (2)."""
    own = [
        alpha * np.sum((X - X @ V) ** 2) + ridge * np.sum(V**2) for X, V in zip(Xs, Zs, strict=True)
    ]
    misfit = Z - np.tensordot(r, Zs, 1)
    return sum(own) + len(Xs) * np.sum(misfit**2) + beta * np.trace(F.T @ laplacian(Z) @ F)


def columns_on_simplex(hessian, linear, allowed):
    """Column i minimises zᵀ hessian z / 2 − linear[:, i]ᵀ z."""
    Z = np.zeros(linear.shape)
    for i, free in enumerate(allowed.T):
        if free.any():
            Z[free, i] = simplex_qp(hessian[np.ix_(free, free)], linear[free, i])
    return Z


def start(X, alpha, allowed):
    """Eq. (2)."""
    K = alpha * X.T @ X
    return columns_on_simplex(K + np.eye(len(K)), K, allowed)


def initial_weights(Zs, F, allowed):
    distances = cdist(F, F, "sqeuclidean")
    chance = distances[allowed].mean()
    gains = np.array([chance - np.sum(V * distances) / len(F) for V in Zs]) / distances.mean()
    gains = np.clip(gains, 1e-3, gains.max() / 2)
    return gains / gains.sum()


def update_consensus(Zs, r, F, beta, allowed):
    """Eq. (6)."""
    m = len(Zs)
    linear = 2 * m * np.tensordot(r, Zs, 1) - beta / 2 * cdist(F, F, "sqeuclidean")
    return columns_on_simplex(2 * m * np.eye(len(F)), linear, allowed)


def update_view_weights(Zs, Z):
    """Eq. (11)."""
    flat = np.reshape(Zs, (len(Zs), -1))
    return simplex_qp(flat @ flat.T, flat @ Z.ravel())


def others_leave(Zs, Z, r, v):
    """A of eq. (13)."""
    return Z - np.tensordot(r, Zs, 1) + r[v] * Zs[v]


def update_view_graph(X, A, weight, m, alpha, ridge, allowed):
    """Eq. (12)."""
    K = alpha * X.T @ X
    hessian = K + (ridge + m * weight**2) * np.eye(len(K))
    return columns_on_simplex(hessian, K + m * weight * A, allowed)


def fit(views, k, n_iter, alpha, beta, ridge, n_neighbors=None):
    """`n_iter` rounds. Returns Z, the Zᵛ, r and each round's objective."""
    Xs, m = scaled(views), len(views)
    allowed = candidates(Xs, n_neighbors)
    Zs, r = [start(X, alpha, allowed) for X in Xs], np.full(m, 1 / m)
    r = initial_weights(Zs, update_embedding(np.tensordot(r, Zs, 1), k), allowed)
    F, history = update_embedding(np.tensordot(r, Zs, 1), k), []
    for _ in range(n_iter):
        Z = update_consensus(Zs, r, F, beta, allowed)
        r = update_view_weights(Zs, Z)
        for v, X in enumerate(Xs):
            Zs[v] = update_view_graph(X, others_leave(Zs, Z, r, v), r[v], m, alpha, ridge, allowed)
        F = update_embedding(Z, k)
        history.append(objective(Xs, Zs, Z, r, F, alpha, beta, ridge))
    return Z, Zs, r, history


def fit_as_printed(views, k, n_iter, alpha, beta):
    """The same with eqs. (8) and (14), which leave the constraints out."""
    Xs, m, identity = scaled(views), len(views), np.eye(len(views[0]))
    Ks = [alpha * X.T @ X for X in Xs]
    Zs, r = [np.linalg.solve(K + identity, K) for K in Ks], np.full(m, 1 / m)
    F, history = update_embedding(np.mean(Zs, 0), k), []
    for _ in range(n_iter):
        Z = np.tensordot(r, Zs, 1) - beta / 2 * cdist(F, F, "sqeuclidean")
        r = update_view_weights(Zs, Z)
        for v, K in enumerate(Ks):
            Zs[v] = np.linalg.solve(r[v] ** 2 * identity + K, r[v] * others_leave(Zs, Z, r, v) + K)
        F = update_embedding(Z, k)
        history.append(objective(Xs, Zs, Z, r, F, alpha, beta, 0))
    return Z, Zs, r, history
