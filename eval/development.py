"""Scores a model on the development set, on which the default model's decoding settings are chosen.

python -m modeling_craspell.eval.development --data_dir DATA [--model DIRECTORY] [--set edit_bias=-0.5 ...]
    [--plot-reliability IMAGE]
"""

import argparse
import json
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from transformers import AutoModel, AutoTokenizer

from craspell_io.pairs import Pair, read_pairs
from craspell_io.text_files import read_text
from modeling_craspell import DEFAULT_MODEL, CRASpellPipeline
from modeling_craspell.schema import HAN_RANGE
from modeling_craspell.text_tables import PARTICLE

from .analyses import compute_reliability
from .corpus import PROOFREAD_SOURCES, read_corpus_lines
from .report import append_mean, format_table, is_aligned, predict_outputs, score_outputs

_HELD_OUT_CSCD_PAIRS = 500  # `held_out_pairs` in the default recipe
_MAX_ERROR_PAIRS, _GIT_PAIR_COUNT, _CLEAN_SENTENCE_COUNT, _SYNTHETIC_PAIR_COUNT = 400, 200, 1000, 300
_SENTENCE = re.compile(f"[{HAN_RANGE}][^。！？]{{10,70}}[。！？]")
_SYNTHETIC_SOURCES = (*PROOFREAD_SOURCES, "counselling_chat", "fiction_children", "web_complexbench_model")


def build_typo_sets(data_dir: Path) -> dict[str, list[Pair]]:
    """Real typos that the default model is not trained on. As in the test sets, half of the sentences are correct."""
    sets = {"cscd_dev": read_pairs(data_dir / "pairs/cscd_dev.tsv.xz")[-_HELD_OUT_CSCD_PAIRS:]}
    for name in ("cctc_train", "midu2022_train", "sighan_train", "mcsc_dev", "git_substitutions"):
        pairs = list(filter(is_aligned, read_pairs(data_dir / f"pairs/{name}.tsv.xz")))
        random.Random(0).shuffle(pairs)
        count = _GIT_PAIR_COUNT if name == "git_substitutions" else _MAX_ERROR_PAIRS
        errors = [pair for pair in pairs if pair.source != pair.target][:count]
        sets[name] = errors + _to_correct_pairs(pairs[-len(errors) :])
    return sets


def build_length_set(data_dir: Path) -> list[Pair]:
    """Real missing and extra characters, and the same sentences without them."""
    names = ("cctc_train", "midu2022_train")
    pairs = [pair for name in names for pair in read_pairs(data_dir / f"pairs/{name}.tsv.xz") if not is_aligned(pair)]
    errors = random.Random(0).sample(pairs, _MAX_ERROR_PAIRS)
    return errors + _to_correct_pairs(errors)


def build_corpus_sets(data_dir: Path, seed: int = 0) -> dict[str, list[Pair]]:
    """Held-out proofread sentences, and held-out sentences with a doubled word or a wrong particle."""
    rng = random.Random(seed)
    clean = _sample_sentences(data_dir, PROOFREAD_SOURCES, _CLEAN_SENTENCE_COUNT, rng)[:_CLEAN_SENTENCE_COUNT]
    sentences = _sample_sentences(data_dir, _SYNTHETIC_SOURCES, 10 * _SYNTHETIC_PAIR_COUNT, rng)
    words = _read_words(data_dir)
    repeats = [pair for sentence in sentences for pair in _double_word(sentence, words, rng)]
    return {
        "proofread text": [Pair(sentence, sentence) for sentence in clean],
        "doubled words": repeats[:_SYNTHETIC_PAIR_COUNT],
        "particles": _confuse_particles(sentences, words, rng),
    }


def _to_correct_pairs(pairs: Sequence[Pair]) -> list[Pair]:
    return [Pair(pair.target, pair.target) for pair in pairs]


def _sample_sentences(data_dir: Path, sources: Sequence[str], max_count: int, rng: random.Random) -> list[str]:
    """Return at most `max_count` from each source, shuffled."""
    sentences = []
    for source in sources:
        parts = re.split("(?<=[。！？\n])", "\n".join(read_corpus_lines(data_dir, [source], held_out=True)))
        own = list(dict.fromkeys(filter(_SENTENCE.fullmatch, parts)))
        sentences += rng.sample(own, min(len(own), max_count))
    return rng.sample(sentences, len(sentences))


def _read_words(data_dir: Path) -> set[str]:
    text = read_text(data_dir / "words/rime_pinyin_simp.dict.yaml.xz").text
    return set(re.findall(f"^([{HAN_RANGE}]{{1,4}})\t", text, re.MULTILINE))


def _split_words(sentence: str, words: set[str]) -> Iterator[tuple[int, int]]:
    """Yield the spans of the dictionary words, leftmost and longest first."""
    start = 0
    while start < len(sentence):
        size = next((size for size in (4, 3, 2, 1) if sentence[start : start + size] in words), 0)
        if size:
            yield start, start + size
        start += max(size, 1)


def _double_word(sentence: str, words: set[str], rng: random.Random) -> Iterator[Pair]:
    if spans := [(start, end) for start, end in _split_words(sentence, words) if end - start <= 2]:
        start, end = rng.choice(spans)
        yield Pair(sentence[:end] + sentence[start:], sentence)


def _confuse_particles(sentences: Sequence[str], words: set[str], rng: random.Random) -> list[Pair]:
    """A third for each of 的, 地 and 得 where it is a word of its own. Writers mostly type 的 for the other two."""
    pairs: dict[str, list[Pair]] = {"的": [], "地": [], "得": []}
    for sentence in sentences:
        spans = _split_words(sentence, words)
        if positions := [start for start, end in spans if PARTICLE.fullmatch(sentence, start, end)]:
            position = max(positions, key=lambda position: (sentence[position] != "的", rng.random()))
            wrong = rng.choice({"的": "地得", "地": "的的的得", "得": "的的的地"}[sentence[position]])
            pairs[sentence[position]].append(Pair(sentence[:position] + wrong + sentence[position + 1 :], sentence))
    return [pair for own in pairs.values() for pair in own[: _SYNTHETIC_PAIR_COUNT // len(pairs)]]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Score a model on the development set.")
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--set", nargs="*", default=[], metavar="NAME=VALUE", help="config settings to try")
    parser.add_argument("--plot-reliability", type=Path, metavar="IMAGE", help="plot that instead of scoring")
    arguments = parser.parse_args(argv)

    model, tokenizer = AutoModel.from_pretrained(arguments.model), AutoTokenizer.from_pretrained(arguments.model)
    corrector = CRASpellPipeline(model, tokenizer, dtype="auto")
    for name, _, value in (setting.partition("=") for setting in arguments.set):
        if name not in corrector.model.config.to_dict():
            parser.error(f"--set must name a setting of the model's config, but got {name}")
        setattr(corrector.model.config, name, json.loads(value))
    sets = build_typo_sets(arguments.data_dir)
    if arguments.plot_reliability:
        from .plots import plot_reliability

        bins = compute_reliability(corrector, [pair for pairs in sets.values() for pair in pairs])
        plot_reliability({"development set": bins}, arguments.plot_reliability)
        print(*bins, sep="\n")
        return
    others = {"length errors": build_length_set(arguments.data_dir), **build_corpus_sets(arguments.data_dir)}
    results = [score_outputs(name, pairs, predict_outputs(corrector, pairs)) for name, pairs in (sets | others).items()]
    print(format_table(append_mean(results[: len(sets)]) + results[len(sets) :]))


if __name__ == "__main__":
    main()
