"""From what a user asks of a study to the config of each of its cells."""

import contextlib
import itertools
import json
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, cast

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf

from torch_mvc.app.conditions import Conditions
from torch_mvc.app.experiment import load_data
from torch_mvc.app.settings import SETTINGS, refuse_unread_settings
from torch_mvc.errors import InputError

BEST_VIEW = "_best_view"


def configs(
    entry: str, dataset: str, shared: Sequence[str], search: list[str], is_grid: bool
) -> Iterator[dict[str, Any]]:
    """entry: a method's name, and then any settings of its own. Hydra must be initialised."""
    method, own = _read_entry(entry)
    choices = [f"method={method.removesuffix(BEST_VIEW)}", f"dataset={dataset}"]
    if not re.fullmatch(r"\w+", dataset):
        choices[1:] = "dataset=file", f"dataset.path={json.dumps(dataset, ensure_ascii=False)}"
    values, own_values = _values(shared), _values(own)
    searched = [name for name, each in own_values.items() if len(each) > 1]
    if is_grid and (not searched or any(not name.startswith("method.") for name in searched)):
        raise InputError(
            f"A grid varies parameters of the method, as in 'dimcles alpha=0.1,1', not {entry!r}."
        )
    values |= own_values
    if values.get("preset") == ["preset=tuned"]:
        del values["preset"]  # a tuned cell is added anyway, beside the untuned one

    for chosen in itertools.product(*values.values()):
        overrides = [*choices, *chosen]
        config = _compose(overrides, search)
        if is_grid:
            yield config | {"grid": searched}
        elif method.endswith(BEST_VIEW):
            n_views = 1
            with contextlib.suppress(InputError):  # its one cell will then fail, and say why
                n_views = len(load_data(config["dataset"]).views)
            yield from (_compose([*overrides, f"method.view={v}"], search) for v in range(n_views))
        else:
            yield config
            if "preset" not in values:
                tuned = _compose([*overrides, "preset=tuned"], search)
                if tuned["tuned_on_labels"] or tuned["method"] != config["method"]:
                    yield tuned | {"tuned_on_labels": True}


def _read_entry(entry: str) -> tuple[str, list[str]]:
    """A setting that is not one of a run's is a parameter of the method."""
    method, *settings = shlex.split(entry, posix=False) or [""]
    own = []
    for setting in settings:
        bare = setting.lstrip("+")
        is_whole = re.split(r"[.=]", bare)[0] in SETTINGS
        own.append(setting if is_whole else f"{setting.removesuffix(bare)}method.{bare}")
    return method, own


def _values(settings: Sequence[str]) -> dict[str, list[str]]:
    """For each setting, an override for each of its values: alpha=1,2 has two."""
    with _as_input_error():
        parsed = OverridesParser.create().parse_overrides(list(settings))
    values = {}
    for text, each in zip(settings, parsed, strict=True):
        values[each.key_or_group] = [text]
        if each.is_sweep_override():
            name = each.get_key_element()
            values[each.key_or_group] = [f"{name}={v}" for v in each.sweep_string_iterator()]
    return values


def _compose(overrides: list[str], search: list[str]) -> dict[str, Any]:
    with _as_input_error():
        composed = hydra.compose("config", overrides + search)
    refuse_unread_settings(composed)
    config = cast(dict[str, Any], OmegaConf.to_container(composed, resolve=True))
    Conditions.from_config(config)
    return config | {"overrides": overrides}


@contextlib.contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except HydraException as error:
        raise InputError(str(error).partition("\n\nConfig search path")[0]) from error
