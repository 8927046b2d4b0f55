"""Fits `CRASpellTextTables` to the well-edited part of the corpus, and adds them to a delta directory.

python -m modeling_craspell.training.tables.text_fitting --data_dir DATA --model DIRECTORY
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import batched, filterfalse
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional
from transformers import AutoConfig, AutoModel, AutoTokenizer

from craspell_io.text_files import read_text
from modeling_craspell.delta_loading import TEXT_TABLES_NAME
from modeling_craspell.eval.corpus import WELL_EDITED_SOURCES, read_corpus_lines
from modeling_craspell.quantization import build_inference_model, get_fastest_dtype
from modeling_craspell.repeats import MIN_NGRAM_LOG_ODDS, MaskScorer, Repeat, compute_repeat_features, find_repeats
from modeling_craspell.schema import HAN_RANGE
from modeling_craspell.text_corrector import TextCorrector
from modeling_craspell.text_tables import (
    COMMON_HAN,
    MODERN_MARKER,
    PARTICLE,
    PARTICLES,
    hash_particle_contexts,
    hash_repeat_contexts,
)
from modeling_craspell.text_utils import SENTENCE, get_simplified_form
from modeling_craspell.word_forms import WORD_FORMS

from .lexicon import TERMS, read_word_counts

_BUCKET_COUNT = 2**19
_EPOCH_COUNT, _BATCH_SIZE, _LEARNING_RATE = 2, 4096, 0.12
_CHARACTERS_PER_REPEAT = 100
_INNER_CHARACTER_RATE = 0.12  # the probability of doubling one character of a longer word
_VALID_WORD_REPEAT_WEIGHT = 8  # those like 商量商量 are few, and synthetic errors would outnumber them
_RESCORED_REPEAT_COUNT = 800  # of each class
_HAN_RUN = re.compile(f"[{HAN_RANGE}]+")
_DELIMITATIVE_VERB = re.compile(f"([{HAN_RANGE}]{{2}})一下(?!子)")
# A sentence with a classical particle and no modern function word is an example of classical Chinese.
_CLASSICAL_MARKER = re.compile(r"[曰矣焉哉兮]|[之者].*[也乎]\W*$")
_CLASSICAL_SOURCES = ("wikipedia", "school_exams")
_COLLOQUIAL_SOURCES = ("dialogue", "fiction_modern_pd")
_PSEUDOCOUNT = 5


def fit_hashed_weights(indices: Tensor, labels: Tensor, bucket_count: int) -> Tensor:
    """Fit a logistic regression to (N, templates) `indices`. Return each class's weights relative to class 0."""
    weights = torch.zeros(bucket_count, int(labels.max()))
    squares = torch.full_like(weights, 0.1)
    for _ in range(_EPOCH_COUNT):  # Adagrad, on the rows of each batch alone
        for batch in torch.randperm(len(labels)).split(_BATCH_SIZE):
            rows = indices[batch].long()
            probabilities = functional.pad(weights[rows].sum(1), (1, 0)).softmax(1)
            errors = (probabilities - functional.one_hot(labels[batch], probabilities.shape[1]))[:, 1:]
            used, inverse = rows.flatten().unique(return_inverse=True)
            gradient = torch.zeros(len(used), errors.shape[1])
            gradient.index_add_(0, inverse, errors.repeat_interleave(rows.shape[1], 0))
            squares[used] += gradient.square()
            weights[used] -= _LEARNING_RATE * gradient / squares[used].sqrt()
    return weights


def _hash_in_chunks[Item](hash_items: Callable[..., Tensor], items: Sequence[Item], bucket_count: int) -> Tensor:
    return torch.cat([hash_items(chunk, bucket_count).int() for chunk in batched(items, 100_000, strict=False)])


