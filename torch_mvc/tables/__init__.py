"""Comparison tables: run methods on datasets, and set the scores beside those of the papers."""

from torch_mvc.tables.report import Report
from torch_mvc.tables.study import run_study

__all__ = ["Report", "run_study"]
