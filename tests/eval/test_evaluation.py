"""`craspell evaluate`, and the analyses behind it."""

import json
from pathlib import Path

import pytest

from craspell.cli import main
from craspell.commands import evaluate
from craspell_io.pairs import Pair
from modeling_craspell.eval.analyses import compute_reliability, compute_threshold_curve, run_distance_probe
from tests.helpers import PAIRS, stub_pipeline

ROWS = [
    ("天汽好", "天气好", "天气好"),
    ("天汽很号", "天气很好", "天气很号"),
    ("你好", "你好吗", "你好"),
    ("走的快", "走的快", "走得快"),
    ("回家", "回家", "回家"),
]


@pytest.fixture(autouse=True)
def write_test_files(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(evaluate, "load_pipeline", lambda *_, **__: stub_pipeline)
    write_lines("test.tsv", (f"{source}\t{target}" for source, target, _ in ROWS))
    write_lines("out.txt", (output for *_, output in ROWS))


def write_lines(name, lines):
    Path(name).write_bytes("\n".join(lines).encode())


def run_report(capsys, *flags, test="test.tsv"):
    assert main(["evaluate", test, "--format", "json", *flags]) == 0
    return json.loads(capsys.readouterr().out)[0]


def test_predictions_are_read_in_each_format(capsys):
    write_lines("aligned.txt", (output for source, target, output in ROWS if len(source) == len(target)))
    write_lines("pairs.tsv", (f"{source}\t{output}" for source, _, output in ROWS))
    first, *others = (run_report(capsys, "--predictions", name) for name in ("out.txt", "aligned.txt", "pairs.tsv"))
    assert others == [first, first]
    assert (first["pairs"], first["skipped"], first["scores"]["sentence_correction_f1"]) == (4, 1, 0.4)
    low, high = first["intervals"]["sentence_correction_f1"]
    assert low < 0.4 < high
    assert run_report(capsys, "--predictions", "out.txt", "--ignore-particles")["scores"]["false_positive_rate"] == 0


def test_predictions_are_read_in_sighan_format(capsys):
    write_lines("Input.txt", ["(pid=A-1)\t天汽", "(pid=A-2)\t学西"])
    write_lines("Truth.txt", ["A-1, 2, 气", "A-2, 2, 习"])
    write_lines("result.txt", ["A-1, 2, 气", "A-2, 0"])
    assert (
        run_report(capsys, "--predictions", "result.txt", test="Input.txt")["scores"]["sighan_correction_recall"] == 0.5
    )


def test_subset_overlap_and_mistakes(capsys):
    assert run_report(capsys, "--multi-typo")["pairs"] == 2
    write_lines("train.tsv", ["天器好\t天气好"])
    assert run_report(capsys, "--train-file", "train.tsv")["seen_in_training"] == 1
    run_report(capsys, "--predictions", "out.txt", "--mistakes", "wrong.jsonl")
    kinds = [json.loads(line)["kind"] for line in Path("wrong.jsonl").read_bytes().splitlines()]
    assert kinds == ["half fixed", "false alarm"]


def test_tables_and_plots(capsys):
    assert main(["evaluate", "test.tsv", "--metrics", "all", "--plot-curve", "a.png", "--plot-distance", "b.png"]) == 0
    assert capsys.readouterr().out.count("test.tsv") == 7
    assert all(Path(name).read_bytes().startswith(b"\x89PNG") for name in ("a.png", "b.png"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--predictions", "short.txt"], "has 1 outputs"),
        (["--predictions", "shuffled.tsv"], "another sentence"),
        (["--predictions", "out.txt", "--plot-curve", "a.png"], "runs no model"),
        (["--mistakes", "test.tsv"], "overwritten"),
    ],
)
def test_invalid_arguments_are_reported(capsys, flags, message):
    write_lines("short.txt", ["好"])
    write_lines("shuffled.tsv", (f"{source}\t{output}" for source, _, output in reversed(ROWS)))
    assert main(["evaluate", "test.tsv", *flags]) == 2
    assert message in capsys.readouterr().err


def test_the_distance_probe_finds_where_context_matters():
    probe = run_distance_probe(stub_pipeline, [Pair("今今天汽", "今今天气")], {"天": "添", "今": "金"})
    assert [probe[distance].scores["character_correction_f1"] for distance in range(5)] == [1, 0, 1, 1, 1]


def test_the_distance_probe_is_not_shifted_by_an_insertion():
    def correct_and_insert(texts):
        insertion = {"start": 0, "end": 0, "replacement": "说"}
        return [
            {"generated_text": "说" + result["generated_text"], "edits": [insertion, *result["edits"]]}
            for result in stub_pipeline(texts)
        ]

    probe = run_distance_probe(correct_and_insert, [Pair("今今天汽", "今今天气")], {"天": "添", "今": "金"})
    assert [probe[distance].scores["sentence_correction_f1"] for distance in range(5)] == [1, 0, 1, 1, 1]


def test_the_curve_drops_edits_below_each_threshold():
    curve = compute_threshold_curve(stub_pipeline, [Pair("天汽", "天气")])
    assert [curve[threshold]["sentence_correction_recall"] for threshold in (0.8, 0.95)] == [1, 0]


def test_all_pairs_scores_pairs_of_unequal_length(tmp_path, capsys):
    (tmp_path / "pairs.tsv").write_bytes("你的的手机\t你的手机\n天汽好\t天气好\n".encode())
    (tmp_path / "outputs.txt").write_bytes("你的手机\n天汽好\n".encode())
    command = ["evaluate", str(tmp_path / "pairs.tsv"), "--predictions", str(tmp_path / "outputs.txt")]
    for flags, expected in (([], ["1", "1", "0.0", "0.0"]), (["--all-pairs"], ["2", "0", "100.0", "50.0"])):
        assert main([*command, *flags]) == 0
        assert capsys.readouterr().out.splitlines()[1].split()[1:5] == expected


def test_reliability_gives_precision_by_score_bin():
    assert compute_reliability(stub_pipeline, [Pair(*PAIRS[0]), Pair("天汽", "天汽")]) == [(2, 0.9, 0.5)]
