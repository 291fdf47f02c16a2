"""DWMVC as the paper writes it: dense distributions, and one sample drawn at a time."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import entr, rel_entr


def joint(counts, prior):
    """Eqs. (6) and (7)."""
    if prior == "uniform":
        totals = counts.sum(1, keepdims=True)
        counts = counts / np.where(totals > 0, totals, 1)
    return counts / counts.sum()


def mutual_information(p):
    return rel_entr(p, np.outer(p.sum(1), p.sum(0))).sum()


def similarity(view, sigma=None, n_neighbors=None):
    """Gaussian similarities among the rows that are not all zero, scaled to unit length."""
    present = np.flatnonzero(view.any(1))
    points = view[present] / np.linalg.norm(view[present], axis=1, keepdims=True)
    distances = cdist(points, points, "sqeuclidean")
    if n_neighbors is None:
        variance = distances.mean() / 10
    else:
        np.fill_diagonal(distances, np.inf)
        ranked = np.sort(distances, axis=1)
        variance = ranked[:, [6]] / 4
        distances[distances >= ranked[:, [n_neighbors]] - 1e-5] = np.inf
    matrix = np.zeros((len(view), len(view)))
    matrix[np.ix_(present, present)] = np.exp(-distances / (2 * (sigma**2 if sigma else variance)))
    return matrix


class Model:
    def __init__(self, views, similarity_weight, gamma, prior, n_neighbors):
        lam = similarity_weight
        contents = [joint(np.hstack([v.clip(0), (-v).clip(0)]), prior) for v in views]
        contexts = [joint(similarity(view, None, n_neighbors), prior) for view in views]
        # Eqs. (9) and (10)
        a, b = (np.array([mutual_information(p) for p in ps]) for ps in (contents, contexts))
        self.a, self.b = a / a.sum(), b / b.sum()
        self.joints, self.weights = contents + contexts, np.r_[self.a, lam * self.b]
        self.compression = (1 + lam) / gamma
        marginals = [p.sum(1) for p in self.joints]
        self.prior = np.average(marginals, axis=0, weights=self.weights)
        if prior == "uniform":
            self.prior = np.full(len(self.prior), 1 / len(self.prior))

    def objective(self, labels):
        """Eq. (11), from scratch. I(T; X) is H(T) for a hard partition."""
        members = labels == np.unique(labels)[:, None]
        kept = self.weights @ [mutual_information(members @ p) for p in self.joints]
        return kept - self.compression * entr(members @ self.prior).sum()

    def merge_cost(self, sample, members):
        """Eqs. (16) and (17): weighted Jensen-Shannon divergences from a cluster's `members`."""
        cost = 0.0
        for p, weight in zip(self.joints, self.weights, strict=True):
            rows = np.stack([p[sample], p[members].sum(0)])
            masses = rows.sum(1)
            if masses.all():
                shares, conditionals = masses / masses.sum(), rows / masses[:, None]
                divergences = rel_entr(conditionals, shares @ conditionals).sum(1)
                cost += weight * masses.sum() * (shares @ divergences)
        masses = np.array([self.prior[sample], self.prior[members].sum()])
        return cost - self.compression * (entr(masses).sum() - entr(masses.sum()))

    def merge_costs(self, labels, sample):
        others = np.arange(len(labels)) != sample
        clusters = range(labels.max() + 1)
        return np.array([self.merge_cost(sample, others & (labels == t)) for t in clusters])

    def sweep(self, labels):
        """Draw and merge each sample in turn. A cluster's last member stays."""
        labels = labels.copy()
        for sample in range(len(labels)):
            costs = self.merge_costs(labels, sample)
            if np.sum(labels == labels[sample]) > 1 and costs.min() < costs[labels[sample]]:
                labels[sample] = costs.argmin()
        return labels
