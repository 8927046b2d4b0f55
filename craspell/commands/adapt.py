"""`craspell adapt`: fine-tunes the model on a user's own text, pairs or terms, and reports the scores."""

import argparse
import sys

from tqdm import tqdm

from craspell.cli import EXIT_FAILURE
from craspell.loading import load_pipeline
from craspell.proofreading.documents import find_sources, read_document
from craspell.terminal import Messages
from craspell.word_lists import read_terms
from craspell_io.atomic import populate_directory
from craspell_io.pairs import Pair
from craspell_io.text_files import InputError
from modeling_craspell import DEFAULT_MODEL, CRASpellPipeline
from modeling_craspell.eval.report import Result, format_table, predict_outputs, score_outputs
from modeling_craspell.training.adaptation import AdaptationInputs, adapt_model, build_examples
from modeling_craspell.training.data.pair_datasets import read_aligned_pairs
from modeling_craspell.training.model_card import write_adapted_card


def run_command(arguments: argparse.Namespace) -> int:
    if not (arguments.paths or arguments.pairs or arguments.terms):
        raise InputError("give files of correct text, --pairs or --terms")
    messages, seconds = Messages(), 60 * arguments.minutes
    sources = find_sources(arguments, messages, obeys_exclusions=False) if arguments.paths else []
    if messages.has_failed:
        return EXIT_FAILURE
    inputs = AdaptationInputs(
        [read_document(source, arguments).prose.text for source in sources],
        [pair for name in arguments.pairs for pair in read_aligned_pairs(name, arguments.encoding)],
        [term for path in arguments.terms for term in read_terms(path, arguments.encoding)],
    )
    with populate_directory(arguments.output) as directory:
        corrector = load_pipeline(arguments.model)
        examples = build_examples(inputs, corrector.model, corrector.tokenizer, seconds)
        before = _score_test_sets(corrector, examples.test_sets, "before")
        del corrector
        with tqdm(total=1.0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}", leave=False, disable=None) as bar:
            model_name = arguments.model or DEFAULT_MODEL
            adapt_model(model_name, examples, directory, seconds, lambda fraction: bar.update(fraction - bar.n))
        after = _score_test_sets(load_pipeline(str(directory)), examples.test_sets, "after")
        results = [result for both in zip(before, after, strict=True) for result in both]
        table = format_table(results, heading="test set")
        write_adapted_card(directory, arguments.model, table)
    print(table)
    print(f"Use it with --model {arguments.output}", file=sys.stderr)
    return 0


def _score_test_sets(corrector: CRASpellPipeline, test_sets: dict[str, list[Pair]], stage: str) -> list[Result]:
    return [
        score_outputs(f"{name}: {stage}", pairs, predict_outputs(corrector, pairs)) for name, pairs in test_sets.items()
    ]
