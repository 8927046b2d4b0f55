"""Runs the pipeline over the documents that have no cached result, in batches."""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from craspell.proofreading.baseline import Baseline
from craspell.proofreading.cache import Result, ResultCache
from craspell.proofreading.diagnostics import Diagnostic, create_diagnostics
from craspell.proofreading.documents import Document, Source, read_document
from craspell.terminal import Messages, create_progress_bar
from craspell_io.text_files import InputError
from modeling_craspell.schema import Correction, Edit

_BATCH_CHARACTER_COUNT = 20_000
_BATCH_BYTES = 10_000_000


def proofread_sources(
    sources: Sequence[Source], arguments: argparse.Namespace, messages: Messages
) -> Iterator[tuple[Document, list[Diagnostic]]]:
    """Yield each readable document, in order, with the findings that are not in its baseline."""
    is_updating = getattr(arguments, "update_baseline", False)
    baseline_paths = {source.settings.baseline for source in sources if source.path}
    if is_updating and (None in baseline_paths or not all(source.path for source in sources)):
        raise InputError("`--update-baseline` requires files, and `--baseline FILE` or the `baseline` setting")
    baselines = {path: Baseline(path, is_updating) for path in baseline_paths if path}

    for document, result in _Runner(arguments, messages).compute_results(sources):
        source, diagnostics = document.source, result["diagnostics"]
        messages.read_file_count += 1
        for description in result["unread_parts"]:
            messages.fail(InputError(f"{source.name}: {description}"), source.name)
        if source.path and source.settings.baseline:
            baseline = baselines[source.settings.baseline]
            if is_updating:
                baseline.set_accepted(source.path, diagnostics)
            diagnostics = baseline.remove_accepted(source.path, diagnostics)
            messages.baseline_finding_count += len(result["diagnostics"]) - len(diagnostics)
        yield document, diagnostics

    if is_updating:
        for baseline in baselines.values():
            with messages.reporting_failure(str(baseline.path)):
                baseline.save()


@dataclass
class _Job:
    document: Document
    cache_key: str | None
    result: Result | None
    text: str = ""  # the pipeline's input, if the document needs the pipeline


class _Runner:
    def __init__(self, arguments: argparse.Namespace, messages: Messages) -> None:
        self._arguments, self._messages = arguments, messages
        self._cache = ResultCache(arguments)

    @cached_property
    def _corrector(self) -> Callable[..., list[Correction]]:
        from craspell.loading import load_pipeline  # imports torch

        return load_pipeline(self._arguments.model, device=self._arguments.device)

    def compute_results(self, sources: Sequence[Source]) -> Iterator[tuple[Document, Result]]:
        try:
            with create_progress_bar(sum(source.size for source in sources) or None, "B") as bar:
                for batch in self._read_batches(sources):
                    end = bar.n + sum(len(job.document.data) for job in batch)
                    edit_lists = self._run_pipeline([job for job in batch if job.text], bar.update)
                    bar.update(end - bar.n)
                    for job in batch:
                        if job.result is None:
                            self._complete_job(job, next(edit_lists) if job.text else [])
                        if job.result:
                            if job.result["diagnostics"]:
                                bar.clear()
                            yield job.document, job.result
        finally:
            self._cache.evict_entries()

    def _read_batches(self, sources: Sequence[Source]) -> Iterator[list[_Job]]:
        """Yield consecutive documents that have the same settings."""
        batch: list[_Job] = []
        character_count = byte_count = 0
        for source in sources:
            is_full = character_count >= _BATCH_CHARACTER_COUNT or byte_count >= _BATCH_BYTES
            if batch and (is_full or source.settings is not batch[0].document.source.settings):
                yield batch
                batch, character_count, byte_count = [], 0, 0
            with self._messages.reporting_failure(source.name, "unreadable"):
                batch.append(self._create_job(source))
                character_count += len(batch[-1].text)
                byte_count += len(batch[-1].document.data)
        if batch:
            yield batch

    def _create_job(self, source: Source) -> _Job:
        document = read_document(source, self._arguments)
        key = self._cache.compute_key(document)
        if key and (result := self._cache.get_result(key)):
            return _Job(document, key, result)
        text = document.prose.text
        # Only a listed fix can change ASCII text, so an English file does not load the model.
        return _Job(document, key, None, "" if text.isascii() and not source.settings.confusions else text)

    def _run_pipeline(self, jobs: list[_Job], report_bytes: Callable[[int], object]) -> Iterator[list[Edit]]:
        if not jobs:
            return iter(())
        bytes_per_character = sum(len(job.document.data) for job in jobs) / sum(len(job.text) for job in jobs)
        corrections = self._corrector(
            [job.text for job in jobs],
            progress=lambda character_count: report_bytes(int(character_count * bytes_per_character)),
            **jobs[0].document.source.settings.pipeline_options,
        )
        return (correction["edits"] for correction in corrections)

    def _complete_job(self, job: _Job, edits: list[Edit]) -> None:
        document = job.document
        with self._messages.reporting_failure(document.source.name, "unreadable"):
            unread_parts = document.office_document.unread_parts if document.is_office_document else []
            job.result = Result(diagnostics=create_diagnostics(document, edits), unread_parts=unread_parts)
            if job.cache_key:
                self._cache.set_result(job.cache_key, job.result)
