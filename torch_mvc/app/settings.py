"""Where the configs are, and which settings a run reads."""

from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from torch_mvc.errors import InputError

# A wheel carries conf/ inside the package; a checkout has it beside the package.
PACKAGE = Path(__file__).resolve().parents[1]
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"
SETTINGS = (*map(str, OmegaConf.load(CONF / "config.yaml")), "method", "dataset", "preset")


def refuse_unread_settings(config: DictConfig, hydras_own: str = "") -> None:
    """A setting that was added with + must be one that another refers to, as ${name}."""
    references = OmegaConf.to_yaml(config) + hydras_own
    for name in map(str, config):
        if name not in SETTINGS and f"${{{name}" not in references:
            hint = f"For a parameter of the method, write method.{name}=..."
            raise InputError(f"Nothing reads the setting {name!r}. {hint}")
    if isinstance(config.get("preset"), DictConfig):
        raise InputError("Nothing reads this preset. Its first line must be: # @package _global_")
