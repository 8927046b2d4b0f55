"""What the tests of `check` and `correct` share."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

from craspell.cli import main

SOURCE_TEXT = "第一行，我們來這裡說話。\r\n\r\nab 今天天汽很好，我們出去散步。\r\n"


def write_file(name, text=SOURCE_TEXT, encoding="utf-8"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def is_fixed(name):
    return "天气" in Path(name).read_bytes().decode()


def create_edit(start, original, replacement, kind="sound"):
    span = {"start": start, "end": start + len(original)}
    return span | {"original": original, "replacement": replacement, "score": 0.9, "kind": kind, "alternatives": []}


def use_corrector(monkeypatch, corrector):
    """Replace the module that imports torch."""
    monkeypatch.setitem(sys.modules, "craspell.loading", SimpleNamespace(load_pipeline=lambda *_, **__: corrector))


def use_edits(monkeypatch, edits):
    use_corrector(monkeypatch, lambda texts, **_: [{"edits": edits} for _ in texts])


def get_findings(capsys, *arguments):
    capsys.readouterr()
    status = main(["check", "--format", "json", *arguments])
    output = capsys.readouterr()
    assert status != 2, output.err
    findings = json.loads(output.out)
    assert status == bool(findings)
    return findings


def get_reported_paths(capsys, *arguments):
    return [finding["path"] for finding in get_findings(capsys, *arguments)]
