"""A report as one HTML page that needs no other file, no script and no network."""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from torch_mvc import __version__
from torch_mvc.app.findings import Findings
from torch_mvc.app.method import name_of
from torch_mvc.app.results import Results
from torch_mvc.explain.association_table import SIGNIFICANT
from torch_mvc.explain.marker_table import clearest
from torch_mvc.plots.style import styled

TEMPLATE = Path(__file__).with_name("page.html")
PAGE_MARKERS = 3  # of each cluster and view
PIXELS_PER_INCH = 140  # on the screen. The images have twice as many.


def render_page(results: Results, findings: Findings) -> str:
    # Autoescaping keeps users' names from being read as HTML.
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["number"] = lambda x, form: format(x, form) if x == x else "–"
    auto = results.auto
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        version=__version__,
        data=results.data,
        method=name_of(results.model),
        seed=results.runs[0].seed,
        command=" ".join(results.config.get("overrides", [])),
        account=auto.account_ if auto else "\n".join(results.model.notes_),
        scores=results.scores_table(),
        clusters=_clusters(results, findings),
        suggestions=_suggestions(results),
        findings=findings,
        images={name: _image(figure) for name, figure in findings.figures.items()},
        significant=SIGNIFICANT,
    )


def _clusters(results: Results, findings: Findings) -> list[dict[str, Any]]:
    labels, auto = results.runs[0].labels, results.auto
    best: dict[int, dict[str, list[Any]]] = {}
    if len(findings.markers):
        for row in clearest(findings.markers, PAGE_MARKERS).itertuples():
            best.setdefault(row.cluster, {}).setdefault(row.view, []).append(row)
    return [
        {
            "name": name,
            "size": size,
            "share": size / len(labels),
            "confidence": np.median(auto.confidence_[labels == name]) if auto else None,
            "markers": best.get(name, {}),
        }
        for name, size in zip(*np.unique(labels, return_counts=True), strict=True)
    ]


def _suggestions(results: Results) -> list[dict[str, Any]]:
    """AutoMVC's best numbers of clusters, if it was left to choose."""
    if not (auto := results.auto) or not auto.cluster_counts_:
        return []
    scores = dict(zip(auto.cluster_counts_, auto.cluster_count_scores_, strict=True))
    return [
        {"count": count, "score": scores[count], "stability": stability}
        for count, stability in zip(
            auto.suggested_counts_, auto.suggested_stabilities_, strict=True
        )
    ]


@styled
def _image(figure: Figure) -> dict[str, Any]:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=2 * PIXELS_PER_INCH)
    width = round(figure.get_figwidth() * PIXELS_PER_INCH)
    return {"base64": base64.b64encode(file.getvalue()).decode(), "width": width}
