"""Running the restarts side by side, and giving up those that are unlikely to win."""

from collections.abc import Iterable

import numpy as np
from torch import Tensor

from torch_mvc.methods.dwmvc.bottleneck import Bottleneck
from torch_mvc.methods.dwmvc.information import ROUNDING
from torch_mvc.methods.dwmvc.model import Restart, initialise, step, without

MIN_SWEEPS = 2
OUTLOOK = 2.5  # a restart is taken to have this many times its last two gains still to come
# A slow starter can still win, so none is given up before this many terms of the merge cost. After
# the second number, each sweep gives up the worse half of the restarts.
FREE_TERMS, BUDGET = 3e8, 1e9


def run_restarts(
    problem: Bottleneck,
    starts: Tensor,
    n_clusters: int,
    block_size: int | None,
    sweeps: Iterable[int],
    shortcuts: bool,
) -> list[Restart]:
    """The best of the restarts is never given up."""
    state = initialise(problem, starts, n_clusters, block_size)
    restarts, work = state.active, 0
    for done in sweeps:
        work += problem.n_entries * n_clusters * len(state.active)
        state = step(problem, state, revisit=shortcuts)
        if shortcuts and done + 1 >= MIN_SWEEPS and work > FREE_TERMS:
            state = without(state, _laggards(state.active, restarts, work > BUDGET))
        if not state.active:
            break
    return restarts


def winner(restarts: list[Restart]) -> Restart:
    """Restarts in the same partition differ by rounding, so it is the first of them that ended."""
    highest = max(restart.objective for restart in restarts)
    tied = [restart for restart in restarts if restart.objective >= highest - ROUNDING]
    return max(tied, key=lambda restart: restart.converged)


def _laggards(active: list[Restart], restarts: list[Restart], is_costly: bool) -> list[Restart]:
    leader = max(restart.objective for restart in restarts)
    ranked = sorted(active, key=lambda restart: -restart.objective)
    n_kept = (len(ranked) + 1) // 2 if is_costly else len(ranked)
    return ranked[n_kept:] + [each for each in ranked[:n_kept] if _prospect(each) < leader]


def _prospect(restart: Restart) -> float:
    gains = np.diff(restart.history)
    gains = gains[gains > 0]  # a sweep that was undone says nothing of what is to come
    return restart.objective + OUTLOOK * gains[-2:].sum() if len(gains) else np.inf
