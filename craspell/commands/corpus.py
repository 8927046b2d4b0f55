"""`craspell corpus`: corrects one column of a corpus in constant memory, over any number of processes.

The corpus is read in blocks, which are assigned to the processes round-robin. Each block's edits are saved under a hash
of its texts, the model and the options, so a restarted job computes only the missing blocks and never uses stale ones.
The main process then reads the corpus again and writes the output.
"""

import argparse
import gc
import hashlib
import json
from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import Path

import torch
from accelerate import PartialState
from transformers import PreTrainedModel

from craspell.corpus_storage import Corpus, open_corpus
from craspell.loading import load_pipeline
from craspell.settings import SettingsFinder
from craspell.terminal import create_progress_bar
from craspell_io.atomic import write_atomically
from craspell_io.text_files import InputError
from modeling_craspell.schema import Edit

_BARRIER_TIMEOUT = timedelta(days=30)  # how long a finished process waits for the others


def run_command(arguments: argparse.Namespace) -> int:
    output: Path = arguments.output
    if output.exists():
        raise InputError(f"{output} already exists")
    checkpoint_directory = output.with_name(output.name + ".parts")
    options = SettingsFinder(arguments)().pipeline_options
    corpus = open_corpus(arguments, checkpoint_directory)
    use_cpu = arguments.device == "cpu" or not torch.accelerator.is_available()
    state = PartialState(cpu=use_cpu, timeout=_BARRIER_TIMEOUT)
    corrector = load_pipeline(arguments.model, device=select_device(arguments.device, state.device))
    store = EditStore(checkpoint_directory, compute_fingerprint(corrector.model, options))

    with create_progress_bar(corpus.row_count, " rows", state.is_main_process) as progress_bar:
        for index, block in enumerate(corpus.read_blocks()):
            if index % state.num_processes == state.process_index and not store.has_edits(block.texts):
                store.save_edits(block.texts, [result["edits"] for result in corrector(block.texts, **options)])
            progress_bar.update(len(block.texts))
    state.wait_for_everyone()
    is_main_process = state.is_main_process
    gc.collect()  # without this, CPU processes sometimes abort as they exit
    state.destroy_process_group()
    if is_main_process:
        _write_output(corpus, store, output)
    return 0


def select_device(requested_device: str | None, process_device: torch.device) -> str:
    """Return this process's own device, unless `--device` names another type or an index."""
    if requested_device not in (None, process_device.type):
        return requested_device
    return "cpu" if process_device.type == "cpu" else str(process_device)  # accelerate gives the CPU an index


def compute_fingerprint(model: PreTrainedModel, options: Mapping[str, object]) -> str:
    """Hash everything but the text that determines the edits."""
    digest = hashlib.sha256(json.dumps([model.config.to_json_string(), options], sort_keys=True).encode())
    for name, value in model.state_dict().items():
        digest.update(name.encode())
        for buffer in _serialize_state(value):
            digest.update(buffer)
    return digest.hexdigest()


def _serialize_state(value: object) -> Iterator[bytes]:
    """Quantized modules also put tuples and dtypes in a `state_dict`."""
    if isinstance(value, torch.Tensor):
        tensor = value.dequantize() if value.is_quantized else value.detach().to_dense()
        yield tensor.cpu().contiguous().flatten().view(torch.uint8).numpy().tobytes()
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _serialize_state(item)
    else:
        yield repr(value).encode()


class EditStore:
    """The edits of finished blocks, one file per block."""

    def __init__(self, directory: Path, fingerprint: str) -> None:
        self.directory, self._fingerprint = directory, fingerprint
        directory.mkdir(parents=True, exist_ok=True)

    def _get_path(self, texts: list[str]) -> Path:
        name = hashlib.sha256(json.dumps([self._fingerprint, texts]).encode()).hexdigest()
        return self.directory / f"{name}.json"

    def has_edits(self, texts: list[str]) -> bool:
        return self._get_path(texts).exists()

    def save_edits(self, texts: list[str], edits_by_row: list[list[Edit]]) -> None:
        with write_atomically(self._get_path(texts)) as temporary_path:
            temporary_path.write_text(json.dumps(edits_by_row))

    def load_edits(self, texts: list[str]) -> list[list[Edit]]:
        if not self.has_edits(texts):
            raise InputError(f"{self.directory} lacks a block: the input has changed, or not every machine shares it")
        return json.loads(self._get_path(texts).read_bytes())

    def delete_files(self) -> None:
        for pattern in ("?" * 64 + ".json", ".craspell-*"):
            for path in self.directory.glob(pattern):
                path.unlink()
        if not any(self.directory.iterdir()):
            self.directory.rmdir()


def _write_output[Rows](corpus: Corpus[Rows], store: EditStore, output: Path) -> None:
    blocks = (block.apply_edits(store.load_edits(block.texts)) for block in corpus.read_blocks())
    with write_atomically(output, temporary_directory=store.directory) as temporary_path:
        corpus.write_blocks(blocks, temporary_path)
    store.delete_files()
