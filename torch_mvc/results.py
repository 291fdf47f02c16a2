"""What an experiment found: as a table, and as labels.csv and results.json."""

import json
import platform
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch

from torch_mvc import __version__
from torch_mvc.metrics import METRICS

FORMAT_VERSION = 1
LIBRARIES = ("torch", "numpy", "scipy", "scikit-learn")


@dataclass(frozen=True)
class Run:
    seed: int
    labels: np.ndarray
    scores: dict[str, float]
    seconds: float
    objective: list[float]
    converged: bool


@dataclass(frozen=True)
class Results:
    method: str
    dataset: str
    n_clusters: int
    device: torch.device
    config: dict[str, Any]
    runs: list[Run]

    def metrics(self) -> dict[str, dict[str, float]]:
        """Each score's mean and standard deviation over the runs."""
        scores = {name: [run.scores[name] for run in self.runs] for name in self.runs[0].scores}
        return {
            name: {"mean": float(np.mean(values)), "std": float(np.std(values))}
            for name, values in scores.items()
        }

    def table(self) -> str:
        several = len(self.runs) > 1
        parameters = "parameters tuned on the true labels, " * self.config["tuned_on_labels"]
        seconds = np.median([run.seconds for run in self.runs])
        lines = [
            self.dataset,
            f"{self.method} on {self._device_name()}: {self.n_clusters} clusters, {parameters}"
            f"{len(self.runs)} run{'s' * several}, {seconds:.2f} s per fit",
        ]
        for name, score in self.metrics().items():
            spread = f" ± {100 * score['std']:.2f}" * several
            lines.append(f"  {METRICS[name]:<8}{100 * score['mean']:7.2f}{spread}")
        return "\n".join(lines)

    def save(self, folder: Path) -> None:
        """Write labels.csv, from the first run, and results.json."""
        record = {
            "format_version": FORMAT_VERSION,
            "metrics": self.metrics(),
            "runs": [
                {field: value for field, value in vars(run).items() if field != "labels"}
                for run in self.runs
            ],
            "n_clusters": self.n_clusters,
            "config": self.config,
            "device": self._device_name(),
            "versions": {"torch_mvc": __version__, "python": platform.python_version()}
            | {name: metadata.version(name) for name in LIBRARIES},
        }
        rows = "".join(f"{row},{label}\n" for row, label in enumerate(self.runs[0].labels.tolist()))
        _write_atomically(folder / "labels.csv", "sample,label\n" + rows)
        record = json.loads(json.dumps(record), parse_constant=str)  # JSON has no infinity
        _write_atomically(folder / "results.json", json.dumps(record, indent=2) + "\n")

    def _device_name(self) -> str:
        if self.device.type == "cuda":
            return f"{self.device} ({torch.cuda.get_device_name(self.device)})"
        return str(self.device)


def _write_atomically(path: Path, text: str) -> None:
    partial = path.with_name(path.name + ".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
