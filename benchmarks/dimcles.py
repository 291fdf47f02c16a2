"""Accuracy and speed of DiMCLES and MCLES, against the paper and the project's goals."""

import numpy as np
from omegaconf import OmegaConf
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from benchmarks.common import main, mean_scores, pair, paper_scores, seconds, verdict
from benchmarks.tune import PRESETS
from tests.reference import dimcles as reference
from torch_mvc import MCLES, DiMCLES
from torch_mvc.datasets import load_dataset
from torch_mvc.methods.dimcles.projections import STEP_LENGTHS

# ACC and NMI in the paper's tables. Its Yale and ORL are other features of the same images.
PAPER = {
    name: paper_scores("dimcles", name) for name in ("msrc", "3sources", "bbcsport", "yale", "orl")
}
DEFAULT_GOALS = {"orl": (78, 90), "msrc": (87, 79), "bbcsport": (88.6, 85.7)}
TUNED_GOALS = PAPER | {"orl": (82.4, PAPER["orl"][1])}
SPEEDUP_GOAL = 300
H100_GOAL_SECONDS = 0.15


def defaults(device):
    """ACC / NMI with default parameters, mean of 5 seeds."""
    for name in PAPER:
        data = load_dataset(name)
        ours, plain = (mean_scores(method(device=device), data, 5) for method in (DiMCLES, MCLES))
        goal = DEFAULT_GOALS.get(name)
        outcome = f"goal {pair(goal)} {verdict(ours >= goal)}" if goal else ""
        print(f"{name:10} DiMCLES {pair(ours)}   λ = 0 {pair(plain)}   {outcome}")


def tuned(device):
    """ACC / NMI with parameters tuned on the true labels, mean of 20 seeds."""
    for name, goal in TUNED_GOALS.items():
        data = load_dataset(name)
        preset, own = (
            OmegaConf.load(PRESETS / f"{m}_{name}.yaml").method for m in ("dimcles", "mcles")
        )
        ours = mean_scores(DiMCLES(device=device, **preset), data, 20)
        zero = mean_scores(DiMCLES(device=device, **{**preset, "diversity_weight": 0}), data, 20)
        plain = mean_scores(MCLES(device=device, **own), data, 20)
        print(
            f"{name:10} DiMCLES {pair(ours)}   λ = 0 {pair(zero)}   MCLES tuned {pair(plain)}"
            f"   goal {pair(goal)} {verdict(ours >= goal)}"
        )


def speed(device):
    """Seconds for a warm default fit, from NumPy views to NumPy labels."""
    print(f"loading orl and computing its views: {seconds(lambda: load_dataset('orl')):.3f} s")
    for name in ("orl", "msrc", "bbcsport", "webkb", "handwritten", "ccv"):
        data = load_dataset(name)
        model = DiMCLES(data.n_classes, device=device, random_state=0, verbose=False)
        time = seconds(lambda m=model, d=data: m.fit(d.views), 5 if data.n_samples < 3000 else 1)
        line = f"{name:12} n = {data.n_samples:5}  {time:7.3f} s  {model.n_iter_} rounds"
        if (name, device) == ("orl", "cuda"):
            line += f"   H100 goal {H100_GOAL_SECONDS} s {verdict(time <= H100_GOAL_SECONDS)}"
        print(line, flush=True)


def dense_qps(device):
    """ORL beside the same fit with one dense QP per sample (quadprog), as the paper solves it."""
    views = load_dataset("orl").views
    model = DiMCLES(40, device=device, random_state=0, verbose=False)
    ours = seconds(lambda: model.fit(views))

    def slow_fit():
        _, embedding, objective = reference.fit(views, 40, model.n_iter_, STEP_LENGTHS)
        KMeans(40, n_init=20, random_state=0).fit(normalize(embedding))
        np.testing.assert_allclose(model.objective_, objective, rtol=1e-4)

    theirs = seconds(slow_fit, repeats=1, warm_up=False)
    print(
        f"ours {ours:.3f} s, dense QPs {theirs:.1f} s to the same objective: {theirs / ours:.0f}x"
        f"   goal {SPEEDUP_GOAL}x {verdict(theirs / ours >= SPEEDUP_GOAL)}"
    )


if __name__ == "__main__":
    main([defaults, tuned, speed, dense_qps], __doc__)
