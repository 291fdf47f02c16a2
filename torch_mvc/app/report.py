"""What `report=true` writes: the findings of the first run, as tables, plots and one page."""

import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from torch_mvc.app.results import Results
from torch_mvc.datasets import Dataset
from torch_mvc.errors import InputError, check_choice
from torch_mvc.output.atomic import replacing
from torch_mvc.output.spreadsheet import write_csv

REPORT_SETTINGS = ("report", "survival", "batch")
REPORT_FILES = (
    "report.html",
    "markers.csv",
    "associations.csv",
    "view_support.csv",
    *(
        f"{name}.{kind}"
        for name in ("markers", "survival", "view_support")
        for kind in ("pdf", "png")
    ),
)


def check_report(config: dict[str, Any], data: Dataset) -> None:
    """Refuse, before the fit, settings with which the report would fail after it."""
    check_choice("report", config.get("report", False), False, True)
    for name in ("survival", "batch"):
        if not config.get(name):
            continue
        if not config.get("report"):
            raise InputError(f"Only the report reads {name}=... Give report=true too.")
        if data.annotations is None:
            raise InputError(
                f"{data.name} has no annotations to find {name}=... in. To keep columns of a table "
                "as annotations, give dataset.annotations=[...]."
            )
        from torch_mvc.app.findings import check_columns  # slow to import

        with warnings.catch_warnings(action="ignore"):  # the report will give them
            check_columns(data.annotations, name, config[name])


def save_report(results: Results, folder: Path) -> list[str]:
    """Write the files, print what needs attention, and return the files' names."""
    if not results.config.get("report"):
        return []
    from torch_mvc import plots  # slow to import, as are the next two
    from torch_mvc.app.findings import find
    from torch_mvc.app.page import render_page

    findings = find(results)
    for line in findings.cautions + findings.remarks:
        print(line)
    page, tables = render_page(results, findings), findings.csv_tables()
    with ExitStack() as stack:
        stack.enter_context(replacing(folder / "report.html")).write_text(page, encoding="utf-8")
        for name, table in tables.items():
            write_csv(stack.enter_context(replacing(folder / name)), table.to_dict("list"))
    for name, figure in findings.figures.items():
        plots.save(figure, folder / name)
    return ["report.html", *tables, *(f"{name}.pdf" for name in findings.figures)]
