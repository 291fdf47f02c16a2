"""The method of a config: one of ours, or any class with `fit_predict`, behind one interface."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from hydra.utils import get_class

from torch_mvc.errors import InputError, check_choice
from torch_mvc.methods.base import MultiViewClusterer

RUN_SETTINGS = ("n_clusters", "device", "dtype", "verbose", "random_state")
OUTSIDE_KEYS = ("_input_", "_scaling_", "_takes_nan_")


@dataclass
class Outside:
    """Another library's estimator, with the attributes that a run reads of ours."""

    kind: type
    parameters: dict[str, Any]
    is_joined: bool  # it takes the views side by side, and else a list of them
    has_unit_rows: bool
    _takes_missing_views: bool  # as rows of NaN

    def __post_init__(self) -> None:
        self.objective_: list[float] = []
        self.notes_: list[str] = []
        self.converged_, self.verbose = True, False

    def set_params(self, **settings: Any) -> "Outside":
        """Pass on the number of clusters and the seed, if the class takes them."""
        accepted = inspect.signature(self.kind).parameters
        if "n_clusters" in settings and "n_clusters" not in accepted and "n_components" in accepted:
            # As in a Gaussian mixture, unless the YAML gives that name another meaning.
            self.parameters = {"n_components": settings["n_clusters"]} | self.parameters
        for name in ("n_clusters", "random_state"):
            if name in settings and name in accepted:
                self.parameters = self.parameters | {name: settings[name]}
        return self

    def fit_predict(self, views: dict[str, np.ndarray]) -> np.ndarray:
        matrices, name = list(views.values()), self.kind.__name__
        if self.has_unit_rows:
            lengths = (np.sqrt(np.nansum(each**2, 1, keepdims=True)) for each in matrices)
            matrices = [m / np.where(n > 0, n, 1) for m, n in zip(matrices, lengths, strict=True)]
        estimator = self.kind(**self.parameters)
        labels = np.asarray(
            estimator.fit_predict(np.hstack(matrices) if self.is_joined else matrices)
        )
        if labels.shape != (len(matrices[0]),):
            raise InputError(
                f"{name}.fit_predict gave the shape {labels.shape} for {len(matrices[0])} samples. "
                "Check _input_ in its YAML file."
            )
        self.labels_, self.n_clusters_ = labels, len(np.unique(labels))
        return labels


def method_class(config: dict[str, Any]) -> type:
    if "_target_" not in config:
        raise InputError("The method's YAML file needs _target_, the path of its class.")
    try:
        return get_class(config["_target_"])
    except (ImportError, ValueError) as error:
        cause = error.__cause__ or error
        raise InputError(f"Cannot import {config['_target_']}: {cause}") from error


def build_method(config: dict[str, Any]) -> Any:
    kind = method_class(config)
    is_ours, accepted = issubclass(kind, MultiViewClusterer), inspect.signature(kind).parameters
    skipped = ("_target_", "_name_", *(() if is_ours else OUTSIDE_KEYS))
    parameters = {name: value for name, value in config.items() if name not in skipped}
    takes_any = not is_ours and any(each.kind is each.VAR_KEYWORD for each in accepted.values())
    for name in parameters:
        if name in (RUN_SETTINGS if is_ours else ("n_clusters", "random_state")):
            setting = "seed" if name == "random_state" else name
            raise InputError(f"Use {setting}=... rather than method.{name}.")
        if name not in accepted and not takes_any:
            raise InputError(f"{kind.__name__} has no parameter {name!r}.")
    if is_ours:
        return kind(**parameters)

    if not hasattr(kind, "fit_predict"):
        raise InputError(f"{kind.__name__} has no method fit_predict.")
    usual_input = "concatenated" if kind.__module__.startswith("sklearn.") else "views"
    form, scaling = config.get("_input_", usual_input), config.get("_scaling_", "none")
    check_choice("_input_", form, "views", "concatenated")
    check_choice("_scaling_", scaling, "none", "unit")
    check_choice("_takes_nan_", takes_nan := config.get("_takes_nan_", False), False, True)
    return Outside(kind, parameters, form == "concatenated", scaling == "unit", takes_nan)


def needs_complete_views(model: Any) -> bool:
    """A method on a single view needs it of every sample."""
    is_restricted = isinstance(getattr(model, "view", None), int) or getattr(
        model, "closed_form", False
    )
    return is_restricted or not model._takes_missing_views


def name_of(model: Any) -> str:
    return (model.kind if isinstance(model, Outside) else type(model)).__name__
