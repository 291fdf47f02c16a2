"""`torch-mvc-table`, also `python -m torch_mvc.tables`."""

import argparse
import sys
from pathlib import Path

from torch_mvc.datasets.registry import SUITE
from torch_mvc.errors import InputError
from torch_mvc.metrics import METRICS
from torch_mvc.tables.cells import short_name
from torch_mvc.tables.report import DEFAULT_METRICS, Report
from torch_mvc.tables.study import run_study

# RMSC, LMSC and t-SVD-MSC are left out: on the larger datasets, each fit takes minutes.
METHODS = (
    *("kmeans_best_view", "kmeans", "kmeans_pca", "spectral_best_view", "spectral", "spectral_pca"),
    *("coreg", "cotrain", "min_disagreement", "rmkmc", "tw_co_kmeans", "opmc"),
    *("mlan", "swmc", "mvgl", "gmc", "fmr", "lmvsc"),
    *("mcles", "dimcles", "subspace_fusion", "dwmvc", "auto"),
)


def main() -> None:
    parser = argparse.ArgumentParser(
        "torch-mvc-table",
        description="Run methods on datasets, or gather a sweep, into table.md, .tex and .csv.",
    )
    add = parser.add_argument
    add(
        "--methods",
        nargs="+",
        metavar="METHOD",
        help="as 'dimcles' or 'dimcles alpha=0.5'; default: all the main ones",
    )
    add(
        "--grid",
        nargs="+",
        default=[],
        metavar="METHOD",
        help="to tune on the labels, as 'dimcles alpha=0.1,1'",
    )
    add("--datasets", nargs="+", default=SUITE, metavar="NAME", help="or paths; default: the suite")
    add("--runs", type=int, default=5, help="seeds for each cell (default: 5)")
    add("--set", nargs="+", default=[], metavar="KEY=VALUE", help="for every run, as in device=cpu")
    add("--config-dir", type=Path, metavar="FOLDER", help="has your own method/ or dataset/ YAML")
    add("--results", nargs="+", type=Path, metavar="FOLDER", help="gather these, and run nothing")
    add("--metrics", nargs="+", default=DEFAULT_METRICS, choices=METRICS)
    add("--sensitivity", metavar="SETTING", help="also plot the first metric against it")
    add("--heat-map", nargs=2, metavar="SETTING", help="also plot the first metric against both")
    add("--reference", metavar="ROW", help="to test the others against; default: the first")
    add("--out", type=Path, default=Path("outputs/table"), metavar="FOLDER")
    given = parser.parse_args()
    try:
        if given.results:
            report = Report.from_folders(*given.results)
        else:
            methods = given.methods or [entry.split()[0] for entry in given.grid] or METHODS
            study = given.datasets, given.out, given.runs, given.set, given.config_dir, given.grid
            report = run_study(list(dict.fromkeys(methods)), *study)
        report = Report(report.cells, given.reference)
        if not report.cells:
            raise InputError("There are no results with scores in those folders.")
        report.save(given.out, given.metrics)
        _save_plots(report, given)
    except InputError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: Cannot use {error.filename or given.out}: {error.strerror}.")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The same command goes on from the last cell that was done.")
    print(f"\n{report.markdown(given.metrics)}\nSaved in {given.out}")
    if report.failed:
        sys.exit(f"{len(report.failed)} of the cells failed. The same command tries them again.")


def _save_plots(report: Report, given: argparse.Namespace) -> None:
    if not given.sensitivity and not given.heat_map:
        return
    from torch_mvc import plots  # slow to import

    metric = given.metrics[0]
    if name := given.sensitivity:
        figure = plots.sensitivity(report.curves(name, metric), short_name(name), METRICS[metric])
        plots.save(figure, given.out / "sensitivity")
    if given.heat_map:
        rows, columns = given.heat_map
        figure = plots.heat_map(report.grids(rows, columns, metric), METRICS[metric])
        plots.save(figure, given.out / "heat_map")
