import json
import signal
import subprocess
import sys
import time
from compression import gzip, zstd
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import psutil
import pyarrow as pa
import pytest
import torch
from accelerate import PartialState
from datasets import Dataset, DatasetDict
from pyarrow import parquet

from craspell import corpus_storage as storage
from craspell.cli import main
from craspell.commands.corpus import EditStore, compute_fingerprint, select_device
from craspell.loading import load_pipeline
from tests.helpers import PAIRS, stub_pipeline

TEXTS = [source for source, _ in PAIRS]


@pytest.fixture
def run_corpus(tiny_model_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield lambda *argv: main(["corpus", *argv, "--column", "text", "--model", tiny_model_directory, "--device", "cpu"])
    PartialState._reset_state()


@pytest.fixture
def corrected_texts(tiny_model_directory):
    texts = [result["generated_text"] for result in load_pipeline(tiny_model_directory, device="cpu")(TEXTS)]
    assert texts != TEXTS
    return texts


def encode_json_lines(texts):
    return "".join(json.dumps({"id": i, "text": t}, ensure_ascii=i % 2) + "\r\n" for i, t in enumerate(texts)).encode()


@pytest.mark.parametrize(("output", "module"), [("out.jsonl.gz", gzip), ("out.jsonl.zst", zstd)])
def test_json_lines_keep_every_other_byte(run_corpus, corrected_texts, tmp_path, output, module):
    def encode_file(texts):
        return b"\xef\xbb\xbf" + encode_json_lines([*texts, None]) + b'\n{"id": 1.0}'

    (tmp_path / "in.jsonl.gz").write_bytes(gzip.compress(encode_file(TEXTS)))
    assert run_corpus("in.jsonl.gz", output) == 0
    assert module.decompress((tmp_path / output).read_bytes()) == encode_file(corrected_texts)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl.gz", output, "tiny"]


@pytest.mark.parametrize("name", ["in.parquet", "saved", "files"])
def test_parquet_and_datasets_keep_the_other_columns(run_corpus, corrected_texts, tmp_path, name):
    table = pa.table({"text": [*TEXTS, None], "tags": [[i] for i in range(len(TEXTS) + 1)]})
    (tmp_path / "files").mkdir()
    for path in ("in.parquet", "files/train.parquet"):
        parquet.write_table(table, path, row_group_size=3)
    DatasetDict(train=Dataset(table)).save_to_disk("saved")
    assert run_corpus(name, "out.parquet") == 0
    assert parquet.read_table("out.parquet").to_pydict() == table.to_pydict() | {"text": [*corrected_texts, None]}


def test_resumed_job_computes_only_changed_blocks(run_corpus, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(storage, "MAX_BLOCK_ROWS", 3)
    computed_blocks, save_edits = [], EditStore.save_edits
    monkeypatch.setattr(
        EditStore,
        "save_edits",
        lambda self, texts, edits: computed_blocks.append(texts) or save_edits(self, texts, edits),
    )
    (tmp_path / "in.jsonl").write_bytes(encode_json_lines(TEXTS) + b"{")
    assert run_corpus("in.jsonl", "out.jsonl") == run_corpus("in.jsonl", "out.jsonl", "--threshold", "1") == 2
    assert "in.jsonl: line 9 is not JSON" in capsys.readouterr().err
    assert len(computed_blocks) == 4  # other settings share no blocks
    (tmp_path / "in.jsonl").write_bytes(encode_json_lines(TEXTS))
    assert run_corpus("in.jsonl", "out.jsonl") == 0
    assert computed_blocks[4:] == [TEXTS[6:]]


def test_invalid_arguments_are_reported_and_nothing_is_overwritten(run_corpus, tmp_path, capsys):
    (tmp_path / "in.jsonl").write_bytes(b'{"body": "a"}')
    parquet.write_table(pa.table({"text": [1]}), "in.parquet")
    for argv, message in (
        (["in.jsonl", "in.jsonl"], "already exists"),
        (["in.jsonl", "out.parquet"], "*.jsonl"),
        (["in.jsonl", "out.jsonl"], "no line has the field text"),
        (["absent.jsonl", "out.jsonl"], "no such file"),
        (["in.parquet", "out.parquet"], "not strings"),
    ):
        assert run_corpus(*argv) == 2
        assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("out.*[lt]"))


def test_two_processes_killed_and_resumed_give_the_output_of_one(run_corpus, tiny_model_directory, tmp_path):
    (tmp_path / "in.jsonl").write_bytes(
        encode_json_lines(f"{i}{TEXTS[i % 8]}" for i in range(16 * storage.MAX_BLOCK_ROWS))
    )
    assert run_corpus("in.jsonl", "one.jsonl") == 0
    command = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    command += ["-m", "craspell", "corpus", "in.jsonl", "two.jsonl", "--column", "text"]
    command += ["--model", tiny_model_directory, "--device", "cpu"]

    parts = tmp_path / "two.jsonl.parts"
    with subprocess.Popen(command) as job:
        while job.poll() is None and len(list(parts.glob("*.json"))) < 3:
            time.sleep(0.01)
        for worker in psutil.Process(job.pid).children(recursive=True):
            worker.send_signal(signal.SIGKILL)
        job.kill()
    assert 3 <= len(list(parts.glob("*.json"))) < 16
    assert not (tmp_path / "two.jsonl").exists()

    subprocess.run(command, check=True)
    assert (tmp_path / "two.jsonl").read_bytes() == (tmp_path / "one.jsonl").read_bytes()
    assert not parts.exists()


@pytest.fixture
def correct_files(tmp_path, monkeypatch):
    """Return a function that writes `files` into a directory and corrects that with the stub pipeline."""

    def corrector(texts, **options):
        return stub_pipeline(texts)

    corrector.model = SimpleNamespace(config=SimpleNamespace(to_json_string=str), state_dict=dict)
    monkeypatch.setattr("craspell.commands.corpus.load_pipeline", lambda *_, **__: corrector)
    monkeypatch.chdir(tmp_path)

    def run_command(files, *argv, directory="in[1]", output="out.parquet"):
        for name, content in files.items():
            path = Path(directory, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_bytes(content.encode())
            else:
                parquet.write_table(content, path, use_deprecated_int96_timestamps=True, store_schema=False)
        Path(output).unlink(missing_ok=True)
        status = main(["corpus", directory, output, "--column", "text", "--device", "cpu", *argv])
        return parquet.read_table(output) if status == 0 else None

    yield run_command
    PartialState._reset_state()


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_delimited_values_are_copied_as_strings(correct_files, name, delimiter):
    text = "\ufeffid,text,note\r\n007,天汽,NA\r\n\r\n110101199003071234,null,\r\n".replace(",", delimiter)
    expected = {"id": ["007", "110101199003071234"], "text": ["天气", "null"], "note": ["NA", ""]}
    assert correct_files({name: text}).to_pydict() == expected


def test_json_values_are_copied_and_absent_fields_are_null(correct_files):
    first, second = {"text": "天汽", "date": "2024-01-02", "id": 2**60 + 1}, {"text": "好", "tags": {"a": [1]}}
    table = correct_files({"a.jsonl": json.dumps(first), "b.json": json.dumps([second], indent=1), "c.jsonl": ""})
    assert table.to_pylist() == [first | {"text": "天气", "tags": None}, second | {"date": None, "id": None}]


@pytest.mark.parametrize(
    ("names", "argv", "expected_indices"),
    [
        (["news", "train-tickets", "wiki"], [], [0, 1, 2]),
        (["test-results", "train-tickets"], [], [0, 1]),
        (["a/train", "b"], [], [0, 1]),
        (["test", "train-00000-of-00002", "train-00001-of-00002"], [], [1, 2]),
        (["dev/a", "train/a"], ["--split", "validation"], [0]),
        (["my_test", "my_train"], ["--split", "train"], [1]),
        (["news", "wiki"], ["--split", "train"], [0, 1]),
    ],
)
def test_directory_files_are_selected_by_split(correct_files, capsys, names, argv, expected_indices):
    files = {f"{name}.jsonl": json.dumps({"text": "好", "id": index}) for index, name in enumerate(names)}
    assert correct_files(files | {"README.md": "# Data"}, *argv)["id"].to_pylist() == expected_indices
    assert ("skipped" in capsys.readouterr().err) == (len(expected_indices) < len(names))


def test_dataset_card_selects_the_files_of_a_subset(correct_files):
    card = "---\nconfigs:\n- config_name: a\n  data_files: a.csv\n- config_name: b\n  data_files: b.csv\n---\n"
    files = {"README.md": card, "a.csv": "id,text\n01,好\n", "b.csv": "id,text\n02,天汽\n"}
    assert correct_files(files, "--subset", "b", directory="in").to_pylist() == [{"id": "02", "text": "天气"}]


def test_checkpoints_inside_the_input_directory_are_not_input(correct_files):
    files = {"a.txt": "天汽\n好\n", f"out.parquet.parts/{'0' * 64}.json": "[[]]"}
    assert correct_files(files, output="in[1]/out.parquet").to_pydict() == {"text": ["天气", "好"]}


@pytest.mark.parametrize(
    "timestamps",
    [
        pa.array([datetime(9999, 12, 31), datetime(1, 1, 1, 0, 0, 0, 5), None], pa.timestamp("us")),
        pa.array([1_700_000_000_123_456_789, -1, None], pa.timestamp("ns")),
    ],
)
def test_int96_timestamps_keep_their_values(correct_files, timestamps):
    nested = pa.ListArray.from_arrays([0, 1, 2, 3], timestamps)
    table = correct_files({"a.parquet": pa.table({"text": ["天汽"] * 3, "time": timestamps, "times": nested})})
    assert table["time"].combine_chunks() == table["times"].combine_chunks().flatten() == timestamps


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": 'id,text\n1,"天汽\n2,好\n'}, "a.csv: the row at line 2 is not valid CSV"),
        ({"a.csv": "id,text\n1,天,汽\n"}, "a.csv: line 2 has 3 cells"),
        ({"a.csv": "id,text\n1,好\n", "b.csv": "id,body\n1,好\n"}, "b.csv: has no column 'text'"),
        ({"a.jsonl": '{"text": "a", "id": 1}\n{"text": "a", "id": "1"}'}, "a.jsonl: cannot be copied"),
        ({"a.jsonl": f'{{"text": "a", "id": {2**60 + 1}}}', "b.jsonl": '{"text": "a", "id": 0.5}'}, "cannot be copied"),
    ],
)
def test_file_that_would_change_is_rejected(correct_files, capsys, files, message):
    assert correct_files(files) is None
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("requested_device", "process_device", "expected"),
    [(None, "cuda:3", "cuda:3"), ("cuda", "cuda:3", "cuda:3"), ("cuda:1", "cuda", "cuda:1"), (None, "cpu:0", "cpu")],
)
def test_each_process_gets_its_own_device(requested_device, process_device, expected):
    assert select_device(requested_device, torch.device(process_device)) == expected


def test_fingerprint_covers_every_option_and_weight(make_model):
    model, options = make_model(), {"threshold": 0.5, "protect": [], "confusions": {}}
    changes = [{}, {"threshold": 0.6}, {"punctuation": True}, {"protect": ["张三"]}, {"confusions": {"因该": "应该"}}]
    fingerprints = {compute_fingerprint(model, options | change) for change in changes * 2}
    max(model.parameters(), key=torch.numel).data.view(-1)[-1] += 1
    assert len(fingerprints | {compute_fingerprint(model, options)}) == len(changes) + 1
