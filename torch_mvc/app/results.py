"""What an experiment found: as a table, and as labels.csv, results.json and model.npz."""

import json
import platform
from contextlib import ExitStack
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch

from torch_mvc import __version__
from torch_mvc.app.fingerprints import data_digest, source_digest
from torch_mvc.app.method import method_class, name_of
from torch_mvc.datasets import Dataset
from torch_mvc.methods.auto import AutoMVC
from torch_mvc.metrics import METRICS
from torch_mvc.output.atomic import replacing
from torch_mvc.output.spreadsheet import write_csv

FORMAT_VERSION = 2
LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn")


@dataclass(frozen=True)
class Run:
    seed: int
    labels: np.ndarray
    scores: dict[str, float]
    seconds: float
    objective: list[float]
    converged: bool
    n_clusters: int
    peak_bytes: int | None = None
    mean_filled: bool = False  # the method needs complete views, and was given means in the gaps


@dataclass(frozen=True)
class Results:
    model: Any  # that of the first run
    data: Dataset
    device: torch.device
    config: dict[str, Any]
    runs: list[Run]
    rows: np.ndarray | None = None  # the input's row of each of the model's samples, if they differ

    def metrics(self) -> dict[str, dict[str, float]]:
        """Each score's mean and standard deviation over the runs."""
        scores = {name: [run.scores[name] for run in self.runs] for name in self.runs[0].scores}
        return {
            name: {"mean": float(np.mean(values)), "std": float(np.std(values))}
            for name, values in scores.items()
        }

    @property
    def auto(self) -> AutoMVC | None:
        """The model, if it has an account and confidences, and they are of these samples."""
        fitted_here = self.config["model"] is None
        return self.model if fitted_here and isinstance(self.model, AutoMVC) else None

    @property
    def _n_scored(self) -> int:
        return 0 if self.data.labels is None else int(np.ma.count(self.data.labels))

    def table(self) -> str:
        """AutoMVC's account, less what the fit has printed, and then the scores."""
        lines = []
        if self.auto:
            printed = self.auto.notes_ if self.auto.verbose else []
            lines = [line for line in self.auto.account_.splitlines() if line not in printed]
        return "\n".join([*lines, self.scores_table()])

    def scores_table(self) -> str:
        seconds = np.median([run.seconds for run in self.runs])
        several = len(self.runs) > 1
        work = f"{len(self.runs)} {'runs' if several else 'run'}, {seconds:.2f} s per fit"
        if self.config["tuned_on_labels"]:
            work = f"parameters tuned on the true labels, {work}"
        if self.config["model"] is not None:
            work = f"saved in {self.config['model']}, {seconds:.2f} s to predict"
        counts = " or ".join(map(str, sorted({run.n_clusters for run in self.runs})))
        lines = [f"{name_of(self.model)} on {self._device_name()}: {counts} clusters, {work}"]
        for name, score in self.metrics().items():
            spread = f" ± {100 * score['std']:.2f}" if several else ""
            lines.append(f"  {METRICS[name]:<8}{100 * score['mean']:7.2f}{spread}")
        if self.runs[0].mean_filled:
            lines.append("  with column means in place of the missing views")
        if self.metrics() and self._n_scored < self.data.n_samples:
            lines.append(f"  on the {self._n_scored} of {self.data.n_samples} samples with a label")
        return "\n".join(lines)

    def save(self, folder: Path) -> list[str]:
        """Write the files, and return their names. None is replaced until all are written."""
        writers = {"results.json": self._write_record, "labels.csv": self._write_labels}
        if self.config["save_model"]:
            writers["model.npz"] = self.model.save
        with ExitStack() as stack:
            for name, write in writers.items():
                write(stack.enter_context(replacing(folder / name)))
        return sorted(writers)

    def _write_labels(self, path: Path) -> None:
        columns = {"sample": range(self.data.n_samples), "label": self.runs[0].labels.tolist()}
        if self.data.ids is not None:
            columns["id"] = self.data.ids.tolist()
        if self.auto:
            columns["confidence"] = self._confidence().astype(float).round(4).tolist()
        write_csv(path, columns)

    def _confidence(self) -> np.ndarray:
        confidence = self.model.confidence_
        return confidence if self.rows is None else confidence[self.rows.argsort()]

    def _write_record(self, path: Path) -> None:
        record = {
            "format_version": FORMAT_VERSION,
            "metrics": self.metrics(),
            "n_scored": self._n_scored,
            "runs": [
                {field: value for field, value in vars(run).items() if field != "labels"}
                for run in self.runs
            ],
            "n_clusters": self.model.n_clusters_,
            "notes": [repr(self.data), *self.data.notes, *self.model.notes_],
            "config": self.config,
            "device": self._device_name(),
            "versions": {"torch_mvc": __version__, "python": platform.python_version()}
            | {name: metadata.version(name) for name in LIBRARIES},
        }
        if self.metrics() and self.config["method"]:  # what a table may pool
            source = source_digest(method_class(self.config["method"]))
            record["fingerprint"] = {"data": data_digest(self.data), "source": source}
        if self.auto:
            record["account"] = self.auto.account_.splitlines()
        record = json.loads(json.dumps(record), parse_constant=str)  # JSON has no infinity
        path.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")

    def _device_name(self) -> str:
        if self.device.type == "cuda":
            return f"{self.device} ({torch.cuda.get_device_name(self.device)})"
        return str(self.device)
