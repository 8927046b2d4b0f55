"""Batching, interleaving, cancellation and the queue's limits."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest
from fastapi import HTTPException

from craspell.server import scheduling
from craspell.server.scheduling import Scheduler
from tests.craspell.server.helpers import (
    TIMEOUT,
    BlockingCorrector,
    get_queue_length,
    post_texts,
    run_server,
    stub_corrector,
    wait_until,
)
from tests.helpers import PAIRS

LONG_TEXT = "慢" * 20_000 + "天汽"


def test_queued_requests_share_a_call_and_a_full_queue_gets_503(monkeypatch):
    monkeypatch.setattr(scheduling, "MAX_QUEUED_REQUESTS", 5)
    corrector = BlockingCorrector()
    with run_server(corrector) as url, ThreadPoolExecutor(5) as clients:
        responses = [clients.submit(post_texts, url, "慢天汽")]
        wait_until(lambda: corrector.calls)
        responses += [
            clients.submit(post_texts, url, f"{n}天汽", threshold=0.3 if n == 4 else None) for n in range(1, 5)
        ]
        wait_until(lambda: get_queue_length(url) == 5)
        refused = post_texts(url, "好")
        corrector.release.set()
        assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
        texts = [response.result().json()["results"][0]["generated_text"] for response in responses]
    assert texts == [f"{prefix}天气" for prefix in "慢1234"]
    assert sorted(sorted(texts) for texts, _ in corrector.calls[1:]) == [["1天汽", "2天汽", "3天汽"], ["4天汽"]]


def test_shorter_jobs_finish_during_a_long_job(monkeypatch):
    monkeypatch.setattr(scheduling, "MAX_QUEUED_CHARACTERS", 2 * len(LONG_TEXT) + 5000)
    corrector = BlockingCorrector()
    scheduler = Scheduler(corrector, {})
    try:
        long_jobs = [scheduler.submit([LONG_TEXT], {}) for _ in range(2)]
        with pytest.raises(HTTPException, match="503"):
            scheduler.submit([LONG_TEXT], {})
        for text in ("天汽", "天汽" * 2500):
            assert scheduler.submit([text], {}).future.result(TIMEOUT) == stub_corrector([text])
        monkeypatch.setattr(scheduling, "MAX_QUEUED_CHARACTERS", 0)
        assert scheduler.submit(["天汽"], {}).future.result(TIMEOUT) == stub_corrector(["天汽"])
        assert not any(job.future.done() for job in long_jobs)
    finally:
        corrector.release.set()
    assert [job.future.result(TIMEOUT) for job in long_jobs] == [stub_corrector([LONG_TEXT])] * 2


def test_nested_calls_give_the_pipelines_results(tiny_model_directory):
    from craspell.loading import load_pipeline

    pipeline = load_pipeline(tiny_model_directory, device="cpu", dtype="float32")
    long_text, short_text = "".join(source for source, _ in PAIRS) * 30, PAIRS[0][0]
    short_jobs = []

    def submit_during_progress(texts, progress, **options):
        def report_progress(character_count):
            if texts == [long_text]:
                short_jobs.append(scheduler.submit([short_text], {"threshold": 0.5}))
            progress(character_count)

        return pipeline(texts, progress=report_progress, **options)

    scheduler = Scheduler(submit_during_progress, {})
    result = scheduler.submit([long_text], {}).future.result(TIMEOUT)
    assert result[0]["edits"] and len(short_jobs) > 1
    assert result == pipeline([long_text])
    assert [job.future.result(0) for job in short_jobs] == [pipeline([short_text], threshold=0.5)] * len(short_jobs)


@pytest.mark.parametrize(
    ("path", "body", "content_type"),
    [
        ("/correct", json.dumps({"texts": [LONG_TEXT]}), "application/json"),
        ("/documents/check", json.dumps({"text": LONG_TEXT}), "application/json"),
        ("/v2/check", f"language=zh&text={LONG_TEXT}", "application/x-www-form-urlencoded"),
    ],
    ids=["correct", "page", "languagetool"],
)
def test_disconnect_drops_running_and_queued_jobs(path, body, content_type):
    corrector = BlockingCorrector()
    with run_server(corrector) as url:
        with closing(HTTPConnection(url[7:])) as running, closing(HTTPConnection(url[7:])) as queued:
            for count, connection in enumerate((running, queued), start=1):
                connection.request("POST", path, body.encode(), {"Content-Type": content_type})
                wait_until(lambda count=count: corrector.calls and get_queue_length(url) == count)
            queued.close()
            wait_until(lambda: get_queue_length(url) == 1)
        assert corrector.aborted.wait(TIMEOUT)
        assert post_texts(url, "好").status_code == 200
    assert len(corrector.calls) == 2


def test_cancelling_one_job_keeps_the_results_of_its_batch():
    def cancel_first_job(texts, progress, **_):
        if texts == ["好"]:
            jobs.extend(scheduler.submit(texts, {}) for texts in (["甲", "乙"], ["天汽"]))
        else:
            jobs[0].future.cancel()
        progress(1)
        return stub_corrector(texts)

    jobs, scheduler = [], Scheduler(cancel_first_job, {})
    scheduler.submit(["好"], {}).future.result(TIMEOUT)
    assert jobs[1].future.result(TIMEOUT) == stub_corrector(["天汽"])


def test_failed_call_does_not_stop_the_server():
    with run_server(lambda texts, **_: 1 / 0 if texts == ["坏"] else stub_corrector(texts)) as url:
        assert [post_texts(url, text).status_code for text in "坏好"] == [500, 200]
