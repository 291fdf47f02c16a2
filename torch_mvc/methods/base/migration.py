"""Opening what earlier releases saved. Format 1, of files and pickles, was the model's __dict__."""

from collections.abc import Container
from typing import Any

# Format 1 has a recipe of AutoMVC's as the values of these fields.
RECIPE = "description", "sparse", "root", "fences", "centre", "columns", "unit", "mean", "scale"


def from_format_1(attributes: dict[str, Any], declared: Container[str]) -> dict[str, Any]:
    """A fitted model's attributes in format 2. `declared` tells ours from a subclass's own."""
    state = dict(attributes)
    if "_scaler" not in declared:
        return state

    # The parameter may have been changed since the fit, so the fitted tensors come first.
    fitted = [state.get("latent_", []), state.get("centres_", [])]
    if "_fitted" in declared or "_points" in declared:
        fitted = [state["_views" if "_fitted" in declared else "_points"]]
    dtype = next((tensors[0].dtype for tensors in fitted if len(tensors)), state["dtype"])
    state["_scaler"] = {"recipes": _recipes(state), "dtype": dtype}
    if "_axes" in state:  # KMeans and Spectral
        projection = {"mean": state.pop("_mean"), "axes": state.pop("_axes")}
        state["_scaler"] = {"view": state["view"], "scaler": state["_scaler"], **projection}
    if "_fitted" in declared:
        state["_fitted"] = {"views": state.pop("_views"), "present": state.pop("_present")}
    return state


def added_since(attributes: dict[str, Any]) -> dict[str, Any]:
    """What a fitted model from an earlier release may lack. Its searches were all exact."""
    categories: list[dict[int, list[str]]] = [{} for _ in attributes["n_features_"]]
    added: dict[str, Any] = {"_categories": categories, "_fillers": []}
    if "content_weights_" in attributes:  # DWMVC
        added |= {"feature_information_": None, "selected_features_": None}
    if "projections_" in attributes:  # DiMCLES and MCLES
        added["n_neighbors_"] = None
    if "candidates_" in attributes:  # AutoMVC
        added["suggested_counts_"] = [len(attributes["_numbers"])]
        added |= {"suggested_stabilities_": [], "_leaves": None, "_pairs": None, "affinity_": None}
    return added | {"view_names_": None, "sample_ids_": None, "search_recall_": 1.0}


def _recipes(state: dict[str, Any]) -> list[dict[str, Any]]:
    """Take out of `state` whatever says how its views were scaled."""
    if "_recipes" in state:  # AutoMVC
        return [dict(zip(RECIPE, each, strict=False)) for each in state.pop("_recipes")]
    recipes = [{"sparse": True, "unit": True, "offset": each} for each in state.pop("_offsets")]
    if "_idf" in state:  # SubspaceFusion
        idf = state.pop("_idf") or [None] * len(recipes)
        for recipe, columns, scale in zip(recipes, idf, state.pop("_scales"), strict=True):
            recipe.update(columns=columns, scale=scale)
    return recipes
