"""Runs the server on a loopback socket, with stub pipelines."""

import socket
import threading
import time
from contextlib import contextmanager

import requests

from craspell.server.application import Server, create_app
from craspell.server.scheduling import Scheduler
from modeling_craspell.schema import apply_edits
from tests.helpers import stub_pipeline

TIMEOUT = 30
UNPAIRED_MESSAGE = "括号不成对 / Unpaired bracket"


def create_edit(start, original, replacement, kind="sound", **fields):
    edit = {"start": start, "end": start + len(original), "original": original, "replacement": replacement}
    return {**edit, "score": 0.9, "kind": kind, "alternatives": [], **fields}


def stub_corrector(texts, protect=(), punctuation=False, threshold=None, **_):
    """`stub_pipeline` with one edit of each other form, and with the options that the server passes on."""
    corrections = []
    for text, correction in zip(texts, stub_pipeline(texts), strict=True):
        edits = correction["edits"]
        for edit in edits:
            edit["alternatives"] = [*edit["alternatives"], {"replacement": "切", "score": 0.001}]
        for index, character in enumerate(text):
            if text.startswith("的的", index):
                edits.append(create_edit(index + 1, "的", "", "extra"))
            elif text.startswith("印。", index):
                edits.append(create_edit(index + 1, "", "象", "missing"))
            elif punctuation and character == ",":
                edits.append(create_edit(index, ",", "，", "punctuation"))
            elif punctuation and character == "（":
                edits.append(create_edit(index, "（", "（", "punctuation", message=UNPAIRED_MESSAGE))
        edits = [
            edit
            for edit in sorted(edits, key=lambda edit: edit["start"])
            if edit["score"] > (threshold or 0)
            and not any(term in text[max(edit["end"] - len(term), 0) : edit["start"] + len(term)] for term in protect)
        ]
        corrections.append({"generated_text": apply_edits(text, edits), "edits": edits})
    return corrections


class BlockingCorrector:
    """A call with a text that starts with 慢 reports progress until `release` is set or the call is aborted."""

    def __init__(self):
        self.calls = []
        self.release = threading.Event()
        self.aborted = threading.Event()

    def __call__(self, texts, progress, **options):
        self.calls.append((list(texts), options))
        try:
            if texts[0].startswith("慢"):
                progress(len(texts[0]) // 4)
                while not self.release.wait(0.005):
                    progress(0)
        except Exception:
            self.aborted.set()
            raise
        return stub_corrector(texts, **options)


@contextmanager
def run_server(corrector=stub_corrector, default_options=None, **app_options):
    """Yield the server's URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = Server(create_app(Scheduler(corrector, default_options or {}), **app_options))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def post_texts(url, *texts, **options):
    return requests.post(f"{url}/correct", json={"texts": texts, **options}, timeout=TIMEOUT)


def get_queue_length(url):
    return requests.get(f"{url}/health", timeout=TIMEOUT).json()["queued_requests"]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not condition():
        assert time.monotonic() < deadline, f"The condition was still false after {TIMEOUT} seconds"
        time.sleep(0.01)
