"""DiMCLES as the paper writes it: samples in columns, dense matrices, one QP per sample."""

import itertools

import numpy as np
import quadprog
import scipy.linalg
import scipy.optimize
from scipy.spatial.distance import cdist


def unit_columns(view):
    lengths = np.linalg.norm(view, axis=0)
    return view / np.where(lengths > 0, lengths, 1)


def centred_kernel(P):
    H = np.eye(P.shape[1]) - 1 / P.shape[1]
    return H @ P.T @ P @ H


def laplacian(Z):
    W = (Z + Z.T) / 2
    return np.diag(W.sum(1)) - W


def projection_objective(Xs, Ps, R, lam):
    """Eq. (4)."""
    fit = sum(np.sum((X - P @ R) ** 2) for X, P in zip(Xs, Ps, strict=True))
    pairs = itertools.combinations(map(centred_kernel, Ps), 2)
    return fit + lam * sum(np.trace(K @ L) for K, L in pairs)


def objective(Xs, Ps, R, Z, F, alpha, beta, gamma, lam):
    """Eq. (3)."""
    return (
        projection_objective(Xs, Ps, R, lam)
        + alpha * np.sum((R - R @ Z) ** 2)
        + beta * np.sum(Z**2)
        + gamma * np.trace(F.T @ laplacian(Z) @ F)
    )


def principal_components(Xs, d):
    _, s, Vt = np.linalg.svd(np.vstack(Xs), full_matrices=False)
    R = s[:d, None] * Vt[:d]
    return R * np.sign(R[np.arange(len(R)), np.abs(R).argmax(1)])[:, None]


def solve_projections(Xs, old, R, lam):
    """Eq. (8), with the kernels of `old`. L-BFGS-B on the dual finds the bound's multipliers."""
    kernels = [centred_kernel(P) for P in old]
    hessians = [R @ R.T + lam * (sum(kernels) - K) for K in kernels]
    Cs = [X @ R.T for X in Xs]

    def solve(nu):
        return [C @ np.linalg.inv(A + np.diag(nu)) for C, A in zip(Cs, hessians, strict=True)]

    def negative_dual(nu):
        P = np.vstack(solve(nu))
        return np.sum(P * np.vstack(Cs)) + nu.sum(), 1 - np.sum(P**2, axis=0)

    options = {"jac": True, "bounds": [(0, None)] * len(R), "options": {"ftol": 0, "gtol": 1e-9}}
    return solve(scipy.optimize.minimize(negative_dual, np.zeros(len(R)), **options).x)


def update_projections(Xs, old, R, lam, lengths):
    """The point with the lowest eq. (4) among `lengths` of the way to eq. (8)."""
    new = solve_projections(Xs, old, R, lam)
    steps = ([P + t * (Q - P) for P, Q in zip(old, new, strict=True)] for t in lengths)
    return min(steps, key=lambda Ps: projection_objective(Xs, Ps, R, lam))


def update_latent(Xs, Ps, Z, alpha):
    """The fixed point of eq. (11): PᵀP R + α R (I − Z)(I − Z)ᵀ = PᵀX."""
    P, E = np.vstack(Ps), np.eye(len(Z)) - Z
    return scipy.linalg.solve_sylvester(P.T @ P, alpha * E @ E.T, P.T @ np.vstack(Xs))


def simplex_qp(hessian, linear):
    """Minimise zᵀ hessian z / 2 − linearᵀ z on the simplex, by Goldfarb and Idnani's method."""
    n = len(linear)
    constraints = np.column_stack([np.ones(n), np.eye(n)])
    return quadprog.solve_qp(hessian, linear, constraints, np.r_[1.0, np.zeros(n)], meq=1)[0]


def update_affinity(R, F, alpha, beta, gamma):
    """Eq. (15), column by column."""
    M = R.T @ R
    hessian = 2 * (alpha * M + beta * np.eye(len(M)))
    linear = 2 * alpha * M - gamma / 2 * cdist(F, F, "sqeuclidean")
    return np.column_stack([simplex_qp(hessian, column) for column in linear.T])


def update_embedding(Z, k):
    """Eq. (16)."""
    return np.linalg.eigh(laplacian(Z))[1][:, :k]


def fit(views, k, n_iter, lengths, alpha=0.8, beta=0.4, gamma=0.004, lam=0.3, d=70):
    """`n_iter` rounds on (n_samples, n_features) views. Returns Z, F and each round's objective."""
    Xs = [unit_columns(np.asarray(view, dtype=float).T) for view in views]
    R = principal_components(Xs, d)
    Ps = solve_projections(Xs, [np.zeros((len(X), len(R))) for X in Xs], R, lam)
    Z = update_affinity(R, np.zeros((R.shape[1], 1)), alpha, beta, gamma)
    F = update_embedding(Z, k)
    history = []
    for _ in range(n_iter):
        Ps = update_projections(Xs, Ps, R, lam, lengths)
        R = update_latent(Xs, Ps, Z, alpha)
        Z = update_affinity(R, F, alpha, beta, gamma)
        F = update_embedding(Z, k)
        history.append(objective(Xs, Ps, R, Z, F, alpha, beta, gamma, lam))
    return Z, F, history
