"""Subspace fusion with eqs. (8) and (14) as the paper prints them, without the constraints."""

from torch_mvc.methods.subspace_fusion.model import (
    Problem,
    State,
    fuse,
    update_embedding,
    update_view_graphs_,
    update_view_weights,
)
from torch_mvc.methods.subspace_fusion.view_graph import FreeViewGraph


def initialise(problem: Problem) -> State:
    """The Zᵛ from eq. (2), and Z as their mean."""
    graphs = [FreeViewGraph(view, problem.alpha, problem.ridge) for view in problem.samples.views]
    weights = [1 / len(graphs)] * len(graphs)
    return update_embedding(problem, graphs, weights, fuse(graphs, weights)[0], None)


def step(problem: Problem, state: State) -> State:
    """One round: Z by eq. (8), r by eq. (11), the Zᵛ by eq. (14), and then F."""
    graphs, distances = state.graphs, problem.candidates.squared_distances(state.embedding)
    consensus = fuse(graphs, state.view_weights)[0] - problem.beta * distances / 2
    weights = update_view_weights(consensus, graphs)
    update_view_graphs_(graphs, consensus, weights, problem.ridge, fusion=1)
    return update_embedding(problem, graphs, weights, consensus, state.embedding)
