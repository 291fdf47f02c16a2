"""What all figures share: their size, their fonts and their files."""

import os
from contextlib import ContextDecorator
from pathlib import Path
from typing import Any, cast

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from torch_mvc.output.atomic import replacing

SIZE = (3.5, 2.6)
MAX_LETTERS = 28
MARKERS = "osD^vPX<>*"
# Users' names are not read as mathematics, and fonts are embedded as publishers ask.
STYLE: Any = {"font.size": 8, "text.parse_math": False, "pdf.fonttype": 42}
styled = cast(ContextDecorator, plt.rc_context(STYLE))


@styled
def save(figure: Figure, stem: str | os.PathLike[str]) -> None:
    """Write STEM.pdf and STEM.png. Closes the figure."""
    for suffix in ("pdf", "png"):
        with replacing(Path(f"{os.fspath(stem)}.{suffix}")) as path:
            figure.savefig(path, format=suffix, dpi=300)
    plt.close(figure)


def new_axes(x: str, y: str, size: tuple[float, float] = SIZE) -> tuple[Figure, Any]:
    figure, axes = plt.subplots(figsize=size, dpi=150, layout="constrained")
    axes.set(xlabel=x, ylabel=y)
    axes.tick_params(labelsize=STYLE["font.size"])
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def short(name: object) -> str:
    """A user's name on one line, without its middle if it would crowd out the figure."""
    text, half = " ".join(str(name).split()), MAX_LETTERS // 2
    return text if len(text) <= MAX_LETTERS else f"{text[:half]}…{text[1 - half :]}"
