"""Times every interface beside pycorrector's MacBertCorrector, in one run, on the same base model and threads.

python -m benchmarks.throughput --data_dir DATA
"""

import argparse
import random
import statistics
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import torch
from pycorrector import MacBertCorrector
from transformers import AutoConfig
from transformers.utils import cached_file

from craspell.loading import load_pipeline
from craspell_io.pairs import read_pairs
from modeling_craspell import DEFAULT_MODEL, CRASpellPipeline
from modeling_craspell.quantization import Int8Linear

from .interfaces import Interface, build_small_pipeline, load_onnx_graph, run_command, start_server
from .timing import COMMAND, measure_process, measure_seconds

_PEER, _PIPELINE, _CHECK, _SMALL = "pycorrector", "`pipeline`", "`craspell check`", "6 layers of 384, random weights"
_MAX_PEER_LENGTH, _LATENCY_SENTENCE_COUNT = 128, 48
_TEXT = "今天天汽很好"


def sample_sentences(paths: Sequence[Path], count: int, peer: MacBertCorrector) -> list[str]:
    """pycorrector splits longer sentences, and raises `IndexError` on some. Neither side is timed on those."""
    sentences = [pair.source for path in paths for pair in read_pairs(path) if len(pair.source) <= _MAX_PEER_LENGTH]
    accepted = []
    for sentence in random.Random(0).sample(sentences, count):
        with suppress(IndexError):
            peer.correct(sentence)
            accepted.append(sentence)
    return accepted


def get_base_directory() -> str:
    config = AutoConfig.from_pretrained(DEFAULT_MODEL)
    for name in ("model.safetensors", "config.json", "vocab.txt", "tokenizer_config.json"):
        path = cached_file(config.delta_base, name, revision=config.delta_base_revision)
    return str(Path(str(path)).parent)


def measure_cold_starts(round_count: int) -> dict[str, float]:
    peer = f"import pycorrector; pycorrector.MacBertCorrector({get_base_directory()!r}).correct('{_TEXT}')"
    own = f"import modeling_craspell, transformers; transformers.pipeline('text2text')('{_TEXT}')"
    commands = {_PEER: [sys.executable, "-c", peer], _PIPELINE: [sys.executable, "-c", own]}
    commands[_CHECK] = [*COMMAND, "check", "--text", _TEXT]
    rounds = [[measure_process(c, (0, 1)).seconds for c in commands.values()] for _ in range(round_count + 1)][1:]
    return dict(zip(commands, map(statistics.median, zip(*rounds, strict=True)), strict=True))


def measure_median_seconds(interfaces: Mapping[str, Interface], inputs: Sequence[Sequence[str]]) -> dict[str, float]:
    """The interfaces are interleaved, so that a change in the machine's load affects all of them."""
    rounds = [[measure_seconds(partial(run, sentences)) for run in interfaces.values()] for sentences in inputs]
    return dict(zip(interfaces, map(statistics.median, zip(*rounds, strict=True)), strict=True))


@torch.inference_mode()
def measure_token_limit(corrector: CRASpellPipeline) -> float:
    """Return the tokens per second if the encoder's int8 matrix products, at their best rate, were all the work."""
    config, token_count = corrector.model.config, 2048
    weight = torch.randn(config.intermediate_size, config.hidden_size)
    linear = Int8Linear(weight, weight[:, 0], weight[:8])
    multiply = partial(linear.multiply, torch.zeros(token_count, config.hidden_size))
    seconds = min(measure_seconds(multiply) for _ in range(20))
    weight_count = config.num_hidden_layers * (2 * weight.numel() + 4 * config.hidden_size**2)
    return token_count / seconds * weight.numel() / weight_count


def format_table(columns: Mapping[str, tuple[Mapping[str, float], str]], names: Sequence[str]) -> str:
    """Each column has its values and their format. A cell gives a value and its ratio to pycorrector's."""
    lines = [f"| Interface | {' | '.join(columns)} |", "|---|" + "--:|" * len(columns)]
    for name in names:
        cells = [
            f"{values[name]:{spec}} ({values[name] / values[_PEER]:.2f}×)" if name in values else "-"
            for values, spec in columns.values()
        ]
        lines.append(f"| {name} | {' | '.join(cells)} |".replace(" (1.00×)" * (name == _PEER), ""))
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time CRASpell beside pycorrector.")
    parser.add_argument("--data_dir", type=Path, required=True)
    parser.add_argument("--sentences", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    cold_starts = measure_cold_starts(arguments.rounds)
    corrector, peer = load_pipeline(None), MacBertCorrector(get_base_directory())
    natural = sample_sentences([arguments.data_dir / "pairs/cctc_train.tsv.xz"], arguments.sentences, peer)
    dense = sample_sentences(sorted(arguments.data_dir.glob("test/lemon_*")), arguments.sentences, peer)
    with start_server() as send_requests:
        in_process: dict[str, Interface] = {_PEER: peer.correct_batch, _PIPELINE: corrector}
        in_process[_SMALL] = build_small_pipeline(corrector)
        interfaces: dict[str, Interface] = {
            **in_process,
            "`pipeline`, one long text": lambda sentences: corrector("".join(sentences)),
            _CHECK: partial(run_command, "check", corrector),
            "`craspell corpus`": partial(run_command, "corpus", corrector),
            "`craspell serve`, 32 clients": send_requests,
            "The ONNX graph, float32": load_onnx_graph(corrector),
        }
        measure_median_seconds(interfaces, [natural[:8]])  # warm-up
        columns: dict[str, tuple[Mapping[str, float], str]] = {}
        for heading, sentences in (("Web articles, characters/s", natural), ("LEMON, characters/s", dense)):
            seconds = measure_median_seconds(interfaces, [sentences] * arguments.rounds)
            columns[heading] = {name: sum(map(len, sentences)) / value for name, value in seconds.items()}, ",.0f"
        singles = [[sentence] for sentence in natural[:_LATENCY_SENTENCE_COUNT]]
        latencies = measure_median_seconds(in_process | {"`craspell serve`, 32 clients": send_requests}, singles)
    columns["One sentence, ms"] = {name: 1000 * value for name, value in latencies.items()}, ".0f"
    columns["Cold start, s"] = cold_starts, ".1f"

    print(format_table(columns, list(interfaces)))
    print(
        f"\n{len(natural)} and {len(dense)} sentences of {sum(map(len, natural))} and {sum(map(len, dense))} characters"
    )
    print(
        f"{torch.get_num_threads()} threads, {corrector.device}, {corrector.encoder_dtype}, torch {torch.__version__}"
    )
    if corrector.encoder_dtype == torch.int8:
        print(f"int8 matrix products alone: {measure_token_limit(corrector):.0f} tokens/s")


if __name__ == "__main__":
    main()
