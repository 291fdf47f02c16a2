"""The plots that the command line's `plots=` asks for."""

from pathlib import Path
from typing import Any

from torch_mvc.app.results import Results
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


def chosen_figures(setting: Any) -> list[str]:
    names = setting if isinstance(setting, list) else [setting]
    for name in names:
        check_choice("plots", name, "all", *FIGURES)
    return list(FIGURES) if "all" in names else names


def save_figures(results: Results, folder: Path) -> list[str]:
    """Draw the first run, and return the files' names. What does not apply is passed over."""
    if not (names := chosen_figures(results.config["plots"])):
        return []
    from torch_mvc import plots  # slow to import

    model, data, saved = results.model, results.data, []
    for name in names:
        try:
            if name == "members":
                figure = plots.members(data.images(), results.runs[0].labels)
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
