"""Which settings a run reads."""

from omegaconf import DictConfig, OmegaConf

from torch_mvc.app.experiment import CONF
from torch_mvc.errors import InputError

SETTINGS = (*map(str, OmegaConf.load(CONF / "config.yaml")), "method", "dataset", "preset")


def refuse_unread_settings(config: DictConfig, hydras_own: str = "") -> None:
    """A setting that was added with + must be one that another refers to, as ${name}."""
    references = OmegaConf.to_yaml(config) + hydras_own
    for name in map(str, config):
        if name not in SETTINGS and f"${{{name}" not in references:
            hint = f"For a parameter of the method, write method.{name}=..."
            raise InputError(f"Nothing reads the setting {name!r}. {hint}")
    if config.get("preset"):
        raise InputError("Nothing reads this preset. Its first line must be: # @package _global_")
