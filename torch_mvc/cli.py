"""The command line: `torch-mvc` when installed, `python train.py` in a checkout."""

import sys
import warnings
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from torch_mvc.errors import InputError
from torch_mvc.experiment import run_experiment

# A wheel carries conf/ inside the package; a checkout has it beside the package.
PACKAGE = Path(__file__).resolve().parent
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def main(config: DictConfig) -> None:
    runtime = HydraConfig.get().runtime
    settings = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    if runtime.choices["preset"] == "tuned" and not config.tuned_on_labels:
        print("No parameters were tuned for this method and dataset, so the defaults apply.")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"Warning: {message}", file=sys.stderr)
            results = run_experiment(settings)
    except InputError as error:
        sys.exit(f"Error: {error}")
    results.save(Path(runtime.output_dir))
    print(f"{results.table()}\nSaved labels.csv and results.json in {runtime.output_dir}")
