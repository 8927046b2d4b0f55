"""`craspell evaluate`: scores a model, or another system's output, on source/target pairs."""

import argparse
import json
import sys
from pathlib import Path
from typing import NamedTuple

from craspell.loading import load_pipeline
from craspell_io.pairs import Pair, read_pairs
from craspell_io.predictions import read_predictions
from craspell_io.text_files import InputError
from modeling_craspell.eval import analyses
from modeling_craspell.eval.report import (
    Corrector,
    Result,
    append_mean,
    format_table,
    is_aligned,
    predict_outputs,
    score_outputs,
)

_FAMILIES = {
    "sentence": ["sentence_detection", "sentence_correction"],
    "character": ["character_detection", "character_correction", "character_lenient_correction"],
    "sighan": ["sighan_detection", "sighan_correction"],
}


class _TestSet(NamedTuple):
    name: str
    pairs: list[Pair]
    skipped_count: int
    predictions: list[str] | None


def run_command(arguments: argparse.Namespace) -> int:
    _validate_arguments(arguments)
    predictions = arguments.predictions or [None] * len(arguments.files)
    test_sets = [_read_test_set(name, path, arguments) for name, path in zip(arguments.files, predictions, strict=True)]
    train_sentences = {side for name in arguments.train_file for pair in read_pairs(name) for side in pair}
    corrector: Corrector | None = None
    if not arguments.predictions:
        options = {name: getattr(arguments, name) for name in ("threshold", "source", "kinds", "device", "dtype")}
        corrector = load_pipeline(arguments.model, **options)

    results, mistakes = [], []
    for name, pairs, skipped_count, given in test_sets:
        outputs = predict_outputs(corrector, pairs) if corrector else given or []
        if arguments.ignore_particles:
            outputs = [analyses.undo_particle_edits(p.source, o) for p, o in zip(pairs, outputs, strict=True)]
        results.append(score_outputs(name, pairs, outputs, skipped_count))
        mistakes += [{"file": name, **mistake} for mistake in analyses.find_mistakes(pairs, outputs)]
    overlaps = {
        name: sum(not train_sentences.isdisjoint(pair) for pair in pairs)
        for name, pairs, *_ in test_sets
        if train_sentences
    }
    _print_results(append_mean(results), overlaps, arguments)
    if arguments.mistakes:
        lines = (json.dumps(mistake, ensure_ascii=False) + "\n" for mistake in mistakes)
        arguments.mistakes.write_bytes("".join(lines).encode("utf-8", "backslashreplace"))
    if corrector:
        _write_plots(corrector, test_sets, arguments)
    return 0


def _validate_arguments(arguments: argparse.Namespace) -> None:
    plots = [path for path in (arguments.plot_curve, arguments.plot_reliability, arguments.plot_distance) if path]
    if arguments.predictions:
        if len(arguments.predictions) != len(arguments.files):
            counts = f"{len(arguments.predictions)} for {len(arguments.files)}"
            raise InputError(f"--predictions takes one file for each test file, but got {counts}")
        if plots or arguments.model or arguments.source or arguments.kinds or arguments.threshold is not None:
            raise InputError("--predictions runs no model, so it takes no --model, options of one, or plots")
    if arguments.all_pairs and (arguments.plot_distance or arguments.plot_reliability):
        raise InputError("--plot-distance and --plot-reliability need pairs of equal length, so not --all-pairs")
    inputs = {Path(name).resolve() for name in (*arguments.files, *arguments.predictions, *arguments.train_file)}
    for path in filter(None, (arguments.mistakes, *plots)):
        if path.resolve() in inputs:
            raise InputError(f"{path} is an input, and would be overwritten")
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no such directory")
    if plots:
        import modeling_craspell.eval.plots  # noqa: F401 - without matplotlib, fail before the work


def _read_test_set(name: str, predictions: Path | None, arguments: argparse.Namespace) -> _TestSet:
    all_pairs = read_pairs(name, arguments.encoding)
    pairs = [pair for pair in all_pairs if arguments.all_pairs or is_aligned(pair)]
    indices = analyses.select_multi_typo_subset(pairs) if arguments.multi_typo else range(len(pairs))
    outputs = read_predictions(predictions, name, all_pairs, pairs, arguments.encoding) if predictions else None
    selected_outputs = None if outputs is None else [outputs[i] for i in indices]
    return _TestSet(name, [pairs[i] for i in indices], len(all_pairs) - len(pairs), selected_outputs)


def _print_results(results: list[Result], overlaps: dict[str, int], arguments: argparse.Namespace) -> None:
    for result in results:
        if overlaps.get(result.name):
            message = f"{overlaps[result.name]} of {result.pair_count} sentences also occur in the training data"
            print(f"craspell: {result.name}: {message}", file=sys.stderr)
    if arguments.format == "json":
        extras = [{"seen_in_training": overlaps[r.name]} if r.name in overlaps else {} for r in results]
        print(json.dumps([result.to_dict() | extra for result, extra in zip(results, extras, strict=True)], indent=2))
    elif arguments.metrics:
        families = [f for name, group in _FAMILIES.items() if arguments.metrics in (name, "all") for f in group]
        print("\n\n".join(f"{family.replace('_', ' ')}\n{format_table(results, family)}" for family in families))
    else:
        print(format_table(results))


def _write_plots(corrector: Corrector, test_sets: list[_TestSet], arguments: argparse.Namespace) -> None:
    if arguments.plot_curve:
        from modeling_craspell.eval.plots import plot_precision_against_recall

        curves = {name: analyses.compute_threshold_curve(corrector, pairs) for name, pairs, *_ in test_sets}
        plot_precision_against_recall(curves, arguments.plot_curve)
    if arguments.plot_reliability:
        from modeling_craspell.eval.plots import plot_reliability

        plot_reliability(
            {name: analyses.compute_reliability(corrector, pairs) for name, pairs, *_ in test_sets},
            arguments.plot_reliability,
        )
    if arguments.plot_distance:
        from modeling_craspell.eval.plots import plot_distance_probe
        from modeling_craspell.training.data.confusion_sets import ConfusionSets
        from modeling_craspell.training.tables.error_table import ErrorTable

        confusions = ConfusionSets.from_table(ErrorTable.from_default_model()).merge_sets()
        probes = {name: analyses.run_distance_probe(corrector, pairs, confusions) for name, pairs, *_ in test_sets}
        plot_distance_probe(probes, arguments.plot_distance)
