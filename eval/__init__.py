"""Metrics, reports, analyses and plots."""

from pathlib import Path

METRIC_MODULE = str(Path(__file__).parent / "csc")  # for evaluate.load
