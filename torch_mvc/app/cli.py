"""The command line: `torch-mvc` when installed, `python train.py` in a checkout."""

import argparse
import gc
import logging
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import hydra
import torch
from hydra.core.hydra_config import HydraConfig
from hydra.errors import CompactHydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from torch_mvc.app.experiment import CONF, run_experiment
from torch_mvc.app.figures import save_figures
from torch_mvc.app.folder import check_folder, has_report, set_aside
from torch_mvc.app.report import save_report
from torch_mvc.app.settings import refuse_unread_settings
from torch_mvc.errors import InputError

GPU_JOBS = 2  # each process opens a CUDA context of its own, which takes memory on the GPU


def main() -> None:
    OmegaConf.register_new_resolver("parallel_jobs", parallel_jobs, replace=True)
    gc.freeze()  # the collector would spend half a second on what the imports made
    # Hydra 1.3 has a help text that is no string, which argparse rejects from Python 3.14.
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then leaves all errors to us
    try:
        run()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
    except CompactHydraException as error:
        sys.exit(f"{error}\n{error.__cause__ or ''}".strip())
    except OSError as error:  # Hydra makes the output folder before the run starts
        sys.exit(f"Error: Cannot use {error.filename or 'the output folder'}: {error.strerror}.")


def parallel_jobs(device: str) -> int:
    """The default for the `cores` launcher, in which −1 is one job for each core."""
    on_gpu = device != "cpu" and torch.cuda.device_count() > 0
    return GPU_JOBS if on_gpu else -1


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def run(config: DictConfig) -> None:
    for library in ("fontTools", "matplotlib"):  # Hydra would print their every step
        logging.getLogger(library).setLevel(logging.WARNING)
    job = HydraConfig.get()
    folder, overrides = Path(job.runtime.output_dir), list(job.overrides.task)
    settings = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    choices = [f"{group}={job.runtime.choices[group]}" for group in ("method", "dataset")]
    settings["overrides"] = list(dict.fromkeys(choices + overrides))  # names the run in a table
    if job.runtime.choices["preset"] == "tuned":
        settings["tuned_on_labels"] = _has_preset(config, overrides)
        if not settings["tuned_on_labels"]:
            print("No parameters were tuned for this method and dataset, so the defaults apply.")
    try:
        if config.model is not None and any(o.lstrip("+").startswith("method") for o in overrides):
            raise InputError("A saved model brings its own method. Leave out method=...")
        refuse_unread_settings(config, OmegaConf.to_yaml(job))
        if job.mode == RunMode.MULTIRUN:
            _claim(folder, " ".join(overrides))
        check_folder(folder, settings)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"Warning: {message}", file=sys.stderr)
            results = run_experiment(settings)
        print(results.table())
        had_report = has_report(folder)
        saved = results.save(folder)
        set_aside(folder, saved, config.model, had_report)
        saved += save_figures(results, folder)
        saved += save_report(results, folder)
    except InputError as error:
        if job.mode == RunMode.MULTIRUN:  # Hydra then goes on with the other jobs
            print(f"Error: {error}", file=sys.stderr)
            raise CompactHydraException(f"The job {' '.join(overrides)} failed.") from None
        sys.exit(f"Error: {error}")
    print(f"Saved {', '.join(saved)} in {folder}")


def _has_preset(config: DictConfig, overrides: list[str]) -> bool:
    """Whether preset=tuned changed the method, also if a user's file does not say so."""
    if config.tuned_on_labels:
        return True
    plain = hydra.compose("config", [each for each in overrides if each != "preset=tuned"])
    return bool(plain.method != config.method)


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
