"""The plots that the command line's `plots=` asks for."""

from pathlib import Path
from typing import Any

import numpy as np

from torch_mvc.app.conditions import Conditions
from torch_mvc.app.method import Outside
from torch_mvc.app.results import Results
from torch_mvc.app.trial import prepare
from torch_mvc.errors import InputError, check_choice

FIGURES = (
    "convergence",
    "affinity",
    "embedding",
    "view_weights",
    "members",
    "cluster_counts",
    "tree",
)
MAX_REFIT_SAMPLES = 20_000  # on more, the convergence plot shows the fit as it ran


def chosen_figures(setting: Any) -> list[str]:
    names = setting if isinstance(setting, list) else [setting]
    for name in names:
        check_choice("plots", name, "all", *FIGURES)
    return list(FIGURES) if "all" in names else names


def save_figures(results: Results, folder: Path) -> list[str]:
    """Draw the first run, and return the files' names. What does not apply is passed over."""
    if not (names := chosen_figures(results.config["plots"])):
        return []
    if isinstance(results.model, Outside):
        print("No plots: they show what only this library's methods report.")
        return []
    from torch_mvc import plots  # slow to import

    model, data, saved = results.model, results.data, []
    for name in names:
        try:
            if name == "members":
                figure = plots.members(data.images(), results.runs[0].labels)
            elif name == "convergence":
                figure = plots.convergence(model, *_to_refit(results))
            elif name == "embedding":
                figure = plots.embedding(model, _classes(results))
            elif name == "view_weights":
                figure = plots.view_weights(model, data.view_names)
            else:
                figure = getattr(plots, name)(model)
        except InputError as error:
            print(f"No {name} plot: {error}")
            continue
        plots.save(figure, folder / name)
        saved.append(f"{name}.pdf")
    return saved


def _to_refit(results: Results) -> tuple[Any, Any]:
    """The views of the first run and their true labels, for a longer run with scores."""
    data, model, is_saved = results.data, results.model, results.config["model"] is not None
    is_low_rank = hasattr(model, "residuals_")  # the first rounds of such a method show nothing
    if is_saved or is_low_rank or data.n_samples > MAX_REFIT_SAMPLES:
        return None, None
    trial = prepare(data, Conditions.from_config(results.config), model, results.runs[0].seed)
    return trial.views, None if data.labels is None else data.labels[trial.order]


def _classes(results: Results) -> np.ndarray | None:
    """The true class of each of the model's samples, by name."""
    data = results.data
    if data.labels is None or results.config["model"] is not None:
        return None
    codes = np.ma.filled(data.labels, -1)
    codes = codes if results.rows is None else codes[results.rows]
    if data.class_names is None and codes.min() >= 0:
        return codes
    return np.array([*(data.class_names or map(str, range(codes.max() + 1))), "no label"])[codes]
