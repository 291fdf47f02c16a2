"""The command line: `torch-mvc` when installed, `python train.py` in a checkout."""

import gc
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import CompactHydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from torch_mvc.errors import InputError
from torch_mvc.experiment import CONF, run_experiment
from torch_mvc.figures import save_figures


def main() -> None:
    gc.freeze()  # the collector would spend half a second on what the imports made
    run()


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def run(config: DictConfig) -> None:
    job = HydraConfig.get()
    folder, overrides = Path(job.runtime.output_dir), list(job.overrides.task)
    settings = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    choices = [f"{group}={job.runtime.choices[group]}" for group in ("method", "dataset")]
    settings["overrides"] = list(dict.fromkeys(choices + overrides))  # names the run in a table
    if job.runtime.choices["preset"] == "tuned" and not config.tuned_on_labels:
        print("No parameters were tuned for this method and dataset, so the defaults apply.")
    try:
        if config.model is not None and any(o.lstrip("+").startswith("method") for o in overrides):
            raise InputError("A saved model brings its own method. Leave out method=...")
        if job.mode == RunMode.MULTIRUN:
            _claim(folder, " ".join(overrides))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"Warning: {message}", file=sys.stderr)
            results = run_experiment(settings)
        saved = results.save(folder)
    except InputError as error:
        if job.mode == RunMode.MULTIRUN:  # Hydra then goes on with the other jobs
            print(f"Error: {error}", file=sys.stderr)
            raise CompactHydraException(f"The job {' '.join(overrides)} failed.") from None
        sys.exit(f"Error: {error}")
    print(results.table())
    saved += save_figures(results, folder)
    print(f"Saved {', '.join(saved)} in {folder}")


def _claim(folder: Path, job: str) -> None:
    """Reserve a multirun's folder for one job. Only the same job may write there again."""
    claim = folder / ".job"
    if not (folder / "results.json").exists():
        with suppress(FileExistsError), claim.open("x", encoding="utf-8") as file:
            file.write(job)
    if not claim.exists() or claim.read_text(encoding="utf-8") != job:
        raise InputError(
            f"{folder} belongs to another job. Change hydra.sweep.dir or hydra.sweep.subdir."
        )
