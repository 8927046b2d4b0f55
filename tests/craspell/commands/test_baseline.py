import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from craspell.cli import main
from tests.craspell.commands.helpers import get_findings, get_reported_paths, write_file

pytestmark = pytest.mark.usefixtures("project_directory")

LINES = ["今天天汽很好。", "明天的天汽不好。", "没有错字。", "今天天汽很好。"]
BASELINE = ["--baseline", ".baseline.json"]


def accept_findings(*paths):
    assert main(["check", *paths, *BASELINE, "--update-baseline"]) == 0
    return json.loads(Path(".baseline.json").read_bytes())["findings"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)
@given(st.permutations(LINES), st.sampled_from(["", "  ", "- ", "新的一句，"]), st.sampled_from(["\n", "\r\n\r\n"]))
def test_baseline_survives_moved_and_indented_lines(capsys, lines, prefix, newline):
    write_file("a.md", "\n".join(LINES))
    assert len(accept_findings("a.md")) == 3
    write_file("a.md", newline.join(["# 标题", *(prefix + line for line in lines)]))
    assert get_findings(capsys, "a.md", *BASELINE) == []


def test_new_typo_and_new_copy_are_reported(capsys):
    write_file("a.md", LINES[0])
    assert accept_findings(".") == [{"path": "a.md", "before": "今天天", "original": "汽", "after": "很好"}]
    write_file("a.md", "\n".join([LINES[1], LINES[0], LINES[0]])), write_file("b.md", LINES[0])
    positions = [(finding["path"], finding["line"]) for finding in get_findings(capsys, ".", *BASELINE)]
    assert positions == [("a.md", 1), ("a.md", 3), ("b.md", 1)]


def test_update_changes_only_the_entries_of_read_or_deleted_files():
    paths = [write_file(name, LINES[0]) for name in ("deleted.md", "fixed.md", "unread.md")]
    assert len(accept_findings(".")) == 3
    paths[0].unlink(), write_file("fixed.md", LINES[2])
    assert [entry["path"] for entry in accept_findings("fixed.md")] == ["unread.md"]


def test_configured_baseline_applies_from_any_directory_and_to_correct(monkeypatch, capsys):
    write_file("craspell.toml", "baseline = 'accepted.json'"), write_file("docs/a.md", LINES[0])
    assert main(["check", ".", "--update-baseline"]) == 0
    assert capsys.readouterr().err.endswith("; 1 finding in the baseline\n")
    monkeypatch.chdir("docs")
    assert get_reported_paths(capsys, "a.md", "../accepted.json") == []
    path = write_file("a.md", LINES[1] + LINES[0])
    assert main(["correct", "--write", "a.md"]) == 0
    assert path.read_text("utf-8") == "明天的天气不好。今天天汽很好。"


@pytest.mark.parametrize("content", ["", "[]", '{"findings": []}', '{"craspell_baseline": 2}', "<<<<<<< HEAD"])
def test_invalid_baseline_is_not_overwritten(capsys, content):
    path = write_file(".baseline.json", content)
    assert main(["check", str(write_file("a.md")), *BASELINE, "--update-baseline"]) == 2
    assert "not a valid baseline" in capsys.readouterr().err and path.read_text() == content


@pytest.mark.parametrize("flags", [BASELINE, ["--update-baseline"]])
def test_missing_baseline_is_an_error(capsys, flags):
    assert main(["check", str(write_file("a.md")), *flags]) == 2
    assert "--update-baseline" in capsys.readouterr().err