def fit_particle_weights(lines: Sequence[str], bucket_count: int) -> Tensor:
    positions = [(line, match.start()) for line in lines for match in PARTICLE.finditer(line)]
    labels = torch.tensor([PARTICLES.index(line[position]) for line, position in positions])
    return fit_hashed_weights(_hash_in_chunks(hash_particle_contexts, positions, bucket_count), labels, bucket_count)


def synthesize_repeats(lines: Sequence[str], words: Container[str], rng: random.Random) -> Iterator[Repeat]:
    """Double a word, or less often one of its characters, about once in `_CHARACTERS_PER_REPEAT` characters."""
    for line in lines:
        for _ in range(int(len(line) / _CHARACTERS_PER_REPEAT * 2 + rng.random())):
            start = rng.randrange(len(line))
            size = next((size for size in (rng.choice((2, 2, 3, 4)), 2) if line[start : start + size] in words), 1)
            is_in_word = start > 0 and line[start - 1 : start + 1] in words
            if is_in_word or rng.random() < _INNER_CHARACTER_RATE:
                size = 1
            end = start + size
            if _HAN_RUN.fullmatch(line, start, end) and (not is_in_word or rng.random() < _INNER_CHARACTER_RATE):
                before = line[max(start - 16, 0) : start]
                yield Repeat(before + line[start:end] + line[start : end + 16], len(before), len(before) + 2 * size)


def _collect_repeats(lines: Sequence[str], words: Container[str]) -> tuple[list[Repeat], list[Repeat]]:
    """Return the valid repeats and the synthetic errors."""
    errors = [repeat for repeat in synthesize_repeats(lines, words, random.Random(0)) if repeat.end <= len(repeat.text)]
    # A doubled verb means the same as the verb with 一下, which is far more frequent in writing.
    verbs = [
        Repeat(line[: match.end(1)] + match[1] + line[match.end() :], match.start(), match.end())
        for line in lines
        if "一下" in line
        for match in _DELIMITATIVE_VERB.finditer(line)
        if match[1] in words
    ]
    return [repeat for line in lines for repeat in find_repeats(line)] + verbs, errors


def fit_repeat_weights(lines: Sequence[str], words: Container[str], bucket_count: int) -> Tensor:
    valid, errors = _collect_repeats(lines, words)
    valid += [repeat for repeat in valid if repeat.size > 1] * _VALID_WORD_REPEAT_WEIGHT
    labels = (torch.arange(len(valid) + len(errors)) >= len(valid)).long()
    indices = _hash_in_chunks(hash_repeat_contexts, valid + errors, bucket_count)
    return fit_hashed_weights(indices, labels, bucket_count)[:, 0]


