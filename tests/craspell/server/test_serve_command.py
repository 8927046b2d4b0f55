"""`craspell serve` as a process."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import requests

from craspell.commands.serve import list_allowed_hosts
from tests.craspell.server.helpers import TIMEOUT, get_queue_length, post_texts, run_server, wait_until
from tests.helpers import REPOSITORY

_RUN_WITH_STUB = """
import sys, types
from craspell.__main__ import start
from tests.craspell.server.helpers import BlockingCorrector

corrector = BlockingCorrector()
load_pipeline = lambda *_, **__: lambda texts, progress=None, **options: corrector(texts, progress, **options)
sys.modules["craspell.loading"] = types.SimpleNamespace(load_pipeline=load_pipeline)
start()
"""


@contextmanager
def start_process(python_arguments, *flags):
    command = [sys.executable, *python_arguments, "serve", "--port", "0", *flags]
    with subprocess.Popen(command, cwd=REPOSITORY, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line for line in process.stderr if line.startswith("Serving")).split()[-1].rstrip("/")
        finally:
            process.kill()


def get_status_for_host(url, host):
    return requests.get(f"{url}/health", headers={"Host": host}, timeout=TIMEOUT).status_code


@pytest.mark.slow
def test_default_model_is_served_with_the_users_terms(tmp_path):
    (tmp_path / "terms.txt").write_bytes("建意".encode())
    with start_process(["-m", "craspell"], "--protect", str(tmp_path / "terms.txt")) as (_, url):
        assert url.startswith("http://127.0.0.1:")
        text = "今天天汽很好，医生建意他每天散步。"
        assert post_texts(url, text).json()["results"][0]["generated_text"] == text.replace("汽", "气")
        assert post_texts(url, text, protect=["天汽"]).json()["results"][0]["edits"] == []
        assert post_texts(url, text, threshold=1).json()["results"][0]["edits"] == []


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_signal_stops_the_server_during_a_request(signal_number):
    with start_process(["-c", _RUN_WITH_STUB]) as (process, url), ThreadPoolExecutor(1) as client:
        response = client.submit(post_texts, url, "慢" * 10_000)  # the stub never finishes this text
        wait_until(lambda: get_queue_length(url) == 1)
        process.send_signal(signal_number)
        process.wait(TIMEOUT)
        assert response.result().status_code == 503
        assert process.stderr.read() == ""


def test_foreign_host_is_refused_on_loopback():
    with start_process(["-c", _RUN_WITH_STUB]) as (_, url):
        hosts = ("localhost:8081", "LOCALHOST", "127.0.0.1:1", "[::1]:8081", "other.test", "localhost.other.test")
        assert [get_status_for_host(url, host) for host in hosts] == [200, 200, 200, 200, 400, 400]


def test_allow_host_admits_a_proxy():
    with run_server(hosts=list_allowed_hosts("127.0.0.1", "127.0.0.1", ["proxy.test"])) as url:
        assert [get_status_for_host(url, host) for host in ("proxy.test:443", "other.test")] == [200, 400]
    assert list_allowed_hosts("0.0.0.0", "0.0.0.0", []) == ["*"]
    with pytest.raises(ValueError, match="without a scheme or port, but got 'proxy.test:443'"):
        list_allowed_hosts("127.0.0.1", "127.0.0.1", ["proxy.test:443"])
