"""The page's endpoints, with uploaded files."""

import json
from base64 import b64encode

import pytest
import requests

from craspell.server import limits


def encode_file(name, content):
    return {"name": name, "content": b64encode(content).decode()}


def post_check(url, **body):
    return requests.post(f"{url}/documents/check", json=body)


def read_events(response):
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.iter_lines()]


@pytest.mark.parametrize(
    ("name", "encoding", "template"),
    [
        ("a.txt", "utf-8-sig", "😀今天天{}很好。  \r\n\r\n我们去公园散步。"),
        ("a.TXT", "gb18030", "今天天{}很好，我们去公园散步。\r\n这是一个关于学校和学生的故事。\n"),
        ("a.txt", "utf-16", "今天天{}很好。\r"),
        ("a.md", "utf-8", "`天汽` 今天**天{}**很好。\r\n"),
    ],
)
def test_written_file_differs_only_in_the_edit(url, name, encoding, template):
    file = encode_file(name, template.format("汽").encode(encoding))
    first_event, *_, last_event = read_events(post_check(url, file=file))
    [finding] = last_event["findings"]
    code_units = first_event["text"].encode("utf-16-le")
    assert code_units[2 * finding["start"] : 2 * finding["end"]].decode("utf-16-le") == "汽"
    assert [candidate["replacement"] for candidate in finding["candidates"]] == ["气", "器"]
    edits = [{**finding["edit"], "replacement": "器"}]
    response = requests.post(f"{url}/documents/write", json={"file": file, "edits": edits})
    assert response.content == template.format("器").encode(encoding)


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([(0, 1, "地", "天")], "does not match"),
        ([(1, 2, "汽", "气"), (0, 1, "天", "田")], "out of order"),
        ([(900, 900, "", "气")], "does not match"),
        ([(1, 2, "汽", "")], "would damage"),
    ],
)
def test_invalid_edit_fails_the_whole_write(url, edits, expected):
    edits = [dict(zip(("start", "end", "original", "replacement"), edit, strict=True)) for edit in edits]
    body = {"file": encode_file("a.md", "天**汽**好".encode()), "edits": edits}
    response = requests.post(f"{url}/documents/write", json=body)
    assert (response.status_code, expected in response.text) == (422, True)


@pytest.mark.parametrize(("name", "content"), [("a.docx", b"PK\3\4"), ("a.doc", b"a"), ("a.txt", b"\0\1\0\0\0")])
def test_unreadable_file_is_refused_by_name(url, name, content):
    response = post_check(url, file=encode_file(name, content))
    assert (response.status_code, name in response.json()["detail"]) == (415, True)


def test_document_limits(url, monkeypatch):
    text = "好" * limits.MAX_DOCUMENT_CHARACTERS  # also larger than the other endpoints' MAX_REQUEST_BYTES
    assert read_events(post_check(url, text=text))[-1] == {"findings": []}
    assert post_check(url, text=text + "好").status_code == 413
    assert post_check(url, file=encode_file("a.txt", (text + "好").encode())).status_code == 413
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2)
    assert post_check(url, file=encode_file("a.txt", b"abc")).status_code == 413


def test_markdown_links_follow_a_corrected_heading(url):
    template = "## 天{0}\n\n[见上](a.md#天{0})\n"
    file = encode_file("a.md", template.format("汽").encode())
    [finding] = read_events(post_check(url, file=file))[-1]["findings"]
    edits = [{**finding["edit"], "replacement": "气"}]
    response = requests.post(f"{url}/documents/write", json={"file": file, "edits": edits})
    assert response.content.decode() == template.format("气")