def fit_repeat_coefficients(
    lines: Sequence[str], words: Container[str], weights: Tensor, score_masks: MaskScorer
) -> Tensor:
    """Fit the second stage to the repeats that pass the first. `weights` must not have been fitted to `lines`."""
    features, labels, sample_weights, is_word = [], [], [], []
    for label, repeats in enumerate(_collect_repeats(lines, words)):
        log_odds = weights[_hash_in_chunks(hash_repeat_contexts, repeats, len(weights))].sum(1)
        passed = (log_odds > MIN_NGRAM_LOG_ODDS).nonzero()[:, 0]
        sample = passed[torch.randperm(len(passed))[:_RESCORED_REPEAT_COUNT]].tolist()
        features.append(compute_repeat_features([repeats[i] for i in sample], log_odds[sample], score_masks))
        labels += [float(label)] * len(sample)
        sample_weights += [len(passed) / len(sample)] * len(sample)
        is_word += [int(repeats[i].size > 1) for i in sample]
    inputs, targets, counts = torch.cat(features).clone(), torch.tensor(labels), torch.tensor(sample_weights)
    # Errors are far rarer in real text than here, so they get the total weight of the valid repeats.
    counts = counts / torch.where(targets > 0, counts[targets > 0].sum(), counts[targets == 0].sum())
    coefficients = torch.zeros(2, inputs.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([coefficients], max_iter=300, line_search_fn="strong_wolfe")

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        logits = (inputs * coefficients[is_word]).sum(1)
        loss = functional.binary_cross_entropy_with_logits(logits, targets, counts, reduction="sum")
        loss = loss + 1e-3 * (coefficients[0] - coefficients[1]).square().sum()  # few valid repeats are of words
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    return coefficients.detach()


def fit_classical_weights(lines: Sequence[str]) -> Tensor:
    """Naive Bayes over characters, among the sentences that have no `MODERN_MARKER`."""
    counters: tuple[Counter[str], Counter[str]] = Counter(), Counter()
    for sentence in filterfalse(MODERN_MARKER.search, SENTENCE.findall("\n".join(lines))):
        counters[not _CLASSICAL_MARKER.search(sentence)].update(sentence)
    counts = torch.tensor(
        [[float(counter[get_simplified_form(chr(code))]) for code in COMMON_HAN] for counter in counters]
    )
    expected = counts.sum(0) * counts[0].sum() / counts.sum()
    return ((counts[0] + _PSEUDOCOUNT) / (expected + _PSEUDOCOUNT)).log()


def read_idioms(data_dir: Path) -> list[str]:
    idioms = re.findall(f"^([{HAN_RANGE}]{{4,8}})\t.*\tchengyu$", read_text(data_dir / TERMS).text, re.MULTILINE)
    return sorted(idiom for idiom in set(idioms) if not any(form in idiom for form in WORD_FORMS))


def fit_text_tables(data_dir: Path, score_masks: MaskScorer, bucket_count: int = _BUCKET_COUNT) -> dict[str, Tensor]:
    lines, words = read_corpus_lines(data_dir, WELL_EDITED_SOURCES), read_word_counts(data_dir)
    encyclopedia = read_corpus_lines(data_dir, _CLASSICAL_SOURCES)
    # Names, terms and speech have many valid repeats.
    repeat_lines = lines + encyclopedia[::2] + read_corpus_lines(data_dir, _COLLOQUIAL_SOURCES)
    repeat_weights = fit_repeat_weights([line for i, line in enumerate(repeat_lines) if i % 20], words, bucket_count)
    tables = {
        "particle_weights": fit_particle_weights(lines, bucket_count),
        "repeat_weights": repeat_weights,
        "repeat_coefficients": fit_repeat_coefficients(repeat_lines[::20], words, repeat_weights, score_masks),
        "classical_weights": fit_classical_weights(encyclopedia + lines),
    }
    idioms = torch.tensor(list("\n".join(read_idioms(data_dir)).encode()), dtype=torch.uint8)
    return {name: table.half().contiguous() for name, table in tables.items()} | {"idioms": idioms}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Fit the text tables, and add them to a delta directory.")
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--model", type=Path, required=True, metavar="DIRECTORY")
    parser.add_argument("--bucket_count", type=int, default=_BUCKET_COUNT)
    arguments = parser.parse_args(argv)
    config = AutoConfig.from_pretrained(arguments.model)
    if not getattr(config, "delta_base", None):
        parser.error(f"--model must be a delta directory, but {arguments.model} has no `delta_base`")

    torch.manual_seed(0)
    model, tokenizer = AutoModel.from_pretrained(arguments.model), AutoTokenizer.from_pretrained(arguments.model)
    corrector = TextCorrector(build_inference_model(model, get_fastest_dtype(model.device), tokenizer), tokenizer)
    tables = fit_text_tables(arguments.data_dir, corrector.score_masks, arguments.bucket_count)
    save_file({f"text_tables.{name}": table for name, table in tables.items()}, arguments.model / TEXT_TABLES_NAME)
    config.update({"ngram_bucket_count": arguments.bucket_count, "idiom_byte_count": len(tables["idioms"])})
    config.save_pretrained(arguments.model)


if __name__ == "__main__":
    main()
