"""A run's output folder, which holds the files of one run and costs the user none of their own."""

import json
import os
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from torch_mvc.app.figures import FIGURES
from torch_mvc.app.report import REPORT_FILES
from torch_mvc.datasets.files.sources import list_files
from torch_mvc.errors import InputError

RECORDS = ("results.json", "labels.csv")
OPTIONAL = ("model.npz", *(f"{name}.{kind}" for name in FIGURES for kind in ("pdf", "png")))
ADVICE = "Choose another folder with hydra.run.dir."


def input_paths(dataset: dict[str, Any]) -> list[Path]:
    """The user's files and folders that a dataset's config names, and the files in the folders."""
    given = dataset.get("path") if dataset["name"] == "file" else None
    given = given if isinstance(given, list) else [given]
    paths = [Path(each).expanduser() for each in given if isinstance(each, str)]
    return paths + list_files(paths, dataset.get("labels")).inputs


def check_folder(folder: Path, config: dict[str, Any]) -> None:
    """Refuse, before any work is done, a folder in which the run's files would do harm."""
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write to {folder}. {ADVICE}")
    read = input_paths(config["dataset"])
    if config["model"] is not None and config["save_model"]:
        read.append(Path(str(config["model"])))
    had_report = has_report(folder)
    report = REPORT_FILES if config.get("report") or had_report else ()
    outputs = [folder / n for n in (*RECORDS, *OPTIONAL, *report) if (folder / n).exists()]
    for path in filter(Path.exists, read):
        if path.samefile(folder):
            raise InputError(f"The next run on {path} would read these results as data. {ADVICE}")
        if any(map(path.samefile, outputs)):
            raise InputError(f"The run reads {path}, and would replace it. {ADVICE}")
    is_ours = (record := folder / "results.json").is_file() and b"torch_mvc" in record.read_bytes()
    written = [*RECORDS, *["model.npz"] * bool(config["save_model"])]
    foreign = [path for path in outputs if path.name in written and not is_ours]
    foreign += [path for path in outputs if path.name in report and not had_report]
    if foreign:
        raise InputError(f"{foreign[0]} is not from an earlier run, and would be lost. {ADVICE}")


def has_report(folder: Path) -> bool:
    """Whether the run in this folder wrote a report. If not, a markers.csv there is the user's."""
    try:
        return json.loads((folder / "results.json").read_bytes())["config"]["report"] is True
    except (OSError, ValueError, LookupError, TypeError):
        return False


def set_aside(
    folder: Path, saved: Collection[str], model: object, had_report: bool = False
) -> None:
    """Move an earlier run's model, plots and report, which do not go with the new labels, aside.

    saved: the files that this run wrote. model: the path of the one that it read, if any.
    """
    names = OPTIONAL + REPORT_FILES if had_report else OPTIONAL
    stale = [folder / name for name in names if name not in saved and (folder / name).exists()]
    stale = [path for path in stale if model is None or not path.samefile(str(model))]
    if stale:
        earlier = Path(tempfile.mkdtemp(prefix="earlier-", dir=folder))
        for path in stale:
            path.rename(earlier / path.name)
        print(f"Moved the earlier {', '.join(path.name for path in stale)} to {earlier}")
