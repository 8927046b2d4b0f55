"""Each interface as a function that corrects a list of sentences, with the model already loaded."""

import io
import json
import subprocess
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from http.client import HTTPConnection
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import torch

from craspell.cli import main
from modeling_craspell import CRASpellConfig, CRASpellForCorrection, CRASpellPipeline

from .timing import COMMAND

Interface = Callable[[Sequence[str]], object]
_CLIENT_COUNT, _ONNX_BATCH_SIZE = 32, 16
# 6 layers of 384, with one slot for each 60 characters. The threshold keeps random weights from making edits.
_SMALL_SHAPE = {"num_hidden_layers": 6, "hidden_size": 384, "intermediate_size": 1536, "num_attention_heads": 6}
_SMALL_SHAPE |= {"spare_suspects": 0, "characters_per_suspect": 60, "suspect_threshold": 0, "threshold": 1}
_SMALL_SHAPE |= {"length_context_size": 0}


def build_small_pipeline(corrector: CRASpellPipeline) -> CRASpellPipeline:
    """A small encoder with random weights, under the tables of `corrector`."""
    torch.manual_seed(0)
    model = CRASpellForCorrection(CRASpellConfig.from_dict(corrector.model.config.to_dict() | _SMALL_SHAPE))
    model.load_state_dict(dict(corrector.model.named_buffers()), strict=False)
    return CRASpellPipeline(model, corrector.tokenizer, dtype="auto")


def run_command(name: str, corrector: CRASpellPipeline, sentences: Sequence[str]) -> None:
    """Run `check` or `corpus` in this process, with `corrector` in place of a newly loaded pipeline."""
    with TemporaryDirectory() as directory:
        text, rows, output = (Path(directory, filename) for filename in ("in.txt", "in.jsonl", "out.jsonl"))
        text.write_bytes("\n\n".join(sentences).encode())
        rows.write_text("\n".join(json.dumps({"text": sentence}) for sentence in sentences))
        arguments = {"check": ["--no-cache", str(text)], "corpus": [str(rows), str(output), "--column", "text"]}[name]
        module = {"check": "craspell.loading", "corpus": "craspell.commands.corpus"}[name]
        with (
            patch(f"{module}.load_pipeline", return_value=corrector),
            redirect_stdout(io.TextIOWrapper(io.BytesIO())),
            redirect_stderr(io.StringIO()) as errors,
        ):
            status = main([name, *arguments])
    if status > 1:
        raise SystemExit(errors.getvalue())


@contextmanager
def start_server() -> Iterator[Interface]:
    """Yield a function that sends one request for each sentence, from up to 32 clients at once."""
    with subprocess.Popen([*COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as child:
        try:
            address = next(line for line in child.stderr or () if line.startswith("Serving")).split("/")[2]

            def send_request(sentence: str) -> None:
                with closing(HTTPConnection(address)) as connection:
                    body = json.dumps({"texts": [sentence]})
                    connection.request("POST", "/correct", body, {"Content-Type": "application/json"})
                    if (status := connection.getresponse().status) != 200:
                        raise SystemExit(f"the server answered with status {status}")

            with ThreadPoolExecutor(_CLIENT_COUNT) as pool:
                yield lambda sentences: list(pool.map(send_request, sentences))
        finally:
            child.terminate()


def load_onnx_graph(corrector: CRASpellPipeline) -> Interface:
    from onnxruntime import InferenceSession

    from craspell.onnx_export import write_onnx

    with TemporaryDirectory() as directory:
        write_onnx(corrector.model, corrector.tokenizer, Path(directory, "model.onnx"))
        session = InferenceSession(Path(directory, "model.onnx"))

    def run_graph(sentences: Sequence[str]) -> None:
        for batch in batched(sorted(sentences, key=len), _ONNX_BATCH_SIZE, strict=False):
            session.run(None, dict(corrector.tokenizer(list(batch), padding=True, return_tensors="np")))

    return run_graph
