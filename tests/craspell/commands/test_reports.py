"""The formats of `craspell check` for CI services and for authors."""

import json
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import pytest

from craspell.cli import main
from tests.craspell.commands.helpers import create_edit, use_edits, write_file

pytestmark = pytest.mark.usefixtures("project_directory")


def test_github_annotation_escapes_the_path_and_is_relative_to_the_repository(monkeypatch, capsys):
    subprocess.run(["git", "init", "-q"], check=True)
    write_file("docs/a,b:100%\n.txt", "好\n😀天汽")
    monkeypatch.chdir("docs")
    assert main(["check", ".", "absent.txt", "--format", "github"]) == 2
    assert capsys.readouterr().out.splitlines() == [
        "::error file=docs/a%2Cb%3A100%25%0A.txt,line=2,endLine=2,col=3,endColumn=4,title=craspell (sound)"
        "::a,b:100%25%0A.txt:2:3: 汽 -> 气 (0.90)",
        "::error title=craspell::absent.txt: No such file or directory",
    ]


def test_sarif_fix_replaces_the_source_region(capsys):
    line = r'{"text": "😀\u5929\u6c7d"}'
    write_file("数据 1.jsonl", f"{{}}\r\n{line}")
    assert main(["check", "数据 1.jsonl", "--column", "text", "--format", "sarif"]) == 1
    log = json.loads(capsys.readouterr().out)
    [run] = log["runs"]
    [result] = run["results"]
    assert (log["version"], run["columnKind"]) == ("2.1.0", "unicodeCodePoints")
    assert result["ruleId"] in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    location = result["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == "%E6%95%B0%E6%8D%AE%201.jsonl"
    [replacement] = result["fixes"][0]["artifactChanges"][0]["replacements"]
    region = replacement["deletedRegion"]
    assert region == location["region"] and region["startLine"] == region["endLine"] == 2
    fixed = line[: region["startColumn"] - 1] + replacement["insertedContent"]["text"] + line[region["endColumn"] - 1 :]
    assert json.loads(fixed) == {"text": "😀天气"}


def test_sarif_records_unread_files(capsys):
    assert main(["check", "{0}[1].txt", "--format", "sarif"]) == 2
    [run] = json.loads(capsys.readouterr().out)["runs"]
    [invocation] = run["invocations"]
    assert run["results"] == [] and invocation["executionSuccessful"] is False
    assert invocation["toolExecutionNotifications"][0]["message"]["text"].startswith(r"{{0}}\[1\].txt: ")


class ReportParser(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attribute_names, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag), self.attribute_names.update(dict(attributes))

    def handle_data(self, data):
        self.text += data


def test_html_report_is_self_contained_and_escapes_user_text(capsys):
    write_file("<i>.txt", "<img src=x>今天天汽很好&amp;")
    assert main(["check", "<i>.txt", "<u>.txt", "--format", "html"]) == 2
    report = ReportParser(capsys.readouterr().out)
    assert not report.tags & {"i", "u", "img", "script", "link"} and not report.attribute_names & {"src", "href"}
    for text in ("<i>.txt", "<u>.txt: No such file", "<img src=x>今天天汽很好&amp;", "汽 → 气", "第 1 行", "Line 1"):
        assert text in report.text


def test_html_report_shows_every_form_of_edit(monkeypatch, capsys):
    edits = [create_edit(2, "的", "", "extra") | {"message": "doubled"}, create_edit(4, "", "象", "missing")]
    use_edits(monkeypatch, [*edits, create_edit(4, "）", "）", "punctuation") | {"message": "unpaired bracket"}])
    assert main(["check", "--text", "我的的印）", "--format", "html"]) == 1
    text = ReportParser(capsys.readouterr().out).text
    assert all(
        part in text for part in ("删去 的", "doubled", "补入 象", "我的的印‸）", "unpaired bracket", "Findings: 3")
    )


def test_html_report_decodes_escape_sequences(capsys):
    write_file("a.jsonl", json.dumps({"text": "今天天汽很好"}))
    assert main(["check", "a.jsonl", "--column", "text", "--format", "html"]) == 1
    assert "今天天<mark>汽</mark>很好" in capsys.readouterr().out


def test_report_file_is_replaced_only_with_overwrite(capsys):
    write_file("a.md", "今天**天汽**很好")
    command = ["check", ".", "--format", "html", "--output", "report.html"]
    assert main(command) == 1
    assert "今天**天<mark>汽</mark>**很好" in Path("report.html").read_text("utf-8")
    assert main(command) == 2
    assert main([*command, "--overwrite"]) == 1
    assert "Findings: 1." in Path("report.html").read_text("utf-8")  # the earlier report is not checked
    assert main(["check", "a.md", "--output", "a.md", "--overwrite"]) == 2
    assert capsys.readouterr().out == ""
