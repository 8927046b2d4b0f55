"""`POST /correct`, and the rules that apply to every endpoint."""

import pytest
import requests

from craspell.server.limits import MAX_REQUEST_BYTES, MAX_REQUEST_CHARACTERS, MAX_REQUEST_TEXTS
from tests.craspell.server.helpers import UNPAIRED_MESSAGE, BlockingCorrector, post_texts, run_server, stub_corrector


def test_results_equal_the_pipelines(url):
    texts = ["😀天汽", "", "好", "我的的印。"]
    assert post_texts(url, *texts).json() == {"results": stub_corrector(texts)}


def test_markdown_offsets_index_the_source(url):
    [result] = post_texts(url, "`天汽`天汽", type="markdown").json()["results"]
    assert (result["generated_text"], result["edits"][0]["start"]) == ("`天汽`天气", 5)


def test_finding_without_fix_is_reported_and_not_applied(url):
    [result] = post_texts(url, "好,（好", punctuation=True).json()["results"]
    assert result["generated_text"] == "好，（好"
    assert [edit.get("message") for edit in result["edits"]] == [None, UNPAIRED_MESSAGE]


def test_request_options_override_the_defaults_and_terms_are_joined():
    corrector = BlockingCorrector()
    with run_server(corrector, {"threshold": 0.4, "source": "ocr", "protect": ["甲"]}) as url:
        post_texts(url, "好", threshold=0, kinds=["sound"], protect=["乙"], source=None)
        post_texts(url, "好")
    assert [options for _, options in corrector.calls] == [
        {"threshold": 0, "source": "ocr", "kinds": ("sound",), "protect": ["甲", "乙"]},
        {"threshold": 0.4, "source": "ocr", "protect": ["甲"]},
    ]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (5, {}, "texts"),
        ("\ud800", {}, "texts"),
        ("好", {"threshold": 2}, "`threshold` must be a probability from 0 to 1, but got 2"),
        ("好", {"source": "fax"}, "source"),
        ("好", {"kinds": ["grammar"]}, "kinds"),
        ("好", {"treshold": 0.5}, "treshold"),
    ],
)
def test_invalid_request_gets_422(url, text, options, expected):
    response = post_texts(url, text, **options)
    assert response.status_code == 422
    assert expected in response.text


def test_request_over_a_size_limit_gets_413(url):
    longest = "好" * MAX_REQUEST_CHARACTERS
    assert post_texts(url, longest).status_code == 200
    response = post_texts(url, longest, "好")
    assert (response.status_code, str(MAX_REQUEST_CHARACTERS) in response.text) == (413, True)
    assert post_texts(url, *[""] * (MAX_REQUEST_TEXTS + 1)).status_code == 413
    assert requests.post(f"{url}/correct", b" " * (MAX_REQUEST_BYTES + 1)).status_code == 413


def test_only_allowed_origins_may_read_responses():
    with run_server(origins=["app://editor"]) as url:
        for origin, expected in (("app://editor", "app://editor"), ("http://other.test", None)):
            response = requests.get(f"{url}/v2/languages", headers={"Origin": origin})
            assert response.headers.get("Access-Control-Allow-Origin") == expected


def test_openapi_lists_the_public_endpoints(url):
    paths = requests.get(f"{url}/openapi.json").json()["paths"]
    assert set(paths) == {"/correct", "/health", "/v2/check", "/v2/languages"}
