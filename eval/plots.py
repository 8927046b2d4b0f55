"""Plots of the analyses, with one line for each test set."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .analyses import ScoreBin
from .report import Result


def plot_precision_against_recall(curves: Mapping[str, Mapping[float, Mapping[str, float]]], path: Path) -> None:
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    for curve in curves.values():
        points = {
            t: [100 * s[f"sentence_correction_{name}"] for name in ("recall", "precision")] for t, s in curve.items()
        }
        axes.plot(*zip(*points.values(), strict=True), marker=".")
        for threshold in (0.1, 0.5, 0.9):
            axes.annotate(str(threshold), (points[threshold][0], points[threshold][1]), fontsize="small")
    axes.set(xlabel="Recall, %", ylabel="Precision, %", title="Sentence-level correction, by threshold")
    _save_figure(figure, axes, list(curves), path)


def plot_reliability(curves: Mapping[str, Sequence[ScoreBin]], path: Path) -> None:
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    axes.plot([0.2, 1], [0.2, 1], color="gray", linestyle="--", linewidth=1)
    for bins in curves.values():
        axes.plot([b.mean_score for b in bins], [b.precision for b in bins], marker=".")
    axes.set(xlabel="Mean score", ylabel="Precision", title="Dashed: perfect calibration")
    _save_figure(figure, axes, list(curves), path)


def plot_distance_probe(probes: Mapping[str, Mapping[int, Result]], path: Path) -> None:
    figure, score = Figure(layout="constrained"), "character_lenient_correction_f1"
    axes = figure.subplots()
    for probe in probes.values():
        distances = [distance for distance in probe if distance]
        [line] = axes.plot(distances, [100 * probe[distance].scores[score] for distance in distances], marker=".")
        lows, highs = zip(
            *([100 * bound for bound in probe[d].compute_interval(score)] for d in distances), strict=True
        )
        axes.fill_between(distances, lows, highs, color=line.get_color(), alpha=0.12, linewidth=0)
        axes.axhline(100 * probe[0].scores[score], color=line.get_color(), linestyle="--", linewidth=1)
    axes.set(xlabel="Distance of the added typo, in characters", ylabel="Lenient character correction F1, %")
    axes.set_title("Dashed: with no typo added")
    _save_figure(figure, axes, list(probes), path)


def _save_figure(figure: Figure, axes: Axes, names: list[str], path: Path) -> None:
    lines = [line for line in axes.lines if line.get_marker() == "."]
    axes.legend(lines, [Path(name).name.replace("$", r"\$") for name in names])
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=120)
