"""Schedules the pipeline calls of all requests on one thread.

Short jobs with equal options share a call. A long job has a call of its own with its whole text, because the pipeline's
result depends on the whole text. The pipeline calls `progress` between model batches, and the scheduler uses that
callback to abort a call whose jobs are all cancelled, and to run shorter jobs in a nested call.
"""

import asyncio
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from modeling_craspell.schema import Correction

MAX_QUEUED_REQUESTS = 256
MAX_QUEUED_CHARACTERS = 2_000_000  # does not apply to short jobs
MAX_BATCH_CHARACTERS = 2_000  # about a second on a CPU; a job of at most this size is short
_BATCHING_DELAY_SECONDS = 0.003

type Corrector = Callable[..., list[Correction]]


class _CallAborted(Exception):
    """Raised from the `progress` callback when no job of the call needs its result."""


@dataclass(eq=False)
class Job:
    """One request's work. Its `future` stays pending while it runs, so it can be cancelled at any time."""

    texts: Sequence[str]
    options: Mapping[str, Any]
    character_count: int
    processed_character_count: int = 0
    is_started: bool = False
    future: Future[list[Correction]] = field(default_factory=Future)

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):  # the job was cancelled
            self.future.set_exception(error)

    async def wait_for_result(self, request: Request) -> list[Correction]:
        """Cancel the job if the client of `request`, whose body must have been read, disconnects first."""
        result = asyncio.wrap_future(self.future)
        disconnect = asyncio.create_task(_wait_for_disconnect(request))
        try:
            futures: list[asyncio.Future[Any]] = [result, disconnect]
            await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                raise ClientDisconnect
            return result.result()
        except ValueError as error:  # the model does not support an option
            raise HTTPException(422, str(error)) from error
        finally:
            disconnect.cancel()
            result.cancel()  # also cancels `self.future`


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


class Scheduler:
    """Queues jobs for `corrector`, the pipeline.

    A job's options override the server's `default_options`, except that its `protect` terms are added to them.
    """

    def __init__(self, corrector: Corrector, default_options: Mapping[str, Any]) -> None:
        self.default_options = default_options
        self._corrector = corrector
        self._executor = ThreadPoolExecutor(1)  # one model call already uses every core
        self._lock = threading.Lock()
        self._jobs: list[Job] = []  # queued or running, oldest first
        self._is_closed = False
        self._has_worker = False

    @property
    def job_count(self) -> int:
        return len(self._jobs)

    def submit(self, texts: Sequence[str], options: Mapping[str, Any]) -> Job:
        job = Job(texts, options, sum(map(len, texts)))
        with self._lock:
            if self._is_closed:
                raise _create_unavailable_error("The server is shutting down.")
            queued_character_count = sum(other.character_count for other in self._jobs) + job.character_count
            is_over_limit = (
                job.character_count > MAX_BATCH_CHARACTERS and queued_character_count > MAX_QUEUED_CHARACTERS
            )
            if is_over_limit or len(self._jobs) >= MAX_QUEUED_REQUESTS:
                raise _create_unavailable_error("The queue is full. Try again shortly.")
            job.future.add_done_callback(lambda _: self._remove_job(job))
            self._jobs.append(job)
            if not self._has_worker:
                self._has_worker = True
                self._executor.submit(self._run_until_idle)
        return job

    def close(self) -> None:
        """Answer every current and future job with status 503. A running call stops after its current model batch."""
        with self._lock:
            self._is_closed = True
            jobs = list(self._jobs)
        for job in jobs:
            job.fail(_create_unavailable_error("The server is shutting down."))

    def _remove_job(self, job: Job) -> None:
        with self._lock:
            self._jobs.remove(job)

    def _run_until_idle(self) -> None:
        while True:
            time.sleep(_BATCHING_DELAY_SECONDS)  # lets the clients of the previous batch join this one
            self._run_batch(self._take_batch(sys.maxsize))
            with self._lock:
                if not self._jobs:
                    self._has_worker = False
                    return

    def _take_batch(self, max_job_characters: int) -> list[Job]:
        """Return the oldest queued job within `max_job_characters`, and the jobs that can share its call."""
        batch: list[Job] = []
        character_count = 0
        with self._lock:
            for job in self._jobs:
                if job.is_started or job.character_count > max_job_characters:
                    continue
                fits = character_count + job.character_count <= MAX_BATCH_CHARACTERS
                if not batch or (fits and job.options == batch[0].options):
                    job.is_started = True
                    batch.append(job)
                    character_count += job.character_count
        return batch

    def _run_batch(self, batch: list[Job]) -> None:
        if not batch:
            return
        options = {**self.default_options, **batch[0].options}
        options["protect"] = [*self.default_options.get("protect", ()), *batch[0].options.get("protect", ())]
        texts = [text for job in batch for text in job.texts]
        try:
            corrections = iter(
                self._corrector(texts, progress=lambda count: self._on_progress(batch, count), **options)
            )
        except Exception as error:
            for job in batch:
                job.fail(error)
            return
        for job in batch:
            with suppress(InvalidStateError):  # the job was cancelled
                job.future.set_result(list(islice(corrections, len(job.texts))))

    def _on_progress(self, batch: list[Job], character_count: int) -> None:
        job = batch[0]
        if job.character_count > MAX_BATCH_CHARACTERS:
            job.processed_character_count += character_count
            # One nested call per model batch cannot starve this job. Halving the size bounds the nesting depth.
            remaining_count = job.character_count - job.processed_character_count
            self._run_batch(self._take_batch(max(MAX_BATCH_CHARACTERS, remaining_count // 2)))
        if all(member.future.done() for member in batch):
            raise _CallAborted


def _create_unavailable_error(message: str) -> HTTPException:
    return HTTPException(503, message, {"Retry-After": "5"})


def get_scheduler(request: Request) -> Scheduler:
    scheduler: Scheduler = request.app.state.scheduler
    return scheduler
